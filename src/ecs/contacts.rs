//! Which pairs began to touch, and which stopped.

use std::hash::Hash;

use hecs::Entity;

use super::tracked::{Offers, Tracked};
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
pub struct Contacts<K = Entity> {
    set: Tracked<(K, K)>,
    /// A buffer for `update`.
    given: Vec<(K, K)>,
}

impl<K> Contacts<K> {
    /// No contacts.
    pub fn new() -> Self {
        Self {
            set: Tracked::default(),
            given: Vec::new(),
        }
    }

    /// The pairs that the last update added: sorted, each with its lower id first.
    pub fn began(&self) -> &[(K, K)] {
        &self.set.added
    }

    /// The pairs that the last update removed: sorted, each with its lower id first.
    pub fn ended(&self) -> &[(K, K)] {
        &self.set.removed
    }

    /// The pairs that touch: sorted, each with its lower id first.
    pub fn current(&self) -> &[(K, K)] {
        &self.set.current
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
        let given = &mut self.given;
        given.clear();
        pairs
            .into_iter()
            .for_each(|(a, b)| given.push(in_order((a.id(), b.id()))));
        let pair = |number: usize| given[number];
        self.set
            .update(None, Offers::entrants(given.len()), pair, |number| {
                pair(number).0 != pair(number).1
            });
    }

    /// Makes these the current pairs, with no events, as when loading a saved game.
    pub fn restore(&mut self, pairs: impl IntoIterator<Item = (K, K)>) {
        let pairs = pairs.into_iter().filter(|(a, b)| a != b);
        self.set.restore(pairs.map(in_order));
    }
}

#[inline]
fn in_order<K: Copy + Ord>((a, b): (K, K)) -> (K, K) {
    (a.min(b), a.max(b))
}

impl<K> Default for Contacts<K> {
    fn default() -> Self {
        Self::new()
    }
}
