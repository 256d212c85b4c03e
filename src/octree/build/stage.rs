//! Items as they arrive, before they are sorted.

use std::ops::Range;

use glam::{Vec3, Vec3A};

use super::classes::{SizeClasses, Sizes};
use crate::octree::entry::CLASSES;
use crate::octree::item::{COORDINATE_LIMIT, Item};
use crate::octree::layout::{DEFAULT_LAYERS, bytes};
use crate::shape::Aabb;

/// The most items in a chunk. A staged item's *row* is `chunk * CHUNK + its place there`.
pub(crate) const CHUNK: usize = 4096;

/// What every item has, side by side, so that moving it to its slot misses the cache once.
#[derive(Clone, Copy)]
pub(super) struct Record<K, T> {
    pub lower: Vec3,
    pub id: K,
    pub data: T,
}

/// The items that one task gathered. Aligned so that two tasks never write to one cache line.
#[repr(align(128))]
pub(crate) struct Chunk<K, T> {
    pub(super) records: Vec<Record<K, T>>,
    /// These two stop at the last item that needs them, so plain points pay nothing.
    pub(super) uppers: Vec<Vec3>,
    pub(super) layers: Vec<u32>,
    pub(super) skipped: Vec<K>,
    /// The places of each size class, and the bounds of its centres.
    pub(super) classes: [(Range<usize>, Aabb); CLASSES],
    pub(super) sizes: Sizes,
}

impl<K, T> Default for Chunk<K, T> {
    fn default() -> Self {
        Self {
            records: Vec::new(),
            uppers: Vec::new(),
            layers: Vec::new(),
            skipped: Vec::new(),
            classes: [const { (0..0, Aabb::EMPTY) }; CLASSES],
            sizes: Sizes::default(),
        }
    }
}

impl<K, T> Chunk<K, T> {
    pub(super) fn heap_size(&self) -> usize {
        bytes(&self.records) + bytes(&self.uppers) + bytes(&self.layers) + bytes(&self.skipped)
    }
}

impl<K: Copy, T: Copy> Chunk<K, T> {
    /// Replaces the contents.
    #[inline]
    pub fn fill(&mut self, items: impl Iterator<Item = (K, Item<T>)>) {
        // A local vector keeps its length in a register.
        let mut records = std::mem::take(&mut self.records);
        records.clear();
        self.uppers.clear();
        self.layers.clear();
        self.skipped.clear();
        self.sizes = Sizes::default();
        let limit = Vec3A::splat(COORDINATE_LIMIT);
        let empty = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        let (min, max) = items.fold(empty, |(min, max), (id, item)| {
            let Item {
                lower,
                upper,
                layers,
                data,
            } = item;
            let center = Vec3A::from(upper.map_or(lower, |max| Aabb { min: lower, max }.center()));
            if !center.abs().cmple(limit).all() {
                self.skipped.push(id);
                return (min, max);
            }
            if let Some(upper) = upper {
                if self.uppers.len() < records.len() {
                    pad_uppers(&mut self.uppers, &records);
                }
                self.uppers.push(upper);
                self.sizes.add(upper - lower);
            }
            if layers != DEFAULT_LAYERS {
                self.layers.resize(records.len(), DEFAULT_LAYERS);
                self.layers.push(layers);
            }
            records.push(Record { lower, id, data });
            (min.min(center), max.max(center))
        });
        assert!(records.len() <= CHUNK, "more items than a chunk holds");
        self.classes = Self::default().classes;
        let (min, max) = (min.into(), max.into());
        self.classes[0] = (0..records.len(), Aabb { min, max });
        self.records = records;
    }

    #[inline(always)]
    pub(super) fn bounds(&self, place: usize) -> Aabb {
        let min = self.records[place].lower;
        let max = *self.uppers.get(place).unwrap_or(&min);
        Aabb { min, max }
    }

    #[inline(always)]
    pub(super) fn center(&self, place: usize) -> Vec3 {
        let min = self.records[place].lower;
        self.uppers
            .get(place)
            .map_or(min, |&max| Aabb { min, max }.center())
    }

    #[inline(always)]
    pub(super) fn layers(&self, place: usize) -> u32 {
        *self.layers.get(place).unwrap_or(&DEFAULT_LAYERS)
    }

    /// Orders the items by size class. Few leave the first class, so few move.
    pub(super) fn group(&mut self, classes: &SizeClasses) {
        if classes.of_size(self.sizes.largest()) == 0 {
            return;
        }
        let len = self.records.len();
        pad_uppers(&mut self.uppers, &self.records);
        if !self.layers.is_empty() {
            self.layers.resize(len, DEFAULT_LAYERS);
        }
        let mut start = 0;
        for class in 0..classes.len() {
            let (mut place, mut end) = (start, len);
            let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
            while place < end {
                let bounds = self.bounds(place);
                if classes.of(bounds.max - bounds.min) == class {
                    let center = bounds.center().into();
                    (min, max) = (min.min(center), max.max(center));
                    place += 1;
                } else {
                    end -= 1;
                    self.records.swap(place, end);
                    self.uppers.swap(place, end);
                    if !self.layers.is_empty() {
                        self.layers.swap(place, end);
                    }
                }
            }
            let (min, max) = (min.into(), max.into());
            self.classes[class] = (start..end, Aabb { min, max });
            start = end;
        }
    }
}

/// Gives the points after the last box their upper corners.
#[cold]
fn pad_uppers<K, T>(uppers: &mut Vec<Vec3>, records: &[Record<K, T>]) {
    uppers.extend(records[uppers.len()..].iter().map(|record| record.lower));
}

/// The chunk and the place of a row.
#[inline(always)]
pub(super) fn locate<K, T>(chunks: &[Chunk<K, T>], row: u32) -> (&Chunk<K, T>, usize) {
    (&chunks[row as usize / CHUNK], row as usize % CHUNK)
}
