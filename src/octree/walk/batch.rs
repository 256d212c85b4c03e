//! What a pass asks a walk, and what it gets back.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};
use glam::Vec3A;

use super::View;
use crate::octree::blocks::Items;
use crate::octree::layout::Layout;
use crate::octree::node::{LEAF, NONE};
use crate::octree::seams::{Axes, Image};
use crate::shape::{Aabb, Rounded, bounds_of};
use crate::simd::{LANES, load};

/// Up to a leaf's worth of items to search around, and the radius of each.
#[derive(Clone, Default)]
pub(in crate::octree) struct Subjects {
    pub len: usize,
    /// The node that their leaf is a child of.
    pub parent: u32,
    pub slots: [u32; LEAF],
    pub radii: [f32; LEAF],
    /// In a pass with `against`, the layers that each looks for.
    pub masks: Option<[u32; LEAF]>,
}

impl Subjects {
    /// Whether they look for different layers. A search for all those then needs a filter.
    #[inline]
    pub fn have_mixed_masks(&self) -> bool {
        (self.masks.as_ref())
            .is_some_and(|masks| masks[..self.len].iter().any(|&mask| mask != masks[0]))
    }

    /// Narrows a view to the layers that some subject in `group` looks for.
    #[inline]
    pub(super) fn narrow<'a>(&self, view: View<'a>, group: Range<usize>) -> View<'a> {
        let Some(masks) = &self.masks else {
            return view;
        };
        let wanted = masks[group].iter().fold(0, |all, mask| all | mask);
        let mask = Some(view.mask.unwrap_or(u32::MAX) & wanted);
        View { mask, ..view }
    }

    /// The box around the cores of those in `group`.
    #[inline(always)]
    pub(super) fn bounds<S: Simd, const BOXES: bool>(
        &self,
        simd: S,
        layout: &Layout,
        group: Range<usize>,
    ) -> Aabb {
        let slots = &self.slots[group];
        let run = slots[0]..slots[slots.len() - 1] + 1;
        if !are_adjacent(slots) {
            return scattered_bounds(layout, slots);
        }
        let [low, high] = Items::<BOXES>::new(layout, None).leaf(simd, run);
        bounds_of([(low.boxes, low.live), (high.boxes, high.live)])
    }

    /// A shape that holds all those in `group`. Only with `LENS` can any be round.
    #[inline(always)]
    pub(super) fn shape<S: Simd, const BOXES: bool, const LENS: bool>(
        &self,
        simd: S,
        layout: &Layout,
        group: Range<usize>,
    ) -> Rounded {
        let mut shape = Rounded::sharp(self.bounds::<S, BOXES>(simd, layout, group.clone()));
        if LENS && layout.columns.has_radii() {
            // As integers, radii are in the same order and quicker to compare.
            let radii = self.slots[group]
                .iter()
                .map(|&slot| layout.columns.radius(slot).to_bits());
            shape.radius = f32::from_bits(radii.fold(0, u32::max));
        }
        shape
    }

    /// The least and the greatest radius in `group`, leaving out bad ones.
    #[inline(always)]
    pub(super) fn radius_range<S: Simd>(&self, simd: S, group: Range<usize>) -> (f32, f32) {
        let radii: [f32x16<S>; 2] = [load(simd, &self.radii, 0), load(simd, &self.radii, LANES)];
        let lanes = (1u64 << group.end) - (1 << group.start);
        let used = [
            mask32x16::from_bitmask(simd, lanes) & radii[0].simd_ge(0.0),
            mask32x16::from_bitmask(simd, lanes >> LANES) & radii[1].simd_ge(0.0),
        ];
        (least(radii, used), greatest(radii, used))
    }
}

#[inline(never)]
fn scattered_bounds(layout: &Layout, slots: &[u32]) -> Aabb {
    let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
    for &slot in slots {
        let bounds = layout.columns.core(slot);
        (min, max) = (min.min(bounds.min.into()), max.max(bounds.max.into()));
    }
    let (min, max) = (min.into(), max.into());
    Aabb { min, max }
}

