//! The rebuild. Each phase has a file, and [`Octree::build`] calls them in order:
//!
//! 1. `gather` copies the items into chunks, and measures them.
//! 2. `classes` sets boxes of very different sizes apart.
//! 3. `key_spaces` fits a key space to each class.
//! 4. `partition` cuts the classes into tasks that fit the cache, by the first bits of the keys.
//! 5. `sort` takes each task on one thread, by the later bits, until the parts fit leaves.
//! 6. `leaves` orders each leaf and writes it to the columns.
//! 7. `nodes` gathers the leaves into nodes, from the bottom up.
//!
//! Phases 4 and 5 are the parallel top and the serial bottom of one radix sort. Both give a cell
//! that stays crowded a key space of its own, and start again inside it.

mod classes;
mod extras;
mod gather;
mod key_spaces;
mod leaves;
mod nodes;
mod partition;
mod sort;
mod staged;
mod worker;

use super::columns::InUse;
use super::entry::Class;
use super::{Item, Octree};
use crate::memory::resize;
use crate::pool::in_pool_if;

use gather::Chunks;
use leaves::Output;
use nodes::{Nodes, Top};
use partition::Partition;
use sort::Sort;
use worker::Workers;

/// Up to this many items, one thread is done before a second has woken.
const MOST_SERIAL: usize = 16_384;

/// The buffers that one rebuild leaves for the next.
pub(super) struct Scratch<K, T> {
    chunks: Chunks<K, T>,
    partition: Partition,
    top: Top,
    workers: Workers<K, T>,
}

impl<K, T> Default for Scratch<K, T> {
    fn default() -> Self {
        Self {
            chunks: Chunks::default(),
            partition: Partition::default(),
            top: Top::default(),
            workers: Workers::default(),
        }
    }
}

impl<K, T> Scratch<K, T> {
    pub fn heap_size(&self) -> usize {
        self.chunks.heap_size()
            + self.partition.heap_size()
            + self.top.heap_size()
            + self.workers.heap_size()
    }
}

impl<K: Copy + Ord + Send + Sync, T: Copy + Send + Sync> Octree<K, T> {
    /// Replaces the contents, reusing the memory. An id may have several items.
    ///
    /// # Panics
    /// With more items than a `u32` counts.
    pub fn rebuild_from(&mut self, items: impl IntoIterator<Item = (K, Item<T>)>) {
        let parallel = self.scratch.chunks.gather(items.into_iter()) > MOST_SERIAL;
        in_pool_if(parallel, || self.build(parallel));
        self.distinct_ids = false;
    }

    /// Replaces the contents with `len` items whose ids all differ, read in parallel if many.
    ///
    /// `split(n)` gives batches of at most `n` entries, and the length of each.
    pub(crate) fn rebuild_in_batches<B, I, L>(
        &mut self,
        len: usize,
        split: impl FnOnce(usize) -> (I, L),
        item: impl Fn(B::Item) -> (K, Item<T>) + Sync,
    ) where
        B: Iterator + Send,
        I: Iterator<Item = B>,
        L: Iterator<Item = usize>,
    {
        if len <= MOST_SERIAL {
            let entries = split(MOST_SERIAL).0.flatten();
            self.scratch.chunks.gather_one(entries.map(item));
            self.build(false);
        } else {
            let batches = gather::deal(len, split);
            in_pool_if(true, || {
                self.scratch.chunks.gather_batches(batches, &item);
                self.build(true);
            });
        }
        self.distinct_ids = true;
    }

    /// Builds the tree from the gathered chunks.
    fn build(&mut self, parallel: bool) {
        self.invalidate();
        self.layout.clear();
        let (len, in_use) = self.make_room();
        if len == 0 {
            return;
        }
        let Self {
            layout, scratch, ..
        } = self;
        let (level, chunks) = (layout.level, scratch.chunks.as_mut());
        let (partition, workers) = (&mut scratch.partition, &mut scratch.workers);
        let nodes = Nodes::new(&mut layout.nodes, &mut layout.keys);

        let classes = classes::set_apart(chunks, len, in_use, parallel);
        let spaces = key_spaces::fit(chunks, classes.len(), parallel);
        partition.cut(level, chunks, &spaces[..classes.len()], workers, &nodes);
        let output = Output::new(layout.columns.as_mut(), &mut self.ids, &mut self.data);
        Sort::new(level, chunks, workers, &nodes).run(&mut partition.tasks, output, len);
        let subtrees = partition.tasks.iter().map(|task| task.children.as_slice());
        let roots = scratch.top.build(&partition.steps, subtrees, &nodes);

        layout
            .keys
            .classes
            .extend((0..classes.len()).map(|class| Class {
                root: roots[class].node,
                padding: classes.padding(class),
            }));
        layout.keys.finish();
        layout.len = len;
    }

    /// Lists the skipped items, and sizes the columns for the rest. Returns how many those are.
    fn make_room(&mut self) -> (usize, InUse) {
        let chunks = &*self.scratch.chunks.as_mut();
        self.skipped.clear();
        self.skipped
            .extend(chunks.iter().flat_map(|chunk| &chunk.skipped));
        self.skipped.sort_unstable();

        let lists = || chunks.iter().map(|chunk| &chunk.items);
        let len = lists().map(|items| items.len()).sum();
        let in_use = lists().fold(InUse::default(), |all, items| all.or(items.extras.in_use()));
        self.layout.columns.resize(len, in_use);
        let any = lists().find_map(|items| items.records.first());
        let any = || any.expect("a column grows only when there are items");
        resize(&mut self.ids, len, || any().id);
        resize(&mut self.data, len, || any().data);
        (len, in_use)
    }
}
