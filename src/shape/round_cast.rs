//! Rays and sweeps where either side has a radius.
//!
//! The box that the ray carries, and both radii, are added to the target. That leaves one case: a
//! line against a rounded box, worked in `f64` from the ray's origin. A hit must also pass the rules
//! for the two shapes' bounds, so a search that prunes by bounds loses none.

use glam::{DVec3, Vec3};

use super::{Aabb, Ray, Rounded};
use crate::simd::Real;

/// The most steps towards a rounded box. Each at least halves what is left of the way.
const STEPS: usize = 64;

/// A box that the ray's line has to come near.
struct Target {
    min: DVec3,
    max: DVec3,
    direction: DVec3,
}

impl Target {
    #[inline(always)]
    fn new(ray: &Ray, core: Aabb) -> Self {
        let ([min, max], carried) = (core.offsets_from(ray.origin()), ray.carried.as_dvec3());
        Self {
            min: min - carried,
            max: max + carried,
            direction: ray.direction().as_dvec3(),
        }
    }

    /// From the box's nearest point to the point at `distance`.
    #[inline(always)]
    fn offset(&self, distance: f64) -> DVec3 {
        let point = self.direction * distance;
        point - point.max(self.min).min(self.max)
    }

    /// The first distance at which the line is within `radius`. It is not before `distance`.
    #[inline(always)]
    fn first_within(&self, radius: f64, mut distance: f64) -> Option<f64> {
        if self.min == self.max {
            // The direction has length 1 only as nearly as an `f32` can.
            let scale = 2.0 - self.direction.length_squared();
            let nearest = self.min.dot(self.direction) * scale;
            let room = radius * radius - self.offset(nearest).length_squared();
            let half_chord = (room * scale).sqrt();
            return (nearest + half_chord >= distance).then(|| distance.max(nearest - half_chord));
        }
        // The gap is a convex function of the distance, so Newton's method never overshoots.
        for _ in 0..STEPS {
            let offset = self.offset(distance);
            let (length, closing) = (offset.length(), -offset.dot(self.direction));
            if length - radius <= 1e-14 * (distance + radius) {
                return Some(distance);
            } else if closing <= 0.0 {
                break;
            }
            distance += (length - radius) * length / closing;
        }
        None
    }
}

impl Ray {
    /// [`hit`](Self::hit), for a box that is grown by a radius, as by
    /// [`Item::rounded`](crate::Item::rounded). For a ball, give a box of no size.
    #[inline]
    pub fn hit_rounded(&self, core: Aabb, radius: f32) -> Option<f32> {
        let shape = Rounded { core, radius };
        let is_valid = core.is_valid() && radius >= 0.0;
        is_valid.then(|| self.hit_inside(&shape, self.hit_box(shape.bounds())?))?
    }

    /// For a ray that carries no box: at most the distance to each ball, and whether it may be hit.
    /// The origin and the radii must be small enough to square.
    #[inline(always)]
    pub(crate) fn nears_balls<F: Real>(&self, centers: [F; 3], radii: F) -> (F, F::Mask) {
        let all = |v: Vec3| [radii.like(v.x), radii.like(v.y), radii.like(v.z)];
        let ([x, y, z], [ox, oy, oz], [dx, dy, dz]) =
            (centers, all(self.origin()), all(self.direction()));
        let (x, y, z) = (x - ox, y - oy, z - oz);
        let nearest = x * dx + y * dy + z * dz;
        let (x, y, z) = (x - nearest * dx, y - nearest * dy, z - nearest * dz);
        let (zero, radii) = (radii.like(0.0), radii + radii.like(self.radius + 1e-18));
        let radii = radii + (nearest.magnitude() + radii) * radii.like(8.0 * f32::EPSILON);
        let room = radii * radii - (x * x + y * y + z * z);
        let half_chord = room.greater(zero).root();
        let is_hit = zero.le(room) & zero.le(nearest + half_chord);
        ((nearest - half_chord).greater(zero), is_hit)
    }

    /// The distance to a shape whose bounds are hit at `to_bounds`.
    #[inline]
    pub(crate) fn hit_inside(&self, shape: &Rounded, to_bounds: f32) -> Option<f32> {
        let radius = f64::from(shape.radius) + f64::from(self.radius);
        if radius == 0.0 {
            return Some(to_bounds);
        }
        let target = Target::new(self, shape.core);
        let exact = target.first_within(radius, 0.0)?;
        let distance = to_bounds.max(exact as f32);
        let counts = !self.is_sweep() || self.presses_on(&target, radius, exact);
        (counts && distance <= self.max_distance).then_some(distance)
    }

    /// At most the distance to any box inside one that is hit at `to_bounds`, unless none can be hit.
    #[cfg(feature = "voxel")]
    pub(crate) fn nears(&self, bounds: Aabb, to_bounds: f32) -> Option<f32> {
        let exact = Target::new(self, bounds).first_within(self.radius.into(), 0.0)?;
        Some(to_bounds.max(exact as f32)).filter(|&distance| distance <= self.max_distance)
    }

    /// Whether a sweep that touches the target at `distance` is deep in it, or going past its skin.
    fn presses_on(&self, target: &Target, radius: f64, distance: f64) -> bool {
        let (normal, length) = target.offset(distance).normalize_and_length();
        let [skin, slight] = [self.core, self.inner]
            .map(|less| normal.abs().dot((self.half_extents - less).as_dvec3()));
        // With so small a radius, the rules for the bounds have decided.
        if length == 0.0 || radius <= skin || radius - length > slight {
            return true;
        }
        // A step along a surface is only square to its normal to within rounding.
        let moves_in = normal.dot(target.direction) < -4.0 * f64::from(f32::EPSILON);
        moves_in && target.first_within(radius - skin, distance).is_some()
    }

    /// [`precedence`](Self::precedence), for any shape that is hit at `distance`.
    #[inline(always)]
    pub(crate) fn precedence_of(&self, shape: &Rounded, distance: f32) -> f32 {
        if shape.radius == 0.0 && self.radius == 0.0 {
            self.precedence(&shape.core.corners())
        } else if distance == 0.0 && self.is_sweep() {
            self.shallowness(shape)
        } else {
            // Where round surfaces meet at one point, they have one normal.
            0.0
        }
    }

    /// Of the shapes that a sweep starts slightly inside, it is deepest in the one underfoot.
    fn shallowness(&self, shape: &Rounded) -> f32 {
        let length = Target::new(self, shape.core).offset(0.0).length() as f32;
        let deep = shape.radius + self.radius - (self.half_extents - self.inner).max_element();
        (length - deep).max(0.0) + self.precedence(&shape.bounds().corners())
    }

    /// The outward normal where the ray first touches a shape.
    #[inline]
    pub(crate) fn normal_on(&self, shape: &Rounded) -> Vec3 {
        let radius = f64::from(shape.radius) + f64::from(self.radius);
        let on_round_surface = || {
            let target = Target::new(self, shape.core);
            target
                .offset(target.first_within(radius, 0.0)?)
                .try_normalize()
        };
        let is_round = radius > 0.0 && self.max_distance >= 0.0;
        match is_round.then(on_round_surface).flatten() {
            Some(normal) => normal.as_vec3() + 0.0,
            None => self.face(shape.core),
        }
    }
}
