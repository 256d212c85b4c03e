//! Items that have no slot yet.

use std::ops::Range;

use fearless_simd::Level;
use glam::{Vec3, Vec3A};

use crate::octree::frame::Frame;
use crate::octree::item::Item;
use crate::octree::layout::{DEFAULT_LAYERS, bytes};
use crate::prefetch::{claim_run, prefetch_run};
use crate::shape::Aabb;
use crate::simd::LANES;

/// How many items ahead the cache is told what comes next.
pub(super) const AHEAD: usize = 64;

/// What every item has, side by side, so that it moves as one.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Record<K, T> {
    pub lower: Vec3,
    pub key: u32,
    pub id: K,
    pub data: T,
}

impl<K, T> Record<K, T> {
    /// `lower` in one load. The key fills the lane that `Vec3A` ignores.
    #[inline(always)]
    pub fn lower(&self) -> Vec3A {
        Vec3A::from_vec4(self.lower.extend(f32::from_bits(self.key)))
    }
}

/// A list of items. Plain points leave `uppers` and `layers` empty, and pay nothing for them.
pub(super) struct Staged<K, T> {
    pub records: Vec<Record<K, T>>,
    pub uppers: Vec<Vec3>,
    pub layers: Vec<u32>,
}

impl<K, T> Default for Staged<K, T> {
    fn default() -> Self {
        Self {
            records: Vec::new(),
            uppers: Vec::new(),
            layers: Vec::new(),
        }
    }
}

/// Which of the optional columns a build uses.
#[derive(Clone, Copy)]
pub(super) struct Extras {
    pub boxes: bool,
    pub layers: bool,
}

impl<K, T> Staged<K, T> {
    pub fn heap_size(&self) -> usize {
        bytes(&self.records) + bytes(&self.uppers) + bytes(&self.layers)
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Makes room for `len` items in all.
    pub fn reserve(&mut self, len: usize, extras: Extras) {
        self.records.reserve_exact(len.saturating_sub(self.len()));
        if extras.boxes {
            self.uppers
                .reserve_exact(len.saturating_sub(self.uppers.len()));
        }
        if extras.layers {
            self.layers
                .reserve_exact(len.saturating_sub(self.layers.len()));
        }
    }

    #[inline(always)]
    pub fn push(&mut self, id: K, item: Item<T>) {
        let Item {
            lower,
            upper,
            layers,
            data,
        } = item;
        if let Some(upper) = upper {
            if self.uppers.len() < self.len() {
                self.pad(Extras {
                    boxes: true,
                    layers: false,
                });
            }
            claim_run(&self.uppers, self.len() + AHEAD, 1);
            self.uppers.push(upper);
        }
        // Once begun, the column goes on, so that mixed layers cost no mispredicted branch.
        if (layers != DEFAULT_LAYERS) | !self.layers.is_empty() {
            if self.layers.len() < self.len() {
                self.pad(Extras {
                    boxes: false,
                    layers: true,
                });
            }
            self.layers.push(layers);
        }
        claim_run(&self.records, self.len() + AHEAD, 1);
        self.records.push(Record {
            lower,
            key: 0,
            id,
            data,
        });
    }

    /// The optional columns that have been begun.
    pub fn extras(&self) -> Extras {
        Extras {
            boxes: !self.uppers.is_empty(),
            layers: !self.layers.is_empty(),
        }
    }

    /// Fills in the optional columns, which stop at the last item that needed them.
    #[cold]
    pub fn pad(&mut self, extras: Extras) {
        if extras.boxes {
            let points = &self.records[self.uppers.len()..];
            self.uppers.extend(points.iter().map(|record| record.lower));
        }
        if extras.layers {
            self.layers.resize(self.len(), DEFAULT_LAYERS);
        }
    }

    /// Keeps the first `len` items.
    pub fn truncate(&mut self, len: usize) {
        self.records.truncate(len);
        self.uppers.truncate(len);
        self.layers.truncate(len);
    }

    pub fn swap(&mut self, a: usize, b: usize) {
        self.records.swap(a, b);
        if !self.uppers.is_empty() {
            self.uppers.swap(a, b);
        }
        if !self.layers.is_empty() {
            self.layers.swap(a, b);
        }
    }

    #[inline(always)]
    pub fn center(&self, place: usize) -> Vec3A {
        let record = &self.records[place];
        match self.uppers.get(place) {
            Some(&max) => Aabb {
                min: record.lower,
                max,
            }
            .center()
            .into(),
            None => record.lower(),
        }
    }

    /// The bounds of some items' centres.
    #[inline]
    pub fn measure(&self, places: impl Iterator<Item = usize>) -> Aabb {
        Aabb::around(places.map(|place| self.center(place)))
    }

    /// Calls `take(i, key)` for each `i` below `count`, with the key of the item at `place(i)`.
    #[inline(never)]
    pub fn key(
        &self,
        (level, frame): (Level, &Frame),
        count: usize,
        place: impl Fn(usize) -> usize,
        mut take: impl FnMut(usize, u32),
    ) {
        const BLOCK: usize = 8 * LANES;
        let [mut x, mut y, mut z] = [[0.0; BLOCK]; 3];
        let mut keys = [0; BLOCK];
        for first in (0..count).step_by(BLOCK) {
            let len = BLOCK.min(count - first);
            for i in 0..len {
                [x[i], y[i], z[i]] = self.center(place(first + i)).to_array();
            }
            frame.keys(
                level,
                [&x, &y, &z],
                &mut keys[..len.next_multiple_of(LANES)],
            );
            (0..len).for_each(|i| take(first + i, keys[i]));
        }
    }

    /// Asks for the start of a part that will soon be copied.
    #[inline]
    pub fn prefetch(&self, places: Range<usize>) {
        let count = places.len().min(AHEAD / 2);
        prefetch_run(&self.records, places.start, count);
        prefetch_run(&self.uppers, places.start, count.min(self.uppers.len()));
    }
}

impl<K: Copy, T: Copy> Staged<K, T> {
    /// Makes this list as long as `other`, with any contents.
    pub fn match_length_of(&mut self, other: &Self) {
        fn match_length<E: Copy>(list: &mut Vec<E>, other: &[E]) {
            list.truncate(other.len());
            list.extend(other[list.len()..].iter().copied());
        }
        match_length(&mut self.records, &other.records);
        match_length(&mut self.uppers, &other.uppers);
        match_length(&mut self.layers, &other.layers);
    }

    /// Adds some of another list's items. Both lists are padded.
    #[inline]
    pub fn extend_from(&mut self, other: &Self, places: Range<usize>) {
        // `extend_from_slice` would clone a record field by field.
        self.records
            .extend(other.records[places.clone()].iter().copied());
        if !other.uppers.is_empty() {
            self.uppers.extend_from_slice(&other.uppers[places.clone()]);
        }
        if !other.layers.is_empty() {
            self.layers.extend_from_slice(&other.layers[places]);
        }
    }
}
