//! The leaf-against-tree walk, for pairs and neighbourhoods.
//!
//! It walks the tree once for a leaf's worth of *subjects*, packs the items near their common box
//! into a buffer that fits L1, and tests each subject against that buffer.

mod candidates;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::batch::{Batch, Sides, Subjects};
use super::region::{Near, Runs, Walk};
use super::run_kernel;
use crate::memory::grow;
use crate::octree::blocks::Items;
use crate::octree::node::{FANOUT, LEAF};
use crate::shape::{distance_squared, squared_limit};
use crate::simd::LANES;

use candidates::{Candidates, Skip};

/// A batch ends once it has this many results, so that they are read while still in L1.
const BATCH: usize = 2048;
/// Subjects that are near more leaves than this are split, if that could help.
const CROWDED: usize = 128;

/// In a tree this small, testing every item costs less than gathering the near ones again and
/// again. It is less than `CROWDED`, so the first group is never split.
const TINY: usize = 120;

/// A stack of the subject numbers at which groups end. A leaf can be halved only so many times.
#[derive(Clone, Default)]
struct GroupEnds {
    ends: [u8; LEAF.ilog2() as usize + 1],
    len: usize,
}

impl GroupEnds {
    #[inline(always)]
    fn push(&mut self, end: usize) {
        self.ends[self.len] = end as u8;
        self.len += 1;
    }

    #[inline(always)]
    fn pop(&mut self) -> usize {
        self.len -= 1;
        self.ends[self.len].into()
    }
}

/// A search in progress, and its buffers.
#[derive(Clone)]
pub(in crate::octree) struct Join {
    /// For pairs, the subject's slot beside each of the batch's others.
    pub owners: Vec<u32>,
    pairs: bool,
    /// Whether to find only the others in later slots, so that each pair is found once.
    later_only: bool,
    /// Whether the candidates serve every subject to come.
    has_everyone: bool,
    /// The subjects that the candidates were gathered for end here.
    group_end: usize,
    /// Where the groups after that one end, the next on top.
    later_groups: GroupEnds,
    walk: Walk,
    /// The leaves near the group.
    leaves: Runs<Vec<u32>>,
    candidates: Candidates,
}

impl Join {
    pub fn for_pairs(later_only: bool) -> Self {
        Self {
            pairs: true,
            later_only,
            ..Self::new()
        }
    }

    pub fn new() -> Self {
        Self {
            owners: Vec::new(),
            pairs: false,
            later_only: false,
            has_everyone: false,
            group_end: 0,
            later_groups: GroupEnds::default(),
            walk: Walk::new(),
            leaves: Default::default(),
            candidates: Candidates::default(),
        }
    }

    /// Fills a batch that is not the last with the lists of its next subjects.
    pub fn fill(&mut self, batch: &mut Batch, sides: Sides<'_>) {
        if batch.filled.end == 0 {
            (self.group_end, self.later_groups) = (0, GroupEnds::default());
            self.later_groups.push(batch.subjects.len);
        }
        if self.pairs {
            self.fill_with::<true>(batch, sides)
        } else {
            self.fill_with::<false>(batch, sides)
        }
    }

    fn fill_with<const PAIRS: bool>(&mut self, batch: &mut Batch, sides: Sides<'_>) {
        run_kernel!([sides.others.layout, sides.subjects], |simd, BOXES| {
            self.batch_at::<_, BOXES, PAIRS>(simd, batch, sides)
        })
    }

