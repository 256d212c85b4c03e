//! One pass straight over the grid's cells, for jobs that have no use for neighbour lists.

use fearless_simd::{dispatch, prelude::*, u32x16};
use peers::{Arrays, Grid};
use rayon::prelude::*;

use super::{Style, TASK, Terms, Vector};

/// An array for each component, with room for a vector to run off the end.
pub struct Columns<const N: usize>([Vec<f32>; N]);

impl<const N: usize> Columns<N> {
    pub fn new() -> Self {
        Self([const { Vec::new() }; N])
    }

    pub fn fill(&mut self, rows: impl Fn(usize) -> [f32; N] + Sync, count: usize) -> [&[f32]; N] {
        self.0.par_iter_mut().enumerate().for_each(|(i, column)| {
            column.clear();
            column.extend((0..count).map(|row| rows(row)[i]));
            column.extend([0.0; 16]);
        });
        self.0.each_ref().map(|column| &column[..count + 16])
    }
}

/// The 16 places from `first` on.
#[inline(always)]
pub fn places<S: Simd>(simd: S, first: u32) -> u32x16<S> {
    u32x16::from_fn(simd, |lane| lane as u32) + first
}

pub struct Sweep<const D: usize, const M: usize> {
    style: Style,
    points: Columns<D>,
    data: Columns<M>,
}

impl<const D: usize, const M: usize> Sweep<D, M> {
    pub fn new(style: Style) -> Self {
        let (points, data) = (Columns::new(), Columns::new());
        Self {
            style,
            points,
            data,
        }
    }

    /// Sets each place's result to what `finish` makes of its sums.
    pub fn pass<const N: usize, R: Send, T>(
        &mut self,
        (grid, arrays): (&Grid<D>, &Arrays<D, T>),
        terms: impl Terms<D, M, N>,
        results: &mut [R],
        finish: impl Fn(Vector<f32, D>, Vector<f32, N>) -> R + Sync,
    ) where
        T: Copy + Sync + Into<[f32; M]>,
    {
        let (points, data) = (&arrays.points[..], &arrays.data[..]);
        let tasks = results.par_chunks_mut(TASK).enumerate();
        let Style::Vectors(level) = self.style else {
            return tasks.for_each_init(Vec::new, |found, (task, results)| {
                for (place, result) in (task * TASK..).zip(results) {
                    let (at, me) = (Vector(points[place]), Vector(data[place].into()));
                    let end = grid.find(points, &at.0, found, 0);
                    let mut sums = (Vector([0.0; D]), Vector([0.0; N]));
                    for &other in &found[..end] {
                        let offset = Vector(points[other as usize]) - at;
                        let each = terms.of(offset, me, Vector(data[other as usize].into()));
                        sums.0 += each.0;
                        sums.1 += each.1;
                    }
                    *result = finish(sums.0, sums.1);
                }
            });
        };
        let (point_columns, data_columns) = rayon::join(
            || self.points.fill(|place| points[place], points.len()),
            || self.data.fill(|place| data[place].into(), points.len()),
        );
        tasks.for_each(|(task, results)| {
            dispatch!(level, simd => for (place, result) in (task * TASK..).zip(results) {
                let columns = (&point_columns, &data_columns);
                let sums = sums_in_lanes(simd, grid, columns, points[place], data[place].into(), terms);
                *result = finish(sums.0, sums.1);
            });
        });
    }
}

/// Runs the arithmetic on every candidate, and adds up those in range.
#[inline(always)]
fn sums_in_lanes<S: Simd, const D: usize, const M: usize, const N: usize>(
    simd: S,
    grid: &Grid<D>,
    (points, data): (&[&[f32]; D], &[&[f32]; M]),
    at: [f32; D],
    me: [f32; M],
    terms: impl Terms<D, M, N>,
) -> (Vector<f32, D>, Vector<f32, N>) {
    let (runs, count) = grid.runs(&at);
    let (at, me) = (Vector::splat(simd, at), Vector::splat(simd, me));
    let mut sums = (Vector::splat(simd, [0.0; D]), Vector::splat(simd, [0.0; N]));
    for run in &runs[..count] {
        for first in run.clone().step_by(16) {
            let offset = Vector::load(simd, points, first as usize) - at;
            let near = offset.length_squared().simd_le(grid.limit())
                & places(simd, first).simd_lt(run.end);
            let each = terms.of(offset, me, Vector::load(simd, data, first as usize));
            sums.0.add_where(near, each.0);
            sums.1.add_where(near, each.1);
        }
    }
    (sums.0.totals(), sums.1.totals())
}
