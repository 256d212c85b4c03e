//! Writes the results of a pass back into a world.

use hecs::{Batch, Entity, Query, World};

use crate::octree::{IdTable, PerItem};
use crate::pool::share;
use crate::prefetch::prefetch;

/// Up to this many values are written on the calling thread.
const SERIAL: usize = 16_384;
/// With fewer values than one in this many entities, looking each up beats visiting them all.
const SPARSE: usize = 8;
const AHEAD: usize = 48;
const BATCH: usize = 2048;

impl<R: Sync> PerItem<Entity, R> {
    /// Calls `write(components, value)` for each value whose entity is alive and matches the hecs
    /// query `Q`. An entity with several items gets a call for each, in Z order.
    ///
    /// Many values are written in parallel, in hecs's own order, which is kind to the cache. A few
    /// cost only their own lookups. If some entity has several, all are written one by one.
    ///
    /// **`write` must change only the components that it is given.** It may run on several threads
    /// at once, and hecs lends out a component type for a whole archetype at a time. To change
    /// another entity, such as a target, loop over [`iter`](Self::iter) instead.
    ///
    /// # Panics
    /// If `Q` conflicts with a borrow of the world that is in force, as any hecs query does. If
    /// `write` borrows a component mutably from the world, whenever two threads do so at once.
    pub fn apply<Q: Query>(&self, world: &World, write: impl Fn(Q::Item<'_>, &R) + Sync)
    where
        for<'q> Q::Item<'q>: Send,
    {
        let mut query = world.query::<(Entity, Q)>();
        let len = self.len();
        if len > SERIAL && len * SPARSE >= query.iter().len() {
            // hecs uses ids again, so unless the world has shrunk, few are out of use.
            let (entries, largest) = (&self.entries[..], u64::from(world.len()) * 9 / 8);
            // A visit yields the components once, which cannot serve several items.
            let (recycler, differ) = (self.entries.recycler(), self.distinct_ids);
            let table =
                IdTable::of_distinct(entries, |entry| &entry.id, differ, largest, &recycler);
            if let Some(table) = table {
                // A batch cannot be read ahead, but its archetype's ids can.
                let archetypes = world.archetypes().filter(|found| found.satisfies::<Q>());
                let ids = archetypes.flat_map(|archetype| archetype.ids().chunks(BATCH));
                let batches: Vec<_> = query.iter_batched(BATCH as u32).zip(ids).collect();
                share(true, batches.into_iter(), |_, (batch, ids)| {
                    self.write_batch(batch, ids, &table, &write)
                });
                return table.recycle(&recycler);
            }
        }
        let mut view = query.view();
        for (entity, value) in self {
            // A view checks only the generation, which an id that `spawn_at` left unused has
            // too, and then reads out of bounds. `World::contains` would pass a reserved id.
            if world.entity(entity).is_ok()
                && let Some((_, components)) = view.get_mut(entity)
            {
                write(components, value);
            }
        }
    }

    /// `ids` are those of the batch's entities. They only guide the reads, and cannot change a result.
    fn write_batch<'q, Q: Query>(
        &self,
        batch: Batch<'q, (Entity, Q)>,
        ids: &[u32],
        table: &IdTable,
        write: &impl Fn(Q::Item<'q>, &R),
    ) {
        let entries = &self.entries[..];
        // In a loop of their own, the table's cache misses overlap.
        let mut guesses = [0; BATCH + AHEAD];
        for (guess, &id) in guesses.iter_mut().zip(ids) {
            *guess = table.guess(id);
        }
        batch.enumerate().for_each(|(row, (entity, components))| {
            // Values are read at random. One may end in the cache line where the next starts.
            let ahead = guesses[row % BATCH + AHEAD] as usize;
            prefetch(entries, ahead);
            prefetch(entries, ahead.wrapping_add(1));

            let entry_at = |at: u32| entries.get(at as usize).filter(|entry| entry.id == entity);
            let found = entry_at(guesses[row % BATCH]);
            if let Some(entry) = found.or_else(|| table.candidates(&entity).find_map(entry_at)) {
                write(components, &entry.value);
            }
        });
    }
}
