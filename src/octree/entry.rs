//! Entry by key: a binary search on the nodes' Z-order keys finds where a query starts.
//!
//! Keys are monotone on each axis, so everything in a box lies between its two corners' keys, and
//! the deepest node that covers both keys holds it all.
//!
//! A directory of the first bits shortens the search. Where two keys already differ in those bits,
//! the directory has the answer itself.

use fearless_simd::Simd;
use glam::Vec3;

use super::key_space::{KEY_BITS, KeySpace};
use super::node::NONE;
use crate::memory::bytes;
use crate::shape::Aabb;

/// The most classes in one part of a tree.
pub(super) const CLASSES: usize = 12;

/// In a part with fewer nodes, a range query would skip one node at most, which costs less than
/// its two keys.
const WORTH_KEYS: usize = 48;

/// The sorted keys of the nodes, and what is needed to search them.
#[derive(Clone, Default)]
pub(super) struct NodeKeys {
    pub classes: Vec<Class>,
    /// How many of those are in the first part.
    first_classes: usize,
    pub subtrees: Vec<KeyedSubtree>,
    /// One for each node.
    pub covers: Vec<Cover>,
    /// Sorted within each keyed subtree.
    sorted: Vec<LastKey>,
    /// Each keyed subtree's [directory](KeyedSubtree::directory).
    directories: Vec<u32>,
}

/// Items of similar size, in a subtree of their own.
#[derive(Clone, Copy)]
pub(super) struct Class {
    pub root: u32,
    /// No item reaches farther than this from its centre.
    pub padding: f32,
    /// Whether its part has enough nodes for a range query to gain from keys.
    pub is_deep: bool,
}

/// The lengths of the lists of [`NodeKeys`], between two parts.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyMark {
    pub classes: usize,
    subtrees: usize,
    pub nodes: usize,
    sorted: usize,
    directories: usize,
}

/// A node and the last key that it covers. With equal keys, a child sorts before its parent.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct LastKey(u64);

impl LastKey {
    #[inline(always)]
    fn new(key: u32, node: u32) -> Self {
        Self(u64::from(key) << 32 | u64::from(node))
    }

    #[inline(always)]
    fn node(self) -> u32 {
        self.0 as u32
    }
}

/// A subtree with a key space of its own: a size class, or a crowded cell that was keyed again.
#[derive(Clone, Copy)]
pub(super) struct KeyedSubtree {
    pub space: KeySpace,
    /// Its part of `NodeKeys::sorted`.
    first: u32,
    len: u32,
    /// Where its part of `NodeKeys::directories` starts. That has an entry for each [`cell`] of up
    /// to `bits` bits. The smallest cells say where in `sorted` a search begins. The others name
    /// the deepest node that covers them, or `NONE`.
    directory: u32,
    bits: u32,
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
            bits: 0,
            span: 0,
        }
    }
}

/// Numbers the cell that a key's first `bits` name. The halves of cell `n` are `2n` and `2n + 1`.
#[inline(always)]
fn cell(key: u32, bits: u32) -> usize {
    ((key | 1 << KEY_BITS) >> (KEY_BITS - bits)) as usize
}

/// How many first bits two keys share.
#[inline(always)]
fn shared_bits(a: u32, b: u32) -> u32 {
    (a ^ b).leading_zeros() - (u32::BITS - KEY_BITS)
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
    /// The node's slots, which can be read here a cache miss sooner than in the node.
    pub first_slot: u32,
    pub len: u32,
}

impl Cover {
    /// Where an item with this key would be, if the node's items were evenly spread.
    #[inline(always)]
    pub fn likely_slot(&self, key: u32) -> usize {
        let free_bits = (self.last_key - self.first_key).trailing_ones();
        let share = u64::from(key.wrapping_sub(self.first_key)) * u64::from(self.len);
        (self.first_slot as usize).wrapping_add((share >> free_bits) as usize)
    }
}

impl NodeKeys {
    pub fn mark(&self) -> KeyMark {
        KeyMark {
            classes: self.classes.len(),
            subtrees: self.subtrees.len(),
            nodes: self.covers.len(),
            sorted: self.sorted.len(),
            directories: self.directories.len(),
        }
    }

    pub fn truncate(&mut self, mark: KeyMark) {
        self.classes.truncate(mark.classes);
        self.first_classes = self.first_classes.min(mark.classes);
        self.subtrees.truncate(mark.subtrees);
        self.covers.truncate(mark.nodes);
        self.sorted.truncate(mark.sorted);
        self.directories.truncate(mark.directories);
    }

    /// Readies the search of a part, once its nodes are built from `mark` on. `classes` gives the
    /// root and the padding of each.
    pub fn finish(&mut self, mark: KeyMark, classes: impl Iterator<Item = (u32, f32)>) {
        let is_deep = self.covers.len() - mark.nodes >= WORTH_KEYS;
        (self.classes).extend(classes.map(|(root, padding)| Class {
            root,
            padding,
            is_deep,
        }));
        if mark.classes == 0 {
            self.first_classes = self.classes.len();
        }
        self.index_subtrees(mark);
    }

