//! The front-to-back walk that serves rays, sweeps and levels of detail.

use fearless_simd::{Level, Simd};
use glam::{IVec3, Vec3};

use super::grid::{BRICK, CHUNK, LEVELS, has, indices, take_first};
use super::probe::{Planes, Probe};
use super::store::Node;
use super::{MAX_COORDINATE, VoxelOctree};
use crate::shape::Rounded;
use crate::simd::dispatch;
use crate::{Aabb, Ray};

/// The first voxel that a ray or a sweep meets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VoxelHit<V> {
    /// The voxel's position.
    pub voxel: IVec3,
    /// The voxel's value.
    pub value: V,
    /// The distance along the ray, as [`Ray::hit`] gives it.
    pub distance: f32,
    /// The outward normal of the face entered, as [`Ray::normal`] gives it.
    pub normal: Vec3,
}

/// Says whether the value of a solid voxel passes a filter.
type Keep<'a> = &'a dyn Fn(IVec3) -> bool;

/// A ball wider than this would meet ever nearer voxels all across its face, in Z order.
const WIDE_BALL: f32 = 8.0;

/// Stands for any part of a solid region.
const FULL: Node = Node {
    solid: u64::MAX,
    ..Node::EMPTY
};

impl<V: Copy + Eq> VoxelOctree<V> {
    /// The first voxel that a ray or a sweep meets, exactly as [`Ray::hit`] on each would find it.
    #[inline]
    pub fn raycast(&self, ray: Ray) -> Option<VoxelHit<V>> {
        self.raycast_coarse(ray, 0)
    }

    /// A [`raycast`](Self::raycast) whose depth stops `levels` octree levels above the voxels.
    ///
    /// It treats each aligned cube `2^levels` wide that holds any voxel as solid. The distance and
    /// the normal are that cube's; the voxel is one in it, on the side that faces the ray.
    /// More than 19 levels count as 19.
    pub fn raycast_coarse(&self, ray: Ray, levels: u32) -> Option<VoxelHit<V>> {
        self.cast(ray, levels, None)
    }

    #[inline]
    pub(super) fn cast(
        &self,
        ray: Ray,
        levels: u32,
        keep: Option<Keep<'_>>,
    ) -> Option<VoxelHit<V>> {
        let levels = levels.min(MAX_COORDINATE.count_ones());
        let masks = Masks {
            nodes: &self.store.nodes.items,
            bricks: &self.store.bricks.items,
            root: &self.root,
            corner: self.corner,
            level: self.level,
        };
        let found = masks.cast(self.simd, &ray, levels, keep)?;
        let value = dispatch!(self.simd, _ => match found.chunk {
            // That may be `FULL`, which has no values of its own.
            Node { solid: u64::MAX, .. } => self.find(found.voxel),
            chunk => Some(self.store.voxel_value(chunk, found.brick, found.bit)),
        })?;
        let bounds = cube_around(found.voxel, levels);
        let (distance, normal) = if ray.radius > 0.0 {
            (ray.hit(bounds)?, ray.normal(bounds))
        } else {
            (ray.hit_box(bounds)?, ray.face(bounds))
        };
        Some(VoxelHit {
            voxel: found.voxel,
            value,
            distance,
            normal,
        })
    }
}

/// A tree without its values, so that the walk is compiled once and not for each type of value.
struct Masks<'a> {
    nodes: &'a [Node],
    bricks: &'a [u64],
    root: &'a Node,
    corner: IVec3,
    level: u32,
}

/// A voxel, and where it lies in its chunk.
struct Found<'a> {
    voxel: IVec3,
    chunk: &'a Node,
    brick: u32,
    bit: u32,
}

impl Masks<'_> {
    fn cast(
        &self,
        level: Level,
        ray: &Ray,
        coarseness: u32,
        keep: Option<Keep<'_>>,
    ) -> Option<Found<'_>> {
        if ray.max_distance < 0.0 {
            None
        } else if coarseness > 2 * self.level || !meets_in_order(ray) {
            dispatch!(level, simd => self.walk::<_, false>(simd, ray, coarseness, keep))
        } else if coarseness > 0 || keep.is_some() {
            dispatch!(level, simd => self.walk::<_, true>(simd, ray, coarseness, keep))
        } else {
            // The common case has a copy of the walk to itself.
            dispatch!(level, simd => self.walk::<_, true>(simd, ray, 0, None))
        }
    }

    #[inline(always)]
    fn walk<S: Simd, const IN_ORDER: bool>(
        &self,
        simd: S,
        ray: &Ray,
        coarseness: u32,
        keep: Option<Keep<'_>>,
    ) -> Option<Found<'_>> {
        let mut walk = Walk::<S, IN_ORDER> {
            tree: self,
            probe: Probe::new(simd, ray),
            ray: *ray,
            coarseness,
            keep,
            best: None,
            best_rank: (f32::INFINITY, f32::INFINITY),
        };
        walk.run();
        walk.best
    }
}

