//! Items that have no slot yet.

use std::ops::Range;

use fearless_simd::Level;
use glam::{Vec3, Vec3A};

use super::extras::{Extras, match_length};
use crate::memory::bytes;
use crate::octree::columns::InUse;
use crate::octree::item::Item;
use crate::octree::key_space::KeySpace;
use crate::octree::wrap::Wrap;
use crate::prefetch::{claim_run, prefetch_run};
use crate::shape::Aabb;
use crate::simd::LANES;

/// How many items ahead the cache is told what comes next.
pub(super) const AHEAD: usize = 64;

/// Positions in a [`Staged`] list.
pub(super) type Rows = Range<usize>;

/// What every item has, side by side, so that it moves as one.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Record<K, T> {
    pub lower: Vec3,
    pub key: u32,
    pub id: K,
    pub data: T,
}

impl<K, T> Record<K, T> {
    /// `lower` in one load. The key fills the lane that `Vec3A` ignores.
    #[inline(always)]
    pub fn lower(&self) -> Vec3A {
        Vec3A::from_vec4(self.lower.extend(f32::from_bits(self.key)))
    }
}

/// A list of items. An item's position in it is its *row*.
pub(super) struct Staged<K, T> {
    pub records: Vec<Record<K, T>>,
    pub extras: Extras,
}

impl<K, T> Default for Staged<K, T> {
    fn default() -> Self {
        Self {
            records: Vec::new(),
            extras: Extras::default(),
        }
    }
}

impl<K, T> Staged<K, T> {
    pub fn heap_size(&self) -> usize {
        bytes(&self.records) + self.extras.heap_size()
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Makes room for `len` items in all.
    pub fn reserve(&mut self, len: usize, in_use: InUse) {
        self.records.reserve_exact(len.saturating_sub(self.len()));
        self.extras.reserve(len, in_use);
    }

    /// Gives every item a value in these optional columns.
    pub fn pad(&mut self, in_use: InUse) {
        self.extras.pad(&self.records, in_use);
    }

    /// Keeps the first `len` items.
    pub fn truncate(&mut self, len: usize) {
        self.records.truncate(len);
        self.extras.truncate(len);
    }

    pub fn swap(&mut self, a: usize, b: usize) {
        self.records.swap(a, b);
        self.extras.swap(a, b);
    }

    #[inline(always)]
    pub fn center(&self, row: usize) -> Vec3A {
        let (record, min) = (&self.records[row], self.records[row].lower);
        match self.extras.upper.get(row) {
            Some(&max) => Aabb { min, max }.center().into(),
            None => record.lower(),
        }
    }

    /// The lengths that decide an item's size class. A round item's allow for all rounding.
    #[inline(always)]
    pub fn extent(&self, row: usize) -> Vec3A {
        let lower = Vec3A::from(self.records[row].lower);
        let core =
            (self.extras.upper.get(row)).map_or(Vec3A::ZERO, |&max| Vec3A::from(max) - lower);
        match self.extras.radii.get(row) {
            Some(&radius) if radius > 0.0 => {
                (core + 2.0 * radius) * 1.0001 + lower.abs() * (8.0 * f32::EPSILON)
            }
            _ => core,
        }
    }

    /// Brings every item into a world that wraps.
    #[inline(never)]
    pub fn bring_into(&mut self, wrap: &Wrap) {
        let mut uppers = self.extras.upper.iter_mut();
        for record in &mut self.records {
            let upper = uppers.next();
            if upper.is_some() || !wrap.holds(record.lower()) {
                wrap.bring_corners(&mut record.lower, upper);
            }
        }
    }

    /// The bounds of some items' centres.
    #[inline]
    pub fn measure(&self, rows: impl Iterator<Item = usize>) -> Aabb {
        Aabb::around(rows.map(|row| self.center(row)))
    }

    /// Calls `take(i, key)` for each `i` below `count`, with the key of the item in `row(i)`.
    #[inline(never)]
    pub fn key(
        &self,
        (level, space): (Level, &KeySpace),
        count: usize,
        row: impl Fn(usize) -> usize,
        mut take: impl FnMut(usize, u32),
    ) {
        const BLOCK: usize = 8 * LANES;
        let [mut x, mut y, mut z] = [[0.0; BLOCK]; 3];
        let mut keys = [0; BLOCK];
        for first in (0..count).step_by(BLOCK) {
            let len = BLOCK.min(count - first);
            for i in 0..len {
                [x[i], y[i], z[i]] = self.center(row(first + i)).to_array();
            }
            space.keys(
                level,
                [&x, &y, &z],
                &mut keys[..len.next_multiple_of(LANES)],
            );
            (0..len).for_each(|i| take(first + i, keys[i]));
        }
    }

    /// Asks for the start of a part that will soon be copied.
    #[inline]
    pub fn prefetch(&self, rows: Rows) {
        let count = rows.len().min(AHEAD / 2);
        prefetch_run(&self.records, rows.start, count);
        self.extras.prefetch(rows.start, count);
    }
}

impl<K: Copy, T: Copy> Staged<K, T> {
    /// Replaces the contents with an item for each entry of some batches.
    ///
    /// It writes over the old records, since `push` would keep the length in memory.
    #[inline(always)]
    pub fn fill<E>(
        &mut self,
        batches: impl Iterator<Item = impl Iterator<Item = E>>,
        make: impl Fn(E) -> (K, Item<T>),
    ) {
        self.extras.truncate(0);
        let (mut records, mut len, mut has_layers) = (&mut self.records[..], 0, false);
        for batch in batches {
            for entry in batch {
                // Not `map`: an item that passes through an `Option` can end up in memory.
                let (id, item) = make(entry);
                let record = Record {
                    lower: item.lower,
                    key: 0,
                    id,
                    data: item.data,
                };
                if len >= records.len() {
                    records = lengthen(&mut self.records, record);
                }
                claim_run(records, len + AHEAD, 1);
                records[len] = record;
                self.extras.push(&records[..len], &item, &mut has_layers);
                len += 1;
            }
        }
        self.records.truncate(len);
    }

    /// Makes this list as long as `other`, with any contents.
    pub fn match_length_of(&mut self, other: &Self) {
        match_length(&mut self.records, &other.records);
        self.extras.match_length_of(&other.extras);
    }

    /// Adds some of another list's items. Both lists are padded.
    #[inline]
    pub fn extend_from(&mut self, other: &Self, rows: Rows) {
        // `extend_from_slice` would clone a record field by field.
        self.records
            .extend(other.records[rows.clone()].iter().copied());
        self.extras.extend_from(&other.extras, rows);
    }
}

/// Adds a few copies of `filler`, and allocates only as `push` would.
#[cold]
#[inline(never)]
fn lengthen<E: Copy>(list: &mut Vec<E>, filler: E) -> &mut [E] {
    list.reserve(1);
    list.resize(list.capacity().min(list.len() + AHEAD), filler);
    list
}
