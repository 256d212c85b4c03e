//! Tests through the public API, against brute-force oracles.

#[cfg(feature = "bsp")]
mod bsp;
mod octree;
#[cfg(feature = "portal")]
mod portal;
mod stress;
#[cfg(feature = "voxel")]
mod voxel;
