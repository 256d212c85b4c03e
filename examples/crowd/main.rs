//! A crowd of up to millions of pedestrians, as plain hecs components and systems.
//!
//! Start reading at `sim/systems.rs`. The manual is `docs/crowd.md`.

mod headless;
mod scenario;
mod sim;
#[cfg(test)]
mod tests;
mod trajectories;
mod validate;
mod view;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, value_parser};

use scenario::{Scenario, gates, map};
use sim::Simulation;
use view::{Coloring, View};

const DEFAULT_AGENTS: usize = 100_000;

/// Pedestrians who walk like real people, on hecs and hecs-spatial.
///
/// Opens a window if there is a display. Otherwise it runs a fixed number of steps, prints a
/// summary and writes crowd.png.
#[derive(Parser)]
#[command(name = "crowd", after_help = format!("In the window:\n{}", view::CONTROLS))]
struct Args {
    /// Where the crowd walks; it is sized for one person per square metre
    #[arg(long, value_enum, default_value_t = Scenario::City)]
    scenario: Scenario,
    /// Walk on a Moving AI grid map instead, at one metre to a cell
    #[arg(long, value_name = "FILE", conflicts_with = "scenario")]
    map: Option<PathBuf>,
    /// How many people, up to 10 million [default: 100000, or as many as a map can carry]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=10_000_000))]
    agents: Option<u32>,
    /// Stop after this many steps of 0.05 s [default: 600, or no limit in a window]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// The same seed gives the same run, on any number of threads
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=512))]
    threads: Option<u16>,
    /// Compare the model with measurements of real people, and fail on a miss; --png plots speeds
    #[arg(long, conflicts_with_all = ["scenario", "map", "agents", "steps", "gif", "trajectories"])]
    validate: bool,

    #[command(flatten)]
    output: viewer::Output,
    /// Write an animation of the last 4 s to FILE instead of opening a window
    #[arg(long, value_name = "FILE")]
    gif: Option<PathBuf>,
    /// Write everyone's position at every step to FILE, as text that PedPy loads; opens no window
    #[arg(long, value_name = "FILE")]
    trajectories: Option<PathBuf>,
    /// What the colour of a person shows
    #[arg(long, value_enum, default_value_t = Coloring::Direction)]
    color: Coloring,
    /// Magnify the middle of the picture this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    zoom: u16,
    /// Outline the cells of the octree
    #[arg(long)]
    cells: bool,
}

fn main() -> ExitCode {
    if let Err(error) = run(&Args::parse()) {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(args: &Args) -> Result<()> {
    // As one of the workers, this thread need not sleep and wake around each parallel system.
    rayon::ThreadPoolBuilder::new()
        .num_threads(args.threads.map_or(0, usize::from))
        .use_current_thread()
        .build_global()?;
    if args.validate {
        return validate::run(args.seed, args.output.png.as_deref());
    }

    let mut sim = populate(args)?;
    sim::systems::rebuild(&sim.world, &mut sim.index);
    let mut canvas = viewer::Canvas::new(1280, 720);
    let mut view = View::new(sim.floor.bounds(), canvas.size(), args.zoom.into());
    (view.coloring, view.cells) = (args.color, args.cells);
    let window = (args.gif.is_none() && args.trajectories.is_none())
        .then(|| args.output.window("crowd", &canvas));
    match window.flatten() {
        Some(window) => {
            let mut player = view::Player::new(view, args.steps);
            window.run(&mut canvas, |canvas, input| {
                player.frame(&mut sim, canvas, input)
            })?;
            headless::print_summary(&sim);
            Ok(())
        }
        None => headless::run(args, &mut sim, &view, &mut canvas),
    }
}

fn populate(args: &Args) -> Result<Simulation> {
    let agents = args.agents.map(|agents| agents as usize);
    if let Some(path) = &args.map {
        return gates::populate(map::load(path)?, agents, args.seed);
    }
    let agents = agents.unwrap_or(DEFAULT_AGENTS);
    args.scenario
        .plan(agents, args.seed)
        .populate(agents, args.seed)
}
