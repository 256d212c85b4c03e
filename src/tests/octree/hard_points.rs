//! Point scenes and queries of the kinds that break spatial indexes.

use fastrand::Rng;
use hecs_spatial::glam::{Vec2, Vec3, Vec3A};
use hecs_spatial::{Aabb, Frustum, Item, Octree, Ray, Sphere};
use rayon::prelude::*;
use scenes::Tree;

use super::oracle::{self, Oracle};

const ANY: f32 = f32::INFINITY;

fn uniform(count: usize) -> Vec<Vec3> {
    scenes::uniform(&mut Rng::with_seed(count as u64), count)
}

fn check(positions: impl IntoIterator<Item = Vec3>) {
    oracle::check(&scenes::points(positions));
}

#[test]
fn empty_trees_answer_nothing() {
    let mut emptied = scenes::tree(&scenes::points(uniform(20_000)));
    emptied.rebuild_from([]);
    for tree in [Tree::new(), scenes::tree(&[]), emptied] {
        super::invariants::check(&tree, &[]);
        Oracle::new(&tree, &[], |_| true).check(&mut Rng::with_seed(0));
        assert!(tree.root().is_none() && tree.skipped().is_empty());
    }
}

#[test]
fn sizes_around_every_threshold() {
    for threshold in [1, 4, 8, 16, 32, 64, 128, 512, 1024, 4096, 16_384] {
        (threshold - 1..=threshold + 1).for_each(|count| check(uniform(count)));
    }
}

#[test]
fn lines_and_planes() {
    for axis in Vec3::AXES {
        check(uniform(3000).into_iter().map(|at| at * axis));
        check(
            uniform(3000)
                .into_iter()
                .map(|at| at * (Vec3::ONE - axis) + axis),
        );
    }
    check(uniform(3000).into_iter().map(|at| Vec3::splat(at.x)));
}

#[test]
fn two_piles_of_a_hundred_thousand() {
    let mut bodies = scenes::points((0..200_000).map(|i| Vec3::splat((i % 2) as f32)));
    Rng::with_seed(0).shuffle(&mut bodies);
    let tree = scenes::tree(&bodies);
    let ids: Vec<_> = tree.iter().map(|hit| hit.id()).collect();
    assert!(
        ids.iter()
            .copied()
            .eq((0..200_000).step_by(2).chain((1..200_000).step_by(2)))
    );

    // Either of these would take hours if it looked at every pair.
    let counts = tree.k_neighbors(8, ANY).map(|me, others| {
        others
            .filter(|&other| other != me && other.position() == me.position())
            .count()
    });
    assert!(counts.len() == 200_000 && counts.iter().all(|(_, &count)| count == 8));
    assert_eq!(
        tree.pairs(0.0)
            .next()
            .map(|(a, b)| a.position() == b.position()),
        Some(true)
    );
}

#[test]
fn coincident_items_are_each_others_nearest() {
    for k in [1, 8, 15, 30, 31, 64, 100] {
        let tree = scenes::tree(&scenes::points(vec![Vec3::ONE; k + 2]));
        let lists = tree
            .k_neighbors(k, 0.0)
            .map(|_, others| others.map(|other| other.id()).collect());
        let lists: Vec<(u32, std::collections::BTreeSet<u32>)> = lists.into_iter().collect();
        assert_eq!(lists.len(), k + 2);
        assert!(
            lists
                .iter()
                .all(|(me, others)| others.len() == k && !others.contains(me))
        );
    }
}

#[test]
fn an_outlier_is_found() {
    for (depth, count) in [(-1e10, 2000), (-1e18, 2000), (-1e18, 20_000)] {
        let fallen = Vec3::new(3.0, depth, 3.0);
        let bodies = scenes::points(uniform(count).into_iter().chain([fallen]));
        oracle::check(&bodies);
        let tree = scenes::tree(&bodies);
        let found: Vec<_> = tree
            .within(Sphere::new(fallen, 1.0))
            .map(|hit| hit.position())
            .collect();
        assert_eq!(found, [fallen]);
        assert_eq!(
            tree.nearest(fallen, ANY)
                .map(|(hit, d)| (hit.position(), d)),
            Some((fallen, 0.0))
        );
    }
}

