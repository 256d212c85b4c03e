//! What the races share: their timing, their inputs, their arithmetic, and the hand-written grid.

mod arrays;
mod clouds;
mod grid;
mod race;
mod vectors;
pub mod work;

pub use arrays::*;
pub use clouds::{Cloud, Clouds};
pub use grid::{Build, Grid};
pub use race::{Entry, Race, Rows, is_chosen, record_as, report};
pub use vectors::Vectors;
