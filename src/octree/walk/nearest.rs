//! Single nearest queries, as a probe for the closest-first walk.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, i32x16, mask32x16};
use glam::Vec3A;

use super::best::{Best, Few, INLINE, Many, Offer, One};
use super::closest::{MISS, Probe, bound_for, search};
use super::{Accept, View};
use crate::octree::blocks::Items;
use crate::octree::layout::{NONE, Node};
use crate::shape::{Boxes, distance_squared, squared_limit};
use crate::simd::{LANES, ones};

/// What a nearest query asks. `from` is a point, except in a pass over boxes.
#[derive(Clone, Copy)]
pub(in crate::octree) struct Question<'a> {
    pub view: View<'a>,
    /// Its corners, each written whole: a wide read of narrow writes would stall.
    pub from: [Vec3A; 2],
    pub range: f32,
    pub accept: Accept<'a>,
    /// A slot to leave out, or `NONE`.
    pub except: u32,
}

/// The answer to a k-nearest query, nearest first.
#[derive(Clone)]
pub(in crate::octree) struct Ranking {
    len: usize,
    distances: [i32; INLINE],
    slots: [u32; INLINE],
    /// In place of the arrays when k is larger: `distance << 32 | slot`.
    many: Vec<u64>,
}

impl Ranking {
    #[inline]
    pub fn new() -> Self {
        Self {
            len: 0,
            distances: [0; INLINE],
            slots: [0; INLINE],
            many: Vec::new(),
        }
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self, best: &Few<N>, bound: i32) {
        let (distances, slots) = (best.distances.as_flattened(), best.slots.as_flattened());
        self.distances[..N * LANES].copy_from_slice(distances);
        self.slots[..N * LANES].copy_from_slice(slots);
        self.len = distances
            .iter()
            .filter(|&&distance| distance < bound)
            .count()
            .min(best.k);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn get(&self, place: usize) -> (u32, f32) {
        match self.many.get(place) {
            Some(&item) => (item as u32, root((item >> 32) as i32)),
            None => (self.slots[place], root(self.distances[place])),
        }
    }
}

#[inline(always)]
fn root(squared: i32) -> f32 {
    f32::from_bits(squared as u32).sqrt()
}

impl Question<'_> {
    pub fn nearest(&self) -> Option<(u32, f32)> {
        let (distance, slot) = (self.bound()?, NONE);
        let best = self.run(One { distance, slot });
        (best.slot != NONE).then(|| (best.slot, root(best.distance)))
    }

    pub fn k_nearest(&self, k: usize, ranking: &mut Ranking) {
        ranking.len = 0;
        let Some(bound) = self.bound() else { return };
        match k.min(self.view.layout.len) {
            0 => (),
            1 => {
                let best = self.run(One {
                    distance: bound,
                    slot: NONE,
                });
                (ranking.distances[0], ranking.slots[0]) = (best.distance, best.slot);
                ranking.len = usize::from(best.slot != NONE);
            }
            k @ ..=LANES => ranking.take(&self.run(Few::<1>::new(k, bound)), bound),
            k @ ..=INLINE => ranking.take(&self.run(Few::<2>::new(k, bound)), bound),
            k => {
                let best = self.run(Many::new(k, bound));
                ranking.many = best.into_sorted();
                ranking.len = ranking.many.len();
            }
        }
    }

    #[inline(always)]
    fn corners(&self) -> Boxes<f32> {
        Boxes {
            min: self.from[0].into(),
            max: self.from[1].into(),
        }
    }

    /// `None` when nothing can match.
    #[inline(always)]
    fn bound(&self) -> Option<i32> {
        let possible = self.view.layout.len > 0 && self.from[0].cmple(self.from[1]).all();
        possible.then(|| bound_for(squared_limit(self.range)))
    }

    #[inline(always)]
    fn run<B: Best>(&self, best: B) -> B {
        let level = self.view.layout.level;
        let plain = self.accept.is_none() && self.except == NONE && self.from[0] == self.from[1];
        if B::COMMON && plain && !self.view.layout.has_boxes() {
            return dispatch!(level, simd => self.search::<_, B, false>(simd, best));
        }
        dispatch!(level, simd => self.search::<_, B, true>(simd, best))
    }

    #[inline(always)]
    fn search<S: Simd, B: Best, const GENERAL: bool>(&self, simd: S, best: B) -> B {
        let mut probe = Nearest::<B, GENERAL> {
            question: self,
            best,
        };
        search(simd, self.view, Some(self.from[0].into()), &mut probe);
        probe.best
    }
}

/// `GENERAL` is false for the usual question: from a point, among points, with no filter.
struct Nearest<'a, B, const GENERAL: bool> {
    question: &'a Question<'a>,
    best: B,
}

impl<S: Simd, B: Best, const GENERAL: bool> Probe<S> for Nearest<'_, B, GENERAL> {
    const LOOKS_AHEAD: bool = B::SPANS_LEAVES;

    #[inline(always)]
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> i32x16<S> {
        let from = self.question.corners().splat(boxes.min[0]);
        if GENERAL {
            boxes.gap_squared(&from)
        } else {
            boxes.gap_squared_to(from.min)
        }
        .bitcast()
    }

    #[inline(always)]
    fn bound(&self) -> i32 {
        self.best.bound()
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        let (slots, miss) = (node.slots(lane), i32x16::splat(simd, MISS));
        let mut offer = Offer {
            first_slot: slots.start,
            distances: [miss; 2],
        };
        let blocks = Items::<GENERAL>::new(view.layout, view.mask).leaf(simd, slots.clone());
        for (block, offered) in blocks.iter().zip(&mut offer.distances) {
            *offered = if GENERAL {
                let live = block.live & block.slots.simd_ne(self.question.except);
                live.select(self.distances(&block.boxes), miss)
            } else {
                let from = self.question.corners().splat(block.boxes.min[0]);
                block
                    .live
                    .select(distance_squared(block.boxes.min, from.min).bitcast(), miss)
            };
        }
        if GENERAL && let Some(accept) = self.question.accept {
            let mut accepted = 0;
            for item in ones(offer.below(self.best.bound())) {
                accepted |= u64::from(accept(slots.start + item as u32)) << item;
            }
            for (half, offered) in offer.distances.iter_mut().enumerate() {
                let accepted = mask32x16::from_bitmask(simd, accepted >> (half * LANES));
                *offered = accepted.select(*offered, miss);
            }
        }
        self.best.offer(simd, &offer);
    }
}
