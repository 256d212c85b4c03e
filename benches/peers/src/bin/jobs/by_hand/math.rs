//! Arithmetic that reads the same on one float and on sixteen.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

use fearless_simd::{f32x16, mask32x16, prelude::*};

pub trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f32, Output = Self>
    + Mul<f32, Output = Self>
{
    /// `value`, in as many lanes as this has.
    fn constant(self, value: f32) -> Self;
    fn root(self) -> Self;
    fn at_least(self, floor: f32) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        value
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    /// One instruction, where `max` takes three to deal with NaN.
    #[inline(always)]
    fn at_least(self, floor: f32) -> Self {
        if self > floor { self } else { floor }
    }
}

impl<S: Simd> Real for f32x16<S> {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        Self::splat(self.simd, value)
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn at_least(self, floor: f32) -> Self {
        self.max(floor)
    }
}

#[derive(Clone, Copy)]
pub struct Vector<T, const N: usize>(pub [T; N]);

impl<T: Real, const N: usize> Vector<T, N> {
    /// A plain loop, since `array::from_fn` may not be inlined where the vector features are on.
    #[inline(always)]
    fn with(mut self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
        for i in 0..N {
            self.0[i] = combine(self.0[i], other.0[i]);
        }
        self
    }

    #[inline(always)]
    pub fn length_squared(self) -> T {
        let mut sum = self.0[0] * self.0[0];
        for &part in &self.0[1..] {
            sum = sum + part * part;
        }
        sum
    }
}

/// In place: a sum of two floats that is passed by value goes through an integer register.
impl<const N: usize> AddAssign for Vector<f32, N> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        for (sum, term) in self.0.iter_mut().zip(&other.0) {
            *sum += term;
        }
    }
}

macro_rules! operator {
    ($Trait:ident, $method:ident, $Other:ty, $spread:expr) => {
        impl<T: Real, const N: usize> $Trait<$Other> for Vector<T, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: $Other) -> Self {
                self.with($spread(other), $Trait::<T>::$method)
            }
        }
    };
}

operator!(Add, add, Self, std::convert::identity);
operator!(Sub, sub, Self, std::convert::identity);
operator!(Mul, mul, T, |factor| Vector([factor; N]));

impl<S: Simd, const N: usize> Vector<f32x16<S>, N> {
    #[inline(always)]
    pub fn splat(simd: S, values: [f32; N]) -> Self {
        let mut lanes = [f32x16::splat(simd, 0.0); N];
        for i in 0..N {
            lanes[i] = f32x16::splat(simd, values[i]);
        }
        Self(lanes)
    }

    /// Sixteen from each column, from `first` on.
    #[inline(always)]
    pub fn load(simd: S, columns: &[&[f32]; N], first: usize) -> Self {
        let mut lanes = [f32x16::splat(simd, 0.0); N];
        for i in 0..N {
            lanes[i] = f32x16::from_slice(simd, &columns[i][first..first + 16]);
        }
        Self(lanes)
    }

    #[inline(always)]
    pub fn add_where(&mut self, mask: mask32x16<S>, terms: Self) {
        for (sum, term) in self.0.iter_mut().zip(terms.0) {
            *sum = mask.select(*sum + term, *sum);
        }
    }

    #[inline(always)]
    pub fn totals(self) -> Vector<f32, N> {
        let mut totals = [0.0; N];
        for (total, lanes) in totals.iter_mut().zip(self.0) {
            *total = lanes.reduce_sum();
        }
        Vector(totals)
    }
}

/// What a neighbour adds to a particle's sums, which are a vector and `N` numbers. Particles carry
/// `M` numbers each, and every particle is its own neighbour too.
pub trait Terms<const D: usize, const M: usize, const N: usize>: Copy + Sync {
    fn of<T: Real>(
        self,
        offset: Vector<T, D>,
        me: Vector<T, M>,
        other: Vector<T, M>,
    ) -> (Vector<T, D>, Vector<T, N>);
}
