//! The slots of items that have been removed or replaced, until their part is built again.

use std::ops::Range;

use bitvec::vec::BitVec;

use crate::simd::ones;

/// Bits beyond the last slot, so that a leaf's bits load as two whole words.
const PADDING: usize = 96;

/// A set of slots.
#[derive(Clone, Default)]
pub(super) struct DeadSlots {
    /// Empty until the first item dies.
    bits: BitVec<u32>,
    count: usize,
}

/// The same set, as vector code reads it.
#[derive(Clone, Copy)]
pub(super) struct DeadWords<'a>(&'a [u32]);

impl DeadSlots {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Adds a live slot, of a tree with this many `slots`.
    #[inline]
    pub fn insert(&mut self, slot: u32, slots: usize) {
        if self.bits.is_empty() {
            self.bits.resize(slots + PADDING, false);
        }
        self.bits.set(slot as usize, true);
        self.count += 1;
    }

    #[inline(always)]
    pub fn contains(&self, slot: u32) -> bool {
        self.words()
            .is_some_and(|words| words.0[slot as usize / 32] >> (slot % 32) & 1 != 0)
    }

    /// `None` if no slot is dead.
    #[inline(always)]
    pub fn words(&self) -> Option<DeadWords<'_>> {
        (self.count > 0).then(|| DeadWords(self.bits.as_raw_slice()))
    }

    /// Those of `slots` that are not dead.
    #[inline(always)]
    pub fn live_in(&self, slots: Range<u32>) -> impl Iterator<Item = u32> {
        self.live_by_word(slots).flatten()
    }

    /// The same, up to 32 at a time, for a caller that needs plain loops.
    #[inline(always)]
    pub fn live_by_word(
        &self,
        slots: Range<u32>,
    ) -> impl Iterator<Item = impl Iterator<Item = u32>> {
        let (words, end) = (self.words(), slots.end);
        slots.step_by(32).map(move |first| {
            let inside = u32::MAX >> 32u32.saturating_sub(end - first);
            let live = inside & !words.map_or(0, |words| words.from(first));
            ones(live).map(move |bit| first + bit as u32)
        })
    }

    pub fn count_in(&self, slots: Range<u32>) -> usize {
        self.slice(slots).map_or(0, |bits| bits.count_ones())
    }

    pub fn any_in(&self, slots: Range<u32>) -> bool {
        self.slice(slots).is_some_and(|bits| bits.any())
    }

    pub fn all_in(&self, slots: Range<u32>) -> bool {
        self.slice(slots).is_some_and(|bits| bits.all())
    }

    fn slice(&self, slots: Range<u32>) -> Option<&bitvec::slice::BitSlice<u32>> {
        (self.count > 0).then(|| &self.bits[slots.start as usize..slots.end as usize])
    }

    /// Forgets the slots from `first` on.
    pub fn truncate(&mut self, first: usize) {
        if first == 0 {
            self.bits.clear();
            self.count = 0;
        } else if self.count > 0 {
            self.count -= self.bits[first..].count_ones();
            self.bits[first..].fill(false);
        }
    }

    /// Makes room for a tree with this many `slots`.
    #[inline]
    pub fn cover(&mut self, slots: usize) {
        if !self.bits.is_empty() && self.bits.len() < slots + PADDING {
            self.bits.resize(slots + 4 * PADDING, false);
        }
    }

    pub fn heap_size(&self) -> usize {
        self.bits.capacity() / 8
    }

    pub fn shrink_to_fit(&mut self) {
        self.bits.shrink_to_fit();
    }
}

impl DeadWords<'_> {
    /// A bit for each of the 32 slots from `first` on.
    #[inline(always)]
    pub fn from(self, first: u32) -> u32 {
        let words = &self.0[first as usize / 32..][..2];
        ((u64::from(words[1]) << 32 | u64::from(words[0])) >> (first % 32)) as u32
    }
}
