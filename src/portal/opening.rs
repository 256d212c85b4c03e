//! The shape of a portal.

use glam::{DVec3, Vec3};
use smallvec::SmallVec;

use super::{LevelError, PortalId, ROUNDING};
use crate::Aabb;
use crate::octree::is_placeable;
use crate::shape::magnitude;
use crate::shape::polygon::{area_vector, centroid, edges, is_convex, is_degenerate};

pub(super) const MAX_CORNERS: usize = 64;
/// How far a corner may lie off the plane, as a share of the portal's size.
const FLATNESS: f64 = 1e-3;

/// A flat, convex polygon, drawn out along its normal to a prism if the wall's place is uncertain.
///
/// A ray passes if it meets any part of the prism.
#[derive(Clone, Debug)]
pub(super) struct Opening {
    pub bounds: Aabb,
    pub normal: DVec3,
    /// How far from here rounding may have put the user's polygon.
    pub tolerance: f64,
    /// The heights of the prism's two ends above the polygon, lowest first.
    pub ends: [f64; 2],
    /// Anticlockwise around `normal`.
    pub corners: SmallVec<[DVec3; 4]>,
}

impl Opening {
    pub fn new(id: PortalId, corners: impl Iterator<Item = Vec3>) -> Result<Self, LevelError> {
        let require = |holds: bool, error: fn(_) -> _| holds.then_some(()).ok_or(error(id));
        let corners = corners.take(MAX_CORNERS + 1).map(Vec3::as_dvec3);
        let mut corners: SmallVec<[DVec3; 4]> = corners.collect();
        require(corners.len() <= MAX_CORNERS, LevelError::TooManyCorners)?;
        let in_range = |at: &DVec3| is_placeable(at.as_vec3().into()).all();
        require(corners.iter().all(in_range), LevelError::NotFinite)?;
        let area = area_vector(&corners);
        require(!is_degenerate(&corners, area), LevelError::Degenerate)?;

        let (normal, center) = (area.normalize(), centroid(&corners));
        let height = |at: DVec3| normal.dot(at - center);
        let bend = (corners.iter().map(|&at| height(at).abs())).fold(0.0, f64::max);
        let rounding = magnitude(&corners) * f64::from(ROUNDING);
        let is_flat = bend <= area.length().sqrt() * FLATNESS + rounding;
        require(is_flat, LevelError::NotFlat)?;
        require(is_convex(&corners, normal), LevelError::NotConvex)?;

        let len = pack_ring(&mut corners);
        corners.truncate(len);
        (corners.iter_mut()).for_each(|at| *at -= normal * height(*at));
        Ok(Self::prism(corners, normal, bend + rounding, [0.0; 2]))
    }

    /// A box around some points, turned as this opening is.
    pub fn box_around(&self, points: impl Iterator<Item = DVec3>) -> Self {
        let across = (self.corners[1] - self.corners[0]).normalize();
        let axes = [across, self.normal.cross(across), self.normal];
        let (min, max) = extent(axes, points);
        let tolerance = magnitude(&[min, max]) * f64::from(ROUNDING) + self.tolerance;
        let mut corners = rectangle(axes, min - tolerance, max + tolerance);
        (corners.iter_mut()).for_each(|at| *at += self.normal * min.z);
        Self::prism(corners.into(), self.normal, tolerance, [0.0, max.z - min.z])
    }

    fn prism(corners: SmallVec<[DVec3; 4]>, normal: DVec3, tolerance: f64, ends: [f64; 2]) -> Self {
        let mut opening = Self {
            bounds: Aabb::EMPTY,
            normal,
            tolerance,
            ends,
            corners,
        };
        opening.set_ends(ends);
        opening
    }

    pub fn set_ends(&mut self, ends: [f64; 2]) {
        self.ends = ends;
        let bounds = Aabb::around(self.vertices().map(|at| at.as_vec3()));
        self.bounds = bounds.grown(Vec3::splat(self.tolerance as f32));
    }

    /// The corners of both ends.
    pub fn vertices(&self) -> impl Iterator<Item = DVec3> + Clone {
        (self.corners.iter()).flat_map(|&at| self.ends.map(|end| at + self.normal * end))
    }

    pub fn depth(&self) -> f64 {
        self.ends[1] - self.ends[0]
    }

    /// The side of a square of the same area.
    pub fn size(&self) -> f64 {
        (area_vector(&self.corners).length() / 2.0).sqrt()
    }

    /// The unit normal of the side through an edge.
    #[inline]
    pub fn inwards(&self, (from, to): (DVec3, DVec3)) -> DVec3 {
        self.normal.cross(to - from).normalize_or_zero()
    }

    /// Whether `point` is at most `margin` outside each side and each end.
    #[inline]
    pub fn is_near(&self, point: DVec3, margin: f64) -> bool {
        let (margin, [low, high]) = (margin + self.tolerance, self.ends);
        let within = |edge: (DVec3, DVec3)| self.inwards(edge).dot(point - edge.0) >= -margin;
        (low - margin..=high + margin).contains(&self.normal.dot(point - self.corners[0]))
            && edges(&self.corners).all(within)
    }
}

/// Moves to the front the corners that differ from the one before, and returns how many they are.
#[inline]
pub(super) fn pack_ring(ring: &mut [DVec3]) -> usize {
    let mut last = 0;
    for next in 1..ring.len() {
        if ring[next] != ring[last] {
            last += 1;
            ring[last] = ring[next];
        }
    }
    last + usize::from(ring.first() != ring.get(last))
}

/// The least and the greatest coordinates of some points along three axes.
pub(super) fn extent(axes: [DVec3; 3], points: impl Iterator<Item = DVec3>) -> (DVec3, DVec3) {
    let turned = points.map(|at| DVec3::from(axes.map(|axis| axis.dot(at))));
    let nothing = (DVec3::INFINITY, DVec3::NEG_INFINITY);
    turned.fold(nothing, |(min, max), at| (min.min(at), max.max(at)))
}

/// The rectangle between two corners on the first two axes, anticlockwise around the third.
pub(super) fn rectangle([u, v, _]: [DVec3; 3], min: DVec3, max: DVec3) -> [DVec3; 4] {
    let corners = [(min, min), (max, min), (max, max), (min, max)];
    corners.map(|(first, second)| u * first.x + v * second.y)
}
