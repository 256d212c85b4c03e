//! Orders one leaf by counting, for each key, the keys below it. Unlike a comparison sort, that
//! has no branch to mispredict.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x16, u32x16};

use crate::octree::layout::LEAF;
use crate::simd::{LANES, counting_from, load};

/// Ranks the first `len` of `keys`. Returns whether any are equal, and so share a rank.
pub(super) fn rank(level: Level, keys: &[u32], len: usize, ranks: &mut [u32; LEAF]) -> bool {
    let keys = keys.first_chunk().expect("the buffer is padded");
    dispatch!(level, simd => rank_at(simd, keys, len, ranks))
}

#[inline(always)]
fn rank_at<S: Simd>(simd: S, keys: &[u32; LEAF], len: usize, ranks: &mut [u32; LEAF]) -> bool {
    // Keys have 30 bits, and signed comparisons are the cheap ones.
    let low: i32x16<S> = load::<S, u32x16<S>>(simd, keys, 0).bitcast();
    let high: i32x16<S> = load::<S, u32x16<S>>(simd, keys, LANES).bitcast();
    let zero = i32x16::splat(simd, 0);
    let mut below = [zero; 2];
    for &key in &keys[..len] {
        below[0] -= low.simd_gt(key as i32).to_vector();
        below[1] -= high.simd_gt(key as i32).to_vector();
    }
    let mut total = zero;
    for (half, below) in below.into_iter().enumerate() {
        let first = half * LANES;
        below
            .bitcast::<u32x16<S>>()
            .store_slice(&mut ranks[first..first + LANES]);
        total += counting_from(simd, first as u32)
            .simd_lt(len as u32)
            .select(below, zero);
    }
    total.reduce_sum() as usize != len * (len - 1) / 2
}

/// Gives items that share a rank the following ones, in the order of their ids.
pub(super) fn break_ties<K: Ord>(ranks: &mut [u32], id: impl Fn(usize) -> K) {
    let mut holders = [0u8; LEAF];
    let mut sharing = [0u8; LEAF];
    for (item, &rank) in ranks.iter().enumerate() {
        let first = rank as usize;
        let mut place = first + usize::from(sharing[first]);
        sharing[first] += 1;
        while place > first && id(item) < id(holders[place - 1].into()) {
            holders[place] = holders[place - 1];
            place -= 1;
        }
        holders[place] = item as u8;
    }
    for (rank, &item) in (0..).zip(&holders[..ranks.len()]) {
        ranks[usize::from(item)] = rank;
    }
}
