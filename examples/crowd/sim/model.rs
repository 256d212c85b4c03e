//! How one person walks: a calibrated variant of the anticipation velocity model of Xu, Chraibi and
//! Seyfried (2021). `docs/crowd.md` lists what differs. Units are metres and seconds.
//!
//! A person keeps a time gap to whoever is ahead, and turns aside from those who are about to be
//! near. Nothing here knows the density: jams, lanes and queues all emerge from those two rules.

use fastrand::Rng;
use hecs_spatial::glam::{Vec2, vec2};

use super::perception::Surroundings;

pub const TIME_STEP: f32 = 0.05;
/// Of a body.
pub const RADIUS: f32 = 0.16;
/// A wall nearer than this to the centre turns a person aside.
pub const WALL_REACH: f32 = 0.3;

/// Weidmann's free walking speeds.
const MEAN_SPEED: f32 = 1.34;
const SPEED_DEVIATION: f32 = 0.26;

const TIME_GAP: f32 = 0.46;
/// The distance between centres in a queue at rest.
const SPACE: f32 = 0.48;
/// Even someone with no room shuffles forward.
const LEAST_SPEED: f32 = 0.1;
const REACTION_TIME: f32 = 0.2;
/// The tangent of the widest angle between a heading and the route.
const MAX_SWERVE: f32 = 1.8;
const WALL_SHYNESS: f32 = 0.06;

/// Speed gained for each metre of intrusion into personal space.
const GIVE: f32 = 4.0;
const MAX_GIVE: f32 = 0.8;
/// Walking never brings two centres nearer than this: 97% of a diameter.
const CRUSH: f32 = 0.31;

/// Progress slower than this counts as being held up.
const STALL_SPEED: f32 = 0.1;
const PATIENCE: f32 = 0.6;
/// When patience runs out, this share of people push on. The rest make way.
const PUSHY: f32 = 0.25;
const PUSHY_SPACE: f32 = 0.34;
const YIELDING_SPACE: f32 = 0.65;
const MAX_VEER: f32 = 0.4;
const CALMING_TIME: f32 = 2.5;

/// A component: all that neighbours can see of a person, besides where they are.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Motion {
    /// The unit direction of walking.
    pub heading: Vec2,
    pub speed: f32,
    /// How near others may stand before this person stops.
    pub space: f32,
    /// The unit direction in which the route leads.
    pub way: Vec2,
}

impl Motion {
    pub fn facing(way: Vec2) -> Self {
        Self {
            heading: way,
            speed: 0.0,
            space: SPACE,
            way,
        }
    }
}

/// A component: what a person keeps to themselves.
pub struct Temper {
    free_speed: f32,
    /// For how long they have been held up.
    stalled: f32,
    /// A swerve of their own, to find a way round.
    veer: f32,
    /// Each has their own, so that no result depends on the order in which threads run.
    rng: Rng,
}

impl Temper {
    pub fn new(free_speed: f32, seed: u64) -> Self {
        Self {
            free_speed,
            stalled: 0.0,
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

/// Chooses a speed, and returns the velocity for this step.
#[inline]
pub fn pace(motion: &mut Motion, temper: &mut Temper, seen: &Surroundings) -> Vec2 {
    let safe_speed = (seen.headway - motion.space) * (1.0 / TIME_GAP);
    motion.speed = safe_speed.max(LEAST_SPEED).min(temper.free_speed);
    let give = (seen.pressure * GIVE).clamp_length_max(MAX_GIVE);
    let velocity = match seen.nearest {
        // On one spot, no direction leads away from the other.
        ..0.01 => jitter(&mut temper.rng),
        ..CRUSH => give,
        _ => motion.heading * motion.speed + give,
    };
    // If each uses half of the gap, they cannot cross it. The millimetre keeps them from freezing.
    let half_gap = (seen.nearest - CRUSH).abs() / 2.0 + 0.001;
    velocity.clamp_length_max(half_gap * (1.0 / TIME_STEP))
}

/// Breaks deadlocks: of those who are held up, some squeeze on while the others stand back.
#[inline]
pub fn lose_patience(motion: &mut Motion, temper: &mut Temper, velocity: Vec2) {
    if velocity.dot(motion.way) >= STALL_SPEED {
        temper.stalled = (temper.stalled - TIME_STEP).max(0.0);
        motion.space += (SPACE - motion.space) * (TIME_STEP / CALMING_TIME);
        // Fading by a factor alone would end in subnormal numbers, which some CPUs are slow on.
        temper.veer = temper.veer * (1.0 - TIME_STEP / CALMING_TIME) + f32::EPSILON;
    } else if temper.stalled < PATIENCE {
        temper.stalled += TIME_STEP;
    } else {
        let pushy = temper.rng.f32() < PUSHY;
        motion.space = if pushy { PUSHY_SPACE } else { YIELDING_SPACE };
        temper.veer = (temper.rng.f32() * 2.0 - 1.0) * MAX_VEER;
        temper.stalled = 0.0;
    }
}

/// Eases the heading towards the route, around other people and along the nearest wall.
#[inline]
pub fn turn(motion: &mut Motion, temper: &Temper, seen: &Surroundings, from_wall: Vec2) {
    let swerve = (seen.swerve + temper.veer).clamp(-MAX_SWERVE, MAX_SWERVE);
    let wanted = (motion.way + motion.way.perp() * swerve).normalize();
    let mut heading = motion.heading + (wanted - motion.heading) * (TIME_STEP / REACTION_TIME);
    if from_wall.length_squared() < WALL_REACH * WALL_REACH {
        let (outwards, distance) = from_wall.normalize_and_length();
        let closeness = ((WALL_REACH - distance) / (WALL_REACH - RADIUS)).min(1.0);
        heading += outwards * closeness * ((-heading.dot(outwards)).max(0.0) + WALL_SHYNESS);
    }
    motion.heading = heading / heading.length().max(f32::EPSILON);
}
