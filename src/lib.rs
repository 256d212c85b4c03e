//! A spatial index for the hecs ECS.

mod morton;
mod shape;
mod simd;

pub use {glam, hecs};

pub use shape::{Aabb, Frustum, Ray, Region, Sphere};
