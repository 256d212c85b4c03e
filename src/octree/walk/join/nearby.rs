//! The leaves near some subjects.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::surroundings::Surroundings;
use super::vicinity::Vicinity;
use crate::octree::node::{FANOUT, LEAF};
use crate::octree::walk::batch::{Sides, Subjects};
use crate::octree::walk::region::{Runs, Walk};
use crate::shape::squared_limit;
use crate::simd::{apart, apart_if, is_rare};

/// Subjects that are near more leaves than this are split, if that could help.
const CROWDED: usize = 128;
/// The same for items that have changed since the rebuild, which usually lie far apart.
const CROWDED_IF_CHANGED: usize = 40;

/// Fewer subjects than this in a leaf are not worth a list of the leaves around its siblings.
const WORTH_SHARING: usize = 6;

/// Which others a search is for.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    /// Near or not.
    pub everything: bool,
    /// Only those in later slots than this.
    pub after: Option<u32>,
}

/// A stack of the subject numbers at which parts end. A leaf can be halved only so many times.
#[derive(Clone, Default)]
struct Ends {
    ends: [u8; LEAF.ilog2() as usize + 1],
    len: usize,
}

impl Ends {
    #[inline(always)]
    fn push(&mut self, end: usize) {
        self.ends[self.len] = end as u8;
        self.len += 1;
    }

    #[inline(always)]
    fn pop(&mut self) -> usize {
        self.len -= 1;
        self.ends[self.len].into()
    }
}

/// Goes through the subjects of one leaf, usually all at once, and finds the leaves near them.
#[derive(Clone)]
pub(super) struct Nearby {
    /// Where the parts still to come end, the next on top.
    parts: Ends,
    walk: Walk,
    surroundings: Surroundings,
    leaves: Runs<Vec<u32>>,
    len: usize,
    /// The largest squared distance that they were found for.
    limit: f32,
}

impl Nearby {
    pub fn new() -> Self {
        Self {
            parts: Ends::default(),
            walk: Walk::new(),
            surroundings: Surroundings::new(),
            leaves: Runs::default(),
            len: 0,
            limit: 0.0,
        }
    }

    /// Readies the list of the leaves around the subjects' node, and returns whether it can serve
    /// them. That depends only on the subjects, and so does the order of their leaves.
    #[inline(always)]
    pub fn share<S: Simd, const LENS: bool>(
        &mut self,
        simd: S,
        subjects: &Subjects,
        sides: Sides<'_>,
        later_only: bool,
    ) -> bool {
        let (least, radius) = subjects.radius_range(simd, 0..subjects.len);
        let is_likely = least == radius
            && subjects.len >= WORTH_SHARING
            && subjects.masks.is_none()
            && subjects.slots[0] < sides.subjects.first_changed();
        self.limit = finite_limit(radius);
        let around = (subjects.parent, self.limit);
        is_likely
            && (self.surroundings).find::<S, LENS>(simd, &mut self.walk, sides, around, later_only)
    }

    /// That of some of the subjects whose leaves were last found or shared.
    #[inline(always)]
    pub fn vicinity<S: Simd, const BOXES: bool, const LENS: bool>(
        &self,
        simd: S,
        subjects: &Subjects,
        sides: Sides<'_>,
        some: Range<usize>,
    ) -> Vicinity<LENS> {
        apart_if!(LENS || is_rare::<S>(), simd, {
            let shape = subjects.shape::<S, BOXES, LENS>(simd, sides.subjects, some);
            Vicinity::new(sides.others.layout, shape, self.limit)
        })
    }

    /// After [`share`](Self::share), lists the leaves near some of those subjects.
    #[inline(always)]
    pub fn pick<S: Simd, const LENS: bool>(
        &mut self,
        simd: S,
        near: Vicinity<LENS>,
        after: Option<u32>,
    ) {
        self.len = apart(
            simd,
            #[inline(always)]
            || (self.surroundings).pick(simd, (near, after), &mut self.leaves),
        );
    }

    /// Lists the leaves near the subjects from `first` on. Returns where those subjects end, and
    /// the region that they reach.
    #[inline(always)]
    pub fn find<S: Simd, const BOXES: bool, const LENS: bool>(
        &mut self,
        simd: S,
        subjects: &Subjects,
        sides: Sides<'_>,
        first: usize,
        scope: Scope,
    ) -> (usize, Vicinity<LENS>) {
        if first == 0
            && !scope.everything
            && self.share::<S, LENS>(simd, subjects, sides, scope.after.is_some())
        {
            let near = self.vicinity::<S, BOXES, LENS>(simd, subjects, sides, 0..subjects.len);
            self.pick(simd, near, scope.after.map(|slot| slot + 1));
            return (subjects.len, near);
        }
        self.walk(simd, subjects, sides, first, scope)
    }

    /// [`find`](Self::find), by a walk of their own.
    #[inline(always)]
    pub fn walk<S: Simd, const LENS: bool>(
        &mut self,
        simd: S,
        subjects: &Subjects,
        sides: Sides<'_>,
        first: usize,
        Scope { everything, after }: Scope,
    ) -> (usize, Vicinity<LENS>) {
        apart(
            simd,
            #[inline(always)]
            || {
                let after = after.map(|slot| slot + 1);
                if first == 0 {
                    self.parts = Ends::default();
                    self.parts.push(subjects.len);
                }
                let has_changed = subjects.slots[first] >= sides.subjects.first_changed();
                let crowded = if has_changed {
                    CROWDED_IF_CHANGED
                } else {
                    CROWDED
                };
                'part: loop {
                    let end = self.parts.pop();
                    let (least, radius) = subjects.radius_range(simd, first..end);
                    self.limit = if everything {
                        f32::MAX
                    } else {
                        finite_limit(radius)
                    };
                    let near = self.vicinity::<S, true, LENS>(simd, subjects, sides, first..end);
                    // Splitting helps if the subjects are far apart, or one has a much longer radius.
                    let loose = end - first > 1
                        && near.near.bounds.size().max_element() + radius > 2.0 * least;

                    self.walk.enter(simd, sides.others.layout, near.entry());
                    let mut len = 0;
                    while !self.walk.is_done() {
                        let room = self.leaves.room(len..len + 4 * FANOUT);
                        len += self.walk.advance(simd, sides.others, (near, after), room);
                        if loose && len > crowded {
                            self.parts.push(end);
                            self.parts.push(first.midpoint(end));
                            continue 'part;
                        }
                    }
                    self.len = len;
                    return (end, near);
                }
            },
        )
    }

    /// The leaves that were last found.
    #[inline(always)]
    pub fn leaves(&self) -> impl ExactSizeIterator<Item = Range<u32>> + Clone {
        self.leaves.leaves(self.len)
    }
}

/// Stored items are a finite distance apart, so this admits them all and no padding.
#[inline(always)]
pub(in crate::octree) fn finite_limit(radius: f32) -> f32 {
    squared_limit(radius).min(f32::MAX)
}
