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
use std::hint::black_box;

use anyhow::{Result, ensure};
use clap::Parser;
use hecs_spatial::glam::Vec2;
use hecs_spatial::hecs::World;
use hecs_spatial::{Item, SimdLevel, WorldIndex};
use peers::Race;

use on_kiddo::OnKiddo;
use scenario::Scenario;
use sim::components::Position;
use sim::model::Motion;
use sim::perception::SIGHT;

/// Steps in a round: enough that a median cannot hide the work that only some steps do.
const STEPS: usize = 10;

/// Times whole steps of the crowd example, and fails unless kiddo's crowd ends up in the same state.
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
    let warmed_up = || {
        let mut sim = args
            .scenario
            .plan(args.agents, 1)
            .populate(args.agents, 1)?;
        (0..args.warm_up).for_each(|_| sim.step());
        anyhow::Ok(sim)
    };
    let ours = RefCell::new(warmed_up()?);
    let theirs = RefCell::new(OnKiddo::new(warmed_up()?));
    let mut bare_index = WorldIndex::new();

    let seen = ours
        .borrow()
        .index
        .neighbors(SIGHT)
        .map(|_, others| others.len());
    let seen = seen.iter().map(|(_, &count)| count).sum::<usize>() as f32 / seen.len() as f32;
    let (agents, threads, level) = (args.agents, args.threads, SimdLevel::detect());
    println!("{agents} agents with {seen:.1} neighbours each, {threads} threads, {level}");
    // A race may run one contestant more often than another, yet both must time the same steps.
    let catch_up = |step: usize| {
        for sim in [&mut *ours.borrow_mut(), &mut theirs.borrow_mut().sim] {
            (sim.steps..step).for_each(|_| sim.step());
        }
    };
    for _ in 0..3 {
        let first = ours.borrow().steps;
        let times = Race::new("whole step")
            .per(STEPS)
            .before_run(|frame| {
                catch_up(first + frame as usize * STEPS);
                theirs.borrow_mut().find_z_order();
            })
            .enter("hecs-spatial", || {
                (0..STEPS).for_each(|_| ours.borrow_mut().step())
            })
            .enter("kiddo", || {
                (0..STEPS).for_each(|_| theirs.borrow_mut().step())
            })
            .enter("bare", || {
                (0..STEPS).for_each(|_| bare_pass(&ours.borrow().world, &mut bare_index))
            })
            .run();
        let last = ours.borrow().steps.max(theirs.borrow().sim.steps);
        catch_up(last);
        println!(
            "{:22} {:.2}x the bare rebuild and neighbour pass",
            "",
            times[0].1 / times[2].1
        );
    }

    let (ours, theirs) = (ours.borrow().state_hash(), theirs.borrow().sim.state_hash());
    println!("state hash: hecs-spatial {ours:016x}, kiddo {theirs:016x}");
    ensure!(ours == theirs, "the two crowds differ");
    Ok(())
}

/// The least that any crowd asks of the index: rebuild, and sum the neighbours' velocities.
fn bare_pass(world: &World, index: &mut WorldIndex<Vec2>) {
    index.rebuild::<(&Position, &Motion)>(world, |(position, motion)| {
        Item::point(position.0).data(motion.heading * motion.speed)
    });
    let sums =
        (index.neighbors(SIGHT)).map(|_, others| others.map(|other| other.data()).sum::<Vec2>());
    black_box(&sums);
}
