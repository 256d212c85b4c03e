//! Which items of some leaves are near a box, as bits.
//!
//! Testing a vector and packing its survivors in one loop makes a chain of some 40 cycles, and the
//! CPU cannot overlap enough of those. As two loops, the work takes a quarter less time.

use std::ops::Range;

use fearless_simd::mask32x16;
use fearless_simd::prelude::*;

use crate::memory::grow;
use crate::octree::blocks::Items;
use crate::octree::node::LEAF;
use crate::octree::walk::View;
use crate::octree::walk::region::{Near, Test};
use crate::simd::{LANES, bits};

/// For each leaf, a bit for each item.
#[derive(Clone, Default)]
pub(super) struct Sifted(Vec<u32>);

impl Sifted {
    /// Yields each leaf with the lanes of its halves that may be `near`, and are in later slots
    /// than `after`.
    #[inline(always)]
    pub fn sift<S: Simd, const BOXES: bool>(
        &mut self,
        simd: S,
        view: View<'_>,
        leaves: impl ExactSizeIterator<Item = Range<u32>> + Clone,
        (near, after): (Near, Option<u32>),
    ) -> impl Iterator<Item = (Range<u32>, [mask32x16<S>; 2])> {
        grow(&mut self.0, leaves.len());
        let items = Items::<BOXES>::new(view.layout, view.mask);
        let (reach, all) = (near.reach(), mask32x16::splat(simd, true));
        for (leaf, passed) in leaves.clone().zip(&mut self.0) {
            let mut lanes = 0;
            for (half, boxes) in [0, LANES]
                .into_iter()
                .zip(&items.leaf_boxes(simd, leaf.start))
            {
                // An overlap test takes a third of the steps of a gap, and adds few candidates.
                let keep = match BOXES {
                    true => reach.touches(boxes, all),
                    false => near.holds(boxes, all),
                };
                lanes |= bits(keep) << half;
            }
            *passed = lanes & lowest(leaf.end - leaf.start);
            if let Some(after) = after {
                *passed &= !lowest((after + 1).saturating_sub(leaf.start).min(LEAF as u32));
            }
        }
        if view.mask.is_some() || view.layout.dead.count() > 0 {
            for (leaf, passed) in leaves.clone().zip(&mut self.0) {
                let [low, high] = items.leaf(simd, leaf);
                *passed &= bits(low.live) | bits(high.live) << LANES;
            }
        }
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
