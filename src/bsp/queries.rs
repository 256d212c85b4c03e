//! Rays, lines of sight and containment.
//!
//! These test whole faces, found through an octree. Fragments would leave cracks along their cuts,
//! and a floor of many tiles is a single node of the BSP tree.

use std::fmt;
use std::ops::{Add, Mul};

use glam::{DVec3, Vec3};

use super::BspTree;
use super::contact::{Line, sweep};
use super::faces::{Face, Faces};
use super::fragment::interpolate;
use super::slab::height_error;
use crate::shape::vec3;
use crate::{Aabb, Item, Octree, Ray};

/// Boxes and rays grow by this share of their coordinates, so that a box test drops no face.
const PADDING: f32 = 16.0 * f32::EPSILON;

fn index_faces(faces: &Faces) -> Octree<u32> {
    let item = |face| {
        let bounds = Aabb::around(faces.corners(face).iter().copied());
        let bounds = bounds.grown(padding(bounds.min.abs().max(bounds.max.abs())));
        Item::aabb(bounds.min, bounds.max)
    };
    (0..).zip(faces.list.iter().map(item)).collect()
}

fn padding(point: Vec3) -> Vec3 {
    Vec3::splat((point.abs().max_element() * PADDING).max(f32::MIN_POSITIVE))
}

fn padded(ray: Ray) -> Ray {
    ray.sweeping(ray.half_extents + padding(ray.origin()))
}

impl<T> BspTree<T> {
    /// The first polygon that `ray` meets, from either side, and the distance to it.
    ///
    /// Edges count, but a plain ray in a polygon's own plane passes it. A sweep follows the rules
    /// of [`Ray::sweeping`].
    pub fn raycast(&self, ray: Ray) -> Option<(Impact<'_, T>, f32)> {
        let line = Line::new(ray.origin().as_dvec3(), ray.direction().as_dvec3());
        let contact = |face: &Face| {
            let (corners, normal) = (self.faces.corners(face), face.slab.plane.normal);
            let (distance, normal) = if ray.is_sweep() {
                sweep(&ray, corners, normal)?
            } else {
                (
                    line.meets(corners)?,
                    normal * -normal.dot(ray.direction()).signum(),
                )
            };
            (distance >= 0.0 && distance as f32 <= ray.max_distance)
                .then_some((distance.abs() as f32, normal))
        };
        let (hit, _) = self
            .index()
            .raycast_with(padded(ray), |hit| Some(contact(self.face(hit.id()))?.0))?;
        let face = self.face(hit.id());
        let (distance, normal) = contact(face)?;
        Some((
            Impact {
                tree: self,
                face,
                point: ray.at(distance),
                normal,
            },
            distance,
        ))
    }

    /// Whether no polygon lies between two points. One that either point rests on does not block.
    ///
    /// False for a NaN or an infinity.
    pub fn line_of_sight<const N: usize>(
        &self,
        from: impl Into<[f32; N]>,
        to: impl Into<[f32; N]>,
    ) -> bool {
        let mut ends = [vec3(from), vec3(to)];
        if !(ends[0].is_finite() && ends[1].is_finite()) {
            return false;
        }
        // The line is most exact near its origin.
        if ends[0].abs().max_element() > ends[1].abs().max_element() {
            ends.reverse();
        }
        let (origin, span) = (ends[0].as_dvec3(), ends[1].as_dvec3() - ends[0].as_dvec3());
        let line = Line::new(origin, span);
        let ray = Ray::new(ends[0], span.normalize().as_vec3(), span.length() as f32);
        !self.index().within(padded(ray)).any(|hit| {
            let face = self.face(hit.id());
            let plane = &face.slab.plane;
            let [first, second] = ends.map(|end| {
                let height = plane.precise_height(end.as_dvec3());
                let clear = height.abs() > f64::from(face.slab.slack + height_error(plane, end));
                if clear { height.signum() } else { 0.0 }
            });
            first * second < 0.0 && line.meets(self.faces.corners(face)).is_some()
        })
    }

    /// Whether `point` is inside the solids that the polygons enclose.
    ///
    /// Each must be closed and wound one way throughout. They may overlap if wound alike; one wound
    /// the other way is a cavity. A point on the surface may fall on either side.
    pub fn contains<const N: usize>(&self, point: impl Into<[f32; N]>) -> bool {
        let point = vec3(point);
        let line = Line::new(point.as_dvec3(), DVec3::Y);
        let above = Aabb::new(point, point.with_y(f32::INFINITY));
        let windings = (self.index().within(above))
            .map(|hit| line.winding(self.faces.corners(self.face(hit.id()))));
        point.is_finite() && windings.sum::<i32>() != 0
    }

    #[inline]
    pub(super) fn index(&self) -> &Octree<u32> {
        self.index.get().unwrap_or_else(|| {
            // Built outside the lock: a pool thread that waited inside could steal another query.
            let index = index_faces(&self.faces);
            self.index.get_or_init(|| index)
        })
    }

    #[inline]
    fn face(&self, index: u32) -> &Face {
        &self.faces.list[index as usize]
    }
}

/// Where a ray met a polygon.
pub struct Impact<'a, T> {
    tree: &'a BspTree<T>,
    face: &'a Face,
    point: Vec3,
    normal: Vec3,
}

impl<'a, T> Impact<'a, T> {
    /// The polygon's position in the input.
    pub fn source(&self) -> usize {
        self.face.source as usize
    }

    /// The data that came with the polygon.
    pub fn data(&self) -> &'a T {
        &self.tree.data[self.source()]
    }

    /// The unit normal of the contact, facing the ray. For a sweep, the direction to slide across.
    pub fn normal(&self) -> Vec3 {
        self.normal
    }

    /// An attribute at the point hit, given its value at each corner of the input polygon.
    /// For a sweep, that point is the centre of the box, projected onto the polygon's plane.
    pub fn interpolate<A>(&self, at_corner: impl Fn(usize) -> A) -> A
    where
        A: Add<Output = A> + Mul<f32, Output = A>,
    {
        // The centre of a swept box may well lie outside the polygon.
        interpolate(&self.tree.faces, self.face, self.point, -1e9, at_corner)
    }
}

impl<T> Clone for Impact<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Impact<'_, T> {}

impl<T> fmt::Debug for Impact<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Impact"))
            .field("source", &self.source())
            .field("normal", &self.normal)
            .finish()
    }
}
