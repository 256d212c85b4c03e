//! The index, against one brute-force oracle over shared scenes.

mod allocation;
mod determinism;
mod hard_boxes;
mod hard_points;
mod interest;
mod invariants;
mod oracle;
mod properties;
mod views;
mod work;
mod world;
