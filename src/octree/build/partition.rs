//! Phase 4: cuts the items into tasks that fit the cache, by the first bits of their keys.
//!
//! Each chunk orders its own items into buckets, so no two threads write near each other, and a
//! bucket is one stretch of every chunk. Neighbouring buckets share a task. One that is too large
//! for a task gets a key space of its own, and is cut again.

use fearless_simd::Level;

use super::MOST_SERIAL;
use super::gather::{Chunk, Edges, chunk_len};
use super::nodes::{Nodes, Prefix, Siblings, Step};
use super::worker::{Worker, Workers};
use crate::memory::bytes;
use crate::octree::entry::CLASSES;
use crate::octree::key_space::{KEY_BITS, KeySpace};
use crate::octree::node::NONE;
use crate::pool::{share, survey};
use crate::shape::Aabb;

/// A cut aims for buckets of this size, within these numbers of them.
const BUCKET: usize = 1024;
const FEWEST_BUCKETS: usize = 256;
const MOST_BUCKETS: usize = 2048;
/// Neighbouring buckets share a task up to this size.
const TASK: usize = 4096;

/// Items for one thread to sort.
pub(super) struct Task {
    pub items: Edges,
    pub len: usize,
    pub keys: Keys,
    /// What the sort makes of them.
    pub children: Siblings,
}

/// How far a task's items have got with their keys.
pub(super) enum Keys {
    /// They have them, and all start with this.
    Made(Prefix),
    /// They are to get them in this space, as the keyed subtree with this number. Items that all
    /// coincide have no space.
    ToMake(Option<KeySpace>, u32),
}

/// The tasks in Z order, and the steps that will join their results into a tree.
#[derive(Default)]
pub(super) struct Partition {
    pub tasks: Vec<Task>,
    pub steps: Vec<Step>,
    /// For each edge, the slot that it falls on: its rows in all the chunks, summed.
    slots: Vec<u32>,
    /// What is left to plan, the next on top. Recursion could go hundreds deep.
    pending: Vec<Pending>,
}

enum Pending {
    Halve(Edges, Prefix),
    Step(Step),
}

impl Partition {
    pub fn heap_size(&self) -> usize {
        bytes(&self.tasks) + bytes(&self.steps) + bytes(&self.slots) + bytes(&self.pending)
    }

    /// Cuts up chunks that are ordered by size class, and readies the workers for the tasks.
    pub fn cut<K: Copy + Send + Sync, T: Copy + Send + Sync>(
        &mut self,
        level: Level,
        chunks: &mut [Chunk<K, T>],
        spaces: impl Iterator<Item = Option<KeySpace>>,
        workers: &mut Workers<K, T>,
        nodes: &Nodes<'_>,
    ) {
        self.tasks.clear();
        self.steps.clear();
        self.slots.clear();
        self.pending.clear();
        self.sum_new_edges(chunks);
        let len = self.slots[CLASSES] as usize;
        let any = chunks.iter().find(|chunk| chunk.items.len() > 0);
        let in_use = any.map_or_else(Default::default, |chunk| chunk.items.extras.in_use());
        let mut threads = 1;
        if len > MOST_SERIAL {
            threads = rayon::current_num_threads();
            workers.prepare(threads.min(chunks.len()), chunk_len(len), in_use);
            // Chunks and workers trade buffers, so each must be able to stand in for any other.
            workers.prepare_spares(chunk_len(len), in_use);
            for chunk in &mut *chunks {
                chunk.items.reserve(chunk_len(len), in_use);
            }
        }

        let largest_task = (len / 4).clamp(MOST_SERIAL, u16::MAX.into());
        let mut cutter = Cutter {
            partition: self,
            level,
            chunks,
            workers,
            nodes,
            largest_task,
        };
        for (class, space) in spaces.enumerate() {
            cutter.subtree(Edges::of_class(class), space, Prefix::UNSEARCHED);
            cutter.finish();
        }
        // A larger task is a pile of coincident items, which is too rare to ready every thread for.
        let lengths = self.tasks.iter().map(|task| task.len);
        let longest = lengths.filter(|&len| len <= largest_task).max();
        let longest = longest.unwrap_or(0).max(TASK.min(len));
        workers.prepare(threads.min(2 * len.div_ceil(longest)), longest, in_use);
    }

    fn len(&self, items: Edges) -> usize {
        (self.slots[items.last] - self.slots[items.first]) as usize
    }

    fn sum_new_edges<K, T>(&mut self, chunks: &[Chunk<K, T>]) {
        let first = self.slots.len();
        self.slots.resize(chunks[0].edges.len(), 0);
        for chunk in chunks {
            for (slot, &row) in self.slots[first..].iter_mut().zip(&chunk.edges[first..]) {
                *slot += u32::from(row);
            }
        }
    }

    fn add_task(&mut self, items: Edges, keys: Keys) {
        self.tasks.push(Task {
            items,
            len: self.len(items),
            keys,
            children: Siblings::default(),
        });
        self.steps.push(Step::Task);
    }
}

/// A partition in progress.
struct Cutter<'a, 'n, K, T> {
    partition: &'a mut Partition,
    level: Level,
    chunks: &'a mut [Chunk<K, T>],
    workers: &'a Workers<K, T>,
    nodes: &'a Nodes<'n>,
    largest_task: usize,
}

