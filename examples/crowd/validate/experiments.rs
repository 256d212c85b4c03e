//! Experiments done with real people, and RiMEA's tests, rebuilt for the agents.

use hecs_spatial::glam::{Vec2, vec2};
use hecs_spatial::hecs::{Entity, Without};

use super::watch::{Watch, overlap};
use crate::scenario::Scenario;
use crate::sim::Simulation;
use crate::sim::components::{Destination, Position};
use crate::sim::floor::{Floor, Rect};
use crate::sim::model::{self, Motion, TIME_STEP};
use crate::sim::perception::SIGHT;

/// Fine enough for openings that differ by 10 cm.
const CELL_SIZE: f32 = 0.1;

/// A straight corridor whose ends are joined, so that its density stays fixed.
struct Loop {
    sim: Simulation,
}

impl Loop {
    const LENGTH: f32 = 26.0;
    /// Floor beyond each end, where copies of those at the other end stand.
    const MARGIN: f32 = SIGHT + 1.0;

    /// With one direction everyone walks east; with two, every other agent walks west.
    fn new(width: f32, density: f32, directions: usize, seed: u64) -> Self {
        let length = Self::LENGTH + 2.0 * Self::MARGIN;
        let ends = [length - 0.5..length, 0.0..0.5].map(|x| vec![Rect::new(x, 0.0..width)]);
        let mut floor = Floor::solid(vec2(length, width), CELL_SIZE);
        floor.set(floor.bounds(), true);
        let mut sim = Simulation::new(floor, &ends[..directions], seed);
        // A zigzag of rows packs tighter than `scatter` can.
        let count = (density * width * Self::LENGTH).round() as usize;
        let rows = (width / 0.45) as usize;
        let mut slots = Vec::from_iter(0..count);
        sim.rng.shuffle(&mut slots);
        for (number, slot) in slots.into_iter().enumerate() {
            let x = Self::MARGIN + Self::LENGTH * slot as f32 / count as f32;
            let y = width * ((slot % rows) as f32 + 0.5) / rows as f32;
            let free_speed = model::random_free_speed(&mut sim.rng);
            sim.spawn_passer_by(vec2(x, y), (number % directions) as u8, free_speed)
                .expect("the spot is open");
        }
        Self { sim }
    }

    /// Runs for `seconds`, and returns the mean speed at which agents got along the corridor.
    fn run(&mut self, seconds: f32, watch: &mut Watch) -> f32 {
        let mut distance = -self.progress();
        for _ in 0..(seconds / TIME_STEP).round() as usize {
            distance += self.progress();
            self.join_ends();
            distance -= self.progress();
            watch.step(&mut self.sim);
        }
        (distance + self.progress()) / seconds
    }

    /// The mean position along the corridor, each agent's counted in its own direction.
    fn progress(&self) -> f32 {
        let mut agents = self.sim.world.query::<(&Position, &Destination)>();
        mean(
            agents
                .iter()
                .map(|(at, to)| [at.0.x, -at.0.x][to.0 as usize]),
        )
    }

    /// The copies have only what the index gathers, so they are seen but never moved.
    fn join_ends(&mut self) {
        let world = &mut self.sim.world;
        let copies = world.query_mut::<Without<Entity, &Destination>>();
        for copy in Vec::from_iter(copies) {
            world.despawn(copy).expect("it was just queried");
        }
        let mut copies = Vec::new();
        for (Position(at), motion) in world.query_mut::<(&mut Position, &Motion)>() {
            let along = (at.x - Self::MARGIN).rem_euclid(Self::LENGTH);
            at.x = Self::MARGIN + along;
            if along.min(Self::LENGTH - along) <= SIGHT {
                let lap = Self::LENGTH.copysign(Self::LENGTH / 2.0 - along);
                copies.push((Position(*at + Vec2::X * lap), *motion));
            }
        }
        world.extend(copies);
    }

