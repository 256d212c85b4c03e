//! Finds the [`Groups`] of one leaf's subjects.
//!
//! For up to 16 subjects at a time, it lists the candidates near their box, marks which subjects
//! reach each candidate, and keeps those with a mark.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};

use super::flat::levelled;
use super::groups::{Groups, Others};
use super::nearby::{Nearby, Scope, finite_limit};
use super::sifted::Sifted;
use crate::memory::grow;
use crate::octree::blocks::Items;
use crate::octree::node::LEAF;
use crate::octree::walk::batch::{Sides, Subjects, are_adjacent};
use crate::octree::walk::lens::Lens;
use crate::octree::walk::run_pass;
use crate::shape::{Boxes, distance_squared, squared_between};
use crate::simd::{LANES, apart, append, bits, counting_from, load};

/// The buffers of a search.
pub(in crate::octree) struct GroupSearch {
    nearby: Nearby,
    sifted: Sifted,
    /// The candidates' slots, and for each a bit for each subject that reaches it.
    candidates: Vec<u32>,
    reached: Vec<u32>,
    /// The subjects' radii, and each one's largest squared distance in range.
    radii: [f32; LEAF],
    limits: [f32; LEAF + LANES],
}

impl GroupSearch {
    pub fn new() -> Self {
        Self {
            nearby: Nearby::new(),
            sifted: Sifted::default(),
            candidates: Vec::new(),
            reached: Vec::new(),
            radii: [-1.0; LEAF],
            limits: [-1.0; LEAF + LANES],
        }
    }

    /// Adds groups for all of `subjects`.
    pub fn add(&mut self, groups: &mut Groups, subjects: &Subjects, sides: Sides<'_>) {
        let pairs = self.radii.iter().zip(&subjects.radii);
        if pairs.fold(false, |differ, (old, new)| differ | (old != new)) {
            self.radii = subjects.radii;
            self.limits[..LEAF].copy_from_slice(&self.radii.map(finite_limit));
        }
        if subjects.len > 0 {
            run_pass!(sides, |simd, BOXES, LENS| {
                self.add_at::<_, BOXES, LENS>(simd, groups, subjects, sides)
            })
        }
    }

    #[inline(always)]
    fn add_at<S: Simd, const BOXES: bool, const LENS: bool>(
        &mut self,
        simd: S,
        groups: &mut Groups,
        subjects: &Subjects,
        sides: Sides<'_>,
    ) {
        let (shared, mut first) = (
            self.nearby.share::<S, LENS>(simd, subjects, sides, false),
            0,
        );
        while first < subjects.len {
            let others = subjects.narrow(sides.others, first..subjects.len);
            let sides = Sides { others, ..sides };
            let end = if shared {
                subjects.len
            } else {
                let scope = Scope::default();
                (self.nearby)
                    .walk::<S, LENS>(simd, subjects, sides, first, scope)
                    .0
            };
            for mut some in split(std::mem::replace(&mut first, end)..end, LANES) {
                let whole =
                    (self.nearby).vicinity::<S, BOXES, LENS>(simd, subjects, sides, some.clone());
                if shared {
                    self.nearby.pick(simd, whole, None);
                }
                let mut whole = Some(whole);
                loop {
                    let (end, vicinity) = (self.sifted).sift_most::<S, BOXES, LENS>(
                        simd,
                        sides,
                        &self.nearby,
                        (subjects, some.clone()),
                        (whole.take(), None),
                    );
                    let lens = LENS.then_some(&vicinity.lens);
                    self.add_sifted::<S, BOXES>(
                        simd,
                        groups,
                        (subjects, some.start..end),
                        sides,
                        lens,
                    );
                    some.start = end;
                    if !LENS || some.is_empty() {
                        break;
                    }
                }
            }
        }
    }

