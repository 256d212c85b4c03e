//! The rebuild: stage the items, key them, sort them, and gather the leaves into nodes.

mod chunk;
mod classes;
mod columns;
mod nodes;
mod outliers;
mod partition;
mod rank;
mod sort;
mod staged;
mod tasks;
mod worker;

use rayon::prelude::*;

use super::entry::{CLASSES, Class};
use super::frame::Frame;
use super::layout::{LEAF, NONE, bytes};
use super::{Item, Octree};

pub(crate) use chunk::{Chunk, chunk_len};
use classes::SizeClasses;
use columns::Columns;
use nodes::{Nodes, Prefix};
use partition::Partition;
use staged::Extras;
use tasks::{Plan, Shared, TASK};
use worker::Workers;

/// Up to this many items, one thread is done before a second has woken.
pub(crate) const PARALLEL_BUILD: usize = 16_384;

/// Slots are `u32`, and a leaf is loaded as if it were full.
const MOST_ITEMS: usize = u32::MAX as usize - 2 * LEAF;

/// The buffers that one rebuild leaves for the next.
pub(super) struct Scratch<K, T> {
    chunks: Vec<Chunk<K, T>>,
    partition: Partition,
    plan: Plan,
    workers: Workers<K, T>,
}

impl<K, T> Default for Scratch<K, T> {
    fn default() -> Self {
        Self {
            chunks: Vec::new(),
            partition: Partition::default(),
            plan: Plan::default(),
            workers: Workers::default(),
        }
    }
}

impl<K, T> Scratch<K, T> {
    pub fn heap_size(&self) -> usize {
        let chunks = self.chunks.iter().map(Chunk::heap_size).sum::<usize>();
        bytes(&self.chunks)
            + chunks
            + self.partition.heap_size()
            + self.plan.heap_size()
            + self.workers.heap_size()
    }

    /// The first `count` chunks, made if need be.
    fn chunks(&mut self, count: usize) -> &mut [Chunk<K, T>] {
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
        let expected = items.size_hint().0;
        assert!(expected <= MOST_ITEMS, "more items than a u32 counts");
        let (mut used, mut total) = (0, 0);
        loop {
            used += 1;
            let (chunk, room) = (
                &mut self.scratch.chunks(used)[used - 1],
                chunk_len(expected.max(total)),
            );
            chunk.fill(items.by_ref().take(room));
            let taken = chunk.items.len() + chunk.skipped.len();
            total += taken;
            assert!(total <= MOST_ITEMS, "more items than a u32 counts");
            if taken < room {
                break;
            }
        }
        let parallel = total > PARALLEL_BUILD;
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
        let len = staged.iter().map(|chunk| chunk.items.len()).sum();
        let extras = Extras {
            boxes: staged.iter().any(|chunk| chunk.items.extras().boxes),
            layers: staged.iter().any(|chunk| chunk.items.extras().layers),
        };

        let mut classes = SizeClasses::POINTS;
        if extras.boxes {
            classes = SizeClasses::choose(staged.iter().map(|chunk| &chunk.sizes), len);
        }
        if classes.len() > 1 || staged.iter().any(|chunk| chunk.needs_padding(extras)) {
            let group = |chunk: &mut Chunk<K, T>| chunk.group(extras, &classes);
            if parallel {
                staged.par_iter_mut().for_each(group);
            } else {
                staged.iter_mut().for_each(group);
            }
        }

        self.size_columns(chunks, len, extras);
        if len > 0 {
            let mut frames = [None; CLASSES];
            let frames = &mut frames[..classes.len()];
            for (class, frame) in frames.iter_mut().enumerate() {
                *frame = outliers::frame_for(&self.scratch.chunks[..chunks], class, parallel);
            }
            self.partition(chunks, len, extras, frames);
            self.sort(chunks, &classes, frames);
        }
        self.layout.len = len;
    }

    fn size_columns(&mut self, chunks: usize, len: usize, extras: Extras) {
        let Self {
            layout, scratch, ..
        } = self;
        let staged = &scratch.chunks[..chunks];
        let padded_if = |used: bool| if used && len > 0 { len + LEAF } else { 0 };
        for (lower, upper) in layout.lower.iter_mut().zip(&mut layout.upper) {
            resize(lower, padded_if(true), || 0.0);
            resize(upper, padded_if(extras.boxes), || 0.0);
        }
        resize(&mut layout.layers, padded_if(extras.layers), || 0);
        let any = staged.iter().find_map(|chunk| chunk.items.records.first());
        let any = || any.expect("a column grows only when there are items");
        resize(&mut self.ids, len, || any().id);
        resize(&mut self.data, len, || any().data);
    }

    /// Cuts each size class into buckets.
    fn partition(&mut self, chunks: usize, len: usize, extras: Extras, frames: &[Option<Frame>]) {
        let Scratch {
            chunks: staged,
            partition,
            workers,
            ..
        } = &mut self.scratch;
        let staged = &mut staged[..chunks];
        partition.reset(staged, (len / 4).clamp(PARALLEL_BUILD, u16::MAX.into()));
        if len <= PARALLEL_BUILD {
            return workers.prepare(1, len, extras);
        }
        let threads = rayon::current_num_threads();
        workers.prepare(threads, chunk_len(len), extras);
        // Chunks and workers trade buffers, so each must be able to stand in for any other.
        workers.prepare_spares(chunk_len(len), extras);
        staged
            .iter_mut()
            .for_each(|chunk| chunk.items.reserve(chunk_len(len), extras));
        for (class, &frame) in frames.iter().enumerate() {
            partition.cut(
                (self.layout.level, workers),
                staged,
                class..class + 1,
                |_| frame,
            );
        }
        workers.prepare(threads, partition.largest_bucket.max(TASK), extras);
    }

    /// Builds each size class as a subtree of its own, and a root over them.
    fn sort(&mut self, chunks: usize, classes: &SizeClasses, frames: &[Option<Frame>]) {
        let Self {
            layout, scratch, ..
        } = self;
        let columns = Columns {
            first: 0,
            lower: layout.lower.each_mut().map(Vec::as_mut_slice),
            upper: layout.upper.each_mut().map(Vec::as_mut_slice),
            layers: &mut layout.layers,
            ids: &mut self.ids,
            data: &mut self.data,
        };
        let shared = Shared {
            level: layout.level,
            chunks: &scratch.chunks[..chunks],
            partition: &scratch.partition,
            workers: &scratch.workers,
            nodes: Nodes::new(&mut layout.nodes, &mut layout.entrances),
        };

        let roots = scratch.plan.build(&shared, frames, columns);
        if roots.len() > 1 {
            shared.nodes.close(roots, Prefix::UNSEARCHED, NONE);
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
