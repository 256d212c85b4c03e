//! BSP trees against a depth buffer and brute-force rays.

mod building;
mod far;
mod machine;
mod obj_files;
mod oracle;
mod order;
mod queries;
mod stress;
