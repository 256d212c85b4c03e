//! A world of moving points with its index.

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::{Entity, World};
use hecs_spatial::{Hit, Item, PerItem, SimdLevel, Sphere, WorldIndex};
use scenes::{Position, Steering, Velocity};

use crate::suite::PROBES;

pub const COUNT: usize = 100_000;
pub const NEIGHBORS: usize = 24;
pub const SIZES: [usize; 5] = [10, 1000, 10_000, COUNT, 1_000_000];
/// The scenes besides the uniform one. In `piles`, everything is at one of two points.
pub const AWKWARD: [&str; 7] = [
    "clustered",
    "flat",
    "outliers",
    "nested",
    "towns",
    "line",
    "piles",
];
/// The layer of one entity in a hundred.
pub const RARE: u32 = 2;
/// The layer of five entities.
pub const TURRETS: u32 = 4;

pub struct Crowd {
    pub homes: Vec<Vec3>,
    pub world: World,
    pub index: WorldIndex<Vec3>,
    pub radius: f32,
    pub probes: Vec<Vec3>,
    frame: u64,
}

impl Crowd {
    pub fn new(scene: &str, count: usize, neighbors: usize) -> Self {
        let homes = scenes::point_scene(scene, count);
        let radius = scenes::radius_for(&homes, neighbors);
        let mut crowd = Self {
            world: scenes::world_of_points(&homes),
            index: WorldIndex::new(),
            probes: scenes::probes(&homes, PROBES, radius),
            frame: 0,
            radius,
            homes,
        };
        crowd.rebuild();
        crowd
    }

    pub fn of(count: usize) -> Self {
        Self::new("uniform", count, NEIGHBORS)
    }

    pub fn usual() -> Self {
        Self::of(COUNT)
    }

    pub fn at_level(level: SimdLevel) -> Self {
        let mut crowd = Self::usual();
        crowd.index.set_simd_level(level);
        crowd
    }

    pub fn layered() -> Self {
        let mut crowd = Self::usual();
        crowd.rebuild_with_layers();
        crowd
    }

    pub fn rebuild(&mut self) {
        let item = |(at, v): (&Position, &Velocity)| Item::point(at.0).data(v.0);
        (self.index).rebuild::<(&Position, &Velocity)>(&self.world, item);
    }

    pub fn rebuild_with_layers(&mut self) {
        (self.index).rebuild::<(Entity, &Position, &Velocity)>(&self.world, |(entity, at, v)| {
            let rare = RARE * u32::from(entity.id().is_multiple_of(100));
            let turrets = TURRETS * u32::from(entity.id() < 5);
            Item::point(at.0).data(v.0).layers(1 | rare | turrets)
        });
    }

    /// Moves everyone a little.
    pub fn step(&mut self) {
        self.frame += 1;
        scenes::jiggle(&self.world, &self.homes, self.radius / 20.0, self.frame);
    }

    pub fn sphere(&self, probe: usize) -> Sphere {
        Sphere::new(self.probes[probe], self.radius)
    }

    /// The sum of each entity's neighbours' velocities.
    pub fn sums(&self) -> PerItem<Entity, Vec3> {
        (self.index.neighbors(self.radius)).map(|_, others| total(others))
    }

    pub fn apply(&self, sums: &PerItem<Entity, Vec3>) {
        sums.apply::<&mut Steering>(&self.world, |steering, sum| steering.0 = *sum);
    }

    pub fn whole_frame(&mut self) {
        self.rebuild();
        self.apply(&self.sums());
    }
}

#[inline]
pub fn total<'a>(hits: impl Iterator<Item = Hit<'a, Entity, Vec3>>) -> Vec3 {
    hits.map(|hit| *hit.data()).sum()
}

/// A filter that passes half of the entities.
#[inline]
pub fn even(hit: Hit<'_, Entity, Vec3>) -> bool {
    hit.entity().id().is_multiple_of(2)
}
