//! How one person walks: a calibrated variant of the anticipation velocity model of Xu, Chraibi and
//! Seyfried (2021). `docs/crowd.md` lists what differs. Units are metres and seconds.
//!
//! A person keeps a time gap to whoever is ahead, and turns aside from those who are about to be
//! near. Nothing here knows the density: jams, lanes and queues all emerge from those two rules.

use fastrand::Rng;
use hecs_spatial::glam::{I8Vec2, U8Vec2, Vec2, vec2};

use super::perception::Surroundings;

pub const TIME_STEP: f32 = 0.05;
/// Of a usual body.
pub const RADIUS: f32 = 0.16;
/// Radii are rounded to this.
const RADIUS_UNIT: f32 = 0.002;
/// A wall nearer than this to the body turns a person aside.
pub const WALL_REACH: f32 = 0.14;

/// Weidmann's free walking speeds.
const MEAN_SPEED: f32 = 1.34;
const SPEED_DEVIATION: f32 = 0.26;

const TIME_GAP: f32 = 0.54;
/// The gap between bodies in a queue at rest.
const SPACE: f32 = 0.24;
/// Even someone with no room shuffles forward.
const LEAST_SPEED: f32 = 0.12;
/// But in a press or in single file, someone with too little room backs off. If all shuffled on, the
/// pressure would add up along a queue, and pack its head too tightly for anyone to pass.
const SLACK: f32 = 0.15;
const RETREAT: f32 = 0.3;
/// A gap to anyone that is smaller than this is a press.
const PRESSED: f32 = 0.08;
const REACTION_TIME: f32 = 0.24;
/// The tangent of the widest angle between a heading and the route.
const MAX_SWERVE: f32 = 1.7;
/// Cosines of angles off the route, and the top speed beyond each. Faster, one could orbit a goal.
const TURN: (f32, f32) = (0.9, 2.0);
const WIDE_TURN: (f32, f32) = (0.3, 1.0);
/// The cosine of a turn that is too wide to ease into.
const ABOUT_TURN: f32 = -0.93;
/// In single file, people lean this much to the right. One who overtook would block the other file.
const FILE_SWERVE: f32 = 0.6;
const WALL_SHYNESS: f32 = 0.02;

/// Speed gained for each unit of pressure.
const GIVE: f32 = 9.0;
const MAX_GIVE: f32 = 0.8;
/// Walking never presses two bodies farther into each other than this.
const CRUSH: f32 = 0.01;

/// Progress slower than this counts as being held up.
const STALL_SPEED: f32 = 0.2;
const PATIENCE: f32 = 0.4;
/// When patience runs out, this share of people push on. The rest make way.
const PUSHY: f32 = 0.1;
const PUSHY_SPACE: f32 = 0.02;
const YIELDING_SPACE: f32 = 0.33;
/// Most veer a little. A few veer enough to outweigh any neighbour, and so try the other side.
const MAX_VEER: f32 = 10.0;
const CALMING_TIME: f32 = 2.5;

/// A component, and the index's data: all that `weigh` can read of a person.
///
/// A step copies it several times, so it is packed into 16 bytes.
#[derive(Clone, Copy, Default)]
pub struct Motion {
    /// The unit direction of walking.
    pub heading: Vec2,
    pub speed: f32,
    /// Whether a wall hems them in.
    pub is_by_wall: bool,
    /// In units of [`RADIUS_UNIT`].
    radius: u8,
    /// In 127ths.
    way: I8Vec2,
}

impl Motion {
    pub fn new(way: Vec2, radius: f32) -> Self {
        let mut motion = Self {
            heading: way.normalize_or(Vec2::X),
            radius: (radius / RADIUS_UNIT).round() as u8,
            ..Self::default()
        };
        motion.set_way(way);
        motion
    }

    #[inline(always)]
    pub fn radius(&self) -> f32 {
        f32::from(self.radius) * RADIUS_UNIT
    }

    /// The unit direction in which the route leads, or zero for someone who is waiting.
    #[inline(always)]
    pub fn way(&self) -> Vec2 {
        self.way.as_vec2() * (1.0 / 127.0)
    }

    #[inline(always)]
    pub fn set_way(&mut self, way: Vec2) {
        // A cast rounds towards zero, which would pull every route towards an axis.
        self.way = (way * 127.0 + 128.5)
            .as_u8vec2()
            .wrapping_sub(U8Vec2::splat(128))
            .as_i8vec2();
    }
}

/// A component: what a person keeps to themselves.
pub struct Temper {
    /// Their speed on empty ground. At 0 they stand fast.
    pub free_speed: f32,
    /// Whether they refuse to move, even to make way.
    pub stands_fast: bool,
    /// Whether they are in a passage that has room for just one file each way.
    pub in_file: bool,
    /// How near others may stand before this person stops.
    space: f32,
    /// For how many steps they have been held up.
    stalled: u8,
    /// A swerve of their own, to find a way round.
    veer: f32,
    /// Each has their own, so that no result depends on the order in which threads run.
    rng: Rng,
}

impl Temper {
    pub fn new(free_speed: f32, seed: u64) -> Self {
        Self {
            free_speed,
            stands_fast: false,
            in_file: false,
            space: SPACE,
            stalled: 0,
            veer: 0.0,
            rng: Rng::with_seed(seed),
        }
    }
}

