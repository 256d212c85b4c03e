//! Races point queries against k-d trees, R-trees and a hand-written grid.

mod contestant;
mod grid;
mod trees;

use std::cell::RefCell;
use std::path::PathBuf;

use clap::Parser;
use contestant::{Contestant, Nearest, Ours};
use grid::Grid;
use hecs_spatial::SimdLevel;
use hecs_spatial::glam::Vec3;
use peers::Race;
use scenes::{FASTEST, Steering};
use trees::{Kiddo, Library, Packed, Rstar};

const NEIGHBORS: usize = 24;
const PROBES: usize = 20_000;

/// Races point queries against other libraries, and fails if any answers differ.
#[derive(Parser)]
struct Arguments {
    /// Point clouds to race on in place of the scenes: little-endian f32 x, y, z, with no header
    files: Vec<PathBuf>,
    /// Numbers of entities
    #[arg(long, value_delimiter = ',', default_value = "1000,10000,100000,1000000", value_parser = clap::value_parser!(u32).range(2..))]
    sizes: Vec<u32>,
    #[arg(long, value_delimiter = ',', default_value = "uniform,clustered,flat", value_parser = ["uniform", "clustered", "flat", "outliers", "nested", "towns", "line"])]
    scenes: Vec<String>,
    #[arg(long, value_delimiter = ',', default_value = "kiddo,rstar,packed,grid", value_parser = ["kiddo", "rstar", "packed", "grid"])]
    peers: Vec<String>,
}

fn main() -> Result<(), String> {
    let Arguments {
        files,
        sizes,
        scenes,
        peers,
    } = Arguments::parse();
    println!(
        "{}, {} threads",
        SimdLevel::detect(),
        rayon::current_num_threads()
    );
    for file in &files {
        let bytes = std::fs::read(file).map_err(|error| format!("{}: {error}", file.display()))?;
        let floats: Vec<_> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f32::from_le_bytes(bytes))
            .collect();
        if bytes.len() % 12 != 0
            || bytes.len() < 24
            || !floats.iter().all(|value| value.abs() < 1e18)
        {
            return Err(format!(
                "{}: not two or more finite x, y, z triples of f32",
                file.display()
            ));
        }
        let mut points: Vec<_> = floats.chunks(3).map(Vec3::from_slice).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut points);
        race(
            &file.file_name().unwrap_or_default().to_string_lossy(),
            &points,
            &peers,
        );
    }
    for &size in sizes.iter().filter(|_| files.is_empty()) {
        for scene in &scenes {
            race(scene, &scenes::point_scene(scene, size as usize), &peers);
        }
    }
    Ok(())
}

fn race(scene: &str, points: &[Vec3], peers: &[String]) {
    let radius = scenes::radius_for(points, NEIGHBORS);
    println!("\n{scene}, {} points, radius {radius:.3}", points.len());
    peers::record_as(scene, points.len());
    let world = &scenes::world_of_points(points);
    let probes = &scenes::probes(points, PROBES, radius);

    let mut ours = Ours::default();
    ours.rebuild(world);
    let order: Vec<_> = ours.index.iter().map(|hit| hit.entity().id()).collect();
    let extent = ours
        .index
        .bounds()
        .map_or(Vec3::ZERO, |bounds| bounds.max - bounds.min);
    let mut field: Vec<(&str, RefCell<Box<dyn Contestant>>)> =
        vec![("ours", RefCell::new(Box::new(ours)))];
    for name in peers {
        let peer: Box<dyn Contestant> = match (name.as_str(), Grid::new(radius, extent)) {
            ("kiddo", _) => Box::new(Library::<Kiddo>::new(&order)),
            ("rstar", _) => Box::new(Library::<Rstar>::new(&order)),
            ("packed", _) => Box::new(Library::<Packed>::new(&order)),
            (_, Some(grid)) => Box::new(grid),
            (_, None) => continue,
        };
        field.push((name, RefCell::new(peer)));
    }

    let step = |frame| scenes::jiggle(world, points, radius / 20.0, frame);
    // Peers square the radius and may fuse a multiply-add, so a point on the boundary can differ.
    let sums =
        |work| Race::new(work).agreeing(|a: &f64, b| (a - b).abs() <= 2.0 * FASTEST + a * 2e-6);
    let distances = |work| Race::new(work).agreeing(|a: &f64, b| (a - b).abs() <= a * 1e-6);
    let all = |race: Race<'_, f64>, work: &dyn Fn(&mut dyn Contestant) -> f64| {
        let entered = field.iter().fold(race, |race, (name, one)| {
            race.enter(name, || work(&mut **one.borrow_mut()))
        });
        entered.run();
    };
    let trees = |race: Race<'_, f64>, work: &dyn Fn(&dyn Nearest) -> f64| {
        let trees = field
            .iter()
            .filter(|(_, one)| one.borrow().as_tree().is_some());
        let entered = trees.fold(race, |race, (name, one)| {
            race.enter(name, || one.borrow().as_tree().map_or(0.0, work))
        });
        entered.run();
    };

    all(Race::new("rebuild").before_run(step), &|one| {
        one.rebuild(world)
    });
    let totals = |entrant: usize| field[entrant].1.borrow().total_of_sums();
    all(sums("all neighbours").answer_after(totals), &|one| {
        one.all_neighbors(radius);
        0.0
    });
    trees(distances("all 8-nearest"), &|one| one.all_k_nearest());
    all(sums("one radius query").per(PROBES), &|one| {
        one.within(probes, radius)
    });
    trees(distances("one 8-nearest").per(PROBES), &|one| {
        one.k_nearest(probes)
    });
    trees(distances("one nearest").per(PROBES), &|one| {
        one.nearest(probes)
    });
    let written =
        |_| contestant::total(world.query::<&Steering>().iter().map(|steering| steering.0));
    all(
        sums("whole frame").before_run(step).answer_after(written),
        &|one| {
            one.rebuild(world);
            one.all_neighbors(radius);
            one.apply(world);
            0.0
        },
    );
}
