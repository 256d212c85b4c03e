//! Speed against density, for the model and for real people.

use hecs_spatial::glam::{Vec2, vec2};
use viewer::{Canvas, Color};

use super::{CORRIDOR, SPEED_TOLERANCE};

const INK: Color = [40, 44, 56];
const GRID: Color = [225, 228, 235];
const BAND: Color = [160, 168, 185];
const MODEL: Color = [225, 90, 30];

/// `speeds` are the model's, at the densities that were measured.
pub fn corridor(speeds: impl Iterator<Item = f32>) -> Canvas {
    let mut canvas = Canvas::new(640, 400);
    canvas.clear([255; 3]);
    let at = |density: f32, speed: f32| vec2(50.5 + density * 160.0, 344.5 - speed * 190.0);
    for density in (0..=7).map(|tick| tick as f32 * 0.5) {
        canvas.line(at(density, 0.0), at(density, 1.6), GRID);
        canvas.text(
            at(density, 0.0) + vec2(-10.0, 6.0),
            &format!("{density:.1}"),
            INK,
        );
    }
    for speed in (0..=4).map(|tick| tick as f32 * 0.4) {
        canvas.line(at(0.0, speed), at(3.5, speed), GRID);
        canvas.text(
            at(0.0, speed) - vec2(30.0, 8.0),
            &format!("{speed:.1}"),
            INK,
        );
    }
    canvas.text(vec2(20.0, 10.0), "Speed in a 1.8 m corridor, m/s", INK);
    canvas.text(vec2(285.0, 374.0), "People per m²", INK);

    for (density, speed) in CORRIDOR {
        let [low, high] =
            [-SPEED_TOLERANCE, SPEED_TOLERANCE].map(|error| at(density, speed + error));
        canvas.line(low, high, BAND);
        canvas.disc(at(density, speed), 4.0, INK);
    }
    let model: Vec<Vec2> = (CORRIDOR.iter().zip(speeds))
        .map(|(&(density, _), speed)| at(density, speed))
        .collect();
    model
        .windows(2)
        .for_each(|pair| canvas.line(pair[0], pair[1], MODEL));
    model
        .iter()
        .for_each(|&point| canvas.disc(point, 4.0, MODEL));

    for (y, color, name) in [
        (62.0, INK, "Real people, ± 0.2 m/s"),
        (84.0, MODEL, "The model"),
    ] {
        canvas.disc(vec2(420.0, y), 4.0, color);
        canvas.text(vec2(432.0, y - 8.0), name, INK);
    }
    canvas
}
