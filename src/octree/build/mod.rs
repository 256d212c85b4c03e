//! The rebuild: stage the items, key them, sort them, and gather the leaves into nodes.

mod classes;
mod columns;
mod nodes;
mod partition;
mod rank;
mod run;
mod sort;
mod stage;

use std::sync::Mutex;

use rayon::prelude::*;

use super::entry::{CLASSES, Class};
use super::layout::{LEAF, NONE, bytes};
use super::{Item, Octree};
use crate::shape::Aabb;
use classes::SizeClasses;
use columns::Columns;
use nodes::{Child, Nodes, Prefix};
use run::{Build, Entry, ITEMS_PER_COUNTER, Run, Worker};
pub(crate) use stage::{CHUNK, Chunk};

/// Up to this many items, one thread is done before a second has woken.
pub(crate) const PARALLEL_BUILD: usize = 2 * partition::PIECE;

/// The buffers that one rebuild leaves for the next.
pub(super) struct Scratch<K, T> {
    chunks: Vec<Chunk<K, T>>,
    entries: Vec<Entry>,
    keys: Vec<u32>,
    rows: Vec<u32>,
    counters: Vec<u32>,
    workers: Vec<Mutex<Worker<K>>>,
}

impl<K, T> Default for Scratch<K, T> {
    fn default() -> Self {
        Self {
            chunks: Vec::new(),
            entries: Vec::new(),
            keys: Vec::new(),
            rows: Vec::new(),
            counters: Vec::new(),
            workers: Vec::new(),
        }
    }
}

impl<K, T> Scratch<K, T> {
    pub fn heap_size(&self) -> usize {
        let workers = self.workers.iter().filter_map(|worker| worker.lock().ok());
        let sort = bytes(&self.entries) + bytes(&self.keys) + bytes(&self.rows);
        sort + bytes(&self.counters)
            + bytes(&self.chunks)
            + bytes(&self.workers)
            + self.chunks.iter().map(Chunk::heap_size).sum::<usize>()
            + workers.map(|worker| worker.heap_size()).sum::<usize>()
    }

    /// The first `count` chunks, made if need be.
    fn chunks(&mut self, count: usize) -> &mut [Chunk<K, T>] {
        assert!(
            count < (u32::MAX as usize) / CHUNK,
            "more items than a u32 counts"
        );
        if self.chunks.len() < count {
            self.chunks.resize_with(count, Chunk::default);
        }
        &mut self.chunks[..count]
    }
}

impl<K: Copy + Ord + Send + Sync, T: Copy + Send + Sync> Octree<K, T> {
    /// Replaces the contents, reusing the memory. An id may have several items.
    ///
    /// # Panics
    /// With more items than a `u32` counts.
    pub fn rebuild_from(&mut self, items: impl IntoIterator<Item = (K, Item<T>)>) {
        let mut items = items.into_iter();
        let mut used = 0;
        loop {
            used += 1;
            let chunk = &mut self.scratch.chunks(used)[used - 1];
            chunk.fill(items.by_ref().take(CHUNK));
            if chunk.records.len() + chunk.skipped.len() < CHUNK {
                break;
            }
        }
        let parallel = used * CHUNK > PARALLEL_BUILD;
        in_pool_if(parallel, || self.build(used, parallel));
        self.distinct_ids = false;
    }

    /// Replaces the contents with what `gather` puts in `chunks` chunks: one item for each id.
    pub(crate) fn rebuild_with(
        &mut self,
        chunks: usize,
        parallel: bool,
        gather: impl FnOnce(&mut [Chunk<K, T>]) + Send,
    ) {
        in_pool_if(parallel, || {
            gather(self.scratch.chunks(chunks));
            self.build(chunks, parallel);
        });
        self.distinct_ids = true;
    }

    fn build(&mut self, chunks: usize, parallel: bool) {
        self.invalidate();
        self.layout.len = 0;
        self.layout.nodes.clear();
        self.layout.entrances.clear();

        let staged = &mut self.scratch.chunks[..chunks];
        self.skipped.clear();
        self.skipped
            .extend(staged.iter().flat_map(|chunk| &chunk.skipped));
        self.skipped.sort_unstable();
        let len = staged.iter().map(|chunk| chunk.records.len()).sum();

        let mut classes = SizeClasses::POINTS;
        if staged.iter().any(|chunk| !chunk.uppers.is_empty()) {
            classes = SizeClasses::choose(staged.iter().map(|chunk| &chunk.sizes), len);
        }
        match classes.len() {
            1 => (),
            _ if parallel => staged
                .par_iter_mut()
                .for_each(|chunk| chunk.group(&classes)),
            _ => staged.iter_mut().for_each(|chunk| chunk.group(&classes)),
        }

        self.size_buffers(
            chunks,
            len,
            if parallel {
                rayon::current_num_threads()
            } else {
                1
            },
        );
        if len > 0 {
            self.sort(chunks, len, &classes);
        }
        self.layout.len = len;
    }

