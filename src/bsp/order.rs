//! Walking the tree in drawing order.

use std::iter::FusedIterator;
use std::ops::Range;

use glam::{Vec3, Vec4};
use smallvec::SmallVec;

use super::layout::{Layout, Node, Size};
use super::{BspTree, Fragment};
use crate::shape::{Plane, vec3};
use crate::simd::dispatch;
use crate::{Frustum, Region};

/// A subtree with fewer fragments than this is put in order in one pass.
const BLOCK: usize = 128;
/// In a block, stands for the fragment next to the one before.
const FOLLOWS: u32 = u32::MAX;

/// Where a scene is seen from. With a NaN, an infinity or a zero direction, it sees nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewpoint {
    /// The eye in homogeneous coordinates: `w` is zero when it is infinitely far away.
    eye: Vec4,
}

impl Viewpoint {
    /// A perspective camera at this position.
    pub fn eye<const N: usize>(position: impl Into<[f32; N]>) -> Self {
        // Scaled so that no height overflows.
        Self {
            eye: vec3(position).extend(1.0) * 0.25,
        }
    }

    /// An orthographic camera that looks along this direction, of any length.
    pub fn direction<const N: usize>(forward: impl Into<[f32; N]>) -> Self {
        let forward = vec3(forward);
        Self {
            eye: (-forward / forward.abs().max_element()).extend(0.0),
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        self.eye.is_finite()
    }

    #[inline(always)]
    pub(super) fn is_in_front(&self, plane: &Plane) -> bool {
        plane.normal.dot(self.eye.truncate()) + plane.offset * self.eye.w >= 0.0
    }

    /// Grows along each line of sight.
    #[inline]
    pub(super) fn depth(&self, point: Vec3) -> f32 {
        let (eye, point) = (self.eye.as_dvec4(), point.as_dvec3());
        let depth = if eye.w == 0.0 {
            -eye.truncate().dot(point)
        } else {
            eye.truncate().distance(point * eye.w)
        };
        depth as f32
    }
}

/// Something that a [`Walk`] has yet to do.
#[derive(Clone, Copy, Debug)]
struct Task {
    node: u32,
    /// How many fragments come before it in the whole order.
    rank: u32,
    /// How many of the node's own fragments are left, or zero for its whole subtree.
    own: u32,
    /// Whether it may be partly outside the frustum.
    cull: bool,
}

/// The order of the fragments, with no regard to the user's data.
#[derive(Clone, Debug)]
pub(super) struct Walk<'a> {
    pub layout: &'a Layout,
    /// Counted from the layout's anchor.
    pub viewpoint: Viewpoint,
    pub nearest_first: bool,
    frustum: Option<&'a Frustum>,
    tasks: SmallVec<[Task; 32]>,
    /// The next few fragments are at `pending` in `block`, which starts at `rank`.
    block: [u32; BLOCK],
    pending: Range<usize>,
    rank: u32,
    /// How many culled fragments each entry has moved up past.
    gaps: [u8; BLOCK],
}

impl<'a> Walk<'a> {
    #[inline]
    pub fn new(layout: &'a Layout, viewpoint: Viewpoint, nearest_first: bool) -> Self {
        let (mut tasks, Viewpoint { eye }) = (SmallVec::new(), viewpoint);
        let eye = eye - (layout.anchor.origin * eye.w).extend(0.0);
        let viewpoint = Viewpoint { eye };
        if viewpoint.is_valid() && !layout.nodes.is_empty() {
            tasks.push(Task {
                node: 0,
                rank: 0,
                own: 0,
                cull: false,
            });
        }
        Self {
            layout,
            viewpoint,
            nearest_first,
            frustum: None,
            tasks,
            block: [0; BLOCK],
            pending: 0..0,
            rank: 0,
            gaps: [0; BLOCK],
        }
    }

    /// Where a node's back subtree, its own fragments and its front subtree start, from its start.
    #[inline(always)]
    pub fn ranks(&self, node: &Node) -> [u32; 3] {
        let back_first = self.viewpoint.is_in_front(&node.plane) != self.nearest_first;
        let pick = |yes, no| std::hint::select_unpredictable(back_first, yes, no);
        let (back, front) = (node.back.fragments, node.front.fragments);
        [
            pick(0, front + node.count),
            pick(back, front),
            pick(back + node.count, 0),
        ]
    }

    /// The rank of the next fragment. Within a very long coplanar run, some rank of that run.
    #[inline(always)]
    pub fn peek_rank(&mut self) -> Option<u32> {
        let at = self.peek()?;
        Some(self.rank + at as u32 + u32::from(self.gaps[at]))
    }

    #[inline(always)]
    pub fn next(&mut self) -> Option<u32> {
        let at = self.peek()?;
        self.pending.start += 1;
        Some(self.block[at])
    }

    #[inline(always)]
    fn peek(&mut self) -> Option<usize> {
        while self.pending.is_empty() {
            self.advance()?;
        }
        Some(self.pending.start % BLOCK)
    }

