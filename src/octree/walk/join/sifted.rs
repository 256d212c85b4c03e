//! Which items of some leaves are near a box, as bits.
//!
//! Testing a vector and packing its survivors in one loop makes a chain of some 40 cycles, and the
//! CPU cannot overlap enough of those. As two loops, the work takes a quarter less time.

use std::ops::Range;

use fearless_simd::mask32x16;
use fearless_simd::prelude::*;

use super::flat::{Flat, levelled};
use super::nearby::Nearby;
use super::vicinity::Vicinity;
use crate::memory::grow;
use crate::octree::blocks::Items;
use crate::octree::node::LEAF;
use crate::octree::walk::batch::{Sides, Subjects};
use crate::octree::walk::region::{Near, Test};
use crate::simd::{LANES, apart_if, bits, is_rare};

/// For each leaf, a bit for each item.
#[derive(Clone, Default)]
pub(super) struct Sifted {
    passed: Vec<u32>,
    /// That of the pass, once it has been asked for.
    flat: Option<Option<Flat>>,
}

impl Sifted {
    #[inline(always)]
    pub fn flat(&mut self, sides: Sides<'_>) -> Option<Flat> {
        *self.flat.get_or_insert_with(|| Flat::of(sides))
    }

    /// Sifts the leaves `nearby` for the first of `some` subjects: all of them, unless they differ on
    /// which image of an item is the nearest. Returns where those end, and their vicinity.
    ///
    /// `whole` is the vicinity of them all, if it is known. Only slots later than `after` pass.
    #[inline(always)]
    pub fn sift_most<S: Simd, const BOXES: bool, const LENS: bool>(
        &mut self,
        simd: S,
        sides: Sides<'_>,
        nearby: &Nearby,
        (subjects, mut some): (&Subjects, Range<usize>),
        (mut whole, after): (Option<Vicinity<LENS>>, Option<u32>),
    ) -> (usize, Vicinity<LENS>) {
        loop {
            let vicinity = match whole.take() {
                Some(whole) => whole,
                None => nearby.vicinity::<S, BOXES, LENS>(simd, subjects, sides, some.clone()),
            };
            let search = (vicinity, after, some.len() > 1);
            let agree = apart_if!(
                LENS || is_rare::<S>(),
                simd,
                self.sift::<S, BOXES, LENS>(simd, sides, nearby.leaves(), search)
            );
            if agree {
                return (some.end, vicinity);
            }
            some.end = some.start + some.len() / 3 + usize::from(some.len() == 2);
        }
    }

    /// Returns false if the subjects are `several`, and differ on an image.
    #[inline(always)]
    fn sift<S: Simd, const BOXES: bool, const LENS: bool>(
        &mut self,
        simd: S,
        sides: Sides<'_>,
        leaves: impl ExactSizeIterator<Item = Range<u32>> + Clone,
        (vicinity, after, several): (Vicinity<LENS>, Option<u32>, bool),
    ) -> bool {
        let (view, near) = (sides.others, vicinity.near);
        let is_plain = !LENS || vicinity.is_plain::<BOXES>();
        let items = Items::<BOXES>::new(view.layout, view.mask);
        let (reach, all) = (near.reach(), mask32x16::splat(simd, true));
        if !BOXES
            && !LENS
            && let Some(flat) = self.flat(sides)
        {
            let (items, bounds) = (flat.items(items), flat.bounds(near.bounds));
            let near = Near { bounds, ..near };
            self.test(
                (leaves.clone(), after),
                #[inline(always)]
                |leaf| {
                    let [low, high] = items.leaf_boxes(simd, leaf.start);
                    Some([
                        near.holds(&levelled(low), all),
                        near.holds(&levelled(high), all),
                    ])
                },
            );
        } else if is_plain {
            self.test(
                (leaves.clone(), after),
                #[inline(always)]
                |leaf| {
                    let mut keep = [all; 2];
                    for (keep, boxes) in keep.iter_mut().zip(&items.leaf_boxes(simd, leaf.start)) {
                        // An overlap test takes a third of the steps of a gap, and adds few candidates.
                        *keep = match BOXES {
                            true => reach.touches(boxes, all),
                            false if LENS => near.holds(&vicinity.lens.cores(boxes), all),
                            false => near.holds(boxes, all),
                        };
                    }
                    Some(keep)
                },
            );
        } else {
            return self.test(
                (leaves, after),
                #[inline(always)]
                |leaf| {
                    let mut keep = [all; 2];
                    for (keep, block) in keep.iter_mut().zip(&items.leaf(simd, leaf)) {
                        let is_ambiguous;
                        (*keep, is_ambiguous) = vicinity.sift::<S, BOXES>(block);
                        if is_ambiguous && several {
                            return None;
                        }
                    }
                    Some(keep)
                },
            );
        }
        if view.mask.is_some() || view.layout.dead.count() > 0 {
            for (leaf, passed) in leaves.zip(&mut self.passed) {
                let [low, high] = items.leaf(simd, leaf);
                *passed &= bits(low.live) | bits(high.live) << LANES;
            }
        }
        true
    }

    /// Keeps the slots later than `after` that `test` picks in each leaf, unless it gives up.
    #[inline(always)]
    fn test<S: Simd>(
        &mut self,
        (leaves, after): (impl ExactSizeIterator<Item = Range<u32>>, Option<u32>),
        test: impl Fn(Range<u32>) -> Option<[mask32x16<S>; 2]>,
    ) -> bool {
        grow(&mut self.passed, leaves.len());
        for (leaf, passed) in leaves.zip(&mut self.passed) {
            let Some([low, high]) = test(leaf.clone()) else {
                return false;
            };
            *passed = (bits(low) | bits(high) << LANES) & lowest(leaf.end - leaf.start);
            if let Some(after) = after {
                *passed &= !lowest((after + 1).saturating_sub(leaf.start).min(LEAF as u32));
            }
        }
        true
    }

    /// Each of the leaves that were last sifted, with the lanes of its halves that passed.
    #[inline(always)]
    pub fn lanes<S: Simd>(
        &self,
        simd: S,
        leaves: impl Iterator<Item = Range<u32>>,
    ) -> impl Iterator<Item = (Range<u32>, [mask32x16<S>; 2])> {
        leaves.zip(&self.passed).map(
            #[inline(always)]
            move |(leaf, &passed)| {
                let low = mask32x16::from_bitmask(simd, passed.into());
                (
                    leaf,
                    [low, mask32x16::from_bitmask(simd, (passed >> LANES).into())],
                )
            },
        )
    }
}

/// The lowest `count` bits, up to 32.
#[inline(always)]
fn lowest(count: u32) -> u32 {
    (1u64 << (count % 64)).wrapping_sub(1) as u32
}
