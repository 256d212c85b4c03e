//! Boxes, rays and sweeps of the kinds that break spatial indexes.

use fastrand::Rng;
use hecs_spatial::glam::{Vec2, Vec3};
use hecs_spatial::{Aabb, Item, Octree, Ray, Region, Sphere};
use scenes::Tree;

use super::oracle::{self, Oracle};

const ANY: f32 = f32::INFINITY;
const UNIT: Aabb = Aabb {
    min: Vec3::ZERO,
    max: Vec3::ONE,
};

fn cube(min: Vec3) -> Aabb {
    Aabb::new(min, min + 1.0)
}

#[test]
fn flat_thin_and_swapped_boxes_are_ordinary() {
    let mut rng = Rng::with_seed(0);
    let corners = scenes::uniform(&mut rng, 2000);
    let mut bodies = scenes::boxes(
        corners
            .into_iter()
            .map(|at| Aabb::new(at, at + (scenes::in_cube(&mut rng, 3.0) - 1.0).floor())),
    );
    bodies.iter_mut().for_each(|body| body.is_box = true);
    oracle::check(&bodies);
    assert_eq!(Aabb::new([1.0, 0.0, 1.0], [0.0, 1.0, 0.0]), UNIT);
}

#[test]
fn rods_and_slabs_on_mixed_axes_are_found_in_their_classes() {
    let mut rng = Rng::with_seed(0);
    for (count, lengths) in [(1500, &[9.0][..]), (2600, &[9.0, 9.0, 9.0, 9.0, 200.0])] {
        let boxes = scenes::uniform(&mut rng, count).into_iter().map(|at| {
            let long = scenes::in_cube(&mut rng, 1.7).floor() * lengths[rng.usize(..lengths.len())];
            Aabb::new(at + 1e4, at + 1e4 + long + 0.01)
        });
        oracle::check(&scenes::boxes(boxes));
    }
}

#[test]
fn a_box_is_clamped_and_one_with_a_nan_is_skipped() {
    let items = [
        Item::aabb([-ANY, -1.0, -ANY], [ANY, 0.0, ANY]),
        Item::aabb([0.0, f32::NAN], [1.0, 1.0]),
        Item::aabb([0.0, 0.0], [f32::NAN, 1.0]),
        Item::point([5.0, 0.0, 5.0]),
    ];
    let tree: Octree<usize> = items.into_iter().enumerate().collect();
    assert_eq!(tree.skipped(), [1, 2]);
    assert_eq!(
        tree.bounds(),
        Some(Aabb::new([-1e18, -1.0, -1e18], [1e18, 0.0, 1e18]))
    );
    assert_eq!(tree.pairs(0.0).count(), 1);
    assert!(
        UNIT.distance(Aabb::new([f32::NAN, 0.0], [0.0, 0.0]))
            .is_nan()
    );
}

#[test]
fn a_floor_and_huge_boxes_among_small_ones() {
    for count in [1500, 20_000] {
        let small = scenes::uniform(&mut Rng::with_seed(1), count)
            .into_iter()
            .map(|at| Aabb::new(at, at + 0.5));
        let huge = (0..5).map(|i| Aabb::new(Vec3::splat(i as f32), Vec3::splat(8.0 + i as f32)));
        let floor = Aabb::new([-1e18, -1e18, -1e18], [1e18, 1.0, 1e18]);
        oracle::check(&scenes::boxes(huge.chain([floor]).chain(small)));
    }
}

#[test]
fn faces_on_cell_boundaries_and_an_ulp_to_either_side() {
    let mut rng = Rng::with_seed(2);
    let mut corner = |at: Vec3| {
        Vec3::from(
            at.to_array()
                .map(|v| [v.next_down(), v, v.next_up()][rng.usize(..3)]),
        )
    };
    let cells =
        (0..512).map(|i| Vec3::new((i & 7) as f32, (i >> 3 & 7) as f32, (i >> 6) as f32) - 4.0);
    let bodies = scenes::boxes(cells.map(|at| Aabb::new(corner(at), corner(at + 1.0))));
    oracle::check(&bodies);
    let tree = scenes::tree(&bodies);
    let oracle = Oracle::new(&tree, &bodies, |_| true);
    bodies.iter().for_each(|body| oracle.check_box(body.bounds));
    let touching = bodies.iter().flat_map(|a| {
        bodies
            .iter()
            .filter(|b| a.id < b.id && a.bounds.distance(b.bounds) <= 0.0)
    });
    assert_eq!(tree.pairs(0.0).count(), touching.count());
}

#[test]
fn gaps_whose_squares_underflow_count_as_touching() {
    let edge = 2f32.powi(-75);
    for (a, b) in [
        (0.0, edge),
        (0.0, edge.next_up()),
        (edge, 2.0 * edge),
        (edge, 2.5 * edge),
        (-1e-45, edge),
    ] {
        let boxes = [
            Aabb::new([-1.0, 0.0], [a, 1.0]),
            Aabb::new([b, 0.0], [1.0, 1.0]),
        ];
        let tree = scenes::tree(&scenes::boxes(boxes));
        let touching = usize::from(Vec3::X.map(|x| x * (b - a)).length() == 0.0);
        assert_eq!(
            (tree.pairs(0.0).count(), tree.pairs_with(&tree, 0.0).count()),
            (touching, 2 * touching)
        );
    }
}

