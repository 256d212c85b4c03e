//! Reads the columns a vector at a time.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};

use super::columns::DEFAULT_LAYERS;
use super::dead::DeadWords;
use super::item::Item;
use super::layout::Layout;
use super::node::{LEAF, shares_layer};
use crate::shape::Boxes;
use crate::simd::{LANES, apart, counting_from, load};

/// The columns as slices of one length, which stay in registers and share one bounds check.
///
/// `BOXES` is false only for a tree of points or balls. Both corners are then one column, and the
/// compiler drops the work for the second.
#[derive(Clone, Copy)]
pub(super) struct Items<'a, const BOXES: bool> {
    lower: [&'a [f32]; 3],
    upper: [&'a [f32]; 3],
    /// Empty in a tree with no round items.
    radii: &'a [f32],
    /// The layer column, and the mask to test it with. A tree with no such column needs no test:
    /// the nodes above have already passed it.
    layers: Option<(&'a [u32], u32)>,
    dead: Option<DeadWords<'a>>,
}

/// One vector's worth of neighbouring slots.
#[derive(Clone, Copy)]
pub(super) struct Block<S: Simd> {
    pub slots: u32x16<S>,
    /// The items' cores.
    pub boxes: Boxes<f32x16<S>>,
    pub radii: f32x16<S>,
    /// The lanes that are inside the run, not dead, and on the layers asked for.
    pub live: mask32x16<S>,
}

impl<'a, const BOXES: bool> Items<'a, BOXES> {
    #[inline(always)]
    pub fn new(layout: &'a Layout, mask: Option<u32>) -> Self {
        let columns = &layout.columns;
        let len = columns.lower[0].len();
        let slices = |[x, y, z]: &'a [Vec<f32>; 3]| [&x[..len], &y[..len], &z[..len]];
        let boxes = BOXES && columns.has_boxes();
        Self {
            lower: slices(&columns.lower),
            upper: slices(if boxes {
                &columns.upper
            } else {
                &columns.lower
            }),
            radii: &columns.radii,
            dead: layout.dead.words(),
            layers: mask
                .filter(|_| !columns.layers.is_empty())
                .map(|mask| (&columns.layers[..], mask)),
        }
    }

    /// The same items, with these axes as their x, y and z.
    #[inline(always)]
    pub fn with_axes(self, [x, y, z]: [usize; 3]) -> Self {
        let len = self.lower[0].len();
        let pick = |all: [&'a [f32]; 3]| [&all[x][..len], &all[y][..len], &all[z][..len]];
        let lower = pick(self.lower);
        let upper = if BOXES { pick(self.upper) } else { lower };
        Self {
            lower,
            upper,
            ..self
        }
    }

    /// A leaf, always as both halves: a branch on its length would often be mispredicted.
    #[inline(always)]
    pub fn leaf<S: Simd>(&self, simd: S, slots: Range<u32>) -> [Block<S>; 2] {
        let [low, high] = self.leaf_boxes(simd, slots.start);
        // One word has the dead slots of both halves.
        let alive = Self {
            dead: None,
            ..*self
        };
        let mut blocks = [
            alive.block(simd, low, &slots, 0),
            alive.block(simd, high, &slots, LANES),
        ];
        if let Some(dead) = self.dead {
            let live = u64::from(!dead.from(slots.start));
            blocks[0].live &= mask32x16::from_bitmask(simd, live);
            blocks[1].live &= mask32x16::from_bitmask(simd, live >> LANES);
        }
        blocks
    }

    /// [`Block::boxes`] alone, for the leaf's worth of slots from `first` on.
    #[inline(always)]
    pub fn leaf_boxes<S: Simd>(&self, simd: S, first: u32) -> [Boxes<f32x16<S>>; 2] {
        let window = |[x, y, z]: [&'a [f32]; 3]| {
            let leaf = first as usize..first as usize + LEAF;
            [&x[leaf.clone()], &y[leaf.clone()], &z[leaf]]
        };
        let corners = [window(self.lower), window(self.upper)];
        [boxes_at(simd, corners, 0), boxes_at(simd, corners, LANES)]
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        boxes: Boxes<f32x16<S>>,
        slots: &Range<u32>,
        at: usize,
    ) -> Block<S> {
        let first = slots.start + at as u32;
        Block {
            slots: counting_from(simd, first),
            boxes,
            // With no check that could panic, a kernel that reads no radii pays nothing for them.
            radii: match self.radii.get(first as usize..first as usize + LANES) {
                Some(radii) => load(simd, radii, 0),
                None => f32x16::splat(simd, 0.0),
            },
            live: self.live(simd, first..slots.end),
        }
    }

    /// The bounds of a block's items.
    #[inline(always)]
    pub fn bounds_in<S: Simd>(&self, block: &Block<S>) -> Boxes<f32x16<S>> {
        if self.radii.is_empty() {
            block.boxes
        } else {
            rounded(block.boxes, block.radii)
        }
    }

    /// [`Block::live`] alone, for the first 16 of `slots`.
    #[inline(always)]
    pub fn live<S: Simd>(&self, simd: S, slots: Range<u32>) -> mask32x16<S> {
        let mut live = counting_from(simd, slots.start).simd_lt(slots.end);
        if let Some(dead) = self.dead {
            live &= mask32x16::from_bitmask(simd, (!dead.from(slots.start)).into());
        }
        match self.layers {
            Some((layers, mask)) => {
                live & shares_layer(load(simd, layers, slots.start as usize), mask)
            }
            None => live,
        }
    }

    /// The item that would put these values in a slot. It has its layers if there is a mask.
    #[inline(always)]
    pub fn item(&self, slot: u32) -> Item {
        let Boxes { min, max } = self.bounds(slot);
        let has_boxes = !std::ptr::eq(self.lower[0], self.upper[0]);
        Item {
            lower: min.into(),
            upper: (has_boxes && max != min).then_some(max.into()),
            radius: self
                .radii
                .get(slot as usize)
                .copied()
                .filter(|&radius| radius > 0.0),
            layers: self
                .layers
                .map_or(DEFAULT_LAYERS, |(layers, _)| layers[slot as usize]),
            data: (),
        }
    }

    /// The columns of the lowest corners, and of the highest.
    #[inline(always)]
    pub fn corners(&self) -> [[&'a [f32]; 3]; 2] {
        [self.lower, self.upper]
    }

    #[inline(always)]
    pub fn bounds(&self, slot: u32) -> Boxes<f32> {
        let row = |[x, y, z]: [&[f32]; 3]| [x[slot as usize], y[slot as usize], z[slot as usize]];
        Boxes {
            min: row(self.lower),
            max: row(self.upper),
        }
    }
}

#[inline(always)]
fn boxes_at<S: Simd>(
    simd: S,
    [[x0, y0, z0], [x1, y1, z1]]: [[&[f32]; 3]; 2],
    at: usize,
) -> Boxes<f32x16<S>> {
    Boxes {
        min: [load(simd, x0, at), load(simd, y0, at), load(simd, z0, at)],
        max: [load(simd, x1, at), load(simd, y1, at), load(simd, z1, at)],
    }
}

/// The bounds of round items, in one copy for all the kernels that need them.
#[inline(always)]
pub(super) fn rounded<S: Simd>(cores: Boxes<f32x16<S>>, radii: f32x16<S>) -> Boxes<f32x16<S>> {
    apart(
        radii.simd,
        #[inline(always)]
        move || cores.rounded(radii),
    )
}
