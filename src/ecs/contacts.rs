//! Which pairs began to touch, and which stopped.

use std::hash::Hash;

use hecs::Entity;

use super::tracked::Tracked;
use crate::octree::Hit;

/// The pairs of ids that touch, with events for collisions and triggers of any shape.
///
/// Give it each frame's pairs, after any exact test of your own. A pair that is no longer given
/// has ended, so a despawn ends a contact as soon as its item has left the index.
///
/// ```
/// use hecs_spatial::{Contacts, Item, Octree};
///
/// let (plate, mouse) = (1, 2);
/// let mut tree: Octree<u32> = [(plate, Item::aabb([0.0, 0.0], [1.0, 1.0]))].into_iter().collect();
/// let mut contacts = Contacts::new();
///
/// tree.insert(mouse, Item::point([0.5, 0.5]));
/// contacts.update(tree.pairs(0.0));
/// assert_eq!(contacts.began(), [(plate, mouse)]);
///
/// tree.remove(mouse);
/// contacts.update(tree.pairs(0.0));
/// assert_eq!((contacts.ended(), contacts.current()), (&[(plate, mouse)][..], &[][..]));
/// ```
#[derive(Clone, Debug)]
pub struct Contacts<K = Entity>(Tracked<(K, K)>);

impl<K> Contacts<K> {
    /// No contacts.
    pub fn new() -> Self {
        Self(Tracked::default())
    }

    /// The pairs that the last update added: sorted, each with its lower id first.
    pub fn began(&self) -> &[(K, K)] {
        &self.0.added
    }

    /// The pairs that the last update removed: sorted, each with its lower id first.
    pub fn ended(&self) -> &[(K, K)] {
        &self.0.removed
    }

    /// The pairs that touch: sorted, each with its lower id first.
    pub fn current(&self) -> &[(K, K)] {
        &self.0.current
    }
}

impl<K: Copy + Ord + Hash> Contacts<K> {
    /// Takes all the pairs that touch now, in any order, and records what changed.
    ///
    /// Two ids make one contact, however many of their items touch. An id never touches itself.
    pub fn update<'a, 'b, T: 'a, U: 'b>(
        &mut self,
        pairs: impl IntoIterator<Item = (Hit<'a, K, T>, Hit<'b, K, U>)>,
    ) where
        K: 'a + 'b,
    {
        self.0.update(|next| {
            pairs.into_iter().for_each(|(a, b)| {
                let (a, b) = (a.id(), b.id());
                next.offer(if a < b { (a, b) } else { (b, a) }, || a != b);
            });
        });
    }

    /// Makes these the current pairs, with no events, as when loading a saved game.
    pub fn restore(&mut self, pairs: impl IntoIterator<Item = (K, K)>) {
        let pairs = pairs.into_iter().filter(|(a, b)| a != b);
        self.0.restore(pairs.map(|(a, b)| (a.min(b), a.max(b))));
    }
}

impl<K> Default for Contacts<K> {
    fn default() -> Self {
        Self::new()
    }
}
