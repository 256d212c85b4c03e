//! A float in each lane, and the outcome of comparing two.
//!
//! Each operation is a plain loop. Inlined under a vector level, it becomes one instruction.

use std::cmp::Ordering;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use super::{assigning_operators, converting_operators};
use crate::simd::LANES;

/// An `f32` in each lane. Wherever a method takes another, a plain `f32` will do.
///
/// Lanes may disagree, so they are compared by methods such as [`cmplt`](Self::cmplt), and not by `<`:
///
/// ```compile_fail,E0277
/// let is_small = hecs_spatial::lanes::F32::ONE < 2.0;
/// ```
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct F32(pub(crate) [f32; LANES]);

/// A `bool` in each lane, from a comparison such as [`F32::cmplt`].
///
/// Combine masks with `&`, `|`, `^` and `!`. In place of `if`, use [`F32::select`],
/// [`Vec2::select`](super::Vec2::select) or [`Vec3::select`](super::Vec3::select).
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Mask([i32; LANES]);

/// Fills an array with `$value` for each `$lane`. `array::from_fn` is not always inlined.
macro_rules! each_lane {
    ($lane:ident => $value:expr) => {{
        let mut lanes = [Default::default(); LANES];
        let mut $lane = 0;
        while $lane < LANES {
            lanes[$lane] = $value;
            $lane += 1;
        }
        lanes
    }};
}
pub(super) use each_lane;

macro_rules! comparisons {
    ($($method:ident $operator:tt),+) => {$(
        #[doc = concat!("Where `self ", stringify!($operator), " other`.")]
        #[inline(always)]
        pub fn $method(self, other: impl Into<Self>) -> Mask {
            let other = other.into();
            Mask(each_lane!(lane => -i32::from(self.0[lane] $operator other.0[lane])))
        }
    )+};
}

impl F32 {
    /// 0 in every lane.
    pub const ZERO: Self = Self::splat(0.0);
    /// 1 in every lane. Its sum counts the neighbours.
    pub const ONE: Self = Self::splat(1.0);

    /// `value` in every lane.
    #[inline(always)]
    pub const fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    /// `if_true` where `mask` holds, and `if_false` elsewhere. The other one may be a NaN.
    #[inline(always)]
    pub fn select(mask: Mask, if_true: impl Into<Self>, if_false: impl Into<Self>) -> Self {
        let (yes, no) = (if_true.into(), if_false.into());
        Self(each_lane!(lane => {
            let (yes, no) = (yes.0[lane], no.0[lane]);
            if mask.0[lane] < 0 { yes } else { no }
        }))
    }

    comparisons!(cmplt <, cmple <=, cmpgt >, cmpge >=, cmpeq ==, cmpne !=);

    /// The smaller of the two; `other` if either is a NaN.
    #[inline(always)]
    pub fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::select(self.cmplt(other), self, other)
    }

    /// The larger of the two; `other` if either is a NaN.
    #[inline(always)]
    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::select(self.cmpgt(other), self, other)
    }

    /// `self.max(min).min(max)`.
    #[inline(always)]
    pub fn clamp(self, min: impl Into<Self>, max: impl Into<Self>) -> Self {
        self.max(min).min(max)
    }

    /// The absolute value.
    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(each_lane!(lane => self.0[lane].abs()))
    }

    /// The square root, correctly rounded.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(each_lane!(lane => self.0[lane].sqrt()))
    }

    /// `1.0 / self`, correctly rounded.
    #[inline(always)]
    pub fn recip(self) -> Self {
        Self::ONE / self
    }

    /// A whole power, by repeated squaring.
    #[inline(always)]
    pub fn powi(self, exponent: i32) -> Self {
        let (mut power, mut square, mut left) = (Self::ONE, self, exponent.unsigned_abs());
        // The usual powers are written out, so that a constant one leaves no loop behind.
        macro_rules! step {
            () => {
                if left & 1 != 0 {
                    power *= square;
                }
                (square, left) = (square * square, left >> 1);
            };
        }
        step!();
        step!();
        step!();
        step!();
        while left != 0 {
            step!();
        }
        if exponent < 0 { power.recip() } else { power }
    }

    /// e to this power, within 2 units in the last place, down to 0 and up to infinity.
    #[inline(always)]
    pub fn exp(self) -> Self {
        Self(each_lane!(lane => exp(self.0[lane])))
    }
}

/// e^x is 2^n e^r, for a whole n and an r small enough for a short Taylor series.
#[inline(always)]
fn exp(x: f32) -> f32 {
    /// Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUND: f32 = 1.5 * (1 << 23) as f32;
    /// ln 2 in two parts. The first is so short that its product with n is exact.
    const LN_2: [f32; 2] = [
        355.0 / 512.0,
        (std::f64::consts::LN_2 - 355.0 / 512.0) as f32,
    ];

    // Beyond these the result is 0 or infinite. A NaN passes both.
    let x = if x < -105.0 { -105.0 } else { x };
    let x = if x > 89.0 { 89.0 } else { x };
    let rounded = x * std::f32::consts::LOG2_E + ROUND;
    let r = x - (rounded - ROUND) * LN_2[0] - (rounded - ROUND) * LN_2[1];
    let square = r * r;
    let late = (1.0 / 24.0 + r * (1.0 / 120.0)) + square * (1.0 / 720.0 + r * (1.0 / 5040.0));
    let series = 1.0 + (r + square * ((0.5 + r * (1.0 / 6.0)) + square * late));
    // In two halves, since 2^n itself may be too large or too small for a float.
    let n = rounded.to_bits().wrapping_sub(ROUND.to_bits()) as i32;
    let two_to = |n: i32| f32::from_bits((n.wrapping_add(127) as u32) << 23);
    series * two_to(n >> 1) * two_to(n.wrapping_sub(n >> 1))
}

impl From<f32> for F32 {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Self::splat(value)
    }
}

/// Nothing implements this. It is here so that `<` or `==` on lanes gets an error with advice.
#[diagnostic::on_unimplemented(
    message = "lanes cannot be compared with an operator, since each lane has its own answer",
    label = "use `cmplt`, `cmple`, `cmpgt`, `cmpge`, `cmpeq` or `cmpne`",
    note = "for `if a < b {{ x }} else {{ y }}`, write `F32::select(a.cmplt(b), x, y)`"
)]
pub trait UseCmpeqOrCmpltWithSelect {
    fn order(&self) -> Ordering;
}

#[doc(hidden)]
impl<R: UseCmpeqOrCmpltWithSelect> PartialEq<R> for F32 {
    fn eq(&self, other: &R) -> bool {
        other.order().is_eq()
    }
}

#[doc(hidden)]
impl<R: UseCmpeqOrCmpltWithSelect> PartialOrd<R> for F32 {
    fn partial_cmp(&self, other: &R) -> Option<Ordering> {
        Some(other.order())
    }
}

macro_rules! operators {
    ($type:ident: $($name:ident $method:ident $operator:tt),+) => {$(
        impl $name for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(each_lane!(lane => self.0[lane] $operator other.0[lane]))
            }
        }
    )+};
}

operators!(F32: Add add +, Sub sub -, Mul mul *, Div div /);
operators!(Mask: BitAnd bitand &, BitOr bitor |, BitXor bitxor ^);
converting_operators!(F32: (F32, f32), (f32, F32));
assigning_operators!(F32);

impl Neg for F32 {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(each_lane!(lane => -self.0[lane]))
    }
}

impl Not for Mask {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(each_lane!(lane => !self.0[lane]))
    }
}