    /// Does one task, which either fills `block` or leaves smaller tasks.
    fn advance(&mut self) -> Option<()> {
        let mut task = self.tasks.pop()?;
        let node = &self.layout.nodes[task.node as usize];
        self.rank = task.rank;
        if task.own > 0 {
            self.list_own(node, task);
            return Some(());
        }
        if let (true, Some(frustum)) = (task.cull, self.frustum) {
            let bounds = &self.layout.bounds[task.node as usize];
            if !frustum.intersects(bounds) {
                return Some(());
            }
            task.cull = !frustum.contains(bounds);
        }
        if (node.size().fragments as usize) < BLOCK {
            self.list_subtree(task.node, node.size());
            self.cull(task, node.first);
            return Some(());
        }
        let [back, own, front] = self.ranks(node).map(|rank| task.rank + rank);
        let mut parts = [
            (
                node.back.nodes,
                Task {
                    node: task.node + 1,
                    rank: back,
                    ..task
                },
            ),
            (
                node.count,
                Task {
                    rank: own,
                    own: node.count,
                    ..task
                },
            ),
            (
                node.front.nodes,
                Task {
                    node: task.node + 1 + node.back.nodes,
                    rank: front,
                    ..task
                },
            ),
        ];
        if back < front {
            parts.reverse();
        }
        for (size, task) in parts {
            if size > 0 {
                self.tasks.push(task);
            }
        }
        Some(())
    }

    fn list_own(&mut self, node: &Node, task: Task) {
        let rest = task.own.saturating_sub(BLOCK as u32);
        if rest > 0 {
            self.tasks.push(Task { own: rest, ..task });
        }
        let count = task.own - rest;
        let first = node.first
            + if self.nearest_first {
                rest
            } else {
                node.count - task.own
            };
        self.pending = 0..count as usize;
        for (entry, i) in self.block.iter_mut().zip(0..count) {
            *entry = first + if self.nearest_first { count - 1 - i } else { i };
        }
        self.cull(task, first);
    }

    /// Drops what lies outside the frustum from a block of the fragments from `first` on.
    fn cull(&mut self, task: Task, first: u32) {
        self.gaps = [0; BLOCK];
        let Some(frustum) = self.frustum.filter(|_| task.cull) else {
            return;
        };
        let count = std::mem::take(&mut self.pending.end);
        let shown =
            dispatch!(self.layout.level, simd => self.layout.touching(simd, frustum, first, count));
        let mut kept = 0;
        for i in 0..count {
            let fragment = self.block[i];
            (self.block[kept], self.gaps[kept]) = (fragment, (i - kept) as u8);
            kept += (shown >> (fragment - first)) as usize & 1;
        }
        self.pending.end = kept;
    }

    /// A walk would mispredict a branch at every other node. Here each node, in memory order,
    /// learns from its parent where its subtree starts, and tells its children.
    fn list_subtree(&mut self, root: u32, size: Size) {
        let nodes = &self.layout.nodes[root as usize..][..size.nodes as usize];
        let backwards = u32::from(self.nearest_first);
        // A node with no fragment has two children, so a byte can count the nodes.
        let mut starts = [0u8; 2 * BLOCK];
        self.block = [FOLLOWS; BLOCK];
        for (i, node) in nodes.iter().enumerate() {
            let start = u32::from(starts[usize::from(i as u8)]);
            let [back, own, front] = self.ranks(node);
            // A missing child's start goes to this node's own entry, which is no longer needed.
            let back_child = i as u32 + u32::from(node.back.nodes > 0);
            let front_child = i as u32 + u32::from(node.front.nodes > 0) * (1 + node.back.nodes);
            starts[usize::from(back_child as u8)] = (start + back) as u8;
            starts[usize::from(front_child as u8)] = (start + front) as u8;
            // If the node has no fragment, a descendant overwrites this.
            self.block[(start + own) as usize % BLOCK] =
                (node.first + backwards * node.count).wrapping_sub(backwards);
        }
        self.pending = 0..size.fragments as usize;
        let (mut previous, step) = (0u32, if self.nearest_first { -1 } else { 1 });
        for entry in &mut self.block[self.pending.clone()] {
            previous = std::hint::select_unpredictable(
                *entry == FOLLOWS,
                previous.wrapping_add_signed(step),
                *entry,
            );
            *entry = previous;
        }
    }
}

/// Fragments in drawing order, from [`BspTree::back_to_front`] or [`BspTree::front_to_back`].
#[derive(Debug)]
#[must_use = "iterators are lazy"]
pub struct Ordered<'a, T> {
    pub(super) tree: &'a BspTree<T>,
    pub(super) walk: Walk<'a>,
}

impl<'a, T> Ordered<'a, T> {
    /// Leaves out the fragments whose bounds miss `frustum`, whole subtrees at a time. Call it
    /// before the first `next`.
    pub fn within(mut self, frustum: &'a Frustum) -> Self {
        self.walk.frustum = Some(frustum);
        self.walk.tasks.iter_mut().for_each(|task| task.cull = true);
        self
    }
}

impl<T> Clone for Ordered<'_, T> {
    fn clone(&self) -> Self {
        Self {
            tree: self.tree,
            walk: self.walk.clone(),
        }
    }
}

impl<'a, T> Iterator for Ordered<'a, T> {
    type Item = Fragment<'a, T>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        Some(Fragment::new(self.tree, self.walk.next()?))
    }
}

impl<T> FusedIterator for Ordered<'_, T> {}
