//! Z-order (Morton) keys: the bits of each coordinate, interleaved.

use fearless_simd::prelude::*;

/// A coordinate's bits reach their places in a key by these shifts, in this order.
const SHIFTS: [u32; 5] = [16, 8, 4, 2, 1];

/// Where the bits of x, y and z go in a 32-bit key. Any interleaving will do, so an axis can have
/// fewer bits than the others, or none. A fourth lane adds nothing to the key.
#[derive(Clone, Copy, Default)]
pub(crate) struct Interleaving {
    places: [u32; 4],
    /// For each shift, the places that it moves bits to.
    targets: [[u32; 4]; SHIFTS.len()],
}

impl Interleaving {
    /// From a mask of the places that each axis takes.
    pub fn new([x, y, z]: [u32; 3]) -> Self {
        let mut targets = [[0; 4]; SHIFTS.len()];
        for (axis, places) in [x, y, z].into_iter().enumerate() {
            for (bit, place) in crate::simd::ones(places).enumerate() {
                let (mut at, way) = (bit as u32, (place - bit) as u32);
                for (targets, shift) in targets.iter_mut().zip(SHIFTS) {
                    at += way & shift;
                    targets[axis] |= u32::from(way & shift != 0) << at;
                }
            }
        }
        Self {
            places: [x, y, z, 0],
            targets,
        }
    }

    /// Moves the bits of coordinates to their places. `lanes` says which axis each lane holds, by
    /// making a vector from a value for each axis.
    #[inline(always)]
    pub fn spread<S: Simd, V: SimdInt<S, Element = u32>>(
        &self,
        mut bits: V,
        lanes: impl Fn(&[u32; 4]) -> V,
    ) -> V {
        // A shift leaves copies behind, in places that are later overwritten or masked off.
        for (targets, shift) in self.targets.iter().zip(SHIFTS) {
            let targets = lanes(targets);
            bits = (bits & !targets) | ((bits << shift) & targets);
        }
        bits & lanes(&self.places)
    }
}

/// The key of a cell with 20-bit coordinates, interleaved evenly; `x` takes the lowest bit.
#[cfg(feature = "voxel")]
#[inline(always)]
pub(crate) fn wide_key3([x, y, z]: [u32; 3]) -> u64 {
    let spread = |v: u32| {
        let v = u64::from(v & 0xf_ffff);
        let v = (v | v << 32) & 0x001f_0000_0000_ffff;
        let v = (v | v << 16) & 0x001f_0000_ff00_00ff;
        let v = (v | v << 8) & 0x100f_00f0_0f00_f00f;
        let v = (v | v << 4) & 0x10c3_0c30_c30c_30c3;
        (v | v << 2) & 0x1249_2492_4924_9249
    };
    spread(x) | spread(y) << 1 | spread(z) << 2
}
