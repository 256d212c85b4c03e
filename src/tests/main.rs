//! Tests through the public API, against brute-force oracles.
#[cfg(feature = "bsp")]
mod bsp;
mod octree;

#[cfg(feature = "voxel")]
mod voxel;
