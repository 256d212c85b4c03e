//! Races moving boxes and balls against BVH libraries: the broad phase, rays, box queries and frusta.

mod balls;
mod contestant;
mod obvhs;
mod packed;
mod parry;
mod planes;
mod variants;

use std::cell::RefCell;

use clap::Parser;
use contestant::{Contestant, Ours};
use hecs_spatial::Aabb;
use hecs_spatial::glam::{Vec3, camera};
use hecs_spatial::hecs::World;
use packed::Packed;
use parry::{Parry, Upkeep};
use peers::{Entry, Race, Rows};

const PROBES: usize = 20_000;
const CAMERAS: usize = 50;
/// The farthest that a box moves along an axis: from its home, or in a frame. Most are 0.8 wide.
const STEP: f32 = 0.05;
/// Enough for boxes to have started leaving their margins.
const WARM_FRAMES: u64 = 24;

/// Races moving boxes against other libraries, and fails if any answers differ.
#[derive(Parser)]
struct Arguments {
    /// Numbers of boxes
    #[arg(long, value_delimiter = ',', default_value = "100000", value_parser = clap::value_parser!(u32).range(16..))]
    sizes: Vec<u32>,
    #[arg(long, value_delimiter = ',', default_value = "equal,spread,floor", value_parser = ["equal", "spread", "floor"])]
    scenes: Vec<String>,
    #[command(flatten)]
    rows: Rows,
}

fn main() {
    let Arguments {
        sizes,
        scenes,
        rows,
    } = Arguments::parse();
    rows.start();
    for (size, scene) in sizes
        .iter()
        .flat_map(|&size| scenes.iter().map(move |scene| (size as usize, scene)))
    {
        println!("\n{scene}, {size} boxes");
        peers::record_as(scene, size);
        let boxes = scenes::box_scene(scene, size);
        let homes: &Vec<_> = &boxes.iter().map(Aabb::center).collect();
        let world = &scenes::world_of_boxes(&boxes);
        let mut rng = fastrand::Rng::with_seed(1);
        let probes = scenes::probes(homes, PROBES, 3.0).into_iter();
        let rays =
            &Vec::from_iter(probes.map(|from| (from, scenes::gaussian(&mut rng).normalize())));
        let jiggle = |frame| scenes::jiggle(world, homes, STEP, frame);
        let travel = |frame| scenes::travel(world, homes, STEP, frame);
        queries(world, size, rays);
        // The best case for a refit, and with a margin no leaf ever changes.
        frames("pairs, jiggling", world, 2.0 * STEP, jiggle);
        frames("pairs, travelling", world, 8.0 * STEP, travel);

        peers::record_as(&format!("{scene}, other shapes"), size);
        jiggle(0);
        if scene == "equal" {
            let side = (size as f32).cbrt();
            let inside = rays
                .iter()
                .map(|ray| (scenes::in_cube(&mut rng, side), ray.1));
            variants::race(world, side, &Vec::from_iter(inside));
        }
        // A floor has no ball inside it.
        if scene != "floor" {
            balls::queries(world, rays);
            balls::contacts("balls, jiggling", world, 2.0 * STEP, jiggle);
            balls::contacts("balls, travelling", world, 8.0 * STEP, travel);
        }
    }
}

fn entry(name: &'static str, contestant: impl Contestant + 'static) -> Entry<dyn Contestant> {
    (name, RefCell::new(Box::new(contestant)))
}

/// A frame takes in the boxes where `place` has put them, and finds all that touch. `margin` is
/// the one that parry was fastest with.
fn frames(work: &str, world: &World, margin: f32, place: impl Fn(u64)) {
    if !peers::is_chosen(work) {
        return;
    }
    let mut with_margin = Parry::new(Upkeep::Margin(margin));
    for frame in 0..WARM_FRAMES {
        place(frame);
        with_margin.frame(world);
    }
    let field = [
        entry("ours", Ours::default()),
        entry("parry refit", Parry::new(Upkeep::Refit)),
        entry("parry margin", with_margin),
        entry("parry rebuild", Parry::new(Upkeep::Rebuild)),
        entry("obvhs bvh2", obvhs::Binary::default()),
        entry("packed", Packed::default()),
    ];
    Race::new(work)
        .before_run(|frame| place(WARM_FRAMES + frame))
        .enter_all(&field, |one| one.frame(world))
        .run();
}

fn queries(world: &World, size: usize, rays: &[(Vec3, Vec3)]) {
    let rows @ [ray_row, box_row, frustum_row] = ["nearest ray hit", "box query", "frustum query"];
    if !rows.into_iter().any(peers::is_chosen) {
        return;
    }
    let field = &[
        entry("ours", Ours::default()),
        entry("parry", Parry::default()),
        entry("obvhs bvh2", obvhs::Binary::default()),
        entry("obvhs cwbvh", obvhs::Wide::default()),
        entry("packed", Packed::default()),
    ];
    for (_, one) in field {
        one.borrow_mut().settle(world);
    }
    let distances = Race::new(ray_row).agreeing(|a: &f64, b| (a - b).abs() <= a * 1e-3);
    distances
        .per(PROBES)
        .enter_all(field, |one| one.rays(rays))
        .run();

    let queries: Vec<_> = rays
        .iter()
        .map(|&(at, _)| Aabb::new(at - 1.0, at + 1.0))
        .collect();
    Race::new(box_row)
        .per(PROBES)
        .enter_all(field, |one| one.boxes(&queries))
        .run();

    let lens =
        camera::rh::proj::directx::perspective(1.0, 16.0 / 9.0, 0.1, (size as f32).cbrt() / 2.0);
    let look =
        |&(eye, along): &(Vec3, Vec3)| lens * camera::rh::view::look_to_mat4(eye, along, Vec3::Y);
    let cameras: Vec<_> = rays[..CAMERAS].iter().map(look).collect();
    // Our planes are widened for rounding, which adds a box now and then.
    let seen = Race::new(frustum_row).agreeing(|a: &u64, b| a.abs_diff(*b) <= a / 5000);
    seen.per(CAMERAS)
        .enter_all(field, |one| one.frusta(&cameras))
        .run();
}
