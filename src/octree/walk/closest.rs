//! The closest-first walk, for nearest items and rays.
//!
//! It compares distances by their bits: for floats that are not negative the order is the same,
//! and a limit becomes exclusive by adding one.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16, u32x16};
use glam::Vec3;

use super::View;
use crate::octree::layout::{FANOUT, LEAF, Node};
use crate::prefetch::prefetch_run;
use crate::shape::Boxes;
use crate::simd::{LANES, bits, counting_from, load};

/// The distance of something that is out of reach.
pub(super) const MISS: i32 = i32::MAX;

/// The exclusive bound for an inclusive `limit`. A negative limit admits nothing.
#[inline(always)]
pub(super) fn bound_for(limit: f32) -> i32 {
    if limit >= 0.0 {
        limit.abs().to_bits() as i32 + 1
    } else {
        0
    }
}

/// A search whose bound shrinks as it finds things.
pub(super) trait Probe<S: Simd> {
    /// Whether it waits on the cache more than it computes.
    const LOOKS_AHEAD: bool = false;

    /// For each box, the least distance of anything inside.
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> i32x16<S>;
    /// Only distances below this matter any more.
    fn bound(&self) -> i32;
    /// Of the children in `lanes`, which are within the bound, those that pass a closer look.
    #[inline(always)]
    fn narrow(&self, _node: &Node, _lanes: mask32x16<S>) -> Option<mask32x16<S>> {
        None
    }
    /// Looks at the items of the leaf in `lane`.
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize);
}

/// Scans the leaf at the key of `point` for a first bound, then searches its node and the rest of
/// each ancestor. With no point it starts at the root. The tree must not be empty.
#[inline(always)]
pub(super) fn search<S: Simd>(
    simd: S,
    view: View<'_>,
    point: Option<Vec3>,
    probe: &mut impl Probe<S>,
) {
    let nodes = &view.layout.nodes[..];
    let (index, key) = match point {
        Some(point) => view.layout.entrances.at(simd, point),
        None => (nodes.len() as u32 - 1, 0),
    };
    let mut node = &nodes[index as usize];
    let mut distances = measure(simd, view, node, probe);
    let earlier = bits(load::<S, u32x16<S>>(simd, &node.keys, 0).simd_le(key));
    let home = earlier.count_ones().saturating_sub(1) as usize % FANOUT;
    let leaves = bits(node.on_layers(simd, view.mask)) & u32::from(node.leaves);
    let miss = i32x16::splat(simd, MISS);
    if point.is_some() && leaves >> home & 1 != 0 {
        distances = counting_from(simd, 0)
            .simd_eq(home as u32)
            .select(miss, distances);
        prefetch_least(view, node, distances, probe);
        probe.scan(simd, view, node, home);
    }
    loop {
        if distances.simd_lt(probe.bound()).any_true() {
            search_below(simd, view, node, distances, probe);
        }
        let Some(parent) = nodes.get(node.parent as usize) else {
            return;
        };
        distances = lane_of(simd, parent, node).select(miss, measure(simd, view, parent, probe));
        node = parent;
    }
}

/// Visits the children of `top` that have these distances, and all below them, nearest first.
///
/// It needs no stack: on the way back up, the children still to visit are those that sort after
/// the one just left.
#[inline(always)]
fn search_below<S: Simd>(
    simd: S,
    view: View<'_>,
    top: &Node,
    mut unvisited: i32x16<S>,
    probe: &mut impl Probe<S>,
) {
    let nodes = &view.layout.nodes[..];
    let (mut node, mut distances) = (top, wanted(top, unvisited, probe));
    loop {
        while let Some(lane) = take_least(&mut distances, probe.bound()) {
            match nodes.get(node.children[lane] as usize) {
                None => {
                    prefetch_least(view, node, distances, probe);
                    probe.scan(simd, view, node, lane);
                }
                Some(child) => {
                    if std::ptr::eq(node, top) {
                        unvisited = distances;
                    }
                    (node, distances) = (
                        child,
                        wanted(child, measure(simd, view, child, probe), probe),
                    );
                }
            }
        }
        if std::ptr::eq(node, top) {
            return;
        }
        let parent = &nodes[node.parent as usize];
        distances = if std::ptr::eq(parent, top) {
            unvisited
        } else {
            let (all, miss) = (
                measure(simd, view, parent, probe),
                i32x16::splat(simd, MISS),
            );
            let left = lane_of(simd, parent, node)
                .select(tagged(all), miss)
                .reduce_min();
            wanted(parent, tagged(all).simd_gt(left).select(all, miss), probe)
        };
        node = parent;
    }
}

/// Asks for the leaf that is likely to come next, so that two cache misses overlap.
#[inline(always)]
fn prefetch_least<S: Simd, P: Probe<S>>(view: View<'_>, node: &Node, distances: i32x16<S>, _: &P) {
    if P::LOOKS_AHEAD {
        let first = node.starts[tagged(distances).reduce_min() as usize % FANOUT] as usize;
        for column in &view.layout.lower {
            prefetch_run(column, first, LEAF + LANES);
        }
    }
}

#[inline(always)]
fn wanted<S: Simd>(node: &Node, distances: i32x16<S>, probe: &impl Probe<S>) -> i32x16<S> {
    match probe.narrow(node, distances.simd_lt(probe.bound())) {
        Some(lanes) => lanes.select(distances, i32x16::splat(distances.simd, MISS)),
        None => distances,
    }
}

/// The distance to each child.
#[inline(always)]
fn measure<S: Simd>(simd: S, view: View<'_>, node: &Node, probe: &impl Probe<S>) -> i32x16<S> {
    let distances = probe.distances(&node.boxes(simd));
    node.on_layers(simd, view.mask)
        .select(distances, i32x16::splat(simd, MISS))
}

#[inline(always)]
fn lane_of<S: Simd>(simd: S, parent: &Node, child: &Node) -> mask32x16<S> {
    load::<S, u32x16<S>>(simd, &parent.starts, 0).simd_eq(child.starts[0])
}

/// Distances with their lanes in place of their last four bits, so that no two are equal.
#[inline(always)]
fn tagged<S: Simd>(distances: i32x16<S>) -> i32x16<S> {
    (distances & -(FANOUT as i32)) | counting_from(distances.simd, 0).bitcast::<i32x16<S>>()
}

/// Strikes out the least distance below `bound`, give or take its last four bits, and returns
/// its lane.
#[inline(always)]
pub(super) fn take_least<S: Simd>(distances: &mut i32x16<S>, bound: i32) -> Option<usize> {
    let simd = distances.simd;
    let in_reach = distances.simd_lt(bound);
    if !in_reach.any_true() {
        return None;
    }
    let miss = i32x16::splat(simd, MISS);
    let tagged = in_reach.select(tagged(*distances), miss);
    let least = tagged.reduce_min();
    *distances = tagged.simd_eq(least).select(miss, *distances);
    Some(least as usize % FANOUT)
}
