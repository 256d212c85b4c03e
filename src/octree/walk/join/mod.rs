//! The leaf-against-tree walk, for pairs and neighbourhoods.
//!
//! It finds the leaves `nearby` a leaf's worth of *subjects*, usually among the `surroundings` that
//! one walk has listed for all the leaves of their node. From the near items of those, once
//! `sifted`, it makes one of two things:
//!
//! - A list for each subject, here. The `candidates` near the subjects' common box are packed into
//!   a buffer that fits L1, and each subject is tested against that buffer.
//! - For a kernel, `groups`: the subjects are in the lanes, and each other item has a mask.

mod candidates;
mod flat;
mod group_search;
mod groups;
mod nearby;
mod sifted;
mod surroundings;
mod vicinity;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::batch::{Batch, Sides};
use super::run_kernel;
use crate::memory::grow;
use crate::octree::blocks::Items;
use crate::shape::{distance_squared, squared_between, squared_beyond};
use crate::simd::LANES;

use candidates::{Candidates, Skip};
pub(in crate::octree) use group_search::GroupSearch;
pub(in crate::octree) use groups::{Group, Groups};
use nearby::Scope;
pub(in crate::octree) use nearby::finite_limit;

/// A batch ends once it has this many results, so that they are read while still in L1.
const BATCH: usize = 2048;

/// In a tree this small, testing every item costs less than gathering the near ones again and
/// again. It has too few leaves for the first subjects to be split up.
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
    served: usize,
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
            served: 0,
            candidates: Candidates::new(),
        }
    }

    /// Fills a batch that is not the last with the lists of its next subjects.
    pub fn fill(&mut self, batch: &mut Batch, sides: Sides<'_>) {
        let (subjects, first) = (&batch.subjects, batch.filled.end);
        if self.has_everyone {
            self.served = subjects.len;
        } else if first == 0 || first == self.served {
            self.has_everyone = sides.are_one_tree()
                && sides.subjects.len <= TINY
                && subjects.masks.is_none()
                && sides.subjects.wrap.is_none();
            let scope = Scope {
                everything: self.has_everyone,
                after: self.later_only.then_some(subjects.slots[first]),
            };
            self.served = self.candidates.find(subjects, first, sides, scope);
        }
        batch.crossed = self.candidates.crossed;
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
            ..
        } = batch;
        let first = filled.end;
        let room = BATCH.min(self.candidates.len * subjects.len) + self.candidates.len + LANES;
        grow(others, room);
        grow(&mut self.owners, if PAIRS { room } else { 0 });
        let (others, owners) = (&mut others[..], &mut self.owners[..]);
        let columns = self.candidates.columns::<BOXES>();
        let (mut subject, mut len) = (first, 0);
        let items = Items::<BOXES>::new(sides.subjects, None);
        let (later_only, is_round) = (PAIRS && self.later_only, sides.have_radii());
        let mut limit = (f32::NAN, -1.0);
        while subject < self.served && len < BATCH {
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
            len = if is_round {
                let (me, radius) = (bounds.splat(like), sides.subjects.columns.radius(slot));
                let radii = self.candidates.radii::<BOXES>();
                columns.select::<S, PAIRS>(
                    simd,
                    out,
                    skip,
                    #[inline(always)]
                    |other, vector| {
                        let radii: f32x16<S> = u32x16::simd_from(simd, radii[vector]).bitcast();
                        let squared = squared_between::<_, BOXES>(&me, other);
                        squared_beyond(squared.sqrt(), radii + radius).simd_le(limit.1)
                    },
                )
            } else if !BOXES {
                let me = bounds.splat(like).min;
                columns.select::<S, PAIRS>(
                    simd,
                    out,
                    skip,
                    #[inline(always)]
                    |other, _| distance_squared(other.min, me).simd_le(limit.1),
                )
            } else if let Some(zone) = bounds.zero_gap_zone().filter(|_| limit.1 == 0.0) {
                let zone = zone.splat(like);
                columns.select::<S, PAIRS>(
                    simd,
                    out,
                    skip,
                    #[inline(always)]
                    |other, _| zone.overlaps(other),
                )
            } else {
                let me = bounds.splat(like);
                columns.select::<S, PAIRS>(
                    simd,
                    out,
                    skip,
                    #[inline(always)]
                    |other, _| other.gap_squared(&me).simd_le(limit.1),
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
}
