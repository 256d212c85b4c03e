//! Passes that give each item a value, and `map`, the simplest of them.

use super::per_item::Entry;
use super::{Filter, PerItem, Selection};
use crate::octree::Hit;
use crate::octree::walk::cursor::Cursor;
use crate::recycle::{Writer, fill_in_parts};

/// With no search, a pass over this many items is done before a second thread has woken.
const SERIAL_MAP: usize = 4096;

/// Where one thread puts its results, in the order of their slots.
pub(super) struct Results<'w, 'v, K, R> {
    ids: &'w [K],
    writer: &'w mut Writer<'v, Entry<K, R>>,
}

impl<K: Copy, R> Results<'_, '_, K, R> {
    #[inline(always)]
    pub fn push(&mut self, slot: u32, value: R) {
        let id = self.ids[slot as usize];
        self.writer.push(Entry { id, slot, value });
    }
}

impl<'a, K, T, F: Filter<K, T>> Selection<'a, K, T, F>
where
    K: Copy + Send + Sync,
    T: Send + Sync,
{
    /// Computes a value from each item, in parallel, with no search.
    ///
    /// With [`store`](PerItem::store) and [`apply`](PerItem::apply), it is the step of a solver
    /// that needs no neighbours, and the way to bring `data` back into a world.
    pub fn map<V: Send + Sync>(
        &self,
        compute: impl Fn(Hit<'a, K, T>) -> V + Sync,
    ) -> PerItem<K, V> {
        let parts = if self.tree.slots() <= SERIAL_MAP {
            1
        } else {
            self.parts()
        };
        self.collect(0..parts, |_, mut cursor, results| {
            while let Some(leaf) = cursor.next_leaf(self.view()) {
                for slot in leaf.filter(|&slot| self.contains(slot)) {
                    results.push(slot, compute(self.hit(slot)));
                }
            }
        })
    }

    /// How many parts a pass over these items is best cut into.
    pub(super) fn parts(&self) -> u32 {
        Cursor::new(0..self.tree.slots() as u32).parts(self.view())
    }

    /// Cuts the leaves into a part for each of `states`, and has `fill` compute each part's
    /// results, in parallel.
    pub(super) fn collect<P: Send, V: Send>(
        &self,
        states: impl ExactSizeIterator<Item = P>,
        fill: impl Fn(P, Cursor, &mut Results<'_, '_, K, V>) + Sync,
    ) -> PerItem<K, V> {
        let (all, count) = (
            Cursor::new(0..self.tree.slots() as u32),
            states.len() as u32,
        );
        let parts = (0..count).map(|part| all.part(self.view(), part, count));
        let parts: Vec<_> = parts
            .map(|cursor| (cursor.most_items(self.view()), cursor))
            .collect();
        let mut entries = self
            .tree
            .results
            .vector(parts.iter().map(|part| part.0).sum());
        let parts =
            (parts.into_iter().zip(states)).map(|((room, cursor), state)| (room, (state, cursor)));
        fill_in_parts(&mut entries, parts, |(state, cursor), writer| {
            let ids = &self.tree.ids;
            fill(state, cursor, &mut Results { ids, writer });
        });
        PerItem::new(self.tree, entries)
    }
}
