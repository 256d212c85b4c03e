//! The scene, and the two ways to cull it.

use std::f32::consts::TAU;
use std::hint::black_box;

use fastrand::Rng;
use hecs_spatial::glam::camera::rh::{proj::directx, view};
use hecs_spatial::glam::{IVec3, Vec3, vec3};
use hecs_spatial::hecs::World;
use hecs_spatial::portal::{Level, Light, Lighting, Visibility};
use hecs_spatial::{Aabb, Frustum, Hit, Item, Octree, Sphere, WorldIndex};
use scenes::building::{Building, Camera, Lamp, ROOM};

const SIDE: i32 = 32;
const RADIUS: f32 = 12.0;

pub struct Stage {
    pub building: Building,
    pub level: Level,
    pub index: WorldIndex,
    pub lamps: Vec<Lamp>,
    pub cameras: Vec<(Camera, Frustum)>,
    world: World,
    /// So that frustum culling need not scan every light.
    lamp_index: Octree<usize>,
}

impl Stage {
    /// `side` by `side` rooms, with cubes of this size. The first 32 by 32 are always the same.
    pub fn new(side: i32, size: f32) -> Self {
        let (building, core, rng) = (
            Building::plain(side),
            Building::plain(SIDE),
            &mut Rng::with_seed(1),
        );
        let corner = (IVec3::new(SIDE, 1, SIDE).as_dvec3() * ROOM).as_vec3();
        let scatter = |count: i32, seed| {
            let rng = &mut Rng::with_seed(seed);
            let mut points: Vec<_> = (0..count).map(|_| core.anywhere(rng)).collect();
            let more = (0..count * side * side / (SIDE * SIDE)).map(|_| building.anywhere(rng));
            points.extend(more.filter(|at| at.cmpgt(corner).any()));
            points
        };
        let mut world = World::new();
        world.spawn_batch(
            scatter(100_000, 2)
                .into_iter()
                .map(|at| (Aabb::new(at - size / 2.0, at + size / 2.0),)),
        );
        let lamps: Vec<_> = (scatter(500, 3).into_iter())
            .map(|at| Lamp {
                at,
                radius: RADIUS,
                cone: None,
            })
            .collect();
        let lamp_index = lamps
            .iter()
            .map(|lamp| Item::aabb(lamp.at - RADIUS, lamp.at + RADIUS))
            .enumerate()
            .collect();

        // 90° across a 16:9 screen.
        let projection = directx::perspective(2.0 * (9.0f32 / 16.0).atan(), 16.0 / 9.0, 0.1, 100.0);
        let mut camera = || {
            let (eye, (sin, cos)) = (core.anywhere(rng).with_y(1.7), (rng.f32() * TAU).sin_cos());
            let camera = Camera {
                eye,
                matrix: projection * view::look_to_mat4(eye, vec3(cos, 0.0, sin), Vec3::Y),
            };
            (camera, camera.frustum())
        };
        let cameras = (0..1000).map(|_| camera()).collect();
        let level = building.level().0;
        let mut stage = Self {
            building,
            level,
            index: WorldIndex::new(),
            lamps,
            cameras,
            world,
            lamp_index,
        };
        stage.rebuild();
        stage.move_lights(Vec3::ZERO);
        stage
    }

    pub fn rebuild(&mut self) {
        self.index
            .rebuild::<&Aabb>(&self.world, |bounds| Item::aabb(bounds.min, bounds.max));
    }

    /// Puts every light this far from where it began.
    pub fn move_lights(&mut self, shift: Vec3) {
        self.level.set_lights(
            self.lamps
                .iter()
                .map(|lamp| Light::point(lamp.at + shift, RADIUS)),
        );
    }

    /// The spheres of the lights that reach into the frustum.
    pub fn lights_in(&self, frustum: &Frustum) -> impl Iterator<Item = Sphere> {
        self.lamp_index
            .within(frustum)
            .map(|hit| Sphere::new(self.lamps[hit.id()].at, RADIUS))
    }
}

#[derive(Default)]
pub struct Viewer {
    pub visibility: Visibility,
    pub lighting: Lighting,
}

/// Both ways hand over the entity of each result.
fn consume<'a>(hits: impl Iterator<Item = Hit<'a, hecs_spatial::hecs::Entity>>) -> usize {
    black_box(hits.fold(0, |sum, hit| sum ^ hit.entity().id())) as usize
}

impl Viewer {
    pub fn look(&mut self, stage: &mut Stage, (camera, frustum): &(Camera, Frustum)) -> usize {
        stage
            .level
            .scene(&stage.index)
            .look(camera.eye, frustum, &mut self.visibility);
        consume(self.visibility.entities(&stage.index))
    }

    pub fn portals(&mut self, stage: &mut Stage, camera: &(Camera, Frustum)) -> usize {
        let (drawn, index) = (self.look(stage, camera), &stage.index);
        stage
            .level
            .scene(index)
            .illuminate(&self.visibility, &mut self.lighting);
        let lights = self.lighting.lights();
        drawn
            + lights
                .map(|light| consume(light.lit(index)) + consume(light.casters(index)))
                .sum::<usize>()
    }

    pub fn frustum_alone(&self, stage: &Stage, (_, frustum): &(Camera, Frustum)) -> usize {
        let lights = stage
            .lights_in(frustum)
            .map(|sphere| consume(stage.index.within(sphere)));
        consume(stage.index.within(frustum)) + lights.sum::<usize>()
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