    fn index_subtrees(&mut self, mark: KeyMark) {
        self.list_by_subtree(mark);
        self.directories.reserve(
            (8 * self.covers.capacity())
                .max(32)
                .saturating_sub(mark.directories),
        );
        for subtree in &mut self.subtrees[mark.subtrees..] {
            let sorted = &mut self.sorted[subtree.first as usize..][..subtree.len as usize];
            sorted.sort_unstable();
            subtree.bits = (subtree.len + 1).ilog2() + 2;
            let start = self.directories.len();
            subtree.directory = start as u32;
            self.directories.resize(start + (1 << subtree.bits), NONE);
            self.directories.resize(start + (2 << subtree.bits), 0);

            let directory = &mut self.directories[start..];
            for entry in sorted.iter().rev() {
                let cover = &self.covers[entry.node() as usize];
                directory[cell(cover.last_key, subtree.bits)] += 1;
                let bits = shared_bits(cover.first_key, cover.last_key);
                if bits < subtree.bits {
                    directory[cell(cover.first_key, bits)] = entry.node();
                }
            }
            let (nodes, counts) = directory.split_at_mut(1 << subtree.bits);
            for cell in 2..nodes.len() {
                // Any node here is below that of the larger cell, and so has a lower index.
                nodes[cell] = nodes[cell].min(nodes[cell / 2]);
            }
            subtree.span = counts.iter().copied().max().unwrap_or(0);
            // Every search takes the same steps, so that none ends in a mispredicted branch.
            let mut before = 0;
            for count in counts {
                before += std::mem::replace(count, before.min(subtree.len - subtree.span));
            }
        }
    }

    /// Fills `sorted` with the nodes of each keyed subtree in turn.
    fn list_by_subtree(&mut self, mark: KeyMark) {
        let searchable = || {
            (mark.nodes as u32..)
                .zip(&self.covers[mark.nodes..])
                .filter(|node| node.1.subtree != NONE)
        };
        for (_, cover) in searchable() {
            self.subtrees[cover.subtree as usize].len += 1;
        }
        let mut total = mark.sorted as u32;
        for subtree in &mut self.subtrees[mark.subtrees..] {
            subtree.first = total;
            total += std::mem::take(&mut subtree.len);
        }
        self.sorted
            .reserve(self.covers.capacity().saturating_sub(self.sorted.len()));
        self.sorted.resize(total as usize, LastKey::default());
        for (node, cover) in searchable() {
            let subtree = &mut self.subtrees[cover.subtree as usize];
            self.sorted[(subtree.first + subtree.len) as usize] =
                LastKey::new(cover.last_key, node);
            subtree.len += 1;
        }
    }

    /// The deepest node that holds every item of `class` touching `bounds`.
    #[inline(always)]
    pub fn around<S: Simd>(&self, simd: S, class: &Class, bounds: Aabb) -> u32 {
        let centers = bounds.grown(Vec3::splat(class.padding));
        let mut top = class.root;
        if !class.is_deep {
            return top;
        }
        while let Some(subtree) = self.inner(top) {
            let [low, high] = [
                subtree.space.key(simd, centers.min),
                subtree.space.key(simd, centers.max),
            ];
            let bits = shared_bits(low, high);
            let node = if bits < subtree.bits {
                self.directories[subtree.directory as usize + cell(low, bits)]
            } else {
                self.search(subtree, top, low, high)
            };
            // With no branch on whether the node is a new one, which would be hard to predict.
            let node = node.min(top);
            if (node == top) | (self.covers[node as usize].inner == NONE) {
                return node;
            }
            top = node;
        }
        top
    }

    /// The size classes of all the parts but the first.
    #[inline(always)]
    pub fn later_classes(&self) -> &[Class] {
        &self.classes[self.first_classes..]
    }

    /// Whether `point` lies among the items of the first class.
    #[inline(always)]
    pub fn surround(&self, point: Vec3) -> bool {
        (self.inner(self.classes[0].root)).is_some_and(|subtree| subtree.space.holds(point))
    }

    /// The deepest node of the most numerous class that covers the key of `point`, and that key.
    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, point: Vec3) -> (u32, u32) {
        let (mut top, mut key) = (self.classes[0].root, 0);
        while let Some(subtree) = self.inner(top) {
            key = subtree.space.key(simd, point);
            let node = self.search(subtree, top, key, key);
            if node == top {
                break;
            }
            top = node;
        }
        (top, key)
    }

    #[inline(always)]
    fn inner(&self, node: u32) -> Option<&KeyedSubtree> {
        self.subtrees.get(self.covers[node as usize].inner as usize)
    }

    /// The deepest node that covers both keys, in the subtree that starts at `top`.
    #[inline(always)]
    fn search(&self, subtree: &KeyedSubtree, top: u32, low: u32, high: u32) -> u32 {
        let sorted = &self.sorted[subtree.first as usize..][..subtree.len as usize];
        let begin =
            self.directories[subtree.directory as usize + cell(high, subtree.bits)] as usize;
        let span = &sorted[begin..begin + subtree.span as usize];
        // The first node to end at or after `high` is the one that we want, or is below it.
        let first = begin + span.partition_point(|&entry| entry < LastKey::new(high, 0));
        let mut node = sorted.get(first).map_or(top, |entry| entry.node());
        while node != top && self.covers[node as usize].first_key > low {
            node = self.covers[node as usize].parent;
        }
        node
    }

    pub fn heap_size(&self) -> usize {
        bytes(&self.classes)
            + bytes(&self.subtrees)
            + bytes(&self.covers)
            + bytes(&self.sorted)
            + bytes(&self.directories)
    }

    pub fn shrink_to_fit(&mut self) {
        self.subtrees.shrink_to_fit();
        self.covers.shrink_to_fit();
        self.sorted.shrink_to_fit();
        self.directories.shrink_to_fit();
    }
}
