//! The closest-first walk, for nearest items and rays.

mod best;
mod cast;
mod changed;
mod distance;
mod first_boxes;
mod laps;
mod meetings;
mod nearest;
mod packet;
mod targets;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};
use glam::Vec3;

use super::View;
use crate::octree::entry::{Class, NodeKeys};
use crate::octree::node::{FANOUT, LEAF, Node};
use crate::prefetch::prefetch_run;
use crate::shape::{Aabb, Boxes};
use crate::simd::{LANES, apart, apart_if, bits, counting_from, is_rare, load};

pub(in crate::octree) use cast::{Meeting, raycast};
use distance::{Distance, Distances};
pub(in crate::octree) use laps::stays_clear;
pub(in crate::octree) use meetings::Meetings;
pub(in crate::octree) use nearest::{NearestQuery, Ranking};
pub(in crate::octree) use packet::Packets;

/// With more slots than this, a search waits for memory more than it computes.
const MOST_CACHED: usize = 1 << 18;

/// How much code a probe's steps are. The walk has each step in several places.
#[derive(Clone, Copy)]
enum Size {
    /// Small, or asked for often enough to be worth those copies.
    Small,
    /// Its looks at leaves and children are functions of their own, which saves build time.
    Medium,
    /// So is the measure of a node.
    Large,
}

impl Size {
    const fn large(is_common: bool) -> Self {
        if is_common { Self::Small } else { Self::Large }
    }

    /// Whether a step is a function of its own, if it is so from the size `least` on.
    const fn is_apart<S: Simd>(self, least: Self) -> bool {
        self as u8 >= least as u8 || is_rare::<S>()
    }
}

/// A search whose bound shrinks as it finds things.
trait Probe<S: Simd> {
    /// Whether it nearly always needs a second leaf.
    const LOOKS_AHEAD: bool = false;
    const SIZE: Size = Size::Small;
    /// Whether it has much of a `narrow`.
    const NARROWS: bool = false;
    /// Whether it is worth the code for shortcuts, such as a [`skim`](changed::skim) of the changes.
    const IS_COMMON: bool = false;

