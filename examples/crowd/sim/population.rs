//! Agents appearing: the crowd at the start, and newcomers at the entrances.

use anyhow::{Result, ensure};
use hecs_spatial::glam::{Vec2, vec2};
use hecs_spatial::hecs::Entity;

use super::Simulation;
use super::components::{Destination, Position};
use super::floor::Rect;
use super::model::{self, Motion, RADIUS, Temper};
use super::perception::Surroundings;
use super::walls::NearestWall;

/// The distance between the spots where agents may appear: four fit in a square metre.
const SPOT_SPACING: f32 = 0.5;
/// A newcomer waits until nobody is this near its spot.
pub const ELBOW_ROOM: f32 = 0.6;

/// Where newcomers appear, and how many are waiting to.
#[derive(Default)]
pub struct Entrances {
    spots: Vec<Vec2>,
    next: usize,
    waiting: usize,
}

impl Entrances {
    /// Newcomers who have yet to find a free spot.
    pub fn waiting(&self) -> usize {
        self.waiting
    }
}

impl Simulation {
    pub fn spawn(&mut self, at: Vec2, destination: u8, free_speed: f32) -> Entity {
        let cell = self.floor.cell_at(at);
        let way = self.routes.direction(destination.into(), cell);
        self.world.spawn((
            Position(at),
            Destination(destination),
            Motion::facing(way.unwrap_or(Vec2::X)),
            Temper::new(free_speed, self.rng.u64(..)),
            Surroundings::default(),
            NearestWall::default(),
        ))
    }

    /// Spawns `count` agents at random in `area`, none touching another or a wall.
    pub fn scatter(&mut self, area: Rect, count: usize) -> Result<()> {
        let spots = self.shuffled_spots(&[area]);
        let room = spots.len();
        ensure!(
            count <= room,
            "{count} agents do not fit: there is room for {room}, at 4 to a square metre"
        );
        for &spot in &spots[..count] {
            let nudge = model::jitter(&mut self.rng) * (SPOT_SPACING / 2.0 - RADIUS);
            self.spawn_anyone(spot + nudge);
        }
        Ok(())
    }

    /// From now on, everyone who leaves is replaced by a newcomer in one of `areas`.
    pub fn open_entrances(&mut self, areas: &[Rect]) {
        self.entrances.spots = self.shuffled_spots(areas);
    }

    /// Despawns those who have arrived, and spawns newcomers at spots that are `vacant`.
    pub(super) fn turn_over(&mut self, arrived: &[Entity], vacant: impl Fn(&Self, Vec2) -> bool) {
        for &entity in arrived {
            self.world.despawn(entity).expect("it was just queried");
        }
        self.arrivals += arrived.len();
        // At most one lap of the spots, since `vacant` cannot see this step's newcomers.
        let spots = self.entrances.spots.len();
        if spots > 0 {
            self.entrances.waiting += arrived.len();
        }
        for _ in 0..spots.min(self.entrances.waiting) {
            self.entrances.next = (self.entrances.next + 1) % spots;
            let spot = self.entrances.spots[self.entrances.next];
            if vacant(self, spot) {
                self.spawn_anyone(spot);
                self.entrances.waiting -= 1;
            }
        }
    }

    /// Spawns an agent with a speed of its own, bound for somewhere other than where it is.
    fn spawn_anyone(&mut self, at: Vec2) {
        let (count, cell) = (self.routes.destinations.len(), self.floor.cell_at(at));
        let first = self.rng.usize(..count);
        let destination = ((first..count).chain(0..first))
            .find(|&destination| self.routes.direction(destination, cell).is_some());
        let free_speed = model::random_free_speed(&mut self.rng);
        self.spawn(at, destination.unwrap_or(first) as u8, free_speed);
    }

    /// The points of one lattice that lie in any of `areas` and clear of the walls.
    fn shuffled_spots(&mut self, areas: &[Rect]) -> Vec<Vec2> {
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
        let is_open = |point| self.floor.open.get(self.floor.cell_at(point)) == Some(&true);
        let mut spots: Vec<_> = (spots.into_iter())
            .map(|[y, x]| (vec2(x as f32, y as f32) + 0.5) * SPOT_SPACING)
            .filter(|&spot| {
                corners
                    .iter()
                    .all(|&to| is_open(spot + to * 0.49 * SPOT_SPACING))
            })
            .collect();
        self.rng.shuffle(&mut spots);
        spots
    }
}
