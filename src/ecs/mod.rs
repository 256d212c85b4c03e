//! All that knows hecs.

mod apply;
mod gather;
mod interest;

use hecs::Entity;

use crate::octree::{Hit, Octree};
pub use interest::Interest;

/// An [`Octree`] of the entities in a hecs world. Fill it with [`rebuild`](Octree::rebuild).
///
/// `T` is the type given to [`Item::data`](crate::Item::data): items that carry a velocity go in a
/// `WorldIndex<Vec3>`.
pub type WorldIndex<T = ()> = Octree<Entity, T>;

impl<T> WorldIndex<T> {
    /// The entity's item as of the last rebuild; the first in Z order if it has several.
    ///
    /// This takes constant time, once the first call after a rebuild has filled a table.
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<Hit<'_, Entity, T>> {
        self.find(entity, Entity::id)
    }
}

impl<T> Hit<'_, Entity, T> {
    /// The entity, which may have been despawned since the last rebuild.
    #[inline]
    pub fn entity(&self) -> Entity {
        self.id()
    }
}
