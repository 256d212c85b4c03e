//! Writes the results of a pass back into a world.

use hecs::{Entity, Query, World};
use rayon::prelude::*;

use crate::octree::{IdTable, PerItem};
use crate::pool::in_pool_if;
use crate::prefetch::prefetch;

/// Up to this many values are written on the calling thread.
const SERIAL: usize = 16_384;
/// With fewer values than one in this many entities, looking each up beats visiting them all.
const SPARSE: usize = 8;
const AHEAD: u32 = 48;
const BATCH: u32 = 2048;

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
        let mut done = false;
        if len > SERIAL && len * SPARSE >= query.iter().len() {
            let batches: Vec<_> = query.iter_batched(BATCH).collect();
            let entries = &self.entries[..];
            in_pool_if(true, || {
                // A visit yields the components once, which cannot serve several items.
                let table = IdTable::of_distinct(entries, |entry| &entry.id, self.distinct_ids);
                let Some(table) = table else { return };
                batches.into_par_iter().for_each(|batch| {
                    batch.for_each(|(entity, components)| {
                        // Values are read at random, but entities mostly come in the order of their ids.
                        prefetch(
                            entries,
                            table.guess(entity.id().wrapping_add(AHEAD)) as usize,
                        );
                        let mut found = table.candidates(&entity).map(|at| &entries[at as usize]);
                        if let Some(entry) = found.find(|entry| entry.id == entity) {
                            write(components, &entry.value);
                        }
                    });
                });
                done = true;
            });
        }
        if !done {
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
    }
}
