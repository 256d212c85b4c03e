//! The closest-first walk, for nearest items and rays.
//!
//! It compares distances by their bits: for floats that are not negative the order is the same,
//! and a limit becomes exclusive by adding one.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};
use glam::Vec3;

use super::View;
use crate::octree::layout::{FANOUT, NONE, Node};
use crate::shape::Boxes;
use crate::simd::{bits, counting_from, load};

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
    /// For each box, the least distance of anything inside.
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> i32x16<S>;
    /// Only distances below this matter any more.
    fn bound(&self) -> i32;
    /// A closer look at a child that is within the bound.
    #[inline(always)]
    fn wants(&self, _node: &Node, _lane: usize) -> bool {
        true
    }
    /// Looks at the items of the leaf in `lane`.
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize);
}

/// Scans the leaf at the key of `point` for a first bound, then searches its node and the rest of
/// each ancestor. With no point it starts at the root.
#[inline(always)]
pub(super) fn search<S: Simd>(
    simd: S,
    view: View<'_>,
    point: Option<Vec3>,
    probe: &mut impl Probe<S>,
) {
    let (mut index, mut searched) = (view.layout.root().unwrap_or(NONE), None);
    if let Some(point) = point {
        let key;
        (index, key) = view.layout.entrances.at(simd, point);
        let node = &view.layout.nodes[index as usize];
        let earlier = bits(load::<S, u32x16<S>>(simd, &node.keys, 0).simd_le(key));
        let lane = earlier.count_ones().saturating_sub(1) as usize % FANOUT;
        if (bits(node.on_layers(simd, view.mask)) & u32::from(node.leaves)) >> lane & 1 != 0 {
            probe.scan(simd, view, node, lane);
            searched = Some(node.starts[lane]);
        }
    }
    while index != NONE {
        let node = &view.layout.nodes[index as usize];
        visit(simd, view, node, searched, probe);
        (index, searched) = (node.parent, Some(node.starts[0]));
    }
}

/// `searched` is the first slot of a child to leave out.
#[inline(always)]
fn visit<S: Simd>(
    simd: S,
    view: View<'_>,
    node: &Node,
    searched: Option<u32>,
    probe: &mut impl Probe<S>,
) {
    let mut live = node.on_layers(simd, view.mask);
    if let Some(first) = searched {
        live &= load::<S, u32x16<S>>(simd, &node.starts, 0).simd_ne(first);
    }
    let miss = i32x16::splat(simd, MISS);
    let mut distances = live.select(probe.distances(&node.boxes(simd)), miss);
    while let Some(lane) = take_least(&mut distances, probe.bound()) {
        match node.children[lane] {
            _ if !probe.wants(node, lane) => (),
            NONE => probe.scan(simd, view, node, lane),
            child => descend(simd, view, child, probe),
        }
    }
}

/// The recursion is as deep as the tree, which the range of `f32` limits.
#[inline]
fn descend<S: Simd>(simd: S, view: View<'_>, index: u32, probe: &mut impl Probe<S>) {
    simd.vectorize(
        #[inline(always)]
        || visit(simd, view, &view.layout.nodes[index as usize], None, probe),
    );
}

/// Strikes out the least distance below `bound`, give or take its last four bits, and returns
/// its lane. Those bits carry the lane through the reduction.
#[inline(always)]
pub(super) fn take_least<S: Simd>(distances: &mut i32x16<S>, bound: i32) -> Option<usize> {
    let simd = distances.simd;
    let in_reach = distances.simd_lt(bound);
    if !in_reach.any_true() {
        return None;
    }
    let miss = i32x16::splat(simd, MISS);
    let lanes: i32x16<S> = counting_from(simd, 0).bitcast();
    let tagged = in_reach.select((*distances & -(FANOUT as i32)) | lanes, miss);
    let least = tagged.reduce_min();
    *distances = tagged.simd_eq(least).select(miss, *distances);
    Some(least as usize % FANOUT)
}
