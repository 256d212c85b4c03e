//! A sorted set that is replaced each frame, and says what came and what went.

use std::cell::Cell;
use std::hash::Hash;

use crate::memory::grow;
use crate::octree::hash_of;

/// So many that members seldom share one, and so few that they stay in L1.
const FEWEST_BUCKETS: usize = 4096;

#[inline(always)]
fn bucket(member: &impl Hash, buckets: usize) -> usize {
    (hash_of(member) >> 32) as usize & (buckets - 1)
}

/// Most members stay from one frame to the next. They are recognised by a hash, so that only the
/// new ones need sorting.
#[derive(Clone, Debug)]
pub(super) struct Tracked<E> {
    pub current: Vec<E>,
    pub added: Vec<E>,
    pub removed: Vec<E>,
}

/// The next contents of a set, as they are found.
pub(super) struct Next<'a, E> {
    current: &'a [E],
    added: &'a mut Vec<E>,
    table: &'a [u32],
    stays: &'a mut [bool],
}

/// Shared by all the sets that a thread updates, so that it stays in cache.
#[derive(Default)]
struct Scratch {
    /// By hash, the position of the last member with that hash. Entries from other sets are left
    /// in, since each is checked against the member that it names.
    table: Vec<u32>,
    /// For each current member, whether it stays.
    stays: Vec<bool>,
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
    /// Replaces the members with those that `find` keeps or adds.
    #[inline]
    pub fn update(&mut self, find: impl FnOnce(&mut Next<'_, E>)) {
        let Self {
            current,
            added,
            removed,
        } = self;
        let mut scratch = SCRATCH.take();
        let buckets = (current.len() * 4).next_power_of_two().max(FEWEST_BUCKETS);
        grow(&mut scratch.table, buckets);
        let (table, stays) = (&mut scratch.table[..buckets], &mut scratch.stays);
        for (position, member) in (0..).zip(&*current) {
            table[bucket(member, buckets)] = position;
        }
        stays.clear();
        stays.resize(current.len(), false);
        added.clear();
        find(&mut Next {
            current,
            added,
            table,
            stays,
        });

        removed.clear();
        let (mut first, mut len) = (0usize, 0);
        // Runs of those that stay move as one.
        for run in stays.split(|stays| !stays).map(<[bool]>::len) {
            if let Some(gone) = first.checked_sub(1) {
                removed.push(current[gone]);
                current.copy_within(first..first + run, len);
            }
            (first, len) = (first + run + 1, len + run);
        }
        current.truncate(len);
        SCRATCH.set(scratch);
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

impl<E: Copy + Ord + Hash> Next<'_, E> {
    #[inline(always)]
    fn position(&self, member: &E) -> Option<usize> {
        let own = bucket(member, self.table.len());
        let position = self.table[own] as usize;
        let named = self.current.get(position)?;
        if named == member {
            Some(position)
        } else if bucket(named, self.table.len()) == own {
            self.current.binary_search(member).ok()
        } else {
            None
        }
    }

    #[inline]
    pub fn was_member(&self, member: E) -> bool {
        self.position(&member).is_some()
    }

    /// Keeps a current member. Any other is added if it `may_enter`. Repeats do no harm.
    #[inline(always)]
    pub fn offer(&mut self, member: E, may_enter: impl FnOnce() -> bool) {
        match self.position(&member) {
            Some(at) => self.stays[at] = true,
            None if may_enter() => self.added.push(member),
            None => (),
        }
    }
}
