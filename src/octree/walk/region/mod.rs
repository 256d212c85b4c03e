//! The region walk: finds the runs of slots that a region touches, a few at a time.

mod rings;
mod runs;
mod scan;
mod shapes;

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

use super::View;
use crate::octree::layout::Layout;
use crate::octree::node::{FANOUT, Node};
use crate::shape::Aabb;
use crate::simd::{append, bits, load};

pub(crate) use rings::{Ring, Rings};
pub(super) use runs::{Found, Runs};
pub(in crate::octree) use scan::Scan;
pub(super) use shapes::{Near, Test};

/// The nodes that can wait without an allocation.
const PENDING: usize = 64;
/// While no more nodes than this have been queued, they are visited in that order, so that the CPU
/// can work on several at once. Past it the walk goes depth first, to bound its memory.
const BREADTH_FIRST: usize = 24;
/// A region that touches this many children of a node may well enclose some.
const LIKELY_TO_ENCLOSE: u32 = 12;

/// The nodes still to visit.
#[derive(Clone)]
pub(super) struct Walk {
    pending: [u32; PENDING],
    head: usize,
    tail: usize,
    /// Takes the overflow in a very deep tree.
    spilled: Vec<u32>,
}

impl Walk {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            pending: [0; PENDING],
            head: 0,
            tail: 0,
            spilled: Vec::new(),
        }
    }

    /// Starts from the deepest nodes that hold everything touching `bounds`, or from the root.
    #[inline(always)]
    pub fn enter<S: Simd>(&mut self, simd: S, layout: &Layout, bounds: Option<Aabb>) {
        (self.head, self.tail) = (0, 0);
        self.spilled.clear();
        let Some(root) = layout.root() else { return };
        let Some(bounds) = bounds.filter(|_| layout.keys.classes.len() <= PENDING) else {
            (self.pending[0], self.tail) = (root, 1);
            return;
        };
        for class in &layout.keys.classes {
            self.pending[self.tail] = layout.keys.around(simd, class, bounds);
            self.tail += 1;
        }
    }

    #[inline(always)]
    pub fn is_done(&self) -> bool {
        self.head == self.tail && self.spilled.is_empty()
    }

    /// Visits nodes until `found` is nearly full or none are left, and returns how many it holds.
    /// It leaves out children that end at or before the slot `after`.
    #[inline(always)]
    pub fn advance<S: Simd, R: Test>(
        &mut self,
        simd: S,
        view: View<'_>,
        (region, after): (R, Option<u32>),
        mut found: impl Found,
    ) -> usize {
        let (mut head, mut tail, mut len) = (self.head, self.tail, 0);
        let nodes = &view.layout.nodes[..];
        while len + FANOUT <= found.capacity() {
            let index = if head == tail {
                (head, tail) = (0, 0);
                let Some(index) = self.spilled.pop() else {
                    break;
                };
                index
            } else if tail <= BREADTH_FIRST {
                head += 1;
                self.pending[head - 1]
            } else {
                tail -= 1;
                self.pending[tail]
            };
            if tail + FANOUT > PENDING {
                self.spilled.extend_from_slice(&self.pending[head..tail]);
                (head, tail) = (0, 0);
            }

            let node = &nodes[index as usize];
            let ends: u32x16<S> = load(simd, &node.starts, 1);
            let mut runs = Runs::of_leaves(load(simd, &node.starts, 0), ends);
            let mut live = node.on_layers(simd, view.mask);
            if let Some(after) = after {
                live &= ends.simd_gt(after);
            }
            let boxes = node.boxes(simd);
            let touched = region.touches(&boxes, live);
            // These children are results. The other touched ones are nodes to visit.
            let mut whole = mask32x16::from_bitmask(simd, node.leaves.into());
            if R::ALWAYS_ENCLOSE || may_enclose(node, bits(touched)) {
                let enclosed = region.encloses(&boxes, touched);
                whole |= enclosed;
                runs.mark_enclosed(enclosed);
            }
            len = found.append(len, runs, &boxes, touched & whole);
            tail = append(
                &mut self.pending,
                tail,
                load(simd, &node.children, 0),
                touched & !whole,
            );
        }
        (self.head, self.tail) = (head, tail);
        len
    }
}

#[inline(always)]
fn may_enclose(node: &Node, touched: u32) -> bool {
    touched.count_ones() >= LIKELY_TO_ENCLOSE.min(node.occupied.count_ones())
}
