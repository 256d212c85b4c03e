//! Ray casts, as probes for the closest-first walk.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};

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
        let (slot, distance) = best.found()?;
        // Exactly on an edge, another box may have a better claim.
        let bounds = view.layout.columns.bounds(slot).corners();
        if ray.without_sweep().precedence(&bounds) == 0.0 {
            return Some((slot, distance.get()));
        }
    }
    let mut probe = Cast {
        ray,
        exact,
        bound: Distance::admitting(ray.max_distance),
        first: None,
        has_ties: false,
    };
    dispatch!(view.layout.level, simd => search(simd, view, start, &mut probe));
    probe.first.map(|first| (first.slot, first.distance))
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

/// Any cast. Of the items at the least distance, it finds the first by [`Ray::precedence`].
struct Cast<'a, 'e> {
    ray: &'a Ray,
    exact: Option<Exact<'e>>,
    bound: Distance,
    first: Option<Rank>,
    /// Whether any box has been met at the very distance of the first item.
    has_ties: bool,
}

#[derive(Clone, Copy)]
struct Rank {
    slot: u32,
    distance: f32,
    precedence: f32,
}

impl Cast<'_, '_> {
    /// Returns whether the item is the first so far.
    fn try_item(&mut self, view: View<'_>, slot: u32, to_box: f32) -> bool {
        let distance = match &mut self.exact {
            Some(exact) => exact(slot, to_box).unwrap_or(f32::NAN),
            None => to_box,
        };
        let limit = self
            .first
            .map_or(self.ray.max_distance, |first| first.distance);
        if !(0.0..=limit).contains(&distance) {
            return false;
        }
        let precedence = (self.ray).precedence(&view.layout.columns.bounds(slot).corners());
        if (self.first).is_some_and(|first| distance == limit && precedence >= first.precedence) {
            return false;
        }
        self.first = Some(Rank {
            slot,
            distance,
            precedence,
        });
        self.bound = Distance::of(distance);
        if precedence > 0.0 {
            self.bound = self.bound.next();
        }
        true
    }
}

/// The boxes that could hold a better item than `first`. Without this, a pile of equal boxes would
/// be searched to the last. It is seldom needed, so its callers share one copy.
#[inline(never)]
fn outranking<S: Simd>(ray: &Ray, boxes: &Boxes<f32x16<S>>, first: Rank) -> mask32x16<S> {
    boxes.min[0].simd.vectorize(
        #[inline(always)]
        || {
            ray.enters(boxes).0.simd_lt(first.distance)
                | ray.precedence(boxes).simd_lt(first.precedence)
        },
    )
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
    fn narrow(&self, node: &Node, lanes: mask32x16<S>) -> Option<mask32x16<S>> {
        let first = self.first.filter(|_| self.has_ties && lanes.any_true())?;
        Some(outranking(self.ray, &node.boxes(lanes.token()), first))
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        let slots = node.slots(lane);
        let mut halves = along_leaf(simd, self.ray, view, slots.clone()).halves;
        let mut is_new_first = true;
        loop {
            if let Some(first) = self.first.filter(|_| is_new_first) {
                let ([low, high], least) = (halves, Distance::of(first.distance));
                let tied = low
                    .except(low.below(least))
                    .min(high.except(high.below(least)));
                if tied.below(self.bound).any_true() {
                    self.has_ties = true;
                    let blocks =
                        Items::<true>::new(view.layout, view.mask).leaf(simd, slots.clone());
                    for (half, block) in halves.iter_mut().zip(&blocks) {
                        *half = half.only(outranking(self.ray, &block.boxes, first));
                    }
                }
            }
            // The nearer of each lane's two items stands for the lane.
            let [low, high] = halves;
            let Some(lane) = low.min(high).take_first(self.bound) else {
                break;
            };
            let both = [low.store().get(lane), high.store().get(lane)];
            let half = usize::from(both[1] < both[0]);
            halves[half] = halves[half].except(counting_from(simd, 0).simd_eq(lane as u32));
            let slot = slots.start + (half * LANES + lane) as u32;
            is_new_first = self.try_item(view, slot, both[half].get());
        }
    }
}
