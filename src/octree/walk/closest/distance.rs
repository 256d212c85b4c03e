//! Distances as the closest-first walk compares them: by their bits, as integers.
//!
//! For floats that are not negative the order is the same. Integers have a value for "out of reach"
//! beyond infinity, a next value that turns an inclusive limit into an exclusive one, and low bits
//! that can carry a lane's number. A nearest query measures squares, and a ray plain lengths.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};

use crate::octree::walk::region::Near;
use crate::shape::Aabb;
use crate::simd::{LANES, counting_from};

/// One distance, or an exclusive bound on distances.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Distance(i32);

impl Distance {
    /// Nothing is below this.
    pub const ZERO: Self = Self(0);
    /// That of something out of reach. It is below no bound.
    pub const MISS: Self = Self(i32::MAX);

    /// The bound that admits everything up to `limit`, and nothing if that is negative or NaN.
    #[inline(always)]
    pub fn admitting(limit: f32) -> Self {
        if limit >= 0.0 {
            Self::of(limit).next()
        } else {
            Self::ZERO
        }
    }

    #[inline(always)]
    pub fn of(distance: f32) -> Self {
        Self(distance.abs().to_bits() as i32)
    }

    #[inline(always)]
    pub fn get(self) -> f32 {
        f32::from_bits(self.0 as u32)
    }

    /// A box that holds everything within this squared distance of `from`, if that is finite.
    #[inline(always)]
    pub fn reach(self, from: Aabb) -> Option<Aabb> {
        let (bounds, limit) = (from, self.get());
        limit.is_finite().then(|| Near { bounds, limit }.reach())
    }

    /// The bound that admits this distance.
    #[inline(always)]
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

/// A distance and its item, in one word that sorts by both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Found(u64);

impl Found {
    #[inline(always)]
    pub fn new(distance: Distance, slot: u32) -> Self {
        Self((distance.0 as u64) << 32 | u64::from(slot))
    }

    #[inline(always)]
    pub fn distance(self) -> Distance {
        Distance((self.0 >> 32) as i32)
    }

    #[inline(always)]
    pub fn slot(self) -> u32 {
        self.0 as u32
    }
}

/// [`Distances`] in memory, where code that knows no vector level can read them.
#[derive(Clone, Copy, Default)]
pub(super) struct StoredDistances([i32; LANES]);

impl StoredDistances {
    #[inline(always)]
    pub fn splat(distance: Distance) -> Self {
        Self([distance.0; LANES])
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Distance {
        Distance(self.0[lane % LANES])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, distance: Distance) {
        self.0[lane % LANES] = distance.0;
    }

    #[inline(always)]
    pub fn count_below(&self, bound: Distance) -> usize {
        self.0.iter().filter(|&&bits| bits < bound.0).count()
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Distances<S> {
        Distances(self.0.simd_into(simd))
    }
}

/// A distance in each lane.
#[derive(Clone, Copy)]
pub(super) struct Distances<S: Simd>(i32x16<S>);

impl<S: Simd> Distances<S> {
    /// No lane may be negative.
    #[inline(always)]
    pub fn of(distances: f32x16<S>) -> Self {
        Self(distances.bitcast())
    }

    #[inline(always)]
    pub fn splat(simd: S, distance: Distance) -> Self {
        Self(i32x16::splat(simd, distance.0))
    }

    #[inline(always)]
    pub fn store(self) -> StoredDistances {
        StoredDistances(self.0.into())
    }

    #[inline(always)]
    pub fn below(self, bound: Distance) -> mask32x16<S> {
        self.0.simd_lt(bound.0)
    }

    #[inline(always)]
    pub fn below_each(self, bounds: Self) -> mask32x16<S> {
        self.0.simd_lt(bounds.0)
    }

    /// These lanes, and a miss in the others.
    #[inline(always)]
    pub fn only(self, lanes: mask32x16<S>) -> Self {
        Self(lanes.select(self.0, self.misses()))
    }

    /// A miss in these lanes.
    #[inline(always)]
    pub fn except(self, lanes: mask32x16<S>) -> Self {
        Self(lanes.select(self.misses(), self.0))
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    #[inline(always)]
    pub fn least(self) -> Distance {
        Distance(self.0.reduce_min())
    }

    #[inline(always)]
    pub fn greatest(self) -> Distance {
        Distance(self.0.reduce_max())
    }

    /// Each lane moved up by one, with the last of `earlier` in the first.
    #[inline(always)]
    pub fn shifted(self, earlier: Self) -> Self {
        Self(earlier.0.slide::<{ LANES - 1 }>(self.0))
    }

    /// The lane that is first in the order of visiting.
    #[inline(always)]
    pub fn first_lane(self) -> usize {
        self.visiting_order().reduce_min() as usize % LANES
    }

    /// Of the lanes below `bound`, returns the first to visit, and makes it a miss.
    #[inline(always)]
    pub fn take_first(&mut self, bound: Distance) -> Option<usize> {
        let in_reach = self.below(bound);
        if !in_reach.any_true() {
            return None;
        }
        let order = in_reach.select(self.visiting_order(), self.misses());
        let first = order.reduce_min();
        *self = self.except(order.simd_eq(first));
        Some(first as usize % LANES)
    }

    /// Only the lanes that are visited after the one that `lane` marks.
    #[inline(always)]
    pub fn after(self, lane: mask32x16<S>) -> Self {
        let order = self.visiting_order();
        self.only(order.simd_gt(lane.select(order, self.misses()).reduce_min()))
    }

    /// Each distance with its lane's number in place of its last four bits. No two are then equal,
    /// and the least names its lane.
    #[inline(always)]
    fn visiting_order(self) -> i32x16<S> {
        (self.0 & -(LANES as i32)) | counting_from(self.0.simd, 0).bitcast::<i32x16<S>>()
    }

    #[inline(always)]
    fn misses(self) -> i32x16<S> {
        i32x16::splat(self.0.simd, Distance::MISS.0)
    }
}
