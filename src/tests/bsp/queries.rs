//! Rays, sweeps, lines of sight and containment.

use fastrand::Rng;
use hecs_spatial::glam::{Vec3, vec3};
use hecs_spatial::{Aabb, Ray, slide};
use scenes::polygons::*;

use super::oracle::Sight;
use crate::stress::cases;

#[test]
fn a_ray_reports_what_it_hit() {
    let scene = vec![square(Vec3::Z * 5.0, 1.0), square(Vec3::Z * 2.0, 1.0)];
    let tree = build(&scene);
    let cast = |z, direction, reach| tree.raycast(Ray::new(vec3(0.5, 0.25, z), direction, reach));
    let (impact, distance) = cast(0.0, Vec3::Z * 7.0, 2.0).unwrap();
    assert_eq!(
        (*impact.data(), distance, impact.normal()),
        (1, 2.0, Vec3::NEG_Z)
    );
    assert_eq!(impact.interpolate(|i| scene[1][i]), vec3(0.5, 0.25, 2.0));
    assert_eq!(cast(9.0, Vec3::NEG_Z, 9.0).unwrap().0.normal(), Vec3::Z);
    assert_eq!(cast(2.0, Vec3::Z, 0.0).unwrap().1, 0.0);
    for miss in [
        cast(0.0, Vec3::Z, 1.999),
        cast(0.0, Vec3::ZERO, 9.0),
        cast(f32::NAN, Vec3::Z, 9.0),
        cast(2.0, Vec3::X, 9.0),
    ] {
        assert!(miss.is_none());
    }
}

#[test]
fn no_ray_slips_through_a_seam() {
    let mut rng = Rng::with_seed(1);
    let turn = rotation(&mut rng);
    let floor = (0..64)
        .map(|i| square(vec3((i / 8) as f32, (i % 8) as f32, 0.0), 0.5))
        .collect();
    let floor = build(&floor);
    for _ in 0..2000 {
        let seam = vec3(rng.u8(1..7).into(), rng.u8(1..7).into(), 0.0) + vec3(0.5, 0.5, 0.0);
        let origin = (point(&mut rng) + Vec3::Z * 2.0) * 1e4;
        assert!(
            floor
                .raycast(Ray::new(origin, seam - origin, f32::INFINITY))
                .is_some()
        );
    }
    for sphere in [globe(12), transformed(globe(12), |at| turn * at)] {
        let tree = build(&sphere);
        for edge in sphere.iter().flat_map(|corners| corners.windows(2)) {
            for (origin, target) in [
                (Vec3::ZERO, edge[0]),
                (point(&mut rng) * 0.3, edge[0].midpoint(edge[1])),
            ] {
                assert!(
                    tree.raycast(Ray::new(origin, target - origin, 2.0))
                        .is_some()
                );
                assert!(!tree.line_of_sight(origin, origin.lerp(target, 2.0)));
            }
        }
    }
}

#[test]
fn lines_of_sight_equal_brute_force() {
    let mut rng = Rng::with_seed(2);
    let mut outcomes = [0; 2];
    for _ in 0..cases(60) {
        let scene = any(&mut rng, 60);
        let tree = build(&scene);
        for _ in 0..30 {
            let (from, to) = (point(&mut rng) * 1.5, point(&mut rng) * 1.5);
            let (ray, length) = (Ray::new(from, to - from, 9.0), f64::from(from.distance(to)));
            let Some(layers) = Sight::new(ray, 1e-5).layers(&scene) else {
                continue;
            };
            let nearest = layers.last().map_or(f64::INFINITY, |layer| layer.0);
            if (nearest - length).abs() > 1e-3 {
                assert_eq!(
                    [tree.line_of_sight(from, to), tree.line_of_sight(to, from)],
                    [nearest > length; 2]
                );
                outcomes[usize::from(nearest > length)] += 1;
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100));
}

#[test]
fn a_surface_does_not_hide_a_point_on_it() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..200 {
        let turn = rotation(&mut rng);
        let tree = build(&transformed(vec![square(Vec3::Z, 2.0)], |at| turn * at));
        assert!(tree.line_of_sight(point(&mut rng) * 9.0, turn * point(&mut rng).with_z(1.0)));
        assert!(
            tree.line_of_sight(Vec3::ONE, Vec3::ONE) && !tree.line_of_sight(Vec3::ONE, Vec3::NAN)
        );
    }
}

#[test]
fn points_are_inside_overlapping_solids() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..cases(60) {
        let boxes: Vec<_> = (0..8)
            .map(|_| {
                (
                    (point(&mut rng) * 4.0).round(),
                    (point(&mut rng).abs() * 3.0).ceil(),
                )
            })
            .collect();
        let mut scene: Polygons = boxes
            .iter()
            .flat_map(|&(center, half)| cuboid(center, half))
            .collect();
        if rng.bool() {
            scene.iter_mut().for_each(|corners| corners.reverse());
        }
        let tree = build(&scene);
        for _ in 0..200 {
            // On the lattice, so that many lie right under an edge or a corner.
            let at = (point(&mut rng) * 12.0).round() / 2.0;
            let depths = boxes
                .iter()
                .map(|&(center, half)| (half - (at - center).abs()).min_element());
            let depth = depths.fold(f32::MIN, f32::max);
            assert!(depth == 0.0 || tree.contains(at) == (depth > 0.0), "{at}");
        }
    }
}

