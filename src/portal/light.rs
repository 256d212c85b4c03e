//! Point and spot lights, and a level's collection of them.

use std::f32::consts::{PI, TAU};
use std::sync::OnceLock;

use fearless_simd::{f32x16, mask32x16, prelude::*};
use glam::{Vec2, Vec3};

use super::ROUNDING;
use super::block::Block;
use super::trace::Trace;
use crate::octree::COORDINATE_LIMIT;
use crate::shape::{Plane, padded_radius, vec3};
use crate::{Aabb, Item, Octree, Sphere};

/// The layer of lights that are in no sector. The rest are on the next.
pub(super) const OUTSIDE: u32 = 1;

/// A point light or a spot light.
///
/// With a NaN, a position beyond ±1e18, a negative radius or angle, or a zero direction, it reaches
/// nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Light {
    pub(super) sphere: Sphere,
    cone: Option<Cone>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Cone {
    axis: Vec3,
    sin: f32,
    cos: f32,
}

impl Light {
    /// Shines every way, as far as `radius`.
    pub fn point<const N: usize>(position: impl Into<[f32; N]>, radius: f32) -> Self {
        Self {
            sphere: Sphere::new(position, radius),
            cone: None,
        }
    }

    /// Shines up to `half_angle` radians away from `direction`, which may have any length.
    pub fn spot<const N: usize>(
        position: impl Into<[f32; N]>,
        direction: impl Into<[f32; N]>,
        half_angle: f32,
        radius: f32,
    ) -> Self {
        match vec3(direction).as_dvec3().try_normalize() {
            Some(_) if half_angle >= PI => Self::point(position, radius),
            Some(axis) if half_angle >= 0.0 => {
                let (sin, cos) = half_angle.sin_cos();
                Self {
                    cone: Some(Cone {
                        axis: axis.as_vec3(),
                        sin,
                        cos,
                    }),
                    ..Self::point(position, radius)
                }
            }
            _ => Self::point(position, -1.0),
        }
    }

    /// Where it is.
    pub fn position(&self) -> Vec3 {
        self.sphere.center
    }

    /// How far it shines.
    pub fn radius(&self) -> f32 {
        self.sphere.radius()
    }

    fn is_valid(&self) -> bool {
        self.sphere.limit >= 0.0 && self.position().abs().max_element() <= COORDINATE_LIMIT
    }

    pub(super) fn bounds(&self) -> Aabb {
        Aabb::point(self.position()).grown(Vec3::splat(padded_radius(self.radius())))
    }

    /// The sides of a pyramid around the cone, if that is narrower than a half-space.
    pub(super) fn sides(&self) -> impl Iterator<Item = Plane> {
        let apex = self.position().as_dvec3();
        self.cone
            .filter(|cone| cone.cos > 0.0)
            .into_iter()
            .flat_map(move |cone| {
                let (across, up) = cone.axis.any_orthonormal_pair();
                (0..8).map(move |side| {
                    let turn = Vec2::from_angle(side as f32 * TAU / 8.0) * cone.cos;
                    let normal = cone.axis * (cone.sin + ROUNDING) + across * turn.x + up * turn.y;
                    super::trace::widened(apex, normal.as_dvec3())
                })
            })
    }

    /// Which of a block's entities it would reach if there were no walls.
    #[inline(always)]
    pub(super) fn reaches<S: Simd>(&self, simd: S, block: &Block) -> mask32x16<S> {
        let boxes = block.boxes(simd);
        let apex = Aabb::point(self.position()).corners().splat(boxes.min[0]);
        let in_range = boxes.gap_squared(&apex).simd_le(self.sphere.limit);
        let Some(Cone { axis, sin, cos }) = self.cone else {
            return in_range;
        };

        // The cone against the sphere around each box, which is exact for a point.
        let (mut center, mut size) = (boxes.min, boxes.min);
        for i in 0..3 {
            center[i] = (boxes.min[i] + boxes.max[i]) * 0.5 - apex.min[i];
            size[i] = boxes.max[i] - boxes.min[i];
        }
        let [x, y, z] = center;
        let along = x * axis.x + y * axis.y + z * axis.z;
        let aside = length([x - along * axis.x, y - along * axis.y, z - along * axis.z]);
        let slack = block.slack(simd) + (self.position().abs().element_sum() * ROUNDING + 1e-18);
        in_range & (aside * cos - along * sin).simd_le(length(size) * 0.5 + slack)
    }
}

#[inline(always)]
fn length<S: Simd>([x, y, z]: [f32x16<S>; 3]) -> f32x16<S> {
    (x * x + y * y + z * z).sqrt()
}

#[derive(Clone, Default)]
pub(super) struct Lights {
    pub list: Vec<Light>,
    /// Each light's path through the portals, found when a view first needs it.
    pub traces: Vec<OnceLock<Trace>>,
    /// The box around each valid light.
    pub index: Octree<u32>,
    changed: bool,
}

impl Lights {
    pub fn set(&mut self, lights: impl IntoIterator<Item = Light>) {
        let mut count = 0;
        for light in lights {
            if self.list.get(count) != Some(&light) {
                self.changed = true;
                if count == self.list.len() {
                    self.list.push(light);
                    self.traces.push(OnceLock::new());
                }
                (self.list[count], self.traces[count]) = (light, OnceLock::new());
            }
            count += 1;
        }
        self.changed |= count < self.list.len();
        self.list.truncate(count);
        self.traces.truncate(count);
    }

    /// Forgets the paths that a change within `bounds` could alter.
    pub fn disturb(&mut self, bounds: Aabb) {
        // The index may be out of date, but only for lights that have no path.
        for hit in self.index.within(bounds) {
            self.traces.get_mut(hit.id() as usize).map(OnceLock::take);
        }
    }

    pub fn update(&mut self, sectors: &Octree<u32>, sectors_changed: bool) {
        if !(std::mem::take(&mut self.changed) || sectors_changed) {
            return;
        }
        let valid = (0..).zip(&self.list).filter(|(_, light)| light.is_valid());
        self.index.rebuild_from(valid.map(|(id, light)| {
            let inside = sectors
                .within(Aabb::point(light.position()))
                .next()
                .is_some();
            let bounds = light.bounds();
            (
                id,
                Item::aabb(bounds.min, bounds.max).layers(OUTSIDE << u32::from(inside)),
            )
        }));
    }
}
