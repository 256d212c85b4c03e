//! A server's tick: 2% of the entities move, and each player learns who came into view or left it.

use std::hint::black_box;

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::{Interest, Item, Octree};
use peers::Cloud;
use rayon::prelude::*;

use crate::incremental::{self, Grid, Incremental, Move, advance, squared};
use crate::lockstep::Lockstep;

const IN_VIEW: usize = 250;
/// The radius for entering, as a share of that for leaving.
const INNER: f32 = 0.9;

/// The first ids are the players, who are among those that move.
pub fn race(work: &str, cloud: &Cloud) {
    let (mut points, rng) = (cloud.points.clone(), &mut Rng::with_seed(1));
    let (players, radius) = (
        points.len().div_ceil(100),
        scenes::radius_for(&points, IN_VIEW),
    );
    let Some(grid) = Grid::new(&points, radius) else {
        return;
    };
    let free = Vec3::ONE.with_y(f32::from(!cloud.is_flat()));
    // A player crosses the radius in about 100 ticks.
    let steps =
        Vec::from_iter((0..2 * players).map(|_| scenes::direction(rng) * free * radius / 100.0));

    let (mut index, mut searched) = (incremental::ours(&points), incremental::ours(&points));
    let mut interests = vec![Interest::with_radii(radius * INNER, radius); players];
    let mut by_hand = ByHand::new(grid, players, points.len(), radius);
    let start = || {
        let parts = [(); 2].map(|()| Lockstep::new(["search", "Interest"]));
        (Lockstep::new(["ours", "grid"]), parts)
    };
    let (mut ticks, mut parts) = start();
    let (mut alone, mut rebuilt) = ([(); 2].map(|()| interests.clone()), Octree::new());
    for turn in 0..9 {
        let frames = [(); 10].map(|()| advance(&mut points, &steps));
        ticks.run(&frames, |number, moves| match number {
            0 => {
                index.update(moves);
                look(&index, &mut interests, moves)
            }
            _ => by_hand.tick(moves),
        });
        // With the index as it is at the end of the turn.
        searched.update(&frames[9]);
        let mut compare = |row: usize, index: &Octree<u32>, frames: &[Vec<Move>]| {
            parts[row].run(frames, |number, moves| match number {
                0 => _ = black_box(search(index, &moves[..players], radius)),
                _ => _ = look(index, &mut alone[row], moves),
            });
        };
        compare(0, &searched, &frames);
        for frame in frames.chunks(1) {
            rebuilt.rebuild_from((0..).zip(points.iter().map(|&at| Item::point(at))));
            // Otherwise the search would load the cache for its rival.
            black_box(search(&rebuilt, &frame[0][..players], radius));
            compare(1, &rebuilt, frame);
        }
        // Everyone enters in the first tick.
        if turn == 0 {
            (ticks, parts) = start();
        }
    }
    ticks.report(work, 1);
    parts[0].report("  Interest and its search", 1);
    parts[1].report("  the same, just rebuilt", 1);
}

/// Stands for sending the events.
fn checksum(entered: &[u32], left: &[u32]) -> u64 {
    let sum = |ids: &[u32]| ids.iter().map(|&id| u64::from(id) + 1).sum::<u64>();
    sum(entered) + 3 * sum(left)
}

fn look(index: &Octree<u32>, interests: &mut [Interest<u32>], moves: &[Move]) -> u64 {
    let each = interests
        .par_iter_mut()
        .zip(moves)
        .map(|(interest, &(_, at))| {
            interest.update(index, at);
            checksum(interest.entered(), interest.left())
        });
    each.sum()
}

fn search(index: &Octree<u32>, players: &[Move], radius: f32) -> u64 {
    players
        .par_iter()
        .map(|&(_, at)| Incremental::within(index, at, radius))
        .sum()
}

/// Each player has an unsorted list. Each thread has a mark for every entity.
struct ByHand {
    grid: Grid,
    radius: f32,
    lists: Vec<Vec<u32>>,
    threads: Vec<Marks>,
}

#[derive(Clone, Default)]
#[repr(align(128))]
struct Marks {
    marks: Vec<u32>,
    stamp: u32,
    near: Vec<(u32, f32)>,
    entered: Vec<u32>,
    left: Vec<u32>,
}

impl ByHand {
    fn new(grid: Grid, players: usize, entities: usize, radius: f32) -> Self {
        let marks = Marks {
            marks: vec![0; entities],
            ..Marks::default()
        };
        Self {
            grid,
            radius,
            lists: vec![Vec::new(); players],
            threads: vec![marks; rayon::current_num_threads()],
        }
    }

    fn tick(&mut self, moves: &[Move]) -> u64 {
        self.grid.update(moves);
        let share = self.lists.len().div_ceil(self.threads.len());
        let shares = self
            .lists
            .par_chunks_mut(share)
            .zip(moves.par_chunks(share));
        let totals = shares
            .zip(&mut self.threads)
            .map(|((lists, moves), marks)| {
                let players = lists.iter_mut().zip(moves);
                players
                    .map(|(list, &(_, at))| marks.look(&self.grid, at, self.radius, list))
                    .sum::<u64>()
            });
        totals.sum()
    }
}

impl Marks {
    fn look(&mut self, grid: &Grid, at: Vec3, radius: f32, list: &mut Vec<u32>) -> u64 {
        let (outer, inner, mut len) = (squared(radius), squared(radius * INNER), 0);
        grid.around(at, radius, |cell| {
            self.near
                .resize(self.near.len().max(len + cell.len()), (0, 0.0));
            let near = &mut self.near[..];
            for &(point, id) in cell {
                near[len] = (id, point.distance_squared(at));
                len += usize::from(near[len].1 <= outer);
            }
        });
        self.stamp += 2;
        let (was, stays, marks) = (self.stamp, self.stamp + 1, &mut self.marks[..]);
        list.iter().for_each(|&id| marks[id as usize] = was);
        self.entered.clear();
        for &(id, squared) in &self.near[..len] {
            if marks[id as usize] == was {
                marks[id as usize] = stays;
            } else if squared <= inner {
                self.entered.push(id);
            }
        }
        self.left.clear();
        self.left
            .extend(list.extract_if(.., |id| marks[*id as usize] == was));
        list.extend(&self.entered);
        checksum(&self.entered, &self.left)
    }
}
