//! The crowd example's step, against the same step on kiddo, and against the index's bare work.

// The example's own code, of which the benchmark needs only a part.
#[allow(dead_code)]
#[path = "../../../../../examples/crowd/scenario/mod.rs"]
mod scenario;
#[allow(dead_code)]
#[path = "../../../../../examples/crowd/sim/mod.rs"]
mod sim;

mod on_kiddo;

use std::cell::RefCell;
use std::collections::HashMap;
use std::hint::black_box;

use anyhow::{Result, ensure};
use clap::Parser;
use hecs_spatial::glam::Vec2;
use hecs_spatial::hecs::{Entity, World};
use hecs_spatial::{Item, SimdLevel, WorldIndex, kernel};
use peers::Race;

use on_kiddo::OnKiddo;
use scenario::Scenario;
use sim::components::Position;
use sim::model::Motion;
use sim::perception::{SIGHT, Surroundings, Totals};
use sim::{Simulation, systems};

/// Steps in a round: enough that a median cannot hide the work that only some steps do.
const STEPS: usize = 10;

/// Times whole steps of the crowd example, and fails unless people see the same on kiddo.
#[derive(Parser)]
struct Args {
    #[arg(long, value_enum, default_value_t = Scenario::City)]
    scenario: Scenario,
    #[arg(long, default_value_t = 100_000)]
    agents: usize,
    /// Untimed steps, for the crowd to get going
    #[arg(long, default_value_t = 100)]
    warm_up: usize,
    #[arg(long, default_value_t = 2)]
    threads: usize,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(args.threads);
    pool.use_current_thread().build_global()?;
    let plan = args.scenario.plan(args.agents, 1);
    let mut sim = plan.populate(args.agents, 1)?;
    (0..args.warm_up).for_each(|_| sim.step());

    let seen = sim.index.neighbors(SIGHT).map(|_, others| others.len());
    let seen = seen.iter().map(|(_, &count)| count).sum::<usize>() as f32 / seen.len() as f32;
    let (agents, threads, level) = (args.agents, args.threads, SimdLevel::detect());
    println!("{agents} agents with {seen:.1} neighbours each, {threads} threads, {level}");
    // Both take turns at stepping one crowd.
    let (sim, kiddo) = (RefCell::new(sim), RefCell::new(OnKiddo::default()));
    let mut bare_index = WorldIndex::new();
    for _ in 0..3 {
        let times = Race::new("whole step")
            .per(STEPS)
            .before_run(|_| kiddo.borrow_mut().find_z_order(&mut sim.borrow_mut()))
            .enter("hecs-spatial", || {
                (0..STEPS).for_each(|_| sim.borrow_mut().step())
            })
            .enter("kiddo", || {
                (0..STEPS).for_each(|_| kiddo.borrow_mut().step(&mut sim.borrow_mut()))
            })
            .enter("bare", || {
                (0..STEPS).for_each(|_| bare_pass(&sim.borrow().world, &mut bare_index))
            })
            .run();
        println!(
            "{:22} {:.2}x the bare rebuild and neighbour pass",
            "",
            times[0].1 / times[2].1
        );
        compare(&mut sim.borrow_mut(), &mut kiddo.borrow_mut())?;
    }
    Ok(())
}

/// The two add in different orders, and may disagree about someone at the very edge of sight.
fn compare(sim: &mut Simulation, kiddo: &mut OnKiddo) -> Result<()> {
    systems::rebuild(&sim.world, &mut sim.index);
    let seen = systems::perceive(&sim.index, sim.sight, &sim.floor, &sim.walls);
    let looks = [Some(seen.by_all), seen.by_thin_walls]
        .into_iter()
        .flatten();
    let ours = HashMap::<Entity, Totals>::from_iter(looks.flatten());
    kiddo.perceive(sim);
    let people = sim.world.query_mut::<Entity>().into_iter();
    let people = people.map(|person| Surroundings::from(ours[&person]));
    let differing = people.zip(kiddo.seen()).filter(|(a, b)| {
        (a.headway, a.nearest) != (b.headway, b.nearest)
            || (a.swerve - b.swerve).abs() > 1e-3
            || !a.pressure.abs_diff_eq(b.pressure, 1e-3)
    });
    let differing = differing.count();
    ensure!(
        differing <= ours.len() / 20_000,
        "{differing} people see other neighbours on kiddo"
    );
    Ok(())
}

/// The least that any crowd asks of the index: rebuild, and sum the neighbours' velocities.
fn bare_pass(world: &World, index: &mut WorldIndex<Vec2>) {
    index.rebuild::<(&Position, &Motion)>(world, |(position, motion)| {
        Item::point(position.0).data(motion.heading * motion.speed)
    });
    let sums =
        (index.neighbors(SIGHT)).accumulate(kernel!(|pair| pair.other(|&velocity| velocity)));
    black_box(&sums);
}