    /// For each box, the least distance of anything inside.
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> Distances<S>;
    /// Only distances below this matter any more.
    fn bound(&self) -> Distance;
    /// A box that everything within the bound touches.
    #[inline(always)]
    fn reach(&self) -> Option<Aabb> {
        None
    }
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
fn search<S: Simd, P: Probe<S>>(simd: S, view: View<'_>, point: Option<Vec3>, probe: &mut P) {
    let nodes = &view.layout.nodes[..];
    // In a tree of one node, a key saves nothing for a search that usually ends in its first leaf.
    let point = point.filter(|_| P::LOOKS_AHEAD || nodes.len() > 1);
    let (index, key) = match point {
        Some(point) => view.layout.keys.at(simd, point),
        None => (nodes.len() as u32 - 1, 0),
    };
    if point.is_some() && view.layout.len > MOST_CACHED {
        // The misses of the node and of the leaf then overlap.
        let likely = view.layout.keys.covers[index as usize].likely_slot(key);
        prefetch_slots(view, likely.wrapping_sub(LEAF * 3 / 4), 2 * LEAF);
    }
    let mut node = &nodes[index as usize];
    let mut distances = measure(simd, view, node, probe);
    let earlier = bits(load::<S, u32x16<S>>(simd, &node.keys, 0).simd_le(key));
    let home = earlier.count_ones().saturating_sub(1) as usize % FANOUT;
    let leaves = bits(node.on_layers(simd, view.mask)) & u32::from(node.leaves);
    if point.is_some() && leaves >> home & 1 != 0 {
        distances = distances.except(counting_from(simd, 0).simd_eq(home as u32));
        let next = distances.first_lane();
        prefetch_next(view, node, distances, probe);
        scan(simd, view, node, home, probe);
        // With no test of the bound, the second scan need not wait for the first.
        if P::LOOKS_AHEAD && P::IS_COMMON && (leaves ^ 1 << home) >> next & 1 != 0 {
            distances = distances.except(counting_from(simd, 0).simd_eq(next as u32));
            scan(simd, view, node, next, probe);
        }
    }
    // From a point, the parts that hold changes are each entered by key, not from the root.
    let keys = &view.layout.keys;
    let mut later = if point.is_some() {
        keys.later_classes()
    } else {
        &[]
    }
    .iter();
    // The climb stops below this node.
    let mut top = if later.len() > 0 {
        nodes.len() - 1
    } else {
        nodes.len()
    } as u32;
    loop {
        if distances.below(probe.bound()).any_true() {
            search_below(simd, view, node, distances, probe);
        }
        if node.parent < top {
            let parent = &nodes[node.parent as usize];
            distances = measure(simd, view, parent, probe).except(lane_of(simd, parent, node));
            node = parent;
        } else if let Some(class) = later.next() {
            let (reach, is_first) = (probe.reach(), top > 0);
            if P::IS_COMMON
                && is_first
                && let Some(reach) = reach
                && changed::skim(simd, view, reach, probe)
            {
                return;
            }
            let entry = reach.map_or(class.root, |reach| around(simd, keys, class, reach));
            (node, top) = (&nodes[entry as usize], 0);
            distances = measure(simd, view, node, probe);
        } else {
            return;
        }
    }
}

/// [`NodeKeys::around`], in one copy for all probes.
#[inline(always)]
fn around<S: Simd>(simd: S, keys: &NodeKeys, class: &Class, reach: Aabb) -> u32 {
    apart(
        simd,
        #[inline(always)]
        || keys.around(simd, class, reach),
    )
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
    mut unvisited: Distances<S>,
    probe: &mut impl Probe<S>,
) {
    let nodes = &view.layout.nodes[..];
    let (mut node, mut distances) = (top, narrowed(top, unvisited, probe));
    loop {
        while let Some(lane) = distances.take_first(probe.bound()) {
            match nodes.get(node.children[lane] as usize) {
                None => {
                    prefetch_next(view, node, distances, probe);
                    scan(simd, view, node, lane, probe);
                }
                Some(child) => {
                    if std::ptr::eq(node, top) {
                        unvisited = distances;
                    }
                    node = child;
                    distances = narrowed(child, measure(simd, view, child, probe), probe);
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
            let later = measure(simd, view, parent, probe).after(lane_of(simd, parent, node));
            narrowed(parent, later, probe)
        };
        node = parent;
    }
}

/// Asks for the leaf that is likely to come next, so that two cache misses overlap.
#[inline(always)]
fn prefetch_next<S: Simd, P: Probe<S>>(
    view: View<'_>,
    node: &Node,
    distances: Distances<S>,
    _: &P,
) {
    if P::LOOKS_AHEAD || (P::IS_COMMON && view.layout.len > MOST_CACHED) {
        let first = node.starts[distances.first_lane()] as usize;
        prefetch_slots(view, first, LEAF + LANES);
    }
}

#[inline(always)]
fn prefetch_slots(view: View<'_>, first: usize, count: usize) {
    for column in &view.layout.columns.lower {
        prefetch_run(column, first, count);
    }
}

#[inline(always)]
fn scan<S: Simd, P: Probe<S>>(simd: S, view: View<'_>, node: &Node, lane: usize, probe: &mut P) {
    apart_if!(
        P::SIZE.is_apart::<S>(Size::Medium),
        simd,
        probe.scan(simd, view, node, lane)
    )
}

#[inline(always)]
fn narrowed<S: Simd, P: Probe<S>>(node: &Node, distances: Distances<S>, probe: &P) -> Distances<S> {
    let lanes = distances.below(probe.bound());
    let narrowed = apart_if!(
        P::NARROWS && P::SIZE.is_apart::<S>(Size::Medium),
        lanes.token(),
        probe.narrow(node, lanes)
    );
    match narrowed {
        Some(lanes) => distances.only(lanes),
        None => distances,
    }
}

/// The distance to each child.
#[inline(always)]
fn measure<S: Simd, P: Probe<S>>(simd: S, view: View<'_>, node: &Node, probe: &P) -> Distances<S> {
    apart_if!(
        P::SIZE.is_apart::<S>(Size::Large),
        simd,
        (probe.distances(&node.boxes(simd))).only(node.on_layers(simd, view.mask))
    )
}

#[inline(always)]
fn lane_of<S: Simd>(simd: S, parent: &Node, child: &Node) -> mask32x16<S> {
    load::<S, u32x16<S>>(simd, &parent.starts, 0).simd_eq(child.starts[0])
}
