//! Choosing the plane that divides a set of pieces.

use fearless_simd::{f32x16, mask32x16, prelude::*};
use glam::DVec3;

use super::anchor::Anchor;
use super::piece::Piece;
use super::slab::Slab;
use crate::shape::magnitude;
use crate::shape::plane::dot;
use crate::shape::polygon::area_vector;
use crate::simd::LANES;

/// Up to this many pieces are cheaper to peel off one by one than to cut with an auxiliary plane.
const PEELED: usize = 48;
/// A plane that leaves more than this share on one side hardly divides the set.
const LOPSIDED: f32 = 0.8;

/// The pieces that one node has to divide.
#[derive(Clone, Copy)]
pub(super) struct Set<'a> {
    pub pieces: &'a [Piece],
    pub members: &'a [u32],
    pub anchor: &'a Anchor,
}

#[derive(Clone, Copy)]
pub(super) struct Splitter {
    pub slab: Slab,
    /// The member that lies in the plane, unless the plane is auxiliary.
    pub member: Option<usize>,
}

#[derive(Clone, Copy)]
struct Score {
    cost: f32,
    /// The share of the set that the larger child gets.
    larger: f32,
    candidate: usize,
}

impl Set<'_> {
    #[inline(always)]
    pub fn piece(&self, member: usize) -> &Piece {
        &self.pieces[self.members[member] as usize]
    }

    /// The cheapest of a sample of planes. Both children get fewer pieces than the set has.
    #[inline(always)]
    pub fn splitter<S: Simd>(&self, simd: S, balance: f32) -> Splitter {
        let count = self.members.len();
        let of_member = |member| Splitter {
            slab: self.piece(member).slab,
            member: Some(member),
        };
        if count == 1 {
            return of_member(0);
        }
        let tried = count.min(LANES * (count / 64).clamp(1, 4));
        let spread = Spread::new(tried, count);
        let own = self.best(simd, tried, balance, false, |i| {
            self.piece(spread.at(i)).slab
        });
        if count > PEELED && own.larger > LOPSIDED {
            let plane = |i| self.anchor.thicken(auxiliary(self.piece(spread.at(i)), i));
            let helper = self.best(simd, tried, balance, true, plane);
            if helper.cost < own.cost {
                let slab = plane(helper.candidate);
                return Splitter { slab, member: None };
            }
        }
        of_member(spread.at(own.candidate))
    }

    #[inline(always)]
    fn best<S: Simd>(
        &self,
        simd: S,
        candidates: usize,
        balance: f32,
        must_divide: bool,
        candidate: impl Fn(usize) -> Slab,
    ) -> Score {
        let count = self.members.len();
        let sampled = count.min(64 + count / 8);
        let share = 1.0 / sampled as f32;
        // A plane across an even scene splits about the square root of its pieces. Without a
        // fixed cost, peeling a convex mesh face by face would be free, and take quadratic time.
        let fixed_cost = balance.max(0.01) * sampled as f32 / (count as f32).sqrt();
        let mut best = Score {
            cost: f32::INFINITY,
            larger: 1.0,
            candidate: 0,
        };
        for first in (0..candidates).step_by(LANES) {
            let used = LANES.min(candidates - first);
            let mut columns = [[0.0; LANES]; 5];
            for lane in 0..used {
                let Slab { plane, slack } = candidate(first + lane);
                let values = [
                    plane.normal.x,
                    plane.normal.y,
                    plane.normal.z,
                    plane.offset,
                    slack,
                ];
                for (column, value) in columns.iter_mut().zip(values) {
                    column[lane] = value;
                }
            }
            let [front, back, split] = self.tally(simd, &columns, sampled);
            let larger = front.max(back);
            // The chance that the plane parts two pieces. A split piece counts half on each side.
            let (ahead, behind) = ((front - split * 0.5) * share, (back - split * 0.5) * share);
            let progress = -(ahead * ahead + behind * behind) + (1.0 + share * share);
            let mut cost = (split * (1.0 - balance) + fixed_cost) / progress;
            let never = f32x16::splat(simd, f32::INFINITY);
            if must_divide {
                cost = front.min(back).simd_gt(split).select(cost, never);
            }
            cost = mask32x16::from_bitmask(simd, (1 << used) - 1).select(cost, never);
            let least = cost.reduce_min();
            if least < best.cost {
                let lane = cost.simd_eq(least).to_bitmask().trailing_zeros() as usize;
                best = Score {
                    cost: least,
                    larger: larger[lane] * share,
                    candidate: first + lane,
                };
            }
        }
        best
    }

    /// For each plane, how many of a sample of pieces reach its front, its back, and both.
    #[inline(always)]
    fn tally<S: Simd>(
        &self,
        simd: S,
        planes: &[[f32; LANES]; 5],
        sampled: usize,
    ) -> [f32x16<S>; 3] {
        let normals = [
            f32x16::load_array_ref(simd, &planes[0]),
            f32x16::load_array_ref(simd, &planes[1]),
            f32x16::load_array_ref(simd, &planes[2]),
        ];
        let (offset, slack) = (
            f32x16::load_array_ref(simd, &planes[3]),
            f32x16::load_array_ref(simd, &planes[4]),
        );
        let zero = f32x16::splat(simd, 0.0);
        let [mut front, mut back, mut split] = [zero; 3];
        let spread = Spread::new(sampled, self.members.len());
        for i in 0..sampled {
            let piece = self.piece(spread.at(i));
            let (mut low, mut high) = extent(&normals, piece, 0);
            if piece.len > 4 {
                let rest = extent(&normals, piece, 4);
                (low, high) = (low.min(rest.0), high.max(rest.1));
            }
            let (ahead, behind) = (
                (high + offset).simd_gt(slack),
                (low + offset).simd_lt(-slack),
            );
            front = ahead.select(front + 1.0, front);
            back = behind.select(back + 1.0, back);
            split = (ahead & behind).select(split + 1.0, split);
        }
        [front, back, split]
    }
}

