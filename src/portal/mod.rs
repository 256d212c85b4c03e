#![doc = include_str!("../../docs/portals.md")]

// The level.
mod doorway;
mod error;
mod finder;
mod hull;
mod level;
mod light;
mod opening;
mod sector;
mod set;
mod space;

// Where rays go.
mod trace;
mod tracer;
mod window;

// The entities that they reach.
mod occupants;
mod reach;
mod shadow;
mod shine;
mod slots;
mod strays;

// The results.
mod lighting;
mod scene;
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
