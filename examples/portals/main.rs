//! Walks a camera through a building, and shows from above what portals leave to draw.

mod house;
mod plan;

use anyhow::Result;
use clap::Parser;
use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::glam::camera::rh::{proj::directx, view};
use hecs_spatial::hecs::World;
use hecs_spatial::portal::{Light, Lighting, SectorId, Visibility};
use hecs_spatial::{Frustum, Item, WorldIndex};
use house::{House, Walker, lift};
use viewer::{Canvas, Key};

const STEP: f32 = 1.0 / 60.0;
const FAR: f32 = 60.0;

/// Shows portal culling from above. Space pauses; a click opens or closes the nearest door.
#[derive(Parser)]
struct Args {
    /// Picks the building and the walk
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Start this many seconds into the walk
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(..=600))]
    seconds: u16,
    #[command(flatten)]
    output: viewer::Output,
}

struct Game {
    house: House,
    world: World,
    lights: Vec<Light>,
    camera: Walker,
    rng: Rng,
    // These three are kept from frame to frame, for their buffers.
    index: WorldIndex,
    visibility: Visibility,
    lighting: Lighting,
}

impl Game {
    fn new(seed: u64) -> Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let mut house = House::generate(&mut rng)?;
        let (mut world, mut lights) = (World::new(), Vec::new());
        for room in house::rooms() {
            world.spawn_batch((0..30).map(|_| (Walker::new(room, &mut rng),)));
            let at = lift(house::spot_in(room, &mut rng), 2.0);
            match rng.u8(..4) {
                0 => lights.push(Light::point(at, 12.0)),
                1 => lights.push(Light::spot(
                    at,
                    [rng.f32() - 0.5, -0.1, rng.f32() - 0.5],
                    0.7,
                    16.0,
                )),
                _ => {}
            }
        }
        house.level.set_lights(lights.iter().copied());
        let camera = Walker::new(SectorId(32), &mut rng);
        Ok(Self {
            house,
            world,
            lights,
            camera,
            rng,
            index: WorldIndex::new(),
            visibility: Visibility::new(),
            lighting: Lighting::new(),
        })
    }

    fn advance(&mut self, seconds: f32) {
        self.camera.walk(2.5 * seconds, &self.house, &mut self.rng);
        for walker in self.world.query_mut::<&mut Walker>() {
            walker.walk(0.8 * seconds, &self.house, &mut self.rng);
        }
        // A few doors swing each second, and about one in six is shut.
        if self.rng.f32() < 8.0 * seconds {
            let (door, open) = (
                self.rng.usize(..self.house.doors.len()),
                self.rng.u8(..6) > 0,
            );
            self.set_door(door, open);
        }
    }

    fn set_door(&mut self, door: usize, open: bool) {
        let portal = self.house.doors[door].portal;
        (self.house.level.set_open(portal, open)).expect("each door has a portal");
    }

    /// All that a renderer needs to do each frame.
    fn cull(&mut self) -> Frustum {
        let eye = lift(self.camera.at, 1.7);
        let view = view::look_to_mat4(eye, lift(self.camera.heading, 0.0).normalize(), Vec3::Y);
        let frustum = Frustum::new(directx::perspective(90f32.to_radians(), 1.0, 0.1, FAR) * view);

        self.index.rebuild::<&Walker>(&self.world, |walker| {
            Item::aabb(lift(walker.at - 0.15, 0.0), lift(walker.at + 0.15, 1.7))
        });
        let scene = self.house.level.scene(&self.index);
        scene.look(eye, &frustum, &mut self.visibility);
        scene.illuminate(&self.visibility, &mut self.lighting);
        frustum
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let mut game = Game::new(args.seed)?;
    for _ in 0..(f32::from(args.seconds) / STEP) as usize {
        game.advance(STEP);
    }
    let mut paused = false;
    args.output
        .show("portals", &mut Canvas::new(1080, 580), |canvas, input| {
            paused ^= input.pressed(Key::Space);
            if !paused {
                game.advance(input.seconds.min(0.1));
            }
            if input.clicked {
                let door = plan::nearest_door(&game.house, input.mouse);
                game.set_door(
                    door,
                    !game.house.level.is_open(game.house.doors[door].portal),
                );
            }
            let frustum = game.cull();
            plan::draw(canvas, &game, &frustum);
        })
}
