//! Finds the [`Groups`] of one leaf's subjects.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

use super::candidates::Candidates;
use super::groups::Groups;
use super::nearby::{Scope, finite_limit};
use crate::memory::grow;
use crate::octree::blocks::Items;
use crate::octree::node::LEAF;
use crate::octree::walk::batch::{Sides, Subjects};
use crate::octree::walk::region::{Near, Test};
use crate::octree::walk::run_kernel;
use crate::shape::{Boxes, distance_squared};
use crate::simd::{LANES, append, dispatch};

/// The buffers of a search.
pub(in crate::octree) struct GroupSearch {
    candidates: Candidates,
    /// For each candidate, a bit for each subject that reaches it.
    reached: Vec<[u32; LANES]>,
    /// Each subject's largest squared distance in range, and the radii that those are for.
    limits: [f32; LEAF],
    radii: [f32; LEAF],
}

impl GroupSearch {
    pub fn new() -> Self {
        Self {
            candidates: Candidates::new(),
            reached: Vec::new(),
            limits: [-1.0; LEAF],
            radii: [-1.0; LEAF],
        }
    }

    /// Adds groups for all of `subjects`.
    pub fn add(&mut self, groups: &mut Groups, subjects: &Subjects, sides: Sides<'_>) {
        let pairs = self.radii.iter().zip(&subjects.radii);
        if pairs.fold(false, |differ, (old, new)| differ | (old != new)) {
            self.radii = subjects.radii;
            self.limits = self.radii.map(finite_limit);
        }
        let mut first = 0;
        while first < subjects.len {
            let part = first
                ..self
                    .candidates
                    .find(subjects, first, sides, Scope::default());
            first = part.end;
            if let Some(limit) = groups.limit {
                dispatch!(sides.others.layout.level, simd => {
                    self.list_near(simd, subjects, part, (sides, limit), groups)
                });
                continue;
            }
            run_kernel!([sides.others.layout, sides.subjects], |simd, BOXES| {
                self.mark::<_, BOXES>(simd, subjects, part.clone(), sides);
                self.list::<_, BOXES>(simd, &subjects.slots[part], sides, groups);
            })
        }
    }

    /// Splits the subjects into groups, and lists for each the candidates near its box.
    #[inline(always)]
    fn list_near<S: Simd>(
        &self,
        simd: S,
        subjects: &Subjects,
        part: Range<usize>,
        (sides, limit): (Sides<'_>, f32),
        groups: &mut Groups,
    ) {
        let (candidates, all) = (
            self.candidates.columns::<false>(),
            mask32x16::splat(simd, true),
        );
        for group in split::<S>(part) {
            let bounds = subjects.bounds::<S, false>(simd, sides.subjects, group.clone());
            let most = candidates.len() * LANES;
            groups.push(
                sides,
                &subjects.slots[group],
                most,
                #[inline(always)]
                |slots, _| {
                    let mut len = 0;
                    for vector in 0..candidates.len() {
                        let near =
                            Near { bounds, limit }.holds(&candidates.boxes(simd, vector), all);
                        len = append(slots, len, candidates.slots(simd, vector), near);
                    }
                    len
                },
            );
        }
    }

    /// Tests every candidate against every subject in `part`.
    #[inline(always)]
    fn mark<S: Simd, const BOXES: bool>(
        &mut self,
        simd: S,
        subjects: &Subjects,
        part: Range<usize>,
        sides: Sides<'_>,
    ) {
        let (slots, limits) = (&subjects.slots[part.clone()], &self.limits[part]);
        let (first, span) = (slots[0], slots[slots.len() - 1] - slots[0]);
        let corners = Corners::new(Items::<BOXES>::new(sides.subjects, None), slots);
        let candidates = self.candidates.columns::<BOXES>();
        grow(&mut self.reached, candidates.len());
        for (vector, out) in self.reached[..candidates.len()].iter_mut().enumerate() {
            let boxes = candidates.boxes(simd, vector);
            let (mut reached, mut bit) = (u32x16::splat(simd, 0), u32x16::splat(simd, 1));
            for (subject, &limit) in (0..LEAF).zip(limits) {
                let me = corners.get(subject).splat(boxes.min[0]);
                let squared = if BOXES {
                    boxes.gap_squared(&me)
                } else {
                    distance_squared(boxes.min, me.min)
                };
                reached |= squared.simd_le(limit).select(bit, u32x16::splat(simd, 0));
                bit += bit;
            }

            let others = candidates.slots(simd, vector);
            if sides.are_one_tree() && (others - first).simd_le(span).any_true() {
                // No item is its own neighbour.
                let mut bit = u32x16::splat(simd, 1);
                for &slot in slots {
                    reached &= !others.simd_eq(slot).select(bit, u32x16::splat(simd, 0));
                    bit += bit;
                }
            }
            *out = reached.into();
        }
    }

    /// Splits the subjects into groups, and lists for each the candidates that it reaches.
    #[inline(always)]
    fn list<S: Simd, const BOXES: bool>(
        &self,
        simd: S,
        subjects: &[u32],
        sides: Sides<'_>,
        groups: &mut Groups,
    ) {
        let candidates = self.candidates.columns::<BOXES>();
        for group in split::<S>(0..subjects.len()) {
            let (first, count) = (group.start, group.len());
            let most = candidates.len() * LANES;
            groups.push(
                sides,
                &subjects[group],
                most,
                #[inline(always)]
                |slots, masks| {
                    let mut len = 0;
                    for (vector, &reached) in self.reached[..candidates.len()].iter().enumerate() {
                        let lanes =
                            (u32x16::simd_from(simd, reached) >> first as u32) & ((1 << count) - 1);
                        append(slots, len, candidates.slots(simd, vector), lanes.simd_ne(0));
                        len = append(masks, len, lanes, lanes.simd_ne(0));
                    }
                    len
                },
            );
        }
    }
}

/// Cuts subjects into groups of equal size, which are tighter than full ones and a rest.
#[inline(always)]
fn split<S: Simd>(Range { mut start, end }: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    (1..(end - start).div_ceil(S::f32s::LEN) as u32 + 1)
        .rev()
        .map(move |left| {
            let first = start;
            start += ((end - first) as u32).div_ceil(left) as usize;
            first..start
        })
}

/// The subjects' lowest and highest corners, side by side.
struct Corners([[[f32; LEAF]; 3]; 2]);

impl Corners {
    #[inline(always)]
    fn new<const BOXES: bool>(items: Items<'_, BOXES>, slots: &[u32]) -> Self {
        let (mut corners, first) = ([[[0.0; LEAF]; 3]; 2], slots[0] as usize);
        let used = corners
            .iter_mut()
            .zip(items.corners())
            .take(1 + usize::from(BOXES));
        for (corner, columns) in used {
            for (values, column) in corner.iter_mut().zip(columns) {
                if slots[slots.len() - 1] as usize - first < slots.len() {
                    values.copy_from_slice(&column[first..first + LEAF]);
                } else {
                    super::groups::pick(column, slots, values);
                }
            }
        }
        Self(corners)
    }

    #[inline(always)]
    fn get(&self, subject: usize) -> Boxes<f32> {
        let [[x0, y0, z0], [x1, y1, z1]] = &self.0;
        Boxes {
            min: [x0[subject], y0[subject], z0[subject]],
            max: [x1[subject], y1[subject], z1[subject]],
        }
    }
}
