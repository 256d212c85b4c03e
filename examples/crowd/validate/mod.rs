//! The model against measurements of real people, with one set of parameters for everything.

pub mod errands;
pub mod experiments;
pub mod long_run;
mod plot;
pub mod watch;

use std::ops::RangeInclusive;
use std::path::Path;

use anstream::println;
use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::scenario::{Scenario, gates, maze};
use experiments::mean;
use long_run::LongRun;
use watch::Watch;

/// People per m², and their speed in a 1.8 m corridor: the runs of Zhang, Klingsch, Schadschneider
/// and Seyfried (2011) at Forschungszentrum Jülich, from the trajectories that come with PedPy.
const CORRIDOR: [(f32, f32); 9] = [
    (0.50, 1.34),
    (0.55, 1.38),
    (0.67, 1.34),
    (1.14, 1.20),
    (1.56, 0.99),
    (1.68, 0.96),
    (2.06, 0.66),
    (2.46, 0.43),
    (3.06, 0.34),
];
const SPEED_TOLERANCE: f32 = 0.2;

/// The width of a bottleneck, and people per second: Seyfried et al. (2009), as JuPedSim lists them.
const BOTTLENECK: [(f32, f32); 5] = [
    (0.8, 1.29),
    (0.9, 1.68),
    (1.0, 1.90),
    (1.1, 2.12),
    (1.2, 2.37),
];

/// Narrower than any that was measured. The measured trend is a flow in proportion to the width.
const NARROW_DOORS: [f32; 3] = [0.5, 0.6, 0.7];

pub struct Check {
    pub name: String,
    pub value: f32,
    /// What real people did, where that was measured.
    pub measured: Option<f32>,
    pub allowed: RangeInclusive<f32>,
}

impl Check {
    fn new(name: impl Into<String>, value: f32, allowed: RangeInclusive<f32>) -> Self {
        Self {
            name: name.into(),
            value,
            measured: None,
            allowed,
        }
    }

    fn near(name: String, value: f32, measured: f32, tolerance: f32) -> Self {
        Self {
            measured: Some(measured),
            ..Self::new(name, value, measured - tolerance..=measured + tolerance)
        }
    }

    pub fn passed(&self) -> bool {
        self.allowed.contains(&self.value)
    }
}

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { name, value, .. } = self;
        let measured = self
            .measured
            .map_or(String::new(), |real| format!("{real:.2}"));
        let allowed = match self.allowed.clone().into_inner() {
            (least, f32::INFINITY) => format!("{least:.2} or more"),
            (least, most) => format!("{least:.2} to {most:.2}"),
        };
        let verdict = if self.passed() { "ok" } else { "MISS" };
        write!(
            f,
            "{name:<52}{value:>8.2}{measured:>10}{allowed:>18}  {verdict}"
        )
    }
}

/// Runs each experiment from several seeds, and watches every step of them all.
pub struct Trials {
    seed: u64,
    watch: Watch,
}

impl Trials {
    pub fn new(seed: u64) -> Self {
        let watch = Watch::default();
        Self { seed, watch }
    }

    fn repeat<R: Send>(
        &mut self,
        runs: u64,
        experiment: impl Fn(u64, &mut Watch) -> R + Sync,
    ) -> std::vec::IntoIter<R> {
        let run = |run| {
            let mut watch = Watch::default();
            (experiment(self.seed.wrapping_add(run), &mut watch), watch)
        };
        let (results, watches): (Vec<_>, Vec<_>) = (0..runs).into_par_iter().map(run).unzip();
        self.watch = watches.into_iter().fold(self.watch, Watch::worst);
        results.into_iter()
    }

    pub fn corridor(&mut self, runs: u64) -> Vec<Check> {
        let check = |(density, measured)| {
            let speeds = self.repeat(runs, |seed, watch| {
                experiments::corridor_speed(density, seed, watch)
            });
            let name = format!("Corridor at {density:.2} people per m², m/s");
            Check::near(name, mean(speeds), measured, SPEED_TOLERANCE)
        };
        CORRIDOR.map(check).into()
    }

    pub fn bottleneck(&mut self, runs: u64) -> Vec<Check> {
        let check = |(width, measured)| {
            let flows = self.repeat(runs, |seed, watch| {
                experiments::bottleneck_flow(width, seed, watch)
            });
            let name = format!("Bottleneck of {width:.1} m, people per second");
            Check::near(name, mean(flows), measured, 0.2 * measured)
        };
        BOTTLENECK.map(check).into()
    }

    pub fn narrow_doors(&mut self, runs: u64) -> Vec<Check> {
        let (mut checks, mut swing) = (Vec::new(), 0f32);
        for width in NARROW_DOORS {
            let flows = self.repeat(runs, |seed, watch| {
                experiments::bottleneck_flow(width, seed, watch)
            });
            let (flow, trend) = (
                mean(flows.clone()),
                width * mean(BOTTLENECK.iter().map(|(width, flow)| flow / width)),
            );
            swing = flows.fold(swing, |swing, run| swing.max((run / flow - 1.0).abs()));
            let name = format!("Bottleneck of {width:.1} m, people per second");
            checks.push(Check::new(name, flow, 0.8 * trend..=1.2 * trend));
        }
        checks.push(Check::new(
            "Those three: the farthest run from its mean, %",
            100.0 * swing,
            0.0..=20.0,
        ));
        checks
    }

    pub fn rimea(&mut self, runs: u64) -> Vec<Check> {
        let walk = mean(self.repeat(runs, experiments::lone_walk));
        let [four, two] = [4, 2].map(|doors| {
            mean(self.repeat(runs, |seed, watch| {
                experiments::room_evacuation(doors, seed, watch)
            }))
        });
        let name = format!("RiMEA 9: {two:.0} s by two doors over {four:.0} s by four");
        vec![
            Check::new("RiMEA 1: 40 m at 1.33 m/s, s", walk, 26.0..=34.0),
            Check::new(name, two / four, 1.6..=2.4),
        ]
    }

