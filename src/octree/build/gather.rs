//! Phase 1: copies the items into chunks, and measures each chunk while it is still in cache.

use std::convert::identity;
use std::iter::once;
use std::ops::Range;

use glam::{BVec3A, UVec4, Vec3A};

use super::classes::Sizes;
use super::key_spaces::exponents;
use super::staged::{Record, Rows, Staged};
use crate::memory::{bytes, take_front};
use crate::octree::dead::DeadSlots;
use crate::octree::entry::CLASSES;
use crate::octree::item::{Item, is_placeable};
use crate::octree::node::LEAF;
use crate::octree::wrap::Wrap;
use crate::pool::share;
use crate::shape::Aabb;

/// Slots are `u32`, and a leaf is loaded as if it were full.
pub(super) fn check_count(items: usize) {
    assert!(
        items <= u32::MAX as usize - 2 * LEAF,
        "more items than a u32 counts"
    );
}

/// How many of `total` items go in a chunk. Small chunks stay in cache and share out well; large
/// ones give each bucket longer stretches to read.
pub(super) fn chunk_len(total: usize) -> usize {
    (total / 128).next_power_of_two().clamp(4096, 32_768)
}

/// Names a set of items: in every chunk, the rows between the two edges with these numbers.
#[derive(Clone, Copy)]
pub(super) struct Edges {
    pub first: usize,
    pub last: usize,
}

impl Edges {
    /// The items of a size class.
    pub fn of_class(class: usize) -> Self {
        Self {
            first: class,
            last: class + 1,
        }
    }
}

/// The items that one thread gathered. Aligned so that two threads never write to one cache line.
#[repr(align(128))]
pub(super) struct Chunk<K, T> {
    pub items: Staged<K, T>,
    pub skipped: Vec<K>,
    pub sizes: Sizes,
    /// The sum of the centres' [`exponents`].
    pub exponents: UVec4,
    /// The bounds of each size class's centres.
    pub bounds: [Aabb; CLASSES],
    /// The rows at which the size classes start and end, and then the same for each set of buckets
    /// that the partition makes. Every chunk has as many, with the same meanings.
    pub edges: Vec<u16>,
}

impl<K, T> Chunk<K, T> {
    fn new() -> Self {
        Self {
            items: Staged::default(),
            skipped: Vec::new(),
            sizes: Sizes::default(),
            exponents: UVec4::ZERO,
            bounds: [Aabb::EMPTY; CLASSES],
            edges: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn rows(&self, edges: Edges) -> Rows {
        self.edges[edges.first].into()..self.edges[edges.last].into()
    }
}

impl<K: Copy, T: Copy> Chunk<K, T> {
    /// Replaces the contents, and puts them all in the first size class.
    #[inline]
    fn fill<E>(
        &mut self,
        wrap: Option<&Wrap>,
        batches: impl Iterator<Item = impl Iterator<Item = E>>,
        make: impl Fn(E) -> (K, Item<T>),
    ) {
        self.items.fill(batches, make);
        self.skipped.clear();
        self.items.pad(self.items.extras.in_use());
        if let Some(wrap) = wrap {
            self.items.bring_into(wrap);
        }
        if !self.measure() {
            self.skip_bad_items();
            self.measure();
        }
        let len = u16::try_from(self.items.len()).expect("a chunk is never this long");
        self.edges.clear();
        self.edges.push(0);
        self.edges.extend([len; CLASSES]);
    }

    /// Finds the bounds, sizes and exponents. Returns whether every item can be placed.
    #[inline(never)]
    fn measure(&mut self) -> bool {
        let (records, upper) = (&self.items.records, &self.items.extras.upper);
        let (mut placeable, mut sums) = (BVec3A::TRUE, UVec4::ZERO);
        let mut note = |&center: &Vec3A| {
            placeable &= is_placeable(center);
            sums += exponents(center);
        };
        (self.bounds, self.sizes) = ([Aabb::EMPTY; CLASSES], Sizes::default());
        self.bounds[0] = if !self.items.extras.radii.is_empty() {
            let centers = (0..records.len()).map(|row| {
                self.sizes.add(self.items.extent(row).into());
                self.items.center(row)
            });
            Aabb::around(centers.inspect(&mut note))
        } else if upper.is_empty() {
            Aabb::around(records.iter().map(Record::lower).inspect(&mut note))
        } else {
            let centers = records.iter().zip(upper).map(|(record, &max)| {
                let min = record.lower;
                self.sizes.add(max - min);
                Aabb { min, max }.center().to_vec3a()
            });
            Aabb::around(centers.inspect(&mut note))
        };
        self.exponents = sums;
        placeable.all()
    }

    #[cold]
    fn skip_bad_items(&mut self) {
        let mut len = 0;
        for row in 0..self.items.len() {
            if is_placeable(self.items.center(row)).all() {
                self.items.swap(len, row);
                len += 1;
            } else {
                self.skipped.push(self.items.records[row].id);
            }
        }
        self.items.truncate(len);
    }
}

/// The chunks of this rebuild, and any more that an earlier one needed.
pub(super) struct Chunks<K, T> {
    all: Vec<Chunk<K, T>>,
    used: usize,
}

impl<K, T> Default for Chunks<K, T> {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            used: 0,
        }
    }
}

impl<K, T> Chunks<K, T> {
    pub fn heap_size(&self) -> usize {
        let each = (self.all.iter())
            .map(|chunk| chunk.items.heap_size() + bytes(&chunk.skipped) + bytes(&chunk.edges));
        bytes(&self.all) + each.sum::<usize>()
    }

