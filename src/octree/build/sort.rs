//! Phase 5: sorts each task on one thread, by counting passes over the next bits of the keys.
//!
//! It goes only as deep as leaves need, and writes each leaf as soon as it is known. A cell that
//! holds more than a leaf's worth with one key gets a key space of its own, and is sorted again.

use std::ops::Range;

use fearless_simd::Level;

use super::MOST_SERIAL;
use super::gather::{Chunk, Edges};
use super::leaves::{Output, order};
use super::nodes::{Child, Nodes, Prefix, Siblings};
use super::partition::{Keys, Task};
use super::worker::{BINS, Entry, Worker, Workers};
use crate::memory::grow;
use crate::octree::key_space::KeySpace;
use crate::octree::node::{LEAF, NONE};
use crate::pool::share;

/// A counting pass aims for this many items in a bin, within these numbers of bits.
const BIN: usize = 4;
const DIGIT_BITS: (u32, u32) = (6, BINS.ilog2());
/// A cell that is keyed again keeps its key space for searches when it has this many items.
const WORTH_SEARCHING: usize = 1024;
/// A task asks for its stretch of a chunk this many chunks early.
const CHUNKS_AHEAD: usize = 4;

/// Slots, counted from the task's first. The worker's `entries`, `keys` and `rows` go by these.
type Slots = Range<usize>;

/// Neighbouring bins of one counting pass.
#[derive(Clone, Copy)]
struct Bins {
    /// Where the first is in `Worker::bin_ends`.
    first: usize,
    count: usize,
    /// The slot that the ends of this pass's bins count from.
    base: usize,
    /// Where the pass's bins end, and those of a pass inside it can start.
    top: usize,
}

/// The items in some bins, which are those of one cell.
pub(super) struct Part {
    slots: Slots,
    bins: Bins,
    cell: Prefix,
}

/// What is to be done once the children of a part are made. Those start at `start` in the open ones.
pub(super) enum Pending {
    /// The part was the lower half of a cell, and `high` is the other.
    Sibling {
        low: Prefix,
        start: usize,
        high: Part,
    },
    /// It was the higher half.
    Join {
        starts: [usize; 2],
        halves: [Prefix; 2],
    },
    /// It was a keyed subtree of its own, inside `cell`.
    Close {
        start: usize,
        cell: Prefix,
        subtree: u32,
    },
}

/// What all the tasks of one rebuild share.
pub(super) struct Sort<'a, 'n, K, T> {
    level: Level,
    chunks: &'a [Chunk<K, T>],
    workers: &'a Workers<K, T>,
    nodes: &'a Nodes<'n>,
}

impl<'a, 'n, K: Copy + Ord + Send + Sync, T: Copy + Send + Sync> Sort<'a, 'n, K, T> {
    pub fn new(
        level: Level,
        chunks: &'a [Chunk<K, T>],
        workers: &'a Workers<K, T>,
        nodes: &'a Nodes<'n>,
    ) -> Self {
        Self {
            level,
            chunks,
            workers,
            nodes,
        }
    }

    /// Sorts the tasks into `output`. They have `total` items.
    pub fn run(&self, tasks: &mut [Task], mut output: Output<'_, K, T>, total: usize) {
        let jobs = tasks
            .iter_mut()
            .map(|task| (output.take_front(task.len), task));
        share(total > MOST_SERIAL, jobs, |thread, (output, task)| {
            self.run_task(thread, task, output)
        });
    }

    /// Copies a task's items to this thread's worker, and sorts them there.
    #[inline(never)]
    fn run_task(&self, thread: usize, task: &mut Task, output: Output<'_, K, T>) {
        let mut worker = self.workers.mine(thread);
        worker.items.truncate(0);
        for (number, chunk) in self.chunks.iter().enumerate() {
            if let Some(later) = self.chunks.get(number + CHUNKS_AHEAD) {
                later.items.prefetch(later.rows(task.items));
            }
            worker
                .items
                .extend_from(&chunk.items, chunk.rows(task.items));
        }
        worker.make_room(task.len);
        worker.open.clear();
        worker.pending.clear();
        let mut sorter = Sorter {
            level: self.level,
            nodes: self.nodes,
            output,
            worker: &mut worker,
            upcoming: Upcoming {
                chunks: self.chunks,
                task: task.items,
                asked: 0,
            },
        };
        let Worker {
            items,
            entries,
            rows,
            ..
        } = sorter.worker;
        let whole = match task.keys {
            Keys::Made(cell) => {
                for ((entry, record), row) in entries.iter_mut().zip(&items.records).zip(0..NONE) {
                    *entry = Entry::new(record.key, row);
                }
                sorter.sort(0..task.len, cell, 0)
            }
            Keys::ToMake(space, subtree) => {
                (0..)
                    .zip(&mut rows[..task.len])
                    .for_each(|(number, row)| *row = number);
                sorter.key_and_sort(0..task.len, (space, subtree), 0)
            }
        };
        sorter.finish(whole);
        task.children = Siblings::new(&worker.open);
    }
}

