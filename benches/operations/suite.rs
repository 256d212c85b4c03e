//! The three shapes of a row. Each builds its scene only if the row is run.

use std::cell::{LazyCell, RefCell};
use std::fmt::Display;
use std::hint::black_box;
use std::ops::Deref;
use std::time::Duration;

use criterion::{Criterion, SamplingMode};

use crate::timing::time;

/// Queries cycle through this many places, too many for the branch predictor to learn.
pub const PROBES: usize = 1 << 14;

pub struct Suite(pub Criterion);

impl Suite {
    /// `rounds(n)` does the work `n` times and returns how long that took. `name` is `group/row`.
    pub fn custom(&mut self, name: impl Display, rounds: &mut dyn FnMut(u64) -> Duration) {
        let name = name.to_string();
        let (group, row) = name.split_once('/').expect("a name starts with its group");
        let mut warm = false;
        let mut group = self.0.benchmark_group(group);
        group.sampling_mode(SamplingMode::Flat);
        group.bench_function(row, |bencher| {
            // This builds the scene, which would otherwise skew criterion's choice of rounds.
            if !std::mem::replace(&mut warm, true) {
                rounds(2);
            }
            bencher.iter_custom(&mut *rounds);
        });
    }

    /// Work that only reads a scene, and gets the number of a probe.
    pub fn query<S, R>(
        &mut self,
        name: impl Display,
        scene: &impl Deref<Target = S>,
        mut work: impl FnMut(&S, usize) -> R,
    ) {
        let mut probe = 0;
        self.custom(name, &mut |rounds| {
            let scene = &**scene;
            time(|| {
                for _ in 0..rounds {
                    probe = (probe + 1) % PROBES;
                    black_box(work(scene, probe));
                }
            })
        });
    }

    /// Work that changes a scene of its own. `round` returns the time of the part that counts.
    pub fn changing<S>(
        &mut self,
        name: impl Display,
        build: impl FnOnce() -> S,
        mut round: impl FnMut(&mut S) -> Duration,
    ) {
        let scene = LazyCell::new(|| RefCell::new(build()));
        self.custom(name, &mut |rounds| {
            let scene = &mut *scene.borrow_mut();
            (0..rounds).map(|_| round(scene)).sum()
        });
    }
}
