//! parry's BVH, kept up to date in each of three ways.

use hecs_spatial::glam::{Mat4, Vec3};
use hecs_spatial::hecs::World;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::Vector;
use parry3d::partitioning::{
    Bvh, BvhBuildStrategy, BvhLeafUpdateStatus, BvhNode, BvhWorkspace, TraversalAction,
};
use parry3d::query::{Ray, RayCast};
use rayon::prelude::*;
use scenes::{HalfExtents, Position};

use crate::contestant::{Contestant, bounds, pair};
use crate::planes::Planes;

#[derive(Clone, Copy, Default)]
pub enum Upkeep {
    #[default]
    Refit,
    Rebuild,
    /// As rapier does it: leaves are this much too large, and change only when their box leaves
    /// them. The pairs of leaves are kept, and only those of changed leaves are looked for again.
    Margin(f32),
}

#[derive(Default)]
pub struct Parry {
    upkeep: Upkeep,
    bvh: Bvh,
    workspace: BvhWorkspace,
    /// Each row's box, number and margin.
    updates: Vec<(Aabb, u32, f32)>,
    statuses: Vec<BvhLeafUpdateStatus>,
    kept_pairs: Vec<(u32, u32)>,
}

fn vector(v: Vec3) -> Vector {
    Vector::new(v.x, v.y, v.z)
}

impl Parry {
    pub fn new(upkeep: Upkeep) -> Self {
        Self {
            upkeep,
            ..Self::default()
        }
    }

    fn read(&mut self, world: &World) {
        let updates = &mut self.updates;
        peers::zip_world::<(&Position, &HalfExtents), _>(world, updates, |components, update| {
            let (min, max) = bounds(components);
            update.0 = Aabb::new(vector(min), vector(max));
        });
    }

    fn build(&mut self, world: &World, margin: f32) {
        let rows = (0..world.len()).map(|row| (Aabb::new_invalid(), row, margin));
        self.updates = rows.collect();
        self.read(world);
        let leaves = self.updates.iter().map(|update| update.0.loosened(margin));
        self.bvh = Bvh::from_iter(BvhBuildStrategy::Binned, leaves.enumerate());
        self.bvh.refit_parallel(&mut self.workspace);
        self.kept_pairs = self.bvh.traverse_bvtt_single_tree_parallel::<false>();
    }

    fn total_of_kept_pairs(&mut self) -> u64 {
        let is_same = |status: &_| matches!(status, BvhLeafUpdateStatus::Unchanged);
        if !self.statuses.iter().all(is_same) {
            self.bvh.refit_parallel(&mut self.workspace);
            let stands = |&(a, b): &(u32, u32)| {
                is_same(&self.statuses[a as usize]) & is_same(&self.statuses[b as usize])
            };
            let found = self.bvh.traverse_bvtt_single_tree_parallel::<true>();
            // `retain` would branch on each pair.
            let (pairs, mut kept) = (&mut self.kept_pairs[..], 0);
            for number in 0..pairs.len() {
                pairs[kept] = pairs[number];
                kept += usize::from(stands(&pairs[number]));
            }
            self.kept_pairs.truncate(kept);
            self.kept_pairs
                .extend(found.into_iter().filter(|pair| !stands(pair)));
        }
        let exact = |row: u32| &self.updates[row as usize].0;
        let touching = |&(a, b): &(u32, u32)| pair(a, b) * u64::from(exact(a).intersects(exact(b)));
        self.kept_pairs.par_iter().map(touching).sum()
    }
}

impl Contestant for Parry {
    fn frame(&mut self, world: &World) -> u64 {
        if self.bvh.is_empty() {
            match self.upkeep {
                Upkeep::Margin(margin) => self.build(world, margin),
                _ => self.build(world, 0.0),
            }
        }
        self.read(world);
        self.bvh
            .insert_or_update_batch_partially_parallel(&self.updates, &mut self.statuses);
        match self.upkeep {
            Upkeep::Margin(_) => return self.total_of_kept_pairs(),
            Upkeep::Rebuild => (self.bvh).rebuild(&mut self.workspace, BvhBuildStrategy::Binned),
            Upkeep::Refit => (),
        }
        self.bvh.refit_parallel(&mut self.workspace);
        self.bvh
            .traverse_bvtt_single_tree_parallel::<false>()
            .into_iter()
            .map(|(a, b)| pair(a, b))
            .sum()
    }

    fn rays(&self, rays: &[(Vec3, Vec3)]) -> f64 {
        let first = |&(from, along): &(Vec3, Vec3)| {
            let ray = Ray::new(vector(from), vector(along));
            self.bvh.cast_ray(&ray, f32::MAX, |row, limit| {
                self.updates[row as usize]
                    .0
                    .cast_local_ray(&ray, limit, true)
            })
        };
        rays.iter()
            .filter_map(first)
            .map(|(_, distance)| f64::from(distance))
            .sum()
    }

    fn boxes(&self, boxes: &[hecs_spatial::Aabb]) -> u64 {
        let ids = |aabb: &hecs_spatial::Aabb| -> u64 {
            self.bvh
                .intersect_aabb(&Aabb::new(vector(aabb.min), vector(aabb.max)))
                .map(u64::from)
                .sum()
        };
        boxes.iter().map(ids).sum()
    }

    fn frusta(&self, cameras: &[Mat4]) -> u64 {
        let row = |node: &BvhNode| node.leaf_data().map_or(0, u64::from);
        let mut total = 0;
        for planes in cameras.iter().map(Planes::new) {
            self.bvh.traverse_indexed(None, |node, index| {
                let (min, max) = (node.mins().to_array(), node.maxs().to_array());
                if !planes.touch(min, max) {
                    return TraversalAction::Prune;
                }
                if node.is_leaf() || !planes.enclose(min, max) {
                    total += row(node);
                    return TraversalAction::Continue;
                }
                self.bvh.traverse_indexed(Some(index), |node, _| {
                    total += row(node);
                    TraversalAction::Continue
                });
                TraversalAction::Prune
            });
        }
        total
    }
}