    pub fn two_way(&mut self, runs: u64) -> Vec<Check> {
        let runs = self.repeat(runs, experiments::two_way);
        let slowest = runs
            .clone()
            .map(|run| run.slowest)
            .fold(f32::INFINITY, f32::min);
        let order = mean(runs.map(|run| run.lane_order));
        vec![
            Check::new(
                "Two-way flow: the slowest 10 s of 300, m/s",
                slowest,
                0.7..=f32::INFINITY,
            ),
            Check::new(
                "Two-way flow: lane order (0.1 when mixed)",
                order,
                0.6..=1.0,
            ),
        ]
    }

    /// Hard cases. Overlaps, and anyone left over at the end, count in [`safety`](Self::safety).
    pub fn tangles(&mut self, runs: u64) -> Vec<Check> {
        let pile = self.repeat(runs, experiments::pile).fold(0.0, f32::max);
        let door = self
            .repeat(runs, experiments::door_swap)
            .fold(0.0, f32::max);
        self.repeat(runs, experiments::crush);
        let city = self
            .repeat(runs, experiments::city_empties)
            .fold(0.0, f32::max);
        vec![
            Check::new("50 people on one spot separate, s", pile, 0.0..=15.0),
            Check::new(
                "100 people swap rooms through a 1 m door, s",
                door,
                0.0..=600.0,
            ),
            Check::new("All 3,500 people in a city arrive, s", city, 0.0..=600.0),
        ]
    }

    /// What a game asks of single people.
    pub fn errands(&mut self, runs: u64) -> Vec<Check> {
        let mut worst = |experiment: fn(u64, &mut Watch) -> f32| {
            self.repeat(runs, experiment).fold(0.0, f32::max)
        };
        vec![
            Check::new(
                "A crowd behind a 10 cm wall slows a walker, %",
                worst(errands::behind_a_wall),
                0.0..=0.5,
            ),
            Check::new(
                "A stream shoves someone who stands fast, m",
                worst(errands::stand_in_a_stream),
                0.0..=0.0,
            ),
            Check::new(
                "40 people of all sizes visit their waypoints, s",
                worst(errands::waypoints),
                0.0..=300.0,
            ),
        ]
    }

    /// The worst moments of every experiment so far.
    pub fn safety(&self) -> Vec<Check> {
        let watch = self.watch;
        vec![
            Check::new(
                "Deepest overlap of two bodies, % of a diameter",
                100.0 * watch.overlap,
                0.0..=10.0,
            ),
            Check::new(
                "Deepest overlap with a wall, % of a diameter",
                100.0 * watch.wall_depth,
                0.0..=10.0,
            ),
            Check::new("People stuck for good", watch.stuck as f32, 0.0..=0.0),
        ]
    }

    /// Twenty minutes each of a wide corridor, a city and mazes.
    pub fn long_runs(&self) -> Vec<Check> {
        let run = |sim: Result<_>| LongRun::new(&mut sim.expect("it is sized to fit"), 1200);
        let scenario = |scenario: Scenario, agents| {
            run(scenario.plan(agents, self.seed).populate(agents, self.seed))
        };
        let maze = |number| {
            let seed = self.seed.wrapping_add(number);
            run(gates::populate(
                maze::floor(16, &mut fastrand::Rng::with_seed(seed)),
                None,
                seed,
            ))
        };
        let (city, (corridor, mazes)) = rayon::join(
            || scenario(Scenario::City, 10_000),
            // One maze has too few arrivals to tell a fall of a tenth from chance.
            || {
                (
                    scenario(Scenario::Corridor, 5000),
                    (1..12).map(maze).fold(maze(0), LongRun::pooled),
                )
            },
        );
        let runs = [("Corridor", corridor), ("City", city), ("Mazes", mazes)];
        runs.iter()
            .flat_map(|(name, run)| run.checks(name))
            .collect()
    }

    pub fn threads(&self, steps: usize) -> Check {
        let [one, two, eight] =
            [1, 2, 8].map(|threads| experiments::city_hash(threads, steps, self.seed));
        let differing = u8::from(one != two) + u8::from(one != eight);
        Check::new(
            "Hashes on 2 and 8 threads that differ from 1",
            differing.into(),
            0.0..=0.0,
        )
    }
}

/// Prints every check, and plots the corridor speeds to `png`.
pub fn run(seed: u64, png: Option<&Path>) -> Result<()> {
    println!(
        "{:<52}{:>8}{:>10}{:>18}",
        "", "model", "measured", "allowed"
    );
    let mut misses = 0;
    let mut report = |checks: &[Check]| {
        checks.iter().for_each(|check| println!("{check}"));
        misses += checks.iter().filter(|check| !check.passed()).count();
    };
    let mut trials = Trials::new(seed);
    let corridor = trials.corridor(16);
    report(&corridor);
    report(&trials.bottleneck(16));
    report(&trials.narrow_doors(16));
    report(&trials.rimea(2));
    report(&trials.two_way(8));
    report(&trials.tangles(4));
    report(&trials.errands(4));
    report(&trials.safety());
    report(&[trials.threads(200)]);
    report(&trials.long_runs());
    if let Some(path) = png {
        plot::corridor(corridor.iter().map(|check| check.value)).save_png(path)?;
        println!("Wrote {}", std::path::absolute(path)?.display());
    }
    ensure!(misses == 0, "the model missed {misses} of the checks");
    Ok(())
}
