//! Passes that total a user's kernel over each item's neighbours, with an item in each lane.

use fearless_simd::prelude::*;

use super::kept::{Keeping, MOST_BYTES_PER_ITEM, PassKey};
use super::lists::Lists;
use super::map::Results;
use super::neighbors::Between;
use super::{Filter, PairFilter, PerItem, Radius};
use crate::lanes::{self, F32, Kernel, Output, Pair};
use crate::octree::node::NONE;
use crate::octree::walk::batch::{Sides, Subjects};
use crate::octree::walk::cursor::Cursor;
use crate::octree::walk::join::{Group, GroupSearch, Groups, finite_limit};
use crate::prefetch::prefetch;
use crate::simd::{LANES, dispatch, load, register_lanes};

/// Groups are found until they have this many entries, and are then read while still in L1.
const BATCH: usize = 1024;

impl<K, T, F, L, U, G, R, P> Between<'_, '_, K, T, F, L, U, G, R, P>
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
    /// Totals a [`kernel!`](crate::kernel) over each item's neighbours, in parallel and for up to
    /// sixteen items at once. See [`lanes`] for what a kernel can do.
    ///
    /// ```
    /// use hecs_spatial::{Item, Octree, glam::Vec3, kernel};
    ///
    /// let birds = [(Vec3::ZERO, Vec3::X), (Vec3::ONE, Vec3::Y)];
    /// let items = birds.map(|(at, velocity)| Item::point(at).data(velocity));
    /// let tree: Octree<usize, Vec3> = items.into_iter().enumerate().collect();
    ///
    /// let steering = tree.neighbors(2.0).accumulate(kernel!(|pair| {
    ///     pair.other(|&velocity| velocity) - pair.me(|&velocity| velocity) + pair.offset() * 0.5
    /// }));
    /// assert_eq!(steering.iter().next(), Some((0, &Vec3::new(-0.5, 1.5, 0.5))));
    /// ```
    ///
    /// An item with no neighbours gets zero. The totals have the same bits on any threads and CPU.
    ///
    /// When a pass with one radius and no filter repeats between rebuilds, as in a solver, the
    /// index keeps the neighbours that it found, in up to 256 bytes an item.
    pub fn accumulate<O: Output>(
        &self,
        kernel: Kernel<impl Fn(Pair<'_, T, U>) -> O + Sync>,
    ) -> PerItem<K, O::Total> {
        let (tree, others) = (self.subjects.tree, self.others.tree);
        let data = (&tree.data[..], &others.data[..]);
        let sides = self.sides();
        self.collect_groups(&|groups, results| evaluate(groups, sides, data, &kernel.1, results))
    }

    /// Runs the pass: finds or recalls the groups, and has `evaluate` make results of them.
    fn collect_groups<V: Send>(&self, evaluate: Evaluate<'_, K, V>) -> PerItem<K, V> {
        let (tree, parts) = (self.subjects.tree, self.subjects.parts());
        let stamps = [tree.stamp(), self.others.tree.stamp()];
        let radius =
            (self.radius.fixed()).filter(|_| F::PASSES_ALL && P::ARE_ALL && !self.is_filtered());
        let key = radius.map(|radius| PassKey {
            radius,
            k: self.k,
            masks: [self.subjects.mask, self.others.mask],
            one_tree: self.sides().are_one_tree(),
            parts,
            lanes: register_lanes(self.others.tree.layout.level),
        });
        let mut keeping = key.map_or(Keeping::No, |key| tree.kept_groups.begin(key, stamps));
        let (read, write) = match &mut keeping {
            Keeping::No => (&[][..], &mut [][..]),
            Keeping::Read(parts) => (&parts[..], &mut [][..]),
            Keeping::Write(parts) => (&[][..], &mut parts[..]),
        };
        let (mut read, mut write) = (read.iter(), write.iter_mut());
        let states = (0..parts).map(|_| (read.next().filter(|part| part.is_whole), write.next()));
        let totals = self
            .subjects
            .collect(states, |state, cursor, results| match state {
                (Some(part), _) => evaluate(&part.groups, results),
                (_, Some(part)) => {
                    let room = cursor.most_items(self.subjects.view()) * MOST_BYTES_PER_ITEM;
                    part.is_whole =
                        self.run_part(cursor, &mut part.groups, room, evaluate, results);
                    if !part.is_whole {
                        part.groups = Groups::default();
                    }
                }
                _ => drop(self.run_part(cursor, &mut Groups::default(), 0, evaluate, results)),
            });
        if let (Some(key), Keeping::Write(parts)) = (key, keeping) {
            tree.kept_groups.keep(key, stamps, parts);
        }
        totals
    }

    /// Searches and evaluates one part. Returns whether all its groups fitted in `room` bytes, and
    /// so are still in `groups`.
    fn run_part<V>(
        &self,
        mut cursor: Cursor,
        groups: &mut Groups,
        room: usize,
        evaluate: Evaluate<'_, K, V>,
        results: &mut Results<'_, '_, K, V>,
    ) -> bool {
        let mut is_whole = true;
        let mut flush = |groups: &mut Groups, least: usize| {
            if groups.unread_entries() >= least {
                evaluate(groups, results);
                groups.mark_read();
                is_whole &= groups.bytes_in_use() <= room;
                if !is_whole {
                    groups.clear();
                }
            }
        };
        groups.clear();
        // Testing each candidate in the kernel's loop is faster, unless the masks will be used again,
        // or a register is too narrow for all the subjects that share the candidates.
        let is_plain = room == 0
            && register_lanes(self.others.tree.layout.level) == LANES
            && P::ARE_ALL
            && self.k.is_none()
            && !self.is_filtered()
            && !self.sides().have_boxes()
            && !self.sides().have_radii();
        groups.limit = self.radius.fixed().filter(|_| is_plain).map(finite_limit);
        if self.k.is_some() {
            let mut lists = Lists::new(cursor, self.k);
            while self.search(&mut lists) {
                groups.add_lists(&lists.batch, self.sides());
                flush(groups, BATCH);
            }
        } else {
            let (mut search, mut subjects) = (GroupSearch::new(), Subjects::default());
            while self.next_subjects(&mut cursor, &mut subjects) {
                let first = groups.len();
                search.add(groups, &subjects, self.sides());
                if self.must_filter(&subjects) {
                    let accept_pair = (!P::PASSES_ALL || !P::ARE_ALL)
                        .then_some(|me, other| self.accepts_pair(me, other));
                    groups.retain(first, |other| self.accepts_other(other), accept_pair);
                }
                flush(groups, BATCH);
            }
        }
        flush(groups, 0);
        groups.mark_unread();
        is_whole
    }
}

