//! Races a frame against the grid in wasm, which has no clock, arguments or output of its own.
//! `wasm.mjs` supplies those.

#![expect(dead_code, reason = "only frames are raced here")]

mod contestant;
mod peer;

use std::mem::take;

use contestant::{Contestant, Ours};
use peers::work::{Forces, Sum, Work};
use peers::{Build, Cloud, Grid, Vectors};
use scenes::Steering;

const ROUNDS: u64 = 15;

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// In milliseconds.
    safe fn now() -> f64;
    safe fn print(text: *const u8, len: usize);
}

fn main() {
    for scene in ["uniform", "clustered", "flat"] {
        let points = scenes::point_scene(scene, 100_000);
        let world = scenes::world_of_drops(&points);
        let cloud = Cloud { points, world };
        race::<Sum>(&format!("{scene}, sum"), &cloud);
        race::<Forces>(&format!("{scene}, fluid forces"), &cloud);
    }
}

fn race<W: Work>(name: &str, cloud: &Cloud) {
    let (world, radius) = (&cloud.world, scenes::radius_for(&cloud.points, 24));
    let (build, extent) = (Build::Serial, cloud.extent());
    let grid = match cloud.is_flat() {
        true => Grid::<2>::new(build, radius, extent).map(peer::boxed::<2, W>),
        false => Grid::<3>::new(build, radius, extent).map(peer::boxed::<3, W>),
    };
    let mut field: [Box<dyn Contestant>; 2] = [
        Box::new(Ours::<W>::default()),
        grid.expect("these scenes fit a grid"),
    ];
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        scenes::jiggle(world, &cloud.points, radius / 20.0, round);
        let turns = if round % 2 == 0 { [0, 1] } else { [1, 0] };
        let [first, second]: [Vectors; 2] = turns.map(|turn| {
            let (one, start) = (&mut field[turn], now());
            one.rebuild(world);
            one.all_neighbors(radius);
            one.apply(world);
            times[turn].push(now() - start);
            let mut results = world.query::<&mut Steering>();
            results.iter().map(|result| take(&mut result.0)).collect()
        });
        assert_eq!(first, second);
    }
    let [ours, grid] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    let ratio = grid / ours;
    let row = format!("{name:<24} ours {ours:6.2} ms | grid {grid:6.2} ms {ratio:5.2}x");
    print(row.as_ptr(), row.len());
}
