//! A sorted set that is replaced each frame, and says what came and what went.

use std::cell::Cell;
use std::hash::Hash;
use std::hint::select_unpredictable;

use crate::memory::grow;
use crate::octree::hash_of;
use crate::prefetch::{prefetch, prefetch_run};

/// So many that members seldom share one, and so few that they stay in L1.
const FEWEST_BUCKETS: usize = 4096;
/// The flags that are read as one word.
const WORD: usize = size_of::<u64>();

/// Most members stay from one frame to the next. They are recognised by a hash, so that only the
/// new ones need sorting.
#[derive(Clone, Debug)]
pub(super) struct Tracked<E> {
    pub current: Vec<E>,
    pub added: Vec<E>,
    pub removed: Vec<E>,
}

/// How many are offered, and how many of those, at the start, could be added.
#[derive(Clone, Copy)]
pub(super) struct Offers {
    pub all: usize,
    pub entrants: usize,
}

impl Offers {
    #[inline]
    pub fn entrants(all: usize) -> Self {
        Self { all, entrants: all }
    }
}

/// Shared by all the sets that a thread updates, so that it stays in cache.
#[derive(Default)]
struct Scratch {
    /// By hash, `base` plus the position of the last member with that hash.
    table: Vec<u32>,
    /// It grows from one set to the next, so the table need not be cleared.
    base: u32,
    /// The next `base`.
    top: u32,
    /// For each member, the entry that it replaced there.
    hidden: Vec<u32>,
    /// For each member, 1 until it is offered. One more takes the writes for the unknown.
    missing: Vec<u8>,
    /// The offers that the table did not recognise.
    unknown: Vec<u32>,
    /// The positions at which the sorted list is to change.
    edits: Vec<usize>,
}

thread_local!(static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) });

#[inline(always)]
fn bucket(member: &impl Hash, table: &[u32]) -> usize {
    (hash_of(member) >> 32) as usize & (table.len() - 1)
}

#[inline(always)]
fn buckets(members: usize) -> usize {
    (members * 4).next_power_of_two().max(FEWEST_BUCKETS)
}

impl Scratch {
    /// Lists as `edits` the positions of the `members` that no offer names, and as `added` the
    /// others that are offered and `may_enter`. Of equal members, only the last counts as named.
    #[inline]
    fn compare<E: Copy + Eq + Hash>(
        &mut self,
        members: &[E],
        offers: Offers,
        member: impl Fn(usize) -> E + Copy,
        mut may_enter: impl FnMut(usize) -> bool,
        added: &mut Vec<E>,
    ) {
        let unknown = self.recognize(members, offers, member);
        added.clear();
        for offer in self.unknown[..unknown].iter().map(|&offer| offer as usize) {
            match self.find(members, &member(offer)) {
                Some(position) => self.missing[position] = 0,
                None if offer < offers.entrants && may_enter(offer) => added.push(member(offer)),
                None => (),
            }
        }
        self.edits.clear();
        self.missing[members.len()..][..WORD].fill(0);
        let words = &self.missing.as_chunks().0[..members.len().div_ceil(WORD)];
        for (number, &word) in words.iter().enumerate() {
            let mut flags = u64::from_le_bytes(word);
            while flags != 0 {
                self.edits
                    .push(number * WORD + flags.trailing_zeros() as usize / 8);
                flags &= flags - 1;
            }
        }
    }

    /// Marks the members that `offers` plainly name. Returns how many offers are left unknown.
    #[inline(never)]
    fn recognize<E: Copy + Eq + Hash>(
        &mut self,
        members: &[E],
        offers: Offers,
        member: impl Fn(usize) -> E,
    ) -> usize {
        let Offers {
            all: offers,
            entrants,
        } = offers;
        grow(&mut self.missing, members.len() + WORD);
        grow(&mut self.table, buckets(members.len()));
        grow(&mut self.hidden, members.len());
        grow(&mut self.unknown, offers);
        if self.top == 0 || self.top.checked_add(members.len() as u32).is_none() {
            self.table.fill(0);
            self.top = 1;
        }
        (self.base, self.top) = (self.top, self.top + members.len() as u32);
        let (table, base) = (&mut self.table[..buckets(members.len())], self.base);
        let (missing, unknown) = (
            &mut self.missing[..=members.len()],
            &mut self.unknown[..offers],
        );
        let Some(last) = members.len().checked_sub(1) else {
            (0..).zip(unknown).for_each(|(offer, entry)| *entry = offer);
            return offers;
        };
        missing.fill(1);
        for ((entry, member), hidden) in (base..self.top).zip(members).zip(&mut self.hidden) {
            *hidden = std::mem::replace(&mut table[bucket(member, table)], entry);
        }
        let mut len = 0;
        // With no branch on whether it is known, which would often be mispredicted.
        // One that cannot be added matters only if another member hides it, so if its entry is in use.
        for (some, least) in [(0..entrants, 0), (entrants..offers, base)] {
            for offer in some {
                let member = member(offer);
                let entry = table[bucket(&member, table)];
                let position =
                    select_unpredictable(entry < base, last, entry.wrapping_sub(base) as usize);
                let is_known = members[position] == member;
                missing[select_unpredictable(is_known, position, members.len())] = 0;
                unknown[len] = offer as u32;
                len += usize::from(!is_known & (entry >= least));
            }
        }
        len
    }

