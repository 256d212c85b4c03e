//! The k nearest items so far. Of equally distant ones the first seen stays, or in `Many` the
//! lowest slot among those that got in.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::distance::{Distance, Distances, Found, StoredDistances};
use crate::octree::node::{LEAF, NONE};
use crate::simd::{LANES, bits, ones};

/// The distances to the items of one leaf.
pub(super) struct LeafDistances<S: Simd> {
    pub first_slot: u32,
    pub halves: [Distances<S>; LEAF / LANES],
}

impl<S: Simd> LeafDistances<S> {
    /// A bit for each item closer than `bound`.
    #[inline(always)]
    pub fn below(&self, bound: Distance) -> u32 {
        let [low, high] = self.halves;
        bits(low.below(bound)) | bits(high.below(bound)) << LANES
    }

    /// The distance and slot of each item closer than `bound`.
    #[inline(always)]
    fn each_below(&self, bound: Distance, mut visit: impl FnMut(Distance, u32)) {
        let stored = [self.halves[0].store(), self.halves[1].store()];
        for item in ones(self.below(bound)) {
            visit(
                stored[item / LANES % 2].get(item),
                self.first_slot + item as u32,
            );
        }
    }
}

pub(super) trait Best {
    /// Whether this is asked for often enough to be worth a kernel for points.
    const COMMON: bool;
    /// Whether the answer usually lies in several leaves.
    const SPANS_LEAVES: bool = true;

    /// Only distances below this can still get in.
    fn bound(&self) -> Distance;
    /// Takes in those of a leaf's items that are near enough.
    fn add<S: Simd>(&mut self, simd: S, leaf: &LeafDistances<S>);
}

/// The one nearest.
pub(super) struct One {
    /// The bound, until something is found.
    distance: Distance,
    slot: u32,
}

impl One {
    #[inline(always)]
    pub fn new(bound: Distance) -> Self {
        Self {
            distance: bound,
            slot: NONE,
        }
    }

    #[inline(always)]
    pub fn found(&self) -> Option<(u32, Distance)> {
        (self.slot != NONE).then_some((self.slot, self.distance))
    }
}

impl Best for One {
    const COMMON: bool = true;
    const SPANS_LEAVES: bool = false;

    #[inline(always)]
    fn bound(&self) -> Distance {
        self.distance
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, _: S, leaf: &LeafDistances<S>) {
        let least = leaf.halves[0].min(leaf.halves[1]).least();
        let slot = leaf.first_slot + leaf.below(least.next()).trailing_zeros();
        self.slot = std::hint::select_unpredictable(least < self.distance, slot, self.slot);
        self.distance = self.distance.min(least);
    }
}

/// Up to `N` vectors' worth, kept sorted in registers. Unused lanes hold the first bound.
#[repr(C, align(64))]
pub(super) struct Few<const N: usize> {
    pub distances: [StoredDistances; N],
    pub slots: [[u32; LANES]; N],
    pub k: usize,
}

impl<const N: usize> Few<N> {
    #[inline(always)]
    pub fn new(k: usize, bound: Distance) -> Self {
        Self {
            distances: [StoredDistances::splat(bound); N],
            slots: [[0; LANES]; N],
            k,
        }
    }
}

impl<const N: usize> Best for Few<N> {
    const COMMON: bool = N == 1;

    #[inline(always)]
    fn bound(&self) -> Distance {
        self.distances[N - 1].get(self.k - 1)
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, leaf: &LeafDistances<S>) {
        let mut distances = [Distances::splat(simd, Distance::ZERO); N];
        let mut slots = [u32x16::splat(simd, 0); N];
        for vector in 0..N {
            distances[vector] = self.distances[vector].load(simd);
            slots[vector] = self.slots[vector].simd_into(simd);
        }
        leaf.each_below(
            self.bound(),
            #[inline(always)]
            |distance, slot| {
                let (distance, slot) =
                    (Distances::splat(simd, distance), u32x16::splat(simd, slot));
                // Each lane takes the new item, takes the one from the lane before, or keeps its own.
                let mut earlier = (distance, slot);
                for (kept, kept_slots) in distances.iter_mut().zip(&mut slots) {
                    let before = kept.shifted(earlier.0);
                    let slots_before = earlier.1.slide::<{ LANES - 1 }>(*kept_slots);
                    earlier = (*kept, *kept_slots);
                    let incoming = distance.below_each(before).select(slots_before, slot);
                    *kept_slots = distance.below_each(*kept).select(incoming, *kept_slots);
                    *kept = kept.min(before.max(distance));
                }
            },
        );
        for vector in 0..N {
            self.distances[vector] = distances[vector].store();
            self.slots[vector] = slots[vector].into();
        }
    }
}

/// Any number. It gathers up to twice `k`, then keeps the better half.
pub(super) struct Many {
    items: Vec<Found>,
    k: usize,
    bound: Distance,
}

impl Many {
    pub fn new(k: usize, bound: Distance) -> Self {
        Self {
            items: Vec::with_capacity(k.min(512) * 2 + LEAF),
            k,
            bound,
        }
    }

    pub fn into_sorted(mut self) -> Vec<Found> {
        self.trim();
        self.items.sort_unstable();
        self.items
    }

    fn trim(&mut self) {
        if self.items.len() >= self.k {
            self.bound = self.items.select_nth_unstable(self.k - 1).1.distance();
            self.items.truncate(self.k);
        }
    }
}

impl Best for Many {
    const COMMON: bool = false;

    #[inline(always)]
    fn bound(&self) -> Distance {
        self.bound
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, _: S, leaf: &LeafDistances<S>) {
        let had_enough = self.items.len() >= self.k;
        leaf.each_below(
            self.bound,
            #[inline(always)]
            |distance, slot| self.items.push(Found::new(distance, slot)),
        );
        if !had_enough || self.items.len() / 2 >= self.k {
            self.trim();
        }
    }
}
