//! Agents appearing: the crowd at the start, and newcomers at the entrances.
//!
//! The crowd is spawned in Z order, and a newcomer takes the row of the one who left and starts near
//! where they did. So people who are near each other stay near in memory, however long the run.

use std::collections::{HashSet, VecDeque};
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use hecs_spatial::glam::{Vec2, Vec3Swizzles, vec2};
use hecs_spatial::hecs::Entity;
use hecs_spatial::{Item, Octree, Sphere};

use super::Simulation;
use super::components::{Destination, PasserBy, Position};
use super::floor::Rect;
use super::model::{self, Motion, RADIUS, Temper};
use super::orders::Order;
use super::perception::sight;
use super::walls::NearestWall;

/// The distance between the spots where agents may appear: four fit in a square metre.
const SPOT_SPACING: f32 = 0.5;
/// A newcomer waits until no body is this near its spot.
pub const ELBOW_ROOM: f32 = 0.44;
/// In one step a newcomer tries a few of the spots that are nearest to its home.
const TRIES: usize = 8;
const HOME_SPOTS: usize = 512;
pub const RADII: RangeInclusive<f32> = 0.05..=0.5;
/// Faster people would meet before they saw each other.
const SPEEDS: RangeInclusive<f32> = 0.0..=8.0;

type Person = (Position, Motion, Temper, NearestWall);

/// Where newcomers appear, and who is waiting to.
#[derive(Default)]
pub struct Entrances {
    /// In Z order.
    spots: Vec<Vec2>,
    waiting: VecDeque<PasserBy>,
}

impl Entrances {
    /// Newcomers who have yet to find a free spot.
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }
}

impl Simulation {
    /// Adds a person, who waits for an [`order`](Self::order). `at` must be on open ground.
    pub fn spawn(&mut self, at: Vec2, radius: f32, free_speed: f32) -> Result<Entity> {
        self.check_newcomer(at, radius, free_speed)?;
        self.sight = self.sight.max(sight(radius));
        let person = self.person(at, Vec2::ZERO, radius, free_speed);
        Ok(self.world.spawn(person))
    }

    /// Adds someone of the usual size, who walks to `destination` and is then despawned.
    pub fn spawn_passer_by(
        &mut self,
        at: Vec2,
        destination: u8,
        free_speed: f32,
    ) -> Result<Entity> {
        self.check_newcomer(at, RADIUS, free_speed)?;
        self.check_destination(destination)?;
        let home = self.rng.f32();
        Ok(self.spawn_from(at, destination, free_speed, PasserBy { home }))
    }

    fn check_newcomer(&self, at: Vec2, radius: f32, free_speed: f32) -> Result<()> {
        ensure!(self.floor.is_open(at), "{at} is not on open ground");
        ensure!(
            RADII.contains(&radius),
            "a radius of {radius} m is outside {RADII:?}"
        );
        ensure!(
            SPEEDS.contains(&free_speed),
            "a speed of {free_speed} m/s is outside {SPEEDS:?}"
        );
        Ok(())
    }

    fn spawn_from(&mut self, at: Vec2, to: u8, free_speed: f32, passer_by: PasserBy) -> Entity {
        let way = self.routes.direction(to.into(), self.floor.cell_at(at));
        let (at, motion, temper, wall) =
            self.person(at, way.unwrap_or_default(), RADIUS, free_speed);
        (self.world).spawn((at, motion, temper, wall, Destination(to), passer_by))
    }

    fn person(&mut self, at: Vec2, way: Vec2, radius: f32, free_speed: f32) -> Person {
        let motion = Motion::new(way, radius);
        let temper = Temper::new(free_speed, self.rng.u64(..));
        (Position(at), motion, temper, NearestWall::default())
    }

    /// Whether a newcomer at `spot` would have had room at the start of this step.
    pub fn is_vacant(&self, spot: Vec2) -> bool {
        let mut near = self
            .index
            .within(Sphere::new(spot, ELBOW_ROOM + RADII.end()));
        near.all(|other| other.position().xy().distance(spot) - other.data().radius() > ELBOW_ROOM)
    }

    /// Spawns `count` agents at random in `area`, none touching another or a wall.
    pub fn scatter(&mut self, area: Rect, count: usize) -> Result<()> {
        let mut spots = self.spots(&[area]);
        let room = spots.len();
        ensure!(
            count == 0 || !self.routes.destinations.is_empty(),
            "passers-by need a destination"
        );
        ensure!(
            count <= room,
            "{count} agents do not fit: there is room for {room}, at 4 to a square metre"
        );
        self.rng.shuffle(&mut spots);
        spots.truncate(count);
        for (number, spot) in in_z_order(spots).into_iter().enumerate() {
            let nudge = model::jitter(&mut self.rng) * (SPOT_SPACING / 2.0 - RADIUS);
            let home = number as f32 / count as f32;
            self.spawn_anyone(spot + nudge, PasserBy { home });
        }
        Ok(())
    }

