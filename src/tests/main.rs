//! Tests through the public API, against brute-force oracles.
mod octree;

#[cfg(feature = "voxel")]
mod voxel;
