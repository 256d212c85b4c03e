//! The tree in memory: columns in Z order and one flat array of nodes.
//!
//! An item's position in the columns is its *slot*. `check.rs` tests each of these invariants:
//!
//! 1. Each column has a value for each slot and then a leaf's worth of padding, or is empty.
//! 2. Slots are sorted by size class, then key, then id. More than a leaf's worth of items with one
//!    key are sorted by their keys in a key space of their own.
//! 3. A node has 1 to 16 children. They are adjacent runs of slots that together make its own run.
//!    A leaf holds 1 to 32 items. Any other child is an earlier node, which names its parent.
//! 4. A child's bounds are exactly those of its items, and its layers are theirs, ORed.
//! 5. A node's [cover](super::entry::Cover) holds the keys of its items and of no others, so the
//!    search by key for an item leads to a node above it.
//! 6. No item reaches farther from its centre than the padding of its size class.

use fearless_simd::Level;

use super::columns::Columns;
use super::entry::NodeKeys;
use super::node::Node;
use crate::memory::bytes;

/// Everything that searches need. It leaves out ids and data, so each kernel is compiled once,
/// in this crate, whatever the user's types.
#[derive(Clone)]
pub(super) struct Layout {
    pub level: Level,
    pub len: usize,
    pub columns: Columns,
    /// Children come before their parent, so the root is last.
    pub nodes: Vec<Node>,
    pub keys: NodeKeys,
}

impl Layout {
    pub fn new(level: Level) -> Self {
        Self {
            level,
            len: 0,
            columns: Columns::default(),
            nodes: Vec::new(),
            keys: NodeKeys::default(),
        }
    }

    /// Forgets the items, and keeps the memory.
    pub fn clear(&mut self) {
        self.len = 0;
        self.nodes.clear();
        self.keys.clear();
    }

    #[inline(always)]
    pub fn root(&self) -> Option<u32> {
        (self.len > 0).then(|| self.nodes.len() as u32 - 1)
    }

    pub fn heap_size(&self) -> usize {
        self.columns.heap_size() + bytes(&self.nodes) + self.keys.heap_size()
    }

    pub fn shrink_to_fit(&mut self) {
        self.columns.shrink_to_fit();
        self.nodes.shrink_to_fit();
        self.keys.shrink_to_fit();
    }
}
