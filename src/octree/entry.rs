//! Entry by key: a binary search on the nodes' Z-order keys finds where a query starts.
//!
//! Keys are monotone on each axis, so everything in a box lies between its two corners' keys, and
//! the deepest node that covers both keys holds it all.

use fearless_simd::Simd;
use glam::Vec3;

use super::frame::{Frame, KEY_BITS};
use super::layout::{NONE, bytes};
use crate::shape::Aabb;

/// The most size classes in a tree.
pub(super) const CLASSES: usize = 4;

/// The sorted keys of the nodes, and what is needed to search them.
#[derive(Clone, Default)]
pub(super) struct Entrances {
    pub classes: Vec<Class>,
    pub frames: Vec<KeyedRun>,
    /// One for each node.
    pub covers: Vec<Cover>,
    /// `last key << 32 | node`, sorted within each frame. A child comes before its parent.
    sorted: Vec<u64>,
    /// For each frame and each value of a key's first bits, where in `sorted` the search begins.
    directory: Vec<u32>,
}

/// Items of similar size, in a subtree of their own.
#[derive(Clone, Copy)]
pub(super) struct Class {
    pub root: u32,
    /// No item reaches farther than this from its centre.
    pub padding: f32,
}

/// A subtree whose keys come from one frame: a size class, or a crowded run keyed again.
#[derive(Clone, Copy)]
pub(super) struct KeyedRun {
    frame: Frame,
    /// Its part of `Entrances::sorted`.
    first: u32,
    len: u32,
    /// Its part of `Entrances::directory`, how many key bits that ignores, and the most entries
    /// that are then left to search.
    directory: u32,
    shift: u32,
    span: u32,
}

impl KeyedRun {
    pub fn new(frame: Frame) -> Self {
        Self {
            frame,
            first: 0,
            len: 0,
            directory: 0,
            shift: 0,
            span: 0,
        }
    }
}

/// The keys that a node covers: every item of its frame with such a key is below it.
#[derive(Clone, Copy)]
pub(super) struct Cover {
    /// `NONE` if no search leads here.
    pub frame: u32,
    pub first_key: u32,
    pub last_key: u32,
    pub parent: u32,
    /// The frame in which its items were keyed again, or `NONE`.
    pub inner: u32,
}

impl Entrances {
    pub fn clear(&mut self) {
        self.classes.clear();
        self.frames.clear();
        self.covers.clear();
    }

    /// Sorts the keys, once every node is built.
    pub fn finish(&mut self) {
        let searchable = || {
            (0u32..)
                .zip(&self.covers)
                .filter(|node| node.1.frame != NONE)
        };
        for (_, cover) in searchable() {
            self.frames[cover.frame as usize].len += 1;
        }
        let mut total = 0;
        for run in &mut self.frames {
            run.first = total;
            total += std::mem::take(&mut run.len);
        }
        self.sorted
            .reserve(self.covers.capacity().saturating_sub(self.sorted.len()));
        self.sorted.resize(total as usize, 0);
        for (node, cover) in searchable() {
            let run = &mut self.frames[cover.frame as usize];
            self.sorted[(run.first + run.len) as usize] =
                u64::from(cover.last_key) << 32 | u64::from(node);
            run.len += 1;
        }
        self.directory.clear();
        self.directory.reserve(4 * self.covers.capacity());
        for run in &mut self.frames {
            let sorted = &mut self.sorted[run.first as usize..][..run.len as usize];
            sorted.sort_unstable();
            run.shift = KEY_BITS - (run.len + 1).ilog2() - 1;
            run.directory = self.directory.len() as u32;
            self.directory
                .resize(self.directory.len() + (1 << (KEY_BITS - run.shift)), 0);
            let counts = &mut self.directory[run.directory as usize..];
            sorted
                .iter()
                .for_each(|entry| counts[(entry >> 32 >> run.shift) as usize] += 1);
            run.span = counts.iter().copied().max().unwrap_or(0);
            // Every search takes the same steps, so that none ends in a mispredicted branch.
            let mut before = 0;
            for count in counts {
                before += std::mem::replace(count, before.min(run.len - run.span));
            }
        }
    }

    /// The deepest node that holds every item of `class` touching `bounds`.
    #[inline(always)]
    pub fn around<S: Simd>(&self, simd: S, class: &Class, bounds: Aabb) -> u32 {
        let centers = bounds.grown(Vec3::splat(class.padding));
        self.covering(simd, class.root, centers.min, centers.max).0
    }

    /// Whether `point` lies among the items of the first class.
    #[inline(always)]
    pub fn surround(&self, point: Vec3) -> bool {
        let frame = self.covers[self.classes[0].root as usize].inner;
        self.frames
            .get(frame as usize)
            .is_some_and(|run| run.frame.holds(point))
    }

    /// The deepest node of the most numerous class that covers the key of `point`, and that key.
    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, point: Vec3) -> (u32, u32) {
        self.covering(simd, self.classes[0].root, point, point)
    }

    #[inline(always)]
    fn covering<S: Simd>(&self, simd: S, mut top: u32, low: Vec3, high: Vec3) -> (u32, u32) {
        let mut key = 0;
        while let Some(run) = self.frames.get(self.covers[top as usize].inner as usize) {
            let (low, high) = (run.frame.key(simd, low), run.frame.key(simd, high));
            let sorted = &self.sorted[run.first as usize..][..run.len as usize];
            // The first node to end at or after `high` lies in the subtree that we want.
            let begin = self.directory[(run.directory + (high >> run.shift)) as usize] as usize;
            let span = &sorted[begin..begin + run.span as usize];
            let first = begin + span.partition_point(|&entry| entry < u64::from(high) << 32);
            key = high;
            let mut node = sorted.get(first).map_or(top, |&entry| entry as u32);
            while node != top && self.covers[node as usize].first_key > low {
                node = self.covers[node as usize].parent;
            }
            if node == top {
                break;
            }
            top = node;
        }
        (top, key)
    }

    pub fn heap_size(&self) -> usize {
        bytes(&self.classes)
            + bytes(&self.frames)
            + bytes(&self.covers)
            + bytes(&self.sorted)
            + bytes(&self.directory)
    }

    pub fn shrink_to_fit(&mut self) {
        self.frames.shrink_to_fit();
        self.covers.shrink_to_fit();
        self.sorted.shrink_to_fit();
        self.directory.shrink_to_fit();
    }
}
