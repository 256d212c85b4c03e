//! A value for each cell, summed up from the items.

use std::ops::Index;

use rayon::prelude::*;

use super::node::{FANOUT, Node};
use super::{Cell, Hit, Octree};
use crate::debug::debug_by_name;
use crate::simd::ones;

/// Below this many nodes, one thread is done before a second has woken.
const NODES_TO_SHARE: usize = 32;

impl<K: Send + Sync, T: Send + Sync> Octree<K, T> {
    /// Gives every [`Cell`] the `value` of its items, joined with `combine`: a mass, a threat, a
    /// count. A walk from the [`root`](Self::root) can then take a far cell as a whole.
    ///
    /// It runs in parallel, and combines in Z order whatever the threads.
    ///
    /// ```
    /// use hecs_spatial::{Item, Octree};
    ///
    /// let tree: Octree<u32, u32> = (0..100).map(|i| (i, Item::point([i as f32, 0.0]).data(3))).collect();
    /// let gold = tree.aggregate(|hit| *hit.data(), |a, b| a + b);
    /// let root = tree.root().unwrap();
    /// assert_eq!(gold[root], 300);
    /// assert!(root.children().all(|cell| gold[cell] == 3 * cell.items().len() as u32));
    /// ```
    pub fn aggregate<'a, A: Clone + Send>(
        &'a self,
        value: impl Fn(Hit<'a, K, T>) -> A + Sync,
        combine: impl Fn(A, A) -> A + Sync,
    ) -> PerCell<A> {
        let nodes = &self.layout.nodes;
        let mut values = vec![None; nodes.len() * FANOUT + 1];
        let leaves = |(node, values): (&Node, &mut [Option<A>])| {
            for lane in ones(node.leaves.into()) {
                let items = self.layout.dead.live_in(node.slots(lane));
                let items = items.map(|slot| Hit::new(self, slot));
                values[lane] = items.map(&value).reduce(&combine);
            }
        };
        let by_node = nodes.par_iter().zip(values.par_chunks_mut(FANOUT));
        by_node.with_min_len(NODES_TO_SHARE).for_each(leaves);

        let total = |values: &[Option<A>], node: u32| {
            let children = &values[node as usize * FANOUT..][..FANOUT];
            children.iter().flatten().cloned().reduce(&combine)
        };
        // Children come before their parent.
        for (index, node) in nodes.iter().enumerate() {
            for lane in ones((node.occupied & !node.leaves).into()) {
                values[index * FANOUT + lane] = total(&values, node.children[lane]);
            }
        }
        values[nodes.len() * FANOUT] = self.layout.root().and_then(|root| total(&values, root));
        PerCell {
            values,
            stamp: self.stamp(),
        }
    }
}

/// A value for each cell, from [`Octree::aggregate`]. Read it as `per_cell[cell]`.
#[derive(Clone)]
#[must_use]
pub struct PerCell<A> {
    /// By [`Cell::number`].
    values: Vec<Option<A>>,
    stamp: u64,
}

impl<A, K, T> Index<Cell<'_, K, T>> for PerCell<A> {
    type Output = A;

    /// # Panics
    /// If the cell is of another index, or the index has changed since `aggregate`.
    #[inline]
    #[track_caller]
    fn index(&self, cell: Cell<'_, K, T>) -> &A {
        assert!(
            cell.tree().stamp() == self.stamp,
            "the index has changed since `aggregate`, or the cell is of another index"
        );
        self.values[cell.number()]
            .as_ref()
            .expect("every cell has items")
    }
}

debug_by_name!(PerCell<A>);
