//! The leaf-against-tree walk, for pairs and neighbourhoods.
//!
//! It walks the tree once for a leaf's worth of *subjects*, packs the items near their common box
//! into a buffer that fits L1, and tests each subject against that buffer.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, mask32x16, u32x16};
use glam::{Vec3, Vec3A};

use super::View;
use super::region::{Found, Near, Test, Walk};
use crate::octree::layout::{FANOUT, LEAF, Layout, NONE};
use crate::shape::{Aabb, Boxes, distance_squared, padded_radius, squared_limit};
use crate::simd::{LANES, append, load};

/// A batch ends once it has this many results, so that they are read while still in L1.
const BATCH: usize = 2048;
/// Subjects that are near more leaves than this are split, if that could help.
const CROWDED: usize = 128;

/// Up to a leaf's worth of items to search around, and the radius of each.
#[derive(Clone, Default)]
pub(in crate::octree) struct Subjects {
    pub len: usize,
    pub slots: [u32; LEAF],
    pub radii: [f32; LEAF],
}

impl Subjects {
    /// The box around those in `group`.
    #[inline(always)]
    pub(super) fn bounds(&self, layout: &Layout, group: Range<usize>) -> Aabb {
        let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        for &slot in &self.slots[group] {
            let bounds = layout.bounds(slot);
            (min, max) = (min.min(bounds.min.into()), max.max(bounds.max.into()));
        }
        let (min, max) = (min.into(), max.into());
        Aabb { min, max }
    }
}

/// Where the subjects are, and where to look.
#[derive(Clone, Copy)]
pub(in crate::octree) struct Sides<'a> {
    pub subjects: &'a Layout,
    pub others: View<'a>,
}

impl Sides<'_> {
    /// The slot among the others that is this subject itself, or `NONE`.
    #[inline(always)]
    pub fn itself(&self, subject: u32) -> u32 {
        if std::ptr::eq(self.subjects, self.others.layout) {
            subject
        } else {
            NONE
        }
    }

    #[inline(always)]
    pub(super) fn have_boxes(&self) -> bool {
        self.subjects.has_boxes() || self.others.layout.has_boxes()
    }
}

/// The results for some of the subjects.
#[derive(Clone, Default)]
pub(in crate::octree) struct Batch {
    /// Which subjects.
    pub subjects: Range<usize>,
    /// Where each one's list ends in `others`. The first starts at 0.
    pub ends: [usize; LEAF],
    pub others: Vec<u32>,
}

impl Batch {
    /// The length of all the lists together.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends[self.subjects.end - 1]
    }

    /// Drops from each list the others that fail `accept(subject, other)`.
    #[inline]
    pub fn retain(&mut self, subjects: &Subjects, accept: impl Fn(u32, u32) -> bool) {
        let (mut start, mut len) = (0, 0);
        let others = &mut self.others[..];
        for subject in self.subjects.clone() {
            for place in start..self.ends[subject] {
                others[len] = others[place];
                len += usize::from(accept(subjects.slots[subject], others[len]));
            }
            start = std::mem::replace(&mut self.ends[subject], len);
        }
    }
}

/// A search in progress, and its buffers.
#[derive(Clone)]
pub(in crate::octree) struct Join {
    pub subjects: Subjects,
    pub batch: Batch,
    /// For pairs, the subject's slot beside each of the batch's others.
    pub owners: Vec<u32>,
    pairs: bool,
    /// Whether to find only the others in later slots, so that each pair is found once.
    later_only: bool,
    /// The subjects that the candidates were gathered for end here.
    group_end: usize,
    /// Where the groups after that one end, the next on top.
    later_groups: u64,
    walk: Walk,
    leaves: Vec<u32>,
    candidates: Candidates,
}

impl Join {
    pub fn for_pairs(later_only: bool) -> Self {
        Self {
            pairs: true,
            later_only,
            ..Self::new()
        }
    }

    pub fn new() -> Self {
        Self {
            subjects: Subjects::default(),
            batch: Batch::default(),
            owners: Vec::new(),
            pairs: false,
            later_only: false,
            group_end: 0,
            later_groups: 0,
            walk: Walk::new(),
            leaves: Vec::new(),
            candidates: Candidates::default(),
        }
    }

    /// Starts on the subjects that have just been put in place.
    #[inline]
    pub fn start(&mut self) {
        (self.batch.subjects, self.group_end) = (0..0, 0);
        self.later_groups = self.subjects.len as u64;
    }

