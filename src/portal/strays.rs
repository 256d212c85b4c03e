//! The entities that are in no sector, which no wall hides.
//!
//! The search goes down the index with the sectors that touch each node, and leaves out whatever
//! one of them encloses. Where rooms merge into a few large boxes, that is nearly everything.

use std::ops::Range;

use fearless_simd::{f32x16, mask32x16, prelude::*, u32x16};
use glam::Vec3;

use super::reach::Reach;
use super::sector::{Cover, Sectors};
use super::slots::Block;
use crate::Aabb;
use crate::octree::{Children, Vectors};
use crate::shape::{Boxes, bounds_of};
use crate::simd::{LANES, Real, bits, dispatch, ones};

/// A child of up to this many entities is quicker to read through than to enter.
const SMALL: u32 = 1024;

/// A search's results and its buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Strays {
    pub found: Vec<Block>,
    /// Each node to visit, with the positions in `pieces` of those that touch it.
    nodes: Vec<(u32, Range<usize>)>,
    pieces: Vec<Cover>,
    /// The pieces that touch the current node's children, with a bit for each child.
    near: Vec<(Cover, u32)>,
    /// The sectors' boxes near a block that may hold strays.
    boxes: Vec<(u32, Aabb)>,
}

/// What to search for.
struct Query<'a> {
    sectors: &'a Sectors,
    entities: &'a Vectors<'a>,
    reach: Reach<'a>,
    is_enclosed: bool,
}

impl Strays {
    /// Finds the entities in `reach` that touch no sector. Unless the source of the rays
    /// `is_enclosed` in one, no wall hides the others either, and it finds those too.
    pub fn find(&mut self, sectors: &Sectors, entities: &Vectors, reach: Reach, is_enclosed: bool) {
        match reach {
            _ if !is_enclosed => self.pieces.clear(),
            Reach::Camera(frustum) => sectors.cover(frustum, &mut self.pieces),
            Reach::Light(light) => sectors.cover(&light.sphere, &mut self.pieces),
            Reach::Lights(bounds, _) => sectors.cover(bounds, &mut self.pieces),
        }
        self.found.clear();
        self.nodes.clear();
        (self.nodes).extend(entities.root().map(|root| (root, 0..self.pieces.len())));
        let query = Query {
            sectors,
            entities,
            reach,
            is_enclosed,
        };
        dispatch!(entities.level(), simd => {
            let mut visited = 0;
            while let Some(node) = self.nodes.get(visited).cloned() {
                self.visit(simd, &query, node);
                visited += 1;
            }
            self.confirm(simd, &query);
        });
    }

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, query: &Query, (node, pieces): (u32, Range<usize>)) {
        let children = query.entities.children(simd, node);
        let mut open = children.live & query.reach.may_touch(&children.boxes);
        // For each child, a bit for each of the first 32 near pieces.
        let mut near_to = u32x16::splat(simd, 0);
        self.near.clear();
        let mut in_hole = 0;
        for hole in &query.sectors.holes {
            in_hole |= bits(
                hole.corners()
                    .splat(children.boxes.min[0])
                    .overlaps(&children.boxes),
            );
        }
        for &cover in &self.pieces[pieces] {
            let piece = query.sectors.piece(cover);
            let touched = open & piece.touches(&children.boxes, 0.0);
            if touched == 0 {
                continue;
            }
            let trusted = if cover.is_old {
                touched & !in_hole
            } else {
                touched
            };
            open &= !(trusted & piece.encloses(&children.boxes));
            let bit = 1_u32.checked_shl(self.near.len() as u32).unwrap_or(0);
            near_to = mask32x16::from_bitmask(simd, trusted.into()).select(near_to | bit, near_to);
            self.near.push((cover, touched));
        }
        let mut old = self
            .near
            .iter()
            .map(|near| near.0)
            .filter(|cover| cover.is_old);
        if let (Some(cover), None) = (old.next(), old.next())
            && query.sectors.piece(cover).planes.is_empty()
        {
            let whole = children.leaves | query.reach.encloses(&children.boxes);
            open &= !sunk_in(
                simd,
                query.entities,
                &children,
                open & whole & !in_hole,
                cover.bounds,
            );
        }

        for lane in ones(open & !children.leaves) {
            let first = self.pieces.len();
            let near = self.near.iter().filter(|near| near.1 >> lane & 1 != 0);
            self.pieces.extend(near.map(|near| near.0));
            (self.nodes).push((children.node(lane), first..self.pieces.len()));
        }
        let entities = query.entities.hoisted();
        for lane in ones(open & children.leaves) {
            let Range { start, end } = children.slots(lane);
            let middle = end.min(start + LANES as u32);
            let (mut low, mut high) = (Block::of(start..end), Block::of(middle..end));
            let boxes = [entities.boxes(simd, start), entities.boxes(simd, middle)];
            for near in ones(near_to[lane]) {
                let piece = query.sectors.piece(self.near[near].0);
                low.lanes &= !piece.touches(&boxes[0], 0.0);
                high.lanes &= !piece.touches(&boxes[1], 0.0);
            }
            if low.lanes | high.lanes != 0 {
                self.found.extend([low, high]);
            }
        }
    }

    /// Narrows `found` to what is in reach. Some of that may touch a sector that is not, or one
    /// beside a hole.
    #[inline(always)]
    fn confirm<S: Simd>(&mut self, simd: S, query: &Query) {
        for Block { first, lanes } in &mut self.found {
            let boxes = query.entities.boxes(simd, *first);
            *lanes &= query.reach.touches(&boxes);
            if query.is_enclosed && *lanes != 0 {
                let left = mask32x16::from_bitmask(simd, (*lanes).into());
                let (sectors, near) = (query.sectors, bounds_of([(boxes, left)]));
                self.boxes.clear();
                let near = near.grown(Vec3::splat(sectors.widest_margin));
                sectors.within(near, |id, bounds| self.boxes.push((id, bounds)));
                for &(id, bounds) in &self.boxes {
                    let piece = sectors.list[id as usize]
                        .space
                        .piece(sectors.grown(id, bounds));
                    *lanes &= !piece.touches(&boxes, 0.0);
                }
            }
            *lanes = query.entities.selected(simd, *first, *lanes);
        }
        self.found.retain(|block| block.lanes != 0);
    }
}

