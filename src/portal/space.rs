//! The shape of a sector.

use fearless_simd::{Simd, f32x16};
use glam::{DVec3, Vec3};
use smallvec::SmallVec;

use super::reach::{in_front, wholly_in_front, widened};
use super::{LevelError, SectorId, hull};
use crate::octree::{COORDINATE_LIMIT, is_placeable};
use crate::shape::{Boxes, Plane};
use crate::simd::bits;
use crate::{Aabb, Region};

/// What lies in one of the boxes, and in front of all the planes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Space {
    pub boxes: SmallVec<[Aabb; 1]>,
    /// Only a convex sector has any.
    pub planes: Box<[Plane]>,
    /// Each plane's offset without the room that culling leaves for its own rounding.
    tight_offsets: Box<[f64]>,
}

/// A convex part of a [`Space`].
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub bounds: Aabb,
    pub planes: &'a [Plane],
}

impl Space {
    pub fn of_boxes(id: SectorId, boxes: impl Iterator<Item = Aabb>) -> Result<Self, LevelError> {
        let limit = Vec3::splat(COORDINATE_LIMIT);
        let check = |(i, bounds): (usize, Aabb)| {
            if !bounds.is_valid() {
                return Err(LevelError::BadBox(id, i));
            }
            let [min, max] = [bounds.min, bounds.max].map(|at| at.clamp(-limit, limit));
            Ok(Aabb { min, max })
        };
        let boxes: SmallVec<_> = boxes.enumerate().map(check).collect::<Result<_, _>>()?;
        if boxes.is_empty() {
            return Err(LevelError::EmptySector(id));
        }
        Ok(Self {
            boxes,
            planes: Box::default(),
            tight_offsets: Box::default(),
        })
    }

    pub fn of_corners(id: SectorId, corners: Vec<Vec3>) -> Result<Self, LevelError> {
        let in_range = |at: &Vec3| is_placeable(at.to_vec3a()).all();
        if let Some(i) = corners.iter().position(|at| !in_range(at)) {
            return Err(LevelError::BadCorner(id, i));
        }
        let points: Vec<_> = corners.iter().map(|at| at.as_dvec3()).collect();
        let normals = hull::normals(&points).ok_or(LevelError::DegenerateSector(id))?;
        let bounds = Aabb::around(corners.into_iter());
        // A point that is meant to lie on a side is rounded, and so are the side's corners.
        let rounding = bounds.min.abs().max(bounds.max.abs()).as_dvec3() * f64::from(f32::EPSILON);
        let side = |normal: DVec3| {
            // Rounded first, so that the outermost corner is that of the plane as it is kept.
            let inwards = -normal.as_vec3().as_dvec3();
            let height = |at: DVec3| inwards.dot(at);
            let lower = |a: DVec3, b: DVec3| if height(a) < height(b) { a } else { b };
            let outermost = points.iter().copied().fold(points[0], lower);
            let tight_offset = inwards.abs().dot(rounding) - height(outermost);
            (widened(outermost, inwards), tight_offset)
        };
        // The box has the sides that face along an axis.
        let is_turned = |normal: &DVec3| normal.cmpeq(DVec3::ZERO).bitmask().count_ones() < 2;
        let (planes, tight_offsets): (Vec<_>, Vec<_>) =
            normals.into_iter().filter(is_turned).map(side).unzip();
        Ok(Self {
            boxes: [bounds].into(),
            planes: planes.into(),
            tight_offsets: tight_offsets.into(),
        })
    }

    /// Whether a point is in front of all the planes, by a closer test than culling's.
    pub fn is_within_sides(&self, point: Vec3) -> bool {
        let mut sides = self.planes.iter().zip(&self.tight_offsets);
        sides.all(|(plane, offset)| plane.normal.as_dvec3().dot(point.as_dvec3()) + offset >= 0.0)
    }

    #[inline]
    pub fn piece(&self, bounds: Aabb) -> Piece<'_> {
        let planes = &self.planes;
        Piece { bounds, planes }
    }

    pub fn bounds(&self) -> Aabb {
        self.boxes.iter().copied().fold(Aabb::EMPTY, Aabb::union)
    }
}

impl Piece<'_> {
    #[inline]
    pub fn holds(&self, point: Vec3) -> bool {
        let point = Aabb::point(point);
        self.bounds.intersects(&point) && in_front(self.planes, &point.corners(), 0.0)
    }

    /// The boxes that touch it once it is grown by `margin`. One just off an edge may count too.
    #[inline(always)]
    pub fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, margin: f32) -> u32 {
        let bounds = self.bounds.grown(Vec3::splat(margin));
        let touching = bits(bounds.corners().splat(boxes.min[0]).overlaps(boxes));
        if self.planes.is_empty() {
            return touching;
        }
        touching & bits(in_front(self.planes, boxes, margin))
    }

    #[inline(always)]
    pub fn encloses<S: Simd>(&self, boxes: &Boxes<f32x16<S>>) -> u32 {
        let enclosed = bits(self.bounds.corners().splat(boxes.min[0]).encloses(boxes));
        if self.planes.is_empty() || enclosed == 0 {
            return enclosed;
        }
        enclosed & wholly_in_front(self.planes, boxes)
    }
}
