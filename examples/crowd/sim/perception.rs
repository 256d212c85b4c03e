//! What one person makes of their neighbours. This is the inner loop of the whole simulation, so it
//! weighs sixteen neighbours at once. To change the model, edit [`weigh`].

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};
use hecs_spatial::glam::{Vec2, vec2};

use super::model::{Motion, RADIUS};

/// How far a person looks.
pub const SIGHT: f32 = 2.0;

/// Half the width of the strip ahead in which others limit speed.
const LANE: f32 = 0.32;
/// Someone farther than this from the middle of the strip counts as farther ahead...
const LANE_CORE: f32 = 0.19;
const LANE_SLOPE: f32 = 11.0;
/// ...unless they are as near as this.
const SHOULDER_ROOM: f32 = 0.48;

const ANTICIPATION_TIME: f32 = 0.65;
/// The anticipated gap at which swerving starts.
const SWERVE_RANGE: f32 = 1.1;
const SWERVE: f32 = 1.75;
/// Added for someone crossing the route, and twice over for someone coming the other way.
const SWERVE_IF_OPPOSED: f32 = 1.85;
/// People pass on the right unless the other is clearly on that side.
const KEEP_RIGHT: f32 = 0.14;

/// Pressure starts this far outside personal space...
const CUSHION: f32 = 0.12;
/// ...and climbs this many times as steeply once bodies touch, outweighing all the rest.
const HARDNESS: f32 = 150.0;

const LANES: usize = 16;
/// Stands for any distance beyond sight.
const FAR: f32 = 100.0;

/// What the index holds for each person. The fields that neighbours read come first, side by side.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Body {
    pub position: Vec2,
    pub motion: Motion,
}

/// A component: the neighbours, summed up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Surroundings {
    /// The distance to the nearest person ahead.
    pub headway: f32,
    /// The distance to the nearest person on any side.
    pub nearest: f32,
    /// The urge to leave the route: positive to the right.
    pub swerve: f32,
    /// Away from those inside personal space, and as long as their intrusion.
    pub pressure: Vec2,
}

/// The result has the same bits for any order of `others`, on any CPU.
#[inline]
pub fn perceive<'a>(me: &Body, others: impl Iterator<Item = &'a Body>) -> Surroundings {
    dispatch!(Level::new(), simd => sum_up(simd, me, others))
}

#[inline(always)]
fn sum_up<'a, S: Simd>(
    simd: S,
    me: &Body,
    mut others: impl Iterator<Item = &'a Body>,
) -> Surroundings {
    let (mut headway, mut nearest) = (f32x16::splat(simd, FAR), f32x16::splat(simd, FAR));
    let [mut swerve, mut pressure_x, mut pressure_y] = [f32x16::splat(simd, 0.0); 3];
    loop {
        // Lanes that are left over hold people far outside the floor.
        let (mut poses, mut speeds, mut count) = ([[-FAR; 4]; LANES], [0.0; LANES], 0);
        while count < LANES
            && let Some(Body { position, motion }) = others.next()
        {
            poses[count] = [position.x, position.y, motion.heading.x, motion.heading.y];
            speeds[count] = motion.speed;
            count += 1;
        }
        let each = weigh(
            me,
            transpose(simd, &poses),
            f32x16::from_slice(simd, &speeds),
        );
        headway = headway.min(each.headway);
        nearest = nearest.min(each.distance);
        swerve += summable(each.swerve);
        pressure_x += summable(each.pressure[0]);
        pressure_y += summable(each.pressure[1]);
        if count < LANES {
            break;
        }
    }
    Surroundings {
        headway: headway.reduce_min(),
        nearest: nearest.reduce_min().min(SIGHT),
        swerve: swerve.reduce_sum(),
        pressure: vec2(pressure_x.reduce_sum(), pressure_y.reduce_sum()),
    }
}

