//! The voxels that have certain values, and voxels as a level to move through.

use std::fmt;

use glam::IVec3;

use super::{VoxelHit, VoxelOctree};
use crate::{Aabb, Obstacle, Ray, Solid};

/// The voxels of a tree whose values pass a filter, from [`VoxelOctree::filter`].
pub struct Filtered<'a, V, F> {
    tree: &'a VoxelOctree<V>,
    keep: F,
}

impl<V: Copy + Eq> VoxelOctree<V> {
    /// Only the voxels whose values pass `keep`, for rays, sweeps and [`slide`](crate::slide). The
    /// others count as empty.
    #[inline]
    pub fn filter<F: Fn(V) -> bool>(&self, keep: F) -> Filtered<'_, V, F> {
        Filtered { tree: self, keep }
    }
}

impl<V: Copy + Eq, F: Fn(V) -> bool> Filtered<'_, V, F> {
    /// The first of these voxels that a ray or a sweep meets. See [`VoxelOctree::raycast`].
    ///
    /// It passes a uniform region, such as the body of a lake, in one step.
    #[inline]
    pub fn raycast(&self, ray: Ray) -> Option<VoxelHit<V>> {
        self.raycast_coarse(ray, 0)
    }

    /// The same, with the depth cut short. See [`VoxelOctree::raycast_coarse`].
    pub fn raycast_coarse(&self, ray: Ray, levels: u32) -> Option<VoxelHit<V>> {
        let keep = |voxel: IVec3| self.tree.get(voxel).is_some_and(&self.keep);
        self.tree.cast(ray, levels, Some(&keep))
    }

    /// Whether `bounds` overlaps or touches one of these voxels. With a NaN it does not.
    pub fn touches(&self, bounds: Aabb) -> bool {
        bounds.is_valid() && self.obstacles(bounds).next().is_some()
    }
}

impl<V: Copy + Eq> Solid for VoxelOctree<V> {
    #[inline]
    fn obstacles(&self, bounds: Aabb) -> impl Iterator<Item = Obstacle> {
        self.touching(bounds).map(obstacle)
    }
}

impl<V: Copy + Eq, F: Fn(V) -> bool> Solid for Filtered<'_, V, F> {
    #[inline]
    fn obstacles(&self, bounds: Aabb) -> impl Iterator<Item = Obstacle> {
        let voxels = self.tree.touching(bounds);
        (voxels.filter(|&(_, value)| (self.keep)(value))).map(obstacle)
    }
}

#[inline]
fn obstacle<V>((voxel, _): (IVec3, V)) -> Obstacle {
    let (min, max) = (voxel.as_vec3(), (voxel + 1).as_vec3());
    Obstacle::aabb(Aabb { min, max })
}

impl<V, F: Clone> Clone for Filtered<'_, V, F> {
    fn clone(&self) -> Self {
        let keep = self.keep.clone();
        Self { keep, ..*self }
    }
}

impl<V, F: Copy> Copy for Filtered<'_, V, F> {}

impl<V, F> fmt::Debug for Filtered<'_, V, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Filtered"))
            .field("of", self.tree)
            .finish_non_exhaustive()
    }
}
