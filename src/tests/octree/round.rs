//! Round items and rounded rays, against answers worked out by hand or in `f64`.

use fastrand::Rng;
use hecs_spatial::glam::{DVec3, Vec3, vec3};
use hecs_spatial::{Aabb, Interest, Item, Ray, Sphere};
use scenes::Tree;

use crate::stress::seeds;

pub fn tree_of(wrap: Option<Aabb>, items: &[Item]) -> Tree {
    let mut tree = Tree::new();
    tree.set_wrap(wrap);
    tree.rebuild_from(Vec::from_iter(
        (0..).zip(items).map(|(id, item)| (id, item.data(id))),
    ));
    tree
}

#[test]
fn distances_go_by_the_surface() {
    let capsule = Item::aabb([9.0, 0.0], [9.0, 4.0])
        .rounded(0.25)
        .rounded(0.75);
    let tree = tree_of(
        None,
        &[
            Item::sphere([0.0, 0.0], 5.0),
            Item::point([5.0, 6.5]),
            capsule,
        ],
    );
    let [ball, capsule] = [0, 2].map(|id| tree.get(id).unwrap());
    assert_eq!(
        (ball.radius(), ball.bounds()),
        (5.0, Aabb::new([-5.0; 3], [5.0; 3]))
    );
    assert_eq!(
        [ball.distance([6.0, 8.0]), ball.distance([1.0, 1.0])],
        [5.0, 0.0]
    );
    assert_eq!(
        [capsule.distance([12.0, 8.0]), capsule.distance([12.0, 1.0])],
        [4.0, 2.0]
    );
    // These are in the corner of the ball's bounds.
    assert_eq!(tree.nearest([4.9, 4.9], 9.0).unwrap().0.id(), 1);
    assert_eq!(tree.within(Aabb::new([4.0, 4.0], [5.0, 5.0])).count(), 0);
    assert_eq!(tree.within(Aabb::new([3.0, 4.0], [5.0, 5.0])).count(), 1);
    let mut interest = Interest::with_radii(1.0, 3.0);
    interest.update(&tree, [4.9, 4.9]);
    assert_eq!(interest.current(), []);
    interest.update(&tree, [4.0, 4.0]);
    assert_eq!(interest.current(), [0]);
}

#[test]
fn bad_radii_follow_the_contract() {
    let radii = [-1.0, f32::NAN, -0.0, f32::INFINITY, f32::NEG_INFINITY];
    let mut tree = tree_of(None, &radii.map(|radius| Item::sphere([1.0, 0.0], radius)));
    tree.insert(
        5,
        Item::aabb([0.0; 3], [1.0; 3])
            .rounded(-1.0)
            .rounded(2.0)
            .data(5),
    );
    assert_eq!(tree.skipped(), [0, 1, 4, 5]);
    assert_eq!(tree.get(3).unwrap().radius(), 1e18);
    assert_eq!(tree.within(Sphere::new([1e17, 0.0], 0.0)).count(), 1);
    assert!(tree.get(3).unwrap().distance([f32::NAN, 0.0]).is_nan());
    let ray = Ray::new([0.0, 0.0], [1.0, 0.0], 9.0);
    for bad in [-1.0, f32::NAN] {
        assert!(tree.raycast(ray.rounded(bad).rounded(2.0)).is_none());
        assert_eq!(ray.hit_rounded(Aabb::new([1.0; 3], [0.0; 3]), bad), None);
    }
    assert_eq!(tree.raycast(ray.rounded(f32::INFINITY)).unwrap().1, 0.0);
    assert_eq!(ray.rounded(0.0), ray);
}

#[test]
fn a_separation_pushes_two_items_just_apart() {
    for seed in seeds(2000) {
        let rng = &mut Rng::with_seed(seed);
        // On a coarse lattice, many coincide or are level on some axis.
        let flat = [Vec3::ONE, vec3(1.0, 1.0, 0.0), vec3(1.0, 0.0, 1.0)][rng.usize(..3)];
        let [a, b] = [(); 2].map(|()| {
            let [at, size] = [3.0, 3.0].map(|side| scenes::in_cube(rng, side).floor() * flat * 0.5);
            (
                at,
                size * f32::from(rng.u8(..2)),
                f32::from(rng.u8(..3)) * 0.5,
            )
        });
        let separate = |shift: Vec3| {
            let items = [(a, Vec3::ZERO), (b, shift)].map(|((at, size, radius), by)| {
                Item::aabb(at + by, at + by + size).rounded(radius)
            });
            let tree = tree_of(None, &items);
            let [a, b] = [0, 1].map(|id| tree.get(id).unwrap());
            let ((direction, gap), back) = (a.separation(b), b.separation(a));
            assert_eq!((-direction, gap), back, "seed {seed}");
            assert_eq!(tree.pairs(0.0).count() == 1, gap <= 0.0, "seed {seed}");
            (direction, gap)
        };
        let (direction, gap) = separate(Vec3::ZERO);
        assert!(
            direction.is_normalized() && direction * flat == direction,
            "seed {seed}"
        );
        let after = separate(direction * (0.125 - gap)).1;
        assert!(
            (after - 0.125).abs() < 1e-5,
            "seed {seed}: {gap}, then {after}"
        );
    }
}

