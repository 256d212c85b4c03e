//! Where the crowd is thick and which way it flows, on a coarse grid. It bends routes, and never
//! sets anyone's speed.
//!
//! Shortest paths all graze the same corners, where a busy city clots within a minute. A toll on
//! density alone is no cure: everyone makes for the same empty ground, meets head on, and leaves it
//! again. So the toll remembers for a minute, and favours walking with the stream. Lanes then last.
//! It also favours the right side of a street, since two crowds that each fill its width can lock.

use hecs_spatial::glam::{Vec2, Vec3, Vec3Swizzles, vec2};
use rayon::prelude::*;

use super::floor::Floor;
use super::walls::{THIN, Walls};

const CELL_SIZE: f32 = 2.0;
/// How much a census counts against all earlier ones: for steering, and for planning routes.
const RECENT_WEIGHT: f32 = 0.45;
const LASTING_WEIGHT: f32 = 0.016;
/// Cells in one parallel task.
const BATCH: usize = 4096;
const BLUR: f32 = 0.125;

/// How strongly people drift sideways down a slope of density.
const SPREAD: f32 = 1.5;
/// The tangent of the widest drift. Below a right angle, every step still gains ground.
const MAX_DRIFT: f32 = 0.8;
/// Nobody drifts towards a wall that is this near, as a doorpost is.
const WALL_ROOM: f32 = 0.6;

/// The toll grows by this much times the square of the lasting density...
const AVERSION: f32 = 2.0;
/// ...by this much times the density itself, less a discount for walking the way that they do...
const FRICTION: f32 = 3.0;
const WITH_THE_STREAM: f32 = 2.5;
/// ...and by this much for each who is there just now, above the density of a jam.
const JAM_TOLL: f32 = 7.0;
const JAM: f32 = 1.4;
/// This share of it is taken off for keeping to the right of a street, and added for the left.
const CUSTOM: f32 = 0.2;
const HALF_STREET: f32 = 10.0;
const MAX_TOLL: f32 = 40.0;
/// Above this density, a newcomer tries another entrance.
const BUSY: f32 = 1.5;

pub struct Traffic {
    /// Only for its geometry, and for which cells have any open ground.
    grid: Floor,
    /// For each cell, a bit for each of the four beside it that one can walk into.
    links: Vec<u8>,
    /// The density that one person adds to each cell.
    share: Vec<f32>,
    /// People per square metre in z, and the sum of their ways in x and y.
    recent: Vec<Vec3>,
    unblurred: Vec<Vec3>,
    lasting: Vec<Vec3>,
    /// Towards emptier ground.
    drift: Vec<Vec2>,
    tolls: Vec<Toll>,
    /// The way to walk that has the nearest wall on one's right, or zero far from any.
    custom: Vec<Vec2>,
    censuses: f32,
}

impl Traffic {
    pub fn new(floor: &Floor, walls: &Walls) -> Self {
        let size = (floor.bounds().size() / CELL_SIZE).ceil() * CELL_SIZE;
        let mut grid = Floor::solid(size, CELL_SIZE);
        let cells = grid.open.len();
        let mut areas = vec![0.0; cells];
        for cell in floor.open_cells() {
            let coarse = grid.cell_at(floor.cell(cell).center());
            grid.open[coarse] = true;
            areas[coarse] += floor.cell_size * floor.cell_size;
        }
        // A crowd behind a wall is no concern, so a cell with a wall through it counts nobody.
        let coarse = |cell| grid.cell_at(floor.cell(cell).center());
        let mut links = vec![0; cells];
        for (a, b, adjoin) in floor.facing_cells(THIN) {
            let (a, b) = (coarse(a), coarse(b));
            if a == b && !adjoin {
                areas[a] = f32::INFINITY;
            } else if a != b && adjoin {
                let [back, forth] = if b == a + 1 { [1, 2] } else { [4, 8] };
                links[a] |= forth;
                links[b] |= back;
            }
        }
        for cell in (0..cells).filter(|&cell| areas[cell].is_infinite()) {
            links[cell] = 0;
            for (side, next) in grid.beside(cell).into_iter().enumerate() {
                links[next] &= !(1 << (side ^ 1));
            }
        }
        // One person on a sliver of ground is not a crowd.
        let share = |area: f32| 1.0 / area.max(CELL_SIZE * CELL_SIZE / 2.0);
        let custom = |cell| {
            let at = grid.cell(cell).center();
            let (wall, _) = walls.index.nearest(at, HALF_STREET)?;
            Some(wall.data().offset_to(at).normalize_or_zero().perp())
        };
        Self {
            custom: (0..cells)
                .into_par_iter()
                .map(|cell| custom(cell).unwrap_or_default())
                .collect(),
            tolls: vec![Toll::FREE; cells],
            grid,
            links,
            censuses: 0.0,
            share: areas.into_iter().map(share).collect(),
            recent: vec![Vec3::ZERO; cells],
            unblurred: vec![Vec3::ZERO; cells],
            lasting: vec![Vec3::ZERO; cells],
            drift: vec![Vec2::ZERO; cells],
        }
    }

