//! The first item along a ray.

use super::{Filter, Selection};
use crate::octree::Hit;
use crate::octree::walk::closest::{Meeting, raycast};
use crate::shape::Ray;

impl<'a, K, T, F: Filter<K, T>> Selection<'a, K, T, F> {
    /// The first item that the ray or [sweep](Ray::sweeping) hits, and the distance to it.
    ///
    /// [`Hit::normal`] gives the surface's direction.
    #[inline]
    pub fn raycast(&self, ray: Ray) -> Option<(Hit<'a, K, T>, f32)> {
        let mut exact = |met: Meeting| self.accepts(met.slot).then_some(met.distance);
        let exact = (!F::PASSES_ALL).then_some(&mut exact as _);
        let met = raycast(self.view(), &ray, exact)?;
        Some((self.met(met), met.distance))
    }

    /// The first item that the ray hits by your own test, and the distance that the test gave.
    ///
    /// `exact` is asked about the items whose shapes are hit, from near to far cell by cell, and
    /// each answer shortens the ray. An answer must lie within the item's shape; one that is
    /// negative, NaN or past the ray's end counts as a miss.
    #[inline]
    pub fn raycast_with(
        &self,
        ray: Ray,
        mut exact: impl FnMut(Hit<'a, K, T>) -> Option<f32>,
    ) -> Option<(Hit<'a, K, T>, f32)> {
        let mut exact = |met: Meeting| self.accepts(met.slot).then(|| exact(self.met(met)))?;
        let met = raycast(self.view(), &ray, Some(&mut exact))?;
        Some((self.met(met), met.distance))
    }

    #[inline(always)]
    fn met(&self, meeting: Meeting) -> Hit<'a, K, T> {
        self.hit(meeting.slot).at(meeting.image)
    }
}