#[inline(always)]
fn least<S: Simd>([a, b]: [f32x16<S>; 2], lanes: [mask32x16<S>; 2]) -> f32 {
    let none = f32x16::splat(a.simd, f32::INFINITY);
    (lanes[0].select(a, none).min(lanes[1].select(b, none))).reduce_min()
}

#[inline(always)]
fn greatest<S: Simd>([a, b]: [f32x16<S>; 2], lanes: [mask32x16<S>; 2]) -> f32 {
    let none = f32x16::splat(a.simd, f32::NEG_INFINITY);
    (lanes[0].select(a, none).max(lanes[1].select(b, none))).reduce_max()
}

/// Where the subjects are, and where to look.
#[derive(Clone, Copy)]
pub(in crate::octree) struct Sides<'a> {
    pub subjects: &'a Layout,
    pub others: View<'a>,
}

impl Sides<'_> {
    #[inline(always)]
    pub fn are_one_tree(&self) -> bool {
        std::ptr::eq(self.subjects, self.others.layout)
    }

    #[inline(always)]
    pub fn have_boxes(&self) -> bool {
        self.subjects.columns.has_boxes() || self.others.layout.columns.has_boxes()
    }

    #[inline(always)]
    pub fn have_radii(&self) -> bool {
        self.subjects.columns.has_radii() || self.others.layout.columns.has_radii()
    }

    #[inline(always)]
    pub fn need_lens(&self) -> bool {
        self.have_radii() || self.others.layout.wrap.is_some()
    }

    /// The slot among the others that is this subject itself, or `NONE`.
    #[inline(always)]
    pub fn itself(&self, subject: u32) -> u32 {
        if self.are_one_tree() { subject } else { NONE }
    }
}

/// Subjects, and the lists of others found for some of them.
#[derive(Clone, Default)]
pub(in crate::octree) struct Batch {
    pub subjects: Subjects,
    /// The subjects that have lists now. The earlier ones have had theirs.
    pub filled: Range<usize>,
    /// Where each one's list ends in `others`. The first starts at 0.
    pub ends: [usize; LEAF],
    pub others: Vec<u32>,
    /// The seams that any of those may be across from its subject.
    pub crossed: Axes,
    /// If there are any, the bits of each one's image.
    pub images: Vec<u32>,
}

impl Batch {
    /// Starts again, with the subjects that the caller now lists.
    #[inline]
    pub fn start(&mut self) -> &mut Subjects {
        self.filled = 0..0;
        &mut self.subjects
    }

    /// Lists which image each of the others is, unless they are all at home.
    #[inline]
    pub fn find_images(&mut self, sides: Sides<'_>) {
        self.images.clear();
        if self.crossed.any() {
            self.find_images_at_seam(sides);
        }
    }

    fn find_images_at_seam(&mut self, sides: Sides<'_>) {
        self.images.resize(self.len(), Image::UNMOVED.0);
        let mut start = 0;
        for subject in self.filled.clone() {
            let list = std::mem::replace(&mut start, self.ends[subject])..self.ends[subject];
            let anchor = sides.subjects.columns.center(self.subjects.slots[subject]);
            let (slots, images) = (&self.others[list.clone()], &mut self.images[list]);
            (sides.others.layout).add_periods(slots, (anchor, self.crossed), images);
        }
    }

    /// Whether every subject has had its list.
    #[inline]
    pub fn is_last(&self) -> bool {
        self.filled.end == self.subjects.len
    }

    /// The length of all the lists together.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends[self.filled.end - 1]
    }

    /// Drops from each list the others that fail `accept(subject, other)`.
    #[inline]
    pub fn retain(&mut self, accept: impl Fn(u32, u32) -> bool) {
        let (mut start, mut len) = (0, 0);
        let others = &mut self.others[..];
        for subject in self.filled.clone() {
            for entry in start..self.ends[subject] {
                others[len] = others[entry];
                len += usize::from(accept(self.subjects.slots[subject], others[len]));
            }
            start = std::mem::replace(&mut self.ends[subject], len);
        }
    }
}

/// Whether some ascending slots have no gaps.
#[inline(always)]
pub(super) fn are_adjacent(slots: &[u32]) -> bool {
    ((slots[slots.len() - 1] - slots[0]) as usize) < slots.len()
}
