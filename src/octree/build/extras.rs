//! The optional columns of items that have no slot yet, and their way into the tree's columns.

use std::ops::Range;

use glam::{Vec3, Vec3A};

use super::nodes::Child;
use super::staged::{AHEAD, Record, Rows};
use crate::memory::bytes;
use crate::octree::columns::{ColumnsMut, DEFAULT_LAYERS, InUse};
use crate::octree::item::Item;
use crate::octree::node::LEAF;
use crate::prefetch::{claim_run, prefetch_run};
use crate::shape::grow;

/// While items are gathered, a column ends at the last one that needed it. After
/// [`pad`](Self::pad), each is empty or has a value for every row.
#[derive(Default)]
pub(super) struct Extras {
    pub upper: Vec<Vec3>,
    pub radii: Vec<f32>,
    layers: Vec<u32>,
}

/// Runs `$body` for each column, with each name bound to that field of what is in its brackets.
macro_rules! each_column {
    (@field $field:ident, $($name:ident in [$($owner:tt)+]),+ => $body:expr) => {{
        $(let $name = $($owner)+.$field;)+
        $body;
    }};
    ($($name:ident in $owner:tt),+ => $body:expr) => {
        each_column!(@field upper, $($name in $owner),+ => $body);
        each_column!(@field radii, $($name in $owner),+ => $body);
        each_column!(@field layers, $($name in $owner),+ => $body);
    };
}

impl Extras {
    pub fn in_use(&self) -> InUse {
        InUse {
            upper: !self.upper.is_empty(),
            radii: !self.radii.is_empty(),
            layers: !self.layers.is_empty(),
        }
    }

    /// Adds the values of the item that comes after `earlier`. With `has_layers` a local, the
    /// compiler sees when no item names any.
    #[inline(always)]
    pub fn push<K, T>(&mut self, earlier: &[Record<K, T>], item: &Item<T>, has_layers: &mut bool) {
        // Once begun, the column goes on, so that mixed layers cost no mispredicted branch.
        *has_layers |= item.layers != DEFAULT_LAYERS;
        let needed = InUse {
            upper: item.upper.is_some(),
            radii: item.radius.is_some(),
            layers: *has_layers,
        };
        self.pad(earlier, needed);
        if let Some(upper) = item.upper {
            claim_run(&self.upper, earlier.len() + AHEAD, 1);
            self.upper.push(upper);
        }
        if let Some(radius) = item.radius {
            self.radii.push(radius);
        }
        if *has_layers {
            self.layers.push(item.layers);
        }
    }

    /// Gives every record a value in these columns.
    #[inline(always)]
    pub fn pad<K, T>(&mut self, records: &[Record<K, T>], in_use: InUse) {
        if in_use.upper && self.upper.len() < records.len() {
            catch_up(&mut self.upper, records, |record| record.lower);
        }
        if in_use.radii && self.radii.len() < records.len() {
            catch_up(&mut self.radii, records, |_| 0.0);
        }
        if in_use.layers && self.layers.len() < records.len() {
            catch_up(&mut self.layers, records, |_| DEFAULT_LAYERS);
        }
    }

    /// Copies a leaf's `rows` to the `slots` of `columns`, and adds them to its bounds and layers.
    #[inline(always)]
    pub fn write_leaf<K, T>(
        &self,
        records: &[Record<K, T>],
        rows: &[u32],
        columns: &mut ColumnsMut<'_>,
        slots: Range<usize>,
        leaf: &mut Child,
    ) {
        let members = rows.iter().map(|&row| row as usize).zip(0..rows.len());
        if !columns.upper[0].is_empty() {
            for column in &columns.upper {
                claim_run(column, slots.start + AHEAD, LEAF);
            }
            let [x, y, z] = &mut columns.upper;
            let (x, y, z) = (
                &mut x[slots.clone()],
                &mut y[slots.clone()],
                &mut z[slots.clone()],
            );
            for (row, at) in members.clone() {
                let upper = self.upper[row];
                [x[at], y[at], z[at]] = upper.to_array();
                leaf.max = leaf.max.max(upper.into());
            }
        }
        if !columns.radii.is_empty() {
            let radii = &mut columns.radii[slots.clone()];
            for (row, at) in members.clone() {
                let lower = Vec3A::from(records[row].lower);
                let upper = self.upper.get(row).map_or(lower, |&upper| upper.into());
                radii[at] = self.radii[row];
                let [min, max] = grow(lower, upper, Vec3A::splat(radii[at]));
                (leaf.min, leaf.max) = (leaf.min.min(min), leaf.max.max(max));
            }
        }
        if !columns.layers.is_empty() {
            leaf.layers = 0;
            for (row, at) in members {
                columns.layers[slots.start + at] = self.layers[row];
                leaf.layers |= self.layers[row];
            }
        }
    }

    pub fn is_padded(&self, len: usize, in_use: InUse) -> bool {
        let mut padded = true;
        each_column!(column in [&self], used in [in_use] => padded &= !used || column.len() == len);
        padded
    }

    pub fn heap_size(&self) -> usize {
        let mut total = 0;
        each_column!(column in [&self] => total += bytes(column));
        total
    }

    /// Makes room for `len` rows in all.
    pub fn reserve(&mut self, len: usize, in_use: InUse) {
        each_column!(column in [&mut self], used in [in_use] => if used {
            column.reserve_exact(len.saturating_sub(column.len()))
        });
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        each_column!(column in [&mut self] => column.truncate(len));
    }

    #[inline]
    pub fn swap(&mut self, a: usize, b: usize) {
        each_column!(column in [&mut self] => if !column.is_empty() { column.swap(a, b) });
    }

    /// Adds some of another list's rows.
    #[inline]
    pub fn extend_from(&mut self, other: &Self, rows: Rows) {
        each_column!(column in [&mut self], from in [&other] => if !from.is_empty() {
            column.extend_from_slice(&from[rows.clone()])
        });
    }

    /// Makes each column as long as that of `other`, with any contents.
    pub fn match_length_of(&mut self, other: &Self) {
        each_column!(column in [&mut self], other in [&other] => match_length(column, other));
    }

    /// Copies row `rows[i]` of `other` to row `first + i`.
    pub fn pick(&mut self, first: usize, other: &Self, rows: &[u32]) {
        each_column!(column in [&mut self], from in [&other] => if !from.is_empty() {
            let from = &from[..];
            (column[first..].iter_mut().zip(rows)).for_each(|(value, &row)| *value = from[row as usize])
        });
    }

    #[inline]
    pub fn prefetch(&self, first: usize, count: usize) {
        prefetch_run(&self.upper, first, count.min(self.upper.len()));
    }
}

/// Adds a `value` for each record that a column lacks.
#[cold]
fn catch_up<R, E>(column: &mut Vec<E>, records: &[R], value: impl Fn(&R) -> E) {
    column.extend(records[column.len()..].iter().map(value));
}

pub(super) fn match_length<E: Copy>(list: &mut Vec<E>, other: &[E]) {
    list.truncate(other.len());
    list.extend(other[list.len()..].iter().copied());
}
