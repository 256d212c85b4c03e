//! Planes with a thickness, which decides whether a corner lies on one.

use glam::{DVec3, Vec3};

use crate::shape::Plane;

/// How far off a plane a corner may lie and still be on it, as a share of the coordinates.
pub(super) const TOLERANCE: f32 = 4.0 * f32::EPSILON;

/// A plane, and how well it is known.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slab {
    pub plane: Plane,
    /// Half the thickness. A corner under test adds its own rounding to this.
    pub slack: f32,
}

impl Slab {
    /// The plane with this unit normal through `point`, found from coordinates up to `magnitude`.
    #[inline]
    pub fn new(point: DVec3, normal: DVec3, magnitude: f64) -> Self {
        let plane = Plane::through(point, normal);
        // An exactly level floor is known as well as its height is, however wide it may be.
        let on_axis = plane.normal.cmpeq(Vec3::ZERO).bitmask().count_ones() == 2;
        let magnitude = if on_axis {
            plane.offset.abs()
        } else {
            magnitude as f32
        };
        Self {
            plane,
            slack: (magnitude * TOLERANCE).max(f32::MIN_POSITIVE),
        }
    }

    pub fn holds(&self, corners: &[DVec3]) -> bool {
        (corners.iter()).all(|&at| self.plane.precise_height(at).abs() <= f64::from(self.slack))
    }
}

/// How much of a point's height above `plane` may be rounding in the point itself.
#[inline]
pub(super) fn height_error(plane: &Plane, point: Vec3) -> f32 {
    (plane.normal * point * TOLERANCE).abs().element_sum()
}
