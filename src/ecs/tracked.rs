//! A sorted set that is replaced each frame, and says what came and what went.

use std::cell::Cell;
use std::hash::Hash;
use std::hint::select_unpredictable;

use crate::memory::grow;
use crate::octree::hash_of;
use crate::prefetch::prefetch_run;

/// So many that members seldom share one, and so few that they stay in L1.
const FEWEST_BUCKETS: usize = 4096;

/// Most members stay from one frame to the next. They are recognised by a hash, so that only the
/// new ones need sorting.
#[derive(Clone, Debug)]
pub(super) struct Tracked<E> {
    pub current: Vec<E>,
    pub added: Vec<E>,
    pub removed: Vec<E>,
}

/// Shared by all the sets that a thread updates, so that it stays in cache.
#[derive(Default)]
struct Scratch {
    /// By hash, the position of the last member with that hash. Entries from other sets are left
    /// in, since each is checked against the member that it names.
    table: Vec<u32>,
    /// For each current member, the entry that it replaced there.
    hidden: Vec<u32>,
    /// For each current member, whether it stays. One more takes the writes for the unknown.
    stays: Vec<bool>,
    /// The offers that the table did not recognise.
    unknown: Vec<u32>,
}

#[inline(always)]
fn bucket(member: &impl Hash, table: &[u32]) -> usize {
    (hash_of(member) >> 32) as usize & (table.len() - 1)
}

impl Scratch {
    /// Marks the members that `offers` plainly name. Returns how many offers are left unknown.
    #[inline(never)]
    fn recognize<E: Copy + Eq + Hash>(
        &mut self,
        current: &[E],
        offers: impl ExactSizeIterator<Item = u32>,
        member: impl Fn(u32) -> E,
    ) -> usize {
        self.stays.clear();
        self.stays.resize(current.len() + 1, false);
        grow(&mut self.table, buckets(current.len()));
        grow(&mut self.hidden, current.len());
        grow(&mut self.unknown, offers.len());
        let (table, unknown) = (
            &mut self.table[..buckets(current.len())],
            &mut self.unknown[..],
        );
        let Some(last) = current.len().checked_sub(1) else {
            return unknown
                .iter_mut()
                .zip(offers)
                .map(|(entry, offer)| *entry = offer)
                .count();
        };
        for ((position, member), hidden) in (0..u32::MAX).zip(current).zip(&mut self.hidden) {
            *hidden = std::mem::replace(&mut table[bucket(member, table)], position);
        }
        let (stays, mut len) = (&mut self.stays[..=current.len()], 0);
        // With no branch on whether it is known, which would often be mispredicted.
        for offer in offers {
            let member = member(offer);
            let position = table[bucket(&member, table)] as usize;
            let position = select_unpredictable(position < last, position, last);
            let is_known = current[position] == member;
            stays[select_unpredictable(is_known, position, current.len())] = true;
            unknown[len] = offer;
            len += usize::from(!is_known);
        }
        len
    }

    /// The position of a member, even if others with its hash came after it.
    #[inline]
    fn find<E: Eq + Hash>(&self, current: &[E], member: &E) -> Option<usize> {
        let table = &self.table[..buckets(current.len())];
        let own = bucket(member, table);
        let (mut position, mut end) = (table[own] as usize, current.len());
        while position < end && bucket(&current[position], table) == own {
            if current[position] == *member {
                return Some(position);
            }
            (position, end) = (self.hidden[position] as usize, position);
        }
        None
    }
}

#[inline(always)]
fn buckets(members: usize) -> usize {
    (members * 4).next_power_of_two().max(FEWEST_BUCKETS)
}

thread_local!(static SCRATCH: Cell<Scratch> = Cell::default());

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
    /// Starts to load the members, for an update that will soon follow.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_run(&self.current, 0, self.current.len().min(512));
    }

    /// Replaces the members. Each of `offers` stands for its `member`, which stays if it is
    /// current, and is otherwise added if it `may_enter`. Repeats do no harm.
    #[inline]
    pub fn update(
        &mut self,
        offers: impl ExactSizeIterator<Item = u32>,
        member: impl Fn(u32) -> E + Copy,
        may_enter: impl Fn(u32) -> bool,
    ) {
        let (current, mut scratch) = (&self.current[..], SCRATCH.take());
        let unknown = scratch.recognize(current, offers, member);
        self.added.clear();
        for &offer in &scratch.unknown[..unknown] {
            match scratch.find(current, &member(offer)) {
                Some(position) => scratch.stays[position] = true,
                None if may_enter(offer) => self.added.push(member(offer)),
                None => (),
            }
        }
        self.drop_leavers(&scratch.stays[..current.len()]);
        SCRATCH.set(scratch);
        self.merge_added();
    }

    fn drop_leavers(&mut self, stays: &[bool]) {
        self.removed.clear();
        let (mut first, mut len) = (0usize, 0);
        // Runs of those that stay move as one.
        for run in stays.split(|stays| !stays).map(<[bool]>::len) {
            if let Some(gone) = first.checked_sub(1) {
                self.removed.push(self.current[gone]);
                self.current.copy_within(first..first + run, len);
            }
            (first, len) = (first + run + 1, len + run);
        }
        self.current.truncate(len);
    }

    fn merge_added(&mut self) {
        let Self { current, added, .. } = self;
        added.sort_unstable();
        added.dedup();
        // From the back, so that each member moves once.
        let mut end = current.len();
        current.extend_from_slice(added);
        for (earlier, new) in added.iter().enumerate().rev() {
            let start = current[..end].partition_point(|member| member < new);
            current.copy_within(start..end, start + earlier + 1);
            (current[start + earlier], end) = (*new, start);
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
