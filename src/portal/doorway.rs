//! Where the wall around a portal may really be.
//!
//! A level does not say. Its sectors may stop short of the portal, or meet a little way from it,
//! and the wall may be anywhere between. So the portal is drawn out until it reaches both sectors.

use glam::{DVec3, DVec4};
use smallvec::SmallVec;

use super::opening::Opening;
use super::reach::point_slack;
use super::space::{Piece, Space};
use crate::Aabb;
use crate::shape::polygon::centroid;

/// A portal that lies inside a sector was meant to be on a side that is within this share of its
/// size. Any deeper, and the sectors were meant to overlap.
const A_LITTLE: f64 = 0.25;
/// The cosine of the widest angle at which a side runs along a portal.
const PARALLEL: f64 = 0.98;

/// Where a line along the portal's normal passes through a side of a sector.
#[derive(Clone, Copy)]
struct Crossing {
    /// Above the portal.
    height: f64,
    side: DVec4,
}

/// Where a line enters a sector and leaves it.
type Run = [Crossing; 2];

/// Sets the ends of `opening`, and returns the width of the gap between its sectors.
pub(super) fn fit(opening: &mut Opening, spaces: [&Space; 2]) -> f32 {
    let (runs, size) = (spaces.map(|space| run(opening, space)), opening.size());
    let (mut low, mut high) = (0.0_f64, 0.0_f64);
    for &[enters, leaves] in runs.iter().flatten() {
        let enters_first = enters.height.abs() < leaves.height.abs();
        let Crossing { height, side } = if enters_first { enters } else { leaves };
        let slope = side.truncate().dot(opening.normal);
        let is_parallel = slope.abs() > PARALLEL;
        if distance(&[enters, leaves]) == 0.0 && !(is_parallel && height.abs() <= A_LITTLE * size) {
            continue;
        }
        // A portal that is askew has its corners at different distances.
        let corners = opening.corners.iter().filter(|_| is_parallel);
        for height in (corners.map(|at| -side.dot(at.extend(1.0)) / slope)).chain([height]) {
            (low, high) = (low.min(height), high.max(height));
        }
    }
    let is_flush = high - low <= opening.tolerance + 1e-4 * size;
    opening.set_ends(if is_flush { [0.0; 2] } else { [low, high] });
    match runs {
        [Some(a), Some(b)] if !is_flush => {
            let gap = (a[0].height - b[1].height).max(b[0].height - a[1].height);
            gap.max(0.0) as f32
        }
        _ => 0.0,
    }
}

/// The nearest run of a sector in front of the portal or behind it.
fn run(opening: &Opening, space: &Space) -> Option<Run> {
    let center = centroid(&opening.corners);
    let along = |through: DVec3| nearest_run(space, through, opening.normal);
    // A line through a corner itself would graze the floor.
    let probes = opening.corners.iter().map(|&at| at.lerp(center, 0.1));
    let mut nearest = along(center);
    for probe in probes {
        let least = nearest.as_ref().map_or(f64::INFINITY, distance);
        if least <= A_LITTLE * opening.size() {
            break;
        }
        nearest = (along(probe).filter(|run| distance(run) < least)).or(nearest);
    }
    // A hatch close to a wall may lie wholly beside a sector that stops short of that wall.
    nearest.or_else(|| {
        let gap = |bounds: &&Aabb| bounds.distance(opening.bounds);
        let bounds = space
            .boxes
            .iter()
            .min_by(|a, b| gap(a).total_cmp(&gap(b)))?;
        let aside = (bounds.center().as_dvec3() - center).reject_from_normalized(opening.normal);
        along(center + aside)
    })
}

/// From the portal.
fn distance([enters, leaves]: &Run) -> f64 {
    enters.height.max(-leaves.height).max(0.0)
}

fn nearest_run(space: &Space, from: DVec3, direction: DVec3) -> Option<Run> {
    let through = |&bounds: &Aabb| run_through(space.piece(bounds), from, direction);
    let mut runs: SmallVec<[Run; 2]> = space.boxes.iter().filter_map(through).collect();
    runs.sort_by(|a, b| a[0].height.total_cmp(&b[0].height));
    runs.dedup_by(|next, kept| {
        let continues = next[0].height <= kept[1].height;
        if continues && next[1].height > kept[1].height {
            kept[1] = next[1];
        }
        continues
    });
    (runs.into_iter()).min_by(|a, b| distance(a).total_cmp(&distance(b)))
}

fn run_through(Piece { bounds, planes }: Piece, from: DVec3, direction: DVec3) -> Option<Run> {
    let (min, max) = (bounds.min.as_dvec3(), bounds.max.as_dvec3());
    let of_box = (DVec3::AXES.into_iter())
        .flat_map(|axis| [axis.extend(-axis.dot(min)), (-axis).extend(axis.dot(max))]);
    // A convex sector's planes were moved out for rounding, which would read as an overlap.
    let widening = DVec4::W * f64::from(point_slack(from.as_vec3()));
    let turned = (planes.iter()).map(|it| it.normal.extend(it.offset).as_dvec4() - widening);
    let side = DVec4::ZERO;
    let mut run = [f64::NEG_INFINITY, f64::INFINITY].map(|height| Crossing { height, side });
    for side in of_box.chain(turned) {
        let (above, slope) = (side.dot(from.extend(1.0)), side.truncate().dot(direction));
        let height = -above / slope;
        if slope > 0.0 && height > run[0].height {
            run[0] = Crossing { height, side };
        } else if slope < 0.0 && height < run[1].height {
            run[1] = Crossing { height, side };
        } else if slope == 0.0 && above < 0.0 {
            return None;
        }
    }
    (run[0].height <= run[1].height).then_some(run)
}
