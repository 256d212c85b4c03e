//! Keeps a changing tree to a few parts, each smaller than the one before it.
//!
//! New items are built together with the last parts, as far back as those are not much larger. So
//! an item is built again only a few times, a query enters only a few parts, and dead slots are
//! never more than a share of the live ones.

use std::ops::Range;

use glam::Vec3A;

use super::MOST_SERIAL;
use super::gather::Chunk;
use super::nodes::{Child, Nodes, Prefix};
use crate::memory::resize;
use crate::octree::blocks::Items;
use crate::octree::columns::InUse;
use crate::octree::entry::KeyMark;
use crate::octree::node::{FANOUT, LEAF, NONE};
use crate::octree::parts::Part;
use crate::octree::{Item, Octree};
use crate::shape::Aabb;

/// Everything is built again before the first part is less than this many times the rest.
const FIRST_RATIO: usize = 9;
/// A change is large if the first part is at most this many times its size.
const LARGE_CHANGE: usize = 256;
/// A part is merged with what comes after it, unless it is more than this many times as large: for
/// the first part, and for the others. Small changes can afford to keep the parts few and small.
const RATIOS_IF_SMALL: [usize; 2] = [24, 16];
const RATIOS_IF_LARGE: [usize; 2] = [FIRST_RATIO, 2];
/// A part is built again when more than one of this many slots is dead.
const DEAD_SHARE: usize = 4;

impl Part {
    fn is_too_dead(&self) -> bool {
        self.live() == 0 || (!self.is_tail && self.dead * DEAD_SHARE > self.slots.len())
    }
}

/// How many parts to keep when `given` items come in, and how many items the next one then has.
fn plan(parts: &[Part], given: usize) -> (usize, usize) {
    let first = parts.first().map_or(0, Part::live);
    let rest = given + parts.iter().skip(1).map(Part::live).sum::<usize>();
    if first / FIRST_RATIO < rest {
        return (0, first + rest);
    }
    let ratios = if first / LARGE_CHANGE < given {
        RATIOS_IF_LARGE
    } else {
        RATIOS_IF_SMALL
    };
    let must_go = |part: &Part| part.is_tail || part.is_too_dead();
    let most_kept = parts.iter().position(must_go).unwrap_or(parts.len());
    let (mut kept, mut len) = (parts.len(), given);
    while let Some(last) = parts[..kept].last() {
        if kept <= most_kept && last.live() / ratios[usize::from(kept > 1)] > len.max(LEAF) {
            break;
        }
        (kept, len) = (kept - 1, len + last.live());
    }
    (kept, len)
}

impl<K: Copy + Ord + Send + Sync, T: Copy + Send + Sync> Octree<K, T> {
    /// Builds the gathered items, which may be none, together with the last few parts.
    pub(super) fn merge(&mut self) {
        let (parts, chunks) = (&self.parts.list, self.scratch.chunks.as_mut());
        let (kept, len) = plan(parts, chunks.iter().map(|chunk| chunk.items.len()).sum());
        let end = self.layout.len as u32;
        let slots = parts.get(kept).map_or(end, |part| part.slots.start)..end;
        if kept > 0 {
            self.ready_occupancy();
            for Chunk { items, .. } in self.scratch.chunks.as_mut() {
                let rows = (0..items.len()).map(|row| (items.center(row), items.extent(row)));
                self.layout.changed.add(rows);
            }
        }
        let parallel = len > MOST_SERIAL;
        self.gather_slots(slots, parallel);
        self.keep_parts(kept);
        self.build(parallel);
        self.add_root();
        if kept > 0 {
            self.ready_chunks();
        }
    }

    /// Adds the live items of some slots to those gathered.
    fn gather_slots(&mut self, slots: Range<u32>, parallel: bool) {
        let (layout, chunks) = (&self.layout, &mut self.scratch.chunks);
        let (source, len) = ((slots, &layout.dead), layout.len);
        let (ids, data) = (&self.ids[..len], &self.data[..len]);
        let with_id = move |slot: usize, item: Item| (ids[slot], item.data(data[slot]));
        if layout.columns.in_use() == InUse::default() {
            // Plain points get a loop of their own, with no tests for the optional columns.
            let [x, y, z] = layout.columns.lower.each_ref().map(|column| &column[..len]);
            let point = move |slot| with_id(slot, Item::point([x[slot], y[slot], z[slot]]));
            chunks.gather_slots(
                source,
                parallel,
                #[inline(always)]
                move |slot| point(slot as usize),
            );
        } else {
            let items = Items::<true>::new(layout, Some(u32::MAX));
            chunks.gather_slots(
                source,
                parallel,
                #[inline(always)]
                move |slot| with_id(slot as usize, items.item(slot)),
            );
        }
    }

    /// Takes the memory for merging everything, in step with the changes. In an index that has
    /// given it back, page faults would otherwise double the time of that one call.
    fn ready_chunks(&mut self) {
        let (first, total) = (self.parts.list[0].slots.len(), self.layout.len);
        let len = total.min((total - first).saturating_mul(2 * FIRST_RATIO));
        let item = Items::<true>::new(&self.layout, Some(u32::MAX)).item(0);
        (self.scratch.chunks).prepare(len, total, (self.ids[0], item.data(self.data[0])));
    }

