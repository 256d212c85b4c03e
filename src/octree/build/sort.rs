//! The serial bottom of the radix sort. It goes only as deep as leaves need, and writes each leaf
//! as soon as it is known.
//!
//! Every function here leaves its range's open children on top of `worker.open`.

use std::ops::Range;

use fearless_simd::Level;

use super::columns::Columns;
use super::nodes::{Child, Nodes, Prefix};
use super::rank::{break_ties, rank};
use super::worker::Worker;
use crate::octree::frame::Frame;
use crate::octree::layout::{LEAF, NONE};

/// A pass aims for this many items in a bin, within these numbers of bits.
const BIN: usize = 4;
const DIGIT_BITS: (u32, u32) = (6, 10);
pub(super) const BINS: usize = 1 << DIGIT_BITS.1;
/// A run that is keyed again keeps its frame for searches when it has this many items.
const WORTH_A_FRAME: usize = 1024;

pub(super) struct Sorter<'a, 'b, 'r, K, T> {
    pub level: Level,
    pub nodes: &'a Nodes<'b>,
    pub columns: Columns<'r, K, T>,
    pub worker: &'a mut Worker<K, T>,
    /// How much of `worker.bins` the passes in progress hold.
    pub bins_used: usize,
}

#[inline(always)]
fn pack(key: u32, row: u32) -> u64 {
    u64::from(key) << 32 | u64::from(row)
}

#[inline(always)]
fn unpack(entry: u64) -> (u32, u32) {
    ((entry >> 32) as u32, entry as u32)
}

