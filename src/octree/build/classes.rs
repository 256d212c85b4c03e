//! Phase 2: sorts boxes into size classes, each of which becomes a subtree.
//!
//! A huge box among small ones would stretch the bounds of its leaf and of every node above it, and
//! every search by key would have to allow for its size.

use glam::{Vec3, Vec3A};

use super::gather::Chunk;
use super::{key_spaces, thin};
use crate::octree::columns::InUse;
use crate::octree::entry::CLASSES;
use crate::octree::node::LEAF;
use crate::pool::share;
use crate::shape::Aabb;

/// A *size* is the binary exponent of a box's longest side, counted from 2^-63 and below.
const SIZES: usize = 128;
const LOWEST_EXPONENT: u32 = 64;
/// A class takes boxes up to this many doublings larger than most of its members.
const HEADROOM: usize = 2;
/// The most classes by size alone.
const BY_SIZE: usize = 4;
const ANY_SHAPE: u8 = u8::MAX;

/// Chooses the classes for `len` items, and orders each chunk by them. It pads the chunks too.
/// Returns the bounds to key each class in, as well.
pub(super) fn set_apart<K: Send + Sync, T: Send + Sync>(
    chunks: &mut [Chunk<K, T>],
    len: usize,
    in_use: InUse,
    parallel: bool,
) -> (Classes, [Aabb; CLASSES]) {
    let order_all = |chunks: &mut [Chunk<K, T>], classes: &Classes| {
        share(parallel, chunks.iter_mut(), |_, chunk| {
            order_by_class(chunk, in_use, classes)
        });
    };
    let have_size = in_use.upper || in_use.radii;
    let mut classes = match have_size {
        true => Classes::by_size(chunks.iter().map(|chunk| &chunk.sizes), len),
        false => Classes::of_points(len),
    };
    let is_padded = |chunk: &Chunk<K, T>| chunk.items.extras.is_padded(chunk.items.len(), in_use);
    if classes.len > 1 || !chunks.iter().all(is_padded) {
        order_all(chunks, &classes);
    }
    let mut bounds = key_spaces::bounds(chunks, classes.len, parallel);
    if have_size && thin::split(&mut classes, chunks, &bounds, parallel) {
        order_all(chunks, &classes);
        bounds = key_spaces::bounds(chunks, classes.len, parallel);
    }
    (classes, bounds)
}

/// Few items leave the first class, so few move.
fn order_by_class<K, T>(chunk: &mut Chunk<K, T>, in_use: InUse, classes: &Classes) {
    let (items, first) = (&mut chunk.items, classes.list[0]);
    items.pad(in_use);
    if chunk.sizes.largest() <= first.largest && first.shapes == ANY_SHAPE {
        return;
    }
    let mut start = 0;
    for (number, class) in classes.as_slice().iter().enumerate() {
        let (mut row, mut end) = (start, items.len());
        while row < end {
            if class.takes(items.extent(row)) {
                row += 1;
            } else {
                end -= 1;
                items.swap(row, end);
            }
        }
        chunk.bounds[number] = items.measure(start..end);
        chunk.edges[number + 1] = end as u16;
        start = end;
    }
}

#[inline(always)]
fn size(extent: Vec3) -> usize {
    let extent = extent.abs();
    let longest = extent
        .x
        .to_bits()
        .max(extent.y.to_bits())
        .max(extent.z.to_bits());
    (longest >> 23).saturating_sub(LOWEST_EXPONENT) as usize % SIZES
}

/// How many boxes of one chunk have each size.
pub(super) struct Sizes([u16; SIZES]);

impl Default for Sizes {
    fn default() -> Self {
        Self([0; SIZES])
    }
}

impl Sizes {
    #[inline(always)]
    pub fn add(&mut self, extent: Vec3) {
        self.0[size(extent)] += 1;
    }

    fn largest(&self) -> usize {
        self.0.iter().rposition(|&count| count > 0).unwrap_or(0)
    }
}

/// Boxes that share a subtree. A box belongs to the first class that takes it.
#[derive(Clone, Copy, Default)]
pub(super) struct Class {
    /// The largest size that it takes, and a bit for each [shape](thin::shape).
    pub largest: usize,
    pub shapes: u8,
    pub len: usize,
    /// The longest side of most of its boxes is less than twice this.
    pub typical: f32,
    /// In a class of one shape, the largest extents.
    pub widths: Vec3,
}

impl Class {
    #[inline(always)]
    fn takes(&self, extent: Vec3A) -> bool {
        size(extent.into()) <= self.largest
            && (self.shapes == ANY_SHAPE || self.shapes == 1 << thin::shape(extent, self.typical))
    }

    /// More than half the longest side in the class.
    pub fn padding(&self) -> f32 {
        least_side(self.largest)
    }
}

fn least_side(size: usize) -> f32 {
    f32::from_bits((size as u32 + LOWEST_EXPONENT) << 23)
}

/// The classes of one part, those of the smallest boxes first.
#[derive(Default)]
pub(super) struct Classes {
    list: [Class; CLASSES],
    len: usize,
}

impl Classes {
    pub fn as_slice(&self) -> &[Class] {
        &self.list[..self.len]
    }

    pub fn push(&mut self, class: Class) {
        self.list[self.len] = class;
        self.len += 1;
    }

    fn of_points(len: usize) -> Self {
        let mut classes = Self::default();
        classes.push(Class {
            shapes: ANY_SHAPE,
            len,
            ..Class::default()
        });
        classes
    }

    /// Each class takes at least 7/8 of what the smaller ones left. Uncounted items are points.
    fn by_size<'a>(chunks: impl Iterator<Item = &'a Sizes>, items: usize) -> Self {
        let mut counts = [0; SIZES];
        for sizes in chunks {
            for (total, count) in counts.iter_mut().zip(sizes.0) {
                *total += usize::from(count);
            }
        }
        counts[0] += items - counts.iter().sum::<usize>();

        let mut classes = Self::default();
        let (mut left, mut next) = (items, 0);
        while left > 0 {
            let mut taken = 0;
            let typical = (next..SIZES).find(|&size| {
                taken += counts[size];
                taken >= left - left / 8
            });
            let end = match typical {
                Some(size) if classes.len + 1 < BY_SIZE && left > LEAF => size + HEADROOM + 1,
                _ => SIZES,
            };
            let members = &counts[next..end.min(SIZES)];
            let largest = next + members.iter().rposition(|&n| n > 0).unwrap_or(0);
            let len = members.iter().sum();
            classes.push(Class {
                largest,
                shapes: ANY_SHAPE,
                len,
                typical: least_side(typical.unwrap_or(largest)),
                widths: Vec3::ZERO,
            });
            (left, next) = (left - len, end);
        }
        classes
    }
}