#[test]
fn a_ray_can_miss_a_lone_box() {
    let tree = scenes::tree(&scenes::boxes([UNIT]));
    let cast = |from: [f32; 3], along: Vec3, length| {
        tree.raycast(Ray::new(from, along, length)).map(|hit| hit.1)
    };
    assert_eq!(cast([-2.0, 0.5, 0.5], Vec3::X * 1e-30, 2.0), Some(2.0));
    assert_eq!(
        cast([-2.0, 0.5, 0.5], Vec3::X * 1e38, 2f32.next_down()),
        None
    );
    assert_eq!(cast([-2.0, 0.5, 0.5], -Vec3::X, ANY), None);
    assert_eq!(cast([-2.0, 1.5, 0.5], Vec3::X, ANY), None);
    assert_eq!(cast([-2.0, 0.5, 0.5], Vec3::ONE, ANY), None);
}

#[test]
fn axis_rays_hit_along_faces_edges_and_seams() {
    for (axis, sign, zero) in (0..12).map(|i| (i % 3, [1.0, -1.0][i / 3 % 2], [0.0, -0.0][i / 6])) {
        let (mut along, side) = (Vec3::splat(zero), Vec3::AXES[(axis + 1) % 3]);
        along[axis] = sign;
        let tree = scenes::tree(&scenes::boxes([UNIT, cube(side)]));
        for offset in [0.0, 0.5, 1.0] {
            let mut from = Vec3::splat(offset);
            from[axis] = 0.5 - 3.5 * sign;
            let ray = Ray::new(from, along, ANY);
            assert_eq!(tree.raycast(ray).map(|hit| hit.1), Some(3.0));
            assert_eq!(tree.within(ray).count(), if offset == 1.0 { 2 } else { 1 });
            assert_eq!(ray.normal(UNIT), -along);
            assert_eq!(
                ray.hit(Aabb::new(Vec3::ZERO, Vec3::ONE - side)),
                (offset == 0.0).then_some(3.0)
            );
        }
    }
}

#[test]
fn a_ray_from_inside_or_on_a_face_hits_at_zero() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..200 {
        let from = scenes::in_cube(&mut rng, 3.0).floor() * 0.5;
        let ray = Ray::new(
            from,
            scenes::direction(&mut rng),
            [0.0, ANY][rng.usize(..2)],
        );
        assert_eq!(ray.hit(UNIT).map(f32::to_bits), Some(0));
    }
}

#[test]
fn rays_and_sweeps_agree_with_marching() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..500 {
        let half = scenes::in_cube(&mut rng, 1.0) * f32::from(rng.u8(..2));
        let ray = Ray::new(
            scenes::direction(&mut rng) * 3.0,
            scenes::direction(&mut rng),
            4.0,
        )
        .sweeping(half);
        let gap =
            |distance| UNIT.distance(Aabb::new(ray.at(distance) - half, ray.at(distance) + half));
        let first = (0..=4000)
            .map(|step| step as f32 / 1000.0)
            .find(|&distance| gap(distance) == 0.0);
        match ray.hit(UNIT) {
            Some(distance) => {
                assert!(gap(distance) < 1e-5 && first.is_none_or(|first| distance <= first + 1e-5))
            }
            // It may start slightly inside, on its way out.
            None if first == Some(0.0) => {
                let (at, inner) = (ray.origin(), half * (63.0 / 64.0));
                assert!(UNIT.distance(Aabb::new(at - inner, at + inner)) > 0.0 && gap(4.0) > 0.0);
            }
            None => assert_eq!(first, None),
        }
    }
}

/// Moves a box by `step`, sliding along what it hits. Returns the normals of those faces.
fn slide(level: &Tree, at: &mut Vec3, half: Vec3, mut step: Vec3) -> Vec<Vec3> {
    let mut normals = Vec::new();
    while normals.len() < 4 {
        let ray = Ray::new(*at, step, step.length()).sweeping(half);
        let Some((hit, distance)) = level.raycast(ray) else {
            *at += step;
            return normals;
        };
        let normal = ray.normal(hit.bounds());
        *at = ray.at(distance);
        step = ray.direction() * (step.length() - distance) * (Vec3::ONE - normal.abs());
        normals.push(normal);
    }
    panic!("stuck at {at}, against {normals:?}");
}

