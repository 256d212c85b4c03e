#![doc = include_str!("../../docs/portals.md")]

mod block;
mod error;
mod level;
mod light;
mod lighting;
mod occupancy;
mod opening;
mod scene;
mod set;
mod shadow;
mod strays;
mod trace;
mod tracer;
mod visibility;

pub use bitvec;

pub use error::LevelError;
pub use level::{Level, PortalId, SectorId};
pub use light::Light;
pub use lighting::{ActiveLight, Lighting};
pub use scene::Scene;
pub use visibility::Visibility;

/// The relative error of a plane test in `f32`, with room to spare.
const ROUNDING: f32 = 8.0 * f32::EPSILON;
