//! The first item along a ray.

use super::{Filter, Selection};
use crate::octree::Hit;
use crate::octree::walk::closest::raycast;
use crate::shape::Ray;

impl<'a, K, T, F: Filter<K, T>> Selection<'a, K, T, F> {
    /// The first item whose box the ray or [sweep](Ray::sweeping) hits, and the distance to it.
    ///
    /// `ray.normal(hit.bounds())` gives the face.
    #[inline]
    pub fn raycast(&self, ray: Ray) -> Option<(Hit<'a, K, T>, f32)> {
        let mut exact = |slot, to_box| self.accepts(slot).then_some(to_box);
        let exact = (!F::PASSES_ALL).then_some(&mut exact as _);
        let (slot, distance) = raycast(self.view(), &ray, exact)?;
        Some((self.hit(slot), distance))
    }

    /// The first item that the ray hits by your own test, and the distance that the test gave.
    ///
    /// `exact` is asked about the items whose boxes are hit, from near to far cell by cell, and
    /// each answer shortens the ray. An answer must lie within the item's box; one that is
    /// negative, NaN or past the ray's end counts as a miss.
    #[inline]
    pub fn raycast_with(
        &self,
        ray: Ray,
        mut exact: impl FnMut(Hit<'a, K, T>) -> Option<f32>,
    ) -> Option<(Hit<'a, K, T>, f32)> {
        let mut exact = |slot, _| self.accepts(slot).then(|| exact(self.hit(slot)))?;
        let (slot, distance) = raycast(self.view(), &ray, Some(&mut exact))?;
        Some((self.hit(slot), distance))
    }
}
