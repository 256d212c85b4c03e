//! Phase 3: finds the box of each class's key space, leaving out a few far-off items.
//!
//! With those inside, all the rest would share one cell and have to be keyed again, once for each
//! order of distance. An item outside takes the key of the nearest cell, which keeps keys monotone
//! and stretches only that cell's leaf, outwards.

use glam::{UVec4, Vec3A, Vec3Swizzles};

use super::gather::{Chunk, Edges};
use crate::octree::entry::CLASSES;
use crate::octree::key_space::KeySpace;
use crate::pool::survey;
use crate::shape::Aabb;

/// An item is far off when it is this many doublings beyond the typical coordinate.
const DOUBLINGS: u64 = 5;
/// They are left outside the key space if they are at most one item in this many.
const RARE: usize = 64;
/// Zeros and tiny coordinates count as 2^-10, so that they do not drag the mean down.
const LEAST_MAGNITUDE: f32 = 1.0 / 1024.0;

/// Each coordinate's binary exponent. Their mean is exact, so the order of the items cannot
/// change it. With z twice, the compiler sums them in one register.
#[inline(always)]
pub(super) fn exponents(center: Vec3A) -> UVec4 {
    let magnitude = center.abs().max(Vec3A::splat(LEAST_MAGNITUDE)).xyzz();
    UVec4::from_array(magnitude.to_array().map(|value| value.to_bits() >> 23))
}

/// The bounds to key each of the first `classes` in.
pub(super) fn bounds<K: Sync, T: Sync>(
    chunks: &[Chunk<K, T>],
    classes: usize,
    parallel: bool,
) -> [Aabb; CLASSES] {
    let mut bounds = [Aabb::EMPTY; CLASSES];
    (0..classes).for_each(|class| bounds[class] = bounds_of(chunks, class, parallel));
    bounds
}

fn bounds_of<K: Sync, T: Sync>(chunks: &[Chunk<K, T>], class: usize, parallel: bool) -> Aabb {
    let all = chunks
        .iter()
        .fold(Aabb::EMPTY, |all, chunk| all.union(chunk.bounds[class]));
    let len: usize = chunks.iter().map(|chunk| chunk.items.len()).sum();
    let sums = chunks
        .iter()
        .map(|chunk| chunk.exponents.as_u64vec4())
        .sum::<glam::U64Vec4>();
    let exponent = (sums.max_element() / len as u64 + DOUBLINGS) as u32;
    let near = Vec3A::splat(f32::from_bits(exponent << 23));
    let is_near = |point: Vec3A| point.abs().cmple(near).all();
    let all_near = |bounds: Aabb| is_near(bounds.min.into()) && is_near(bounds.max.into());
    if class > 0 || all_near(all) {
        return all;
    }

    let without_far = |chunk: &Chunk<K, T>| {
        if all_near(chunk.bounds[0]) {
            return (chunk.bounds[0], 0);
        }
        let mut far = 0;
        let centers = chunk
            .rows(Edges::of_class(0))
            .map(|row| chunk.items.center(row));
        let bounds = Aabb::around(centers.filter(|&center| {
            far += usize::from(!is_near(center));
            is_near(center)
        }));
        (bounds, far)
    };
    let both = |a: (Aabb, usize), b: (Aabb, usize)| (a.0.union(b.0), a.1 + b.1);
    let (bounds, far) = survey(parallel, chunks, without_far, ((Aabb::EMPTY, 0), both));
    if far <= len / RARE && KeySpace::fits(bounds) {
        bounds
    } else {
        all
    }
}
