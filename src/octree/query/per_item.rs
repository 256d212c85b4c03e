//! The results of a pass.

use std::fmt;
use std::iter::FusedIterator;

use crate::debug::debug_by_name;
use crate::octree::Octree;
use crate::pool::in_pool_if;
use crate::recycle::Buffer;

/// Up to this many values are stored by one thread.
const SERIAL_STORE: usize = 8192;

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
        let (entries, data) = (&self.entries[..], &mut index.data[..]);
        in_pool_if(entries.len() > SERIAL_STORE, || {
            store(entries, data, 0, &write)
        });
    }
}

/// `data` starts at the slot `first`.
fn store<K: Sync, R: Sync, T: Send>(
    entries: &[Entry<K, R>],
    data: &mut [T],
    first: usize,
    write: &(impl Fn(&mut T, &R) + Sync),
) {
    if entries.len() <= SERIAL_STORE {
        for entry in entries {
            write(&mut data[entry.slot as usize - first], &entry.value);
        }
        return;
    }
    let (low, high) = entries.split_at(entries.len() / 2);
    let middle = high[0].slot as usize;
    let (low_data, high_data) = data.split_at_mut(middle - first);
    rayon::join(
        || store(low, low_data, first, write),
        || store(high, high_data, middle, write),
    );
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
