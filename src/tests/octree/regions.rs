//! Cones, rotated boxes and transformed bounds, against points sampled from boxes.

use fastrand::Rng;
use hecs_spatial::glam::{Mat4, Quat, Vec3};
use hecs_spatial::{Aabb, Cone, Ray, Region, RotatedBox};

/// A lattice through a box, with its faces, and how far any point of the box is from it.
fn lattice(bounds: Aabb) -> (impl Iterator<Item = Vec3>, f32) {
    let step = bounds.size() / 10.0;
    let cells = (0..11 * 11 * 11)
        .map(|i| Vec3::new((i % 11) as f32, (i / 11 % 11) as f32, (i / 121) as f32));
    (
        cells.map(move |cell| bounds.min + cell * step),
        step.length() / 2.0,
    )
}

/// `outside` is a point's distance from the region, or less, and is negative inside it.
fn check(region: impl Region, origin: Vec3, outside: impl Fn(Vec3) -> f32, rng: &mut Rng) -> usize {
    let boxes = (0..20).map(|i| {
        let half = scenes::in_cube(rng, [0.0, 0.3, 2.0][i % 3]);
        Aabb::from_center(origin + scenes::direction(rng) * 4.0, half)
    });
    let matches = boxes.filter(|&bounds| {
        let (points, gap) = lattice(bounds);
        let least = points
            .map(|point| outside(point - origin))
            .fold(f32::MAX, f32::min);
        let found = region.intersects(&bounds);
        assert!(
            if found {
                least <= gap + 0.01
            } else {
                least > -0.01
            },
            "{bounds:?}: {least}"
        );
        found
    });
    matches.count()
}

#[test]
fn cones_and_rotated_boxes_match_what_touches_them() {
    let (rng, mut matches) = (&mut Rng::with_seed(0), [0; 2]);
    for case in 0..100 {
        let origin = scenes::direction(rng) * [1.0, 1e4][case % 2];
        let (axis, angle) = (scenes::direction(rng), rng.f32() * [0.3, 3.1][case / 2 % 2]);
        let off_cone =
            |point: Vec3| (point.angle_between(axis) - angle).min(1.5).sin() * point.length();
        matches[0] += check(Cone::new(origin, axis, angle, 99.0), origin, off_cone, rng);

        let (half, turn) = (
            scenes::in_cube(rng, 4.0),
            Quat::from_scaled_axis(axis * 2.0),
        );
        let off_box = |point: Vec3| {
            let beyond = (turn.inverse() * point).abs() - half;
            beyond.max(Vec3::ZERO).length() + beyond.max_element().min(0.0)
        };
        matches[1] += check(RotatedBox::new(origin, half, turn), origin, off_box, rng);
    }
    assert!(
        matches.iter().all(|count| (200..1800).contains(count)),
        "{matches:?}"
    );
}

#[test]
fn bad_numbers_match_nothing_and_infinite_ones_work() {
    let (everywhere, zero) = (Aabb::new(Vec3::NEG_INFINITY, Vec3::INFINITY), Vec3::ZERO);
    let cone =
        |apex, axis, angle, range| Cone::new::<3>(apex, axis, angle, range).intersects(&everywhere);
    assert!(cone(zero, Vec3::X, 0.0, 0.0) && cone(zero, Vec3::X, f32::INFINITY, f32::INFINITY));
    assert!(!cone(Vec3::NAN, Vec3::X, 1.0, 1.0) && !cone(zero, zero, 1.0, 1.0));
    assert!(
        [-1.0, f32::NAN]
            .iter()
            .all(|&bad| !cone(zero, Vec3::X, bad, 1.0) && !cone(zero, Vec3::X, 1.0, bad))
    );
    let turned =
        |half, w| RotatedBox::new::<3>(zero, half, [0.0, 0.0, 0.0, w]).intersects(&everywhere);
    assert!(turned(zero, 1.0) && turned(Vec3::INFINITY, 5.0));
    assert!(!turned(Vec3::NAN, 1.0) && !turned(Vec3::NEG_X, 1.0) && !turned(zero, 0.0));
    assert!(
        Ray::new(zero, zero, 1.0).max_distance() < 0.0
            && Ray::new(zero, Vec3::X, 2.0).max_distance() == 2.0
    );
}

#[test]
fn transformed_bounds_hold_the_box_and_little_more() {
    let rng = &mut Rng::with_seed(0);
    for _ in 0..200 {
        let bounds = Aabb::new(scenes::direction(rng), scenes::direction(rng));
        let [scale, axis, shift] = [(); 3].map(|()| scenes::direction(rng) * 3.0);
        let matrix =
            Mat4::from_scale_rotation_translation(scale, Quat::from_scaled_axis(axis), shift);
        let moved = lattice(bounds)
            .0
            .map(|point| matrix.transform_point3(point));
        let expected = moved
            .map(|point| Aabb::new(point, point))
            .reduce(Aabb::union)
            .unwrap();
        let found = bounds.transformed(matrix);
        assert!(
            found.min.abs_diff_eq(expected.min, 1e-5) && found.max.abs_diff_eq(expected.max, 1e-5)
        );
        assert_eq!(bounds.transformed(Mat4::IDENTITY), bounds);
        assert!(!bounds.transformed(Mat4::NAN).intersects(&bounds));
    }
}
