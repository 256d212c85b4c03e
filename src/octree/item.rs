//! What goes into the index.

use glam::{BVec3A, Vec3, Vec3A};

use super::columns::DEFAULT_LAYERS;
use crate::shape::{Aabb, vec3};

/// Coordinates up to this size keep every squared distance finite.
pub(crate) const COORDINATE_LIMIT: f32 = 1e18;

/// Which coordinates are within that limit. A NaN is not.
#[inline(always)]
pub(crate) fn is_placeable(center: Vec3A) -> BVec3A {
    center.abs().cmple(Vec3A::splat(COORDINATE_LIMIT))
}

/// A point or a box, with its layers and a copy of whatever queries should be able to read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Item<T = ()> {
    pub(super) lower: Vec3,
    /// `None` for a point.
    pub(super) upper: Option<Vec3>,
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
}

impl<T> Item<T> {
    #[inline]
    pub(super) fn bounds(&self) -> Aabb {
        Aabb {
            min: self.lower,
            max: self.upper.unwrap_or(self.lower),
        }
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
            layers: self.layers,
            data,
        }
    }
}