#[test]
fn dense_towns_on_a_planet() {
    let towns = uniform(4);
    for count in [6000, 80_000] {
        check(
            (0..)
                .zip(uniform(count))
                .map(|(i, at)| towns[i % 4] * 4e6 + at * 8.0),
        );
    }
}

#[test]
fn a_hundred_thousand_points_at_every_scale_build_on_a_small_stack() {
    let mut rng = Rng::with_seed(0);
    let spread = |_| (0.5 + scenes::in_cube(&mut rng, 0.5)) * 2f32.powi(rng.i32(-120..=58));
    let bodies = scenes::points((0..100_000).map(spread));
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(128 << 10)
        .num_threads(2);
    let tree = pool.build().unwrap().install(|| scenes::tree(&bodies));
    tree.check_invariants();
    assert_eq!(tree.len(), 100_000);
}

#[test]
fn halving_spacing_fits_a_small_stack() {
    let steps = (-149..60).map(|power| (2f64).powi(power) as f32);
    let corners = |step: f32| {
        (1..8).map(move |c| Vec3::new((c & 1) as f32, (c >> 1 & 1) as f32, (c >> 2) as f32) * step)
    };
    let positions: Vec<_> = steps.flat_map(corners).collect();
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(384 << 10)
        .num_threads(2)
        .build()
        .unwrap();
    pool.install(|| {
        check(positions.iter().map(|at| *at * Vec3::X));
        check(positions.iter().copied());
        check(
            positions
                .iter()
                .flat_map(|&at| (0..40).map(move |i| at * (1.0 + i as f32 / 1000.0))),
        );
    });
}

#[test]
fn bad_positions_are_skipped_and_change_nothing_else() {
    for count in [100, 40_000] {
        let good = scenes::points(uniform(count));
        let bad = [f32::NAN, ANY, -ANY, 1.1e18, -f32::MAX];
        let mixed = good.iter().flat_map(|body| {
            let mut at = body.bounds.min;
            at[body.id as usize % 3] = bad[body.id as usize % 5];
            [
                (u32::MAX - body.id, Item::point(at).layers(7).data(0)),
                (body.id, body.item()),
            ]
        });
        let tree: Tree = mixed.collect();
        assert!(
            tree.skipped()
                .iter()
                .copied()
                .eq(u32::MAX - (count as u32 - 1)..=u32::MAX)
        );
        super::invariants::check(&tree, &good);
        assert!(
            tree.iter()
                .map(|hit| hit.id())
                .eq(scenes::tree(&good).iter().map(|hit| hit.id()))
        );
    }
}

#[test]
fn scaled_and_shifted_scenes() {
    for kind in &scenes::KINDS[..8] {
        let positions = scenes::positions(&mut Rng::with_seed(3), kind, 400);
        for (scale, shift) in [(1e-3, 0.0), (1e3, 0.0), (1.0, 1e5), (1.0, 1e7)] {
            check(positions.iter().map(|&at| at * scale + shift));
        }
    }
}

#[test]
fn a_lattice_includes_its_boundaries() {
    let range = || (-7..=7).map(|i| i as f32);
    let lattice =
        range().flat_map(|x| range().flat_map(move |y| range().map(move |z| Vec3::new(x, y, z))));
    let tree = scenes::tree(&scenes::points(lattice));
    assert_eq!(tree.within(Sphere::new(Vec3::ZERO, 1.0)).count(), 7);
    assert_eq!(tree.within(Sphere::new(Vec3::ONE, 5.0)).count(), 515);
    assert_eq!(
        tree.within(Aabb::new([-2.0, 0.0, 7.0], [2.0, 3.0, 1.0]))
            .count(),
        5 * 4 * 7
    );
    assert_eq!(tree.pairs(1.0).count(), 3 * 14 * 15 * 15);
}

