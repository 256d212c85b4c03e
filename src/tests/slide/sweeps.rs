//! Single sweeps and rays at the edges of their contract.

use fastrand::Rng;
use hecs_spatial::glam::{IVec3, Vec3, ivec3, vec3};
use hecs_spatial::{Aabb, Item, Octree, Ray};
use scenes::polygons::{point, rotation};

use super::HALF;
use super::levels::{Plan, floor, lattice};

fn sweep(at: Vec3, step: Vec3) -> Ray {
    Ray::new(at, step, step.length()).sweeping(HALF)
}

/// Layers of unit cubes whose face towards `up` is the plane through the origin, in each kind.
fn slabs(up: Vec3) -> [Plan; 3] {
    let is_inside = |at: &IVec3| (-2.0..0.0).contains(&(at.as_vec3() + 0.5).dot(up));
    Plan::cubes(lattice(IVec3::splat(-4), IVec3::splat(3)).filter(is_inside))
}

fn six_ways() -> impl Iterator<Item = Vec3> {
    Vec3::AXES
        .into_iter()
        .flat_map(|axis| [axis, Vec3::ZERO - axis])
}

#[test]
fn a_box_that_is_slightly_inside_may_move_out_or_along() {
    let mut rng = Rng::with_seed(1);
    for up in six_ways() {
        for level in slabs(up).map(|plan| plan.build()) {
            for depth in [0.0, 1e-6, 1e-4, 1e-3, 5e-3].repeat(20) {
                // Often with a side exactly on a seam.
                let beside = if rng.bool() { point(&mut rng) } else { HALF };
                let at = beside.reject_from(up) + up * (up.abs().dot(HALF) - depth);
                let along = point(&mut rng).reject_from(up) * 2.0;
                assert_eq!(level.raycast(sweep(at, along)), None, "{at}");
                assert_eq!(level.raycast(sweep(at, along + up * rng.f32())), None);
                let (distance, normal) = level
                    .raycast(sweep(at, along - up * (0.05 + rng.f32())))
                    .unwrap();
                assert!(
                    distance < 1e-5 && normal == up,
                    "{at}: {distance}, {normal}"
                );
            }
        }
    }
}

#[test]
fn a_box_that_is_slightly_inside_a_slope_may_move_out_or_along() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..100 {
        let turn = rotation(&mut rng);
        let (level, up) = (
            Plan::mesh(floor(&mut rng)).turned(turn).build(),
            turn * Vec3::Y,
        );
        for depth in [0.0, 1e-6, 1e-4, 5e-3] {
            let at = turn * point(&mut rng).with_y(0.0) + up * (up.abs().dot(HALF) - depth);
            let along = turn * point(&mut rng).with_y(0.0) * 3.0;
            assert_eq!(level.raycast(sweep(at, along)), None);
            assert_eq!(level.raycast(sweep(at, along + up)), None);
            let (distance, normal) = level.raycast(sweep(at, along - up)).unwrap();
            assert!(
                distance < 1e-3 && normal.abs_diff_eq(up, 1e-4),
                "{distance}, {normal}"
            );
        }
    }
}

#[test]
fn a_sweep_from_deep_inside_hits_at_once_and_a_loop_of_them_ends() {
    let mut rng = Rng::with_seed(3);
    for level in slabs(Vec3::Y).map(|plan| plan.build()) {
        for _ in 0..200 {
            let at = point(&mut rng).with_y(HALF.y - 0.05 - rng.f32());
            let step = rng
                .choice([Vec3::Y, Vec3::X, point(&mut rng.clone())])
                .unwrap();
            let (distance, normal) = level.raycast(sweep(at, step)).unwrap();
            assert!(distance == 0.0 && normal.dot(step) < 0.0);
            assert!(level.sweep_along(at, HALF, step).0.abs_diff_eq(at, 1e-6));
        }
    }
}

#[test]
fn a_sweep_of_no_length_hits_nothing() {
    for level in slabs(Vec3::Y).map(|plan| plan.build()) {
        for direction in [Vec3::ZERO, Vec3::NEG_Y] {
            assert_eq!(
                level.raycast(Ray::new(Vec3::ZERO, direction, 0.0).sweeping(HALF)),
                None
            );
        }
    }
}

#[test]
fn a_ray_or_a_sweep_into_a_seam_meets_the_face() {
    let diagonals = lattice(IVec3::NEG_ONE, IVec3::ONE).map(|it| it.as_vec3());
    let diagonals: Vec<_> = diagonals.collect();
    for up in six_ways() {
        for level in slabs(up).map(|plan| plan.build()) {
            for &direction in diagonals.iter().filter(|it| it.dot(up) < 0.0) {
                for (back, half) in [
                    (0.0, 0.0),
                    (0.5, 0.0),
                    (3.0, 0.0),
                    (0.0, 0.5),
                    (1.0, 0.5),
                    (2.0, 0.25),
                ] {
                    // Its leading corner arrives exactly where four cubes meet.
                    let ray = Ray::new(direction * -(back + half), direction, 9.0);
                    let (distance, normal) = level.raycast(ray.sweeping([half; 3])).unwrap();
                    assert!((distance - back * direction.length()).abs() < 1e-5);
                    assert_eq!(normal, up, "along {direction} from {back}, {half} wide");
                }
            }
        }
    }
}

#[test]
fn a_filtered_ray_into_a_seam_meets_the_face() {
    let tiles = lattice(ivec3(-20, 0, -20), ivec3(19, 0, 19)).map(|at| at.as_vec3());
    let level: Octree<usize> = tiles
        .map(|at| Item::aabb(at, at + 1.0))
        .enumerate()
        .collect();
    for way in [Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z] {
        let ray = Ray::new(vec3(0.5, 1.5, 0.5), way - Vec3::Y, 9.0);
        let (hit, _) = level.filter(|_| true).raycast(ray).unwrap();
        assert_eq!(
            (hit.position(), ray.normal(hit.bounds())),
            (Vec3::splat(0.5), Vec3::Y)
        );
    }
}

#[test]
fn a_sweep_into_a_pile_of_equal_boxes_looks_at_few() {
    let bounds = Aabb::new(Vec3::ZERO, Vec3::ONE);
    let pile: Octree<usize> = (0..20_000)
        .map(|id| (id, Item::aabb(bounds.min, bounds.max)))
        .collect();
    for (from, half) in [
        (vec3(-3.0, 0.4, 0.3), 0.2),
        (Vec3::splat(-3.0), 0.2),
        (Vec3::splat(-3.0), 0.0),
    ] {
        let (ray, mut asked) = (Ray::new(from, 0.5 - from, 9.0).sweeping([half; 3]), 0);
        let first = pile.raycast_with(ray, |hit| {
            asked += 1;
            ray.hit(hit.bounds())
        });
        assert_eq!((first.map(|first| first.1), asked), (ray.hit(bounds), 1));
    }
}
