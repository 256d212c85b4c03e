//! Balls and capsules that sweep through levels, and boxes that slide among round items and seams.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use hecs_spatial::glam::{BVec3, DVec3, IVec3, Quat, Vec3, ivec3, vec3};
use hecs_spatial::{Aabb, Item, Ray, slide};
use rayon::prelude::*;
use scenes::polygons::{point, rotation};

use super::HALF;
use super::levels::{KINDS, Level, Plan, lattice, slope, yaw};
use crate::octree::round::{lowest, tree_of};
use crate::stress::{extreme, seeds};

/// The half extents of a box, and the radius that it is grown by.
type Body = (Vec3, f32);

const BODIES: [Body; 3] = [
    (Vec3::ZERO, 0.4),
    (vec3(0.0, 0.5, 0.0), 0.4),
    (vec3(0.2, 0.5, 0.1), 0.2),
];

fn sweep((half, radius): Body, at: Vec3, step: Vec3) -> Ray {
    Ray::new(at, step, step.length())
        .sweeping(half)
        .rounded(radius)
}

/// The loop that a user would write.
fn glide(level: &Level, body: Body, mut at: Vec3, mut step: Vec3) -> Vec3 {
    for _ in 0..32 {
        let sweep = sweep(body, at, step);
        let Some((distance, normal)) = level.raycast(sweep) else {
            return at + step;
        };
        at = sweep.at(distance);
        step = (step - sweep.direction() * distance).reject_from(normal);
    }
    at
}

/// The gap to a triangle, by a search over both of its coordinates.
fn gap_to_triangle((half, radius): Body, at: DVec3, [a, b, c]: [DVec3; 3]) -> f64 {
    let gap = |u: f64, v: f64| {
        ((a.lerp(b.lerp(c, v), u) - at).abs() - half.as_dvec3())
            .max(DVec3::ZERO)
            .length()
    };
    let across = |u: f64| gap(u, lowest([0.0, 1.0], |v| gap(u, v)));
    across(lowest([0.0, 1.0], across)) - f64::from(radius)
}

#[test]
fn a_round_sweep_stops_where_it_touches_a_triangle() {
    let hits = seeds(240)
        .collect::<Vec<_>>()
        .into_par_iter()
        .filter(|&seed| {
            let (rng, body) = (&mut Rng::with_seed(seed), BODIES[seed as usize % 3]);
            let corners = [(); 3].map(|()| point(rng) * 2.0);
            let origin = point(rng).normalize() * 6.0;
            let ray = sweep(body, origin, (point(rng) * 1.5 - origin) * 2.0);
            let at = |t: f64| origin.as_dvec3() + ray.direction().as_dvec3() * t;
            let gap = |t: f64| gap_to_triangle(body, at(t), corners.map(Vec3::as_dvec3));
            let hit = Plan::mesh(vec![corners.to_vec()]).build().raycast(ray);
            let Some((distance, normal)) = hit else {
                assert!(
                    (0..24).all(|half_units| gap(f64::from(half_units) * 0.4) > -1e-4),
                    "seed {seed}"
                );
                return false;
            };
            let t = f64::from(distance);
            assert!(gap(t).abs() < 1e-5 && gap(t - 0.01) > gap(t), "seed {seed}");
            let backed = gap_to_triangle(
                body,
                at(t) + normal.as_dvec3() * 0.1,
                corners.map(Vec3::as_dvec3),
            );
            assert!((backed - 0.1).abs() < 1e-3, "seed {seed}: {backed}");
            true
        });
    assert!(hits.count() > 80);
}

#[test]
fn a_round_body_rolls_over_seams_and_stops_at_a_wall_in_each_kind_of_level() {
    let floor = lattice(ivec3(-6, -1, -2), ivec3(6, -1, 2));
    let cubes = Vec::from_iter(floor.chain(lattice(ivec3(6, 0, -2), ivec3(6, 2, 2))));
    for far in [IVec3::ZERO, ivec3(1000, -300, 700)] {
        for level in Plan::cubes(cubes.iter().map(|at| at + far)).map(|plan| plan.build()) {
            for (body, sunk) in BODIES.into_iter().zip([0.0, 0.004, 0.0]) {
                let start = far.as_vec3() + vec3(-5.0, body.0.y + body.1 - sunk, 0.0);
                let end = (0..150).fold(start, |at, _| {
                    glide(&level, body, at, vec3(0.1, -0.05, 0.005))
                });
                let expected = start + vec3(11.0 - body.0.x - body.1, 0.0, 0.75);
                assert!(
                    end.abs_diff_eq(expected, 0.02),
                    "{body:?}: {end}, not {expected}"
                );
                let buried = sweep(body, start - Vec3::Y * 0.1, Vec3::Y);
                assert_eq!(level.raycast(buried).map(|hit| hit.0), Some(0.0));
            }
        }
    }
}

