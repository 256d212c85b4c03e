//! The parallel top of the radix sort: a pass on the keys' first bits cuts the items into buckets
//! that fit the cache.
//!
//! Each chunk orders its own items, so no two threads write near each other, and a bucket is one
//! stretch of every chunk. A bucket that is still too large gets a frame and a pass of its own.

use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::chunk::{BUCKETS, Chunk};
use super::worker::Workers;
use crate::octree::entry::CLASSES;
use crate::octree::frame::Frame;
use crate::octree::layout::bytes;
use crate::shape::Aabb;

/// A pass aims for buckets of this size, but makes at least this many.
const BUCKET: usize = 1024;
const FEWEST_BUCKETS: usize = 256;

/// One pass, over the items between two edges.
pub(super) struct Pass {
    pub over: Range<usize>,
    pub frame: Frame,
    pub bits: u32,
    /// The edge where its first bucket starts.
    pub first_edge: usize,
}

/// The passes of one build.
#[derive(Default)]
pub(super) struct Partition {
    passes: Vec<Pass>,
    /// For each edge, its places in all the chunks, summed: the slot that it falls on.
    slots: Vec<u32>,
    /// The longest run that one thread sorts, unless it is a pile.
    pub serial_limit: usize,
    /// The longest that the passes left.
    pub largest_bucket: usize,
}

impl Partition {
    pub fn heap_size(&self) -> usize {
        bytes(&self.passes) + bytes(&self.slots)
    }

    /// Starts on chunks that are ordered by size class.
    pub fn reset<K, T>(&mut self, chunks: &[Chunk<K, T>], serial_limit: usize) {
        (self.serial_limit, self.largest_bucket) = (serial_limit, 0);
        self.passes.clear();
        self.slots.clear();
        self.sum_new_edges(chunks);
    }

    /// The number of items between two edges.
    pub fn len(&self, edges: &Range<usize>) -> usize {
        (self.slots[edges.end] - self.slots[edges.start]) as usize
    }

    pub fn has_passes(&self) -> bool {
        !self.passes.is_empty()
    }

    pub fn pass_over(&self, edges: &Range<usize>) -> Option<&Pass> {
        self.passes.iter().find(|pass| pass.over == *edges)
    }

    /// Cuts up the items between two edges, if they are many and have a frame.
    pub fn cut<K: Copy + Send + Sync, T: Copy + Send + Sync>(
        &mut self,
        (level, workers): (Level, &Workers<K, T>),
        chunks: &mut [Chunk<K, T>],
        edges: Range<usize>,
        frame: impl FnOnce(&[Chunk<K, T>]) -> Option<Frame>,
    ) {
        let len = self.len(&edges);
        if len <= self.serial_limit {
            self.largest_bucket = self.largest_bucket.max(len);
            return;
        }
        let Some(frame) = frame(chunks) else {
            return;
        };
        // A bucket that was crowded once is likely to be uneven inside too.
        let fewest = if edges.start < CLASSES {
            FEWEST_BUCKETS
        } else {
            BUCKETS
        };
        let bits = (len / BUCKET).clamp(fewest, BUCKETS).ilog2();
        chunks.par_iter_mut().for_each(|chunk| {
            chunk.partition(&edges, (level, &frame), bits, &mut workers.mine());
        });
        let first_edge = self.slots.len();
        self.sum_new_edges(chunks);
        self.passes.push(Pass {
            over: edges,
            frame,
            bits,
            first_edge,
        });
        for edge in first_edge..first_edge + (1 << bits) {
            self.cut_bucket((level, workers), chunks, edge..edge + 1);
        }
    }

    fn cut_bucket<K: Copy + Send + Sync, T: Copy + Send + Sync>(
        &mut self,
        tools: (Level, &Workers<K, T>),
        chunks: &mut [Chunk<K, T>],
        edges: Range<usize>,
    ) {
        self.cut(tools, chunks, edges.clone(), |chunks| {
            let parts = chunks
                .par_iter()
                .map(|chunk| chunk.items.measure(chunk.between(&edges)));
            Frame::fit(parts.reduce(|| Aabb::EMPTY, Aabb::union))
        });
    }

    fn sum_new_edges<K, T>(&mut self, chunks: &[Chunk<K, T>]) {
        let first = self.slots.len();
        self.slots.resize(chunks[0].edges.len(), 0);
        for chunk in chunks {
            for (slot, &place) in self.slots[first..].iter_mut().zip(&chunk.edges[first..]) {
                *slot += u32::from(place);
            }
        }
    }
}
