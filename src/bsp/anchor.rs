//! The origin that the tree's planes count from.
//!
//! A plane test rounds in proportion to its coordinates. Counted from the middle of the mesh, one
//! that lies far away is tested as finely as one at the origin.

use glam::{DVec3, Vec3};

use super::faces::{Face, Faces};
use super::piece::{CAPACITY, Piece};
use super::slab::Slab;
use crate::Aabb;
use crate::shape::magnitude;
use crate::shape::polygon::centroid;

#[derive(Clone, Copy, Debug)]
pub(super) struct Anchor {
    /// Zero along an axis on which the mesh is not far away.
    pub origin: Vec3,
    /// The step between floats on each of the other axes. The corners were rounded to it.
    grain: Vec3,
}

impl Anchor {
    pub fn new(faces: &Faces) -> Self {
        let corners = faces.list.iter().flat_map(|face| faces.corners(face));
        let bounds = Aabb::around(corners.copied());
        let farthest = bounds.min.abs().max(bounds.max.abs());
        // Floats within a factor of two of each other subtract exactly.
        let is_far = bounds.size().cmplt(farthest / 2.0) & bounds.min.cmple(bounds.max);
        let grain = farthest.map(|value| value.next_up() - value);
        Self {
            origin: Vec3::select(is_far, bounds.center(), Vec3::ZERO),
            grain: Vec3::select(is_far, grain, Vec3::ZERO),
        }
    }

    /// A face, counted from the origin.
    #[inline]
    pub fn piece(&self, faces: &Faces, face: &Face, number: u32) -> Piece {
        let corners = faces.corners(face);
        if self.origin == Vec3::ZERO {
            return Piece::new(corners, face.slab, number);
        }
        let mut moved = [Vec3::ZERO; CAPACITY];
        (moved.iter_mut().zip(corners)).for_each(|(moved, at)| *moved = at - self.origin);
        let precise = &moved.map(DVec3::from)[..corners.len()];
        let normal = face.slab.plane.normal.as_dvec3();
        let mut slab = self.thicken(Slab::new(centroid(precise), normal, magnitude(precise)));
        // It may be bent by more, and still have counted as flat.
        let heights = precise
            .iter()
            .map(|&at| slab.plane.precise_height(at).abs());
        slab.slack = slab.slack.max(heights.fold(0.0, f64::max) as f32);
        Piece::new(&moved[..corners.len()], slab, number)
    }

    /// How far apart along `normal` rounding may have put two corners that lay in one plane.
    #[inline(always)]
    pub fn blur(&self, normal: Vec3) -> f32 {
        normal.abs().dot(self.grain)
    }

    #[inline(always)]
    pub fn thicken(&self, Slab { plane, slack }: Slab) -> Slab {
        let slack = slack + self.blur(plane.normal);
        Slab { plane, slack }
    }
}
