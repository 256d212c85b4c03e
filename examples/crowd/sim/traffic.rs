//! Where the crowd is thick, on a coarse grid. It bends routes, and never sets anyone's speed.
//!
//! Shortest paths all graze the same corners. Without this, a busy city clots there within a minute.

use hecs_spatial::glam::{Vec2, Vec3, Vec3Swizzles, vec3};

use super::floor::Floor;
use super::perception::Body;

const CELL_SIZE: f32 = 2.0;
/// How much a census counts against all earlier ones: for steering, and for planning routes.
const RECENT_WEIGHT: f32 = 0.4;
const LASTING_WEIGHT: f32 = 0.04;
const BLUR: f32 = 0.125;

/// How strongly people drift sideways down a slope of density.
const SPREAD: f32 = 2.0;
/// How strongly people drift to the right where directions are mixed.
const BEAR_RIGHT: f32 = 0.5;
/// The tangent of the widest drift. Below a right angle, every step still gains ground.
const MAX_DRIFT: f32 = 1.5;
/// The cost of a metre grows by this much times the square of the density.
const AVERSION: f32 = 0.5;

pub struct Traffic {
    /// Only for its geometry, and for which cells have any open ground.
    grid: Floor,
    /// The density that one person adds to each cell.
    share: Vec<f32>,
    /// People per square metre in z, and the sum of their ways in x and y.
    recent: Vec<Vec3>,
    unblurred: Vec<Vec3>,
    lasting: Vec<f32>,
    /// Towards emptier ground in x and y, and to the walker's right in z.
    drift: Vec<Vec3>,
}

impl Traffic {
    pub fn new(floor: &Floor) -> Self {
        let size = (floor.bounds().size() / CELL_SIZE).ceil() * CELL_SIZE;
        let mut grid = Floor::solid(size, CELL_SIZE);
        let cells = grid.open.len();
        let mut areas = vec![0.0; cells];
        for cell in floor.open_cells() {
            let coarse = grid.cell_at(floor.cell(cell).center());
            grid.open[coarse] = true;
            areas[coarse] += floor.cell_size * floor.cell_size;
        }
        // One person on a sliver of ground is not a crowd.
        let share = |area: f32| 1.0 / area.max(CELL_SIZE * CELL_SIZE / 2.0);
        Self {
            grid,
            share: areas.into_iter().map(share).collect(),
            recent: vec![Vec3::ZERO; cells],
            unblurred: vec![Vec3::ZERO; cells],
            lasting: vec![0.0; cells],
            drift: vec![Vec3::ZERO; cells],
        }
    }

    /// Takes a census.
    pub fn update<'a>(&mut self, crowd: impl Iterator<Item = &'a Body>) {
        self.unblurred.fill(Vec3::ZERO);
        crowd.for_each(|body| {
            // Multiples of 1/256 add exactly, so the order of the crowd changes nothing.
            let way = (body.motion.way + 49152.0) - 49152.0;
            self.unblurred[self.grid.cell_at(body.position)] += way.extend(1.0);
        });
        for ((new, old), share) in self.unblurred.iter_mut().zip(&self.recent).zip(&self.share) {
            // The trace of a person keeps an empty cell from decaying into slow subnormal numbers.
            *new = old.lerp(*new * share + 1e-9, RECENT_WEIGHT);
        }
        for cell in self.grid.open_cells() {
            let here = self.unblurred[cell];
            let beside =
                |next: usize| self.unblurred[if self.grid.open[next] { next } else { cell }];
            let [left, right, up, down] = self.grid.beside(cell).map(beside);
            let blurred = here + (left + right + up + down - 4.0 * here) * BLUR;
            let mixed = blurred.z - blurred.xy().length();
            let spread = SPREAD / (2.0 * CELL_SIZE);
            self.drift[cell] =
                vec3(left.z - right.z, up.z - down.z, mixed) * vec3(spread, spread, BEAR_RIGHT);
            self.lasting[cell] += (blurred.z - self.lasting[cell]) * LASTING_WEIGHT;
            self.recent[cell] = blurred;
        }
    }

    /// `way`, turned aside to where walking is easier.
    #[inline]
    pub fn deflect(&self, position: Vec2, way: Vec2) -> Vec2 {
        let right = way.perp();
        let drift = self.drift[self.grid.cell_at(position)].dot(right.extend(1.0));
        (way + right * drift.clamp(-MAX_DRIFT, MAX_DRIFT)).normalize()
    }

    /// How many metres of empty ground a metre here is worth.
    #[inline]
    pub fn cost(&self, position: Vec2) -> f32 {
        let density = self.lasting[self.grid.cell_at(position)];
        1.0 + AVERSION * density * density
    }
}
