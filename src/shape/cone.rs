//! Fields of view, and other cones.

use glam::{BVec3, DVec3};

use super::{Aabb, Ray, Region, Sphere, vec3};

/// Taken off the cosine, so that rounding never loses what lies on the cone's side.
const SLACK: f64 = 1e-12;

/// Everything within a range of an apex, and within an angle of a direction. In 2D it is a sector.
///
/// For points it is exact. A box matches if some of it is in range and some of it is within the
/// angle, which may add one that passes just outside the rim.
///
/// ```
/// use hecs_spatial::{Cone, Item, Octree};
///
/// let sheep = [[5.0, 1.0], [1.0, 5.0], [50.0, 0.0]];
/// let tree: Octree<usize> = sheep.into_iter().map(Item::point).enumerate().collect();
/// let sight = Cone::new([0.0, 0.0], [1.0, 0.0], 30f32.to_radians(), 10.0);
/// assert!(tree.within(sight).map(|hit| hit.id()).eq([0]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cone {
    range: Sphere,
    axis: DVec3,
    cosine: f64,
    sine: f64,
}

impl Cone {
    /// `half_angle` is in radians from the direction to the side, and may be up to π.
    ///
    /// With a NaN, a zero direction, or a negative angle or range it matches nothing.
    pub fn new<const N: usize>(
        apex: impl Into<[f32; N]>,
        direction: impl Into<[f32; N]>,
        half_angle: f32,
        range: f32,
    ) -> Self {
        let (apex, axis) = (vec3(apex), vec3(direction).as_dvec3().normalize_or_zero());
        let is_valid = apex.is_finite() && axis != DVec3::ZERO && half_angle >= 0.0;
        let cosine = cosine(f64::from(half_angle).min(std::f64::consts::PI)) - SLACK;
        Self {
            range: Sphere::new(apex, if is_valid { range } else { -1.0 }),
            axis,
            cosine,
            sine: (1.0 - cosine * cosine).max(0.0).sqrt(),
        }
    }

    fn is_within_angle(&self, offset: DVec3) -> bool {
        offset.dot(self.axis) >= offset.length() * self.cosine
    }

    /// Whether even the ball around a box is well outside the angle. It spares most boxes the rest.
    fn is_clear_of(&self, bounds: &Aabb) -> bool {
        let [min, max] = bounds.offsets_from(self.range.center());
        let (center, radius) = ((min + max) * 0.5, (max - min).length() * 0.5);
        let (along, across) = (center.dot(self.axis), center.cross(self.axis).length());
        let rounding = (along.abs() + across + radius) * 1e-5;
        across * self.cosine - along * self.sine > radius + rounding
    }

    fn corners(&self, bounds: &Aabb) -> [DVec3; 8] {
        let [min, max] = bounds.offsets_from(self.range.center());
        std::array::from_fn(|i| {
            DVec3::select(BVec3::new(i & 1 != 0, i & 2 != 0, i & 4 != 0), max, min)
        })
    }

    /// Whether the point of some edge that is nearest to the axis, by angle, is within the angle.
    fn touches_an_edge(&self, corners: &[DVec3; 8]) -> bool {
        let mut edges = (0..3).flat_map(|along| {
            (0..8)
                .filter(move |i| i >> along & 1 == 0)
                .map(move |i| (along, i))
        });
        edges.any(|(along, first)| {
            let mut point = corners[first];
            let start = std::mem::take(&mut point[along]);
            let best = self.axis[along] * point.length_squared() / point.dot(self.axis);
            point[along] = best.max(start).min(corners[7][along]);
            self.is_within_angle(point)
        })
    }
}

/// By its Taylor series, since the platform's own may give other bits elsewhere.
fn cosine(angle: f64) -> f64 {
    let terms = (1..=15).rev().map(|n| f64::from(2 * n * (2 * n - 1)));
    terms.fold(1.0, |rest, divisor| 1.0 - angle * angle / divisor * rest)
}

impl Region for Cone {
    fn intersects(&self, bounds: &Aabb) -> bool {
        if !self.range.intersects(bounds) {
            return false;
        }
        if bounds.min == bounds.max {
            return self.is_within_angle(bounds.offsets_from(self.range.center())[0]);
        }
        if self.is_clear_of(bounds) {
            return false;
        }
        let corners = self.corners(bounds);
        corners.iter().any(|&corner| self.is_within_angle(corner))
            || Ray::new(self.range.center(), self.axis.as_vec3(), f32::INFINITY)
                .hit(*bounds)
                .is_some()
            || self.touches_an_edge(&corners)
    }

    fn contains(&self, bounds: &Aabb) -> bool {
        // A wider cone is not convex, so the corners would not tell.
        self.cosine > 0.0
            && self.range.contains(bounds)
            && self
                .corners(bounds)
                .iter()
                .all(|&corner| self.is_within_angle(corner))
    }

    fn bounds(&self) -> Option<Aabb> {
        self.range.bounds()
    }
}
