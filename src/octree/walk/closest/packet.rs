//! The k nearest of many subjects at once: one subject in each lane, sharing one closest-first walk.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};

use super::distance::{Distance, Distances, StoredDistances};
use super::nearest::{NearestQuery, Ranking};
use super::{Probe, search};
use crate::memory::grow;
use crate::octree::blocks::Items;
use crate::octree::node::{FANOUT, LEAF, Node};
use crate::octree::walk::batch::{Batch, Sides};
use crate::octree::walk::region::{Near, Runs, Walk};
use crate::octree::walk::{View, run_kernel};
use crate::shape::{Aabb, Boxes, distance_squared, squared_limit};
use crate::simd::{LANES, bits, ones};

/// Inserting costs k steps in a packet, so past this one search each is faster.
const LARGEST_K: usize = 64;

/// Ranks that fit in registers together.
const IN_REGISTERS: usize = 4;

/// A user's filter, by the slots of the subject and of the other.
pub(in crate::octree) type AcceptPair<'a> = Option<&'a dyn Fn(u32, u32) -> bool>;

/// One item for each lane's subject, such as its third nearest so far.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct OneEach {
    distances: StoredDistances,
    slots: [u32; LANES],
}

impl OneEach {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> (Distances<S>, u32x16<S>) {
        (self.distances.load(simd), self.slots.simd_into(simd))
    }
}

/// The buffers of a k-nearest pass.
pub(in crate::octree) struct Packets {
    k: usize,
    /// The nearest so far, the second nearest, and so on.
    ranks: Vec<OneEach>,
    wanted: Vec<OneEach>,
}

impl Packets {
    pub fn new(k: usize) -> Self {
        Self {
            k,
            ranks: Vec::new(),
            wanted: vec![OneEach::default(); LEAF],
        }
    }

    /// Fills a batch that is not the last with the lists of its next subjects, which share a radius.
    pub fn fill(&mut self, batch: &mut Batch, sides: Sides<'_>, accept: AcceptPair<'_>) {
        let first = batch.filled.end;
        let left = batch.subjects.len - first;
        let k = self.k.min(sides.others.layout.len);
        let group = first..first + left.div_ceil(left.div_ceil(LANES));
        let others = batch.subjects.narrow(sides.others, group.clone());
        let packed = (1..=LARGEST_K).contains(&k)
            && group.len() > 1
            && !batch.subjects.have_mixed_masks()
            && run_kernel!([sides.others.layout, sides.subjects], |simd, BOXES| {
                self.packet::<_, BOXES>(
                    simd,
                    batch,
                    Sides { others, ..sides },
                    group.clone(),
                    accept,
                )
            });
        if !packed {
            let end = if k > LARGEST_K { first + 1 } else { group.end };
            self.one_by_one(batch, sides, first..end, accept);
        }
    }

    fn one_by_one(
        &self,
        batch: &mut Batch,
        sides: Sides<'_>,
        group: Range<usize>,
        accept: AcceptPair<'_>,
    ) {
        let mut ranking = Ranking::new();
        batch.others.clear();
        for subject in group.clone() {
            let slot = batch.subjects.slots[subject];
            let accept = accept.map(|accept| move |other| accept(slot, other));
            let Aabb { min, max } = sides.subjects.columns.bounds(slot);
            let query = NearestQuery {
                view: batch.subjects.narrow(sides.others, subject..subject + 1),
                from: [min.into(), max.into()],
                range: batch.subjects.radii[subject],
                accept: accept.as_ref().map(|accept| accept as _),
                except: sides.itself(slot),
            };
            query.k_nearest(self.k, &mut ranking);
            batch
                .others
                .extend((0..ranking.len()).map(|rank| ranking.get(rank).0));
            batch.ends[subject] = batch.others.len();
        }
        batch.filled = group;
    }

