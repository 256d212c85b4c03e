//! Lennard-Jones forces on a liquid in a periodic cube, in the usual reduced units. Each run sorts
//! the atoms anew, and writes each one's force into the world.
//!
//! The cell list works out each pair once, and gives the force to both atoms.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use hecs_spatial::glam::{IVec3, UVec3, Vec3, ivec3};
use hecs_spatial::hecs::World;
use hecs_spatial::{Aabb, Item, WorldIndex, kernel};
use peers::{Arrays, Build, Cloud, Grid, Race, Vectors};
use rayon::prelude::*;
use scenes::Position;

use crate::by_hand::{Columns, Real, Style, Vector, places};

const DENSITY: f32 = 0.8;
/// It takes in about 52 neighbours.
const CUTOFF: f32 = 2.5;

struct Force(Vec3);

/// A liquid has a shape of its own, so it takes only its size from the cloud.
pub fn race(name: &str, cloud: &Cloud) {
    let row = ((cloud.points.len() as f32).cbrt().round() as u32).max(8);
    let side = row as f32 / DENSITY.cbrt();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut atoms = Vec::from_iter((0..row.pow(3)).map(|number| {
        let site = UVec3::new(number % row, number / row % row, number / row / row);
        (site.as_vec3() + 0.35 + scenes::in_cube(&mut rng, 0.3)) * (side / row as f32)
    }));
    rng.shuffle(&mut atoms);
    let world = &World::from_iter(atoms.iter().map(|&at| (Position(at), Force(Vec3::ZERO))));

    let mut index = WorldIndex::new();
    index.set_wrap(Some(Aabb::new(Vec3::ZERO, Vec3::splat(side))));
    let forces = |_| Vectors::from_iter(world.query::<&Force>().iter().map(|force| force.0));
    let mut race = Race::new(name).answer_after(forces).enter("ours", move || {
        index.rebuild::<&Position>(world, |at| Item::point(at.0));
        index
            .neighbors(CUTOFF)
            .accumulate(kernel!(|pair| {
                let inverse = pair.distance_squared().recip();
                let sixth = inverse * inverse * inverse;
                pair.offset() * (inverse * sixth * (24.0 - 48.0 * sixth))
            }))
            .apply::<&mut Force>(world, |force, &total| force.0 = total);
        Vectors::default()
    });
    let styles = [
        ("cell list", Style::Plain),
        ("SIMD cell list", Style::Vectors(Level::new())),
    ];
    for (name, style) in styles {
        let mut list = CellList::new(side, atoms.len(), style);
        race = race.enter(name, move || {
            rayon::scope(|_| list.step(world));
            Vectors::default()
        });
    }
    race.run();
}

/// The force on an atom from one at `offset`.
#[inline(always)]
fn force<T: Real>(offset: Vector<T, 3>) -> Vector<T, 3> {
    let squared = offset.length_squared();
    let inverse = squared.constant(1.0) / squared;
    let sixth = inverse * inverse * inverse;
    offset * (inverse * sixth * (sixth * -48.0 + 24.0))
}

/// The forces that one layer of cells finds: on its own atoms, and on those of the layer above.
#[derive(Clone, Default)]
struct Layer([[Vec<f32>; 3]; 2]);

/// Some atoms that are near a cell, once they are moved by `shift`.
#[derive(Clone, Default)]
struct Run {
    places: Range<usize>,
    shift: Vec3,
    /// 1 if they are in the layer above.
    layer: usize,
}

struct CellList {
    side: f32,
    cells: i32,
    style: Style,
    grid: Grid<3>,
    arrays: Arrays<3, ()>,
    columns: Columns<3>,
    layers: Vec<Layer>,
    forces: Vec<Vec3>,
}

impl CellList {
    fn new(side: f32, atoms: usize, style: Style) -> Self {
        let cells = (side / CUTOFF * 0.999) as u32;
        let build = if atoms < 50_000 {
            Build::Serial
        } else {
            Build::Parallel
        };
        let grid = Grid::new(build, CUTOFF, Vec3::splat(side)).expect("a liquid is dense");
        Self {
            side,
            cells: cells as i32,
            style,
            grid: grid.fixed(side, cells),
            arrays: Arrays::default(),
            columns: Columns::new(),
            layers: vec![Layer::default(); cells as usize],
            forces: Vec::new(),
        }
    }

    fn step(&mut self, world: &World) {
        peers::gather::<&Position, _>(world, &mut self.arrays.rows, |at| (at.0, ()));
        self.grid.rebuild(&mut self.arrays);
        let (points, style) = (&self.arrays.points[..], self.style);
        let cells = Cells {
            grid: &self.grid,
            count: self.cells,
            side: self.side,
        };
        let count = if matches!(style, Style::Plain) {
            0
        } else {
            points.len()
        };
        let columns = self.columns.fill(|place| points[place], count);
        (self.layers.par_iter_mut().enumerate()).for_each(|(z, layer)| match style {
            Style::Plain => {
                let mut found = Vec::new();
                cells.each_atom(z as i32, layer, |place, runs, sums| {
                    one_by_one(points, place, runs, sums, (cells.grid.limit(), &mut found))
                })
            }
            Style::Vectors(level) => dispatch!(level, simd => cells.each_atom(
                z as i32,
                layer,
                #[inline(always)]
                |place, runs, sums| in_lanes(simd, &columns, place, runs, sums, cells.grid.limit()),
            )),
        });

        self.forces.resize(points.len(), Vec3::ZERO);
        let mut rest = &mut self.forces[..];
        let parts = (0..cells.count).map(|z| rest.split_off_mut(..cells.layer(z).len()));
        let parts: Vec<_> = parts.flatten().collect();
        parts.into_par_iter().enumerate().for_each(|(z, forces)| {
            let below = (z + self.layers.len() - 1) % self.layers.len();
            let (own, from_below) = (&self.layers[z].0[0], &self.layers[below].0[1]);
            for (at, force) in forces.iter_mut().enumerate() {
                *force = Vec3::from([0, 1, 2].map(|axis| own[axis][at] + from_below[axis][at]));
            }
        });
        (self.arrays).apply::<&mut Force, _>(world, &self.forces, |force, &total| force.0 = total);
    }
}

