//! The seeded scenes that the tests, fuzzers, benchmarks and examples share.
//!
//! Functions that build an index are `#[inline]`, so that they use their caller's copy of the
//! builder. A copy in this crate would slow every build of the tests.

mod bodies;
#[cfg(feature = "portal")]
pub mod building;
#[cfg(feature = "bsp")]
pub mod obj;
#[cfg(feature = "bsp")]
pub mod polygons;
mod positions;
pub mod voxels;
mod worlds;

pub use bodies::*;
pub use positions::*;
pub use worlds::*;
