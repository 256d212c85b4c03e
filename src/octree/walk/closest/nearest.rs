//! Single nearest queries, as a probe for the closest-first walk.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};
use glam::Vec3A;

use super::best::{Best, Few, LeafDistances, Many, One};
use super::distance::{Distance, Distances, Found, StoredDistances};
use super::{Probe, Size, search};
use crate::octree::blocks::Items;
use crate::octree::node::{NONE, Node};
use crate::octree::seams::Seams;
use crate::octree::walk::lens::Lens;
use crate::octree::walk::{Accept, View, run_kernel};
use crate::shape::{Aabb, Boxes, Rounded, distance_squared, squared_limit};
use crate::simd::{LANES, ones};

/// The most items that a search keeps without allocating.
const INLINE: usize = 2 * LANES;

/// A search for the items nearest to a point, or in a pass, to any item.
#[derive(Clone, Copy)]
pub(in crate::octree) struct NearestQuery<'a> {
    pub view: View<'a>,
    /// The corners. As `Vec3A`s they are written whole: a wide read of narrow writes would stall.
    pub from: [Vec3A; 2],
    pub radius: f32,
    pub range: f32,
    pub accept: Accept<'a>,
    /// A slot to leave out, or `NONE`.
    pub except: u32,
}

/// The answer to a k-nearest query, nearest first.
#[derive(Clone)]
pub(in crate::octree) struct Ranking {
    len: usize,
    distances: [StoredDistances; INLINE / LANES],
    slots: [[u32; LANES]; INLINE / LANES],
    /// In place of the arrays when k is larger.
    many: Vec<Found>,
}

impl Ranking {
    #[inline]
    pub fn new() -> Self {
        Self {
            len: 0,
            distances: Default::default(),
            slots: Default::default(),
            many: Vec::new(),
        }
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self, best: &Few<N>, bound: Distance) {
        self.distances[..N].copy_from_slice(&best.distances);
        self.slots[..N].copy_from_slice(&best.slots);
        let found = best.distances.iter().map(|some| some.count_below(bound));
        self.len = found.sum::<usize>().min(best.k);
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The slot and the distance of the item with this rank.
    #[inline]
    pub fn get(&self, rank: usize) -> (u32, f32) {
        let (slot, squared) = match self.many.get(rank) {
            Some(found) => (found.slot(), found.distance()),
            None => (
                self.slots.as_flattened()[rank],
                self.distances[rank / LANES].get(rank),
            ),
        };
        (slot, squared.get().sqrt())
    }
}

impl NearestQuery<'_> {
    pub fn nearest(&self) -> Option<(u32, f32)> {
        let bound = self.bound()?;
        let (slot, squared) = self.run(|| One::new(bound)).found()?;
        Some((slot, squared.get().sqrt()))
    }

    pub fn k_nearest(&self, k: usize, ranking: &mut Ranking) {
        ranking.len = 0;
        let Some(bound) = self.bound() else { return };
        match k.min(self.view.layout.len) {
            0 => (),
            1 => {
                if let Some((slot, squared)) = self.run(|| One::new(bound)).found() {
                    ranking.distances[0].set(0, squared);
                    (ranking.slots[0][0], ranking.len) = (slot, 1);
                }
            }
            k @ ..=LANES => ranking.take(&self.run(|| Few::<1>::new(k, bound)), bound),
            k @ ..=INLINE => ranking.take(&self.run(|| Few::<2>::new(k, bound)), bound),
            k => {
                ranking.many = self.run(|| Many::new(k, bound)).into_sorted();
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
    fn bound(&self) -> Option<Distance> {
        let possible = self.view.layout.len > 0 && self.from[0].cmple(self.from[1]).all();
        possible.then(|| Distance::admitting(squared_limit(self.range)))
    }

    #[inline(always)]
    fn shape(&self) -> Rounded {
        let ([min, max], radius) = (self.from.map(Into::into), self.radius);
        let core = Aabb { min, max };
        Rounded { core, radius }
    }

    #[inline(always)]
    fn run<B: Best>(&self, start: impl Fn() -> B) -> B {
        if self.view.layout.is_plain() && self.radius == 0.0 {
            self.run_plain(start())
        } else {
            self.run_any(&start)
        }
    }

    /// Allows for the seams that are close by, and searches again if another turns out to matter.
    #[inline(never)]
    fn run_any<B: Best>(&self, start: &dyn Fn() -> B) -> B {
        let (layout, bounds) = (self.view.layout, self.shape().bounds());
        let Some(wrap) = &layout.wrap else {
            return self.run_through(None, start());
        };
        let share = if B::SPANS_LEAVES {
            1.0 / 32.0
        } else {
            1.0 / 80.0
        };
        let likely = (wrap.seams.period * share).min(Vec3A::splat(self.range));
        let seams = wrap.seams_in(Some(bounds.grown(likely.into())));
        let best = if seams.is_some() || self.radius > 0.0 || layout.columns.has_radii() {
            self.run_through(seams, start())
        } else {
            self.run_plain(start())
        };
        match wrap.seams_in(best.bound().reach(bounds)) {
            Some(needed) if !needed.is_among(seams) => self.run_through(Some(needed), start()),
            _ => best,
        }
    }

    #[inline(never)]
    fn run_through<B: Best>(&self, seams: Option<Seams>, best: B) -> B {
        let (lens, bounds) = (
            Lens::new(self.view.layout, seams, self.shape()),
            self.shape().bounds(),
        );
        let among_balls = seams.is_none() && self.is_simple();
        run_kernel!([self.view.layout], points if B::COMMON && among_balls, |simd, GENERAL| {
            let lens = if GENERAL { lens } else { lens.without_seams() };
            let plain = Nearest::<B, GENERAL> { query: self, best };
            let mut probe = NearestThrough { plain, lens, bounds };
            search(simd, self.view, Some(self.from[0].into()), &mut probe);
            probe.plain.best
        })
    }

    /// Whether it is from a point, and leaves nothing out.
    #[inline(always)]
    fn is_simple(&self) -> bool {
        self.accept.is_none()
            && self.except == NONE
            && self.from[0] == self.from[1]
            && self.radius == 0.0
    }

    #[inline(always)]
    fn run_plain<B: Best>(&self, best: B) -> B {
        run_kernel!([self.view.layout], points if B::COMMON && self.is_simple(), |simd, GENERAL| {
            let mut probe = Nearest::<B, GENERAL> { query: self, best };
            search(simd, self.view, Some(self.from[0].into()), &mut probe);
            probe.best
        })
    }
}

/// `GENERAL` is false for the usual query: from a point, among points, with no filter.
struct Nearest<'a, B, const GENERAL: bool> {
    query: &'a NearestQuery<'a>,
    best: B,
}

impl<S: Simd, B: Best, const GENERAL: bool> Probe<S> for Nearest<'_, B, GENERAL> {
    const SIZE: Size = if B::COMMON { Size::Small } else { Size::Medium };
    const LOOKS_AHEAD: bool = B::SPANS_LEAVES;
    const IS_COMMON: bool = B::COMMON;

    #[inline(always)]
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
        let from = self.query.corners().splat(boxes.min[0]);
        Distances::of(if GENERAL {
            boxes.gap_squared(&from)
        } else {
            boxes.gap_squared_to(from.min)
        })
    }