/// One task in progress. Each function adds the children that it makes to `worker.open`, or
/// returns the part that it has put in bins, from `top` on in `worker.bin_ends`.
struct Sorter<'a, 'n, 'o, K, T> {
    level: Level,
    nodes: &'a Nodes<'n>,
    output: Output<'o, K, T>,
    worker: &'a mut Worker<K, T>,
    upcoming: Upcoming<'a, K, T>,
}

/// The items that follow a task's in each chunk, and so are likely to be this thread's next.
///
/// Asked for a few at each leaf, they arrive from memory while the CPU is busy sorting.
struct Upcoming<'a, K, T> {
    /// Those that are still to ask from, and how many rows of the first have been asked for.
    chunks: &'a [Chunk<K, T>],
    asked: usize,
    task: Edges,
}

impl<K, T> Upcoming<'_, K, T> {
    #[inline(always)]
    fn prefetch_some(&mut self) {
        if let [chunk, later @ ..] = self.chunks {
            let rows = chunk.rows(self.task);
            chunk
                .items
                .prefetch(rows.end + self.asked..rows.end + rows.len());
            self.asked += LEAF;
            if self.asked >= rows.len() {
                (self.chunks, self.asked) = (later, 0);
            }
        }
    }
}

impl<K: Copy + Ord, T: Copy> Sorter<'_, '_, '_, K, T> {
    /// Makes leaves of a part, and does all that is pending.
    #[inline(never)]
    fn finish(&mut self, mut part: Option<Part>) {
        loop {
            while let Some(Part { slots, bins, cell }) = part.take() {
                match slots.len() {
                    0 => (),
                    1..=LEAF => self.leaf(slots, cell.first_key),
                    _ if bins.count == 1 => part = self.sort_bin(slots, cell, bins.top),
                    _ => part = self.halve(slots, bins, cell),
                }
            }
            let Worker { open, pending, .. } = self.worker;
            match pending.pop() {
                Some(Pending::Sibling { low, start, high }) => {
                    let (starts, halves) = ([start, open.len()], [low, high.cell]);
                    pending.push(Pending::Join { starts, halves });
                    part = Some(high);
                }
                Some(Pending::Join { starts, halves }) => self.nodes.join(open, starts, halves),
                Some(Pending::Close {
                    start,
                    cell,
                    subtree,
                }) => self.nodes.close_last(open, start, cell, subtree),
                None => return,
            }
        }
    }

    /// Sorts the items in `worker.rows` by their keys in `space`, as that keyed subtree.
    fn key_and_sort(
        &mut self,
        slots: Slots,
        (space, subtree): (Option<KeySpace>, u32),
        top: usize,
    ) -> Option<Part> {
        let Some(space) = space else {
            self.sort_pile(slots);
            return None;
        };
        let Worker {
            items,
            entries,
            rows,
            ..
        } = self.worker;
        let (entries, rows) = (&mut entries[slots.clone()], &rows[slots.clone()]);
        items.key(
            (self.level, &space),
            rows.len(),
            |i| rows[i] as usize,
            |i, key| entries[i] = Entry::new(key, rows[i]),
        );
        self.sort(slots, Prefix::whole(subtree), top)
    }

    /// Sorts the items in `worker.entries`: at most `u16::MAX`, with keys in `cell`.
    #[inline(never)]
    fn sort(&mut self, slots: Slots, cell: Prefix, top: usize) -> Option<Part> {
        let entries = &self.worker.entries[slots.clone()];
        let keys = &mut self.worker.keys[slots.clone()];
        let rows = &mut self.worker.rows[slots.clone()];
        if slots.len() <= LEAF {
            for (entry, (key, row)) in entries.iter().zip(keys.iter_mut().zip(rows)) {
                (*key, *row) = (entry.key(), entry.row());
            }
            self.leaf(slots, cell.first_key);
            return None;
        }

        let Some(top_bit) = Entry::differing_key_bits(entries).checked_ilog2() else {
            return self.key_again(slots, cell, top);
        };
        let free_bits = top_bit + 1;
        let digit_bits = (slots.len() / BIN)
            .ilog2()
            .clamp(DIGIT_BITS.0, DIGIT_BITS.1)
            .min(free_bits);
        let (shift, count) = (free_bits - digit_bits, 1 << digit_bits);
        let bin = |key: u32| (key >> shift) as usize & (count - 1) & (BINS - 1);

        // These hold counts, then starts, and after the items have moved, each bin's end.
        let (first, stack) = (top, &mut self.worker.bin_ends);
        grow(stack, first + BINS);
        let ends = &mut stack[first..first + BINS];
        ends[..count].fill(0);
        entries.iter().for_each(|entry| ends[bin(entry.key())] += 1);
        let mut total = 0;
        for end in &mut ends[..count] {
            total += std::mem::replace(end, total);
        }
        for &entry in entries {
            let cursor = &mut ends[bin(entry.key())];
            let slot = usize::from(*cursor);
            (keys[slot], rows[slot]) = (entry.key(), entry.row());
            *cursor += 1;
        }

        let cell = Prefix {
            first_key: entries[0].key() >> free_bits << free_bits,
            free_bits,
            ..cell
        };
        let bins = Bins {
            first,
            count,
            base: slots.start,
            top: first + count,
        };
        Some(Part { slots, bins, cell })
    }

    /// Returns the lower half of a run of bins, and leaves the higher for later.
    #[inline(always)]
    fn halve(&mut self, slots: Slots, bins: Bins, cell: Prefix) -> Option<Part> {
        let (count, [low, high]) = (bins.count / 2, cell.halves());
        let first = bins.first + count;
        let middle = bins.base + usize::from(self.worker.bin_ends[first - 1]);
        if (middle - slots.start).max(slots.end - middle) <= LEAF {
            // The usual end, which has too few children to need a join.
            self.leaf(slots.start..middle, low.first_key);
            self.leaf(middle..slots.end, high.first_key);
            return None;
        }
        let high = Part {
            slots: middle..slots.end,
            bins: Bins {
                first,
                count,
                ..bins
            },
            cell: high,
        };
        let start = self.worker.open.len();
        self.worker
            .pending
            .push(Pending::Sibling { low, start, high });
        Some(Part {
            slots: slots.start..middle,
            bins: Bins { count, ..bins },
            cell: low,
        })
    }

    /// Makes another pass over a bin that is too large for a leaf.
    fn sort_bin(&mut self, slots: Slots, cell: Prefix, top: usize) -> Option<Part> {
        let Worker {
            entries,
            keys,
            rows,
            ..
        } = self.worker;
        let items = keys[slots.clone()].iter().zip(&rows[slots.clone()]);
        for (entry, (&key, &row)) in entries[slots.clone()].iter_mut().zip(items) {
            *entry = Entry::new(key, row);
        }
        self.sort(slots, cell, top)
    }

    /// More than a leaf's worth share a key, so they get a key space of their own.
    #[inline(never)]
    fn key_again(&mut self, slots: Slots, cell: Prefix, top: usize) -> Option<Part> {
        let Worker {
            items,
            entries,
            rows,
            ..
        } = self.worker;
        let (entries, rows) = (&entries[slots.clone()], &mut rows[slots.clone()]);
        (rows.iter_mut().zip(entries)).for_each(|(row, entry)| *row = entry.row());
        let space = KeySpace::fit(items.measure(rows.iter().map(|&row| row as usize)));
        let (nodes, start) = (self.nodes, self.worker.open.len());
        let kept = space.filter(|_| slots.len() >= WORTH_SEARCHING);
        let subtree = kept.map_or(NONE, |space| nodes.add_keyed_subtree(space));
        if subtree != NONE {
            self.worker.pending.push(Pending::Close {
                start,
                cell,
                subtree,
            });
        }
        self.key_and_sort(slots, (space, subtree), top)
    }

    /// Sorts the items in `worker.rows`, whose centres coincide, by id.
    fn sort_pile(&mut self, slots: Slots) {
        let Worker {
            items, rows, pile, ..
        } = self.worker;
        let rows = &mut rows[slots.clone()];
        let id = |row: u32| items.records[row as usize].id;
        if !rows.is_sorted_by_key(|&row| id(row)) {
            pile.clear();
            pile.extend(rows.iter().map(|&row| (id(row), row)));
            pile.sort_unstable_by_key(|item| item.0);
            (rows.iter_mut().zip(pile)).for_each(|(row, item)| *row = item.1);
        }
        self.halve_pile(slots);
    }

    /// Cuts a sorted pile by count, since no plane can.
    fn halve_pile(&mut self, slots: Slots) {
        if slots.len() <= LEAF {
            return self.write(slots, 0);
        }
        let middle = slots.start + slots.len().next_power_of_two() / 2;
        let start = self.worker.open.len();
        self.halve_pile(slots.start..middle);
        let second = self.worker.open.len();
        self.halve_pile(middle..slots.end);
        self.nodes.join(
            &mut self.worker.open,
            [start, second],
            [Prefix::UNSEARCHED; 2],
        );
    }

    #[inline(never)]
    fn leaf(&mut self, slots: Slots, first_key: u32) {
        let Worker {
            items, keys, rows, ..
        } = self.worker;
        let (keys, rows) = (&keys[slots.start..], &mut rows[slots.start..]);
        order(self.level, keys, rows, slots.len(), |row| {
            items.records[row as usize].id
        });
        self.write(slots, first_key);
    }

    #[inline]
    fn write(&mut self, slots: Slots, first_key: u32) {
        self.upcoming.prefetch_some();
        let Worker { items, rows, .. } = self.worker;
        let leaf = self.output.write_leaf(items, slots.start, &rows[slots]);
        self.worker.open.push(Child { first_key, ..leaf });
    }
}
