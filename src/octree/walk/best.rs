//! The k nearest items so far. Of equally distant ones the first offered stays, or in `Many` the
//! lowest slot among those that got in.

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, u32x16};

use crate::octree::layout::LEAF;
use crate::simd::{LANES, ones};

/// The most items that a search keeps without allocating.
pub(in crate::octree) const INLINE: usize = 2 * LANES;

/// One leaf's distances, as bits.
pub(super) struct Offer<S: Simd> {
    pub first_slot: u32,
    pub distances: [i32x16<S>; LEAF / LANES],
}

impl<S: Simd> Offer<S> {
    /// A bit for each item closer than `bound`.
    #[inline(always)]
    pub fn below(&self, bound: i32) -> u32 {
        let [low, high] = self.distances;
        crate::simd::bits(low.simd_lt(bound)) | crate::simd::bits(high.simd_lt(bound)) << LANES
    }

    #[inline(always)]
    pub fn to_array(&self) -> [i32; LEAF] {
        let mut distances = [0; LEAF];
        self.distances[0].store_slice(&mut distances[..LANES]);
        self.distances[1].store_slice(&mut distances[LANES..]);
        distances
    }
}

pub(super) trait Best {
    /// Whether the usual question is worth a kernel of its own. Each one costs build time.
    const COMMON: bool;
    /// Whether the answer usually lies in several leaves.
    const SPANS_LEAVES: bool = true;

    /// Only distances below this can still get in.
    fn bound(&self) -> i32;
    fn offer<S: Simd>(&mut self, simd: S, offer: &Offer<S>);
}

/// The one nearest. Its distance starts as the bound.
pub(super) struct One {
    pub distance: i32,
    pub slot: u32,
}

impl Best for One {
    const COMMON: bool = true;
    const SPANS_LEAVES: bool = false;

    #[inline(always)]
    fn bound(&self) -> i32 {
        self.distance
    }

    #[inline(always)]
    fn offer<S: Simd>(&mut self, _: S, offer: &Offer<S>) {
        let least = offer.distances[0].min(offer.distances[1]).reduce_min();
        let slot = offer.first_slot + offer.below(least.saturating_add(1)).trailing_zeros();
        self.slot = std::hint::select_unpredictable(least < self.distance, slot, self.slot);
        self.distance = self.distance.min(least);
    }
}

/// Up to `N` vectors' worth, kept sorted in registers. Unused lanes hold the first bound.
#[repr(C, align(64))]
pub(super) struct Few<const N: usize> {
    pub distances: [[i32; LANES]; N],
    pub slots: [[u32; LANES]; N],
    pub k: usize,
}

impl<const N: usize> Few<N> {
    #[inline(always)]
    pub fn new(k: usize, bound: i32) -> Self {
        Self {
            distances: [[bound; LANES]; N],
            slots: [[0; LANES]; N],
            k,
        }
    }
}

impl<const N: usize> Best for Few<N> {
    const COMMON: bool = N == 1;

    #[inline(always)]
    fn bound(&self) -> i32 {
        self.distances[N - 1][(self.k - 1) % LANES]
    }

    #[inline(always)]
    fn offer<S: Simd>(&mut self, simd: S, offer: &Offer<S>) {
        let mut distances = [i32x16::splat(simd, 0); N];
        let mut slots = [u32x16::splat(simd, 0); N];
        for vector in 0..N {
            distances[vector] = self.distances[vector].simd_into(simd);
            slots[vector] = self.slots[vector].simd_into(simd);
        }
        let offered = offer.to_array();
        for item in ones(offer.below(self.bound())) {
            let distance = i32x16::splat(simd, offered[item % LEAF]);
            let slot = u32x16::splat(simd, offer.first_slot + item as u32);
            // Each lane takes the new item, takes the one from the lane before, or keeps its own.
            let mut earlier = (distance, slot);
            for (kept, kept_slots) in distances.iter_mut().zip(&mut slots) {
                let before = earlier.0.slide::<{ LANES - 1 }>(*kept);
                let slots_before = earlier.1.slide::<{ LANES - 1 }>(*kept_slots);
                earlier = (*kept, *kept_slots);
                let incoming = before.simd_gt(distance).select(slots_before, slot);
                *kept_slots = kept.simd_gt(distance).select(incoming, *kept_slots);
                *kept = (*kept).min(before.max(distance));
            }
        }
        for vector in 0..N {
            (self.distances[vector], self.slots[vector]) =
                (distances[vector].into(), slots[vector].into());
        }
    }
}

/// Any number. It gathers up to twice `k`, then keeps the better half.
pub(super) struct Many {
    /// `distance << 32 | slot`.
    items: Vec<u64>,
    k: usize,
    bound: i32,
}

impl Many {
    pub fn new(k: usize, bound: i32) -> Self {
        Self {
            items: Vec::with_capacity(k.min(512) * 2 + LEAF),
            k,
            bound,
        }
    }

    pub fn into_sorted(mut self) -> Vec<u64> {
        self.trim();
        self.items.sort_unstable();
        self.items
    }

    fn trim(&mut self) {
        if self.items.len() >= self.k {
            self.bound = (*self.items.select_nth_unstable(self.k - 1).1 >> 32) as i32;
            self.items.truncate(self.k);
        }
    }
}

impl Best for Many {
    const COMMON: bool = false;

    #[inline(always)]
    fn bound(&self) -> i32 {
        self.bound
    }

    #[inline(always)]
    fn offer<S: Simd>(&mut self, _: S, offer: &Offer<S>) {
        let offered = offer.to_array();
        let had_enough = self.items.len() >= self.k;
        for item in ones(offer.below(self.bound)) {
            let slot = offer.first_slot + item as u32;
            self.items
                .push((offered[item % LEAF] as u64) << 32 | u64::from(slot));
        }
        if !had_enough || self.items.len() / 2 >= self.k {
            self.trim();
        }
    }
}
