//! Tree libraries. They are told the entities' Z order for free, and keep their data in it.

use std::num::NonZero;

use kiddo::{Eytzinger, KdTree, SquaredEuclidean, leaf_strategy::VecOfArenas};
use packed_spatial_index as packed;
use peers::{Arrays, PIECE, coordinates, distance_squared};
use rayon::prelude::*;
use rstar::RTree;
use rstar::primitives::GeomWithData;

use crate::peer::Search;
use peers::work::Work;

/// A library's tree, with the order to put its points in.
pub struct InOrder<T> {
    tree: Option<T>,
    /// The row at each place.
    order: Vec<u32>,
}

impl<T> InOrder<T> {
    pub fn new(order: &[u32]) -> Self {
        let order = order.to_vec();
        Self { tree: None, order }
    }

    fn tree(&self) -> &T {
        self.tree.as_ref().expect("the rebuild comes first")
    }

    fn sort_and_build<const D: usize, W: Work>(
        &mut self,
        arrays: &mut Arrays<D, W>,
        build: impl Fn(&[[f32; D]]) -> T,
    ) {
        // The order never changes, so neither do the places.
        if arrays.places.is_empty() {
            arrays.places = (0..self.order.len() as u32).collect();
            arrays
                .places
                .sort_by_key(|&place| self.order[place as usize]);
        }
        (self.order.par_iter().with_min_len(PIECE))
            .map(|&row| arrays.rows[row as usize])
            .map(|(at, data)| (coordinates(at), data))
            .unzip_into_vecs(&mut arrays.points, &mut arrays.data);
        self.tree = None;
        self.tree = Some(build(&arrays.points));
    }
}

/// kiddo's `ImmutableKdTree`, with `B` points to a leaf. Its default of 32 is best for the nearest
/// few, and 128 for a build and for a radius.
pub type Kiddo<const D: usize, const B: usize> =
    InOrder<KdTree<f32, u32, Eytzinger, VecOfArenas<f32, u32, D, B>, D, B>>;
type Squared = SquaredEuclidean<f32>;

impl<const D: usize, const B: usize> Search<D> for Kiddo<D, B> {
    type Scratch = ();

    fn rebuild<W: Work>(&mut self, arrays: &mut Arrays<D, W>) {
        self.sort_and_build(arrays, |points| {
            let tree = match points.len() {
                ..PIECE => KdTree::new_from_slice(points),
                _ => KdTree::new_from_slice_parallel(points),
            };
            tree.expect("an immutable tree takes any points")
        });
    }

    #[inline]
    fn within(
        &self,
        _: &[[f32; D]],
        at: &[f32; D],
        radius: f32,
        (): &mut (),
        mut visit: impl FnMut(usize),
    ) {
        let query = self.tree().query(at).within::<Squared>(radius * radius);
        query.unsorted().visit(|found| visit(found.item as usize));
    }

    #[inline]
    fn kth(&self, _: &[[f32; D]], at: &[f32; D], k: usize, (): &mut ()) -> Option<f32> {
        let query = self.tree().query(at);
        if k == 1 {
            return Some(query.nearest_one::<Squared>().execute().distance);
        }
        let found = query.nearest_n::<Squared>(NonZero::new(k)?).execute();
        found.last().map(|last| last.distance)
    }
}

pub type Rstar<const D: usize> = InOrder<RTree<GeomWithData<[f32; D], u32>>>;

impl<const D: usize> Search<D> for Rstar<D> {
    type Scratch = ();

    fn rebuild<W: Work>(&mut self, arrays: &mut Arrays<D, W>) {
        self.sort_and_build(arrays, |points| {
            let named = (0..)
                .zip(points)
                .map(|(place, &at)| GeomWithData::new(at, place));
            RTree::bulk_load(named.collect())
        });
    }

    fn within(
        &self,
        _: &[[f32; D]],
        at: &[f32; D],
        radius: f32,
        (): &mut (),
        mut visit: impl FnMut(usize),
    ) {
        let found = self.tree().locate_within_distance(*at, radius * radius);
        found.for_each(|found| visit(found.data as usize));
    }

    fn kth(&self, _: &[[f32; D]], at: &[f32; D], k: usize, (): &mut ()) -> Option<f32> {
        let found = match k {
            1 => self.tree().nearest_neighbor_with_distance_2(*at),
            _ => (self
                .tree()
                .nearest_neighbor_iter_with_distance_2(*at)
                .take(k))
            .last(),
        };
        found.map(|(_, squared)| squared)
    }
}

#[derive(Default)]
pub struct PackedScratch {
    search: packed::SearchWorkspace,
    neighbors: packed::NeighborWorkspace,
    found: Vec<usize>,
}

/// packed_spatial_index has separate types for each dimension.
macro_rules! packed_search {
    ($D:literal, $Index:ident, $Builder:ident, $Box:ident, $Point:ident, $($axis:literal),*) => {
        impl Search<$D> for InOrder<packed::$Index> {
            type Scratch = PackedScratch;

            fn rebuild<W: Work>(&mut self, arrays: &mut Arrays<$D, W>) {
                self.sort_and_build(arrays, |points| {
                    let mut builder = packed::$Builder::new(points.len()).parallel(true);
                    for at in points {
                        let at = packed::$Point::new($(at[$axis].into()),*);
                        builder.add(packed::$Box::from_point(at));
                    }
                    builder.finish_simd_f32().expect("every point was added")
                });
            }

            /// Its box search and a filter take half as long as its own radius search.
            #[inline]
            fn within(
                &self,
                points: &[[f32; $D]],
                at: &[f32; $D],
                radius: f32,
                PackedScratch { search, found, .. }: &mut PackedScratch,
                visit: impl FnMut(usize),
            ) {
                let corner = |by: f32| at.map(|x| f64::from(x) + f64::from(by));
                let (min, max) = (corner(-radius), corner(radius));
                let around = packed::$Box::new($(min[$axis],)* $(max[$axis]),*);
                let near = self.tree().search_with(around, search);
                found.resize(found.len().max(near.len()), 0);
                let (found, mut end, at) = (&mut found[..], 0, *at);
                for &place in near {
                    found[end] = place;
                    end += usize::from(distance_squared(&points[place], &at) <= radius * radius);
                }
                found[..end].iter().copied().for_each(visit);
            }

            fn kth(
                &self,
                points: &[[f32; $D]],
                at: &[f32; $D],
                k: usize,
                PackedScratch { neighbors, .. }: &mut PackedScratch,
            ) -> Option<f32> {
                let from = packed::$Point::new($(at[$axis].into()),*);
                let found = self.tree().neighbors_with(from, k, f64::INFINITY, neighbors);
                found.last().map(|&place| distance_squared(&points[place], at))
            }
        }
    };
}

packed_search! { 2, SimdIndex2DF32, Index2DBuilder, Box2D, Point2D, 0, 1 }
packed_search! { 3, SimdIndex3DF32, Index3DBuilder, Box3D, Point3D, 0, 1, 2 }
