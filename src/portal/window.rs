//! The part of an opening that some rays pass. Positions are relative to the apex of the rays.

use glam::{DVec3, DVec4, Vec3};

use super::opening::{Opening, extent, pack_ring, rectangle};
use crate::Aabb;
use crate::shape::magnitude;
use crate::shape::polygon::{self, Side, area_vector, edges};

/// Lengths below this share of the coordinates are noise.
const NOISE: f64 = 1e-11;

/// A flat, convex polygon.
#[derive(Clone, Debug, Default)]
pub(super) struct Window {
    /// Anticlockwise around `normal`.
    pub corners: Vec<DVec3>,
    normal: DVec3,
    /// The opening lies between the window and one this many times as far away.
    stretch: f64,
    tolerance: f64,
    noise: f64,
    spare: Vec<DVec3>,
}

impl Window {
    /// Becomes the outline of `opening` as seen from `apex`, which is outside it.
    pub fn load(&mut self, opening: &Opening, apex: DVec3) {
        (self.normal, self.stretch, self.tolerance) = (opening.normal, 1.0, opening.tolerance);
        self.corners.clear();
        if opening.depth() == 0.0 {
            (self.corners).extend(opening.corners.iter().map(|at| at - apex));
        } else {
            let base = opening.normal.dot(opening.corners[0] - apex);
            match opening.ends {
                [low, high] if base + low > opening.tolerance / 2.0 => {
                    self.face_end(opening, apex, [low, high]);
                }
                [low, high] if base + high < -opening.tolerance / 2.0 => {
                    self.face_end(opening, apex, [high, low]);
                }
                _ => self.face_side(opening, apex),
            }
        }
        self.noise = magnitude(&self.corners) * NOISE;
    }

    /// The outline in the plane of the near end. Along a side that faces the apex, it is that of
    /// the far end.
    fn face_end(&mut self, opening: &Opening, apex: DVec3, ends: [f64; 2]) {
        let [near, far] = ends.map(|end| self.normal * end - apex);
        let first = opening.corners[0];
        self.stretch = self.normal.dot(first + far) / self.normal.dot(first + near);
        for (from, to) in edges(&opening.corners) {
            let faces_apex = self.normal.cross(to - from).dot(apex - from) < 0.0;
            self.corners.extend([from, to].map(|at| match faces_apex {
                true => (at + far) / self.stretch,
                false => at + near,
            }));
        }
        let len = pack_ring(&mut self.corners);
        self.corners.truncate(len);
    }

    /// From within the wall: a rectangle in the plane of the side that is farthest ahead.
    fn face_side(&mut self, opening: &Opening, apex: DVec3) {
        let ahead = |edge: (DVec3, DVec3)| {
            let inwards = opening.inwards(edge);
            (inwards.dot(edge.0 - apex), inwards)
        };
        let sides = edges(&opening.corners).map(ahead);
        let Some((near, onwards)) = sides.max_by(|a, b| a.0.total_cmp(&b.0)) else {
            return;
        };
        let axes = [opening.normal, onwards.cross(opening.normal), onwards];
        let vertices = opening.vertices().map(|at| at - apex);
        let stretch = |at: DVec3| (onwards.dot(at) / near).max(1.0);
        let (min, max) = extent(axes, vertices.clone().map(|at| at / stretch(at)));
        (self.corners).extend(rectangle(axes, min, max).map(|at| at + onwards * near));
        (self.normal, self.stretch) = (onwards, vertices.map(stretch).fold(1.0, f64::max));
    }

    /// Keeps the rays that are in front of each plane somewhere within the opening. Returns whether
    /// enough are left to matter.
    pub fn clip<'a>(&mut self, planes: impl IntoIterator<Item = &'a DVec4>) -> bool {
        for &plane in planes {
            self.clip_to(plane.with_w(plane.w.max(plane.w / self.stretch)));
            if self.corners.is_empty() {
                break;
            }
        }
        // Even with no planes: the outline of a tiny opening can round to nothing.
        if self.corners.is_empty() {
            return false;
        }
        let length = |(from, to): (DVec3, DVec3)| (to - from).abs().max_element();
        let perimeter: f64 = edges(&self.corners).map(length).sum();
        let is_edge_on = self.depth().abs() <= self.noise;
        !is_edge_on && area_vector(&self.corners).dot(self.normal) > perimeter * self.noise
    }

    #[inline(always)]
    fn clip_to(&mut self, plane: DVec4) {
        let (corners, spare, noise) = (&mut self.corners, &mut self.spare, self.noise);
        let (mut ahead, mut behind) = (false, false);
        for &at in corners.iter() {
            ahead |= height(plane, at) > noise;
            behind |= height(plane, at) < -noise;
        }
        if !behind {
            return;
        }
        spare.clear();
        if ahead {
            let locate = |i: usize| match height(plane, corners[i]) {
                height if height > noise => (Side::Front, height),
                height if height < -noise => (Side::Back, height),
                height => (Side::On, height),
            };
            polygon::split(corners, locate, |side, at| {
                spare.extend((side != Side::Back).then_some(at))
            });
        }
        std::mem::swap(corners, spare);
    }

    pub fn is_in_front(&self, planes: &[DVec4]) -> bool {
        let holds = |plane| (self.corners.iter()).all(|&at| height(plane, at) >= -self.noise);
        planes.iter().copied().all(holds)
    }

    /// Along the normal, from the apex.
    fn depth(&self) -> f64 {
        self.normal.dot(self.corners[0])
    }

    /// The planes around the rays beyond it.
    pub fn planes(&self) -> impl Iterator<Item = DVec4> {
        let sign = self.depth().signum();
        // A very short edge has no reliable direction, and the beam is only wider without it.
        let sides = edges(&self.corners)
            .filter(|&(from, to)| (to - from).abs().max_element() > 1e3 * self.noise)
            .map(move |(from, to)| (from.cross(to - from).normalize_or_zero() * sign).extend(0.0));
        // Set back a little, so that a second portal in the same doorway lies beyond it.
        sides.chain([(self.normal * sign).extend(2.0 * self.tolerance - self.depth().abs())])
    }

    /// Around its part of the opening.
    pub fn bounds(&self, apex: DVec3) -> Aabb {
        self.bounds_to(self.stretch, apex)
    }

    /// Around the part of `space` that the rays beyond it cross.
    pub fn bounds_within(&self, space: Aabb, apex: DVec3) -> Aabb {
        let onwards = self.normal / self.depth();
        let depths = [space.min, space.max].map(|corner| (corner.as_dvec3() - apex) * onwards);
        let stretch = depths[0].max(depths[1]).element_sum().max(1.0);
        self.bounds_to(stretch, apex).intersection(space)
    }

    fn bounds_to(&self, stretch: f64, apex: DVec3) -> Aabb {
        let (min, max) = extent(DVec3::AXES, self.corners.iter().copied());
        let (min, max) = (min.min(min * stretch) + apex, max.max(max * stretch) + apex);
        let (min, max) = (min.as_vec3(), max.as_vec3());
        let slack = 2.0 * self.tolerance as f32 + super::reach::point_slack(apex.as_vec3());
        Aabb { min, max }.grown(Vec3::splat(slack))
    }
}

#[inline(always)]
fn height(plane: DVec4, at: DVec3) -> f64 {
    plane.truncate().dot(at) + plane.w
}
