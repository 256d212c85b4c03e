//! Races moving boxes against BVH libraries: the broad phase, rays, box queries and frusta.

mod contestant;
mod obvhs;
mod parry;

use std::cell::RefCell;
use std::fmt::Debug;

use clap::Parser;
use contestant::{Contestant, Ours};
use hecs_spatial::glam::{Vec3, camera};
use hecs_spatial::{Aabb, SimdLevel};
use parry::Parry;
use peers::Race;

const PROBES: usize = 20_000;
const CAMERAS: usize = 50;

/// Races moving boxes against other libraries, and fails if any answers differ.
#[derive(Parser)]
struct Arguments {
    /// Numbers of boxes
    #[arg(long, value_delimiter = ',', default_value = "10000,100000,1000000", value_parser = clap::value_parser!(u32).range(16..))]
    sizes: Vec<u32>,
    #[arg(long, value_delimiter = ',', default_value = "equal,spread,floor", value_parser = ["equal", "spread", "floor"])]
    scenes: Vec<String>,
}

type Entrant = (&'static str, RefCell<Box<dyn Contestant>>);

fn main() {
    let Arguments { sizes, scenes } = Arguments::parse();
    println!(
        "{}, {} threads",
        SimdLevel::detect(),
        rayon::current_num_threads()
    );
    for size in sizes {
        scenes.iter().for_each(|scene| race(scene, size as usize));
    }
}

fn run<'a, A: PartialEq + Debug>(
    race: Race<'a, A>,
    field: impl IntoIterator<Item = &'a Entrant>,
    work: &'a dyn Fn(&mut dyn Contestant) -> A,
) {
    let enter = |race: Race<'a, A>, (name, one): &'a Entrant| {
        race.enter(name, || work(&mut **one.borrow_mut()))
    };
    field.into_iter().fold(race, enter).run();
}

fn race(scene: &str, count: usize) {
    println!("\n{scene}, {count} boxes");
    peers::record_as(scene, count);
    let boxes = scenes::box_scene(scene, count);
    let homes: Vec<_> = boxes.iter().map(Aabb::center).collect();
    let world = &scenes::world_of_boxes(&boxes);
    let field: [(_, Box<dyn Contestant>); 5] = [
        ("ours", Box::new(Ours::default())),
        ("parry refit", Box::new(Parry::new(false))),
        ("obvhs bvh2", Box::new(obvhs::Binary::default())),
        ("parry rebuild", Box::new(Parry::new(true))),
        ("obvhs cwbvh", Box::new(obvhs::Wide::default())),
    ];
    let field = field.map(|(name, one)| (name, RefCell::new(one)));

    // Boxes stay near where they started, which is the best case for a refit.
    let frames = Race::new("update and all pairs")
        .before_run(|frame| scenes::jiggle(world, &homes, 0.05, frame));
    run(frames, &field[..4], &|one| one.frame(world));

    field[4].1.borrow_mut().frame(world);
    let field = || [0, 1, 2, 4].map(|number| &field[number]);
    let mut rng = fastrand::Rng::with_seed(1);
    let probes = scenes::probes(&homes, PROBES, 3.0);
    let rays: Vec<_> = probes
        .iter()
        .map(|&from| (from, scenes::gaussian(&mut rng).normalize()))
        .collect();
    let distances = Race::new("nearest ray hit").agreeing(|a: &f64, b| (a - b).abs() <= a * 1e-3);
    run(distances.per(PROBES), field(), &|one| one.rays(&rays));

    let queries: Vec<_> = probes
        .iter()
        .map(|&at| Aabb::new(at - 1.0, at + 1.0))
        .collect();
    run(Race::new("box query").per(PROBES), field(), &|one| {
        one.boxes(&queries)
    });

    let lens =
        camera::rh::proj::directx::perspective(1.0, 16.0 / 9.0, 0.1, (count as f32).cbrt() / 2.0);
    let look =
        |&(eye, along): &(Vec3, Vec3)| lens * camera::rh::view::look_to_mat4(eye, along, Vec3::Y);
    let cameras: Vec<_> = rays[..CAMERAS].iter().map(look).collect();
    // Our planes are widened for rounding, which adds a box now and then.
    let seen = Race::new("frustum query").agreeing(|a: &u64, b| a.abs_diff(*b) <= a / 5000);
    run(seen.per(CAMERAS), field(), &|one| one.frusta(&cameras));
}
