//! The grid that a careful programmer writes by hand: dense, a cell for each radius, and filled by
//! a counting sort. Queries scan three cells at a time, with no branch on the distance.

use std::array::from_fn;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hecs_spatial::glam::Vec3;
use rayon::prelude::*;

use crate::{Arrays, PIECE, coordinates, distance_squared};

/// A parallel build splits the cells into at most this many slabs, and sorts each on its own.
const SLABS: usize = 32;

#[derive(Clone, Copy)]
pub enum Build {
    /// One thread counts and scatters.
    Serial,
    Parallel,
}

impl Build {
    /// Which is faster depends on the scene and the machine, so both race, by these names.
    pub const BOTH: [(&str, Self); 2] = [
        ("serial grid", Self::Serial),
        ("parallel grid", Self::Parallel),
    ];
}

/// A row on its way to a slab.
struct Ticket {
    row: u32,
    /// Its cell within the slab, and then its place. Only the slab's thread touches it.
    target: AtomicU32,
}

#[derive(Clone, Copy)]
struct Cells<const D: usize> {
    per_unit: f32,
    origin: [f32; D],
    last: [u32; D],
}

impl<const D: usize> Cells<D> {
    #[inline]
    fn around(&self, at: &[f32; D]) -> [u32; D] {
        from_fn(|i| (((at[i] - self.origin[i]) * self.per_unit) as u32).min(self.last[i]))
    }

    #[inline]
    fn number(&self, cell: [u32; D]) -> u32 {
        let axes = (0..D).rev();
        axes.fold(0, |number, i| number * (self.last[i] + 1) + cell[i])
    }
}

pub struct Grid<const D: usize> {
    build: Build,
    /// The largest squared distance whose root is within the radius.
    limit: f32,
    cells: Cells<D>,
    /// Whether the cells stay as they are, and are not fitted to the points.
    is_fixed: bool,
    /// Where each cell's points start.
    starts: Vec<u32>,
    /// For each piece of the rows, those that go to each slab.
    tickets: Vec<[Vec<Ticket>; SLABS]>,
}

impl<const D: usize> Grid<D> {
    /// `None` if a dense grid over `extent` would not fit in memory.
    pub fn new(build: Build, radius: f32, extent: Vec3) -> Option<Self> {
        // A hair over the radius, so that rounding never hides a neighbour two cells away.
        let per_unit = 0.999 / radius;
        let mut limit = radius * radius;
        while limit.next_up().sqrt() <= radius {
            limit = limit.next_up();
        }
        ((extent * per_unit + 1.0).element_product() < 1e8).then(|| Self {
            build,
            limit,
            cells: Cells {
                per_unit,
                origin: [0.0; D],
                last: [0; D],
            },
            is_fixed: false,
            starts: Vec::new(),
            tickets: Vec::new(),
        })
    }

    /// The same grid, with this many cells along each side of a fixed cube at the origin.
    pub fn fixed(mut self, side: f32, cells: u32) -> Self {
        (self.cells.per_unit, self.cells.last) = (cells as f32 / side, [cells - 1; D]);
        self.is_fixed = true;
        self
    }

    /// The places in a row of cells, from `first` to `last`.
    #[inline]
    pub fn row(&self, first: [u32; D], last: [u32; D]) -> Range<usize> {
        let [first, last] = [first, last].map(|cell| self.cells.number(cell) as usize);
        self.starts[first] as usize..self.starts[last + 1] as usize
    }

    fn fit<T: Sync>(&mut self, arrays: &Arrays<D, T>) {
        let empty = || (Vec3::INFINITY, Vec3::NEG_INFINITY);
        let union = |a: (Vec3, Vec3), b: (Vec3, Vec3)| (a.0.min(b.0), a.1.max(b.1));
        let (min, max) = (arrays.rows.par_chunks(PIECE))
            .map(|rows| rows.iter().map(|row| (row.0, row.0)).fold(empty(), union))
            .reduce(empty, union);
        let cells = &mut self.cells;
        cells.origin = coordinates(min);
        cells.last = coordinates((max - min) * cells.per_unit).map(|cells| cells as u32);
    }

    /// Fills the rest of `arrays` from its rows.
    pub fn rebuild<T: Copy + Default + Send + Sync>(&mut self, arrays: &mut Arrays<D, T>) {
        if !self.is_fixed {
            self.fit(arrays);
        }
        self.starts
            .resize(self.cells.number(self.cells.last) as usize + 2, 0);

        let count = arrays.rows.len();
        arrays.places.resize(count, 0);
        arrays.points.resize(count, [0.0; D]);
        arrays.data.resize(count, T::default());
        match self.build {
            Build::Serial => self.sort(arrays),
            // From inside the pool, its three steps put no thread to sleep.
            Build::Parallel => rayon::scope(|_| self.sort_in_slabs(arrays)),
        }
    }

