//! The work that every contestant does, and our way of doing it.

use hecs_spatial::glam::{Mat4, Vec3};
use hecs_spatial::hecs::World;
use hecs_spatial::{Aabb, Frustum, Item, Ray, Region, WorldIndex};
use rayon::prelude::*;
use scenes::{HalfExtents, Position};

/// Each method returns a total that all contestants must agree on. An entity's id is its row.
pub trait Contestant {
    /// Takes in the boxes as they now are, and totals [`pair`] over those that touch.
    fn frame(&mut self, world: &World) -> u64;
    /// Untimed: takes in the boxes in whatever way answers queries fastest.
    fn settle(&mut self, world: &World) {
        self.frame(world);
    }
    /// The distance to the first box along each ray, or 0.
    fn rays(&self, rays: &[(Vec3, Vec3)]) -> f64;
    /// The ids that touch each box.
    fn boxes(&self, boxes: &[Aabb]) -> u64;
    /// The ids that each camera sees.
    fn frusta(&self, cameras: &[Mat4]) -> u64;
}

pub fn pair(a: u32, b: u32) -> u64 {
    u64::from(a) * u64::from(b) + 1
}

pub fn bounds((at, half): (&Position, &HalfExtents)) -> (Vec3, Vec3) {
    (at.0 - half.0, at.0 + half.0)
}

#[derive(Default)]
pub struct Ours(WorldIndex);

impl Ours {
    fn ids(&self, region: impl Region) -> u64 {
        self.0
            .within(region)
            .map(|hit| u64::from(hit.entity().id()))
            .sum()
    }
}

impl Contestant for Ours {
    fn frame(&mut self, world: &World) -> u64 {
        self.0
            .rebuild::<(&Position, &HalfExtents)>(world, |components| {
                let (min, max) = bounds(components);
                Item::aabb(min, max)
            });
        self.0
            .pairs(0.0)
            .into_par_iter()
            .map(|(a, b)| pair(a.entity().id(), b.entity().id()))
            .sum()
    }

    fn rays(&self, rays: &[(Vec3, Vec3)]) -> f64 {
        let first = |&(from, along)| self.0.raycast(Ray::new(from, along, f32::INFINITY));
        rays.iter()
            .filter_map(first)
            .map(|(_, distance)| f64::from(distance))
            .sum()
    }

    fn boxes(&self, boxes: &[Aabb]) -> u64 {
        boxes.iter().map(|&aabb| self.ids(aabb)).sum()
    }

    fn frusta(&self, cameras: &[Mat4]) -> u64 {
        cameras
            .iter()
            .map(|camera| self.ids(Frustum::new(camera)))
            .sum()
    }
}