#[test]
fn a_swept_box_walks_slides_and_jumps() {
    let mut rng = Rng::with_seed(5);
    for case in 0..60 {
        // The first cases land exactly on the seams.
        let exact = case < 6;
        let corner = if exact {
            Vec3::ZERO
        } else {
            (scenes::direction(&mut rng) * 3000.0).round() / 8.0
        };
        let half = if exact {
            Vec3::splat(0.5)
        } else {
            scenes::in_cube(&mut rng, 0.6) + 0.2
        };
        let floor = (0..600).map(|i| Vec3::new((i % 100) as f32, -1.0, (i / 100) as f32));
        let wall = (0..800).map(|i| Vec3::new((i % 100) as f32, (i / 100) as f32, -1.0));
        let level = scenes::tree(&scenes::boxes(
            floor.chain(wall).map(|at| cube(at + corner)),
        ));

        let pace = if exact { 0.25 } else { 0.05 + 0.2 * rng.f32() };
        let (start, gravity) = (
            corner + Vec3::new(1.5, 3.5, 2.5),
            [0.25, 0.5, 0.0625][case % 3],
        );
        let mut at = start;
        for frame in 0..300 {
            let jumping = frame % 100 >= 95 && frame < 200;
            let step = Vec3::new(pace, if jumping { 0.25 } else { -gravity }, -0.125);
            let before = at;
            let normals = slide(&level, &mut at, half, step);
            assert!(
                normals
                    .iter()
                    .all(|&normal| normal == Vec3::Y || normal == Vec3::Z),
                "{normals:?}"
            );
            assert!(!jumping || at.y > before.y + 0.24);
        }
        let end = Vec3::new(start.x + 300.0 * pace, corner.y + half.y, corner.z + half.z);
        assert!(
            (at - end).abs().cmplt(Vec3::new(0.02, 1e-3, 1e-3)).all(),
            "{at} is not {end}"
        );
    }
}

#[test]
fn a_box_that_falls_from_far_above_can_walk_away() {
    let level = scenes::tree(&scenes::boxes([Aabb::new(
        [-1e9, -1.0, -1e9],
        [1e9, 0.0, 1e9],
    )]));
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let (height, half) = (
            10f32.powf(1.0 + rng.f32() * 5.0),
            Vec3::splat(0.01 + rng.f32()),
        );
        let fall = Ray::new(Vec3::Y * height, [rng.f32(), -1.0, 0.0], ANY).sweeping(half);
        let at = fall.at(level.raycast(fall).unwrap().1);
        assert!((at.y - half.y).abs() < height * 1e-6, "{at} from {height}");
        let walk = Ray::new(at, Vec3::X, 1.0).sweeping(half);
        assert_eq!(level.raycast(walk), None, "{at} from {height}");
    }
}

#[test]
fn a_bad_ray_has_no_normal() {
    for (origin, length) in [([-1.0, f32::NAN], 9.0), ([-1.0, 0.5], -1.0)] {
        assert_eq!(Ray::new(origin, Vec2::X, length).normal(UNIT), Vec3::ZERO);
    }
}

#[test]
fn no_region_meets_a_box_with_a_nan() {
    let bad = Aabb::new([f32::NAN, 0.0], [1.0, 1.0]);
    let (sphere, ray) = (
        Sphere::new(Vec3::ZERO, ANY),
        Ray::new(Vec3::ZERO, Vec3::X, ANY),
    );
    assert!(!sphere.intersects(&bad) && !ray.intersects(&bad) && !UNIT.intersects(&bad));
}

#[test]
fn sweeps_work_in_2d() {
    let level = scenes::tree(&scenes::boxes([
        Aabb::new([0.0, -1.0], [9.0, 0.0]),
        Aabb::new([5.0, 0.0], [6.0, 1.0]),
    ]));
    let ray = Ray::new(Vec2::new(1.0, 0.5), Vec2::X, ANY).sweeping([0.5, 0.5]);
    let (hit, distance) = level.raycast(ray).unwrap();
    assert_eq!(
        (hit.id(), distance, ray.normal(hit.bounds())),
        (1, 3.5, -Vec3::X)
    );
}

#[test]
fn the_near_shape_wins_inside_a_far_shapes_box() {
    let boxes = [
        Aabb::new([1.0, -9.0, -9.0], [20.0, 9.0, 9.0]),
        cube(Vec3::new(4.0, -0.5, -0.5)),
        cube(Vec3::new(9.0, -0.5, -0.5)),
    ];
    let tree = scenes::tree(&scenes::boxes(boxes));
    let mut asked = Vec::new();
    let first = tree.raycast_with(Ray::new(Vec3::ZERO, Vec3::X, ANY), |hit| {
        asked.push(hit.id());
        Some([15.0, 4.5, 9.5][hit.id() as usize])
    });
    assert_eq!(
        first.map(|(hit, distance)| (hit.id(), distance)),
        Some((1, 4.5))
    );
    assert_eq!(asked, [0, 1]);
    for answer in [f32::NAN, -1.0, 31.0] {
        assert_eq!(
            tree.raycast_with(Ray::new(Vec3::ZERO, Vec3::X, 30.0), |_| Some(answer)),
            None
        );
    }
}
