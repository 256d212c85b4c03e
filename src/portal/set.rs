//! Sets of small numbers that cost what they hold to read and to clear.

use bitvec::prelude::*;

#[derive(Clone, Debug, Default)]
pub(super) struct Set {
    bits: BitVec,
    members: Vec<u32>,
}

impl Set {
    /// Empties the set, for numbers below `limit`.
    #[inline]
    pub fn reset(&mut self, limit: usize) {
        let words = self.bits.as_raw_mut_slice();
        for member in self.members.drain(..) {
            words[locate(member).0] = 0;
        }
        if self.bits.len() != limit {
            self.bits.resize(limit, false);
        }
    }

    /// Whether it is new.
    #[inline(always)]
    pub fn insert(&mut self, number: u32) -> bool {
        let (word, bit) = locate(number);
        let word = &mut self.bits.as_raw_mut_slice()[word];
        let new = *word & bit == 0;
        *word |= bit;
        if new {
            self.members.push(number);
        }
        new
    }

    #[inline(always)]
    pub fn contains(&self, number: usize) -> bool {
        self.bits.get(number).is_some_and(|bit| *bit)
    }

    /// In the order of insertion.
    #[inline]
    pub fn members(&self) -> &[u32] {
        &self.members
    }

    pub fn bits(&self) -> &BitSlice {
        &self.bits
    }
}

#[inline(always)]
fn locate(number: u32) -> (usize, usize) {
    ((number / usize::BITS) as usize, 1 << (number % usize::BITS))
}
