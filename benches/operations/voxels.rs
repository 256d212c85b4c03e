//! The voxel octree, on rolling ground 512 voxels square.

use std::cell::LazyCell;

use hecs_spatial::Aabb;
use hecs_spatial::glam::{IVec3, Vec3, ivec3};
use hecs_spatial::voxel::VoxelOctree;
use scenes::voxels::terrain;

use crate::boxes;
use crate::suite::{PROBES, Suite};
use crate::timing::time;

fn ground() -> Vec<(IVec3, u8)> {
    let column = |number: i32| {
        let (x, z) = (number % 512, number / 512);
        let top = (20.0 * (x as f32 / 31.0).sin() * (z as f32 / 43.0).cos()) as i32;
        (0..4).map(move |depth| (ivec3(x, top - depth, z), depth as u8))
    };
    (0..512 * 512).flat_map(column).collect()
}

fn build(voxels: &[(IVec3, u8)]) -> VoxelOctree<u8> {
    VoxelOctree::from_voxels(voxels.iter().copied()).expect("the ground is in range")
}

pub fn all(suite: &mut Suite) {
    let ground = &LazyCell::new(ground);
    let scene = &LazyCell::new(|| {
        let above: Vec<_> = ground
            .iter()
            .map(|(at, _)| at.as_vec3() + Vec3::Y * 6.0)
            .collect();
        (
            build(ground),
            boxes::rays(&scenes::probes(&above, PROBES, 12.0), 500.0),
        )
    });
    suite.query("voxels/from_voxels", ground, |ground, _| build(ground));
    suite.query("voxels/get", scene, |(tree, rays), p| {
        tree.get(rays[p].origin().as_ivec3())
    });
    suite.query("voxels/iter", scene, |(tree, _), _| {
        tree.iter().map(|(_, value)| u32::from(value)).sum::<u32>()
    });
    suite.query("voxels/within", scene, |(tree, rays), p| {
        let center = rays[p].origin().as_ivec3();
        tree.within(center - 8, center + 8).count()
    });
    let tree = &LazyCell::new(|| build(ground));
    suite.query("voxels/cubes", tree, |tree, _| tree.cubes().count());
    let cubes = &LazyCell::new(|| tree.cubes().collect::<Vec<_>>());
    suite.query("voxels/from_cubes", cubes, |cubes, _| {
        VoxelOctree::from_cubes(cubes.iter().copied())
    });
    let terrain = &LazyCell::new(|| VoxelOctree::from_voxels(terrain(256)).expect("in range"));
    let chunk_at = |p: usize| ivec3(p as i32, p as i32 / 8, p as i32 / 64 % 3) % 8 * 32;
    let mut chunk = vec![0; 32 * 32 * 32];
    suite.query("voxels/32³ by copy_to_slice", terrain, |tree, p| {
        tree.copy_to_slice(chunk_at(p), chunk_at(p) + 31, u8::MAX, &mut chunk)
    });
    suite.query("voxels/32³ by get", terrain, |tree, p| {
        for (i, value) in (0..).zip(&mut chunk) {
            let voxel = chunk_at(p) + ivec3(i % 32, i / 32 % 32, i / 1024);
            *value = tree.get(voxel).unwrap_or(u8::MAX);
        }
    });
    suite.query("voxels/touches", scene, |(tree, rays), p| {
        tree.touches(Aabb::new(rays[p].origin() - 0.9, rays[p].origin() + 0.9))
    });
    suite.query("voxels/raycast", scene, |(tree, rays), p| {
        tree.raycast(rays[p])
    });
    suite.query("voxels/raycast_coarse", scene, |(tree, rays), p| {
        tree.raycast_coarse(rays[p], 2)
    });
    suite.query("voxels/sweep", scene, |(tree, rays), p| {
        tree.raycast(rays[p].sweeping([0.4, 0.9, 0.4]))
    });

    let rng = &mut fastrand::Rng::with_seed(15);
    let mut place = || ground[rng.usize(..ground.len())].0 + IVec3::Y * 20;
    suite.changing(
        "voxels/insert and remove",
        || build(ground),
        |tree| {
            let at = place();
            time(|| (tree.insert(at, 9), tree.remove(at)))
        },
    );
    suite.changing(
        "voxels/fill and erase",
        || build(ground),
        |tree| {
            let at = place();
            time(|| (tree.fill(at, at + 20, 9), tree.erase(at, at + 20)))
        },
    );
}
