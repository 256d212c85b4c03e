//! A node of the tree: the bounds, layers and slots of up to 16 children.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};
use glam::Vec3;

use crate::shape::{Aabb, Boxes};
use crate::simd::{LANES, load};

/// The most items in a leaf.
pub(super) const LEAF: usize = 2 * LANES;
/// The most children of a node.
pub(super) const FANOUT: usize = LANES;
/// In place of an index or a slot: there is none.
pub(super) const NONE: u32 = u32::MAX;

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
        Boxes::load(simd, &self.min, &self.max)
    }

    /// The children that hold something on one of the layers in `mask`.
    #[inline(always)]
    pub fn on_layers<S: Simd>(&self, simd: S, mask: Option<u32>) -> mask32x16<S> {
        match mask {
            Some(mask) => shares_layer(load(simd, &self.layers, 0), mask),
            None => mask32x16::from_bitmask(simd, self.occupied.into()),
        }
    }

    /// Gives the last child one more slot, for an item with these bounds and layers.
    #[inline]
    pub fn extend_last(&mut self, bounds: Aabb, layers: u32) {
        let lane = self.occupied.ilog2() as usize;
        let Aabb { min, max } = self.bounds(lane).union(bounds);
        for axis in 0..3 {
            (self.min[axis][lane], self.max[axis][lane]) = (min[axis] + 0.0, max[axis] + 0.0);
        }
        self.layers[lane] |= layers;
        self.starts[lane + 1..].iter_mut().for_each(|end| *end += 1);
    }

    /// The bounds of all the children.
    pub fn whole_bounds(&self) -> Aabb {
        (0..FANOUT).fold(Aabb::EMPTY, |all, lane| all.union(self.bounds(lane)))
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

#[inline(always)]
pub(super) fn shares_layer<S: Simd>(layers: u32x16<S>, mask: u32) -> mask32x16<S> {
    (layers & mask).simd_ne(0)
}