#[test]
fn a_reversed_solid_is_a_cavity() {
    let tree = build(&[globe(10), transformed(globe(6), |at| at * -0.5)].concat());
    let inside = [0.0, 0.7, -0.7, 1.1, -1.1, f32::NAN].map(|y| tree.contains(Vec3::Y * y));
    assert_eq!(inside, [false, true, true, false, false, false]);
}

#[test]
fn a_sweep_meets_a_box_of_polygons_where_it_meets_the_box() {
    let mut rng = Rng::with_seed(5);
    let mut hits = 0;
    for _ in 0..cases(1000) {
        let (center, half) = (point(&mut rng), point(&mut rng).abs() + 0.1);
        let (tree, bounds) = (
            build(&cuboid(center, half)),
            Aabb::new(center - half, center + half),
        );
        let origin = point(&mut rng).normalize() * 6.0;
        let ray = Ray::new(origin, point(&mut rng) * 2.0 - origin, 6.0)
            .sweeping(point(&mut rng).abs() * 0.5);
        match (tree.raycast(ray), ray.hit(bounds)) {
            (Some((impact, distance)), Some(expected)) => {
                assert!((distance - expected).abs() <= 1e-4 / ray.direction().abs().min_element());
                assert!(impact.normal().dot(ray.direction()) < 0.0);
                hits += 1;
            }
            (found, expected) => assert!(found.is_none() && expected.is_none()),
        }
    }
    assert!(hits > 200);
}

#[test]
fn a_sweep_passes_a_slanted_edge_that_its_bounds_would_hit() {
    let tree = build(&vec![vec![Vec3::ZERO, Vec3::X * 4.0, Vec3::Y * 4.0]]);
    let drop = |at: f32| {
        tree.raycast(Ray::new(vec3(at, at, 3.0), Vec3::NEG_Z, 9.0).sweeping(Vec3::splat(0.5)))
    };
    assert_eq!(
        drop(2.4).map(|(impact, distance)| (impact.normal(), distance)),
        Some((Vec3::Z, 2.5))
    );
    assert!(drop(2.6).is_none());
}

#[test]
fn a_sweep_slides_over_tiles_at_any_slope() {
    let mut rng = Rng::with_seed(6);
    for case in 0..200 {
        let turn = rotation(&mut rng).slerp(Default::default(), f32::from(case % 2 == 0));
        let tiles = (0..81).map(|i| square(vec3((i / 9 - 4) as f32, (i % 9 - 4) as f32, 0.0), 0.5));
        let tree = build(&transformed(tiles.collect(), |at| turn * at));
        let sweep =
            |from: Vec3, along: Vec3| Ray::new(from, turn * along, 3.0).sweeping(Vec3::splat(0.4));
        let fall = sweep(turn * Vec3::Z * 2.0, Vec3::NEG_Z);
        let (impact, distance) = tree.raycast(fall).unwrap();
        let rest = fall.at(distance);
        assert!(impact.normal().dot(turn * Vec3::Z) > 0.0);
        assert!(
            tree.raycast(sweep(rest, point(&mut rng).with_z(0.0)))
                .is_none(),
            "case {case}"
        );
        assert!(tree.raycast(sweep(rest, Vec3::Z)).is_none());
        assert!(tree.raycast(sweep(rest, Vec3::NEG_Z)).unwrap().1 < 1e-5);
    }
}

#[test]
fn a_filter_gives_what_a_tree_of_the_kept_polygons_would() {
    let (mut rng, mut hits) = (Rng::with_seed(7), 0);
    for _ in 0..cases(40) {
        let scene = any(&mut rng, 60);
        let (tree, kept) = (
            build(&scene),
            build(&scene.iter().step_by(2).cloned().collect()),
        );
        let even = tree.filter(|number| number % 2 == 0);
        for _ in 0..40 {
            let (from, to) = (point(&mut rng) * 1.5, point(&mut rng));
            let half = Vec3::splat(0.05 * f32::from(rng.bool()));
            let ray = Ray::new(from, to - from, 9.0).sweeping(half);
            let hit = even.raycast(ray);
            assert_eq!(
                hit.as_ref().map(|it| it.1),
                kept.raycast(ray).map(|it| it.1)
            );
            hits += usize::from(hit.inspect(|it| assert_eq!(it.0.data() % 2, 0)).is_some());
            assert_eq!(even.line_of_sight(from, to), kept.line_of_sight(from, to));
            let ends = [
                slide(even, from, half, to - from),
                slide(&kept, from, half, to - from),
            ];
            assert!(
                ends[0].position.abs_diff_eq(ends[1].position, 1e-3),
                "{ends:?}"
            );
        }
    }
    assert!(hits > 200);
}
