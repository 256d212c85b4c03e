//! Sets and lists of entities, by slot.
//!
//! These work on the words under bitvec. Its own loads and stores of 16 bits would take a fifth of
//! the time in a crowded room.

use std::ops::Range;

use bitvec::prelude::*;
use fearless_simd::{Level, mask32x16, prelude::*};

use crate::memory::grow;
use crate::simd::{LANES, append, counting_from, dispatch};

const WORD: u32 = usize::BITS;

/// Some of the 16 entities from the slot `first` on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub first: u32,
    /// A bit for each.
    pub lanes: u32,
}

impl Block {
    /// The first 16 of some slots.
    #[inline(always)]
    pub fn of(Range { start, end }: Range<u32>) -> Self {
        let lanes = !(u32::MAX << (end - start).min(LANES as u32));
        Self {
            first: start,
            lanes,
        }
    }

    /// Adds blocks for a run of slots.
    #[inline(always)]
    pub fn push_run(blocks: &mut Vec<Self>, Range { mut start, end }: Range<u32>) {
        while start < end {
            blocks.push(Self::of(start..end));
            start += LANES as u32;
        }
    }
}

/// Keeps the entities of `$blocks` whose bits `$test` sets, and drops the blocks that empties. A
/// closure might not be inlined, and would then lose the vector instructions.
macro_rules! narrow {
    ($simd:ident, $entities:expr, $blocks:ident, |$boxes:ident| $test:expr) => {
        let (entities, all, mut kept) = ($entities.hoisted(), &mut $blocks[..], 0);
        for i in 0..all.len() {
            let Block { first, lanes } = all[i];
            let $boxes = entities.boxes($simd, first);
            let lanes = lanes & $test;
            all[kept] = Block { first, lanes };
            kept += usize::from(lanes != 0);
        }
        $blocks.truncate(kept);
    };
}
pub(super) use narrow;

/// A set that costs what it holds to list and to clear.
#[derive(Clone, Debug, Default)]
pub(super) struct SlotSet {
    /// With a spare word, since a block may straddle two.
    bits: BitVec,
    /// The first `used` are the numbers of the words that are not zero.
    words: Vec<u32>,
    used: usize,
}

impl SlotSet {
    /// Empties the set, for slots below `limit`.
    #[inline]
    pub fn reset(&mut self, limit: usize) {
        let bits = self.bits.as_raw_mut_slice();
        for &word in &self.words[..std::mem::take(&mut self.used)] {
            bits[word as usize] = 0;
        }
        if self.bits.len() != limit + WORD as usize {
            self.bits.resize(limit + WORD as usize, false);
            self.bits.set_uninitialized(false);
            self.words.resize(self.bits.as_raw_slice().len() + 1, 0);
        }
    }

    #[inline]
    pub fn insert(&mut self, blocks: &[Block]) {
        self.insert_words(|insert| {
            for &Block { first, lanes } in blocks {
                let both = u128::from(lanes) << (first % WORD);
                insert.word(first / WORD, both as usize);
                insert.word(first / WORD + 1, (both >> WORD) as usize);
            }
        });
    }

    #[inline(always)]
    pub fn insert_run(&mut self, Range { mut start, end }: Range<u32>) {
        self.insert_words(|insert| {
            while start < end {
                let count = (WORD - start % WORD).min(end - start);
                insert.word(start / WORD, usize::MAX >> (WORD - count) << (start % WORD));
                start += count;
            }
        });
    }

    #[inline(always)]
    fn insert_words(&mut self, work: impl FnOnce(&mut Insert)) {
        let (bits, words, used) = (self.bits.as_raw_mut_slice(), &mut self.words[..], self.used);
        let mut insert = Insert { bits, words, used };
        work(&mut insert);
        self.used = insert.used;
    }

    /// Which of the 16 entities from the slot `first` on it holds.
    #[inline(always)]
    pub fn lanes(&self, first: u32) -> u32 {
        let words = self.bits.as_raw_slice();
        let [low, high] = [0, 1].map(|next| words[(first / WORD + next) as usize] as u128);
        ((low | high << WORD) >> (first % WORD)) as u16 as u32
    }

    /// A bit for each slot.
    pub fn bits(&self) -> &BitSlice {
        &self.bits[..self.bits.len().saturating_sub(WORD as usize)]
    }
}

/// A [`SlotSet`] in locals, which stay in registers.
struct Insert<'a> {
    bits: &'a mut [usize],
    words: &'a mut [u32],
    used: usize,
}

impl Insert<'_> {
    #[inline(always)]
    fn word(&mut self, number: u32, bits: usize) {
        let word = &mut self.bits[number as usize];
        // Whether the word is new is hard to predict.
        self.words[self.used] = number;
        self.used += usize::from((*word == 0) & (bits != 0));
        *word |= bits;
    }
}

/// Lists of slots, end to end.
#[derive(Clone, Debug, Default)]
pub(super) struct SlotLists {
    /// Longer than `len`, to take whole vectors.
    slots: Vec<u32>,
    len: usize,
}

impl SlotLists {
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Lists those of `set` that are in either of `among`, and returns where the list is.
    pub fn push(&mut self, level: Level, set: &SlotSet, among: [&SlotSet; 2]) -> Range<usize> {
        let start = self.len;
        let room = start + set.used * WORD as usize;
        grow(&mut self.slots, room);
        let slots = &mut self.slots[..];
        let [own, first, second] = [set, among[0], among[1]].map(|set| set.bits.as_raw_slice());
        self.len = dispatch!(level, simd => {
            let mut len = start;
            for &number in &set.words[..set.used] {
                let at = number as usize;
                let word = own[at] & (first[at] | second[at]);
                for offset in (0..WORD).step_by(LANES) {
                    let lanes = mask32x16::from_bitmask(simd, (word >> offset) as u16 as u64);
                    len = append(slots, len, counting_from(simd, number * WORD + offset), lanes);
                }
            }
            len
        });
        start..self.len
    }

    /// All the lists.
    #[inline]
    pub fn slots(&self) -> &[u32] {
        &self.slots[..self.len]
    }
}
