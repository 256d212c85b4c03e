//! What comes out of the index.

use std::fmt;
use std::hash::{Hash, Hasher};

use glam::Vec3;

use super::Octree;
use crate::shape::{Aabb, vec3};

/// An item that a query found. It is a handle, and reads only what is asked for.
///
/// Two hits are equal when they are the same item of the same index.
pub struct Hit<'a, K, T = ()> {
    tree: &'a Octree<K, T>,
    slot: u32,
}

impl<'a, K, T> Hit<'a, K, T> {
    #[inline(always)]
    pub(crate) fn new(tree: &'a Octree<K, T>, slot: u32) -> Self {
        Self { tree, slot }
    }

    /// A number below [`Octree::slots`] that no other item has, until the index changes.
    ///
    /// Use it for arrays of your own. Items that are near each other mostly have near numbers.
    #[inline(always)]
    pub fn slot(&self) -> usize {
        self.slot as usize
    }

    #[cfg(feature = "portal")]
    #[inline(always)]
    pub(crate) fn tree(&self) -> &'a Octree<K, T> {
        self.tree
    }

    /// The id that the item was given.
    #[inline(always)]
    pub fn id(&self) -> K
    where
        K: Copy,
    {
        self.tree.ids[self.slot as usize]
    }

    /// The point, or the centre of the box.
    #[inline(always)]
    pub fn position(&self) -> Vec3 {
        self.tree.layout.columns.center(self.slot)
    }

    /// The box, which has no size for a point.
    #[inline(always)]
    pub fn bounds(&self) -> Aabb {
        self.tree.layout.columns.bounds(self.slot)
    }

    /// How far the item is from `point`: 0 inside a box. This is the measure of every query.
    #[inline]
    pub fn distance<const N: usize>(&self, point: impl Into<[f32; N]>) -> f32 {
        self.bounds().distance(Aabb::point(vec3(point)))
    }

    /// The layers that the item is on.
    #[inline(always)]
    pub fn layers(&self) -> u32 {
        self.tree.layout.columns.layers(self.slot)
    }

    /// The value given to [`Item::data`](crate::Item::data).
    #[inline(always)]
    pub fn data(&self) -> &'a T {
        &self.tree.data[self.slot as usize]
    }
}

impl<K, T> Clone for Hit<'_, K, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, T> Copy for Hit<'_, K, T> {}

impl<K, T> PartialEq for Hit<'_, K, T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.tree, other.tree) && self.slot() == other.slot()
    }
}

impl<K, T> Eq for Hit<'_, K, T> {}

impl<K, T> Hash for Hit<'_, K, T> {
    // The index's address is left out, so that a hash is the same on every run.
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.slot.hash(state);
    }
}

impl<K: Copy + fmt::Debug, T> fmt::Debug for Hit<'_, K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hit")
            .field("id", &self.id())
            .field("position", &self.position())
            .finish_non_exhaustive()
    }
}
