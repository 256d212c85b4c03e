//! The convex pieces of a level, and a box's contacts with one of them.
//!
//! A box and a piece overlap only while they do so along every axis that could separate them. All
//! is in `f64` and relative to the box, so the only rounding that matters is that of the input.
//! Where either has a radius, the shortest way between the two is one more axis.

use glam::{DVec3, Vec3};

use super::body::{Body, Motion};
use super::gap;
use super::half_space::HalfSpace;
use crate::Aabb;
use crate::shape::{Rounded, vec3};

/// The most axes that a sweep tries on its way to a round surface. Each halves what is left, or better.
const ROUND_AXES: usize = 40;

/// One convex piece of a [`Solid`](crate::Solid). With a NaN it blocks nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Obstacle(Piece);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Piece {
    Box(Aabb),
    Round(Rounded),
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

impl Strike {
    /// Takes in a piece's extent along one more axis. `None` if there is then no strike in time.
    #[inline(always)]
    fn narrow(
        &mut self,
        body: &Body,
        motion: &Motion,
        axis: DVec3,
        [low, high]: [f64; 2],
    ) -> Option<()> {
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
        self.touch = self.touch.max((near - size.dot(body.half)) * per_unit);
        self.leave = self.leave.min((far + core) * per_unit);
        let presses = (near - core) * per_unit;
        if presses > self.press {
            (self.press, self.normal) = (presses, axis);
        }
        let in_time = self.touch <= motion.touch_by && self.press < motion.press_before;
        (in_time && self.press.max(0.0) <= self.leave).then_some(())
    }
}

impl Obstacle {
    /// A box, solid throughout.
    #[inline]
    pub fn aabb(bounds: Aabb) -> Self {
        Self(Piece::Box(bounds))
    }

    /// A box that is grown by a radius, as by [`Item::rounded`](crate::Item::rounded). For a ball,
    /// give a box of no size.
    #[inline]
    pub fn rounded(core: Aabb, radius: f32) -> Self {
        Self(if radius == 0.0 {
            Piece::Box(core)
        } else {
            Piece::Round(Rounded { core, radius })
        })
    }

    /// A triangle, which blocks from both sides.
    #[inline]
    pub fn triangle<const N: usize>([a, b, c]: [impl Into<[f32; N]>; 3]) -> Self {
        Self(Piece::Triangle([vec3(a), vec3(b), vec3(c)]))
    }

    #[inline]
    pub(super) fn item(shape: Rounded) -> Self {
        Self::rounded(shape.core, shape.radius)
    }

    #[inline]
    pub(super) fn is_valid(&self) -> bool {
        match self.0 {
            Piece::Box(bounds) => bounds.is_valid(),
            Piece::Round(it) => it.core.is_valid() && (0.0..f32::INFINITY).contains(&it.radius),
            Piece::Triangle(corners) => corners.iter().all(|corner| corner.is_finite()),
        }
    }

    #[inline]
    pub(super) fn bounds(&self) -> Aabb {
        match self.0 {
            Piece::Box(bounds) => bounds,
            Piece::Round(shape) => shape.bounds(),
            Piece::Triangle(corners) => Aabb::around(corners.into_iter()),
        }
    }

    #[inline]
    pub(crate) fn touches(&self, body: &Body) -> bool {
        let meets = |axis: DVec3, low: f64, high: f64| {
            (axis.abs().dot(body.half) >= low.max(-high)).then_some(())
        };
        self.along_axes(body, meets).is_some()
    }

    /// How far a body that touches this is inside, along the axis on which that is least.
    pub(super) fn depth(&self, body: &Body) -> f64 {
        let mut least = f64::INFINITY;
        self.along_axes(body, |axis, low, high| {
            let depth = axis.abs().dot(body.half) + high.min(-low);
            least = least.min(depth * depth / body.freedom(axis).length_squared());
            Some(())
        });
        least.sqrt()
    }

