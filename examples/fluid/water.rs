//! Water in a 2D tank, by smoothed particles. Drops at rest are 1 apart, and a step takes 1.

use hecs_spatial::glam::{Vec2, vec2};
use hecs_spatial::hecs::World;
use hecs_spatial::{Item, WorldIndex, kernel};

/// A drop feels about 20 others.
const RADIUS: f32 = 2.5;
/// The density of drops that are 1 apart.
const REST_DENSITY: f32 = 1.2;
/// Sound then travels about 0.8 a step. Much faster, and a step could not keep up with it.
const STIFFNESS: f32 = 0.22;
const VISCOSITY: f32 = 0.04;
const WALL_STIFFNESS: f32 = 0.3;

#[derive(Clone, Copy)]
pub struct Particle {
    pub position: Vec2,
    pub velocity: Vec2,
}

/// What a drop shows to its neighbours.
#[derive(Clone, Copy)]
struct Shown {
    velocity: Vec2,
    pressure: f32,
}

pub struct Water {
    pub world: World,
    /// The far corner of the tank. Its floor is at y = 0.
    pub tank: Vec2,
    index: WorldIndex<Shown>,
}

impl Water {
    /// A column of water at one end of a tank that it will fill to a quarter.
    pub fn behind_a_dam(drops: u32) -> Self {
        let tank = vec2(16.0, 9.0) * (4.0 * drops as f32 / (16.0 * 9.0)).sqrt();
        let columns = (tank.x * 0.4).ceil() as u32;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut world = World::new();
        world.extend((0..drops).map(|drop| {
            let place = vec2((drop % columns) as f32, (drop / columns) as f32);
            let position = place + vec2(rng.f32(), rng.f32()) * 0.05;
            let velocity = Vec2::ZERO;
            (Particle { position, velocity },)
        }));
        let index = WorldIndex::new();
        Self { world, tank, index }
    }

    pub fn step(&mut self) {
        let Self { world, tank, index } = self;
        index.rebuild::<&Particle>(world, |drop| {
            let (velocity, pressure) = (drop.velocity, 0.0);
            Item::point(drop.position).data(Shown { velocity, pressure })
        });

        // Crowding makes pressure. It goes into the index, where the next pass can read it.
        index
            .neighbors(RADIUS)
            .accumulate(kernel!(|pair| {
                (1.0 - pair.offset().xy().length() * RADIUS.recip()).powi(3)
            }))
            .store(index, |drop, density| {
                drop.pressure = STIFFNESS * (density - REST_DENSITY).max(0.0);
            });

        // So weak that the water's own weight squeezes it by only a few percent, in any tank.
        let gravity = Vec2::NEG_Y * 0.07 / tank.y;
        // Pressure pushes drops apart, and viscosity slows those that close or part.
        index
            .neighbors(RADIUS)
            .accumulate(kernel!(|pair| {
                let offset = pair.offset().xy();
                let toward = offset.normalize_or_zero();
                let nearness = 1.0 - offset.length() * RADIUS.recip();
                let pressure = pair.me(|drop| drop.pressure) + pair.other(|drop| drop.pressure);
                let slip = pair.other(|drop| drop.velocity) - pair.me(|drop| drop.velocity);
                toward * (nearness * nearness * (VISCOSITY * slip.dot(toward) - pressure))
            }))
            .apply::<&mut Particle>(world, |drop, &force| {
                let out_of_wall = drop.position.clamp(Vec2::ZERO, *tank) - drop.position;
                drop.velocity += force + gravity + out_of_wall * WALL_STIFFNESS;
                drop.position += drop.velocity;
            });
    }
}

#[test]
fn a_broken_dam_settles_level_and_keeps_its_volume() {
    let mut water = Water::behind_a_dam(600);
    (0..8000).for_each(|_| water.step());
    let depth = water.tank.y / 4.0;
    let mut heights = 0.0;
    for drop in water.world.query_mut::<&Particle>() {
        assert!(drop.velocity.length() < 0.05 && drop.position.y < 1.2 * depth);
        // The lowest drops have their centres on the floor.
        heights += drop.position.y + 0.5;
    }
    let center = heights / 600.0 / depth;
    assert!((0.4..0.55).contains(&center), "{center} of the depth");
}