/// The effect of one neighbour in each lane.
struct Effects<S: Simd> {
    distance: f32x16<S>,
    headway: f32x16<S>,
    swerve: f32x16<S>,
    pressure: [f32x16<S>; 2],
}

#[inline(always)]
fn weigh<S: Simd>(me: &Body, poses: [f32x16<S>; 4], speed: f32x16<S>) -> Effects<S> {
    let Motion { heading, way, .. } = me.motion;
    let offset = [poses[0] - me.position.x, poses[1] - me.position.y];
    let their_heading = [poses[2], poses[3]];
    let zero = f32x16::splat(speed.token(), 0.0);
    let distance = (offset[0] * offset[0] + offset[1] * offset[1] + 1e-12).sqrt();
    let inverse = (zero + 1.0) / distance;
    let towards = [offset[0] * inverse, offset[1] * inverse];
    // Stopping just short of the search radius keeps an index's rounding out of the result.
    let in_sight = distance.simd_lt(SIGHT - 0.001);

    // Speed: who is in the strip ahead?
    let forward = dot(offset, heading);
    let ahead = forward.simd_gt(0.0);
    let aside = dot(offset, heading.perp()).abs();
    let off_center = (aside - LANE_CORE).max(0.0) * (distance - SHOULDER_ROOM).max(0.0);
    let in_lane = in_sight & ahead & aside.simd_lt(LANE);
    let headway = in_lane.select(distance + off_center * LANE_SLOPE, zero + FAR);

    // Direction: how near will they be in a moment, and on which side of the route are they?
    let their_retreat = (offset[0] * their_heading[0] + offset[1] * their_heading[1]) * speed;
    let closing = (forward * me.motion.speed - their_retreat) * (ANTICIPATION_TIME / SWERVE_RANGE);
    let urgency = distance * (-1.0 / SWERVE_RANGE) + (1.0 + 2.0 * RADIUS / SWERVE_RANGE);
    let urgency = (urgency + closing * inverse).max(0.0).min(1.0);
    let opposed = dot(their_heading, -way) + 1.0;
    let urge = (urgency * urgency) * (urgency * urgency) * (opposed * SWERVE_IF_OPPOSED + SWERVE);
    let on_the_right = dot(offset, way.perp()).simd_gt(opposed * KEEP_RIGHT);
    let in_view = in_sight & (ahead | dot(offset, way).simd_gt(0.0));

    // Contact: how far are they inside personal space? This is zero or less.
    let intrusion = (distance - (me.motion.space + CUSHION)).min(0.0)
        + (distance - 2.0 * RADIUS).min(0.0) * HARDNESS;

    Effects {
        distance,
        headway,
        swerve: in_view.select(on_the_right.select(-urge, urge), zero),
        pressure: [towards[0] * intrusion, towards[1] * intrusion],
    }
}

#[inline(always)]
fn dot<S: Simd>([x, y]: [f32x16<S>; 2], with: Vec2) -> f32x16<S> {
    x * with.x + y * with.y
}

/// Rounds to a multiple of 1/4096. Up to 4096, such numbers add exactly, and so in any order.
#[inline(always)]
fn summable<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    (value + 3072.0) - 3072.0
}

/// Sixteen rows of four, as four vectors of sixteen.
#[inline(always)]
fn transpose<S: Simd>(simd: S, rows: &[[f32; 4]; LANES]) -> [f32x16<S>; 4] {
    let flat = rows.as_flattened();
    let (first_even, first_odd) =
        f32x16::from_slice(simd, &flat[..16]).deinterleave(f32x16::from_slice(simd, &flat[16..32]));
    let (last_even, last_odd) =
        f32x16::from_slice(simd, &flat[32..48]).deinterleave(f32x16::from_slice(simd, &flat[48..]));
    let (a, c) = first_even.deinterleave(last_even);
    let (b, d) = first_odd.deinterleave(last_odd);
    [a, b, c, d]
}
