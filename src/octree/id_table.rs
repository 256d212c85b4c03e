//! Finds items by a small integer in their id, such as an entity's index.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::layout::{NONE, bytes};

/// A chained hash table from numbers to positions. Dense numbers are their own hash, so a pass
/// in hecs order reads it in sequence.
#[derive(Default)]
pub(crate) struct IdTable {
    buckets: Vec<AtomicU32>,
    /// The next position in the same bucket. Empty until two share one.
    next: Vec<u32>,
    dense: bool,
}

impl IdTable {
    /// Empties the table for `count` numbers, none above `largest`.
    pub fn reset(&mut self, count: usize, largest: u32) {
        self.dense = (largest as usize) < 2 * count;
        let buckets = if self.dense {
            largest as usize + 1
        } else {
            count + 1
        };
        self.buckets.clear();
        self.buckets.reserve_exact(buckets);
        self.buckets.resize_with(buckets, || AtomicU32::new(NONE));
        self.next.clear();
    }

    /// Adds `(position, number)` pairs. Lookups return them in the reverse order.
    pub fn extend(&mut self, pairs: impl Iterator<Item = (u32, u32)>) {
        pairs.for_each(|(position, number)| {
            let bucket = self.bucket(number);
            let earlier = std::mem::replace(self.buckets[bucket].get_mut(), position);
            if earlier != NONE {
                let position = position as usize;
                self.next.resize(self.next.len().max(position + 1), NONE);
                self.next[position] = earlier;
            }
        });
    }

    /// Whether distinct numbers get distinct buckets.
    pub fn is_dense(&self) -> bool {
        self.dense
    }

    /// [`extend`](Self::extend) in parallel, for a dense table and distinct numbers.
    pub fn par_extend(&mut self, pairs: impl ParallelIterator<Item = (u32, u32)>) {
        let buckets = &self.buckets[..];
        pairs.for_each(|(position, number)| buckets[number as usize].store(position, Relaxed));
    }

    /// Every position that may have this number.
    #[inline]
    pub fn candidates(&self, number: u32) -> impl Iterator<Item = u32> {
        let first = self.buckets.get(self.bucket(number));
        let mut position = first.map_or(NONE, |first| first.load(Relaxed));
        std::iter::from_fn(move || {
            let found = (position != NONE).then_some(position)?;
            position = *self.next.get(found as usize).unwrap_or(&NONE);
            Some(found)
        })
    }

    pub(super) fn heap_size(&self) -> usize {
        bytes(&self.buckets) + bytes(&self.next)
    }

    #[inline]
    fn bucket(&self, number: u32) -> usize {
        if self.dense {
            return number as usize;
        }
        let hash = number.wrapping_mul(0x9e37_79b9);
        ((u64::from(hash) * self.buckets.len() as u64) >> 32) as usize
    }
}
