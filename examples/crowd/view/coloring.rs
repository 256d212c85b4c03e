//! What the colour of a person shows, and the legend that says so.

use std::f32::consts::{PI, TAU};

use hecs_spatial::glam::{Vec2, vec2};
use viewer::{Canvas, Color, gradient};

use crate::sim::model::Motion;
use crate::sim::perception::SIGHT;

/// From west, through north, east and south, and back.
const COMPASS: [Color; 9] = [
    [40, 200, 255],
    [110, 150, 255],
    [190, 130, 255],
    [255, 105, 170],
    [255, 140, 70],
    [255, 205, 80],
    [190, 240, 130],
    [70, 235, 200],
    [40, 200, 255],
];
const CALM_TO_ALARMING: [Color; 4] = [
    [60, 160, 255],
    [90, 230, 200],
    [255, 215, 90],
    [255, 70, 80],
];
const WAITING: Color = [170, 175, 190];
const TOP_SPEED: f32 = 1.5;
const TOP_DENSITY: f32 = 4.0;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Coloring {
    Direction,
    Speed,
    Density,
}

impl Coloring {
    pub fn next(self) -> Self {
        match self {
            Self::Direction => Self::Speed,
            Self::Speed => Self::Density,
            Self::Density => Self::Direction,
        }
    }

    /// `neighbors` counts those in sight, and matters only for density.
    pub fn color(self, motion: &Motion, neighbors: usize) -> Color {
        self.along_legend(match self {
            Self::Direction if motion.way() == Vec2::ZERO => return WAITING,
            Self::Direction => motion.way().to_angle() / TAU + 0.5,
            Self::Speed => motion.speed / TOP_SPEED,
            Self::Density => (neighbors + 1) as f32 / (PI * SIGHT * SIGHT) / TOP_DENSITY,
        })
    }

    fn along_legend(self, amount: f32) -> Color {
        match self {
            Self::Direction => gradient(&COMPASS, amount),
            Self::Speed => gradient(&CALM_TO_ALARMING, 1.0 - amount),
            Self::Density => gradient(&CALM_TO_ALARMING, amount),
        }
    }

    pub fn draw_legend(self, canvas: &mut Canvas, at: Vec2) {
        let scale = match self {
            Self::Direction => "W     N      E      S     W".into(),
            Self::Speed => format!("0{:>26}", format!("{TOP_SPEED} m/s")),
            Self::Density => format!("0{:>26}", format!("{TOP_DENSITY} people per m²")),
        };
        canvas.label(at, &format!("\n{scale}"));
        let width = viewer::text_width(&scale);
        for x in 0..width as usize {
            let top = at + vec2(8.0 + x as f32, 10.0);
            canvas.fill_rect(
                top,
                top + vec2(1.0, 9.0),
                self.along_legend(x as f32 / width),
            );
        }
    }
}