    /// Returns false, having done nothing, if the subjects are too far apart to share a walk.
    #[inline(always)]
    fn packet<S: Simd, const BOXES: bool>(
        &mut self,
        simd: S,
        batch: &mut Batch,
        sides: Sides<'_>,
        group: Range<usize>,
        accept: AcceptPair<'_>,
    ) -> bool {
        let bounds = batch
            .subjects
            .bounds::<S, BOXES>(simd, sides.subjects, group.clone());
        // Changed items lie far apart, among the others.
        let is_compact = sides.are_one_tree()
            && !BOXES
            && batch.subjects.slots[0] < sides.subjects.first_changed();
        if !is_compact && spans_many_leaves(simd, sides.others, bounds) {
            return false;
        }

        let bound = Distance::admitting(squared_limit(batch.subjects.radii[group.start]));
        let subjects = &batch.subjects.slots[group.clone()];
        let mut corners = [[0.0; LANES]; 6];
        let mut itself = [0; LANES];
        // Unused lanes have a bound of 0, which nothing is below.
        let mut empty = OneEach::default();
        for (lane, &slot) in (0..LANES).zip(subjects) {
            let Aabb { min, max } = sides.subjects.columns.bounds(slot);
            for axis in 0..3 {
                (corners[axis][lane], corners[3 + axis][lane]) = (min[axis], max[axis]);
            }
            itself[lane] = sides.itself(slot);
            empty.distances.set(lane, bound);
        }
        let k = self.k.min(sides.others.layout.len);
        self.ranks.clear();
        // Spare ranks fill out the registers. They come first, at distance 0, so nothing moves them.
        let spare = k.next_multiple_of(IN_REGISTERS) - k;
        self.ranks.resize(spare, OneEach::default());
        self.ranks.resize(spare + k, empty);
        let [x0, y0, z0, x1, y1, z1] = corners;
        let mut packet = Packet::<S, BOXES> {
            lanes: Boxes {
                min: [x0.simd_into(simd), y0.simd_into(simd), z0.simd_into(simd)],
                max: [x1.simd_into(simd), y1.simd_into(simd), z1.simd_into(simd)],
            },
            itself: itself.simd_into(simd),
            subjects,
            bounds,
            bound,
            accept,
            ranks: &mut self.ranks,
            wanted: &mut self.wanted,
        };
        search(simd, sides.others, Some(bounds.center()), &mut packet);

        grow(&mut batch.others, k * LANES);
        let mut len = 0;
        for (lane, subject) in (0..LANES).zip(group.clone()) {
            for rank in &self.ranks[spare..] {
                batch.others[len] = rank.slots[lane];
                len += usize::from(rank.distances.get(lane) < bound);
            }
            batch.ends[subject] = len;
        }
        batch.filled = group;
        true
    }
}

#[inline(always)]
fn spans_many_leaves<S: Simd>(simd: S, view: View<'_>, bounds: Aabb) -> bool {
    let mut walk = Walk::new();
    walk.enter(simd, view.layout, Some(bounds));
    let mut runs = Runs::<[u32; 3 * FANOUT]>::new();
    let near = Near { bounds, limit: 0.0 };
    walk.advance(simd, view, (near, None), runs.room()) > 2 * FANOUT
}

struct Packet<'a, S: Simd, const BOXES: bool> {
    lanes: Boxes<f32x16<S>>,
    itself: u32x16<S>,
    subjects: &'a [u32],
    /// The box around all the subjects, and the loosest of their bounds.
    bounds: Aabb,
    bound: Distance,
    accept: AcceptPair<'a>,
    ranks: &'a mut [OneEach],
    /// The items of one leaf that some lane wants.
    wanted: &'a mut [OneEach],
}

