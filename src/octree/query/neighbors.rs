//! Passes that give every item its neighbours.

use super::lists::{Lists, Neighbors};
use super::selection::And;
use super::{Against, Filter, PairFilter, PerItem, Select, Selection, Unfiltered};
use crate::debug::debug_by_name;
use crate::octree::walk::batch::{Sides, Subjects};
use crate::octree::walk::cursor::Cursor;
use crate::octree::{Hit, Octree};
use crate::pool::share;

impl<'a, K, T, F: Filter<K, T>> Selection<'a, K, T, F> {
    /// Every item with the others at most `radius` from it. An item is never its own neighbour.
    ///
    /// This is several times faster than one [`within`](Self::within) for each item.
    pub fn neighbors(self, radius: f32) -> Neighborhoods<Self, Selection<'a, K, T>> {
        self.neighborhoods(Fixed(radius), None)
    }

    /// [`neighbors`](Self::neighbors), with a radius for each item.
    pub fn neighbors_by<G>(self, radius: G) -> Neighborhoods<Self, Selection<'a, K, T>, Each<G>>
    where
        G: Fn(Hit<'_, K, T>) -> f32 + Sync,
    {
        self.neighborhoods(Each(radius), None)
    }

    /// Every item with the `k` nearest others at most `range` from it, nearest first.
    pub fn k_neighbors(self, k: usize, range: f32) -> Neighborhoods<Self, Selection<'a, K, T>> {
        self.neighborhoods(Fixed(range), Some(k))
    }

    fn neighborhoods<R>(
        self,
        radius: R,
        k: Option<usize>,
    ) -> Neighborhoods<Self, Selection<'a, K, T>, R> {
        Neighborhoods {
            others: Selection::new(self.tree, self.mask),
            subjects: self,
            among_themselves: true,
            radius,
            k,
            filter: Unfiltered,
        }
    }
}

/// The radius of each item of a pass: [`Fixed`] or [`Each`].
pub trait Radius<K, T>: Sync {
    /// How far this item looks for neighbours.
    fn of(&self, me: Hit<'_, K, T>) -> f32;

    /// The radius, if every item has the same.
    #[doc(hidden)]
    fn fixed(&self) -> Option<f32> {
        None
    }
}

/// One radius for all, from [`Selection::neighbors`].
#[derive(Clone, Copy, Debug)]
pub struct Fixed(f32);

impl<K, T> Radius<K, T> for Fixed {
    #[inline(always)]
    fn of(&self, _: Hit<'_, K, T>) -> f32 {
        self.0
    }

