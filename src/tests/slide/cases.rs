//! Walks whose outcome is known. Most are made both by `slide` and by a loop of sweeps.

use fastrand::Rng;
use hecs_spatial::glam::{IVec3, Quat, Vec2, Vec3, ivec3, vec2, vec3};
use hecs_spatial::{Aabb, Item, Octree, slide};
use scenes::polygons::{cuboid, point, rotation};

use super::HALF;
use super::judge::Judge;
use super::levels::{Level, Plan, corridor, floor, lattice, sheet, slope, yaw};

/// Where each way of moving ends up after some frames.
fn walk(level: &Level, start: Vec3, half: Vec3, step: Vec3, frames: usize) -> [Vec3; 2] {
    [
        (0..frames).fold(start, |at, _| level.slide(at, half, step).position),
        (0..frames).fold(start, |at, _| level.sweep_along(at, half, step).0),
    ]
}

#[track_caller]
fn assert_near(found: impl IntoIterator<Item = Vec3>, expected: Vec3, tolerance: f32) {
    for (mover, at) in found.into_iter().enumerate() {
        assert!(
            at.abs_diff_eq(expected, tolerance),
            "mover {mover}: {at}, not {expected}"
        );
    }
}

#[test]
fn a_walk_on_a_slope_or_along_a_wall_never_sinks_in() {
    let mut rng = Rng::with_seed(1);
    for case in 0..120 {
        let angle = (1.0 + rng.f32() * 25.0).to_radians();
        let shift = Vec3::splat([0.0, 100.0, 1000.0][case % 3]);
        let turn = match case % 2 {
            0 => yaw(&mut rng) * Quat::from_rotation_z(angle),
            _ => Quat::from_rotation_y(angle) * Quat::from_rotation_x(90f32.to_radians()),
        };
        let (level, up) = (slope(&mut rng, turn, shift), turn * Vec3::Y);
        let along = turn * yaw(&mut rng) * Vec3::X * (0.01 + rng.f32() * 0.05);
        // With no pressure, only rounding takes it in.
        let step = along - up * rng.choice([0.0, 0.001, 0.05]).unwrap();
        let start = shift + up * up.abs().dot(HALF);
        for end in walk(&level, start, HALF, step, 1200) {
            assert_near([end], start + along * 1200.0, 0.3);
            assert!((end - start).dot(up) > -0.02, "case {case}");
        }
    }
}

#[test]
fn a_body_slides_down_one_large_quad() {
    let slope = sheet(
        vec3(-20.0, -10.0, -40.0),
        [vec3(80.0, 20.0, 0.0), Vec3::Z * 80.0],
        1,
        false,
    );
    let (level, step) = (Plan::mesh(slope).build(), vec3(0.02, -0.05, 0.0));
    let landed = level.slide(vec3(20.0, 1.5, 0.0), HALF, Vec3::ZERO).position;
    let end =
        vec3(20.0, 1.0, 0.0) + (step * 1000.0 + Vec3::Y * 0.5).project_onto(vec3(4.0, 1.0, 0.0));
    assert_near(walk(&level, landed, HALF, step, 1000), end, 0.01);
}

#[test]
fn seams_in_a_floor_stop_nothing() {
    let sides = [Vec3::X * 16.0, Vec3::Z * 16.0];
    let sheets =
        [false, true].map(|split| Plan::mesh(sheet(vec3(-8.0, 0.0, -8.0), sides, 16, split)));
    for plan in sheets
        .into_iter()
        .chain(Plan::cubes(lattice(ivec3(-8, -1, -8), ivec3(7, -1, 7))))
    {
        for shift in [
            Vec3::ZERO,
            vec3(1e4, 0.0, 1e4),
            Vec3::splat(-1e4),
            Vec3::splat(1e5),
        ] {
            let (level, start) = (plan.clone().moved(shift).build(), shift + Vec3::Y * 0.5);
            for way in lattice(ivec3(-1, 0, -1), ivec3(1, 0, 1)).map(|way| way.as_vec3()) {
                let ends = walk(
                    &level,
                    start,
                    Vec3::splat(0.5),
                    way * 0.125 - Vec3::Y * 0.25,
                    40,
                );
                assert_near(ends, start + way * 5.0, 1e-5);
            }
        }
    }
}

