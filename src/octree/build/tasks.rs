//! Shares the buckets out among threads, and joins the subtrees that come back.

use std::ops::Range;

use fearless_simd::Level;

use super::chunk::Chunk;
use super::columns::Columns;
use super::nodes::{Child, Nodes, Prefix};
use super::partition::Partition;
use super::sort::Sorter;
use super::worker::Workers;
use crate::octree::frame::Frame;
use crate::octree::layout::{FANOUT, NONE};

/// Neighbouring buckets share a task up to this size.
pub(super) const TASK: usize = 4096;
/// A task asks for its stretch of a chunk this many chunks early.
const AHEAD: usize = 4;

/// The open children of one task.
#[derive(Default)]
struct Open {
    children: [Child; FANOUT],
    len: usize,
}

impl Open {
    fn new(children: &[Child]) -> Self {
        let mut open = Self::default();
        open.children[..children.len()].copy_from_slice(children);
        open.len = children.len();
        open
    }

    fn as_slice(&self) -> &[Child] {
        &self.children[..self.len]
    }
}

/// What every task of one build shares.
pub(super) struct Tasks<'a, K, T> {
    pub level: Level,
    pub chunks: &'a [Chunk<K, T>],
    pub partition: &'a Partition,
    pub workers: &'a Workers<K, T>,
    pub nodes: Nodes<'a>,
}

impl<K: Copy + Ord + Send + Sync, T: Copy + Send + Sync> Tasks<'_, K, T> {
    /// Sorts the items between two edges in a frame of their own, and returns their node. With no
    /// pass and no frame they are a pile.
    pub fn subtree(
        &self,
        edges: Range<usize>,
        frame: Option<Frame>,
        columns: Columns<'_, K, T>,
        prefix: Prefix,
    ) -> Child {
        let mut inner = NONE;
        let open = match self.partition.pass_over(&edges) {
            Some(pass) => {
                inner = self.nodes.add_frame(pass.frame);
                let buckets = pass.first_edge..pass.first_edge + (1 << pass.bits);
                self.share_out(buckets, columns, Prefix::whole(inner))
            }
            None => self.task(edges, columns, |sorter, len| {
                inner = frame.map_or(NONE, |frame| self.nodes.add_frame(frame));
                (0..)
                    .zip(&mut sorter.worker.rows[..len])
                    .for_each(|(value, row)| *row = value);
                sorter.key_and_sort(0..len, frame, inner);
            }),
        };
        self.nodes.close(open.as_slice(), prefix, inner)
    }

    /// Halves a range of buckets until each part is one task's worth.
    fn share_out(
        &self,
        edges: Range<usize>,
        mut columns: Columns<'_, K, T>,
        prefix: Prefix,
    ) -> Open {
        let len = self.partition.len(&edges);
        if len == 0 {
            return Open::default();
        }
        if edges.len() == 1 && len > self.partition.serial_limit {
            return Open::new(&[self.subtree(edges, None, columns, prefix)]);
        }
        if edges.len() == 1 || len <= TASK {
            return self.task(edges, columns, |sorter, _| sorter.sort_keyed(prefix));
        }

        let halves = prefix.halves();
        let middle = edges.start.midpoint(edges.end);
        let front = columns.take_front(self.partition.len(&(edges.start..middle)));
        let (left, right) = rayon::join(
            || self.share_out(edges.start..middle, front, halves[0]),
            || self.share_out(middle..edges.end, columns, halves[1]),
        );
        self.join(&left, &right, halves)
    }

    // Not inlined, to keep its buffer out of every frame of the recursion.
    #[inline(never)]
    fn join(&self, left: &Open, right: &Open, halves: [Prefix; 2]) -> Open {
        let mut both = [Child::default(); 2 * FANOUT];
        let both = &mut both[..left.len + right.len];
        both[..left.len].copy_from_slice(left.as_slice());
        both[left.len..].copy_from_slice(right.as_slice());
        let len = self.nodes.join(both, left.len, halves);
        Open::new(&both[..len])
    }

    /// Copies the items between two edges to this thread's worker, and calls `sort` on them.
    fn task(
        &self,
        edges: Range<usize>,
        columns: Columns<'_, K, T>,
        sort: impl FnOnce(&mut Sorter<'_, '_, '_, K, T>, usize),
    ) -> Open {
        let mut worker = self.workers.mine();
        worker.items.truncate(0);
        for (number, chunk) in self.chunks.iter().enumerate() {
            if let Some(later) = self.chunks.get(number + AHEAD) {
                later.items.prefetch(later.between(&edges));
            }
            worker
                .items
                .extend_from(&chunk.items, chunk.between(&edges));
        }
        let len = worker.items.len();
        worker.make_room(len);
        worker.open.clear();
        let mut sorter = Sorter {
            level: self.level,
            nodes: &self.nodes,
            columns,
            worker: &mut worker,
        };
        sort(&mut sorter, len);
        Open::new(&worker.open)
    }
}
