//! Moves a box through a level: out of what it overlaps, then along what it meets.
//!
//! The work is in `f64`, on the level's convex pieces, and the position is rounded once at the end.
//! The next slide starts by undoing what that rounding did, so no error builds up.

mod body;
mod escape;
mod gap;
mod half_space;
mod nearby;
mod obstacle;
mod solid;

use std::fmt;

use glam::{DVec3, Vec3};

#[cfg(feature = "bsp")]
pub(crate) use body::UNEVEN;
pub(crate) use body::{Body, Motion, ROUNDING};
use escape::fit;
pub(crate) use half_space::{HalfSpace, Walls};
use nearby::{Nearby, Source};
pub use obstacle::Obstacle;
#[cfg(feature = "bsp")]
pub(crate) use obstacle::Strike;
pub use solid::Solid;

use crate::shape::{Aabb, vec3};

/// The most sweeps in one slide.
const SWEEPS: usize = 16;
/// Walls whose normals have a lower dot product than this are within 6° of parallel.
const OPPOSED: f64 = -0.995;

/// In a world that wraps, the most periods that a step and a body may span together.
const PERIODS: f32 = 16.0;

/// Where a [`slide`] ended, and what the body touched on the way.
#[derive(Clone, Copy, PartialEq)]
pub struct Slide {
    /// The centre of the body.
    pub position: Vec3,
    normals: [Vec3; SWEEPS + 3],
    len: usize,
}

/// Moves a box with its centre `at` by `step`, sliding on the faces and along the creases that it
/// meets.
///
/// It first pushes the box out of anything that it overlaps, by the shortest way that it finds, so
/// a lift carries it and a bad spawn mends itself. It always ends, after at most 16 sweeps.
///
/// ```
/// use hecs_spatial::glam::{Vec3, vec3};
/// use hecs_spatial::{Item, Octree, slide};
///
/// let floor = Item::aabb([-9.0, -1.0, -9.0], [9.0, 0.0, 9.0]);
/// let level: Octree<u32> = [(0, floor)].into_iter().collect();
///
/// let moved = slide(&level, vec3(0.0, 2.0, 0.0), Vec3::splat(0.5), vec3(4.0, -3.0, 0.0));
/// assert_eq!((moved.position, moved.normals()), (vec3(4.0, 0.5, 0.0), &[Vec3::Y][..]));
/// ```
///
/// | Input | Result |
/// |---|---|
/// | Too little room, as under a press | It overlaps both sides, goes through neither, and can move out |
/// | A start wholly inside a closed mesh | It stays inside: polygons are surfaces |
/// | No depth and no step along z, as in 2D | It stays in its plane |
/// | A start under more than about 150 layers of voxels or boxes | It stays where it is |
/// | Over 262,144 voxels, boxes or triangles around the box at once | It stays where it is |
/// | A world that [wraps](crate::Octree::set_wrap) | It meets every image, and may end outside the box |
/// | There, a step and a body that together span over 16 periods | It stays where it is |
/// | There, a start over ten million periods from the origin | It may stay where it is |
/// | A NaN, an infinity or a negative half extent | It stays where it is |
#[inline]
#[must_use = "the body is moved only by taking the new position"]
pub fn slide<const N: usize>(
    solid: impl Solid,
    at: impl Into<[f32; N]>,
    half_extents: impl Into<[f32; N]>,
    step: impl Into<[f32; N]>,
) -> Slide {
    let longest = PERIODS * solid.period();
    let source = |bounds: Aabb, limit: usize, list: &mut Vec<Obstacle>| {
        // Far from a world that wraps, rounding alone makes a body span millions of images.
        if bounds.size().max_element() > 2.0 * longest {
            return false;
        }
        list.extend(solid.obstacles(bounds).take(limit + 1));
        list.len() <= limit
    };
    let (at, half, step) = (vec3(at), vec3(half_extents), vec3(step));
    if (step.abs() + 2.0 * half).max_element() > longest {
        return Slide::at(at);
    }
    try_slide(&source, at, half, step).unwrap_or_else(|| Slide::at(at))
}

