//! The same frame on each memory layout, from sizes that fit in L1 to sizes that fit in no cache.
//!
//! `ENTITIES=100000,10000000 cargo bench --bench cache` chooses the sizes. See docs/cache.md.

mod layouts;
#[path = "../operations/timing.rs"]
mod timing;

use std::cell::LazyCell;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use hecs_spatial::SimdLevel;
use hecs_spatial::glam::Vec3;
use layouts::Stage;
use layouts::names::{BUILDS, LAYOUTS};
use scenes::Steering;

const SIZES: &str = "1000,3000,10000,30000,100000,300000,1000000";

fn main() -> anyhow::Result<()> {
    let criterion = &mut timing::criterion();
    for size in std::env::var("ENTITIES")
        .as_deref()
        .unwrap_or(SIZES)
        .split(',')
    {
        let count = size.trim().parse::<std::num::NonZeroUsize>();
        let count = anyhow::Context::context(count, "ENTITIES lists sizes, such as 1000,10000000")?;
        sweep(criterion, count.get());
    }
    criterion.final_summary();
    Ok(())
}

fn whole_frame(stage: &mut Stage) {
    stage.rebuild();
    stage.steer(usize::MAX);
}

fn first_answers(stage: &mut Stage) -> Vec<Vec3> {
    whole_frame(stage);
    let answers = stage.world.query_mut::<&Steering>().into_iter();
    answers.map(|steering| steering.0).collect()
}

fn sweep(criterion: &mut Criterion, count: usize) {
    let best = SimdLevel::detect();
    let expected = LazyCell::new(|| first_answers(&mut Stage::new("ours_pass", count, best)));
    let mut row = |group: &str, name: &str, layout: &str, level, threads, work: fn(&mut Stage)| {
        let mut group = criterion.benchmark_group(group);
        group.sampling_mode(SamplingMode::Flat);
        group.throughput(Throughput::Elements(count as u64));
        let mut ready = None;
        group.bench_function(BenchmarkId::new(name, count), |bencher| {
            let (stage, pool) = ready.get_or_insert_with(|| {
                let mut stage = Stage::new(layout, count, level);
                assert!(
                    first_answers(&mut stage) == *expected,
                    "{name} gave other answers"
                );
                (stage, timing::pool(threads))
            });
            bencher.iter_custom(|rounds| {
                let round = |_| {
                    stage.step();
                    timing::time(|| work(stage))
                };
                pool.install(|| (0..rounds).map(round).sum())
            });
        });
    };
    let threads = rayon::current_num_threads();
    for layout in LAYOUTS {
        row("layouts", layout, layout, best, threads, whole_frame);
    }
    for layout in BUILDS {
        row("builds", layout, layout, best, threads, Stage::rebuild);
    }
    for level in SimdLevel::available().into_iter().skip(1) {
        row(
            "vectors",
            &level.to_string(),
            "ours_pass",
            level,
            threads,
            whole_frame,
        );
    }
    row("threads", "one", "ours_pass", best, 1, whole_frame);
}
