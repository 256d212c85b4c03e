//! Passes that give every item its neighbours.

use rayon::prelude::*;

use super::lists::{Lists, Neighbors};
use super::selection::And;
use super::{Filter, PerItem, Select, Selection, Unfiltered};
use crate::octree::Hit;
use crate::octree::node::LEAF;
use crate::octree::walk::batch::Sides;
use crate::octree::walk::cursor::Cursor;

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
}

/// One radius for all, from [`Selection::neighbors`].
#[derive(Clone, Copy, Debug)]
pub struct Fixed(f32);

impl<K, T> Radius<K, T> for Fixed {
    #[inline(always)]
    fn of(&self, _: Hit<'_, K, T>) -> f32 {
        self.0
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

/// The filter of [`Neighborhoods::filter`].
pub trait PairFilter<K, T, L, U>: Sync {
    /// Whether every pair passes, so that searches need not ask.
    #[doc(hidden)]
    const PASSES_ALL: bool = false;

    /// Whether `other` may be a neighbour of `me`.
    fn accepts(&self, me: Hit<'_, K, T>, other: Hit<'_, L, U>) -> bool;
}

impl<K, T, L, U> PairFilter<K, T, L, U> for Unfiltered {
    const PASSES_ALL: bool = true;

    #[inline(always)]
    fn accepts(&self, _: Hit<'_, K, T>, _: Hit<'_, L, U>) -> bool {
        true
    }
}

impl<K, T, L, U, P, G> PairFilter<K, T, L, U> for And<P, G>
where
    P: PairFilter<K, T, L, U>,
    G: Fn(Hit<'_, K, T>, Hit<'_, L, U>) -> bool + Sync,
{
    #[inline(always)]
    fn accepts(&self, me: Hit<'_, K, T>, other: Hit<'_, L, U>) -> bool {
        self.0.accepts(me, other) && self.1(me, other)
    }
}

/// Every item of `A` with its neighbours in `B`. Nothing is searched until
/// [`for_each`](Self::for_each) or [`map`](Self::map).
///
/// It is no iterator, since each list of neighbours lasts only for one call of your closure. To
/// change your own state on one thread, loop over the values that `map` returns.
#[must_use = "call `for_each` or `map` to run the pass"]
#[derive(Clone, Copy)]
pub struct Neighborhoods<A, B, R = Fixed, P = Unfiltered> {
    subjects: A,
    others: B,
    /// Whether `others` stands for `subjects`, whose filter then applies to both.
    among_themselves: bool,
    radius: R,
    k: Option<usize>,
    filter: P,
}

type Between<'a, 'b, K, T, F, L, U, G, R, P> =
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
        Neighborhoods {
            subjects: self.subjects,
            others: self.others,
            among_themselves: self.among_themselves,
            radius: self.radius,
            k: self.k,
            filter: And(self.filter, keep),
        }
    }

    /// Calls `visit(me, others)` for every item, in parallel, even one with no neighbours.
    pub fn for_each(&self, visit: impl Fn(Hit<'a, K, T>, Neighbors<'_, 'b, L, U>) + Sync) {
        let all = Cursor::new(0..self.subjects.tree.len() as u32);
        match all.parts(self.subjects.view()) {
            1 => self.values(all, &visit).for_each(drop),
            parts => (0..parts).into_par_iter().for_each(|part| {
                self.values(all.part(part, parts), &visit).for_each(drop);
            }),
        }
    }

    /// Computes a value from each item and its neighbours, in parallel.
    pub fn map<V: Send + Sync>(
        &self,
        compute: impl Fn(Hit<'a, K, T>, Neighbors<'_, 'b, L, U>) -> V + Sync,
    ) -> PerItem<K, V> {
        let compute =
            &|me: Hit<'a, K, T>, others: Neighbors<'_, 'b, L, U>| (me.id(), compute(me, others));
        let slots = 0..self.subjects.tree.len() as u32;
        let all = Cursor::new(slots.clone());
        let everyone = self.subjects.mask.is_none() && F::PASSES_ALL;
        let values = match all.parts(self.subjects.view()) {
            1 => {
                let mut values = Vec::with_capacity(if everyone { slots.len() } else { 0 });
                values.extend(self.values(all, compute));
                values
            }
            // Each value's place is known, so it is written straight there.
            parts if everyone => (slots.clone().into_par_iter())
                .with_min_len(LEAF)
                .with_max_len(2 * slots.len() / parts as usize)
                .map_init(
                    || None,
                    |lists, slot| self.visit(self.advance_to(lists, slot), compute),
                )
                .collect(),
            parts => (0..parts)
                .into_par_iter()
                .flat_map_iter(|part| self.values(all.part(part, parts), compute))
                .collect(),
        };
        PerItem::new(values, self.subjects.tree.distinct_ids)
    }

    fn values<V>(
        &self,
        cursor: Cursor,
        compute: &impl Fn(Hit<'a, K, T>, Neighbors<'_, 'b, L, U>) -> V,
    ) -> impl Iterator<Item = V> {
        let mut lists = Lists::new(cursor, self.k);
        std::iter::from_fn(move || {
            self.advance(&mut lists)
                .then(|| self.visit(&mut lists, compute))
        })
    }

    // In one function with the calls that search, the user's float sums would be kept in memory.
    #[inline(never)]
    fn visit<V>(
        &self,
        lists: &mut Lists,
        compute: &impl Fn(Hit<'a, K, T>, Neighbors<'_, 'b, L, U>) -> V,
    ) -> V {
        let (me, others) = lists.take();
        compute(
            self.subjects.hit(me),
            Neighbors::new(self.others.tree, others),
        )
    }

    /// Brings the lists to `slot`. That is the next one, except at the start of a thread's share.
    #[inline]
    fn advance_to<'p>(&self, lists: &'p mut Option<Lists>, slot: u32) -> &'p mut Lists {
        if !lists
            .as_mut()
            .is_some_and(|lists| self.advance(lists) && lists.peek() == slot)
        {
            let leaves = slot.saturating_sub(LEAF as u32 - 1)..self.subjects.tree.len() as u32;
            let lists = lists.insert(Lists::new(Cursor::new(leaves), self.k));
            while self.advance(lists) && lists.peek() < slot {
                lists.take();
            }
        }
        lists.as_mut().expect("it was just put there")
    }

    /// Searches until an item's list is ready, unless there are no more.
    #[inline]
    fn advance(&self, lists: &mut Lists) -> bool {
        lists.is_ready() || self.search(lists)
    }

    fn search(&self, lists: &mut Lists) -> bool {
        let view = self.subjects.view();
        let sides = Sides {
            subjects: view.layout,
            others: self.others.view(),
        };
        let unfiltered =
            P::PASSES_ALL && G::PASSES_ALL && (F::PASSES_ALL || !self.among_themselves);
        let accept = |me, other| {
            (!self.among_themselves || self.subjects.accepts(other))
                && self.others.accepts(other)
                && self
                    .filter
                    .accepts(self.subjects.hit(me), self.others.hit(other))
        };
        while !lists.next_batch(sides, (!unfiltered).then_some(accept)) {
            let Some(leaf) = lists.cursor.next_leaf(view) else {
                return false;
            };
            self.subjects
                .list(leaf, |me| self.radius.of(me), lists.batch.start());
        }
        true
    }
}

super::debug_by_name!(Each<G>);
super::debug_by_name!(Neighborhoods<A, B, R, P>);