    #[inline(always)]
    fn batch_at<S: Simd, const BOXES: bool, const PAIRS: bool>(
        &mut self,
        simd: S,
        batch: &mut Batch,
        sides: Sides<'_>,
    ) {
        let Batch {
            subjects,
            filled,
            ends,
            others,
        } = batch;
        let first = filled.end;
        if self.has_everyone {
            self.group_end = subjects.len;
        } else if first == self.group_end {
            self.has_everyone = sides.are_one_tree() && sides.subjects.len <= TINY;
            let (near, leaves) = self.find_leaves(simd, subjects, sides, first);
            let after = (PAIRS && self.later_only).then_some(subjects.slots[first]);
            let leaves = self.leaves.leaves(leaves);
            if BOXES {
                // An overlap test takes a third of the steps of a distance, and adds few candidates.
                self.candidates
                    .gather::<S, BOXES>(simd, sides.others, near.reach(), leaves, after);
            } else {
                self.candidates
                    .gather::<S, BOXES>(simd, sides.others, near, leaves, after);
            }
        }

        let room = BATCH.min(self.candidates.len * subjects.len) + self.candidates.len + LANES;
        grow(others, room);
        grow(&mut self.owners, if PAIRS { room } else { 0 });
        let (others, owners) = (&mut others[..], &mut self.owners[..]);
        let columns = self.candidates.columns::<BOXES>();
        let (mut subject, mut len) = (first, 0);
        let items = Items::<BOXES>::new(sides.subjects, None);
        let later_only = PAIRS && self.later_only;
        let mut limit = (f32::NAN, -1.0);
        while subject < self.group_end && len < BATCH {
            let (slot, radius) = (subjects.slots[subject], subjects.radii[subject]);
            if radius != limit.0 {
                limit = (radius, finite_limit(radius));
            }
            let (bounds, start) = (items.bounds(slot), len);
            let (out, like) = ((&mut *others, len), f32x16::splat(simd, 0.0));
            let skip = Skip {
                itself: sides.itself(slot),
                below: if later_only { slot } else { 0 },
            };
            len = if !BOXES {
                let me = bounds.splat(like).min;
                columns.select::<S, PAIRS>(
                    simd,
                    out,
                    skip,
                    #[inline(always)]
                    |other| distance_squared(other.min, me).simd_le(limit.1),
                )
            } else if let Some(zone) = bounds.zero_gap_zone().filter(|_| limit.1 == 0.0) {
                let zone = zone.splat(like);
                columns.select::<S, PAIRS>(
                    simd,
                    out,
                    skip,
                    #[inline(always)]
                    |other| zone.overlaps(other),
                )
            } else {
                let me = bounds.splat(like);
                columns.select::<S, PAIRS>(
                    simd,
                    out,
                    skip,
                    #[inline(always)]
                    |other| other.gap_squared(&me).simd_le(limit.1),
                )
            };
            if PAIRS {
                let mut at = start;
                // The first store is made even for an empty list, to spare a branch.
                loop {
                    u32x16::splat(simd, slot).store_slice(&mut owners[at..at + LANES]);
                    at += LANES;
                    if at >= len {
                        break;
                    }
                }
            }
            ends[subject] = len;
            subject += 1;
        }
        *filled = first..subject;
    }

    /// Picks the next group of subjects, from `first`, and lists the leaves near it.
    #[inline(always)]
    fn find_leaves<S: Simd>(
        &mut self,
        simd: S,
        subjects: &Subjects,
        sides: Sides<'_>,
        first: usize,
    ) -> (Near, usize) {
        'group: loop {
            let end = self.later_groups.pop();
            let bounds = subjects.bounds(sides.subjects, first..end);
            let radii = &subjects.radii[first..end];
            // A NaN loses both comparisons.
            let (least, radius) = radii.iter().fold((f32::INFINITY, -1.0), |(min, max), &r| {
                (if r < min { r } else { min }, if r > max { r } else { max })
            });
            let near = Near {
                bounds,
                limit: if self.has_everyone {
                    f32::MAX
                } else {
                    finite_limit(radius)
                },
            };
            // Splitting helps if the subjects are far apart, or one has a much longer radius.
            let loose =
                end - first > 1 && (bounds.max - bounds.min).max_element() + radius > 2.0 * least;

            self.walk
                .enter(simd, sides.others.layout, Some(near.reach()));
            let after = self.later_only.then_some(subjects.slots[first] + 1);
            let mut len = 0;
            while !self.walk.is_done() {
                let room = self.leaves.room(len..len + 4 * FANOUT);
                len += self.walk.advance(simd, sides.others, (near, after), room);
                if loose && len > CROWDED {
                    self.later_groups.push(end);
                    self.later_groups.push(first.midpoint(end));
                    continue 'group;
                }
            }
            self.group_end = end;
            return (near, len);
        }
    }
}

/// Stored items are a finite distance apart, so this admits them all and no padding.
#[inline(always)]
fn finite_limit(radius: f32) -> f32 {
    squared_limit(radius).min(f32::MAX)
}
