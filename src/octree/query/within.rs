//! Range queries.

use std::iter::FusedIterator;
use std::ops::Range;

use glam::Vec3;

use super::{Filter, Selection};
use crate::debug::debug_by_name;
use crate::octree::Hit;
use crate::octree::seams::Image;
use crate::octree::walk::region::{Rings, Scan};
use crate::shape::Region;

impl<'a, K, T, F: Filter<K, T>> Selection<'a, K, T, F> {
    /// The items that touch a [`Sphere`](crate::Sphere), [`Aabb`](crate::Aabb),
    /// [`Frustum`](crate::Frustum), [`Ray`](crate::Ray) or a [`Region`] of your own.
    ///
    /// They come in a fixed but unspecified order, a few at a time, so stopping early is cheap.
    #[inline]
    pub fn within<R: Region>(self, region: R) -> Within<'a, K, T, F, R> {
        Within {
            selection: self,
            region,
            unread: 0..0,
            scan: Scan::new(),
        }
    }

    /// Finds what is within the first of two `radii`, and which of that is within the second.
    #[inline]
    pub(crate) fn find_rings(&self, center: Vec3, radii: [f32; 2], rings: &mut Rings) {
        rings.find(self.view(), center, radii);
        if !F::PASSES_ALL {
            rings.retain(|slot| self.accepts(slot));
        }
    }
}

/// The iterator of [`Selection::within`].
#[must_use = "iterators are lazy"]
pub struct Within<'a, K, T, F, R> {
    selection: Selection<'a, K, T, F>,
    region: R,
    unread: Range<usize>,
    scan: Scan,
}

impl<'a, K, T, F: Filter<K, T>, R: Region> Within<'a, K, T, F, R> {
    // In one function with the calls that search, a float total would be kept in memory.
    #[inline(never)]
    #[expect(
        clippy::redundant_closure,
        reason = "a call through `&mut` is not always inlined"
    )]
    fn fold_unread<B>(&self, total: B, add: &mut impl FnMut(B, Hit<'a, K, T>) -> B) -> B {
        let (slots, images) = (&self.scan.slots()[self.unread.clone()], self.scan.images());
        (self.unread.clone().zip(slots))
            .filter(|&(_, &slot)| self.selection.accepts(slot))
            .map(|(at, &slot)| self.selection.hit(slot).at(Image::at(images, at)))
            .fold(total, |total, hit| add(total, hit))
    }

    #[inline]
    fn refill(&mut self) -> bool {
        self.unread = 0..self.scan.next_batch(self.selection.view(), &self.region);
        !self.unread.is_empty()
    }
}

impl<'a, K, T, F: Filter<K, T>, R: Region> Iterator for Within<'a, K, T, F, R> {
    type Item = Hit<'a, K, T>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(at) = self.unread.next() {
                let slot = self.scan.slots()[at];
                if self.selection.accepts(slot) {
                    return Some(
                        self.selection
                            .hit(slot)
                            .at(Image::at(self.scan.images(), at)),
                    );
                }
            } else if !self.refill() {
                return None;
            }
        }
    }

    #[inline]
    fn fold<B, G: FnMut(B, Self::Item) -> B>(mut self, mut total: B, mut add: G) -> B {
        loop {
            if !self.unread.is_empty() {
                total = self.fold_unread(total, &mut add);
            }
            if !self.refill() {
                return total;
            }
        }
    }
}

impl<K, T, F: Filter<K, T>, R: Region> FusedIterator for Within<'_, K, T, F, R> {}

impl<K, T, F: Clone, R: Clone> Clone for Within<'_, K, T, F, R> {
    fn clone(&self) -> Self {
        Self {
            selection: self.selection.clone(),
            region: self.region.clone(),
            unread: self.unread.clone(),
            scan: self.scan.clone(),
        }
    }
}

debug_by_name!(Within<'a, K, T, F, R>);