#[test]
fn a_body_comes_to_rest_in_a_sharp_corner() {
    for spread in [8.0, 3.0, 1.0] {
        let wall = |z: f32| {
            sheet(
                vec3(0.0, -5.0, z),
                [vec3(10.0, 0.0, -z), Vec3::Y * 10.0],
                1,
                false,
            )
        };
        let level = Plan::mesh([wall(spread), wall(-spread)].concat()).build();
        let (step, corner) = (vec3(0.1, 0.0, 0.01), Vec3::X * (9.6 - 4.0 / spread));
        let ends = walk(&level, Vec3::ZERO, HALF, step, 200);
        assert_near(ends, corner, 1e-3);
        assert_eq!(level.slide(ends[0], HALF, step).position, ends[0]);
        assert_near(
            walk(&level, ends[1], HALF, Vec3::NEG_X, 1),
            corner - Vec3::X,
            1e-3,
        );
    }
}

#[test]
fn a_step_that_rounds_into_a_box_leaves_the_body_free() {
    for plan in Plan::cubes([ivec3(10_000, 0, 10_000)]) {
        let (level, start) = (plan.build(), vec3(9999.585, 0.5, 9999.644));
        for at in walk(&level, start, HALF, vec3(0.019105013, 0.0, -0.038476687), 1) {
            for step in [Vec3::NEG_X, Vec3::NEG_Z, Vec3::Y] {
                assert_near(walk(&level, at, HALF, step, 1), at + step, 0.01);
            }
        }
    }
}

