//! Polygons to paint: generated, or read from an OBJ file.

use std::f32::consts::TAU;
use std::path::Path;

use anyhow::Result;
use hecs_spatial::glam::{Quat, Vec3, vec3};
use viewer::Color;

const COLORS: [Color; 6] = [
    [240, 90, 80],
    [250, 190, 60],
    [90, 200, 120],
    [70, 170, 240],
    [170, 120, 240],
    [240, 130, 190],
];

pub type Polygon = (Vec<Vec3>, Color);

/// Three panes through one point, in a ring of panes that each cut the next.
pub fn crossing_panes() -> Vec<Polygon> {
    let pane = |center: Vec3, turn: Quat, width: f32, height: f32| {
        let corners = [(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)];
        corners
            .map(|(x, y)| center + turn * vec3(x * width, y * height, 0.0))
            .to_vec()
    };
    let middle =
        Vec3::AXES.map(|axis| pane(Vec3::ZERO, Quat::from_axis_angle(axis, TAU / 4.0), 1.0, 1.0));
    let ring = (0..9).map(|i| {
        let around = Quat::from_rotation_y(i as f32 * TAU / 9.0);
        pane(
            around * Vec3::Z * 1.8,
            around * Quat::from_scaled_axis(vec3(-0.4, 0.0, 0.1)),
            1.0,
            0.3,
        )
    });
    middle
        .into_iter()
        .chain(ring)
        .zip(COLORS.into_iter().cycle())
        .collect()
}

/// The faces as the file has them, with a colour for each object.
pub fn read_obj(path: &Path) -> Result<Vec<Polygon>> {
    let faces = scenes::obj::read(path)?.into_iter();
    let colored = faces.map(|face| (face.corners, COLORS[face.object % COLORS.len()]));
    Ok(colored.collect())
}
