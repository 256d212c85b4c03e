//! Oriented planes.

use std::ops::{Add, Mul};

use glam::Vec3;

use super::Boxes;
use crate::simd::Real;

/// The points where `normal.dot(point) + offset` is zero. The normal points to the front.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plane {
    pub normal: Vec3,
    pub offset: f32,
}

/// A dot product of floats or vectors, always summed in one order, so that a height above a plane
/// has the same bits whether the lanes hold points or planes.
#[inline(always)]
pub(crate) fn dot<A, B>([x, y, z]: [A; 3], [u, v, w]: [B; 3]) -> A
where
    A: Add<Output = A> + Mul<B, Output = A>,
{
    x * u + y * v + z * w
}

impl Plane {
    /// The height above the plane, in lengths of the normal.
    #[inline(always)]
    pub fn height<F: Real>(&self, point: [F; 3]) -> F {
        let (normal, x) = (self.normal, point[0]);
        let normal = [x.like(normal.x), x.like(normal.y), x.like(normal.z)];
        dot(point, normal) + x.like(self.offset)
    }

    /// The height of the corner farthest to the front.
    #[inline(always)]
    pub fn highest<F: Real>(&self, boxes: &Boxes<F>) -> F {
        self.height(self.corner(boxes.max, boxes.min))
    }

    /// The height of the corner farthest to the back.
    #[inline(always)]
    pub fn lowest<F: Real>(&self, boxes: &Boxes<F>) -> F {
        self.height(self.corner(boxes.min, boxes.max))
    }

    #[inline(always)]
    fn corner<F: Real>(&self, along: [F; 3], against: [F; 3]) -> [F; 3] {
        let (zero, normal) = (along[0].like(0.0), self.normal);
        [
            F::pick(zero.le(zero.like(normal.x)), along[0], against[0]),
            F::pick(zero.le(zero.like(normal.y)), along[1], against[1]),
            F::pick(zero.le(zero.like(normal.z)), along[2], against[2]),
        ]
    }
}

#[cfg(any(feature = "bsp", feature = "portal"))]
impl Plane {
    /// The plane through `point`. The offset suits the normal as it is after rounding.
    #[inline]
    pub fn through(point: glam::DVec3, normal: glam::DVec3) -> Self {
        let normal = normal.as_vec3();
        let offset = -normal.as_dvec3().dot(point) as f32;
        Self { normal, offset }
    }

    /// [`height`](Self::height) without the rounding of `f32`.
    #[inline(always)]
    pub fn precise_height(&self, point: glam::DVec3) -> f64 {
        self.normal.as_dvec3().dot(point) + f64::from(self.offset)
    }
}