#[test]
fn a_round_body_never_sinks_into_a_slope() {
    seeds(24)
        .collect::<Vec<_>>()
        .into_par_iter()
        .for_each(|seed| {
            let (rng, body) = (&mut Rng::with_seed(seed), BODIES[seed as usize % 3]);
            let shift = Vec3::splat(rng.choice([0.0, 100.0, 1000.0]).unwrap());
            let turn = yaw(rng) * Quat::from_rotation_z(0.02 + rng.f32());
            let (level, up) = (slope(rng, turn, shift), turn * Vec3::Y);
            let along = turn * yaw(rng) * Vec3::X * (0.01 + rng.f32() * 0.05);
            let step = along - up * rng.choice([0.0, 0.001, 0.05]).unwrap();
            let start = shift + up * (up.abs().dot(body.0) + body.1);
            let end = (0..1200).fold(start, |at, _| glide(&level, body, at, step));
            assert!(
                end.abs_diff_eq(start + along * 1200.0, 0.3),
                "seed {seed}: {end}"
            );
            assert!((end - start).dot(up) > -0.02, "seed {seed}");
        });
}

/// From deep inside anything, a sweep hits at once whichever way it goes.
#[test]
fn round_walkers_are_never_buried() {
    let walks = Vec::from_iter(seeds(3).flat_map(|seed| KINDS.map(|kind| (seed, kind))));
    walks
        .into_par_iter()
        .filter(|walk| walk.1.0 != "mixed")
        .for_each(|(seed, (name, kind))| {
            let (rng, body) = (&mut Rng::with_seed(seed), BODIES[seed as usize % 3]);
            let plan = kind(rng).moved(Vec3::splat(rng.choice([0.0, 1e3]).unwrap()));
            let level = plan.build();
            let is_free = |at: Vec3| {
                let mut ways = Vec3::AXES.into_iter().flat_map(|way| [way, -way]);
                ways.any(|way| {
                    level
                        .raycast(sweep(body, at, way * 0.01))
                        .is_none_or(|hit| hit.0 > 0.0 || hit.1 != -way)
                })
            };
            let (mut at, mut step) = (
                level.slide(plan.starts[0], HALF, Vec3::ZERO).position,
                Vec3::ZERO,
            );
            for frame in 0..if is_free(at) { 600 } else { 0 } {
                if frame % 40 == 0 {
                    step = yaw(rng) * vec3(0.1, -0.05, 0.0);
                }
                let from = std::mem::replace(&mut at, Vec3::NAN);
                at = glide(&level, body, from, step);
                assert!(
                    is_free(at) && at.distance(from) < 0.13,
                    "{name}, seed {seed}: {from:?} by {step:?}"
                );
            }
        });
}

#[test]
fn a_box_slides_among_round_items_by_their_surfaces() {
    let rests = seeds(24).collect::<Vec<_>>().into_par_iter().map(|seed| {
        let rng = &mut Rng::with_seed(seed);
        let far = Vec3::splat(rng.choice([0.0, 1e3]).unwrap());
        let mut shapes = vec![(
            Aabb::from_center(far - Vec3::Y * 2.0, vec3(99.0, 1.0, 99.0)),
            1.0,
        )];
        shapes.extend((0..30).map(|_| {
            let half = point(rng).max(Vec3::ZERO) * f32::from(rng.u8(..2));
            (
                Aabb::from_center(far + point(rng) * vec3(7.0, 1.0, 7.0), half),
                0.05 + rng.f32(),
            )
        }));
        let items = shapes
            .iter()
            .map(|&(core, radius)| Item::aabb(core.min, core.max).rounded(radius));
        let level = tree_of(None, &Vec::from_iter(items));
        let gap = |at: Vec3| {
            let body = Aabb::from_center(at, HALF);
            shapes
                .iter()
                .map(|(core, radius)| core.distance(body) - radius)
                .fold(f32::MAX, f32::min)
        };
        let error = 1e-4 + far.x * 4e-7;
        let (mut at, mut step, mut rests) = (far + Vec3::Y * 5.0, Vec3::ZERO, 0);
        for frame in 0..600 {
            if frame % 40 == 0 {
                step = yaw(rng) * vec3(0.1, -0.1, 0.0) - (at - far).with_y(0.0) * 0.01;
            }
            let moved = slide(&level, at, HALF, step);
            let (from, to) = (std::mem::replace(&mut at, moved.position), moved.position);
            let fault = format!("seed {seed}: {from:?} by {step:?} to {moved:?}");
            assert!(
                gap(to) > -error && to.distance(from) < step.length() + 30.0 * error,
                "{fault}"
            );
            let is_open = (0..=16).all(|i| gap(from + step * (i as f32 / 16.0)) > 0.01);
            assert!(!is_open || to.abs_diff_eq(from + step, error), "{fault}");
            if to == from {
                // At a stop, every way forwards must be shut.
                let mut ways = (0..20)
                    .map(|_| point(rng).normalize())
                    .filter(|way| way.dot(step.normalize()) > 0.3);
                assert!(
                    ways.all(|way| gap(to + way * 0.03) < 3.0 * error),
                    "{fault}"
                );
                rests += 1;
            }
        }
        rests
    });
    assert!(rests.sum::<usize>() > 100);
}

