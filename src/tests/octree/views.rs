//! Frusta, against the clip-space test that a GPU applies.

use fastrand::Rng;
use hecs_spatial::glam::camera::rh::proj::{directx, opengl};
use hecs_spatial::glam::camera::rh::view::look_to_mat4;
use hecs_spatial::glam::{DVec4, Mat4, Vec3};
use hecs_spatial::{Aabb, Frustum, Region};

/// Each projection, and the depth of its clip space's near end.
fn lenses() -> [(Mat4, f64); 8] {
    [
        (directx::perspective(1.0, 1.5, 0.1, 40.0), 0.0),
        (directx::perspective(2.5, 0.5, 40.0, 0.1), 0.0),
        (directx::perspective_infinite(1.0, 1.5, 0.1), 0.0),
        (directx::perspective_infinite_reverse(1.0, 1.5, 0.1), 0.0),
        (directx::orthographic(-9.0, 5.0, -3.0, 8.0, -4.0, 30.0), 0.0),
        (directx::orthographic(-9.0, 5.0, -3.0, 8.0, 30.0, 1.0), 0.0),
        (opengl::perspective(1.0, 1.5, 0.1, 40.0), -1.0),
        (opengl::orthographic(-9.0, 5.0, -3.0, 8.0, 1.0, 30.0), -1.0),
    ]
}

fn frustum(camera: Mat4, lowest_depth: f64) -> Frustum {
    if lowest_depth < 0.0 {
        Frustum::new_gl(camera)
    } else {
        Frustum::new(camera)
    }
}

/// How far a point lies beyond the view's planes, in world units. It is visible up to 0.
fn outside_by(camera: Mat4, lowest_depth: f64, at: Vec3) -> f64 {
    let [x, y, z, w] = [0, 1, 2, 3].map(|row| camera.as_dmat4().row(row));
    let planes = [w + x, w - x, w + y, w - y, z - w * lowest_depth, w - z];
    let beyond = |plane: DVec4| -plane.dot(at.as_dvec3().extend(1.0)) / plane.truncate().length();
    planes.map(beyond).into_iter().fold(f64::MIN, f64::max)
}

#[test]
fn nothing_visible_is_dropped_and_little_is_added() {
    let mut rng = Rng::with_seed(0);
    for ((lens, lowest), distance) in lenses()
        .into_iter()
        .flat_map(|lens| [(lens, 1.0), (lens, 1000.0)])
    {
        let eye = scenes::direction(&mut rng) * distance;
        let camera = lens * look_to_mat4(eye, scenes::direction(&mut rng).normalize(), Vec3::Y);
        // Half of the points lie on the view's faces, edges and corners.
        let inverse = camera.as_dmat4().inverse();
        let points = (0..4000).map(|i| {
            let clip = (scenes::direction(&mut rng) * 2.0)
                .clamp(-Vec3::ONE, Vec3::ONE)
                .as_dvec3();
            let on_view = inverse * DVec4::new(clip.x, clip.y, clip.z.clamp(lowest, 1.0), 1.0);
            let on_view = (on_view.truncate() / on_view.w).as_vec3();
            if i % 2 == 0 && on_view.length() < 1e6 {
                on_view
            } else {
                eye + scenes::direction(&mut rng) * 50.0
            }
        });
        let bodies = scenes::points(points);
        let tree = scenes::tree(&bodies);
        let seen: std::collections::HashSet<_> = tree
            .within(frustum(camera, lowest))
            .map(|hit| hit.id())
            .collect();
        assert!(seen.len() > 100);
        for body in &bodies {
            let at = body.bounds.min;
            let outside = outside_by(camera, lowest, at);
            if seen.contains(&body.id) {
                let rounding = 1e-5 * f64::from(1.0 + eye.length() + at.length());
                assert!(outside <= rounding, "{at} is added, {outside} outside");
            } else {
                assert!(outside > 0.0, "{at} is dropped");
            }
        }
    }
}

#[test]
fn a_beam_across_the_view_is_visible_and_one_behind_it_is_not() {
    for (lens, lowest) in lenses() {
        let beams = [-10.0, 50.0].map(|z| Aabb::new([-1e4, 0.0, z], [1e4, 0.1, z + 0.1]));
        let tree = scenes::tree(&scenes::boxes(beams));
        assert!(
            tree.within(frustum(lens, lowest))
                .map(|hit| hit.id())
                .eq([0])
        );
        assert!(frustum(lens, lowest).intersects(&Aabb::new(Vec3::NEG_INFINITY, Vec3::INFINITY)));
    }
}
