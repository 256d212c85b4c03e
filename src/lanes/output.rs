//! What a kernel returns, and how that is totalled over an item's neighbours.

use fearless_simd::prelude::*;

use super::{F32, Vec2, Vec3};
use crate::simd::{LANES, load};

/// Asks for the least of a value over the neighbours, in place of the sum. With none it is
/// infinity. A NaN is passed over.
#[derive(Clone, Copy, Debug)]
pub struct Min(pub F32);

/// Asks for the greatest of a value over the neighbours. With none it is minus infinity. A NaN is
/// passed over.
#[derive(Clone, Copy, Debug)]
pub struct Max(pub F32);

/// What a kernel can return: an [`F32`], [`Vec2`] or [`Vec3`], which is summed; a [`Min`] or a
/// [`Max`]; or a tuple of up to eight of those.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot return `{Self}`",
    label = "the kernel must end in a value to total",
    note = "return a `lanes::F32`, `lanes::Vec2` or `lanes::Vec3` to sum, a `lanes::Min` or `lanes::Max`, or a tuple of those",
    note = "a `;` after the last line makes it return `()`; make a constant with `F32::splat` or `Vec3::from`",
    note = "to count neighbours, return `F32::ONE`; to count some, `F32::select(mask, 1.0, 0.0)`"
)]
pub trait Output: Copy {
    /// The total for one item: an `f32`, one of glam's vectors, or a tuple of those.
    type Total: Copy + Send + Sync;

    /// The totals so far, with an item in each lane of the level's own registers.
    #[doc(hidden)]
    type Running<S: Simd>: Copy;

    #[doc(hidden)]
    fn start<S: Simd>(simd: S) -> Self::Running<S>;

    /// Takes this value into the totals of some `lanes`.
    #[doc(hidden)]
    fn add_to<S: Simd>(self, totals: &mut Self::Running<S>, lanes: S::mask32s);

    #[doc(hidden)]
    fn finish<S: Simd>(totals: Self::Running<S>) -> Self;

    #[doc(hidden)]
    fn lane(&self, lane: usize) -> Self::Total;
}

/// Only the lanes that fit one register are read, so the compiler drops the work for the others.
#[inline(always)]
fn register<S: Simd>(simd: S, value: F32) -> S::f32s {
    load(simd, &value.0, 0)
}

impl Output for F32 {
    type Total = f32;
    type Running<S: Simd> = S::f32s;

    #[inline(always)]
    fn start<S: Simd>(simd: S) -> S::f32s {
        S::f32s::splat(simd, 0.0)
    }

    #[inline(always)]
    fn add_to<S: Simd>(self, totals: &mut S::f32s, lanes: S::mask32s) {
        let (simd, value) = (totals.token(), register(totals.token(), self));
        // Both give the same bits, since a sum from 0 is never -0. Only wide CPUs mask an addition.
        *totals = if S::f32s::LEN == LANES {
            lanes.select(*totals + value, *totals)
        } else {
            *totals + lanes.select(value, S::f32s::splat(simd, 0.0))
        };
    }

    #[inline(always)]
    fn finish<S: Simd>(totals: S::f32s) -> Self {
        // CPUs differ in which NaN they make.
        let nan = S::f32s::splat(totals.token(), f32::NAN);
        let mut lanes = Self::ZERO;
        (totals.simd_eq(totals).select(totals, nan)).store_slice(&mut lanes.0[..S::f32s::LEN]);
        lanes
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> f32 {
        self.0[lane % LANES]
    }
}

macro_rules! extremes {
    ($($type:ident from $start:expr, by $beats:ident;)+) => {$(
        impl Output for $type {
            type Total = f32;
            type Running<S: Simd> = S::f32s;

            #[inline(always)]
            fn start<S: Simd>(simd: S) -> S::f32s {
                S::f32s::splat(simd, $start)
            }

            #[inline(always)]
            fn add_to<S: Simd>(self, totals: &mut S::f32s, lanes: S::mask32s) {
                let value = register(totals.token(), self.0);
                *totals = lanes.select(value.$beats(*totals).select(value, *totals), *totals);
            }

            #[inline(always)]
            fn finish<S: Simd>(totals: S::f32s) -> Self {
                Self(F32::finish::<S>(totals))
            }

            #[inline(always)]
            fn lane(&self, lane: usize) -> f32 {
                self.0.lane(lane)
            }
        }
    )+};
}

extremes! {
    Min from f32::INFINITY, by simd_lt;
    Max from f32::NEG_INFINITY, by simd_gt;
}

/// Implements [`Output`] for a type that is made of others, given how to make it and its total.
macro_rules! compound {
    (<$($generic:ident),*> $type:ty => $total:ty, $make:tt, $make_total:tt, $($field:tt $index:tt: $part:ty),+) => {
        impl<$($generic: Output),*> Output for $type {
            type Total = $total;
            type Running<S: Simd> = ($(<$part as Output>::Running<S>,)+);

            #[inline(always)]
            fn start<S: Simd>(simd: S) -> Self::Running<S> {
                ($(<$part>::start(simd),)+)
            }

            #[inline(always)]
            fn add_to<S: Simd>(self, totals: &mut Self::Running<S>, lanes: S::mask32s) {
                $(self.$field.add_to::<S>(&mut totals.$index, lanes);)+
            }

            #[inline(always)]
            fn finish<S: Simd>(totals: Self::Running<S>) -> Self {
                compound!(@call $make($(<$part>::finish::<S>(totals.$index),)+))
            }

            #[inline(always)]
            fn lane(&self, lane: usize) -> $total {
                compound!(@call $make_total($(self.$field.lane(lane),)+))
            }
        }
    };
    (@call [$($function:tt)*] $arguments:tt) => { $($function)* $arguments };
}

compound!(<> Vec2 => glam::Vec2, [Vec2::new], [glam::vec2], x 0: F32, y 1: F32);
compound!(<> Vec3 => glam::Vec3, [Vec3::new], [glam::vec3], x 0: F32, y 1: F32, z 2: F32);

macro_rules! tuples {
    ($(($($part:ident $index:tt),+))+) => {$(
        compound!(<$($part),+> ($($part,)+) => ($($part::Total,)+), [], [], $($index $index: $part),+);
    )+};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
