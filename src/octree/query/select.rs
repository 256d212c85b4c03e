//! Gives an index, and anything that stands for part of one, the queries of a [`Selection`].

use super::nearest::KNearest;
use super::neighbors::{Each, Fixed, Neighborhoods};
use super::selection::And;
use super::within::Within;
use super::{Along, ByDistance, Filter, Iter, Pairs, PerItem, Selection, Unfiltered};
use crate::octree::{Hit, Octree};
use crate::shape::{Ray, Region};

/// Writes each query as a call to the same one on `Select::select(self)`.
macro_rules! queries {
    ($vis:vis, $self:ident: $receiver:ty, $filter:ty, $($lifetime:lifetime)?) => {
        /// Only the items that share a bit with `mask`. See [`Selection::layers`].
        #[inline]
        $vis fn layers<$($lifetime)?>($self: $receiver, mask: u32) -> Selection<'a, K, T, $filter> {
            $self.select().layers(mask)
        }

        /// Only the items that pass `keep`. See [`Selection::filter`].
        #[inline]
        $vis fn filter<$($lifetime,)? G>($self: $receiver, keep: G) -> Selection<'a, K, T, And<$filter, G>>
        where
            G: Fn(Hit<'_, K, T>) -> bool + Sync,
        {
            $self.select().filter(keep)
        }

        /// Every item, in Z order.
        #[inline]
        $vis fn iter<$($lifetime)?>($self: $receiver) -> Iter<'a, K, T, $filter> {
            $self.select().iter()
        }

        /// A value from each item, computed in parallel. See [`Selection::map`].
        #[inline]
        $vis fn map<$($lifetime,)? V: Send + Sync>(
            $self: $receiver,
            compute: impl Fn(Hit<'a, K, T>) -> V + Sync,
        ) -> PerItem<K, V>
        where
            K: Copy + Send + Sync,
            T: Send + Sync,
        {
            Selection::map(&$self.select(), compute)
        }

        /// The items that touch a region. See [`Selection::within`].
        #[inline]
        $vis fn within<$($lifetime,)? R: Region>($self: $receiver, region: R) -> Within<'a, K, T, $filter, R> {
            $self.select().within(region)
        }

        /// The nearest item within `range`, and its distance. See [`Selection::nearest`].
        #[inline]
        $vis fn nearest<$($lifetime,)? const N: usize>(
            $self: $receiver,
            point: impl Into<[f32; N]>,
            range: f32,
        ) -> Option<(Hit<'a, K, T>, f32)> {
            Selection::nearest(&$self.select(), point, range)
        }

        /// The `k` nearest items within `range`, nearest first. See [`Selection::k_nearest`].
        #[inline]
        $vis fn k_nearest<$($lifetime,)? const N: usize>(
            $self: $receiver,
            point: impl Into<[f32; N]>,
            k: usize,
            range: f32,
        ) -> KNearest<'a, K, T> {
            Selection::k_nearest(&$self.select(), point, k, range)
        }

        /// The nearest item by your own measure. See [`Selection::nearest_with`].
        #[inline]
        $vis fn nearest_with<$($lifetime,)? const N: usize>(
            $self: $receiver,
            point: impl Into<[f32; N]>,
            range: f32,
            exact: impl FnMut(Hit<'a, K, T>) -> Option<f32>,
        ) -> Option<(Hit<'a, K, T>, f32)> {
            Selection::nearest_with(&$self.select(), point, range, exact)
        }

        /// The items within `range`, nearest first and lazily. See [`Selection::by_distance`].
        #[inline]
        $vis fn by_distance<$($lifetime,)? const N: usize>(
            $self: $receiver,
            point: impl Into<[f32; N]>,
            range: f32,
        ) -> ByDistance<'a, K, T, $filter> {
            $self.select().by_distance(point, range)
        }

        /// The items along a ray, first hit first and lazily. See [`Selection::along`].
        #[inline]
        $vis fn along<$($lifetime)?>($self: $receiver, ray: Ray) -> Along<'a, K, T, $filter> {
            $self.select().along(ray)
        }

        /// The first item along a ray, and its distance. See [`Selection::raycast`].
        #[inline]
        $vis fn raycast<$($lifetime)?>($self: $receiver, ray: Ray) -> Option<(Hit<'a, K, T>, f32)> {
            Selection::raycast(&$self.select(), ray)
        }

        /// The first item along a ray by an exact test. See [`Selection::raycast_with`].
        #[inline]
        $vis fn raycast_with<$($lifetime)?>(
            $self: $receiver,
            ray: Ray,
            exact: impl FnMut(Hit<'a, K, T>) -> Option<f32>,
        ) -> Option<(Hit<'a, K, T>, f32)> {
            Selection::raycast_with(&$self.select(), ray, exact)
        }

        /// Each pair of items at most `margin` apart, once. See [`Selection::pairs`].
        #[inline]
        $vis fn pairs<$($lifetime)?>(
            $self: $receiver,
            margin: f32,
        ) -> Pairs<Selection<'a, K, T, $filter>, Selection<'a, K, T>> {
            $self.select().pairs(margin)
        }

        /// Each of these items with each of `other` at most `margin` away. See
        /// [`Selection::pairs_with`].
        #[inline]
        $vis fn pairs_with<$($lifetime,)? 'b, L: 'b, U: 'b, O: Select<'b, L, U>>(
            $self: $receiver,
            other: O,
            margin: f32,
        ) -> Pairs<Selection<'a, K, T, $filter>, Selection<'b, L, U, O::Filter>> {
            $self.select().pairs_with(other, margin)
        }

        /// Every item with those within `radius` of it. See [`Selection::neighbors`].
        #[inline]
        $vis fn neighbors<$($lifetime)?>(
            $self: $receiver,
            radius: f32,
        ) -> Neighborhoods<Selection<'a, K, T, $filter>, Selection<'a, K, T>, Fixed> {
            $self.select().neighbors(radius)
        }

        /// Every item with those within a radius of its own. See [`Selection::neighbors_by`].
        #[inline]
        $vis fn neighbors_by<$($lifetime,)? G>(
            $self: $receiver,
            radius: G,
        ) -> Neighborhoods<Selection<'a, K, T, $filter>, Selection<'a, K, T>, Each<G>>
        where
            G: Fn(Hit<'_, K, T>) -> f32 + Sync,
        {
            $self.select().neighbors_by(radius)
        }

        /// Every item with its `k` nearest within `range`. See [`Selection::k_neighbors`].
        #[inline]
        $vis fn k_neighbors<$($lifetime)?>(
            $self: $receiver,
            k: usize,
            range: f32,
        ) -> Neighborhoods<Selection<'a, K, T, $filter>, Selection<'a, K, T>, Fixed> {
            $self.select().k_neighbors(k, range)
        }
    };
}

