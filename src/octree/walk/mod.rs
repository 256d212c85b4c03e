//! The three walks that serve every query. They deal in slots, and know no ids or data.
//!
//! - `region` finds what touches a shape.
//! - `closest` visits the nearest things first, under a bound that shrinks.
//! - `join` finds what is near each item of a leaf, with one walk for them all.
//!
//! A pass over the whole tree steps through the leaves with a `cursor`, and gets its results in a
//! `batch`. Any walk may look through a `lens`, for round items and worlds that wrap.

pub(super) mod batch;
pub(super) mod closest;
pub(super) mod cursor;
pub(super) mod join;
mod lens;
pub(super) mod region;

use super::layout::Layout;

/// A tree, and the layers to see in it.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub layout: &'a Layout,
    pub mask: Option<u32>,
}

/// A user's filter, by slot.
pub(super) type Accept<'a> = Option<&'a dyn Fn(u32) -> bool>;

/// Runs a walk's kernel at the vector level of the first of `$layouts`.
///
/// A kernel has a general form, for boxes, and may have a faster one for points. This is the one
/// place that chooses: `$boxes` is false if the trees hold only points and `$allowed` holds. Each
/// form costs build time, and one that a constant rules out is never compiled.
macro_rules! run_kernel {
    ([$first:expr $(, $layouts:expr)*], $(points if $allowed:expr,)? |$simd:ident, $boxes:ident| $kernel:expr) => {
        if $($allowed &&)? !($first.columns.has_boxes() $(|| $layouts.columns.has_boxes())*) {
            const $boxes: bool = false;
            $crate::simd::dispatch!($first.level, $simd => $kernel)
        } else {
            const $boxes: bool = true;
            $crate::simd::dispatch!($first.level, $simd => $kernel)
        }
    };
}
use run_kernel;

/// The same for a pass over two `$sides`, with `$lens` set if it needs one.
macro_rules! run_pass {
    ($sides:expr, |$simd:ident, $boxes:ident, $lens:ident| $kernel:expr) => {
        if $sides.need_lens() {
            const $lens: bool = true;
            $crate::octree::walk::run_kernel!(
                [$sides.others.layout, $sides.subjects],
                |$simd, $boxes| $kernel
            )
        } else {
            const $lens: bool = false;
            $crate::octree::walk::run_kernel!(
                [$sides.others.layout, $sides.subjects],
                |$simd, $boxes| $kernel
            )
        }
    };
}
use run_pass;
