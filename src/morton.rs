//! Z-order (Morton) keys: the bits of each coordinate, interleaved.

use std::ops::{BitAnd, BitOr, Shl};

/// One `u32`, or a vector of them.
pub(crate) trait Bits:
    Copy + BitOr<Output = Self> + BitAnd<u32, Output = Self> + Shl<u32, Output = Self>
{
}

impl<B> Bits for B where B: Copy + BitOr<Output = B> + BitAnd<u32, Output = B> + Shl<u32, Output = B>
{}

/// Moves bit `i` of a 16-bit value to bit `2 * i`.
#[inline(always)]
pub(crate) fn spread2<B: Bits>(v: B) -> B {
    let v = (v | v << 8) & 0x00ff_00ff;
    let v = (v | v << 4) & 0x0f0f_0f0f;
    let v = (v | v << 2) & 0x3333_3333;
    (v | v << 1) & 0x5555_5555
}

/// Moves bit `i` of a 10-bit value to bit `3 * i`.
#[inline(always)]
pub(crate) fn spread3<B: Bits>(v: B) -> B {
    let v = (v | v << 16) & 0x0300_00ff;
    let v = (v | v << 8) & 0x0300_f00f;
    let v = (v | v << 4) & 0x030c_30c3;
    (v | v << 2) & 0x0924_9249
}

/// The key of a cell with 10-bit coordinates; `x` takes the lowest bit.
#[inline(always)]
pub(crate) fn key3<B: Bits>([x, y, z]: [B; 3]) -> B {
    spread3(x) | spread3(y) << 1 | spread3(z) << 2
}

/// The key of a cell with 20-bit coordinates.
#[cfg(feature = "voxel")]
#[inline(always)]
pub(crate) fn wide_key3([x, y, z]: [u32; 3]) -> u64 {
    let low = key3([x & 1023, y & 1023, z & 1023]);
    let high = key3([x >> 10 & 1023, y >> 10 & 1023, z >> 10 & 1023]);
    u64::from(high) << 30 | u64::from(low)
}
