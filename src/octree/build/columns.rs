//! Moves staged items into their slots.

use glam::Vec3A;

use super::nodes::Child;
use super::staged::{AHEAD, Staged};
use crate::octree::layout::{DEFAULT_LAYERS, LEAF, NONE};
use crate::prefetch::claim_run;

/// A run of slots in every column, for one task to fill. Unused columns are empty.
pub(super) struct Columns<'a, K, T> {
    /// The slot of the first element.
    pub first: usize,
    pub lower: [&'a mut [f32]; 3],
    pub upper: [&'a mut [f32]; 3],
    pub layers: &'a mut [u32],
    pub ids: &'a mut [K],
    pub data: &'a mut [T],
}

/// Takes up to `len` elements off the front of a slice.
fn take_front<'a, E>(slice: &mut &'a mut [E], len: usize) -> &'a mut [E] {
    let whole = std::mem::take(slice);
    let (front, back) = whole.split_at_mut(len.min(whole.len()));
    *slice = back;
    front
}

impl<K: Copy, T: Copy> Columns<'_, K, T> {
    pub fn take_front(&mut self, len: usize) -> Self {
        self.first += len;
        Self {
            first: self.first - len,
            lower: self.lower.each_mut().map(|column| take_front(column, len)),
            upper: self.upper.each_mut().map(|column| take_front(column, len)),
            layers: take_front(&mut self.layers, len),
            ids: take_front(&mut self.ids, len),
            data: take_front(&mut self.data, len),
        }
    }

    /// Writes one leaf: row `rows[i]` goes to element `at + ranks[i]`.
    #[inline]
    pub fn write_leaf(
        &mut self,
        items: &Staged<K, T>,
        at: usize,
        rows: &[u32],
        ranks: &[u32],
    ) -> Child {
        let leaf = at..at + rows.len();
        for column in &self.lower {
            claim_run(column, at + AHEAD, LEAF);
        }
        claim_run(self.ids, at + AHEAD, LEAF);
        claim_run(self.data, at + AHEAD, LEAF);
        let members = || {
            let ranks = ranks.iter().map(|&rank| rank as usize);
            rows.iter().map(|&row| row as usize).zip(ranks)
        };

        let [x, y, z] = &mut self.lower;
        let (x, y, z) = (
            &mut x[leaf.clone()],
            &mut y[leaf.clone()],
            &mut z[leaf.clone()],
        );
        let (ids, data) = (&mut self.ids[leaf.clone()], &mut self.data[leaf.clone()]);
        let records = &items.records[..];
        let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        for (row, rank) in members() {
            let record = &records[row];
            [x[rank], y[rank], z[rank]] = record.lower.to_array();
            (ids[rank], data[rank]) = (record.id, record.data);
            (min, max) = (min.min(record.lower()), max.max(record.lower()));
        }

        if !self.upper[0].is_empty() {
            self.upper
                .iter()
                .for_each(|column| claim_run(column, at + AHEAD, LEAF));
            let [x, y, z] = &mut self.upper;
            let (x, y, z) = (
                &mut x[leaf.clone()],
                &mut y[leaf.clone()],
                &mut z[leaf.clone()],
            );
            for (row, rank) in members() {
                let upper = items.uppers[row];
                [x[rank], y[rank], z[rank]] = upper.to_array();
                max = max.max(upper.into());
            }
        }

        let mut layers = DEFAULT_LAYERS;
        if !self.layers.is_empty() {
            layers = 0;
            for (row, rank) in members() {
                self.layers[at + rank] = items.layers[row];
                layers |= items.layers[row];
            }
        }

        Child {
            // Adding zero settles the sign of a zero, which would depend on the input's order.
            min: min + 0.0,
            max: max + 0.0,
            layers,
            node: NONE,
            first_key: 0,
            start: (self.first + leaf.start) as u32,
            end: (self.first + leaf.end) as u32,
        }
    }
}
