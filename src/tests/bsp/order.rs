//! Drawing order.

use fastrand::Rng;
use hecs_spatial::bsp::{Drawable, Viewpoint};
use hecs_spatial::glam::camera::rh::{proj::directx, view};
use hecs_spatial::glam::{Quat, Vec3, vec3};
use hecs_spatial::{Aabb, Frustum, Item, Octree, Ray, Region};
use scenes::polygons::*;

use super::oracle::{Sight, check_areas, check_view};
use crate::stress::cases;

fn frustum(eye: Vec3, target: Vec3) -> Frustum {
    Frustum::new(
        directx::perspective(0.8, 1.5, 0.1, 3.0) * view::look_at_mat4(eye, target, Vec3::Y),
    )
}

#[test]
fn cycles_and_crossings_paint_as_a_depth_buffer_does() {
    let plank = vec![
        vec3(-1.0, 0.3, -0.2),
        vec3(1.0, 0.3, 0.2),
        vec3(1.0, 0.6, 0.2),
        vec3(-1.0, 0.6, -0.2),
    ];
    let turned = |turn: Quat| plank.iter().map(|&at| turn * at).collect::<Vec<_>>();
    let cycle =
        [0.0, 120.0, 240.0f32].map(|angle| turned(Quat::from_rotation_z(angle.to_radians())));
    let cross = [plank.clone(), turned(Quat::from_rotation_y(1.0))];
    let mut rng = Rng::with_seed(1);
    for scene in [cycle.to_vec(), cross.to_vec()] {
        let tree = build(&scene);
        assert!(tree.fragments().len() > scene.len());
        check_areas(&tree, &scene);
        let compared: usize = (0..50)
            .map(|_| check_view(&mut rng, &tree, &scene, 200))
            .sum();
        assert!(compared > 2000, "{compared}");
    }
}

#[test]
fn decals_come_in_input_order_from_both_sides() {
    let mut rng = Rng::with_seed(2);
    let mut stacks = 0;
    for case in 0..cases(300) {
        // A wall of tiles, with decals far smaller than a tile, and clutter that cuts through them.
        let tiles = [1, 2, 7][case as usize % 3];
        let place = |i: usize| (2 * i + 1) as f32 / tiles as f32 - 1.0;
        let tile = |i: usize| {
            square(
                vec3(place(i / tiles), place(i % tiles), 0.0),
                1.0 / tiles as f32,
            )
        };
        let mut scene: Polygons = (0..tiles * tiles).map(tile).collect();
        let spots: Vec<_> = (0..5).map(|_| point(&mut rng).with_z(0.0) * 0.9).collect();
        scene.extend(
            spots
                .iter()
                .flat_map(|&spot| [square(spot, 0.02), square(spot, 0.002)]),
        );
        let flat = scene.len();
        scene.extend(shards(&mut rng, case as usize % 4 * 3, 0.5));
        let turn = if case % 5 == 0 {
            Quat::from_rotation_x(90f32.to_radians())
        } else {
            rotation(&mut rng)
        };
        let shift = point(&mut rng) * (case % 2) as f32 * 10.0;
        let tree = build(&transformed(scene, |at| turn * at + shift));

        for (spot, side) in spots
            .into_iter()
            .flat_map(|spot| [(spot, 1.0), (spot, -1.0)])
        {
            let eye = turn * (spot + Vec3::Z * side) + shift;
            let sight = Sight::new(Ray::new(eye, turn * Vec3::Z * -side, 9.0), 0.0);
            let order = tree.back_to_front(Viewpoint::eye(eye));
            let layers = order
                .filter(|part| part.source() < flat && sight.crossing(part.vertices()).1 > 1e-5);
            let sources: Vec<_> = layers.map(|part| part.source()).collect();
            stacks += u64::from(sources.len() >= 3);
            assert!(sources.is_sorted(), "case {case}: {sources:?}");
        }
    }
    assert!(stacks > 9 * cases(300));
}

