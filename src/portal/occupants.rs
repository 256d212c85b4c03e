//! The entities that the beams of an eye or a light touch, room by room.
//!
//! Nothing is kept from one search to the next, and nothing is copied: the tests read the index's
//! own columns. So a rebuild leaves nothing to bring up to date.

use std::ops::Range;

use fearless_simd::{f32x16, mask32x16, prelude::*};
use glam::Vec3;

use super::reach::{Reach, in_front, wholly_in_front};
use super::sector::{Sector, Sectors};
use super::slots::{Block, SlotSet, narrow};
use super::space::Piece;
use super::trace::{Room, Trace};
use crate::octree::Vectors;
use crate::shape::Boxes;
use crate::simd::{LANES, append, bits, dispatch, ones};
use crate::{Aabb, Region};

/// The rooms that share a walk down the index.
const BATCH: usize = 8;
/// A room is crowded if the leaves that its beams touch fill more blocks than this.
const CROWDED: usize = 96;
/// A room that would take more tests of a block against a beam than this uses its coarse beams.
pub(super) const MAX_TESTS: usize = 256;
/// A sector of more boxes than this is tested only against those near its beams.
const FEW_BOXES: usize = 4;

/// Some leaves of one node, with a bit for each.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leaves {
    pub node: u32,
    pub lanes: u32,
}

/// Where the entities of one room are, as positions in a [`Search`].
#[derive(Clone, Debug)]
pub(super) struct Occupants {
    /// Around them all.
    pub leaves: Range<usize>,
    /// The entities themselves, unless the room is crowded.
    pub blocks: Option<Range<usize>>,
    /// How many blocks its leaves fill.
    pub size: usize,
}

/// The results of a search, and its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Search {
    pub found: SlotSet,
    pub rooms: Vec<Occupants>,
    pub leaves: Vec<Leaves>,
    pub blocks: Vec<Block>,
    nodes: Vec<u32>,
    /// The nodes with leaves that a batch of rooms touches, and those leaves for each room.
    lowest: Vec<(u32, [u16; BATCH])>,
    /// Where the current room's blocks start, and where their leaves end.
    spans: [Vec<u32>; 2],
    /// The blocks of the rooms that are not crowded, before any test.
    candidates: Vec<Block>,
    /// For the current room: the entities left to test, and those that need only be in its sector.
    current: Vec<Block>,
    inner: Vec<Block>,
    boxes: Vec<Aabb>,
    /// The sectors that stand in the current room's gap.
    neighbors: Vec<(u32, Aabb)>,
}

impl Search {
    pub fn run(&mut self, sectors: &Sectors, entities: &Vectors, reach: Reach, trace: &Trace) {
        self.found.reset(entities.slots());
        self.rooms.clear();
        self.leaves.clear();
        self.blocks.clear();
        self.candidates.clear();
        (self.spans.iter_mut()).for_each(|spans| spans.resize(CROWDED + LANES, 0));
        let query = |room| Query::new(sectors, entities, reach, trace, room);
        // All the leaves come first, so that their cache misses overlap.
        dispatch!(entities.level(), simd => for rooms in trace.rooms.chunks(BATCH) {
            let mut bounds = [Aabb::EMPTY; BATCH];
            for (bounds, room) in bounds.iter_mut().zip(rooms) {
                *bounds = query(room).bounds;
            }
            self.find_nodes(simd, entities, reach, &bounds[..rooms.len()]);
            for (number, room) in rooms.iter().enumerate() {
                self.find_leaves(simd, &query(room), number);
            }
        });
        dispatch!(entities.level(), simd => for (number, room) in trace.rooms.iter().enumerate() {
            self.test_leaves(simd, &query(room), number);
        });
    }

    /// Fills `lowest` in one walk for several rooms, which lie close together.
    #[inline(always)]
    fn find_nodes<S: Simd>(&mut self, simd: S, entities: &Vectors, reach: Reach, rooms: &[Aabb]) {
        self.lowest.clear();
        self.nodes.clear();
        self.nodes.extend(entities.root());
        let mut visited = 0;
        while let Some(&node) = self.nodes.get(visited) {
            visited += 1;
            let children = entities.children(simd, node);
            let (boxes, mut leaves, mut any) = (&children.boxes, [0; BATCH], 0);
            let in_reach = children.live & reach.may_touch(boxes);
            for (leaves, room) in leaves.iter_mut().zip(rooms) {
                let touched = in_reach & bits(room.corners().splat(boxes.min[0]).overlaps(boxes));
                (*leaves, any) = ((touched & children.leaves) as u16, any | touched);
            }
            for lane in ones(any & !children.leaves) {
                self.nodes.push(children.node(lane));
            }
            if any & children.leaves != 0 {
                self.lowest.push((node, leaves));
            }
        }
    }

