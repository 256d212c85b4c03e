//! Pairs of items within a margin: the broad phase of collision detection.

use std::iter::FusedIterator;
use std::ops::Range;

use rayon::iter::plumbing::{Folder, Reducer, UnindexedConsumer};
use rayon::prelude::*;

use super::{Against, Filter, Select, Selection, Targets, Unfiltered};
use crate::debug::debug_by_name;
use crate::octree::Hit;
use crate::octree::seams::Image;
use crate::octree::walk::View;
use crate::octree::walk::batch::{Batch, Sides};
use crate::octree::walk::cursor::Cursor;
use crate::octree::walk::join::Join;
use crate::pool::share;

impl<'a, K, T, F: Filter<K, T>> Selection<'a, K, T, F> {
    /// Each pair of items at most `margin` apart, once. With a margin of 0, those that touch.
    ///
    /// Loop over it, or call rayon's `into_par_iter`: both give the same order.
    pub fn pairs(self, margin: f32) -> Pairs<Self, Selection<'a, K, T>> {
        let second = Selection::new(self.tree, self.mask);
        Pairs::new(self, second, margin, Direction::Once, Unfiltered)
    }

    /// Every (one of these, one of `other`) at most `margin` apart.
    ///
    /// `other` may be another index, with other types, or a selection of this one. An item is
    /// never its own partner; two items that are each on both sides come in both orders.
    ///
    /// If only one side [wraps](crate::Octree::set_wrap), pairs cross its seams. If the two have
    /// different boxes, they cross those of `other`.
    pub fn pairs_with<'b, L: 'b, U: 'b, O: Select<'b, L, U>>(
        self,
        other: O,
        margin: f32,
    ) -> Pairs<Self, Selection<'b, L, U, O::Filter>> {
        let second = other.select();
        let from_second = match (self.tree.wrap(), second.tree.wrap()) {
            (mine, theirs) if mine == theirs => is_smaller(second.view(), self.view()),
            (_, theirs) => theirs.is_none(),
        };
        let direction = if from_second {
            Direction::FromSecond
        } else {
            Direction::FromFirst
        };
        Pairs::new(self, second, margin, direction, Unfiltered)
    }
}

/// Whether `a` has fewer items, or with layers fewer leaves. Counting ends with the smaller one.
fn is_smaller(a: View<'_>, b: View<'_>) -> bool {
    if a.mask.is_none() && b.mask.is_none() {
        return a.layout.len < b.layout.len;
    }
    if std::ptr::eq(a.layout, b.layout) && (a.mask.is_none() || b.mask.is_none()) {
        return a.mask.is_some();
    }
    let [mut in_a, mut in_b] = [a, b].map(|view| Cursor::new(0..view.layout.len as u32));
    while in_b.next_leaf(b).is_some() {
        if in_a.next_leaf(a).is_none() {
            return true;
        }
    }
    false
}

/// Which side goes leaf by leaf: the smaller, since the other is only searched.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    /// Both sides are the first, and each item looks only at later slots.
    Once,
    FromFirst,
    FromSecond,
}

impl Direction {
    /// The side that goes leaf by leaf, and the side that is searched.
    fn order<V>(self, first: V, second: V) -> (V, V) {
        if self == Self::FromSecond {
            (second, first)
        } else {
            (first, second)
        }
    }
}

/// The pairs of [`Selection::pairs`] and [`Selection::pairs_with`], found as they are read.
#[must_use = "iterators are lazy"]
#[derive(Clone)]
pub struct Pairs<A, B, P = Unfiltered> {
    targets: P,
    first: A,
    second: B,
    margin: f32,
    direction: Direction,
    cursor: Cursor,
    join: Join,
    batch: Batch,
    unread: Range<usize>,
}

type Sided<'a, 'b, K, T, F, L, U, G, P> = Pairs<Selection<'a, K, T, F>, Selection<'b, L, U, G>, P>;

