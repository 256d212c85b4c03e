//! A run without a window: a progress bar, a summary, and pictures.

use anstream::println;
use anyhow::Result;
use hecs_spatial::SimdLevel;
use indicatif::{ProgressBar, ProgressStyle};
use viewer::{Canvas, Gif};

use crate::Args;
use crate::sim::model::{Motion, TIME_STEP};
use crate::sim::{PHASES, Simulation, systems};
use crate::trajectories::Trajectories;
use crate::view::View;

const DEFAULT_STEPS: usize = 600;
const GIF_FRAMES: usize = 40;
const STEPS_PER_FRAME: usize = 2;

pub fn run(args: &Args, sim: &mut Simulation, view: &View, canvas: &mut Canvas) -> Result<()> {
    let steps = args.steps.unwrap_or(DEFAULT_STEPS);
    let gif = args.gif.as_ref().map(|path| Gif::create(path, canvas));
    let mut gif = gif.transpose()?;
    let trajectories = args.trajectories.as_deref().map(Trajectories::create);
    let mut trajectories = trajectories.transpose()?;
    let draw = |sim: &mut Simulation, canvas: &mut Canvas| {
        systems::rebuild(&sim.world, &mut sim.index);
        view.draw(sim, canvas);
    };

    let style = ProgressStyle::with_template("{wide_bar} step {pos} of {len}, {eta} left")?;
    let progress = ProgressBar::new(steps as u64).with_style(style);
    loop {
        let left = if sim.is_over() { 0 } else { steps - sim.steps };
        if let Some(gif) = &mut gif
            && left < GIF_FRAMES * STEPS_PER_FRAME
            && left.is_multiple_of(STEPS_PER_FRAME)
        {
            draw(sim, canvas);
            gif.push(canvas, STEPS_PER_FRAME as f32 * TIME_STEP)?;
        }
        if let Some(trajectories) = &mut trajectories {
            trajectories.push(sim)?;
        }
        if left == 0 {
            break;
        }
        sim.step();
        progress.inc(1);
    }
    progress.finish_and_clear();
    print_summary(sim);

    if let (Some(gif), Some(path)) = (gif, &args.gif) {
        gif.finish()?;
        println!("Wrote {}", std::path::absolute(path)?.display());
    }
    if let (Some(trajectories), Some(path)) = (trajectories, &args.trajectories) {
        trajectories.finish()?;
        println!("Wrote {}", std::path::absolute(path)?.display());
    }
    let wrote_a_file = args.gif.is_some() || args.trajectories.is_some();
    if args.output.png.is_some() || (args.output.wants_picture() && !wrote_a_file) {
        draw(sim, canvas);
        args.output.save("crowd", canvas)?;
    }
    Ok(())
}

pub fn print_summary(sim: &Simulation) {
    let (agents, area) = (sim.world.len(), sim.floor.open_area());
    let speeds: f64 = (sim.world.query::<&Motion>().iter())
        .map(|motion| f64::from(motion.speed))
        .sum();
    let (threads, level) = (rayon::current_num_threads(), SimdLevel::detect());
    println!(
        "agents          {agents} on {area:.0} m², and {} about to enter",
        sim.entrances.waiting()
    );
    if agents > 0 {
        println!("mean speed      {:.2} m/s", speeds / f64::from(agents));
    }
    println!("arrivals        {} in {:.2} s", sim.arrivals, sim.seconds());
    println!("threads         {threads}");
    println!("SIMD level      {level}");
    println!("steps           {}", sim.steps);
    if sim.steps > 0 {
        let times = sim.times.map(|time| time.as_secs_f64() / sim.steps as f64);
        let step: f64 = times.iter().sum();
        let per_agent = step * sim.steps as f64 / sim.agent_steps.max(1) as f64;
        println!("steps a second  {:.1}", 1.0 / step);
        println!(
            "time per step   {:.3} ms, or {:.1} ns an agent",
            step * 1e3,
            per_agent * 1e9
        );
        for (phase, time) in PHASES.iter().zip(times) {
            println!("  {phase:<14}{:.3} ms", time * 1e3);
        }
    }
    println!("state hash      {:016x}", sim.state_hash());
}
