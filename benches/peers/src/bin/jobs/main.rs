//! Whole jobs, written as a user would write them, against hand-written code.
//!
//! A job is a file with a `race` function, which has our side and the arithmetic for the others.

mod by_hand;
mod changes;
mod contacts;
mod flocking;
mod fluid;
mod incremental;
mod lennard_jones;
mod lockstep;
mod server;

use std::cell::Cell;

use clap::Parser;
use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::World;
use peers::{Cloud, Clouds, Race, Rows, Vectors};
use scenes::{Position, Velocity};

type Job = fn(&str, &Cloud);

const JOBS: [(&str, Job); 8] = [
    ("flocking", flocking::race),
    ("fluid step", fluid::race),
    ("Lennard-Jones", lennard_jones::race),
    ("changes, the same 1%", changes::same),
    ("changes, a different 1%", changes::different),
    ("changes, one by one", changes::one_by_one),
    ("server tick", server::race),
    ("contacts", contacts::race),
];

/// Races whole jobs against hand-written grids and other libraries, and fails if any answers differ.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    clouds: Clouds,
    #[command(flatten)]
    rows: Rows,
}

fn main() -> Result<(), String> {
    let Arguments { clouds, rows } = Arguments::parse();
    rows.start();
    clouds.each(|cloud| {
        let chosen = JOBS.iter().filter(|(name, _)| peers::is_chosen(name));
        chosen.for_each(|(name, race)| race(name, cloud));
    })
}

/// One contestant's way to move a world on by a step.
type Step = (&'static str, Box<dyn FnMut(&World)>);

/// Races steps that change `Position` and `Velocity`. Each starts from the same state, at up to
/// `speed` along each axis, and the answer is how much each entity's two have changed.
fn race_steps(name: &str, cloud: &Cloud, speed: f32, steps: impl IntoIterator<Item = Step>) {
    let world = &cloud.world;
    // Far from the origin, a position could not hold a small correction.
    let center = cloud.points[0];
    let free = if cloud.is_flat() {
        Vec3::ONE.with_y(0.0)
    } else {
        Vec3::ONE
    };
    let start = |frame: u64| {
        let mut rng = fastrand::Rng::with_seed(frame);
        let state = move |&at| (at - center, scenes::direction(&mut rng) * free * speed);
        cloud.points.iter().map(state)
    };
    let last_frame = Cell::new(0);
    let reset = |frame| {
        last_frame.set(frame);
        let mut entities = world.query::<(&mut Position, &mut Velocity)>();
        for ((at, velocity), state) in entities.iter().zip(start(frame)) {
            (at.0, velocity.0) = state;
        }
    };
    let changes = |_| {
        let mut entities = world.query::<(&Position, &Velocity)>();
        let both = entities.iter().zip(start(last_frame.get()));
        both.map(|((at, velocity), was)| (at.0 - was.0, velocity.0 - was.1))
            .collect()
    };
    let race = Race::new(name).before_run(reset).answer_after(changes);
    let enter = |race, (name, mut step): Step| {
        Race::enter(race, name, move || {
            step(world);
            <(Vectors, Vectors)>::default()
        })
    };
    steps.into_iter().fold(race, enter).run();
}