    fn sort<T: Copy + Sync>(&mut self, arrays: &mut Arrays<D, T>) {
        let (cells, starts) = (self.cells, &mut self.starts[..]);
        (arrays.rows.par_iter().with_min_len(PIECE))
            .map(|row| cells.number(cells.around(&coordinates(row.0))))
            .collect_into_vec(&mut arrays.places);
        find_ends(starts, 0, arrays.places.iter().copied());
        let (points, data) = (&mut arrays.points[..], &mut arrays.data[..]);
        for (place, row) in arrays.places.iter_mut().zip(&arrays.rows) {
            *place = take_place(starts, *place);
            (points[*place as usize], data[*place as usize]) = (coordinates(row.0), row.1);
        }
    }

    fn sort_in_slabs<T: Copy + Send + Sync>(&mut self, arrays: &mut Arrays<D, T>) {
        let (cells, rows) = (self.cells, &arrays.rows[..]);
        let width = self.starts.len().div_ceil(SLABS).next_power_of_two();
        let shift = width.ilog2();
        (self.tickets).resize_with(rows.len().div_ceil(PIECE), Default::default);
        let pieces = self.tickets.par_iter_mut().zip(rows.par_chunks(PIECE));
        pieces.enumerate().for_each(|(piece, (slabs, rows))| {
            slabs.iter_mut().for_each(Vec::clear);
            for (row, (at, _)) in ((piece * PIECE) as u32..).zip(rows) {
                let cell = cells.number(cells.around(&coordinates(*at)));
                let target = AtomicU32::new(cell & (width as u32 - 1));
                slabs[(cell >> shift) as usize].push(Ticket { row, target });
            }
        });

        let tickets = &self.tickets;
        let (mut points, mut data) = (&mut arrays.points[..], &mut arrays.data[..]);
        let slabs: Vec<_> = (self.starts.chunks_mut(width).enumerate())
            .map(|(slab, starts)| {
                let first = (rows.len() - points.len()) as u32;
                let count = tickets.iter().map(|piece| piece[slab].len()).sum();
                let own = points
                    .split_off_mut(..count)
                    .zip(data.split_off_mut(..count));
                (slab, first, starts, own.expect("each row has one ticket"))
            })
            .collect();
        (slabs.into_par_iter()).for_each(|(slab, first, starts, (points, data))| {
            let tickets = || tickets.iter().flat_map(|piece| &piece[slab]);
            find_ends(starts, first, tickets().map(|t| t.target.load(Relaxed)));
            tickets().for_each(|Ticket { row, target }| {
                let place = take_place(starts, target.load(Relaxed));
                target.store(place, Relaxed);
                let (row, place) = (&rows[*row as usize], (place - first) as usize);
                (points[place], data[place]) = (coordinates(row.0), row.1);
            });
        });

        let pieces = tickets.par_iter().zip(arrays.places.par_chunks_mut(PIECE));
        pieces.for_each(|(slabs, places)| {
            for ticket in slabs.iter().flatten() {
                places[ticket.row as usize % PIECE] = ticket.target.load(Relaxed);
            }
        });
    }

    /// The largest squared distance that is in range.
    pub fn limit(&self) -> f32 {
        self.limit
    }

    /// The places in the cells around `at`: up to three runs in 2D and nine in 3D, and how many.
    #[inline(always)]
    pub fn runs(&self, at: &[f32; D]) -> ([Range<u32>; 9], usize) {
        let (cells, cell) = (&self.cells, self.cells.around(at));
        let near = |i: usize| cell[i].saturating_sub(1)..(cell[i] + 1).min(cells.last[i]) + 1;
        let (mut runs, mut count) = ([const { 0..0 }; 9], 0);
        for z in if D == 2 { 0..1 } else { near(D - 1) } {
            for y in near(1) {
                let line = (z * (cells.last[1] + 1) + y) * (cells.last[0] + 1);
                let start = |x| self.starts[(line + x) as usize];
                runs[count] = start(near(0).start)..start(near(0).end);
                count += 1;
            }
        }
        (runs, count)
    }

    /// Writes the places within the radius of `at` over `found[from..]`, and returns their end.
    #[inline]
    pub fn find(
        &self,
        points: &[[f32; D]],
        at: &[f32; D],
        found: &mut Vec<u32>,
        from: usize,
    ) -> usize {
        let (runs, count) = self.runs(at);
        let most = from + runs[..count].iter().map(Range::len).sum::<usize>();
        if found.len() <= most {
            found.resize(2 * most + 1, 0);
        }
        let (found, mut end, limit, at) = (&mut found[..], from, self.limit, *at);
        for run in &runs[..count] {
            let points = &points[run.start as usize..run.end as usize];
            for (place, point) in (run.start..).zip(points) {
                found[end] = place;
                end += usize::from(distance_squared(point, &at) <= limit);
            }
        }
        end
    }
}

/// Sets each of `ends` to where its cell ends, with places counted from `first`.
#[inline]
fn find_ends(ends: &mut [u32], first: u32, cells: impl Iterator<Item = u32>) {
    ends.fill(0);
    cells.for_each(|cell| ends[cell as usize] += 1);
    let mut total = first;
    for end in ends {
        total += *end;
        *end = total;
    }
}

/// A cell's last free place. Once all are taken, its end has become its start.
#[inline]
fn take_place(ends: &mut [u32], cell: u32) -> u32 {
    ends[cell as usize] -= 1;
    ends[cell as usize]
}
