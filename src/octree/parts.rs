//! The parts of a tree that has changed since its rebuild, and finding an id among them.
//!
//! A rebuild makes one part. Changed items go into later ones, at the end of the columns, and what
//! they replace is marked dead. Each part is a subtree with keys of its own, which every walk
//! enters. Single inserts wait in a *tail*: a last part of one unsorted leaf.

use std::hash::Hash;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

use super::entry::KeyMark;
use super::id_table::IdTable;
use super::{Hit, Octree};
use crate::memory::bytes;
use crate::pool::lock;

#[derive(Clone)]
pub(super) struct Part {
    pub slots: Range<u32>,
    /// How many of those are dead.
    pub dead: usize,
    pub root: u32,
    /// Where its nodes and keys start.
    pub mark: KeyMark,
    pub is_tail: bool,
}

impl Part {
    pub fn live(&self) -> usize {
        self.slots.len() - self.dead
    }
}

/// A part's table of ids. It is filled on first use, in the memory of the last one.
#[derive(Default)]
struct LazyTable {
    filled: OnceLock<IdTable>,
    spare: Mutex<IdTable>,
    is_distinct: OnceLock<bool>,
}

/// The parts, oldest first.
#[derive(Default)]
pub(super) struct Parts {
    pub list: Vec<Part>,
    /// One for each part, and any more that there have been.
    tables: Vec<LazyTable>,
    /// Differs between any two first parts, of this index or another.
    pub epoch: u64,
}

fn new_epoch() -> u64 {
    static EPOCHS: AtomicU64 = AtomicU64::new(1);
    EPOCHS.fetch_add(1, Ordering::Relaxed)
}

impl Parts {
    pub fn push(&mut self, part: Part) {
        if self.list.is_empty() {
            self.epoch = new_epoch();
        }
        self.list.push(part);
        let len = self.list.len().max(self.tables.len());
        self.tables.resize_with(len, LazyTable::default);
    }

    /// Keeps the first `count`.
    pub fn truncate(&mut self, count: usize) {
        self.list.truncate(count);
        for table in self.tables.iter_mut().skip(count) {
            table.is_distinct.take();
            if let Some(filled) = table.filled.take() {
                table.spare = Mutex::new(filled);
            }
        }
    }

    pub fn heap_size(&self) -> usize {
        let each = self.tables.iter().map(|table| {
            let spare = lock(&table.spare).heap_size();
            spare + table.filled.get().map_or(0, IdTable::heap_size)
        });
        bytes(&self.list) + bytes(&self.tables) + each.sum::<usize>()
    }

    /// Every slot of one part that has this id, dead or live, in order.
    #[inline]
    pub fn slots_of<'a, K: Hash + Eq>(
        &'a self,
        number: usize,
        ids: &'a [K],
        id: &'a K,
    ) -> impl Iterator<Item = u32> {
        let Range { start, end } = self.list[number].slots;
        let own = &ids[start as usize..end as usize];
        let (mut hashed, mut unsorted) = match self.list[number].is_tail {
            true => (None, 0..end - start),
            false => (Some(self.tables[number].get(own).candidates(id)), 0..0),
        };
        let is_match = move |&at: &u32| own[at as usize] == *id;
        std::iter::from_fn(move || match &mut hashed {
            Some(candidates) => candidates.find(is_match),
            None => unsorted.find(is_match),
        })
        .map(move |at| start + at)
    }
}

impl LazyTable {
    #[inline]
    fn get<K: Hash + Eq>(&self, ids: &[K]) -> &IdTable {
        // Serial: a pool thread that waited in here could steal a job that asks for the table.
        self.filled.get_or_init(|| {
            let mut table = std::mem::take(&mut *lock(&self.spare));
            table.fill(ids, |id| id);
            table
        })
    }
}

/// A clone fills its own tables.
impl Clone for Parts {
    fn clone(&self) -> Self {
        Self {
            list: self.list.clone(),
            tables: self.list.iter().map(|_| LazyTable::default()).collect(),
            epoch: new_epoch(),
        }
    }
}

impl<K: Copy + Hash + Eq, T> Octree<K, T> {
    /// The item with this id; the first in Z order if there are several.
    ///
    /// This takes constant time, once the first call after a rebuild has filled a table.
    #[inline]
    pub fn get(&self, id: K) -> Option<Hit<'_, K, T>> {
        let slot = (0..self.parts.list.len()).rev().find_map(|part| {
            let mut slots = self.parts.slots_of(part, &self.ids, &id);
            slots.find(|&slot| !self.layout.dead.contains(slot))
        })?;
        Some(Hit::new(self, slot))
    }
}

impl<K: Hash + Eq, T> Octree<K, T> {
    /// The ids, by slot.
    #[inline]
    pub(crate) fn ids(&self) -> &[K] {
        &self.ids
    }

    /// While this stays the same, so does the id in each slot of the first part, and none moves in.
    #[inline]
    pub(crate) fn epoch(&self) -> u64 {
        self.parts.epoch
    }

    /// Where the first part ends, if it is sorted and no id has two items in it.
    #[inline]
    pub(crate) fn end_of_distinct_ids(&self) -> Option<u32> {
        let parts = &self.parts;
        let end = parts.list.first().filter(|part| !part.is_tail)?.slots.end;
        let (ids, table) = (&self.ids[..end as usize], &parts.tables[0]);
        let check = || table.get(ids).are_distinct(ids);
        (self.distinct_ids || *table.is_distinct.get_or_init(check)).then_some(end)
    }
}