#[test]
fn reversing_and_culling_keep_the_order() {
    let mut rng = Rng::with_seed(3);
    let mut culled = 0;
    for _ in 0..cases(60) {
        let mut scene = any(&mut rng, 300);
        scene.extend((0..rng.usize(..400)).map(|_| square(point(&mut rng).with_z(0.0), 0.05)));
        let tree = build(&scene);
        let eye = point(&mut rng) * 2.0;
        let (viewpoint, frustum) = (Viewpoint::eye(eye), frustum(eye, point(&mut rng)));

        let mut order: Vec<_> = tree.back_to_front(viewpoint).collect();
        assert!(
            tree.front_to_back(viewpoint)
                .map(|part| part.index())
                .eq(order.iter().rev().map(|part| part.index()))
        );
        let mut indices: Vec<_> = order.iter().map(|part| part.index()).collect();
        indices.sort();
        assert!(indices.into_iter().eq(0..tree.fragments().len()));

        order.retain(|part| {
            let extreme = |pick: fn(Vec3, Vec3) -> Vec3| {
                part.vertices().iter().copied().reduce(pick).unwrap()
            };
            frustum.intersects(&Aabb::new(extreme(Vec3::min), extreme(Vec3::max)))
        });
        culled += tree.fragments().len() - order.len();
        let expected = order.iter().map(|part| part.index());
        assert!(
            tree.back_to_front(viewpoint)
                .within(&frustum)
                .map(|part| part.index())
                .eq(expected.clone())
        );
        assert!(
            tree.front_to_back(viewpoint)
                .within(&frustum)
                .map(|part| part.index())
                .eq(expected.rev())
        );
    }
    assert!(culled > 1000);
}

#[test]
fn a_bad_viewpoint_sees_nothing() {
    let tree = build(&cuboid(Vec3::ZERO, Vec3::ONE));
    let index: Octree<usize> = [(0, Item::point(Vec3::ZERO))].into_iter().collect();
    for viewpoint in [
        Viewpoint::eye(Vec3::NAN),
        Viewpoint::eye(Vec3::INFINITY),
        Viewpoint::direction(Vec3::ZERO),
    ] {
        assert_eq!(tree.back_to_front(viewpoint).merge(index.iter()).count(), 0);
    }
}

#[test]
fn entities_are_drawn_between_the_right_polygons() {
    let mut rng = Rng::with_seed(4);
    let mut compared = 0;
    for case in 0..cases(200) {
        let tree = build(&any(&mut rng, 150));
        // All along one line of sight, where the right order is known.
        let (eye, target) = (point(&mut rng) * 2.0, point(&mut rng) * 0.5);
        let ray = Ray::new(eye, target - eye, 9.0);
        let depths: Vec<f32> = (0..30).map(|_| 0.2 + rng.f32() * 3.0).collect();
        let index: Octree<usize> = depths
            .iter()
            .map(|&depth| Item::point(ray.at(depth)))
            .enumerate()
            .collect();
        let viewpoint = if rng.bool() {
            Viewpoint::eye(eye)
        } else {
            Viewpoint::direction(target - eye)
        };
        let (frustum, nearest_first) = (frustum(eye, target), rng.bool());
        let order = if nearest_first {
            tree.front_to_back(viewpoint)
        } else {
            tree.back_to_front(viewpoint)
        };
        let order = if rng.bool() {
            order.within(&frustum)
        } else {
            order
        };

        let sight = Sight::new(ray, 0.0);
        let merged: Vec<_> = order.clone().merge(index.iter()).collect();
        assert_eq!(merged.len(), order.count() + depths.len());
        let mut seen: Vec<f64> = (merged.iter())
            .filter_map(|drawable| match drawable {
                Drawable::Entity(hit) => Some(depths[hit.id()].into()),
                Drawable::Fragment(part) => {
                    let (depth, inside) = sight.crossing(part.vertices());
                    (inside > 1e-4 && depth > 0.0).then_some(depth)
                }
            })
            .collect();
        if !nearest_first {
            seen.reverse();
        }
        assert!(
            seen.is_sorted_by(|near, far| *near <= far + 1e-2),
            "case {case}: {seen:?}"
        );
        compared += seen.len() - depths.len();
    }
    assert!(compared > 200);
}

#[test]
fn an_entity_on_a_floor_is_drawn_over_it() {
    let tree = build(&vec![square(Vec3::Z, 1.0)]);
    let index: Octree<usize> = [(0, Item::point(Vec3::Z))].into_iter().collect();
    for height in [5.0, -5.0] {
        let order = tree.back_to_front(Viewpoint::eye(Vec3::Z * height));
        let merged: Vec<_> = order.merge(index.iter()).collect();
        assert!(matches!(
            merged[..],
            [Drawable::Fragment(_), Drawable::Entity(_)]
        ));
    }
}
