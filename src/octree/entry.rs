//! Entry by key: a binary search on the nodes' Z-order keys finds where a query starts.
//!
//! Keys are monotone on each axis, so everything in a box lies between its two corners' keys, and
//! the deepest node that covers both keys holds it all.

use fearless_simd::Simd;
use glam::Vec3;

use super::key_space::{KEY_BITS, KeySpace};
use super::node::NONE;
use crate::memory::bytes;
use crate::shape::Aabb;

/// The most size classes in a tree.
pub(super) const CLASSES: usize = 4;

/// The sorted keys of the nodes, and what is needed to search them.
#[derive(Clone, Default)]
pub(super) struct NodeKeys {
    pub classes: Vec<Class>,
    pub subtrees: Vec<KeyedSubtree>,
    /// One for each node.
    pub covers: Vec<Cover>,
    /// `last key << 32 | node`, sorted within each keyed subtree. A child comes before its parent.
    sorted: Vec<u64>,
    /// For each keyed subtree and each value of a key's first bits, where in `sorted` the search begins.
    directory: Vec<u32>,
}

/// Items of similar size, in a subtree of their own.
#[derive(Clone, Copy)]
pub(super) struct Class {
    pub root: u32,
    /// No item reaches farther than this from its centre.
    pub padding: f32,
}

/// A subtree with a key space of its own: a size class, or a crowded cell that was keyed again.
#[derive(Clone, Copy)]
pub(super) struct KeyedSubtree {
    pub space: KeySpace,
    /// Its part of `NodeKeys::sorted`.
    first: u32,
    len: u32,
    /// Where its part of `NodeKeys::directory` starts.
    directory: u32,
    /// How many low bits of a key the directory ignores.
    shift: u32,
    /// How many entries of `sorted` are left to search after the directory.
    span: u32,
}

impl KeyedSubtree {
    pub fn new(space: KeySpace) -> Self {
        Self {
            space,
            first: 0,
            len: 0,
            directory: 0,
            shift: 0,
            span: 0,
        }
    }
}

/// The keys that a node covers: every item of its keyed subtree with such a key is below it.
#[derive(Clone, Copy)]
pub(super) struct Cover {
    /// The keyed subtree whose keys these are, or `NONE` if no search leads here.
    pub subtree: u32,
    pub first_key: u32,
    pub last_key: u32,
    pub parent: u32,
    /// The keyed subtree that starts at this node, or `NONE`.
    pub inner: u32,
}

impl NodeKeys {
    pub fn clear(&mut self) {
        self.classes.clear();
        self.subtrees.clear();
        self.covers.clear();
    }

    /// Sorts the keys, once every node is built.
    pub fn finish(&mut self) {
        let searchable = || {
            (0u32..)
                .zip(&self.covers)
                .filter(|node| node.1.subtree != NONE)
        };
        for (_, cover) in searchable() {
            self.subtrees[cover.subtree as usize].len += 1;
        }
        let mut total = 0;
        for subtree in &mut self.subtrees {
            subtree.first = total;
            total += std::mem::take(&mut subtree.len);
        }
        self.sorted
            .reserve(self.covers.capacity().saturating_sub(self.sorted.len()));
        self.sorted.resize(total as usize, 0);
        for (node, cover) in searchable() {
            let subtree = &mut self.subtrees[cover.subtree as usize];
            self.sorted[(subtree.first + subtree.len) as usize] =
                u64::from(cover.last_key) << 32 | u64::from(node);
            subtree.len += 1;
        }
        self.directory.clear();
        self.directory.reserve(4 * self.covers.capacity());
        for subtree in &mut self.subtrees {
            let sorted = &mut self.sorted[subtree.first as usize..][..subtree.len as usize];
            sorted.sort_unstable();
            subtree.shift = KEY_BITS - (subtree.len + 1).ilog2() - 1;
            subtree.directory = self.directory.len() as u32;
            self.directory
                .resize(self.directory.len() + (1 << (KEY_BITS - subtree.shift)), 0);
            let counts = &mut self.directory[subtree.directory as usize..];
            sorted
                .iter()
                .for_each(|entry| counts[(entry >> 32 >> subtree.shift) as usize] += 1);
            subtree.span = counts.iter().copied().max().unwrap_or(0);
            // Every search takes the same steps, so that none ends in a mispredicted branch.
            let mut before = 0;
            for count in counts {
                before += std::mem::replace(count, before.min(subtree.len - subtree.span));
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
        let subtree = self.covers[self.classes[0].root as usize].inner;
        self.subtrees
            .get(subtree as usize)
            .is_some_and(|subtree| subtree.space.holds(point))
    }

    /// The deepest node of the most numerous class that covers the key of `point`, and that key.
    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, point: Vec3) -> (u32, u32) {
        self.covering(simd, self.classes[0].root, point, point)
    }

    /// The deepest node below `top` that covers the keys of both corners, and the key of `high`.
    #[inline(always)]
    fn covering<S: Simd>(&self, simd: S, mut top: u32, low: Vec3, high: Vec3) -> (u32, u32) {
        let mut key = 0;
        while let Some(subtree) = self.subtrees.get(self.covers[top as usize].inner as usize) {
            let (low, high) = (subtree.space.key(simd, low), subtree.space.key(simd, high));
            let sorted = &self.sorted[subtree.first as usize..][..subtree.len as usize];
            // The first node to end at or after `high` lies in the subtree that we want.
            let begin =
                self.directory[(subtree.directory + (high >> subtree.shift)) as usize] as usize;
            let span = &sorted[begin..begin + subtree.span as usize];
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
            + bytes(&self.subtrees)
            + bytes(&self.covers)
            + bytes(&self.sorted)
            + bytes(&self.directory)
    }

    pub fn shrink_to_fit(&mut self) {
        self.subtrees.shrink_to_fit();
        self.covers.shrink_to_fit();
        self.sorted.shrink_to_fit();
        self.directory.shrink_to_fit();
    }
}
