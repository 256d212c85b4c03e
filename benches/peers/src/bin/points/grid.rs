//! The grid that a careful programmer writes by hand: dense, a cell for each radius, and filled by
//! a counting sort. Queries scan three cells at a time, with no branch on the distance.

use hecs_spatial::glam::{UVec3, Vec3};
use hecs_spatial::hecs::World;
use rayon::prelude::*;
use scenes::{Position, Steering, Velocity};

use crate::contestant::{Contestant, Nearest, total};

#[derive(Default)]
pub struct Grid {
    per_unit: f32,
    origin: Vec3,
    size: UVec3,
    rows: Vec<(Vec3, Vec3)>,
    /// Each row's cell, and then its place.
    places: Vec<u32>,
    /// Where each cell's points start.
    starts: Vec<u32>,
    points: Vec<Vec3>,
    velocities: Vec<Vec3>,
    sums: Vec<Vec3>,
}

impl Grid {
    /// `None` if a dense grid over `extent` would not fit in memory.
    pub fn new(radius: f32, extent: Vec3) -> Option<Self> {
        // A hair over the radius, so that rounding never hides a neighbour two cells away.
        let per_unit = 0.999 / radius;
        ((extent * per_unit + 1.0).element_product() < 1e8).then(|| Self {
            per_unit,
            ..Self::default()
        })
    }

    #[inline]
    fn cell(&self, at: Vec3) -> UVec3 {
        ((at - self.origin) * self.per_unit)
            .as_uvec3()
            .min(self.size - 1)
    }

    #[inline]
    fn number(&self, x: u32, y: u32, z: u32) -> usize {
        ((z * self.size.y + y) * self.size.x + x) as usize
    }

    #[inline]
    fn sum(&self, at: Vec3, radius: f32, found: &mut Vec<u32>) -> Vec3 {
        let cell = self.cell(at);
        let (low, high) = (
            cell.saturating_sub(UVec3::ONE),
            (cell + 1).min(self.size - 1),
        );
        let mut len = 0;
        for z in low.z..high.z + 1 {
            for y in low.y..high.y + 1 {
                let (first, end) = (
                    self.starts[self.number(low.x, y, z)],
                    self.starts[self.number(high.x, y, z) + 1],
                );
                let points = &self.points[first as usize..end as usize];
                if found.len() <= len + points.len() {
                    found.resize(2 * (len + points.len()) + 1, 0);
                }
                let found = &mut found[..];
                for (place, point) in (first..end).zip(points) {
                    found[len] = place;
                    len += usize::from(point.distance_squared(at) <= radius * radius);
                }
            }
        }
        found[..len]
            .iter()
            .map(|&place| self.velocities[place as usize])
            .sum()
    }
}

impl Contestant for Grid {
    fn rebuild(&mut self, world: &World) -> f64 {
        const PIECE: usize = 16_384;
        peers::gather::<(&Position, &Velocity), _>(world, &mut self.rows, |(at, v)| (at.0, v.0));
        let empty = || (Vec3::INFINITY, Vec3::NEG_INFINITY);
        let union = |a: (Vec3, Vec3), b: (Vec3, Vec3)| (a.0.min(b.0), a.1.max(b.1));
        let (min, max) = (self.rows.par_chunks(PIECE))
            .map(|rows| rows.iter().map(|row| (row.0, row.0)).fold(empty(), union))
            .reduce(empty, union);
        (self.origin, self.size) = (min, ((max - min) * self.per_unit).as_uvec3() + 1);

        let mut places = std::mem::take(&mut self.places);
        let cells = self
            .rows
            .par_iter()
            .with_min_len(PIECE)
            .map(|row| self.cell(row.0));
        cells
            .map(|cell| self.number(cell.x, cell.y, cell.z) as u32)
            .collect_into_vec(&mut places);
        self.starts.clear();
        self.starts
            .resize(self.size.element_product() as usize + 1, 0);
        let starts = &mut self.starts[..];
        places.iter().for_each(|&cell| starts[cell as usize] += 1);
        let mut end = 0;
        for start in starts.iter_mut() {
            end += *start;
            *start = end;
        }
        self.points.resize(places.len(), Vec3::ZERO);
        self.velocities.resize(places.len(), Vec3::ZERO);
        let (points, velocities) = (&mut self.points[..], &mut self.velocities[..]);
        for (place, row) in places.iter_mut().zip(&self.rows) {
            let start = &mut starts[*place as usize];
            *start -= 1;
            *place = *start;
            (points[*start as usize], velocities[*start as usize]) = *row;
        }
        self.places = places;
        self.points.len() as f64
    }

    fn all_neighbors(&mut self, radius: f32) {
        let mut sums = std::mem::take(&mut self.sums);
        (self.points.par_iter().zip(&self.velocities))
            .map_init(Vec::new, |found, (&at, &own)| {
                self.sum(at, radius, found) - own
            })
            .collect_into_vec(&mut sums);
        self.sums = sums;
    }

    fn apply(&mut self, world: &World) {
        peers::zip_world::<&mut Steering, _>(world, &mut self.places, |steering, place| {
            steering.0 = self.sums[*place as usize];
        });
    }

    fn total_of_sums(&self) -> f64 {
        total(self.sums.iter().copied())
    }

    fn within(&self, probes: &[Vec3], radius: f32) -> f64 {
        let mut found = Vec::new();
        total(probes.iter().map(|&at| self.sum(at, radius, &mut found)))
    }

    fn as_tree(&self) -> Option<&dyn Nearest> {
        None
    }
}
