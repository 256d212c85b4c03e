//! Tree libraries. Their passes run in parallel, and are handed the entities in Z order for free.

use std::num::NonZero;
use std::ops::ControlFlow;

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::World;
use kiddo::{ImmutableKdTree, SquaredEuclidean};
use packed_spatial_index::{Box3D, Index3DBuilder, NeighborWorkspace, Point3D, SimdIndex3D};
use rayon::prelude::*;
use rstar::RTree;
use rstar::primitives::GeomWithData;
use scenes::{Position, Steering, Velocity};

use crate::contestant::{Contestant, K, Nearest, total};

/// A tree over points, which names them by row.
pub trait Tree: Sync {
    type Scratch: Default;

    fn build(points: &[[f32; 3]]) -> Self;
    fn within(&self, at: Vec3, radius: f32, visit: impl FnMut(usize));
    /// The row of the `k`th nearest, or its squared distance if the library gives that.
    fn kth(&self, at: Vec3, k: usize, scratch: &mut Self::Scratch) -> Kth;
}

pub enum Kth {
    Row(usize),
    Squared(f32),
}

pub type Kiddo = ImmutableKdTree<f32, 3>;

impl Tree for Kiddo {
    type Scratch = ();

    fn build(points: &[[f32; 3]]) -> Self {
        Self::new_from_slice_parallel(points).expect("an immutable tree takes any points")
    }

    #[inline]
    fn within(&self, at: Vec3, radius: f32, mut visit: impl FnMut(usize)) {
        let at = at.to_array();
        let query = self
            .query(&at)
            .within::<SquaredEuclidean<f32>>(radius * radius);
        query.unsorted().visit(|found| visit(found.item as usize));
    }

    #[inline]
    fn kth(&self, at: Vec3, k: usize, (): &mut ()) -> Kth {
        let at = at.to_array();
        Kth::Squared(if k == 1 {
            self.query(&at)
                .nearest_one::<SquaredEuclidean<f32>>()
                .execute()
                .distance
        } else {
            let k = NonZero::new(k).expect("k is positive");
            let found = self
                .query(&at)
                .nearest_n::<SquaredEuclidean<f32>>(k)
                .execute();
            found[found.len() - 1].distance
        })
    }
}

pub type Rstar = RTree<GeomWithData<[f32; 3], u32>>;

impl Tree for Rstar {
    type Scratch = ();

    fn build(points: &[[f32; 3]]) -> Self {
        Self::bulk_load(
            (0..)
                .zip(points)
                .map(|(row, &at)| GeomWithData::new(at, row))
                .collect(),
        )
    }

    fn within(&self, at: Vec3, radius: f32, mut visit: impl FnMut(usize)) {
        self.locate_within_distance(at.to_array(), radius * radius)
            .for_each(|found| visit(found.data as usize));
    }

    fn kth(&self, at: Vec3, k: usize, (): &mut ()) -> Kth {
        let found = match k {
            1 => self.nearest_neighbor_with_distance_2(at.to_array()),
            _ => self
                .nearest_neighbor_iter_with_distance_2(at.to_array())
                .take(k)
                .last(),
        };
        Kth::Squared(found.expect("the tree is not empty").1)
    }
}

pub type Packed = SimdIndex3D;

fn point_box(at: Vec3) -> Box3D {
    let [x, y, z] = at.as_dvec3().to_array();
    Box3D::new(x, y, z, x, y, z)
}

impl Tree for Packed {
    type Scratch = NeighborWorkspace;

    fn build(points: &[[f32; 3]]) -> Self {
        let mut builder = Index3DBuilder::new(points.len()).parallel(true);
        points
            .iter()
            .for_each(|&at| builder.add(point_box(at.into())));
        builder.finish_simd().expect("every point was added")
    }

    fn within(&self, at: Vec3, radius: f32, mut visit: impl FnMut(usize)) {
        let _ = self.search_within_each(point_box(at), radius.into(), |row| {
            visit(row);
            ControlFlow::<()>::Continue(())
        });
    }

    fn kth(&self, at: Vec3, k: usize, scratch: &mut NeighborWorkspace) -> Kth {
        let at = Point3D::new(at.x.into(), at.y.into(), at.z.into());
        let rows = self.neighbors_with(at, k, f64::INFINITY, scratch);
        Kth::Row(rows[rows.len() - 1])
    }
}

/// A tree, with the arrays that a game would keep beside it.
pub struct Library<T> {
    tree: Option<T>,
    points: Vec<[f32; 3]>,
    velocities: Vec<Vec3>,
    /// The rows in Z order, and each row's place in that order.
    order: Vec<u32>,
    places: Vec<u32>,
    sums: Vec<Vec3>,
}

impl<T: Tree> Library<T> {
    pub fn new(order: &[u32]) -> Self {
        let mut places = vec![0; order.len()];
        (0..)
            .zip(order)
            .for_each(|(place, &row)| places[row as usize] = place);
        Self {
            tree: None,
            points: Vec::new(),
            velocities: Vec::new(),
            order: order.to_vec(),
            places,
            sums: Vec::new(),
        }
    }

    fn tree(&self) -> &T {
        self.tree.as_ref().expect("the rebuild comes first")
    }

    #[inline]
    fn sum(&self, at: Vec3, radius: f32) -> Vec3 {
        let mut sum = Vec3::ZERO;
        self.tree()
            .within(at, radius, |row| sum += self.velocities[row]);
        sum
    }

    #[inline]
    fn reach(&self, at: Vec3, k: usize, scratch: &mut T::Scratch) -> f64 {
        f64::from(match self.tree().kth(at, k, scratch) {
            Kth::Row(row) => at.distance(self.points[row].into()),
            Kth::Squared(squared) => squared.sqrt(),
        })
    }

    fn reaches(&self, probes: &[Vec3], k: usize) -> f64 {
        let mut scratch = T::Scratch::default();
        probes
            .iter()
            .map(|&at| self.reach(at, k, &mut scratch))
            .sum()
    }
}

impl<T: Tree> Contestant for Library<T> {
    fn rebuild(&mut self, world: &World) -> f64 {
        peers::gather::<&Position, _>(world, &mut self.points, |at| at.0.to_array());
        peers::gather::<&Velocity, _>(world, &mut self.velocities, |velocity| velocity.0);
        self.tree = None;
        self.tree = Some(T::build(&self.points));
        self.points.len() as f64
    }

    fn all_neighbors(&mut self, radius: f32) {
        let mut sums = std::mem::take(&mut self.sums);
        let sum = |&row: &u32| {
            self.sum(self.points[row as usize].into(), radius) - self.velocities[row as usize]
        };
        self.order.par_iter().map(sum).collect_into_vec(&mut sums);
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
        total(probes.iter().map(|&at| self.sum(at, radius)))
    }

    fn as_tree(&self) -> Option<&dyn Nearest> {
        Some(self)
    }
}

impl<T: Tree> Nearest for Library<T> {
    fn all_k_nearest(&self) -> f64 {
        // The nearest of all is the entity itself.
        let reach = |scratch: &mut _, &row: &u32| {
            self.reach(self.points[row as usize].into(), K + 1, scratch)
        };
        self.order
            .par_iter()
            .map_init(T::Scratch::default, reach)
            .sum()
    }

    fn k_nearest(&self, probes: &[Vec3]) -> f64 {
        self.reaches(probes, K)
    }

    fn nearest(&self, probes: &[Vec3]) -> f64 {
        self.reaches(probes, 1)
    }
}