/// A triangular distribution, which has no absurd tails: 0.70 to 1.98 m/s.
pub fn random_free_speed(rng: &mut Rng) -> f32 {
    MEAN_SPEED + SPEED_DEVIATION * 6f32.sqrt() * (rng.f32() - rng.f32())
}

/// A random point from (-1, -1) to (1, 1).
pub fn jitter(rng: &mut Rng) -> Vec2 {
    vec2(rng.f32(), rng.f32()) * 2.0 - 1.0
}

/// Chooses a speed, and returns the velocity for this step, which also gives way to pressure.
#[inline(always)]
pub fn pace(motion: &mut Motion, temper: &mut Temper, seen: &Surroundings) -> Vec2 {
    let safe_speed = (seen.headway - temper.space) * (1.0 / TIME_GAP);
    let least_speed = if temper.in_file || seen.nearest < PRESSED {
        (safe_speed + SLACK).clamp(-RETREAT, LEAST_SPEED)
    } else {
        LEAST_SPEED
    };
    let top_speed = top_speed(motion, temper.free_speed);
    motion.speed = smaller(larger(safe_speed, least_speed), top_speed);
    let give = (seen.pressure * GIVE).clamp_length_max(MAX_GIVE);
    let velocity = if seen.nearest >= -CRUSH {
        motion.heading * motion.speed + give
    } else {
        // On one spot, no direction leads away from the other.
        give + jitter(&mut temper.rng) * LEAST_SPEED
    };
    // If each uses half of the gap, they cannot cross it. The millimetre keeps them from freezing.
    let half_gap = (seen.nearest + CRUSH).abs() * (0.5 / TIME_STEP) + 0.001 / TIME_STEP;
    velocity.clamp_length_max(half_gap)
}

#[inline(always)]
fn top_speed(motion: &Motion, free_speed: f32) -> f32 {
    let on_course = motion.heading.dot(motion.way());
    if on_course < WIDE_TURN.0 {
        cold_path();
        if motion.way() == Vec2::ZERO {
            0.0
        } else {
            free_speed.min(WIDE_TURN.1)
        }
    } else if free_speed > TURN.1 {
        cold_path();
        if on_course < TURN.0 {
            TURN.1
        } else {
            free_speed
        }
    } else {
        free_speed
    }
}

/// Breaks deadlocks: of those who are held up, some squeeze on while the others stand back.
#[inline(always)]
pub fn lose_patience(temper: &mut Temper, way: Vec2, velocity: Vec2) {
    if velocity.dot(way) >= STALL_SPEED || way == Vec2::ZERO {
        temper.stalled = temper.stalled.saturating_sub(1);
        temper.space += (SPACE - temper.space) * (TIME_STEP / CALMING_TIME);
        // Fading by a factor alone would end in subnormal numbers, which some CPUs are slow on.
        temper.veer = temper.veer * (1.0 - TIME_STEP / CALMING_TIME) + f32::EPSILON;
    } else if temper.stalled < (PATIENCE / TIME_STEP) as u8 {
        temper.stalled += 1;
    } else {
        let pushy = temper.rng.f32() < PUSHY;
        temper.space = if pushy { PUSHY_SPACE } else { YIELDING_SPACE };
        temper.veer = (temper.rng.f32() * 2.0 - 1.0).powi(5) * MAX_VEER;
        temper.stalled = 0;
    }
}

/// Eases the heading towards the route, around other people and along the nearest wall.
#[inline(always)]
pub fn turn(motion: &mut Motion, temper: &Temper, seen: &Surroundings, from_wall: Option<Vec2>) {
    let easing = TIME_STEP / REACTION_TIME;
    let least_swerve = if temper.in_file {
        FILE_SWERVE
    } else {
        -MAX_SWERVE
    };
    let swerve = (seen.swerve + temper.veer).clamp(least_swerve, MAX_SWERVE);
    let wanted = motion.way() + motion.way().perp() * swerve;
    // Scaling the rest up to this is quicker than dividing `wanted` by it.
    let length = (1.0 + swerve * swerve).sqrt();
    let mut heading = motion.heading * (1.0 - easing) * length + wanted * easing;
    if motion.heading.dot(wanted) < ABOUT_TURN * length {
        cold_path();
        heading = wanted;
    }
    if let Some(from_wall) = from_wall {
        let reach = motion.radius() + WALL_REACH;
        let distance = from_wall.length();
        let outwards = from_wall / (distance + f32::EPSILON);
        let closeness = ((reach - distance) * (1.0 / WALL_REACH)).clamp(0.0, 1.0);
        let push = (-heading.dot(outwards)).max(0.0) + WALL_SHYNESS * length;
        heading += outwards * closeness * push;
    }
    motion.heading = heading / (heading.length_squared() + 1e-12).sqrt();
    motion.is_by_wall = from_wall.is_some() | temper.in_file;
}

/// These two are quicker than `min` and `max`, which look out for a NaN.
#[inline(always)]
fn smaller(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Calling this keeps a rare case a branch, which the usual case need not wait for.
#[cold]
fn cold_path() {}
