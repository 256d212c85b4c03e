//! Rays, sweeps and levels of detail.

use hecs_spatial::glam::vec3;
use hecs_spatial::{Ray, SimdLevel};

use super::*;

fn random_ray(rng: &mut Rng, min: IVec3, max: IVec3) -> Ray {
    let (mut origin, target) = (point_near(rng, min, max), point_near(rng, min, max));
    let along = |axis: usize| match rng.u8(..12) {
        0 => extreme(rng),
        1 => pick(rng, &[0.0, -0.0]),
        2 => pick(rng, &[1.0, -1.0]),
        _ => target[axis] - origin[axis],
    };
    let mut direction = Vec3::from(each_axis(along));
    if rng.u8(..4) == 0 {
        direction = between(rng, IVec3::splat(-2), IVec3::splat(2)).as_vec3();
    }
    origin -= direction * pick(rng, &[0.0, 0.0, 0.0, 1.0, 4.0, 30.0, 1e4, 1e9]);
    let lengths = [extreme(rng), rng.f32() * 30.0, rng.u8(..9).into()];
    let length = if rng.bool() {
        pick(rng, &lengths)
    } else {
        f32::INFINITY
    };
    Ray::new(origin, direction, length)
}

fn random_sweep(rng: &mut Rng, ray: Ray) -> Ray {
    ray.sweeping(each_axis(|_| match rng.u8(..12) {
        0 => extreme(rng).abs(),
        1..7 => pick(rng, &[0.0, 0.5, 1.0, 2.5]),
        _ => rng.f32() * 3.0,
    }))
}

fn nearest(ray: Ray, boxes: impl Iterator<Item = Aabb>) -> Option<f32> {
    boxes.filter_map(|bounds| ray.hit(bounds)).reduce(f32::min)
}

fn coarse_box(min: IVec3, max: IVec3, levels: u32) -> Aabb {
    let low_bits = (1 << levels.min(19)) - 1;
    voxel_box(min & !low_bits, max | low_bits)
}

/// Checks that the hit is true to its own voxel, and returns its distance.
fn cast(tree: &Tree, ray: Ray, levels: u32) -> Option<f32> {
    let hit = tree.raycast_coarse(ray, levels);
    if levels == 0 {
        assert_eq!(tree.raycast(ray), hit);
    }
    let hit = hit?;
    let bounds = coarse_box(hit.voxel, hit.voxel, levels);
    assert_eq!(tree.get(hit.voxel), Some(hit.value));
    assert_eq!(ray.hit(bounds), Some(hit.distance));
    assert_eq!(ray.normal(bounds), hit.normal);
    Some(hit.distance)
}

#[test]
fn random_rays_and_sweeps_match_a_loop_over_the_voxels() {
    for mut rng in seeds(400) {
        let width = pick(&mut rng, &[4, 10, 20, 20, 36]);
        let mut pair = Pair::new(&mut rng, width);
        (0..rng.usize(1..10)).for_each(|_| pair.edit(&mut rng));
        let mut voxels = pair.voxels();
        for _ in 0..pick(&mut rng, &[0, 0, 1, 30]) {
            let reach = 1 << rng.u32(..20);
            let outlier = between(&mut rng, pair.min - reach, pair.max + reach);
            if pair.tree.insert(outlier, 9).is_ok() {
                voxels.push((outlier, 9));
            }
        }
        for _ in 0..50 {
            let mut ray = random_ray(&mut rng, pair.min, pair.max);
            if rng.u8(..3) == 0 {
                ray = random_sweep(&mut rng, ray);
            }
            if rng.u8(..4) == 0 {
                let radii = [0.5, 1.0, rng.f32() * 3.0, 12.0, extreme(&mut rng).abs()];
                ray = ray.rounded(pick(&mut rng, &radii));
            }
            let choices = [0, 0, 0, 0, rng.u32(..8), rng.u32(..22)];
            let levels = pick(&mut rng, &choices);
            let expected = nearest(ray, voxels.iter().map(|v| coarse_box(v.0, v.0, levels)));
            let hit = pair.tree.raycast_coarse(ray, levels);
            for simd in SimdLevel::available() {
                pair.tree.set_simd_level(simd);
                assert_eq!(pair.tree.raycast_coarse(ray, levels), hit, "{simd}");
                assert_eq!(
                    cast(&pair.tree, ray, levels),
                    expected,
                    "{simd}: {ray:?}, {levels}"
                );
            }
        }
    }
}

