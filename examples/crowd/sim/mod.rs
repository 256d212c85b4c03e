//! The simulation: a hecs world, its indexes, and the step that runs the systems.

pub mod components;
pub mod floor;
pub mod model;
pub mod orders;
pub mod paths;
pub mod perception;
pub mod population;
pub mod routes;
pub mod systems;
pub mod traffic;
pub mod walls;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use fastrand::Rng;
use hecs_spatial::WorldIndex;
use hecs_spatial::glam::Vec2;
use hecs_spatial::hecs::{Entity, World};

use components::Position;
use floor::{Floor, Rect};
use model::{Motion, TIME_STEP};
use population::Entrances;
use routes::Routes;
use walls::Walls;

enum Phase {
    Rebuild,
    Neighbors,
    Walking,
    Routing,
    Spawning,
}

/// The name of each [`Phase`] of a step.
pub const PHASES: [&str; 5] = [
    "rebuild",
    "neighbours",
    "move + walls",
    "routing",
    "spawning",
];

pub struct Simulation {
    pub world: World,
    /// The agents, as they stood at the start of the last step.
    pub index: WorldIndex<Motion>,
    /// How far everyone looks. It grows when someone large is spawned.
    pub sight: f32,
    pub floor: Floor,
    pub walls: Walls,
    /// The parts of the floor that a click opens and shuts.
    pub doors: Vec<Rect>,
    pub routes: Routes,
    pub entrances: Entrances,
    pub rng: Rng,
    pub steps: usize,
    /// The sum over all steps of the agents in each.
    pub agent_steps: u64,
    /// Who arrived in the last step. They now wait, except for passers-by, who are gone.
    pub arrived: Vec<Entity>,
    /// The count of arrivals in all steps.
    pub arrivals: usize,
    /// The total time spent in each of the [`PHASES`].
    pub times: [Duration; PHASES.len()],
}

impl Simulation {
    /// A floor with nobody on it. Each destination is a list of places, any of which will do.
    pub fn new(floor: Floor, destinations: &[Vec<Rect>], seed: u64) -> Self {
        let walls = Walls::new(&floor);
        Self {
            world: World::new(),
            index: WorldIndex::new(),
            routes: Routes::new(&floor, &walls, destinations),
            sight: perception::SIGHT,
            floor,
            walls,
            doors: Vec::new(),
            entrances: Entrances::default(),
            rng: Rng::with_seed(seed),
            steps: 0,
            agent_steps: 0,
            arrived: Vec::new(),
            arrivals: 0,
            times: Default::default(),
        }
    }

    /// Advances by [`TIME_STEP`].
    pub fn step(&mut self) {
        self.timed(Phase::Rebuild, |sim| {
            systems::rebuild(&sim.world, &mut sim.index)
        });
        let seen = self.timed(Phase::Neighbors, |sim| {
            systems::perceive(&sim.index, sim.sight, &sim.floor, &sim.walls)
        });
        self.timed(Phase::Walking, |sim| {
            systems::walk(&sim.world, &seen, &sim.floor, &sim.walls)
        });
        self.act(|sim, spot| sim.is_vacant(spot));
    }

    /// The rest of a step, once everyone has moved. `vacant` says where newcomers fit.
    pub fn act(&mut self, vacant: impl Fn(&Self, Vec2) -> bool) {
        self.agent_steps += u64::from(self.world.len());
        self.timed(Phase::Routing, |sim| {
            systems::survey(&mut sim.world, &sim.floor, &mut sim.routes, sim.steps);
            sim.arrived = systems::route(&mut sim.world, &sim.floor, &sim.routes, sim.steps);
            (sim.arrived).extend(systems::follow_paths(
                &mut sim.world,
                &sim.floor,
                &sim.walls,
            ));
            systems::leave_doors(&mut sim.world, &sim.floor);
        });
        self.timed(Phase::Spawning, |sim| sim.turn_over(vacant));
        self.steps += 1;
    }

    /// Whether everyone has left, and nobody is coming.
    pub fn is_over(&self) -> bool {
        self.world.is_empty() && self.entrances.waiting() == 0
    }

    /// Simulated time.
    pub fn seconds(&self) -> f32 {
        self.steps as f32 * TIME_STEP
    }

    /// A fingerprint of exactly where everyone is and how they are moving.
    pub fn state_hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (entity, at, motion) in &mut self.world.query::<(Entity, &Position, &Motion)>() {
            let state = [
                at.0.x,
                at.0.y,
                motion.heading.x,
                motion.heading.y,
                motion.speed,
            ];
            (entity.to_bits(), state.map(f32::to_bits)).hash(&mut hasher);
        }
        hasher.finish()
    }

    fn timed<R>(&mut self, phase: Phase, system: impl FnOnce(&mut Self) -> R) -> R {
        let start = Instant::now();
        let result = system(self);
        self.times[phase as usize] += start.elapsed();
        result
    }
}
