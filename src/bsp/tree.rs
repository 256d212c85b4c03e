//! The tree as users meet it.

use std::fmt;
use std::sync::OnceLock;

use super::build::build;
use super::faces::{FaceMaker, Faces};
use super::layout::Layout;
use super::order::Walk;
use super::{Fragment, Ordered, Skipped, TooManyFragments, Viewpoint};
use crate::memory::bytes;
use crate::shape::vec3;
use crate::{Aabb, Octree, SimdLevel};

const DEFAULT_BALANCE: f32 = 0.1;
/// A tree with fewer faces than this leaves its index to the first query.
const SMALL: usize = 256;

/// Polygons, each with data of type `T`, split so that they can be drawn in order from anywhere.
#[derive(Clone)]
pub struct BspTree<T = ()> {
    pub(super) layout: Layout,
    pub(super) faces: Faces,
    /// The faces, for rays. A small tree, which may be built each frame only to be drawn, fills this
    /// at its first query.
    pub(super) index: OnceLock<Octree<u32>>,
    /// One for each input polygon.
    pub(super) data: Vec<T>,
    skipped: Vec<Skipped>,
}

impl<T> BspTree<T> {
    /// Builds a tree from polygons, each given as its corners and its data.
    ///
    /// Concave and non-planar polygons are triangulated. Those that cannot be drawn are left out,
    /// and listed in [`skipped`](Self::skipped).
    ///
    /// # Errors
    /// [`TooManyFragments`].
    pub fn new<const N: usize, C>(
        polygons: impl IntoIterator<Item = (C, T)>,
    ) -> Result<Self, TooManyFragments>
    where
        C: IntoIterator<Item: Into<[f32; N]>>,
    {
        Self::with_balance(polygons, DEFAULT_BALANCE)
    }

    /// The same as [`new`](Self::new), which uses a `balance` of 0.1.
    ///
    /// Towards 0, planes are chosen to split few polygons. Towards 1, they are chosen to halve the
    /// set, for a shallower tree. Other values are clamped, and NaN means the default.
    pub fn with_balance<const N: usize, C>(
        polygons: impl IntoIterator<Item = (C, T)>,
        balance: f32,
    ) -> Result<Self, TooManyFragments>
    where
        C: IntoIterator<Item: Into<[f32; N]>>,
    {
        Self::with_simd_level(polygons, balance, SimdLevel::detect())
    }

    /// The same as [`with_balance`](Self::with_balance), but built and used at a lower vector level
    /// than the best, to test or time it. Results do not change.
    pub fn with_simd_level<const N: usize, C>(
        polygons: impl IntoIterator<Item = (C, T)>,
        balance: f32,
        level: SimdLevel,
    ) -> Result<Self, TooManyFragments>
    where
        C: IntoIterator<Item: Into<[f32; N]>>,
    {
        let polygons = polygons.into_iter();
        let expected = polygons.size_hint().0;
        let mut maker = FaceMaker::with_capacity(expected);
        let (mut data, mut skipped) = (Vec::with_capacity(expected), Vec::new());
        for (source, (corners, value)) in polygons.enumerate() {
            if let Err(flaw) = maker.add(source as u32, corners.into_iter().map(vec3)) {
                skipped.push(Skipped { source, flaw });
            }
            data.push(value);
        }
        let balance = if balance.is_nan() {
            DEFAULT_BALANCE
        } else {
            balance.clamp(0.0, 1.0)
        };
        let faces = maker.faces;
        let layout = build(&faces, balance, level.0)?;
        let tree = Self {
            layout,
            faces,
            index: OnceLock::new(),
            data,
            skipped,
        };
        if tree.faces.list.len() >= SMALL {
            tree.index();
        }
        Ok(tree)
    }

    /// The polygons that were left out, in input order.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// The box around all fragments, if there are any.
    pub fn bounds(&self) -> Option<Aabb> {
        self.layout.bounds.first().copied()
    }

    /// The bytes of heap in use, with the index for rays, but not what the polygons' data own.
    pub fn heap_size(&self) -> usize {
        let index = self.index.get().map_or(0, Octree::heap_size);
        let input = self.faces.heap_size() + bytes(&self.data) + bytes(&self.skipped);
        self.layout.heap_size() + index + input
    }

    /// Uses a lower vector level than the best for culling and queries, to test or time it. Results
    /// do not change.
    pub fn set_simd_level(&mut self, level: SimdLevel) {
        self.layout.level = level.0;
        if let Some(index) = self.index.get_mut() {
            index.set_simd_level(level);
        }
    }

    /// Every fragment, in the order of [`Fragment::index`].
    pub fn fragments(&self) -> impl ExactSizeIterator<Item = Fragment<'_, T>> + Clone {
        (0..self.layout.fragments.len() as u32).map(|index| Fragment::new(self, index))
    }

    /// Every fragment, each after all those that it covers. Coplanar ones come in input order.
    #[inline]
    pub fn back_to_front(&self, viewpoint: Viewpoint) -> Ordered<'_, T> {
        Ordered {
            tree: self,
            walk: Walk::new(&self.layout, viewpoint, false),
        }
    }

    /// The exact reverse of [`back_to_front`](Self::back_to_front).
    #[inline]
    pub fn front_to_back(&self, viewpoint: Viewpoint) -> Ordered<'_, T> {
        Ordered {
            tree: self,
            walk: Walk::new(&self.layout, viewpoint, true),
        }
    }
}

impl<T> fmt::Debug for BspTree<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("BspTree"))
            .field("polygons", &self.data.len())
            .field("fragments", &self.layout.fragments.len())
            .field("nodes", &self.layout.nodes.len())
            .field("skipped", &self.skipped.len())
            .finish()
    }
}
