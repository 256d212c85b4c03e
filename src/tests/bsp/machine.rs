//! Vector levels and memory.

use fastrand::Rng;
use hecs_spatial::bsp::{BspTree, Viewpoint};
use hecs_spatial::glam::Vec3;
use hecs_spatial::glam::camera::rh::{proj::directx, view};
use hecs_spatial::{Frustum, Ray, SimdLevel, slide};
use scenes::polygons::{any, build, point, shards};

use crate::stress::seeds;

/// The fragments, and the answers to some of each query.
fn answers(tree: &BspTree<usize>) -> Vec<String> {
    let mut rng = Rng::with_seed(0);
    let fragments = tree
        .fragments()
        .map(|it| format!("{:?}", (it.source(), it.vertices())));
    let queries = (0..12).map(|_| {
        let (eye, way, half) = (point(&mut rng) * 1.5, point(&mut rng), Vec3::splat(0.05));
        let lens = directx::perspective(1.0, 1.5, 0.1, 9.0);
        let frustum = Frustum::new(lens * view::look_to_mat4(eye, way.normalize(), Vec3::Y));
        let order = tree.back_to_front(Viewpoint::eye(eye)).within(&frustum);
        let order: Vec<_> = order.map(|it| it.index()).collect();
        let ray = Ray::new(eye, way - eye, 9.0);
        let hits = [ray, ray.sweeping(half)].map(|ray| tree.raycast(ray));
        let others = (
            tree.line_of_sight(eye, way),
            tree.contains(way),
            slide(tree, eye, half, way - eye),
        );
        format!("{order:?} {hits:?} {others:?}")
    });
    fragments.chain(queries).collect()
}

#[test]
fn every_vector_level_gives_the_same_tree_and_answers() {
    for seed in seeds(12) {
        let scene = any(
            &mut Rng::with_seed(seed),
            if seed % 3 == 0 { 600 } else { 40 },
        );
        let mut best = build(&scene);
        let expected = answers(&best);
        for level in SimdLevel::available() {
            let built = BspTree::with_simd_level(scene.iter().cloned().zip(0..), 0.1, level);
            assert_eq!(answers(&built.unwrap()), expected, "seed {seed} at {level}");
            best.set_simd_level(level);
            assert_eq!(answers(&best), expected, "seed {seed} at {level}");
        }
    }
}

#[test]
fn heap_size_is_what_the_tree_frees() {
    for count in [0, 30, 300] {
        let tree = build(&shards(&mut Rng::with_seed(1), count, 0.1));
        tree.contains(Vec3::ZERO);
        let size = tree.heap_size() as i64;
        assert_eq!(
            allocation_counter::measure(|| drop(tree)).bytes_current,
            -size
        );
    }
}
