//! The passes over a whole tree, checked on a sample of its items.

use std::cell::Cell;
use std::collections::HashMap;
use std::ptr::from_ref;

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::{Filter, Hit};
use rayon::prelude::*;
use scenes::Body;

use super::{Oracle, check_kernel, least, point, sorted};

/// Whole-world passes are checked on about this many of their items.
const SAMPLE: usize = 24;
/// Passes whose results would outnumber this are left out.
const AFFORDABLE: usize = 300_000;

thread_local! {
    /// How many passes this thread has checked, and how many it has left out.
    static PASSES: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
}

/// Fails if this thread's test has left out more than this percentage of its passes.
pub fn check_passes_left_out(percent: usize) {
    let [checked, left_out] = PASSES.take();
    assert!(
        left_out * 100 <= percent * (checked + left_out),
        "{left_out} passes left out, {checked} checked"
    );
}

impl<'a, F: Filter<u32, u32> + Copy + Send> Oracle<'a, F> {
    fn pass_radius(&self, rng: &mut Rng) -> f32 {
        let from = rng.choice(&self.bodies).copied();
        self.radius(&from.unwrap_or(point(Vec3::ZERO)), rng)
    }

    fn sample(&self) -> Vec<Body> {
        self.bodies
            .iter()
            .copied()
            .step_by(self.bodies.len().div_ceil(SAMPLE).max(1))
            .collect()
    }

    /// The bodies of `self` that could be the neighbours of `me`, with their distances.
    fn around<G>(&self, me: &Body, side: &Oracle<'_, G>) -> impl Iterator<Item = (u32, f32)> {
        let itself =
            (self.space.tree.map(from_ref) == side.space.tree.map(from_ref)).then_some(me.id);
        let (others, from) = (
            self.bodies
                .iter()
                .filter(move |body| Some(body.id) != itself),
            *me,
        );
        others.map(move |body| (body.id, self.space.gap(&from, body)))
    }

    fn in_range<G>(&self, me: &Body, side: &Oracle<'_, G>, radius: f32) -> Vec<u32> {
        sorted(
            self.around(me, side)
                .filter(|other| other.1 <= radius)
                .map(|other| other.0),
        )
    }

    /// `radius`, or a smaller one, at which a pass is affordable. In a pile there is none.
    fn affordable<G: Filter<u32, u32> + Copy + Send>(
        &self,
        others: &Oracle<'a, G>,
        radius: f32,
    ) -> Option<f32> {
        let radius = [radius, radius / 2.0, radius / 8.0, 0.0]
            .into_iter()
            .find(|&radius| {
                let lists = self
                    .sample()
                    .into_iter()
                    .map(|me| others.in_range(&me, self, radius).len());
                lists.sum::<usize>() * self.bodies.len().div_ceil(SAMPLE) <= AFFORDABLE
            });
        let mut passes = PASSES.get();
        passes[usize::from(radius.is_none())] += 1;
        PASSES.set(passes);
        radius
    }

    /// Compares the sample's lists in a pass with what `expected` gives.
    fn check_lists<E: PartialEq + std::fmt::Debug>(
        &self,
        lists: impl IntoIterator<Item = (u32, E)>,
        expected: impl Fn(&Body) -> E,
    ) {
        let lists: Vec<_> = lists.into_iter().collect();
        assert!(
            lists
                .iter()
                .map(|list| list.0)
                .eq(self.selection.iter().map(|hit| hit.id()))
        );
        for me in self.sample() {
            let list = lists.iter().find(|list| list.0 == me.id);
            assert_eq!(
                list.map(|list| &list.1),
                Some(&expected(&me)),
                "around {me:?}"
            );
        }
    }

    pub(super) fn check_passes(&self, rng: &mut Rng) {
        let (radius, selection) = (self.pass_radius(rng), self.selection);
        let k = [0, 1, 8, 8, 33, 70][rng.usize(..6)];
        let range = if rng.bool() { radius } else { f32::INFINITY };
        check_kernel(&selection.k_neighbors(k, range));
        let nearest = selection
            .k_neighbors(k, range)
            .map(|me, others| distances(me, others));
        self.check_lists(nearest, |me| {
            least(self.around(me, self).map(|other| other.1), k, range)
        });
        let Some(radius) = self.affordable(self, radius) else {
            return;
        };

        check_kernel(&selection.neighbors(radius));
        let neighbors = selection
            .neighbors(radius)
            .map(|_, others| sorted(others.map(|hit| hit.id())));
        let ordered = neighbors
            .iter()
            .flat_map(|(me, others)| others.iter().map(move |&other| (me, other)));
        // Across a seam, rounding can differ with the side that measures. For a pair it is the first.
        let ranks: HashMap<_, _> = neighbors.iter().map(|list| list.0).zip(0..).collect();
        let expected = sorted(ordered.filter(|(me, other)| ranks[me] < ranks[other]));
        let pairs = both_ways(|| selection.pairs(radius));
        assert_eq!(sorted(pairs), expected);
        self.check_lists(neighbors, |me| self.in_range(me, self, radius));

        let own = |id: u32| [radius, 0.0, radius * 0.5, -1.0, f32::NAN][id as usize % 5];
        let neighbors = selection.neighbors_by(|me| own(me.id()));
        check_kernel(&neighbors);
        let neighbors = neighbors.map(|_, others| sorted(others.map(|hit| hit.id())));
        self.check_lists(neighbors, |me| self.in_range(me, self, own(me.id)));
    }

