//! Which items of some leaves are near a box, as bits.
//!
//! Testing a vector and packing its survivors in one loop makes a chain of some 40 cycles, and the
//! CPU cannot overlap enough of those. As two loops, the work takes a quarter less time.

use std::ops::Range;

use fearless_simd::mask32x16;
use fearless_simd::prelude::*;

use super::nearby::Nearby;
use super::vicinity::Vicinity;
use crate::memory::grow;
use crate::octree::blocks::Items;
use crate::octree::node::LEAF;
use crate::octree::walk::View;
use crate::octree::walk::batch::{Sides, Subjects};
use crate::octree::walk::region::Test;
use crate::simd::{LANES, apart_if, bits, is_rare};

/// For each leaf, a bit for each item.
#[derive(Clone, Default)]
pub(super) struct Sifted(Vec<u32>);

impl Sifted {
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
                self.sift::<S, BOXES, LENS>(simd, sides.others, nearby.leaves(), search)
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
        view: View<'_>,
        leaves: impl ExactSizeIterator<Item = Range<u32>> + Clone,
        (vicinity, after, several): (Vicinity<LENS>, Option<u32>, bool),
    ) -> bool {
        let near = vicinity.near;
        let is_plain = !LENS || vicinity.is_plain::<BOXES>();
        grow(&mut self.0, leaves.len());
        let items = Items::<BOXES>::new(view.layout, view.mask);
        let (reach, all) = (near.reach(), mask32x16::splat(simd, true));
        for (leaf, passed) in leaves.clone().zip(&mut self.0) {
            let mut lanes = 0;
            if is_plain {
                for (half, boxes) in [0, LANES]
                    .into_iter()
                    .zip(&items.leaf_boxes(simd, leaf.start))
                {
                    // An overlap test takes a third of the steps of a gap, and adds few candidates.
                    let keep = match BOXES {
                        true => reach.touches(boxes, all),
                        false if LENS => near.holds(&vicinity.lens.cores(boxes), all),
                        false => near.holds(boxes, all),
                    };
                    lanes |= bits(keep) << half;
                }
            } else {
                for (half, block) in [0, LANES].into_iter().zip(&items.leaf(simd, leaf.clone())) {
                    let (keep, is_ambiguous) = vicinity.sift::<S, BOXES>(block);
                    if is_ambiguous && several {
                        return false;
                    }
                    lanes |= bits(keep) << half;
                }
            }
            *passed = lanes & lowest(leaf.end - leaf.start);
            if let Some(after) = after {
                *passed &= !lowest((after + 1).saturating_sub(leaf.start).min(LEAF as u32));
            }
        }
        if is_plain && (view.mask.is_some() || view.layout.dead.count() > 0) {
            for (leaf, passed) in leaves.clone().zip(&mut self.0) {
                let [low, high] = items.leaf(simd, leaf);
                *passed &= bits(low.live) | bits(high.live) << LANES;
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
        leaves.zip(&self.0).map(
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
