//! The items that one task gathers, which it then orders by size class and by bucket.

use std::ops::Range;

use fearless_simd::Level;
use glam::{BVec3A, UVec3, Vec3A};

use super::classes::{SizeClasses, Sizes};
use super::outliers::exponents;
use super::staged::{Extras, Record, Staged};
use super::worker::Worker;
use crate::octree::entry::CLASSES;
use crate::octree::frame::{Frame, KEY_BITS};
use crate::octree::item::{COORDINATE_LIMIT, Item};
use crate::octree::layout::bytes;
use crate::shape::Aabb;

/// The most buckets in one pass.
pub(super) const BUCKETS: usize = 2048;

/// How many of `total` items go in a chunk. Small chunks stay in cache and share out well; large
/// ones give each bucket longer stretches to read.
pub(crate) fn chunk_len(total: usize) -> usize {
    (total / 128).next_power_of_two().clamp(4096, 32_768)
}

/// Aligned so that two tasks never write to one cache line.
#[repr(align(128))]
pub(crate) struct Chunk<K, T> {
    pub(super) items: Staged<K, T>,
    pub(super) skipped: Vec<K>,
    pub(super) sizes: Sizes,
    /// The sum of the centres' [`exponents`].
    pub(super) exponents: UVec3,
    /// The bounds of each size class's centres.
    pub(super) bounds: [Aabb; CLASSES],
    /// Places in `items`: where each size class starts and ends, then the same for the buckets of
    /// each pass. Every chunk lists the same edges, so one pair of indices names a set of items.
    pub(super) edges: Vec<u16>,
}

impl<K, T> Default for Chunk<K, T> {
    fn default() -> Self {
        Self {
            items: Staged::default(),
            skipped: Vec::new(),
            sizes: Sizes::default(),
            exponents: UVec3::ZERO,
            bounds: [Aabb::EMPTY; CLASSES],
            edges: Vec::new(),
        }
    }
}

impl<K, T> Chunk<K, T> {
    pub(super) fn heap_size(&self) -> usize {
        self.items.heap_size() + bytes(&self.skipped) + bytes(&self.edges)
    }

    #[inline(always)]
    pub(super) fn between(&self, edges: &Range<usize>) -> Range<usize> {
        self.edges[edges.start].into()..self.edges[edges.end].into()
    }
}

impl<K: Copy, T: Copy> Chunk<K, T> {
    /// Replaces the contents.
    #[inline]
    pub fn fill(&mut self, items: impl Iterator<Item = (K, Item<T>)>) {
        self.items.truncate(0);
        items.for_each(
            #[inline(always)]
            |(id, item)| self.items.push(id, item),
        );
        self.skipped.clear();
        self.items.pad(self.items.extras());
        if !self.survey() {
            self.skip_bad_items();
            self.survey();
        }
        let len = u16::try_from(self.items.len()).expect("a chunk is never this long");
        self.edges.clear();
        self.edges.push(0);
        self.edges.extend([len; CLASSES]);
    }

    /// Measures the items while they are still in cache. Returns whether all can be placed.
    #[inline(never)]
    fn survey(&mut self) -> bool {
        let Staged {
            records, uppers, ..
        } = &self.items;
        let (mut placeable, mut sums) = (BVec3A::TRUE, UVec3::ZERO);
        let mut note = |&center: &Vec3A| {
            placeable &= is_placeable(center);
            sums += exponents(center);
        };
        (self.bounds, self.sizes) = ([Aabb::EMPTY; CLASSES], Sizes::default());
        self.bounds[0] = if uppers.is_empty() {
            Aabb::around(records.iter().map(Record::lower).inspect(&mut note))
        } else {
            let centers = records.iter().zip(uppers).map(|(record, &max)| {
                self.sizes.add(max - record.lower);
                Aabb {
                    min: record.lower,
                    max,
                }
                .center()
                .to_vec3a()
            });
            Aabb::around(centers.inspect(&mut note))
        };
        self.exponents = sums;
        placeable.all()
    }

    #[cold]
    fn skip_bad_items(&mut self) {
        let mut len = 0;
        for place in 0..self.items.len() {
            if is_placeable(self.items.center(place)).all() {
                self.items.swap(len, place);
                len += 1;
            } else {
                self.skipped.push(self.items.records[place].id);
            }
        }
        self.items.truncate(len);
    }

    /// Whether [`group`](Self::group) has anything to do.
    pub(super) fn needs_padding(&self, extras: Extras) -> bool {
        let Staged {
            records,
            uppers,
            layers,
        } = &self.items;
        (extras.boxes && uppers.len() < records.len())
            || (extras.layers && layers.len() < records.len())
    }

    /// Pads the items and orders them by size class. Few leave the first class, so few move.
    pub(super) fn group(&mut self, extras: Extras, classes: &SizeClasses) {
        let items = &mut self.items;
        items.pad(extras);
        if classes.of_size(self.sizes.largest()) == 0 {
            return;
        }
        let mut start = 0;
        for class in 0..classes.len() {
            let (mut place, mut end) = (start, items.len());
            while place < end {
                if classes.of(items.uppers[place] - items.records[place].lower) == class {
                    place += 1;
                } else {
                    end -= 1;
                    items.swap(place, end);
                }
            }
            self.bounds[class] = items.measure(start..end);
            self.edges[class + 1] = end as u16;
            start = end;
        }
    }

    /// Keys the items between two edges, orders them by their keys' first `bits`, and lists the
    /// edges of those buckets.
    pub(super) fn partition(
        &mut self,
        edges: &Range<usize>,
        (level, frame): (Level, &Frame),
        bits: u32,
        worker: &mut Worker<K, T>,
    ) {
        let places = self.between(edges);
        let bucket = |key: u32| (key >> (KEY_BITS - bits)) as usize % BUCKETS;
        worker.make_room(places.len());
        let (source, keys) = (&mut worker.spare, &mut worker.keys[..places.len()]);
        if places.len() == self.items.len() {
            // Trading buffers saves a copy, and the spare one is still in cache.
            std::mem::swap(source, &mut self.items);
            self.items.match_length_of(source);
        } else {
            source.truncate(0);
            source.extend_from(&self.items, places.clone());
        }
        let mut cursors = [0u16; BUCKETS];
        source.key(
            (level, frame),
            keys.len(),
            |place| place,
            |place, key| {
                keys[place] = key;
                cursors[bucket(key)] += 1;
            },
        );
        let mut total = places.start as u16;
        for cursor in &mut cursors[..1 << bits] {
            total += std::mem::replace(cursor, total);
        }
        self.edges.extend_from_slice(&cursors[..1 << bits]);
        self.edges.push(total);

        let records = &mut self.items.records[..];
        for (record, key) in source.records.iter().zip(keys.iter_mut()) {
            let cursor = &mut cursors[bucket(*key)];
            let place = *cursor;
            *cursor += 1;
            let moved = &mut records[usize::from(place)];
            *moved = *record;
            moved.key = std::mem::replace(key, place.into());
        }
        scatter(&source.uppers, keys, &mut self.items.uppers);
        scatter(&source.layers, keys, &mut self.items.layers);
    }
}

#[inline(always)]
fn is_placeable(center: Vec3A) -> BVec3A {
    center.abs().cmple(Vec3A::splat(COORDINATE_LIMIT))
}

fn scatter<E: Copy>(values: &[E], places: &[u32], out: &mut [E]) {
    for (&value, &place) in values.iter().zip(places) {
        out[place as usize] = value;
    }
}
