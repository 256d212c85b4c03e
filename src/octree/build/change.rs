//! Changes between rebuilds.

use std::hash::Hash;

use super::gather::Source;
use crate::octree::item::is_placeable;
use crate::octree::layout::Layout;
use crate::octree::parts::Parts;
use crate::octree::{Hit, Item, Octree};

impl<K: Copy + Ord + Hash + Send + Sync, T: Copy + Send + Sync> Octree<K, T> {
    /// Adds these items, in place of all that their ids had. Every other item stays.
    ///
    /// Its cost follows the number of items given, not the size of the index. Once in a while it
    /// costs about a rebuild. If `items` panics, the old contents stay.
    ///
    /// ```
    /// use hecs_spatial::{Item, Octree};
    ///
    /// let mut tree: Octree<u32> = (0..1000).map(|id| (id, Item::point([id as f32, 0.0]))).collect();
    /// tree.update_from([(7, Item::point([0.0, 50.0])), (2000, Item::point([0.0, 60.0]))]);
    /// assert_eq!(tree.nearest([0.0, 45.0], 9.0).unwrap().0.id(), 7);
    /// assert_eq!(tree.len(), 1001);
    /// ```
    pub fn update_from(&mut self, items: impl IntoIterator<Item = (K, Item<T>)>) {
        self.scratch
            .chunks
            .gather(self.layout.wrap.as_ref(), items.into_iter());
        self.replace_gathered();
    }

    /// [`update_from`](Self::update_from) with the entities of a world.
    pub(crate) fn update_in_batches(&mut self, source: impl Source<K, T>) {
        self.gather_then(source, self.layout.wrap, |tree, _| tree.replace_gathered());
    }

    /// Adds one item, in place of all that its id had. For many, [`update_from`](Self::update_from)
    /// is faster.
    pub fn insert(&mut self, id: K, item: Item<T>) {
        self.remove(id);
        self.note_change();
        if is_placeable(item.core().center().into()).all() {
            self.push(id, item);
        } else {
            let at = self.skipped.partition_point(|&skipped| skipped < id);
            self.skipped.insert(at, id);
        }
    }

    /// Removes all the items with this id, and returns whether there were any.
    pub fn remove(&mut self, id: K) -> bool {
        let listed = self.skipped.partition_point(|&skipped| skipped < id);
        self.skipped
            .drain(listed..self.skipped.partition_point(|&skipped| skipped <= id));
        let found = kill(&mut self.layout, &mut self.parts, &self.ids, id, 0).is_some();
        if found {
            self.note_change();
            self.reclaim();
        }
        found
    }

    /// Removes the items that fail `keep`, which sees each once. If it panics, they all stay.
    pub fn retain(&mut self, mut keep: impl FnMut(Hit<'_, K, T>) -> bool) {
        let doomed = self.iter().filter(|&hit| !keep(hit));
        let doomed: Vec<u32> = doomed.map(|hit| hit.slot() as u32).collect();
        for &slot in &doomed {
            self.layout.dead.insert(slot, self.layout.len);
            let part = self
                .parts
                .list
                .partition_point(|part| part.slots.end <= slot);
            self.parts.list[part].dead += 1;
        }
        if !doomed.is_empty() {
            self.note_change();
            self.reclaim();
        }
    }

    fn replace_gathered(&mut self) {
        let chunks = &*self.scratch.chunks.as_mut();
        let given = || {
            chunks.iter().flat_map(|chunk| {
                let placed = chunk.items.records.iter().map(|record| record.id);
                placed.chain(chunk.skipped.iter().copied())
            })
        };
        if given().next().is_none() {
            return;
        }
        // The ids of one call are usually in one part, and then the others need no tables.
        given().fold(0, |likely, id| {
            kill(&mut self.layout, &mut self.parts, &self.ids, id, likely).unwrap_or(likely)
        });
        if !self.skipped.is_empty() {
            let mut again: Vec<K> = given()
                .filter(|id| self.skipped.binary_search(id).is_ok())
                .collect();
            again.sort_unstable();
            self.skipped.retain(|id| again.binary_search(id).is_err());
        }
        self.note_change();
        self.list_skipped();
        self.merge();
    }

    fn note_change(&mut self) {
        self.invalidate();
        self.distinct_ids = false;
    }
}

/// Marks an id's items dead, and returns their part. It looks in the part `likely` first.
#[inline(always)]
fn kill<K: Hash + Eq>(
    layout: &mut Layout,
    parts: &mut Parts,
    ids: &[K],
    id: K,
    likely: usize,
) -> Option<usize> {
    let count = parts.list.len();
    for step in 0..count {
        let part = if likely + step < count {
            likely + step
        } else {
            likely + step - count
        };
        let before = layout.dead.count();
        for slot in parts.slots_of(part, ids, &id) {
            if !layout.dead.contains(slot) {
                layout.dead.insert(slot, layout.len);
            }
        }
        if layout.dead.count() > before {
            parts.list[part].dead += layout.dead.count() - before;
            return Some(part);
        }
    }
    None
}
