//! Reads a world into the index.

use hecs::{Batch, Entity, Query, QueryBorrow, World};

use super::WorldIndex;
use crate::octree::{Item, MakeItem, Source};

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
        self.rebuild_in_batches(Entities::new(world, &mut query, &item));
    }

    /// Gives each entity that matches the hecs query `Q` a new item, in place of any that it had.
    /// Every other item stays, even that of a despawned entity: [`remove`](Self::remove) those.
    ///
    /// Its cost follows the number of entities that match, not the size of the index. Once in a
    /// while it costs about a rebuild. If `item` panics, the old contents stay.
    ///
    /// ```
    /// use hecs_spatial::{Item, WorldIndex, glam::Vec3, hecs::{With, World}};
    ///
    /// struct Moves;
    ///
    /// let mut world = World::new();
    /// world.spawn((Vec3::ZERO,));
    /// let cart = world.spawn((Vec3::X, Moves));
    /// let mut index = WorldIndex::new();
    /// index.rebuild::<&Vec3>(&world, |&at| Item::point(at));
    ///
    /// *world.get::<&mut Vec3>(cart).unwrap() = Vec3::Y;
    /// index.update::<With<&Vec3, &Moves>>(&world, |&at| Item::point(at));
    /// assert_eq!((index.len(), index.get(cart).unwrap().position()), (2, Vec3::Y));
    /// ```
    ///
    /// # Panics
    /// If `Q` conflicts with a borrow of the world that is in force, as any hecs query does.
    pub fn update<Q: Query>(&mut self, world: &World, item: impl Fn(Q::Item<'_>) -> Item<T> + Sync)
    where
        for<'q> Q::Item<'q>: Send,
    {
        let mut query = world.query::<(Entity, Q)>();
        self.update_in_batches(Entities::new(world, &mut query, &item));
    }
}

/// The entities that match a query, and the closure that makes their items.
///
/// `B` is always a `QueryBorrow`. Naming it here crashes rustdoc 1.95 as it works out auto traits.
struct Entities<'a, B, F> {
    world: &'a World,
    len: usize,
    query: &'a mut B,
    item: &'a F,
}

impl<'a, 'w, Q: Query, F> Entities<'a, QueryBorrow<'w, (Entity, Q)>, F> {
    fn new(world: &'a World, query: &'a mut QueryBorrow<'w, (Entity, Q)>, item: &'a F) -> Self {
        let len = query.iter().len();
        Self {
            world,
            len,
            query,
            item,
        }
    }
}

impl<'a, Q: Query, T, F> Source<Entity, T> for Entities<'a, QueryBorrow<'_, (Entity, Q)>, F>
where
    F: Fn(Q::Item<'_>) -> Item<T> + Sync,
    for<'q> Q::Item<'q>: Send,
{
    type Batch = Batch<'a, (Entity, Q)>;

    fn len(&self) -> usize {
        self.len
    }

    fn split(
        self,
        batch_len: usize,
    ) -> (
        impl Iterator<Item = Self::Batch>,
        impl Iterator<Item = usize>,
        impl MakeItem<Self::Batch, Entity, T>,
    ) {
        // A batch does not know its length, so the archetypes tell.
        let archetypes = self
            .world
            .archetypes()
            .filter(|found| found.satisfies::<Q>());
        let lengths = archetypes.flat_map(move |archetype| {
            let len = archetype.len() as usize;
            (0..len)
                .step_by(batch_len)
                .map(move |first| batch_len.min(len - first))
        });
        let item = self.item;
        let item = move |(entity, components): (Entity, Q::Item<'a>)| (entity, item(components));
        (self.query.iter_batched(batch_len as u32), lengths, item)
    }
}
