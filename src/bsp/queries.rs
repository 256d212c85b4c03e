//! Rays, lines of sight and containment.
//!
//! These test whole faces, found through an octree. Fragments would leave cracks along their cuts,
//! and a floor of many tiles is a single node of the BSP tree.

use std::fmt;
use std::ops::{Add, Mul};

use glam::{DVec3, Vec3};

use super::BspTree;
use super::contact::Line;
use super::faces::{Face, Faces};
use super::fragment::interpolate;
use super::slab::height_error;
use super::sweep::Mesh;
use crate::shape::{Plane, vec3};
use crate::{Aabb, Item, Obstacle, Octree, Ray, SimdLevel, Solid};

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

pub(super) fn padded(ray: Ray) -> Ray {
    ray.padded(padding(ray.origin()))
}

impl<T> BspTree<T> {
    /// Only the polygons whose data pass `keep`, for rays, lines of sight and
    /// [`slide`](crate::slide). The filter runs inside each search.
    #[inline]
    pub fn filter<F: Fn(&T) -> bool>(&self, keep: F) -> Filtered<'_, T, F> {
        Filtered { tree: self, keep }
    }

    /// The first polygon that `ray` meets, from either side, and the distance to it.
    ///
    /// Edges count, but a plain ray in a polygon's own plane passes it. A sweep follows the rules
    /// of [`Ray::sweeping`], and counts as deep inside from twice the slight overlap.
    pub fn raycast(&self, ray: Ray) -> Option<(Impact<'_, T>, f32)> {
        self.filter(|_| true).raycast(ray)
    }

    /// Whether no polygon lies between two points. One that either point rests on does not block.
    ///
    /// False for a NaN or an infinity.
    pub fn line_of_sight<const N: usize>(
        &self,
        from: impl Into<[f32; N]>,
        to: impl Into<[f32; N]>,
    ) -> bool {
        self.filter(|_| true).line_of_sight(from, to)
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
            let mut index = index_faces(&self.faces);
            index.set_simd_level(SimdLevel(self.layout.level));
            self.index.get_or_init(|| index)
        })
    }

    #[inline]
    fn face(&self, index: u32) -> &Face {
        &self.faces.list[index as usize]
    }

    /// Those of the faces near `bounds` that pass `keep`.
    #[inline]
    fn triangles_in(
        &self,
        bounds: Aabb,
        keep: impl Fn(&u32) -> bool,
    ) -> impl Iterator<Item = Obstacle> {
        let faces = self.index().within(bounds).map(|hit| hit.id());
        (faces.filter(keep)).flat_map(|face| self.faces.triangles(face))
    }
}

impl<T> Solid for BspTree<T> {
    #[inline]
    fn obstacles(&self, bounds: Aabb) -> impl Iterator<Item = Obstacle> {
        self.triangles_in(bounds, |_| true)
    }
}

/// The polygons of a tree that pass a filter, from [`BspTree::filter`].
pub struct Filtered<'a, T, F> {
    tree: &'a BspTree<T>,
    keep: F,
}

impl<'a, T, F: Fn(&T) -> bool> Filtered<'a, T, F> {
    /// The first of these polygons that `ray` meets. See [`BspTree::raycast`].
    pub fn raycast(&self, ray: Ray) -> Option<(Impact<'a, T>, f32)> {
        let tree = self.tree;
        let (face, distance, normal) = if ray.is_sweep() {
            let mesh = Mesh {
                faces: &tree.faces,
                index: tree.index(),
                keep: &|face| self.keeps(face),
            };
            mesh.sweep(&ray)?
        } else {
            let (face, distance) = self.first_on_line(ray)?;
            (face, distance, facing(tree.face(face), &ray).normal)
        };
        let impact = Impact {
            tree,
            face: tree.face(face),
            point: ray.at(distance),
            normal,
        };
        Some((impact, distance))
    }

    fn first_on_line(&self, ray: Ray) -> Option<(u32, f32)> {
        let tree = self.tree;
        let line = Line::new(ray.origin().as_dvec3(), ray.direction().as_dvec3());
        let sticks_out = |face: u32, of: u32| {
            let (plane, slack) = (facing(tree.face(of), &ray), tree.face(of).slab.slack);
            let corners = tree.faces.corners(tree.face(face));
            (corners.iter()).any(|&at| {
                plane.precise_height(at.as_dvec3()) > f64::from(slack + height_error(&plane, at))
            })
        };
        let mut first: Option<(u32, f32)> = None;
        tree.index().raycast_with(padded(ray), |hit| {
            let face = hit.id();
            let exact = line.meets(tree.faces.corners(tree.face(face)))?;
            let distance = exact.abs() as f32;
            let wins = match first {
                // On a seam, the top of one tile hides the side of the next.
                Some((rival, least)) if distance == least => {
                    sticks_out(face, rival) && !sticks_out(rival, face)
                }
                Some((_, least)) => distance < least,
                None => distance <= ray.max_distance,
            };
            (exact >= 0.0 && wins && self.keeps(face)).then(|| {
                first = Some((face, distance));
                // Just past it, so that ties are offered too.
                distance.next_up()
            })
        });
        first
    }

    /// Whether none of these polygons lies between two points. See [`BspTree::line_of_sight`].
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
        !self.tree.index().within(padded(ray)).any(|hit| {
            let face = self.tree.face(hit.id());
            let plane = &face.slab.plane;
            let [first, second] = ends.map(|end| {
                let height = plane.precise_height(end.as_dvec3());
                let clear = height.abs() > f64::from(face.slab.slack + height_error(plane, end));
                if clear { height.signum() } else { 0.0 }
            });
            first * second < 0.0
                && line.meets(self.tree.faces.corners(face)).is_some()
                && self.keeps(hit.id())
        })
    }

    #[inline]
    fn keeps(&self, face: u32) -> bool {
        (self.keep)(&self.tree.data[self.tree.face(face).source as usize])
    }
}

impl<T, F: Fn(&T) -> bool> Solid for Filtered<'_, T, F> {
    #[inline]
    fn obstacles(&self, bounds: Aabb) -> impl Iterator<Item = Obstacle> {
        self.tree.triangles_in(bounds, |&face| self.keeps(face))
    }
}

impl<T, F: Clone> Clone for Filtered<'_, T, F> {
    fn clone(&self) -> Self {
        let keep = self.keep.clone();
        Self { keep, ..*self }
    }
}

impl<T, F: Copy> Copy for Filtered<'_, T, F> {}

impl<T, F> fmt::Debug for Filtered<'_, T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Filtered"))
            .field("of", self.tree)
            .finish_non_exhaustive()
    }
}

/// A face's plane, with its front towards the ray.
#[inline]
fn facing(face: &Face, ray: &Ray) -> Plane {
    let Plane { normal, offset } = face.slab.plane;
    let sign = -normal.dot(ray.direction()).signum();
    let (normal, offset) = (normal * sign, offset * sign);
    Plane { normal, offset }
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

    /// The unit normal of the contact, facing the ray.
    ///
    /// For a sweep, it is the direction to slide across. So it leans a little where rounding has sunk
    /// the box into a slope, it stands for both faces of a sharp crease, and from deep inside it
    /// points straight back.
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
