//! A camera that orbits a scene, with z up.

use hecs_spatial::Aabb;
use hecs_spatial::glam::{Vec2, Vec3, vec3};

pub struct Camera {
    pub target: Vec3,
    pub distance: f32,
    /// Yaw and pitch, in radians.
    pub angles: Vec2,
}

impl Camera {
    /// Looks down on `bounds` from the front, from far enough to see all of it at any angle.
    pub fn framing(bounds: Aabb) -> Self {
        // The top of the picture is half a unit up for each unit ahead.
        let (radius, half_angle) = (bounds.min.distance(bounds.max) / 2.0, 0.5_f32.atan());
        Self {
            target: bounds.center(),
            distance: radius / half_angle.sin(),
            angles: Vec2::new(-1.0, 0.5),
        }
    }

    /// The eye, and the direction through each pixel of a picture of this size.
    pub fn view(&self, size: Vec2) -> (Vec3, impl Fn(Vec2) -> Vec3 + use<>) {
        let (around, pitch) = (Vec2::from_angle(self.angles.x), self.angles.y);
        let back = (around * pitch.cos()).extend(pitch.sin());
        let right = vec3(-around.y, around.x, 0.0);
        let up = back.cross(right);
        let direction = move |pixel: Vec2| {
            let offset = (pixel - size / 2.0) / size.y;
            right * offset.x - up * offset.y - back
        };
        (self.target + back * self.distance, direction)
    }
}
