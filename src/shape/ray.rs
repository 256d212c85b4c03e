//! Rays and swept boxes.

use glam::{Vec3, Vec3A};

use super::{Aabb, Boxes, Region, Rounded, Shape, grow, vec3};
use crate::simd::Real;

/// The share of its half extents by which a sweep may overlap a box and only touch it.
const SKIN: f32 = 1.0 / 32768.0;
/// The share by which it may start inside a box, and still be free to move out or along.
const SLIGHT: f32 = 1.0 / 64.0;

/// A half-line of limited length, which may carry a box, a ball, or a box with round edges.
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
    /// The box that a sweep carries, and the radius that it is grown by.
    pub(crate) carried: Vec3,
    pub(crate) radius: f32,
    /// Those of the bounds of all that it carries. Zero unless this is a sweep.
    pub(crate) half_extents: Vec3,
    /// The half extents less a thin skin. Contact within the skin is only a touch.
    pub(crate) core: Vec3,
    /// Smaller still. A sweep starts deep inside only what overlaps this.
    pub(crate) inner: Vec3,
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
            carried: Vec3::ZERO,
            radius: 0.0,
            half_extents: Vec3::ZERO,
            core: Vec3::ZERO,
            inner: Vec3::ZERO,
        }
    }

    /// The same ray, carrying a box of these half extents centred on it.
    ///
    /// A sweep ignores a box that it touches or starts slightly inside, unless it is moving further
    /// in, so a character can walk along a floor. Slightly is by up to 1/64 of the half extent,
    /// plus rounding. From any deeper it hits at distance 0, whichever way it moves. It also passes
    /// a box farther on, such as the next tile, if it is as slightly past the plane of one face and
    /// does not move further in.
    /// A graze is a touch too: up to 1/32,768 of the half extent, plus 4 to 8 steps of an `f32` at
    /// the ray's origin.
    ///
    /// On an axis where the half extent is zero, such as z in 2D, the rules for a plain ray hold.
    /// A sweep of no length hits nothing, nor does one with a NaN or a negative half extent.
    ///
    /// To move a body, call [`slide`](crate::slide).
    #[inline]
    #[must_use]
    pub fn sweeping<const N: usize>(self, half_extents: impl Into<[f32; N]>) -> Self {
        self.carrying(vec3(half_extents), self.radius)
    }

    /// The same ray, with all that it carries grown by `radius`: a sphere cast. After
    /// `sweeping([0.0, half_height, 0.0])`, it carries an upright capsule.
    ///
    /// It is a sweep, and the rules of [`sweeping`](Self::sweeping) hold. With a NaN or a negative
    /// radius it hits nothing.
    ///
    /// ```
    /// use hecs_spatial::{Aabb, Ray};
    ///
    /// let ledge = Aabb::new([4.0, -9.0], [9.0, -3.0]);
    /// let cast = Ray::new([-9.0, 0.0], [1.0, 0.0], 99.0).rounded(5.0);
    /// assert_eq!((cast.hit(ledge), cast.normal(ledge)), (Some(9.0), [-0.8, 0.6, 0.0].into()));
    /// ```
    #[inline]
    #[must_use]
    pub fn rounded(self, radius: f32) -> Self {
        let total = if radius >= 0.0 {
            self.radius + radius
        } else {
            -1.0
        };
        self.carrying(self.carried, total)
    }

    #[inline]
    fn carrying(mut self, mut half: Vec3, radius: f32) -> Self {
        let is_valid = half.cmpge(Vec3::ZERO).all() && radius >= 0.0;
        if !is_valid || (self.max_distance == 0.0 && (half != Vec3::ZERO || radius > 0.0)) {
            self.max_distance = -1.0;
            return self;
        }
        half = half.min(Vec3::splat(1e30));
        (self.carried, self.radius) = (half, radius.min(1e30));
        if radius > 0.0 {
            half = grow(half.into(), half.into(), Vec3A::splat(self.radius))[1].into();
        }
        // Moving to `at(distance)` can round to just inside the box that was hit.
        let skin = (self.origin.abs() * (4.0 * f32::EPSILON) + half * SKIN).min(half * 0.5);
        self.half_extents = half;
        self.core = half - skin;
        self.inner = half - (skin * 1.25 + half * SLIGHT);
        self
    }

    /// The same ray from another place.
    pub(crate) fn starting_at(self, origin: Vec3) -> Self {
        Self { origin, ..self }.carrying(self.carried, self.radius)
    }

    /// A sweep of a box that is wider by `margin`, and hits all that it touches.
    #[cfg(feature = "bsp")]
    #[inline]
    pub(crate) fn padded(self, margin: Vec3) -> Self {
        let half = self.half_extents + margin;
        Self {
            carried: half,
            radius: 0.0,
            half_extents: half,
            core: half,
            inner: half,
            ..self
        }
    }

    /// Where the ray starts.
    #[inline]
    pub fn origin(&self) -> Vec3 {
        self.origin
    }

    /// How far the ray goes: at most `f32::MAX`, and negative for a ray that hits nothing.
    #[inline]
    pub fn max_distance(&self) -> f32 {
        self.max_distance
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
        self.hit_rounded(bounds, 0.0)
    }

    /// The same, as if the ray carried the bounds of any round shape.
    #[inline]
    pub(crate) fn hit_box(&self, bounds: Aabb) -> Option<f32> {
        let (distance, hit) = self.enters(&bounds.corners());
        (hit && bounds.is_valid()).then_some(distance)
    }

    /// The outward normal of the face through which the ray enters `bounds`.
    ///
    /// From inside, that face lies behind the origin. Exactly on an edge, y goes before x, and x
    /// before z. The normal is zero for a bad ray. That of a [rounded](Self::rounded) sweep leans
    /// where it meets an edge or a corner.
    #[inline]
    pub fn normal(&self, bounds: Aabb) -> Vec3 {
        self.normal_on(&Rounded::sharp(bounds))
    }

    /// The same, as if the ray carried the bounds of any round shape.
    #[inline]
    pub(crate) fn face(&self, bounds: Aabb) -> Vec3 {
        let mut latest = (f32::NEG_INFINITY, Vec3::ZERO);
        for axis in [1, 0, 2] {
            let near = self.presses(&bounds.corners(), axis);
            if near > latest.0 && self.inverse[axis].is_finite() && self.max_distance >= 0.0 {
                let inwards = Vec3::AXES[axis] * self.direction[axis].signum();
                latest = (near, Vec3::ZERO - inwards);
            }
        }
        latest.1
    }

    /// Orders boxes that are hit at one distance, so that on a seam the tile underfoot wins, and
    /// not the side of the next tile. Nothing beats 0, and no box beats one that encloses it.
    ///
    /// A face goes before an edge, and an edge before a corner. For a sweep, what counts before
    /// that is how soon it presses into the box.
    #[inline(always)]
    pub(crate) fn precedence<F: Real>(&self, boxes: &Boxes<F>) -> F {
        let (zero, one) = (boxes.min[0].like(0.0), boxes.min[0].like(1.0));
        let entries = [
            self.presses(boxes, 0),
            self.presses(boxes, 1),
            self.presses(boxes, 2),
        ];
        let mut last = zero;
        for entry in entries {
            last = F::pick(last.lt(entry), entry, last);
        }
        let mut faces = zero;
        for entry in entries {
            faces = faces + F::pick(last.le(entry), one, zero);
        }
        let edges = (faces - one).greater(zero);
        if self.is_sweep() {
            last + last * edges * last.like(f32::EPSILON)
        } else {
            edges
        }
    }

    /// The distance at which the ray presses into the slabs of `boxes` on one axis.
    #[inline(always)]
    fn presses<F: Real>(&self, boxes: &Boxes<F>, axis: usize) -> F {
        let (core, _) = self.slab(boxes, self.core, axis);
        if !self.is_sweep() {
            return core;
        }
        // A face that the sweep is slightly past is pressed at once, and so after any that it is
        // far past. Scaling down, where a constant would do, keeps such faces in order.
        let inner = self.slab(boxes, self.inner, axis).0 * core.like(f32::EPSILON);
        F::pick(core.lt(inner), inner, core)
    }

    /// Holds all that the ray touches up to `distance`.
    #[inline]
    pub(crate) fn reach(&self, distance: f32) -> Aabb {
        let (origin, half) = (Vec3A::from(self.origin), Vec3A::from(self.half_extents));
        let end = origin + Vec3A::from(self.direction) * distance;
        let margin = half + (origin.abs() + end.abs() + half) * (8.0 * f32::EPSILON);
        Aabb {
            min: (origin.min(end) - margin).into(),
            max: (origin.max(end) + margin).into(),
        }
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
            inner: Vec3::ZERO,
            ..self
        }
    }

    /// The one slab test: the distance to each box, and whether it is hit.
    #[inline(always)]
    pub(crate) fn enters<F: Real>(&self, boxes: &Boxes<F>) -> (F, F::Mask) {
        let (near, far) = self.span(boxes, self.core);
        let limit = near.like(self.max_distance);
        if !self.is_sweep() {
            return (near, near.le(far) & near.le(limit));
        }
        let distance = self.span(boxes, self.half_extents).0;
        let ahead = self.ahead().splat(near).overlaps(boxes);
        (distance, near.le(far) & distance.le(limit) & ahead)
    }

    /// The same distances, for a ray of any length that hits all that it touches.
    #[inline(always)]
    pub(crate) fn touches<F: Real>(&self, boxes: &Boxes<F>) -> (F, F::Mask) {
        let (near, far) = self.span(boxes, self.half_extents);
        (near, near.le(far))
    }

    /// The space that the inner box starts in or moves towards. A sweep is at most slightly inside
    /// anything else, and is not moving further in.
    #[inline(always)]
    fn ahead(&self) -> Boxes<f32> {
        let (origin, inner) = (Vec3A::from(self.origin), Vec3A::from(self.inner));
        let direction = Vec3A::from(self.direction);
        let (backwards, forwards) = (direction.cmplt(Vec3A::ZERO), direction.cmpgt(Vec3A::ZERO));
        Boxes {
            min: Vec3A::select(backwards, Vec3A::NEG_INFINITY, origin - inner).into(),
            max: Vec3A::select(forwards, Vec3A::INFINITY, origin + inner).into(),
        }
    }

    /// The stretch ahead of the origin over which a carried box of size `half` meets `boxes`.
    #[inline(always)]
    fn span<F: Real>(&self, boxes: &Boxes<F>, half: Vec3) -> (F, F) {
        let like = boxes.min[0];
        let (mut near, mut far) = (like.like(0.0), like.like(f32::MAX));
        for axis in 0..3 {
            // A ray in a face's plane gives 0 x infinity. That NaN is passed over.
            let (enter, leave) = self.slab(boxes, half, axis);
            (near, far) = (near.raised_to(enter), far.lowered_to(leave));
        }
        (near.magnitude(), far)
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
