//! What goes into a tree, and what fragments come out.

use fastrand::Rng;
use hecs_spatial::Ray;
use hecs_spatial::bsp::{BspTree, Flaw, Viewpoint};
use hecs_spatial::glam::{Vec2, Vec3, vec3};
use scenes::polygons::*;

use super::oracle::{area, area_vector, check_areas, check_view};

fn flat(outline: &[(i32, i32)]) -> Vec<Vec3> {
    outline
        .iter()
        .map(|&(x, y)| vec3(x as f32, y as f32, 0.0))
        .collect()
}

#[test]
fn an_empty_tree_has_nothing() {
    let tree = build(&Vec::new());
    assert_eq!((tree.bounds(), tree.fragments().len()), (None, 0));
    assert_eq!(tree.back_to_front(Viewpoint::eye(Vec3::ONE)).count(), 0);
    assert!(tree.raycast(Ray::new(Vec3::ZERO, Vec3::X, 1.0)).is_none());
    assert!(tree.line_of_sight(Vec3::ZERO, Vec3::X) && !tree.contains(Vec3::ZERO));
}

#[test]
fn a_grazing_cut_gives_no_area_to_both_sides() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        // Tilted by a few tolerances, so that several corners in a row lie on another's plane.
        let mut sheet = |_| {
            let tilt = Vec2::from_angle(rng.f32() * 7.0) * rng.f32() * 4e-6;
            let corner = |i: u8| Vec2::from_angle(f32::from(i) * 0.78);
            (0..8)
                .map(corner)
                .map(|at| at.extend(1.0 + at.dot(tilt)))
                .collect()
        };
        let scene: Polygons = (0..3).map(&mut sheet).collect();
        check_areas(&build(&scene), &scene);
    }
}

#[test]
fn a_cut_needle_keeps_its_attributes_in_range() {
    let needle = [
        [3e-45, 3e-45, 3e-45],
        [3e-45, 4e-45, -26711958.0],
        [4e-45, 4e-45, 3e-45],
        [4e-45, 13.0, -26711726.0],
    ];
    let across = |z: f32| {
        [
            [-9.0, -99.0, z],
            [99.0, -99.0, z],
            [-9.0, 99.0, z],
            [-99.0, 0.0, z],
        ]
    };
    let polygons = (1..30)
        .map(|i| across(i as f32 * -912_345.0))
        .chain([needle]);
    let tree = BspTree::new(polygons.map(|corners| (corners, ()))).unwrap();
    assert!(tree.fragments().filter(|part| part.source() == 29).count() > 2);
    for part in tree.fragments() {
        let mut blends = part.interpolate(|i| i as f32);
        assert!(
            blends.all(|blend| (0.0..3.001).contains(&blend)),
            "{part:?}"
        );
    }
}

#[test]
fn a_tilted_quad_stays_whole_however_far_out() {
    let mut rng = Rng::with_seed(1);
    for distance in [0.0, 1000.0].repeat(200) {
        let (turn, shift) = (rotation(&mut rng), point(&mut rng) * distance);
        let quad = transformed(vec![square(Vec3::ZERO, 1.0)], |at| turn * at + shift);
        let tree = build(&quad);
        assert_eq!(
            tree.fragments()
                .map(|part| part.vertices())
                .collect::<Vec<_>>(),
            quad
        );
    }
}

#[test]
fn bent_and_concave_polygons_are_triangulated() {
    let mut lifted = square(Vec3::ZERO, 1.0);
    lifted[2].z = 0.5;
    let tree = build(&vec![lifted]);
    assert_eq!(
        tree.fragments()
            .map(|part| part.vertices().len())
            .collect::<Vec<_>>(),
        [3, 3]
    );

    let mut u = flat(&[
        (0, 0),
        (3, 0),
        (3, 3),
        (2, 3),
        (2, 1),
        (1, 1),
        (1, 3),
        (0, 3),
    ]);
    for normal in [Vec3::Z, Vec3::NEG_Z] {
        let tree = build(&vec![u.clone()]);
        assert_eq!(area(&tree), 7.0);
        assert!(tree.fragments().all(|part| part.normal() == normal));
        assert!(tree.line_of_sight([1.5, 2.0, 1.0], [1.5, 2.0, -1.0]));
        u.reverse();
    }
}

#[test]
fn bad_polygons_are_reported_and_the_rest_are_kept() {
    let with = |value| vec![Vec3::ZERO, Vec3::X, vec3(0.0, value, 0.0)];
    let circle = (0..1025).map(|i| Vec2::from_angle(i as f32 * 0.006).extend(0.0));
    let bad = [
        (vec![], Flaw::Degenerate),
        (vec![Vec3::ONE; 4], Flaw::Degenerate),
        (flat(&[(0, 0), (1, 0)]), Flaw::Degenerate),
        (
            [0.1, 0.7, 1.3].map(|t| vec3(0.3, 0.7, 0.9) * t).to_vec(),
            Flaw::Degenerate,
        ),
        (with(f32::NAN), Flaw::NotFinite),
        (with(f32::INFINITY), Flaw::NotFinite),
        (with(1e19), Flaw::NotFinite),
        (flat(&[(0, 0), (4, 3), (4, 0), (0, 1)]), Flaw::SelfCrossing),
        (circle.collect(), Flaw::TooManyCorners),
    ];
    for (polygon, flaw) in bad {
        let tree = build(&vec![
            with(1.0),
            polygon,
            flat(&[(0, 0), (0, 0), (1, 0), (1, 1), (0, 0)]),
        ]);
        assert_eq!(
            tree.skipped()
                .iter()
                .map(|it| (it.source, it.flaw))
                .collect::<Vec<_>>(),
            [(1, flaw)]
        );
        assert!(tree.skipped()[0].to_string().starts_with("polygon 1 "));
        assert_eq!(
            tree.fragments()
                .map(|part| *part.data())
                .collect::<Vec<_>>(),
            [0, 2]
        );
    }
}

