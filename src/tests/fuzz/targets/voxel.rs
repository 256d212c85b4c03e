//! Any edits and any rays, against a map of voxels.

#![no_main]

use std::collections::BTreeMap;

use fuzz::Input;
use hecs_spatial::glam::{IVec3, ivec3};
use hecs_spatial::voxel::{MAX_COORDINATE, MIN_COORDINATE, VoxelOctree};
use hecs_spatial::{Aabb, Region, SimdLevel};

const MOST_VOXELS: usize = 2000;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = &mut Input::new(bytes);
    let (mut tree, mut map) = (VoxelOctree::new(), BTreeMap::new());
    tree.set_simd_level(input.rng().choice(SimdLevel::available()).unwrap());
    let (ray, region) = (input.ray(), Aabb::new(input.point(), input.point()));
    while !input.is_empty() && map.len() < MOST_VOXELS {
        edit(input, &mut tree, &mut map);
    }

    let rebuilt = VoxelOctree::from_voxels(map.clone()).unwrap();
    assert!(rebuilt.iter().eq(tree.iter()));
    assert_eq!(tree.len(), map.len() as u64);
    assert!(
        tree.iter()
            .all(|(voxel, value)| map[&voxel.to_array()] == value)
    );

    let cube = |voxel: IVec3| Aabb::new(voxel.as_vec3(), (voxel + 1).as_vec3());
    let cubes = || map.keys().map(|&voxel| cube(voxel.into()));
    assert_eq!(
        tree.touches(region),
        cubes().any(|cube| region.intersects(&cube))
    );
    let hit = tree.raycast(ray);
    let nearest = cubes().filter_map(|cube| ray.hit(cube)).reduce(f32::min);
    assert_eq!(hit.map(|hit| hit.distance), nearest, "{ray:?}");
    assert_eq!(hit.and_then(|hit| ray.hit(cube(hit.voxel))), nearest);
    assert_eq!(hit, rebuilt.raycast(ray));
});

fn edit(input: &mut Input, tree: &mut VoxelOctree<u8>, map: &mut BTreeMap<[i32; 3], u8>) {
    let (value, min) = (input.byte() % 3, input.point().as_ivec3());
    let max = min.saturating_add([(); 3].map(|()| i32::from(input.byte() % 9)).into());
    let fits = min.min_element() >= MIN_COORDINATE && max.max_element() <= MAX_COORDINATE;
    match (value, min == max) {
        (0, true) => assert_eq!(tree.remove(min), map.get(&min.to_array()).copied()),
        (0, false) => tree.erase(min, max).unwrap(),
        (_, true) => assert_eq!(tree.insert(min, value).is_ok(), fits),
        (_, false) => assert_eq!(tree.fill(max, min, value).is_ok(), fits),
    }
    let row = |y, z| (min.x..=max.x).map(move |x| ivec3(x, y, z).to_array());
    for voxel in (min.z..=max.z).flat_map(|z| (min.y..=max.y).flat_map(move |y| row(y, z))) {
        if value == 0 {
            map.remove(&voxel);
        } else if fits {
            map.insert(voxel, value);
        }
    }
}
