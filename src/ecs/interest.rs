//! Who came into range, and who left.

use std::cell::Cell;
use std::hash::Hash;

use hecs::Entity;

use super::settled::Settled;
use super::tracked::{Offers, Tracked};
use crate::octree::{Rings, Select};
use crate::shape::vec3;

/// The entities, or other ids, around a player or a trigger, with enter and leave events.
///
/// An entity enters within one radius and leaves beyond a larger one, so that one on the edge does
/// not flicker. A despawn is a leave; a reused id is a leave and an enter. After
/// `World::clear` or `spawn_at`, hecs may give a new entity an old handle: start a new `Interest`, or
/// [`restore`](Self::restore) this one.
///
/// ```
/// use hecs_spatial::{Interest, Item, WorldIndex, hecs::World};
///
/// let mut world = World::new();
/// let wolf = world.spawn(([8.0f32, 0.0],));
/// let mut index = WorldIndex::new();
/// index.rebuild::<&[f32; 2]>(&world, |&at| Item::point(at));
///
/// let mut interest = Interest::new(10.0, 12.0);
/// interest.update(&index, [0.0, 0.0]);
/// assert_eq!(interest.entered(), [wolf]);
/// interest.update(&index, [-3.0, 0.0]);
/// assert_eq!(interest.current(), [wolf]);
/// interest.update(&index, [-5.0, 0.0]);
/// assert_eq!(interest.left(), [wolf]);
/// ```
#[derive(Clone, Debug)]
pub struct Interest<K = Entity> {
    enter_radius: f32,
    leave_radius: f32,
    limit: usize,
    set: Tracked<K>,
    settled: Settled<K>,
    /// With a limit, a buffer for those that compete for a place.
    contenders: Vec<Contender<K>>,
}

#[derive(Clone, Copy, Debug)]
struct Contender<K> {
    id: K,
    distance: f32,
    is_new: bool,
}

impl Interest {
    /// An empty set of entities. A `leave_radius` below `enter_radius` is raised to it.
    ///
    /// For other ids, call [`with_radii`](Self::with_radii).
    pub fn new(enter_radius: f32, leave_radius: f32) -> Self {
        Self::with_radii(enter_radius, leave_radius)
    }
}

impl<K> Interest<K> {
    /// [`new`](Interest::new), for ids of any type.
    pub fn with_radii(enter_radius: f32, leave_radius: f32) -> Self {
        Self {
            enter_radius,
            leave_radius: leave_radius.max(enter_radius),
            limit: usize::MAX,
            set: Tracked::default(),
            settled: Settled::default(),
            contenders: Vec::new(),
        }
    }

    /// Changes the radii, from the next update on.
    pub fn set_radii(&mut self, enter_radius: f32, leave_radius: f32) {
        (self.enter_radius, self.leave_radius) = (enter_radius, leave_radius.max(enter_radius));
    }

    /// Keeps only the nearest `limit`, from the next update on. `usize::MAX` means no limit.
    ///
    /// So that the last places do not flicker, one in the set yields only to one that is nearer by
    /// more than the gap between the radii.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// The ids that the last update added, sorted.
    pub fn entered(&self) -> &[K] {
        &self.set.added
    }

    /// The ids that the last update removed, sorted.
    pub fn left(&self) -> &[K] {
        &self.set.removed
    }

    /// The ids in the set, sorted.
    pub fn current(&self) -> &[K] {
        &self.set.current
    }
}

impl<K: Copy + Ord + Hash> Interest<K> {
    /// Makes these the current set, with no events, as after a rollback or when a client rejoins.
    pub fn restore(&mut self, ids: impl IntoIterator<Item = K>) {
        self.settled.forget();
        self.set.restore(ids);
    }

    /// Looks around `position` in an index or a selection, and records what changed.
    pub fn update<'a, T: 'a, const N: usize>(
        &mut self,
        other: impl Select<'a, K, T>,
        position: impl Into<[f32; N]>,
    ) where
        K: 'a,
    {
        let (others, position) = (other.select(), vec3(position));
        self.set.prefetch();
        self.settled.prefetch();
        let mut rings = RINGS.take().unwrap_or_default();
        others.find_rings(position, [self.leave_radius, self.enter_radius], &mut rings);
        let ids = others.tree().ids();
        if rings.has_more_than(self.limit) {
            self.settled.forget();
            self.admit_best(rings.slots(ids), ids, |slot| {
                others.hit(slot).distance(position)
            });
        } else if !self
            .settled
            .update(&mut self.set, rings.leaves(), others.tree())
        {
            let (slots, entrants) = rings.slots(ids);
            let id = move |number: usize| ids[slots[number] as usize];
            self.set.update(
                None,
                Offers {
                    all: slots.len(),
                    entrants,
                },
                id,
                |_| true,
            );
        }
        RINGS.set(Some(rings));
    }

    /// Fills the places with the best of `slots`, whose first `inner` are near enough to enter.
    fn admit_best(
        &mut self,
        (slots, inner): (&[u32], usize),
        ids: &[K],
        distance: impl Fn(u32) -> f32,
    ) {
        self.contenders.clear();
        for (number, &slot) in slots.iter().enumerate() {
            let id = ids[slot as usize];
            let is_new = self.set.current.binary_search(&id).is_err();
            if !is_new || number < inner {
                let distance = distance(slot);
                self.contenders.push(Contender {
                    id,
                    distance,
                    is_new,
                });
            }
        }
        // Two infinite radii have no gap.
        let gap = (self.leave_radius - self.enter_radius).max(0.0);
        keep_best(&mut self.contenders, self.limit, gap);
        let best = &self.contenders[..];
        self.set.update(
            None,
            Offers::entrants(best.len()),
            |number| best[number].id,
            |_| true,
        );
    }
}

// One buffer for all of a thread's sets stays in cache.
thread_local!(static RINGS: Cell<Option<Box<Rings>>> = const { Cell::new(None) });

/// Keeps the contenders of the best `limit` ids. Members count as nearer by `gap`, and win ties.
fn keep_best<K: Copy + Ord + Hash>(contenders: &mut Vec<Contender<K>>, limit: usize, gap: f32) {
    let order = |a: &Contender<K>, b: &Contender<K>| {
        let rank = |one: &Contender<K>| one.distance - if one.is_new { 0.0 } else { gap };
        (rank(a).total_cmp(&rank(b)))
            .then(a.is_new.cmp(&b.is_new))
            .then(a.distance.total_cmp(&b.distance))
            .then_with(|| a.id.cmp(&b.id))
    };
    if contenders.len() <= limit {
        return;
    }
    contenders.select_nth_unstable_by(limit, order);
    let best = &mut contenders[..limit];
    best.sort_unstable_by_key(|one| one.id);
    if best.windows(2).any(|pair| pair[0].id == pair[1].id) {
        // Some id has several items, and only its nearest counts.
        contenders.sort_unstable_by(|a, b| a.id.cmp(&b.id).then_with(|| order(a, b)));
        contenders.dedup_by_key(|one| one.id);
        return keep_best(contenders, limit, gap);
    }
    contenders.truncate(limit);
}
