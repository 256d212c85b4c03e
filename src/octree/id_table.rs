//! Finds items by their ids.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::node::NONE;
use crate::memory::bytes;
use crate::pool::{share, survey};
use crate::recycle::Recycler;

/// Items in one parallel task.
const CHUNK: usize = 4096;

/// A chained hash table from ids to their positions in a list.
///
/// Most ids start with a small number of their own, such as an entity's index. Where those are
/// dense they serve as the hash, so nothing collides, and a pass in hecs's order reads the table
/// in sequence.
#[derive(Default)]
pub(crate) struct IdTable {
    buckets: Vec<AtomicU32>,
    /// The next position in the same bucket. Empty until two share one.
    next: Vec<u32>,
    dense: bool,
}

/// An id's first number, and a hash of all of it.
#[derive(Default)]
struct Digest {
    first: Option<u64>,
    hash: u64,
}

impl Digest {
    #[inline(always)]
    fn of(id: &impl Hash) -> (u64, u64) {
        let mut digest = Self::default();
        id.hash(&mut digest);
        (digest.first.unwrap_or(0), digest.finish())
    }
}

/// A quick hash, for ids.
#[inline(always)]
pub(crate) fn hash_of(id: &impl Hash) -> u64 {
    Digest::of(id).1
}

macro_rules! write_integers {
    ($($method:ident $type:ty),+) => {$(
        #[inline(always)]
        fn $method(&mut self, number: $type) {
            self.write_u64(number as u64);
        }
    )+};
}

impl Hasher for Digest {
    #[inline(always)]
    fn write_u64(&mut self, number: u64) {
        self.first.get_or_insert(number);
        let product =
            u128::from(self.hash ^ number ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        self.hash = (product >> 64) as u64 ^ product as u64;
    }

    write_integers!(write_u8 u8, write_u16 u16, write_u32 u32, write_usize usize);

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for word in bytes.chunks(8) {
            self.write_u64(
                word.iter()
                    .fold(0, |word, &byte| word << 8 | u64::from(byte)),
            );
        }
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.hash
    }
}

impl IdTable {
    /// Replaces the contents with the positions of `items`.
    pub fn fill<E, K: Hash + Eq>(&mut self, items: &[E], id: impl Fn(&E) -> &K) {
        let largest = items.iter().map(|item| Digest::of(id(item)).0).max();
        self.reset(items.len(), largest);
        if !self.link(items, &id) {
            self.reset(items.len(), None);
            self.link(items, &id);
        }
    }

    /// Returns false if dense numbers turn out to be shared by different ids.
    #[inline]
    fn link<E, K: Hash + Eq>(&mut self, items: &[E], id: impl Fn(&E) -> &K) -> bool {
        if !self.dense {
            self.next.resize(items.len(), NONE);
        }
        // Backwards, so that each chain runs forwards.
        for (position, item) in items.iter().enumerate().rev() {
            let bucket = self.bucket(id(item));
            let later = std::mem::replace(self.buckets[bucket].get_mut(), position as u32);
            if !self.dense {
                self.next[position] = later;
            } else if later != NONE {
                if id(&items[later as usize]) != id(item) {
                    return false;
                }
                self.next.resize(self.next.len().max(position + 1), NONE);
                self.next[position] = later;
            }
        }
        true
    }

