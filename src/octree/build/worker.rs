//! Each thread's buffers. They are small, and stay in its cache from task to task.

use std::sync::{Mutex, MutexGuard};

use super::nodes::Child;
use super::sort::Pending;
use super::staged::Staged;
use crate::memory::bytes;
use crate::octree::columns::InUse;
use crate::octree::node::LEAF;
use crate::pool::lock;

/// The most bins in one counting pass.
pub(super) const BINS: usize = 1024;

/// An item's key and row in one word, so that a counting pass moves it with one load.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry(u64);

impl Entry {
    #[inline(always)]
    pub fn new(key: u32, row: u32) -> Self {
        Self(u64::from(key) << 32 | u64::from(row))
    }

    #[inline(always)]
    pub fn key(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub fn row(self) -> u32 {
        self.0 as u32
    }

    /// The bits in which any two of the keys differ.
    #[inline(always)]
    pub fn differing_key_bits(entries: &[Self]) -> u32 {
        let first = entries[0].0;
        Self(
            entries
                .iter()
                .fold(0, |bits, entry| bits | (entry.0 ^ first)),
        )
        .key()
    }
}

#[repr(align(128))]
pub(super) struct Worker<K, T> {
    /// A copy of the items of the task in hand.
    pub items: Staged<K, T>,
    /// Where a chunk reads its items from while it orders them.
    pub spare: Staged<K, T>,
    /// A counting pass reads these, and writes `keys` and `rows`.
    pub entries: Vec<Entry>,
    pub keys: Vec<u32>,
    pub rows: Vec<u32>,
    /// A stack of the ends of the bins of every pass that the sort is inside.
    pub bin_ends: Vec<u16>,
    /// The open children of every half that the sort is inside.
    pub open: Vec<Child>,
    /// What is left of the task, the next on top. Recursion could go hundreds deep.
    pub pending: Vec<Pending>,
    /// The ids and rows of coincident items.
    pub pile: Vec<(K, u32)>,
}

impl<K, T> Worker<K, T> {
    /// Makes the sort's buffers long enough for `len` items, and for any leaf to load whole.
    pub fn make_room(&mut self, len: usize) {
        if self.keys.len() < len + LEAF {
            self.entries.resize(len + LEAF, Entry::default());
            self.keys.resize(len + LEAF, 0);
            self.rows.resize(len + LEAF, 0);
        }
    }
}

pub(super) struct Workers<K, T> {
    all: Vec<Mutex<Worker<K, T>>>,
    /// How many serve this phase: no more than it has work for, however many threads there are.
    ready: usize,
}

impl<K, T> Default for Workers<K, T> {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            ready: 0,
        }
    }
}

impl<K, T> Workers<K, T> {
    /// Readies `threads` workers for tasks of `len` items, so that which thread gets which task
    /// decides no allocation.
    pub fn prepare(&mut self, threads: usize, len: usize, in_use: InUse) {
        self.ready = threads;
        self.all.resize_with(threads.max(self.all.len()), || {
            Mutex::new(Worker {
                items: Staged::default(),
                spare: Staged::default(),
                entries: Vec::new(),
                keys: Vec::new(),
                rows: Vec::new(),
                bin_ends: Vec::with_capacity(if len > LEAF { 3 * BINS } else { 0 }),
                open: Vec::with_capacity(if len > LEAF { 128 } else { 1 }),
                pending: Vec::with_capacity(if len > LEAF { 32 } else { 0 }),
                pile: Vec::new(),
            })
        });
        let len = len.next_multiple_of(len.next_power_of_two().div_ceil(4));
        for worker in &self.all[..threads] {
            let mut worker = lock(worker);
            worker.items.reserve(len, in_use);
            worker.make_room(len);
        }
    }

    /// Gives the spare buffers room for a whole chunk.
    pub fn prepare_spares(&mut self, chunk_len: usize, in_use: InUse) {
        for worker in &self.all[..self.ready] {
            lock(worker).spare.reserve(chunk_len, in_use);
        }
    }

    /// The worker of the thread with this number, or any that is free. Do not call into rayon while holding it.
    pub fn mine(&self, thread: usize) -> MutexGuard<'_, Worker<K, T>> {
        let own = thread % self.ready;
        let mut in_turn = self.all[own..self.ready].iter().chain(&self.all[..own]);
        (in_turn.find_map(|worker| worker.try_lock().ok())).unwrap_or_else(|| lock(&self.all[own]))
    }

    pub fn heap_size(&self) -> usize {
        let each = self.all.iter().map(lock).map(|worker| {
            let sort = bytes(&worker.entries) + bytes(&worker.keys) + bytes(&worker.rows);
            worker.items.heap_size()
                + worker.spare.heap_size()
                + sort
                + bytes(&worker.bin_ends)
                + bytes(&worker.open)
                + bytes(&worker.pending)
                + bytes(&worker.pile)
        });
        bytes(&self.all) + each.sum::<usize>()
    }
}
