//! `slide`, and the loop of sweeps that it replaces, on boxes, voxels and meshes.

mod cases;
mod judge;
mod levels;
mod round;
mod sweeps;
mod walkers;

use hecs_spatial::glam::{Vec3, vec3};

/// The half extents of a person.
const HALF: Vec3 = vec3(0.4, 0.9, 0.4);
