//! The index, against one brute-force oracle over shared scenes.

mod allocation;
mod changes;
mod determinism;
mod golden;
mod hard_boxes;
mod hard_points;
mod interest;
mod invariants;
mod kernels;
mod oracle;
mod properties;
mod regions;
pub mod round;
mod teams;
mod threads;
mod views;
mod work;
mod world;
mod wrap;
