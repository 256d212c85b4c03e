//! Nearest and k-nearest queries.

use std::iter::FusedIterator;
use std::ops::Range;

use glam::Vec3;

use super::{Filter, Selection};
use crate::debug::debug_by_name;
use crate::octree::node::NONE;
use crate::octree::walk::closest::{NearestQuery, Ranking};
use crate::octree::{Hit, Octree};

impl<'a, K, T, F: Filter<K, T>> Selection<'a, K, T, F> {
    /// The nearest item at most `range` from `point`, and its distance.
    ///
    /// `f32::INFINITY` means no limit. The distance to a box or a ball is 0 from inside it.
    #[inline]
    pub fn nearest<const N: usize>(
        &self,
        point: impl Into<[f32; N]>,
        range: f32,
    ) -> Option<(Hit<'a, K, T>, f32)> {
        let point = self.tree.wrapped(point);
        let (slot, distance) = self.with_query(point, range, |query| query.nearest())?;
        Some((self.tree.hit_near(slot, point), distance))
    }

    /// The `k` nearest items at most `range` from `point`, nearest first, with their distances.
    ///
    /// Up to a `k` of 32 it allocates nothing.
    #[inline]
    pub fn k_nearest<const N: usize>(
        &self,
        point: impl Into<[f32; N]>,
        k: usize,
        range: f32,
    ) -> KNearest<'a, K, T> {
        let point = self.tree.wrapped(point);
        let mut nearest = KNearest {
            tree: self.tree,
            point,
            unread: 0..0,
            ranking: Ranking::new(),
        };
        self.with_query(point, range, |query| {
            query.k_nearest(k, &mut nearest.ranking)
        });
        nearest.unread.end = nearest.ranking.len();
        nearest
    }

    #[inline(always)]
    pub(super) fn with_query<A>(
        &self,
        point: Vec3,
        range: f32,
        answer: impl FnOnce(&NearestQuery<'_>) -> A,
    ) -> A {
        let accept = |slot| self.accepts(slot);
        answer(&NearestQuery {
            view: self.view(),
            from: [point.into(); 2],
            radius: 0.0,
            range,
            accept: (!F::PASSES_ALL).then_some(&accept),
            except: NONE,
        })
    }
}

/// The iterator of [`Selection::k_nearest`].
pub struct KNearest<'a, K, T = ()> {
    tree: &'a Octree<K, T>,
    point: Vec3,
    unread: Range<usize>,
    ranking: Ranking,
}

impl<'a, K, T> KNearest<'a, K, T> {
    #[inline]
    fn get(&self, rank: usize) -> (Hit<'a, K, T>, f32) {
        let (slot, distance) = self.ranking.get(rank);
        (self.tree.hit_near(slot, self.point), distance)
    }
}

impl<'a, K, T> Iterator for KNearest<'a, K, T> {
    type Item = (Hit<'a, K, T>, f32);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.unread.next().map(|rank| self.get(rank))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.unread.size_hint()
    }
}

impl<K, T> DoubleEndedIterator for KNearest<'_, K, T> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.unread.next_back().map(|rank| self.get(rank))
    }
}

impl<K, T> ExactSizeIterator for KNearest<'_, K, T> {}

impl<K, T> FusedIterator for KNearest<'_, K, T> {}

impl<K, T> Clone for KNearest<'_, K, T> {
    fn clone(&self) -> Self {
        Self {
            unread: self.unread.clone(),
            ranking: self.ranking.clone(),
            ..*self
        }
    }
}

debug_by_name!(KNearest<'a, K, T>);
