//! Keeps a few far-off items from stretching the frame.
//!
//! Keying crowded runs again would cope with them, at the price of a pass for each order of
//! distance. It is cheaper to fit the frame to the rest: an item outside takes the key of the
//! nearest cell, which keeps keys monotone and stretches only that cell's leaf, outwards.

use glam::{UVec3, Vec3A};
use rayon::prelude::*;

use super::chunk::Chunk;
use crate::octree::frame::Frame;
use crate::shape::Aabb;

/// An item is far off when it is this many doublings beyond the typical coordinate.
const DOUBLINGS: u64 = 5;
/// They are left outside the frame if they are at most one item in this many.
const RARE: usize = 64;
/// Zeros and tiny coordinates count as 2^-10, so that they do not drag the mean down.
const LEAST_MAGNITUDE: f32 = 1.0 / 1024.0;

/// Each coordinate's binary exponent. Their mean is exact, so the order of the items cannot
/// change it.
#[inline(always)]
pub(super) fn exponents(center: Vec3A) -> UVec3 {
    let magnitude = center.abs().max(Vec3A::splat(LEAST_MAGNITUDE));
    UVec3::from_array(magnitude.to_array().map(|value| value.to_bits() >> 23))
}

/// The frame for one size class, or `None` if it is a pile.
pub(super) fn frame_for<K: Sync, T: Sync>(
    chunks: &[Chunk<K, T>],
    class: usize,
    parallel: bool,
) -> Option<Frame> {
    let all = chunks
        .iter()
        .fold(Aabb::EMPTY, |all, chunk| all.union(chunk.bounds[class]));
    let len: usize = chunks.iter().map(|chunk| chunk.items.len()).sum();
    let sums = chunks
        .iter()
        .map(|chunk| chunk.exponents.as_u64vec3())
        .sum::<glam::U64Vec3>();
    let exponent = (sums.max_element() / len as u64 + DOUBLINGS) as u32;
    let near = Vec3A::splat(f32::from_bits(exponent << 23));
    let is_near = |point: Vec3A| point.abs().cmple(near).all();
    let all_near = |bounds: Aabb| is_near(bounds.min.into()) && is_near(bounds.max.into());
    if class > 0 || all_near(all) {
        return Frame::fit(all);
    }

    let without_far = |chunk: &Chunk<K, T>| {
        if all_near(chunk.bounds[0]) {
            return (chunk.bounds[0], 0);
        }
        let mut far = 0;
        let centers = chunk
            .between(&(0..1))
            .map(|place| chunk.items.center(place));
        let bounds = Aabb::around(centers.filter(|&center| {
            far += usize::from(!is_near(center));
            is_near(center)
        }));
        (bounds, far)
    };
    let (none, both) = ((Aabb::EMPTY, 0), |a: (Aabb, usize), b: (Aabb, usize)| {
        (a.0.union(b.0), a.1 + b.1)
    });
    let (bounds, far) = if parallel {
        chunks.par_iter().map(without_far).reduce(|| none, both)
    } else {
        chunks.iter().map(without_far).fold(none, both)
    };
    Frame::fit(bounds)
        .filter(|_| far <= len / RARE)
        .or_else(|| Frame::fit(all))
}
