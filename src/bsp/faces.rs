//! The user's polygons, turned into flat, convex faces of a few corners.

use earcut::Earcut;
use glam::{DVec3, Vec3};

use super::Flaw;
use super::piece::CAPACITY;
use super::slab::Slab;
use crate::Obstacle;
use crate::memory::bytes;
use crate::octree::is_placeable;
use crate::shape::magnitude;
use crate::shape::polygon::{area_vector, centroid, is_convex, is_degenerate};

/// Triangulating a tangled outline takes up to cubic time.
pub(super) const MAX_CORNERS: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub(super) struct Face {
    pub slab: Slab,
    /// The polygon's position in the input.
    pub source: u32,
    start: u32,
    len: u32,
}

/// Faces in input order.
#[derive(Clone, Debug, Default)]
pub(super) struct Faces {
    pub list: Vec<Face>,
    corners: Vec<Vec3>,
    /// Each corner's position in its polygon.
    numbers: Vec<u16>,
}

impl Faces {
    #[inline]
    pub fn corners(&self, face: &Face) -> &[Vec3] {
        &self.corners[face.start as usize..][..face.len as usize]
    }

    /// A fan. Rounding may have bent the face, and triangles still meet their neighbours exactly.
    #[inline]
    pub fn triangles(&self, face: u32) -> impl Iterator<Item = Obstacle> {
        let corners = self.corners(&self.list[face as usize]);
        (corners.windows(2).skip(1)).map(|edge| Obstacle::triangle([corners[0], edge[0], edge[1]]))
    }

    pub fn heap_size(&self) -> usize {
        bytes(&self.list) + bytes(&self.corners) + bytes(&self.numbers)
    }

    #[inline]
    pub fn numbers(&self, face: &Face) -> &[u16] {
        &self.numbers[face.start as usize..][..face.len as usize]
    }
}

/// Collects [`Faces`], one polygon at a time.
#[derive(Default)]
pub(super) struct FaceMaker {
    pub faces: Faces,
    /// The current polygon, less repeated corners.
    outline: Vec<DVec3>,
    numbers: Vec<u16>,
    earcut: Earcut<f64>,
    triangles: Vec<u32>,
}

impl FaceMaker {
    pub fn with_capacity(polygons: usize) -> Self {
        let faces = Faces {
            list: Vec::with_capacity(polygons),
            corners: Vec::with_capacity(4 * polygons),
            numbers: Vec::with_capacity(4 * polygons),
        };
        Self {
            faces,
            ..Self::default()
        }
    }

    pub fn add(&mut self, source: u32, corners: impl Iterator<Item = Vec3>) -> Result<(), Flaw> {
        self.read(corners)?;
        let (outline, count) = (&self.outline, self.outline.len());
        if let [a, b, c] = outline[..] {
            self.push(
                source,
                triangle_slab([a, b, c]).ok_or(Flaw::Degenerate)?,
                [0, 1, 2],
            );
            return Ok(());
        }
        let area = area_vector(outline);
        let slab = slab_of(outline, area).ok_or(Flaw::Degenerate)?;
        let flat = slab.holds(outline);
        if flat && count <= CAPACITY && is_convex(outline, area) {
            self.push(source, slab, 0..count);
            return Ok(());
        }
        if !self.triangulate(area) {
            if flat {
                return Err(Flaw::SelfCrossing);
            }
            // Twisted so far that its projection crosses itself. A renderer would draw a fan.
            self.triangles.clear();
            self.triangles
                .extend((2..count as u32).flat_map(|i| [0, i - 1, i]));
        }
        let before = self.faces.list.len();
        for first in (0..self.triangles.len()).step_by(3) {
            let triangle = [0, 1, 2].map(|i| self.triangles[first + i] as usize);
            if let Some(own) = triangle_slab(triangle.map(|i| self.outline[i])) {
                self.push(source, if flat { slab } else { own }, triangle);
            }
        }
        (self.faces.list.len() > before)
            .then_some(())
            .ok_or(Flaw::Degenerate)
    }

    fn read(&mut self, corners: impl Iterator<Item = Vec3>) -> Result<(), Flaw> {
        self.outline.clear();
        self.numbers.clear();
        for (number, corner) in corners.enumerate() {
            if number == MAX_CORNERS {
                return Err(Flaw::TooManyCorners);
            }
            if !is_placeable(corner.into()).all() {
                return Err(Flaw::NotFinite);
            }
            if self.outline.last() != Some(&corner.as_dvec3()) {
                self.outline.push(corner.as_dvec3());
                self.numbers.push(number as u16);
            }
        }
        if self.outline.first() == self.outline.last() {
            self.outline.pop();
        }
        Ok(())
    }

    /// Whether the triangles tile the outline, as seen along its normal.
    fn triangulate(&mut self, area: DVec3) -> bool {
        let (outline, normal) = (&self.outline, area.normalize());
        let (across, up) = normal.any_orthonormal_pair();
        let flattened =
            (outline.iter().map(|&at| at - outline[0])).map(|at| [at.dot(across), at.dot(up)]);
        self.earcut.earcut(flattened, &[], &mut self.triangles);
        let mut covered = 0.0;
        for triangle in self.triangles.as_chunks_mut::<3>().0 {
            let share = area_vector(&triangle.map(|i| outline[i as usize])).dot(normal);
            if share < 0.0 {
                triangle.reverse();
            }
            covered += share.abs();
        }
        (covered / area.length() - 1.0).abs() < 1e-4
    }

    fn push(&mut self, source: u32, slab: Slab, corners: impl IntoIterator<Item = usize>) {
        let faces = &mut self.faces;
        let start = faces.corners.len() as u32;
        for i in corners {
            faces.corners.push(self.outline[i].as_vec3());
            faces.numbers.push(self.numbers[i]);
        }
        let len = faces.corners.len() as u32 - start;
        faces.list.push(Face {
            slab,
            source,
            start,
            len,
        });
    }
}

#[inline]
fn triangle_slab(corners: [DVec3; 3]) -> Option<Slab> {
    slab_of(&corners, area_vector(&corners))
}

#[inline(always)]
fn slab_of(corners: &[DVec3], area: DVec3) -> Option<Slab> {
    if is_degenerate(corners, area) {
        return None;
    }
    Some(Slab::new(
        centroid(corners),
        area.normalize(),
        magnitude(corners),
    ))
}
