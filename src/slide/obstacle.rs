//! The convex pieces of a level, and a box's contacts with one of them.
//!
//! A box and a piece overlap only while they do so along every axis that could separate them. All
//! is in `f64` and relative to the box, so the only rounding that matters is that of the input.

use glam::{DVec3, Vec3};

use super::body::{Body, Motion};
use super::half_space::HalfSpace;
use crate::shape::vec3;
use crate::{Aabb, Hit};

/// One convex piece of a [`Solid`](crate::Solid). With a NaN it blocks nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Obstacle(Piece);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Piece {
    Box(Aabb),
    Triangle([Vec3; 3]),
}

/// Where a moving body meets an obstacle. Times are in lengths of the motion.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strike {
    /// When the body first touches it, or 0 if it does so already.
    pub touch: f64,
    /// When the body's core goes in. Of two tiles, the one underfoot is pressed first.
    pub press: f64,
    /// When the core comes out of the far side.
    pub leave: f64,
    /// Of unit length, and against the motion.
    pub normal: DVec3,
}

impl Obstacle {
    /// A box, solid throughout.
    #[inline]
    pub fn aabb(bounds: Aabb) -> Self {
        Self(Piece::Box(bounds))
    }

    /// A triangle, which blocks from both sides.
    #[inline]
    pub fn triangle<const N: usize>([a, b, c]: [impl Into<[f32; N]>; 3]) -> Self {
        Self(Piece::Triangle([vec3(a), vec3(b), vec3(c)]))
    }

    #[inline]
    pub(super) fn item<K, T>(hit: Hit<'_, K, T>) -> Self {
        Self::aabb(hit.bounds())
    }

    #[inline]
    pub(super) fn is_valid(&self) -> bool {
        match self.0 {
            Piece::Box(bounds) => bounds.is_valid(),
            Piece::Triangle(corners) => corners.iter().all(|corner| corner.is_finite()),
        }
    }

    #[inline]
    pub(super) fn bounds(&self) -> Aabb {
        match self.0 {
            Piece::Box(bounds) => bounds,
            Piece::Triangle(corners) => Aabb::around(corners.into_iter()),
        }
    }

    #[inline]
    pub(crate) fn touches(&self, body: &Body) -> bool {
        let meets = |axis: DVec3, low: f64, high: f64| {
            (axis.abs().dot(body.half) >= low.max(-high)).then_some(())
        };
        self.along_axes(body.center, meets).is_some()
    }

    /// How far a body that touches this is inside, along the axis on which that is least.
    pub(super) fn depth(&self, body: &Body) -> f64 {
        let mut least = f64::INFINITY;
        self.along_axes(body.center, |axis, low, high| {
            let depth = axis.abs().dot(body.half) + high.min(-low);
            least = least.min(depth * depth / body.freedom(axis).length_squared());
            Some(())
        });
        least.sqrt()
    }

    /// Each set of moves that would put the body clear, on the side where its centre is already.
    pub(crate) fn exits(&self, body: &Body, mut found: impl FnMut(HalfSpace)) {
        self.along_axes(body.center, |axis, low, high| {
            let (reach, free) = (axis.abs().dot(body.half), body.freedom(axis));
            for (outwards, beyond) in [(free, high), (-free, -low)] {
                if beyond <= 0.0 && free != DVec3::ZERO {
                    found(HalfSpace::new(outwards, reach + beyond));
                }
            }
            Some(())
        });
    }

    /// Where the body meets this, unless it would be too late, or its core would miss however far
    /// it went.
    pub(crate) fn sweep(&self, body: &Body, motion: &Motion) -> Option<Strike> {
        let (mut touch, mut press, mut leave) = (0.0f64, f64::NEG_INFINITY, f64::INFINITY);
        let mut inwards = DVec3::ZERO;
        self.along_axes(body.center, |axis, low, high| {
            let (speed, size) = (axis.dot(motion.step), axis.abs());
            let core = size.dot(body.core);
            if speed.abs() <= size.dot(motion.error) {
                return (low <= core && high >= -core).then_some(());
            }
            let (axis, near, far) = if speed > 0.0 {
                (axis, low, high)
            } else {
                (-axis, -high, -low)
            };
            let per_unit = speed.abs().recip();
            touch = touch.max((near - size.dot(body.half)) * per_unit);
            leave = leave.min((far + core) * per_unit);
            let presses = (near - core) * per_unit;
            if presses > press {
                (press, inwards) = (presses, axis);
            }
            let in_time = touch <= motion.touch_by && press < motion.press_before;
            (in_time && press.max(0.0) <= leave).then_some(())
        })?;
        Some(Strike {
            touch,
            press,
            leave,
            normal: DVec3::ZERO - body.freedom(inwards).try_normalize()?,
        })
    }

    /// Gives `test` each axis, of any length, with the piece's extent along it, until that says
    /// `None`. The likeliest to separate come first.
    #[inline(always)]
    fn along_axes(
        &self,
        origin: DVec3,
        mut test: impl FnMut(DVec3, f64, f64) -> Option<()>,
    ) -> Option<()> {
        let [a, b, c] = match self.0 {
            Piece::Box(Aabb { min, max }) => {
                return along_world_axes(
                    &mut test,
                    min.as_dvec3() - origin,
                    max.as_dvec3() - origin,
                );
            }
            Piece::Triangle(corners) => corners,
        };
        let (a, b, c) = (a.as_dvec3(), b.as_dvec3(), c.as_dvec3());
        let edges = [b - a, c - b, a - c];
        let corners @ [a, b, c] = [a - origin, b - origin, c - origin];
        let normal = edges[0].cross(edges[1]);
        if normal != DVec3::ZERO {
            let height = normal.dot(a);
            test(normal, height, height)?;
        }
        along_world_axes(&mut test, a.min(b).min(c), a.max(b).max(c))?;
        for (i, DVec3 { x, y, z }) in edges.into_iter().enumerate() {
            for (across, slanted) in [
                (DVec3::new(0.0, -z, y), y * z),
                (DVec3::new(z, 0.0, -x), x * z),
                (DVec3::new(-y, x, 0.0), x * y),
            ] {
                // Otherwise it is a world axis again.
                if slanted != 0.0 {
                    let (edge, apex) = (across.dot(corners[i]), across.dot(corners[(i + 2) % 3]));
                    test(across, edge.min(apex), edge.max(apex))?;
                }
            }
        }
        Some(())
    }
}

#[inline(always)]
fn along_world_axes(
    test: &mut impl FnMut(DVec3, f64, f64) -> Option<()>,
    min: DVec3,
    max: DVec3,
) -> Option<()> {
    test(DVec3::Y, min.y, max.y)?;
    test(DVec3::X, min.x, max.x)?;
    test(DVec3::Z, min.z, max.z)
}
