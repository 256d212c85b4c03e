//! Growing the tree from the top, on an explicit stack.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{Level, prelude::*};
use smallvec::SmallVec;

use super::TooManyFragments;
use super::anchor::Anchor;
use super::faces::Faces;
use super::layout::{Layout, Node, Record, Size};
use super::piece::{Piece, Sides};
use super::slab::Slab;
use super::splitter::{Set, is_kin, refit};
use crate::Aabb;
use crate::simd::dispatch;

/// Fewer pieces than this are not worth another thread.
const PARALLEL_PIECES: usize = 96;
/// A builder reports its splits in batches of this many.
const SPLIT_BATCH: usize = 1024;

pub(super) fn build(faces: &Faces, balance: f32, level: Level) -> Result<Layout, TooManyFragments> {
    let count = faces.list.len();
    let shared = Shared {
        faces,
        anchor: Anchor::new(faces),
        balance,
        level,
        fragments: AtomicUsize::new(count),
        // Vertices are counted in a `u32`.
        limit: (500_000 + 16 * count).min(1 << 28),
    };
    let pieces = (faces.list.iter().zip(0..count as u32))
        .map(|(face, i)| shared.anchor.piece(faces, face, i));
    // Several jobs for each thread, since they differ in size. The result is the same for any number.
    let forks = if count < 2 * PARALLEL_PIECES {
        0
    } else {
        3 * rayon::current_num_threads().next_power_of_two().ilog2()
    };
    let mut builder = Builder::new(&shared, pieces);
    builder.grow(0, forks)?;
    builder.layout.finish();
    Ok(builder.layout)
}

struct Shared<'a> {
    faces: &'a Faces,
    anchor: Anchor,
    balance: f32,
    level: Level,
    fragments: AtomicUsize,
    limit: usize,
}

enum Step {
    /// Make a subtree of the members from this position on.
    Divide(usize),
    /// This node's back subtree is complete.
    CloseBack(usize),
    /// Both of this node's subtrees are complete.
    Close(usize),
}

struct Builder<'a> {
    shared: &'a Shared<'a>,
    layout: Layout,
    pieces: Vec<Piece>,
    /// A stack of sets that await division, as positions in `pieces`.
    members: Vec<u32>,
    /// Splits that `shared` has not heard of.
    unreported: usize,
    /// For the set being divided: how each member lies, and the members by outcome.
    sides: Vec<Sides>,
    back: Vec<u32>,
    coplanar: Vec<u32>,
    straddling: Vec<(u32, Sides)>,
}

impl<'a> Builder<'a> {
    fn new(shared: &'a Shared<'a>, source: impl ExactSizeIterator<Item = Piece>) -> Self {
        let (count, expected) = (source.len(), source.len() * 2);
        let mut pieces = Vec::with_capacity(expected);
        pieces.extend(source);
        let mut members = Vec::with_capacity(expected);
        members.extend(0..count as u32);
        Self {
            shared,
            layout: Layout::with_capacity(expected, shared.level, shared.anchor),
            pieces,
            members,
            unreported: 0,
            sides: Vec::with_capacity(count),
            back: Vec::with_capacity(count),
            coplanar: Vec::new(),
            straddling: Vec::new(),
        }
    }

    /// Makes a subtree of the members from `start` on. Calls nest at most `forks` deep.
    fn grow(&mut self, start: usize, forks: u32) -> Result<(), TooManyFragments> {
        dispatch!(self.shared.level, simd => self.grow_with(simd, start, forks))?;
        self.report()
    }

    #[inline(always)]
    fn grow_with<S: Simd>(
        &mut self,
        simd: S,
        start: usize,
        forks: u32,
    ) -> Result<(), TooManyFragments> {
        let total = self.members.len() - start;
        let mut steps = Vec::with_capacity(64);
        steps.extend((total > 0).then_some(Step::Divide(start)));
        while let Some(step) = steps.pop() {
            match step {
                Step::Divide(start) => {
                    let node = self.layout.nodes.len();
                    let middle = self.divide(simd, start);
                    if self.unreported >= SPLIT_BATCH {
                        self.report()?;
                    }
                    let (front, back) = (middle - start, self.members.len() - middle);
                    if front + back == 0 {
                        continue;
                    }
                    steps.push(Step::Close(node));
                    if forks > 0 && front.min(back) >= PARALLEL_PIECES.max(total / 16) {
                        self.fork(node, start, middle, forks - 1)?;
                        continue;
                    }
                    if front > 0 {
                        steps.push(Step::Divide(start));
                    }
                    if back > 0 {
                        steps.extend([Step::CloseBack(node), Step::Divide(middle)]);
                    }
                }
                Step::CloseBack(node) => self.close_back(node),
                Step::Close(node) => self.close(node),
            }
        }
        Ok(())
    }

    fn fork(
        &mut self,
        node: usize,
        start: usize,
        middle: usize,
        forks: u32,
    ) -> Result<(), TooManyFragments> {
        let pieces = self
            .members
            .drain(start..middle)
            .map(|i| self.pieces[i as usize]);
        let mut front = Builder::new(self.shared, pieces);
        let (first, second) = rayon::join(|| self.grow(start, forks), || front.grow(0, forks));
        first.and(second)?;
        self.close_back(node);
        self.layout.append(&front.layout);
        Ok(())
    }

