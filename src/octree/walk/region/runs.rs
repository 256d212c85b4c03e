//! The runs of slots that a region walk has found.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};

use crate::shape::Boxes;
use crate::simd::append;

/// A run of slots that a region touches.
pub(super) enum Run {
    /// A leaf, whose items must each be tested.
    Leaf(Range<u32>),
    /// A subtree that lies wholly inside the region.
    Enclosed(Range<u32>),
}

/// A list of [`Run`]s, in two arrays or slices so that a node's are added as two vectors. An
/// enclosed run is stored with its ends swapped, which saves a third.
#[derive(Clone, Default)]
pub(in crate::octree::walk) struct Runs<A> {
    starts: A,
    ends: A,
}

impl<const N: usize> Runs<[u32; N]> {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            starts: [0; N],
            ends: [0; N],
        }
    }

    #[inline(always)]
    pub fn room(&mut self) -> Runs<&mut [u32]> {
        Runs {
            starts: &mut self.starts,
            ends: &mut self.ends,
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> Run {
        let (start, end) = (self.starts[index], self.ends[index]);
        if start < end {
            Run::Leaf(start..end)
        } else {
            Run::Enclosed(end..start)
        }
    }

    /// Drops the slots before `first` from an enclosed run.
    #[inline(always)]
    pub(super) fn trim_enclosed(&mut self, index: usize, first: u32) {
        self.ends[index] = first;
    }
}

impl Runs<Vec<u32>> {
    /// Room for more runs at these positions.
    #[inline(always)]
    pub fn room(&mut self, positions: Range<usize>) -> Runs<&mut [u32]> {
        crate::memory::grow(&mut self.starts, positions.end);
        crate::memory::grow(&mut self.ends, positions.end);
        Runs {
            starts: &mut self.starts[positions.clone()],
            ends: &mut self.ends[positions],
        }
    }

    /// The first `len` runs, of a region that encloses nothing.
    #[inline(always)]
    pub fn leaves(&self, len: usize) -> impl ExactSizeIterator<Item = Range<u32>> + Clone {
        (self.starts[..len].iter().zip(&self.ends[..len])).map(|(&start, &end)| start..end)
    }
}

impl<'a> Runs<&'a mut [u32]> {
    #[inline(always)]
    pub fn in_slices(starts: &'a mut [u32], ends: &'a mut [u32]) -> Self {
        Self { starts, ends }
    }
}

/// Where a walk puts the runs that it finds.
pub(in crate::octree::walk) trait Found {
    fn capacity(&self) -> usize;

    /// Writes the lanes that `keep` marks from position `len` on, and returns the new length.
    fn append<S: Simd>(
        &mut self,
        len: usize,
        runs: Runs<u32x16<S>>,
        bounds: &Boxes<f32x16<S>>,
        keep: mask32x16<S>,
    ) -> usize;
}

impl Found for Runs<&mut [u32]> {
    #[inline(always)]
    fn capacity(&self) -> usize {
        self.starts.len()
    }

    #[inline(always)]
    fn append<S: Simd>(
        &mut self,
        len: usize,
        runs: Runs<u32x16<S>>,
        _: &Boxes<f32x16<S>>,
        keep: mask32x16<S>,
    ) -> usize {
        append(self.starts, len, runs.starts, keep);
        append(self.ends, len, runs.ends, keep)
    }
}

impl<S: Simd> Runs<u32x16<S>> {
    /// A leaf in each lane.
    #[inline(always)]
    pub fn of_leaves(starts: u32x16<S>, ends: u32x16<S>) -> Self {
        Self { starts, ends }
    }

    #[inline(always)]
    pub(super) fn mark_enclosed(&mut self, lanes: mask32x16<S>) {
        let Self { starts, ends } = *self;
        (self.starts, self.ends) = (lanes.select(ends, starts), lanes.select(starts, ends));
    }
}
