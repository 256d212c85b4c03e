//! The tree's own structure, for drawing it and for level of detail.

use std::fmt;
use std::ops::Range;

use super::node::{FANOUT, NONE};
use super::{Hit, Octree};
use crate::shape::Aabb;

/// A subtree: a run of items in Z order, and their bounds.
pub struct Cell<'a, K, T = ()> {
    tree: &'a Octree<K, T>,
    /// `NONE` for a leaf.
    node: u32,
    number: u32,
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
            bounds: (0..FANOUT).fold(Aabb::EMPTY, |all, lane| all.union(node.bounds(lane))),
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
        self.bounds
    }

    /// Whether the cell has no children. A leaf holds at most 32 items.
    pub fn is_leaf(&self) -> bool {
        self.node == NONE
    }

    /// Up to 16 smaller cells that share out this one's items, in Z order. A leaf has none.
    pub fn children(&self) -> impl ExactSizeIterator<Item = Self> + Clone + use<'a, K, T> {
        let (tree, node) = (self.tree, self.node as usize);
        let nodes = &tree.layout.nodes;
        let count = nodes.get(node).map_or(0, |node| node.occupied.count_ones());
        (0..count as usize).map(move |lane| Self::child(tree, node as u32, lane))
    }

    /// Every item in the cell and below it, in Z order.
    pub fn items(&self) -> impl ExactSizeIterator<Item = Hit<'a, K, T>> + Clone + use<'a, K, T> {
        let tree = self.tree;
        (self.first..self.end).map(move |slot| Hit::new(tree, slot))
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
