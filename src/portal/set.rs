//! Sets of small numbers that cost what they hold to read and to clear.

use bitvec::prelude::*;

/// Sectors, portals or lights, by number.
#[derive(Clone, Debug, Default)]
pub(super) struct Set {
    bits: BitVec,
    members: Vec<u32>,
}

impl Set {
    #[inline]
    pub fn clear(&mut self) {
        for member in self.members.drain(..) {
            self.bits.set(member as usize, false);
        }
    }

    /// Empties the set, and gives it exactly `len` bits.
    #[inline]
    pub fn reset(&mut self, len: usize) {
        self.clear();
        self.bits.resize(len, false);
    }

    /// Whether it is new.
    #[inline]
    pub fn insert(&mut self, number: u32) -> bool {
        if self.bits.len() <= number as usize {
            self.bits.resize(number as usize + 1, false);
        }
        let is_new = !self.bits.replace(number as usize, true);
        if is_new {
            self.members.push(number);
        }
        is_new
    }

    #[inline]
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
