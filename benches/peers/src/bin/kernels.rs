//! Races `accumulate` against `map`, on the same arithmetic.

use std::cell::RefCell;
use std::iter;
use std::ops::Mul;

use clap::Parser;
use hecs_spatial::glam::Vec3;
use hecs_spatial::{SimdLevel, WorldIndex};
use peers::work::{Density, Flocking, Forces, Sum, Work};
use peers::{Cloud, Clouds, Race, Rows, Vectors};

/// Races `accumulate` against `map`, and fails if their answers differ.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    clouds: Clouds,
    /// Numbers of neighbours that an entity has, on average
    #[arg(long, value_delimiter = ',', default_value = "24")]
    neighbors: Vec<usize>,
    /// Vector levels, such as avx2 or sse2 [default: the CPU's best]
    #[arg(long, value_delimiter = ',', value_parser = level)]
    levels: Vec<SimdLevel>,
    #[command(flatten)]
    rows: Rows,
}

fn level(name: &str) -> Result<SimdLevel, String> {
    let levels = SimdLevel::available();
    let names: Vec<_> = levels.iter().map(SimdLevel::to_string).collect();
    let found = names.iter().position(|it| it.eq_ignore_ascii_case(name));
    (found.map(|at| levels[at])).ok_or(format!("this CPU has {}", names.join(", ")))
}

fn main() -> Result<(), String> {
    let mut arguments = Arguments::parse();
    if arguments.levels.is_empty() {
        arguments.levels.push(SimdLevel::detect());
    }
    arguments.rows.start();
    arguments.clouds.each(|cloud| {
        // Keeps these rows out of the chart of the scene.
        peers::record_as("kernels", cloud.points.len());
        for &neighbors in &arguments.neighbors {
            let radius = scenes::radius_for(&cloud.points, neighbors);
            for &level in &arguments.levels {
                println!("{neighbors} neighbours, {level}");
                race::<Sum, _>("sum", cloud, radius, level);
                race::<Density, _>("density", cloud, radius, level);
                race::<Flocking, _>("flocking", cloud, radius, level);
                race::<Forces, _>("fluid forces", cloud, radius, level);
                race::<Forces<11>, _>("fluid forces, 64 bytes", cloud, radius, level);
            }
        }
    })
}

fn race<W: Work<R>, R>(work: &str, cloud: &Cloud, radius: f32, level: SimdLevel)
where
    R: iter::Sum + Mul<Vec3, Output = Vec3> + Copy + Send + Sync,
{
    // The index keeps the neighbours of a pass that repeats, so only the last goes without a rebuild.
    let ways = [
        ("accumulate", W::pass as fn(&_, _) -> _, true),
        ("map", W::pass_by_map, true),
        ("repeated", W::pass, false),
    ];
    let indexes = ways.map(|_| RefCell::new(WorldIndex::<W>::new()));
    let results = RefCell::new(None);
    let mut race = Race::new(work).before_turn(|way| {
        let (index, (.., rebuilds)) = (&mut *indexes[way].borrow_mut(), ways[way]);
        results.take();
        if rebuilds || index.is_empty() {
            index.set_simd_level(level);
            W::rebuild(index, &cloud.world);
        }
    });
    for ((name, pass, _), index) in ways.into_iter().zip(&indexes) {
        let results = &results;
        race = race.enter(name, move || {
            results.replace(Some(pass(&index.borrow(), radius)));
            Vectors::default()
        });
    }
    race.answer_after(|_| {
        let totals = results.take().expect("the pass has run");
        totals.iter().map(|(_, &total)| total * Vec3::ONE).collect()
    })
    .run();
}
