//! Polygons for BSP trees.

use std::f32::consts::{PI, TAU};

use fastrand::Rng;
use hecs_spatial::bsp::BspTree;
use hecs_spatial::glam::{Quat, Vec3, vec3};

pub use crate::direction as point;

pub type Polygons = Vec<Vec<Vec3>>;

/// Each polygon's data is its position.
#[inline]
pub fn build(polygons: &Polygons) -> BspTree<usize> {
    BspTree::new(polygons.iter().cloned().zip(0..)).unwrap()
}

pub fn rotation(rng: &mut Rng) -> Quat {
    Quat::from_scaled_axis(point(rng) * PI)
}

pub fn transformed(polygons: Polygons, to: impl Fn(Vec3) -> Vec3) -> Polygons {
    (polygons.into_iter())
        .map(|corners| corners.into_iter().map(&to).collect())
        .collect()
}

/// A square in the plane z = `center.z`.
pub fn square(center: Vec3, half: f32) -> Vec<Vec3> {
    let corners = [(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)];
    corners
        .map(|(x, y)| center + vec3(x, y, 0.0) * half)
        .to_vec()
}

/// Wound anticlockwise from outside.
pub fn cuboid(center: Vec3, half: Vec3) -> Polygons {
    let face = |axis: usize, sign: f32| {
        let place = |at: Vec3| {
            Vec3::AXES[(axis + 1) % 3] * at.x * sign
                + Vec3::AXES[(axis + 2) % 3] * at.y
                + Vec3::AXES[axis] * sign
        };
        square(Vec3::ZERO, 1.0)
            .into_iter()
            .map(|at| center + place(at) * half)
            .collect()
    };
    (0..3)
        .flat_map(|axis| [face(axis, 1.0), face(axis, -1.0)])
        .collect()
}

/// A unit sphere of `2 * rings * rings` faces.
pub fn globe(rings: usize) -> Polygons {
    let at = |(ring, step): (usize, usize)| {
        let [down, around] = [ring, step % (2 * rings)].map(|i| i as f32 * PI / rings as f32);
        let radius = if ring == rings { 0.0 } else { down.sin() };
        vec3(radius * around.cos(), down.cos(), radius * around.sin())
    };
    let cells = (0..rings).flat_map(|i| (0..2 * rings).map(move |j| (i, j)));
    cells
        .map(|(i, j)| {
            [(i, j), (i, j + 1), (i + 1, j + 1), (i + 1, j)]
                .map(at)
                .to_vec()
        })
        .collect()
}

/// Regular polygons of 3 to 10 corners, at any angle.
pub fn shards(rng: &mut Rng, count: usize, radius: f32) -> Polygons {
    let mut shard = || {
        let (center, turn, corners) = (point(rng), rotation(rng), rng.usize(3..=10));
        let angles = (0..corners).map(|i| i as f32 * TAU / corners as f32);
        angles
            .map(|angle| center + turn * vec3(angle.cos(), angle.sin(), 0.0) * radius)
            .collect()
    };
    (0..count).map(|_| shard()).collect()
}

/// Boxes on a lattice, full of shared planes, edges and corners.
pub fn blocks(rng: &mut Rng, count: usize) -> Polygons {
    let mut block = || {
        cuboid(
            (point(rng) * 4.0).round() / 4.0,
            (point(rng).abs() * 2.0).ceil() / 4.0,
        )
    };
    (0..count).flat_map(|_| block()).collect()
}

/// Convex polygons of any of these kinds, around the cube from -1 to 1.
pub fn any(rng: &mut Rng, size: usize) -> Polygons {
    let (count, turn) = (rng.usize(1..=size), rotation(rng));
    match rng.u8(..5) {
        0 => shards(rng, count, 0.3),
        1 => shards(rng, count / 3 + 1, 1.0),
        2 => blocks(rng, count / 6 + 1),
        3 => transformed(blocks(rng, count / 6 + 1), |at| turn * at),
        _ => transformed(globe(count.isqrt() + 2), |at| turn * at),
    }
}