/// Apart from the type of the level, so that it is compiled once.
fn try_slide(source: Source<'_>, at: Vec3, half: Vec3, step: Vec3) -> Option<Slide> {
    if !(at.is_finite() && half.is_finite() && step.is_finite() && half.min_element() >= 0.0) {
        return None;
    }
    let planar = half.z == 0.0 && step.z == 0.0;
    let (half, step) = (half.as_dvec3(), step.as_dvec3());
    let start = Body::new(at.as_dvec3(), half, planar);
    let (mut nearby, mut slide) = (Nearby::new(source, &start, step), Slide::at(at));

    let clear = fit(&mut nearby, &start)?;
    for normal in clear.pushers.into_iter().flatten() {
        slide.touch(normal);
    }
    let (mut end, speed) = glide(&mut nearby, clear.body, start.core, step, &mut slide);
    if end != clear.body.center {
        // Lifts it off whatever its skin has passed over.
        end = fit(&mut nearby, &Body::new(end, half, planar)).map_or(end, |fit| fit.body.center);
    }
    let end = end.as_vec3().clamp(Vec3::MIN, Vec3::MAX);

    // A body that was well placed moves only to get somewhere, so it cannot tremble at rest.
    let well_placed = clear.pushers == [None; 3];
    let moved = end.as_dvec3() - start.center;
    let gets_somewhere = if speed == 0.0 {
        moved.dot(step) > slide.rounding(&start) * step.length()
    } else {
        // Nearly head on to a wall, rounding across it can outweigh a real move along it.
        moved.dot(step) > 0.0 || speed.min(moved.length()) > start.rounding().length()
    };
    if gets_somewhere || !well_placed {
        slide.position = end;
    }
    (!nearby.overwhelmed).then_some(slide)
}

/// Where a body that overlaps nothing gets to, and how far a whole step would take it from there.
///
/// The whole step is fitted to the walls anew after each hit. Taking from what is left of it would
/// send the body to and fro in a corner.
fn glide(
    nearby: &mut Nearby<'_>,
    mut body: Body,
    thin: DVec3,
    step: DVec3,
    slide: &mut Slide,
) -> (DVec3, f64) {
    let (length, mut walls) = (step.length(), Walls::default());
    let (mut velocity, mut time) = (step, 1.0);
    for _ in 0..SWEEPS {
        if velocity.length() <= 4.0 * ROUNDING * length {
            return (body.center, 0.0);
        }
        let motion = Motion::precise(velocity * time, length * time);
        let Some((_, strike)) = nearby.first_strike(&body, &motion) else {
            return (body.center + motion.step, velocity.length());
        };
        let travel = motion.step * strike.touch;
        (body, time) = (body.moved(travel), time * (1.0 - strike.touch));
        slide.touch(strike.normal);
        if time == 0.0 {
            break;
        }
        walls.retain(|wall| wall.normal.dot(travel) <= wall.normal.abs().dot(body.skin()));
        let pinched = (walls.iter()).any(|wall| wall.normal.dot(strike.normal) < OPPOSED);
        if pinched && body.half.cmpgt(thin).any() {
            // The walls of a gap as wide as the body may close in by no more than rounding.
            (body, walls) = (body.resized(body.half.min(thin)), Walls::default());
        } else {
            walls.push(HalfSpace::outside(strike.normal));
        }
        velocity = walls.nearest(step).unwrap_or(DVec3::ZERO);
    }
    (body.center, velocity.length())
}

impl Slide {
    /// The unit normals of the surfaces that pushed or stopped the body, in order, each once.
    ///
    /// With y up, it is on the ground if one of them has a `y` above 0.7 or so.
    pub fn normals(&self) -> &[Vec3] {
        &self.normals[..self.len]
    }

    fn at(position: Vec3) -> Self {
        Self {
            position,
            normals: Default::default(),
            len: 0,
        }
    }

    fn touch(&mut self, normal: DVec3) {
        let normal = normal.as_vec3();
        if !(self.normals().iter()).any(|known| known.abs_diff_eq(normal, 1e-6)) {
            self.normals[self.len] = normal;
            self.len += 1;
        }
    }

    /// How far rounding can put the body off the surfaces that it touched.
    fn rounding(&self, body: &Body) -> f64 {
        (self.normals().iter())
            .map(|normal| normal.abs().as_dvec3().dot(body.rounding()))
            .fold(0.0, f64::max)
    }
}

impl fmt::Debug for Slide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Slide"))
            .field("position", &self.position)
            .field("normals", &self.normals())
            .finish()
    }
}