#[derive(Clone, Copy)]
struct Cells<'a> {
    grid: &'a Grid<3>,
    count: i32,
    side: f32,
}

/// A layer's sums, and the places at which they start.
type Sums<'a> = (&'a mut Layer, [usize; 2]);

impl Cells<'_> {
    fn layer(self, z: i32) -> Range<usize> {
        let (z, last) = ((z % self.count) as u32, self.count as u32 - 1);
        self.grid.row([0, 0, z], [last, last, z])
    }

    /// Adds the cells from `first` on along x, as one run or as two across the seam.
    #[inline(always)]
    fn add_row(self, first: IVec3, len: i32, layer: usize, runs: &mut Vec<Run>) {
        let laps = first.map(|cell| i32::from(cell >= self.count) - i32::from(cell < 0));
        let (first, shift) = (first - laps * self.count, laps.as_vec3() * self.side);
        let last = (first.x + len).min(self.count) - 1;
        let row = |from: i32, to: i32| {
            let [from, to] = [from, to].map(|x| first.with_x(x).as_uvec3().to_array());
            self.grid.row(from, to)
        };
        runs.push(Run {
            places: row(first.x, last),
            shift,
            layer,
        });
        if first.x + len > self.count {
            let (places, shift) = (
                row(0, first.x + len - self.count - 1),
                shift + Vec3::X * self.side,
            );
            runs.push(Run {
                places,
                shift,
                layer,
            });
        }
    }

    /// Has `add` find each atom's pairs with the 13 later cells around it, and the rest of its own.
    #[inline(always)]
    fn each_atom(
        self,
        z: i32,
        layer: &mut Layer,
        mut add: impl FnMut(usize, &[Run], Sums<'_>) -> [f32; 3],
    ) {
        let layers = [self.layer(z), self.layer(z + 1)];
        for (columns, places) in layer.0.iter_mut().zip(&layers) {
            for column in columns {
                column.clear();
                column.resize(places.len() + 16, 0.0);
            }
        }
        let (starts, mut runs) = (layers.map(|places| places.start), Vec::new());
        for number in 0..self.count * self.count {
            let cell = ivec3(number % self.count, number / self.count, z);
            runs.clear();
            self.add_row(cell, 2, 0, &mut runs);
            for (y, z) in [(1, 0), (-1, 1), (0, 1), (1, 1)] {
                self.add_row(cell + ivec3(-1, y, z), 3, z as usize, &mut runs);
            }
            let own = cell.as_uvec3().to_array();
            for place in self.grid.row(own, own) {
                runs[0].places.start = place + 1;
                let total = add(place, &runs, (layer, starts));
                for (column, total) in layer.0[0].iter_mut().zip(total) {
                    column[place - starts[0]] += total;
                }
            }
        }
    }
}

/// Lists those in range with no branch, and then works out their forces.
#[inline]
fn one_by_one(
    points: &[[f32; 3]],
    place: usize,
    runs: &[Run],
    (layer, starts): Sums<'_>,
    (limit, found): (f32, &mut Vec<u32>),
) -> [f32; 3] {
    let mut total = Vector([0.0; 3]);
    for run in runs {
        let at = (Vec3::from(points[place]) - run.shift).to_array();
        if found.len() <= run.places.len() {
            found.resize(2 * run.places.len() + 1, 0);
        }
        let mut len = 0;
        for (other, point) in (run.places.start as u32..).zip(&points[run.places.clone()]) {
            found[len] = other;
            len += usize::from(peers::distance_squared(point, &at) <= limit);
        }
        for &other in &found[..len] {
            let force = force(Vector(points[other as usize]) - Vector(at));
            total += force;
            for (column, part) in layer.0[run.layer].iter_mut().zip(force.0) {
                column[other as usize - starts[run.layer]] -= part;
            }
        }
    }
    total.0
}

/// Works out the force from every candidate, and adds those in range.
#[inline(always)]
fn in_lanes<S: Simd>(
    simd: S,
    columns: &[&[f32]; 3],
    place: usize,
    runs: &[Run],
    (layer, starts): Sums<'_>,
    limit: f32,
) -> [f32; 3] {
    let me = Vec3::new(columns[0][place], columns[1][place], columns[2][place]);
    let mut total = Vector::splat(simd, [0.0; 3]);
    for run in runs {
        let at = Vector::splat(simd, (me - run.shift).to_array());
        for first in run.places.clone().step_by(16) {
            let offset = Vector::load(simd, columns, first) - at;
            let near = offset.length_squared().simd_le(limit)
                & places(simd, first as u32).simd_lt(run.places.end as u32);
            let forces = force(offset);
            total.add_where(near, forces);
            for (column, part) in layer.0[run.layer].iter_mut().zip(forces.0) {
                let sums = &mut column[first - starts[run.layer]..][..16];
                let before = f32x16::from_slice(simd, sums);
                near.select(before - part, before).store_slice(sums);
            }
        }
    }
    total.totals().0
}