    #[inline(always)]
    fn fixed(&self) -> Option<f32> {
        Some(self.0)
    }
}

/// A radius for each item, from [`Selection::neighbors_by`].
#[derive(Clone, Copy)]
pub struct Each<G>(G);

impl<K, T, G: Fn(Hit<'_, K, T>) -> f32 + Sync> Radius<K, T> for Each<G> {
    #[inline(always)]
    fn of(&self, me: Hit<'_, K, T>) -> f32 {
        self.0(me)
    }
}

/// Every item of `A` with its neighbours in `B`. Nothing is searched until
/// [`accumulate`](Self::accumulate), [`map`](Self::map) or [`for_each`](Self::for_each).
///
/// It is no iterator, since each list of neighbours lasts only for one call of your closure. To
/// change your own state on one thread, loop over the values that `map` returns.
#[must_use = "call `accumulate`, `map` or `for_each` to run the pass"]
#[derive(Clone, Copy)]
pub struct Neighborhoods<A, B, R = Fixed, P = Unfiltered> {
    pub(super) subjects: A,
    pub(super) others: B,
    /// Whether `others` stands for `subjects`, whose filter then applies to both.
    among_themselves: bool,
    pub(super) radius: R,
    pub(super) k: Option<usize>,
    filter: P,
}

pub(super) type Between<'a, 'b, K, T, F, L, U, G, R, P> =
    Neighborhoods<Selection<'a, K, T, F>, Selection<'b, L, U, G>, R, P>;

impl<'a, 'b, K, T, F, L, U, G, R, P> Between<'a, 'b, K, T, F, L, U, G, R, P>
where
    K: Copy + Send + Sync,
    T: Send + Sync,
    L: Send + Sync,
    U: Send + Sync,
    F: Filter<K, T>,
    G: Filter<L, U>,
    R: Radius<K, T>,
    P: PairFilter<K, T, L, U>,
{
    /// Looks for the neighbours in `other`: another index, or another selection of this one.
    ///
    /// The search crosses the seams of `other`, if that [wraps](crate::Octree::set_wrap).
    pub fn among<'c, M: 'c, V: 'c, O: Select<'c, M, V>>(
        self,
        other: O,
    ) -> Between<'a, 'c, K, T, F, M, V, O::Filter, R, P> {
        Neighborhoods {
            subjects: self.subjects,
            others: other.select(),
            among_themselves: false,
            radius: self.radius,
            k: self.k,
            filter: self.filter,
        }
    }

    /// Only the neighbours for which `keep(me, other)` holds. It runs inside the search, so
    /// `k_neighbors` gives the nearest that pass.
    pub fn filter<H>(self, keep: H) -> Between<'a, 'b, K, T, F, L, U, G, R, And<P, H>>
    where
        H: Fn(Hit<'_, K, T>, Hit<'_, L, U>) -> bool + Sync,
    {
        self.with_filter(|filter| And(filter, keep))
    }

    /// Only the neighbours on the layers that `targets` gives for my own. "Any team but mine" is
    /// `against(|mine| !mine)`.
    ///
    /// Unlike a [`filter`](Self::filter), it skips whole subtrees. Like a second call to
    /// [`layers`](Selection::layers), it is ANDed with any mask on the neighbours' selection.
    pub fn against<H>(self, targets: H) -> Between<'a, 'b, K, T, F, L, U, G, R, Against<P, H>>
    where
        H: Fn(u32) -> u32 + Sync,
    {
        self.with_filter(|filter| Against(filter, targets))
    }

    fn with_filter<Q>(self, wrap: impl FnOnce(P) -> Q) -> Between<'a, 'b, K, T, F, L, U, G, R, Q> {
        Neighborhoods {
            subjects: self.subjects,
            others: self.others,
            among_themselves: self.among_themselves,
            radius: self.radius,
            k: self.k,
            filter: wrap(self.filter),
        }
    }

    /// Calls `visit(me, others)` for every item, in parallel, even one with no neighbours.
    pub fn for_each(&self, visit: impl Fn(Hit<'a, K, T>, Neighbors<'_, 'b, L, U>) + Sync) {
        let all = Cursor::new(0..self.subjects.tree.slots() as u32);
        let parts = self.subjects.parts();
        share(true, 0..parts, |_, part| {
            let mut lists = Lists::new(all.part(self.subjects.view(), part, parts), self.k);
            while self.advance(&mut lists) {
                self.visit(self.others.tree, &mut lists, &visit);
            }
        });
    }

    /// Computes a value from each item and its neighbours, in parallel.
    ///
    /// For sums of arithmetic on each pair, [`accumulate`](Self::accumulate) is faster.
    pub fn map<V: Send + Sync>(
        &self,
        compute: impl Fn(Hit<'a, K, T>, Neighbors<'_, 'b, L, U>) -> V + Sync,
    ) -> PerItem<K, V> {
        (self.subjects).collect(0..self.subjects.parts(), |_, cursor, results| {
            let mut lists = Lists::new(cursor, self.k);
            while self.advance(&mut lists) {
                results.push(
                    lists.peek(),
                    self.visit(self.others.tree, &mut lists, &compute),
                );
            }
        })
    }

    // In one function with the calls that search, the user's float sums would be kept in memory.
    // As an argument, `others` is known to be safe to read early, so its reads leave the user's loop.
    #[inline(never)]
    fn visit<V>(
        &self,
        others: &'b Octree<L, U>,
        lists: &mut Lists,
        compute: &impl Fn(Hit<'a, K, T>, Neighbors<'_, 'b, L, U>) -> V,
    ) -> V {
        let (me, others) = lists.take(others);
        compute(self.subjects.hit(me), others)
    }

    /// Searches until an item's list is ready, unless there are no more.
    #[inline]
    fn advance(&self, lists: &mut Lists) -> bool {
        lists.is_ready() || self.search(lists)
    }

    /// Finds the next batch of lists, unless there are no more.
    pub(super) fn search(&self, lists: &mut Lists) -> bool {
        let accept = |me, other| self.accepts_other(other) && self.accepts_pair(me, other);
        while !lists.next_batch(
            self.sides(),
            self.must_filter(&lists.batch.subjects).then_some(accept),
        ) {
            if !self.next_subjects(&mut lists.cursor, lists.batch.start()) {
                return false;
            }
        }
        true
    }

    /// Lists the subjects in the cursor's next leaf, unless it has no more.
    #[inline]
    pub(super) fn next_subjects(&self, cursor: &mut Cursor, subjects: &mut Subjects) -> bool {
        subjects.len = 0;
        let leaf = cursor.next_leaf(self.subjects.view());
        subjects.parent = cursor.parent();
        leaf.map(|leaf| {
            self.subjects
                .list(leaf, |me| self.radius.of(me), &self.filter, subjects)
        })
        .is_some()
    }

    #[inline(always)]
    pub(super) fn sides(&self) -> Sides<'_> {
        Sides {
            subjects: self.subjects.view().layout,
            others: self.others.view(),
        }
    }

    /// Whether some closure of the user's can turn a neighbour down.
    #[inline(always)]
    pub(super) fn is_filtered(&self) -> bool {
        !(P::PASSES_ALL && G::PASSES_ALL && (F::PASSES_ALL || !self.among_themselves))
    }

    /// Whether the search for these subjects can find what is not a neighbour.
    #[inline(always)]
    pub(super) fn must_filter(&self, subjects: &Subjects) -> bool {
        self.is_filtered() || (!P::ARE_ALL && subjects.have_mixed_masks())
    }

    #[inline(always)]
    pub(super) fn accepts_other(&self, other: u32) -> bool {
        (!self.among_themselves || self.subjects.accepts(other)) && self.others.accepts(other)
    }

    #[inline(always)]
    pub(super) fn accepts_pair(&self, me: u32, other: u32) -> bool {
        let (me, mut other) = (self.subjects.hit(me), self.others.hit(other));
        if !P::PASSES_ALL && self.others.tree.layout.wrap.is_some() {
            other = (self.others.tree).hit_near(other.slot() as u32, me.position());
        }
        (self.others).is_target(other, &self.filter, || me.layers())
            && self.filter.accepts(me, other)
    }
}

debug_by_name!(Each<G>);
debug_by_name!(Neighborhoods<A, B, R, P>);
