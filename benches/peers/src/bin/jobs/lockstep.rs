//! Races in which each frame builds on the last, so that every contestant must run them all.

use std::fmt::Debug;
use std::time::Instant;

/// Each contestant's time in each frame.
pub struct Lockstep(Vec<(&'static str, Vec<f64>)>);

impl Lockstep {
    pub fn new(names: impl IntoIterator<Item = &'static str>) -> Self {
        Self(names.into_iter().map(|name| (name, Vec::new())).collect())
    }

    /// Times `run(contestant, frame)` for a few frames of each in turn, so that none always starts
    /// on a rival's cache. They must agree on every frame's answer.
    pub fn run<F, A: PartialEq + Debug>(
        &mut self,
        frames: &[F],
        mut run: impl FnMut(usize, &F) -> A,
    ) {
        let mut expected = None;
        for (number, (name, times)) in self.0.iter_mut().enumerate() {
            let timed = frames.iter().map(|frame| {
                let start = Instant::now();
                let answer = run(number, frame);
                times.push(start.elapsed().as_secs_f64());
                answer
            });
            let answers: Vec<_> = timed.collect();
            match &expected {
                Some(expected) => assert_eq!(&answers, expected, "{name} disagrees"),
                None => expected = Some(answers),
            }
        }
    }

    /// Reports the mean of a frame's `operations`. A median would hide the frames that merge.
    pub fn report(&self, work: &str, operations: usize) {
        let mean = |times: &[f64]| times.iter().sum::<f64>() / (times.len() * operations) as f64;
        let means = self.0.iter().map(|(name, times)| (*name, mean(times)));
        peers::report(work, &Vec::from_iter(means));
    }

    /// One contestant's time in each frame.
    pub fn of(&self, contestant: usize) -> &[f64] {
        &self.0[contestant].1
    }
}
