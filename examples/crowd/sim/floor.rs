//! The ground, as a grid of open and solid cells. Lengths are metres, and y runs down the screen.

use std::ops::Range;

use hecs_spatial::glam::{Vec2, vec2};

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
        let cell = (point * self.cell_size.recip() + 1.0).as_ivec2();
        cell.y as usize * self.columns + cell.x as usize
    }

    pub fn cell(&self, cell: usize) -> Rect {
        let max = vec2((cell % self.columns) as f32, (cell / self.columns) as f32);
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

    /// Closes all but the largest connected region, so that everyone can reach every goal.
    pub fn keep_largest_region(&mut self) {
        let mut largest = Vec::new();
        for start in 0..self.open.len() {
            let mut region = Vec::from_iter(std::mem::take(&mut self.open[start]).then_some(start));
            let mut visited = 0;
            while let Some(&cell) = region.get(visited) {
                let beside = self.beside(cell).into_iter();
                region.extend(beside.filter(|&next| std::mem::take(&mut self.open[next])));
                visited += 1;
            }
            if region.len() > largest.len() {
                largest = region;
            }
        }
        for cell in largest {
            self.open[cell] = true;
        }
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
