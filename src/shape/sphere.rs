//! Spheres, and the exact step from a radius to a squared distance.

use glam::Vec3;

use super::{Aabb, Region, Shape, vec3};

/// Everything at most a radius from a centre, the surface included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sphere {
    pub(crate) center: Vec3,
    radius: f32,
    /// The largest squared distance in range; negative when nothing is.
    pub(crate) limit: f32,
}

impl Sphere {
    /// A sphere, or a disc in 2D. With a NaN or a negative radius it matches nothing.
    #[inline]
    pub fn new<const N: usize>(center: impl Into<[f32; N]>, radius: f32) -> Self {
        let center = vec3(center);
        let limit = if center.is_nan() {
            -1.0
        } else {
            squared_limit(radius)
        };
        Self {
            center,
            radius,
            limit,
        }
    }

    /// The centre.
    #[inline]
    pub fn center(&self) -> Vec3 {
        self.center
    }

    /// The radius.
    #[inline]
    pub fn radius(&self) -> f32 {
        self.radius
    }
}

impl Region for Sphere {
    #[inline]
    fn intersects(&self, bounds: &Aabb) -> bool {
        let center = Aabb::point(self.center).corners();
        bounds.corners().gap_squared(&center) <= self.limit && bounds.is_valid()
    }

    #[inline]
    fn contains(&self, bounds: &Aabb) -> bool {
        bounds.corners().reach_squared(self.center.to_array()) <= self.limit
    }

    #[inline]
    fn bounds(&self) -> Option<Aabb> {
        let reach = Vec3::splat(padded_radius(self.radius));
        reach
            .is_finite()
            .then(|| Aabb::point(self.center).grown(reach))
    }

    #[inline]
    fn shape(&self) -> Option<Shape<'_>> {
        Some(Shape::Sphere(self))
    }
}

/// The largest `f32` whose square root is at most `radius`, or -1 for a bad radius.
#[inline]
pub(crate) fn squared_limit(radius: f32) -> f32 {
    if radius.is_nan() || radius < 0.0 {
        return -1.0;
    }
    if radius == f32::INFINITY {
        return radius;
    }
    // Roots round to `radius` up to the midpoint to the next float. Its square is exact in an
    // f64, and has too many bits to be an f32.
    let next = f32::from_bits(radius.abs().to_bits() + 1);
    let midpoint = (f64::from(radius) + f64::from(next)) * 0.5;
    let bound = midpoint * midpoint;
    let nearest = bound as f32;
    f32::from_bits(nearest.to_bits() - u32::from(f64::from(nearest) >= bound))
}

/// How far along one axis a point within `radius` can lie, given that squares round and underflow.
#[inline(always)]
pub(crate) fn padded_radius(radius: f32) -> f32 {
    radius * (1.0 + 4.0 * f32::EPSILON) + 1e-22
}
