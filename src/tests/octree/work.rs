//! Cost follows the output: these count the work that a query does, and time nothing.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::{Aabb, Ray, Region, Sphere};
use scenes::{Body, Tree};

/// Counts the boxes that a search tests.
pub struct Counted {
    sphere: Sphere,
    by_key: bool,
    pub tests: Cell<usize>,
}

impl Region for Counted {
    fn intersects(&self, bounds: &Aabb) -> bool {
        self.tests.set(self.tests.get() + 1);
        self.sphere.intersects(bounds)
    }
    fn contains(&self, bounds: &Aabb) -> bool {
        self.sphere.contains(bounds)
    }
    fn bounds(&self) -> Option<Aabb> {
        self.sphere.bounds().filter(|_| self.by_key)
    }
}

pub fn counted(at: Vec3, radius: f32, by_key: bool) -> Counted {
    Counted {
        sphere: Sphere::new(at, radius),
        by_key,
        tests: Cell::new(0),
    }
}

/// The mean number of tests to find what lies at a body's centre.
fn tests_per_query(bodies: &[Body], by_key: bool) -> usize {
    let tree = scenes::tree(bodies);
    let tests = bodies[..500].iter().map(|body| {
        let region = counted(body.bounds.center(), 0.0, by_key);
        assert!(tree.within(&region).count() > 0);
        region.tests.get()
    });
    tests.sum::<usize>() / 500
}

fn uniform() -> Vec<Vec3> {
    scenes::uniform(&mut Rng::with_seed(0), 40_000)
}

#[test]
fn entering_by_key_skips_the_top_of_the_tree() {
    let bodies = scenes::points(uniform());
    let (by_key, from_root) = (
        tests_per_query(&bodies, true),
        tests_per_query(&bodies, false),
    );
    assert!(
        by_key <= 16 + 32 && by_key + 12 < from_root,
        "{by_key} and {from_root}"
    );
}

#[test]
fn awkward_scenes_cost_no_more_than_scattered_points() {
    let usual = tests_per_query(&scenes::points(uniform()), true);
    let towns = scenes::uniform(&mut Rng::with_seed(1), 8);
    let scenes: [&dyn Fn(usize, Vec3) -> Vec3; 5] = [
        &|_, at| at * Vec3::X,
        &|_, at| at.with_y(7.0),
        &|i, at| if i == 999 { Vec3::splat(-1e18) } else { at },
        &|i, at| towns[i % 8] * 3e6 + at * 20.0,
        &|i, at| at * 10f32.powi(i as i32 % 12 - 6),
    ];
    for (number, place) in scenes.into_iter().enumerate() {
        let tests = tests_per_query(
            &scenes::points(
                uniform()
                    .into_iter()
                    .enumerate()
                    .map(|(i, at)| place(i, at)),
            ),
            true,
        );
        assert!(
            tests < usual * 3 / 2,
            "scene {number}: {tests} against {usual}"
        );
    }
}

#[test]
fn huge_boxes_do_not_widen_the_search_for_small_ones() {
    let small = || uniform().into_iter().map(|at| Aabb::new(at, at + 0.1));
    let huge = (1..=10).map(|i| Aabb::new([-1e18, -1.0, -1e3 * i as f32], [1e18, 0.0, 1e3]));
    let usual = tests_per_query(&scenes::boxes(small()), true);
    assert!(tests_per_query(&scenes::boxes(small().chain(huge)), true) <= usual + 11);
}

#[test]
fn long_thin_boxes_cost_few_more_tests_than_small_ones() {
    let usual = tests_per_query(
        &scenes::boxes(uniform().into_iter().map(|at| Aabb::new(at, at + 0.1))),
        true,
    );
    let rod = |i: usize| Vec3::AXES[i % 3] * 17.0 + 0.01;
    let sizes: [&dyn Fn(usize) -> Vec3; 3] = [
        &rod,
        &|i| {
            if i % 10 == 0 {
                rod(i)
            } else {
                Vec3::splat(0.1)
            }
        },
        &|_| Vec3::new(34.0, 1e-4, 34.0),
    ];
    for (number, size) in sizes.into_iter().enumerate() {
        let boxes = uniform()
            .into_iter()
            .enumerate()
            .map(|(i, at)| Aabb::new(at, at + size(i)));
        let tests = tests_per_query(&scenes::boxes(boxes), true);
        assert!(tests < 8 * usual, "scene {number}: {tests} against {usual}");
    }
}

