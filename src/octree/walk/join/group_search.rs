//! Finds the [`Groups`] of one leaf's subjects.

use fearless_simd::prelude::*;

use super::groups::{Groups, in_lanes};
use super::nearby::{Nearby, finite_limit};
use crate::memory::grow;
use crate::octree::blocks::Items;
use crate::octree::node::{LEAF, NONE};
use crate::octree::walk::batch::{Sides, Subjects};
use crate::octree::walk::region::Test;
use crate::octree::walk::run_kernel;
use crate::shape::{Boxes, distance_squared};
use crate::simd::{LANES, Register, append, load};

/// The buffers of a search.
pub(in crate::octree) struct GroupSearch {
    nearby: Nearby,
    /// The slots of the items near the subjects' common box.
    candidates: Vec<u32>,
}

impl GroupSearch {
    pub fn new() -> Self {
        Self {
            nearby: Nearby::new(),
            candidates: Vec::new(),
        }
    }

    /// Adds groups for all of `subjects`.
    pub fn add(&mut self, groups: &mut Groups, subjects: &Subjects, sides: Sides<'_>) {
        run_kernel!([sides.others.layout, sides.subjects], |simd, BOXES| {
            self.add_at::<_, BOXES>(simd, groups, subjects, sides)
        })
    }

    #[inline(always)]
    fn add_at<S: Simd, const BOXES: bool>(
        &mut self,
        simd: S,
        groups: &mut Groups,
        subjects: &Subjects,
        sides: Sides<'_>,
    ) {
        let items = Items::<BOXES>::new(sides.others.layout, sides.others.mask);
        let mut first = 0;
        self.nearby.start(subjects.len);
        while first < subjects.len {
            let (end, near) = self
                .nearby
                .find(simd, subjects, sides, first, (false, None));
            let leaves = self.nearby.leaves();
            grow(&mut self.candidates, leaves.len() * LEAF);
            let (candidates, mut len) = (&mut self.candidates[..], 0);
            for leaf in leaves {
                for block in &items.leaf(simd, leaf) {
                    len = append(
                        candidates,
                        len,
                        block.slots,
                        near.matches::<S, BOXES>(block),
                    );
                }
            }

            // Groups of equal size are closer together than a full one and a rest.
            for left in (1..=(end - first).div_ceil(S::f32s::LEN)).rev() {
                let group = first..first + (end - first).div_ceil(left);
                let (slots, radii) = (
                    &subjects.slots[group.clone()],
                    &subjects.radii[group.clone()],
                );
                let lanes = Lanes::<S, BOXES>::new(simd, slots, radii, sides);
                groups.push(
                    sides,
                    slots,
                    len,
                    #[inline(always)]
                    |slots, masks| lanes.select(&items, &candidates[..len], slots, masks),
                );
                first = group.end;
            }
        }
    }
}

/// One group's subjects.
struct Lanes<S: Simd, const BOXES: bool> {
    boxes: Boxes<Register<S>>,
    /// The largest squared distance in range, and -1 in spare lanes.
    limits: S::f32s,
    itself: S::u32s,
}

impl<S: Simd, const BOXES: bool> Lanes<S, BOXES> {
    #[inline(always)]
    fn new(simd: S, slots: &[u32], radii: &[f32], sides: Sides<'_>) -> Self {
        let (mut limits, mut itself) = ([-1.0; LANES], [NONE; LANES]);
        let mut limit = (f32::NAN, -1.0);
        for (lane, (&slot, &radius)) in (0..LANES).zip(slots.iter().zip(radii)) {
            if radius != limit.0 {
                limit = (radius, finite_limit(radius));
            }
            (limits[lane], itself[lane]) = (limit.1, sides.itself(slot));
        }
        let [lower, upper] = Items::<BOXES>::new(sides.subjects, None).corners();
        let min = corner(simd, lower, slots);
        let max = if BOXES {
            corner(simd, upper, slots)
        } else {
            min
        };
        Self {
            boxes: Boxes { min, max },
            limits: load(simd, &limits, 0),
            itself: load(simd, &itself, 0),
        }
    }

    /// Lists the candidates that some lane reaches, with those lanes. Returns how many they are.
    #[inline(always)]
    fn select(
        &self,
        items: &Items<'_, BOXES>,
        candidates: &[u32],
        slots: &mut [u32],
        masks: &mut [u16],
    ) -> usize {
        let mut len = 0;
        for &slot in candidates {
            let other = items.bounds(slot).splat(self.boxes.min[0]);
            let squared = if BOXES {
                other.gap_squared(&self.boxes)
            } else {
                distance_squared(other.min, self.boxes.min)
            };
            let mask = (squared.0.simd_le(self.limits) & self.itself.simd_ne(slot)).to_bitmask();
            (slots[len], masks[len]) = (slot, mask as u16);
            len += usize::from(mask != 0);
        }
        len
    }
}

#[inline(always)]
fn corner<S: Simd>(simd: S, [x, y, z]: [&[f32]; 3], slots: &[u32]) -> [Register<S>; 3] {
    [
        Register(in_lanes(simd, x, slots)),
        Register(in_lanes(simd, y, slots)),
        Register(in_lanes(simd, z, slots)),
    ]
}
