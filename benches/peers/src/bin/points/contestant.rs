//! The work that every contestant does, and our way of doing it.

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::{Entity, World};
use hecs_spatial::{Item, PerItem, Sphere, WorldIndex};
use scenes::{Position, Steering, Velocity};

pub const K: usize = 8;

/// Each method returns a total that all contestants must agree on.
pub trait Contestant {
    fn rebuild(&mut self, world: &World) -> f64;
    /// For every entity, the sum of the others' velocities within `radius`. It keeps the sums.
    fn all_neighbors(&mut self, radius: f32);
    /// Writes the kept sums to `Steering`.
    fn apply(&mut self, world: &World);
    fn total_of_sums(&self) -> f64;
    /// The velocities within `radius` of each probe.
    fn within(&self, probes: &[Vec3], radius: f32) -> f64;
    /// `None` for the grid, which has no nearest queries.
    fn as_tree(&self) -> Option<&dyn Nearest>;
}

pub trait Nearest {
    /// For every entity, the distance to the `K`th nearest other.
    fn all_k_nearest(&self) -> f64;
    /// The distance from each probe to its `K`th nearest.
    fn k_nearest(&self, probes: &[Vec3]) -> f64;
    fn nearest(&self, probes: &[Vec3]) -> f64;
}

pub fn total(sums: impl Iterator<Item = Vec3>) -> f64 {
    sums.map(|sum| f64::from(sum.element_sum())).sum()
}

#[derive(Default)]
pub struct Ours {
    pub index: WorldIndex<Vec3>,
    sums: Option<PerItem<Entity, Vec3>>,
}

impl Contestant for Ours {
    fn rebuild(&mut self, world: &World) -> f64 {
        self.index
            .rebuild::<(&Position, &Velocity)>(world, |(at, v)| Item::point(at.0).data(v.0));
        self.index.len() as f64
    }

    fn all_neighbors(&mut self, radius: f32) {
        self.sums = None;
        let neighbors = self.index.neighbors(radius);
        self.sums = Some(neighbors.map(|_, others| others.map(|other| *other.data()).sum()));
    }

    fn apply(&mut self, world: &World) {
        let sums = self.sums.as_ref().expect("the pass comes first");
        sums.apply::<&mut Steering>(world, |steering, sum| steering.0 = *sum);
    }

    fn total_of_sums(&self) -> f64 {
        total(
            self.sums
                .iter()
                .flat_map(PerItem::iter)
                .map(|(_, sum)| *sum),
        )
    }

    fn within(&self, probes: &[Vec3], radius: f32) -> f64 {
        let sum = |&at| {
            self.index
                .within(Sphere::new(at, radius))
                .map(|hit| *hit.data())
                .sum()
        };
        total(probes.iter().map(sum))
    }

    fn as_tree(&self) -> Option<&dyn Nearest> {
        Some(self)
    }
}

impl Nearest for Ours {
    fn all_k_nearest(&self) -> f64 {
        let reaches = self.index.k_neighbors(K, f32::INFINITY).map(|me, others| {
            others
                .last()
                .map_or(0.0, |last| last.position().distance(me.position()))
        });
        reaches.iter().map(|(_, &reach)| f64::from(reach)).sum()
    }

    fn k_nearest(&self, probes: &[Vec3]) -> f64 {
        let last = |&at| self.index.k_nearest(at, K, f32::INFINITY).next_back();
        probes
            .iter()
            .filter_map(last)
            .map(|(_, reach)| f64::from(reach))
            .sum()
    }

    fn nearest(&self, probes: &[Vec3]) -> f64 {
        let nearest = |&at| self.index.nearest(at, f32::INFINITY);
        probes
            .iter()
            .filter_map(nearest)
            .map(|(_, reach)| f64::from(reach))
            .sum()
    }
}