    /// Takes a census, from each person's position and way.
    pub fn update(&mut self, crowd: impl Iterator<Item = (Vec2, Vec2)>) {
        self.unblurred.fill(Vec3::ZERO);
        self.censuses += 1.0;
        let lasting_weight = LASTING_WEIGHT.max(1.0 / self.censuses);
        crowd.for_each(|(position, way)| {
            self.unblurred[self.grid.cell_at(position)] += way.extend(1.0);
        });
        let cells = (&mut self.unblurred, &self.recent, &self.share).into_par_iter();
        cells.with_min_len(BATCH).for_each(|(new, old, share)| {
            // The trace of a person keeps an empty cell from decaying into slow subnormal numbers.
            *new = old.lerp(*new * share + 1e-9, RECENT_WEIGHT);
        });
        let cells = (
            &mut self.recent,
            &mut self.lasting,
            &mut self.drift,
            &mut self.tolls,
        )
            .into_par_iter();
        cells
            .enumerate()
            .with_min_len(BATCH)
            .for_each(|(cell, (recent, lasting, drift, toll))| {
                if !self.grid.open[cell] {
                    return;
                }
                let (here, beside) = (self.unblurred[cell], self.grid.beside(cell));
                let [left, right, up, down] = std::array::from_fn(|side| {
                    let is_linked = self.links[cell] >> side & 1 == 1;
                    self.unblurred[if is_linked { beside[side] } else { cell }]
                });
                *recent = here + (left + right + up + down - 4.0 * here) * BLUR;
                *lasting = lasting.lerp(*recent, lasting_weight);
                *drift = vec2(left.z - right.z, up.z - down.z) * (SPREAD / (2.0 * CELL_SIZE));
                *toll = Toll::new(*lasting, recent.z, self.custom[cell]);
            });
    }

    /// `way`, turned aside to where walking is easier.
    #[inline]
    pub fn deflect(&self, position: Vec2, way: Vec2, from_wall: Vec2) -> Vec2 {
        let right = way.perp();
        let drift = self.drift[self.grid.cell_at(position)].dot(right);
        if from_wall.length_squared() < WALL_ROOM * WALL_ROOM && from_wall.dot(right) * drift < 0.0
        {
            return way;
        }
        let drift = drift.clamp(-MAX_DRIFT, MAX_DRIFT);
        (way + right * drift) / (1.0 + drift * drift).sqrt()
    }

    /// Whether a newcomer at `position` would add to a jam.
    pub fn is_busy(&self, position: Vec2) -> bool {
        self.recent[self.grid.cell_at(position)].z > BUSY
    }

    #[inline]
    pub fn toll(&self, position: Vec2) -> Toll {
        self.tolls[self.grid.cell_at(position)]
    }
}

/// A metre in the unit direction `way` is worth `cost - stream.dot(way)` metres of empty ground.
#[derive(Clone, Copy)]
pub struct Toll {
    pub cost: f32,
    pub stream: Vec2,
}

impl Toll {
    pub const FREE: Self = Self {
        cost: 1.0,
        stream: Vec2::ZERO,
    };

    fn new(lasting: Vec3, density_now: f32, custom: Vec2) -> Self {
        let (stream, density) = (lasting.xy(), lasting.z);
        let jam = (density_now - JAM).max(0.0);
        let extra = (AVERSION * density + FRICTION) * density + JAM_TOLL * jam;
        let scale = (MAX_TOLL / (1.0 + extra)).min(1.0);
        Self {
            cost: (1.0 + extra) * scale,
            stream: (stream * WITH_THE_STREAM + custom * (CUSTOM * extra)) * scale,
        }
    }

    /// The totals of the cells on four sides, less what the stream saves on the step to each.
    #[inline]
    pub fn discount(self, [left, right, up, down]: [f32; 4]) -> [f32; 4] {
        let Vec2 { x, y } = self.stream;
        [left + x, right - x, up + y, down - y]
    }
}
