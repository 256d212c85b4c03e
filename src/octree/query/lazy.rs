//! Items in order of distance, found only as they are read.
//!
//! Each round searches for several times as many as the last, and passes over those that have been
//! read. So reading n items costs about as much as asking for that many at once.

use std::iter::FusedIterator;

use glam::Vec3;

use super::{Filter, Selection, Unfiltered};
use crate::debug::debug_by_name;
use crate::octree::Hit;
use crate::octree::walk::closest::{Meetings, Ranking};
use crate::shape::Ray;

impl<'a, K, T, F: Filter<K, T>> Selection<'a, K, T, F> {
    /// The items at most `range` from `point`, nearest first, with their distances.
    ///
    /// It is lazy, so `by_distance(..).find(..)` costs only what it reads.
    #[inline]
    pub fn by_distance<const N: usize>(
        self,
        point: impl Into<[f32; N]>,
        range: f32,
    ) -> ByDistance<'a, K, T, F> {
        ByDistance {
            point: self.tree.wrapped(point),
            selection: self,
            range,
            round: Ranking::new(),
            progress: Progress::default(),
        }
    }

    /// The nearest item by your own measure, at most `range` from `point`, and that distance.
    ///
    /// `exact` is asked about items from near to far, until none could be nearer. An answer may not
    /// be less than [`Hit::distance`]. `None`, a NaN and one beyond `range` leave the item out.
    pub fn nearest_with<const N: usize>(
        &self,
        point: impl Into<[f32; N]>,
        range: f32,
        mut exact: impl FnMut(Hit<'a, K, T>) -> Option<f32>,
    ) -> Option<(Hit<'a, K, T>, f32)> {
        let mut best: Option<(Hit<'a, K, T>, f32)> = None;
        for (hit, least) in self.borrowed().by_distance(point, range) {
            let is_better =
                |distance: f32| best.map_or(distance <= range, |best| distance < best.1);
            if !is_better(least) {
                break;
            }
            if let Some(distance) = exact(hit).filter(|&distance| is_better(distance)) {
                best = Some((hit, distance));
                if distance <= least {
                    break;
                }
            }
        }
        best
    }

    /// The items that a ray or a sweep hits, first hit first, with their distances.
    ///
    /// It is lazy, so a shot that pierces three items pays for about three.
    #[inline]
    pub fn along(self, ray: Ray) -> Along<'a, K, T, F> {
        Along {
            ray: self.tree.layout.bring_ray(&ray),
            selection: self,
            round: Meetings::default(),
            progress: Progress::default(),
        }
    }
}

/// How far an iterator has read.
#[derive(Clone, Default)]
struct Progress {
    /// How many items this round asked for, how many it found, and how many of those are done with.
    wanted: usize,
    found: usize,
    read: usize,
    /// The farthest distance read, with the first slot read at it. Everything nearer has been read.
    last: Option<(u32, f32)>,
    /// The others read at that same distance. Those from earlier rounds come first, sorted.
    ties: Vec<u32>,
    earlier_ties: usize,
}

impl Progress {
    /// Starts the next round, and returns how many it should find, unless the last found all.
    #[inline]
    fn next_round(&mut self) -> Option<usize> {
        if self.found < self.wanted {
            return None;
        }
        self.wanted = match self.wanted {
            0 => 1,
            1 => 8,
            wanted => wanted.saturating_mul(4),
        };
        self.ties.sort_unstable();
        (self.earlier_ties, self.read) = (self.ties.len(), 0);
        Some(self.wanted)
    }

    /// The next item of this round that has not been read in an earlier one.
    #[inline]
    fn next_item(&mut self, round: impl Fn(usize) -> (u32, f32)) -> Option<(u32, f32)> {
        while self.read < self.found {
            let (slot, distance) = round(self.read);
            self.read += 1;
            match self.last {
                Some((_, last)) if distance < last => continue,
                Some((first, last)) if distance == last => {
                    if slot == first || self.ties[..self.earlier_ties].binary_search(&slot).is_ok()
                    {
                        continue;
                    }
                    self.ties.push(slot);
                }
                _ => {
                    (self.last, self.earlier_ties) = (Some((slot, distance)), 0);
                    self.ties.clear();
                }
            }
            return Some((slot, distance));
        }
        None
    }
}

/// The iterator of [`Selection::by_distance`].
#[must_use = "iterators are lazy"]
pub struct ByDistance<'a, K, T = (), F = Unfiltered> {
    selection: Selection<'a, K, T, F>,
    point: Vec3,
    range: f32,
    round: Ranking,
    progress: Progress,
}

impl<'a, K, T, F: Filter<K, T>> Iterator for ByDistance<'a, K, T, F> {
    type Item = (Hit<'a, K, T>, f32);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some((slot, distance)) = self.progress.next_item(|rank| self.round.get(rank)) {
                return Some((self.selection.tree.hit_near(slot, self.point), distance));
            }
            let (k, round) = (self.progress.next_round()?, &mut self.round);
            (self.selection).with_query(self.point, self.range, |query| query.k_nearest(k, round));
            self.progress.found = self.round.len();
        }
    }
}

/// The iterator of [`Selection::along`].
#[must_use = "iterators are lazy"]
pub struct Along<'a, K, T = (), F = Unfiltered> {
    selection: Selection<'a, K, T, F>,
    ray: Ray,
    /// The first round needs no list.
    round: Meetings,
    progress: Progress,
}

impl<'a, K, T, F: Filter<K, T>> Iterator for Along<'a, K, T, F> {
    type Item = (Hit<'a, K, T>, f32);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some((slot, distance)) = self.progress.next_item(|rank| self.round.get(rank)) {
                return Some((
                    self.selection.tree.hit_near(slot, self.ray.at(distance)),
                    distance,
                ));
            }
            let k = self.progress.next_round()?;
            if k == 1 {
                let (hit, distance) = Selection::raycast(&self.selection, self.ray)?;
                self.progress.found = 1;
                return self
                    .progress
                    .next_item(|_| (hit.slot() as u32, distance))
                    .map(|_| (hit, distance));
            }
            let accept = |slot| self.selection.accepts(slot);
            let accept = (!F::PASSES_ALL).then_some(&accept as _);
            self.round.find(self.selection.view(), &self.ray, k, accept);
            self.progress.found = self.round.len();
        }
    }
}

impl<K, T, F: Filter<K, T>> FusedIterator for ByDistance<'_, K, T, F> {}

impl<K, T, F: Filter<K, T>> FusedIterator for Along<'_, K, T, F> {}

impl<K, T, F: Clone> Clone for ByDistance<'_, K, T, F> {
    fn clone(&self) -> Self {
        Self {
            selection: self.selection.clone(),
            round: self.round.clone(),
            progress: self.progress.clone(),
            ..*self
        }
    }
}

impl<K, T, F: Clone> Clone for Along<'_, K, T, F> {
    fn clone(&self) -> Self {
        Self {
            selection: self.selection.clone(),
            round: self.round.clone(),
            progress: self.progress.clone(),
            ..*self
        }
    }
}

debug_by_name!(ByDistance<'a, K, T, F>);
debug_by_name!(Along<'a, K, T, F>);
