//! What goes into the index.

use glam::{BVec3A, Vec3, Vec3A};

use super::columns::DEFAULT_LAYERS;
use crate::shape::{Aabb, Rounded, vec3};

/// Coordinates up to this size keep every squared distance finite.
pub(crate) const COORDINATE_LIMIT: f32 = 1e18;

/// Which coordinates are within that limit. A NaN is not.
#[inline(always)]
pub(crate) fn is_placeable(center: Vec3A) -> BVec3A {
    center.abs().cmple(Vec3A::splat(COORDINATE_LIMIT))
}

/// A point or a box, perhaps grown by a radius, with its layers and a copy of whatever queries
/// should be able to read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Item<T = ()> {
    pub(super) lower: Vec3,
    /// `None` for a point.
    pub(super) upper: Option<Vec3>,
    pub(super) radius: Option<f32>,
    pub(super) layers: u32,
    pub(super) data: T,
}

impl Item {
    /// A point in 2D or 3D. One with a NaN, or beyond ±1e18, is left out and
    /// [listed](crate::Octree::skipped).
    #[inline]
    pub fn point<const N: usize>(position: impl Into<[f32; N]>) -> Self {
        Self {
            lower: vec3(position),
            upper: None,
            radius: None,
            layers: DEFAULT_LAYERS,
            data: (),
        }
    }

    /// The box between any two opposite corners, which are clamped to ±1e18. One with a NaN is
    /// left out and [listed](crate::Octree::skipped).
    #[inline]
    pub fn aabb<const N: usize>(a: impl Into<[f32; N]>, b: impl Into<[f32; N]>) -> Self {
        let Aabb { min, max } = Aabb::new(a, b);
        // Unlike glam's clamp, this one keeps a NaN.
        let clamp = |value: f32| value.clamp(-COORDINATE_LIMIT, COORDINATE_LIMIT);
        Self {
            upper: Some(max.map(clamp)),
            ..Self::point(min.map(clamp))
        }
    }

    /// A ball, or a disc in 2D: a [`point`](Self::point) that is [`rounded`](Self::rounded).
    #[inline]
    pub fn sphere<const N: usize>(center: impl Into<[f32; N]>, radius: f32) -> Self {
        Self::point(center).rounded(radius)
    }
}

impl<T> Item<T> {
    /// The point or the box, without the radius.
    #[inline]
    pub(super) fn core(&self) -> Aabb {
        Aabb {
            min: self.lower,
            max: self.upper.unwrap_or(self.lower),
        }
    }

    #[inline]
    pub(super) fn bounds(&self) -> Aabb {
        let (core, radius) = (self.core(), self.radius.unwrap_or(0.0));
        Rounded { core, radius }.bounds()
    }

    /// Grows the item by `radius` in every direction. A point becomes a ball, and a box that is an
    /// upright line becomes a capsule. Every distance then goes by the round surface.
    ///
    /// The radius is clamped to 1e18. With a negative one or a NaN, the item is left out and
    /// [listed](crate::Octree::skipped).
    #[inline]
    #[must_use]
    pub fn rounded(mut self, radius: f32) -> Self {
        if radius >= 0.0 {
            self.radius = Some((self.radius.unwrap_or(0.0) + radius).min(COORDINATE_LIMIT));
        } else {
            self.lower.x = f32::NAN;
        }
        self
    }

    /// Puts the item on the layers whose bits are set, in place of the default, 1.
    #[inline]
    #[must_use]
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Attaches a value. It is stored in Z order, so reading a neighbour's is far cheaper than
    /// looking up a component.
    #[inline]
    pub fn data<U>(self, data: U) -> Item<U> {
        Item {
            lower: self.lower,
            upper: self.upper,
            radius: self.radius,
            layers: self.layers,
            data,
        }
    }
}