#[test]
fn rays_meet_vast_regions_where_they_meet_their_boxes() {
    for mut rng in seeds(200) {
        let boxes: Vec<_> = (0..rng.u8(1..5)).map(|_| vast_box(&mut rng)).collect();
        let mut tree = Tree::new();
        for &(min, max) in &boxes {
            tree.fill(min, max, 1).unwrap();
        }
        for _ in 0..50 {
            let (min, max) = pick(&mut rng, &boxes);
            let ray = random_ray(&mut rng, min, max);
            let levels = pick(&mut rng, &[0, 0, 0, 3, 10, u32::MAX]);
            let boxes = || boxes.iter().map(|&(min, max)| coarse_box(min, max, levels));
            assert_eq!(cast(&tree, ray, levels), nearest(ray, boxes()), "{ray:?}");

            // A grazing sweep touches a region sooner than the voxel that it presses into.
            let sweep = random_sweep(&mut rng, Ray::new(ray.origin(), ray.direction(), f32::MAX));
            let (found, earliest) = (cast(&tree, sweep, levels), nearest(sweep, boxes()));
            assert_eq!(found.is_some(), earliest.is_some(), "{sweep:?}");
            assert!(earliest <= found, "{sweep:?}");
            if let Some(hit) = tree.raycast_coarse(sweep, levels) {
                let around = tree.within(hit.voxel - 2, hit.voxel + 2);
                assert_eq!(
                    nearest(sweep, around.map(|v| coarse_box(v.0, v.0, levels))),
                    found
                );
            }
        }
    }
}

/// In Z order, each voxel under these would be nearer than the last.
#[test]
fn a_vast_ball_finds_the_voxel_under_its_middle() {
    let mut tree = Tree::new();
    tree.fill(LOWEST, HIGHEST.with_y(-1), 1).unwrap();
    for radius in [0.5, 7.0, 300.0, 1e5] {
        let ray = Ray::new([0.5, radius + 4.0, 0.5], [3.0, -4.0, 0.0], 9.0).rounded(radius);
        let hit = tree.raycast(ray).unwrap();
        assert!(
            hit.normal.y > 0.9999 && (hit.distance - 5.0).abs() < 1e-4,
            "{hit:?}"
        );
        assert!(
            (hit.voxel - IVec3::new(3, -1, 0)).abs().max_element() <= 1,
            "{hit:?}"
        );
    }
}

/// Each of these has millions of voxels tied along its trailing edge.
#[test]
fn a_vast_grazing_sweep_ends() {
    let mut tree = Tree::new();
    tree.fill(LOWEST, HIGHEST.with_y(-1), 1).unwrap();
    for x in 0..1000 {
        let half = vec3(2000.0, 4e5, 7e6);
        let ray = Ray::new([x as f32, half.y, 0.0], [-1.0, -3e-4, 0.0], f32::INFINITY);
        let hit = tree.raycast(ray.sweeping(half)).unwrap();
        assert_eq!((hit.voxel.y, hit.normal), (-1, Vec3::Y));
    }
}

#[test]
fn a_mirrored_scene_gives_mirrored_hits() {
    let mut rng = Rng::with_seed(1);
    let reach = IVec3::splat(30);
    let voxels: Vec<_> = (0..6000)
        .map(|_| between(&mut rng, -reach, reach))
        .collect();
    let trees: Vec<_> = lattice(IVec3::NEG_ONE, IVec3::ZERO)
        .map(|flip| {
            (
                flip,
                Tree::from_voxels(voxels.iter().map(|&v| (v ^ flip, 1))).unwrap(),
            )
        })
        .collect();
    let mut hits = 0;
    for _ in 0..500 {
        let [origin, direction] =
            [(); 2].map(|()| Vec3::from(each_axis(|_| rng.f32() - 0.5)) * 70.0);
        let mirrored = trees.iter().map(|(flip, tree)| {
            let signs = (*flip * 2 + 1).as_vec3();
            let hit = tree.raycast(Ray::new(origin * signs, direction * signs, 99.0))?;
            Some((hit.voxel ^ *flip, hit.distance, hit.normal * signs))
        });
        let mirrored: Vec<_> = mirrored.collect();
        assert_eq!(mirrored, [mirrored[0]; 8]);
        hits += usize::from(mirrored[0].is_some());
    }
    assert!(hits > 100);
}

#[test]
fn an_origin_just_below_zero_is_in_cell_minus_one() {
    let tree = Tree::from_voxels([([-1, -1, -1], 1), ([0, 0, 0], 2)]).unwrap();
    let hit = tree.raycast(Ray::new([-0.25; 3], [1.0; 3], 9.0)).unwrap();
    assert_eq!(
        (hit.voxel, hit.value, hit.distance),
        (IVec3::NEG_ONE, 1, 0.0)
    );
}

