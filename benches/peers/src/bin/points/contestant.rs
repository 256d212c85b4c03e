//! The work that every contestant does, and our way of doing it.

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::{Entity, World};
use hecs_spatial::{PerItem, Sphere, WorldIndex};
use peers::work::Work;
use scenes::Steering;

pub const K: usize = 8;

/// What a method returns is a total that all contestants must agree on.
pub trait Contestant {
    fn rebuild(&mut self, world: &World) -> usize;
    /// For every entity, the sum of its work with the others within `radius`. It keeps the sums.
    fn all_neighbors(&mut self, radius: f32);
    /// The same with a scalar closure, which is how the peers always do it.
    fn all_by_map(&mut self, radius: f32) {
        self.all_neighbors(radius);
    }
    /// Writes the kept sums to `Steering`.
    fn apply(&mut self, world: &World);
    /// The velocities within `radius` of each probe.
    fn within(&self, probes: &[Vec3], radius: f32) -> f64;
    /// For every entity, the distance to the `K`th nearest other.
    fn all_k_nearest(&self) -> f64;
    /// The distance from each probe to its `k`th nearest.
    fn k_nearest(&self, probes: &[Vec3], k: usize) -> f64;
}

pub fn total(sums: impl Iterator<Item = Vec3>) -> f64 {
    sums.map(|sum| f64::from(sum.element_sum())).sum()
}

#[derive(Default)]
pub struct Ours<W> {
    pub index: WorldIndex<W>,
    sums: Option<PerItem<Entity, Vec3>>,
}

impl<W: Work> Contestant for Ours<W> {
    fn rebuild(&mut self, world: &World) -> usize {
        W::rebuild(&mut self.index, world);
        self.index.len()
    }

    fn all_neighbors(&mut self, radius: f32) {
        self.sums = None;
        self.sums = Some(W::pass(&self.index, radius));
    }

    fn all_by_map(&mut self, radius: f32) {
        self.sums = None;
        self.sums = Some(W::pass_by_map(&self.index, radius));
    }

    fn apply(&mut self, world: &World) {
        let sums = self.sums.as_ref().expect("the pass comes first");
        sums.apply::<&mut Steering>(world, |steering, sum| steering.0 = *sum);
    }

    fn within(&self, probes: &[Vec3], radius: f32) -> f64 {
        let sum = |&at| {
            self.index
                .within(Sphere::new(at, radius))
                .map(|hit| hit.data().velocity())
                .sum()
        };
        total(probes.iter().map(sum))
    }

    fn all_k_nearest(&self) -> f64 {
        let reaches = self.index.k_neighbors(K, f32::INFINITY).map(|me, others| {
            others
                .last()
                .map_or(0.0, |last| last.position().distance(me.position()))
        });
        reaches.iter().map(|(_, &reach)| f64::from(reach)).sum()
    }

    fn k_nearest(&self, probes: &[Vec3], k: usize) -> f64 {
        let kth = |&at| match k {
            1 => self.index.nearest(at, f32::INFINITY),
            _ => self.index.k_nearest(at, k, f32::INFINITY).next_back(),
        };
        let reaches = probes.iter().filter_map(kth);
        reaches.map(|(_, reach)| f64::from(reach)).sum()
    }
}
