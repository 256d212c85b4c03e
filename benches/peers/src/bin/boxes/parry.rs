//! parry's BVH, rebuilt or refitted each frame.

use hecs_spatial::glam::{Mat4, Vec3};
use hecs_spatial::hecs::World;
use parry3d::bounding_volume::Aabb;
use parry3d::math::Vector;
use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhLeafUpdateStatus, BvhWorkspace};
use parry3d::query::{Ray, RayCast};
use scenes::{HalfExtents, Position};

use crate::contestant::{Contestant, Planes, bounds, pair};

#[derive(Default)]
pub struct Parry {
    rebuilds: bool,
    bvh: Bvh,
    workspace: BvhWorkspace,
    corners: Vec<(Vec3, Vec3)>,
    updates: Vec<(Aabb, u32, f32)>,
    statuses: Vec<BvhLeafUpdateStatus>,
}

fn vector(v: Vec3) -> Vector {
    Vector::new(v.x, v.y, v.z)
}

impl Parry {
    pub fn new(rebuilds: bool) -> Self {
        Self {
            rebuilds,
            ..Self::default()
        }
    }
}

impl Contestant for Parry {
    fn frame(&mut self, world: &World) -> u64 {
        if self.bvh.is_empty() {
            peers::gather::<(&Position, &HalfExtents), _>(world, &mut self.corners, bounds);
            let boxes = self
                .corners
                .iter()
                .map(|&(min, max)| Aabb::new(vector(min), vector(max)));
            self.updates = (0..)
                .zip(boxes.clone())
                .map(|(row, aabb)| (aabb, row, 0.0))
                .collect();
            self.bvh = Bvh::from_iter(BvhBuildStrategy::Binned, boxes.enumerate());
        }
        peers::zip_world::<(&Position, &HalfExtents), _>(
            world,
            &mut self.updates,
            |components, update| {
                let (min, max) = bounds(components);
                update.0 = Aabb::new(vector(min), vector(max));
            },
        );
        self.bvh
            .insert_or_update_batch_partially_parallel(&self.updates, &mut self.statuses);
        if self.rebuilds {
            self.bvh
                .rebuild(&mut self.workspace, BvhBuildStrategy::Binned);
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
        let ids = |planes: Planes| -> u64 {
            self.bvh
                .leaves(|node| planes.touch(node.mins().to_array(), node.maxs().to_array()))
                .map(u64::from)
                .sum()
        };
        cameras.iter().map(Planes::new).map(ids).sum()
    }
}
