//! Phase 2: sorts boxes into size classes, each of which becomes a subtree.
//!
//! A huge box among small ones would stretch the bounds of its leaf and of every node above it, and
//! every search by key would have to allow for its size.

use glam::Vec3;
use rayon::prelude::*;

use super::gather::Chunk;
use crate::octree::columns::InUse;
use crate::octree::entry::CLASSES;
use crate::octree::node::LEAF;

/// A *size* is the binary exponent of a box's longest side, counted from 2^-63 and below.
const SIZES: usize = 128;
const LOWEST_EXPONENT: u32 = 64;
/// A class takes boxes up to this many doublings larger than most of its members.
const HEADROOM: usize = 2;

/// Chooses the classes for `len` items, and orders each chunk by them. It pads the chunks too.
pub(super) fn set_apart<K: Send, T: Send>(
    chunks: &mut [Chunk<K, T>],
    len: usize,
    in_use: InUse,
    parallel: bool,
) -> SizeClasses {
    let mut classes = SizeClasses::POINTS;
    if in_use.upper || in_use.radii {
        classes = SizeClasses::choose(chunks.iter().map(|chunk| &chunk.sizes), len);
    }
    let is_padded = |chunk: &Chunk<K, T>| chunk.items.extras.is_padded(chunk.items.len(), in_use);
    if classes.len() > 1 || !chunks.iter().all(is_padded) {
        let order = |chunk: &mut Chunk<K, T>| order_by_class(chunk, in_use, &classes);
        if parallel {
            chunks.par_iter_mut().for_each(order);
        } else {
            chunks.iter_mut().for_each(order);
        }
    }
    classes
}

/// Few items leave the first class, so few move.
fn order_by_class<K, T>(chunk: &mut Chunk<K, T>, in_use: InUse, classes: &SizeClasses) {
    let items = &mut chunk.items;
    items.pad(in_use);
    if classes.of_size(chunk.sizes.largest()) == 0 {
        return;
    }
    let mut start = 0;
    for class in 0..classes.len() {
        let (mut row, mut end) = (start, items.len());
        while row < end {
            if classes.of_size(size(items.extent(row).into())) == class {
                row += 1;
            } else {
                end -= 1;
                items.swap(row, end);
            }
        }
        chunk.bounds[class] = items.measure(start..end);
        chunk.edges[class + 1] = end as u16;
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

/// The largest size in each class, smallest class first.
pub(super) struct SizeClasses {
    largest: [usize; CLASSES],
    len: usize,
}

impl SizeClasses {
    /// The one class of a tree of points.
    const POINTS: Self = Self {
        largest: [0; CLASSES],
        len: 1,
    };

    /// Each class takes at least 7/8 of what the smaller ones left. Uncounted items are points.
    fn choose<'a>(chunks: impl Iterator<Item = &'a Sizes>, items: usize) -> Self {
        let mut counts = [0; SIZES];
        for sizes in chunks {
            for (total, count) in counts.iter_mut().zip(sizes.0) {
                *total += usize::from(count);
            }
        }
        counts[0] += items - counts.iter().sum::<usize>();

        let mut classes = Self {
            len: 0,
            ..Self::POINTS
        };
        let (mut left, mut next) = (items, 0);
        while left > 0 {
            let mut taken = 0;
            let typical = (next..SIZES).find(|&size| {
                taken += counts[size];
                taken >= left - left / 8
            });
            let end = match typical {
                Some(size) if classes.len + 1 < CLASSES && left > LEAF => size + HEADROOM + 1,
                _ => SIZES,
            };
            let members = &counts[next..end.min(SIZES)];
            classes.largest[classes.len] = next + members.iter().rposition(|&n| n > 0).unwrap_or(0);
            classes.len += 1;
            left -= members.iter().sum::<usize>();
            next = end;
        }
        classes
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn of_size(&self, size: usize) -> usize {
        self.largest[..self.len]
            .iter()
            .take_while(|&&largest| largest < size)
            .count()
    }

    /// More than half the longest side in the class.
    pub fn padding(&self, class: usize) -> f32 {
        f32::from_bits((self.largest[class] as u32 + LOWEST_EXPONENT) << 23)
    }
}