/// The least and greatest of four corners along each normal.
#[inline(always)]
fn extent<S: Simd>(
    normals: &[f32x16<S>; 3],
    piece: &Piece,
    first: usize,
) -> (f32x16<S>, f32x16<S>) {
    let mut heights = [normals[0]; 4];
    for (i, height) in heights.iter_mut().enumerate() {
        *height = dot(*normals, piece.corner(first + i).to_array());
    }
    let [a, b, c, d] = heights;
    (a.min(b).min(c.min(d)), a.max(b).max(c.max(d)))
}

/// Evenly spaced picks from a range.
#[derive(Clone, Copy)]
struct Spread {
    /// In 32.32 fixed point.
    step: u64,
}

impl Spread {
    #[inline(always)]
    fn new(picks: usize, count: usize) -> Self {
        Self {
            step: if picks == count {
                1 << 32
            } else {
                ((count as u64) << 32) / picks as u64
            },
        }
    }

    #[inline(always)]
    fn at(self, pick: usize) -> usize {
        ((pick as u64 * self.step + self.step / 2) >> 32) as usize
    }
}

/// One of several planes through a corner or an edge of `piece`. Meshes have seams along such
/// planes, where a cut splits nothing.
#[inline]
fn auxiliary(piece: &Piece, variant: usize) -> Slab {
    let (kind, corner) = (variant % 8, variant / 8 % 3);
    let ends = [corner, corner + 1].map(|i| piece.corner(i).as_dvec3());
    let edge = ends[1] - ends[0];
    let normal = match kind {
        0..3 => DVec3::AXES[kind],
        3..6 => edge.cross(DVec3::AXES[kind - 3]),
        6 => edge.cross(piece.slab.plane.normal.as_dvec3()),
        _ => edge,
    };
    Slab::new(ends[0], normal.normalize_or(DVec3::X), magnitude(&ends))
}

/// Whether `other` may lie in one plane with `splitter`, though its corners are off that one's slab.
///
/// A small polygon's plane is known poorly: a decal's misses the far corners of its own wall.
#[inline(always)]
pub(super) fn is_kin(splitter: &Piece, other: &Piece) -> bool {
    let (ours, theirs) = (&splitter.slab, &other.slab);
    let gap = theirs.plane.height(splitter.corner(0).to_array()).abs();
    (gap <= 64.0 * theirs.slack) & (ours.plane.normal.dot(theirs.plane.normal).abs() > 0.999)
}

/// A plane that holds `splitter` and more of its `coplanar` pieces than its own does, if there is one.
#[inline(always)]
pub(super) fn refit<'a, S: Simd>(
    simd: S,
    anchor: &Anchor,
    splitter: &Piece,
    coplanar: impl Iterator<Item = &'a Piece> + Clone,
) -> Option<Slab> {
    let corners = coplanar
        .clone()
        .flat_map(|piece| (0..piece.len as usize).map(|i| piece.corner(i).as_dvec3()));
    let a = greatest(corners.clone(), |at| {
        at.distance_squared(splitter.corner(0).as_dvec3())
    })?;
    let b = greatest(corners.clone(), |at| at.distance_squared(a))?;
    let c = greatest(corners, |at| area_vector(&[a, b, at]).length_squared())?;
    let widest = Slab::new(
        a,
        area_vector(&[a, b, c]).normalize_or(DVec3::X),
        magnitude(&[a, b, c]),
    );
    let largest = greatest(coplanar.clone(), |piece| {
        area_vector(&piece.precise_corners()).length_squared()
    })?;

    let mut best = (0, None);
    for (slab, is_own) in [
        (splitter.slab, true),
        (largest.slab, false),
        (anchor.thicken(widest), false),
    ] {
        let mut held = 0;
        for piece in coplanar.clone() {
            held += usize::from(piece.sides(simd, &slab).is_coplanar());
        }
        if is_own || (held > best.0 && splitter.sides(simd, &slab).is_coplanar()) {
            best = (held, (!is_own).then_some(slab));
        }
    }
    best.1
}

fn greatest<I: Copy>(items: impl Iterator<Item = I>, size: impl Fn(I) -> f64) -> Option<I> {
    let sized = items.map(|item| (size(item), item));
    sized
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, item)| item)
}
