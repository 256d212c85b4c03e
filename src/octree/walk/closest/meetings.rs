//! The first few items along a ray.

use std::collections::{BTreeMap, BinaryHeap};

use super::best::Few;
use super::cast::{Meeting, raycast};
use super::distance::{Distance, Found};
use super::first_boxes::first_boxes;
use super::laps::stays_clear;
use crate::octree::walk::{Accept, View};
use crate::shape::Ray;
use crate::simd::LANES;

/// Items that a ray hits, first hit first. Each is there once, however many of its images are hit.
#[derive(Clone, Default)]
pub(in crate::octree) struct Meetings(Vec<Found>);

impl Meetings {
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The slot and the distance of the item with this rank.
    #[inline]
    pub fn get(&self, rank: usize) -> (u32, f32) {
        (self.0[rank].slot(), self.0[rank].distance().get())
    }

    /// Replaces the list with the first `k`.
    pub fn find(&mut self, view: View<'_>, ray: &Ray, k: usize, accept: Accept<'_>) {
        self.0.clear();
        self.0.reserve(k.min(view.layout.len).min(512) + 1);
        let is_simple = view.layout.is_plain() && accept.is_none() && !ray.is_sweep();
        if is_simple && k <= LANES && view.layout.len > 0 {
            let bound = Distance::admitting(ray.max_distance);
            let Few {
                distances: [distances],
                slots: [slots],
                ..
            } = first_boxes(view, ray, Few::new(k, bound));
            let count = distances.count_below(bound).min(k);
            return (self.0)
                .extend((0..count).map(|rank| Found::new(distances.get(rank), slots[rank])));
        }
        let mut best = BinaryHeap::from(std::mem::take(&mut self.0));
        let mut seen = (!stays_clear(view, ray)).then(BTreeMap::new);
        let mut keep = |Meeting { slot, distance, .. }| {
            let found = Found::new(Distance::of(distance), slot);
            accept.is_none_or(|accept| accept(slot)).then_some(())?;
            if let Some(seen) = &mut seen {
                let earlier = *seen.entry(slot).or_insert(Found::new(Distance::MISS, slot));
                (found < earlier).then(|| seen.insert(slot, found))?;
                if earlier.distance() != Distance::MISS {
                    best.retain(|&kept| kept != earlier);
                }
            }
            best.push(found);
            if best.len() > k {
                best.pop();
            }
            // Once there are `k`, the farthest is given as the answer, and the ray ends there.
            let farthest = best.peek().filter(|_| best.len() == k)?;
            Some(farthest.distance().get())
        };
        raycast(view, ray, Some(&mut keep));
        self.0 = best.into_vec();
        self.0.sort_unstable();
    }
}
