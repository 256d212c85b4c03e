//! Random vectors, and the named ways to spread points.

use fastrand::Rng;
use hecs_spatial::glam::{Quat, Vec3};

pub fn in_cube(rng: &mut Rng, side: f32) -> Vec3 {
    Vec3::new(rng.f32(), rng.f32(), rng.f32()) * side
}

/// In the cube from -1 to 1.
pub fn direction(rng: &mut Rng) -> Vec3 {
    in_cube(rng, 2.0) - 1.0
}

/// About one point in each unit of volume.
pub fn uniform(rng: &mut Rng, count: usize) -> Vec<Vec3> {
    (0..count)
        .map(|_| in_cube(rng, (count as f32).cbrt()))
        .collect()
}

/// A float from the edges of the type.
pub fn extreme(rng: &mut Rng) -> f32 {
    let sizes = [
        0.0,
        1e-45,
        f32::MIN_POSITIVE,
        1e-30,
        1e-22,
        1e-19,
        1.0,
        16_777_216.0,
        1e10,
        1e18,
    ];
    let size = sizes[rng.usize(..sizes.len())];
    let size = [size, size.next_down().abs(), size * rng.f32()][rng.usize(..3)];
    if rng.bool() { size } else { -size }
}

/// A standard normal in each coordinate.
pub fn gaussian(rng: &mut Rng) -> Vec3 {
    let mut normal =
        || (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos();
    Vec3::new(normal(), normal(), normal())
}

/// The names that [`positions`] knows.
pub const KINDS: [&str; 16] = [
    "uniform",
    "clustered",
    "flat",
    "line",
    "lattice",
    "villages",
    "nested",
    "towns",
    "outliers",
    "strays",
    "piles",
    "tiny",
    "extreme",
    "shells",
    "strands",
    "sheets",
];

/// `count` points of one of the [`KINDS`], in random order. Most kinds are about a unit apart.
pub fn positions(rng: &mut Rng, kind: &str, count: usize) -> Vec<Vec3> {
    let side = (count as f32).cbrt();
    let centers: Vec<_> = (0..32).map(|_| in_cube(rng, 1.0)).collect();
    let point = |number: usize| match kind {
        "outliers" if number < 3 => Vec3::AXES[number] * [1e6, -1e10, 1e17][number],
        "strays" if rng.u8(..50) == 0 => direction(rng) * 10f32.powi(rng.i32(3..=18)),
        "uniform" | "outliers" | "strays" => in_cube(rng, side),
        "clustered" => (centers[rng.usize(..32)] * 3.0 + gaussian(rng) * 0.1) * side,
        "flat" => in_cube(rng, (count as f32).sqrt()).with_y(0.0),
        "line" => Vec3::X * rng.f32() * count as f32,
        "lattice" => in_cube(rng, side).round(),
        // Six cubes, each a thousand times as dense as the last: apart, or one inside another.
        "villages" => {
            let village = rng.usize(..6);
            centers[village] * 2.0 * side + in_cube(rng, side) * 0.1f32.powi(village as i32)
        }
        "nested" => (in_cube(rng, 1.0) - 0.3) * side * 10f32.powi(rng.i32(-3..3)),
        "towns" => centers[rng.usize(..32)] * 1e6 + in_cube(rng, side) * 0.315,
        "piles" => centers[rng.usize(..2)],
        "tiny" => direction(rng) * 0.5f32.powi(rng.i32(0..150)),
        "extreme" => Vec3::new(extreme(rng), extreme(rng), extreme(rng)),
        // Four spheres' surfaces, one inside another.
        "shells" => gaussian(rng).normalize() * (count as f32).sqrt() * 0.05 * rng.u8(1..=4) as f32,
        // Thirty-two thin coils.
        "strands" => {
            let (strand, along) = (rng.usize(..32), rng.f32());
            let (sin, cos) = (along * 20.0).sin_cos();
            let coil = Vec3::new(sin, cos, along * 12.0) * 0.1;
            let turn = Quat::from_scaled_axis(centers[(strand + 1) % 32] * 3.0);
            (centers[strand] + turn * coil) * count as f32 / 600.0 + direction(rng)
        }
        // Eight floors, off the axes.
        "sheets" => {
            let at = in_cube(rng, (count as f32 / 8.0).sqrt()).with_y(rng.u8(..8) as f32 * 6.0);
            Quat::from_scaled_axis(Vec3::new(0.3, 0.5, 0.2)) * at
        }
        _ => panic!("there is no scene named {kind}"),
    };
    (0..count).map(point).collect()
}
