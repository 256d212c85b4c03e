//! The tree's flat arrays.
//!
//! Nodes are in preorder: a node, its back subtree, its front subtree. Fragments follow the order
//! of their nodes, and input order within a node. Nodes hold sizes, not links, so a subtree
//! can be built apart and appended.

use fearless_simd::{Level, Simd, f32x16};
use glam::Vec3;

use super::anchor::Anchor;
use crate::memory::bytes;
use crate::shape::{Boxes, Plane};
use crate::simd::{LANES, bits, load};
use crate::{Aabb, Frustum};

/// How much a subtree holds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Size {
    pub nodes: u32,
    pub fragments: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub plane: Plane,
    pub back: Size,
    pub front: Size,
    /// The fragments in the plane. An auxiliary plane may have none.
    pub first: u32,
    pub count: u32,
}

impl Node {
    /// Of the subtree from this node down.
    #[inline(always)]
    pub fn size(&self) -> Size {
        Size {
            nodes: 1 + self.back.nodes + self.front.nodes,
            fragments: self.count + self.back.fragments + self.front.fragments,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub source: u32,
    pub face: u32,
    pub first: u32,
    pub count: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub nodes: Vec<Node>,
    /// The nodes' planes count from here. Bounds and vertices are the world's.
    pub anchor: Anchor,
    /// Around each node's whole subtree.
    pub bounds: Vec<Aabb>,
    pub fragments: Vec<Record>,
    pub vertices: Vec<Vec3>,
    /// The vector level for culling and for queries.
    pub level: Level,
    /// The lower and upper corners of each fragment's bounds, as six columns with a spare vector.
    columns: [Vec<f32>; 6],
}

impl Layout {
    pub fn with_capacity(fragments: usize, level: Level, anchor: Anchor) -> Self {
        Self {
            nodes: Vec::with_capacity(fragments),
            bounds: Vec::with_capacity(fragments),
            fragments: Vec::with_capacity(fragments),
            vertices: Vec::with_capacity(fragments * 4),
            level,
            anchor,
            columns: Default::default(),
        }
    }

    pub fn heap_size(&self) -> usize {
        let columns: usize = self.columns.iter().map(bytes).sum();
        let tree = bytes(&self.nodes) + bytes(&self.bounds);
        tree + bytes(&self.fragments) + bytes(&self.vertices) + columns
    }

    pub fn append(&mut self, other: &Self) {
        let (fragments, vertices) = (self.fragments.len() as u32, self.vertices.len() as u32);
        self.nodes.extend(other.nodes.iter().map(|&node| Node {
            first: node.first + fragments,
            ..node
        }));
        self.fragments
            .extend(other.fragments.iter().map(|&record| Record {
                first: record.first + vertices,
                ..record
            }));
        self.bounds.extend_from_slice(&other.bounds);
        self.vertices.extend_from_slice(&other.vertices);
    }

    /// Call once, on the whole tree.
    pub fn finish(&mut self) {
        self.columns = std::array::from_fn(|_| vec![0.0; self.fragments.len() + LANES]);
        for i in 0..self.fragments.len() {
            let Aabb { min, max } = Aabb::around(self.vertices(i as u32).iter().copied());
            for (column, value) in self
                .columns
                .iter_mut()
                .zip([min.x, min.y, min.z, max.x, max.y, max.z])
            {
                column[i] = value;
            }
        }
    }

    /// A bit for each of up to 128 fragments, set if its bounds touch `frustum`.
    #[inline(always)]
    pub fn touching<S: Simd>(&self, simd: S, frustum: &Frustum, first: u32, count: usize) -> u128 {
        let (mut touching, [x0, y0, z0, x1, y1, z1]) = (0, &self.columns);
        for offset in (0..count).step_by(LANES) {
            let at = first as usize + offset;
            let boxes = Boxes::<f32x16<S>> {
                min: [load(simd, x0, at), load(simd, y0, at), load(simd, z0, at)],
                max: [load(simd, x1, at), load(simd, y1, at), load(simd, z1, at)],
            };
            touching |= u128::from(bits(frustum.touches(&boxes))) << offset;
        }
        touching
    }

    #[inline(always)]
    pub fn vertices(&self, fragment: u32) -> &[Vec3] {
        let record = &self.fragments[fragment as usize];
        &self.vertices[record.first as usize..][..record.count as usize]
    }
}