    /// Adds groups for `some` subjects, whose leaves have been sifted.
    #[inline(always)]
    fn add_sifted<S: Simd, const BOXES: bool>(
        &mut self,
        simd: S,
        groups: &mut Groups,
        (subjects, some): (&Subjects, Range<usize>),
        sides: Sides<'_>,
        lens: Option<&Lens>,
    ) {
        let (slots, leaves) = (&subjects.slots[some.clone()], self.nearby.leaves());
        let most = leaves.len() * LEAF + LANES;
        let sifted = self.sifted.lanes(simd, leaves);
        let others = Others {
            has_masks: BOXES || S::f32s::LEN != LANES || groups.limit.is_none(),
            images: lens.and_then(|lens| Some((lens.seams.as_ref()?, lens.anchor))),
        };
        if !others.has_masks {
            return groups.push(
                sides,
                (slots, others),
                most,
                #[inline(always)]
                |out, _| list(simd, sifted, out),
            );
        }
        grow(&mut self.candidates, most);
        let len = list(simd, sifted, &mut self.candidates);
        let limits = load(simd, &self.limits, some.start);
        self.mark::<S, BOXES>(simd, (slots, limits), (sides, lens), len);
        self.keep_others(simd, (slots, others), sides, len, groups);
    }

    /// Tests the first `len` candidates against some subjects, which are in the lanes.
    #[inline(always)]
    fn mark<S: Simd, const BOXES: bool>(
        &mut self,
        simd: S,
        (subjects, limits): (&[u32], f32x16<S>),
        (sides, lens): (Sides<'_>, Option<&Lens>),
        len: usize,
    ) {
        let mut radii = [0.0; LANES];
        if lens.is_some() && sides.subjects.columns.has_radii() {
            super::groups::pick(&sides.subjects.columns.radii, subjects, &mut radii);
        }
        let radii = f32x16::simd_from(simd, radii);
        let mine = Items::<BOXES>::new(sides.subjects, None);
        let others = Items::<BOXES>::new(sides.others.layout, None);
        if !BOXES
            && lens.is_none()
            && let Some(flat) = self.sifted.flat(sides)
        {
            let (mine, others) = (
                levelled(in_lanes(simd, flat.items(mine), subjects)),
                flat.items(others),
            );
            return self.mark_by::<S, true>(
                (subjects.len(), limits),
                len,
                #[inline(always)]
                |slot| distance_squared(mine.min, levelled(others.bounds(slot).splat(limits)).min),
            );
        }
        let mine = in_lanes(simd, mine, subjects);
        match lens {
            None => self.mark_by::<S, true>(
                (subjects.len(), limits),
                len,
                #[inline(always)]
                |slot| squared_between::<_, BOXES>(&mine, &others.bounds(slot).splat(limits)),
            ),
            Some(lens) => self.mark_by::<S, false>(
                (subjects.len(), limits),
                len,
                #[inline(always)]
                |slot| {
                    let other = lens.cores(&others.bounds(slot).splat(limits));
                    lens.squared_gap(
                        squared_between::<_, BOXES>(&mine, &other),
                        radii + sides.others.layout.columns.radius(slot),
                    )
                },
            ),
        }
    }

    /// The same for `count` subjects, given their squared distances to a slot. With `IS_COMMON`, it
    /// has a copy of the loop that leaves out the last of four registers.
    #[inline(always)]
    fn mark_by<S: Simd, const IS_COMMON: bool>(
        &mut self,
        (count, limits): (usize, f32x16<S>),
        len: usize,
        squared: impl Fn(u32) -> f32x16<S>,
    ) {
        grow(&mut self.reached, len + LANES);
        let entries = self.candidates[..len].iter().zip(&mut self.reached);
        if const { IS_COMMON && S::f32s::LEN == 4 } && count <= 12 {
            let used = counting_from(limits.simd, 0).simd_lt(12);
            for (&slot, reached) in entries {
                *reached = bits(squared(slot).simd_le(limits) & used);
            }
        } else {
            for (&slot, reached) in entries {
                *reached = bits(squared(slot).simd_le(limits));
            }
        }
        self.reached[len..len + LANES].fill(0);
    }

    /// Makes groups of the subjects, with the marked candidates other than themselves.
    #[inline(always)]
    fn keep_others<S: Simd>(
        &mut self,
        simd: S,
        (subjects, others): (&[u32], Others<'_>),
        sides: Sides<'_>,
        len: usize,
        groups: &mut Groups,
    ) {
        apart(
            simd,
            #[inline(always)]
            || {
                if sides.are_one_tree() {
                    self.unmark_themselves(simd, subjects, len);
                }
                self.keep_marked(simd, (subjects, others), sides, len, groups);
            },
        )
    }

    /// No item is its own neighbour.
    #[inline(always)]
    fn unmark_themselves<S: Simd>(&mut self, simd: S, subjects: &[u32], len: usize) {
        let candidates = &self.candidates.as_chunks::<LANES>().0[..len.div_ceil(LANES)];
        let one = u32x16::splat(simd, 1);
        for (&slots, reached) in candidates
            .iter()
            .zip(self.reached.as_chunks_mut::<LANES>().0)
        {
            let slots = u32x16::simd_from(simd, slots);
            let mut own = u32x16::splat(simd, 0);
            if are_adjacent(subjects) {
                // Few vectors have any, and narrow registers cannot shift each lane on its own.
                if S::u32s::LEN < 8 && !(slots - subjects[0]).simd_lt(LANES as u32).any_true() {
                    continue;
                }
                own = one << (slots - subjects[0]).min(LANES as u32);
            } else {
                for (lane, &slot) in (0..LANES as u32).zip(subjects) {
                    own = slots.simd_eq(slot).select(one << lane, own);
                }
            }
            *reached = (u32x16::simd_from(simd, *reached) & !own).into();
        }
    }

    /// Makes groups of the subjects, each with the candidates that it reaches.
    #[inline(always)]
    fn keep_marked<S: Simd>(
        &self,
        simd: S,
        (subjects, others): (&[u32], Others<'_>),
        sides: Sides<'_>,
        len: usize,
        groups: &mut Groups,
    ) {
        let vectors = len.div_ceil(LANES);
        let candidates = &self.candidates.as_chunks::<LANES>().0[..vectors];
        let reached = &self.reached.as_chunks::<LANES>().0[..vectors];
        for group in split(0..subjects.len(), S::f32s::LEN) {
            let (first, count) = (group.start, group.len());
            groups.push(
                sides,
                (&subjects[group], others),
                vectors * LANES,
                #[inline(always)]
                |slots, masks| {
                    let mut len = 0;
                    for (&candidates, &reached) in candidates.iter().zip(reached) {
                        let lanes =
                            (u32x16::simd_from(simd, reached) >> first as u32) & ((1 << count) - 1);
                        append(
                            slots,
                            len,
                            u32x16::simd_from(simd, candidates),
                            lanes.simd_ne(0),
                        );
                        len = append(masks, len, lanes, lanes.simd_ne(0));
                    }
                    len
                },
            );
        }
    }
}

/// Writes the slots of the leaves' chosen lanes to `out`, and returns how many.
#[inline(always)]
fn list<S: Simd>(
    simd: S,
    leaves: impl Iterator<Item = (Range<u32>, [mask32x16<S>; 2])>,
    out: &mut [u32],
) -> usize {
    let mut len = 0;
    for (leaf, [low, high]) in leaves {
        let slots = counting_from(simd, leaf.start);
        len = append(out, len, slots, low);
        len = append(out, len, slots + LANES as u32, high);
    }
    len
}

/// Cuts subjects into equal parts of at most `most`, which are tighter than full ones and a rest.
#[inline(always)]
fn split(
    Range { mut start, end }: Range<usize>,
    most: usize,
) -> impl Iterator<Item = Range<usize>> {
    (1..(end - start).div_ceil(most) as u32 + 1)
        .rev()
        .map(move |left| {
            let first = start;
            start += ((end - first) as u32).div_ceil(left) as usize;
            first..start
        })
}

/// The boxes of some subjects, one in each lane. Spare lanes hold anything.
#[inline(always)]
fn in_lanes<S: Simd, const BOXES: bool>(
    simd: S,
    items: Items<'_, BOXES>,
    slots: &[u32],
) -> Boxes<f32x16<S>> {
    if are_adjacent(slots) {
        return items.leaf_boxes(simd, slots[0])[0];
    }
    let mut corners = [[[0.0; LANES]; 3]; 2];
    let columns = items.corners();
    let all = corners
        .as_flattened_mut()
        .iter_mut()
        .zip(columns.as_flattened());
    for (values, column) in all.take(if BOXES { 6 } else { 3 }) {
        super::groups::pick(column, slots, values);
    }
    Boxes::load(simd, &corners[0], &corners[1])
}
