//! A dam breaks: a particle fluid with `accumulate` and `store`. The physics is all in `water.rs`.

mod water;

use std::time::Instant;

use clap::Parser;
use hecs_spatial::glam::vec2;
use viewer::{Canvas, Color, Key};
use water::{Particle, Water};

const STEPS_A_FRAME: u32 = 6;
/// From still to the speed of a fall from the top of the dam.
const COLORS: [Color; 3] = [[24, 84, 190], [70, 190, 235], [250, 252, 255]];
const FASTEST: f32 = 0.3;
/// How far the pointer reaches, in pixels.
const SPOON: f32 = 40.0;

/// Breaks a dam in a tank of water. Drag to stir it, and press R to start again.
#[derive(Parser)]
struct Args {
    /// How many drops there are
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(100..=4_000_000))]
    drops: u32,
    /// Steps to take before the first frame [default: 0 in a window, and otherwise 4600]
    #[arg(long)]
    steps: Option<u32>,
    #[command(flatten)]
    output: viewer::Output,
}

/// Takes some steps, and says how long each took.
fn advance(water: &mut Water, steps: u32) -> String {
    let start = Instant::now();
    (0..steps).for_each(|_| water.step());
    let each = start.elapsed() / steps.max(1);
    format!("{} drops, {each:.1?} a step", water.world.len())
}

fn draw(canvas: &mut Canvas, water: &mut Water, label: &str) {
    let (scale, floor) = (canvas.size().x / water.tank.x, canvas.size().y);
    canvas.clear([16, 18, 24]);
    for drop in water.world.query_mut::<&Particle>() {
        let at = vec2(0.0, floor) + drop.position * vec2(scale, -scale);
        let color = viewer::gradient(&COLORS, drop.velocity.length() / FASTEST);
        canvas.disc(at, 0.8 * scale, color);
    }
    canvas.label(vec2(8.0, 8.0), label);
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let mut water = Water::behind_a_dam(args.drops);
    let mut canvas = Canvas::new(960, 540);
    let Some(window) = args.output.window("fluid", &canvas) else {
        let label = advance(&mut water, args.steps.unwrap_or(4600));
        anstream::println!("{label}");
        draw(&mut canvas, &mut water, &label);
        return args.output.save("fluid", &canvas);
    };
    advance(&mut water, args.steps.unwrap_or(0));
    window.run(&mut canvas, |canvas, input| {
        if input.pressed(Key::R) {
            water = Water::behind_a_dam(args.drops);
        }
        if input.drag.length() > 0.0 {
            let scale = canvas.size().x / water.tank.x;
            let spoon = vec2(input.mouse.x, canvas.size().y - input.mouse.y) / scale;
            let pull = input.drag * vec2(1.0, -1.0) / (scale * STEPS_A_FRAME as f32);
            for drop in water.world.query_mut::<&mut Particle>() {
                let grip = (1.0 - drop.position.distance(spoon) * scale / SPOON).max(0.0);
                drop.velocity = drop.velocity.lerp(pull.clamp_length_max(FASTEST), grip);
            }
        }
        let label = advance(&mut water, STEPS_A_FRAME);
        draw(canvas, &mut water, &label);
    })
}
