//! Tests a ray against all 64 children of a node at once.
//!
//! Space is mirrored so that the ray runs forwards on every axis; Z order is then front to back.
//! The children share four slabs on each axis. One vector holds all twelve, with lane
//! `4 * n + axis` for slab `n` and z repeated in the spare lanes. The distances to them have the
//! same bits as in [`Ray::hit`].

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, i32x16, u8x64, u64x8};
use glam::{BVec3, IVec3, Vec3};

use super::grid::{LEVELS, coordinate, width};
use crate::Ray;

/// The lower planes of a node's slabs, in mirrored space.
///
/// All arithmetic on these small numbers is exact, so it may be fused.
pub(super) type Planes<S> = f32x16<S>;

#[repr(align(64))]
struct Tables {
    /// What takes a node's planes to each child's, in units of the child's width.
    descents: [[f32; 16]; 64],
    /// Byte `index` of entry `octant` has bit `index ^ octant` set.
    mirrored_bits: [u64; 8],
    /// The width of a child at each level.
    widths: [f32; LEVELS],
}

static TABLES: Tables = {
    let mut tables = Tables {
        descents: [[0.0; 16]; 64],
        mirrored_bits: [0; 8],
        widths: [0.0; LEVELS],
    };
    let mut entry = 0;
    while entry < 64 * 16 {
        let (index, lane) = (entry / 16, entry % 16);
        let offset = coordinate(index, [0, 1, 2, 2][lane % 4]);
        tables.descents[index][lane] = offset as f32 - 0.75 * (lane / 4) as f32;
        let (octant, byte) = (index / 8, index % 8);
        tables.mirrored_bits[octant] |= 1 << (8 * byte + (byte ^ octant));
        tables.widths[index % LEVELS] = width((index % LEVELS) as u32) as f32;
        entry += 1;
    }
    tables
};

/// A ray in mirrored space.
pub(super) struct Probe<S: Simd> {
    simd: S,
    backwards: BVec3,
    /// The byte and the bit of a mask that hold each mirrored child.
    bytes: u8x64<S>,
    bits: u8x64<S>,
    /// Turns a mirrored child index into a true one, and back, by exclusive or.
    pub flip: u32,
    /// The leading and trailing corners of the box that the ray carries.
    front: f32x16<S>,
    back: f32x16<S>,
    inverse: f32x16<S>,
    /// Nothing farther than this is of interest.
    pub limit: f32,
}

impl<S: Simd> Probe<S> {
    #[inline(always)]
    pub fn new(simd: S, ray: &Ray) -> Self {
        let inverse = by_axis(simd, ray.inverse);
        let signs = f32x16::splat(simd, 1.0).copysign(inverse);
        let (origin, half) = (
            by_axis(simd, ray.origin()) * signs,
            by_axis(simd, ray.half_extents),
        );
        let (mut front, mut back) = (origin + half, origin - half);
        if !ray.inverse.is_finite() {
            // On a still axis, a corner in a plane would give 0 x infinity. Half a voxel outwards
            // it overlaps the same voxels, and lies in no plane.
            front = inverse.is_finite().select(front, front.floor() + 0.5);
            back = inverse.is_finite().select(back, back.ceil() - 0.5);
        }
        let octant = ray.direction().is_negative_bitmask();
        Self {
            simd,
            backwards: ray.inverse.cmplt(Vec3::ZERO),
            bytes: u8x64::from_fn(simd, |index| index as u8 / 8) ^ octant as u8,
            bits: u64x8::splat(simd, TABLES.mirrored_bits[octant as usize]).bitcast(),
            flip: octant * 0b001_001,
            front,
            back,
            inverse: inverse.abs(),
            limit: ray.max_distance,
        }
    }

    /// The planes of the node at `corner` and `level`.
    #[inline(always)]
    pub fn planes(&self, corner: IVec3, level: u32) -> Planes<S> {
        let corner = by_axis(self.simd, self.reflect(corner, width(level + 1)).as_vec3());
        let slabs = f32x16::from_fn(self.simd, |lane| (lane / 4) as f32);
        slabs.mul_add(TABLES.widths[level as usize], corner)
    }

