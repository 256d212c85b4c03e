//! Shares the buckets out among threads, and joins the subtrees that come back.
//!
//! The top of the tree is first written down as a list of steps, so that however deep it is, the
//! threads only ever halve a flat list.

use std::ops::Range;

use fearless_simd::Level;

use super::chunk::Chunk;
use super::columns::Columns;
use super::nodes::{Child, Nodes, Prefix};
use super::partition::Partition;
use super::sort::Sorter;
use super::worker::Workers;
use crate::octree::frame::Frame;
use crate::octree::layout::{FANOUT, NONE, bytes};

/// Neighbouring buckets share a task up to this size.
pub(super) const TASK: usize = 4096;
/// A task asks for its stretch of a chunk this many chunks early.
const AHEAD: usize = 4;

/// The items between two edges, for one thread to sort.
struct Task {
    edges: Range<usize>,
    len: usize,
    keys: Keys,
    /// The open children that it leaves.
    open: [Child; FANOUT],
    open_len: usize,
}

enum Keys {
    /// A pass has made them, and they start with this.
    Made(Prefix),
    /// They are yet to be made in this frame, with this index. With no frame the items are a pile.
    ToMake(Option<Frame>, u32),
}

/// A step works on a stack of groups of open children.
enum Step {
    /// Pushes what the next task left.
    Task,
    /// Joins the top two groups, which are these halves of a cell.
    Join([Prefix; 2]),
    /// Gives the top group a node, whose items have this frame.
    Close(Prefix, u32),
}

#[derive(Default)]
pub(super) struct Plan {
    tasks: Vec<Task>,
    steps: Vec<Step>,
    open: Vec<Child>,
    /// Where each group starts in `open`.
    groups: Vec<usize>,
}

/// What every task of one build shares.
pub(super) struct Shared<'a, K, T> {
    pub level: Level,
    pub chunks: &'a [Chunk<K, T>],
    pub partition: &'a Partition,
    pub workers: &'a Workers<K, T>,
    pub nodes: Nodes<'a>,
}

impl Plan {
    pub fn heap_size(&self) -> usize {
        bytes(&self.tasks) + bytes(&self.steps) + bytes(&self.open) + bytes(&self.groups)
    }

    /// Sorts each size class, in its frame, into `columns`. Returns the node of each.
    pub fn build<K: Copy + Ord + Send + Sync, T: Copy + Send + Sync>(
        &mut self,
        shared: &Shared<'_, K, T>,
        frames: &[Option<Frame>],
        columns: Columns<'_, K, T>,
    ) -> &[Child] {
        self.tasks.clear();
        self.steps.clear();
        for (class, &frame) in frames.iter().enumerate() {
            self.subtree(
                (shared.partition, &shared.nodes),
                class..class + 1,
                frame,
                Prefix::UNSEARCHED,
            );
        }
        shared.run(&mut self.tasks, columns);
        self.assemble(&shared.nodes)
    }

    /// Plans a node for the items between two edges, in a frame of their own.
    fn subtree(
        &mut self,
        (partition, nodes): (&Partition, &Nodes<'_>),
        edges: Range<usize>,
        frame: Option<Frame>,
        prefix: Prefix,
    ) {
        let pass = partition.pass_over(&edges);
        let frame = pass.map(|pass| pass.frame).or(frame);
        let inner = frame.map_or(NONE, |frame| nodes.add_frame(frame));
        match pass {
            Some(pass) => {
                let buckets = pass.first_edge..pass.first_edge + (1 << pass.bits);
                self.halve((partition, nodes), buckets, Prefix::whole(inner));
            }
            None => self.task(partition.len(&edges), edges, Keys::ToMake(frame, inner)),
        }
        self.steps.push(Step::Close(prefix, inner));
    }

    /// Halves a range of buckets, which is not empty, until each part is one task's worth.
    fn halve(&mut self, tools: (&Partition, &Nodes<'_>), edges: Range<usize>, prefix: Prefix) {
        let len = tools.0.len(&edges);
        if edges.len() == 1 && len > tools.0.serial_limit {
            return self.subtree(tools, edges, None, prefix);
        }
        if edges.len() == 1 || len <= TASK {
            return self.task(len, edges, Keys::Made(prefix));
        }
        let (halves, middle) = (prefix.halves(), edges.start.midpoint(edges.end));
        let left = tools.0.len(&(edges.start..middle));
        if left > 0 {
            self.halve(tools, edges.start..middle, halves[0]);
        }
        if left < len {
            self.halve(tools, middle..edges.end, halves[1]);
        }
        if 0 < left && left < len {
            self.steps.push(Step::Join(halves));
        }
    }

    // Not inlined, to keep a task out of every frame of the recursion.
    #[inline(never)]
    fn task(&mut self, len: usize, edges: Range<usize>, keys: Keys) {
        let (open, open_len) = Default::default();
        self.tasks.push(Task {
            edges,
            len,
            keys,
            open,
            open_len,
        });
        self.steps.push(Step::Task);
    }

    fn assemble(&mut self, nodes: &Nodes<'_>) -> &[Child] {
        let Self {
            tasks,
            steps,
            open,
            groups,
        } = self;
        open.clear();
        groups.clear();
        let mut tasks = tasks.iter();
        for step in steps {
            match *step {
                Step::Task => {
                    groups.push(open.len());
                    open.extend(
                        tasks
                            .next()
                            .into_iter()
                            .flat_map(|task| &task.open[..task.open_len]),
                    );
                }
                Step::Join(halves) => {
                    let middle = groups.pop().expect("a join follows its halves");
                    nodes.join(open, groups[groups.len() - 1]..middle, halves);
                }
                Step::Close(prefix, inner) => {
                    nodes.close_last(open, groups[groups.len() - 1], prefix, inner)
                }
            }
        }
        open
    }
}

impl<K: Copy + Ord + Send + Sync, T: Copy + Send + Sync> Shared<'_, K, T> {
    fn run(&self, tasks: &mut [Task], mut columns: Columns<'_, K, T>) {
        if let [task] = tasks {
            return self.sort(task, columns);
        }
        let (first, second) = tasks.split_at_mut(tasks.len() / 2);
        let front = columns.take_front(first.iter().map(|task| task.len).sum());
        if self.partition.has_passes() {
            rayon::join(|| self.run(first, front), || self.run(second, columns));
        } else {
            self.run(first, front);
            self.run(second, columns);
        }
    }

    /// Copies a task's items to this thread's worker, and sorts them there.
    #[inline(never)]
    fn sort(&self, task: &mut Task, columns: Columns<'_, K, T>) {
        let mut worker = self.workers.mine();
        worker.items.truncate(0);
        for (number, chunk) in self.chunks.iter().enumerate() {
            if let Some(later) = self.chunks.get(number + AHEAD) {
                later.items.prefetch(later.between(&task.edges));
            }
            worker
                .items
                .extend_from(&chunk.items, chunk.between(&task.edges));
        }
        worker.make_room(task.len);
        worker.open.clear();
        let mut sorter = Sorter {
            level: self.level,
            nodes: &self.nodes,
            columns,
            worker: &mut worker,
            bins_used: 0,
        };
        match task.keys {
            Keys::Made(prefix) => sorter.sort_keyed(prefix),
            Keys::ToMake(frame, index) => {
                (0..)
                    .zip(&mut sorter.worker.rows[..task.len])
                    .for_each(|(value, row)| *row = value);
                sorter.key_and_sort(0..task.len, frame, index);
            }
        }
        task.open_len = worker.open.len();
        task.open[..task.open_len].copy_from_slice(&worker.open);
    }
}
