//! Views of part of an index.

use std::fmt;
use std::ops::Range;

use super::Targets;
use crate::debug::debug_by_name;
use crate::octree::walk::View;
use crate::octree::walk::batch::Subjects;
use crate::octree::{Hit, Octree};

/// The items of an index that are on some layers and pass a filter.
///
/// It is a borrowed view with the same queries as the index, and is `Copy` when its filter is.
pub struct Selection<'a, K, T = (), F = Unfiltered> {
    pub(super) tree: &'a Octree<K, T>,
    pub(super) mask: Option<u32>,
    filter: F,
}

/// The filter of a [`Selection`]. Closures become one through [`Selection::filter`].
pub trait Filter<K, T>: Sync {
    /// Whether every item passes, so that searches need not ask.
    #[doc(hidden)]
    const PASSES_ALL: bool = false;

    /// Whether the item is in the selection.
    fn accepts(&self, hit: Hit<'_, K, T>) -> bool;
}

/// The filter that passes every item.
#[derive(Clone, Copy, Debug)]
pub struct Unfiltered;

impl<K, T> Filter<K, T> for Unfiltered {
    const PASSES_ALL: bool = true;

    #[inline(always)]
    fn accepts(&self, _: Hit<'_, K, T>) -> bool {
        true
    }
}

/// A filter, and a closure that must pass as well.
#[derive(Clone, Copy)]
pub struct And<F, G>(pub(super) F, pub(super) G);

impl<K, T, F: Filter<K, T>, G: Fn(Hit<'_, K, T>) -> bool + Sync> Filter<K, T> for And<F, G> {
    #[inline(always)]
    fn accepts(&self, hit: Hit<'_, K, T>) -> bool {
        self.0.accepts(hit) && self.1(hit)
    }
}

impl<K, T, F: Filter<K, T>> Filter<K, T> for &F {
    const PASSES_ALL: bool = F::PASSES_ALL;

    #[inline(always)]
    fn accepts(&self, hit: Hit<'_, K, T>) -> bool {
        F::accepts(self, hit)
    }
}

impl<'a, K, T> Selection<'a, K, T> {
    #[inline]
    pub(super) fn new(tree: &'a Octree<K, T>, mask: Option<u32>) -> Self {
        let filter = Unfiltered;
        Self { tree, mask, filter }
    }
}

impl<'a, K, T, F: Filter<K, T>> Selection<'a, K, T, F> {
    /// Only the items that share a bit with `mask`. A second call ANDs the masks.
    ///
    /// Subtrees with nothing on those layers are never entered.
    #[inline]
    #[must_use]
    pub fn layers(self, mask: u32) -> Self {
        let mask = Some(self.mask.unwrap_or(u32::MAX) & mask);
        Self { mask, ..self }
    }

    /// Only the items that pass `keep`. It runs inside each search, so `nearest` returns the
    /// nearest that passes.
    ///
    /// A closure that is kept in a variable must name its argument's type: `|hit: Hit<Entity>|`.
    #[inline]
    pub fn filter<G>(self, keep: G) -> Selection<'a, K, T, And<F, G>>
    where
        G: Fn(Hit<'_, K, T>) -> bool + Sync,
    {
        let Self { tree, mask, filter } = self;
        let filter = And(filter, keep);
        Selection { tree, mask, filter }
    }

    /// The same selection, borrowing this one's filter.
    #[inline]
    pub(super) fn borrowed(&self) -> Selection<'a, K, T, &F> {
        let Self {
            tree,
            mask,
            ref filter,
        } = *self;
        Selection { tree, mask, filter }
    }

    #[inline(always)]
    pub(super) fn view(&self) -> View<'a> {
        View {
            layout: &self.tree.layout,
            mask: self.mask,
        }
    }

    #[inline(always)]
    pub(crate) fn hit(&self, slot: u32) -> Hit<'a, K, T> {
        Hit::new(self.tree, slot)
    }

    #[inline(always)]
    pub(crate) fn tree(&self) -> &'a Octree<K, T> {
        self.tree
    }

    /// Tests the filter alone: the walks see to the layers and the dead slots.
    #[inline(always)]
    pub(super) fn accepts(&self, slot: u32) -> bool {
        self.filter.accepts(self.hit(slot))
    }

    /// Tests that the slot is live, its layers, and the filter.
    #[inline(always)]
    pub(super) fn contains(&self, slot: u32) -> bool {
        !self.tree.layout.dead.contains(slot)
            && self
                .mask
                .is_none_or(|mask| self.hit(slot).layers() & mask != 0)
            && self.accepts(slot)
    }

    /// Folds the items in `slots` that pass `keep`. It is not inlined: in one function with the
    /// calls that search, a float total would be kept in memory.
    #[inline(never)]
    pub(super) fn fold_slots<B>(
        &self,
        slots: impl Iterator<Item = u32>,
        keep: impl Fn(&Self, u32) -> bool,
        total: B,
        add: &mut impl FnMut(B, Hit<'a, K, T>) -> B,
    ) -> B {
        slots
            .filter(|&slot| keep(self, slot))
            .map(|slot| self.hit(slot))
            .fold(total, add)
    }

    /// Whether an item of this selection is among the `targets` of an item on `layers`.
    #[inline(always)]
    pub(super) fn is_target<P: Targets>(
        &self,
        hit: Hit<'_, K, T>,
        targets: &P,
        layers: impl FnOnce() -> u32,
    ) -> bool {
        P::ARE_ALL || hit.layers() & self.mask.unwrap_or(u32::MAX) & targets.of(layers()) != 0
    }

    /// Lists the selected items of a leaf.
    #[inline]
    pub(super) fn list<P: Targets>(
        &self,
        leaf: Range<u32>,
        radius: impl Fn(Hit<'a, K, T>) -> f32,
        targets: &P,
        subjects: &mut Subjects,
    ) {
        let mut len = 0;
        let entries = subjects.slots.iter_mut().zip(&mut subjects.radii);
        for (entry, slot) in entries.zip(leaf.filter(|&slot| self.contains(slot))) {
            (*entry.0, *entry.1) = (slot, radius(self.hit(slot)));
            len += 1;
        }
        subjects.len = len;
        if !P::ARE_ALL {
            let masks = subjects.masks.get_or_insert_default();
            for (mask, &slot) in masks.iter_mut().zip(&subjects.slots[..len]) {
                *mask = targets.of(self.hit(slot).layers());
            }
        }
    }
}

impl<K, T, F: Clone> Clone for Selection<'_, K, T, F> {
    fn clone(&self) -> Self {
        let filter = self.filter.clone();
        Self { filter, ..*self }
    }
}

impl<K, T, F: Copy> Copy for Selection<'_, K, T, F> {}

impl<K, T, F> fmt::Debug for Selection<'_, K, T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection")
            .field("of", self.tree)
            .field("layers", &self.mask)
            .finish_non_exhaustive()
    }
}

debug_by_name!(And<F, G>);
