//! What the hand-written side of a job is made of. Each part comes in plain Rust and in explicit
//! vectors of 16, and both run the same arithmetic.

mod lists;
mod math;
mod sweep;

use fearless_simd::Level;
use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::World;
use peers::{Build, Cloud, Grid};

pub use lists::{Lists, State};
pub use math::{Real, Terms, Vector};
pub use sweep::{Columns, Sweep, places};

use crate::Step;

/// A task's share of the particles.
const TASK: usize = 1024;

#[derive(Clone, Copy)]
pub enum Style {
    Plain,
    Vectors(Level),
}

/// A step in each style, or none if the cloud is too sparse for a dense grid.
pub fn steps<const D: usize, S>(
    cloud: &Cloud,
    radius: f32,
    step: impl Fn(Grid<D>, Style) -> S,
) -> Vec<Step>
where
    S: FnMut(&World) + 'static,
{
    let build = match cloud.points.len() {
        ..50_000 => Build::Serial,
        _ => Build::Parallel,
    };
    let entry = |(name, style)| {
        let grid = Grid::new(build, radius, cloud.extent())?;
        Some((name, Box::new(step(grid, style)) as _))
    };
    let styles = [
        ("grid", Style::Plain),
        ("SIMD grid", Style::Vectors(Level::new())),
    ];
    styles.into_iter().filter_map(entry).collect()
}

/// The inverse of [`peers::coordinates`].
#[inline]
pub fn to_vec3<const D: usize>(coordinates: [f32; D]) -> Vec3 {
    peers::offset(&[0.0; D], &coordinates)
}
