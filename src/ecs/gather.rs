//! Reads a world into the index.

use hecs::{Entity, Query, World};

use super::WorldIndex;
use crate::octree::Item;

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
        // A batch does not know its length, so the archetypes tell.
        let lengths = |batch_len: usize| {
            let archetypes = world.archetypes().filter(|found| found.satisfies::<Q>());
            archetypes.flat_map(move |archetype| {
                let len = archetype.len() as usize;
                let firsts = (0..len).step_by(batch_len);
                firsts.map(move |first| batch_len.min(len - first))
            })
        };
        let query = &mut query;
        self.rebuild_in_batches(
            len,
            move |batch_len| ({ query }.iter_batched(batch_len as u32), lengths(batch_len)),
            |(entity, components)| (entity, item(components)),
        );
    }
}