    /// Fills `batch` for the next subjects, unless none are left.
    pub fn next_batch(&mut self, sides: Sides<'_>) -> bool {
        if self.batch.subjects.end == self.subjects.len {
            return false;
        }
        let level = sides.others.layout.level;
        match (sides.have_boxes(), self.pairs) {
            (false, false) => {
                dispatch!(level, simd => self.batch_at::<_, false, false>(simd, sides))
            }
            (false, true) => dispatch!(level, simd => self.batch_at::<_, false, true>(simd, sides)),
            (true, false) => dispatch!(level, simd => self.batch_at::<_, true, false>(simd, sides)),
            (true, true) => dispatch!(level, simd => self.batch_at::<_, true, true>(simd, sides)),
        }
        true
    }

    #[inline(always)]
    fn batch_at<S: Simd, const BOXES: bool, const PAIRS: bool>(
        &mut self,
        simd: S,
        sides: Sides<'_>,
    ) {
        let first = self.batch.subjects.end;
        if first == self.group_end {
            let (near, leaves) = self.find_leaves(simd, sides, first);
            let after = self.later_only.then_some(self.subjects.slots[first]);
            let leaves = &self.leaves[..leaves];
            self.candidates
                .gather::<S, BOXES>(simd, sides.others, &near, leaves, after);
        }

        let Batch { ends, others, .. } = &mut self.batch;
        let room = BATCH.min(self.candidates.len * self.subjects.len) + self.candidates.len + LANES;
        grow(others, room);
        grow(&mut self.owners, if PAIRS { room } else { 0 });
        let (others, owners) = (&mut others[..], &mut self.owners[..]);
        let columns = self.candidates.columns::<BOXES>();
        let (mut subject, mut len) = (first, 0);
        let mut limit = (f32::NAN, -1.0);
        while subject < self.group_end && len < BATCH {
            let (slot, radius) = (self.subjects.slots[subject], self.subjects.radii[subject]);
            if radius != limit.0 {
                limit = (radius, finite_limit(radius));
            }
            let me = sides
                .subjects
                .bounds(slot)
                .corners()
                .splat(f32x16::splat(simd, 0.0));
            let itself = u32x16::splat(simd, sides.itself(slot));
            for vector in 0..self.candidates.len.div_ceil(LANES) {
                let (slots, boxes) = Candidates::vector::<S, BOXES>(simd, columns, vector);
                let wanted = if PAIRS && self.later_only {
                    slots.simd_gt(itself)
                } else {
                    slots.simd_ne(itself)
                };
                let distances = if BOXES {
                    boxes.gap_squared(&me)
                } else {
                    distance_squared(boxes.min, me.min)
                };
                if PAIRS {
                    u32x16::splat(simd, slot).store_slice(&mut owners[len..len + LANES]);
                }
                len = append(others, len, slots, wanted & distances.simd_le(limit.1));
            }
            ends[subject] = len;
            subject += 1;
        }
        self.batch.subjects = first..subject;
    }

    /// Picks the next group of subjects, from `first`, and lists the leaves near it.
    #[inline(always)]
    fn find_leaves<S: Simd>(&mut self, simd: S, sides: Sides<'_>, first: usize) -> (Near, usize) {
        'group: loop {
            let end = (self.later_groups & 0xff) as usize;
            let bounds = self.subjects.bounds(sides.subjects, first..end);
            let radii = &self.subjects.radii[first..end];
            // A NaN loses both comparisons.
            let (least, radius) = radii.iter().fold((f32::INFINITY, -1.0), |(min, max), &r| {
                (if r < min { r } else { min }, if r > max { r } else { max })
            });
            let near = Near {
                bounds,
                limit: finite_limit(radius),
            };
            // Few subjects spread over many others, or one long radius among short ones.
            let loose =
                end - first > 1 && (bounds.max - bounds.min).max_element() + radius > 2.0 * least;

            let reach = bounds.grown(Vec3::splat(padded_radius(radius.max(0.0))));
            self.walk.enter(simd, sides.others.layout, Some(reach));
            let after = self.later_only.then_some(self.subjects.slots[first] + 1);
            let mut len = 0;
            while !self.walk.is_done() {
                grow(&mut self.leaves, len + 4 * FANOUT);
                let found = &mut self.leaves[len..len + 4 * FANOUT];
                len += self.walk.advance(simd, sides.others, (&near, after), found);
                if loose && len > CROWDED {
                    self.later_groups = self.later_groups << 8 | first.midpoint(end) as u64;
                    continue 'group;
                }
            }
            self.later_groups >>= 8;
            self.group_end = end;
            return (near, len);
        }
    }
}

