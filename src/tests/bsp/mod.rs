//! BSP trees against a depth buffer and brute-force rays.

mod building;
mod obj_files;
mod oracle;
mod order;
mod queries;
mod stress;
