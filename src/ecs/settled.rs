//! The members of an [`Interest`](super::Interest), by slot, while the index is not rebuilt.
//!
//! Changes leave the slots of an index's first part as they are. So the members there are kept as
//! a word of bits for each leaf, and an update reads only the ids of the bits that differ.

use std::cell::Cell;
use std::hash::Hash;
use std::hint::select_unpredictable;

use super::tracked::{Offers, Tracked};
use crate::memory::grow;
use crate::octree::{Octree, Ring};
use crate::prefetch::{prefetch, prefetch_run};

/// Some of the items of one leaf.
#[derive(Clone, Copy, Debug, Default)]
struct Leaf {
    first_slot: u32,
    bits: u32,
}

impl Leaf {
    const NONE: Self = Self {
        first_slot: u32::MAX,
        bits: 0,
    };
}

/// How many updates see an index before its slots are trusted to last. Taking them up costs more
/// than an update by ids, and is wasted on an index that is rebuilt every frame or two.
const TRIAL: u8 = 2;

/// After the trial, each member is in one of the two lists.
#[derive(Clone, Debug)]
pub(super) struct Settled<K> {
    /// The index's epoch at the last update, and how many updates in a row have seen it.
    epoch: u64,
    seen: u8,
    /// The leaves of the first part that had an item in range, and the members among those.
    leaves: Vec<Leaf>,
    /// The members in later parts.
    loose: Vec<K>,
}

/// An item whose id is to be looked up.
#[derive(Clone, Copy)]
struct Offer {
    ring: u32,
    bit: u8,
    /// Whether it is in a later part, and has not been turned away.
    is_loose: bool,
}

/// Shared by all the sets that a thread updates, so that it stays in cache.
#[derive(Default)]
struct Scratch {
    /// By the low bits of its first slot, a leaf's position in the list. If another leaf has taken
    /// its entry, its items are looked up by id.
    table: Vec<u32>,
    /// The next list of leaves: one for each ring.
    leaves: Vec<Leaf>,
    /// Words whose bits are to be listed, each with the number of its ring, or its first slot.
    pending: Vec<(u32, u32)>,
    offers: Vec<Offer>,
}

thread_local!(static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) });

impl<K> Default for Settled<K> {
    fn default() -> Self {
        Self {
            epoch: 0,
            seen: 0,
            leaves: Vec::new(),
            loose: Vec::new(),
        }
    }
}

impl<K: Copy + Ord + Hash> Settled<K> {
    /// Starts to load the lists, for an update that will soon follow.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_run(&self.leaves, 0, self.leaves.len().min(64));
        prefetch_run(&self.loose, 0, self.loose.len().min(32));
    }

    /// Notes that the members have changed in some other way.
    #[inline]
    pub fn forget(&mut self) {
        self.seen = 0;
    }

    /// Brings `set` up to date with `rings`, or returns false to leave that to the caller.
    #[inline]
    pub fn update<T>(&mut self, set: &mut Tracked<K>, rings: &[Ring], tree: &Octree<K, T>) -> bool {
        if std::mem::replace(&mut self.epoch, tree.epoch()) != tree.epoch() {
            self.forget();
        }
        if self.seen < TRIAL {
            self.seen += 1;
            return false;
        }
        // An id with two items could stay through one that has no bit.
        let Some(end) = tree.end_of_distinct_ids() else {
            self.forget();
            return false;
        };
        let is_new = std::mem::replace(&mut self.seen, TRIAL + 1) == TRIAL;
        self.follow(set, rings, tree.ids(), end, is_new);
        true
    }

    /// The first part ends at the slot `end`. If `is_new`, the lists say nothing yet.
    fn follow(&mut self, set: &mut Tracked<K>, rings: &[Ring], ids: &[K], end: u32, is_new: bool) {
        let mut scratch = SCRATCH.take().unwrap_or_default();
        if is_new {
            self.leaves.clear();
        }
        let (offered, all) = scratch.compare(&mut self.leaves, rings, ids, end);
        let Scratch {
            leaves,
            pending,
            offers,
            ..
        } = &mut *scratch;
        // One list holds the ids in doubt, and then those on offer.
        let list = &mut self.loose;
        each_bit(&mut pending[offered..all], |first, bit| {
            list.push(ids[(first + bit) as usize])
        });
        let first_offer = list.len();
        offers.clear();
        each_bit(&mut pending[..offered], |ring, bit| {
            let slot = rings[ring as usize].first_slot + bit;
            list.push(ids[slot as usize]);
            offers.push(Offer {
                ring,
                bit: bit as u8,
                is_loose: slot >= end,
            });
        });

        let may_enter = |number: usize| {
            let offer = &mut offers[number];
            let outside = !rings[offer.ring as usize].inner & 1 << offer.bit;
            leaves[offer.ring as usize].bits &= !outside;
            offer.is_loose &= outside == 0;
            outside == 0
        };
        let (doubted, offered) = list.split_at(first_offer);
        let doubted = (!is_new).then_some(doubted);
        let all = Offers::entrants(offered.len());
        set.update(doubted, all, |number| offered[number], may_enter);

        let mut len = 0;
        for (position, offer) in (first_offer..).zip(&*offers) {
            list[len] = list[position];
            len += usize::from(offer.is_loose);
        }
        list.truncate(len);
        if is_new {
            list.shrink_to(2 * len + 16);
        }
        self.leaves.clear();
        self.leaves.extend_from_slice(&leaves[..rings.len()]);
        SCRATCH.set(Some(scratch));
    }
}

