//! The shape of a portal.

use glam::{DVec3, Vec3};

use super::{LevelError, PortalId, ROUNDING};
use crate::Aabb;
use crate::octree::COORDINATE_LIMIT;
use crate::shape::magnitude;
use crate::shape::polygon::{area_vector, centroid, edges, is_convex, is_degenerate};

pub(super) const MAX_CORNERS: usize = 64;
/// How far a corner may lie off the plane, as a share of the portal's size.
const FLATNESS: f64 = 1e-3;

/// A flat, convex polygon.
#[derive(Clone, Debug)]
pub(super) struct Opening {
    /// Anticlockwise around `normal`.
    pub corners: Vec<DVec3>,
    pub normal: DVec3,
    /// How far from here the user's polygon may really lie.
    pub thickness: f64,
    pub bounds: Aabb,
}

impl Opening {
    pub fn new(id: PortalId, corners: impl Iterator<Item = Vec3>) -> Result<Self, LevelError> {
        let require = |holds: bool, error: fn(_) -> _| holds.then_some(()).ok_or(error(id));
        let mut corners: Vec<_> = corners.take(MAX_CORNERS + 1).map(Vec3::as_dvec3).collect();
        require(corners.len() <= MAX_CORNERS, LevelError::TooManyCorners)?;
        let in_range = |at: &DVec3| at.abs().cmple(DVec3::splat(COORDINATE_LIMIT.into())).all();
        require(corners.iter().all(in_range), LevelError::NotFinite)?;
        let area = area_vector(&corners);
        require(!is_degenerate(&corners, area), LevelError::Degenerate)?;

        let (normal, center) = (area.normalize(), centroid(&corners));
        let height = |at: DVec3| normal.dot(at - center);
        let bend = corners
            .iter()
            .map(|&at| height(at).abs())
            .fold(0.0, f64::max);
        let rounding = magnitude(&corners) * f64::from(ROUNDING);
        require(
            bend <= area.length().sqrt() * FLATNESS + rounding,
            LevelError::NotFlat,
        )?;
        require(is_convex(&corners, normal), LevelError::NotConvex)?;

        corners
            .iter_mut()
            .for_each(|at| *at -= normal * height(*at));
        let thickness = bend + rounding;
        let bounds = Aabb::around(corners.iter().map(|at| at.as_vec3()))
            .grown(Vec3::splat(thickness as f32));
        Ok(Self {
            corners,
            normal,
            thickness,
            bounds,
        })
    }

    /// Whether `point` is within `margin` of the plane, and at most that far outside each edge.
    #[inline]
    pub fn is_near(&self, point: DVec3, margin: f64) -> bool {
        let margin = margin + self.thickness;
        let within = |(from, to): (DVec3, DVec3)| {
            self.normal
                .cross(to - from)
                .normalize_or_zero()
                .dot(point - from)
                >= -margin
        };
        self.normal.dot(point - self.corners[0]).abs() <= margin && edges(&self.corners).all(within)
    }
}
