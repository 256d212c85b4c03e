//! The scenes, and the rays cast at them.

use std::path::Path;

use fastrand::Rng;
use hecs_spatial::glam::{IVec3, Vec3, ivec3, vec2, vec3};
use hecs_spatial::voxel::{VoxScene, VoxelOctree};
use scenes::voxels::Camera;

pub type Scene = Vec<(IVec3, u8)>;
/// Origins and unit directions.
pub type Rays = Vec<(Vec3, Vec3)>;

const RADIUS: i32 = 16;

/// Hollow spheres, one voxel thick, scattered through a cube `size` wide.
pub fn shells(count: usize, size: i32) -> Scene {
    let across = || -RADIUS..=RADIUS;
    let cube =
        across().flat_map(|z| across().flat_map(move |y| across().map(move |x| ivec3(x, y, z))));
    let shell: Vec<_> = (cube.filter(|v| v.as_vec3().length().round() == RADIUS as f32)).collect();
    let mut rng = Rng::with_seed(1);
    let mut scene = Scene::new();
    for number in 0..count {
        let center = IVec3::from([(); 3].map(|()| rng.i32(RADIUS..size - RADIUS)));
        scene.extend(shell.iter().map(|&voxel| (center + voxel, number as u8)));
    }
    scene
}

/// The voxels of a file, row by row.
pub fn load(path: &Path) -> Scene {
    let file = VoxScene::load(path).unwrap_or_else(|error| panic!("{error}"));
    let mut scene: Scene = file.voxels.iter().collect();
    scene.sort_by_key(|(voxel, _)| (voxel.z, voxel.y, voxel.x));
    scene
}

/// The voxels that have an empty neighbour.
pub fn surface(scene: &Scene, tree: &VoxelOctree<u8>) -> Scene {
    let sides = || IVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
    let is_bare = |voxel: IVec3| sides().any(|side| tree.get(voxel + side).is_none());
    scene.iter().copied().filter(|v| is_bare(v.0)).collect()
}

/// One ray for each pixel, row by row, from near enough for the scene to fill the picture.
pub fn camera_rays(tree: &VoxelOctree<u8>) -> Rays {
    let bounds = tree.bounds().expect("the scene is empty");
    let mut camera = Camera::framing(bounds);
    camera.distance = 0.6 * bounds.min.distance(bounds.max);
    let (eye, direction) = camera.view(vec2(320.0, 200.0));
    let pixels = (0..320 * 200).map(|i| vec2((i % 320) as f32, (i / 320) as f32) + 0.5);
    (pixels.map(|pixel| (eye, direction(pixel).normalize()))).collect()
}

/// Rays in every direction, from all over the empty space within the scene's bounds.
pub fn random_rays(tree: &VoxelOctree<u8>) -> Rays {
    let bounds = tree.bounds().expect("the scene is empty");
    let mut rng = Rng::with_seed(2);
    let mut unit = || vec3(rng.f32(), rng.f32(), rng.f32());
    let rays = (0..1_000_000).map(|_| {
        (
            bounds.min + unit() * (bounds.max - bounds.min),
            unit() - 0.5,
        )
    });
    rays.filter(|ray| ray.1.length() < 0.5 && tree.get(ray.0.floor().as_ivec3()).is_none())
        .map(|(origin, direction)| (origin, direction.normalize()))
        .take(50_000)
        .collect()
}