#[test]
fn each_point_finds_itself_at_radius_zero() {
    for kind in scenes::KINDS {
        let bodies = scenes::points(scenes::positions(&mut Rng::with_seed(4), kind, 300));
        let tree = scenes::tree(&bodies);
        let oracle = Oracle::new(&tree, &bodies, |_| true);
        for body in &bodies {
            oracle.check_sphere(body.bounds.min, 0.0);
            assert!(
                tree.within(Sphere::new(body.bounds.min, 0.0))
                    .any(|hit| hit.id() == body.id)
            );
        }
    }
}

#[test]
fn a_returned_distance_finds_its_item_and_a_shorter_one_does_not() {
    let mut rng = Rng::with_seed(5);
    for (number, kind) in (0..).zip(scenes::KINDS) {
        let tree = scenes::tree(&scenes::points(scenes::positions(&mut rng, kind, 300)));
        let from = scenes::direction(&mut rng) * 0.5f32.powi(number * 7);
        for (hit, distance) in tree.k_nearest(from, usize::MAX, ANY) {
            assert_eq!(distance, from.distance(hit.position()));
            assert!(
                tree.within(Sphere::new(from, distance))
                    .any(|other| other == hit)
            );
            assert!(
                tree.within(Sphere::new(from, distance.next_down()))
                    .all(|other| other != hit)
            );
        }
    }
}

#[test]
fn a_ring_from_its_centre_and_from_far_away() {
    let bodies =
        scenes::points((0..3000).map(|i| (Vec2::from_angle(i as f32) * 100.0).extend(0.0)));
    let tree = scenes::tree(&bodies);
    let oracle = Oracle::new(&tree, &bodies, |_| true);
    for from in [
        Vec3::ZERO,
        Vec3::Z * 1e6,
        Vec3::X * 1e9,
        Vec3::splat(f32::MAX),
        Vec3::INFINITY,
    ] {
        for k in [1, 8, 100] {
            oracle.check_nearest(from, k, ANY);
        }
        for radius in [100.0, 1e9, f32::MAX, ANY] {
            oracle.check_sphere(from, radius);
        }
    }
}

#[test]
fn any_k_will_do() {
    let tree = scenes::tree(&scenes::points(uniform(100)));
    for (k, found) in [(0, 0), (101, 100), (usize::MAX, 100)] {
        assert_eq!(tree.k_nearest(Vec3::ZERO, k, ANY).len(), found);
        let counts = tree.k_neighbors(k, ANY).map(|_, others| others.len());
        assert!(counts.len() == 100 && counts.iter().all(|(_, &count)| count == found.min(99)));
    }
}

#[test]
fn bad_queries_find_nothing() {
    let tree = scenes::tree(&scenes::random(&mut Rng::with_seed(6), 500));
    let nan = Vec3::new(1.0, f32::NAN, 1.0);
    for (at, radius) in [
        (nan, ANY),
        (Vec3::ONE, f32::NAN),
        (Vec3::ONE, -1e-30),
        (Vec3::ONE, -ANY),
    ] {
        assert_eq!(tree.within(Sphere::new(at, radius)).count(), 0);
        assert_eq!(tree.nearest(at, radius), None);
        assert_eq!(
            tree.k_nearest(at, 5, radius).len() + tree.k_nearest(at, 50, radius).len(),
            0
        );
        assert_eq!(
            tree.raycast(Ray::new(at, Vec3::ONE, radius).sweeping(Vec3::INFINITY)),
            None
        );
    }
    for radius in [f32::NAN, -1.0] {
        assert_eq!(
            tree.pairs(radius).count() + tree.pairs_with(&tree, radius).count(),
            0
        );
        for pass in [tree.neighbors(radius), tree.k_neighbors(3, radius)] {
            assert!(
                pass.map(|_, others| others.len())
                    .into_iter()
                    .map(|item| item.1)
                    .eq([0; 500])
            );
        }
    }
    let everything = Ray::new(Vec3::ONE, Vec3::ONE, ANY).sweeping(Vec3::INFINITY);
    assert_eq!(tree.within(everything).count(), 500);
    for direction in [Vec3::ZERO, nan] {
        assert_eq!(
            tree.within(Ray::new(Vec3::ONE, direction, ANY).sweeping(Vec3::INFINITY))
                .count(),
            0
        );
    }
    assert_eq!(tree.within(everything.sweeping(nan)).count(), 0);
    assert_eq!(
        tree.within(Aabb::new(nan * ANY, Vec3::NEG_INFINITY))
            .count(),
        0
    );
    for value in [f32::NAN, 0.0, ANY] {
        assert_eq!(
            tree.within(Frustum::new(hecs_spatial::glam::Mat4::from_cols_array(
                &[value; 16]
            )))
            .count(),
            0
        );
    }
}