    /// Near 0 when the directions are mixed, and 1 when everyone in line with an agent goes its way.
    fn lane_order(&self) -> f32 {
        let mut agents = self.sim.world.query::<(&Position, &Destination)>();
        let agents = Vec::from_iter(agents.iter().map(|(at, to)| (at.0.y, to.0)));
        mean(agents.iter().map(|&(y, _)| {
            let in_line = (agents.iter()).filter(|other| (other.0 - y).abs() < model::RADIUS);
            mean(in_line.map(|&(_, to)| [1.0, -1.0][to as usize])).powi(2)
        }))
    }
}

/// The steady speed of one-way flow in a 1.8 m corridor.
pub fn corridor_speed(density: f32, seed: u64, watch: &mut Watch) -> f32 {
    let mut corridor = Loop::new(1.8, density, 1, seed);
    corridor.run(20.0, watch);
    corridor.run(40.0, watch)
}

#[derive(Clone)]
pub struct TwoWay {
    /// The lowest mean speed over any 10 s.
    pub slowest: f32,
    /// How well the directions are sorted into lanes at the end, from 0 to 1.
    pub lane_order: f32,
}

/// 300 s of two-way flow at 1 person per m² in a 4 m corridor, from a random mix.
pub fn two_way(seed: u64, watch: &mut Watch) -> TwoWay {
    let mut corridor = Loop::new(4.0, 1.0, 2, seed);
    let speeds = (0..30).map(|_| corridor.run(10.0, watch));
    TwoWay {
        slowest: speeds.fold(f32::INFINITY, f32::min),
        lane_order: corridor.lane_order(),
    }
}

/// People per second, as 60 people at 3.3 per m² leave a 4 m corridor by a 2.8 m long passage.
pub fn bottleneck_flow(width: f32, seed: u64, watch: &mut Watch) -> f32 {
    const PEOPLE: usize = 60;
    let (mouth, end) = (7.5, 10.3);
    let mut floor = Floor::solid(vec2(end + 2.0, 4.0), CELL_SIZE);
    let side = ((4.0 - width) / 2.0 / CELL_SIZE).round() * CELL_SIZE;
    floor.set(floor.bounds(), true);
    floor.set(Rect::new(mouth..end, 0.0..side), false);
    floor.set(Rect::new(mouth..end, side + width..4.0), false);
    let exit = Rect::new(end + 1.5..end + 2.0, 0.0..4.0);
    let mut sim = Simulation::new(floor, &[vec![exit]], seed);
    (sim.scatter(Rect::new(0.0..4.5, 0.0..4.0), PEOPLE)).expect("there are 72 spots");
    let before_line = |sim: &Simulation| {
        let mut agents = sim.world.query::<&Position>();
        agents.iter().filter(|at| at.0.x < mouth + 0.4).count()
    };
    let first = watch.run_until(&mut sim, 200.0, |sim| before_line(sim) < PEOPLE);
    let last = watch.run_until(&mut sim, 200.0, |sim| before_line(sim) == 0);
    PEOPLE as f32 / (last - first)
}

/// RiMEA test 1: the seconds that one walker at 1.33 m/s takes over 40 m of a 2 m corridor.
pub fn lone_walk(seed: u64, watch: &mut Watch) -> f32 {
    let mut floor = Floor::solid(vec2(42.0, 2.0), CELL_SIZE);
    floor.set(floor.bounds(), true);
    let mut sim = Simulation::new(floor, &[vec![Rect::new(41.0..42.0, 0.0..2.0)]], seed);
    sim.spawn_passer_by(vec2(1.0, 1.0), 0, 1.33)
        .expect("the spot is open");
    watch.run_until(&mut sim, 100.0, |sim| sim.world.is_empty())
}

