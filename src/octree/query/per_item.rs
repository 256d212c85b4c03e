//! The results of a pass.

use std::fmt;
use std::iter::FusedIterator;

use crate::debug::debug_by_name;
use crate::memory::take_front;
use crate::octree::Octree;
use crate::pool::share;
use crate::recycle::Buffer;

/// How many values a thread stores at a time.
const STORE_JOB: usize = 4096;

/// One item's result.
#[derive(Clone)]
pub(crate) struct Entry<K, R> {
    pub id: K,
    pub slot: u32,
    pub value: R,
}

/// One value for each item of a pass, in Z order. It borrows nothing.
///
/// Write the values into a world with [`apply`](Self::apply), or into the index with
/// [`store`](Self::store). When it is dropped, the index keeps its memory for the next pass.
#[derive(Clone)]
#[must_use = "read the values, or `apply` them; `for_each` runs a pass with none"]
pub struct PerItem<K, R> {
    pub(crate) entries: Buffer<Entry<K, R>>,
    /// Whether each id is known to have one value.
    pub(crate) distinct_ids: bool,
    /// That of the index at the time of the pass.
    stamp: u64,
}

impl<K: Copy, R> PerItem<K, R> {
    pub(super) fn new<T>(tree: &Octree<K, T>, entries: Vec<Entry<K, R>>) -> Self {
        Self {
            entries: tree.results.buffer(entries),
            distinct_ids: tree.distinct_ids,
            stamp: tree.stamp(),
        }
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Each item's id and value, in Z order.
    pub fn iter(&self) -> PerItemIter<'_, K, R> {
        PerItemIter(self.entries.iter())
    }

    /// Calls `write(data, value)` on each item's data in the index, in parallel, so that the next
    /// pass sees it with no rebuild. The items stay where they are.
    ///
    /// ```
    /// use hecs_spatial::{Item, Octree, kernel, lanes::F32};
    ///
    /// let mut tree: Octree<u32, f32> = (0..3).map(|i| (i, Item::point([i as f32, 0.0]).data(0.0))).collect();
    /// tree.neighbors(1.0).accumulate(kernel!(|_| F32::ONE)).store(&mut tree, |data, count| *data = *count);
    /// assert!(tree.iter().map(|hit| *hit.data()).eq([1.0, 2.0, 1.0]));
    /// ```
    ///
    /// # Panics
    /// If the pass ran on another index, or this one has changed since other than by `store`.
    #[track_caller]
    pub fn store<T: Send>(&self, index: &mut Octree<K, T>, write: impl Fn(&mut T, &R) + Sync)
    where
        K: Sync,
        R: Sync,
    {
        assert!(
            index.stamp() == self.stamp,
            "`store`: the index has changed since the pass, or the pass ran on another index"
        );
        let (mut data, mut end) = (&mut index.data[..], 0);
        let jobs = self.entries.chunks(STORE_JOB).map(|entries| {
            let first = std::mem::replace(&mut end, entries[entries.len() - 1].slot as usize + 1);
            (entries, first, take_front(&mut data, end - first))
        });
        share(
            self.entries.len() > 2 * STORE_JOB,
            jobs,
            |_, (entries, first, data)| {
                for entry in entries {
                    write(&mut data[entry.slot as usize - first], &entry.value);
                }
            },
        );
    }
}

impl<K: fmt::Debug, R: fmt::Debug> fmt::Debug for PerItem<K, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.entries.iter().map(|entry| (&entry.id, &entry.value));
        f.debug_map().entries(entries).finish()
    }
}

impl<'a, K: Copy, R> IntoIterator for &'a PerItem<K, R> {
    type Item = (K, &'a R);
    type IntoIter = PerItemIter<'a, K, R>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<K, R> IntoIterator for PerItem<K, R> {
    type Item = (K, R);
    type IntoIter = std::vec::IntoIter<(K, R)>;

    fn into_iter(self) -> Self::IntoIter {
        let entries = self.entries.into_vec().into_iter();
        Vec::from_iter(entries.map(|entry| (entry.id, entry.value))).into_iter()
    }
}

/// The iterator of [`PerItem::iter`].
pub struct PerItemIter<'a, K, R>(std::slice::Iter<'a, Entry<K, R>>);

impl<'a, K: Copy, R> Iterator for PerItemIter<'a, K, R> {
    type Item = (K, &'a R);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|entry| (entry.id, &entry.value))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<K: Copy, R> ExactSizeIterator for PerItemIter<'_, K, R> {}

impl<K: Copy, R> FusedIterator for PerItemIter<'_, K, R> {}

impl<K, R> Clone for PerItemIter<'_, K, R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

debug_by_name!(PerItemIter<'a, K, R>);