    #[inline(always)]
    fn find_leaves<S: Simd>(&mut self, simd: S, query: &Query, number: usize) {
        let (first, mut size) = (self.leaves.len(), 0);
        // Which nodes a room touches is hard to predict.
        self.leaves
            .resize(first + self.lowest.len(), Leaves { node: 0, lanes: 0 });
        let mut end = first;
        for &(node, leaves) in &self.lowest {
            let lanes = leaves[number].into();
            self.leaves[end] = Leaves { node, lanes };
            end += usize::from(lanes != 0);
        }
        self.leaves.truncate(end);
        // So is how many leaves it touches, and how large they are: each has one block or two.
        let (mut len, [firsts, ends]) = (0, &mut self.spans);
        for Leaves { node, lanes } in &mut self.leaves[first..] {
            let children = query.entities.children(simd, *node);
            *lanes = query.in_beams(&query.room.coarse, &children.boxes, *lanes);
            let ([start, end], touched) = (
                children.spans(simd),
                mask32x16::from_bitmask(simd, (*lanes).into()),
            );
            let middle = start + LANES as u32;
            let is_long = touched & middle.simd_lt(end);
            size += (bits(touched).count_ones() + bits(is_long).count_ones()) as usize;
            if size <= CROWDED {
                for (first, keep) in [(start, touched), (middle, is_long)] {
                    append(firsts, len, first, keep);
                    len = append(ends, len, end, keep);
                }
            }
        }
        let blocks = (size <= CROWDED).then(|| self.candidates.len()..self.candidates.len() + len);
        if blocks.is_some() {
            let (entities, spans) = (
                query.entities.hoisted(),
                firsts.iter().zip(&*ends).take(len),
            );
            self.candidates.extend(spans.map(|(&first, &end)| {
                entities.prefetch(first);
                Block::of(first..end)
            }));
        }
        let leaves = first..self.leaves.len();
        self.rooms.push(Occupants {
            leaves,
            blocks,
            size,
        });
    }

    /// Tests the entities in a room's leaves, one short loop for each test.
    #[inline(always)]
    fn test_leaves<S: Simd>(&mut self, simd: S, query: &Query, number: usize) {
        let (room, entities, occupants) = (query.room, query.entities, self.rooms[number].clone());
        let is_crowded = occupants.blocks.is_none();
        let is_coarse = room.beams.len() * occupants.size > MAX_TESTS;
        let beams = if is_coarse { &room.coarse } else { &room.beams };
        // A light whose beams were merged has no sharp edges to follow through a crowd.
        let by_leaf =
            is_crowded && query.trace.is_blurred && matches!(query.reach, Reach::Light(_));
        let own = query.own_boxes(&mut self.boxes);

        let (blocks, inner_blocks) = (&mut self.current, &mut self.inner);
        blocks.clear();
        blocks.extend_from_slice(&self.candidates[occupants.blocks.unwrap_or_default()]);
        for &Leaves { node, lanes } in self.leaves[occupants.leaves].iter().filter(|_| is_crowded) {
            // The leaves that lie wholly in the light or in view, and wholly in the sector too.
            let children = entities.children(simd, node);
            let mut inner = lanes & query.reach.encloses(&children.boxes);
            let mut whole = if entities.takes_all() { inner } else { 0 };
            if !by_leaf {
                inner &= query.wholly_in_beams(beams, &children.boxes);
                whole &= inner & query.wholly_in_sector(own, &children.boxes);
            }
            (children.runs(whole)).for_each(|run| self.found.insert_run(run));
            (children.runs(inner & !whole)).for_each(|run| Block::push_run(inner_blocks, run));
            (children.runs(lanes & !inner)).for_each(|run| Block::push_run(blocks, run));
        }

        let (reach, near) = (query.reach, query.bounds.corners());
        narrow!(simd, entities, blocks, |boxes| {
            reach.touches(&boxes) & bits(near.splat(boxes.min[0]).overlaps(&boxes))
        });
        if !by_leaf && !room.is_start {
            narrow!(simd, entities, blocks, |boxes| query.in_beams(
                beams,
                &boxes,
                u32::MAX
            ));
        }
        // For a plain sector, the box above has already tested all but the inner blocks.
        let untested = if query.sector.is_plain() {
            &mut *inner_blocks
        } else {
            blocks.append(inner_blocks);
            &mut *blocks
        };
        if !by_leaf && !untested.is_empty() {
            query.keep_members(simd, own, untested, &mut self.neighbors);
        }
        blocks.append(inner_blocks);
        if !entities.takes_all() {
            for Block { first, lanes } in blocks.iter_mut() {
                *lanes = entities.selected(simd, *first, *lanes);
            }
        }
        self.found.insert(blocks);
        if !is_crowded {
            self.rooms[number].blocks = Some(self.blocks.len()..self.blocks.len() + blocks.len());
            self.blocks.append(blocks);
        }
    }
}

