//! The items near one group of subjects, packed tight.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};
use glam::Vec3;

use super::nearby::{Nearby, Scope};
use super::sifted::Sifted;
use super::vicinity::Vicinity;
use crate::memory::grow;
use crate::octree::blocks::Items;
use crate::octree::node::LEAF;
use crate::octree::seams::Axes;
use crate::octree::walk::batch::{Sides, Subjects};
use crate::octree::walk::run_pass;
use crate::shape::{Aabb, Boxes};
use crate::simd::{LANES, append};

/// Slots, lower corners, and if need be upper corners and radii.
const COLUMNS: usize = 8;

/// Slots and corners, as bits, in columns that start on cache lines.
#[derive(Clone)]
pub(super) struct Candidates {
    nearby: Nearby,
    sifted: Sifted,
    buffer: Vec<u32>,
    start: usize,
    stride: usize,
    pub len: usize,
    /// The seams that any may be an image from across.
    pub crossed: Axes,
    /// The subjects that the leaves nearby were found for end here.
    found_for: usize,
}

impl Candidates {
    /// The columns of slots and corners. That of radii comes next.
    const fn used<const BOXES: bool>() -> usize {
        if BOXES { 7 } else { 4 }
    }

    pub fn new() -> Self {
        Self {
            nearby: Nearby::new(),
            sifted: Sifted::default(),
            buffer: Vec::new(),
            start: 0,
            stride: 0,
            len: 0,
            crossed: Axes::NONE,
            found_for: 0,
        }
    }

    /// Finds the candidates of the subjects from `first` on, and returns where those subjects end.
    /// That is at their last, unless they are too far apart to share candidates.
    pub fn find(
        &mut self,
        subjects: &Subjects,
        first: usize,
        sides: Sides<'_>,
        scope: Scope,
    ) -> usize {
        let others = subjects.narrow(sides.others, first..subjects.len);
        let sides = Sides { others, ..sides };
        run_pass!(sides, |simd, BOXES, LENS| {
            let mut whole = None;
            if !LENS || first == 0 || first == self.found_for {
                let found =
                    (self.nearby).find::<_, BOXES, LENS>(simd, subjects, sides, first, scope);
                (self.found_for, whole) = (found.0, Some(found.1));
            }
            let some = (subjects, first..self.found_for);
            let (end, vicinity) = (self.sifted).sift_most::<_, BOXES, LENS>(
                simd,
                sides,
                &self.nearby,
                some,
                (whole, scope.after),
            );
            self.gather::<_, BOXES, LENS>(simd, sides, vicinity);
            end
        })
    }

    #[inline(always)]
    fn gather<S: Simd, const BOXES: bool, const LENS: bool>(
        &mut self,
        simd: S,
        sides: Sides<'_>,
        vicinity: Vicinity<LENS>,
    ) {
        let (view, leaves, is_round) = (
            sides.others,
            self.nearby.leaves(),
            LENS && sides.have_radii(),
        );
        let used = Self::used::<BOXES>() + usize::from(LENS);
        self.crossed = vicinity.crossed();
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
        let items = Items::<BOXES>::new(view.layout, view.mask);
        for (leaf, keep) in self.sifted.lanes(simd, leaves) {
            for (block, keep) in items.leaf(simd, leaf).iter().zip(keep) {
                if is_round {
                    append(columns[used - 1], len, block.radii.bitcast(), keep);
                }
                let cores = if LENS {
                    vicinity.lens.cores(&block.boxes)
                } else {
                    block.boxes
                };
                len = Self::push::<S, BOXES>(&mut columns, len, block.slots, &cores, keep);
            }
        }
        let far = Aabb::point(Vec3::INFINITY)
            .corners()
            .splat(f32x16::splat(simd, 0.0));
        let all = mask32x16::splat(simd, true);
        if is_round {
            append(columns[used - 1], len, u32x16::splat(simd, 0), all);
        }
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
    fn column(&self, number: usize) -> &[[u32; LANES]] {
        let vectors = self.buffer[self.start + number * self.stride..]
            .as_chunks()
            .0;
        &vectors[..self.len.div_ceil(LANES)]
    }

    /// The bits of the radii, where either side has any.
    #[inline(always)]
    pub fn radii<const BOXES: bool>(&self) -> &[[u32; LANES]] {
        self.column(Self::used::<BOXES>())
    }

    #[inline(always)]
    pub fn columns<const BOXES: bool>(&self) -> Packed<'_> {
        let column = |number: usize| {
            let number = if number < Self::used::<BOXES>() {
                number
            } else {
                number - 3
            };
            self.column(number)
        };
        Packed {
            slots: column(0),
            min: [column(1), column(2), column(3)],
            max: [column(4), column(5), column(6)],
        }
    }
}

/// The slots that are not a subject's partners.
#[derive(Clone, Copy)]
pub(super) struct Skip {
    pub itself: u32,
    pub below: u32,
}

/// The candidates, as whole vectors. The last is padded with items that nothing reaches.
pub(super) struct Packed<'a> {
    slots: &'a [[u32; LANES]],
    min: [&'a [[u32; LANES]]; 3],
    max: [&'a [[u32; LANES]]; 3],
}

impl Packed<'_> {
    /// The number of vectors.
    #[inline(always)]
    fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    fn slots<S: Simd>(&self, simd: S, vector: usize) -> u32x16<S> {
        u32x16::simd_from(simd, self.slots[vector])
    }

    #[inline(always)]
    fn boxes<S: Simd>(&self, simd: S, vector: usize) -> Boxes<f32x16<S>> {
        Boxes {
            min: corner(simd, self.min, vector),
            max: corner(simd, self.max, vector),
        }
    }

    /// Appends to `out[..len]` the slots of those that pass `test`, and returns the new length. The
    /// test is given each vector and its number.
    #[inline(always)]
    pub fn select<S: Simd, const PAIRS: bool>(
        &self,
        simd: S,
        (out, mut len): (&mut [u32], usize),
        skip: Skip,
        test: impl Fn(&Boxes<f32x16<S>>, usize) -> mask32x16<S>,
    ) -> usize {
        for vector in 0..self.len() {
            let (slots, boxes) = (self.slots(simd, vector), self.boxes(simd, vector));
            let mut wanted = slots.simd_ne(skip.itself);
            if PAIRS {
                wanted &= slots.simd_ge(skip.below);
            }
            len = append(out, len, slots, wanted & test(&boxes, vector));
        }
        len
    }
}

#[inline(always)]
fn corner<S: Simd>(simd: S, [x, y, z]: [&[[u32; LANES]]; 3], vector: usize) -> [f32x16<S>; 3] {
    [
        u32x16::simd_from(simd, x[vector]).bitcast(),
        u32x16::simd_from(simd, y[vector]).bitcast(),
        u32x16::simd_from(simd, z[vector]).bitcast(),
    ]
}
