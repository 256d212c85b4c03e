//! Flow fields: for each destination, the way to walk from every cell.
//!
//! They are planned again and again, a few cells each step, so that they lead around jams.

use hecs_spatial::glam::{FloatExt, I8Vec2, Vec2, vec2};
use rayon::prelude::*;

use super::floor::{Floor, Rect};
use super::traffic::{Toll, Traffic};
use super::walls::Walls;

/// What a field holds at its destination. Where no route leads there, it holds zero.
const ARRIVED: I8Vec2 = I8Vec2::MIN;

/// Ground this near a wall costs more, so that routes aim for the middle of a narrow door.
const BERTH: f32 = 0.4;
const COST_AT_WALL: f32 = 3.0;
const GROUND_UNIT: f32 = 1.0 / 64.0;

/// The front is a ring of buckets by cost, which is several times faster than a heap.
const BUCKETS: usize = 256;
const BUCKETS_PER_COST: f32 = 4.0;
/// No cell may cost a whole turn of the ring.
const MAX_COST: f32 = (BUCKETS - 2) as f32 / BUCKETS_PER_COST;

/// Every cell is farther than the one that it was reached from, however strong the stream.
const LEAST_COST: f32 = 0.05;

/// Fields being planned again at once. It is fixed, so that the threads change no result.
const MARCHES: usize = 2;
/// Fewer cells than this are not worth waking a thread for.
const PARALLEL_CELLS: usize = 256;

/// What one cell of a field says.
#[derive(Clone, Copy)]
pub struct Sign(I8Vec2);

impl Sign {
    /// The unit direction of the destination: zero with no route, `None` on arrival.
    #[inline]
    pub fn direction(self) -> Option<Vec2> {
        let way = self.0.as_vec2();
        (self.0 != ARRIVED).then(|| way / (way.length_squared() + f32::EPSILON).sqrt())
    }
}

pub struct Routes {
    /// For each destination, the places that count as reaching it.
    pub destinations: Vec<Vec<Rect>>,
    pub traffic: Traffic,
    /// A direction for each destination and cell.
    fields: Vec<Vec<I8Vec2>>,
    /// The cost of each cell when nobody is on it, in units of [`GROUND_UNIT`]. It is 0 in walls.
    ground: Vec<u8>,
    marches: [March; MARCHES],
}

impl Routes {
    /// Each field leads to the nearest of its destination's places.
    pub fn new(floor: &Floor, walls: &Walls, destinations: &[Vec<Rect>]) -> Self {
        let cost = |(cell, &is_open): (usize, &bool)| {
            if !is_open {
                return 0;
            }
            let distance = walls.distance(floor.cell(cell).center(), BERTH);
            (COST_AT_WALL.lerp(1.0, distance / BERTH) / GROUND_UNIT).round() as u8
        };
        let ground: Vec<u8> = floor.open.par_iter().enumerate().map(cost).collect();
        let plan = |places: &Vec<Rect>| {
            let (mut field, mut march) = (vec![I8Vec2::ZERO; ground.len()], March::default());
            march.start(floor, &ground, places);
            march.advance(floor, &mut field, usize::MAX, |_| Toll::FREE);
            field
        };
        Self {
            destinations: destinations.to_vec(),
            traffic: Traffic::new(floor, walls),
            fields: destinations.par_iter().map(plan).collect(),
            ground,
            marches: Default::default(),
        }
    }

    #[inline]
    pub fn sign(&self, destination: usize, cell: usize) -> Sign {
        Sign(self.fields[destination][cell])
    }

    pub fn direction(&self, destination: usize, cell: usize) -> Option<Vec2> {
        self.sign(destination, cell).direction()
    }

    /// Whether some route leads through `cell` against `way`, or across it.
    pub fn oppose(&self, cell: usize, way: Vec2) -> bool {
        let mut ways = (0..self.fields.len()).filter_map(|to| self.direction(to, cell));
        ways.any(|other| other != Vec2::ZERO && other.dot(way) < 0.1)
    }