    /// The planes of a child of a node at `level`.
    #[inline(always)]
    pub fn child(&self, planes: Planes<S>, level: u32, mirrored: u32) -> Planes<S> {
        let descent = f32x16::load_array_ref(self.simd, &TABLES.descents[mirrored as usize]);
        descent.mul_add(TABLES.widths[level as usize], planes)
    }

    /// The true lowest voxel of a child at `level`.
    #[inline(always)]
    pub fn corner(&self, child: Planes<S>, level: u32) -> IVec3 {
        let planes: i32x16<S> = child.to_int();
        self.reflect(IVec3::new(planes[0], planes[1], planes[2]), width(level))
    }

    #[inline(always)]
    fn reflect(&self, corner: IVec3, width: i32) -> IVec3 {
        IVec3::select(self.backwards, -corner - width, corner)
    }

    /// A mask of children, in mirrored order.
    #[inline(always)]
    pub fn mirror(&self, mask: u64) -> u64 {
        let copies: u8x64<S> = u64x8::splat(self.simd, mask).bitcast();
        let bits = copies.swizzle_dyn_within_blocks(self.bytes) & self.bits;
        bits.simd_ne(0).to_bitmask()
    }

    /// The children that the ray meets. For a sweep, they include those that it only touches.
    #[inline(always)]
    pub fn crossed(&self, planes: Planes<S>, level: u32) -> u64 {
        let upper = planes + TABLES.widths[level as usize];
        // No distance is NaN, and the order among negative ones does not matter. So they are
        // compared as integers, which more of the processor's pipes can do.
        let enter: i32x16<S> = ((planes - self.front) * self.inverse).bitcast();
        let leave: i32x16<S> = ((upper - self.back) * self.inverse).bitcast();
        let slabs = (enter.max(0), leave.min(self.limit.abs().to_bits() as i32));

        // Sixteen children in Z order span all of x, half of y and half of z.
        let x = self.spread::<0, 0>(slabs);
        let low = overlap(x, self.spread::<1, 0>(slabs));
        let high = overlap(x, self.spread::<1, 16>(slabs));
        let (near, far) = (self.spread::<2, 0>(slabs), self.spread::<2, 32>(slabs));
        meet(low, near) | meet(high, near) << 16 | meet(low, far) << 32 | meet(high, far) << 48
    }

    /// The slabs on `AXIS` of the 16 children from `FIRST`.
    #[inline(always)]
    fn spread<const AXIS: usize, const FIRST: usize>(&self, slabs: Stretches<S>) -> Stretches<S> {
        // Alternating between the two copies of z gets one shuffle from the compiler, not two.
        let source = |lane| {
            let slab = coordinate(FIRST + lane, AXIS);
            4 * slab + AXIS + AXIS / 2 * (slab % 2)
        };
        (
            i32x16::from_fn(self.simd, |lane| slabs.0[source(lane)]),
            i32x16::from_fn(self.simd, |lane| slabs.1[source(lane)]),
        )
    }
}

/// The starts and ends of 16 stretches of the ray.
type Stretches<S> = (i32x16<S>, i32x16<S>);

#[inline(always)]
fn overlap<S: Simd>(a: Stretches<S>, b: Stretches<S>) -> Stretches<S> {
    (a.0.max(b.0), a.1.min(b.1))
}

#[inline(always)]
fn meet<S: Simd>(a: Stretches<S>, b: Stretches<S>) -> u64 {
    let (start, end) = overlap(a, b);
    start.simd_le(end).to_bitmask()
}

#[inline(always)]
fn by_axis<S: Simd>(simd: S, v: Vec3) -> f32x16<S> {
    f32x16::block_splat(f32x4::load_array(simd, [v.x, v.y, v.z, v.z]))
}
