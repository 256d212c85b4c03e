//! The linear octree. It knows nothing of hecs.

mod aggregate;
mod blocks;
mod build;
mod cell;
mod check;
mod columns;
mod dead;
mod entry;
mod hit;
mod id_table;
mod item;
mod key_space;
mod layout;
mod node;
mod occupancy;
mod parts;
mod query;
mod seams;
mod walk;
mod wrap;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

pub use aggregate::PerCell;
use build::Scratch;
pub(crate) use build::{MakeItem, Source};
pub use cell::Cell;
pub use hit::Hit;
pub(crate) use id_table::{IdTable, hash_of};
#[cfg(feature = "portal")]
pub(crate) use item::COORDINATE_LIMIT;
pub use item::Item;
#[cfg(any(feature = "bsp", feature = "portal"))]
pub(crate) use item::is_placeable;
use layout::Layout;
use parts::Parts;
use query::KeptGroups;
pub use query::{
    Against, Along, And, ByDistance, Each, Filter, Fixed, Iter, KNearest, Neighborhoods, Neighbors,
    PairFilter, Pairs, ParPairs, PerItem, PerItemIter, Radius, Select, Selection, Targets,
    Unfiltered, Within,
};
#[cfg(feature = "portal")]
pub(crate) use query::{Children, Vectors};
pub(crate) use walk::region::{Ring, Rings};
use wrap::Wrap;

use crate::memory::bytes;
use crate::recycle::Recycler;
use crate::shape::Aabb;
use crate::simd::SimdLevel;

/// An index of points, balls and boxes, each with an id `K` and data `T`, sorted along a Z-order curve.
///
/// It has no world bounds and no cell size: each rebuild fits it to the items. Every query returns
/// what a brute-force loop would. For a hecs world, see [`WorldIndex`](crate::WorldIndex).
///
/// ```
/// use hecs_spatial::{Item, Octree};
///
/// let towns = [("Ash", [0.0, 0.0]), ("Elm", [3.0, 4.0]), ("Oak", [9.0, 9.0])];
/// let tree: Octree<&str> = towns.into_iter().map(|(name, at)| (name, Item::point(at))).collect();
///
/// let (town, distance) = tree.nearest([3.0, 3.0], f32::INFINITY).unwrap();
/// assert_eq!((town.id(), distance), ("Elm", 1.0));
/// ```
pub struct Octree<K, T = ()> {
    layout: Layout,
    ids: Vec<K>,
    data: Vec<T>,
    skipped: Vec<K>,
    /// Whether the items are known to be the entities of one world, each once.
    distinct_ids: bool,
    stamp: u64,
    /// What the next rebuild wraps around.
    next_wrap: Option<Wrap>,
    parts: Parts,
    scratch: Scratch<K, T>,
    // These two are boxed. With a lock in the tree itself, the compiler could not move the reads of
    // the columns' addresses out of a loop over hits.
    /// The memory of results that have been dropped.
    results: Box<Recycler>,
    kept_groups: Box<KeptGroups>,
}

impl<K, T> Octree<K, T> {
    /// An empty index.
    pub fn new() -> Self {
        Self {
            layout: Layout::new(SimdLevel::detect().0),
            ids: Vec::new(),
            data: Vec::new(),
            skipped: Vec::new(),
            distinct_ids: false,
            stamp: 0,
            next_wrap: None,
            parts: Parts::default(),
            scratch: Scratch::default(),
            results: Box::default(),
            kept_groups: Box::default(),
        }
    }

    /// The number of items, not counting those [skipped](Self::skipped).
    pub fn len(&self) -> usize {
        self.layout.len - self.layout.dead.count()
    }

    /// The bound on [`Hit::slot`]: the length for an array with a value for each item.
    ///
    /// After a rebuild it is [`len`](Self::len). Changes leave some slots unused for a while.
    pub fn slots(&self) -> usize {
        self.layout.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The smallest box around every item, unless there are none.
    pub fn bounds(&self) -> Option<Aabb> {
        self.root().map(|root| root.bounds())
    }

    /// The cell that holds every item, unless there are none.
    pub fn root(&self) -> Option<Cell<'_, K, T>> {
        Cell::root(self)
    }

    /// The ids, sorted, of the items that could not be placed: those with a NaN or a negative
    /// radius, and points beyond ±1e18.
    ///
    /// An id stays listed until a rebuild, or until it is given again or removed.
    pub fn skipped(&self) -> &[K] {
        &self.skipped
    }

    /// The bytes of heap in use, with the buffers kept for the next rebuild and the next pass.
    pub fn heap_size(&self) -> usize {
        let columns = bytes(&self.ids) + bytes(&self.data) + bytes(&self.skipped);
        let boxes = size_of::<Recycler>() + size_of::<KeptGroups>();
        let passes = boxes + self.results.heap_size() + self.kept_groups.heap_size();
        self.layout.heap_size()
            + columns
            + self.parts.heap_size()
            + self.scratch.heap_size()
            + passes
    }

    /// Frees all memory that queries do not need. Call it on scenery that is built once, or after
    /// a spike in population. The next rebuild allocates again.
    pub fn shrink_to_fit(&mut self) {
        self.layout.shrink_to_fit();
        self.ids.shrink_to_fit();
        self.data.shrink_to_fit();
        self.skipped.shrink_to_fit();
        self.parts = self.parts.clone();
        self.scratch = Scratch::default();
        *self.results = Recycler::default();
        *self.kept_groups = KeptGroups::default();
    }

    /// Uses a lower vector level than the best, to test or time it. Results do not change.
    pub fn set_simd_level(&mut self, level: SimdLevel) {
        self.layout.level = level.0;
    }

    /// Differs between any two rebuilds or changes, of this index or another.
    pub(crate) fn stamp(&self) -> u64 {
        self.stamp
    }

    /// Marks whatever was derived from the last contents as out of date.
    fn invalidate(&mut self) {
        static STAMPS: AtomicU64 = AtomicU64::new(1);
        self.stamp = STAMPS.fetch_add(1, Ordering::Relaxed);
    }
}

impl<K, T> Default for Octree<K, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Clone, T: Clone> Clone for Octree<K, T> {
    fn clone(&self) -> Self {
        Self {
            layout: self.layout.clone(),
            ids: self.ids.clone(),
            data: self.data.clone(),
            skipped: self.skipped.clone(),
            distinct_ids: self.distinct_ids,
            stamp: self.stamp(),
            next_wrap: self.next_wrap,
            parts: self.parts.clone(),
            ..Self::new()
        }
    }
}

impl<K, T> fmt::Debug for Octree<K, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Octree")
            .field("len", &self.len())
            .field("skipped", &self.skipped.len())
            .field("bounds", &self.bounds())
            .finish_non_exhaustive()
    }
}

impl<K: Copy + Ord + Send + Sync, T: Copy + Send + Sync> FromIterator<(K, Item<T>)>
    for Octree<K, T>
{
    fn from_iter<I: IntoIterator<Item = (K, Item<T>)>>(items: I) -> Self {
        let mut tree = Self::new();
        tree.rebuild_from(items);
        // A collected tree is usually scenery, and is never built again.
        tree.shrink_to_fit();
        tree
    }
}
