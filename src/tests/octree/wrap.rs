//! Worlds that wrap, against answers worked out by hand or from copies of the world.

use fastrand::Rng;
use hecs_spatial::glam::{Vec3, vec3};
use hecs_spatial::{Aabb, Cone, Interest, Item, Ray, Sphere};

use super::oracle::sorted;
use super::round::tree_of;

fn square() -> Option<Aabb> {
    Some(Aabb::new([0.0, 0.0], [10.0, 10.0]))
}

#[test]
fn points_are_brought_into_the_box_on_the_axes_that_wrap() {
    let tree = tree_of(
        Some(Aabb::new([-2.0, 1.0, 0.0], [6.0, 1.0, f32::INFINITY])),
        &[],
    );
    let cases = [
        (-2.0, -2.0),
        (6.0, -2.0),
        (-2.5, 5.5),
        (23.0, -1.0),
        (-1e-30, -1e-30),
        (1e18, 0.0),
        (-2f32.next_up(), -2.0),
    ];
    for (given, inside) in cases {
        assert_eq!(
            tree.wrapped([given, 7.0, -7.0]),
            vec3(inside, 7.0, -7.0),
            "{given}"
        );
    }
    assert!(tree.wrapped([f32::INFINITY, 0.0]).is_nan());
    for flat in [f32::NAN, 0.0, 1e-40, f32::INFINITY, 1e30] {
        assert_eq!(
            tree_of(Some(Aabb::new([0.0; 3], [flat; 3])), &[]).wrap(),
            None
        );
    }
    // Its corners are neighbouring floats, so its centre rounds to one of them.
    let vast = Item::aabb([1e16, 0.0], [1e16f32.next_up(), 1.0]);
    let tree = tree_of(square(), &[vast]);
    assert!((0.0..=10.0).contains(&tree.get(0).unwrap().position().x));

    let bad = [f32::NAN, f32::INFINITY, 1e19, 15.0].map(|x| Item::point([x, 0.0]));
    let tree = tree_of(square(), &bad);
    assert_eq!(tree.skipped(), [0, 1, 2]);
    for x in [f32::NAN, f32::INFINITY] {
        assert!(tree.nearest([x, 0.0], f32::INFINITY).is_none());
        assert_eq!(tree.within(Sphere::new([x, 0.0], f32::INFINITY)).count(), 0);
    }
}

#[test]
fn a_new_box_holds_from_the_next_rebuild() {
    let items = [1.0, 9.0].map(|x| Item::point([x, 5.0]));
    let mut tree = tree_of(None, &items);
    tree.set_wrap(square());
    tree.insert(2, Item::point([11.0, 0.0]).data(2));
    assert_eq!((tree.pairs(2.0).count(), tree.wrap()), (0, None));
    let mut tree = tree.clone();
    tree.rebuild_from(Vec::from_iter((0..).zip(items.map(|item| item.data(0)))));
    tree.set_wrap(None);
    tree.insert(2, Item::point([11.0, 0.0]).data(2));
    assert_eq!(
        (tree.pairs(2.0).count(), tree.get(2).unwrap().position().x),
        (1, 1.0)
    );
}

#[test]
fn each_query_sees_across_a_corner() {
    let tree = tree_of(
        square(),
        &[Item::point([1.0, 2.0]), Item::sphere([8.0, 8.0], 1.0)],
    );
    let (a, b) = tree.pairs(4.0).next().unwrap();
    assert_eq!(b.position() - a.position(), vec3(-3.0, -4.0, 0.0));
    assert_eq!(a.separation(b), (vec3(-0.6, -0.8, 0.0), 4.0));
    let [a, b] = [0, 1].map(|id| tree.get(id).unwrap());
    assert_eq!(
        (b.separation(a).0, b.distance([21.0, -8.0])),
        (vec3(0.6, 0.8, 0.0), 4.0)
    );
    let mut interest = Interest::with_radii(4.0, 5.0);
    interest.update(&tree, [1.0, 2.0]);
    assert_eq!(interest.current(), [0, 1]);
    assert_eq!(
        tree.within(Cone::new([1.0, 2.0], [-1.0, -1.0], 1.0, 9.0))
            .count(),
        1
    );
}

#[test]
fn a_world_one_item_wide_has_no_pairs_and_a_ray_comes_round() {
    let tree = tree_of(square(), &[Item::sphere([5.0, 5.0], 50.0)]);
    assert_eq!(
        (
            tree.pairs(f32::INFINITY).count(),
            tree.by_distance([0.0, 0.0], 99.0).count()
        ),
        (0, 1)
    );

    let tree = tree_of(square(), &[Item::sphere([5.0, 5.0], 1.0)]);
    let ray = Ray::new([7.0, 5.0], [1.0, 0.0], f32::INFINITY);
    let found = Vec::from_iter(
        tree.along(ray)
            .map(|(hit, to)| (hit.position().x, hit.normal(ray), to)),
    );
    assert_eq!(found, [(15.0, Vec3::NEG_X, 7.0)]);
    let from_afar = |x: f32| {
        tree.raycast(Ray::new([x, 5.0], [1.0, 0.0], 9.0))
            .map(|(hit, to)| (hit.position().x, to))
    };
    assert_eq!(
        [-2993.0, 1e6 + 7.0].map(from_afar),
        [Some((-2985.0, 7.0)), Some((15.0, 7.0))]
    );
    // It climbs by a twentieth of a unit on each lap, or by too little to arrive.
    let climbing = |slope: f32| tree.raycast(Ray::new([5.0, 2.0], [1.0, slope], f32::INFINITY));
    assert!(climbing(0.005).is_some_and(|(hit, _)| [405.0, 415.0].contains(&hit.position().x)));
    assert!(climbing(0.003).is_none() && climbing(0.0).is_none());
}

/// On a lattice no sum rounds, so the nearest of nine copies is the answer to the bit.
#[test]
fn a_wrapped_world_is_like_the_middle_of_nine_copies() {
    let rng = &mut Rng::with_seed(1);
    let mut place = || (scenes::in_cube(rng, 640.0).floor() / 64.0).with_z(0.0);
    let balls = Vec::from_iter((0..300).map(|id| (place(), (id % 4) as f32 / 8.0)));
    let tiled = |tiles: &[i32]| {
        let shifts = tiles
            .iter()
            .map(|tile| vec3((tile % 3 - 1) as f32, (tile / 3 - 1) as f32, 0.0) * 10.0);
        let each = shifts.flat_map(|by| {
            balls
                .iter()
                .map(move |&(at, radius)| Item::sphere(at + by, radius))
        });
        Vec::from_iter(each)
    };
    let (tree, copies) = (
        tree_of(square(), &tiled(&[0])),
        tree_of(None, &tiled(&[0, 1, 2, 3, 4, 5, 6, 7, 8])),
    );
    for at in (0..200).map(|_| place()) {
        let [found, expected] = [&tree, &copies].map(|tree| {
            let near = tree.within(Sphere::new(at, 2.0));
            let near = sorted(near.map(|hit| {
                (
                    hit.id() % 300,
                    (hit.position() + 0.0).to_array().map(f32::to_bits),
                )
            }));
            let ray = Ray::new(at, at - 4.9, 8.0).rounded(0.125);
            (
                near,
                tree.k_nearest(at, 9, 4.0).next_back().map(|it| it.1),
                tree.raycast(ray).map(|it| it.1),
            )
        });
        assert_eq!(found, expected);
    }
}