/// Stored items are a finite distance apart, so this admits them all and no padding.
#[inline(always)]
fn finite_limit(radius: f32) -> f32 {
    squared_limit(radius).min(f32::MAX)
}

#[inline(always)]
pub(super) fn grow<E: Clone + Default>(buffer: &mut Vec<E>, len: usize) {
    if buffer.len() < len {
        buffer.resize(len, E::default());
    }
}

/// Slots, lower corners and upper corners.
const COLUMNS: usize = 7;

/// The items near one group of subjects, as bits, in columns that start on cache lines.
#[derive(Clone, Default)]
struct Candidates {
    buffer: Vec<u32>,
    start: usize,
    stride: usize,
    len: usize,
}

impl Candidates {
    const fn used<const BOXES: bool>() -> usize {
        if BOXES { COLUMNS } else { 4 }
    }

    #[inline(always)]
    fn gather<S: Simd, const BOXES: bool>(
        &mut self,
        simd: S,
        view: View<'_>,
        near: &Near,
        leaves: &[u32],
        after: Option<u32>,
    ) {
        let used = Self::used::<BOXES>();
        // An odd number of lines keeps the columns in different cache sets.
        self.stride = leaves.len() * LEAF + LANES;
        grow(&mut self.buffer, used * self.stride + LANES);
        self.start = self.buffer.as_ptr().align_offset(64) % LANES;
        let mut rest = &mut self.buffer[self.start..];
        let mut columns: [&mut [u32]; COLUMNS] = Default::default();
        for column in &mut columns[..used] {
            (*column, rest) = rest.split_at_mut(self.stride);
        }

        let mut len = 0;
        for &leaf in leaves {
            let Range { start, end } = Found(leaf).slots(view.layout);
            for first in [start as usize, start as usize + LANES] {
                let block = view.layout.block::<S, BOXES>(simd, first, end, view.mask);
                let mut keep = near.touches(&block.boxes, block.live);
                if let Some(after) = after {
                    keep &= block.slots.simd_gt(after);
                }
                len = Self::push::<S, BOXES>(&mut columns, len, block.slots, &block.boxes, keep);
            }
        }
        let far = Aabb::point(Vec3::INFINITY)
            .corners()
            .splat(f32x16::splat(simd, 0.0));
        let all = mask32x16::splat(simd, true);
        Self::push::<S, BOXES>(&mut columns, len, u32x16::splat(simd, 0), &far, all);
        self.len = len;
    }

    #[inline(always)]
    fn push<S: Simd, const BOXES: bool>(
        columns: &mut [&mut [u32]; COLUMNS],
        len: usize,
        slots: u32x16<S>,
        boxes: &Boxes<f32x16<S>>,
        keep: mask32x16<S>,
    ) -> usize {
        for axis in 0..3 {
            append(columns[1 + axis], len, boxes.min[axis].bitcast(), keep);
            if BOXES {
                append(columns[4 + axis], len, boxes.max[axis].bitcast(), keep);
            }
        }
        append(columns[0], len, slots, keep)
    }

    #[inline(always)]
    fn columns<const BOXES: bool>(&self) -> [&[[u32; LANES]]; COLUMNS] {
        let vectors = self.len.div_ceil(LANES);
        let mut columns: [&[[u32; LANES]]; COLUMNS] = Default::default();
        for (number, column) in columns.iter_mut().enumerate().take(Self::used::<BOXES>()) {
            *column = &self.buffer[self.start + number * self.stride..]
                .as_chunks()
                .0[..vectors];
        }
        columns
    }

    #[inline(always)]
    fn vector<S: Simd, const BOXES: bool>(
        simd: S,
        columns: [&[[u32; LANES]]; COLUMNS],
        vector: usize,
    ) -> (u32x16<S>, Boxes<f32x16<S>>) {
        let mut corners = [f32x16::splat(simd, 0.0); 6];
        for (corner, value) in corners.iter_mut().enumerate() {
            let column = columns[1 + if BOXES { corner } else { corner % 3 }];
            *value = load::<S, u32x16<S>>(simd, &column[vector], 0).bitcast();
        }
        let [x0, y0, z0, x1, y1, z1] = corners;
        let (min, max) = ([x0, y0, z0], [x1, y1, z1]);
        (load(simd, &columns[0][vector], 0), Boxes { min, max })
    }
}
