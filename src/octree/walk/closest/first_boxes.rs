//! The usual cast: a plain ray at boxes, which needs no look at single items.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::best::{Best, LeafDistances};
use super::cast::start;
use super::distance::{Distance, Distances};
use super::targets::ray_distances;
use super::{Probe, search};
use crate::octree::blocks::Items;
use crate::octree::node::Node;
use crate::octree::walk::View;
use crate::shape::{Boxes, Ray};
use crate::simd::dispatch;

/// Offers `best` the boxes along a ray that is no sweep. The tree must not be empty.
#[inline(always)]
pub(super) fn first_boxes<B: Best>(view: View<'_>, ray: &Ray, best: B) -> B {
    let start = start(view, ray.origin());
    dispatch!(view.layout.level, simd => {
        let mut probe = FirstBoxes { ray: *ray, best };
        search(simd, view, start, &mut probe);
        probe.best
    })
}

struct FirstBoxes<B> {
    ray: Ray,
    best: B,
}

impl<S: Simd, B: Best> Probe<S> for FirstBoxes<B> {
    #[inline(always)]
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
        ray_distances(&self.ray.without_sweep(), boxes)
    }

    #[inline(always)]
    fn bound(&self) -> Distance {
        self.best.bound()
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        let slots = node.slots(lane);
        let [low, high] = Items::<true>::new(view.layout, view.mask).leaf(simd, slots.clone());
        let halves = [
            self.distances(&low.boxes).only(low.live),
            self.distances(&high.boxes).only(high.live),
        ];
        let first_slot = slots.start;
        self.best.add(simd, &LeafDistances { first_slot, halves });
    }
}
