//! Point and spot lights, and a level's collection of them.

use std::f32::consts::{PI, TAU};
use std::sync::OnceLock;

use bitvec::vec::BitVec;
use fearless_simd::{f32x16, prelude::*};
use glam::{Vec2, Vec3};

use super::ROUNDING;
use super::finder::{Finder, Placed};
use super::reach::{point_slack, slack, widened};
use super::sector::Sectors;
use super::set::Set;
use super::trace::Trace;
use crate::octree::COORDINATE_LIMIT;
use crate::shape::{Boxes, Plane, padded_radius, vec3};
use crate::simd::bits;
use crate::{Aabb, Region, Sphere};

/// Changes in more separate places than this are merged.
const MAX_DISTURBED: usize = 64;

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
                    widened(apex, normal.as_dvec3())
                })
            })
    }

    #[inline]
    pub(super) fn is_spot(&self) -> bool {
        self.cone.is_some()
    }

    /// Tests the cone against the sphere around each box, which is exact for a point.
    #[inline(always)]
    pub(super) fn in_cone<S: Simd>(&self, boxes: &Boxes<f32x16<S>>) -> u32 {
        let Some(Cone { axis, sin, cos }) = self.cone else {
            return u32::MAX;
        };
        let (mut center, mut size) = (boxes.min, boxes.min);
        for i in 0..3 {
            center[i] = (boxes.min[i] + boxes.max[i]) * 0.5 - self.position()[i];
            size[i] = boxes.max[i] - boxes.min[i];
        }
        let [x, y, z] = center;
        let along = x * axis.x + y * axis.y + z * axis.z;
        let aside = length([x - along * axis.x, y - along * axis.y, z - along * axis.z]);
        let slack = slack(boxes) + (point_slack(self.position()) + 1e-18);
        bits((aside * cos - along * sin).simd_le(length(size) * 0.5 + slack))
    }
}

#[inline(always)]
fn length<S: Simd>([x, y, z]: [f32x16<S>; 3]) -> f32x16<S> {
    (x * x + y * y + z * z).sqrt()
}

impl Placed for Light {
    fn boxes(&self) -> impl Iterator<Item = Aabb> {
        self.is_valid().then(|| self.bounds()).into_iter()
    }
}

#[derive(Clone, Default)]
pub(super) struct Lights {
    pub list: Vec<Light>,
    /// Each light's path through the portals, found when a view first needs it.
    pub traces: Vec<OnceLock<Trace>>,
    /// Whether each light is in no sector.
    pub outside: BitVec,
    finder: Finder,
    /// Those whose place in `outside` is out of date.
    changed: Set,
    /// Where the level has changed since the last update.
    disturbed: Vec<Aabb>,
}

impl Lights {
    pub fn set(&mut self, lights: impl IntoIterator<Item = Light>) {
        let mut count = 0;
        for light in lights {
            if self.list.get(count) != Some(&light) {
                if count == self.list.len() {
                    self.list.push(light);
                    self.traces.push(OnceLock::new());
                }
                (self.list[count], self.traces[count]) = (light, OnceLock::new());
                self.finder.change(count);
                self.changed.insert(count as u32);
            }
            count += 1;
        }
        (count..self.list.len()).for_each(|removed| self.finder.change(removed));
        self.list.truncate(count);
        self.traces.truncate(count);
        self.outside.resize(count, false);
    }

    /// Notes that the level has changed within `bounds`.
    pub fn disturb(&mut self, bounds: Aabb) {
        // A sector and its portals move together, and one search does for them all.
        let is_full = self.disturbed.len() >= MAX_DISTURBED;
        match self
            .disturbed
            .iter_mut()
            .rfind(|it| is_full || it.intersects(&bounds))
        {
            Some(earlier) => *earlier = earlier.union(bounds),
            None => self.disturbed.extend(bounds.is_valid().then_some(bounds)),
        }
    }

    /// Forgets what the changes could alter.
    pub fn update(&mut self, sectors: &Sectors) {
        for bounds in self.disturbed.drain(..) {
            self.finder.within(&self.list, bounds, |id, _| {
                self.traces[id as usize].take();
                if bounds.intersects(&Aabb::point(self.list[id as usize].position())) {
                    self.changed.insert(id);
                }
            });
        }
        for &id in self.changed.members() {
            if let Some(light) = self.list.get(id as usize) {
                let mut is_outside = light.is_valid();
                sectors.at(light.position(), |_| is_outside = false);
                self.outside.set(id as usize, is_outside);
            }
        }
        self.changed.clear();
        self.finder.tree(&self.list);
    }

    /// Visits the lights whose boxes touch `region`.
    #[inline]
    pub fn within(&self, region: impl Region, mut visit: impl FnMut(u32)) {
        self.finder.within(&self.list, region, |id, _| visit(id));
    }
}
