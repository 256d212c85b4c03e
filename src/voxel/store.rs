//! The layout: nodes, bricks and values in three flat arrays.
//!
//! - Each child of a node is empty, solid with one value, or mixed. Only a mixed child is stored:
//!   as a node, or under a chunk as a brick, which is the bare mask of its 64 voxels.
//! - A node's mixed children lie together, in Z order, and so do its values: one for each solid
//!   child and, in a chunk, one for each voxel of each brick. Popcounts find them.
//! - No mixed child is uniform.

use fearless_simd::Level;

use super::grid::{CHUNK, CHUNK_VOXELS, has, indices, rank};
use super::pool::{Block, Pool};
use crate::prefetch::{LINE, prefetch_run};
use crate::simd::dispatch;

/// Two levels of an octree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Node {
    pub mixed: u64,
    pub solid: u64,
    pub children: Block,
    pub values: Block,
}

impl Node {
    pub const EMPTY: Self = Self {
        mixed: 0,
        solid: 0,
        children: Block::NONE,
        values: Block::NONE,
    };

    #[inline(always)]
    pub fn occupied(&self) -> u64 {
        self.mixed | self.solid
    }

    #[inline(always)]
    pub fn mixed_count(&self) -> usize {
        self.mixed.count_ones() as usize
    }

    #[inline(always)]
    pub fn solid_count(&self) -> usize {
        self.solid.count_ones() as usize
    }

    #[inline(always)]
    pub fn mixed_child<'a>(&self, nodes: &'a [Node], index: u32) -> &'a Node {
        &nodes[self.children.start() + rank(self.mixed, index)]
    }

    /// The voxels of any child of a chunk.
    #[inline(always)]
    pub fn brick(&self, bricks: &[u64], index: u32) -> u64 {
        if has(self.mixed, index) {
            bricks[self.children.start() + rank(self.mixed, index)]
        } else {
            (self.solid >> index & 1).wrapping_neg()
        }
    }
}

/// A child of a node above the chunks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cell<V> {
    Uniform(Option<V>),
    Mixed(Node),
}

#[derive(Clone)]
pub(super) struct Store<V> {
    pub nodes: Pool<Node>,
    pub bricks: Pool<u64>,
    pub values: Pool<V>,
}

impl<V: Copy + Eq> Store<V> {
    pub const fn new() -> Self {
        Self {
            nodes: Pool::new(),
            bricks: Pool::new(),
            values: Pool::new(),
        }
    }

    #[inline(always)]
    pub fn child(&self, node: &Node, index: u32) -> Cell<V> {
        if has(node.mixed, index) {
            return Cell::Mixed(*self.mixed_child(node, index));
        }
        let value = || self.values.items[node.values.start() + rank(node.solid, index)];
        Cell::Uniform(has(node.solid, index).then(value))
    }

    #[inline(always)]
    pub fn mixed_child(&self, node: &Node, index: u32) -> &Node {
        node.mixed_child(&self.nodes.items, index)
    }

    #[inline(always)]
    pub fn brick(&self, chunk: &Node, index: u32) -> u64 {
        chunk.brick(&self.bricks.items, index)
    }

    /// Starts to load a chunk's values, so that this cache miss overlaps the one on its bricks.
    #[inline(always)]
    pub fn prefetch_values(&self, chunk: &Node) {
        let three_lines = 3 * LINE / size_of::<V>().max(1);
        prefetch_run(&self.values.items, chunk.values.start(), three_lines);
    }

    /// How many of a chunk's values belong to the children before `index`.
    #[inline(always)]
    pub fn values_before(&self, chunk: &Node, index: u32) -> usize {
        let bricks = self.bricks.slice(chunk.children, rank(chunk.mixed, index));
        rank(chunk.solid, index) + count_voxels(bricks)
    }

    /// The stored values, from the first of child `index` on.
    #[inline(always)]
    pub fn values_from(&self, node: &Node, level: u32, index: u32) -> &[V] {
        let before = match level {
            CHUNK => self.values_before(node, index),
            _ => rank(node.solid, index),
        };
        &self.values.items[node.values.start() + before..]
    }

    /// The value of a voxel that is present in child `index` of a chunk.
    #[inline(always)]
    pub fn voxel_value(&self, chunk: &Node, index: u32, voxel: u32) -> V {
        let mut at = chunk.values.start() + self.values_before(chunk, index);
        if has(chunk.mixed, index) {
            at += rank(self.brick(chunk, index), voxel);
        }
        self.values.items[at]
    }

    #[inline]
    pub fn value_count(&self, node: &Node, level: u32) -> usize {
        let bricks = if level == CHUNK {
            self.bricks.slice(node.children, node.mixed_count())
        } else {
            &[]
        };
        node.solid_count() + count_voxels(bricks)
    }

    /// Replaces a child, without freeing anything below the old one.
    #[inline]
    pub fn set_child(&mut self, node: &mut Node, index: u32, cell: Cell<V>) {
        let (child, value) = match cell {
            Cell::Mixed(child) => (Some(child), None),
            Cell::Uniform(value) => (None, value),
        };
        set_slot(
            &mut self.nodes,
            &mut node.children,
            &mut node.mixed,
            index,
            child,
        );
        set_slot(
            &mut self.values,
            &mut node.values,
            &mut node.solid,
            index,
            value,
        );
    }

