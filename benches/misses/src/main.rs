//! Counts instructions and simulated cache misses for the layouts of the `cache` benchmark.
//!
//! `cargo misses` runs it, and `cargo charts` prints the totals per item. See docs/cache.md.

#[path = "../../cache/layouts/mod.rs"]
mod layouts;

use gungraun::{
    Callgrind, LibraryBenchmarkConfig, library_benchmark, library_benchmark_group, main,
};
use hecs_spatial::SimdLevel;
use layouts::{Stage, names};

type Case = (&'static str, usize);

fn cases(layout: &'static str) -> [Case; 2] {
    names::SIMULATED_SIZES.map(|count| (layout, count))
}

fn built((layout, count): Case) -> (Stage, usize) {
    // Callgrind counts only the thread that enters the benchmark, so all work must stay on it.
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread();
    pool.build_global()
        .expect("each case has a process of its own");
    let mut stage = Stage::new(layout, count, SimdLevel::detect());
    stage.rebuild();
    (stage, names::simulated_queries(layout, count))
}

fn moved(case: Case) -> Stage {
    let (mut stage, _) = built(case);
    stage.step();
    stage
}

// Each returns its stage, so that dropping it is not counted.
#[library_benchmark]
#[benches::pointer_spawn_order(iter = cases("pointer_spawn_order"), setup = moved)]
#[benches::scalar_indexed(iter = cases("scalar_indexed"), setup = moved)]
#[benches::scalar_sorted(iter = cases("scalar_sorted"), setup = moved)]
#[benches::ours_random_order(iter = cases("ours_random_order"), setup = moved)]
fn rebuild(mut stage: Stage) -> Stage {
    stage.rebuild();
    stage
}

#[library_benchmark]
#[benches::pointer_spawn_order(iter = cases("pointer_spawn_order"), setup = built)]
#[benches::pointer_tree_order(iter = cases("pointer_tree_order"), setup = built)]
#[benches::scalar_indexed(iter = cases("scalar_indexed"), setup = built)]
#[benches::scalar_sorted(iter = cases("scalar_sorted"), setup = built)]
#[benches::ours_random_order(iter = cases("ours_random_order"), setup = built)]
#[benches::ours_z_order(iter = cases("ours_z_order"), setup = built)]
#[benches::ours_pass(iter = cases("ours_pass"), setup = built)]
fn query((mut stage, queries): (Stage, usize)) -> Stage {
    stage.steer(queries);
    stage
}

library_benchmark_group!(name = frame, benchmarks = [rebuild, query]);

main!(
    config = LibraryBenchmarkConfig::default().tool(Callgrind::with_args([
        "--cache-sim=yes",
        "--I1=32768,8,64",
        "--D1=32768,8,64",
        "--LL=8388608,16,64",
    ])),
    library_benchmark_groups = frame
);
