//! Meshes far from the origin.

use fastrand::Rng;
use hecs_spatial::bsp::{Drawable, Viewpoint};
use hecs_spatial::glam::{Quat, Vec3, vec3};
use hecs_spatial::{Item, Octree, Ray};
use scenes::polygons::*;

use super::oracle::Sight;
use crate::stress::seeds;

const SHIFTS: [Vec3; 4] = [
    vec3(1e4, 1e4, 1e4),
    vec3(-1e5, 1e5, 1e5),
    vec3(1e5, 0.0, -3e3),
    vec3(0.0, 0.0, 1e6),
];

/// The step between floats there.
fn grain(shift: Vec3) -> f32 {
    let farthest = shift.abs().max_element();
    farthest.next_up() - farthest
}

/// The sources of the fragments along a line of sight, in drawing order.
fn painted(scene: &Polygons, eye: Vec3, target: Vec3) -> Vec<usize> {
    let (tree, sight) = (
        build(scene),
        Sight::new(Ray::new(eye, target - eye, 1.0), 0.0),
    );
    let order = tree.back_to_front(Viewpoint::eye(eye));
    let crossed = order.filter(|part| sight.crossing(part.vertices()).1 > 0.0);
    crossed.map(|part| part.source()).collect()
}

#[test]
fn panes_a_few_floats_apart_are_in_order_from_both_sides() {
    for seed in seeds(200) {
        let (rng, shift) = (&mut Rng::with_seed(seed), SHIFTS[seed as usize % 4]);
        let (turn, grain) = (rotation(rng), grain(shift));
        let place = |at: Vec3| turn * at * grain + shift;
        let panes = (0..6).map(|i| square(Vec3::Z * 4.0 * i as f32, 300.0));
        let scene = transformed(panes.collect(), place);
        let target = place(point(rng).with_z(0.0) * 200.0);
        let [above, below] = [1.0, -1.0].map(|side| place(Vec3::Z * 900.0 * side));
        assert_eq!(
            painted(&scene, above, target),
            [0, 1, 2, 3, 4, 5],
            "seed {seed}"
        );
        assert_eq!(
            painted(&scene, below, target),
            [5, 4, 3, 2, 1, 0],
            "seed {seed}"
        );
    }
}

#[test]
fn a_decal_stays_on_its_wall() {
    for seed in seeds(400) {
        let (rng, shift) = (&mut Rng::with_seed(seed), SHIFTS[seed as usize % 4]);
        let (turn, grain) = (rotation(rng), grain(shift));
        let place = |at: Vec3| turn * at * grain + shift;
        let spot = point(rng).with_z(0.0) * 700.0;
        let layers = vec![
            square(Vec3::ZERO, 1000.0),
            square(spot, 200.0),
            square(spot, 50.0),
        ];
        let scene = transformed(layers, place);
        for side in [1.0, -1.0] {
            let eye = place(spot + Vec3::Z * 900.0 * side);
            assert_eq!(painted(&scene, eye, place(spot)), [0, 1, 2], "seed {seed}");
        }
    }
}

#[test]
fn a_far_mesh_is_split_and_merged_as_one_at_the_origin() {
    for seed in seeds(100) {
        let (rng, shift) = (&mut Rng::with_seed(seed), SHIFTS[seed as usize % 4]);
        let size = 500.0 * grain(shift);
        let scene = transformed(any(rng, 60), |at| at * size + shift);
        let tree = build(&scene);
        let (eye, target) = (
            point(rng) * 2.0 * size + shift,
            point(rng) * size / 2.0 + shift,
        );
        let blur = 3.0 * f64::from(grain(shift));
        let (ray, index) = (
            Ray::new(eye, target - eye, 1.0),
            [(0usize, Item::point(target))],
        );
        let (sight, index) = (Sight::new(ray, blur), Octree::from_iter(index));
        let order = tree.back_to_front(Viewpoint::eye(eye)).merge(index.iter());
        // Each layer's depth, give or take what rounding hides at its angle.
        let depths = order.filter_map(|drawable| match drawable {
            Drawable::Entity(_) => Some((f64::from(eye.distance(target)), blur)),
            Drawable::Fragment(part) => {
                let (depth, inside) = sight.crossing(part.vertices());
                let facing = f64::from(part.normal().dot(ray.direction()).abs());
                (inside > blur && depth > 0.0).then_some((depth, blur / facing))
            }
        });
        let depths: Vec<_> = depths.collect();
        let in_order = depths.is_sorted_by(|far, near| far.0 + far.1 >= near.0 - near.1);
        assert!(in_order, "seed {seed}: {depths:?}");
    }
}

#[test]
fn an_entity_on_a_far_slope_is_drawn_over_it() {
    let (turn, rng) = (Quat::from_rotation_x(0.4), &mut Rng::with_seed(1));
    let place = |at: Vec3| turn * at + SHIFTS[0];
    let tree = build(&transformed(vec![square(Vec3::ZERO, 5.0)], place));
    let spots = (0..100).map(|i| (i, Item::point(place(point(rng).with_z(0.0) * 4.0))));
    let index: Octree<usize> = spots.collect();
    for height in [5.0, -5.0] {
        let order = tree.back_to_front(Viewpoint::eye(place(Vec3::Z * height)));
        assert!(matches!(
            order.merge(index.iter()).next(),
            Some(Drawable::Fragment(_))
        ));
    }
}