    /// The table of `items`, filled in parallel if it is dense. It is `None` if two of them share
    /// an id or a dense number, which is not checked if they are `known_to_differ`.
    ///
    /// If no first number is above `likely_largest`, that saves a pass over the items. The table
    /// takes its memory from a `recycler`.
    pub fn of_distinct<E: Sync, K: Hash + Eq>(
        items: &[E],
        id: impl Fn(&E) -> &K + Sync,
        known_to_differ: bool,
        likely_largest: u64,
        recycler: &Recycler,
    ) -> Option<Self> {
        let mut table = Self {
            buckets: recycler.vector(1 + likely_largest.min(2 * items.len() as u64) as usize),
            ..Self::default()
        };
        let number = |item: &E| Digest::of(id(item)).0;
        let mut fill_dense = |largest| {
            table.reset(items.len(), largest);
            let buckets = &table.buckets[..];
            let store = |(position, item): (usize, &E)| {
                let bucket = buckets.get(number(item) as usize);
                bucket.map(|bucket| bucket.store(position as u32, Relaxed))
            };
            table.dense
                && all_chunks(items.len(), |chunk| {
                    chunk
                        .clone()
                        .zip(&items[chunk])
                        .try_for_each(store)
                        .is_some()
                })
        };
        let largest = || {
            let chunks: Vec<_> = items.chunks(CHUNK).collect();
            let one = |chunk: &&[E]| chunk.iter().map(number).fold(0, u64::max);
            survey(true, &chunks, one, (0, u64::max))
        };
        let is_filled = (likely_largest < 2 * items.len() as u64
            && fill_dense(Some(likely_largest)))
            || fill_dense(Some(largest()));
        if !is_filled {
            table.link(items, &id);
        }
        let is_found = |position| table.is_first(position, |at| id(&items[at]));
        (known_to_differ || all_chunks(items.len(), |mut chunk| chunk.all(is_found)))
            .then_some(table)
    }

    pub fn recycle(self, recycler: &Recycler) {
        drop(recycler.buffer(self.buckets));
    }

    /// Whether the `ids` that it was [filled](Self::fill) with all differ.
    pub fn are_distinct<K: Hash + Eq>(&self, ids: &[K]) -> bool {
        self.next.is_empty()
            || (0..ids.len()).all(|position| self.is_first(position, |at| &ids[at]))
    }

    /// Whether a search for the id at a position leads there first.
    #[inline]
    fn is_first<'a, K: Hash + Eq + 'a>(
        &self,
        position: usize,
        id: impl Fn(usize) -> &'a K,
    ) -> bool {
        let mut candidates = self.candidates(id(position));
        candidates.find(|&at| id(at as usize) == id(position)) == Some(position as u32)
    }

    /// Empties the table. It becomes dense if the `largest` first number is small enough.
    fn reset(&mut self, count: usize, largest: Option<u64>) {
        let largest = largest.filter(|&largest| largest < 2 * count as u64);
        self.dense = largest.is_some();
        let buckets = 1 + largest.map_or(2 * count, |largest| largest as usize);
        self.buckets.clear();
        crate::memory::resize(&mut self.buckets, buckets, || AtomicU32::new(NONE));
        self.next.clear();
    }

    /// Every position that may have this id, in order.
    #[inline]
    pub fn candidates<K: Hash>(&self, id: &K) -> impl Iterator<Item = u32> + use<'_, K> {
        let first = self.buckets.get(self.bucket(id));
        let mut position = first.map_or(NONE, |first| first.load(Relaxed));
        std::iter::from_fn(move || {
            let found = (position != NONE).then_some(position)?;
            position = *self.next.get(found as usize).unwrap_or(&NONE);
            Some(found)
        })
    }

    /// In a dense table, the position of the id with this first number. Otherwise, anything.
    #[inline]
    pub fn guess(&self, number: u32) -> u32 {
        (self.buckets.get(number as usize)).map_or(0, |position| position.load(Relaxed))
    }

    pub(super) fn heap_size(&self) -> usize {
        bytes(&self.buckets) + bytes(&self.next)
    }

    #[inline(always)]
    fn bucket(&self, id: &impl Hash) -> usize {
        let (first, hash) = Digest::of(id);
        if self.dense {
            return first.try_into().unwrap_or(usize::MAX);
        }
        ((u128::from(hash) * self.buckets.len() as u128) >> 64) as usize
    }
}

/// Whether every chunk of `0..len` passes a test, which runs in parallel.
fn all_chunks(len: usize, test: impl Fn(Range<usize>) -> bool + Sync) -> bool {
    let all = AtomicBool::new(true);
    share(true, (0..len).step_by(CHUNK), |_, first| {
        if all.load(Relaxed) && !test(first..len.min(first + CHUNK)) {
            all.store(false, Relaxed);
        }
    });
    all.into_inner()
}
