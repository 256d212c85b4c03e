//! Passes that give every item its neighbours.

use std::iter::FusedIterator;

use rayon::prelude::*;

use super::selection::And;
use super::{Filter, PerItem, SERIAL_PASS, Select, Selection, Unfiltered};
use crate::octree::walk::join::{Batch, Join, Sides};
use crate::octree::walk::leaves::{Cursor, TASK};
use crate::octree::walk::packet::Packets;
use crate::octree::{Hit, Octree};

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

/// The radius of each item of a pass.
pub trait Radius<K, T>: Sync {
    fn of(&self, me: Hit<'_, K, T>) -> f32;
}

/// One radius for all.
#[derive(Clone, Copy)]
pub struct Fixed(f32);

impl<K, T> Radius<K, T> for Fixed {
    #[inline(always)]
    fn of(&self, _: Hit<'_, K, T>) -> f32 {
        self.0
    }
}

/// A radius from a closure.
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
    const PASSES_ALL: bool = false;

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

impl<'a, 'b, K, T, F, L, U, G, R, P>
    Neighborhoods<Selection<'a, K, T, F>, Selection<'b, L, U, G>, R, P>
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
    ) -> Neighborhoods<Selection<'a, K, T, F>, Selection<'c, M, V, O::Filter>, R, P> {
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
    pub fn filter<H>(
        self,
        keep: H,
    ) -> Neighborhoods<Selection<'a, K, T, F>, Selection<'b, L, U, G>, R, And<P, H>>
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
        self.tasks(|searcher, slots| self.search(searcher, slots, &visit));
    }

    /// Computes a value from each item and its neighbours, in parallel.
    pub fn map<V: Send + Sync>(
        &self,
        compute: impl Fn(Hit<'a, K, T>, Neighbors<'_, 'b, L, U>) -> V + Sync,
    ) -> PerItem<K, V> {
        let everyone = self.subjects.mask.is_none() && F::PASSES_ALL;
        let parts = self.tasks(|searcher, cursor| {
            let mut part = Vec::with_capacity(if everyone { cursor.slots().len() } else { 0 });
            self.search(searcher, cursor, |me, others| {
                part.push((me.id(), compute(me, others)))
            });
            part
        });
        PerItem::new(parts, self.subjects.tree.distinct_ids)
    }

    fn tasks<V: Send>(&self, run: impl Fn(&mut Searcher, Cursor) -> V + Sync) -> Vec<V> {
        let len = self.subjects.tree.len() as u32;
        let run = |searcher: &mut Searcher, task: u32| {
            run(
                searcher,
                Cursor::new(task * TASK..len.min((task + 1) * TASK)),
            )
        };
        let searcher = || match self.k {
            Some(k) => Searcher::Nearest(Packets::default(), k),
            None => Searcher::InRange(Join::new()),
        };
        let tasks = 0..len.div_ceil(TASK);
        if len as usize <= SERIAL_PASS {
            let mut searcher = searcher();
            tasks.map(|task| run(&mut searcher, task)).collect()
        } else {
            tasks.into_par_iter().map_init(searcher, run).collect()
        }
    }

    #[inline]
    fn search(
        &self,
        searcher: &mut Searcher,
        mut cursor: Cursor,
        mut visit: impl FnMut(Hit<'a, K, T>, Neighbors<'_, 'b, L, U>),
    ) {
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
        while let Some(leaf) = cursor.next_leaf(view) {
            self.subjects
                .list(leaf, |me| self.radius.of(me), searcher.subjects());
            searcher.start();
            loop {
                let (subjects, batch) = match searcher {
                    Searcher::InRange(join) => {
                        if !join.next_batch(sides) {
                            break;
                        }
                        if !unfiltered {
                            join.batch.retain(&join.subjects, accept);
                        }
                        (&join.subjects, &join.batch)
                    }
                    Searcher::Nearest(packets, k) => {
                        if !packets.next_batch(sides, *k, (!unfiltered).then_some(&accept)) {
                            break;
                        }
                        (&packets.subjects, &packets.batch)
                    }
                };
                self.hand_out(&subjects.slots, batch, &mut visit);
            }
        }
    }

    #[inline(always)]
    fn hand_out(
        &self,
        subjects: &[u32],
        batch: &Batch,
        visit: &mut impl FnMut(Hit<'a, K, T>, Neighbors<'_, 'b, L, U>),
    ) {
        let (tree, mut start) = (self.others.tree, 0);
        let range = batch.subjects.clone();
        for (&me, &end) in subjects[range.clone()].iter().zip(&batch.ends[range]) {
            let slots = batch.others[start..end].iter();
            visit(self.subjects.hit(me), Neighbors { tree, slots });
            start = end;
        }
    }
}

/// One thread's search buffers.
#[expect(
    clippy::large_enum_variant,
    reason = "each thread has one, on its stack"
)]
enum Searcher {
    InRange(Join),
    Nearest(Packets, usize),
}

impl Searcher {
    #[inline]
    fn subjects(&mut self) -> &mut crate::octree::walk::join::Subjects {
        match self {
            Self::InRange(join) => &mut join.subjects,
            Self::Nearest(packets, _) => &mut packets.subjects,
        }
    }

    #[inline]
    fn start(&mut self) {
        match self {
            Self::InRange(join) => join.start(),
            Self::Nearest(packets, _) => packets.start(),
        }
    }
}

/// One item's neighbours. Clone it to go through them twice.
pub struct Neighbors<'n, 'a, K, T = ()> {
    tree: &'a Octree<K, T>,
    slots: std::slice::Iter<'n, u32>,
}

impl<'a, K, T> Iterator for Neighbors<'_, 'a, K, T> {
    type Item = Hit<'a, K, T>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.slots.next().map(|&slot| Hit::new(self.tree, slot))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.slots.size_hint()
    }

    #[inline]
    fn fold<B, G: FnMut(B, Self::Item) -> B>(self, total: B, mut add: G) -> B {
        self.slots
            .fold(total, |total, &slot| add(total, Hit::new(self.tree, slot)))
    }
}

impl<K, T> ExactSizeIterator for Neighbors<'_, '_, K, T> {}

impl<K, T> FusedIterator for Neighbors<'_, '_, K, T> {}

impl<K, T> Clone for Neighbors<'_, '_, K, T> {
    fn clone(&self) -> Self {
        Self {
            tree: self.tree,
            slots: self.slots.clone(),
        }
    }
}
