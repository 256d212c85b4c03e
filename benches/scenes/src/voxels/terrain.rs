//! Hills riddled with caves, with z up.

use hecs_spatial::glam::{IVec3, Vec2, ivec3, vec2};
use rayon::prelude::*;

const WATER: u8 = 0;
const SAND: u8 = 1;
const GRASS: u8 = 2;
const SNOW: u8 = 3;
const SOIL: u8 = 4;
const STONE: u8 = 5;
const SLATE: u8 = 6;

/// The distance in voxels between the bends of a cave.
const CAVE_SCALE: f32 = 40.0;

/// The voxels of a landscape in a cube `size` wide, each with one of seven materials.
pub fn terrain(size: i32) -> Vec<(IVec3, u8)> {
    let columns = (0..size * size).into_par_iter();
    (columns.flat_map_iter(|i| column(i % size, i / size, size))).collect()
}

fn column(x: i32, y: i32, size: i32) -> impl Iterator<Item = (IVec3, u8)> {
    let at = vec2(x as f32, y as f32);
    let octave = |n: i32| noise(at * (3 << n) as f32 / size as f32, n) / (1 << n) as f32;
    let height = (0.12 + 0.08 * (0..5).map(octave).sum::<f32>()).powi(2) * 16.0;
    let (ground, sea) = ((height * size as f32) as i32, size / 10);
    let top = match height + 0.02 * noise(at / 3.0, 5) {
        ..0.115 => SAND,
        ..0.5 => GRASS,
        ..0.6 => STONE,
        _ => SNOW,
    };

    // A cave runs wherever two fields of noise are both near zero.
    let layers = 0..ground / CAVE_SCALE as i32 + 2;
    let fields = |layer| [100, 200].map(|seed| noise(at / CAVE_SCALE, seed + layer));
    let fields: Vec<Vec2> = layers.map(|layer| fields(layer).into()).collect();
    let is_cave = move |z: i32| {
        let along = z as f32 / CAVE_SCALE;
        let field = fields[along as usize].lerp(fields[along as usize + 1], along.fract());
        field.length() < 0.16
    };

    let solid = (0..=ground.max(sea).min(size - 1)).filter(move |&z| z <= sea || !is_cave(z));
    solid.map(move |z| {
        let material = match ground - z {
            ..0 => WATER,
            0..3 => top,
            3..8 => SOIL,
            depth if depth / 40 % 2 == 0 => STONE,
            _ => SLATE,
        };
        (ivec3(x, y, z), material)
    })
}

/// Smooth noise from -1 to 1.
fn noise(at: Vec2, seed: i32) -> f32 {
    let corner = |x: u64, y: u64| {
        let cell = at.floor().as_u64vec2();
        let seed = (cell.x + x) << 40 | (cell.y + y) << 20 | seed as u64;
        fastrand::Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)).f32() * 2.0 - 1.0
    };
    let blend = at.fract() * at.fract() * (3.0 - 2.0 * at.fract());
    let row = vec2(corner(0, 0), corner(1, 0)).lerp(vec2(corner(0, 1), corner(1, 1)), blend.y);
    row.x + (row.y - row.x) * blend.x
}
