//! The polygons to race on.

use std::f32::consts::TAU;

use fastrand::Rng;
use hecs_spatial::glam::{Quat, Vec3, vec3};
use scenes::polygons::{self, Polygons};

pub fn direction(rng: &mut Rng) -> Vec3 {
    let (z, angle) = (rng.f32() * 2.0 - 1.0, rng.f32() * TAU);
    let radius = (1.0 - z * z).sqrt();
    vec3(radius * angle.cos(), radius * angle.sin(), z)
}

/// Squares of side 0.1, at any angle, centred in the unit cube.
pub fn quads(count: usize) -> Polygons {
    let mut rng = Rng::with_seed(1);
    let mut quad = || {
        let center = vec3(rng.f32(), rng.f32(), rng.f32());
        let normal = direction(&mut rng);
        let u = normal.cross(direction(&mut rng)).normalize() * 0.05;
        let v = normal.cross(u);
        vec![
            center - u - v,
            center + u - v,
            center + u + v,
            center - u + v,
        ]
    };
    (0..count).map(|_| quad()).collect()
}

/// A globe of about `faces` faces, tilted so that no seam follows an axis.
pub fn globe(faces: usize) -> Polygons {
    let rings = (faces as f32 / 2.0).sqrt().round() as usize;
    let tilt = Quat::from_scaled_axis(vec3(0.3, 0.5, 0.7));
    polygons::transformed(polygons::globe(rings), |at| tilt * at)
}
