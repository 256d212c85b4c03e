//! How one person walks: a calibrated variant of the anticipation velocity model of Xu, Chraibi and
//! Seyfried (2021). `docs/crowd.md` lists what differs. Units are metres and seconds.
//!
//! A person keeps a time gap to whoever is ahead, and turns aside from those who are about to be
//! near. Nothing here knows the density: jams, lanes and queues all emerge from those two rules.

use fastrand::Rng;
use hecs_spatial::glam::{Vec2, vec2};

use super::perception::Surroundings;

pub const TIME_STEP: f32 = 0.05;
/// Of a usual body.
pub const RADIUS: f32 = 0.16;
/// A wall nearer than this to the body turns a person aside.
pub const WALL_REACH: f32 = 0.14;

/// Weidmann's free walking speeds.
const MEAN_SPEED: f32 = 1.34;
const SPEED_DEVIATION: f32 = 0.26;

const TIME_GAP: f32 = 0.46;
/// The gap between bodies in a queue at rest.
const SPACE: f32 = 0.16;
/// Even someone with no room shuffles forward.
const LEAST_SPEED: f32 = 0.1;
/// But in a press or in single file, someone with too little room backs off. If all shuffled on, the
/// pressure would add up along a queue, and pack its head too tightly for anyone to pass.
const SLACK: f32 = 0.15;
const RETREAT: f32 = 0.3;
/// A gap to anyone that is smaller than this is a press.
const PRESSED: f32 = 0.1;
const REACTION_TIME: f32 = 0.2;
/// The tangent of the widest angle between a heading and the route.
const MAX_SWERVE: f32 = 1.8;
/// Cosines of angles off the route, and the top speed beyond each. Faster, one could orbit a goal.
const TURNING_SPEEDS: [(f32, f32); 2] = [(0.9, 2.0), (0.3, 1.0)];
/// The cosine of a turn that is too wide to ease into.
const ABOUT_TURN: f32 = -0.45;
/// In single file, people lean this much to the right. One who overtook would block the other file.
const FILE_SWERVE: f32 = 0.6;
const WALL_SHYNESS: f32 = 0.06;

/// Speed gained for each metre of intrusion into personal space.
const GIVE: f32 = 4.0;
const MAX_GIVE: f32 = 0.8;
/// Walking never presses two bodies farther into each other than this.
const CRUSH: f32 = 0.01;

/// Progress slower than this counts as being held up.
const STALL_SPEED: f32 = 0.1;
const PATIENCE: f32 = 0.4;
/// When patience runs out, this share of people push on. The rest make way.
const PUSHY: f32 = 0.25;
const PUSHY_SPACE: f32 = 0.02;
const YIELDING_SPACE: f32 = 0.33;
/// This share try to pass on the other side.
const CONTRARY: f32 = 0.2;
const MAX_VEER: f32 = 0.4;
const CALMING_TIME: f32 = 2.5;

/// A component, and the index's data: all that neighbours can see of a person.
#[derive(Clone, Copy)]
pub struct Motion {
    /// The unit direction of walking.
    pub heading: Vec2,
    /// The unit direction in which the route leads, or zero for someone who is waiting.
    pub way: Vec2,
    pub speed: f32,
    /// How near others may stand before this person stops.
    pub space: f32,
    pub radius: f32,
}

