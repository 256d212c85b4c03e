//! What one person makes of one neighbour. The index runs it on sixteen pairs at once, and totals it.

use hecs_spatial::glam::Vec2;
use hecs_spatial::lanes::{self, F32, Mask, Min};

use super::model::RADIUS;

/// How far people of the usual size look.
pub const SIGHT: f32 = sight(RADIUS);

/// How far everyone looks, if the largest has this `radius`. The gap that they see across is more
/// than two people close in a step, at the top speed.
pub const fn sight(radius: f32) -> f32 {
    2.0 * radius + 0.88
}

/// Someone in the strip ahead counts as farther ahead if they reach less than this far into it.
const GRAZE: f32 = 0.19;
const GRAZE_SLOPE: f32 = 12.0;

/// How far ahead people think, about someone a metre away.
const ANTICIPATION_TIME: f32 = 1.3;
/// The anticipated gap at which swerving starts.
const SWERVE_RANGE: f32 = 1.4;
const SWERVE: f32 = 1.2;
/// Added for someone coming the other way, and taken off for someone going the same way.
const SWERVE_IF_ONCOMING: f32 = 0.4;
/// People pass someone oncoming on the right, unless they are this far to that side.
const KEEP_RIGHT: f32 = 0.2;

/// Pressure starts at this gap...
const CUSHION: f32 = 0.23;
/// ...and climbs this many times as steeply once bodies touch, outweighing all the rest.
const HARDNESS: f32 = 150.0;

/// People do not queue behind someone who is coming the other way. They turn a shoulder, which
/// narrows the strip ahead, walk this much nearer, and sidestep as they are pressed. Without that,
/// two crowds that meet head on lock solid.
const SHOULDER_TURN: f32 = 0.11;
const BOLDNESS: f32 = 0.28;
const SIDESTEP: f32 = 1.5;

/// The neighbours, summed up. Gaps are between bodies, and infinite if nobody is in sight.
#[derive(Clone, Copy, Debug)]
pub struct Surroundings {
    /// The gap to the nearest person ahead.
    pub headway: f32,
    /// The gap to the nearest person on any side.
    pub nearest: f32,
    /// The urge to leave the route: positive to the right.
    pub swerve: f32,
    /// Away from those who are too near, and longer the nearer they are.
    pub pressure: Vec2,
}

/// The fields of [`Surroundings`], as the index totals them.
pub type Totals = (f32, f32, f32, Vec2);

impl From<Totals> for Surroundings {
    fn from((headway, nearest, swerve, pressure): Totals) -> Self {
        Self {
            headway,
            nearest,
            swerve,
            pressure,
        }
    }
}

/// A [`Motion`](super::model::Motion) in each lane.
pub struct Person {
    pub heading: lanes::Vec2,
    pub way: lanes::Vec2,
    pub is_by_wall: Mask,
    pub speed: F32,
    pub radius: F32,
}

/// Reads a [`Person`] with `pair.me` or `pair.other`.
macro_rules! person {
    ($pair:ident.$side:ident) => {
        $crate::sim::perception::Person {
            heading: $pair.$side(|motion| motion.heading),
            way: $pair.$side(|motion| motion.way()),
            is_by_wall: ($pair.$side(|motion| f32::from(motion.is_by_wall))).cmpgt(0.0),
            speed: $pair.$side(|motion| motion.speed),
            radius: $pair.$side(|motion| motion.radius()),
        }
    };
}
pub(crate) use person;

/// One neighbour's part in each field of [`Surroundings`].
#[inline(always)]
pub fn weigh(me: Person, other: Person, offset: lanes::Vec2) -> (Min, Min, F32, lanes::Vec2) {
    let contact = me.radius + other.radius;
    let gap = offset.length() - contact;
    let (forward, aside) = (offset.dot(me.heading), me.heading.perp_dot(offset).abs());
    let in_front = forward.cmpgt(0.0);
    // From -1 for someone going my way, to 1 for someone coming the other way.
    let against = other.heading.dot(-me.heading);
    let oncoming = against.max(0.0);

    // Speed: are they in the strip ahead?
    let off_middle = aside - (contact - GRAZE) + oncoming * SHOULDER_TURN;
    let headway = gap + oncoming * BOLDNESS + off_middle.max(0.0) * (gap * GRAZE_SLOPE);
    let headway = F32::select(in_front & off_middle.cmplt(GRAZE), headway, f32::INFINITY);

    // Direction: how near will they be in a moment, and on which side are they?
    let approach = forward * me.speed - offset.dot(other.heading) * other.speed;
    let urgency = (SWERVE_RANGE - gap + approach * ANTICIPATION_TIME).clamp(0.0, SWERVE_RANGE);
    // Judged by the route, sides stay the same through a swerve, and crowds thread through each
    // other. But by a wall, two who met would lock.
    let bearing = lanes::Vec2::select(me.is_by_wall, me.heading, me.way);
    let on_the_right = bearing.perp_dot(offset).cmpgt(oncoming * KEEP_RIGHT);
    let side = F32::select(on_the_right, -1.0, 1.0);
    let urge = side * (SWERVE + against * SWERVE_IF_ONCOMING);
    let swerve = F32::select(in_front, urge, 0.0) * urgency.powi(4);

    // Contact: how far are they inside the cushion? This is zero or less.
    let crowding = (gap - CUSHION).min(0.0);
    let push = offset * (crowding + gap.min(0.0) * HARDNESS);
    let sidestep = me.heading.perp() * -SIDESTEP * (side * oncoming * crowding);

    (Min(headway), Min(gap), swerve, push + sidestep)
}