impl Scratch {
    /// Makes the next list of leaves, as if all the items that are to be looked up were members.
    /// Lists those as pending, and then the members that are out of range. Returns where each ends.
    fn compare<K>(
        &mut self,
        old: &mut Vec<Leaf>,
        rings: &[Ring],
        ids: &[K],
        end: u32,
    ) -> (usize, usize) {
        let size = (old.len() * 128).next_power_of_two().max(4096);
        let last = old.len();
        old.push(Leaf::NONE);
        grow(&mut self.table, size);
        grow(&mut self.leaves, rings.len());
        grow(&mut self.pending, rings.len() + old.len());
        let (table, pending, old) = (&mut self.table[..size], &mut self.pending[..], &mut old[..]);
        for (position, leaf) in (0..).zip(&*old) {
            table[leaf.first_slot as usize & (size - 1)] = position;
        }
        let mut count = 0;
        for ((number, ring), next) in (0..).zip(rings).zip(&mut self.leaves) {
            let first_slot = ring.first_slot;
            let leaf = &mut old[last.min(table[first_slot as usize & (size - 1)] as usize)];
            let is_known = leaf.first_slot == first_slot;
            let were = select_unpredictable(is_known, leaf.bits, 0);
            let stay = were & ring.outer;
            let bits = select_unpredictable(is_known, stay | ring.inner, ring.outer);
            let changed = first_slot + (were ^ bits).trailing_zeros();
            prefetch(ids, select_unpredictable(were != bits, changed, 0) as usize);
            leaf.bits ^= stay;
            *next = select_unpredictable(first_slot < end, Leaf { first_slot, bits }, Leaf::NONE);
            pending[count] = (number, bits ^ stay);
            count += usize::from(bits != stay);
        }
        let offered = count;
        for leaf in &*old {
            pending[count] = (leaf.first_slot, leaf.bits);
            count += usize::from(leaf.bits != 0);
        }
        (offered, count)
    }
}

/// Visits each bit of some words, none of which is zero, in one loop: a loop for each word would
/// end in a mispredicted branch.
#[inline(always)]
fn each_bit(words: &mut [(u32, u32)], mut visit: impl FnMut(u32, u32)) {
    let mut next = 0;
    while let Some((label, bits)) = words.get_mut(next) {
        visit(*label, bits.trailing_zeros());
        *bits &= *bits - 1;
        next += usize::from(*bits == 0);
    }
}
