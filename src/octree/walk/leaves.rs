//! Steps through the leaves in Z order, for passes over the whole tree.

use std::ops::Range;

use super::View;
use crate::octree::layout::{FANOUT, NONE};

/// Slots in one task of a pass. A leaf is cut where a task ends, in a serial pass too, so that
/// threads change no order.
pub(in crate::octree) const TASK: u32 = 512;

/// The part of a run of slots that a pass has yet to reach.
#[derive(Clone)]
pub(in crate::octree) struct Cursor {
    slots: Range<u32>,
    /// The node of the last leaf. The next is usually in it too.
    node: Option<u32>,
}

impl Cursor {
    #[inline]
    pub fn new(slots: Range<u32>) -> Self {
        Self { slots, node: None }
    }

    #[inline]
    pub fn slots(&self) -> Range<u32> {
        self.slots.clone()
    }

    /// One of `parts` nearly equal runs of whole tasks that make up `slots`.
    pub fn share(slots: &Range<u32>, part: u32, parts: u32) -> Range<u32> {
        let step = (slots.len() as u64).div_ceil(parts.into());
        let edge = |part: u32| match part {
            0 => slots.start,
            _ => (u64::from(slots.start) + step * u64::from(part))
                .next_multiple_of(TASK.into())
                .min(slots.end.into()) as u32,
        };
        edge(part)..edge(part + 1)
    }

    /// The next run, at most a leaf, that may hold something on the view's layers.
    pub fn next_leaf(&mut self, view: View<'_>) -> Option<Range<u32>> {
        let mut index = self.node.or(view.layout.root())?;
        while !self.slots.is_empty() {
            let first = self.slots.start;
            let node = &view.layout.nodes[index as usize];
            let lane = node.starts[1..].iter().filter(|&&end| end <= first).count();
            if lane == FANOUT {
                index = node.parent;
            } else if view.mask.is_some_and(|mask| node.layers[lane] & mask == 0) {
                self.slots.start = node.starts[lane + 1].min(self.slots.end);
            } else if node.children[lane] != NONE {
                index = node.children[lane];
            } else {
                self.node = Some(index);
                self.slots.start = node.starts[lane + 1].min((first / TASK + 1) * TASK);
                return Some(first..self.slots.start);
            }
        }
        None
    }
}
