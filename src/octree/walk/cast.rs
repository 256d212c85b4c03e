//! Ray casts, as probes for the closest-first walk.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, i32x16};

use super::View;
use super::best::{Best, Offer, One};
use super::closest::{MISS, Probe, bound_for, search, take_least};
use crate::octree::blocks::Items;
use crate::octree::layout::{NONE, Node};
use crate::shape::{Boxes, Ray};
use crate::simd::LANES;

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
    let start = Some(ray.origin()).filter(|&origin| view.layout.entrances.surround(origin));
    if exact.is_none() && !ray.is_sweep() {
        let best = One {
            distance: bound_for(ray.max_distance),
            slot: NONE,
        };
        let best = dispatch!(view.layout.level, simd => {
            let mut probe = FirstBox { ray: *ray, best };
            search(simd, view, start, &mut probe);
            probe.best
        });
        return (best.slot != NONE).then(|| (best.slot, f32::from_bits(best.distance as u32)));
    }
    let mut probe = Cast {
        ray,
        exact,
        bound: bound_for(ray.max_distance),
        first: None,
    };
    dispatch!(view.layout.level, simd => search(simd, view, start, &mut probe));
    probe.first
}

#[inline(always)]
fn ray_distances<S: Simd>(ray: &Ray, boxes: &Boxes<f32x16<S>>) -> i32x16<S> {
    let (distances, hit) = ray.enters(boxes);
    hit.select(distances.bitcast(), i32x16::splat(distances.simd, MISS))
}

#[inline(always)]
fn ray_offer<S: Simd>(simd: S, ray: &Ray, view: View<'_>, slots: Range<u32>) -> Offer<S> {
    let miss = i32x16::splat(simd, MISS);
    let [low, high] = Items::<true>::new(view.layout, view.mask).leaf(simd, slots.clone());
    Offer {
        first_slot: slots.start,
        distances: [
            low.live.select(ray_distances(ray, &low.boxes), miss),
            high.live.select(ray_distances(ray, &high.boxes), miss),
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
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> i32x16<S> {
        ray_distances(&self.ray.without_sweep(), boxes)
    }

    #[inline(always)]
    fn bound(&self) -> i32 {
        self.best.distance
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        self.best.offer(
            simd,
            &ray_offer(simd, &self.ray.without_sweep(), view, node.slots(lane)),
        );
    }
}

struct Cast<'a, 'e> {
    ray: &'a Ray,
    exact: Option<Exact<'e>>,
    bound: i32,
    first: Option<(u32, f32)>,
}

impl Cast<'_, '_> {
    #[inline(always)]
    fn try_item(&mut self, view: View<'_>, slot: u32, to_box: f32) {
        let distance = match &mut self.exact {
            Some(exact) => exact(slot, to_box).unwrap_or(f32::NAN),
            None => to_box,
        };
        let precedence = |slot| self.ray.precedence(view.layout.bounds(slot));
        let wins = match self.first {
            Some((first, least)) if distance == least => precedence(slot) < precedence(first),
            Some((_, least)) => distance < least,
            None => distance <= self.ray.max_distance,
        };
        if wins && distance >= 0.0 {
            self.first = Some((slot, distance));
            // A sweep must see the ties too: its normal depends on which box wins.
            self.bound = bound_for(distance) - i32::from(!self.ray.is_sweep());
        }
    }
}

impl<S: Simd> Probe<S> for Cast<'_, '_> {
    #[inline(always)]
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> i32x16<S> {
        ray_distances(self.ray, boxes)
    }

    #[inline(always)]
    fn bound(&self) -> i32 {
        self.bound
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        let slots = node.slots(lane);
        let mut halves = ray_offer(simd, self.ray, view, slots.clone()).distances;
        // The nearer of each lane's two items stands for the lane.
        loop {
            let [low, high] = halves;
            let mut nearer = low.min(high);
            let Some(lane) = take_least(&mut nearer, self.bound) else {
                break;
            };
            let half = usize::from(high[lane] < low[lane]);
            let to_box = f32::from_bits(std::mem::replace(&mut halves[half][lane], MISS) as u32);
            self.try_item(view, slots.start + (half * LANES + lane) as u32, to_box);
        }
    }
}