/// The way from a box to a point.
fn offset([min, max]: [DVec3; 2], point: DVec3) -> DVec3 {
    point - point.clamp(min, max)
}

/// Where a convex function is least.
pub fn lowest(mut range: [f64; 2], height: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..70 {
        let third = (range[1] - range[0]) / 3.0;
        let (left, right) = (range[0] + third, range[1] - third);
        range = if height(left) <= height(right) {
            [range[0], right]
        } else {
            [left, range[1]]
        };
    }
    range[0]
}

#[test]
fn rounded_casts_stop_where_the_gap_closes() {
    let mut hits = 0;
    for seed in seeds(4000) {
        let rng = &mut Rng::with_seed(seed);
        let far = Vec3::splat([0.0, 0.0, 1e3][rng.usize(..3)]);
        let mut size = || (scenes::in_cube(rng, 2.0) - 1.0).max(Vec3::ZERO);
        let (core, half) = (
            Aabb::new(far, far + size() * 3.0),
            size() * (seed % 2) as f32,
        );
        let (radius, own) = (0.1 + rng.f32(), rng.f32() * (seed % 3 / 2) as f32);
        let (radius, own) = if seed % 5 == 0 {
            (0.0, radius)
        } else {
            (radius, own)
        };
        let origin = far + scenes::direction(rng) * 6.0;
        let along = far + scenes::direction(rng) * 2.0 - origin;
        let ray = Ray::new(origin, along, 20.0).sweeping(half).rounded(own);

        let grown = [
            core.min.as_dvec3() - half.as_dvec3(),
            core.max.as_dvec3() + half.as_dvec3(),
        ];
        let way = |t: f64| offset(grown, origin.as_dvec3() + ray.direction().as_dvec3() * t);
        let gap = |t: f64| way(t).length() - f64::from(radius + own);
        let (least, error) = (
            gap(lowest([0.0, 20.0], gap)),
            1e-4 + f64::from(far.x) * 1e-6,
        );
        let tree = tree_of(None, &[Item::aabb(core.min, core.max).rounded(radius)]);
        // As with the next tile of a floor, it may be slightly past a side that it never nears.
        let reach = (half + own) * (63.0 / 64.0) + radius - error as f32;
        let is_above = origin.cmpge(core.max + reach) & along.cmpge(Vec3::ZERO);
        let is_below = origin.cmple(core.min - reach) & along.cmple(Vec3::ZERO);
        match tree.raycast(ray) {
            _ if (-0.07..0.0).contains(&gap(0.0)) => (),
            None if (is_above | is_below).any() => (),
            None => assert!(least > -error && gap(0.0) > 0.0, "seed {seed}"),
            Some((_, distance)) if gap(0.0) < 0.0 => assert_eq!(distance, 0.0),
            Some((hit, distance)) => {
                let (t, normal) = (f64::from(distance), hit.normal(ray).as_dvec3());
                assert!(
                    gap(t).abs() < error && gap(t - 0.01) > gap(t),
                    "seed {seed}"
                );
                assert!(
                    normal.abs_diff_eq(way(t).normalize(), 20.0 * error),
                    "seed {seed}"
                );
                // It can slide on from there, or go back, but not go further in.
                let on = |step: Vec3| {
                    tree.raycast(
                        Ray::new(ray.at(distance), step, 1.0)
                            .sweeping(half)
                            .rounded(own),
                    )
                };
                if half.min_element() + own > 0.05 {
                    assert!(
                        on(-along).is_none() && on(-hit.normal(ray)).is_some(),
                        "seed {seed}"
                    );
                    assert!(
                        on(along.reject_from(hit.normal(ray))).is_none(),
                        "seed {seed}"
                    );
                }
                hits += 1;
            }
        }
    }
    assert!(hits > 1000, "{hits}");
}

#[test]
fn a_ray_hits_a_ball_from_inside_and_along_its_side() {
    let tree = tree_of(None, &[Item::sphere([5.0, 0.0], 2.0)]);
    let cast = |origin: [f32; 2]| {
        let ray = Ray::new(origin, [1.0, 0.0], 9.0);
        tree.raycast(ray)
            .map(|(hit, distance)| (distance, hit.normal(ray)))
    };
    assert_eq!(cast([0.0, 0.0]), Some((3.0, Vec3::NEG_X)));
    assert_eq!(cast([0.0, 2.0]), Some((5.0, Vec3::Y)));
    assert_eq!(cast([0.0, 2f32.next_up()]), None);
    assert_eq!(cast([5.0, -1.0]), Some((0.0, Vec3::NEG_Y)));
    assert_eq!(cast([5.0, 0.0]), Some((0.0, Vec3::NEG_X)));
    assert_eq!(cast([6.9, 1.9]), None);
}