    /// The last position of a member, even if others with its hash came after it.
    #[inline]
    fn find<E: Eq + Hash>(&self, members: &[E], member: &E) -> Option<usize> {
        let table = &self.table[..buckets(members.len())];
        let mut entry = table[bucket(member, table)];
        loop {
            let position = entry.checked_sub(self.base)? as usize;
            if members[position] == *member {
                return Some(position);
            }
            entry = self.hidden[position];
        }
    }
}

impl<E> Default for Tracked<E> {
    fn default() -> Self {
        Self {
            current: Vec::new(),
            added: Vec::new(),
            removed: Vec::new(),
        }
    }
}

impl<E: Copy + Ord + Hash> Tracked<E> {
    /// Starts to load the lists, for an update that will soon follow.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_run(&self.current, 0, self.current.len().min(512));
        prefetch(&self.added, 0);
        prefetch(&self.removed, 0);
    }

    /// Replaces the members. Each offer's number stands for its `member`, which stays if it
    /// is current, and is otherwise added if it `may_enter`. Repeats do no harm.
    ///
    /// With a list of `doubted` members, all the others stay, and may not be offered.
    #[inline]
    pub fn update(
        &mut self,
        doubted: Option<&[E]>,
        offers: Offers,
        member: impl Fn(usize) -> E + Copy,
        may_enter: impl FnMut(usize) -> bool,
    ) {
        let mut scratch = SCRATCH.take().unwrap_or_default();
        let members = doubted.unwrap_or(&self.current);
        scratch.compare(members, offers, member, may_enter, &mut self.added);
        self.removed.clear();
        (self.removed).extend(scratch.edits.iter().map(|&position| members[position]));
        if doubted.is_some() {
            let is_missing = |position| scratch.missing[position] != 0;
            (self.removed).retain(|gone| scratch.find(members, gone).is_some_and(is_missing));
            self.removed.sort_unstable();
            self.removed.dedup();
            scratch.edits.clear();
            scratch
                .edits
                .extend(positions(&self.current, &self.removed));
        }
        self.added.sort_unstable();
        self.added.dedup();
        scratch.edits.extend(positions(&self.current, &self.added));
        self.edit(&scratch.edits);
        SCRATCH.set(Some(scratch));
    }

    /// Brings the sorted list up to date, given the positions there of the removed and the added.
    fn edit(&mut self, edits: &[usize]) {
        let (current, (gaps, places)) = (&mut self.current, edits.split_at(self.removed.len()));
        for (earlier, &gap) in gaps.iter().enumerate() {
            let end = gaps.get(earlier + 1).map_or(current.len(), |&next| next);
            current.copy_within(gap + 1..end, gap - earlier);
        }
        let mut end = current.len() - gaps.len();
        current.truncate(end);
        current.extend_from_slice(&self.added);
        // From the back, so that each member moves once.
        for (earlier, (&new, &place)) in self.added.iter().zip(places).enumerate().rev() {
            let start = place - gaps.partition_point(|&gap| gap < place);
            current.copy_within(start..end, start + earlier + 1);
            (current[start + earlier], end) = (new, start);
        }
    }

    /// Replaces the members, with no events.
    pub fn restore(&mut self, members: impl IntoIterator<Item = E>) {
        *self = Self::default();
        self.current.extend(members);
        self.current.sort_unstable();
        self.current.dedup();
    }
}

/// Where each of `some` is in a sorted list, or would go.
#[inline]
fn positions<E: Ord>(sorted: &[E], some: &[E]) -> impl Iterator<Item = usize> {
    (some.iter()).map(|one| sorted.partition_point(|member| member < one))
}
