//! Neighbour lists, found once and then used by many passes.

use std::ops::Range;

use fearless_simd::{dispatch, f32x4, f32x16, prelude::*};
use peers::Grid;
use rayon::prelude::*;

use super::sweep::{Columns, places};
use super::{Style, TASK, Terms, Vector};

/// What a pass reads of a neighbour, in one load: its position, and a number in the last place.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct State([f32; 4]);

impl State {
    #[inline(always)]
    pub fn new<const D: usize>(at: Vector<f32, D>, number: f32) -> Self {
        let mut parts = [number; 4];
        parts[..D].copy_from_slice(&at.0);
        Self(parts)
    }

    #[inline(always)]
    pub fn position<const D: usize>(&self) -> Vector<f32, D> {
        split(self.0).0
    }
}

#[inline(always)]
fn split<T: Copy, const D: usize>(parts: [T; 4]) -> (Vector<T, D>, Vector<T, 1>) {
    let position = parts.first_chunk().expect("there are at most three axes");
    (Vector(*position), Vector([parts[3]]))
}

/// One task's lists, end to end. `found` has 16 to spare.
#[derive(Default)]
struct Task {
    found: Vec<u32>,
    lists: Vec<Range<u32>>,
}

pub struct Lists<const D: usize> {
    style: Style,
    columns: Columns<D>,
    tasks: Vec<Task>,
}

impl<const D: usize> Lists<D> {
    pub fn new(style: Style) -> Self {
        let (columns, tasks) = (Columns::new(), Vec::new());
        Self {
            style,
            columns,
            tasks,
        }
    }

    pub fn find(&mut self, grid: &Grid<D>, points: &[[f32; D]]) {
        (self.tasks).resize_with(points.len().div_ceil(TASK), Task::default);
        let vectors = match self.style {
            Style::Plain => None,
            Style::Vectors(level) => Some((
                level,
                self.columns.fill(|place| points[place], points.len()),
            )),
        };
        let tasks = self.tasks.par_iter_mut().zip(points.par_chunks(TASK));
        tasks.for_each(|(Task { found, lists }, own)| {
            let mut end = 0;
            lists.clear();
            for at in own {
                let start = end;
                end = match &vectors {
                    None => grid.find(points, at, found, start),
                    Some((level, columns)) => dispatch!(*level, simd => find_in_lanes(simd, grid, columns, *at, found, start)),
                };
                lists.push(start as u32..end as u32);
            }
        });
    }

    /// Sets each particle's `next` state to what `finish` makes of its state and its sums.
    pub fn pass<const N: usize>(
        &self,
        states: &[State],
        terms: impl Terms<D, 1, N>,
        next: &mut [State],
        finish: impl Fn(&State, Vector<f32, D>, Vector<f32, N>) -> State + Sync,
    ) {
        let tasks = (
            self.tasks.par_iter(),
            states.par_chunks(TASK),
            next.par_chunks_mut(TASK),
        );
        tasks.into_par_iter().for_each(|(task, own, next)| {
            let particles = task.lists.iter().zip(own).zip(next);
            match self.style {
                Style::Plain => {
                    for ((list, me), next) in particles {
                        let list = &task.found[list.start as usize..list.end as usize];
                        let sums = sums(states, list, me, terms);
                        *next = finish(me, sums.0, sums.1);
                    }
                }
                Style::Vectors(level) => {
                    dispatch!(level, simd => for ((list, me), next) in particles {
                        let sums = sums_in_lanes(simd, states, &task.found, list, me, terms);
                        *next = finish(me, sums.0, sums.1);
                    })
                }
            }
        });
    }
}

#[inline(always)]
fn sums<const D: usize, const N: usize>(
    states: &[State],
    list: &[u32],
    me: &State,
    terms: impl Terms<D, 1, N>,
) -> (Vector<f32, D>, Vector<f32, N>) {
    let (at, me) = split(me.0);
    let mut sums = (Vector([0.0; D]), Vector([0.0; N]));
    for &other in list {
        let (to, other) = split(states[other as usize].0);
        let each = terms.of(to - at, me, other);
        sums.0 += each.0;
        sums.1 += each.1;
    }
    sums
}

#[inline(always)]
fn find_in_lanes<S: Simd, const D: usize>(
    simd: S,
    grid: &Grid<D>,
    points: &[&[f32]; D],
    at: [f32; D],
    found: &mut Vec<u32>,
    mut end: usize,
) -> usize {
    let (runs, count) = grid.runs(&at);
    let most = end + runs[..count].iter().map(Range::len).sum::<usize>() + 16;
    if found.len() < most {
        found.resize(2 * most, 0);
    }
    let (at, found) = (Vector::splat(simd, at), &mut found[..]);
    for run in &runs[..count] {
        for first in run.clone().step_by(16) {
            let (offset, places) = (
                Vector::load(simd, points, first as usize) - at,
                places(simd, first),
            );
            let near = offset.length_squared().simd_le(grid.limit()) & places.simd_lt(run.end);
            places.compress(near).store_slice(&mut found[end..end + 16]);
            end += near.to_bitmask().count_ones() as usize;
        }
    }
    end
}

#[inline(always)]
fn sums_in_lanes<S: Simd, const D: usize, const N: usize>(
    simd: S,
    states: &[State],
    found: &[u32],
    list: &Range<u32>,
    me: &State,
    terms: impl Terms<D, 1, N>,
) -> (Vector<f32, D>, Vector<f32, N>) {
    let (at, me) = split(Vector::splat(simd, me.0).0);
    let mut sums = (Vector::splat(simd, [0.0; D]), Vector::splat(simd, [0.0; N]));
    for first in list.clone().step_by(16) {
        let (to, other) = split(gather(simd, states, &found[first as usize..][..16]));
        let (listed, each) = (
            places(simd, first).simd_lt(list.end),
            terms.of(to - at, me, other),
        );
        sums.0.add_where(listed, each.0);
        sums.1.add_where(listed, each.1);
    }
    (sums.0.totals(), sums.1.totals())
}

/// Sixteen states, turned into a vector for each of their four parts.
#[inline(always)]
fn gather<S: Simd>(simd: S, states: &[State], places: &[u32]) -> [f32x16<S>; 4] {
    let mut fours = [f32x16::splat(simd, 0.0); 4];
    for (four, places) in fours.iter_mut().zip(places.as_chunks::<4>().0) {
        let mut each = [f32x4::splat(simd, 0.0); 4];
        for (one, &place) in each.iter_mut().zip(places) {
            *one = f32x4::load_array_ref(simd, &states[place as usize].0);
        }
        *four = each[0].combine(each[1]).combine(each[2].combine(each[3]));
    }
    let (front, back) = (
        fours[0].deinterleave(fours[1]),
        fours[2].deinterleave(fours[3]),
    );
    let ((x, z), (y, w)) = (front.0.deinterleave(back.0), front.1.deinterleave(back.1));
    [x, y, z, w]
}