    fn size_buffers(&mut self, chunks: usize, len: usize, threads: usize) {
        let Self {
            layout, scratch, ..
        } = self;
        let staged = &scratch.chunks[..chunks];
        let padded_if = |used: bool| if used && len > 0 { len + LEAF } else { 0 };
        let boxes = staged.iter().any(|chunk| !chunk.uppers.is_empty());
        let layers = staged.iter().any(|chunk| !chunk.layers.is_empty());
        for (lower, upper) in layout.lower.iter_mut().zip(&mut layout.upper) {
            resize(lower, padded_if(true), || 0.0);
            resize(upper, padded_if(boxes), || 0.0);
        }
        resize(&mut layout.layers, padded_if(layers), || 0);
        let any = staged.iter().find_map(|chunk| chunk.records.first());
        let any = || any.expect("a column grows only when there are items");
        resize(&mut self.ids, len, || any().id);
        resize(&mut self.data, len, || any().data);

        resize(&mut scratch.entries, len, Entry::default);
        resize(&mut scratch.keys, len, || 0);
        resize(&mut scratch.rows, len, || 0);
        resize(&mut scratch.counters, len / ITEMS_PER_COUNTER, || 0);
        let workers = threads.max(scratch.workers.len());
        scratch
            .workers
            .resize_with(workers, || Mutex::new(Worker::new()));
    }

    /// Builds each size class as a subtree of its own, and a root over them.
    fn sort(&mut self, chunks: usize, len: usize, classes: &SizeClasses) {
        let Self {
            layout, scratch, ..
        } = self;
        let staged = &scratch.chunks[..chunks];
        let mut rest = Run {
            entries: &mut scratch.entries,
            keys: &mut scratch.keys,
            rows: &mut scratch.rows,
            counters: &mut scratch.counters,
            columns: Columns {
                first: 0,
                lower: layout.lower.each_mut().map(Vec::as_mut_slice),
                upper: layout.upper.each_mut().map(Vec::as_mut_slice),
                layers: &mut layout.layers,
                ids: &mut self.ids,
                data: &mut self.data,
            },
        };
        let build = Build {
            level: layout.level,
            chunks: staged,
            nodes: Nodes::new(&mut layout.nodes, &mut layout.entrances),
            workers: &scratch.workers,
            serial_limit: (len / 8).clamp(PARALLEL_BUILD, u16::MAX.into()),
        };

        let mut roots = [Child::default(); CLASSES];
        let roots = &mut roots[..classes.len()];
        for (class, root) in roots.iter_mut().enumerate() {
            let parts = || staged.iter().map(|chunk| &chunk.classes[class]);
            let run = rest.take_front(parts().map(|part| part.0.len()).sum());
            let bounds = parts().fold(Aabb::EMPTY, |all, part| all.union(part.1));
            let list_rows = |skip, rows: &mut [u32]| list_rows(staged, class, skip, rows);
            *root = build.subtree(run, bounds, Prefix::UNSEARCHED, &list_rows);
        }
        if roots.len() > 1 {
            build.nodes.close(roots, Prefix::UNSEARCHED, NONE);
        }

        let entrances = &mut layout.entrances;
        entrances
            .classes
            .extend(roots.iter().enumerate().map(|(class, root)| Class {
                root: root.node,
                padding: classes.padding(class),
            }));
        entrances.finish();
    }
}

/// Fills `rows` with those of one size class, after the first `skip`.
fn list_rows<K, T>(chunks: &[Chunk<K, T>], class: usize, mut skip: usize, mut rows: &mut [u32]) {
    for (number, chunk) in chunks.iter().enumerate() {
        let places = &chunk.classes[class].0;
        let skipped = skip.min(places.len());
        skip -= skipped;
        let first = (number * CHUNK + places.start + skipped) as u32;
        let listed = columns::take_front(&mut rows, places.len() - skipped);
        listed
            .iter_mut()
            .zip(first..)
            .for_each(|(row, value)| *row = value);
    }
}

/// Grows a buffer by an eighth at a time, where `Vec` would double it.
fn resize<E>(buffer: &mut Vec<E>, len: usize, value: impl FnMut() -> E) {
    if len > buffer.capacity() {
        buffer.reserve_exact(len.max(buffer.capacity() + buffer.capacity() / 8) - buffer.len());
    }
    buffer.resize_with(len, value);
}

/// Makes all of `work` one trip into the pool. Entering it for each phase costs a wake-up each.
pub(crate) fn in_pool_if(parallel: bool, work: impl FnOnce() + Send) {
    if parallel {
        rayon::scope(|_| work());
    } else {
        work();
    }
}
