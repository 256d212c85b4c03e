//! A spatial index for the hecs ECS.

#[cfg(feature = "bsp")]
pub mod bsp;
mod ecs;
mod morton;
mod octree;
#[cfg(feature = "portal")]
pub mod portal;
mod prefetch;
mod shape;
mod simd;
#[cfg(feature = "voxel")]
pub mod voxel;

pub use {glam, hecs};

pub use ecs::{Interest, WorldIndex};
pub use octree::{
    Cell, Filter, Hit, Item, KNearest, Neighborhoods, Neighbors, Octree, Pairs, ParPairs, PerItem,
    Select, Selection, Unfiltered, Within,
};
pub use shape::{Aabb, Frustum, Ray, Region, Sphere};
pub use simd::SimdLevel;
