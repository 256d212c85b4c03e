//! Phase 7: gathers subtrees into nodes, bottom up, so that the many low nodes are the full ones.
//!
//! The sort halves key ranges. Each half hands back its *open* children, which have no node yet,
//! and they get one only when two halves together have too many.

use std::sync::{Mutex, MutexGuard};

use glam::Vec3A;

use crate::memory::bytes;
use crate::octree::entry::{Cover, KeyedSubtree, NodeKeys};
use crate::octree::key_space::{KEY_BITS, KeySpace};
use crate::octree::node::{FANOUT, NONE, Node};
use crate::prefetch::claim_run;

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

impl Child {
    /// A subtree that already has its node.
    pub fn of_node(nodes: &[Node], index: u32) -> Self {
        let node = &nodes[index as usize];
        let bounds = node.whole_bounds();
        Self {
            min: bounds.min.into(),
            max: bounds.max.into(),
            layers: node.layers.iter().fold(0, |all, layers| all | layers),
            node: index,
            first_key: 0,
            start: node.starts[0],
            end: node.starts[FANOUT],
        }
    }
}

/// As many open children as one node could take.
#[derive(Default)]
pub(super) struct Siblings {
    children: [Child; FANOUT],
    len: usize,
}

impl Siblings {
    #[inline]
    pub fn new(children: &[Child]) -> Self {
        let mut siblings = Self {
            len: children.len(),
            ..Self::default()
        };
        siblings.children[..children.len()].copy_from_slice(children);
        siblings
    }

    #[inline]
    pub fn as_slice(&self) -> &[Child] {
        &self.children[..self.len]
    }
}

/// The keys of one keyed subtree that share a prefix: a cell of the octree.
#[derive(Clone, Copy)]
pub(super) struct Prefix {
    /// `NONE` where searches by key do not go.
    pub subtree: u32,
    pub first_key: u32,
    /// How many low bits are not part of the prefix.
    pub free_bits: u32,
}

impl Prefix {
    pub const UNSEARCHED: Self = Self::whole(NONE);

    pub const fn whole(subtree: u32) -> Self {
        Self {
            subtree,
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
pub(super) struct Nodes<'a>(Mutex<(&'a mut Vec<Node>, &'a mut NodeKeys)>);

impl<'a> Nodes<'a> {
    pub fn new(nodes: &'a mut Vec<Node>, keys: &'a mut NodeKeys) -> Self {
        Self(Mutex::new((nodes, keys)))
    }

    /// Lets searches use a key space, and returns the number of its subtree.
    pub fn add_keyed_subtree(&self, space: KeySpace) -> u32 {
        let subtrees = &mut self.lock().1.subtrees;
        subtrees.push(KeyedSubtree::new(space));
        subtrees.len() as u32 - 1
    }

    /// Joins the open children of two halves: the last in `open`, from these `starts` on.
    #[inline]
    pub fn join(&self, open: &mut Vec<Child>, starts: [usize; 2], halves: [Prefix; 2]) {
        if open.len() - starts[0] > FANOUT {
            self.close_halves(open, starts, halves);
        }
    }

    #[inline(never)]
    fn close_halves(&self, open: &mut Vec<Child>, starts: [usize; 2], halves: [Prefix; 2]) {
        let (mut len, [first, second]) = (starts[0], starts);
        for (half, prefix) in [first..second, second..open.len()].into_iter().zip(halves) {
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

    /// Makes a node of `children`, at which the keyed subtree `inner` starts, if any.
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

        let (nodes, keys) = &mut *self.lock();
        whole.node = nodes.len() as u32;
        for lane in crate::simd::ones((node.occupied & !node.leaves).into()) {
            let child = node.children[lane] as usize;
            nodes[child].parent = whole.node;
            keys.covers[child].parent = whole.node;
        }
        nodes.push(node);
        claim_run(nodes, nodes.len() + 2, 1);
        keys.covers.push(Cover {
            subtree: prefix.subtree,
            first_key: prefix.first_key,
            last_key: prefix.first_key | ((1 << prefix.free_bits) - 1),
            parent: NONE,
            inner,
            first_slot: whole.start,
            len: whole.end - whole.start,
        });
        whole
    }

    fn lock(&self) -> MutexGuard<'_, (&'a mut Vec<Node>, &'a mut NodeKeys)> {
        self.0
            .lock()
            .expect("nothing panics while it holds the nodes")
    }
}

/// One step in joining the tasks' children. It works on a stack of groups of open children.
///
/// The top of the tree is written down as steps so that, however deep it is, the threads only ever
/// share out a flat list of tasks.
pub(super) enum Step {
    /// Pushes the children of the next task.
    Task,
    /// Joins the top two groups, which are these halves of a cell.
    Join([Prefix; 2]),
    /// Gives the top group a node, for this cell, at which this keyed subtree starts.
    Close(Prefix, u32),
}

/// The stack that [`Step`]s work on.
#[derive(Default)]
pub(super) struct Top {
    open: Vec<Child>,
    /// Where each group starts in `open`.
    groups: Vec<usize>,
}

impl Top {
    pub fn heap_size(&self) -> usize {
        bytes(&self.open) + bytes(&self.groups)
    }

    /// Builds the nodes above the tasks. Returns the node of each size class.
    pub fn build<'t>(
        &mut self,
        steps: &[Step],
        mut tasks: impl Iterator<Item = &'t [Child]>,
        nodes: &Nodes<'_>,
    ) -> &[Child] {
        let Self { open, groups } = self;
        open.clear();
        groups.clear();
        for step in steps {
            match *step {
                Step::Task => {
                    groups.push(open.len());
                    open.extend(tasks.next().expect("each task has one step"));
                }
                Step::Join(halves) => {
                    let second = groups.pop().expect("a join follows its halves");
                    nodes.join(open, [groups[groups.len() - 1], second], halves);
                }
                Step::Close(cell, inner) => {
                    nodes.close_last(open, groups[groups.len() - 1], cell, inner);
                }
            }
        }
        if open.len() > 1 {
            nodes.close(open, Prefix::UNSEARCHED, NONE);
        }
        open
    }
}
