//! What users see of a polygon in the tree.

use std::fmt;
use std::ops::{Add, Mul};

use glam::Vec3;

use super::BspTree;
use super::faces::{Face, Faces};
use super::layout::Record;
use crate::shape::polygon::area_vector;

/// A flat, convex part of an input polygon, or all of it.
pub struct Fragment<'a, T> {
    tree: &'a BspTree<T>,
    index: u32,
}

impl<'a, T> Fragment<'a, T> {
    #[inline(always)]
    pub(super) fn new(tree: &'a BspTree<T>, index: u32) -> Self {
        Self { tree, index }
    }

    /// Its position in [`BspTree::fragments`], for buffers that are filled once.
    #[inline]
    pub fn index(&self) -> usize {
        self.index as usize
    }

    /// Its polygon's position in the input.
    #[inline]
    pub fn source(&self) -> usize {
        self.record().source as usize
    }

    /// The data that came with its polygon.
    #[inline]
    pub fn data(&self) -> &'a T {
        &self.tree.data[self.source()]
    }

    /// Three to eight corners, wound as the polygon's were. Draw them as a fan.
    #[inline]
    pub fn vertices(&self) -> &'a [Vec3] {
        self.tree.layout.vertices(self.index)
    }

    /// The unit normal, on the side from which the corners run anticlockwise.
    #[inline]
    pub fn normal(&self) -> Vec3 {
        self.face().slab.plane.normal
    }

    /// An attribute at each of the [`vertices`](Self::vertices), given its value at each corner
    /// of the input polygon. Those corners keep their values.
    pub fn interpolate<A>(&self, at_corner: impl Fn(usize) -> A) -> impl ExactSizeIterator<Item = A>
    where
        A: Add<Output = A> + Mul<f32, Output = A>,
    {
        let (faces, face) = (&self.tree.faces, self.face());
        (self.vertices().iter()).map(move |&at| interpolate(faces, face, at, 0.0, &at_corner))
    }

    #[inline]
    fn record(&self) -> &'a Record {
        &self.tree.layout.fragments[self.index()]
    }

    #[inline]
    fn face(&self) -> &'a Face {
        &self.tree.faces.list[self.record().face as usize]
    }
}

impl<T> Clone for Fragment<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Fragment<'_, T> {}

impl<T> fmt::Debug for Fragment<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Fragment"))
            .field("source", &self.source())
            .field("vertices", &self.vertices())
            .finish()
    }
}

/// Blends the corners of whichever triangle of the face's fan `point` lies deepest inside.
///
/// No corner weighs less than `least_weight`: rounding can put a point many widths off a needle.
pub(super) fn interpolate<A>(
    faces: &Faces,
    face: &Face,
    point: Vec3,
    least_weight: f64,
    at_corner: impl Fn(usize) -> A,
) -> A
where
    A: Add<Output = A> + Mul<f32, Output = A>,
{
    let (corners, numbers) = (faces.corners(face), faces.numbers(face));
    let (point, normal) = (point.as_dvec3(), face.slab.plane.normal.as_dvec3());
    let mut best = (f64::NEG_INFINITY, [0; 3], [1.0, 0.0, 0.0]);
    for last in 2..corners.len() {
        let triangle = [0, last - 1, last];
        let [a, b, c] = triangle.map(|i| corners[i].as_dvec3());
        let areas = [(b, c), (c, a), (a, b)].map(|(p, q)| area_vector(&[point, p, q]).dot(normal));
        let whole: f64 = areas.iter().sum();
        let weights = areas.map(|area| area / whole);
        let least = weights[0].min(weights[1]).min(weights[2]);
        if whole > 0.0 && least > best.0 {
            best = (least, triangle, weights);
        }
    }
    let (least, triangle, mut weights) = best;
    if least < least_weight {
        weights = weights.map(|weight| weight.max(least_weight));
        let total: f64 = weights.iter().sum();
        weights = weights.map(|weight| weight / total);
    }
    let [a, b, c] = [0, 1, 2].map(|i| at_corner(numbers[triangle[i]].into()) * weights[i] as f32);
    a + b + c
}
