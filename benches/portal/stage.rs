//! The scene, and the two ways to cull it.

use std::f32::consts::TAU;
use std::hint::black_box;

use fastrand::Rng;
use hecs_spatial::glam::camera::rh::{proj::directx, view};
use hecs_spatial::glam::{DAffine3, DVec3, IVec3, Vec3, vec3};
use hecs_spatial::hecs::World;
use hecs_spatial::portal::{Level, Light, Lighting, PortalId, SectorId, Visibility};
use hecs_spatial::{Aabb, Frustum, Hit, Item, Octree, Sphere, WorldIndex};
use scenes::building::{Building, Camera, Lamp, ROOM, bounds};

const SIDE: i32 = 32;

pub struct Stage {
    pub building: Building,
    pub level: Level,
    pub index: WorldIndex,
    pub lamps: Vec<Lamp>,
    pub cameras: Vec<(Camera, Frustum)>,
    world: World,
    /// So that frustum culling need not scan every light.
    lamp_index: Octree<usize>,
    lift: Lift,
}

/// The room that moves, with its corners and those of its portals.
struct Lift {
    sector: SectorId,
    corners: [Vec3; 8],
    portals: Vec<(PortalId, Vec<Vec3>)>,
}

impl Stage {
    /// `side` by `side` rooms, with cubes of this size. The first 32 by 32 are always the same.
    pub fn rooms(side: i32, size: f32, shape: fn(&mut Building)) -> Self {
        let [mut building, mut core] = [side, SIDE].map(Building::plain);
        shape(&mut building);
        shape(&mut core);
        let rooms = core.level().0;
        let corner = (IVec3::new(SIDE, 1, SIDE).as_dvec3() * ROOM).as_vec3();
        let scatter = |count: i32, seed| {
            let rng = &mut Rng::with_seed(seed);
            let mut points: Vec<_> = (0..count).map(|_| indoors(&core, &rooms, rng)).collect();
            if side > SIDE {
                let more = (0..count * side * side / (SIDE * SIDE)).map(|_| building.anywhere(rng));
                points.extend(more.filter(|at| at.cmpgt(corner).any()));
            }
            points
        };
        let (entities, lamps) = (scatter(100_000, 2), scatter(500, 3));
        Self::new(building, &core, (&entities, size), (&lamps, 12.0))
    }

    /// Three halls 32 m wide, with 10,000 cubes and 10 lights.
    pub fn halls([across, up]: [u8; 2], radius: f32) -> Self {
        let [building, core] = [(); 2].map(|()| Building {
            to_world: DAffine3::from_scale(DVec3::splat(4.0)),
            ..Building::halls(across, up)
        });
        let rng = &mut Rng::with_seed(2);
        let points: Vec<_> = (0..10_010).map(|_| core.anywhere(rng)).collect();
        Self::new(
            building,
            &core,
            (&points[10..], 0.5),
            (&points[..10], radius),
        )
    }

    /// The cameras stand in `core`.
    fn new(
        building: Building,
        core: &Building,
        (entities, size): (&[Vec3], f32),
        (lamps, radius): (&[Vec3], f32),
    ) -> Self {
        let (mut world, rng) = (World::new(), &mut Rng::with_seed(1));
        let cube = |at: &Vec3| (Aabb::new(at - size / 2.0, at + size / 2.0),);
        world.spawn_batch(entities.iter().map(cube));
        let lamp_boxes = lamps.iter().map(|at| Item::aabb(at - radius, at + radius));
        let (lamp_index, cone) = (lamp_boxes.enumerate().collect(), None);
        let lamps = lamps.iter().map(|&at| Lamp { at, radius, cone }).collect();

        // 90° across a 16:9 screen.
        let projection = directx::perspective(2.0 * (9.0f32 / 16.0).atan(), 16.0 / 9.0, 0.1, 100.0);
        let rooms = core.level().0;
        let mut camera = || {
            let (eye, (sin, cos)) = (
                indoors(core, &rooms, rng).with_y(1.7),
                (rng.f32() * TAU).sin_cos(),
            );
            let camera = Camera {
                eye,
                matrix: projection * view::look_to_mat4(eye, vec3(cos, 0.0, sin), Vec3::Y),
            };
            (camera, camera.frustum())
        };
        let cameras = (0..1000).map(|_| camera()).collect();
        let (level, mut portals) = building.level();
        let lift = core.rooms / 2;
        portals.retain(|&(_, [room, axis, _])| {
            [building.cell(room), building.cell(room) + IVec3::AXES[axis]].contains(&lift)
        });
        let outline = |(portal, door)| (portal, building.portal_corners(door).collect());
        let lift = Lift {
            sector: SectorId(building.room(lift)),
            corners: building.room_corners(building.room(lift)),
            portals: portals.into_iter().map(outline).collect(),
        };
        let mut stage = Self {
            building,
            level,
            index: WorldIndex::new(),
            lamps,
            cameras,
            world,
            lamp_index,
            lift,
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
                .map(|lamp| Light::point(lamp.at + shift, lamp.radius)),
        );
    }

    /// Puts the middle room and its portals this far above where they began.
    pub fn move_lift(&mut self, height: f32) {
        let (level, lift, raise) = (&mut self.level, &self.lift, |at| at + Vec3::Y * height);
        let corners = lift.corners.map(raise);
        match self.building.is_convex {
            true => level.move_convex_sector(lift.sector, corners).unwrap(),
            false => level.move_sector(lift.sector, [bounds(corners)]).unwrap(),
        }
        for (portal, corners) in &lift.portals {
            (level.move_portal(*portal, corners.iter().copied().map(raise))).unwrap();
        }
    }

    /// The spheres of the lights that reach into the frustum.
    pub fn lights_in(&self, frustum: &Frustum) -> impl Iterator<Item = Sphere> {
        self.lamp_index
            .within(frustum)
            .map(|hit| Sphere::new(self.lamps[hit.id()].at, self.lamps[hit.id()].radius))
    }
}

/// A random point that is in no wall.
fn indoors(building: &Building, rooms: &Level, rng: &mut Rng) -> Vec3 {
    let mut points = std::iter::repeat_with(|| building.anywhere(rng));
    points.find(|&at| rooms.sector_at(at).is_some()).unwrap()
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

    pub fn portals(&mut self, stage: &mut Stage, (camera, frustum): &(Camera, Frustum)) -> usize {
        let index = &stage.index;
        let scene = stage.level.scene(index);
        scene.look(camera.eye, frustum, &mut self.visibility);
        scene.illuminate(&self.visibility, &mut self.lighting);
        let drawn = consume(self.visibility.entities(index));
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
