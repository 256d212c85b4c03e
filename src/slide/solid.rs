//! What a body can collide with.

use super::Obstacle;
use crate::{Aabb, Filter, Octree, Select, Selection};

/// A level that [`slide`](crate::slide) can move a body through.
///
/// It is an `&Octree` or a [`Selection`], an `&VoxelOctree` or an `&BspTree` with or without a
/// filter, or a tuple of up to six solids. For a level of another kind, list its pieces:
///
/// ```
/// use hecs_spatial::{Aabb, Obstacle, Solid, slide};
///
/// struct Ground;
///
/// impl Solid for Ground {
///     fn obstacles(&self, _: Aabb) -> impl Iterator<Item = Obstacle> {
///         [Obstacle::aabb(Aabb::new([-1e9, -1.0, -1e9], [1e9, 0.0, 1e9]))].into_iter()
///     }
/// }
///
/// assert_eq!(slide(Ground, [0.0, 3.0, 0.0], [0.5; 3], [0.0, -9.0, 0.0]).position.y, 0.5);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a level that a body can slide through",
    note = "pass an index, a `VoxelOctree` or a `BspTree` by reference, a selection, or a tuple of those"
)]
pub trait Solid {
    /// Every piece that touches `bounds`, and any others that are easier to include.
    ///
    /// The caller may stop early, so the iterator should be lazy.
    fn obstacles(&self, bounds: Aabb) -> impl Iterator<Item = Obstacle>;

    /// The shortest length after which the level repeats.
    #[doc(hidden)]
    fn period(&self) -> f32 {
        f32::INFINITY
    }
}

impl<S: Solid + ?Sized> Solid for &S {
    #[inline]
    fn obstacles(&self, bounds: Aabb) -> impl Iterator<Item = Obstacle> {
        S::obstacles(self, bounds)
    }

    #[inline]
    fn period(&self) -> f32 {
        S::period(self)
    }
}

impl<K, T> Solid for Octree<K, T> {
    #[inline]
    fn obstacles(&self, bounds: Aabb) -> impl Iterator<Item = Obstacle> {
        self.select().images_in(bounds).map(Obstacle::item)
    }

    #[inline]
    fn period(&self) -> f32 {
        self.select().shortest_period()
    }
}

impl<K, T, F: Filter<K, T>> Solid for Selection<'_, K, T, F> {
    #[inline]
    fn obstacles(&self, bounds: Aabb) -> impl Iterator<Item = Obstacle> {
        Select::select(self).images_in(bounds).map(Obstacle::item)
    }

    #[inline]
    fn period(&self) -> f32 {
        Select::select(self).shortest_period()
    }
}

/// Implements [`Solid`] for a tuple, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($First:ident $first:ident $(, $Rest:ident $rest:ident)*) => {
        impl<$First: Solid, $($Rest: Solid),*> Solid for ($First, $($Rest,)*) {
            #[inline]
            fn obstacles(&self, bounds: Aabb) -> impl Iterator<Item = Obstacle> {
                let ($first, $($rest,)*) = self;
                $first.obstacles(bounds)$(.chain($rest.obstacles(bounds)))*
            }

            #[inline]
            fn period(&self) -> f32 {
                let ($first, $($rest,)*) = self;
                $first.period()$(.min($rest.period()))*
            }
        }

        tuples!($($Rest $rest),*);
    };
}

tuples!(A a, B b, C c, D d, E e, F f);