/// Whether the ray leaves each cell before it enters the next. A sweep is in several at once, and
/// so is a ray that runs in the plane between two layers.
#[inline(always)]
fn meets_in_order(ray: &Ray) -> bool {
    let in_plane = || {
        let on_grid = ray.origin().fract().cmpeq(Vec3::ZERO);
        (on_grid & !ray.inverse.is_finite_mask()).any()
    };
    !ray.is_sweep() && (ray.inverse.is_finite() || !in_plane())
}

/// The aligned cube `2^levels` wide that holds `voxel`.
#[inline(always)]
fn cube_around(voxel: IVec3, levels: u32) -> Aabb {
    let min = voxel >> levels << levels;
    Aabb {
        min: min.as_vec3(),
        max: (min + (1 << levels)).as_vec3(),
    }
}

/// With `IN_ORDER`, the first voxel found is the answer. Otherwise the walk goes on through every
/// cell that could hold a better one.
struct Walk<'a, 'k, S: Simd, const IN_ORDER: bool> {
    tree: &'a Masks<'a>,
    probe: Probe<S>,
    ray: Ray,
    coarseness: u32,
    keep: Option<Keep<'k>>,
    best: Option<Found<'a>>,
    /// The best voxel's distance and precedence.
    best_rank: (f32, f32),
}

