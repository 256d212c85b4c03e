//! The entities that are in no sector, found once for each rebuild of the index.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use crate::{Aabb, Hit, Item, Octree, Region};

/// Fewer queries than this are not worth the thread pool.
const PARALLEL_BOXES: usize = 256;

#[derive(Default)]
pub(super) struct Strays {
    /// The same space as the sectors fill, in as few boxes as merging finds.
    cover: Vec<Aabb>,
    /// For each slot. Threads set these at once, which bits would make slow.
    covered: Vec<AtomicBool>,
    slots: Octree<u32>,
}

impl Strays {
    pub fn set_sectors(&mut self, boxes: impl Iterator<Item = Aabb>) {
        self.cover.clear();
        self.cover.extend(boxes);
        for axis in 0..3 {
            let [u, v] = [(axis + 1) % 3, (axis + 2) % 3];
            let section =
                |it: &Aabb| [it.min[u], it.max[u], it.min[v], it.max[v]].map(f32::to_bits);
            (self.cover).sort_unstable_by(|a, b| {
                section(a)
                    .cmp(&section(b))
                    .then(a.min[axis].total_cmp(&b.min[axis]))
            });
            self.cover.dedup_by(|next, kept| {
                let continues = section(next) == section(kept) && next.min[axis] <= kept.max[axis];
                if continues {
                    *kept = kept.union(*next);
                }
                continues
            });
        }
    }

    pub fn find<K: Send + Sync, T: Send + Sync>(&mut self, index: &Octree<K, T>) {
        self.covered.clear();
        self.covered.resize_with(index.len(), AtomicBool::default);
        let covered = &self.covered[..];
        let mark = |bounds: &Aabb| {
            index
                .within(bounds)
                .for_each(|hit| covered[hit.slot()].store(true, Relaxed))
        };
        if self.cover.len() < PARALLEL_BOXES {
            self.cover.iter().for_each(mark);
        } else {
            self.cover.par_iter().for_each(mark);
        }
        // Most runs have no stray, and a test without branches finds that out a vector at a time.
        let runs = (0..)
            .step_by(256)
            .zip(self.covered.chunks_mut(256))
            .filter_map(|(first, run)| {
                let all_covered = run
                    .iter_mut()
                    .fold(true, |all, covered| all & *covered.get_mut());
                (!all_covered).then_some((first..).zip(run))
            });
        self.slots.rebuild_from(
            runs.flatten()
                .filter(|(_, covered)| !covered.load(Relaxed))
                .map(|(slot, _)| {
                    let bounds = Hit::new(index, slot).bounds();
                    (slot, Item::aabb(bounds.min, bounds.max))
                }),
        );
    }

    /// Their slots.
    #[inline]
    pub fn within(&self, region: impl Region) -> impl Iterator<Item = u32> {
        self.slots.within(region).map(|stray| stray.id())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }
}

impl Clone for Strays {
    fn clone(&self) -> Self {
        Self {
            cover: self.cover.clone(),
            covered: Vec::new(),
            slots: self.slots.clone(),
        }
    }
}
