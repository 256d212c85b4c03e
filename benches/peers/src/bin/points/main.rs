//! Races point queries against k-d trees, R-trees and a hand-written grid.

mod contestant;
mod peer;
mod trees;

use std::cell::RefCell;
use std::mem::take;

use clap::Parser;
use contestant::{Contestant, K, Ours};
use packed_spatial_index::{SimdIndex2DF32, SimdIndex3DF32};
use peer::{Search, boxed};
use peers::work::{Forces, Sum, Work};
use peers::{Build, Cloud, Clouds, Entry, Grid, Race, Rows, Vectors};
use scenes::{FASTEST, Steering};
use trees::{InOrder, Kiddo, Rstar};

const NEIGHBORS: usize = 24;
const PROBES: usize = 20_000;

/// Races point queries against other libraries, and fails if any answers differ.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    clouds: Clouds,
    #[arg(long, value_delimiter = ',', default_value = "kiddo,rstar,packed,grid", value_parser = ["kiddo", "rstar", "packed", "grid"])]
    peers: Vec<String>,
    #[command(flatten)]
    rows: Rows,
}

fn main() -> Result<(), String> {
    let arguments = Arguments::parse();
    arguments.rows.start();
    arguments.clouds.each(|cloud| {
        let stage = Stage {
            cloud,
            radius: scenes::radius_for(&cloud.points, NEIGHBORS),
            peers: &arguments.peers,
        };
        let field = stage.field::<Sum>();
        stage.parts(&field);
        stage.frames("frame, sum", &field);
        drop(field);
        if peers::is_chosen("frame, fluid forces") {
            stage.frames("frame, fluid forces", &stage.field::<Forces>());
        }
    })
}

type Field = Vec<Entry<dyn Contestant>>;

struct Stage<'a> {
    cloud: &'a Cloud,
    radius: f32,
    peers: &'a [String],
}

impl Stage<'_> {
    /// Ours and the chosen peers, all built.
    fn field<W: Work>(&self) -> Field {
        let mut ours = Ours::<W>::default();
        ours.rebuild(&self.cloud.world);
        let order: Vec<_> = ours.index.iter().map(|hit| hit.entity().id()).collect();
        let peers = if self.cloud.is_flat() {
            self.peers::<2, SimdIndex2DF32, W>(&order)
        } else {
            self.peers::<3, SimdIndex3DF32, W>(&order)
        };
        let mut field: Field = vec![("ours", RefCell::new(Box::new(ours)))];
        for (name, mut peer) in peers {
            peer.rebuild(&self.cloud.world);
            field.push((name, RefCell::new(peer)));
        }
        field
    }

    fn peers<const D: usize, Packed: 'static, W: Work>(
        &self,
        order: &[u32],
    ) -> Vec<(&'static str, Box<dyn Contestant>)>
    where
        InOrder<Packed>: Search<D>,
    {
        let grid = |(name, build)| {
            let grid = Grid::<D>::new(build, self.radius, self.cloud.extent())?;
            Some((name, boxed::<D, W>(grid)))
        };
        let forms = |name: &String| match name.as_str() {
            "kiddo" => vec![
                ("kiddo 32", boxed::<D, W>(Kiddo::<D, 32>::new(order))),
                ("kiddo 128", boxed::<D, W>(Kiddo::<D, 128>::new(order))),
            ],
            "rstar" => vec![("rstar", boxed::<D, W>(Rstar::new(order)))],
            "packed" => vec![("packed", boxed::<D, W>(InOrder::<Packed>::new(order)))],
            _ => Build::BOTH.into_iter().filter_map(grid).collect(),
        };
        self.peers.iter().flat_map(forms).collect()
    }

    fn step(&self, frame: u64) {
        let Cloud { world, points } = self.cloud;
        scenes::jiggle(world, points, self.radius / 20.0, frame);
    }

    /// Clears the results too, so that nobody passes on a rival's.
    fn take_results(&self) -> Vectors {
        let mut results = self.cloud.world.query::<&mut Steering>();
        results.iter().map(|result| take(&mut result.0)).collect()
    }

    fn parts(&self, field: &Field) {
        let (world, radius) = (&self.cloud.world, self.radius);
        let mut probes = scenes::probes(&self.cloud.points, PROBES, radius);
        if self.cloud.is_flat() {
            probes.iter_mut().for_each(|at| at.y = 0.0);
        }
        let probes = &probes;
        let trees = || field.iter().filter(|(name, _)| !name.ends_with("grid"));
        let distances = |work| Race::new(work).agreeing(|a: &f64, b| (a - b).abs() <= a * 1e-6);

        Race::new("rebuild")
            .before_run(|frame| self.step(frame))
            .enter_all(field, |one| one.rebuild(world))
            .run();
        let pass = |work, rebuilds: bool, pass: fn(&mut dyn Contestant, f32)| {
            Race::new(work)
                .before_turn(|entrant| {
                    if rebuilds {
                        field[entrant].1.borrow_mut().rebuild(world);
                    }
                })
                .answer_after(|entrant| {
                    field[entrant].1.borrow_mut().apply(world);
                    self.take_results()
                })
                .enter_all(field, move |one| {
                    pass(one, radius);
                    Vectors::default()
                })
                .run();
        };
        // With no rebuild between passes, our index keeps the neighbours. The peers search again.
        pass("all neighbours", true, |one, r| one.all_neighbors(r));
        pass("all neighbours, again", false, |one, r| {
            one.all_neighbors(r)
        });
        pass("all neighbours by map", true, |one, r| one.all_by_map(r));
        distances("all 8-nearest")
            .enter_all(trees(), |one| one.all_k_nearest())
            .run();
        // Peers square the radius and may fuse a multiply-add, so a point on the boundary can differ.
        Race::new("one radius query")
            .agreeing(|a: &f64, b| (a - b).abs() <= 2.0 * FASTEST + a * 2e-6)
            .per(PROBES)
            .enter_all(field, |one| one.within(probes, radius))
            .run();
        for (work, k) in [("one 8-nearest", K), ("one nearest", 1)] {
            let race = distances(work).per(PROBES);
            race.enter_all(trees(), move |one| one.k_nearest(probes, k))
                .run();
        }
    }

    fn frames(&self, work: &str, field: &Field) {
        Race::new(work)
            .before_run(|frame| self.step(frame))
            .answer_after(|_| self.take_results())
            .enter_all(field, |one| {
                one.rebuild(&self.cloud.world);
                one.all_neighbors(self.radius);
                one.apply(&self.cloud.world);
                Vectors::default()
            })
            .run();
    }
}
