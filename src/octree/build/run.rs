//! A run of items on their way to their slots, and what every task of one build shares.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use fearless_simd::Level;
use glam::{Vec3, Vec3A};

use super::columns::{Columns, take_front};
use super::nodes::{Child, Nodes};
use super::stage::{Chunk, locate};
use crate::octree::frame::Frame;
use crate::octree::layout::bytes;
use crate::prefetch::prefetch;
use crate::shape::Aabb;
use crate::simd::LANES;

/// `key << 32 | row`. Relaxed stores let threads scatter into one array in safe code, and cost
/// the same as plain ones.
pub(super) type Entry = AtomicU64;

#[inline(always)]
pub(super) fn pack(key: u32, row: u32) -> u64 {
    u64::from(key) << 32 | u64::from(row)
}

#[inline(always)]
pub(super) fn unpack(entry: &mut Entry) -> (u32, u32) {
    let entry = *entry.get_mut();
    ((entry >> 32) as u32, entry as u32)
}

/// Items for each counter that a parallel pass may use.
pub(super) const ITEMS_PER_COUNTER: usize = 4;

/// The same stretch of the sort's buffers and of the columns. Radix passes go back and forth
/// between `entries` and the pair `keys` and `rows`.
pub(super) struct Run<'a, K, T> {
    pub entries: &'a mut [Entry],
    pub keys: &'a mut [u32],
    pub rows: &'a mut [u32],
    pub counters: &'a mut [u32],
    pub columns: Columns<'a, K, T>,
}

impl<K: Copy, T: Copy> Run<'_, K, T> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn take_front(&mut self, len: usize) -> Self {
        Self {
            entries: take_front(&mut self.entries, len),
            keys: take_front(&mut self.keys, len),
            rows: take_front(&mut self.rows, len),
            counters: take_front(&mut self.counters, len / ITEMS_PER_COUNTER),
            columns: self.columns.take_front(len),
        }
    }
}

/// One thread's buffers.
#[repr(align(128))]
pub(super) struct Worker<K> {
    /// The open children of every half that the sort is inside.
    pub open: Vec<Child>,
    /// The ids and rows of coincident items.
    pub pile: Vec<(K, u32)>,
}

impl<K> Worker<K> {
    pub fn new() -> Self {
        Self {
            open: Vec::with_capacity(128),
            pile: Vec::new(),
        }
    }

    pub fn heap_size(&self) -> usize {
        bytes(&self.open) + bytes(&self.pile)
    }
}

pub(super) struct Build<'a, K, T> {
    pub level: Level,
    pub chunks: &'a [Chunk<K, T>],
    pub nodes: Nodes<'a>,
    pub workers: &'a [Mutex<Worker<K>>],
    /// The longest run that one thread sorts.
    pub serial_limit: usize,
}

impl<K: Copy, T: Copy> Build<'_, K, T> {
    #[inline(always)]
    pub fn id(&self, row: u32) -> K {
        let (chunk, place) = locate(self.chunks, row);
        chunk.records[place].id
    }

    #[inline(always)]
    fn center(&self, row: u32) -> Vec3 {
        let (chunk, place) = locate(self.chunks, row);
        chunk.center(place)
    }

    #[inline(always)]
    pub fn prefetch(&self, rows: &[u32]) {
        for &row in rows {
            let (chunk, place) = locate(self.chunks, row);
            prefetch(&chunk.records, place);
        }
    }

    /// Copies out the entries' rows, and returns the bounds of their centres.
    pub fn measure(&self, entries: &mut [Entry], rows: &mut [u32]) -> Aabb {
        let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        for (entry, row) in entries.iter_mut().zip(rows) {
            *row = unpack(entry).1;
            let center = self.center(*row).into();
            (min, max) = (min.min(center), max.max(center));
        }
        let (min, max) = (min.into(), max.into());
        Aabb { min, max }
    }

    /// The key of each row.
    pub fn key(&self, frame: &Frame, rows: &[u32], keys: &mut [u32]) {
        const BLOCK: usize = 8 * LANES;
        let [mut x, mut y, mut z] = [[0.0; BLOCK]; 3];
        let mut block = [0; BLOCK];
        for (rows, keys) in rows.chunks(BLOCK).zip(keys.chunks_mut(BLOCK)) {
            for (i, &row) in (0..BLOCK).zip(rows) {
                [x[i], y[i], z[i]] = self.center(row).to_array();
            }
            let vectors = rows.len().next_multiple_of(LANES);
            frame.keys(self.level, [&x, &y, &z], &mut block[..vectors]);
            keys.copy_from_slice(&block[..rows.len()]);
        }
    }
}
