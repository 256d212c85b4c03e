//! The trait for anything that `within` can search.

use super::{Aabb, Frustum, Ray, Sphere};

/// A part of space to search. [`Sphere`], [`Aabb`], [`Frustum`] and [`Ray`] are regions.
///
/// ```
/// use hecs_spatial::{Aabb, Region};
///
/// struct Underwater;
///
/// impl Region for Underwater {
///     fn intersects(&self, bounds: &Aabb) -> bool {
///         bounds.min.y <= 0.0
///     }
///     fn contains(&self, bounds: &Aabb) -> bool {
///         bounds.max.y <= 0.0
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    note = "pass a `Sphere`, `Aabb`, `Frustum` or `Ray`, such as `Sphere::new(center, radius)`",
    note = "with a `Box<dyn Region>`, write `&*region`"
)]
pub trait Region {
    /// Whether an item with these bounds matches. It must also hold for any box around a match.
    fn intersects(&self, bounds: &Aabb) -> bool;

    /// Whether everything inside `bounds` matches, which lets a subtree go untested.
    fn contains(&self, bounds: &Aabb) -> bool {
        let _ = bounds;
        false
    }

    /// A box that every match touches, which lets the key search start deep in the tree, and spares
    /// `intersects` all that lies outside.
    fn bounds(&self) -> Option<Aabb> {
        None
    }

    /// Leads the built-in regions to their vector kernels.
    #[doc(hidden)]
    fn shape(&self) -> Option<Shape<'_>> {
        None
    }
}

/// A region that has a vector test.
#[derive(Clone, Copy, Debug)]
pub enum Shape<'a> {
    Sphere(&'a Sphere),
    Aabb(&'a Aabb),
    Frustum(&'a Frustum),
    Ray(&'a Ray),
}

impl<R: Region + ?Sized> Region for &R {
    #[inline]
    fn intersects(&self, bounds: &Aabb) -> bool {
        R::intersects(self, bounds)
    }

    #[inline]
    fn contains(&self, bounds: &Aabb) -> bool {
        R::contains(self, bounds)
    }

    #[inline]
    fn bounds(&self) -> Option<Aabb> {
        R::bounds(self)
    }

    #[inline]
    fn shape(&self) -> Option<Shape<'_>> {
        R::shape(self)
    }
}