#[test]
fn a_box_is_pushed_out_of_a_ball_by_the_shortest_way() {
    let (level, rng) = (
        tree_of(None, &[Item::sphere(Vec3::ZERO, 5.0)]),
        &mut Rng::with_seed(1),
    );
    for depth in [0.01, 0.3, 3.0, 6.0].repeat(20) {
        let way = (rotation(rng) * Vec3::X).normalize();
        let at = slide(
            &level,
            way * (5.0 - depth) + HALF * way.signum(),
            HALF,
            Vec3::ZERO,
        )
        .position;
        let gap = (at.abs() - HALF).max(Vec3::ZERO).length() - 5.0;
        assert!(gap.abs() < 1e-3, "{depth} deep along {way}: {at}");
        assert!(depth > 1.0 || at.abs_diff_eq(way * 5.0 + HALF * way.signum(), 1e-3));
    }
    let moved = slide(&level, [0.0, 9.0], [0.5, 0.5], [0.0, -9.0]);
    assert_eq!(
        (moved.position, moved.normals()),
        (Vec3::Y * 5.5, &[Vec3::Y][..])
    );
}

#[test]
fn a_body_walks_round_a_world_that_wraps() {
    let floor = Item::aabb([0.0, -1.0, 0.0], [8.0, 0.0, 8.0]);
    let pillar = Item::aabb([2.0, 0.0, 7.0], [3.0, 3.0, 9.0]);
    let level = tree_of(Some(Aabb::new([0.0; 3], [8.0, 0.0, 8.0])), &[floor, pillar]);
    let walk = |start: Vec3, bring: bool| {
        (0..300).fold(start, |at, _| {
            let at = slide(&level, at, HALF, vec3(0.125, -0.05, 0.0)).position;
            if bring { level.wrapped(at) } else { at }
        })
    };
    assert_eq!(walk(vec3(4.0, 0.9, 4.0), false), vec3(41.5, 0.9, 4.0));
    assert_eq!(walk(vec3(4.0, 0.9, 4.0), true), vec3(1.5, 0.9, 4.0));
    assert_eq!(walk(vec3(4.0, 0.9, 0.5), true), vec3(1.6, 0.9, 0.5));
    let dash = |length: f32| {
        slide(&level, vec3(4.0, 0.9, 0.5), HALF, Vec3::X * length)
            .position
            .x
    };
    assert_eq!([dash(100.0), dash(-100.0), dash(1e9)], [9.6, 3.4, 4.0]);
}

#[test]
fn a_body_far_from_a_world_that_wraps_meets_few_images() {
    let level = tree_of(
        Some(Aabb::new([0.0; 3], [8.0; 3])),
        &[Item::point([1.0; 3])],
    );
    for at in (0..38).map(|power| Vec3::splat(10f32.powi(power))) {
        // With every item turned away, no limit on obstacles ends a search early.
        let asked = AtomicUsize::new(0);
        let nothing = level.filter(|_| {
            assert!(asked.fetch_add(1, Relaxed) < 200_000, "{at}");
            false
        });
        let moved = slide(nothing, at, HALF, Vec3::X * 16.0).position;
        assert!(moved == at + Vec3::X * 16.0 || at.x > 8e7, "{at}");
    }
}

#[test]
fn any_input_ends_among_round_items_and_seams() {
    for seed in seeds(40) {
        let rng = &mut Rng::with_seed(seed);
        let mut any = || {
            let [odd, usual] = [extreme(rng), point(rng) * 4.0];
            Vec3::select(BVec3::new(rng.bool(), rng.bool(), rng.bool()), odd, usual)
        };
        let items = [(); 4].map(|()| Item::aabb(any(), any()).rounded(any().x.abs()));
        // If y wrapped too, many worlds would be solid throughout, and slow to give up on.
        let wrap = Aabb::new(any().with_y(0.0), any().with_y(0.0));
        let level = tree_of((seed % 4 != 0).then_some(wrap), &items);
        for _ in 0..10 {
            let (at, half, step) = (any(), any().abs(), any());
            let moved = slide(&level, at, half, step);
            assert!(moved.position.is_finite() || !at.is_finite(), "seed {seed}");
            assert!(moved.normals().iter().all(|normal| normal.is_normalized()));
        }
    }
}
