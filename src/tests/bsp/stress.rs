//! Random scenes at every scale, and real meshes.

use fastrand::Rng;
use hecs_spatial::bsp::BspTree;
use hecs_spatial::glam::Vec2;
use scenes::polygons::*;

use super::oracle::{check_areas, check_extremes, check_view};
use crate::stress::{extreme, seeds};

#[test]
fn random_scenes_paint_as_a_depth_buffer_does() {
    let mut compared = 0;
    for seed in seeds(300) {
        let mut rng = Rng::with_seed(seed);
        let scale = rng.choice([1.0, 1.0, 1e-3, 1e5, 1e-25, 1e14]).unwrap();
        let shift = point(&mut rng) * rng.choice([0.0, 0.0, 10.0, 1000.0]).unwrap();
        let size = if seed % 50 == 0 { 400 } else { 30 };
        let scene = transformed(any(&mut rng, size), |at| (at + shift) * scale);
        let balance = rng.choice([0.0, 0.1, 0.1, 1.0, -1.0, f32::NAN]).unwrap();
        let tree = BspTree::with_balance(scene.iter().cloned().zip(0..), balance).unwrap();
        assert_eq!(tree.skipped(), [], "seed {seed}");
        check_areas(&tree, &scene);
        compared += check_view(&mut rng, &tree, &scene, 30);
    }
    assert!(compared > 5000, "{compared}");
}

#[test]
fn extreme_floats_lose_no_polygon_and_cause_no_panic() {
    for seed in seeds(2000) {
        println!("seed {seed}");
        check_extremes(&mut Rng::with_seed(seed), extreme);
    }
}

#[test]
fn tangled_outlines_are_reported() {
    let mut rng = Rng::with_seed(1);
    let tangle = (0..1024).map(|_| Vec2::new(rng.f32(), rng.f32()));
    assert_eq!(BspTree::new([(tangle, ())]).unwrap().skipped().len(), 1);
}

#[test]
#[ignore = "needs MESHES, the path of a folder of OBJ files"]
fn real_meshes_paint_as_a_depth_buffer_does() {
    for file in std::fs::read_dir(std::env::var("MESHES").unwrap()).unwrap() {
        let path = file.unwrap().path();
        let scene = scenes::obj::read_triangles(&path).unwrap();
        let (tree, mut rng) = (build(&scene), Rng::with_seed(1));
        check_areas(&tree, &scene);
        let compared: usize = (0..50)
            .map(|_| check_view(&mut rng, &tree, &scene, 100))
            .sum();
        println!("{}: {tree:?}, {compared} layers compared", path.display());
        assert!(compared > 1000);
    }
}
