//! A face, or a part of one, on its way down the tree.

use fearless_simd::{f32x8, prelude::*};
use glam::{DVec3, Vec3};

use super::slab::{Slab, TOLERANCE};
use crate::Aabb;
use crate::shape::plane::dot;
use crate::shape::polygon::{self, Side};

/// The most corners that a piece has: one vector tests them all.
pub(super) const CAPACITY: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Piece {
    /// x, y and z of each corner. Spare lanes repeat the first corner.
    columns: [[f32; CAPACITY]; 3],
    pub slab: Slab,
    pub face: u32,
    pub len: u32,
}

/// A bit for each corner that is clear of a slab.
#[derive(Clone, Copy, Default)]
pub(super) struct Sides {
    pub front: u8,
    pub back: u8,
}

impl Sides {
    #[inline(always)]
    pub fn is_coplanar(self) -> bool {
        self.front | self.back == 0
    }

    /// Leaves on the slab only the corners where the outline passes from one side to the other.
    /// Were two in a row shared by both parts, the area between them would be too.
    #[inline(always)]
    fn settled(mut self, len: u32) -> Self {
        let all = u8::MAX >> (CAPACITY as u32 - len);
        let next = |bits: u8| (bits & all) >> 1 | (bits & 1) << (len - 1);
        let (before_front, before_back) = (next(self.front), next(self.back));
        let clear = (self.front | self.back) & all;
        if clear == all {
            return self;
        }
        // The last clear corner is in front if its bit is the higher.
        let mut in_front = self.front & all > self.back & all;
        for corner in (0..len).map(|i| 1 << i) {
            if clear & corner != 0 {
                in_front = self.front & corner != 0;
            } else if in_front {
                self.front |= corner & !before_back;
            } else {
                self.back |= corner & !before_front;
            }
        }
        self
    }
}

impl Piece {
    #[inline(always)]
    pub fn new(corners: &[Vec3], slab: Slab, face: u32) -> Self {
        let mut columns = corners[0].to_array().map(|value| [value; CAPACITY]);
        for (i, corner) in corners.iter().enumerate().skip(1) {
            [columns[0][i], columns[1][i], columns[2][i]] = corner.to_array();
        }
        Self {
            columns,
            slab,
            face,
            len: corners.len() as u32,
        }
    }

    #[inline(always)]
    pub fn corner(&self, i: usize) -> Vec3 {
        let [x, y, z] = &self.columns;
        Vec3::new(x[i], y[i], z[i])
    }

    /// With the spare lanes.
    #[inline(always)]
    pub fn padded_corners(&self) -> [Vec3; CAPACITY] {
        std::array::from_fn(|i| self.corner(i))
    }

    /// With the spare lanes.
    #[inline(always)]
    pub fn precise_corners(&self) -> [DVec3; CAPACITY] {
        std::array::from_fn(|i| self.corner(i).as_dvec3())
    }

    #[inline(always)]
    pub fn bounds<S: Simd>(&self, simd: S) -> Aabb {
        let [x, y, z] = self.load(simd);
        Aabb {
            min: Vec3::new(x.reduce_min(), y.reduce_min(), z.reduce_min()),
            max: Vec3::new(x.reduce_max(), y.reduce_max(), z.reduce_max()),
        }
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> [f32x8<S>; 3] {
        let [x, y, z] = &self.columns;
        [
            f32x8::load_array_ref(simd, x),
            f32x8::load_array_ref(simd, y),
            f32x8::load_array_ref(simd, z),
        ]
    }

    #[inline(always)]
    pub fn sides<S: Simd>(&self, simd: S, slab: &Slab) -> Sides {
        let ([x, y, z], normal) = (self.load(simd), slab.plane.normal);
        let height = dot([x, y, z], normal.to_array()) + slab.plane.offset;
        let size = (x * normal.x).abs() + (y * normal.y).abs() + (z * normal.z).abs();
        let slack = size * TOLERANCE + slab.slack;
        Sides {
            front: height.simd_gt(slack).to_bitmask() as u8,
            back: height.simd_lt(-slack).to_bitmask() as u8,
        }
    }

    /// The parts in front of a slab and behind it.
    #[inline(always)]
    pub fn split(&self, slab: &Slab, sides: Sides) -> [Part; 2] {
        let (corners, sides) = (self.precise_corners(), sides.settled(self.len));
        let locate = |i: usize| {
            let side = match (sides.front >> i & 1, sides.back >> i & 1) {
                (1, _) => Side::Front,
                (_, 1) => Side::Back,
                _ => Side::On,
            };
            (side, slab.plane.precise_height(corners[i]))
        };
        let mut parts = [Part {
            corners: [Vec3::ZERO; 2 * CAPACITY],
            len: 0,
        }; 2];
        polygon::split(&corners[..self.len as usize], locate, |side, corner| {
            for (part, other) in parts.iter_mut().zip([Side::Back, Side::Front]) {
                part.corners[part.len] = corner.as_vec3();
                part.len += usize::from(side != other);
            }
        });
        parts
    }
}

/// One side of a split piece, which may have more corners than a piece holds.
#[derive(Clone, Copy)]
pub(super) struct Part {
    corners: [Vec3; 2 * CAPACITY],
    len: usize,
}

impl Part {
    /// This part of `whole` as one piece, or rarely two.
    #[inline(always)]
    pub fn pieces(&mut self, whole: &Piece) -> (Piece, Option<Piece>) {
        let piece = |corners: &[Vec3]| Piece::new(corners, whole.slab, whole.face);
        if self.len <= CAPACITY {
            return (piece(&self.corners[..self.len]), None);
        }
        self.corners[self.len] = self.corners[0];
        let middle = self.len / 2;
        (
            piece(&self.corners[..=middle]),
            Some(piece(&self.corners[middle..=self.len])),
        )
    }
}
