//! Turns a region walk into slots, one small batch at a time.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::View;
use super::region::{Found, Test, Walk};
use crate::octree::layout::LEAF;
use crate::shape::{Aabb, Region, Shape};
use crate::simd::{LANES, append, counting_from};

const FOUND: usize = 48;
const BATCH: usize = 128;

/// A `within` query in progress.
#[derive(Clone)]
pub(in crate::octree) struct Scan {
    walk: Walk,
    started: bool,
    done: bool,
    found: [u32; FOUND],
    unscanned: Range<usize>,
    /// What is left of a subtree that lies wholly inside the region.
    enclosed: Range<u32>,
    slots: [u32; BATCH],
}

impl Scan {
    #[inline]
    pub fn new() -> Self {
        Self {
            walk: Walk::new(),
            started: false,
            done: false,
            found: [0; FOUND],
            unscanned: 0..0,
            enclosed: 0..0,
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
        let bounds = if self.started { None } else { region.bounds() };
        match region.shape() {
            Some(Shape::Sphere(sphere)) if sphere.limit < 0.0 => 0,
            Some(Shape::Aabb(aabb)) if !aabb.is_valid() => 0,
            Some(shape) => self.shape_batch(view, shape, bounds),
            None => self.custom_batch(view, region, bounds.filter(Aabb::is_valid)),
        }
    }

    fn shape_batch(&mut self, view: View<'_>, shape: Shape<'_>, bounds: Option<Aabb>) -> usize {
        match shape {
            Shape::Sphere(sphere) => self.batch(view, sphere, bounds),
            Shape::Aabb(aabb) => self.batch(view, aabb, bounds),
            Shape::Frustum(frustum) => self.batch(view, frustum, bounds),
            Shape::Ray(ray) => self.batch(view, ray, bounds),
        }
    }

    fn custom_batch(&mut self, view: View<'_>, region: &dyn Region, bounds: Option<Aabb>) -> usize {
        self.batch(view, region, bounds)
    }

    #[inline(always)]
    fn batch<R: Test + ?Sized>(
        &mut self,
        view: View<'_>,
        region: &R,
        bounds: Option<Aabb>,
    ) -> usize {
        dispatch!(view.layout.level, simd => self.batch_at(simd, view, region, bounds))
    }

    #[inline(always)]
    fn batch_at<S: Simd, R: Test + ?Sized>(
        &mut self,
        simd: S,
        view: View<'_>,
        region: &R,
        bounds: Option<Aabb>,
    ) -> usize {
        let View { layout, mask } = view;
        if !std::mem::replace(&mut self.started, true) {
            self.walk.enter(simd, layout, bounds);
        }
        let (mut unscanned, mut enclosed) = (self.unscanned.clone(), self.enclosed.clone());
        let mut len = 0;
        while len + LEAF <= BATCH {
            if !enclosed.is_empty() {
                let live = layout.live(simd, enclosed.start as usize, enclosed.end, mask);
                len = append(
                    &mut self.slots,
                    len,
                    counting_from(simd, enclosed.start),
                    live,
                );
                enclosed.start += LANES as u32;
            } else if let Some(next) = unscanned.next() {
                let found = Found(self.found[next]);
                let Range { start, end } = found.slots(layout);
                if found.is_enclosed() {
                    enclosed = start..end;
                    continue;
                }
                // Always both halves: a branch on the leaf's length would be a coin toss.
                for first in [start as usize, start as usize + LANES] {
                    let block = layout.block::<S, true>(simd, first, end, mask);
                    let hits = if layout.has_boxes() {
                        region.touches(&block.boxes, block.live)
                    } else {
                        region.holds(&block.boxes, block.live)
                    };
                    len = append(&mut self.slots, len, block.slots, hits);
                }
            } else if self.walk.is_done() {
                self.done = true;
                break;
            } else {
                unscanned = 0..self
                    .walk
                    .advance(simd, view, (region, None), &mut self.found);
            }
        }
        (self.unscanned, self.enclosed) = (unscanned, enclosed);
        len
    }
}
