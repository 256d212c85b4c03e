//! Reads a world into the index.

use hecs::{Entity, Query, World};

use super::WorldIndex;
use crate::octree::{Chunk, Item, PARALLEL_BUILD, chunk_len};

impl<T: Copy + Send + Sync> WorldIndex<T> {
    /// Replaces the contents with one item for each entity that matches the hecs query `Q`.
    /// Name it, as in `rebuild::<Q>`: the compiler cannot infer it from the closure.
    ///
    /// The index copies what it needs and keeps no borrow of the world. Large worlds are read in
    /// parallel, in the caller's rayon pool. If `item` panics, the old contents stay.
    ///
    /// ```
    /// use hecs_spatial::{Item, WorldIndex, glam::Vec3, hecs::World};
    ///
    /// struct Position(Vec3);
    /// struct Health(u32);
    ///
    /// let mut world = World::new();
    /// let orc = world.spawn((Position(Vec3::X), Health(7)));
    ///
    /// let mut index = WorldIndex::new();
    /// index.rebuild::<(&Position, &Health)>(&world, |(at, health)| Item::point(at.0).data(health.0));
    /// assert_eq!(index.get(orc).unwrap().data(), &7);
    /// ```
    ///
    /// # Panics
    /// If `Q` conflicts with a borrow of the world that is in force, as any hecs query does.
    pub fn rebuild<Q: Query>(&mut self, world: &World, item: impl Fn(Q::Item<'_>) -> Item<T> + Sync)
    where
        for<'q> Q::Item<'q>: Send,
    {
        let mut query = world.query::<(Entity, Q)>();
        let len = query.iter().len();
        let to_item = |(entity, components)| (entity, item(components));
        if len <= PARALLEL_BUILD {
            let entities = query.iter();
            return self.rebuild_with(1, false, |chunks| chunks[0].fill(entities.map(to_item)));
        }

        // A few batches fill a chunk, so that small archetypes can share one.
        let (chunk_len, batch_len) = (chunk_len(len), chunk_len(len) / 4);
        // A batch does not know its length, so the archetypes tell. Should hecs ever hand them out
        // in another order, either a chunk overflows, which panics, or no harm is done.
        let archetypes = world
            .archetypes()
            .filter(|archetype| archetype.satisfies::<Q>());
        let mut lengths = archetypes.flat_map(|archetype| {
            let len = archetype.len() as usize;
            (0..len)
                .step_by(batch_len)
                .map(move |first| batch_len.min(len - first))
        });
        let mut batches = Vec::with_capacity(len / batch_len + world.archetypes().len());
        let (mut chunks, mut filled) = (1, 0);
        for batch in query.iter_batched(batch_len as u32) {
            let len = lengths.next().unwrap_or(batch_len);
            if filled + len > chunk_len {
                (chunks, filled) = (chunks + 1, 0);
            }
            filled += len;
            batches.push((chunks, Some(batch)));
        }

        self.rebuild_with(chunks, true, |chunks| {
            share(chunks, &mut batches, &|chunk, batches| {
                let batches = batches.iter_mut().filter_map(|batch| batch.1.take());
                chunk.fill(batches.flatten().map(to_item));
            });
        });
    }
}

/// Calls `fill` for each chunk with its batches, which carry consecutive chunk numbers.
fn share<T: Send, B: Send>(
    chunks: &mut [Chunk<Entity, T>],
    batches: &mut [(usize, B)],
    fill: &(impl Fn(&mut Chunk<Entity, T>, &mut [(usize, B)]) + Sync),
) {
    if let [chunk] = chunks {
        return fill(chunk, batches);
    }
    let (chunks, later_chunks) = chunks.split_at_mut(chunks.len() / 2);
    let middle = batches[0].0 + chunks.len();
    let (batches, later_batches) =
        batches.split_at_mut(batches.partition_point(|batch| batch.0 < middle));
    rayon::join(
        || share(chunks, batches, fill),
        || share(later_chunks, later_batches, fill),
    );
}
