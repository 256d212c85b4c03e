//! What searches read of each item: an array for each coordinate, and for radii and layers.
//!
//! An optional column is empty unless some item needs it, so plain points pay nothing for it. This
//! file knows which columns there are. `blocks.rs` reads them as vectors, and `build/extras.rs`
//! carries the optional ones through a rebuild.

use glam::Vec3;

use super::item::Item;
use super::node::LEAF;
use crate::memory::{bytes, resize, take_front};
use crate::shape::{Aabb, Rounded};

/// The layers of an item that names none.
pub(super) const DEFAULT_LAYERS: u32 = 1;

/// Whole columns, or as [`ColumnsMut`] one run of slots in each.
#[derive(Clone, Default)]
pub(super) struct Columns<F = Vec<f32>, U = Vec<u32>> {
    /// Points, and the lowest corners of boxes.
    pub lower: [F; 3],
    /// Optional: the highest corners.
    pub upper: [F; 3],
    /// Optional: how far each item reaches beyond its point or box, which is then its *core*.
    pub radii: F,
    /// Optional.
    pub layers: U,
}

pub(super) type ColumnsMut<'a> = Columns<&'a mut [f32], &'a mut [u32]>;

/// Which of the optional columns are in use.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct InUse {
    pub upper: bool,
    pub radii: bool,
    pub layers: bool,
}

impl InUse {
    pub fn or(self, other: Self) -> Self {
        Self {
            upper: self.upper | other.upper,
            radii: self.radii | other.radii,
            layers: self.layers | other.layers,
        }
    }
}

/// Evaluates `$each` for every column. A closure could not take both types.
macro_rules! map_columns {
    ($columns:expr, $column:ident => $each:expr) => {{
        let Columns {
            lower: [x0, y0, z0],
            upper: [x1, y1, z1],
            radii,
            layers: $column,
        } = $columns;
        Columns {
            layers: $each,
            radii: {
                let $column = radii;
                $each
            },
            lower: [x0, y0, z0].map(|$column| $each),
            upper: [x1, y1, z1].map(|$column| $each),
        }
    }};
}

impl Columns {
    pub fn in_use(&self) -> InUse {
        InUse {
            upper: self.has_boxes(),
            radii: self.has_radii(),
            layers: !self.layers.is_empty(),
        }
    }

    /// Makes room for `len` items, with padding so that any leaf loads as whole vectors. The first
    /// `kept` stay as they are, in any new columns too.
    pub fn resize(&mut self, kept: usize, len: usize, in_use: InUse) {
        if in_use.upper && !self.has_boxes() {
            for (lower, upper) in self.lower.iter().zip(&mut self.upper) {
                upper.extend(&lower[..kept]);
            }
        }
        let padded_if = |used: bool| if used && len > 0 { len + LEAF } else { 0 };
        for (lower, upper) in self.lower.iter_mut().zip(&mut self.upper) {
            resize(lower, padded_if(true), || 0.0);
            resize(upper, padded_if(in_use.upper), || 0.0);
        }
        resize(&mut self.radii, padded_if(in_use.radii), || 0.0);
        resize(&mut self.layers, padded_if(in_use.layers), || {
            DEFAULT_LAYERS
        });
    }

    pub fn as_mut(&mut self) -> ColumnsMut<'_> {
        map_columns!(self, column => column.as_mut_slice())
    }

    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        map_columns!(self, column => column.len()).into_values()
    }

    pub fn heap_size(&self) -> usize {
        map_columns!(self, column => bytes(column))
            .into_values()
            .sum()
    }

    pub fn shrink_to_fit(&mut self) {
        map_columns!(self, column => column.shrink_to_fit());
    }

    #[inline(always)]
    pub fn has_boxes(&self) -> bool {
        !self.upper[0].is_empty()
    }

    #[inline(always)]
    pub fn has_radii(&self) -> bool {
        !self.radii.is_empty()
    }

    /// The point, or the centre of the box.
    #[inline(always)]
    pub fn center(&self, slot: u32) -> Vec3 {
        // All but the last reads are the same for points and boxes, and so can leave a user's loop.
        let has_boxes = self.has_boxes();
        let ([x0, y0, z0], [x1, y1, z1]) = (
            &self.lower,
            if has_boxes { &self.upper } else { &self.lower },
        );
        let len = (x0.len().min(y0.len()).min(z0.len())).min(x1.len().min(y1.len()).min(z1.len()));
        let [x1, y1, z1] = [&x1[..len], &y1[..len], &z1[..len]];
        let at = slot as usize;
        let low = Vec3::new(x0[..len][at], y0[..len][at], z0[..len][at]);
        if has_boxes {
            out_of_line();
            (low + Vec3::new(x1[at], y1[at], z1[at])) * 0.5
        } else {
            low
        }
    }

    #[inline(always)]
    pub fn bounds(&self, slot: u32) -> Aabb {
        self.shape(slot).bounds()
    }

    #[inline(always)]
    pub fn shape(&self, slot: u32) -> Rounded {
        let (core, radius) = (self.core(slot), self.radius(slot));
        Rounded { core, radius }
    }

    #[inline(always)]
    pub fn radius(&self, slot: u32) -> f32 {
        *self.radii.get(slot as usize).unwrap_or(&0.0)
    }

    #[inline(always)]
    pub fn core(&self, slot: u32) -> Aabb {
        let min = row(&self.lower, slot);
        let max = if self.has_boxes() {
            row(&self.upper, slot)
        } else {
            min
        };
        Aabb { min, max }
    }

    /// Adds an item after the first `slot`, which are all that there are.
    #[inline]
    pub fn push<T>(&mut self, slot: usize, item: &Item<T>) {
        let needed = InUse {
            upper: item.upper.is_some(),
            radii: item.radius.is_some(),
            layers: item.layers != DEFAULT_LAYERS,
        };
        self.resize(slot, slot + 1, self.in_use().or(needed));
        let Aabb { min, max } = item.core();
        for axis in 0..3 {
            self.lower[axis][slot] = min[axis];
            if let Some(upper) = self.upper[axis].get_mut(slot) {
                *upper = max[axis];
            }
        }
        if let Some(radius) = self.radii.get_mut(slot) {
            *radius = item.radius.unwrap_or(0.0);
        }
        if let Some(layers) = self.layers.get_mut(slot) {
            *layers = item.layers;
        }
    }

    #[inline(always)]
    pub fn layers(&self, slot: u32) -> u32 {
        *self.layers.get(slot as usize).unwrap_or(&DEFAULT_LAYERS)
    }
}

impl ColumnsMut<'_> {
    /// Splits off the first `len` slots.
    pub fn take_front(&mut self, len: usize) -> Self {
        map_columns!(self, column => take_front(column, len))
    }
}

impl Columns<usize, usize> {
    fn into_values(self) -> impl Iterator<Item = usize> {
        (self.lower.into_iter().chain(self.upper)).chain([self.radii, self.layers])
    }
}

#[inline(always)]
fn row([x, y, z]: &[Vec<f32>; 3], slot: u32) -> Vec3 {
    // The compiler takes the shortest length once, outside the caller's loop, for a single check.
    let (slot, len) = (slot as usize, x.len().min(y.len()).min(z.len()));
    Vec3::new(x[..len][slot], y[..len][slot], z[..len][slot])
}

/// Has the compiler lay out a loop for the other side of a branch.
#[cold]
#[inline]
pub(super) fn out_of_line() {}
