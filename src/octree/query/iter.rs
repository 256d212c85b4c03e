//! Every item, in Z order.

use std::iter::FusedIterator;
use std::ops::Range;

use super::{Filter, Selection, Unfiltered};
use crate::debug::debug_by_name;
use crate::octree::walk::cursor::Cursor;
use crate::octree::{Hit, Octree};

impl<'a, K, T, F: Filter<K, T>> Selection<'a, K, T, F> {
    /// Every item, in Z order.
    pub fn iter(self) -> Iter<'a, K, T, F> {
        let all = 0..self.tree.slots() as u32;
        // Only a mask gains from going leaf by leaf.
        let (unread, by_leaf) = match self.mask {
            Some(_) => (0..0, all),
            None => (all, 0..0),
        };
        Iter {
            selection: self,
            unread,
            leaves: Cursor::new(by_leaf),
        }
    }
}

/// The iterator of [`Selection::iter`].
#[must_use = "iterators are lazy"]
pub struct Iter<'a, K, T = (), F = Unfiltered> {
    selection: Selection<'a, K, T, F>,
    unread: Range<u32>,
    leaves: Cursor,
}

impl<'a, K, T, F: Filter<K, T>> Iterator for Iter<'a, K, T, F> {
    type Item = Hit<'a, K, T>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(slot) = self.unread.find(|&slot| self.selection.contains(slot)) {
                return Some(self.selection.hit(slot));
            }
            self.unread = self.leaves.next_leaf(self.selection.view())?;
        }
    }

    #[inline]
    fn fold<B, G: FnMut(B, Self::Item) -> B>(mut self, mut total: B, mut add: G) -> B {
        loop {
            total = self
                .selection
                .fold_slots(self.unread, Selection::contains, total, &mut add);
            match self.leaves.next_leaf(self.selection.view()) {
                Some(leaf) => self.unread = leaf,
                None => return total,
            }
        }
    }
}

impl<K, T, F: Filter<K, T>> FusedIterator for Iter<'_, K, T, F> {}

impl<K, T, F: Clone> Clone for Iter<'_, K, T, F> {
    fn clone(&self) -> Self {
        Self {
            selection: self.selection.clone(),
            unread: self.unread.clone(),
            leaves: self.leaves.clone(),
        }
    }
}

impl<'a, K, T, F: Filter<K, T>> IntoIterator for Selection<'a, K, T, F> {
    type Item = Hit<'a, K, T>;
    type IntoIter = Iter<'a, K, T, F>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, K, T> IntoIterator for &'a Octree<K, T> {
    type Item = Hit<'a, K, T>;
    type IntoIter = Iter<'a, K, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

debug_by_name!(Iter<'a, K, T, F>);
