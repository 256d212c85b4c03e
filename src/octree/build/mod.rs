//! The rebuild. Each phase has a file, and [`Octree::build`] calls them in order:
//!
//! 1. `gather` copies the items into chunks, and measures them.
//! 2. `classes` sets boxes of very different sizes apart, and `thin` those of different shapes.
//! 3. `key_spaces` fits a key space to each class.
//! 4. `partition` cuts the classes into tasks that fit the cache, by the first bits of the keys.
//! 5. `sort` takes each task on one thread, by the later bits, until the parts fit leaves.
//! 6. `leaves` orders each leaf and writes it to the columns.
//! 7. `nodes` gathers the leaves into nodes, from the bottom up.
//!
//! Phases 4 and 5 are the parallel top and the serial bottom of one radix sort. Both give a cell
//! that stays crowded a key space of its own, and start again inside it.
//!
//! Between rebuilds, `change` marks items dead and gathers new ones. `merge` then chooses the last
//! few [parts](super::parts), and runs the same phases on only those.

mod change;
mod classes;
mod extras;
mod gather;
mod key_spaces;
mod leaves;
mod merge;
mod nodes;
mod partition;
mod sort;
mod staged;
mod thin;
mod worker;

use super::columns::InUse;
use super::key_space::KeySpace;
use super::wrap::Wrap;
use super::{Item, Octree};
use crate::memory::resize;

use gather::Chunks;
pub(crate) use gather::{MakeItem, Source};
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
        let wrap = self.next_wrap.as_ref();
        let parallel = self.scratch.chunks.gather(wrap, items.into_iter()) > MOST_SERIAL;
        self.replace_all(parallel);
        self.distinct_ids = false;
    }

    /// Replaces the contents with the entities of a world.
    pub(crate) fn rebuild_in_batches(&mut self, source: impl Source<K, T>) {
        self.gather_then(source, self.next_wrap, Self::replace_all);
        self.distinct_ids = true;
    }

    /// Gathers a source, in parallel if it is large, and goes on with `next(self, parallel)`.
    fn gather_then<S: Source<K, T>>(
        &mut self,
        source: S,
        wrap: Option<Wrap>,
        next: impl FnOnce(&mut Self, bool),
    ) {
        if source.len() <= MOST_SERIAL {
            let (batches, _, item) = source.split(MOST_SERIAL);
            self.scratch
                .chunks
                .gather_one(wrap.as_ref(), batches.map(|batch| batch.map(&item)));
            next(self, false);
        } else {
            let (batches, item) = gather::deal(source);
            (self.scratch.chunks).gather_batches(wrap.as_ref(), batches, &item);
            next(self, true);
        }
    }

    fn replace_all(&mut self, parallel: bool) {
        self.invalidate();
        self.layout.set_wrap(self.next_wrap);
        self.skipped.clear();
        self.list_skipped();
        self.keep_parts(0);
        self.build(parallel);
    }

    fn list_skipped(&mut self) {
        let (chunks, before) = (self.scratch.chunks.as_mut(), self.skipped.len());
        (self.skipped).extend(chunks.iter().flat_map(|chunk| &chunk.skipped));
        if self.skipped.len() > before {
            self.skipped.sort_unstable();
        }
    }

    /// Builds the gathered items into a new last part.
    fn build(&mut self, parallel: bool) {
        let (len, in_use) = self.make_room();
        if len == 0 {
            return;
        }
        let Self {
            layout, scratch, ..
        } = self;
        let (level, first, mark) = (layout.level, layout.len, layout.keys.mark());
        let (chunks, partition, workers) = (
            scratch.chunks.as_mut(),
            &mut scratch.partition,
            &mut scratch.workers,
        );
        let nodes = Nodes::new(&mut layout.nodes, &mut layout.keys);
        let mut output = Output::new(layout.columns.as_mut(), &mut self.ids, &mut self.data);
        output.take_front(first);

        let (classes, bounds) = classes::set_apart(chunks, len, in_use, parallel);
        let classes = classes.as_slice();
        let spaces = (classes.iter().zip(bounds))
            .map(|(class, bounds)| KeySpace::fit_boxes(bounds, class.widths, class.len));
        partition.cut(level, chunks, spaces, workers, &nodes);
        Sort::new(level, chunks, workers, &nodes).run(&mut partition.tasks, output, len);
        let subtrees = partition.tasks.iter().map(|task| task.children.as_slice());
        let roots = scratch.top.build(&partition.steps, subtrees, &nodes);

        let classes = (roots.iter().zip(classes)).map(|(root, class)| (root.node, class.padding()));
        layout.keys.finish(mark, classes);
        layout.measure_for_wrap();
        self.add_part(len, mark, false);
    }

    /// Sizes the columns for the gathered items. Returns how many those are.
    fn make_room(&mut self) -> (usize, InUse) {
        let (chunks, kept) = (&*self.scratch.chunks.as_mut(), self.layout.len);
        let lists = || chunks.iter().map(|chunk| &chunk.items);
        let len: usize = lists().map(|items| items.len()).sum();
        gather::check_count(kept + len);
        let mut in_use = lists().fold(InUse::default(), |all, items| all.or(items.extras.in_use()));
        if kept > 0 {
            in_use = in_use.or(self.layout.columns.in_use());
        }
        self.layout.columns.resize(kept, kept + len, in_use);
        let any = lists().find_map(|items| items.records.first());
        let any = || any.expect("a column grows only when there are items");
        resize(&mut self.ids, kept + len, || any().id);
        resize(&mut self.data, kept + len, || any().data);
        (len, in_use)
    }
}