/// Makes results of the unread groups. The search is compiled apart from each kernel.
type Evaluate<'e, K, V> = &'e (dyn Fn(&Groups, &mut Results<'_, '_, K, V>) + Sync);

#[inline(never)]
fn evaluate<K: Copy, T, U, O: Output>(
    groups: &Groups,
    sides: Sides<'_>,
    data: (&[T], &[U]),
    kernel: &impl Fn(Pair<'_, T, U>) -> O,
    results: &mut Results<'_, '_, K, O::Total>,
) {
    dispatch!(sides.others.layout.level, simd => {
        for group in groups.iter(sides) {
            match group.limit {
                Some(limit) if fills_one_register(simd) && group.is_stored => {
                    let reach = InRange::<_, true>::new(simd, limit, group, sides);
                    total(simd, group, reach, data, kernel, results)
                }
                Some(limit) if fills_one_register(simd) => {
                    let reach = InRange::<_, false>::new(simd, limit, group, sides);
                    total(simd, group, reach, data, kernel, results)
                }
                _ => total(simd, group, Masks, data, kernel, results),
            }
        }
    })
}

/// A constant, so that a loop that needs it is not compiled for the other levels.
#[inline(always)]
fn fills_one_register<S: Simd>(_: S) -> bool {
    S::f32s::LEN == LANES
}

/// Runs the kernel on one group: its subjects in the lanes, against one other at a time.
#[inline(always)]
fn total<S: Simd, R: Reach<S>, K: Copy, T, U, O: Output>(
    simd: S,
    group: Group<'_>,
    reach: R,
    (my_data, other_data): (&[T], &[U]),
    kernel: &impl Fn(Pair<'_, T, U>) -> O,
    results: &mut Results<'_, '_, K, O::Total>,
) {
    let mut totals = O::start(simd);
    // Indices are clamped, not checked. With no way out of the loop, the compiler moves the work on
    // my data out of it, and drops the loads that the kernel does not use.
    let [x, y, z] = group.others.positions;
    let mut len = x.len().min(y.len()).min(z.len());
    let mut other_data = other_data;
    if R::ROWS_ARE_SLOTS {
        len = len.min(other_data.len());
        other_data = &other_data[..len];
    }
    if let (Some(last), Some(last_row)) = (other_data.len().checked_sub(1), len.checked_sub(1)) {
        let (mine, here) = (
            group.subjects.data::<S, T>(my_data),
            group.subjects.positions(simd),
        );
        let here = lanes::Vec3::new(F32(here[0]), F32(here[1]), F32(here[2]));
        let (x, y, z) = (&x[..len], &y[..len], &z[..len]);
        let (slots, rows) = (group.others.slots, group.others.rows);
        let count = slots.len().min(rows.len()).min(group.lanes.len());
        for entry in 0..count.min(group.upcoming.len()) {
            // The search reads no data, so the first read of each item's would miss the cache.
            if size_of::<U>() > 0 {
                prefetch(other_data, group.upcoming[entry] as usize);
            }
            let (slot, row, lanes) = (slots[entry], rows[entry], group.lanes[entry]);
            let row = last_row.min(if R::ROWS_ARE_SLOTS { slot } else { row } as usize);
            let pair = Pair {
                offset: lanes::Vec3::new(x[row], y[row], z[row]) - here,
                mine: &mine,
                other: &other_data[last.min(slot as usize)],
            };
            kernel(pair).add_to::<S>(&mut totals, reach.lanes(simd, slot, lanes, pair.offset));
        }
    }
    let totals = O::finish::<S>(totals);
    for (lane, &slot) in (0..LANES).zip(group.subjects.slots) {
        results.push(slot, totals.lane(lane));
    }
}

/// Tells which lanes an other is a neighbour of.
trait Reach<S: Simd> {
    /// Whether it serves only points, so that one index finds both the position and the data.
    const ROWS_ARE_SLOTS: bool;

    fn lanes(&self, simd: S, slot: u32, mask: u32, offset: lanes::Vec3) -> S::mask32s;
}

/// The search has said.
struct Masks;

impl<S: Simd> Reach<S> for Masks {
    const ROWS_ARE_SLOTS: bool = false;

    #[inline(always)]
    fn lanes(&self, simd: S, _: u32, mask: u32, _: lanes::Vec3) -> S::mask32s {
        S::mask32s::from_bitmask(simd, mask.into())
    }
}

/// The lanes within a squared distance, other than the item's own.
struct InRange<S: Simd, const IS_STORED: bool> {
    limit: f32,
    itself: S::u32s,
}

impl<S: Simd, const IS_STORED: bool> InRange<S, IS_STORED> {
    #[inline(always)]
    fn new(simd: S, limit: f32, group: Group<'_>, sides: Sides<'_>) -> Self {
        let itself = match sides.are_one_tree() {
            true => group.subjects.slots(simd),
            false => S::u32s::splat(simd, NONE),
        };
        Self { limit, itself }
    }
}

impl<S: Simd, const IS_STORED: bool> Reach<S> for InRange<S, IS_STORED> {
    const ROWS_ARE_SLOTS: bool = IS_STORED;

    #[inline(always)]
    fn lanes(&self, simd: S, slot: u32, _: u32, offset: lanes::Vec3) -> S::mask32s {
        let squared: S::f32s = load(simd, &offset.length_squared().0, 0);
        squared.simd_le(self.limit) & self.itself.simd_ne(slot)
    }
}
