//! Points that all lie level on one axis, as in a 2D game. Measuring the other two gives the same bits.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use crate::octree::blocks::Items;
use crate::octree::layout::Layout;
use crate::octree::walk::batch::Sides;
use crate::shape::{Aabb, Boxes};

/// The two axes along which the items of a pass differ.
#[derive(Clone, Copy)]
pub(super) struct Flat([usize; 2]);

impl Flat {
    pub fn of(sides: Sides<'_>) -> Option<Self> {
        let bounds = |layout: &Layout| Some(layout.nodes[layout.root()? as usize].whole_bounds());
        let Aabb { min, max } = bounds(sides.subjects)?.union(bounds(sides.others.layout)?);
        let level = (0..3).find(|&axis| min[axis] == max[axis])?;
        Some(Self([(level + 1) % 3, (level + 2) % 3]))
    }

    /// The same items, with the two axes first. Their boxes must then be [`levelled`].
    #[inline(always)]
    pub fn items<const BOXES: bool>(self, items: Items<'_, BOXES>) -> Items<'_, BOXES> {
        items.with_axes([self.0[0], self.0[1], self.0[1]])
    }

    /// The same box among those items.
    #[inline(always)]
    pub fn bounds(self, bounds: Aabb) -> Aabb {
        let corner = |corner: glam::Vec3| [corner[self.0[0]], corner[self.0[1]], 0.0].into();
        let (min, max) = (corner(bounds.min), corner(bounds.max));
        Aabb { min, max }
    }
}

/// Shows the compiler that the last axis is zero, so that it drops the work for it.
#[inline(always)]
pub(super) fn levelled<S: Simd>(mut boxes: Boxes<f32x16<S>>) -> Boxes<f32x16<S>> {
    let zero = f32x16::splat(boxes.min[0].simd, 0.0);
    (boxes.min[2], boxes.max[2]) = (zero, zero);
    boxes
}