impl<'a, S: Simd, const IN_ORDER: bool> Walk<'a, '_, S, IN_ORDER> {
    #[inline(always)]
    fn run(&mut self) {
        let (tree, mut level) = (self.tree, self.tree.level);
        let (mut node, mut planes) = (tree.root, self.probe.planes(tree.corner, level));
        let mut pending = self.probe.mirror(node.occupied());
        // The root is not aligned, so coarse cubes wider than its children may reach outside it.
        if self.coarseness <= 2 * level {
            pending &= self.probe.crossed(planes, level);
        }
        // The nodes above, and a bit for each level whose node has children still pending.
        let mut above = [None; LEVELS];
        let mut planes_above = [planes; LEVELS];
        let mut unfinished = 0_u32;
        loop {
            if pending == 0 {
                level = unfinished.trailing_zeros();
                let Some(&Some(visit)) = above.get(level as usize) else {
                    return;
                };
                unfinished &= unfinished - 1;
                ((node, pending), planes) = (visit, planes_above[level as usize]);
            }
            let mirrored = if !IN_ORDER && self.ray.radius > WIDE_BALL {
                self.take_nearest(&mut pending, planes, level)
            } else {
                take_first(&mut pending)
            };
            let (index, inner) = (
                mirrored ^ self.probe.flip,
                self.probe.child(planes, level, mirrored),
            );
            if !IN_ORDER && self.improvement(inner, level).is_none() {
                continue;
            }
            if has(node.solid, index) && self.passes_by(inner, level) {
                continue;
            }
            let is_full = node.solid == FULL.solid && (self.keep.is_none() || *node == FULL);
            if !IN_ORDER && is_full && self.ray.radius == 0.0 {
                // The first child met in a solid node is the lowest on every axis, so no other
                // ranks better. Without this, a vast sweep would search along its whole edge.
                pending = 0;
            }
            let child = if has(node.mixed, index) {
                node.mixed_child(tree.nodes, index)
            } else {
                &FULL
            };
            let candidates = self.candidates(child.occupied(), inner, level - 1);
            if candidates == 0 {
                continue;
            }
            if level - 1 > CHUNK {
                above[level as usize] = Some((node, pending));
                planes_above[level as usize] = planes;
                unfinished |= u32::from(pending != 0) << level;
                (node, pending, planes, level) = (child, candidates, inner, level - 1);
            } else if self.search_chunk(child, inner, candidates) {
                return;
            }
        }
    }

    /// Takes the pending child that is met first, and drops those that cannot beat the best voxel.
    #[inline(always)]
    fn take_nearest(&self, pending: &mut u64, planes: Planes<S>, level: u32) -> u32 {
        let mut nearest = (pending.trailing_zeros(), (f32::INFINITY, 0.0));
        for mirrored in indices(*pending) {
            let child = self.probe.child(planes, level, mirrored);
            let Some((bounds, distance)) = self.improvement(child, level) else {
                *pending ^= 1 << mirrored;
                continue;
            };
            let rank = (distance, self.precedence(bounds, distance));
            if rank < nearest.1 {
                nearest = (mirrored, rank);
            }
        }
        *pending &= !(1 << nearest.0);
        nearest.0
    }

    /// Returns whether the walk is over.
    #[inline(always)]
    fn search_chunk(&mut self, chunk: &'a Node, planes: Planes<S>, bricks: u64) -> bool {
        for mirrored in indices(bricks) {
            let (index, planes) = (
                mirrored ^ self.probe.flip,
                self.probe.child(planes, CHUNK, mirrored),
            );
            if has(chunk.solid, index) && self.passes_by(planes, CHUNK) {
                continue;
            }
            for mirrored in
                indices(self.candidates(chunk.brick(self.tree.bricks, index), planes, BRICK))
            {
                let planes = self.probe.child(planes, BRICK, mirrored);
                if self.passes_by(planes, BRICK) {
                    continue;
                }
                if !IN_ORDER {
                    let Some((bounds, distance)) = self.improvement(planes, BRICK) else {
                        continue;
                    };
                    if self.ray.radius > 0.0 && self.ray.hit(bounds).is_none() {
                        continue;
                    }
                    self.best_rank = (distance, self.precedence(bounds, distance));
                    self.probe.limit = distance;
                }
                self.best = Some(Found {
                    voxel: self.probe.corner(planes, BRICK),
                    chunk,
                    brick: index,
                    bit: mirrored ^ self.probe.flip,
                });
                if IN_ORDER {
                    return true;
                }
            }
        }
        false
    }

    /// Whether the filter turns down a child at `level` that has one value throughout.
    #[inline(always)]
    fn passes_by(&self, child: Planes<S>, level: u32) -> bool {
        match self.keep {
            Some(keep) => !keep(self.probe.corner(child, level)),
            None => false,
        }
    }

    /// The occupied children, in mirrored order, whose coarse cubes the ray meets.
    #[inline(always)]
    fn candidates(&self, occupied: u64, planes: Planes<S>, level: u32) -> u64 {
        let occupied = self.probe.mirror(occupied);
        match self.coarseness.saturating_sub(2 * level) {
            2.. => occupied,
            octants => {
                let crossed = self.probe.crossed(planes, level);
                occupied
                    & if octants == 0 {
                        crossed
                    } else {
                        whole_octants(crossed)
                    }
            }
        }
    }

    /// The coarse cube of a child at `level` and the distance to it, if it beats the best voxel.
    /// Nothing in it ranks better.
    #[inline(always)]
    fn improvement(&self, child: Planes<S>, level: u32) -> Option<(Aabb, f32)> {
        let bounds = cube_around(
            self.probe.corner(child, level),
            self.coarseness.max(2 * level),
        );
        let (mut distance, least) = (self.ray.hit_box(bounds)?, self.best_rank.0);
        if self.ray.radius > 0.0 && distance <= least {
            distance = self.ray.nears(bounds, distance)?;
        }
        let wins_tie =
            || self.best_rank.1 > 0.0 && self.precedence(bounds, distance) < self.best_rank.1;
        (distance < least || (distance == least && wins_tie())).then_some((bounds, distance))
    }

    #[inline(always)]
    fn precedence(&self, bounds: Aabb, distance: f32) -> f32 {
        self.ray.precedence_of(&Rounded::sharp(bounds), distance)
    }
}

/// Fills each byte, which is an octant of the node, that has any bit set.
#[inline(always)]
fn whole_octants(mask: u64) -> u64 {
    const LOW_SEVEN: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    let any = (((mask & LOW_SEVEN) + LOW_SEVEN) | mask) & !LOW_SEVEN;
    (any >> 7) * 0xff
}
