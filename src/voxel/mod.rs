#![doc = include_str!("../../docs/voxels.md")]

mod build;
mod cubes;
mod dense;
mod edit;
mod error;
mod filter;
mod grid;
mod iter;
mod pool;
mod probe;
mod raycast;
mod root;
mod store;
#[cfg(feature = "vox")]
mod vox;

use std::fmt;

use fearless_simd::Level;
use glam::IVec3;

use crate::Aabb;
use crate::simd::{SimdLevel, dispatch};
pub use cubes::Cubes;
pub use error::VoxelError;
pub use filter::Filtered;
use grid::{BRICK, CHUNK, Span, child_corner, child_index, has, indices, key};
pub use iter::Voxels;
pub use raycast::VoxelHit;
use store::{Cell, Node, Store};
#[cfg(feature = "vox")]
pub use vox::{VoxError, VoxScene};

/// The lowest coordinate on each axis.
pub const MIN_COORDINATE: i32 = -(1 << 19);
/// The highest coordinate on each axis.
pub const MAX_COORDINATE: i32 = (1 << 19) - 1;
/// The most cells that the faces of one filled or erased box may cut through.
///
/// Cells are aligned cubes 4, 16, 64 or more voxels wide. Any box up to 8,192 wide is allowed, and
/// any floor up to 22,000 square and one voxel thick.
pub const MAX_CUT_CELLS: u64 = 1 << 25;

/// A sparse grid of voxels, each with a small value such as a colour or a material.
///
/// Voxel `v` is the closed box from `v` to `v + 1`. Positions are arrays, tuples or an `IVec3` of
/// any glam version.
///
/// # Panics
/// If it comes to store more than 2³¹ values. A uniform region stores one.
#[derive(Clone)]
pub struct VoxelOctree<V> {
    store: Store<V>,
    root: Node,
    /// The root's lowest voxel.
    corner: IVec3,
    level: u32,
    len: u64,
    simd: Level,
}

impl<V: Copy + Eq> VoxelOctree<V> {
    /// An empty tree, which allocates nothing.
    pub fn new() -> Self {
        Self {
            store: Store::new(),
            root: Node::EMPTY,
            corner: IVec3::ZERO,
            level: root::LOWEST_ROOT,
            len: 0,
            simd: SimdLevel::detect().0,
        }
    }

    /// The number of solid voxels.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether there is no solid voxel.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The value of a voxel, or `None` where it is empty or out of range.
    #[inline]
    pub fn get(&self, voxel: impl Into<[i32; 3]>) -> Option<V> {
        let voxel = IVec3::from(voxel.into());
        if !self.span().holds(voxel) {
            return None;
        }
        dispatch!(self.simd, _ => self.find(voxel))
    }

    /// Every solid voxel with its value.
    pub fn iter(&self) -> Voxels<'_, V> {
        Voxels::new(self, Span::WORLD)
    }

    /// The solid voxels of the box between two opposite corners, both included.
    pub fn within(&self, a: impl Into<[i32; 3]>, b: impl Into<[i32; 3]>) -> Voxels<'_, V> {
        Voxels::new(self, Span::between(a.into(), b.into()))
    }

    /// Whether `bounds` overlaps or touches a solid voxel. With a NaN it does not.
    pub fn touches(&self, bounds: Aabb) -> bool {
        bounds.is_valid() && self.touching(bounds).next().is_some()
    }

    /// The voxels that a valid box overlaps or touches.
    #[inline]
    fn touching(&self, bounds: Aabb) -> Voxels<'_, V> {
        let first = bounds.min.ceil().as_ivec3().saturating_sub(IVec3::ONE);
        self.within(first, bounds.max.floor().as_ivec3())
    }

    /// The box around the solid voxels, found by visiting the nodes that could widen it.
    pub fn bounds(&self) -> Option<Aabb> {
        let span = self.widen(None, &self.root, self.corner, self.level)?;
        Some(Aabb::new(span.min.as_vec3(), (span.max + 1).as_vec3()))
    }

    /// The bytes allocated, including those that edits have freed for reuse.
    pub fn heap_size(&self) -> usize {
        self.store.nodes.heap_size() + self.store.bricks.heap_size() + self.store.values.heap_size()
    }

    /// Counts the nodes, by visiting them. The root is one; a uniform region needs none of its own.
    pub fn node_count(&self) -> usize {
        self.store.count_nodes(&self.root, self.level)
    }

    /// Gives back the space that edits have freed, leaving the tree as small as a new build.
    pub fn shrink_to_fit(&mut self) {
        let old = std::mem::replace(&mut self.store, Store::new());
        self.root = self.store.pack(&old, &self.root, self.level);
        self.store.trim();
    }

    /// Uses a lower vector level than the best, to test or time it. Results do not change.
    pub fn set_simd_level(&mut self, level: SimdLevel) {
        self.simd = level.0;
    }

    /// Widens `span` to hold the voxels under `node`.
    fn widen(
        &self,
        mut span: Option<Span>,
        node: &Node,
        corner: IVec3,
        level: u32,
    ) -> Option<Span> {
        for index in indices(node.occupied()) {
            let corner = child_corner(corner, level, index);
            let cell = Span::cell(corner, level);
            if span.is_some_and(|span| span.encloses(cell)) {
                continue;
            }
            let part = if has(node.solid, index) {
                cell
            } else if level == CHUNK {
                Span::around(self.store.brick(node, index), corner, BRICK)
            } else {
                self.widen(span, self.store.mixed_child(node, index), corner, level - 1)?
            };
            span = Some(span.map_or(part, |span| span.union(part)));
        }
        span
    }

    /// The value of a voxel under the root.
    #[inline(always)]
    fn find(&self, voxel: IVec3) -> Option<V> {
        let key = key(self.corner, voxel);
        let mut node = self.root;
        for level in (CHUNK + 1..self.level + 1).rev() {
            match self.store.child(&node, child_index(key, level)) {
                Cell::Mixed(child) => node = child,
                Cell::Uniform(value) => return value,
            }
        }
        let (index, voxel) = (child_index(key, CHUNK), child_index(key, BRICK));
        self.store.prefetch_values(&node);
        if !has(self.store.brick(&node, index), voxel) {
            return None;
        }
        Some(self.store.voxel_value(&node, index, voxel))
    }
}

impl<V: Copy + Eq> Default for VoxelOctree<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V> fmt::Debug for VoxelOctree<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tree = f.debug_struct("VoxelOctree");
        tree.field("len", &self.len).finish_non_exhaustive()
    }
}
