//! Boxes with a radius: one family that holds points, spheres, boxes and upright capsules.
//!
//! The box is the shape's *core*. The sum of two members is a member, so there is one gap: that
//! between the cores, less both radii.

use glam::{Vec3, Vec3A};

use super::{Aabb, Boxes};
use crate::simd::Real;

/// Everything within a radius of a box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rounded {
    pub core: Aabb,
    pub radius: f32,
}

impl Rounded {
    /// A point or a box as it is.
    #[inline(always)]
    pub fn sharp(core: Aabb) -> Self {
        Self { core, radius: 0.0 }
    }

    /// The box around it, rounded outwards.
    #[inline(always)]
    pub fn bounds(&self) -> Aabb {
        if self.radius == 0.0 {
            return self.core;
        }
        let (min, max) = (self.core.min.into(), self.core.max.into());
        let [min, max] = grow(min, max, Vec3A::splat(self.radius)).map(Vec3::from);
        Aabb { min, max }
    }

    /// The gap to a point: 0 inside, and NaN for a NaN.
    #[inline]
    pub fn distance(&self, point: Vec3) -> f32 {
        let to_core = self.core.distance(Aabb::point(point));
        if self.radius == 0.0 || to_core.is_nan() {
            return to_core;
        }
        squared_beyond(to_core, self.radius).sqrt()
    }

    /// The unit direction to `other`, and the gap, which is negative in an overlap. Where two
    /// opposite directions are as good, `forwards` chooses.
    #[inline(always)]
    pub fn separation(&self, other: &Self, forwards: bool) -> (Vec3, f32) {
        let ahead = Vec3A::from(other.core.min) - Vec3A::from(self.core.max);
        let behind = Vec3A::from(self.core.min) - Vec3A::from(other.core.max);
        let offset = Vec3::from(ahead.max(Vec3A::ZERO) - behind.max(Vec3A::ZERO));
        let (length, radii) = (offset.length(), self.radius + other.radius);
        if length > 1e-15 {
            return (offset / length, length - radii);
        }
        if offset != Vec3::ZERO {
            return (offset.as_dvec3().normalize().as_vec3(), length - radii);
        }
        // The cores overlap. An axis on which both are flat, such as z in 2D, is no way out.
        let (mut axis, mut gap) = (0, None);
        for candidate in [1, 0, 2] {
            let (ahead, behind) = (ahead[candidate], behind[candidate]);
            if ahead + behind < 0.0 && gap.is_none_or(|gap| ahead.max(behind) > gap) {
                (axis, gap) = (candidate, Some(ahead.max(behind)));
            }
        }
        let forwards = ahead[axis] > behind[axis] || (ahead[axis] == behind[axis] && forwards);
        let mut direction = Vec3::ZERO;
        direction[axis] = if forwards { 1.0 } else { -1.0 };
        (direction, gap.unwrap_or(0.0) - radii)
    }
}

impl<F: Real> Boxes<F> {
    /// Grown by `margin`, and rounded to the nearest.
    #[inline(always)]
    pub fn widened(&self, margin: F) -> Self {
        let ([x0, y0, z0], [x1, y1, z1]) = (self.min, self.max);
        Self {
            min: [x0 - margin, y0 - margin, z0 - margin],
            max: [x1 + margin, y1 + margin, z1 + margin],
        }
    }

    /// Moved by `shift`.
    #[inline(always)]
    pub fn moved(&self, shift: Vec3) -> Self {
        let ([x0, y0, z0], [x1, y1, z1]) = (self.min, self.max);
        let [x, y, z] = [x0.like(shift.x), x0.like(shift.y), x0.like(shift.z)];
        Self {
            min: [x0 + x, y0 + y, z0 + z],
            max: [x1 + x, y1 + y, z1 + z],
        }
    }

    /// The same bits as [`Rounded::bounds`].
    #[inline(always)]
    pub fn rounded(&self, radius: F) -> Self {
        let [x0, x1] = grow(self.min[0], self.max[0], radius);
        let [y0, y1] = grow(self.min[1], self.max[1], radius);
        let [z0, z1] = grow(self.min[2], self.max[2], radius);
        Self {
            min: [x0, y0, z0],
            max: [x1, y1, z1],
        }
    }
}

/// Widens an interval by `radius` at each end, and rounds outwards.
#[inline(always)]
pub(crate) fn grow<F: Real>(min: F, max: F, radius: F) -> [F; 2] {
    let (low, high, step) = (min - radius, max + radius, min.like(f32::EPSILON));
    // Taking the larger term from a rounded sum is exact, so one of each pair shows a shortfall.
    let too_high = (min - low).lt(radius) | min.lt(low + radius);
    let too_low = (high - max).lt(radius) | (high - radius).lt(max);
    [
        F::pick(too_high, low - low.magnitude() * step, low),
        F::pick(too_low, high + high.magnitude() * step, high),
    ]
}

/// The squared gap between two round shapes, from the gap between their cores. The root of a
/// rounded square is the number itself, so searches compare squares for these too.
#[inline(always)]
pub(crate) fn squared_beyond<F: Real>(between_cores: F, radii: F) -> F {
    let gap = (between_cores - radii).greater(radii.like(0.0));
    gap * gap
}
