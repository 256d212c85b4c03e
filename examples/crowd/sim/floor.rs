//! The ground, as a grid of open and solid cells. Lengths are metres, and y runs down the screen.

use std::ops::Range;

use hecs_spatial::glam::{Vec2, vec2};

/// Someone deeper than this inside a door that has shut stays there.
const THICKEST_DOOR: f32 = 4.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    pub min: Vec2,
    pub max: Vec2,
}

impl Rect {
    pub fn new(x: Range<f32>, y: Range<f32>) -> Self {
        Self {
            min: vec2(x.start, y.start),
            max: vec2(x.end, y.end),
        }
    }

    pub fn around(center: Vec2, half_size: Vec2) -> Self {
        Self {
            min: center - half_size,
            max: center + half_size,
        }
    }

    pub fn center(&self) -> Vec2 {
        self.min.midpoint(self.max)
    }

    pub fn size(&self) -> Vec2 {
        self.max - self.min
    }

    pub fn contains(&self, point: Vec2) -> bool {
        point.cmpge(self.min).all() && point.cmplt(self.max).all()
    }

    /// From the closest point of the rectangle to `point`: zero inside it.
    #[inline]
    pub fn offset_to(&self, point: Vec2) -> Vec2 {
        point - point.max(self.min).min(self.max)
    }
}

/// A ring of solid cells lies just outside the bounds, so every open cell has four neighbours.
#[derive(Clone, Debug, PartialEq)]
pub struct Floor {
    pub cell_size: f32,
    cells_per_metre: f32,
    /// Cells in a row, the ring included.
    pub columns: usize,
    pub open: Vec<bool>,
}

impl Floor {
    /// A floor from the origin to `size`, with nowhere to walk yet.
    pub fn solid(size: Vec2, cell_size: f32) -> Self {
        let cells = (size / cell_size).round().as_usizevec2() + 2;
        Self {
            cell_size,
            cells_per_metre: cell_size.recip(),
            columns: cells.x,
            open: vec![false; cells.x * cells.y],
        }
    }

    pub fn bounds(&self) -> Rect {
        let last = self.cell(self.open.len() - 1);
        Rect::new(0.0..last.min.x, 0.0..last.min.y)
    }

    /// Opens or closes the cells whose centres lie in `area`.
    pub fn set(&mut self, area: Rect, open: bool) {
        for cell in self.cells_in(area) {
            self.open[cell] = open;
        }
    }

    /// The cells within the bounds whose centres lie in `area`.
    pub fn cells_in(&self, area: Rect) -> impl Iterator<Item = usize> + use<> {
        let (columns, size) = (self.columns, self.bounds().max);
        let [min, max] = [area.min, area.max]
            .map(|corner| (corner.clamp(Vec2::ZERO, size) / self.cell_size).round())
            .map(|corner| corner.as_usizevec2() + 1);
        (min.y..max.y).flat_map(move |row| (min.x..max.x).map(move |column| row * columns + column))
    }

    #[inline]
    pub fn cell_at(&self, point: Vec2) -> usize {
        let cell = point * self.cells_per_metre + 1.0;
        cell.y as i32 as usize * self.columns + cell.x as i32 as usize
    }

    #[inline]
    pub fn cell(&self, cell: usize) -> Rect {
        let (cell, columns) = (cell as u32, self.columns as u32);
        let max = vec2((cell % columns) as f32, (cell / columns) as f32);
        Rect {
            min: (max - 1.0) * self.cell_size,
            max: max * self.cell_size,
        }
    }

    /// The cells to the left of, to the right of, above and below an open cell.
    pub fn beside(&self, cell: usize) -> [usize; 4] {
        [cell - 1, cell + 1, cell - self.columns, cell + self.columns]
    }

    pub fn open_cells(&self) -> impl Iterator<Item = usize> {
        (0..self.open.len()).filter(|&cell| self.open[cell])
    }

    /// In square metres.
    pub fn open_area(&self) -> f32 {
        self.open_cells().count() as f32 * self.cell_size * self.cell_size
    }

    /// Whether `point` is on open ground.
    pub fn is_open(&self, point: Vec2) -> bool {
        self.bounds().contains(point) && self.open[self.cell_at(point)]
    }

    /// Whether the ground between two points of the floor is open, at every cell's length.
    #[inline]
    pub fn is_in_sight(&self, from: Vec2, to: Vec2) -> bool {
        let parts = ((to - from).abs().max_element() / self.cell_size) as u32 + 1;
        (1..parts).all(|part| self.open[self.cell_at(from.lerp(to, part as f32 / parts as f32))])
    }

    /// For someone whom a door has shut on: the direction of the nearest open ground.
    pub fn way_out(&self, point: Vec2) -> Vec2 {
        let near = self.cells_in(Rect::around(point, Vec2::splat(THICKEST_DOOR)));
        let offsets =
            (near.filter(|&cell| self.open[cell])).map(|cell| self.cell(cell).center() - point);
        let nearest = offsets.min_by(|a, b| a.length().total_cmp(&b.length()));
        nearest.unwrap_or_default().normalize_or_zero()
    }

    /// Each open cell with the next open one to its right, and below it, across at most `thickness`
    /// of wall. With no wall between them, the flag is true.
    pub fn facing_cells(&self, thickness: f32) -> impl Iterator<Item = (usize, usize, bool)> {
        let most = (thickness / self.cell_size) as usize + 1;
        self.open_cells().flat_map(move |cell| {
            let room = [
                self.columns - cell % self.columns,
                (self.open.len() - cell) / self.columns,
            ];
            [(1, room[0]), (self.columns, room[1])]
                .into_iter()
                .filter_map(move |(stride, room)| {
                    let steps =
                        (1..room.min(most + 1)).find(|steps| self.open[cell + steps * stride])?;
                    Some((cell, cell + steps * stride, steps == 1))
                })
        })
    }

    /// A number for each cell, which is the same where one can walk between them, and 0 in walls.
    pub fn regions(&self) -> Vec<u32> {
        let (mut regions, mut count) = (vec![0; self.open.len()], 0);
        for start in self.open_cells() {
            if regions[start] == 0 {
                count += 1;
                let mut front = vec![start];
                while let Some(cell) = front.pop() {
                    if self.open[cell] && regions[cell] == 0 {
                        regions[cell] = count;
                        front.extend(self.beside(cell));
                    }
                }
            }
        }
        regions
    }

    /// Closes all but the largest connected region, so that everyone can reach every goal.
    pub fn keep_largest_region(&mut self) {
        let regions = self.regions();
        let mut sizes = vec![0u32; regions.len()];
        self.open_cells()
            .for_each(|cell| sizes[regions[cell] as usize] += 1);
        let largest = (1..sizes.len()).rev().max_by_key(|&region| sizes[region]);
        self.open = Vec::from_iter(
            regions
                .iter()
                .map(|&region| Some(region as usize) == largest),
        );
    }

    /// The solid cells, merged into rectangles: first along a row, then down as far as possible.
    pub fn solid_rects(&self) -> Vec<Rect> {
        let mut done = self.open.clone();
        let mut rects = Vec::new();
        for first in 0..done.len() {
            let rest_of_row = &done[first..][..self.columns - first % self.columns];
            let width = rest_of_row.iter().take_while(|&&done| !done).count();
            if width == 0 {
                continue;
            }
            let mut next = first;
            while let Some(run) = done.get_mut(next..next + width)
                && !run.contains(&true)
            {
                run.fill(true);
                next += self.columns;
            }
            rects.push(Rect {
                min: self.cell(first).min,
                max: self.cell(next - self.columns + width - 1).max,
            });
        }
        rects
    }
}