    /// Brings about `cells` cells of the fields up to date with the traffic.
    pub fn replan(&mut self, floor: &Floor, cells: usize) {
        let toll = |cell| self.traffic.toll(floor.cell(cell).center());
        let share = self.fields.len().div_ceil(MARCHES).max(1);
        (self.fields.par_chunks_mut(share))
            .zip(self.destinations.par_chunks(share))
            .zip(&mut self.marches)
            .with_min_len(if cells < PARALLEL_CELLS { MARCHES } else { 1 })
            .for_each(|((fields, destinations), march)| {
                if march.queued == 0 {
                    march.turn = (march.turn + 1) % fields.len();
                    march.start(floor, &self.ground, &destinations[march.turn]);
                }
                march.advance(
                    floor,
                    &mut fields[march.turn],
                    cells.div_ceil(MARCHES),
                    toll,
                );
            });
    }
}

/// Fast marching: Dijkstra's algorithm, but the front crosses a cell at any angle.
///
/// It spreads from the goal, so a half-rewritten field still works: old cells lead to new ones.
#[derive(Default)]
struct March {
    /// Which of its share of the fields it is working on.
    turn: usize,
    /// The least known cost of reaching the goal from each cell.
    totals: Vec<f32>,
    /// The cost of the ground, or 0 where the front has passed.
    unsettled: Vec<u8>,
    buckets: Vec<Vec<u32>>,
    bucket: usize,
    queued: usize,
}

impl March {
    fn start(&mut self, floor: &Floor, ground: &[u8], places: &[Rect]) {
        self.totals.clear();
        self.totals.resize(floor.open.len(), f32::INFINITY);
        ground.clone_into(&mut self.unsettled);
        self.buckets.resize(BUCKETS, Vec::new());
        self.bucket = 0;
        let goals = places.iter().flat_map(|&place| floor.cells_in(place));
        for cell in goals.filter(|&cell| floor.open[cell]) {
            self.enqueue(cell, 0.0);
        }
    }

    #[inline]
    fn enqueue(&mut self, cell: usize, total: f32) {
        self.totals[cell] = total;
        let bucket = self.bucket.max((total * BUCKETS_PER_COST) as usize);
        self.buckets[bucket % BUCKETS].push(cell as u32);
        self.queued += 1;
    }

    fn advance(
        &mut self,
        floor: &Floor,
        field: &mut [I8Vec2],
        mut cells: usize,
        toll: impl Fn(usize) -> Toll,
    ) {
        while cells > 0 && self.queued > 0 {
            let Some(cell) = self.buckets[self.bucket % BUCKETS].pop() else {
                self.bucket += 1;
                continue;
            };
            self.queued -= 1;
            let cell = cell as usize;
            if std::mem::take(&mut self.unsettled[cell]) == 0 {
                continue;
            }
            cells -= 1;
            let toll = toll(cell);
            let total = self.totals[cell];
            field[cell] = if total == 0.0 {
                ARRIVED
            } else {
                let nearer = self
                    .around(floor, cell)
                    .map(|next| if next < total { next } else { f32::INFINITY });
                match downhill(total, toll.discount(nearer)) {
                    I8Vec2::ZERO => downhill(total, nearer),
                    way => way,
                }
            };
            for next in floor.beside(cell) {
                if self.unsettled[next] > 0 {
                    let ground = f32::from(self.unsettled[next]) * GROUND_UNIT;
                    let cost = (ground * toll.cost).min(MAX_COST);
                    let total = cross(cost, toll.discount(self.around(floor, next)));
                    let total = total.max(self.totals[cell] + LEAST_COST);
                    if total < self.totals[next] {
                        self.enqueue(next, total);
                    }
                }
            }
        }
    }

    #[inline]
    fn around(&self, floor: &Floor, cell: usize) -> [f32; 4] {
        floor.beside(cell).map(|next| self.totals[next])
    }
}

/// The total for a cell that costs `cost` to cross, from its neighbours' totals.
#[inline]
fn cross(cost: f32, [left, right, up, down]: [f32; 4]) -> f32 {
    let (x, y) = (left.min(right), up.min(down));
    let lead = (x - y).abs().min(cost);
    x.min(y) + (lead + (2.0 * cost * cost - lead * lead).sqrt()) / 2.0
}

/// Points only at neighbours that are nearer the goal, so following it always gets there.
#[inline]
fn downhill(total: f32, around: [f32; 4]) -> I8Vec2 {
    let [left, right, up, down] = around.map(|next| (total - next).max(0.0));
    let steeper = |back: f32, forth: f32| if back > forth { -back } else { forth };
    let slope = vec2(steeper(left, right), steeper(up, down));
    (slope.normalize_or_zero() * 127.0).as_i8vec2()
}
