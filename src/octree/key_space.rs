//! A key space is a box, cut into cells that are numbered in Z order. It gives positions their keys.
//!
//! Each key bit halves whichever side of the cell is then longest. In a cube that is the usual
//! x, y, z interleaving; a flat or thin axis gets no bits, or only the last few.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x4, f32x16, i32x4, i32x16, u32x4, u32x16};
use glam::Vec3;

use crate::morton::Interleaving;
use crate::shape::Aabb;
use crate::simd::{LANES, Real, dispatch, load};

/// The length of a key.
pub(super) const KEY_BITS: u32 = 30;
/// More bits on one axis would go past the precision of an `f32`.
const AXIS_BITS: u32 = 22;
/// Below this size the scale would overflow. Distances there have long since rounded to zero.
const SMALLEST: f32 = 1e-30;

/// About how many cells of one size it takes to cover a box of this `extent`.
pub(super) fn cells_in(extent: Vec3, cell: Vec3) -> f32 {
    (extent / cell).max(Vec3::ONE).element_product()
}

/// Each array holds x, y and z, and a fourth lane that adds nothing to the key.
#[derive(Clone, Copy)]
pub(super) struct KeySpace {
    min: [f32; 4],
    max: [f32; 4],
    scale: [f32; 4],
    interleaving: Interleaving,
}

impl KeySpace {
    /// Whether these bounds are large enough for keys to tell anything apart.
    pub fn fits(bounds: Aabb) -> bool {
        bounds.size().max_element() >= SMALLEST
    }

    /// The key space for these bounds, if one [fits](Self::fits).
    pub fn fit(bounds: Aabb) -> Option<Self> {
        Self::fit_boxes(bounds, Vec3::ZERO, 0)
    }

    /// The same for the centres of `len` boxes of these `widths`. Its cells take the boxes' shape,
    /// as far as the boxes are longer than they are apart.
    pub fn fit_boxes(bounds: Aabb, widths: Vec3, len: usize) -> Option<Self> {
        if !Self::fits(bounds) {
            return None;
        }
        let extent = bounds.size();
        let mut cell = Vec3::select(extent.cmplt(Vec3::splat(SMALLEST)), Vec3::ZERO, extent);
        if widths != Vec3::ZERO {
            let (mut gap, least) = (extent.max_element(), extent.max_element() / len as f32);
            while gap > least && cells_in(extent, widths + gap) < len as f32 {
                gap *= 0.5;
            }
            cell /= (widths + gap) / (widths + gap).min_element();
        }
        // For each axis, a mask of the key bits that it gets.
        let mut places = [0u32; 3];
        for place in (0..KEY_BITS).rev() {
            let axis = (0..3).fold(0, |a, b| if cell[b] >= cell[a] { b } else { a });
            if places[axis].count_ones() == AXIS_BITS {
                break;
            }
            places[axis] |= 1 << place;
            cell[axis] *= 0.5;
        }

        let mut space = Self {
            min: bounds.min.extend(0.0).to_array(),
            max: bounds.max.extend(0.0).to_array(),
            scale: [0.0; 4],
            interleaving: Interleaving::new(places),
        };
        for (axis, places) in places.into_iter().enumerate().filter(|axis| axis.1 != 0) {
            // Just short of the cell count, so that the far face falls in the last cell.
            let cells = (1 << places.count_ones()) as f32 * (1.0 - 2.0 * f32::EPSILON);
            space.scale[axis] = cells / extent[axis];
        }
        Some(space)
    }

    #[inline(always)]
    pub fn holds(&self, point: Vec3) -> bool {
        let point = point.extend(0.0);
        (point.cmpge(self.min.into()) & point.cmple(self.max.into())).all()
    }

    /// The key of any point but a NaN. Keys are monotone on each axis, outside the box too.
    #[inline(always)]
    pub fn key<S: Simd>(&self, simd: S, point: Vec3) -> u32 {
        let min: f32x4<S> = load(simd, &self.min, 0);
        let point = f32x4::simd_from(simd, point.extend(0.0).to_array());
        let inside = point.max(min).min(f32x4::simd_from(simd, self.max));
        let cell: i32x4<S> = ((inside - min) * f32x4::simd_from(simd, self.scale)).to_int();
        let key = self.interleaving.spread(
            cell.bitcast(),
            #[inline(always)]
            |axes| u32x4::simd_from(simd, *axes),
        );
        key[0] | key[1] | key[2]
    }

    /// The keys of many points. Each slice holds a whole number of vectors.
    pub fn keys(&self, level: Level, points: [&[f32]; 3], keys: &mut [u32]) {
        dispatch!(level, simd => self.keys_at(simd, points, keys));
    }

    #[inline(always)]
    fn keys_at<S: Simd>(&self, simd: S, points: [&[f32]; 3], keys: &mut [u32]) {
        for (block, keys) in keys.chunks_exact_mut(LANES).enumerate() {
            let mut key = u32x16::splat(simd, 0);
            for (axis, column) in points.into_iter().enumerate() {
                let position: f32x16<S> = load(simd, column, block * LANES);
                let position = (position.greater(position.like(self.min[axis])))
                    .lesser(position.like(self.max[axis]));
                let cell: i32x16<S> = ((position - self.min[axis]) * self.scale[axis]).to_int();
                key |= self.interleaving.spread(
                    cell.bitcast(),
                    #[inline(always)]
                    |axes| u32x16::splat(simd, axes[axis]),
                );
            }
            key.store_slice(keys);
        }
    }
}