#[test]
fn unlimited_rays_miss_or_cross_the_whole_range() {
    let ray = |origin: IVec3, x| Ray::new(origin.as_vec3() + 0.5, [x, 0.0, 0.0], f32::INFINITY);
    assert_eq!(Tree::new().raycast(ray(IVec3::ZERO, 1.0)), None);
    let tree = Tree::from_voxels([(LOWEST, 1), (HIGHEST, 2)]).unwrap();
    let start = HIGHEST.with_x(MIN_COORDINATE);
    assert_eq!(tree.raycast(ray(start, -1.0)), None);
    let hit = tree.raycast(ray(start, 1.0)).unwrap();
    assert_eq!(
        (hit.voxel, hit.distance, hit.normal),
        (HIGHEST, 1_048_574.5, Vec3::NEG_X)
    );
}

#[test]
fn a_character_walks_over_seams_slides_along_a_wall_and_jumps() {
    for corner in [IVec3::ZERO, ivec3(-3000, 700, 90)] {
        let floor = lattice(ivec3(0, -1, 0), ivec3(79, -1, 9));
        let wall = lattice(ivec3(0, 0, 10), ivec3(79, 5, 10));
        let tree = Tree::from_voxels(floor.chain(wall).map(|v| (v + corner, 1))).unwrap();
        let half = vec3(0.5, 0.9, 0.3);
        let start = corner.as_vec3() + vec3(1.5, 3.0, 5.0);
        let mut at = start;
        for _ in 0..280 {
            let mut step = vec3(0.25, -0.3, 0.1);
            while let Some(hit) = tree.raycast(Ray::new(at, step, step.length()).sweeping(half)) {
                assert!(
                    [Vec3::Y, Vec3::NEG_Z].contains(&hit.normal),
                    "snagged at {at}"
                );
                let moved = step.normalize() * hit.distance;
                at += moved;
                step = (step - moved).reject_from(hit.normal);
            }
            at += step;
        }
        assert!(
            (at - start).abs_diff_eq(vec3(70.0, -2.1, 4.7), 0.02),
            "{at}"
        );
        assert_eq!(
            tree.raycast(Ray::new(at, Vec3::Y, 9.0).sweeping(half)),
            None
        );
    }
}

#[test]
fn a_filter_gives_what_a_tree_of_the_kept_voxels_would() {
    for mut rng in seeds(150) {
        let width = pick(&mut rng, &[4, 20, 36]);
        let mut pair = Pair::new(&mut rng, width);
        (0..rng.usize(2..10)).for_each(|_| pair.edit(&mut rng));
        let parity = rng.u8(..2);
        let keep = |value| value % 2 == parity;
        let kept = Tree::from_voxels(pair.voxels().into_iter().filter(|it| keep(it.1))).unwrap();
        for _ in 0..50 {
            let mut ray = random_ray(&mut rng, pair.min, pair.max);
            if rng.bool() {
                ray = random_sweep(&mut rng, ray);
            }
            let levels = pick(&mut rng, &[0, 0, 0, 1, 3, 7]);
            let expected = kept.raycast_coarse(ray, levels);
            for simd in SimdLevel::available() {
                pair.tree.set_simd_level(simd);
                let hit = pair.tree.filter(keep).raycast_coarse(ray, levels);
                assert_eq!(
                    hit.map(|it| it.distance),
                    expected.map(|it| it.distance),
                    "{simd}: {ray:?}"
                );
                assert!(hit.is_none_or(|it| kept.get(it.voxel) == Some(it.value)));
            }
            let bounds = Aabb::new(ray.origin(), ray.at(2.0));
            assert_eq!(pair.tree.filter(keep).touches(bounds), kept.touches(bounds));
        }
    }
}

#[test]
fn a_ray_from_under_water_crosses_a_sea_in_a_few_steps() {
    let mut tree = Tree::new();
    tree.fill([-4096, 0, -4096], [4095, 4095, 4095], 1).unwrap();
    tree.fill([-4096, -64, -4096], [4095, -1, 4095], 2).unwrap();
    let ray = Ray::new([0.5, 4000.0, 0.5], [0.3, -1.0, 0.2], f32::INFINITY);
    assert_eq!(tree.raycast(ray).unwrap().distance, 0.0);
    for ray in [ray, ray.sweeping([0.5; 3])] {
        let asked = std::cell::Cell::new(0);
        let land = tree.filter(|value| asked.replace(asked.get() + 1) < 100 && value != 1);
        let hit = land.raycast(ray).unwrap();
        assert_eq!((hit.voxel.y, hit.value, hit.normal), (-1, 2, Vec3::Y));
    }
}
