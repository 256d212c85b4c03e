//! A person on foot, with z up.

use hecs_spatial::glam::{Vec2, Vec3, vec2, vec3};
use hecs_spatial::voxel::VoxelOctree;
use hecs_spatial::{Ray, Slide, Solid, slide};
use scenes::voxels::Camera;
use viewer::{Input, Key};

use crate::WATER;

const HALF_EXTENTS: Vec3 = vec3(0.4, 0.4, 0.9);
const EYE: Vec3 = vec3(0.0, 0.0, 0.7);
/// The highest stair that it climbs without jumping.
const STAIR: Vec3 = vec3(0.0, 0.0, 1.1);
/// In voxels and seconds.
const SPEED: f32 = 7.0;
const JUMP: f32 = 11.0;
const GRAVITY: f32 = 28.0;

pub struct Walker {
    pub camera: Camera,
    at: Vec3,
    /// Its speed upwards.
    rise: f32,
    grounded: bool,
    /// Where it comes back to if it falls off the world.
    start: Vec3,
}

impl Walker {
    /// Stands where `ray` meets the voxels, or else on top of their middle.
    pub fn set_down(voxels: &VoxelOctree<u8>, ray: Option<Ray>, yaw: f32) -> Self {
        let above = (voxels.bounds()).map_or(Vec3::ZERO, |it| it.center().with_z(it.max.z + 2.0));
        let landing = |ray: Ray| {
            let sweep = ray.sweeping(HALF_EXTENTS);
            Some(sweep.at(voxels.raycast(sweep)?.distance))
        };
        let drop = || landing(Ray::new(above, Vec3::NEG_Z, f32::INFINITY));
        let at = ray.and_then(landing).or_else(drop).unwrap_or(above);
        Self {
            camera: Camera {
                target: at + EYE,
                distance: 0.0,
                angles: vec2(yaw, 0.2),
            },
            at,
            rise: 0.0,
            grounded: false,
            start: at,
        }
    }

    pub fn update(&mut self, voxels: &VoxelOctree<u8>, input: &Input) {
        let seconds = input.seconds.min(0.1);
        let swimming = voxels.get(self.at.floor().as_ivec3()) == Some(WATER);
        self.rise -= GRAVITY * seconds;
        if input.held(Key::Space) && (self.grounded || swimming) {
            self.rise = JUMP;
        }
        if swimming {
            self.rise = self.rise.clamp(-2.0, JUMP / 2.0);
        }
        let keys = vec2(input.axis(Key::W, Key::S), input.axis(Key::A, Key::D));
        let heading = Vec2::from_angle(self.camera.angles.x).rotate(keys.normalize_or_zero());
        let step = (heading * SPEED).extend(self.rise) * seconds;

        let land = voxels.filter(|value| value != WATER);
        let mut moved = slide(land, self.at, HALF_EXTENTS, step);
        if self.grounded && step.z < 0.0 && moved.normals().iter().any(|normal| normal.z == 0.0) {
            let climbed = climb(land, self.at, step);
            if (climbed.position - moved.position).truncate().dot(heading) > 1e-3 {
                moved = climbed;
            }
        }
        self.at = moved.position;
        self.grounded = moved.normals().contains(&Vec3::Z);
        if moved
            .normals()
            .iter()
            .any(|normal| normal.z * self.rise < 0.0)
        {
            self.rise = 0.0;
        }
        if self.rise < -5.0 * GRAVITY {
            (self.at, self.rise) = (self.start, 0.0);
        }
        self.camera.target = self.at + EYE;
    }
}

/// Takes a step by way of the top of a stair.
fn climb(land: impl Solid, at: Vec3, step: Vec3) -> Slide {
    let up = slide(&land, at, HALF_EXTENTS, STAIR).position;
    let along = slide(&land, up, HALF_EXTENTS, step.with_z(0.0)).position;
    slide(&land, along, HALF_EXTENTS, at - up + Vec3::Z * step.z)
}
