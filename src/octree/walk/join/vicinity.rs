//! The space in which some subjects can have neighbours.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};
use glam::Vec3;

use crate::octree::blocks::Block;
use crate::octree::layout::Layout;
use crate::octree::seams::Axes;
use crate::octree::walk::lens::{ERROR, Lens};
use crate::octree::walk::region::{Near, Test};
use crate::shape::{Aabb, Boxes, Rounded};

/// Everything within a distance of a shape that holds the subjects. Without `LENS`, that is `near`.
#[derive(Clone, Copy)]
pub(super) struct Vicinity<const LENS: bool> {
    pub near: Near,
    pub lens: Lens,
    /// The box around the subjects' cores, and how far from it a neighbour's surface can be.
    cores: Aabb,
    reach: f32,
}

impl<const LENS: bool> Vicinity<LENS> {
    /// `limit` is the largest squared distance in range.
    #[inline(always)]
    pub fn new(others: &Layout, subjects: Rounded, limit: f32) -> Self {
        let cores = subjects.core;
        let reach = (limit.max(0.0).sqrt() + subjects.radius) * (1.0 + ERROR) + 1e-18;
        let wrap = others.wrap.as_ref().filter(|_| LENS);
        let seams = wrap.and_then(|wrap| wrap.seams_in(Some(cores.grown(Vec3::splat(reach)))));
        let (lens, bounds) = (Lens::new(others, seams, subjects), subjects.bounds());
        Self {
            near: Near { bounds, limit },
            lens,
            cores,
            reach: reach + lens.slack.element_sum(),
        }
    }

    #[inline(always)]
    pub fn crossed(&self) -> Axes {
        Axes::of(self.lens.seams.filter(|_| LENS))
    }

    /// Whether `near` can test the items' images, with no need to [`sift`](Self::sift) them. At a
    /// seam that takes points, and so short a reach that the subjects agree on every image.
    #[inline(always)]
    pub fn is_plain<const BOXES: bool>(&self) -> bool {
        !self.lens.is_round
            && self.lens.seams.is_none_or(|seams| {
                let span = self.cores.size() + 2.0 * self.lens.slack + self.reach;
                !BOXES && seams.across(span.into()).cmple(seams.period * 0.49).all()
            })
    }

    /// A box that every neighbour touches where it is stored, if there is one.
    #[inline(always)]
    pub fn entry(&self) -> Option<Aabb> {
        match LENS {
            true => (self.lens.seams.is_none()).then(|| self.cores.grown(Vec3::splat(self.reach))),
            false => Some(self.near.reach()),
        }
    }

    /// The items of a block that may be neighbours, and whether the subjects could differ on which
    /// image of one of those is the nearest.
    #[inline(always)]
    pub fn sift<S: Simd, const BOXES: bool>(&self, block: &Block<S>) -> (mask32x16<S>, bool) {
        let (images, cores) = (
            self.lens.cores(&block.boxes),
            self.cores.corners().splat(block.radii),
        );
        let reach = block.radii * (1.0 + ERROR) + self.reach;
        let near = match BOXES {
            true => cores.overlaps(&images.widened(reach)),
            false => cores.gap_squared_to(images.min).simd_le(reach * reach),
        } & block.live;
        let ambiguous = self.lens.is_ambiguous(&block.boxes, self.cores);
        (
            near,
            ambiguous.is_some_and(
                #[inline(always)]
                |lanes| (lanes & near).any_true(),
            ),
        )
    }
}

impl<const LENS: bool> Test for Vicinity<LENS> {
    #[inline(always)]
    fn touches<S: Simd>(&self, boxes: &Boxes<f32x16<S>>, live: mask32x16<S>) -> mask32x16<S> {
        if !LENS {
            return self.near.touches(boxes, live);
        }
        let nodes = self.lens.nodes(boxes);
        let squared = nodes.gap_squared(&self.near.bounds.corners().splat(boxes.min[0]));
        live & self
            .lens
            .least_squared(squared, &nodes)
            .simd_le(self.near.limit)
    }
}
