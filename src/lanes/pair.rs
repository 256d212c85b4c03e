//! What a kernel is given.

use std::fmt;

use super::float::each_lane;
use super::{F32, Vec2, Vec3};
use crate::simd::LANES;

/// An item in each lane, and one neighbour. `T` and `U` are the types of their data.
pub struct Pair<'a, T, U = T> {
    pub(crate) offset: Vec3,
    pub(crate) mine: &'a [&'a T; LANES],
    pub(crate) other: &'a U,
}

impl<T, U> Pair<'_, T, U> {
    /// The other's position less mine. The position of a box is its centre.
    #[inline(always)]
    pub fn offset(&self) -> Vec3 {
        self.offset
    }

    /// `offset().length_squared()`.
    #[inline(always)]
    pub fn distance_squared(&self) -> F32 {
        self.offset.length_squared()
    }

    /// A number or a vector from my data, as in `pair.me(|data| data.velocity)`.
    #[inline(always)]
    pub fn me<R: Field>(&self, read: impl Fn(&T) -> R) -> R::Lanes {
        R::gather(each_lane!(lane => read(self.mine[lane])))
    }

    /// A number or a vector from the other's data.
    #[inline(always)]
    pub fn other<R: Field>(&self, read: impl Fn(&U) -> R) -> R::Lanes {
        read(self.other).splat()
    }
}

impl<T, U> Clone for Pair<'_, T, U> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, U> Copy for Pair<'_, T, U> {}

impl<T, U> fmt::Debug for Pair<'_, T, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Pair").field("offset", &self.offset)).finish_non_exhaustive()
    }
}

/// What [`Pair::me`] and [`Pair::other`] can read: an `f32`, or a vector or array of two or three.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot read a `{Self}` into lanes",
    label = "this closure must return an `f32`, a `Vec2` or a `Vec3`, by value",
    note = "read one field at a time, as in `pair.other(|data| data.mass)`, or `|&data| data` for all of it",
    note = "convert an integer with `as f32`, a `bool` with `f32::from`, and another glam's vector with `to_array()`"
)]
pub trait Field: Copy + Default {
    /// The same type, in lanes.
    type Lanes;

    #[doc(hidden)]
    fn gather(values: [Self; LANES]) -> Self::Lanes;

    #[doc(hidden)]
    fn splat(self) -> Self::Lanes;
}

impl Field for f32 {
    type Lanes = F32;

    #[inline(always)]
    fn gather(values: [Self; LANES]) -> F32 {
        F32(values)
    }

    #[inline(always)]
    fn splat(self) -> F32 {
        F32::splat(self)
    }
}

macro_rules! fields {
    ($($type:ty => $lanes:ident($($axis:literal),+);)+) => {$(
        impl Field for $type {
            type Lanes = $lanes;

            #[inline(always)]
            fn gather(values: [Self; LANES]) -> $lanes {
                $lanes::new($(F32(each_lane!(lane => values[lane][$axis]))),+)
            }

            #[inline(always)]
            fn splat(self) -> $lanes {
                $lanes::new($(self[$axis]),+)
            }
        }
    )+};
}

fields! {
    glam::Vec2 => Vec2(0, 1);
    [f32; 2] => Vec2(0, 1);
    glam::Vec3 => Vec3(0, 1, 2);
    glam::Vec3A => Vec3(0, 1, 2);
    [f32; 3] => Vec3(0, 1, 2);
}
