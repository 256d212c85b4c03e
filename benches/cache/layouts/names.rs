//! What the timings, the cache simulation and the charts must agree on.

#![allow(dead_code, reason = "each program uses some of these")]

/// See docs/cache.md.
pub const LAYOUTS: [&str; 7] = [
    "pointer_spawn_order",
    "pointer_tree_order",
    "scalar_indexed",
    "scalar_sorted",
    "ours_random_order",
    "ours_z_order",
    "ours_pass",
];

/// The other layouts are rebuilt as the one before them is.
pub const BUILDS: [&str; 4] = [
    "pointer_spawn_order",
    "scalar_indexed",
    "scalar_sorted",
    "ours_random_order",
];

pub const SIMULATED_SIZES: [usize; 2] = [100_000, 1_000_000];

/// Simulation is slow, so only the first entities in a layout's order ask. A pass cannot stop.
pub fn simulated_queries(layout: &str, count: usize) -> usize {
    if layout == "ours_pass" {
        count
    } else {
        count.min(50_000)
    }
}
