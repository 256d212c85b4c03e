//! One float or a vector of floats behind one trait, so that each test is written once.

use std::ops::{Add, BitAnd, BitOr, Mul, Sub};

use fearless_simd::prelude::*;

/// `f32`, or [`Lanes`] of them. Both give the same bits: nothing here fuses or approximates.
pub(crate) trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    /// The outcome of a comparison.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask>;

    /// `value` in every lane.
    fn like(self, value: f32) -> Self;
    /// The smaller of the two, neither of which may be NaN.
    fn lesser(self, other: Self) -> Self;
    /// The larger of the two, neither of which may be NaN.
    fn greater(self, other: Self) -> Self;
    /// `self <= other`.
    fn le(self, other: Self) -> Self::Mask;
    /// `self < other`.
    fn lt(self, other: Self) -> Self::Mask;
    /// `yes` where `mask` holds and `no` elsewhere.
    fn pick(mask: Self::Mask, yes: Self, no: Self) -> Self;
}

impl Real for f32 {
    type Mask = bool;

    #[inline(always)]
    fn like(self, value: f32) -> f32 {
        value
    }
    #[inline(always)]
    fn lesser(self, other: f32) -> f32 {
        if self < other { self } else { other }
    }
    #[inline(always)]
    fn greater(self, other: f32) -> f32 {
        if self > other { self } else { other }
    }
    #[inline(always)]
    fn le(self, other: f32) -> bool {
        self <= other
    }
    #[inline(always)]
    fn lt(self, other: f32) -> bool {
        self < other
    }
    #[inline(always)]
    fn pick(mask: bool, yes: f32, no: f32) -> f32 {
        if mask { yes } else { no }
    }
}

/// As many floats as one register of level `S` holds.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<S: Simd>(pub S::f32s);

macro_rules! lanewise {
    ($($op:ident $method:ident),*) => {$(
        impl<S: Simd> $op for Lanes<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}
lanewise!(Add add, Sub sub, Mul mul);

impl<S: Simd> Real for Lanes<S> {
    type Mask = S::mask32s;

    #[inline(always)]
    fn like(self, value: f32) -> Self {
        Self(S::f32s::splat(self.0.token(), value))
    }
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
    #[inline(always)]
    fn le(self, other: Self) -> Self::Mask {
        self.0.simd_le(other.0)
    }
    #[inline(always)]
    fn lt(self, other: Self) -> Self::Mask {
        self.0.simd_lt(other.0)
    }
    #[inline(always)]
    fn pick(mask: Self::Mask, yes: Self, no: Self) -> Self {
        Self(mask.select(yes.0, no.0))
    }
}
