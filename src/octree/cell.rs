//! The tree's own structure, for drawing it and for level of detail.

use std::fmt;
use std::ops::Range;

use super::node::{FANOUT, NONE};
use super::{Hit, Octree};
use crate::shape::{Aabb, Region};
use crate::simd::ones;

/// A subtree: some items that are near each other, and their bounds.
///
/// Items that have changed since the last rebuild are in cells of their own, which overlap the rest.
pub struct Cell<'a, K, T = ()> {
    tree: &'a Octree<K, T>,
    /// `NONE` for a leaf.
    node: u32,
    number: u32,
    /// These take in the dead slots too.
    bounds: Aabb,
    first: u32,
    end: u32,
}

impl<'a, K, T> Cell<'a, K, T> {
    pub(super) fn root(tree: &'a Octree<K, T>) -> Option<Self> {
        let index = tree.layout.root()?;
        let node = &tree.layout.nodes[index as usize];
        if node.occupied == 1 {
            return Some(Self::child(tree, index, 0));
        }
        Some(Self {
            tree,
            node: index,
            number: (tree.layout.nodes.len() * FANOUT) as u32,
            bounds: node.whole_bounds(),
            first: 0,
            end: tree.layout.len as u32,
        })
    }

    fn child(tree: &'a Octree<K, T>, index: u32, lane: usize) -> Self {
        let parent = &tree.layout.nodes[index as usize];
        let Range { start, end } = parent.slots(lane);
        Self {
            tree,
            node: parent.children[lane],
            number: index * FANOUT as u32 + lane as u32,
            bounds: parent.bounds(lane),
            first: start,
            end,
        }
    }

    pub(super) fn tree(&self) -> &'a Octree<K, T> {
        self.tree
    }

    /// Counts through the lanes of all the nodes. The root comes after them.
    pub(super) fn number(&self) -> usize {
        self.number as usize
    }

    /// The smallest box around the cell's items.
    pub fn bounds(&self) -> Aabb {
        self.add_bounds(Aabb::EMPTY)
    }

    /// Looks inside only where dead slots could make a difference.
    fn add_bounds(&self, so_far: Aabb) -> Aabb {
        if so_far.contains(&self.bounds) {
            so_far
        } else if !self.tree.layout.dead.any_in(self.first..self.end) {
            so_far.union(self.bounds)
        } else if self.is_leaf() {
            self.items()
                .fold(so_far, |all, hit| all.union(hit.bounds()))
        } else {
            self.children()
                .fold(so_far, |all, child| child.add_bounds(all))
        }
    }

    /// Whether the cell has no children. A leaf holds at most 32 items.
    pub fn is_leaf(&self) -> bool {
        self.node == NONE
    }

    /// Up to 16 smaller cells that share out this one's items, in Z order. A leaf has none.
    pub fn children(&self) -> impl ExactSizeIterator<Item = Self> + Clone + use<'a, K, T> {
        let (tree, index, dead) = (self.tree, self.node, &self.tree.layout.dead);
        let mut lanes = 0;
        if let Some(node) = tree.layout.nodes.get(index as usize) {
            lanes = u32::from(node.occupied);
            if dead.count() > 0 {
                ones(lanes)
                    .for_each(|lane| lanes ^= u32::from(dead.all_in(node.slots(lane))) << lane);
            }
        }
        (0..lanes.count_ones()).map(move |_| {
            let lane = lanes.trailing_zeros();
            lanes ^= 1 << lane;
            Self::child(tree, index, lane as usize)
        })
    }

    /// Every item in the cell and below it, in Z order.
    pub fn items(&self) -> impl ExactSizeIterator<Item = Hit<'a, K, T>> + Clone + use<'a, K, T> {
        let (tree, dead, mut next) = (self.tree, &self.tree.layout.dead, self.first);
        let len = self.end - self.first - dead.count_in(self.first..self.end) as u32;
        (0..len).map(move |_| {
            while dead.contains(next) {
                next += 1;
            }
            next += 1;
            Hit::new(tree, next - 1)
        })
    }
}

impl<K, T> Clone for Cell<'_, K, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, T> Copy for Cell<'_, K, T> {}

impl<K, T> fmt::Debug for Cell<'_, K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cell")
            .field("bounds", &self.bounds)
            .field("items", &self.items().len())
            .finish_non_exhaustive()
    }
}
