//! Numbers with one lane for each of several items, for [`accumulate`](crate::Neighborhoods::accumulate).
//!
//! A kernel is written as if for one pair of neighbours, and runs on up to sixteen at once. Its
//! types read like glam's, and mix with `f32` and glam's vectors on either side of an operator.
//!
//! ```
//! use hecs_spatial::lanes::{F32, Min};
//! use hecs_spatial::{Item, Octree, glam::Vec3, kernel};
//!
//! let masses = [(0.0, 1.0), (1.0, 2.0), (3.0, 4.0)];
//! let items = masses.map(|(x, mass)| Item::point(Vec3::X * x).data(mass));
//! let tree: Octree<usize, f32> = items.into_iter().enumerate().collect();
//!
//! let totals = tree.neighbors(5.0).accumulate(kernel!(|pair| {
//!     let distance = pair.distance_squared().sqrt();
//!     let is_heavier = pair.other(|&mass| mass).cmpgt(pair.me(|&mass| mass));
//!     (F32::select(is_heavier, 1.0, 0.0), Min(distance), pair.offset() / distance)
//! }));
//! assert_eq!(totals.iter().next(), Some((0, &(2.0, 1.0, Vec3::X * 2.0))));
//! ```
//!
//! - There is no `if` on a lane's value. Compare, and choose with `select`.
//! - A kernel may be run for pairs that are out of range. Those results are dropped, even a NaN.
//! - No operation fuses or approximates, so results have the same bits on every CPU.
//! - A function of yours that a kernel calls should be `#[inline(always)]`, or it runs without the
//!   CPU's wider vectors.
//! - Your crate needs `opt-level = 3`, as in `--release`, for the compiler to use vectors.

mod float;
mod output;
mod pair;
mod vector;

pub use float::{F32, Mask};
pub use output::{Max, Min, Output};
pub use pair::{Field, Pair};
pub use vector::{Vec2, Vec3};

/// Marks a closure as made by [`kernel!`](crate::kernel). If the compiler asks for one of these,
/// write `kernel!(|pair| ..)` in place of `|pair| ..`.
#[derive(Clone, Copy, Debug)]
pub struct WrappedInKernelMacro;

/// What [`kernel!`](crate::kernel) makes of the closure `F`.
///
/// It is a tuple because the compiler looks into one to infer the type of the closure's parameter.
pub type Kernel<F> = (WrappedInKernelMacro, F);

/// Makes a closure over a [`Pair`](crate::lanes::Pair) into a kernel for
/// [`accumulate`](crate::Neighborhoods::accumulate).
///
/// It has the closure compiled into the pass, once for each vector level. A kernel that is kept in
/// a variable must name its parameter's type: `kernel!(|pair: Pair<MyData>| ..)`.
///
/// A bare closure is refused. The compiler then says "type annotations needed", but the cure is this
/// macro:
///
/// ```compile_fail,E0282
/// let tree = hecs_spatial::Octree::<u32>::new();
/// tree.neighbors(1.0).accumulate(|pair| pair.offset());
/// ```
#[macro_export]
macro_rules! kernel {
    (| $($closure:tt)*) => {
        ($crate::lanes::WrappedInKernelMacro, #[inline(always)] | $($closure)*)
    };
    (move | $($closure:tt)*) => {
        ($crate::lanes::WrappedInKernelMacro, #[inline(always)] move | $($closure)*)
    };
    ($($other:tt)*) => {
        compile_error!("write the closure inside the macro, as in `kernel!(|pair| pair.offset())`")
    };
}

/// Implements `+`, `-`, `*` and `/` between two types, by converting both to the output.
macro_rules! converting_operators {
    ($output:ty: $(($left:ty, $right:ty)),+) => {$(
        converting_operators!(@one $output, $left, $right, Add add);
        converting_operators!(@one $output, $left, $right, Sub sub);
        converting_operators!(@one $output, $left, $right, Mul mul);
        converting_operators!(@one $output, $left, $right, Div div);
    )+};
    (@one $output:ty, $left:ty, $right:ty, $name:ident $method:ident) => {
        impl std::ops::$name<$right> for $left {
            type Output = $output;

            #[inline(always)]
            fn $method(self, other: $right) -> $output {
                <$output>::from(self).$method(<$output>::from(other))
            }
        }
    };
}
use converting_operators;

/// Implements `+=`, `-=`, `*=` and `/=` wherever the plain operator gives the same type.
macro_rules! assigning_operators {
    ($type:ty) => {
        assigning_operators!($type, AddAssign add_assign Add add);
        assigning_operators!($type, SubAssign sub_assign Sub sub);
        assigning_operators!($type, MulAssign mul_assign Mul mul);
        assigning_operators!($type, DivAssign div_assign Div div);
    };
    ($type:ty, $assign:ident $assign_method:ident $name:ident $method:ident) => {
        impl<R> std::ops::$assign<R> for $type
        where
            Self: std::ops::$name<R, Output = Self>,
        {
            #[inline(always)]
            fn $assign_method(&mut self, other: R) {
                *self = std::ops::$name::$method(*self, other);
            }
        }
    };
}
use assigning_operators;
