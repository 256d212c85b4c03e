//! Oriented planes.

use glam::Vec3;

use super::Boxes;
use crate::simd::Real;

/// The points where `normal.dot(point) + offset` is zero. The normal points to the front.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plane {
    pub normal: Vec3,
    pub offset: f32,
}

impl Plane {
    /// The height above the plane, in lengths of the normal.
    #[inline(always)]
    pub fn height<F: Real>(&self, [x, y, z]: [F; 3]) -> F {
        let normal = self.normal;
        x * x.like(normal.x) + y * x.like(normal.y) + z * x.like(normal.z) + x.like(self.offset)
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