/// An `&Octree` or a [`Selection`], so that one function can take either.
///
/// Each query takes it by value, so ask for `impl Select<..> + Copy` to make several.
///
/// ```
/// use hecs_spatial::{Select, Sphere, WorldIndex, glam::Vec3, hecs::Entity};
///
/// fn crowding<'a>(who: impl Select<'a, Entity>, at: Vec3) -> usize {
///     who.within(Sphere::new(at, 2.0)).count()
/// }
///
/// let index = WorldIndex::new();
/// assert_eq!(crowding(&index, Vec3::ZERO), crowding(index.layers(2), Vec3::ZERO));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index or a selection of one",
    note = "pass an index by reference, as in `&index`, or a selection such as `index.layers(mask)`",
    note = "with a `&mut` to an index, write `&*index`"
)]
pub trait Select<'a, K: 'a, T: 'a = ()>: Sized {
    /// The selection's filter.
    type Filter: Filter<K, T>;

    /// The items, as a selection.
    fn select(self) -> Selection<'a, K, T, Self::Filter>;

    queries!(, self: Self, Self::Filter,);
}

impl<K, T> Octree<K, T> {
    queries!(pub, self: &'a Self, Unfiltered, 'a);
}

impl<'a, K, T> Select<'a, K, T> for &'a Octree<K, T> {
    type Filter = Unfiltered;

    #[inline]
    fn select(self) -> Selection<'a, K, T> {
        Selection::new(self, None)
    }
}

impl<'a, K, T, F: Filter<K, T>> Select<'a, K, T> for Selection<'a, K, T, F> {
    type Filter = F;

    #[inline]
    fn select(self) -> Self {
        self
    }
}

impl<'a, 's, K, T, F: Filter<K, T>> Select<'a, K, T> for &'s Selection<'a, K, T, F> {
    type Filter = &'s F;

    #[inline]
    fn select(self) -> Selection<'a, K, T, &'s F> {
        self.borrowed()
    }
}