#[test]
fn a_rotated_cube_stays_six_faces_at_any_scale() {
    let mut rng = Rng::with_seed(2);
    for scale in [1e-20, 1e-3, 1.0, 1e3, 1e5, 1e17].repeat(30) {
        let turn = rotation(&mut rng);
        let tree = build(&transformed(cuboid(Vec3::ZERO, Vec3::ONE), |at| {
            turn * at * scale
        }));
        assert_eq!(tree.fragments().len(), 6);
        assert!((area(&tree) / f64::from(scale).powi(2) - 24.0).abs() < 1e-4);
        assert!(tree.contains(Vec3::ZERO));
    }
}

#[test]
fn a_large_sphere_needs_little_stack() {
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(256 << 10)
        .num_threads(2);
    pool.build().unwrap().install(|| {
        let sphere = globe(100);
        for balance in [0.0, 0.1, 1.0] {
            let tree = BspTree::with_balance(sphere.iter().cloned().zip(0..), balance).unwrap();
            let copy = tree.clone();
            drop(tree);
            let fragments = copy.back_to_front(Viewpoint::eye(Vec3::splat(2.0))).count();
            assert!((20_000..40_000).contains(&fragments), "{fragments}");
            check_view(&mut Rng::with_seed(3), &copy, &sphere, 4);
        }
    });
}

#[test]
fn sheets_a_tolerance_apart_make_few_fragments() {
    let mut rng = Rng::with_seed(4);
    for gap in [1e-7, 3e-7, 5e-7, 1e-6, 2e-6] {
        let turn = rotation(&mut rng);
        let sheets = (0..300)
            .map(|i| square(Vec3::Z * gap * i as f32, 1.0))
            .collect();
        let sheets = transformed(sheets, |at| turn * at);
        let tree = build(&sheets);
        assert!(tree.fragments().len() <= 600, "{tree:?}");
        check_areas(&tree, &sheets);
    }
}

#[test]
fn a_triangle_that_touches_a_plane_is_not_split() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..200 {
        // Each triangle's plane cuts the floor, so the floor's is chosen.
        let on_edge = vec![Vec3::ZERO, Vec3::X, Vec3::ONE];
        let on_corner = vec![Vec3::Y, vec3(0.0, 1.0, -1.0), vec3(1.0, 0.0, -1.0)];
        let turn = rotation(&mut rng);
        let scene = transformed(vec![on_edge, square(Vec3::ZERO, 3.0), on_corner], |at| {
            turn * at
        });
        assert_eq!(build(&scene).fragments().len(), 3);
    }
}

#[test]
fn a_huge_floor_does_not_blur_what_stands_on_it() {
    let mut rng = Rng::with_seed(6);
    let mut scene = shards(&mut rng, 40, 0.5);
    scene.push(square(Vec3::ZERO, 1e6));
    let tree = build(&scene);
    for side in [1.0, -1.0] {
        let order: Vec<_> = tree
            .back_to_front(Viewpoint::eye(Vec3::Z * side * 5.0))
            .collect();
        for _ in 0..200 {
            let ray = Ray::new(
                Vec3::Z * side * 5.0,
                point(&mut rng) - Vec3::Z * side * 5.0,
                99.0,
            );
            let sight = super::oracle::Sight::new(ray, 0.0);
            let crossings = order.iter().map(|part| sight.crossing(part.vertices()));
            let depths = crossings
                .filter(|&(_, inside)| inside > 1e-3)
                .map(|(depth, _)| depth);
            assert!(depths.is_sorted_by(|far, near| far + 1e-3 >= *near));
        }
    }
}

#[test]
fn endless_crossing_is_refused() {
    let scene = shards(&mut Rng::with_seed(7), 2000, 3.0);
    let error = BspTree::new(scene.into_iter().zip(0..)).unwrap_err();
    assert!(error.to_string().contains(&error.limit.to_string()));
}

#[test]
fn the_tree_is_the_same_on_any_number_of_threads() {
    let mut rng = Rng::with_seed(8);
    let scene = [shards(&mut rng, 1000, 0.1), blocks(&mut rng, 40)].concat();
    let [one, two, eight] = [1, 2, 8].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let tree = pool.install(|| build(&scene));
        let order = tree.back_to_front(Viewpoint::eye(Vec3::ONE));
        order
            .map(|part| (part.index(), part.source(), part.vertices().to_vec()))
            .collect::<Vec<_>>()
    });
    assert!(one == two && one == eight);
}

#[test]
fn attributes_follow_the_cuts() {
    let mut scene = shards(&mut Rng::with_seed(9), 30, 1.0);
    scene[0][1].z += 0.2;
    let tree = build(&scene);
    assert!(tree.fragments().len() > 100);
    for part in tree.fragments() {
        let corners = &scene[part.source()];
        // Position is an attribute whose right value is known everywhere.
        let positions = part.interpolate(|i| corners[i]);
        let numbers = part.interpolate(|i| i as f32);
        for ((&vertex, position), number) in part.vertices().iter().zip(positions).zip(numbers) {
            assert!(vertex.distance(position) < 1e-5);
            if let Some(i) = corners.iter().position(|&corner| corner == vertex) {
                assert_eq!(number, i as f32);
            }
        }
        assert!(area_vector(part.vertices()).dot(part.normal().as_dvec3()) > -1e-9);
    }
}
