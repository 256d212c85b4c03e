//! Keeping an index up to date while few of its points change.

use std::hint::black_box;
use std::time::Instant;

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::{Item, Octree, WorldIndex};
use peers::Cloud;
use scenes::Position;

use crate::incremental::{self, Grid, Incremental, Move, Parry, Rstar};
use crate::lockstep::Lockstep;

const NEIGHBORS: usize = 24;
/// Each contestant runs this many frames in a turn.
const TURN: usize = 25;
const PROBES: usize = 10_000;

/// The contestants, and where the points are now.
struct Field<'a> {
    cloud: &'a Cloud,
    radius: f32,
    points: Vec<Vec3>,
    ours: Octree<u32>,
    rivals: Vec<(&'static str, Box<dyn Incremental>)>,
    times: Lockstep,
    /// For each kind of query, its times against those of a fresh index.
    ratios: [Vec<f64>; 3],
}

impl<'a> Field<'a> {
    /// The rivals here are in 3D only, which would be unfair to them on flat ground.
    fn new(cloud: &'a Cloud) -> Option<Self> {
        let points = (!cloud.is_flat()).then(|| cloud.points.clone())?;
        let radius = scenes::radius_for(&points, NEIGHBORS);
        let mut rivals: Vec<(_, Box<dyn Incremental>)> = vec![
            ("rstar", Box::new(Rstar::new(&points))),
            ("parry", Box::new(Parry::new(&points, radius / 8.0))),
        ];
        rivals.extend(Grid::new(&points, radius).map(|grid| ("grid", Box::new(grid) as _)));
        Some(Self {
            cloud,
            radius,
            ours: incremental::ours(&points),
            times: Lockstep::new(
                ["ours"]
                    .into_iter()
                    .chain(rivals.iter().map(|rival| rival.0)),
            ),
            points,
            rivals,
            ratios: Default::default(),
        })
    }

    fn run<F>(&mut self, frames: &[F], work: impl Fn(&mut dyn Incremental, &F) -> u64) {
        self.times.run(frames, |number, frame| match number {
            0 => work(&mut self.ours, frame),
            _ => work(&mut *self.rivals[number - 1].1, frame),
        });
    }

    /// Runs frames in which `moves` says which ids move, and by how many radii.
    fn run_moves(&mut self, frames: usize, mut moves: impl FnMut(usize) -> Vec<Move>) {
        for turn in 0..frames / TURN {
            let frames = Vec::from_iter((turn * TURN..(turn + 1) * TURN).map(|frame| {
                let mut moves = moves(frame);
                for (id, to) in &mut moves {
                    self.points[*id as usize] += *to * self.radius;
                    *to = self.points[*id as usize];
                }
                moves
            }));
            let radius = self.radius;
            self.run(&frames, |one, moves| {
                one.update(moves);
                one.within(moves[0].1, radius)
            });
            if turn % 3 == 0 {
                self.time_queries();
            }
        }
    }

    fn time_queries(&mut self) {
        let items = self
            .ours
            .iter()
            .map(|hit| (hit.id(), Item::point(hit.position())));
        let (fresh, radius): (Octree<u32>, _) = (items.collect(), self.radius);
        let probes = scenes::probes(&self.points, PROBES, radius);
        type Query<'q> = &'q dyn Fn(&Octree<u32>, Vec3) -> f32;
        let queries: [Query; 3] = [
            &|tree, at| Incremental::within(tree, at, radius) as f32,
            &|tree, at| {
                tree.k_nearest(at, 8, f32::INFINITY)
                    .map(|found| found.1)
                    .sum()
            },
            &|tree, at| tree.nearest(at, f32::INFINITY).map_or(0.0, |found| found.1),
        ];
        for (query, ratios) in queries.into_iter().zip(&mut self.ratios) {
            let [changed, fresh] = [&self.ours, &fresh].map(|tree| {
                let total = || probes.iter().map(|&at| query(tree, at)).sum::<f32>();
                (total(), median_time(3, || _ = black_box(total())))
            });
            assert_eq!(changed.0, fresh.0);
            ratios.push(changed.1 / fresh.1);
        }
    }

    fn report(mut self, work: &str, operations: usize) {
        self.times.report(work, operations);
        let (mut index, world) = (WorldIndex::new(), &self.cloud.world);
        let rebuild = median_time(15, || {
            index.rebuild::<&Position>(world, |at| Item::point(at.0))
        });
        let times = self.times.ours();
        let [slow, slowest] =
            [times.len() * 99 / 100, times.len() - 1].map(|at| times[at] / rebuild);
        println!(
            "  our rebuild takes {:.2} ms; 99% of frames take at most {slow:.2} of that, and the slowest {slowest:.2}",
            rebuild * 1e3
        );
        for (query, ratios) in ["radius", "8-nearest", "nearest"]
            .iter()
            .zip(&mut self.ratios)
        {
            ratios.sort_by(f64::total_cmp);
            let (usual, worst) = (ratios[ratios.len() / 2], ratios[ratios.len() - 1]);
            println!("  {query}, against a fresh index: usually {usual:.2}x, at worst {worst:.2}x");
        }
    }
}

fn median_time(runs: usize, mut work: impl FnMut()) -> f64 {
    let mut times = Vec::from_iter((0..runs).map(|_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    }));
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

/// Each travels in a straight line, at up to a fortieth of the radius a frame on each axis.
pub fn same(work: &str, cloud: &Cloud) {
    let Some(mut field) = Field::new(cloud) else {
        return;
    };
    let (rng, ids) = (&mut Rng::with_seed(1), 0..cloud.points.len() as u32);
    let moves = Vec::from_iter(
        ids.step_by(100)
            .map(|id| (id, scenes::direction(rng) / 40.0)),
    );
    field.run_moves(200, |_| moves.clone());
    field.report(work, 1);
}

/// Each moves by up to half the radius on each axis, once in a hundred frames.
pub fn different(work: &str, cloud: &Cloud) {
    let Some(mut field) = Field::new(cloud) else {
        return;
    };
    let (rng, count) = (&mut Rng::with_seed(1), cloud.points.len());
    field.run_moves(1000, |frame| {
        let ids = (frame % count.min(100)..count).step_by(100);
        ids.map(|id| (id as u32, scenes::direction(rng) / 2.0))
            .collect()
    });
    field.report(work, 1);
}

/// Removes an id, asks, inserts it somewhere else, and asks again.
pub fn one_by_one(work: &str, cloud: &Cloud) {
    const EACH_FRAME: usize = 500;
    let Some(mut field) = Field::new(cloud) else {
        return;
    };
    let (rng, radius, points) = (&mut Rng::with_seed(1), field.radius, &cloud.points);
    let mut any = || {
        let near = points[rng.usize(..points.len())] + scenes::direction(rng) * radius;
        (rng.u32(..points.len() as u32), near)
    };
    for _ in 0..12 {
        let frames = [(); TURN].map(|()| Vec::from_iter((0..EACH_FRAME).map(|_| (any(), any().1))));
        field.run(&frames, |one, changes| {
            let totals = changes.iter().map(|&((id, to), elsewhere)| {
                one.remove(id);
                let first = one.within(elsewhere, radius);
                one.insert(id, to);
                first + one.within(to, radius)
            });
            totals.sum()
        });
        field.time_queries();
    }
    field.report(work, 2 * EACH_FRAME);
}
