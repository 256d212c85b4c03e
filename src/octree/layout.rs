//! The tree in memory: columns in Z order and one flat array of nodes.
//!
//! Invariants, which the tests check as far as a [`Cell`](super::Cell) shows them:
//! - An item's position in the columns is its *slot*. Slots are sorted by size class, then key,
//!   then id.
//! - A node has 1 to 16 children. They are adjacent runs of slots that together make its own run.
//! - A leaf holds 1 to 32 items. Any other child is a node.
//! - A child's bounds are exactly those of its items, and its layers are theirs, ORed.
//! - Runs are cut at Morton prefixes, so the centres of two siblings in one size class lie on
//!   opposite sides of a plane. Only a pile of coincident items is cut by count.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, mask32x16, u32x16};
use glam::Vec3;

use super::entry::Entrances;
use crate::shape::{Aabb, Boxes};
use crate::simd::{LANES, load};

/// The most items in a leaf. Columns end in this much padding, so any leaf loads as whole vectors.
pub(super) const LEAF: usize = 2 * LANES;
/// The most children of a node.
pub(super) const FANOUT: usize = LANES;
/// In place of a node's index: there is none.
pub(super) const NONE: u32 = u32::MAX;
/// The layers of an item that names none.
pub(super) const DEFAULT_LAYERS: u32 = 1;

/// Everything that searches need. It leaves out ids and data, so each kernel is compiled once,
/// in this crate, whatever the user's types.
#[derive(Clone)]
pub(super) struct Layout {
    pub level: Level,
    pub len: usize,
    /// Points, and the lowest corners of boxes.
    pub lower: [Vec<f32>; 3],
    /// Empty unless some item is a box.
    pub upper: [Vec<f32>; 3],
    /// Empty unless some item has layers of its own.
    pub layers: Vec<u32>,
    /// Children come before their parent, so the root is last.
    pub nodes: Vec<Node>,
    pub entrances: Entrances,
}

/// Up to 16 children, one in each lane.
#[derive(Clone)]
#[repr(C, align(64))]
pub(super) struct Node {
    pub min: [[f32; FANOUT]; 3],
    pub max: [[f32; FANOUT]; 3],
    pub layers: [u32; FANOUT],
    /// The node that each child is, or `NONE` for a leaf.
    pub children: [u32; FANOUT],
    /// The key at which each child's cell starts, and `u32::MAX` in unused lanes. They only
    /// suggest where a closest-first walk should look first.
    pub keys: [u32; FANOUT],
    /// Child `i` holds the slots `starts[i]..starts[i + 1]`. Unused lanes are empty runs.
    pub starts: [u32; FANOUT + 1],
    pub parent: u32,
    /// A bit for each lane in use.
    pub occupied: u16,
    /// A bit for each child that is a leaf.
    pub leaves: u16,
}

impl Node {
    #[inline(always)]
    pub fn boxes<S: Simd>(&self, simd: S) -> Boxes<f32x16<S>> {
        let ([x0, y0, z0], [x1, y1, z1]) = (&self.min, &self.max);
        Boxes {
            min: [load(simd, x0, 0), load(simd, y0, 0), load(simd, z0, 0)],
            max: [load(simd, x1, 0), load(simd, y1, 0), load(simd, z1, 0)],
        }
    }

    /// The children that hold something on one of the layers in `mask`.
    #[inline(always)]
    pub fn on_layers<S: Simd>(&self, simd: S, mask: Option<u32>) -> mask32x16<S> {
        match mask {
            Some(mask) => shares_layer(load(simd, &self.layers, 0), mask),
            None => mask32x16::from_bitmask(simd, self.occupied.into()),
        }
    }

    #[inline(always)]
    pub fn slots(&self, lane: usize) -> Range<u32> {
        let lane = lane % FANOUT;
        self.starts[lane]..self.starts[lane + 1]
    }

    #[inline(always)]
    pub fn bounds(&self, lane: usize) -> Aabb {
        let lane = lane % FANOUT;
        Aabb {
            min: Vec3::new(self.min[0][lane], self.min[1][lane], self.min[2][lane]),
            max: Vec3::new(self.max[0][lane], self.max[1][lane], self.max[2][lane]),
        }
    }
}

impl Layout {
    pub fn new(level: Level) -> Self {
        Self {
            level,
            len: 0,
            lower: Default::default(),
            upper: Default::default(),
            layers: Vec::new(),
            nodes: Vec::new(),
            entrances: Entrances::default(),
        }
    }

    #[inline(always)]
    pub fn root(&self) -> Option<u32> {
        (self.len > 0).then(|| self.nodes.len() as u32 - 1)
    }

    #[inline(always)]
    pub fn has_boxes(&self) -> bool {
        !self.upper[0].is_empty()
    }

    #[inline(always)]
    pub fn lower(&self, slot: u32) -> Vec3 {
        row(&self.lower, slot)
    }

    #[inline(always)]
    pub fn upper(&self, slot: u32) -> Option<Vec3> {
        self.has_boxes().then(
            #[inline(always)]
            || row(&self.upper, slot),
        )
    }

    #[inline(always)]
    pub fn bounds(&self, slot: u32) -> Aabb {
        let min = self.lower(slot);
        Aabb {
            min,
            max: self.upper(slot).unwrap_or(min),
        }
    }

    #[inline(always)]
    pub fn layers(&self, slot: u32) -> u32 {
        *self.layers.get(slot as usize).unwrap_or(&DEFAULT_LAYERS)
    }

    pub fn heap_size(&self) -> usize {
        let corners = self.lower.iter().chain(&self.upper);
        corners.map(bytes).sum::<usize>()
            + bytes(&self.layers)
            + bytes(&self.nodes)
            + self.entrances.heap_size()
    }

    pub fn shrink_to_fit(&mut self) {
        let corners = self.lower.iter_mut().chain(&mut self.upper);
        corners.for_each(Vec::shrink_to_fit);
        self.layers.shrink_to_fit();
        self.nodes.shrink_to_fit();
        self.entrances.shrink_to_fit();
    }
}

/// The memory that a vector has reserved.
pub(super) fn bytes<T>(vector: &Vec<T>) -> usize {
    vector.capacity() * size_of::<T>()
}

#[inline(always)]
pub(super) fn shares_layer<S: Simd>(layers: u32x16<S>, mask: u32) -> mask32x16<S> {
    (layers & mask).simd_ne(0)
}

#[inline(always)]
fn row([x, y, z]: &[Vec<f32>; 3], slot: u32) -> Vec3 {
    // The compiler takes the shortest length once, outside the caller's loop, for a single check.
    let (slot, len) = (slot as usize, x.len().min(y.len()).min(z.len()));
    Vec3::new(x[..len][slot], y[..len][slot], z[..len][slot])
}
