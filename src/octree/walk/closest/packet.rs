//! The k nearest of many subjects at once: one subject in each lane, sharing one closest-first walk.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};
use glam::Vec3;

use super::distance::{Distance, Distances, StoredDistances};
use super::nearest::{NearestQuery, Ranking};
use super::{Probe, Size, search};
use crate::memory::grow;
use crate::octree::blocks::{Block, Items};
use crate::octree::node::{FANOUT, LEAF, Node};
use crate::octree::seams::{Axes, Seams};
use crate::octree::walk::batch::{Batch, Sides};
use crate::octree::walk::lens::Lens;
use crate::octree::walk::region::{Near, Runs, Walk};
use crate::octree::walk::{View, run_kernel};
use crate::shape::{Aabb, Boxes, Rounded, squared_between, squared_limit};
use crate::simd::{LANES, apart, bits, dispatch, ones};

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
            && self.together(batch, Sides { others, ..sides }, group.clone(), accept);
        if !packed {
            let end = if k > LARGEST_K { first + 1 } else { group.end };
            self.one_by_one(batch, sides, first..end, accept);
        }
    }

    /// Tries one walk for the whole group, which allows for the seams that it is likely to cross.
    fn together(
        &mut self,
        batch: &mut Batch,
        sides: Sides<'_>,
        group: Range<usize>,
        accept: AcceptPair<'_>,
    ) -> bool {
        let (subjects, others) = (sides.subjects, sides.others.layout);
        let mut seams = None;
        if let Some(wrap) = &others.wrap {
            let bounds = dispatch!(others.level, simd => {
                batch.subjects.bounds::<_, true>(simd, subjects, group.clone())
            });
            let likely = batch.subjects.radii[group.start].min(bounds.size().max_element() * 0.7);
            seams = wrap.seams_in(Some(bounds.grown(Vec3::splat(likely))));
        }
        let mut packet = |seams: Option<Seams>| {
            let (sides, group) = ((sides, seams), group.clone());
            batch.crossed = Axes::of(seams);
            if seams.is_some() || sides.0.have_radii() {
                dispatch!(others.level, simd => {
                    self.packet::<_, true, true>(simd, batch, sides, group, accept)
                })
            } else {
                run_kernel!([others, subjects], |simd, BOXES| {
                    self.packet::<_, BOXES, false>(simd, batch, sides, group, accept)
                })
            }
        };
        packet(seams) || (others.wrap.as_ref()).is_some_and(|wrap| packet(Some(wrap.seams)))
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
        batch.crossed = sides.others.layout.wrapping_axes();
        for subject in group.clone() {
            let slot = batch.subjects.slots[subject];
            let accept = accept.map(|accept| move |other| accept(slot, other));
            let Rounded { core, radius } = sides.subjects.columns.shape(slot);
            let query = NearestQuery {
                view: batch.subjects.narrow(sides.others, subject..subject + 1),
                from: [core.min.into(), core.max.into()],
                radius,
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

    /// Returns false, having done nothing, if the subjects are too far apart to share a walk, or if
    /// it ignores a seam that matters.
    #[inline(always)]
    fn packet<S: Simd, const BOXES: bool, const LENS: bool>(
        &mut self,
        simd: S,
        batch: &mut Batch,
        (sides, seams): (Sides<'_>, Option<Seams>),
        group: Range<usize>,
        accept: AcceptPair<'_>,
    ) -> bool {
        let bounds = batch
            .subjects
            .bounds::<S, BOXES>(simd, sides.subjects, group.clone());
        // Changed items lie far apart, among the others.
        let is_compact = sides.are_one_tree()
            && !sides.subjects.columns.has_boxes()
            && batch.subjects.slots[0] < sides.subjects.first_changed();
        if !is_compact && spans_many_leaves(simd, sides.others, bounds) {
            return false;
        }

        let bound = Distance::admitting(squared_limit(batch.subjects.radii[group.start]));
        let subjects = &batch.subjects.slots[group.clone()];
        let mut corners = [[0.0; LANES]; 6];
        let (mut itself, mut radii) = ([0; LANES], [0.0; LANES]);
        // Unused lanes have a bound of 0, which nothing is below.
        let mut empty = OneEach::default();
        for (lane, &slot) in (0..LANES).zip(subjects) {
            let Aabb { min, max } = sides.subjects.columns.core(slot);
            if LENS {
                radii[lane] = sides.subjects.columns.radius(slot);
            }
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
        let lanes = Boxes {
            min: [x0.simd_into(simd), y0.simd_into(simd), z0.simd_into(simd)],
            max: [x1.simd_into(simd), y1.simd_into(simd), z1.simd_into(simd)],
        };
        let radii: f32x16<S> = radii.simd_into(simd);
        let all = Rounded {
            core: bounds,
            radius: if LENS { radii.reduce_max() } else { 0.0 },
        };
        let mut packet = Packet::<S, BOXES, LENS> {
            lanes,
            radii,
            lens: Lens::new(sides.others.layout, seams, all),
            all,
            is_ambiguous: false,
            itself: itself.simd_into(simd),
            subjects,
            bounds: all.bounds(),
            bound,
            accept,
            ranks: &mut self.ranks,
            wanted: &mut self.wanted,
        };
        search(simd, sides.others, Some(bounds.center()), &mut packet);
        let missed = (sides.others.layout.wrap.as_ref())
            .and_then(|wrap| wrap.seams_in(packet.bound.reach(packet.bounds)));
        if packet.is_ambiguous || missed.is_some_and(|missed| !missed.is_among(seams)) {
            return false;
        }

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
    apart(
        simd,
        #[inline(always)]
        || {
            let mut walk = Walk::new();
            walk.enter(simd, view.layout, Some(bounds));
            let mut runs = Runs::<[u32; 3 * FANOUT]>::new();
            let near = Near { bounds, limit: 0.0 };
            walk.advance(simd, view, (near, None), runs.room()) > 2 * FANOUT
        },
    )
}

struct Packet<'a, S: Simd, const BOXES: bool, const LENS: bool> {
    /// The subjects' cores and radii.
    lanes: Boxes<f32x16<S>>,
    radii: f32x16<S>,
    /// Used only with `LENS`, as is a shape that holds all the subjects.
    lens: Lens,
    all: Rounded,
    /// Whether the subjects may differ on which image of some item is nearest.
    is_ambiguous: bool,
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

impl<S: Simd, const BOXES: bool, const LENS: bool> Probe<S> for Packet<'_, S, BOXES, LENS> {
    const SIZE: Size = if LENS || BOXES {
        Size::Medium
    } else {
        Size::Small
    };
    const NARROWS: bool = true;

    #[inline(always)]
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
        let from = self.bounds.corners().splat(boxes.min[0]);
        if LENS {
            let nodes = self.lens.nodes(boxes);
            return Distances::of(self.lens.least_squared(nodes.gap_squared(&from), &nodes));
        }
        Distances::of(boxes.gap_squared(&from))
    }

    #[inline(always)]
    fn bound(&self) -> Distance {
        self.bound
    }

    #[inline(always)]
    fn reach(&self) -> Option<Aabb> {
        self.bound.reach(self.bounds).filter(|_| !LENS)
    }

    #[inline(always)]
    fn narrow(&self, node: &Node, lanes: mask32x16<S>) -> Option<mask32x16<S>> {
        let (simd, mut wanted) = (lanes.token(), 0);
        let last = self.last(simd);
        let children = self.lens.nodes(&node.boxes(simd));
        for lane in ones(bits(lanes)) {
            let child = if LENS {
                in_lane(&children, lane)
            } else {
                node.bounds(lane).corners()
            };
            wanted |= u64::from(self.wants(child, last)) << lane;
        }
        if LENS && let Some(ambiguous) = self.lens.is_ambiguous(&node.boxes(simd), self.all.core) {
            wanted |= ambiguous.to_bitmask();
        }
        Some(mask32x16::from_bitmask(simd, wanted))
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        // The bounds may have shrunk since `narrow`.
        if (!LENS || self.lens.seams.is_none())
            && !self.wants(node.bounds(lane).corners(), self.last(simd))
        {
            return;
        }
        let slots = node.slots(lane);
        let mut near = 0;
        let items = Items::<BOXES>::new(view.layout, view.mask);
        let mut blocks = items.leaf(simd, slots.clone());
        for (half, block) in blocks.iter_mut().enumerate() {
            let in_reach = if LENS {
                self.look_at(block)
            } else {
                block.live & self.distances(&block.boxes).below(self.bound)
            };
            near |= bits(in_reach) << (half * LANES);
        }

        // First list the items that some lane wants, so that inserting needs no branch.
        let (lanes, itself, last) = (self.lanes, self.itself, self.last(simd));
        let wanted = &mut self.wanted[..LEAF];
        let mut count = 0;
        for item in ones(near) {
            let slot = slots.start + item as u32;
            let distances = if LENS {
                let block = &blocks[item / LANES % 2];
                let squared = Self::to_core(&lanes, in_lane(&block.boxes, item));
                self.lens
                    .squared_gap(squared, self.radii + block.radii[item % LANES])
            } else {
                Self::to_core(&lanes, items.bounds(slot))
            };
            let distances = Distances::of(distances);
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
        self.bound = if self.is_ambiguous {
            Distance::ZERO
        } else {
            self.last(simd).greatest()
        };
    }
}

impl<S: Simd, const BOXES: bool, const LENS: bool> Packet<'_, S, BOXES, LENS> {
    /// Whether a child is within any of these bounds.
    #[inline(always)]
    fn wants(&self, child: Boxes<f32>, bounds: Distances<S>) -> bool {
        let child = child.splat(self.lanes.min[0]);
        let mut distances = if BOXES {
            child.gap_squared(&self.lanes)
        } else {
            child.gap_squared_to(self.lanes.min)
        };
        if LENS {
            distances =
                (self.lens).squared_gap(self.lens.least_squared(distances, &child), self.radii);
        }
        Distances::of(distances).below_each(bounds).any_true()
    }

    /// Moves a block's items to the images that the subjects see, and returns those in reach.
    #[inline(always)]
    fn look_at(&mut self, block: &mut Block<S>) -> mask32x16<S> {
        let ambiguous = self.lens.is_ambiguous(&block.boxes, self.all.core);
        block.boxes = self.lens.cores(&block.boxes);
        let squared = block
            .boxes
            .gap_squared(&self.all.core.corners().splat(block.radii));
        let least = self
            .lens
            .squared_gap(squared, block.radii + self.all.radius);
        let in_reach = block.live & Distances::of(least).below(self.bound);
        if let Some(ambiguous) = ambiguous {
            self.is_ambiguous |= (block.live & ambiguous).any_true();
        }
        in_reach
    }

    /// Each lane's bound.
    #[inline(always)]
    fn last(&self, simd: S) -> Distances<S> {
        self.ranks[self.ranks.len() - 1].distances.load(simd)
    }

    #[inline(always)]
    fn to_core(lanes: &Boxes<f32x16<S>>, core: Boxes<f32>) -> f32x16<S> {
        squared_between::<_, BOXES>(lanes, &core.splat(lanes.min[0]))
    }
}

#[inline(always)]
fn in_lane<S: Simd>(boxes: &Boxes<f32x16<S>>, lane: usize) -> Boxes<f32> {
    let (Boxes { min, max }, lane) = (boxes, lane % LANES);
    Boxes {
        min: [min[0][lane], min[1][lane], min[2][lane]],
        max: [max[0][lane], max[1][lane], max[2][lane]],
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
