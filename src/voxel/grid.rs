//! The 4 x 4 x 4 children of a node as the bits of a `u64`, in Z order, and boxes of voxels.
//!
//! The children of a node at `level` are `4^level` voxels wide.

use glam::IVec3;

use super::{MAX_COORDINATE, MIN_COORDINATE, VoxelError};
use crate::morton::wide_key3;

/// The level whose children are voxels.
pub(super) const BRICK: u32 = 0;
/// The level whose children are bricks.
pub(super) const CHUNK: u32 = 1;
/// The voxels in a chunk.
pub(super) const CHUNK_VOXELS: usize = 4096;
/// A root at the last of these levels holds every coordinate.
pub(super) const LEVELS: usize = 10;

/// Where child `index` lies along `axis`, from 0 to 3.
pub(super) const fn coordinate(index: usize, axis: usize) -> usize {
    index >> axis & 1 | index >> (axis + 2) & 2
}

/// `BELOW[axis][n]` is the children whose coordinate on `axis` is under `n`.
const BELOW: [[u64; 5]; 3] = {
    let mut masks = [[0; 5]; 3];
    let mut entry = 0;
    while entry < 3 * 5 * 64 {
        let (axis, n, index) = (entry / (5 * 64), entry / 64 % 5, entry % 64);
        masks[axis][n] |= ((coordinate(index, axis) < n) as u64) << index;
        entry += 1;
    }
    masks
};

/// The width in voxels of a child at `level`.
#[inline(always)]
pub(super) const fn width(level: u32) -> i32 {
    1 << (2 * level)
}

/// The lowest voxel of child `index` of the node at `corner`.
#[inline(always)]
pub(super) fn child_corner(corner: IVec3, level: u32, index: u32) -> IVec3 {
    let along = |axis| coordinate(index as usize, axis) as i32;
    corner + (IVec3::new(along(0), along(1), along(2)) << (2 * level))
}

/// The Z-order key of `voxel` counted from `corner`. Each six bits choose a child.
#[inline(always)]
pub(super) fn key(corner: IVec3, voxel: IVec3) -> u64 {
    wide_key3((voxel - corner).as_uvec3().to_array())
}

/// The child at `level` that `key` leads to.
#[inline(always)]
pub(super) fn child_index(key: u64, level: u32) -> u32 {
    (key >> (6 * level)) as u32 & 63
}

/// How many of the children in `mask` come before child `index`.
#[inline(always)]
pub(super) fn rank(mask: u64, index: u32) -> usize {
    (mask & ((1 << index) - 1)).count_ones() as usize
}

#[inline(always)]
pub(super) fn has(mask: u64, index: u32) -> bool {
    mask >> index & 1 != 0
}

/// Removes the first child from `mask`, and returns it.
#[inline(always)]
pub(super) fn take_first(mask: &mut u64) -> u32 {
    let index = mask.trailing_zeros() & 63;
    *mask &= mask.wrapping_sub(1);
    index
}

/// The children in `mask`, in order.
#[inline(always)]
pub(super) fn indices(mut mask: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || (mask != 0).then(|| take_first(&mut mask)))
}

/// A box of voxels that includes both of its corners.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    pub min: IVec3,
    pub max: IVec3,
}

impl Span {
    /// Every coordinate that a tree can hold.
    pub const WORLD: Self = Self {
        min: IVec3::splat(MIN_COORDINATE),
        max: IVec3::splat(MAX_COORDINATE),
    };

    #[inline]
    pub fn between(a: [i32; 3], b: [i32; 3]) -> Self {
        let (a, b) = (IVec3::from(a), IVec3::from(b));
        Self {
            min: a.min(b),
            max: a.max(b),
        }
    }

    /// The space of one child at `level`.
    #[inline]
    pub fn cell(corner: IVec3, level: u32) -> Self {
        Self {
            min: corner,
            max: corner + (width(level) - 1),
        }
    }

    /// The box around the children in `mask`, which is not empty, of the node at `corner`.
    pub fn around(mask: u64, corner: IVec3, level: u32) -> Self {
        let count = |test: &dyn Fn(u64) -> bool| {
            IVec3::from(BELOW.map(|below| below[1..4].iter().filter(|&&m| test(m)).count() as i32))
        };
        let first = count(&|below| mask & below == 0);
        let last = count(&|below| mask & !below != 0);
        Self {
            min: corner + first * width(level),
            max: corner + (last + 1) * width(level) - 1,
        }
    }

    /// This box, if a tree can hold all of it.
    #[inline]
    pub fn checked(self) -> Result<Self, VoxelError> {
        let mut corners = [self.min, self.max].into_iter();
        match corners.find(|&corner| !Self::WORLD.holds(corner)) {
            Some(corner) => Err(VoxelError::OutOfRange(corner)),
            None => Ok(self),
        }
    }

    #[inline(always)]
    pub fn holds(self, voxel: IVec3) -> bool {
        (self.min.cmple(voxel) & voxel.cmple(self.max)).all()
    }

    #[inline]
    pub fn encloses(self, other: Self) -> bool {
        self.holds(other.min) & self.holds(other.max)
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    #[inline]
    pub fn intersection(self, other: Self) -> Option<Self> {
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        min.cmple(max).all().then_some(Self { min, max })
    }

    /// The children of the node at `corner` that share a voxel with this box.
    #[inline(always)]
    pub fn touched(self, corner: IVec3, level: u32) -> u64 {
        children_in(self.touched_cells(corner, level))
    }

    /// The children of the node at `corner` that lie wholly in this box.
    #[inline(always)]
    pub fn covered(self, corner: IVec3, level: u32) -> u64 {
        children_in(self.covered_cells(corner, level))
    }

    /// Whether one root at `level` can hold this box.
    pub fn fits(self, level: u32) -> bool {
        let (first, end) = self.touched_cells(IVec3::ZERO, level);
        (end - first).max_element() <= 4
    }

    /// How many cells, up to the children at `level`, this box's faces cut through.
    pub fn cut_cells(self, level: u32) -> u64 {
        let count = |(first, end): (IVec3, IVec3)| {
            let size = (end - first).max(IVec3::ZERO);
            size.as_u64vec3().element_product()
        };
        let cut = |level| {
            count(self.touched_cells(IVec3::ZERO, level))
                - count(self.covered_cells(IVec3::ZERO, level))
        };
        (CHUNK..=level).map(cut).sum()
    }

    #[inline(always)]
    fn touched_cells(self, corner: IVec3, level: u32) -> (IVec3, IVec3) {
        let (min, max) = (self.min - corner, self.max - corner);
        (min >> (2 * level), (max >> (2 * level)) + 1)
    }

    #[inline(always)]
    fn covered_cells(self, corner: IVec3, level: u32) -> (IVec3, IVec3) {
        let (min, max) = (self.min - corner, self.max - corner);
        (((min - 1) >> (2 * level)) + 1, (max + 1) >> (2 * level))
    }
}

#[inline(always)]
fn children_in((first, end): (IVec3, IVec3)) -> u64 {
    let below = |axis: usize, n: IVec3| BELOW[axis][n[axis].clamp(0, 4) as usize];
    let slab = |axis| below(axis, end) & !below(axis, first);
    slab(0) & slab(1) & slab(2)
}
