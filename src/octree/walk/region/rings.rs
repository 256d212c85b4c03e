//! Finds what two spheres about one centre touch, as a word of bits for each leaf.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, mask32x16};
use glam::Vec3;

use super::runs::{Run, Runs};
use super::shapes::Through;
use super::{Test, Walk};
use crate::memory::grow;
use crate::octree::blocks::Items;
use crate::octree::node::{FANOUT, LEAF};
use crate::octree::walk::View;
use crate::octree::walk::lens::Lens;
use crate::prefetch::prefetch_run;
use crate::shape::{Aabb, Boxes, Region, Rounded, Sphere};
use crate::simd::{LANES, append, bits, counting_from, dispatch, ones};

/// The most leaves that wait to be scanned.
const FOUND: usize = 6 * FANOUT;

/// A leaf is asked for this many early.
const AHEAD: usize = 5;

/// One leaf, with a bit for each item that touches the outer sphere, and the same for the inner.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ring {
    pub first_slot: u32,
    pub outer: u32,
    pub inner: u32,
}

/// The leaves that a search has found, and buffers for the next.
#[derive(Default)]
pub(crate) struct Rings {
    leaves: Vec<Ring>,
    len: usize,
    /// That of the tree, once there has been a search.
    level: Option<Level>,
    slots: Vec<u32>,
}

/// A region that encloses nothing, so that the walk goes down to each leaf.
#[derive(Clone, Copy)]
struct ToLeaves<R>(R);

impl<R: Test> Test for ToLeaves<R> {
    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        self.0.touches(boxes, live)
    }
}

impl Rings {
    /// Searches within the outer of two `radii`.
    pub(in crate::octree) fn find(&mut self, view: View<'_>, center: Vec3, radii: [f32; 2]) {
        let (layout, wrap) = (view.layout, view.layout.wrap.as_ref());
        let center = wrap.map_or(center, |wrap| wrap.bring_point(center));
        let outer = Sphere::new(center, radii[0]);
        let limit = Sphere::new(center, radii[1]).limit;
        (self.len, self.level) = (0, Some(layout.level));
        if outer.limit < 0.0 {
            return;
        }
        let seams = wrap.and_then(|wrap| wrap.seams_in(outer.bounds()));
        let bounds = outer.bounds().filter(|_| seams.is_none());
        // The spheres are made from one, so that the compiler measures each distance once.
        let both = move || {
            let mut inner = outer;
            inner.limit = limit;
            [outer, inner]
        };
        if seams.is_none() && !layout.columns.has_boxes() && !layout.columns.has_radii() {
            dispatch!(layout.level, simd => self.find_at::<_, false>(simd, view, bounds, both()));
        } else {
            let lens = Lens::new(layout, seams, Rounded::sharp(Aabb::point(center)));
            dispatch!(layout.level, simd => {
                let [outer, inner] = both();
                self.find_at::<_, true>(simd, view, bounds, [Through(lens, outer), Through(lens, inner)])
            });
        }
    }

    #[inline(always)]
    fn find_at<S: Simd, const BOXES: bool>(
        &mut self,
        simd: S,
        view: View<'_>,
        bounds: Option<Aabb>,
        [outer, inner]: [impl Test; 2],
    ) {
        let (mut walk, mut runs, mut len) = (Walk::new(), Runs::<[u32; FOUND]>::new(), 0);
        walk.enter(simd, view.layout, bounds.filter(Aabb::is_valid));
        let items = Items::<BOXES>::new(view.layout, view.mask);
        while !walk.is_done() {
            let found = walk.advance(simd, view, (ToLeaves(outer), None), runs.room());
            grow(&mut self.leaves, len + found);
            let rings = &mut self.leaves[..];
            for run in 0..found {
                if run + AHEAD < found {
                    let (Run::Leaf(later) | Run::Enclosed(later)) = runs.get(run + AHEAD);
                    for column in items.corners()[0] {
                        prefetch_run(column, later.start as usize, LEAF + LANES);
                    }
                }
                let (Run::Leaf(slots) | Run::Enclosed(slots)) = runs.get(run);
                let mut ring = Ring {
                    first_slot: slots.start,
                    ..Ring::default()
                };
                for (half, block) in items.leaf(simd, slots).iter().enumerate() {
                    ring.outer |= bits(outer.matches::<S, BOXES>(block)) << (half * LANES);
                    ring.inner |= bits(inner.matches::<S, BOXES>(block)) << (half * LANES);
                }
                rings[len] = ring;
                len += usize::from(ring.outer != 0);
            }
        }
        self.len = len;
    }

    /// Drops the items whose slots fail `accept`.
    #[inline]
    pub(in crate::octree) fn retain(&mut self, accept: impl Fn(u32) -> bool) {
        for ring in &mut self.leaves[..self.len] {
            for bit in ones(ring.outer) {
                ring.outer ^= u32::from(!accept(ring.first_slot + bit as u32)) << bit;
            }
            ring.inner &= ring.outer;
        }
    }

    #[inline]
    pub fn leaves(&self) -> &[Ring] {
        &self.leaves[..self.len]
    }

    #[inline]
    pub fn has_more_than(&self, items: usize) -> bool {
        let counts = self.leaves().iter().map(|ring| ring.outer.count_ones());
        self.len * LEAF > items && counts.sum::<u32>() as usize > items
    }

    /// The slots of all the items, and how many of them, at the start, touch the inner sphere. It
    /// starts to load their `ids`.
    #[inline]
    pub fn slots<K>(&mut self, ids: &[K]) -> (&[u32], usize) {
        for ring in self.leaves() {
            prefetch_run(ids, ring.first_slot as usize, LEAF);
        }
        let [inner, all] = self.level.map_or([0; 2], |level| self.list_slots(level));
        (&self.slots[..all], inner)
    }

    fn list_slots(&mut self, level: Level) -> [usize; 2] {
        grow(&mut self.slots, self.len * LEAF + LANES);
        let (rings, slots) = (&self.leaves[..self.len], &mut self.slots[..]);
        dispatch!(level, simd => {
            let (mut ends, mut len) = ([0; 2], 0);
            for (end, flip) in ends.iter_mut().zip([0, u32::MAX]) {
                for ring in rings {
                    let word = ring.outer & (ring.inner ^ flip);
                    for first in [0, LANES as u32] {
                        let lanes = mask32x16::from_bitmask(simd, (word >> first).into());
                        len = append(slots, len, counting_from(simd, ring.first_slot + first), lanes);
                    }
                }
                *end = len;
            }
            ends
        })
    }
}