    pub fn as_mut(&mut self) -> &mut [Chunk<K, T>] {
        &mut self.all[..self.used]
    }

    pub fn clear(&mut self) {
        self.used = 0;
    }

    fn use_first(&mut self, count: usize) -> &mut [Chunk<K, T>] {
        self.all.resize_with(count.max(self.all.len()), Chunk::new);
        self.used = count;
        self.as_mut()
    }
}

impl<K: Copy + Send, T: Copy + Send> Chunks<K, T> {
    /// Gathers any number of items on this thread, and returns that number.
    pub fn gather(
        &mut self,
        wrap: Option<&Wrap>,
        mut items: impl Iterator<Item = (K, Item<T>)>,
    ) -> usize {
        let (expected, mut total) = (items.size_hint().0, 0);
        for number in 0.. {
            let most = expected.max(total);
            check_count(most);
            let chunk = &mut self.use_first(number + 1)[number];
            chunk.fill(wrap, once(items.by_ref().take(chunk_len(most))), identity);
            let taken = chunk.items.len() + chunk.skipped.len();
            total += taken;
            if taken < chunk_len(most) {
                break;
            }
        }
        total
    }

    /// Gathers items that are known to fit one chunk.
    pub fn gather_one(
        &mut self,
        wrap: Option<&Wrap>,
        batches: impl Iterator<Item = impl Iterator<Item = (K, Item<T>)>>,
    ) {
        self.use_first(1)[0].fill(wrap, batches, identity);
    }

    /// Adds to what is gathered an `item` for each of `slots` that is not `dead`.
    pub fn gather_slots(
        &mut self,
        (slots, dead): (Range<u32>, &DeadSlots),
        parallel: bool,
        item: impl Fn(u32) -> (K, Item<T>) + Copy + Sync,
    ) {
        let (used, room) = (self.used, chunk_len(slots.len()));
        let fill = |_, (number, chunk): (usize, &mut Chunk<K, T>)| {
            let first = slots.start + (number * room) as u32;
            let own = first..slots.end.min(first.saturating_add(room as u32));
            chunk.fill(None, dead.live_by_word(own), item);
        };
        let chunks = &mut self.use_first(used + slots.len().div_ceil(room))[used..];
        share(parallel, chunks.iter_mut().enumerate(), fill);
    }

    /// Takes the memory for `len` of `total` items like `item`. Nothing is then gathered.
    pub fn prepare(&mut self, len: usize, total: usize, item: (K, Item<T>)) {
        let room = chunk_len(total);
        for chunk in self.use_first(len / room) {
            if chunk.items.records.capacity() < room {
                chunk.items.records.reserve_exact(room - chunk.items.len());
                chunk.items.fill(once(0..room), |_| item);
            }
        }
        self.clear();
    }

    /// Gathers batches in parallel.
    pub fn gather_batches<B: Iterator + Send>(
        &mut self,
        wrap: Option<&Wrap>,
        mut batches: Vec<Dealt<B>>,
        item: &(impl Fn(B::Item) -> (K, Item<T>) + Sync),
    ) {
        let count = batches.last().map_or(0, |batch| batch.chunk) + 1;
        let mut rest = &mut batches[..];
        let jobs = self
            .use_first(count)
            .iter_mut()
            .enumerate()
            .map(|(number, chunk)| {
                let len = rest.partition_point(|batch| batch.chunk <= number);
                (chunk, take_front(&mut rest, len))
            });
        share(true, jobs, |_, (chunk, batches)| {
            let batches = batches.iter_mut().filter_map(|batch| batch.entries.take());
            chunk.fill(wrap, batches, item);
        });
    }
}

/// A batch of entries, until it is read, and the number of the chunk that it goes to.
pub(super) struct Dealt<B> {
    chunk: usize,
    entries: Option<B>,
}

/// Entries that can be read in batches, in parallel, and made into items.
pub(crate) trait Source<K, T> {
    type Batch: Iterator + Send;

    fn len(&self) -> usize;

    /// Batches of at most `batch_len` entries, the length of each, and what makes their items.
    ///
    /// The lengths only balance the chunks. With wrong ones, either no harm is done or a chunk
    /// overflows, which panics.
    fn split(
        self,
        batch_len: usize,
    ) -> (
        impl Iterator<Item = Self::Batch>,
        impl Iterator<Item = usize>,
        impl MakeItem<Self::Batch, K, T>,
    );
}

/// A closure that makes an item of an entry in the batch `B`.
pub(crate) trait MakeItem<B: Iterator, K, T>:
    Fn(B::Item) -> (K, Item<T>) + Send + Sync
{
}

impl<B: Iterator, K, T, F: Fn(B::Item) -> (K, Item<T>) + Send + Sync> MakeItem<B, K, T> for F {}

/// Splits a source into batches, and gives a few to each chunk, so that short ones share.
pub(super) fn deal<K, T, S: Source<K, T>>(
    source: S,
) -> (Vec<Dealt<S::Batch>>, impl MakeItem<S::Batch, K, T>) {
    let len = source.len();
    let (room, batch_len) = (chunk_len(len), chunk_len(len) / 4);
    let (batches, mut lengths, item) = source.split(batch_len);
    let mut dealt = Vec::with_capacity(2 * len / batch_len);
    let (mut chunk, mut filled) = (0, 0);
    for entries in batches.map(Some) {
        let len = lengths.next().unwrap_or(batch_len);
        if filled + len > room {
            (chunk, filled) = (chunk + 1, 0);
        }
        filled += len;
        dealt.push(Dealt { chunk, entries });
    }
    (dealt, item)
}