/// RiMEA test 9: the seconds that 1,000 people take to leave a 30 x 20 m room by 1 m doors.
/// There are two in each long wall, and the first `doors` of them are open.
pub fn room_evacuation(doors: usize, seed: u64, watch: &mut Watch) -> f32 {
    let room = Rect::new(0.0..30.0, 1.5..21.5);
    let mut floor = Floor::solid(vec2(30.0, 23.0), CELL_SIZE);
    let outside = [0.0..1.2, 21.8..23.0].map(|y| Rect::new(0.0..30.0, y));
    for area in [room, outside[0], outside[1]] {
        floor.set(area, true);
    }
    let middles = [(7.5, 1.5), (22.5, 1.5), (7.5, 21.5), (22.5, 21.5)];
    for &middle in &middles[..doors] {
        floor.set(Rect::around(middle.into(), Vec2::splat(0.5)), true);
    }
    let exits = [0.0..0.3, 22.7..23.0].map(|y| Rect::new(0.0..30.0, y));
    let mut sim = Simulation::new(floor, &[exits.into()], seed);
    sim.scatter(room, 1000).expect("there are 2,400 spots");
    watch.run_until(&mut sim, 1000.0, |sim| sim.world.is_empty())
}

/// 100 people in two rooms swap places through one 1 m door. Returns the seconds that it takes.
pub fn door_swap(seed: u64, watch: &mut Watch) -> f32 {
    let mut sim = two_rooms(100, seed);
    watch.run_until(&mut sim, 600.0, |sim| sim.world.is_empty())
}

/// One minute of the same with both rooms packed, to press bodies together as hard as possible.
pub fn crush(seed: u64, watch: &mut Watch) {
    let mut sim = two_rooms(640, seed);
    watch.run_until(&mut sim, f32::INFINITY, |sim| sim.seconds() >= 60.0);
}

fn two_rooms(people: usize, seed: u64) -> Simulation {
    let mut floor = Floor::solid(vec2(21.0, 9.0), 1.0);
    for open in [
        (0.0..10.0, 0.0..9.0),
        (10.0..11.0, 4.0..5.0),
        (11.0..21.0, 0.0..9.0),
    ] {
        floor.set(Rect::new(open.0, open.1), true);
    }
    let ends = [20.0..21.0, 0.0..1.0].map(|x| vec![Rect::new(x, 0.0..9.0)]);
    let mut sim = Simulation::new(floor, &ends, seed);
    (sim.scatter(Rect::new(1.0..20.0, 0.0..9.0), people)).expect("there are 652 spots");
    for (at, to) in sim.world.query_mut::<(&Position, &mut Destination)>() {
        to.0 = (at.0.x > 10.5).into();
    }
    sim
}

/// The seconds until 50 people who start on one spot, next to a corner, overlap by at most 5%.
pub fn pile(seed: u64, watch: &mut Watch) -> f32 {
    let mut floor = Floor::solid(vec2(30.0, 10.0), 1.0);
    floor.set(floor.bounds(), true);
    let mut sim = Simulation::new(floor, &[vec![Rect::new(29.0..30.0, 0.0..10.0)]], seed);
    for _ in 0..50 {
        sim.spawn_passer_by(vec2(1.0, 1.0), 0, 1.34)
            .expect("the spot is open");
    }
    let mut untangling = Watch::default();
    let apart = untangling.run_until(&mut sim, 60.0, |sim| sim.steps > 0 && overlap(sim) <= 0.05);
    watch.run_until(&mut sim, 200.0, |sim| sim.world.is_empty());
    watch.wall_depth = watch.wall_depth.max(untangling.wall_depth);
    apart
}

/// The seconds until everyone in a small city has arrived, when nobody new comes.
pub fn city_empties(seed: u64, watch: &mut Watch) -> f32 {
    let mut sim = city(3500, seed);
    sim.open_entrances(&[]);
    watch.run_until(&mut sim, 600.0, |sim| sim.world.is_empty())
}

/// The state of a city that is large enough for every system to run in parallel.
pub fn city_hash(threads: usize, steps: usize, seed: u64) -> u64 {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.expect("a few threads can be started").install(|| {
        let mut sim = city(40_000, seed);
        (0..steps).for_each(|_| sim.step());
        sim.state_hash()
    })
}

fn city(agents: usize, seed: u64) -> Simulation {
    let plan = Scenario::City.plan(agents, seed);
    plan.populate(agents, seed).expect("it is sized to fit")
}

pub fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| {
        (sum + value as f64, count + 1)
    });
    (sum / count as f64) as f32
}