    #[inline(always)]
    fn bound(&self) -> Distance {
        self.best.bound()
    }

    #[inline(always)]
    fn reach(&self) -> Option<Aabb> {
        self.best.bound().reach(self.query.shape().core)
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        self.scan_through(simd, view, node.slots(lane), None);
    }
}

impl<B: Best, const GENERAL: bool> Nearest<'_, B, GENERAL> {
    #[inline(always)]
    fn scan_through<S: Simd>(
        &mut self,
        simd: S,
        view: View<'_>,
        slots: Range<u32>,
        lens: Option<&Lens>,
    ) {
        let mut leaf = LeafDistances {
            first_slot: slots.start,
            halves: [Distances::splat(simd, Distance::MISS); 2],
        };
        let blocks = Items::<GENERAL>::new(view.layout, view.mask).leaf(simd, slots.clone());
        for (block, half) in blocks.iter().zip(&mut leaf.halves) {
            let (from, mut cores) = (self.query.corners().splat(block.radii), block.boxes);
            if let Some(lens) = lens {
                cores = lens.cores(&cores);
            }
            let (mut squared, live) = if GENERAL {
                (
                    cores.gap_squared(&from),
                    block.live & block.slots.simd_ne(self.query.except),
                )
            } else {
                (distance_squared(cores.min, from.min), block.live)
            };
            if let Some(lens) = lens {
                squared = lens.squared_gap(squared, block.radii + self.query.radius);
            }
            *half = Distances::of(squared).only(live);
        }
        if GENERAL && let Some(accept) = self.query.accept {
            let mut accepted = 0;
            for item in ones(leaf.below(self.best.bound())) {
                accepted |= u64::from(accept(slots.start + item as u32)) << item;
            }
            for (number, half) in leaf.halves.iter_mut().enumerate() {
                *half = half.only(mask32x16::from_bitmask(simd, accepted >> (number * LANES)));
            }
        }
        self.best.add(simd, &leaf);
    }
}

/// The same search, through a lens. `GENERAL` is then false among balls, clear of any seam.
struct NearestThrough<'a, B, const GENERAL: bool> {
    plain: Nearest<'a, B, GENERAL>,
    lens: Lens,
    bounds: Aabb,
}

impl<S: Simd, B: Best, const GENERAL: bool> Probe<S> for NearestThrough<'_, B, GENERAL> {
    const SIZE: Size = Size::large(!GENERAL);
    const LOOKS_AHEAD: bool = B::SPANS_LEAVES;

    #[inline(always)]
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
        let (nodes, from) = (
            self.lens.nodes(boxes),
            self.bounds.corners().splat(boxes.min[0]),
        );
        let squared = if GENERAL {
            nodes.gap_squared(&from)
        } else {
            nodes.gap_squared_to(from.min)
        };
        Distances::of(self.lens.least_squared(squared, &nodes))
    }

    #[inline(always)]
    fn bound(&self) -> Distance {
        self.plain.best.bound()
    }

    #[inline(always)]
    fn reach(&self) -> Option<Aabb> {
        let is_stored = self.lens.seams.is_none() && self.plain.query.radius == 0.0;
        self.plain
            .best
            .bound()
            .reach(self.bounds)
            .filter(|_| is_stored)
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        (self.plain).scan_through(simd, view, node.slots(lane), Some(&self.lens));
    }
}
