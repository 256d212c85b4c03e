//! Size classes keep a floor out of the pebbles' leaves, and out of their search padding.

use glam::Vec3;

use crate::octree::entry::CLASSES;
use crate::octree::layout::LEAF;

/// A *size* is the binary exponent of a box's longest side, counted from 2^-63 and below.
const SIZES: usize = 128;
const LOWEST_EXPONENT: u32 = 64;
/// A class takes boxes up to this many doublings larger than most of its members.
const HEADROOM: usize = 2;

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

    pub fn largest(&self) -> usize {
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
    pub const POINTS: Self = Self {
        largest: [0; CLASSES],
        len: 1,
    };

    /// Each class takes at least 7/8 of what the smaller ones left. Uncounted items are points.
    pub fn choose<'a>(chunks: impl Iterator<Item = &'a Sizes>, items: usize) -> Self {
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
    pub fn of(&self, extent: Vec3) -> usize {
        self.of_size(size(extent))
    }

    #[inline(always)]
    pub fn of_size(&self, size: usize) -> usize {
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
