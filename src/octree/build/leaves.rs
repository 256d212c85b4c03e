//! Phase 6: orders the items of one leaf, and moves them into their slots.

use fearless_simd::prelude::*;
use fearless_simd::{Level, i32x16, u32x16};
use glam::Vec3A;

use super::nodes::Child;
use super::staged::{AHEAD, Staged};
use crate::memory::take_front;
use crate::octree::columns::{ColumnsMut, DEFAULT_LAYERS};
use crate::octree::node::{LEAF, NONE};
use crate::prefetch::claim_run;
use crate::simd::{LANES, counting_from, dispatch, load};

/// Sorts the first `len` of `rows`, which are a leaf's, by their `keys` and then by id.
#[inline]
pub(super) fn order<K: Ord>(
    level: Level,
    keys: &[u32],
    rows: &mut [u32],
    len: usize,
    id: impl Fn(u32) -> K,
) {
    let rows: &mut [u32; LEAF] = rows.first_chunk_mut().expect("the buffer is padded");
    let (unordered, mut ranks) = (*rows, [0; LEAF]);
    if rank(level, keys, len, &mut ranks) {
        break_ties(&mut ranks[..len], |item| id(unordered[item]));
    }
    for (&row, &rank) in unordered.iter().zip(&ranks).take(len) {
        rows[rank as usize % LEAF] = row;
    }
}

/// Ranks the first `len` of `keys` by counting, for each, the keys below it. Unlike a comparison
/// sort, that has no branch to mispredict. Returns whether any are equal, and so share a rank.
fn rank(level: Level, keys: &[u32], len: usize, ranks: &mut [u32; LEAF]) -> bool {
    let keys = keys.first_chunk().expect("the buffer is padded");
    dispatch!(level, simd => rank_at(simd, keys, len, ranks))
}

#[inline(always)]
fn rank_at<S: Simd>(simd: S, keys: &[u32; LEAF], len: usize, ranks: &mut [u32; LEAF]) -> bool {
    // Keys have 30 bits, so their differences cannot overflow.
    let low: i32x16<S> = load::<S, u32x16<S>>(simd, keys, 0).bitcast();
    let high: i32x16<S> = load::<S, u32x16<S>>(simd, keys, LANES).bitcast();
    let zero = i32x16::splat(simd, 0);
    let mut below = [zero; 2];
    for &key in &keys[..len] {
        // The sign of a difference, which needs no mask register.
        let key = i32x16::splat(simd, key as i32);
        below[0] -= (key - low) >> 31;
        below[1] -= (key - high) >> 31;
    }
    let mut total = zero;
    for (half, below) in below.into_iter().enumerate() {
        let first = half * LANES;
        below
            .bitcast::<u32x16<S>>()
            .store_slice(&mut ranks[first..first + LANES]);
        total += counting_from(simd, first as u32)
            .simd_lt(len as u32)
            .select(below, zero);
    }
    total.reduce_sum() as usize != len * (len - 1) / 2
}

/// Gives items that share a rank the following ones, in the order of their ids.
fn break_ties<K: Ord>(ranks: &mut [u32], id: impl Fn(usize) -> K) {
    let mut holders = [0u8; LEAF];
    let mut sharing = [0u8; LEAF];
    for (item, &rank) in ranks.iter().enumerate() {
        let first = rank as usize;
        let mut place = first + usize::from(sharing[first]);
        sharing[first] += 1;
        while place > first && id(item) < id(holders[place - 1].into()) {
            holders[place] = holders[place - 1];
            place -= 1;
        }
        holders[place] = item as u8;
    }
    for (rank, &item) in (0..).zip(&holders[..ranks.len()]) {
        ranks[usize::from(item)] = rank;
    }
}

/// A run of slots in every column, for one task to fill.
pub(super) struct Output<'a, K, T> {
    first_slot: usize,
    columns: ColumnsMut<'a>,
    ids: &'a mut [K],
    data: &'a mut [T],
}

impl<'a, K: Copy, T: Copy> Output<'a, K, T> {
    pub fn new(columns: ColumnsMut<'a>, ids: &'a mut [K], data: &'a mut [T]) -> Self {
        Self {
            first_slot: 0,
            columns,
            ids,
            data,
        }
    }

    /// Splits off the first `len` slots.
    pub fn take_front(&mut self, len: usize) -> Self {
        self.first_slot += len;
        Self {
            first_slot: self.first_slot - len,
            columns: self.columns.take_front(len),
            ids: take_front(&mut self.ids, len),
            data: take_front(&mut self.data, len),
        }
    }

    /// Writes one leaf: the items in `rows` take the slots from `at` on in this run.
    #[inline]
    pub fn write_leaf(&mut self, items: &Staged<K, T>, at: usize, rows: &[u32]) -> Child {
        let slots = at..at + rows.len();
        for column in &self.columns.lower {
            claim_run(column, at + AHEAD, LEAF);
        }
        claim_run(self.ids, at + AHEAD, LEAF);
        claim_run(self.data, at + AHEAD, LEAF);
        let [x, y, z] = &mut self.columns.lower;
        let (x, y, z) = (
            &mut x[slots.clone()],
            &mut y[slots.clone()],
            &mut z[slots.clone()],
        );
        let (ids, data) = (&mut self.ids[slots.clone()], &mut self.data[slots.clone()]);
        let records = &items.records[..];
        let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        for (at, &row) in rows.iter().enumerate() {
            let record = &records[row as usize];
            [x[at], y[at], z[at]] = record.lower.to_array();
            ids[at] = record.id;
            data[at] = record.data;
            (min, max) = (min.min(record.lower()), max.max(record.lower()));
        }

        let mut leaf = Child {
            min,
            max,
            layers: DEFAULT_LAYERS,
            node: NONE,
            first_key: 0,
            start: (self.first_slot + slots.start) as u32,
            end: (self.first_slot + slots.end) as u32,
        };
        items
            .extras
            .write_leaf(records, rows, &mut self.columns, slots, &mut leaf);
        // Adding zero settles the sign of a zero, which would depend on the input's order.
        (leaf.min, leaf.max) = (leaf.min + 0.0, leaf.max + 0.0);
        leaf
    }
}
