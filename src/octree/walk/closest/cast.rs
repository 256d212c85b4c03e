//! Ray casts, as probes for the closest-first walk.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::best::{Best, LeafDistances, One};
use super::distance::{Distance, Distances};
use super::{Probe, search};
use crate::octree::blocks::Items;
use crate::octree::node::Node;
use crate::octree::walk::View;
use crate::shape::{Boxes, Ray};
use crate::simd::{LANES, counting_from, dispatch};

/// Given a slot whose box is hit and the distance to that box, the distance to the item, if any.
pub(in crate::octree) type Exact<'a> = &'a mut dyn FnMut(u32, f32) -> Option<f32>;

/// The first item along a ray. With no `exact` test, items are their boxes.
pub(in crate::octree) fn raycast(
    view: View<'_>,
    ray: &Ray,
    exact: Option<Exact<'_>>,
) -> Option<(u32, f32)> {
    view.layout.root()?;
    // From outside, the nearest cell need not be the first along the ray.
    let start = Some(ray.origin()).filter(|&origin| view.layout.keys.surround(origin));
    if exact.is_none() && !ray.is_sweep() {
        let best = One::new(Distance::admitting(ray.max_distance));
        let best = dispatch!(view.layout.level, simd => {
            let mut probe = FirstBox { ray: *ray, best };
            search(simd, view, start, &mut probe);
            probe.best
        });
        return best.found().map(|(slot, distance)| (slot, distance.get()));
    }
    let mut probe = Cast {
        ray,
        exact,
        bound: Distance::admitting(ray.max_distance),
        first: None,
    };
    dispatch!(view.layout.level, simd => search(simd, view, start, &mut probe));
    probe.first
}

#[inline(always)]
fn ray_distances<S: Simd>(ray: &Ray, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
    let (distances, hit) = ray.enters(boxes);
    Distances::of(distances).only(hit)
}

#[inline(always)]
fn along_leaf<S: Simd>(simd: S, ray: &Ray, view: View<'_>, slots: Range<u32>) -> LeafDistances<S> {
    let [low, high] = Items::<true>::new(view.layout, view.mask).leaf(simd, slots.clone());
    LeafDistances {
        first_slot: slots.start,
        halves: [
            ray_distances(ray, &low.boxes).only(low.live),
            ray_distances(ray, &high.boxes).only(high.live),
        ],
    }
}

/// The usual cast, which needs no look at single items.
struct FirstBox {
    ray: Ray,
    best: One,
}

impl<S: Simd> Probe<S> for FirstBox {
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
        self.best.add(
            simd,
            &along_leaf(simd, &self.ray.without_sweep(), view, node.slots(lane)),
        );
    }
}

struct Cast<'a, 'e> {
    ray: &'a Ray,
    exact: Option<Exact<'e>>,
    bound: Distance,
    first: Option<(u32, f32)>,
}

impl Cast<'_, '_> {
    #[inline(always)]
    fn try_item(&mut self, view: View<'_>, slot: u32, to_box: f32) {
        let distance = match &mut self.exact {
            Some(exact) => exact(slot, to_box).unwrap_or(f32::NAN),
            None => to_box,
        };
        let precedence = |slot| self.ray.precedence(view.layout.columns.bounds(slot));
        let wins = match self.first {
            Some((first, least)) if distance == least => precedence(slot) < precedence(first),
            Some((_, least)) => distance < least,
            None => distance <= self.ray.max_distance,
        };
        if wins && distance >= 0.0 {
            self.first = Some((slot, distance));
            // A sweep must see the ties too: its normal depends on which box wins.
            self.bound = Distance::of(distance);
            if self.ray.is_sweep() {
                self.bound = self.bound.next();
            }
        }
    }
}

impl<S: Simd> Probe<S> for Cast<'_, '_> {
    #[inline(always)]
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
        ray_distances(self.ray, boxes)
    }

    #[inline(always)]
    fn bound(&self) -> Distance {
        self.bound
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        let slots = node.slots(lane);
        let mut halves = along_leaf(simd, self.ray, view, slots.clone()).halves;
        // The nearer of each lane's two items stands for the lane.
        loop {
            let [low, high] = halves;
            let Some(lane) = low.min(high).take_first(self.bound) else {
                break;
            };
            let both = [low.store().get(lane), high.store().get(lane)];
            let half = usize::from(both[1] < both[0]);
            halves[half] = halves[half].except(counting_from(simd, 0).simd_eq(lane as u32));
            let to_box = both[half].get();
            self.try_item(view, slots.start + (half * LANES + lane) as u32, to_box);
        }
    }
}
