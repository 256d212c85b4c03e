//! What comes out of the index.

use std::fmt;
use std::hash::{Hash, Hasher};

use glam::Vec3;

use super::Octree;
use super::columns::out_of_line;
use super::seams::Image;
use crate::shape::{Aabb, Ray, Rounded};

/// An item that a query found. It is a handle, and reads only what is asked for.
///
/// In a world that [wraps](Octree::set_wrap), it stands for the image that the query saw.
/// Two hits are equal when they are the same item of the same index.
pub struct Hit<'a, K, T = ()> {
    tree: &'a Octree<K, T>,
    /// The slot, and above it the [`Image`]. With two fields, a hit is passed in registers.
    place: u64,
}

impl<'a, K, T> Hit<'a, K, T> {
    #[inline(always)]
    pub(crate) fn new(tree: &'a Octree<K, T>, slot: u32) -> Self {
        let place = slot.into();
        Self { tree, place }
    }

    /// An image of this item, which is at home.
    #[inline(always)]
    pub(super) fn at(self, image: Image) -> Self {
        let place = self.place | u64::from(image.0) << 32;
        Self { place, ..self }
    }

    /// How far the image is from the stored item, unless it is that.
    #[inline(always)]
    fn shift(self) -> Option<Vec3> {
        let image = Image((self.place >> 32) as u32);
        if image == Image::HOME {
            return None;
        }
        out_of_line();
        Some(image.periods() * self.tree.layout.period)
    }

    #[inline(always)]
    pub(crate) fn shape(self) -> Rounded {
        let mut shape = self.tree.layout.columns.shape(self.place as u32);
        if let Some(shift) = self.shift() {
            shape.core = shape.core.moved(shift);
        }
        shape
    }

    /// The shape of the item's image that is nearest to `anchor`.
    #[inline(always)]
    fn shape_near(self, anchor: Vec3) -> Rounded {
        let mut shape = self.tree.layout.columns.shape(self.place as u32);
        if let Some(wrap) = &self.tree.layout.wrap {
            shape.core = wrap.seams.image(shape.core, anchor);
        }
        shape
    }

    /// A number below [`Octree::slots`] that no other item has, until the index changes.
    ///
    /// Use it for arrays of your own. Items that are near each other mostly have near numbers.
    #[inline(always)]
    pub fn slot(&self) -> usize {
        self.place as u32 as usize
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
        self.tree.ids[self.slot()]
    }

    /// The point, or the centre of the ball or box.
    #[inline(always)]
    pub fn position(&self) -> Vec3 {
        let center = self.tree.layout.columns.center(self.place as u32);
        match self.shift() {
            Some(shift) => center + shift,
            None => center,
        }
    }

    /// The box around the item, which has no size for a point.
    #[inline(always)]
    pub fn bounds(&self) -> Aabb {
        self.shape().bounds()
    }

    /// The radius that the item was [rounded](crate::Item::rounded) by, or 0.
    #[inline(always)]
    pub fn radius(&self) -> f32 {
        self.tree.layout.columns.radius(self.place as u32)
    }

    /// How far the item's surface is from `point`: 0 inside. This is the measure of every query, so
    /// in a world that wraps it goes by the nearest image.
    #[inline]
    pub fn distance<const N: usize>(&self, point: impl Into<[f32; N]>) -> f32 {
        let point = self.tree.wrapped(point);
        self.shape_near(point).distance(point)
    }

    /// The outward unit normal where a ray or a sweep that hits the item first touches it.
    ///
    /// See [`Ray::normal`] for a box. From inside a round item, it is the shortest way out.
    #[inline]
    pub fn normal(&self, ray: Ray) -> Vec3 {
        ray.normal_on(&self.shape())
    }

    /// The unit direction from this item to `other`, and the gap between them, which is negative in
    /// an overlap. Moving `other` by `direction * -gap` makes the two just touch.
    ///
    /// Both are finite, and swapping two items of one index reverses the direction, even if their
    /// centres coincide. It never points along an axis on which both are flat and level with each
    /// other, so a 2D world stays in its plane. If `other`'s world wraps, it is to the nearest image.
    ///
    /// ```
    /// use hecs_spatial::{Item, Octree, glam::Vec3};
    ///
    /// let balls = [Item::sphere([0.0, 0.0], 2.0), Item::sphere([0.0, 2.5], 1.0)];
    /// let tree: Octree<usize> = balls.into_iter().enumerate().collect();
    /// let (a, b) = tree.pairs(0.0).next().unwrap();
    /// assert_eq!(a.separation(b), (Vec3::Y, -0.5));
    /// ```
    #[inline]
    pub fn separation<L, U>(&self, other: Hit<'_, L, U>) -> (Vec3, f32) {
        let mine = self.shape();
        let theirs = other.shape_near(mine.core.center());
        mine.separation(&theirs, self.slot() <= other.slot())
    }

    /// The layers that the item is on.
    #[inline(always)]
    pub fn layers(&self) -> u32 {
        self.tree.layout.columns.layers(self.place as u32)
    }

    /// The value given to [`Item::data`](crate::Item::data).
    #[inline(always)]
    pub fn data(&self) -> &'a T {
        &self.tree.data[self.slot()]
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
        (self.place as u32).hash(state);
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