    /// Readies the grid of changed items for some more.
    fn ready_occupancy(&mut self) {
        let Some((first, later)) = self.parts.list.split_first() else {
            return;
        };
        let layout = &mut self.layout;
        let epoch = self.parts.epoch;
        if layout
            .changed
            .is_stale(epoch, later.iter().map(Part::live).sum())
        {
            layout.changed.reset(epoch, &layout.nodes, first.root);
            let slots = layout.dead.live_in(first.slots.end..layout.len as u32);
            (layout.changed).add(slots.map(|slot| center_and_size(layout.columns.bounds(slot))));
        }
    }

    /// Merges, if removals have left some part with too many dead slots.
    pub(super) fn reclaim(&mut self) {
        // An empty tail does no harm, unless it is all that there is.
        let is_due = |part: &Part| part.is_too_dead() && !part.is_tail;
        if self.parts.list.iter().any(is_due) || self.is_empty() {
            self.scratch.chunks.clear();
            self.merge();
        }
    }

    /// Adds an item that can be placed to the tail.
    pub(super) fn push(&mut self, id: K, item: Item<T>) {
        let tail = |tree: &Self| {
            tree.parts
                .list
                .last()
                .filter(|part| part.is_tail)
                .map(|part| part.slots.len())
        };
        if tail(self) == Some(LEAF) {
            self.scratch.chunks.clear();
            self.merge();
        }
        let (slot, item) = (self.layout.len, self.bring_in(item));
        super::gather::check_count(slot + 1);
        self.ready_occupancy();
        self.layout
            .changed
            .add([center_and_size(item.bounds())].into_iter());
        self.layout.columns.push(slot, &item);
        resize(&mut self.ids, slot + 1, || id);
        resize(&mut self.data, slot + 1, || item.data);
        if tail(self).is_none() {
            return self.start_tail(&item);
        }
        let layout = &mut self.layout;
        let tail = self.parts.list.last_mut().expect("there is a tail");
        for node in &mut layout.nodes[tail.root as usize..] {
            node.extend_last(item.bounds(), item.layers);
        }
        tail.slots.end += 1;
        layout.len += 1;
        layout.dead.cover(layout.len);
    }

    /// Makes a tail of the item in the slot after the last.
    fn start_tail(&mut self, item: &Item<T>) {
        self.keep_parts(self.parts.list.len());
        let (layout, bounds) = (&mut self.layout, item.bounds());
        let (mark, start) = (layout.keys.mark(), layout.len as u32);
        let leaf = Child {
            min: Vec3A::from(bounds.min) + 0.0,
            max: Vec3A::from(bounds.max) + 0.0,
            layers: item.layers,
            node: NONE,
            first_key: 0,
            start,
            end: start + 1,
        };
        let node = Nodes::new(&mut layout.nodes, &mut layout.keys).close(
            &[leaf],
            Prefix::UNSEARCHED,
            NONE,
        );
        layout
            .keys
            .finish(mark, [(node.node, f32::INFINITY)].into_iter());
        self.add_part(1, mark, true);
        self.add_root();
    }

    /// Drops all but the first `count` parts, and the root over them.
    pub(super) fn keep_parts(&mut self, count: usize) {
        let (layout, parts) = (&mut self.layout, &self.parts.list);
        let mut mark = layout.keys.mark();
        if let Some(first_dropped) = parts.get(count) {
            (mark, layout.len) = (first_dropped.mark, first_dropped.slots.start as usize);
            layout.dead.truncate(layout.len);
        } else if parts.len() > 1 {
            mark.nodes -= 1;
        }
        layout.nodes.truncate(mark.nodes);
        layout.keys.truncate(mark);
        if let Some(only) = parts.first().filter(|_| count == 1) {
            layout.nodes[only.root as usize].parent = NONE;
            layout.keys.covers[only.root as usize].parent = NONE;
        }
        self.parts.truncate(count);
    }

    /// Makes a part of the next `len` slots, and of the nodes from `mark` on.
    pub(super) fn add_part(&mut self, len: usize, mark: KeyMark, is_tail: bool) {
        let layout = &mut self.layout;
        let start = layout.len as u32;
        layout.len += len;
        layout.dead.cover(layout.len);
        self.parts.push(Part {
            slots: start..layout.len as u32,
            dead: 0,
            root: layout.nodes.len() as u32 - 1,
            mark,
            is_tail,
        });
    }

    /// Puts a root over the parts, if there are several. They shrink so fast that one node will do.
    fn add_root(&mut self) {
        let (layout, parts) = (&mut self.layout, &self.parts.list);
        if parts.len() > 1 {
            let mut children = [Child::default(); FANOUT];
            for (child, part) in children.iter_mut().zip(parts) {
                *child = Child::of_node(&layout.nodes, part.root);
            }
            let nodes = Nodes::new(&mut layout.nodes, &mut layout.keys);
            nodes.close(&children[..parts.len()], Prefix::UNSEARCHED, NONE);
        }
    }
}

#[inline(always)]
fn center_and_size(bounds: Aabb) -> (Vec3A, Vec3A) {
    (bounds.center().into(), bounds.size().into())
}
