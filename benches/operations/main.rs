//! Every public operation, through each way of calling it.
//!
//! `cargo bench --bench operations -- nearest/` runs the rows that match, and builds only their
//! scenes. Unless its name says otherwise, a row has 100,000 uniform points with 12 bytes of data
//! and 24 neighbours each, and is called from outside the pool. It reports one query or one pass.

mod boxes;
#[cfg(feature = "bsp")]
mod bsp;
mod crowd;
mod frames;
mod passes;
mod queries;
mod suite;
mod timing;
#[cfg(feature = "voxel")]
mod voxels;

fn main() {
    let suite = &mut suite::Suite(timing::criterion());
    queries::all(suite);
    passes::all(suite);
    boxes::all(suite);
    frames::all(suite);
    #[cfg(feature = "bsp")]
    bsp::all(suite);
    #[cfg(feature = "voxel")]
    voxels::all(suite);
    suite.0.final_summary();
}
