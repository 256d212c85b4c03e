//! The items near one group of subjects, packed tight.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};
use glam::Vec3;

use super::View;
use super::batch::grow;
use super::region::{Near, Test};
use crate::octree::items::Items;
use crate::octree::layout::LEAF;
use crate::shape::{Aabb, Boxes};
use crate::simd::{LANES, append, load};

/// Slots, lower corners and upper corners.
const COLUMNS: usize = 7;

/// Slots and corners, as bits, in columns that start on cache lines.
#[derive(Clone, Default)]
pub(super) struct Candidates {
    buffer: Vec<u32>,
    start: usize,
    stride: usize,
    pub len: usize,
}

impl Candidates {
    const fn used<const BOXES: bool>() -> usize {
        if BOXES { COLUMNS } else { 4 }
    }

    #[inline(always)]
    pub fn gather<S: Simd, const BOXES: bool>(
        &mut self,
        simd: S,
        view: View<'_>,
        near: Near,
        (starts, ends): (&[u32], &[u32]),
        after: Option<u32>,
    ) {
        let used = Self::used::<BOXES>();
        // An odd number of lines keeps the columns in different cache sets.
        self.stride = starts.len() * LEAF + LANES;
        grow(&mut self.buffer, used * self.stride + LANES);
        self.start = self.buffer.as_ptr().align_offset(64) % LANES;
        let mut rest = &mut self.buffer[self.start..];
        let mut columns: [&mut [u32]; COLUMNS] = Default::default();
        for column in &mut columns[..used] {
            (*column, rest) = rest.split_at_mut(self.stride);
        }

        let mut len = 0;
        let items = Items::<BOXES>::new(view.layout, view.mask);
        for (&start, &end) in starts.iter().zip(ends) {
            for block in &items.leaf(simd, start..end) {
                let mut keep = near.matches::<S, BOXES>(block);
                if let Some(after) = after {
                    keep &= block.slots.simd_gt(after);
                }
                len = Self::push::<S, BOXES>(&mut columns, len, block.slots, &block.boxes, keep);
            }
        }
        let far = Aabb::point(Vec3::INFINITY)
            .corners()
            .splat(f32x16::splat(simd, 0.0));
        let all = mask32x16::splat(simd, true);
        Self::push::<S, BOXES>(&mut columns, len, u32x16::splat(simd, 0), &far, all);
        self.len = len;
    }

    #[inline(always)]
    fn push<S: Simd, const BOXES: bool>(
        columns: &mut [&mut [u32]; COLUMNS],
        len: usize,
        slots: u32x16<S>,
        boxes: &Boxes<f32x16<S>>,
        keep: mask32x16<S>,
    ) -> usize {
        for axis in 0..3 {
            append(columns[1 + axis], len, boxes.min[axis].bitcast(), keep);
            if BOXES {
                append(columns[4 + axis], len, boxes.max[axis].bitcast(), keep);
            }
        }
        append(columns[0], len, slots, keep)
    }

    #[inline(always)]
    pub fn columns<const BOXES: bool>(&self) -> [&[[u32; LANES]]; COLUMNS] {
        let vectors = self.len.div_ceil(LANES);
        let mut columns: [&[[u32; LANES]]; COLUMNS] = Default::default();
        for (number, column) in columns.iter_mut().enumerate().take(Self::used::<BOXES>()) {
            *column = &self.buffer[self.start + number * self.stride..]
                .as_chunks()
                .0[..vectors];
        }
        columns
    }

    #[inline(always)]
    pub fn vector<S: Simd, const BOXES: bool>(
        simd: S,
        columns: [&[[u32; LANES]]; COLUMNS],
        vector: usize,
    ) -> (u32x16<S>, Boxes<f32x16<S>>) {
        let mut corners = [f32x16::splat(simd, 0.0); 6];
        for (corner, value) in corners.iter_mut().enumerate() {
            let column = columns[1 + if BOXES { corner } else { corner % 3 }];
            *value = load::<S, u32x16<S>>(simd, &column[vector], 0).bitcast();
        }
        let [x0, y0, z0, x1, y1, z1] = corners;
        let (min, max) = ([x0, y0, z0], [x1, y1, z1]);
        (load(simd, &columns[0][vector], 0), Boxes { min, max })
    }
}
