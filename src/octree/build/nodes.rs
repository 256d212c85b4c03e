//! Gathers subtrees into nodes, bottom up, so that the many low nodes are the full ones.
//!
//! The sort halves key ranges. Each half hands back its *open* children, which have no node yet,
//! and they get one only when two halves together have too many.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use glam::Vec3A;

use crate::octree::entry::{Cover, Entrances, KeyedRun};
use crate::octree::frame::{Frame, KEY_BITS};
use crate::octree::layout::{FANOUT, NONE, Node};

/// When its sibling gets a node, a half with this many children gets one too. Fewer would make a
/// sparse node; more would make the tree lopsided.
const WORTH_A_NODE: usize = 6;

/// A finished subtree.
#[derive(Clone, Copy, Default)]
pub(super) struct Child {
    pub min: Vec3A,
    pub max: Vec3A,
    pub layers: u32,
    /// `NONE` for a leaf.
    pub node: u32,
    pub first_key: u32,
    pub start: u32,
    pub end: u32,
}

/// The keys of one frame that share a prefix: a cell of the octree.
#[derive(Clone, Copy)]
pub(super) struct Prefix {
    /// `NONE` where searches by key do not go.
    pub frame: u32,
    pub first_key: u32,
    /// How many low bits are not part of the prefix.
    pub free_bits: u32,
}

impl Prefix {
    pub const UNSEARCHED: Self = Self::whole(NONE);

    pub const fn whole(frame: u32) -> Self {
        Self {
            frame,
            first_key: 0,
            free_bits: KEY_BITS,
        }
    }

    #[inline]
    pub fn halves(self) -> [Self; 2] {
        let free_bits = self.free_bits - 1;
        let first_key = self.first_key | 1 << free_bits;
        [
            Self { free_bits, ..self },
            Self {
                free_bits,
                first_key,
                ..self
            },
        ]
    }
}

/// The node array, shared by all tasks. Timing decides the nodes' indices, and nothing else.
pub(super) struct Nodes<'a>(Mutex<(&'a mut Vec<Node>, &'a mut Entrances)>);

impl<'a> Nodes<'a> {
    pub fn new(nodes: &'a mut Vec<Node>, entrances: &'a mut Entrances) -> Self {
        Self(Mutex::new((nodes, entrances)))
    }

    pub fn add_frame(&self, frame: Frame) -> u32 {
        let frames = &mut self.lock().1.frames;
        frames.push(KeyedRun::new(frame));
        frames.len() as u32 - 1
    }

    /// Joins the open children of two halves: those in `left`, and all those after them.
    #[inline]
    pub fn join(&self, open: &mut Vec<Child>, left: Range<usize>, halves: [Prefix; 2]) {
        if open.len() - left.start > FANOUT {
            self.close_halves(open, left, halves);
        }
    }

    #[inline(never)]
    fn close_halves(&self, open: &mut Vec<Child>, left: Range<usize>, halves: [Prefix; 2]) {
        let (mut len, right) = (left.start, left.end..open.len());
        for (half, prefix) in [left, right].into_iter().zip(halves) {
            if half.len() >= WORTH_A_NODE {
                open[len] = self.close(&open[half], prefix, NONE);
                len += 1;
            } else {
                open.copy_within(half.clone(), len);
                len += half.len();
            }
        }
        open.truncate(len);
    }

    /// Replaces the open children from `start` on with their node.
    pub fn close_last(&self, open: &mut Vec<Child>, start: usize, prefix: Prefix, inner: u32) {
        open[start] = self.close(&open[start..], prefix, inner);
        open.truncate(start + 1);
    }

    /// Makes a node of `children`, whose items were keyed again in the frame `inner`, if any.
    pub fn close(&self, children: &[Child], prefix: Prefix, inner: u32) -> Child {
        let mut whole = Child {
            end: children[children.len() - 1].end,
            first_key: prefix.first_key,
            ..children[0]
        };
        let mut node = Node {
            min: [[f32::INFINITY; FANOUT]; 3],
            max: [[f32::NEG_INFINITY; FANOUT]; 3],
            layers: [0; FANOUT],
            children: [NONE; FANOUT],
            keys: [u32::MAX; FANOUT],
            starts: [whole.end; FANOUT + 1],
            parent: NONE,
            occupied: u16::MAX >> (FANOUT - children.len()),
            leaves: 0,
        };
        for (lane, child) in (0..FANOUT).zip(children) {
            for axis in 0..3 {
                node.min[axis][lane] = child.min[axis];
                node.max[axis][lane] = child.max[axis];
            }
            node.layers[lane] = child.layers;
            node.children[lane] = child.node;
            node.keys[lane] = child.first_key;
            node.starts[lane] = child.start;
            node.leaves |= u16::from(child.node == NONE) << lane;
            (whole.min, whole.max) = (whole.min.min(child.min), whole.max.max(child.max));
            whole.layers |= child.layers;
        }

        let (nodes, entrances) = &mut *self.lock();
        whole.node = nodes.len() as u32;
        for lane in crate::simd::ones((node.occupied & !node.leaves).into()) {
            let child = node.children[lane] as usize;
            nodes[child].parent = whole.node;
            entrances.covers[child].parent = whole.node;
        }
        nodes.push(node);
        entrances.covers.push(Cover {
            frame: prefix.frame,
            first_key: prefix.first_key,
            last_key: prefix.first_key | ((1 << prefix.free_bits) - 1),
            parent: NONE,
            inner,
        });
        whole
    }

    fn lock(&self) -> MutexGuard<'_, (&'a mut Vec<Node>, &'a mut Entrances)> {
        self.0
            .lock()
            .expect("nothing panics while it holds the nodes")
    }
}
