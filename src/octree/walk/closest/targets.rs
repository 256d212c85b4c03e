//! The ways in which a cast can see the tree: as plain boxes, as balls, or as any shapes.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use glam::Vec3;

use super::Size;
use super::distance::Distances;
use crate::octree::blocks::{Block, rounded};
use crate::octree::columns::Columns;
use crate::octree::seams::Image;
use crate::octree::walk::lens::{ERROR, loosened};
use crate::shape::{Boxes, Ray, Rounded};

#[inline(always)]
pub(super) fn ray_distances<S: Simd>(ray: &Ray, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
    let (distances, hit) = ray.enters(boxes);
    Distances::of(distances).only(hit)
}

/// How a cast sees the tree.
pub(super) trait Targets: Copy {
    const SIZE: Size = Size::Small;

    /// Boxes that hold the bounds of all the nodes' items.
    fn nodes<S: Simd>(self, nodes: &Boxes<f32x16<S>>) -> Boxes<f32x16<S>>;
    fn bounds<S: Simd>(self, block: &Block<S>) -> Boxes<f32x16<S>>;
    /// At most the distance to anything in each node.
    #[inline(always)]
    fn node_distances<S: Simd>(self, ray: &Ray, nodes: &Boxes<f32x16<S>>) -> Distances<S> {
        ray_distances(ray, &self.nodes(nodes))
    }
    /// A quick test that may show that no item of a leaf's two halves is hit.
    #[inline(always)]
    fn misses<S: Simd>(self, _: &Ray, _low: &Block<S>, _high: &Block<S>) -> bool {
        false
    }
    /// At most the distance to each item.
    fn distances<S: Simd>(self, ray: &Ray, block: &Block<S>) -> Distances<S>;
    /// The shape in a slot and which image it is.
    fn item(self, columns: &Columns, slot: u32) -> (Rounded, Image);
    /// The distance to an item, given that it is at least `least`.
    fn hit(self, ray: &Ray, shape: &Rounded, least: f32) -> Option<f32>;
}

/// Boxes where they are stored, for a ray with no radius.
#[derive(Clone, Copy)]
pub(super) struct StoredBoxes;

impl Targets for StoredBoxes {
    #[inline(always)]
    fn nodes<S: Simd>(self, nodes: &Boxes<f32x16<S>>) -> Boxes<f32x16<S>> {
        *nodes
    }

    #[inline(always)]
    fn bounds<S: Simd>(self, block: &Block<S>) -> Boxes<f32x16<S>> {
        block.boxes
    }

    #[inline(always)]
    fn misses<S: Simd>(self, ray: &Ray, low: &Block<S>, high: &Block<S>) -> bool {
        let touched = [ray.touches(&low.boxes).1, ray.touches(&high.boxes).1];
        ray.is_sweep() && !(touched[0] & low.live | touched[1] & high.live).any_true()
    }

    #[inline(always)]
    fn distances<S: Simd>(self, ray: &Ray, block: &Block<S>) -> Distances<S> {
        ray_distances(ray, &block.boxes)
    }

    #[inline(always)]
    fn item(self, columns: &Columns, slot: u32) -> (Rounded, Image) {
        (Rounded::sharp(columns.core(slot)), Image::HOME)
    }

    #[inline(always)]
    fn hit(self, _: &Ray, _: &Rounded, least: f32) -> Option<f32> {
        Some(least)
    }
}

/// Any items, moved by whole periods. With `BALLS`, each is a ball where it is stored, and
/// so is all that the ray carries.
#[derive(Clone, Copy)]
pub(super) struct Shapes<const BALLS: bool> {
    pub shift: Vec3,
    pub image: Image,
    pub is_round: bool,
}

impl<const BALLS: bool> Targets for Shapes<BALLS> {
    const SIZE: Size = Size::large(BALLS);

    #[inline(always)]
    fn nodes<S: Simd>(self, nodes: &Boxes<f32x16<S>>) -> Boxes<f32x16<S>> {
        if BALLS || self.image == Image::HOME {
            return *nodes;
        }
        // A node is grown and then moved, but an item is moved and then grown.
        let slack = self.shift.abs() * if self.is_round { ERROR } else { 0.0 };
        loosened(&nodes.moved(self.shift), nodes, slack)
    }

    #[inline(always)]
    fn bounds<S: Simd>(self, block: &Block<S>) -> Boxes<f32x16<S>> {
        let cores = block.boxes.moved(self.shift);
        if self.is_round {
            rounded(cores, block.radii)
        } else {
            cores
        }
    }

    #[inline(always)]
    fn node_distances<S: Simd>(self, ray: &Ray, nodes: &Boxes<f32x16<S>>) -> Distances<S> {
        if BALLS {
            let (distances, hit) = ray.touches(&self.nodes(nodes));
            return Distances::of(distances).only(hit);
        }
        ray_distances(ray, &self.nodes(nodes))
    }

    #[inline(always)]
    fn distances<S: Simd>(self, ray: &Ray, block: &Block<S>) -> Distances<S> {
        if BALLS {
            let (distances, hit) = ray.nears_balls(block.boxes.min, block.radii);
            return Distances::of(distances).only(hit);
        }
        ray_distances(ray, &self.bounds(block))
    }

    #[inline(always)]
    fn item(self, columns: &Columns, slot: u32) -> (Rounded, Image) {
        let mut shape = columns.shape(slot);
        if self.image != Image::HOME {
            shape.core = shape.core.moved(self.shift);
        }
        (shape, self.image)
    }

    #[inline(always)]
    fn hit(self, ray: &Ray, shape: &Rounded, least: f32) -> Option<f32> {
        ray.hit_inside(
            shape,
            if BALLS {
                ray.hit_box(shape.bounds())?
            } else {
                least
            },
        )
    }
}
