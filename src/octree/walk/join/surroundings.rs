//! The leaves around all the leaves of one node, found by one walk.
//!
//! Sibling leaves have mostly the same leaves near them. Picking each one's from this list takes a
//! few vector tests, where a walk of its own would mispredict a branch at most nodes.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x16};

use super::vicinity::Vicinity;
use crate::octree::node::{FANOUT, NONE};
use crate::octree::walk::batch::Sides;
use crate::octree::walk::lens::ERROR;
use crate::octree::walk::region::{Found, Runs, Test, Walk};
use crate::shape::{Boxes, Rounded, bounds_of};
use crate::simd::{LANES, apart, append, counting_from, load};

/// With more leaves around a node than this, each of its own does better with a walk.
const MOST_LEAVES: usize = 16 * LANES;
/// A column has room for one more node's children. The odd number of cache lines keeps the
/// columns in different cache sets.
const STRIDE: usize = MOST_LEAVES + FANOUT;

/// The leaves within some distance of a node's.
#[derive(Clone)]
pub(super) struct Surroundings {
    /// The node and the largest squared distance that the list is for.
    around: (u32, f32),
    /// How many leaves there are, unless too many.
    len: Option<usize>,
    /// The leaves' first slots, their ends, and the bits of their lower and upper corners.
    columns: Vec<[u32; STRIDE]>,
}

impl Surroundings {
    pub fn new() -> Self {
        Self {
            around: (NONE, 0.0),
            len: None,
            columns: Vec::new(),
        }
    }

    /// Lists the leaves within `limit` of those of a `node` of the subjects' tree, unless it
    /// already has. Returns whether they fit. With `later_only`, it leaves out earlier ones.
    #[inline(always)]
    pub fn find<S: Simd, const LENS: bool>(
        &mut self,
        simd: S,
        walk: &mut Walk,
        sides: Sides<'_>,
        (node, limit): (u32, f32),
        later_only: bool,
    ) -> bool {
        if self.around != (node, limit) {
            apart(
                simd,
                #[inline(always)]
                || {
                    self.around = (node, limit);
                    if self.columns.is_empty() {
                        self.columns = vec![[0; STRIDE]; 8];
                    }
                    let node = &sides.subjects.nodes[node as usize];
                    let leaves = mask32x16::from_bitmask(simd, node.leaves.into());
                    let bounds = bounds_of([(node.boxes(simd), leaves)]);
                    // These bounds take in the subjects' radii, but the lens must allow for their rounding.
                    let mut shape = Rounded::sharp(bounds);
                    if LENS && sides.subjects.columns.has_radii() {
                        shape.radius = bounds.size().x * ERROR + f32::MIN_POSITIVE;
                    }
                    let near = Vicinity::<LENS>::new(sides.others.layout, shape, limit);
                    walk.enter(simd, sides.others.layout, near.entry());
                    let after = later_only.then_some(node.starts[0]);
                    let columns = Columns(self.columns.first_chunk_mut().expect("there are eight"));
                    let len = walk.advance(simd, sides.others, (near, after), columns);
                    self.len = (walk.is_done() && len <= MOST_LEAVES).then_some(len);
                },
            );
        }
        self.len.is_some()
    }

    /// Writes to `leaves` those that touch `near` and end past the slot `after`, in order.
    /// Returns how many.
    #[inline(always)]
    pub fn pick<S: Simd>(
        &self,
        simd: S,
        (near, after): (impl Test, Option<u32>),
        leaves: &mut Runs<Vec<u32>>,
    ) -> usize {
        let count = self.len.unwrap_or(0).min(MOST_LEAVES);
        let [starts, ends, x0, y0, z0, x1, y1, z1] = &self.columns[..] else {
            return 0;
        };
        let (mut room, mut len) = (leaves.room(0..count + LANES), 0);
        for at in (0..count).step_by(LANES) {
            let boxes = Boxes {
                min: corner(simd, [x0, y0, z0], at),
                max: corner(simd, [x1, y1, z1], at),
            };
            let ends: u32x16<S> = load(simd, ends, at);
            let mut live = counting_from(simd, at as u32).simd_lt(count as u32);
            if let Some(after) = after {
                live &= ends.simd_gt(after);
            }
            let runs = Runs::of_leaves(load(simd, starts, at), ends);
            len = room.append(len, runs, &boxes, near.touches(&boxes, live));
        }
        len
    }
}

#[inline(always)]
fn corner<S: Simd>(simd: S, [x, y, z]: [&[u32; STRIDE]; 3], at: usize) -> [f32x16<S>; 3] {
    let bits: [u32x16<S>; 3] = [load(simd, x, at), load(simd, y, at), load(simd, z, at)];
    [bits[0].bitcast(), bits[1].bitcast(), bits[2].bitcast()]
}

struct Columns<'a>(&'a mut [[u32; STRIDE]; 8]);

impl Found for Columns<'_> {
    #[inline(always)]
    fn capacity(&self) -> usize {
        STRIDE
    }

    #[inline(always)]
    fn append<S: Simd>(
        &mut self,
        len: usize,
        runs: Runs<u32x16<S>>,
        boxes: &Boxes<f32x16<S>>,
        keep: mask32x16<S>,
    ) -> usize {
        let [starts, ends, corners @ ..] = self.0;
        for axis in 0..3 {
            append(&mut corners[axis], len, boxes.min[axis].bitcast(), keep);
            append(&mut corners[3 + axis], len, boxes.max[axis].bitcast(), keep);
        }
        Runs::in_slices(starts, ends).append(len, runs, boxes, keep)
    }
}
