//! Finds items by a small integer in their id, such as an entity's index.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::node::NONE;
use crate::memory::bytes;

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
    /// Replaces the contents with the positions of `items`.
    pub fn fill<E>(&mut self, items: &[E], number: impl Fn(&E) -> u32) {
        self.reset(items.len(), items.iter().map(&number).max());
        // Backwards, so that each chain runs forwards.
        for (position, item) in items.iter().enumerate().rev() {
            let bucket = self.bucket(number(item));
            let later = std::mem::replace(self.buckets[bucket].get_mut(), position as u32);
            if later != NONE {
                self.next.resize(self.next.len().max(position + 1), NONE);
                self.next[position] = later;
            }
        }
    }

    /// The table of `items` whose numbers all differ, filled in parallel if they are dense.
    pub fn of_distinct<E: Sync>(items: &[E], number: impl Fn(&E) -> u32 + Sync) -> Self {
        let mut table = Self::default();
        table.reset(items.len(), items.par_iter().map(&number).max());
        if table.dense {
            let buckets = &table.buckets[..];
            items.par_iter().enumerate().for_each(|(position, item)| {
                buckets[number(item) as usize].store(position as u32, Relaxed);
            });
        } else {
            table.fill(items, number);
        }
        table
    }

    fn reset(&mut self, count: usize, largest: Option<u32>) {
        let largest = largest.unwrap_or(0) as usize;
        self.dense = largest < 2 * count;
        let buckets = 1 + if self.dense { largest } else { count };
        self.buckets.clear();
        self.buckets.reserve_exact(buckets);
        self.buckets.resize_with(buckets, || AtomicU32::new(NONE));
        self.next.clear();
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
