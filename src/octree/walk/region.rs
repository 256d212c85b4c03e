//! The region walk: finds the runs of slots that a region touches, a few at a time.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};
use glam::Vec3;

use super::View;
use crate::octree::blocks::Block;
use crate::octree::layout::{FANOUT, Layout, Node};
use crate::shape::{Aabb, Boxes, Frustum, Ray, Region, Sphere, distance_squared, padded_radius};
use crate::simd::{append, bits, load, ones};

/// A region's tests on a vector of boxes. Each narrows the `live` lanes.
pub(super) trait Test: Copy {
    /// Whether to try `encloses` on every node, and not only where it is likely to pay.
    const ALWAYS_ENCLOSE: bool = false;
    /// Whether a tree of points is worth a kernel of its own. Each one costs build time.
    const CHEAPER_FOR_POINTS: bool = false;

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
    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        live & self.enters(boxes).1
    }
}

impl Test for &dyn Region {
    const ALWAYS_ENCLOSE: bool = true;

    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        each_lane(boxes, live, |bounds| self.intersects(bounds))
    }

    #[inline(always)]
    fn encloses<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        each_lane(boxes, live, |bounds| self.contains(bounds))
    }
}

#[inline(always)]
fn each_lane<S: Simd>(
    Boxes { min, max }: &Boxes<f32x16<S>>,
    live: mask32x16<S>,
    test: impl Fn(&Aabb) -> bool,
) -> mask32x16<S> {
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
pub(super) struct Near {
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

/// Runs of slots that a region touches. One with its ends swapped lies wholly inside the region;
/// any other is a leaf.
pub(super) struct Runs<'a> {
    pub starts: &'a mut [u32],
    pub ends: &'a mut [u32],
}

const PENDING: usize = 64;
/// While no more nodes than this have been queued, they are visited in that order: neighbours in
/// a queue do not wait for each other. Past it the walk goes depth first, to bound its memory.
const BREADTH_FIRST: usize = 24;
/// A region that touches this many children of a node may well enclose some.
const LIKELY_TO_ENCLOSE: u32 = 12;

/// The nodes still to visit.
#[derive(Clone)]
pub(super) struct Walk {
    pending: [u32; PENDING],
    head: usize,
    tail: usize,
    /// Takes the overflow in a very deep tree.
    spilled: Vec<u32>,
}

impl Walk {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            pending: [0; PENDING],
            head: 0,
            tail: 0,
            spilled: Vec::new(),
        }
    }

    /// Starts from the deepest nodes that hold everything touching `bounds`, or from the root.
    #[inline(always)]
    pub fn enter<S: Simd>(&mut self, simd: S, layout: &Layout, bounds: Option<Aabb>) {
        (self.head, self.tail) = (0, 0);
        self.spilled.clear();
        let Some(root) = layout.root() else { return };
        let Some(bounds) = bounds else {
            (self.pending[0], self.tail) = (root, 1);
            return;
        };
        for class in &layout.entrances.classes {
            self.pending[self.tail] = layout.entrances.around(simd, class, bounds);
            self.tail += 1;
        }
    }

    #[inline(always)]
    pub fn is_done(&self) -> bool {
        self.head == self.tail && self.spilled.is_empty()
    }

    /// Visits nodes until `found` is nearly full or none are left, and returns how many it holds.
    /// It leaves out children that end at or before the slot `after`.
    #[inline(always)]
    pub fn advance<S: Simd, R: Test>(
        &mut self,
        simd: S,
        view: View<'_>,
        (region, after): (R, Option<u32>),
        found: Runs<'_>,
    ) -> usize {
        let (mut head, mut tail, mut len) = (self.head, self.tail, 0);
        let nodes = &view.layout.nodes[..];
        while len + FANOUT <= found.starts.len() {
            let index = if head == tail {
                (head, tail) = (0, 0);
                let Some(index) = self.spilled.pop() else {
                    break;
                };
                index
            } else if tail <= BREADTH_FIRST {
                head += 1;
                self.pending[head - 1]
            } else {
                tail -= 1;
                self.pending[tail]
            };
            if tail + FANOUT > PENDING {
                self.spilled.extend_from_slice(&self.pending[head..tail]);
                (head, tail) = (0, 0);
            }

            let node = &nodes[index as usize];
            let mut starts: u32x16<S> = load(simd, &node.starts, 0);
            let mut ends: u32x16<S> = load(simd, &node.starts, 1);
            let mut live = node.on_layers(simd, view.mask);
            if let Some(after) = after {
                live &= ends.simd_gt(after);
            }
            let boxes = node.boxes(simd);
            let touched = region.touches(&boxes, live);
            let mut whole = mask32x16::from_bitmask(simd, node.leaves.into());
            if R::ALWAYS_ENCLOSE || may_enclose(node, bits(touched)) {
                let enclosed = region.encloses(&boxes, touched);
                whole |= enclosed;
                (starts, ends) = (enclosed.select(ends, starts), enclosed.select(starts, ends));
            }
            append(found.starts, len, starts, touched & whole);
            len = append(found.ends, len, ends, touched & whole);
            tail = append(
                &mut self.pending,
                tail,
                load(simd, &node.children, 0),
                touched & !whole,
            );
        }
        (self.head, self.tail) = (head, tail);
        len
    }
}

#[inline(always)]
fn may_enclose(node: &Node, touched: u32) -> bool {
    touched.count_ones() >= LIKELY_TO_ENCLOSE.min(node.occupied.count_ones())
}