    /// From now on, every passer-by who leaves is replaced by a newcomer in one of `areas`.
    pub fn open_entrances(&mut self, areas: &[Rect]) {
        self.entrances.spots = in_z_order(self.spots(areas));
    }

    /// Stops those who have arrived, and replaces the passers-by among them at `vacant` spots.
    pub(super) fn turn_over(&mut self, vacant: impl Fn(&Self, Vec2) -> bool) {
        // `vacant` cannot see this step's newcomers.
        let mut taken = HashSet::new();
        let mut admit = |sim: &mut Self, newcomer: PasserBy| {
            let count = sim.entrances.spots.len();
            for _ in 0..TRIES {
                let number =
                    ((newcomer.home * count as f32) as usize + sim.rng.usize(..HOME_SPOTS)) % count;
                let spot = sim.entrances.spots[number];
                let is_inviting = sim.floor.is_open(spot) && !sim.routes.traffic.is_busy(spot);
                if is_inviting && vacant(sim, spot) && taken.insert(number) {
                    return sim.spawn_anyone(spot, newcomer);
                }
            }
            sim.entrances.waiting.push_back(newcomer);
        };
        for _ in 0..self
            .entrances
            .waiting()
            .min(self.entrances.spots.len() / TRIES + 1)
        {
            let newcomer = self
                .entrances
                .waiting
                .pop_front()
                .expect("they were just counted");
            admit(self, newcomer);
        }
        for entity in self.arrived.clone() {
            let Ok(&passer_by) = self.world.query_one_mut::<&PasserBy>(entity) else {
                self.order(entity, Order::Wait)
                    .expect("it was just queried");
                continue;
            };
            // hecs fills a gap with its last row, and reuses the last id that was freed. While a
            // stand-in holds the leaver's row, the newcomer takes their id, and then the row. With
            // ids in the order of rows, `apply` finds each result next to the last.
            let (motion, temper) = (Motion::new(Vec2::ZERO, RADIUS), Temper::new(0.0, 0));
            let (at, wall) = (Position(Vec2::ZERO), NearestWall::default());
            let stand_in =
                (self.world).spawn((at, motion, temper, wall, Destination(0), passer_by));
            self.world.despawn(entity).expect("it was just queried");
            if !self.entrances.spots.is_empty() {
                admit(self, passer_by);
            }
            self.world.despawn(stand_in).expect("it was just spawned");
        }
        self.arrivals += self.arrived.len();
    }

    /// Spawns an agent with a speed of its own, bound if possible for somewhere else that it can reach.
    fn spawn_anyone(&mut self, at: Vec2, passer_by: PasserBy) {
        let (count, cell) = (self.routes.destinations.len(), self.floor.cell_at(at));
        let first = self.rng.usize(..count);
        let destination = ((first..count).chain(0..first)).min_by_key(|&destination| {
            match self.routes.direction(destination, cell) {
                Some(way) => u8::from(way == Vec2::ZERO),
                None => 2,
            }
        });
        let free_speed = model::random_free_speed(&mut self.rng);
        self.spawn_from(
            at,
            destination.unwrap_or(first) as u8,
            free_speed,
            passer_by,
        );
    }

    /// The points of one lattice that lie in any of `areas` and clear of the walls.
    fn spots(&self, areas: &[Rect]) -> Vec<Vec2> {
        let mut spots = Vec::new();
        for area in areas {
            let [min, max] = [area.min, area.max]
                .map(|corner| corner.min(self.floor.bounds().max) / SPOT_SPACING)
                .map(|corner| corner.round().as_uvec2());
            spots.extend((min.y..max.y).flat_map(|y| (min.x..max.x).map(move |x| [y, x])));
        }
        spots.sort_unstable();
        spots.dedup();
        let corners = [Vec2::ONE, Vec2::NEG_ONE, vec2(1.0, -1.0), vec2(-1.0, 1.0)];
        (spots.into_iter())
            .map(|[y, x]| (vec2(x as f32, y as f32) + 0.5) * SPOT_SPACING)
            .filter(|&spot| {
                (corners.iter()).all(|&to| self.floor.is_open(spot + to * 0.49 * SPOT_SPACING))
            })
            .collect()
    }
}

fn in_z_order(points: Vec<Vec2>) -> Vec<Vec2> {
    let tree: Octree<u32> = (0..).zip(points.into_iter().map(Item::point)).collect();
    tree.iter().map(|hit| hit.position().xy()).collect()
}