#[test]
fn enclosed_subtrees_go_untested_and_early_exits_stop_early() {
    let tree = scenes::tree(&scenes::points(uniform()));
    let everything = counted(Vec3::ZERO, 1e3, true);
    assert_eq!(tree.within(&everything).count(), 40_000);
    assert!(everything.tests.get() <= 16);
    let half = counted(Vec3::ZERO, 34.0, true);
    assert!(tree.within(&half).next().is_some() && half.tests.get() < 1000);
}

#[test]
fn a_rare_layer_prunes_the_rest() {
    let mut bodies = scenes::points(uniform());
    bodies[..5].iter_mut().for_each(|body| body.layers = 2);
    let tree = scenes::tree(&bodies);
    let half = counted(Vec3::ZERO, 34.0, false);
    assert!(tree.layers(2).within(&half).count() <= 5 && half.tests.get() < 40);
}

/// Counts the calls that `run` makes to the filter that it is given.
fn filter_calls(run: impl FnOnce(&(dyn Fn() -> bool + Sync))) -> usize {
    let calls = AtomicUsize::new(0);
    run(&|| calls.fetch_add(1, Relaxed) < usize::MAX);
    calls.into_inner()
}

#[test]
fn movers_over_tiles_never_visit_tile_against_tile() {
    let tile = |i: i32| Vec3::new((i % 200) as f32, -1.0, (i / 200) as f32);
    let tiles = scenes::tree(&scenes::boxes(
        (0..40_000).map(|i| Aabb::new(tile(i), tile(i) + 1.0)),
    ));
    let movers: Tree = scenes::tree(&scenes::points(
        (0..5).map(|i| tile(i * 9001) + Vec3::new(0.5, 1.0, 0.5)),
    ));
    let calls = filter_calls(|call| {
        assert_eq!(tiles.filter(|_| call()).pairs_with(&movers, 0.0).count(), 5);
        assert_eq!(movers.pairs_with(tiles.filter(|_| call()), 0.0).count(), 5);
    });
    assert_eq!(calls, 10);
}

#[test]
fn nearest_searches_look_at_few_items() {
    let (pile, crowd) = (
        scenes::points(vec![Vec3::ONE; 40_000]),
        scenes::points(uniform()),
    );
    let turrets = scenes::tree(&crowd[..12]);
    for tree in [scenes::tree(&pile), scenes::tree(&crowd)] {
        let all = filter_calls(|call| {
            tree.k_neighbors(8, f32::INFINITY)
                .filter(|_, _| call())
                .for_each(|_, _| ())
        });
        assert!(all < 80 * 40_000, "{all}");
        let few = filter_calls(|call| {
            turrets
                .k_neighbors(8, f32::INFINITY)
                .among(tree.filter(|_| call()))
                .for_each(|_, _| ());
        });
        assert!(few < 100 * 12, "{few}");
    }
}

#[test]
fn each_exact_hit_shortens_the_ray() {
    let row = (0..5000).map(|i| Aabb::new([i as f32, 0.0, 0.0], [i as f32 + 0.9, 1.0, 1.0]));
    let tree = scenes::tree(&scenes::boxes(row));
    for (from, along) in [(-1.0, 1.0), (6000.0, -1.0), (2500.5, 1.0), (2500.5, -1.0)] {
        let (ray, mut asked) = (
            Ray::new([from, 0.5, 0.5], Vec3::X * along, f32::INFINITY),
            Vec::new(),
        );
        tree.raycast_with(ray, |hit| {
            asked.extend(ray.hit(hit.bounds()));
            asked.last().copied().filter(|_| asked.len() == 700)
        });
        assert!(asked.len() == 700 && asked.is_sorted());
    }
}

#[test]
fn pairs_with_a_rare_layer_start_from_it_on_either_side() {
    let mut bodies = scenes::points(uniform());
    bodies[..5].iter_mut().for_each(|body| body.layers = 2);
    let (tree, asked) = (scenes::tree(&bodies), AtomicUsize::new(0));
    let many = tree
        .layers(1)
        .filter(|_| asked.fetch_add(1, Relaxed) < usize::MAX);
    let found = many.pairs_with(tree.layers(2), 2.0).count();
    assert_eq!(tree.layers(2).pairs_with(many, 2.0).count(), found);
    assert!(found > 0 && asked.load(Relaxed) == 2 * found);
}
