//! The results of a pass.

use std::iter::Flatten;

use rayon::prelude::*;

use crate::octree::IdTable;
use crate::octree::walk::leaves::TASK;

/// One value for each item of a pass, in Z order. It borrows nothing.
///
/// Write the values into a world with [`apply`](Self::apply).
#[derive(Clone, Debug)]
#[must_use = "read the values, or `apply` them; `for_each` runs a pass with none"]
pub struct PerItem<K, R> {
    /// One for each task. A value's *position* is `task * TASK + its place in the part`.
    parts: Vec<Vec<(K, R)>>,
    distinct_ids: bool,
}

impl<K: Copy, R> PerItem<K, R> {
    pub(super) fn new(parts: Vec<Vec<(K, R)>>, distinct_ids: bool) -> Self {
        Self {
            parts,
            distinct_ids,
        }
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.parts.iter().map(Vec::len).sum()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.parts.iter().all(Vec::is_empty)
    }

    /// Each item's id and value, in Z order.
    pub fn iter(&self) -> impl Iterator<Item = (K, &R)> + Clone {
        self.parts.iter().flatten().map(|(id, value)| (*id, value))
    }

    /// Whether each id is known to have one value.
    pub(crate) fn has_distinct_ids(&self) -> bool {
        self.distinct_ids
    }

    #[inline(always)]
    pub(crate) fn at(&self, position: u32) -> &(K, R) {
        &self.parts[(position / TASK) as usize][(position % TASK) as usize]
    }
}

impl<K: Copy + Sync, R: Sync> PerItem<K, R> {
    /// A table of positions by `number(id)`, which must differ for each value.
    pub(crate) fn id_table(&self, number: impl Fn(K) -> u32 + Sync) -> IdTable {
        let number = &number;
        let pairs = |task: usize| {
            let part = &self.parts[task];
            let first = task as u32 * TASK;
            (first..first + part.len() as u32).zip(part.iter().map(move |item| number(item.0)))
        };
        let tasks = 0..self.parts.len();
        let par_pairs = || tasks.clone().into_par_iter().flat_map_iter(pairs);
        let mut table = IdTable::default();
        table.reset(
            self.len(),
            par_pairs().map(|pair| pair.1).max().unwrap_or(0),
        );
        if table.is_dense() {
            table.par_extend(par_pairs());
        } else {
            table.extend(tasks.clone().flat_map(pairs));
        }
        table
    }
}

impl<K, R> IntoIterator for PerItem<K, R> {
    type Item = (K, R);
    type IntoIter = Flatten<std::vec::IntoIter<Vec<(K, R)>>>;

    fn into_iter(self) -> Self::IntoIter {
        self.parts.into_iter().flatten()
    }
}
