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
    /// Ours twice more, to tell a slow frame from one that the system held up.
    twins: [Octree<u32>; 2],
    twin_times: Lockstep,
    /// Rebuilds are timed between the turns, so that they meet the same machine.
    index: WorldIndex,
    rebuilds: Vec<f64>,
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
            twins: [(); 2].map(|()| incremental::ours(&points)),
            twin_times: Lockstep::new(["twin"; 2]),
            index: WorldIndex::new(),
            rebuilds: Vec::new(),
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
        (self.twin_times).run(frames, |number, frame| work(&mut self.twins[number], frame));
        let world = &self.cloud.world;
        let mut rebuild = || {
            self.index
                .rebuild::<&Position>(world, |at| Item::point(at.0))
        };
        rebuild();
        self.rebuilds.extend([(); 3].map(|()| time(&mut rebuild)));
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
            let total = |tree| probes.iter().map(|&at| query(tree, at)).sum::<f32>();
            assert_eq!(total(&self.ours), total(&fresh));
            let warm_time = |tree| [(); 2].map(|()| time(|| _ = black_box(total(tree))))[1];
            let mut turns = [(); 7].map(|()| warm_time(&self.ours) / warm_time(&fresh));
            ratios.push(median_and_most(&mut turns).0);
        }
    }

    fn report(mut self, work: &str, operations: usize) {
        self.times.report(work, operations);
        let (rebuild, slowest_rebuild) = median_and_most(&mut self.rebuilds);
        let mut frames = self.times.of(0).to_vec();
        let twins = self.twin_times.of(0).iter().zip(self.twin_times.of(1));
        let least = (frames.iter().zip(twins)).map(|(ours, (&a, &b))| ours.min(a).min(b));
        println!(
            "  our rebuild takes {:.2} ms, and its slowest run {:.2} of that",
            rebuild * 1e3,
            slowest_rebuild / rebuild
        );
        println!(
            "  the slowest frame, by its best of three runs, takes {:.2} rebuilds; in the first run, {:.2}",
            least.fold(0.0, f64::max) / rebuild,
            median_and_most(&mut frames).1 / rebuild
        );
        for (query, ratios) in ["radius", "8-nearest", "nearest"]
            .iter()
            .zip(&mut self.ratios)
        {
            let (usual, worst) = median_and_most(ratios);
            println!("  {query}, against a fresh index: usually {usual:.2}x, at worst {worst:.2}x");
        }
    }
}

fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn median_and_most(values: &mut [f64]) -> (f64, f64) {
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2], values[values.len() - 1])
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
