//! All that knows hecs.

mod apply;
mod contacts;
mod gather;
mod interest;
mod settled;
mod tracked;

use hecs::Entity;

use crate::octree::{Hit, Octree};
pub use contacts::Contacts;
pub use interest::Interest;

/// An [`Octree`] of the entities in a hecs world. Fill it with [`rebuild`](Octree::rebuild).
///
/// `T` is the type given to [`Item::data`](crate::Item::data): items that carry a velocity go in a
/// `WorldIndex<Vec3>`.
pub type WorldIndex<T = ()> = Octree<Entity, T>;

impl<T> Hit<'_, Entity, T> {
    /// The entity, which may have been despawned since it was indexed.
    #[inline]
    pub fn entity(&self) -> Entity {
        self.id()
    }
}
