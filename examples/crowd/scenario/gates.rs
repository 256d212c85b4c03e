//! A crowd for any floor of 1 m cells: gates to walk between, and as many people as it can carry.

use anyhow::{Result, ensure};
use fastrand::Rng;
use hecs_spatial::glam::Vec2;

use crate::sim::Simulation;
use crate::sim::floor::{Floor, Rect};

const DESTINATIONS: usize = 12;
/// Each destination has a gate for about this much open ground, in square metres.
const GROUND_PER_GATE: f32 = 6000.0;
const GATE_SIZE: f32 = 3.0;
/// People per square metre: over the whole floor, and in its busiest passage if none were held up.
const MEAN_DENSITY: f32 = 0.25;
const PEAK_DENSITY: f32 = 0.45;
/// A doorway counts as this wide, since its queue has room to stand aside or to try another.
const DOORWAY: f32 = 3.0;
/// Wider passages are not measured.
const WIDE: usize = 16;

/// Fails if `agents` do not fit, or if none are asked for and the floor can carry nobody.
pub fn populate(floor: Floor, agents: Option<usize>, seed: u64) -> Result<Simulation> {
    let mut rng = Rng::with_seed(seed);
    let (cells, area) = (Vec::from_iter(floor.open_cells()), floor.open_area());
    let gates = (area / GROUND_PER_GATE).ceil() as usize;
    let mut gate = || {
        let center = floor.cell(cells[rng.usize(..cells.len())]).center();
        Rect::around(center, Vec2::splat(GATE_SIZE / 2.0))
    };
    let destinations =
        Vec::from_iter((0..DESTINATIONS).map(|_| Vec::from_iter((0..gates).map(|_| gate()))));
    let mut sim = Simulation::new(floor, &destinations, seed);
    let count = agents.unwrap_or_else(|| capacity(&sim).min(area * MEAN_DENSITY) as usize);
    ensure!(
        count > 0 || agents.is_some(),
        "the map has room for nobody: its largest open region, of {area} m², is too small to walk in"
    );
    sim.scatter(sim.floor.bounds(), count)?;
    sim.open_entrances(&destinations.concat());
    let doorways = cells
        .into_iter()
        .filter(|&cell| is_doorway(&sim.floor, cell));
    sim.doors = doorways.map(|cell| sim.floor.cell(cell)).collect();
    Ok(sim)
}

/// Walks every trip once, to find what share of the crowd is in each cell at any moment.
fn capacity(sim: &Simulation) -> f32 {
    let (floor, routes) = (&sim.floor, &sim.routes);
    let mut visits = vec![0u32; floor.open.len()];
    for gate in routes.destinations.iter().flatten() {
        for destination in 0..DESTINATIONS {
            let mut cell = floor.cell_at(gate.center());
            while let Some(way) = routes
                .direction(destination, cell)
                .filter(|&way| way != Vec2::ZERO)
            {
                visits[cell] += 1;
                let axis = way.abs().max_position();
                cell = floor.beside(cell)[2 * axis + usize::from(way[axis] > 0.0)];
            }
        }
    }
    let total: u64 = visits.iter().copied().map(u64::from).sum();
    let used = floor.open_cells().filter(|&cell| visits[cell] > 0);
    let limits = used.map(|cell| {
        let room = if is_doorway(floor, cell) {
            DOORWAY
        } else {
            width(floor, cell) as f32
        };
        PEAK_DENSITY * room * total as f32 / visits[cell] as f32
    });
    limits.reduce(f32::min).unwrap_or(0.0)
}

/// The open cells across the passage that `cell` is in.
fn width(floor: &Floor, cell: usize) -> usize {
    let [left, right, up, down] = [0, 1, 2, 3].map(|side| {
        let line = std::iter::successors(Some(cell), |&cell| {
            floor.open[cell].then(|| floor.beside(cell)[side])
        });
        line.take(WIDE).count() - 2
    });
    1 + (left + right).min(up + down)
}

/// Whether `cell` is a gap in a wall, with a square of four open cells on each side.
fn is_doorway(floor: &Floor, cell: usize) -> bool {
    let is_roomy = |cell: usize| {
        let [left, right, up, down] = floor.beside(cell);
        let square =
            |x: usize, y: usize| floor.open[x] && floor.open[y] && floor.open[x + y - cell];
        square(left, up) || square(left, down) || square(right, up) || square(right, down)
    };
    let mut ways = (floor.beside(cell).into_iter()).filter(|&next| floor.open[next]);
    width(floor, cell) == 1 && ways.clone().count() == 2 && ways.all(is_roomy)
}
