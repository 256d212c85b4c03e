//! Seeded random scenes and queries. Set `CASES` for a longer run.

use fastrand::Rng;
use hecs_spatial::{Aabb, SimdLevel};
use scenes::Body;

use super::oracle::space::Space;
use super::oracle::{self, Oracle};
use crate::stress;

/// Runs `case` with each seed, and names the seed that fails.
pub fn for_each_seed(default: u64, case: impl Fn(&mut Rng, SimdLevel)) {
    let levels = SimdLevel::available();
    for seed in stress::seeds(default) {
        let run = || {
            case(
                &mut Rng::with_seed(seed),
                levels[seed as usize % levels.len()],
            )
        };
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run));
        assert!(outcome.is_ok(), "seed {seed} fails");
    }
    oracle::check_passes_left_out(5);
}

fn size(rng: &mut Rng) -> usize {
    let most = [40, 40, 300, 300, 300, 1500][rng.usize(..6)];
    rng.usize(..most)
}

#[test]
fn random_scenes_match_the_oracle() {
    for_each_seed(500, |rng, level| {
        let count = size(rng);
        oracle::check_at(&scenes::random(rng, count), level, rng);
    });
}

/// A scene that is round, or wraps, or both.
pub fn round_or_wrapped(rng: &mut Rng, count: usize) -> (Vec<Body>, Option<Aabb>) {
    let (mut bodies, kind) = (scenes::random(rng, count), rng.u8(..3));
    if kind != 0 {
        scenes::round(rng, &mut bodies);
    }
    let wrap = (kind != 1).then(|| scenes::wrap(rng, &bodies));
    (bodies, wrap)
}

#[test]
fn round_and_wrapped_scenes_match_the_oracle() {
    for_each_seed(300, |rng, level| {
        let count = size(rng);
        let (bodies, wrap) = round_or_wrapped(rng, count);
        oracle::check_wrapped(&bodies, wrap, level, rng);
    });
}

#[test]
fn two_unrelated_trees_match_the_oracle() {
    for_each_seed(200, |rng, level| {
        let mut scenes = [size(rng), size(rng)].map(|count| match rng.bool() {
            true => (scenes::random(rng, count), None),
            false => round_or_wrapped(rng, count),
        });
        // Items of one index must lie within a few hundred periods of the other's box.
        for (own, other) in [(0, 1), (1, 0)] {
            let trees = [own, other].map(|i| oracle::build(&scenes[i].0, scenes[i].1, level));
            let given = scenes[other].0.iter().map(|body| body.bounds.center());
            let mut centers = given.chain(trees[1].iter().map(|hit| hit.position()));
            let is_near = centers.all(|center| Space::of(&trees[0]).is_near(center));
            drop(centers);
            if !is_near {
                scenes[own].1 = None;
            }
        }
        let trees = scenes
            .each_ref()
            .map(|(bodies, wrap)| oracle::build(bodies, *wrap, level));
        let [a, b] =
            [0, 1].map(|i| Oracle::new(&trees[i], &scenes[i].0, |_| true).apart(&trees[i]));
        a.check_against(&b, rng);
    });
}

#[test]
fn large_scenes_of_every_kind_match_the_oracle() {
    let (mut rng, levels) = (Rng::with_seed(1), SimdLevel::available());
    for (kind, &level) in scenes::KINDS.iter().zip(levels.iter().cycle()) {
        let points = scenes::points(scenes::positions(&mut rng, kind, 20_000));
        oracle::check_at(&points, level, &mut rng);
        oracle::check_at(&scenes::random(&mut rng, 20_000), level, &mut rng);
    }
    for (seed, &level) in (0..6).zip(levels.iter().cycle()) {
        // Many leaves lie at a seam, and many more clear of it.
        let mut bodies = scenes::points(scenes::positions(&mut rng, scenes::KINDS[0], 20_000));
        bodies
            .iter_mut()
            .for_each(|body| body.radius = (seed % 3) as f32 * 0.3 * rng.f32());
        let wrap = scenes::tree(&bodies).bounds().filter(|_| seed != 1);
        oracle::check_wrapped(&bodies, wrap, level, &mut rng);
    }
    // Three of the ten kinds are piles, which have millions of pairs at any radius.
    oracle::check_passes_left_out(35);
}
