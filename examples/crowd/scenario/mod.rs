//! The places where a crowd can walk, each sized to the number of agents.

mod city;
pub mod gates;
pub mod map;
pub mod maze;

use anyhow::Result;
use fastrand::Rng;
use hecs_spatial::glam::{Vec2, vec2};

use crate::sim::Simulation;
use crate::sim::floor::{Floor, Rect};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Scenario {
    /// Streets and squares, with people walking between buildings
    City,
    /// Two crowds walking through each other, and forming lanes
    Corridor,
    /// One crowd queueing for a gap in a wall
    Bottleneck,
    /// A hall emptying through its doors
    Evacuation,
}

impl Scenario {
    pub fn plan(self, agents: usize, seed: u64) -> Plan {
        // One person per square metre, with a least size that leaves room for the fittings.
        let area = agents.max(100) as f32;
        match self {
            Self::City => city::plan(agents, &mut Rng::with_seed(seed)),
            Self::Corridor => corridor(area),
            Self::Bottleneck => bottleneck(area),
            Self::Evacuation => evacuation(area),
        }
    }
}

pub struct Plan {
    pub floor: Floor,
    /// For each destination, the places that count as reaching it.
    pub destinations: Vec<Vec<Rect>>,
    /// Where the crowd stands at first.
    pub start: Rect,
    /// Where newcomers replace those who have left.
    pub entrances: Vec<Rect>,
    /// What a click in the window opens and shuts.
    pub doors: Vec<Rect>,
}

impl Plan {
    /// Fails if `agents` do not fit.
    pub fn populate(self, agents: usize, seed: u64) -> Result<Simulation> {
        let mut sim = Simulation::new(self.floor, &self.destinations, seed);
        sim.doors = self.doors;
        sim.scatter(self.start, agents)?;
        sim.open_entrances(&self.entrances);
        Ok(sim)
    }
}

/// Whole metres, `aspect` times as wide as high.
fn size_of(area: f32, aspect: f32) -> Vec2 {
    let height = (area / aspect).sqrt().round();
    vec2((area / height).round(), height)
}

fn corridor(area: f32) -> Plan {
    let size = size_of(area, 4.0);
    let mut floor = Floor::solid(size, 1.0);
    floor.set(floor.bounds(), true);
    let (west, east) = (0.0..2.0, size.x - 2.0..size.x);
    Plan {
        start: floor.bounds(),
        floor,
        destinations: [west.clone(), east.clone()]
            .map(|x| vec![Rect::new(x, 0.0..size.y)])
            .into(),
        // Newcomers enter on their right, and so do not wall in those who are leaving.
        entrances: vec![
            Rect::new(west, size.y / 2.0..size.y),
            Rect::new(east, 0.0..size.y / 2.0),
        ],
        doors: Vec::new(),
    }
}

fn bottleneck(area: f32) -> Plan {
    let hall = size_of(area, 1.25);
    let (gap, length) = ((hall.y / 8.0).round(), (hall.x * 1.4).round() + 2.0);
    let side = ((hall.y - gap) / 2.0).round();
    let wall = hall.x..hall.x + gap.max(2.0);
    let mut floor = Floor::solid(vec2(length, hall.y), 1.0);
    floor.set(floor.bounds(), true);
    floor.set(Rect::new(wall.clone(), 0.0..side), false);
    floor.set(Rect::new(wall, side + gap..hall.y), false);
    Plan {
        floor,
        destinations: vec![vec![Rect::new(length - 1.0..length, 0.0..hall.y)]],
        start: Rect::new(0.0..hall.x, 0.0..hall.y),
        entrances: vec![Rect::new(0.0..2.0, 0.0..hall.y)],
        doors: vec![Rect::new(hall.x..hall.x + 1.0, side..side + gap)],
    }
}

fn evacuation(area: f32) -> Plan {
    let size = size_of(area, 2.0);
    let (yard, door_width) = ((size.y / 16.0).round() + 3.0, (size.x / 60.0).ceil());
    let hall = Rect::new(0.0..size.x, yard..yard + size.y);
    let mut floor = Floor::solid(vec2(size.x, size.y + 2.0 * yard), 1.0);
    floor.set(floor.bounds(), true);
    let mut doors = Vec::new();
    for y in [hall.min.y - 1.0..hall.min.y, hall.max.y..hall.max.y + 1.0] {
        floor.set(Rect::new(0.0..size.x, y.clone()), false);
        for along in [0.125, 0.375, 0.625, 0.875] {
            let x = (size.x * along - door_width / 2.0).round();
            let door = Rect::new(x..x + door_width, y.clone());
            floor.set(door, true);
            doors.push(door);
        }
    }
    let far = floor.bounds().max.y;
    let safety = [0.0..1.0, far - 1.0..far].map(|y| Rect::new(0.0..size.x, y));
    Plan {
        floor,
        destinations: vec![safety.into()],
        start: hall,
        entrances: Vec::new(),
        doors,
    }
}