    fn report(&mut self) -> Result<(), TooManyFragments> {
        let (added, limit) = (std::mem::take(&mut self.unreported), self.shared.limit);
        let total = self.shared.fragments.fetch_add(added, Relaxed) + added;
        if total > limit {
            Err(TooManyFragments { limit })
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn close_back(&mut self, node: usize) {
        self.layout.nodes[node].back = self.layout.nodes[node + 1].size();
    }

    #[inline(always)]
    fn close(&mut self, node: usize) {
        let Layout { nodes, bounds, .. } = &mut self.layout;
        let (first, mut second) = (node + 1, node + 1 + nodes[node].back.nodes as usize);
        match nodes.get(second) {
            Some(front) => nodes[node].front = front.size(),
            None => second = first,
        }
        bounds[node] = bounds[node].union(bounds[first]).union(bounds[second]);
    }

    /// Adds a node for the members from `start` on, and leaves in their place those in front of it
    /// and then those behind it. Returns where the latter start.
    #[inline(always)]
    fn divide<S: Simd>(&mut self, simd: S, start: usize) -> usize {
        self.coplanar.clear();
        if let [only] = self.members[start..] {
            self.members.pop();
            self.coplanar.push(only);
            self.add_node(simd, self.pieces[only as usize].slab);
            return start;
        }
        let slab = self.classify(simd, start);
        self.distribute(start);
        for i in 0..self.straddling.len() {
            self.split(self.straddling[i], &slab);
        }
        let middle = self.members.len();
        self.members.extend_from_slice(&self.back);
        self.add_node(simd, slab);
        middle
    }

    /// Picks the plane and fills `sides`.
    #[inline(always)]
    fn classify<S: Simd>(&mut self, simd: S, start: usize) -> Slab {
        let set = Set {
            pieces: &self.pieces,
            members: &self.members[start..],
            anchor: &self.shared.anchor,
        };
        let splitter = set.splitter(simd, self.shared.balance);
        let (mut slab, own) = (splitter.slab, set.piece(splitter.member.unwrap_or(0)));
        let pieces = set.members.iter().map(|&i| &set.pieces[i as usize]);
        self.sides.resize(set.members.len(), Sides::default());
        let mut missed_kin = false;
        for (sides, piece) in self.sides.iter_mut().zip(pieces.clone()) {
            *sides = piece.sides(simd, &slab);
            missed_kin |= !sides.is_coplanar() & is_kin(own, piece);
        }
        let Some(member) = splitter.member else {
            return slab;
        };
        if missed_kin {
            let coplanar: SmallVec<[_; 16]> =
                pieces.clone().filter(|piece| is_kin(own, piece)).collect();
            if let Some(better) = refit(simd, set.anchor, own, coplanar.iter().copied()) {
                slab = better;
                for (sides, piece) in self.sides.iter_mut().zip(pieces) {
                    *sides = piece.sides(simd, &slab);
                }
            }
        }
        // Whatever rounding says, the splitter stays here, so that the build ends.
        self.sides[member] = Sides::default();
        slab
    }

    /// Sorts the members by `sides`. Those in front stay in `members`.
    #[inline(always)]
    fn distribute(&mut self, start: usize) {
        self.straddling.clear();
        self.back.resize(self.sides.len(), 0);
        let (mut front, mut back) = (start, 0);
        for (i, &sides) in self.sides.iter().enumerate() {
            let (piece, ahead, behind) =
                (self.members[start + i], sides.front != 0, sides.back != 0);
            // The side is unpredictable, so write to both and keep one.
            (self.members[front], self.back[back]) = (piece, piece);
            front += usize::from(ahead);
            back += usize::from(behind & !ahead);
            if ahead == behind {
                if ahead {
                    self.straddling.push((piece, sides));
                } else {
                    self.coplanar.push(piece);
                }
            }
        }
        self.members.truncate(front);
        self.back.truncate(back);
    }

    /// The front part takes the place of the whole.
    #[inline(always)]
    fn split(&mut self, (index, sides): (u32, Sides), slab: &Slab) {
        let whole = &self.pieces[index as usize];
        let [mut front, mut back] = whole.split(slab, sides);
        let ((front, more_front), (back, more_back)) = (front.pieces(whole), back.pieces(whole));
        self.pieces[index as usize] = front;
        let mut add = |piece, set: &mut Vec<u32>| {
            set.push(self.pieces.len() as u32);
            self.pieces.push(piece);
            self.unreported += 1;
        };
        add(back, &mut self.back);
        if let Some(piece) = more_back {
            add(piece, &mut self.back);
        }
        if let Some(piece) = more_front {
            add(piece, &mut self.members);
        }
    }

    #[inline(always)]
    fn add_node<S: Simd>(&mut self, simd: S, slab: Slab) {
        let (layout, pieces) = (&mut self.layout, &self.pieces);
        self.coplanar.sort_by_key(|&i| pieces[i as usize].face);
        layout.nodes.push(Node {
            plane: slab.plane,
            back: Size::default(),
            front: Size::default(),
            first: layout.fragments.len() as u32,
            count: self.coplanar.len() as u32,
        });
        let (mut bounds, origin) = (Aabb::EMPTY, layout.anchor.origin);
        for &i in &self.coplanar {
            let (piece, first) = (&pieces[i as usize], layout.vertices.len());
            layout.fragments.push(Record {
                source: self.shared.faces.list[piece.face as usize].source,
                face: piece.face,
                first: first as u32,
                count: piece.len,
            });
            layout
                .vertices
                .extend_from_slice(&piece.padded_corners().map(|at| at + origin));
            layout.vertices.truncate(first + piece.len as usize);
            bounds = bounds.union(piece.bounds(simd));
        }
        let (min, max) = (bounds.min + origin, bounds.max + origin);
        layout.bounds.push(Aabb { min, max });
    }
}