impl<S: Simd, const BOXES: bool> Probe<S> for Packet<'_, S, BOXES> {
    #[inline(always)]
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
        Distances::of(boxes.gap_squared(&self.bounds.corners().splat(boxes.min[0])))
    }

    #[inline(always)]
    fn bound(&self) -> Distance {
        self.bound
    }

    #[inline(always)]
    fn reach(&self) -> Option<Aabb> {
        self.bound.reach(self.bounds)
    }

    #[inline(always)]
    fn narrow(&self, node: &Node, lanes: mask32x16<S>) -> Option<mask32x16<S>> {
        let (simd, mut wanted) = (lanes.token(), 0);
        let last = self.last(simd);
        for lane in ones(bits(lanes)) {
            wanted |= u64::from(self.wants(node, lane, last)) << lane;
        }
        Some(mask32x16::from_bitmask(simd, wanted))
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        // The bounds may have shrunk since `narrow`.
        if !self.wants(node, lane, self.last(simd)) {
            return;
        }
        let slots = node.slots(lane);
        let mut near = 0;
        let items = Items::<BOXES>::new(view.layout, view.mask);
        for (half, block) in items.leaf(simd, slots.clone()).iter().enumerate() {
            near |=
                bits(block.live & self.distances(&block.boxes).below(self.bound)) << (half * LANES);
        }

        // First list the items that some lane wants, so that inserting needs no branch.
        let (lanes, itself, last) = (self.lanes, self.itself, self.last(simd));
        let wanted = &mut self.wanted[..LEAF];
        let mut count = 0;
        for item in ones(near) {
            let slot = slots.start + item as u32;
            let distances = Self::to_item(&lanes, &items, slot);
            let nearer = distances.below_each(last) & itself.simd_ne(slot);
            wanted[count % LEAF] = OneEach {
                distances: distances.only(nearer).store(),
                slots: [slot; LANES],
            };
            count += usize::from(nearer.any_true());
        }
        let wanted = &mut wanted[..count];
        if let Some(accept) = self.accept {
            for item in wanted.iter_mut() {
                let (distances, mut accepted) = (item.load(simd).0, 0);
                for lane in ones(bits(distances.below(Distance::MISS))) {
                    accepted |= u64::from(accept(self.subjects[lane], item.slots[0])) << lane;
                }
                item.distances = distances
                    .only(mask32x16::from_bitmask(simd, accepted))
                    .store();
            }
        }
        for ranks in self.ranks.as_chunks_mut().0 {
            insert(simd, ranks, wanted);
        }
        self.bound = self.last(simd).greatest();
    }
}

impl<S: Simd, const BOXES: bool> Packet<'_, S, BOXES> {
    /// Whether a child is within any of these bounds.
    #[inline(always)]
    fn wants(&self, node: &Node, lane: usize, bounds: Distances<S>) -> bool {
        let child = node.bounds(lane).corners().splat(self.lanes.min[0]);
        let distances = if BOXES {
            child.gap_squared(&self.lanes)
        } else {
            child.gap_squared_to(self.lanes.min)
        };
        Distances::of(distances).below_each(bounds).any_true()
    }

    /// Each lane's bound.
    #[inline(always)]
    fn last(&self, simd: S) -> Distances<S> {
        self.ranks[self.ranks.len() - 1].distances.load(simd)
    }

    #[inline(always)]
    fn to_item(lanes: &Boxes<f32x16<S>>, items: &Items<'_, BOXES>, slot: u32) -> Distances<S> {
        let item = items.bounds(slot).splat(lanes.min[0]);
        Distances::of(if BOXES {
            lanes.gap_squared(&item)
        } else {
            distance_squared(lanes.min, item.min)
        })
    }
}

/// Each rank keeps the nearer of its own item and the one handed down, and hands on the other.
/// What the last rank hands on is left in `items`.
#[inline(always)]
fn insert<S: Simd>(simd: S, ranks: &mut [OneEach; IN_REGISTERS], items: &mut [OneEach]) {
    let mut kept = [ranks[0].load(simd); IN_REGISTERS];
    for (kept, rank) in kept.iter_mut().zip(&*ranks) {
        *kept = rank.load(simd);
    }
    for item in items {
        let (mut distances, mut slots) = item.load(simd);
        for kept in &mut kept {
            let (nearer, before) = (distances.below_each(kept.0), *kept);
            *kept = (distances.min(before.0), nearer.select(slots, before.1));
            (distances, slots) = (distances.max(before.0), nearer.select(before.1, slots));
        }
        (item.distances, item.slots) = (distances.store(), slots.into());
    }
    for (kept, rank) in kept.into_iter().zip(ranks) {
        (rank.distances, rank.slots) = (kept.0.store(), kept.1.into());
    }
}