    /// Checks the passes that search `others` around these bodies.
    pub fn check_against<G: Filter<u32, u32> + Copy + Send>(
        &self,
        others: &Oracle<'a, G>,
        rng: &mut Rng,
    ) {
        let (radius, selection) = (others.pass_radius(rng), self.selection);
        let rivals = |me: u32, other: u32| me % 3 != other % 3;
        let k = [1, 5, 70][rng.usize(..3)];
        let nearest = selection
            .k_neighbors(k, f32::INFINITY)
            .among(others.selection);
        let nearest = nearest.filter(|me, other| rivals(me.id(), other.id()));
        check_kernel(&nearest);
        self.check_lists(nearest.map(|me, others| distances(me, others)), |me| {
            let rivals = others
                .around(me, self)
                .filter(|other| rivals(me.id, other.0));
            least(rivals.map(|other| other.1), k, f32::INFINITY)
        });
        let Some(radius) = self.affordable(others, radius) else {
            return;
        };

        let pass = selection.neighbors(radius).among(others.selection);
        check_kernel(&pass);
        let neighbors = pass.map(|_, others| sorted(others.map(|hit| hit.id())));
        let ordered = neighbors
            .iter()
            .flat_map(|(me, others)| others.iter().map(move |&other| (me, other)));
        let pairs = sorted(both_ways(|| selection.pairs_with(others.selection, radius)));
        if pairs != sorted(ordered) {
            // It has searched from the other side, which it may do if this one wraps.
            let periods = [self.space.period, others.space.period];
            assert!(self.space.wraps() && [periods[0], Vec3::ZERO].contains(&periods[1]));
            let reversed = others.bodies.iter().flat_map(|other| {
                let mine = self.in_range(other, others, radius).into_iter();
                mine.map(|me| (me, other.id))
            });
            assert_eq!(pairs, sorted(reversed));
        }
        self.check_lists(neighbors, |me| others.in_range(me, self, radius));

        let pass = pass.filter(|me, other| rivals(me.id(), other.id()));
        check_kernel(&pass);
        self.check_lists(
            pass.map(|_, others| sorted(others.map(|hit| hit.id()))),
            |me| {
                others
                    .in_range(me, self, radius)
                    .into_iter()
                    .filter(|&other| rivals(me.id, other))
                    .collect()
            },
        );
    }
}

/// The distances to neighbours, which must all be different items, and not `me`.
fn distances<'a>(
    me: Hit<'a, u32, u32>,
    others: impl Iterator<Item = Hit<'a, u32, u32>> + Clone,
) -> Vec<f32> {
    let ids = sorted(others.clone().map(|other| other.id()));
    assert!(
        ids.windows(2).all(|pair| pair[0] != pair[1]) && others.clone().all(|other| other != me)
    );
    others.map(|other| gap(me, other)).collect()
}

/// By [`Hit::separation`], which must agree with where the two hits say that they are.
fn gap(me: Hit<'_, u32, u32>, other: Hit<'_, u32, u32>) -> f32 {
    let (direction, gap) = me.separation(other);
    assert!(direction.is_normalized() && gap.is_finite());
    if me.radius() + other.radius() == 0.0 {
        return me.bounds().distance(other.bounds());
    }
    (gap.max(0.0) * gap.max(0.0)).sqrt()
}

/// The ids of some pairs, which must come in one order by `next`, by `fold` and in parallel.
fn both_ways<'a, P>(pairs: impl Fn() -> P) -> Vec<(u32, u32)>
where
    P: Iterator<Item = (Hit<'a, u32, u32>, Hit<'a, u32, u32>)>,
    P: IntoParallelIterator<Item = (Hit<'a, u32, u32>, Hit<'a, u32, u32>)>,
{
    let ids = |(a, b): (Hit<'a, u32, u32>, Hit<'a, u32, u32>)| (a.id(), b.id());
    let stepped: Vec<_> = pairs().map(ids).collect();
    let mut folded = Vec::new();
    pairs().for_each(|pair| folded.push(ids(pair)));
    let mut started = pairs();
    let mut parallel: Vec<_> = started.by_ref().take(stepped.len() % 3).map(ids).collect();
    parallel.par_extend(started.into_par_iter().map(ids));
    assert!(stepped == folded && stepped == parallel);
    stepped
}
