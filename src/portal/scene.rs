//! A level and an index together.

use std::fmt;

use super::Level;
use crate::{Hit, Octree, Selection, Unfiltered};

/// A [`Level`] with the entities of an index in it, from [`Level::scene`].
///
/// It is `Sync`, so that cameras can share it across threads, and `Copy` when its filter is.
pub struct Scene<'a, K, T = (), F = Unfiltered> {
    pub(super) level: &'a Level,
    pub(super) entities: Selection<'a, K, T, F>,
}

impl<K, T, F: Clone> Clone for Scene<'_, K, T, F> {
    fn clone(&self) -> Self {
        let (level, entities) = (self.level, self.entities.clone());
        Self { level, entities }
    }
}

impl<K, T, F: Copy> Copy for Scene<'_, K, T, F> {}

impl<K, T, F> fmt::Debug for Scene<'_, K, T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scene")
            .field("level", self.level)
            .field("entities", &self.entities)
            .finish()
    }
}

/// Slots mean nothing in another index, or after a rebuild.
#[track_caller]
pub(super) fn check_stamp<K, T>(index: &Octree<K, T>, stamp: Option<u64>) {
    assert!(
        stamp.is_none_or(|stamp| stamp == index.stamp()),
        "this result was found in another index, or before a rebuild"
    );
}

#[track_caller]
pub(super) fn hits<'a, K, T>(
    index: &'a Octree<K, T>,
    stamp: Option<u64>,
    slots: &[u32],
) -> impl ExactSizeIterator<Item = Hit<'a, K, T>> + Clone {
    check_stamp(index, stamp);
    slots.iter().map(move |&slot| Hit::new(index, slot))
}
