//! The leaf-against-tree walk, for pairs and neighbourhoods.
//!
//! It walks the tree once for a leaf's worth of *subjects*, packs the items near their common box
//! into a buffer that fits L1, and tests each subject against that buffer.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, u32x16};

use super::batch::{Batch, Sides, Subjects, grow};
use super::candidates::{Candidates, Skip};
use super::region::{Near, Runs, Walk};
use crate::octree::blocks::Items;
use crate::octree::layout::FANOUT;
use crate::shape::{distance_squared, squared_limit};
use crate::simd::LANES;

/// A batch ends once it has this many results, so that they are read while still in L1.
const BATCH: usize = 2048;
/// Subjects that are near more leaves than this are split, if that could help.
const CROWDED: usize = 128;

/// In a tree this small, testing every item costs less than gathering the near ones again and
/// again. It is less than `CROWDED`, so the first group is never split.
const TINY: usize = 120;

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
    later_groups: u64,
    walk: Walk,
    /// The starts and ends of the leaves near the group.
    leaves: [Vec<u32>; 2],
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
            later_groups: 0,
            walk: Walk::new(),
            leaves: Default::default(),
            candidates: Candidates::default(),
        }
    }

    /// Fills a batch that is not the last with the lists of its next subjects.
    pub fn fill(&mut self, batch: &mut Batch, sides: Sides<'_>) {
        if batch.filled.end == 0 {
            (self.group_end, self.later_groups) = (0, batch.subjects.len as u64);
        }
        let level = sides.others.layout.level;
        match (sides.have_boxes(), self.pairs) {
            (false, false) => {
                dispatch!(level, simd => self.batch_at::<_, false, false>(simd, batch, sides))
            }
            (false, true) => {
                dispatch!(level, simd => self.batch_at::<_, false, true>(simd, batch, sides))
            }
            (true, false) => {
                dispatch!(level, simd => self.batch_at::<_, true, false>(simd, batch, sides))
            }
            (true, true) => {
                dispatch!(level, simd => self.batch_at::<_, true, true>(simd, batch, sides))
            }
        }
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
            let [starts, ends] = &self.leaves;
            let leaves = (&starts[..leaves], &ends[..leaves]);
            if BOXES {
                // Boxes that overlap are found in a third of the steps that their distance takes.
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
                let mut place = start;
                // The first store is made even for an empty list, to spare a branch.
                loop {
                    u32x16::splat(simd, slot).store_slice(&mut owners[place..place + LANES]);
                    place += LANES;
                    if place >= len {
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
            let end = (self.later_groups & 0xff) as usize;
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
            // Few subjects spread over many others, or one long radius among short ones.
            let loose =
                end - first > 1 && (bounds.max - bounds.min).max_element() + radius > 2.0 * least;

            self.walk
                .enter(simd, sides.others.layout, Some(near.reach()));
            let after = self.later_only.then_some(subjects.slots[first] + 1);
            let mut len = 0;
            while !self.walk.is_done() {
                let [starts, ends] = self.leaves.each_mut().map(|list| {
                    grow(list, len + 4 * FANOUT);
                    &mut list[len..len + 4 * FANOUT]
                });
                len += self
                    .walk
                    .advance(simd, sides.others, (near, after), Runs { starts, ends });
                if loose && len > CROWDED {
                    self.later_groups = self.later_groups << 8 | first.midpoint(end) as u64;
                    continue 'group;
                }
            }
            self.later_groups >>= 8;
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