#[test]
fn the_filter_runs_inside_the_search() {
    let tree = scenes::tree(&scenes::points((0..500).map(|i| Vec3::X * i as f32)));
    let beyond = tree.filter(|hit| hit.id() >= 50);
    assert_eq!(
        beyond
            .nearest(Vec3::ZERO, ANY)
            .map(|(hit, d)| (hit.id(), d)),
        Some((50, 50.0))
    );
    assert!(
        beyond
            .k_nearest(Vec3::ZERO, 3, ANY)
            .map(|(hit, _)| hit.id())
            .eq([50, 51, 52])
    );
    let first = tree
        .k_neighbors(1, ANY)
        .filter(|me, other| other.id() > me.id() + 50);
    let first = first.map(|_, mut others| others.next().map(|other| other.id()));
    assert!(
        first
            .iter()
            .all(|(me, &other)| other == Some(me + 51).filter(|&id| id < 500))
    );
}

#[test]
fn masks_are_anded_and_no_mask_sees_every_item() {
    let tree: Octree<usize> = (0..8)
        .map(|bits| (bits as usize, Item::point([bits as f32, 0.0]).layers(bits)))
        .collect();
    assert_eq!(tree.iter().count(), 8);
    assert_eq!(tree.layers(u32::MAX).iter().count(), 7);
    assert!(
        tree.layers(0b011)
            .layers(0b110)
            .iter()
            .map(|hit| hit.id())
            .eq([2, 3, 6, 7])
    );
    assert_eq!(tree.layers(1).layers(2).nearest([0.0, 0.0], ANY), None);
}

#[test]
fn queries_nest_inside_parallel_passes() {
    let tree = scenes::tree(&scenes::points(uniform(3000)));
    let small = scenes::tree(&scenes::points(uniform(1100)));
    let pairs = small.pairs(0.7).count();
    tree.neighbors(1.0).for_each(|me, others| {
        assert_eq!(
            tree.within(Sphere::new(me.position(), 1.0)).count(),
            others.len() + 1
        );
        if me.id() % 300 == 0 {
            let mut copy = small.clone();
            copy.rebuild_from(
                small
                    .iter()
                    .map(|hit| (hit.id(), Item::point(hit.position()).data(0))),
            );
            let counts = copy.neighbors(0.7).map(|_, others| others.len());
            assert_eq!(counts.iter().map(|item| item.1).sum::<usize>(), 2 * pairs);
            assert_eq!(copy.pairs(0.7).into_par_iter().count(), pairs);
        }
    });
}

#[test]
fn any_point_type_will_do() {
    let items = [
        Item::point([1.0, 2.0]),
        Item::point((1.0, 2.0)),
        Item::point((1.0, 2.0, 0.0)),
        Item::point(Vec2::new(1.0, 2.0)),
        Item::point(Vec3A::new(1.0, 2.0, 0.0)),
    ];
    let tree: Octree<usize> = items.into_iter().enumerate().collect();
    assert!(
        tree.iter()
            .map(|hit| (hit.id(), hit.position()))
            .eq((0..5).map(|id| (id, Vec3::new(1.0, 2.0, 0.0))))
    );
}

#[test]
fn a_cube_of_points_comes_in_z_order() {
    let at = |key: u32| {
        let axis = |axis: u32| {
            (0..4)
                .map(|bit| (key >> (3 * bit + axis) & 1) << bit)
                .sum::<u32>() as f32
        };
        Vec3::new(axis(0), axis(1), axis(2))
    };
    let mut bodies = scenes::points((0..4096).map(at));
    Rng::with_seed(7).shuffle(&mut bodies);
    assert!(scenes::tree(&bodies).iter().map(|hit| hit.id()).eq(0..4096));
}