impl<'a, 'b, K, T, F: Filter<K, T>, L, U, G: Filter<L, U>, P: Targets>
    Sided<'a, 'b, K, T, F, L, U, G, P>
{
    fn new(
        first: Selection<'a, K, T, F>,
        second: Selection<'b, L, U, G>,
        margin: f32,
        direction: Direction,
        targets: P,
    ) -> Self {
        let len = match direction {
            Direction::FromSecond => second.tree.slots(),
            _ => first.tree.slots(),
        } as u32;
        Self {
            targets,
            first,
            second,
            margin,
            direction,
            cursor: Cursor::new(0..if margin >= 0.0 { len } else { 0 }),
            join: Join::for_pairs(direction == Direction::Once),
            batch: Batch::default(),
            unread: 0..0,
        }
    }

    /// Only the pairs in which each item is on the layers that `targets` gives for the other's.
    /// "Any team but mine" is `against(|mine| !mine)`, and a collision matrix is a lookup.
    ///
    /// Unlike a filter, it skips whole subtrees. Like a second call to
    /// [`layers`](Selection::layers), it is ANDed with any mask on a selection.
    pub fn against<H: Fn(u32) -> u32 + Sync>(
        self,
        targets: H,
    ) -> Sided<'a, 'b, K, T, F, L, U, G, Against<P, H>> {
        Pairs {
            targets: Against(self.targets, targets),
            first: self.first,
            second: self.second,
            margin: self.margin,
            direction: self.direction,
            cursor: self.cursor,
            join: self.join,
            batch: self.batch,
            unread: self.unread,
        }
    }

    fn refill(&mut self) -> bool {
        let (subjects, others) = self.direction.order(self.first.view(), self.second.view());
        let sides = Sides {
            subjects: subjects.layout,
            others,
        };
        while self.batch.is_last() {
            let Some(leaf) = self.cursor.next_leaf(subjects) else {
                return false;
            };
            self.batch.subjects.parent = self.cursor.parent();
            match self.direction {
                Direction::FromSecond => {
                    self.second
                        .list(leaf, |_| self.margin, &self.targets, self.batch.start())
                }
                _ => self
                    .first
                    .list(leaf, |_| self.margin, &self.targets, self.batch.start()),
            }
        }
        self.join.fill(&mut self.batch, sides);
        self.batch.find_images(sides);
        self.unread = 0..self.batch.len();
        true
    }

    // In one function with the calls to `refill`, a float total would be kept in memory.
    #[inline(never)]
    #[expect(
        clippy::redundant_closure,
        reason = "a call through `&mut` is not always inlined"
    )]
    fn fold_unread<B>(
        &self,
        total: B,
        add: &mut impl FnMut(B, (Hit<'a, K, T>, Hit<'b, L, U>)) -> B,
    ) -> B {
        self.unread
            .clone()
            .filter_map(|at| self.pair(at))
            .fold(total, |total, pair| add(total, pair))
    }

    /// The pair at a position in the batch, unless a filter rejects it.
    #[inline(always)]
    fn pair(&self, at: usize) -> Option<(Hit<'a, K, T>, Hit<'b, L, U>)> {
        let (subject, other) = (self.join.owners[at], self.batch.others[at]);
        let (home, image) = (Image::HOME, Image::at(&self.batch.images, at));
        let (first, second, accepted) = match self.direction {
            Direction::Once => ((subject, home), (other, image), self.first.accepts(other)),
            Direction::FromFirst => ((subject, home), (other, image), self.second.accepts(other)),
            Direction::FromSecond => ((other, image), (subject, home), self.first.accepts(other)),
        };
        let first = self.first.hit(first.0).at(first.1);
        let second = self.second.hit(second.0).at(second.1);
        let wanted = self
            .first
            .is_target(first, &self.targets, || second.layers())
            && self
                .second
                .is_target(second, &self.targets, || first.layers());
        (accepted && wanted).then_some((first, second))
    }
}

impl<'a, 'b, K, T, F: Filter<K, T>, L, U, G: Filter<L, U>, P: Targets> Iterator
    for Sided<'a, 'b, K, T, F, L, U, G, P>
{
    type Item = (Hit<'a, K, T>, Hit<'b, L, U>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.unread.next().map(|at| self.pair(at)) {
                Some(Some(pair)) => return Some(pair),
                None if !self.refill() => return None,
                _ => (),
            }
        }
    }

    #[inline]
    fn fold<B, H: FnMut(B, Self::Item) -> B>(mut self, mut total: B, mut add: H) -> B {
        loop {
            total = self.fold_unread(total, &mut add);
            if !self.refill() {
                return total;
            }
        }
    }
}

impl<K, T, F: Filter<K, T>, L, U, G: Filter<L, U>, P: Targets> FusedIterator
    for Sided<'_, '_, K, T, F, L, U, G, P>
{
}

/// The parallel form of [`Pairs`]. It collects in the serial order.
#[must_use = "iterators are lazy"]
#[derive(Clone)]
pub struct ParPairs<A, B, P = Unfiltered>(Pairs<A, B, P>);

impl<A, B, P> IntoParallelIterator for Pairs<A, B, P>
where
    ParPairs<A, B, P>: ParallelIterator,
{
    type Iter = ParPairs<A, B, P>;
    type Item = <Self::Iter as ParallelIterator>::Item;

    fn into_par_iter(self) -> Self::Iter {
        ParPairs(self)
    }
}

impl<'a, 'b, K, T, F, L, U, G, P> ParallelIterator
    for ParPairs<Selection<'a, K, T, F>, Selection<'b, L, U, G>, P>
where
    P: Targets + Send,
    K: Send + Sync,
    T: Send + Sync,
    L: Send + Sync,
    U: Send + Sync,
    F: Filter<K, T> + Send,
    G: Filter<L, U> + Send,
{
    type Item = (Hit<'a, K, T>, Hit<'b, L, U>);

    fn drive_unindexed<C: UnindexedConsumer<Self::Item>>(self, consumer: C) -> C::Result {
        let Pairs {
            targets,
            first,
            second,
            margin,
            direction,
            cursor,
            join,
            batch,
            unread,
        } = &self.0;
        let subjects = direction.order(first.view(), second.view()).0;
        let parts = cursor.parts(subjects);
        let mut results: Vec<_> = (0..parts).map(|_| None).collect();
        let jobs = (0..parts)
            .zip(&mut results)
            .map(|job| (job, consumer.split_off_left()));
        share(true, jobs, |_, ((number, result), consumer)| {
            let mut pairs = Pairs::new(
                first.borrowed(),
                second.borrowed(),
                *margin,
                *direction,
                targets,
            );
            if number == 0 {
                // Whatever `next` has found but not yet returned.
                (pairs.join, pairs.batch, pairs.unread) =
                    (join.clone(), batch.clone(), unread.clone());
            }
            pairs.cursor = cursor.part(subjects, number, parts);
            let folder = consumer.into_folder();
            let folder = if folder.full() {
                folder
            } else {
                folder.consume_iter(pairs)
            };
            *result = Some(folder.complete());
        });
        let results = results.into_iter().flatten();
        (results.reduce(|left, right| consumer.to_reducer().reduce(left, right)))
            .expect("there is always a part")
    }
}

debug_by_name!(Pairs<A, B, P>);
debug_by_name!(ParPairs<A, B, P>);
