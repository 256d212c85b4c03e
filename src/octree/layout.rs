//! The tree in memory: columns in Z order and one flat array of nodes.
//!
//! An item's position in the columns is its *slot*. `check.rs` tests each of these invariants:
//!
//! 1. Each column has a value for each slot and then a leaf's worth of padding, or is empty.
//! 2. The slots of each [part](super::parts), but a tail, are sorted by size class, then key, then id. More than a leaf's worth of items with one
//!    key are sorted by their keys in a key space of their own.
//! 3. A node has 1 to 16 children. They are adjacent runs of slots that together make its own run.
//!    A leaf holds 1 to 32 items. Any other child is an earlier node, which names its parent.
//! 4. A child's bounds are exactly those of its slots, dead or live, and its layers are theirs, ORed.
//! 5. A node's [cover](super::entry::Cover) holds the keys of its items and of no others, so the
//!    search by key for an item leads to a node above it.
//! 6. No item reaches farther from its centre than the padding of its size class.
//! 7. The parts are adjacent runs of slots, each with a node. With several, those are the root's
//!    children. Each knows how many of its slots are dead, and an id is live in one part at most.
//! 8. In a world that wraps, no item lies outside the bounds that the [`Wrap`] has noted.
//! 9. The [`Occupancy`] knows of every live item of the parts after the first.

use fearless_simd::Level;
use glam::Vec3;

use super::columns::Columns;
use super::dead::DeadSlots;
use super::entry::NodeKeys;
use super::node::Node;
use super::occupancy::Occupancy;
use super::wrap::Wrap;
use crate::memory::bytes;
use crate::shape::Aabb;

/// Everything that searches need. It leaves out ids and data, so each kernel is compiled once,
/// in this crate, whatever the user's types.
#[derive(Clone)]
pub(super) struct Layout {
    pub level: Level,
    /// The number of slots, dead ones too.
    pub len: usize,
    pub columns: Columns,
    pub dead: DeadSlots,
    /// Children come before their parent, so the root is last.
    pub nodes: Vec<Node>,
    pub keys: NodeKeys,
    /// Where the items of all the parts but the first are.
    pub changed: Occupancy,
    pub wrap: Option<Wrap>,
    /// That of `wrap`, or zero. A hit reads it with no branch.
    pub period: Vec3,
}

impl Layout {
    pub fn new(level: Level) -> Self {
        Self {
            level,
            len: 0,
            columns: Columns::default(),
            dead: DeadSlots::default(),
            nodes: Vec::new(),
            keys: NodeKeys::default(),
            changed: Occupancy::default(),
            wrap: None,
            period: Vec3::ZERO,
        }
    }

    #[inline(always)]
    pub fn root(&self) -> Option<u32> {
        (self.len > 0).then(|| self.nodes.len() as u32 - 1)
    }

    /// Whether it has no round items, and does not wrap.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.wrap.is_none() && !self.columns.has_radii()
    }

    /// Where the first part ends.
    #[inline]
    pub fn first_changed(&self) -> u32 {
        let later = self.keys.later_classes().first();
        later.map_or(self.len as u32, |class| {
            self.nodes[class.root as usize].starts[0]
        })
    }

    /// Tells a world that wraps how far the items of all the parts reach.
    pub fn measure_for_wrap(&mut self) {
        if let Some(wrap) = &mut self.wrap {
            let roots = self.keys.classes.iter();
            let each = roots.map(|class| self.nodes[class.root as usize].whole_bounds());
            wrap.set_items(each.fold(Aabb::EMPTY, Aabb::union));
        }
    }

    pub fn heap_size(&self) -> usize {
        self.columns.heap_size()
            + self.dead.heap_size()
            + bytes(&self.nodes)
            + self.keys.heap_size()
            + self.changed.heap_size()
    }

    pub fn shrink_to_fit(&mut self) {
        self.columns.shrink_to_fit();
        self.dead.shrink_to_fit();
        self.nodes.shrink_to_fit();
        self.keys.shrink_to_fit();
        if self.keys.later_classes().is_empty() {
            self.changed = Occupancy::default();
        }
    }
}