/// The small children among `lanes`, if they stick out of `bounds` on one axis alone and all their
/// entities touch it. That is usual with things sunk in a floor, and two columns show it.
#[inline(always)]
fn sunk_in<S: Simd>(
    simd: S,
    entities: &Vectors,
    children: &Children<S>,
    lanes: u32,
    bounds: Aabb,
) -> u32 {
    let ([starts, ends], Boxes { min, max }) = (children.spans(simd), &children.boxes);
    let lanes = lanes & bits((ends - starts).simd_le(SMALL));
    let mut axes = 0_u32;
    for axis in 0..3 {
        let outside = min[axis].simd_lt(bounds.min[axis]) | max[axis].simd_gt(bounds.max[axis]);
        axes |= u32::from(bits(outside) & lanes != 0) << axis;
    }
    if axes.count_ones() != 1 {
        return 0;
    }
    let axis = axes.trailing_zeros() as usize;
    let (floor, ceiling) = (bounds.min[axis], bounds.max[axis]);
    let (mut lowest_top, mut highest_bottom) = (min[0].like(floor), min[0].like(ceiling));
    for Range { start, end } in children.runs(lanes) {
        // The last vector takes in a few more entities, which can only make it fail.
        let slots = start as usize..end as usize + LANES - 1;
        let [bottoms, tops] = entities
            .columns(axis)
            .map(|column| column[slots.clone()].as_chunks().0);
        for (bottoms, tops) in bottoms.iter().zip(tops) {
            highest_bottom = highest_bottom.max(f32x16::load_array_ref(simd, bottoms));
            lowest_top = lowest_top.min(f32x16::load_array_ref(simd, tops));
        }
    }
    let misses = lowest_top.simd_lt(floor) | highest_bottom.simd_gt(ceiling);
    if bits(misses) == 0 { lanes } else { 0 }
}
