//! Random scenes at every scale, and real meshes.

use fastrand::Rng;
use hecs_spatial::Ray;
use hecs_spatial::bsp::{BspTree, Viewpoint};
use hecs_spatial::glam::{Vec2, Vec3};

use super::oracle::{check_areas, check_view};
use super::scenes::*;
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
        let rng = &mut Rng::with_seed(seed);
        let scene: Polygons = (0..rng.usize(..12))
            .map(|_| (0..rng.usize(2..6)).map(|_| extreme(rng)).collect())
            .collect();
        let tree = build(&scene);
        let mut accounted = vec![false; scene.len()];
        tree.fragments()
            .for_each(|part| accounted[part.source()] = true);
        tree.skipped()
            .iter()
            .for_each(|skipped| accounted[skipped.source] ^= true);
        assert!(accounted.iter().all(|&once| once), "seed {seed}");
        for part in tree.fragments() {
            assert!(
                part.vertices().iter().all(|at| at.is_finite()) && part.normal().is_normalized()
            );
            assert!(
                part.interpolate(|i| i as f32).all(f32::is_finite),
                "seed {seed}"
            );
        }

        let (a, b) = (extreme(rng), extreme(rng));
        let expected = if a.is_finite() {
            tree.fragments().len()
        } else {
            0
        };
        assert_eq!(tree.back_to_front(Viewpoint::eye(a)).count(), expected);
        assert!(tree.front_to_back(Viewpoint::direction(a)).count() <= expected);
        let ray = Ray::new(a, b, extreme(rng).x.abs());
        for (impact, distance) in [ray, ray.sweeping(extreme(rng).abs())]
            .into_iter()
            .filter_map(|ray| tree.raycast(ray))
        {
            assert!(
                distance >= 0.0 && distance.is_finite() && impact.normal().is_normalized(),
                "seed {seed}"
            );
        }
        assert!(a.is_finite() || !(tree.line_of_sight(a, b) || tree.contains(a)));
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
        let (models, _) = tobj::load_obj(&path, &tobj::GPU_LOAD_OPTIONS).unwrap();
        let triangles = models.iter().flat_map(|model| {
            let corner = |&i: &u32| Vec3::from_slice(&model.mesh.positions[3 * i as usize..]);
            (model.mesh.indices.chunks(3))
                .map(move |triangle| triangle.iter().map(corner).collect())
        });
        let scene: Polygons = triangles.collect();
        let (tree, mut rng) = (build(&scene), Rng::with_seed(1));
        check_areas(&tree, &scene);
        let compared: usize = (0..50)
            .map(|_| check_view(&mut rng, &tree, &scene, 100))
            .sum();
        println!("{}: {tree:?}, {compared} layers compared", path.display());
        assert!(compared > 1000);
    }
}
