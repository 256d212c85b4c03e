//! A sorted set that is replaced each frame, and says what came and what went.

use std::cell::Cell;
use std::hash::Hash;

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
    /// For each current member, whether it stays.
    stays: Vec<bool>,
    /// The offers that the table did not recognise.
    unknown: Vec<u32>,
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
        member: impl Fn(u32) -> E,
        may_enter: impl Fn(u32) -> bool,
    ) {
        let (current, mut scratch) = (&self.current[..], SCRATCH.take());
        let buckets = (current.len() * 8).next_power_of_two().max(FEWEST_BUCKETS);
        let bucket = |member: &E| (hash_of(member) >> 32) as usize & (buckets - 1);
        grow(&mut scratch.table, buckets);
        grow(&mut scratch.unknown, offers.len());
        scratch.stays.clear();
        scratch.stays.resize(current.len(), false);
        let (table, unknown) = (&mut scratch.table[..buckets], &mut scratch.unknown[..]);
        let stays = &mut scratch.stays[..current.len()];
        for (position, member) in (0..u32::MAX).zip(current) {
            table[bucket(member)] = position;
        }

        // With no branch on whether it is known, which would often be mispredicted.
        let (last, mut len) = (current.len().saturating_sub(1), 0);
        let named = |member: &E| last.min(table[bucket(member)] as usize);
        for offer in offers {
            let member = member(offer);
            let position = named(&member);
            let is_known = current.get(position).is_some_and(|&named| named == member);
            if let Some(stays) = stays.get_mut(position) {
                *stays |= is_known;
            }
            unknown[len] = offer;
            len += usize::from(!is_known);
        }

        self.added.clear();
        for &offer in &unknown[..len] {
            let member = member(offer);
            let may_be_hidden = current
                .get(named(&member))
                .is_some_and(|named| bucket(named) == bucket(&member));
            if may_be_hidden && let Ok(position) = current.binary_search(&member) {
                stays[position] = true;
            } else if may_enter(offer) {
                self.added.push(member);
            }
        }
        self.drop_leavers(stays);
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
