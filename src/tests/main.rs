//! Tests through the public API, against brute-force oracles.

#[cfg(feature = "bsp")]
mod bsp;
mod octree;
#[cfg(feature = "portal")]
mod portal;
#[cfg(all(feature = "bsp", feature = "voxel"))]
mod slide;
mod stress;
#[cfg(feature = "voxel")]
mod voxel;