impl<K: Copy + Send + Sync, T: Copy + Send + Sync> Cutter<'_, '_, K, T> {
    /// Plans a node for the items of `cell`, which get new keys in `space`.
    fn subtree(&mut self, items: Edges, space: Option<KeySpace>, cell: Prefix) {
        let number = space.map_or(NONE, |space| self.nodes.add_keyed_subtree(space));
        self.partition
            .pending
            .push(Pending::Step(Step::Close(cell, number)));
        match space {
            Some(space) if self.partition.len(items) > self.largest_task => {
                let buckets = self.make_buckets(items, &space);
                self.partition
                    .pending
                    .push(Pending::Halve(buckets, Prefix::whole(number)));
            }
            _ => self.partition.add_task(items, Keys::ToMake(space, number)),
        }
    }

    fn finish(&mut self) {
        while let Some(next) = self.partition.pending.pop() {
            match next {
                Pending::Halve(buckets, cell) => self.halve(buckets, cell),
                Pending::Step(step) => self.partition.steps.push(step),
            }
        }
    }

    /// Halves a run of buckets, which is not empty, unless it is one task's worth.
    fn halve(&mut self, buckets: Edges, cell: Prefix) {
        let Edges { first, last } = buckets;
        let (len, is_one) = (self.partition.len(buckets), last - first == 1);
        if is_one && len > self.largest_task {
            return self.key_again(buckets, cell);
        }
        if is_one || len <= TASK {
            return self.partition.add_task(buckets, Keys::Made(cell));
        }
        let (halves, middle) = (cell.halves(), first.midpoint(last));
        let (low, high) = (
            Edges {
                first,
                last: middle,
            },
            Edges {
                first: middle,
                last,
            },
        );
        let in_low = self.partition.len(low);
        let pending = &mut self.partition.pending;
        if 0 < in_low && in_low < len {
            pending.push(Pending::Step(Step::Join(halves)));
        }
        if in_low < len {
            pending.push(Pending::Halve(high, halves[1]));
        }
        if in_low > 0 {
            pending.push(Pending::Halve(low, halves[0]));
        }
    }

    fn key_again(&mut self, bucket: Edges, cell: Prefix) {
        let measure = |chunk: &Chunk<K, T>| chunk.items.measure(chunk.rows(bucket));
        let space = KeySpace::fit(survey(
            true,
            self.chunks,
            measure,
            (Aabb::EMPTY, Aabb::union),
        ));
        self.subtree(bucket, space, cell);
    }

    /// Orders some items into buckets in every chunk, in parallel, and returns those buckets.
    fn make_buckets(&mut self, items: Edges, space: &KeySpace) -> Edges {
        // A bucket that was crowded once is likely to be uneven inside too.
        let is_class = items.first < CLASSES;
        let fewest = if is_class {
            FEWEST_BUCKETS
        } else {
            MOST_BUCKETS
        };
        let wanted = self.partition.len(items) / BUCKET;
        let bits = wanted.clamp(fewest, MOST_BUCKETS).ilog2();
        let (level, workers) = (self.level, self.workers);
        share(true, self.chunks.iter_mut(), |thread, chunk| {
            order_by_bucket(
                chunk,
                items,
                (level, space),
                bits,
                &mut workers.mine(thread),
            );
        });
        let first = self.partition.slots.len();
        self.partition.sum_new_edges(self.chunks);
        Edges {
            first,
            last: first + (1 << bits),
        }
    }
}

/// Keys some of a chunk's items, orders them by their keys' first `bits`, and adds the edges of
/// those buckets.
fn order_by_bucket<K: Copy, T: Copy>(
    chunk: &mut Chunk<K, T>,
    items: Edges,
    space: (Level, &KeySpace),
    bits: u32,
    worker: &mut Worker<K, T>,
) {
    let rows = chunk.rows(items);
    let shift = KEY_BITS - bits;
    let bucket = move |key: u32| (key >> shift) as usize % MOST_BUCKETS;
    worker.make_room(rows.len());
    let (source, keys) = (&mut worker.spare, &mut worker.keys[..rows.len()]);
    if rows.len() == chunk.items.len() {
        // Trading buffers saves a copy, and the spare one is still in cache.
        std::mem::swap(source, &mut chunk.items);
        chunk.items.match_length_of(source);
    } else {
        source.truncate(0);
        source.extend_from(&chunk.items, rows.clone());
    }

    let mut cursors = [0u16; MOST_BUCKETS];
    source.key(space, keys.len(), |row| row, |row, key| keys[row] = key);
    keys.iter().for_each(|&key| cursors[bucket(key)] += 1);
    let mut total = rows.start as u16;
    for cursor in &mut cursors[..1 << bits] {
        total += std::mem::replace(cursor, total);
    }
    chunk.edges.extend_from_slice(&cursors[..1 << bits]);
    chunk.edges.push(total);

    // Reading records out of order is faster than writing them so.
    let order = &mut worker.rows[..keys.len()];
    for (&key, row) in keys.iter().zip(0..NONE) {
        let cursor = &mut cursors[bucket(key)];
        order[usize::from(*cursor) - rows.start] = row;
        *cursor += 1;
    }
    let from = &source.records[..keys.len()];
    for (record, &row) in chunk.items.records[rows.clone()].iter_mut().zip(&*order) {
        *record = from[row as usize];
        record.key = keys[row as usize];
    }
    chunk.items.extras.pick(rows.start, &source.extras, order);
}
