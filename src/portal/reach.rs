//! Tests of boxes against the reach of a camera or a light, and against planes.

use fearless_simd::{f32x16, prelude::*};
use glam::{DVec3, Vec3};

use super::{Light, ROUNDING};
use crate::shape::{Boxes, Plane};
use crate::simd::{Real, bits};
use crate::{Aabb, Frustum, Sphere};

/// What a camera would see, or a light would reach, if there were no walls.
#[derive(Clone, Copy)]
pub(super) enum Reach<'a> {
    Camera(&'a Frustum),
    Light(&'a Light),
    /// The ranges of several lights, and the box around them.
    Lights(&'a Aabb, &'a [Sphere]),
}

impl Reach<'_> {
    /// The boxes that may hold an entity that it touches.
    #[inline(always)]
    pub fn may_touch<S: Simd>(self, boxes: &Boxes<f32x16<S>>) -> u32 {
        match self {
            Self::Camera(frustum) => bits(frustum.touches(boxes)),
            Self::Light(light) => in_range(&light.sphere, boxes),
            Self::Lights(_, spheres) => {
                let mut touched = 0;
                for sphere in spheres {
                    touched |= in_range(sphere, boxes);
                }
                touched
            }
        }
    }

    /// The entities that it touches.
    #[inline(always)]
    pub fn touches<S: Simd>(self, boxes: &Boxes<f32x16<S>>) -> u32 {
        match self {
            Self::Light(light) => self.may_touch(boxes) & light.in_cone(boxes),
            _ => self.may_touch(boxes),
        }
    }

    /// Some of the boxes that lie wholly inside it.
    #[inline(always)]
    pub fn encloses<S: Simd>(self, boxes: &Boxes<f32x16<S>>) -> u32 {
        match self {
            Self::Camera(frustum) => bits(frustum.encloses(boxes)),
            Self::Light(light) if !light.is_spot() => {
                let apex = Aabb::point(light.position()).corners().splat(boxes.min[0]);
                bits(boxes.reach_squared(apex.min).simd_le(light.sphere.limit))
            }
            _ => 0,
        }
    }
}

#[inline(always)]
fn in_range<S: Simd>(sphere: &Sphere, boxes: &Boxes<f32x16<S>>) -> u32 {
    let center = Aabb::point(sphere.center).corners().splat(boxes.min[0]);
    bits(boxes.gap_squared_to(center.min).simd_le(sphere.limit))
}

/// The plane through `point`, moved back by as much as rounding could move it forwards.
#[inline]
pub(super) fn widened(point: DVec3, normal: DVec3) -> Plane {
    let mut plane = Plane::through(point, normal);
    plane.offset += point_slack(point.as_vec3()) + f32::MIN_POSITIVE;
    plane
}

/// How far rounding may move a box's height above a plane.
#[inline(always)]
pub(super) fn slack<F: Real>(Boxes { min, max }: &Boxes<F>) -> F {
    let zero = min[0].like(0.0);
    let size = (zero - min[0]).greater(max[0])
        + (zero - min[1]).greater(max[1])
        + (zero - min[2]).greater(max[2]);
    size * zero.like(ROUNDING)
}

#[inline(always)]
pub(super) fn point_slack(point: Vec3) -> f32 {
    slack(&Aabb::point(point).corners())
}

/// Whether a box reaches to within `margin` of the front of each plane.
#[inline(always)]
pub(super) fn in_front<F: Real>(planes: &[Plane], boxes: &Boxes<F>, margin: f32) -> F::Mask {
    let zero = boxes.min[0].like(0.0);
    let mut least = zero;
    for plane in planes {
        // In this order, a scalar passes over the NaN that an endless box gives.
        least = plane.highest(boxes).lesser(least);
    }
    (zero - slack(boxes) - zero.like(margin)).le(least)
}

/// The boxes with no part behind a plane.
#[inline(always)]
pub(super) fn wholly_in_front<S: Simd>(planes: &[Plane], boxes: &Boxes<f32x16<S>>) -> u32 {
    let mut inside = u32::MAX;
    for plane in planes {
        inside &= bits(boxes.min[0].like(0.0).le(plane.lowest(boxes)));
    }
    inside
}
