//! Entities side by side, a vector at a time.

use fearless_simd::{f32x16, mask32x16, prelude::*};
use glam::Vec3;

use super::ROUNDING;
use crate::shape::{Boxes, Plane};
use crate::simd::{LANES, Real, bits};
use crate::{Aabb, Hit, Octree};

/// The bounds and slots of up to 16 entities. Spare lanes repeat the first.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub(super) struct Block {
    min: [[f32; LANES]; 3],
    max: [[f32; LANES]; 3],
    /// How far rounding may move each entity's height above a plane.
    slack: [f32; LANES],
    pub slots: [u32; LANES],
    /// A bit for each lane in use.
    pub live: u16,
    /// A bit for each entity that may be in another block too.
    pub shared: u16,
}

impl Block {
    /// Adds blocks for these slots, all marked as shared.
    pub fn append<K, T>(blocks: &mut Vec<Self>, index: &Octree<K, T>, slots: &[u32]) {
        let first = blocks.len();
        blocks.resize_with(first + slots.len().div_ceil(LANES), Self::default);
        for (block, slots) in blocks[first..].iter_mut().zip(slots.chunks(LANES)) {
            block.slots = [slots[0]; LANES];
            block.slots[..slots.len()].copy_from_slice(slots);
            for lane in 0..LANES {
                let bounds = Hit::new(index, block.slots[lane]).bounds();
                for axis in 0..3 {
                    (block.min[axis][lane], block.max[axis][lane]) =
                        (bounds.min[axis], bounds.max[axis]);
                }
            }
            let size =
                |axis: usize, lane: usize| (-block.min[axis][lane]).greater(block.max[axis][lane]);
            block.slack = std::array::from_fn(|lane| {
                (size(0, lane) + size(1, lane) + size(2, lane)) * ROUNDING
            });
            block.live = u16::MAX >> (LANES - slots.len());
            block.shared = block.live;
        }
    }

    /// [`append`](Self::append), from an iterator.
    pub fn collect<K, T>(
        blocks: &mut Vec<Self>,
        index: &Octree<K, T>,
        slots: impl Iterator<Item = u32>,
    ) {
        let (mut batch, mut len) = ([0; 8 * LANES], 0);
        slots.for_each(|slot| {
            (batch[len], len) = (slot, (len + 1) % batch.len());
            if len == 0 {
                Self::append(blocks, index, &batch);
            }
        });
        Self::append(blocks, index, &batch[..len]);
    }

    /// The box around all their entities.
    #[inline(always)]
    pub fn bounds<S: Simd>(simd: S, blocks: &[Self]) -> Aabb {
        let Boxes { mut min, mut max } = Aabb::EMPTY.corners().splat(f32x16::splat(simd, 0.0));
        for block in blocks {
            let boxes = block.boxes(simd);
            for axis in 0..3 {
                (min[axis], max[axis]) = (
                    min[axis].min(boxes.min[axis]),
                    max[axis].max(boxes.max[axis]),
                );
            }
        }
        Aabb {
            min: Vec3::new(
                min[0].reduce_min(),
                min[1].reduce_min(),
                min[2].reduce_min(),
            ),
            max: Vec3::new(
                max[0].reduce_max(),
                max[1].reduce_max(),
                max[2].reduce_max(),
            ),
        }
    }

    /// Leaves marked as shared only the entities that touch one of `others`.
    #[inline(always)]
    pub fn share<S: Simd>(&mut self, simd: S, others: &[Aabb]) {
        let (boxes, mut touching) = (self.boxes(simd), 0);
        for other in others {
            touching |= bits(other.corners().splat(boxes.min[0]).overlaps(&boxes));
        }
        self.shared &= touching as u16;
    }

    #[inline(always)]
    pub fn boxes<S: Simd>(&self, simd: S) -> Boxes<f32x16<S>> {
        Boxes::load(simd, &self.min, &self.max)
    }

    #[inline(always)]
    pub fn slack<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.slack)
    }

    /// The entities with a part in front of each plane.
    #[inline(always)]
    pub fn in_front<S: Simd>(&self, simd: S, planes: &[Plane]) -> mask32x16<S> {
        let boxes = self.boxes(simd);
        let mut least = f32x16::splat(simd, 0.0);
        for plane in planes {
            least = least.min(plane.highest(&boxes));
        }
        least.simd_ge(-self.slack(simd))
    }
}