#[test]
fn a_body_is_free_after_the_origin_has_moved() {
    for wall in [300, 4000] {
        for plan in Plan::cubes(lattice(ivec3(wall, -4, -4), ivec3(wall, 4, 4))) {
            let shift = Vec3::X * wall as f32;
            let (before, after) = (plan.build(), plan.moved(-shift).build());
            for half in (0..20).map(|i| HALF + i as f32 * 0.0013) {
                for at in
                    walk(&before, shift - Vec3::X, half, Vec3::X * 0.3, 5).map(|at| at - shift)
                {
                    for step in [Vec3::NEG_X, Vec3::Y * 2.0, vec3(0.5, -1.0, 2.0)] {
                        assert_near(
                            walk(&after, at, half, step, 1),
                            at + step.with_x(step.x.min(0.0)),
                            1e-3,
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn a_lift_carries_a_walker() {
    let mut rng = Rng::with_seed(2);
    for case in 0..36 {
        let [boxes, _, cubes] = Plan::cubes(lattice(ivec3(-3, -1, -3), ivec3(2, -1, 2)));
        let lift = [boxes, cubes, Plan::mesh(floor(&mut rng))][case % 3].clone();
        let shift = Vec3::splat([0.0, 1e3, 1e5][case / 3 % 3]);
        let (rise, along) = (
            rng.choice([0.01, 0.3]).unwrap(),
            yaw(&mut rng) * Vec3::X * 0.05,
        );
        let (mut at, mut free) = (shift + Vec3::Y * HALF.y, shift);
        for frame in 1..40 {
            let floor = shift + Vec3::Y * rise * frame as f32;
            let moved = lift
                .clone()
                .moved(floor)
                .build()
                .slide(at, HALF, along - Vec3::Y * 0.05);
            (at, free) = (moved.position, free + along);
            assert_near([at], free.with_y(floor.y + HALF.y), shift.x * 1e-7 + 1e-5);
            assert_eq!(moved.normals(), [Vec3::Y]);
        }
    }
}

#[test]
fn a_gap_of_exactly_the_bodys_width_lets_it_through() {
    let mut rng = Rng::with_seed(3);
    for case in 0..150 {
        let turn = if case < 9 {
            Quat::IDENTITY
        } else {
            yaw(&mut rng)
        };
        let shift = vec3(1.0, f32::from(rng.bool()), -1.0) * [0.0, 1e3, 1e5][case % 3];
        let level = corridor(&mut rng, turn).moved(shift).build();
        let start = shift + turn * vec3(-5.0, HALF.y, 0.0);
        let step = turn * vec3(0.1, -0.05, rng.choice([0.0, 0.05, -0.002]).unwrap());
        let [slid, swept] = walk(&level, start, HALF, step, 100);
        let (end, error) = (start + turn * Vec3::X * 10.0, shift.x * 1e-5 + 1e-3);
        assert_near([slid], end, error);
        assert!(
            (slid.y - start.y).abs() <= shift.y * 1e-7 + 2e-5,
            "case {case}: {slid}"
        );
        if shift.x < 1e5 {
            assert_near([swept], end, error);
        }
    }
}

#[test]
fn a_body_is_pushed_out_by_the_shortest_way() {
    let mut rng = Rng::with_seed(4);
    let floor = lattice(ivec3(-4, -1, -4), ivec3(3, -1, 3));
    for plan in Plan::cubes(floor.chain(lattice(ivec3(2, 0, -4), ivec3(2, 3, 3)))) {
        let level = plan.build();
        for _ in 0..100 {
            let at = vec3(1.0 + rng.f32() * 0.95, 0.1 + rng.f32(), point(&mut rng).z);
            let pushed = level.slide(at, HALF, Vec3::ZERO);
            assert_near(
                [pushed.position],
                vec3(at.x.min(1.6), at.y.max(0.9), at.z),
                1e-4,
            );
            assert_eq!(pushed.normals().contains(&Vec3::Y), at.y < 0.9);
        }
    }
}

#[test]
fn a_buried_body_comes_to_the_nearest_surface() {
    let [boxes, voxels, _] = Plan::cubes(lattice(IVec3::splat(-8), ivec3(7, -1, 7)));
    for level in [boxes.build(), voxels.build()] {
        let out = |at| [level.slide(at, HALF, Vec3::ZERO).position];
        assert_near(out(vec3(0.0, -3.0, 0.0)), vec3(0.0, 0.9, 0.0), 1e-4);
        assert_near(out(vec3(0.0, 0.0, 0.0)), vec3(0.0, 0.9, 0.0), 1e-4);
        assert_near(out(vec3(5.3, -3.5, 0.2)), vec3(8.4, -3.5, 0.2), 1e-4);
    }
    let mut rock = Plan::default().build();
    rock.voxels.fill([-4096; 3], [4095; 3], ()).unwrap();
    for half in [HALF, Vec3::splat(1e4)] {
        assert_eq!(rock.slide(Vec3::ZERO, half, Vec3::X).position, Vec3::ZERO);
    }
}

#[test]
fn a_bad_spawn_among_crates_mends_itself() {
    let (mut rng, mut mended) = (Rng::with_seed(5), 0);
    for _ in 0..300 {
        let turned =
            |rng: &mut Rng| Plan::mesh(cuboid(Vec3::ZERO, Vec3::ONE * 0.5)).turned(rotation(rng));
        let crates = (0..3).flat_map(|i| {
            turned(&mut rng)
                .moved(vec3(i as f32 - 1.0, 0.0, 0.0))
                .polygons
        });
        let plan = Plan::mesh(crates.collect());
        let (at, judge) = (
            point(&mut rng).with_y(0.9 + rng.f32() * 0.5),
            Judge::new(&plan),
        );
        let pushed = plan.build().slide(at, HALF, Vec3::ZERO).position;
        assert!(
            !judge.overlaps(pushed.as_dvec3(), HALF.as_dvec3() - 1e-4),
            "{at} to {pushed}"
        );
        assert!(
            pushed.distance(at) <= 1.78 - at.y + 1e-3,
            "{at} to {pushed}"
        );
        mended += usize::from(pushed != at);
    }
    assert!(mended > 100);
}

#[test]
fn a_press_squeezes_a_body_and_lets_it_walk_out() {
    let mut rng = Rng::with_seed(6);
    for height in [1.79, 1.5, 0.4] {
        let ceiling = Plan::mesh(floor(&mut rng)).moved(Vec3::Y * height).polygons;
        let level = Plan::mesh([floor(&mut rng), ceiling].concat()).build();
        let mut at = Vec3::Y * height * 0.7;
        for frame in 1..=40 {
            at = level.slide(at, HALF, vec3(0.1, -0.3, 0.05)).position;
            assert_near(
                [at],
                vec3(0.1, 0.0, 0.05) * frame as f32 + Vec3::Y * height / 2.0,
                1e-3,
            );
        }
    }
}

#[test]
fn a_long_step_stops_at_the_first_thin_wall() {
    let floor = lattice(ivec3(0, -1, -1), ivec3(599, -1, 0));
    for mut plan in Plan::cubes(floor) {
        plan.polygons.extend(sheet(
            vec3(500.0, -9.0, -9.0),
            [Vec3::Y * 18.0, Vec3::Z * 18.0],
            4,
            true,
        ));
        let level = plan.build();
        for length in [1e3, 1e9, 1e30] {
            for half in [HALF, Vec3::ZERO] {
                let moved =
                    level.slide(vec3(1.0, 2.0, 0.3), half, vec3(length, length * -0.1, 0.0));
                assert_near([moved.position], vec3(500.0 - half.x, half.y, 0.3), 1e-3);
                assert!(moved.position.x < 500.0 && moved.position.y > 0.0);
                assert_eq!(moved.normals(), [Vec3::Y, Vec3::NEG_X]);
            }
        }
    }
}

#[test]
fn a_body_in_2d_stays_in_its_plane() {
    let tile = |x: f32, y: f32| Item::aabb([x, y], [x + 1.0, y + 1.0]);
    let tiles = (0..9).map(|x| tile(x as f32, -1.0)).chain([tile(6.0, 0.0)]);
    let level: Octree<usize> = tiles.enumerate().collect();
    let ramp = Plan::mesh(vec![vec![Vec3::ZERO, Vec3::X * 8.0, Vec3::Y * 8.0]]).build();
    let (half, step) = (Vec2::splat(0.5), vec2(9.0, -1.0));
    for y in [1.0, 0.3, -0.2] {
        assert_near(
            [slide(&level, vec2(1.0, y), half, step).position],
            vec3(5.5, 0.5, 0.0),
            1e-4,
        );
    }
    let slid = slide(&ramp.mesh, vec2(4.0, 4.5), half, vec2(0.0, -2.0));
    assert_near([slid.position], vec3(5.25, 3.75, 0.0), 1e-4);
    assert_eq!(slid.position.z, 0.0);
}

#[test]
fn a_selection_leaves_out_the_body_itself() {
    let items = [(Vec3::ZERO, 1), (Vec3::X * 2.0, 2), (Vec3::X * 4.0, 1)];
    let items = items.map(|(at, layer)| Item::aabb(at - HALF, at + HALF).layers(layer));
    let index: Octree<usize> = items.into_iter().enumerate().collect();
    let others = index.layers(1).filter(|hit| hit.id() != 0);
    assert_near(
        [slide(others, Vec3::ZERO, HALF, Vec3::X * 9.0).position],
        Vec3::X * 3.2,
        1e-6,
    );
}

#[test]
fn any_input_ends_without_a_panic() {
    let mut rng = Rng::with_seed(7);
    let extreme = crate::stress::extreme;
    for _ in 0..300 {
        let mut plan = Plan::mesh(
            (0..4)
                .map(|_| (0..3).map(|_| extreme(&mut rng)).collect())
                .collect(),
        );
        plan.boxes = (0..4)
            .map(|_| Aabb::new(extreme(&mut rng), extreme(&mut rng)))
            .collect();
        plan.voxels = lattice(IVec3::NEG_ONE, IVec3::ONE).collect();
        let level = plan.build();
        for _ in 0..20 {
            let [at, half, step] = [(); 3].map(|()| extreme(&mut rng));
            let moved = level.slide(at, half.abs(), step);
            let is_valid = at.is_finite() && half.is_finite() && step.is_finite();
            assert!(moved.position.is_finite() || !at.is_finite());
            assert!(moved.normals().iter().all(|normal| normal.is_normalized()));
            assert!(
                is_valid
                    || moved.position.to_array().map(f32::to_bits)
                        == at.to_array().map(f32::to_bits)
            );
        }
    }
    assert_eq!(
        Plan::default()
            .build()
            .slide(Vec3::ZERO, -HALF, Vec3::X)
            .position,
        Vec3::ZERO
    );
}

#[test]
fn a_slide_does_not_allocate() {
    let [_, mut plan, mesh] = Plan::cubes(lattice(ivec3(-4, -1, -4), ivec3(3, -1, 3)));
    plan.polygons = mesh.polygons;
    let level = plan.build();
    let step = || {
        level
            .slide(Vec3::Y * 0.8, HALF, vec3(0.1, -0.1, 0.0))
            .position
    };
    let first = step();
    assert_eq!(
        allocation_counter::measure(|| assert_eq!(step(), first)).count_total,
        0
    );
}
