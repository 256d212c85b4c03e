//! Which entities are in a sector, asked of the index when a beam first enters it.

use std::sync::{Mutex, OnceLock};

use fearless_simd::{Simd, dispatch};
use smallvec::SmallVec;

use super::Scene;
use super::block::Block;
use super::trace::{Room, Trace};
use crate::simd::LANES;
use crate::{Hit, Region};

/// A sector with about this many entities keeps no list. Each eye or light searches its own part of it.
const CROWDED: usize = 1024;
/// Next to more boxes than this, it is cheaper to treat every entity as shared.
const MAX_NEIGHBORS: usize = 32;

/// One sector's entities, until the next rebuild.
#[derive(Debug, Default)]
pub(super) struct Occupants {
    blocks: OnceLock<Vec<Block>>,
    /// The memory of the last list.
    spare: Mutex<Vec<Block>>,
}

impl Occupants {
    pub fn forget(&mut self) {
        if let Some(blocks) = self.blocks.take() {
            self.spare = Mutex::new(blocks);
        }
    }
}

impl Clone for Occupants {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<'a, K, T> Scene<'a, K, T> {
    /// The entities that touch a sector, unless it is crowded.
    #[inline]
    pub(super) fn occupants(&self, sector: u32) -> Option<&'a [Block]> {
        let blocks = self.level.sectors[sector as usize]
            .occupants
            .blocks
            .get_or_init(|| self.gather(sector));
        (blocks.len() < CROWDED / LANES).then_some(blocks)
    }

    fn gather(&self, id: u32) -> Vec<Block> {
        let sector = &self.level.sectors[id as usize];
        let spare = sector.occupants.spare.lock();
        let mut blocks = spare.map_or(Vec::new(), |mut spare| std::mem::take(&mut *spare));
        blocks.clear();
        let mut slots = SmallVec::<[u32; 256]>::new();
        for bounds in &sector.boxes {
            slots.extend(
                self.index
                    .within(bounds)
                    .take(CROWDED)
                    .map(|hit| hit.slot() as u32),
            );
        }
        if sector.boxes.len() > 1 {
            slots.sort_unstable();
            slots.dedup();
        }
        Block::append(&mut blocks, self.index, &slots);
        dispatch!(self.index.simd_level(), simd => self.mark_shared(simd, id, &mut blocks));
        blocks
    }

    #[inline(always)]
    fn mark_shared<S: Simd>(&self, simd: S, sector: u32, blocks: &mut [Block]) {
        let others = self
            .level
            .boxes
            .within(Block::bounds(simd, blocks))
            .filter(|hit| hit.id() != sector);
        let others: SmallVec<[_; MAX_NEIGHBORS]> =
            others.take(MAX_NEIGHBORS).map(|hit| hit.bounds()).collect();
        if others.len() < MAX_NEIGHBORS {
            for block in blocks {
                block.share(simd, &others);
            }
        }
    }

    /// Appends those of a crowded room's entities that its beams, all within `reach`, may touch.
    pub(super) fn search_room(
        &self,
        trace: &Trace,
        room: &Room,
        reach: impl Region,
        blocks: &mut Vec<Block>,
    ) {
        let boxes = &self.level.sectors[room.sector as usize].boxes;
        let is_inside =
            |hit: &Hit<K, T>| boxes.iter().any(|bounds| bounds.intersects(&hit.bounds()));
        if trace.beams_in(room).any(|beam| beam.parent.is_none()) {
            Block::collect(
                blocks,
                self.index,
                self.index
                    .within(reach)
                    .filter(is_inside)
                    .map(|hit| hit.slot() as u32),
            );
        } else {
            Block::collect(
                blocks,
                self.index,
                self.index
                    .within(trace.bounds(room))
                    .filter(is_inside)
                    .map(|hit| hit.slot() as u32),
            );
        }
    }
}