    /// Each set of moves that would put the body clear, on the side where its centre is already.
    pub(crate) fn exits(&self, body: &Body, mut found: impl FnMut(HalfSpace)) {
        self.along_axes(body, |axis, low, high| {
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
        // Until the end, the normal points inwards and has any length.
        let mut strike = Strike {
            touch: 0.0,
            press: f64::NEG_INFINITY,
            leave: f64::INFINITY,
            normal: DVec3::ZERO,
        };
        self.along_axes(body, |axis, low, high| {
            strike.narrow(body, motion, axis, [low, high])
        })?;
        if self.is_round(body) {
            self.approach(body, motion, &mut strike)?;
        }
        strike.normal = DVec3::ZERO - body.freedom(strike.normal).try_normalize()?;
        Some(strike)
    }

    /// Newton's method: the best axis at the time of the strike so far gives a later time.
    #[inline(never)]
    fn approach(&self, body: &Body, motion: &Motion, strike: &mut Strike) -> Option<()> {
        let times: [fn(&Strike) -> f64; 2] =
            [|strike| strike.press.max(0.0), |strike| strike.touch];
        for time in times {
            for _ in 0..ROUND_AXES {
                let before = time(strike);
                let Some(axis) = self.best_axis(&body.moved(motion.step * before)) else {
                    break;
                };
                strike.narrow(body, motion, axis, self.extent(body, axis))?;
                if time(strike) <= before * (1.0 + 1e-12) {
                    break;
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn is_round(&self, body: &Body) -> bool {
        body.radius > 0.0 || matches!(self.0, Piece::Round(_))
    }

    /// The shortest way from the piece to the body, without their radii, unless those parts touch.
    fn best_axis(&self, body: &Body) -> Option<DVec3> {
        let half = (body.half - body.radius).max(DVec3::ZERO);
        let relative = |corner: Vec3| corner.as_dvec3() - body.center;
        let gap = match self.0 {
            Piece::Box(core) | Piece::Round(Rounded { core, .. }) => {
                gap::from_box(relative(core.min), relative(core.max), half)
            }
            Piece::Triangle(corners) => gap::from_triangle(corners.map(relative), half),
        };
        gap.try_normalize()
    }

    /// The piece's extent along an axis, less what the body's round edges lack of its box.
    fn extent(&self, body: &Body, axis: DVec3) -> [f64; 2] {
        let relative = |corner: Vec3| (corner.as_dvec3() - body.center) * axis;
        let (low, high) = match self.0 {
            Piece::Box(core) | Piece::Round(Rounded { core, .. }) => {
                // An endless side adds nothing along an axis that is square to it.
                let [a, b] =
                    [core.min, core.max].map(|corner| relative(corner.clamp(Vec3::MIN, Vec3::MAX)));
                (a.min(b).element_sum(), a.max(b).element_sum())
            }
            Piece::Triangle(corners) => {
                let heights = DVec3::from(corners.map(|corner| relative(corner).element_sum()));
                (heights.min_element(), heights.max_element())
            }
        };
        let margin = self.margin(body, axis);
        [low - margin, high + margin]
    }

    /// What the two radii add to each end of the piece's extent.
    #[inline(always)]
    fn margin(&self, body: &Body, axis: DVec3) -> f64 {
        let radius = match self.0 {
            Piece::Round(shape) => shape.radius.into(),
            _ => 0.0,
        };
        (radius + body.radius) * axis.length() - body.radius * axis.abs().element_sum()
    }

    /// Gives `test` each axis, of any length, with the piece's extent along it, until that says
    /// `None`. The likeliest to separate come first.
    #[inline(always)]
    fn along_axes(
        &self,
        body: &Body,
        mut test: impl FnMut(DVec3, f64, f64) -> Option<()>,
    ) -> Option<()> {
        if self.is_round(body) {
            self.along_round_axes(body, &mut test)
        } else {
            self.along_flat_axes(body.center, test)
        }
    }

    #[inline(never)]
    fn along_round_axes(
        &self,
        body: &Body,
        test: &mut dyn FnMut(DVec3, f64, f64) -> Option<()>,
    ) -> Option<()> {
        self.along_flat_axes(body.center, |axis, low, high| {
            let margin = self.margin(body, axis);
            test(axis, low - margin, high + margin)
        })?;
        self.best_axis(body).map_or(Some(()), |axis| {
            let [low, high] = self.extent(body, axis);
            test(axis, low, high)
        })
    }

    /// The axes and extents of the piece without its radius.
    #[inline(always)]
    fn along_flat_axes(
        &self,
        origin: DVec3,
        mut test: impl FnMut(DVec3, f64, f64) -> Option<()>,
    ) -> Option<()> {
        let [a, b, c] = match self.0 {
            Piece::Box(Aabb { min, max })
            | Piece::Round(Rounded {
                core: Aabb { min, max },
                ..
            }) => {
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
