//! Iteration over the voxels in a box.

use std::iter::FusedIterator;

use glam::IVec3;

use super::VoxelOctree;
use super::grid::{BRICK, CHUNK, LEVELS, Span, child_corner, has, rank, take_first};
use super::store::{Node, Store};
use crate::debug::debug_by_name;

/// The voxels of a [`VoxelOctree`], or of a box in it, each with its value, in Z order.
#[derive(Clone)]
#[must_use = "iterators are lazy"]
pub struct Voxels<'a, V> {
    pub(super) store: &'a Store<V>,
    span: Span,
    /// The node that is open at each level. Those below `level` are spent.
    pub(super) path: [Visit<'a, V>; LEVELS],
    pub(super) level: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Visit<'a, V> {
    pub content: Content<'a, V>,
    pub corner: IVec3,
    /// The children still to be visited.
    pub pending: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Content<'a, V> {
    Solid(V),
    Node(&'a Node),
    Brick(u64, &'a [V]),
}

impl<'a, V: Copy + Eq> Voxels<'a, V> {
    pub(super) fn new(tree: &'a VoxelOctree<V>, span: Span) -> Self {
        let root = Visit {
            content: Content::Node(&tree.root),
            corner: tree.corner,
            pending: 0,
        };
        let mut voxels = Self {
            store: &tree.store,
            span,
            path: [root; LEVELS],
            level: tree.level,
        };
        if let Some(span) = span.intersection(tree.span()) {
            voxels.span = span;
            voxels.open(root.content, root.corner);
        }
        voxels
    }

    #[inline]
    fn open(&mut self, content: Content<'a, V>, corner: IVec3) {
        let occupied = match content {
            Content::Solid(_) => u64::MAX,
            Content::Node(node) => node.occupied(),
            Content::Brick(mask, _) => mask,
        };
        self.path[self.level as usize] = Visit {
            content,
            corner,
            pending: occupied & self.span.touched(corner, self.level),
        };
    }

    /// Opens the next brick that has a voxel in the box.
    fn advance(&mut self) -> Option<()> {
        while self.path[BRICK as usize].pending == 0 {
            let visit = self.path.get_mut(self.level as usize)?;
            if visit.pending == 0 {
                self.level += 1;
                continue;
            }
            let index = take_first(&mut visit.pending);
            let corner = child_corner(visit.corner, self.level, index);
            self.descend(index, corner);
        }
        Some(())
    }

    /// Opens child `index`, which lies at `corner`, of the deepest open node.
    #[inline]
    pub(super) fn descend(&mut self, index: u32, corner: IVec3) {
        let (store, level) = (self.store, self.level);
        let values = |node| store.values_from(node, level, index);
        let content = match self.path[level as usize].content {
            Content::Node(node) if has(node.solid, index) => Content::Solid(values(node)[0]),
            Content::Node(node) if level > CHUNK => Content::Node(store.mixed_child(node, index)),
            Content::Node(chunk) => Content::Brick(store.brick(chunk, index), values(chunk)),
            solid => solid,
        };
        self.level -= 1;
        self.open(content, corner);
    }
}

impl<V: Copy + Eq> Iterator for Voxels<'_, V> {
    type Item = (IVec3, V);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.path[BRICK as usize].pending == 0 {
            self.advance()?;
        }
        let brick = &mut self.path[BRICK as usize];
        let index = take_first(&mut brick.pending);
        let value = match brick.content {
            Content::Solid(value) => value,
            Content::Brick(mask, values) => values[rank(mask, index)],
            Content::Node(_) => unreachable!("a chunk's children are bricks"),
        };
        Some((child_corner(brick.corner, BRICK, index), value))
    }
}

impl<V: Copy + Eq> FusedIterator for Voxels<'_, V> {}

debug_by_name!(Voxels<'a, V>);

impl<'a, V: Copy + Eq> IntoIterator for &'a VoxelOctree<V> {
    type Item = (IVec3, V);
    type IntoIter = Voxels<'a, V>;

    fn into_iter(self) -> Voxels<'a, V> {
        self.iter()
    }
}
