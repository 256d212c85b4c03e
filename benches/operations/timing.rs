//! Short criterion runs, for benchmarks with many rows.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The command line overrides these settings.
pub fn criterion() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(300))
        .nresamples(2000)
        .configure_from_args()
}

pub fn time<R>(work: impl FnOnce() -> R) -> Duration {
    let start = Instant::now();
    black_box(work());
    start.elapsed()
}

pub fn pool(threads: usize) -> ThreadPool {
    let builder = ThreadPoolBuilder::new().num_threads(threads);
    builder.build().expect("threads can be started")
}
