//! parry's BVH, kept up to date in each of three ways.

use hecs_spatial::glam::{Mat4, Vec3};
use hecs_spatial::hecs::World;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::{Pose, Vector};
use parry3d::partitioning::{
    Bvh, BvhBuildStrategy, BvhLeafUpdateStatus, BvhNode, BvhWorkspace, TraversalAction,
};
use parry3d::query::details::{contact_ball_ball, ray_toi_with_ball};
use parry3d::query::{PointQuery, Ray, RayCast};
use parry3d::shape::Ball;
use rayon::prelude::*;
use scenes::{HalfExtents, Position};

use crate::balls::push;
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

    fn update_kept_pairs(&mut self) {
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
    }

    /// Takes in the boxes as they now are, and lists the pairs of leaves that touch.
    fn find_pairs(&mut self, world: &World) {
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
            Upkeep::Margin(_) => return self.update_kept_pairs(),
            Upkeep::Rebuild => (self.bvh).rebuild(&mut self.workspace, BvhBuildStrategy::Binned),
            Upkeep::Refit => (),
        }
        self.bvh.refit_parallel(&mut self.workspace);
        self.kept_pairs = self.bvh.traverse_bvtt_single_tree_parallel::<false>();
    }

    /// The centre of a row's box, and the ball inside it.
    fn ball(&self, row: u32) -> (Vector, Ball) {
        let aabb = &self.updates[row as usize].0;
        (aabb.center(), Ball::new(aabb.half_extents().x))
    }

    /// Totals [`push`] over the balls that overlap.
    pub fn ball_contacts(&mut self, world: &World) -> f64 {
        self.find_pairs(world);
        let contact = |&(a, b): &(u32, u32)| {
            let ((here, a), (there, b)) = (self.ball(a), self.ball(b));
            let contact = contact_ball_ball(&Pose::from_translation(there - here), &a, &b, 0.0)?;
            Some(push(contact.normal1.to_array().into(), contact.dist))
        };
        self.kept_pairs.par_iter().filter_map(contact).sum()
    }

    pub fn nearest_ball(&self, point: Vec3) -> Option<f32> {
        let point = vector(point);
        let found = self.bvh.find_best(
            f32::MAX,
            |node, _| node.aabb().distance_to_local_point(point, true),
            |row, _| {
                let (center, ball) = self.ball(row);
                Some((center.distance(point) - ball.radius).max(0.0))
            },
        );
        found.map(|found| found.1)
    }

    /// A ball of this radius is cast as a ray at balls that are so much larger.
    pub fn cast_at_balls(&self, (from, along): (Vec3, Vec3), radius: f32) -> Option<f32> {
        let ray = Ray::new(vector(from), vector(along));
        let ball = |row, _| {
            let (center, ball) = self.ball(row);
            ray_toi_with_ball(center, ball.radius + radius, &ray, true).1
        };
        // parry's own cast of a shape takes the slabs one at a time, as for a ray. This is faster.
        let inverse = ray.dir.recip();
        let node = |node: &BvhNode, _| {
            let a = (node.mins() - radius - ray.origin) * inverse;
            let b = (node.maxs() + radius - ray.origin) * inverse;
            let (near, far) = (a.min(b).max_element().max(0.0), a.max(b).min_element());
            if near <= far { near } else { f32::MAX }
        };
        self.bvh
            .find_best(f32::MAX, node, ball)
            .map(|found| found.1)
    }
}

impl Contestant for Parry {
    fn frame(&mut self, world: &World) -> u64 {
        self.find_pairs(world);
        if !matches!(self.upkeep, Upkeep::Margin(_)) {
            return self.kept_pairs.iter().map(|&(a, b)| pair(a, b)).sum();
        }
        let exact = |row: u32| &self.updates[row as usize].0;
        let touching = |&(a, b): &(u32, u32)| pair(a, b) * u64::from(exact(a).intersects(exact(b)));
        self.kept_pairs.par_iter().map(touching).sum()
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