/// What to search one room for.
struct Query<'a> {
    sectors: &'a Sectors,
    entities: &'a Vectors<'a>,
    reach: Reach<'a>,
    trace: &'a Trace,
    room: &'a Room,
    sector: &'a Sector,
    /// Each result touches this.
    bounds: Aabb,
}

impl<'a> Query<'a> {
    #[inline(always)]
    fn new(
        sectors: &'a Sectors,
        entities: &'a Vectors<'a>,
        reach: Reach<'a>,
        trace: &'a Trace,
        room: &'a Room,
    ) -> Self {
        let sector = &sectors.list[room.sector as usize];
        let whole = if sector.is_plain() {
            sector.space.boxes[0]
        } else {
            sector.bounds
        };
        // Nothing in the apex's own sector is hidden, whichever part of it is in reach.
        let bounds = if room.is_start {
            whole
        } else {
            room.bounds.intersection(whole)
        };
        Self {
            sectors,
            entities,
            reach,
            trace,
            room,
            sector,
            bounds,
        }
    }

    /// The sector's boxes, or those that matter of many.
    #[inline]
    fn own_boxes(&self, buffer: &'a mut Vec<Aabb>) -> &'a [Aabb] {
        let all = &self.sector.space.boxes;
        if all.len() <= FEW_BOXES {
            return all;
        }
        let near = (self.room.bounds).grown(Vec3::splat(self.sector.margin));
        buffer.clear();
        buffer.extend(all.iter().filter(|bounds| near.intersects(bounds)));
        buffer
    }

    /// Those of `lanes` that one of these beams touches.
    #[inline(always)]
    fn in_beams<S: Simd>(&self, beams: &Range<usize>, boxes: &Boxes<f32x16<S>>, lanes: u32) -> u32 {
        if self.room.is_start {
            return lanes;
        }
        let mut touched = 0;
        for beam in self.trace.beams_at(beams) {
            touched |= bits(in_front(self.trace.planes(beam), boxes, 0.0));
        }
        lanes & touched
    }

    #[inline(always)]
    fn wholly_in_beams<S: Simd>(&self, beams: &Range<usize>, boxes: &Boxes<f32x16<S>>) -> u32 {
        let mut inside = 0;
        for beam in self.trace.beams_at(beams) {
            inside |= wholly_in_front(self.trace.planes(beam), boxes);
        }
        inside
    }

    #[inline(always)]
    fn wholly_in_sector<S: Simd>(&self, own: &[Aabb], boxes: &Boxes<f32x16<S>>) -> u32 {
        let mut inside = 0;
        for &bounds in own {
            inside |= self.sector.space.piece(bounds).encloses(boxes);
        }
        inside
    }

    /// Keeps the entities that touch the sector, or reach into the gap where its walls are.
    #[inline(always)]
    fn keep_members<S: Simd>(
        &self,
        simd: S,
        own: &[Aabb],
        blocks: &mut Vec<Block>,
        neighbors: &mut Vec<(u32, Aabb)>,
    ) {
        let (sector, sectors) = (self.sector, self.sectors);
        neighbors.clear();
        if sector.margin > 0.0 {
            // Those that only touch the gap's far side enclose nothing that is in it.
            let gap = self.bounds.grown(Vec3::splat(-0.01 * sector.margin));
            sectors.within(gap, |id, bounds| {
                neighbors.extend((id != self.room.sector).then_some((id, bounds)));
            });
        }
        narrow!(simd, self.entities, blocks, |boxes| {
            let mut members = self.touch(own, &boxes, sector.margin);
            for &bounds in &sector.tunnels {
                members |= Piece {
                    bounds,
                    planes: &[],
                }
                .touches(&boxes, 0.0);
            }
            // What lies wholly in another sector is in no gap.
            for &(id, bounds) in neighbors.iter() {
                let enclosed = sectors.list[id as usize]
                    .space
                    .piece(bounds)
                    .encloses(&boxes);
                members &= !enclosed | self.touch(own, &boxes, 0.0);
            }
            members
        });
    }

    /// The boxes that touch the sector, once it is grown by `margin`.
    #[inline(always)]
    fn touch<S: Simd>(&self, own: &[Aabb], boxes: &Boxes<f32x16<S>>, margin: f32) -> u32 {
        let mut touching = 0;
        for &bounds in own {
            touching |= self.sector.space.piece(bounds).touches(boxes, margin);
        }
        touching
    }
}