    /// A node that stands for `cell`, so that part of it can be edited.
    #[inline]
    pub fn split(&mut self, cell: Cell<V>) -> Node {
        match cell {
            Cell::Mixed(node) => node,
            Cell::Uniform(None) => Node::EMPTY,
            Cell::Uniform(Some(value)) => Node {
                solid: u64::MAX,
                values: self.values.add(&[value; 64]),
                ..Node::EMPTY
            },
        }
    }

    /// The one value that fills `node`, if there is one.
    #[inline]
    pub fn filling(&self, node: &Node) -> Option<V> {
        (node.solid == u64::MAX).then(|| sole(self.values.slice(node.values, 64)))?
    }

    /// The reverse of [`split`](Self::split): a uniform node is freed.
    #[inline]
    pub fn collapse(&mut self, node: Node) -> Cell<V> {
        let filling = self.filling(&node);
        if filling.is_none() && node.occupied() != 0 {
            return Cell::Mixed(node);
        }
        self.values.release(node.values, node.solid_count());
        Cell::Uniform(filling)
    }

    /// Frees a node's own blocks, and nothing below them.
    pub fn release(&mut self, node: &Node, level: u32) {
        let values = self.value_count(node, level);
        self.values.release(node.values, values);
        if level == CHUNK {
            self.bricks.release(node.children, node.mixed_count());
        } else {
            self.nodes.release(node.children, node.mixed_count());
        }
    }

    /// Frees a node and all below it, and returns how many voxels they held.
    pub fn release_all(&mut self, node: &Node, level: u32) -> u64 {
        let mut voxels = self.own_voxels(node, level);
        if level > CHUNK {
            for index in indices(node.mixed) {
                let child = *self.mixed_child(node, index);
                voxels += self.release_all(&child, level - 1);
            }
        }
        self.release(node, level);
        voxels
    }

    /// The voxels of a node that are in no node below it.
    pub fn own_voxels(&self, node: &Node, level: u32) -> u64 {
        let in_bricks = self.value_count(node, level) - node.solid_count();
        in_bricks as u64 + ((node.solid_count() as u64) << (6 * level))
    }

    /// The voxels in a child that is 16 wide.
    pub fn chunk_voxels(&self, chunk: &Cell<V>) -> u64 {
        match chunk {
            Cell::Uniform(value) => value.map_or(0, |_| CHUNK_VOXELS as u64),
            Cell::Mixed(chunk) => self.own_voxels(chunk, CHUNK),
        }
    }

    /// Counts a node and the nodes and bricks below it.
    pub fn count_nodes(&self, node: &Node, level: u32) -> usize {
        if level == CHUNK {
            return 1 + node.mixed_count();
        }
        let children = self.nodes.slice(node.children, node.mixed_count()).iter();
        children.fold(1, |count, child| count + self.count_nodes(child, level - 1))
    }

    /// Copies a node of `source`, and all below it, into packed blocks.
    pub fn pack(&mut self, source: &Self, node: &Node, level: u32) -> Node {
        let (count, value_count) = (node.mixed_count(), source.value_count(node, level));
        let values = self
            .values
            .pack(source.values.slice(node.values, value_count));
        let children = if level == CHUNK {
            self.bricks.pack(source.bricks.slice(node.children, count))
        } else {
            let children = source.nodes.slice(node.children, count);
            let block = self.nodes.pack(children);
            for (at, child) in (block.start()..).zip(children) {
                self.nodes.items[at] = self.pack(source, child, level - 1);
            }
            block
        };
        Node {
            children,
            values,
            ..*node
        }
    }

    pub fn trim(&mut self) {
        self.nodes.items.shrink_to_fit();
        self.bricks.items.shrink_to_fit();
        self.values.items.shrink_to_fit();
    }
}

/// Sets or removes entry `index` of a block that has one item for each bit of `mask`.
#[inline(always)]
pub(super) fn set_slot<T: Copy>(
    pool: &mut Pool<T>,
    block: &mut Block,
    mask: &mut u64,
    index: u32,
    item: Option<T>,
) {
    match (has(*mask, index), item) {
        (false, None) => {}
        (true, Some(item)) => pool.items[block.start() + rank(*mask, index)] = item,
        (present, _) => {
            let (len, at) = (mask.count_ones() as usize, rank(*mask, index));
            pool.splice(block, len, at..at + usize::from(present), item.as_slice());
            *mask ^= 1 << index;
        }
    }
}

/// The value that all of `values` share, if they do.
#[inline]
pub(super) fn sole<V: Copy + Eq>(values: &[V]) -> Option<V> {
    let (first, rest) = values.split_first()?;
    rest.iter().all(|value| value == first).then_some(*first)
}

/// Dispatched, because baseline x86-64 has no popcount instruction.
fn count_voxels(bricks: &[u64]) -> usize {
    dispatch!(Level::new(), _ => bricks.iter().map(|brick| brick.count_ones() as usize).sum())
}
