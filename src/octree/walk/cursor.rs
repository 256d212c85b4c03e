//! Steps through the leaves in Z order, for passes over the whole tree.

use std::ops::Range;

use super::View;
use crate::octree::node::{FANOUT, LEAF, NONE};

/// A pass over at most this many items stays on the calling thread.
const SERIAL_PASS: usize = 1024;
/// So many changed items are worth a part of a pass.
const FEWEST_CHANGED: u32 = 128;

/// The leaves that start in a run of slots. However a tree's slots are cut into runs, each leaf
/// belongs to one, so the cuts change no result.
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

    /// How many parts to cut this into: enough to keep the threads busy, and no more, since each
    /// has buffers of its own.
    pub fn parts(&self, view: View<'_>) -> u32 {
        let mut ahead = self.clone();
        let mut leaves = std::iter::from_fn(|| ahead.next_leaf(view));
        match self.slots.len() {
            ..=SERIAL_PASS => 1,
            _ if view.mask.is_some() && leaves.nth(SERIAL_PASS / LEAF).is_none() => 1,
            len => (16 * rayon::current_num_threads()).min(len / 256) as u32,
        }
    }

    /// One of `parts` runs. Changed items get up to half of those: each costs more to search
    /// around, and a pass over the layer of what moves has all its work there.
    pub fn part(&self, view: View<'_>, part: u32, parts: u32) -> Self {
        let Range { start, end } = self.slots;
        let changed = view.layout.first_changed().max(start).min(end);
        let later = (parts / 2).min((end - changed) / FEWEST_CHANGED);
        let (middle, earlier) = (if later > 0 { changed } else { end }, parts - later);
        let (slots, part, parts) = match part.checked_sub(earlier) {
            None => (start..middle, part, earlier),
            Some(part) => (middle..end, part, later),
        };
        let edge =
            |part| slots.start + (slots.len() as u64 * u64::from(part) / u64::from(parts)) as u32;
        Self::new(edge(part)..edge(part + 1))
    }

    /// How many items these leaves hold. With layers, some of those are on none of them.
    pub fn most_items(&self, view: View<'_>) -> usize {
        if view.mask.is_some() {
            let mut ahead = self.clone();
            return std::iter::from_fn(|| ahead.next_leaf(view))
                .map(|leaf| leaf.len())
                .sum();
        }
        let end = view.layout.len as u32;
        let leaf_from = |slot| {
            Self::new(slot..end)
                .next_leaf(view)
                .map_or(end, |leaf| leaf.start)
        };
        (leaf_from(self.slots.end) - leaf_from(self.slots.start)) as usize
    }

    /// The node that the last leaf is a child of.
    #[inline]
    pub fn parent(&self) -> u32 {
        self.node.unwrap_or(NONE)
    }

    /// The next leaf that holds something on the view's layers.
    pub fn next_leaf(&mut self, view: View<'_>) -> Option<Range<u32>> {
        let mut index = self.node.or(view.layout.root())?;
        while !self.slots.is_empty() {
            let first = self.slots.start;
            let node = &view.layout.nodes[index as usize];
            let lane = node.starts[1..].iter().filter(|&&end| end <= first).count();
            if lane == FANOUT {
                index = node.parent;
            } else if view.mask.is_some_and(|mask| node.layers[lane] & mask == 0) {
                self.slots.start = node.starts[lane + 1];
            } else if node.children[lane] != NONE {
                index = node.children[lane];
            } else {
                (self.node, self.slots.start) = (Some(index), node.starts[lane + 1]);
                if node.starts[lane] == first {
                    return Some(node.slots(lane));
                }
            }
        }
        None
    }
}
