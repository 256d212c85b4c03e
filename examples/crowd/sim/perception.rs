//! What one person makes of one neighbour. The index runs it on sixteen pairs at once, and totals it.

use hecs_spatial::glam::Vec2;
use hecs_spatial::lanes::{self, F32, Min};

/// How far a person looks.
pub const SIGHT: f32 = 1.5;

/// Someone in the strip ahead counts as farther ahead if they reach less than this far into it...
const GRAZE: f32 = 0.17;
const GRAZE_SLOPE: f32 = 11.0;
/// ...unless the gap to them is as small as this.
const SHOULDER_ROOM: f32 = 0.16;

const ANTICIPATION_TIME: f32 = 0.65;
/// The anticipated gap at which swerving starts.
const SWERVE_RANGE: f32 = 1.2;
const SWERVE: f32 = 1.75;
/// Added for someone crossing the route, and twice over for someone coming the other way.
const SWERVE_IF_OPPOSED: f32 = 1.85;
/// People pass on the right unless the other is clearly on that side.
const KEEP_RIGHT: f32 = 0.14;

/// Pressure starts this far outside personal space...
const CUSHION: f32 = 0.12;
/// ...and climbs this many times as steeply once bodies touch, outweighing all the rest.
const HARDNESS: f32 = 150.0;

/// People do not queue behind someone who is coming the other way. They turn a shoulder, which
/// narrows the strip ahead, walk this much nearer, and sidestep this many times as hard as they
/// are pressed. Without that, two crowds that meet head on lock solid.
const SHOULDER_TURN: f32 = 0.1;
const BOLDNESS: f32 = 0.2;
const SIDESTEP: f32 = 2.5;

/// A component: the neighbours, summed up. Gaps are between bodies, and infinite if nobody is in sight.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Surroundings {
    /// The gap to the nearest person ahead.
    pub headway: f32,
    /// The gap to the nearest person on any side.
    pub nearest: f32,
    /// The urge to leave the route: positive to the right.
    pub swerve: f32,
    /// Away from those inside personal space, and as long as their intrusion.
    pub pressure: Vec2,
}

impl From<(f32, f32, f32, Vec2)> for Surroundings {
    fn from((headway, nearest, swerve, pressure): (f32, f32, f32, Vec2)) -> Self {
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
    pub speed: F32,
    pub space: F32,
    pub radius: F32,
}

/// Reads a [`Person`] with `pair.me` or `pair.other`.
macro_rules! person {
    ($pair:ident.$side:ident) => {
        $crate::sim::perception::Person {
            heading: $pair.$side(|motion| motion.heading),
            way: $pair.$side(|motion| motion.way),
            speed: $pair.$side(|motion| motion.speed),
            space: $pair.$side(|motion| motion.space),
            radius: $pair.$side(|motion| motion.radius),
        }
    };
}
pub(crate) use person;

/// One neighbour's part in each field of [`Surroundings`].
#[inline(always)]
pub fn weigh(me: Person, other: Person, offset: lanes::Vec2) -> (Min, Min, F32, lanes::Vec2) {
    let squared = offset.length_squared() + 1e-12;
    let distance = squared.sqrt();
    // Written so, the division need not wait for the root.
    let per_metre = distance * squared.recip();
    let contact = me.radius + other.radius;
    let gap = distance - contact;
    let opposed = 1.0 - other.way.dot(me.way);
    let oncoming = (opposed - 1.0).max(0.0);

    // Speed: are they in the strip ahead?
    let forward = offset.dot(me.heading);
    let in_the_way = contact - oncoming * SHOULDER_TURN - me.heading.perp_dot(offset).abs();
    let grazing = (GRAZE - in_the_way).max(0.0) * GRAZE_SLOPE * (gap - SHOULDER_ROOM).max(0.0);
    let headway = gap + oncoming * BOLDNESS + grazing;
    let headway = F32::select(
        forward.cmpgt(0.0) & in_the_way.cmpgt(0.0),
        headway,
        f32::INFINITY,
    );

    // Direction: how near will they be in a moment, and on which side of the route are they?
    let approach = forward * me.speed - offset.dot(other.heading) * other.speed;
    let closing = approach * (ANTICIPATION_TIME / SWERVE_RANGE) * per_metre;
    let urgency = (1.0 - gap * (1.0 / SWERVE_RANGE) + closing).clamp(0.0, 1.0);
    let on_the_right = me.way.perp_dot(offset).cmpgt(opposed * KEEP_RIGHT);
    let side = F32::select(on_the_right, -1.0, 1.0);
    let in_view = forward.max(offset.dot(me.way)).cmpgt(0.0);
    let urge = F32::select(in_view, side * (SWERVE + opposed * SWERVE_IF_OPPOSED), 0.0);

    // Contact: how far are they inside personal space? This is zero or less.
    let crowding = (gap - (me.space + CUSHION)).min(0.0);
    let push = offset * per_metre * (crowding + gap.min(0.0) * HARDNESS);
    let sidestep = me.way.perp() * -SIDESTEP * (side * oncoming * crowding);

    (
        Min(headway),
        Min(gap),
        urge * urgency.powi(4),
        push + sidestep,
    )
}
