//! What each kind of region tells the walk about sixteen boxes.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};
use glam::Vec3;

use crate::octree::blocks::Block;
use crate::octree::node::FANOUT;
use crate::octree::walk::lens::Lens;
use crate::shape::{Aabb, Boxes, Frustum, Ray, Region, Sphere, distance_squared, padded_radius};
use crate::simd::{bits, ones};

/// A region's tests on a vector of boxes. Each narrows the `live` lanes.
pub(in crate::octree::walk) trait Test: Copy {
    /// Whether to try `encloses` on every node, and not only where it is likely to pay.
    const ALWAYS_ENCLOSE: bool = false;
    /// Whether a tree of points is worth a kernel of its own.
    const CHEAPER_FOR_POINTS: bool = false;
    /// Whether it is shown the bounds of round items, and not their cores.
    const SEES_BOUNDS: bool = false;
    /// Whether its matches may be images.
    const MAY_CROSS_SEAMS: bool = false;

    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S>;

    /// `touches`, for boxes that are known to be points.
    #[inline(always)]
    fn holds<S: Simd>(&self, points: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        self.touches(points, live)
    }

    /// The items of a block that match.
    #[inline(always)]
    fn matches<S: Simd, const BOXES: bool>(&self, block: &Block<S>) -> mask32x16<S> {
        if BOXES {
            self.touches(&block.boxes, block.live)
        } else {
            self.holds(&block.boxes, block.live)
        }
    }

    #[inline(always)]
    fn encloses<S: Simd>(&self, _: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        mask32x16::splat(live.token(), false)
    }
}

impl Test for Sphere {
    const CHEAPER_FOR_POINTS: bool = true;

    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        let center = Aabb::point(self.center).corners().splat(boxes.min[0]);
        live & boxes.gap_squared_to(center.min).simd_le(self.limit)
    }

    #[inline(always)]
    fn holds<S: Simd>(&self, points: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        let center = Aabb::point(self.center).corners().splat(points.min[0]);
        live & distance_squared(points.min, center.min).simd_le(self.limit)
    }

    #[inline(always)]
    fn encloses<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        let center = Aabb::point(self.center).corners().splat(boxes.min[0]);
        live & boxes.reach_squared(center.min).simd_le(self.limit)
    }
}

impl Test for Aabb {
    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        live & self.corners().splat(boxes.min[0]).overlaps(boxes)
    }

    #[inline(always)]
    fn encloses<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        live & self.corners().splat(boxes.min[0]).encloses(boxes)
    }
}

impl Test for &Frustum {
    const SEES_BOUNDS: bool = true;

    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        live & Frustum::touches(self, boxes)
    }

    #[inline(always)]
    fn encloses<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        live & Frustum::encloses(self, boxes)
    }
}

impl Test for Ray {
    const SEES_BOUNDS: bool = true;

    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        live & self.enters(boxes).1
    }
}

/// A region with no vector test. It is asked only about boxes that touch its `bounds`.
#[derive(Clone, Copy)]
pub(in crate::octree::walk) struct Custom<'a> {
    pub region: &'a dyn Region,
    pub bounds: Option<Aabb>,
}

impl Test for Custom<'_> {
    const ALWAYS_ENCLOSE: bool = true;
    const SEES_BOUNDS: bool = true;

    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        let near = match self.bounds {
            Some(bounds) => bounds.touches(boxes, live),
            None => live,
        };
        each_lane(boxes, near, |bounds| self.region.intersects(bounds))
    }

    #[inline(always)]
    fn encloses<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        each_lane(boxes, live, |bounds| self.region.contains(bounds))
    }
}

#[inline(always)]
fn each_lane<S: Simd>(
    Boxes { min, max }: &Boxes<f32x16<S>>,
    live: mask32x16<S>,
    test: impl Fn(&Aabb) -> bool,
) -> mask32x16<S> {
    if !live.any_true() {
        return live;
    }
    // All are written before any is read, since a read straight after its writes would stall.
    let mut each = [Aabb::EMPTY; FANOUT];
    for (lane, bounds) in each.iter_mut().enumerate() {
        bounds.min = Vec3::new(min[0][lane], min[1][lane], min[2][lane]);
        bounds.max = Vec3::new(max[0][lane], max[1][lane], max[2][lane]);
    }
    let mut passed = 0;
    for lane in ones(bits(live)) {
        passed |= u64::from(test(&each[lane % FANOUT])) << lane;
    }
    mask32x16::from_bitmask(live.token(), passed)
}

/// Everything within a distance of a box.
#[derive(Clone, Copy)]
pub(in crate::octree::walk) struct Near {
    pub bounds: Aabb,
    /// The largest squared distance in range.
    pub limit: f32,
}

impl Near {
    /// A box that everything in range touches.
    #[inline(always)]
    pub fn reach(&self) -> Aabb {
        self.bounds
            .grown(Vec3::splat(padded_radius(self.limit.max(0.0).sqrt())))
    }
}

impl Test for Near {
    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        let bounds = self.bounds.corners().splat(boxes.min[0]);
        live & boxes.gap_squared(&bounds).simd_le(self.limit)
    }

    #[inline(always)]
    fn holds<S: Simd>(&self, points: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        let bounds = self.bounds.corners().splat(points.min[0]);
        live & bounds.gap_squared_to(points.min).simd_le(self.limit)
    }
}

/// A region that looks through a lens.
#[derive(Clone, Copy)]
pub(in crate::octree::walk) struct Through<R>(pub Lens, pub R);

impl Test for Through<Sphere> {
    const MAY_CROSS_SEAMS: bool = true;
    const CHEAPER_FOR_POINTS: bool = true;

    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        let (Self(lens, sphere), nodes) = (self, self.0.nodes(boxes));
        let center = Aabb::point(sphere.center).corners().splat(boxes.min[0]);
        live & (lens.least_squared(nodes.gap_squared_to(center.min), &nodes)).simd_le(sphere.limit)
    }

    #[inline(always)]
    fn matches<S: Simd, const BOXES: bool>(&self, block: &Block<S>) -> mask32x16<S> {
        let (Self(lens, sphere), cores) = (self, self.0.cores(&block.boxes));
        let center = Aabb::point(sphere.center).corners().splat(block.radii);
        let squared = if BOXES {
            cores.gap_squared_to(center.min)
        } else {
            distance_squared(cores.min, center.min)
        };
        block.live & lens.squared_gap(squared, block.radii).simd_le(sphere.limit)
    }

    #[inline(always)]
    fn encloses<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        Test::encloses(&self.1, &self.0.nodes(boxes), live)
    }
}

impl Test for Through<Aabb> {
    const MAY_CROSS_SEAMS: bool = true;

    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        self.1.touches(&self.0.around(&self.0.nodes(boxes)), live)
    }

    #[inline(always)]
    fn matches<S: Simd, const BOXES: bool>(&self, block: &Block<S>) -> mask32x16<S> {
        let (Self(lens, aabb), cores) = (self, self.0.cores(&block.boxes));
        let overlapping = aabb.touches(&cores, block.live);
        if !lens.is_round {
            return overlapping;
        }
        let gap = cores.gap_squared(&aabb.corners().splat(block.radii)).sqrt();
        overlapping | (block.live & gap.simd_le(block.radii) & block.radii.simd_gt(0.0))
    }

    #[inline(always)]
    fn encloses<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        Test::encloses(&self.1, &self.0.nodes(boxes), live)
    }
}