impl Motion {
    pub fn waiting(radius: f32) -> Self {
        Self {
            heading: Vec2::X,
            way: Vec2::ZERO,
            speed: 0.0,
            space: SPACE,
            radius,
        }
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
    /// For how long they have been held up.
    stalled: f32,
    /// A swerve of their own, to find a way round.
    veer: f32,
    /// 1 to swerve away from neighbours as usual, and -1 to swerve the other way.
    manners: f32,
    /// Each has their own, so that no result depends on the order in which threads run.
    rng: Rng,
}

impl Temper {
    pub fn new(free_speed: f32, seed: u64) -> Self {
        Self {
            free_speed,
            stands_fast: false,
            in_file: false,
            stalled: 0.0,
            veer: 0.0,
            manners: 1.0,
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
#[inline(always)]
pub fn pace(motion: &mut Motion, temper: &mut Temper, seen: &Surroundings) -> Vec2 {
    if temper.stands_fast || temper.free_speed == 0.0 {
        (motion.way, motion.speed) = (Vec2::ZERO, 0.0);
        return Vec2::ZERO;
    }
    let safe_speed = (seen.headway - motion.space) * (1.0 / TIME_GAP);
    let waits = motion.way == Vec2::ZERO;
    let mut top_speed = if waits { 0.0 } else { temper.free_speed };
    let on_course = motion.heading.dot(motion.way);
    for (cosine, speed) in TURNING_SPEEDS {
        if top_speed > speed && on_course < cosine {
            top_speed = speed;
        }
    }
    let least_speed = if temper.in_file || seen.nearest < PRESSED {
        (safe_speed + SLACK).clamp(-RETREAT, LEAST_SPEED)
    } else {
        LEAST_SPEED
    };
    motion.speed = safe_speed.max(least_speed).min(top_speed);
    let give = (seen.pressure * GIVE).clamp_length_max(MAX_GIVE);
    let velocity = if seen.nearest >= -CRUSH {
        motion.heading * motion.speed + give
    } else {
        // On one spot, no direction leads away from the other.
        give + jitter(&mut temper.rng) * LEAST_SPEED
    };
    // If each uses half of the gap, they cannot cross it. The millimetre keeps them from freezing.
    let half_gap = (seen.nearest + CRUSH).abs() / 2.0 + 0.001;
    velocity.clamp_length_max(half_gap * (1.0 / TIME_STEP))
}

/// Breaks deadlocks: of those who are held up, some squeeze on while the others stand back.
#[inline(always)]
pub fn lose_patience(motion: &mut Motion, temper: &mut Temper, velocity: Vec2) {
    if velocity.dot(motion.way) >= STALL_SPEED || motion.way == Vec2::ZERO {
        temper.stalled = (temper.stalled - TIME_STEP).max(0.0);
        motion.space += (SPACE - motion.space) * (TIME_STEP / CALMING_TIME);
        temper.manners += (1.0 - temper.manners) * (TIME_STEP / CALMING_TIME);
        // Fading by a factor alone would end in subnormal numbers, which some CPUs are slow on.
        temper.veer = temper.veer * (1.0 - TIME_STEP / CALMING_TIME) + f32::EPSILON;
    } else if temper.stalled < PATIENCE {
        temper.stalled += TIME_STEP;
    } else {
        let pushy = temper.rng.f32() < PUSHY;
        motion.space = if pushy { PUSHY_SPACE } else { YIELDING_SPACE };
        temper.veer = (temper.rng.f32() * 2.0 - 1.0) * MAX_VEER;
        temper.manners = if temper.rng.f32() < CONTRARY {
            -1.0
        } else {
            1.0
        };
        temper.stalled = 0.0;
    }
}

/// Eases the heading towards the route, around other people and along the nearest wall.
#[inline(always)]
pub fn turn(motion: &mut Motion, temper: &Temper, seen: &Surroundings, from_wall: Vec2) {
    let least_swerve = if temper.in_file {
        FILE_SWERVE
    } else {
        -MAX_SWERVE
    };
    let swerve = (seen.swerve * temper.manners + temper.veer).clamp(least_swerve, MAX_SWERVE);
    let wanted = (motion.way + motion.way.perp() * swerve) / (1.0 + swerve * swerve).sqrt();
    let mut heading = motion.heading + (wanted - motion.heading) * (TIME_STEP / REACTION_TIME);
    let reach = motion.radius + WALL_REACH;
    if from_wall.length_squared() < reach * reach {
        let (outwards, distance) = from_wall.normalize_and_length();
        let closeness = ((reach - distance) / WALL_REACH).min(1.0);
        heading += outwards * closeness * ((-heading.dot(outwards)).max(0.0) + WALL_SHYNESS);
    }
    if heading.dot(wanted) < ABOUT_TURN {
        heading = wanted;
    }
    motion.heading = heading / heading.length().max(f32::EPSILON);
}
