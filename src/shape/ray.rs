//! Rays and swept boxes.

use glam::Vec3;

use super::{Aabb, Boxes, Region, Shape, vec3};
use crate::simd::Real;

/// The share of its half extents by which a sweep may overlap a box and only touch it.
const SKIN: f32 = 1.0 / 32768.0;

/// A half-line of limited length, which may carry a box.
///
/// It hits closed boxes: flat ones, along faces and edges, and at distance 0 from inside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    origin: Vec3,
    direction: Vec3,
    /// `1 / direction`: infinite on an axis that the ray does not move along.
    pub(crate) inverse: Vec3,
    /// Finite, and negative for a bad ray.
    pub(crate) max_distance: f32,
    /// Zero unless this is a sweep.
    pub(crate) half_extents: Vec3,
    /// The half extents less a thin skin. Contact within the skin is only a touch.
    pub(crate) core: Vec3,
}

impl Ray {
    /// A ray along `direction`, which may have any length: distances are in world units.
    ///
    /// With a NaN, a zero direction or a negative distance it hits nothing.
    #[inline]
    pub fn new<const N: usize>(
        origin: impl Into<[f32; N]>,
        direction: impl Into<[f32; N]>,
        max_distance: f32,
    ) -> Self {
        let origin = vec3(origin);
        // In f64 the length of no f32 vector overflows or underflows.
        let direction = vec3(direction).as_dvec3();
        let direction = (direction / direction.length()).as_vec3();
        let valid = origin.is_finite() && direction.is_finite() && max_distance >= 0.0;
        Self {
            origin,
            direction,
            inverse: direction.recip(),
            max_distance: if valid {
                max_distance.min(f32::MAX)
            } else {
                -1.0
            },
            half_extents: Vec3::ZERO,
            core: Vec3::ZERO,
        }
    }

    /// The same ray, carrying a box of these half extents centred on it.
    ///
    /// A sweep ignores a box that it only touches and is not moving into, so a character can walk
    /// along a floor. An overlap as thin as rounding error counts as a touch. On an axis where the
    /// half extent is zero, such as z in 2D, the rules for a plain ray hold. With a NaN or a
    /// negative half extent it hits nothing.
    #[inline]
    #[must_use]
    pub fn sweeping<const N: usize>(mut self, half_extents: impl Into<[f32; N]>) -> Self {
        let half = vec3(half_extents);
        if !half.cmpge(Vec3::ZERO).all() {
            self.max_distance = -1.0;
            return self;
        }
        self.half_extents = half.min(Vec3::splat(1e30));
        // Moving to `at(distance)` can round to just inside the box that was hit.
        let skin = self.origin.abs() * (4.0 * f32::EPSILON) + self.half_extents * SKIN;
        self.core = self.half_extents - skin.min(self.half_extents * 0.5);
        self
    }

    /// Where the ray starts.
    #[inline]
    pub fn origin(&self) -> Vec3 {
        self.origin
    }

    /// The direction, of unit length.
    #[inline]
    pub fn direction(&self) -> Vec3 {
        self.direction
    }

    /// The point at `distance` along the ray.
    ///
    /// However long a sweep is, rounding never puts its box into the one that it hit, so this is
    /// where the next sweep can start.
    #[inline]
    pub fn at(&self, distance: f32) -> Vec3 {
        let travel = self.direction * distance;
        if !self.is_sweep() {
            return self.origin + travel;
        }
        // The skin takes up the rounding of a short move. A long one stops a few ulps early.
        let safe = travel.abs() * (1.0 - 4.0 * f32::EPSILON) + self.half_extents * (SKIN / 2.0);
        self.origin + travel.abs().min(safe).copysign(travel)
    }

    /// The distance at which the ray first meets `bounds`, if it does within its length.
    #[inline]
    pub fn hit(&self, bounds: Aabb) -> Option<f32> {
        let (distance, hit) = self.enters(&bounds.corners());
        (hit && bounds.is_valid()).then_some(distance)
    }

    /// The outward normal of the face through which the ray enters `bounds`.
    ///
    /// From inside, that face lies behind the origin. The normal is zero for a bad ray.
    #[inline]
    pub fn normal(&self, bounds: Aabb) -> Vec3 {
        let mut latest = (f32::NEG_INFINITY, Vec3::ZERO);
        for (axis, unit) in Vec3::AXES.into_iter().enumerate() {
            let (near, _) = self.slab(&bounds.corners(), self.core, axis);
            if near > latest.0 && self.inverse[axis].is_finite() && self.max_distance >= 0.0 {
                latest = (near, Vec3::ZERO - unit * self.direction[axis].signum());
            }
        }
        latest.1
    }

    /// Orders boxes hit at one distance: the lowest is the one that a sweep presses into first.
    /// That is the tile under its feet, not the side of the next tile.
    #[inline]
    pub(crate) fn precedence(&self, bounds: Aabb) -> f32 {
        self.span(&bounds.corners(), self.core).0
    }

    #[inline(always)]
    pub(crate) fn is_sweep(&self) -> bool {
        self.half_extents != Vec3::ZERO
    }

    /// Shows the compiler that there is no carried box, so that it drops the work for one.
    #[inline(always)]
    pub(crate) fn without_sweep(self) -> Self {
        Self {
            half_extents: Vec3::ZERO,
            core: Vec3::ZERO,
            ..self
        }
    }

    /// The one slab test: the distance to each box, and whether it is hit.
    #[inline(always)]
    pub(crate) fn enters<F: Real>(&self, boxes: &Boxes<F>) -> (F, F::Mask) {
        let (near, far) = self.span(boxes, self.core);
        let distance = if self.is_sweep() {
            self.span(boxes, self.half_extents).0
        } else {
            near
        };
        let in_reach = distance.le(distance.like(self.max_distance));
        (distance, near.le(far) & in_reach)
    }

    /// The stretch ahead of the origin over which a carried box of size `half` meets `boxes`.
    #[inline(always)]
    fn span<F: Real>(&self, boxes: &Boxes<F>, half: Vec3) -> (F, F) {
        let like = boxes.min[0];
        let (mut near, mut far) = (like.like(0.0), like.like(f32::MAX));
        for axis in 0..3 {
            // A ray in a face's plane gives 0 x infinity. That NaN loses both comparisons.
            let (enter, leave) = self.slab(boxes, half, axis);
            near = F::pick(near.lt(enter), enter, near);
            far = F::pick(leave.lt(far), leave, far);
        }
        (near, far)
    }

    #[inline(always)]
    fn slab<F: Real>(&self, boxes: &Boxes<F>, half: Vec3, axis: usize) -> (F, F) {
        let (min, max) = (boxes.min[axis], boxes.max[axis]);
        let inverse = min.like(self.inverse[axis]);
        let to_min = (min - min.like(self.origin[axis] + half[axis])) * inverse;
        let to_max = (max - min.like(self.origin[axis] - half[axis])) * inverse;
        let backwards = inverse.lt(min.like(0.0));
        (
            F::pick(backwards, to_max, to_min),
            F::pick(backwards, to_min, to_max),
        )
    }
}

impl Region for Ray {
    #[inline]
    fn intersects(&self, bounds: &Aabb) -> bool {
        self.hit(*bounds).is_some()
    }

    #[inline]
    fn shape(&self) -> Option<Shape<'_>> {
        Some(Shape::Ray(self))
    }
}
