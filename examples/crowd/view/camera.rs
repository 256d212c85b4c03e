//! Between metres on the floor and pixels on the canvas.

use hecs_spatial::Aabb;
use hecs_spatial::glam::Vec2;

use crate::sim::floor::Rect;

/// Pixels per metre.
const MAX_SCALE: f32 = 200.0;

#[derive(Clone, Copy)]
pub struct Camera {
    /// Pixels per metre.
    pub scale: f32,
    /// The point of the floor at the middle of the canvas.
    center: Vec2,
    half_canvas: Vec2,
    min_scale: f32,
}

impl Camera {
    /// Shows all of `area` on a canvas of `size`.
    pub fn fitting(area: Rect, size: Vec2) -> Self {
        let scale = (0.98 * size / area.size()).min_element().min(MAX_SCALE);
        Self {
            scale,
            center: area.center(),
            half_canvas: size / 2.0,
            min_scale: scale / 2.0,
        }
    }

    pub fn pixel(&self, point: Vec2) -> Vec2 {
        (point - self.center) * self.scale + self.half_canvas
    }

    pub fn point(&self, pixel: Vec2) -> Vec2 {
        (pixel - self.half_canvas) / self.scale + self.center
    }

    /// What is on the canvas, and `margin` metres more.
    pub fn visible(&self, margin: f32) -> Aabb {
        let reach = self.half_canvas / self.scale + margin;
        Aabb::new(self.center - reach, self.center + reach)
    }

    pub fn pan(&mut self, pixels: Vec2) {
        self.center -= pixels / self.scale;
    }

    /// Magnifies by `factor`, keeping what is under `pixel` in place.
    pub fn zoom(&mut self, factor: f32, pixel: Vec2) {
        let anchor = self.point(pixel);
        self.scale = (self.scale * factor).clamp(self.min_scale, MAX_SCALE);
        self.center += anchor - self.point(pixel);
    }
}
