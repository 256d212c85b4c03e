//! Whether a shadow can fall where the camera sees it.
//!
//! A point `p` shadows the points `light + (p - light) / u`, for `u` from 1 down to where the light
//! ends. Each plane around a receiving region bounds `u` from one side, and the shadow enters the
//! region if some `u` is left. That is exact for a point. For a box, each plane takes its best corner.

use fearless_simd::{f32x16, prelude::*};
use glam::Vec3;

use super::block::Block;
use super::{Light, ROUNDING};
use crate::shape::Plane;
use crate::simd::bits;
use crate::{Aabb, Region};

/// A convex region that is both lit and seen.
#[derive(Clone, Debug, Default)]
pub(super) struct Receiver {
    /// The planes that a shadow enters by and leaves by, each with the inverse of the light's
    /// height above it.
    entries: Vec<(Plane, f32)>,
    exits: Vec<(Plane, f32)>,
}

impl Receiver {
    /// Whether the part of `bounds` in front of all the planes may hold anything that is in range.
    #[inline(always)]
    pub fn exists(light: &Light, bounds: Aabb, planes: [&[Plane]; 3]) -> bool {
        let (slack, corners) = (slack(bounds), bounds.corners());
        let (at, radius) = (light.position().to_array(), light.radius());
        let light_slack = radius * ROUNDING + self::slack(Aabb::point(light.position()));
        let cuts_off = |plane: &Plane| {
            (plane.highest(&corners) < -slack) | (plane.height(at) < -radius - light_slack)
        };
        bounds.is_valid()
            && light.sphere.intersects(&bounds)
            && !planes.into_iter().flatten().any(cuts_off)
    }

    #[inline(always)]
    pub fn set(&mut self, light: &Light, bounds: Aabb, planes: [&[Plane]; 3]) {
        self.entries.clear();
        self.exits.clear();
        let corners = bounds.corners();
        for plane in planes.into_iter().flatten() {
            if plane.lowest(&corners) < 0.0 {
                self.add(light, *plane);
            }
        }
        for (axis, normal) in Vec3::AXES.into_iter().enumerate() {
            self.add(
                light,
                Plane {
                    normal,
                    offset: -bounds.min[axis],
                },
            );
            self.add(
                light,
                Plane {
                    normal: -normal,
                    offset: bounds.max[axis],
                },
            );
        }
    }

    #[inline(always)]
    fn add(&mut self, light: &Light, mut plane: Plane) {
        // Keeps the inverse finite.
        const LEAST: f32 = 1e-18;
        plane.offset += plane.offset.abs() * ROUNDING + LEAST;
        match plane.precise_height(light.position().as_dvec3()) as f32 {
            height if height < -LEAST => self.entries.push((plane, height.recip())),
            height if height < light.radius() => {
                self.exits.push((plane, height.max(LEAST).recip()))
            }
            _ => {}
        }
    }

    /// The entities of `block` whose shadows may enter the region.
    #[inline(always)]
    pub fn shadowed_by<S: Simd>(&self, simd: S, light: &Light, block: &Block) -> u16 {
        let (boxes, slack) = (block.boxes(simd), block.slack(simd));
        let apex = Aabb::point(light.position()).corners().splat(slack);
        // These hold 1 - u, which is a plane's height at the entity over its height at the light.
        let mut first = f32x16::splat(simd, 0.0);
        let mut last =
            -(boxes.gap_squared(&apex).sqrt() * light.radius().recip().min(f32::MAX)) + 1.0;
        for (plane, inverse) in &self.entries {
            first = first.max((plane.highest(&boxes) + slack) * *inverse);
        }
        for (plane, inverse) in &self.exits {
            last = last.min((plane.highest(&boxes) + slack) * *inverse);
        }
        bits(first.simd_le(last + ROUNDING)) as u16
    }
}

#[inline(always)]
fn slack(bounds: Aabb) -> f32 {
    (-bounds.min).max(bounds.max).element_sum() * ROUNDING
}
