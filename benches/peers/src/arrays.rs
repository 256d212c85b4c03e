//! The arrays that a game keeps beside a hand-written index or a library's tree.

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::{Query, World};
use rayon::prelude::*;

/// Less work than this is not worth handing to another thread.
pub const PIECE: usize = 16_384;

/// A point's coordinates: all three, or x and z for a flat scene.
#[inline]
pub fn coordinates<const D: usize>(at: Vec3) -> [f32; D] {
    std::array::from_fn(|axis| at[if D == 2 { 2 * axis } else { axis }])
}

/// The vector from one point's [`coordinates`] to another's.
#[inline]
pub fn offset<const D: usize>(from: &[f32; D], to: &[f32; D]) -> Vec3 {
    let along = |axis: usize| to[axis] - from[axis];
    Vec3::new(along(0), if D == 2 { 0.0 } else { along(1) }, along(D - 1))
}

#[inline]
pub fn distance_squared<const D: usize>(a: &[f32; D], b: &[f32; D]) -> f32 {
    let along = |axis: usize| (a[axis] - b[axis]) * (a[axis] - b[axis]);
    (1..D).fold(along(0), |sum, axis| sum + along(axis))
}

/// Entities as the world has them, in rows, and in an index's order, in places.
#[derive(Default)]
pub struct Arrays<const D: usize, T> {
    pub rows: Vec<(Vec3, T)>,
    /// Each row's place.
    pub places: Vec<u32>,
    pub points: Vec<[f32; D]>,
    pub data: Vec<T>,
}

impl<const D: usize, T> Arrays<D, T> {
    /// Hands each entity the result at its place.
    pub fn apply<Q: Query, R: Sync>(
        &mut self,
        world: &World,
        results: &[R],
        write: impl Fn(Q::Item<'_>, &R) + Sync,
    ) where
        for<'q> Q::Item<'q>: Send,
    {
        zip_world::<Q, _>(world, &mut self.places, |components, place| {
            write(components, &results[*place as usize]);
        });
    }
}

/// Reads a world in parallel, into `rows` in hecs's order. The world has one archetype.
pub fn gather<Q: Query, R: Clone + Default + Send>(
    world: &World,
    rows: &mut Vec<R>,
    row: impl Fn(Q::Item<'_>) -> R + Sync,
) where
    for<'q> Q::Item<'q>: Send,
{
    rows.resize(world.len() as usize, R::default());
    zip_world::<Q, R>(world, rows, |components, slot| *slot = row(components));
}

/// Visits each entity of a one-archetype world with its row; in parallel if there are many.
pub fn zip_world<Q: Query, R: Send>(
    world: &World,
    rows: &mut [R],
    visit: impl Fn(Q::Item<'_>, &mut R) + Sync,
) where
    for<'q> Q::Item<'q>: Send,
{
    let mut query = world.query::<Q>();
    let batches: Vec<_> = query.iter_batched(PIECE as u32).collect();
    batches
        .into_par_iter()
        .zip(rows.par_chunks_mut(PIECE))
        .for_each(|(batch, rows)| {
            batch
                .zip(rows)
                .for_each(|(components, row)| visit(components, row));
        });
}
