//! A peer: a tree or a grid, with the arrays that a game would keep beside it.

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::World;
use peers::{Arrays, Grid, coordinates, offset};
use rayon::prelude::*;
use scenes::{Fluid, Position, Steering, Velocity};

use crate::contestant::{Contestant, K, total};
use peers::work::Work;

/// A search over points, which names them by their places in the arrays.
pub trait Search<const D: usize>: Sync {
    type Scratch: Default;

    /// Fills the rest of `arrays` from its rows.
    fn rebuild<W: Work>(&mut self, arrays: &mut Arrays<D, W>);
    fn within(
        &self,
        points: &[[f32; D]],
        at: &[f32; D],
        radius: f32,
        scratch: &mut Self::Scratch,
        visit: impl FnMut(usize),
    );
    /// The squared distance to the `k`th nearest, if it has such a query.
    fn kth(
        &self,
        points: &[[f32; D]],
        at: &[f32; D],
        k: usize,
        scratch: &mut Self::Scratch,
    ) -> Option<f32>;
}

impl<const D: usize> Search<D> for Grid<D> {
    type Scratch = Vec<u32>;

    fn rebuild<W: Work>(&mut self, arrays: &mut Arrays<D, W>) {
        self.rebuild(arrays);
    }

    #[inline]
    fn within(
        &self,
        points: &[[f32; D]],
        at: &[f32; D],
        _: f32,
        found: &mut Vec<u32>,
        visit: impl FnMut(usize),
    ) {
        let end = self.find(points, at, found, 0);
        found[..end]
            .iter()
            .map(|&place| place as usize)
            .for_each(visit);
    }

    fn kth(&self, _: &[[f32; D]], _: &[f32; D], _: usize, _: &mut Vec<u32>) -> Option<f32> {
        None
    }
}

struct Peer<const D: usize, S, W> {
    search: S,
    arrays: Arrays<D, W>,
    sums: Vec<Vec3>,
}

pub fn boxed<const D: usize, W: Work>(search: impl Search<D> + 'static) -> Box<dyn Contestant> {
    let (arrays, sums) = (Arrays::<D, W>::default(), Vec::new());
    Box::new(Peer {
        search,
        arrays,
        sums,
    })
}

impl<const D: usize, S: Search<D>, W> Peer<D, S, W> {
    #[inline]
    fn reach(&self, at: &[f32; D], k: usize, scratch: &mut S::Scratch) -> f64 {
        let squared = self.search.kth(&self.arrays.points, at, k, scratch);
        squared.expect("only trees are asked").sqrt().into()
    }
}

impl<const D: usize, S: Search<D>, W: Work> Contestant for Peer<D, S, W> {
    fn rebuild(&mut self, world: &World) -> usize {
        let rows = &mut self.arrays.rows;
        peers::gather::<(&Position, &Velocity, &Fluid), _>(world, rows, |(at, velocity, fluid)| {
            (at.0, W::new(velocity, fluid))
        });
        self.search.rebuild(&mut self.arrays);
        self.arrays.points.len()
    }

    fn all_neighbors(&mut self, radius: f32) {
        let (points, data) = (&self.arrays.points[..], &self.arrays.data[..]);
        let sum = |scratch: &mut _, (at, me): (&[f32; D], &W)| {
            // An entity finds itself, and it is cheaper to take that off than to test for it.
            let mut sum = -me.pair(me, Vec3::ZERO, radius);
            self.search.within(points, at, radius, scratch, |place| {
                sum += me.pair(&data[place], offset(at, &points[place]), radius);
            });
            sum
        };
        (points.par_iter().zip(data))
            .map_init(S::Scratch::default, sum)
            .collect_into_vec(&mut self.sums);
    }

    fn apply(&mut self, world: &World) {
        (self.arrays).apply::<&mut Steering, _>(world, &self.sums, |out, sum| out.0 = *sum);
    }

    fn within(&self, probes: &[Vec3], radius: f32) -> f64 {
        let (Arrays { points, data, .. }, scratch) = (&self.arrays, &mut S::Scratch::default());
        total(probes.iter().map(|&at| {
            let mut sum = Vec3::ZERO;
            let add = |place: usize| sum += data[place].velocity();
            self.search
                .within(points, &coordinates(at), radius, scratch, add);
            sum
        }))
    }

    fn all_k_nearest(&self) -> f64 {
        // The nearest of all is the entity itself.
        let reach = |scratch: &mut _, at| self.reach(at, K + 1, scratch);
        let points = self.arrays.points.par_iter();
        points.map_init(S::Scratch::default, reach).sum()
    }

    fn k_nearest(&self, probes: &[Vec3], k: usize) -> f64 {
        let scratch = &mut S::Scratch::default();
        let reach = |&at| self.reach(&coordinates(at), k, scratch);
        probes.iter().map(reach).sum()
    }
}
