//! Turns a region walk into slots, one small batch at a time.

use std::ops::Range;

use fearless_simd::Simd;

use super::runs::{Run, Runs};
use super::{Test, Walk};
use crate::octree::blocks::Items;
use crate::octree::node::LEAF;
use crate::octree::walk::{View, run_kernel};
use crate::shape::{Aabb, Region, Shape};
use crate::simd::{LANES, append, counting_from};

/// The most runs that wait to be scanned.
const FOUND: usize = 48;
/// The most slots in a batch.
const BATCH: usize = 128;

/// A `within` query in progress.
#[derive(Clone)]
pub(in crate::octree) struct Scan {
    walk: Walk,
    started: bool,
    done: bool,
    runs: Runs<[u32; FOUND]>,
    unscanned: Range<usize>,
    slots: [u32; BATCH],
}

impl Scan {
    #[inline]
    pub fn new() -> Self {
        Self {
            walk: Walk::new(),
            started: false,
            done: false,
            runs: Runs::new(),
            unscanned: 0..0,
            slots: [0; BATCH],
        }
    }

    /// The slots of the last batch, and more after them.
    #[inline(always)]
    pub fn slots(&self) -> &[u32; BATCH] {
        &self.slots
    }

    /// Finds the next batch, and returns its length: 0 at the end.
    #[inline]
    pub fn next_batch(&mut self, view: View<'_>, region: &impl Region) -> usize {
        if self.done {
            return 0;
        }
        match region.shape() {
            Some(Shape::Sphere(sphere)) if sphere.limit < 0.0 => 0,
            Some(Shape::Aabb(aabb)) if !aabb.is_valid() => 0,
            Some(shape) => self.shape_batch(view, shape),
            None => self.custom_batch(view, region),
        }
    }

    fn shape_batch(&mut self, view: View<'_>, shape: Shape<'_>) -> usize {
        match shape {
            Shape::Sphere(sphere) => self.batch(view, *sphere),
            Shape::Aabb(aabb) => self.batch(view, *aabb),
            Shape::Frustum(frustum) => self.batch(view, frustum),
            Shape::Ray(ray) => self.batch(view, *ray),
        }
    }

    fn custom_batch(&mut self, view: View<'_>, region: &dyn Region) -> usize {
        self.batch(view, region)
    }

    #[inline(always)]
    fn batch<R: Test + Region>(&mut self, view: View<'_>, region: R) -> usize {
        run_kernel!([view.layout], points if R::CHEAPER_FOR_POINTS, |simd, BOXES| {
            self.batch_at::<_, BOXES>(simd, view, region)
        })
    }

    #[inline(always)]
    fn batch_at<S: Simd, const BOXES: bool>(
        &mut self,
        simd: S,
        view: View<'_>,
        region: impl Test + Region,
    ) -> usize {
        if !std::mem::replace(&mut self.started, true) {
            self.walk
                .enter(simd, view.layout, region.bounds().filter(Aabb::is_valid));
        }
        let items = Items::<BOXES>::new(view.layout, view.mask);
        let Range {
            start: mut next,
            end: mut found,
        } = self.unscanned;
        let mut len = 0;
        loop {
            while next < found && len + LEAF <= BATCH {
                match self.runs.get(next) {
                    Run::Leaf(slots) => {
                        for block in &items.leaf(simd, slots) {
                            let matches = region.matches::<S, BOXES>(block);
                            len = append(&mut self.slots, len, block.slots, matches);
                        }
                        next += 1;
                    }
                    Run::Enclosed(Range {
                        start: mut first,
                        end,
                    }) => {
                        while first < end && len + LANES <= BATCH {
                            let live = items.live(simd, first..end);
                            len = append(&mut self.slots, len, counting_from(simd, first), live);
                            first += LANES as u32;
                        }
                        self.runs.trim_enclosed(next, first);
                        next += usize::from(first >= end);
                    }
                }
            }
            self.done = next == found && self.walk.is_done();
            if self.done || next < found {
                self.unscanned = next..found;
                return len;
            }
            let runs = self.runs.room();
            (next, found) = (0, self.walk.advance(simd, view, (region, None), runs));
        }
    }
}