impl<K: Copy + Ord, T: Copy> Sorter<'_, '_, '_, K, T> {
    /// Sorts all the worker's items by the keys that they have, which start with `prefix`.
    pub fn sort_keyed(&mut self, prefix: Prefix) {
        let Worker { items, entries, .. } = self.worker;
        for ((entry, record), row) in entries.iter_mut().zip(&items.records).zip(0..u32::MAX) {
            *entry = pack(record.key, row);
        }
        self.sort(0..self.worker.items.len(), prefix);
    }

    /// Sorts the items in `worker.rows` by their keys in `frame`, whose index is `frame_index`.
    /// With no frame they are a pile.
    pub fn key_and_sort(&mut self, range: Range<usize>, frame: Option<Frame>, frame_index: u32) {
        let Worker {
            items,
            entries,
            rows,
            pile,
            ..
        } = self.worker;
        let (entries, rows) = (&mut entries[range.clone()], &mut rows[range.clone()]);
        if let Some(frame) = frame {
            items.key(
                (self.level, &frame),
                rows.len(),
                |i| rows[i] as usize,
                |i, key| entries[i] = pack(key, rows[i]),
            );
            return self.sort(range, Prefix::whole(frame_index));
        }
        let id = |row: u32| items.records[row as usize].id;
        if !rows.is_sorted_by_key(|&row| id(row)) {
            pile.clear();
            pile.extend(rows.iter().map(|&row| (id(row), row)));
            pile.sort_unstable_by_key(|item| item.0);
            rows.iter_mut()
                .zip(pile)
                .for_each(|(row, item)| *row = item.1);
        }
        self.cut_pile(range);
    }

    /// Sorts a bin that is too large for a leaf, from `worker.keys` and `worker.rows`.
    fn sort_bin(&mut self, range: Range<usize>, prefix: Prefix) {
        let Worker {
            entries,
            keys,
            rows,
            ..
        } = self.worker;
        let items = keys[range.clone()].iter().zip(&rows[range.clone()]);
        for (entry, (&key, &row)) in entries[range.clone()].iter_mut().zip(items) {
            *entry = pack(key, row);
        }
        self.sort(range, prefix);
    }

    /// Sorts the items in `worker.entries`: at most `u16::MAX`, with keys that start with `prefix`.
    #[inline(never)]
    fn sort(&mut self, range: Range<usize>, prefix: Prefix) {
        let entries = &self.worker.entries[range.clone()];
        let (keys, rows) = (
            &mut self.worker.keys[range.clone()],
            &mut self.worker.rows[range.clone()],
        );
        if range.len() <= LEAF {
            for (entry, (key, row)) in entries.iter().zip(keys.iter_mut().zip(rows)) {
                (*key, *row) = unpack(*entry);
            }
            return self.leaf(range, prefix.first_key);
        }

        let first = entries[0];
        let differing = entries.iter().fold(0, |bits, entry| bits | (entry ^ first));
        let Some(top_bit) = (differing >> 32).checked_ilog2() else {
            return self.key_again(range, prefix);
        };
        let free_bits = top_bit + 1;
        let digit_bits = (range.len() / BIN)
            .ilog2()
            .clamp(DIGIT_BITS.0, DIGIT_BITS.1)
            .min(free_bits);
        let (shift, bins) = (free_bits - digit_bits, 1 << digit_bits);
        let bin = |key: u32| (key >> shift) as usize & (bins - 1) & (BINS - 1);

        // Counts, then starts, and after the scatter each bin's end.
        let used = self.bins_used;
        let stack = &mut self.worker.bins;
        stack.resize(stack.len().max(used + BINS), 0);
        let ends = &mut stack[used..used + BINS];
        ends[..bins].fill(0);
        entries
            .iter()
            .for_each(|entry| ends[bin(unpack(*entry).0)] += 1);
        let mut total = 0;
        ends[..bins]
            .iter_mut()
            .for_each(|count| total += std::mem::replace(count, total));
        for entry in entries {
            let (key, row) = unpack(*entry);
            let cursor = &mut ends[bin(key)];
            (keys[usize::from(*cursor)], rows[usize::from(*cursor)]) = (key, row);
            *cursor += 1;
        }

        let prefix = Prefix {
            first_key: (first >> 32) as u32 >> free_bits << free_bits,
            free_bits,
            ..prefix
        };
        self.bins_used += bins;
        self.cut(range.start, range, used..used + bins, prefix);
        self.bins_used = used;
    }

    /// Halves a range of bins until each part fits a leaf. Their ends count from `base`.
    fn cut(&mut self, base: usize, range: Range<usize>, bins: Range<usize>, prefix: Prefix) {
        if bins.len() == 1 {
            return self.sort_bin(range, prefix);
        }
        let half = bins.start + bins.len() / 2;
        let middle = base + usize::from(self.worker.bins[half - 1]);
        let halves = prefix.halves();
        let start = self.worker.open.len();
        self.cut_half(base, range.start..middle, bins.start..half, halves[0]);
        let left = start..self.worker.open.len();
        self.cut_half(base, middle..range.end, half..bins.end, halves[1]);
        self.nodes.join(&mut self.worker.open, left, halves);
    }

    #[inline(always)]
    fn cut_half(&mut self, base: usize, range: Range<usize>, bins: Range<usize>, prefix: Prefix) {
        match range.len() {
            0 => (),
            1..=LEAF => self.leaf(range, prefix.first_key),
            _ => self.cut(base, range, bins, prefix),
        }
    }

    /// More than a leaf's worth share a key, so they get a frame of their own.
    #[inline(never)]
    fn key_again(&mut self, range: Range<usize>, prefix: Prefix) {
        let Worker {
            items,
            entries,
            rows,
            ..
        } = self.worker;
        let (entries, rows) = (&entries[range.clone()], &mut rows[range.clone()]);
        rows.iter_mut()
            .zip(entries)
            .for_each(|(row, &entry)| *row = unpack(entry).1);
        let frame = Frame::fit(items.measure(rows.iter().map(|&row| row as usize)));
        let nodes = self.nodes;
        let kept = frame.filter(|_| range.len() >= WORTH_A_FRAME);
        let inner = kept.map_or(NONE, |frame| nodes.add_frame(frame));
        let start = self.worker.open.len();
        self.key_and_sort(range, frame, inner);
        if inner != NONE {
            nodes.close_last(&mut self.worker.open, start, prefix, inner);
        }
    }

    /// Cuts coincident items, already in order, by count.
    fn cut_pile(&mut self, range: Range<usize>) {
        if range.len() <= LEAF {
            return self.write(range, &std::array::from_fn(|rank| rank as u32), 0);
        }
        let middle = range.start + range.len().next_power_of_two() / 2;
        let start = self.worker.open.len();
        self.cut_pile(range.start..middle);
        let left = start..self.worker.open.len();
        self.cut_pile(middle..range.end);
        self.nodes
            .join(&mut self.worker.open, left, [Prefix::UNSEARCHED; 2]);
    }

    #[inline(never)]
    fn leaf(&mut self, range: Range<usize>, first_key: u32) {
        let mut ranks = [0; LEAF];
        if rank(
            self.level,
            &self.worker.keys[range.start..],
            range.len(),
            &mut ranks,
        ) {
            let rows = &self.worker.rows[range.clone()];
            break_ties(&mut ranks[..rows.len()], |item| {
                self.worker.items.records[rows[item] as usize].id
            });
        }
        self.write(range, &ranks, first_key);
    }

    #[inline]
    fn write(&mut self, range: Range<usize>, ranks: &[u32; LEAF], first_key: u32) {
        let Worker { items, rows, .. } = self.worker;
        let leaf = self
            .columns
            .write_leaf(items, range.start, &rows[range], ranks);
        self.worker.open.push(Child { first_key, ..leaf });
    }
}
