//! The lists of neighbours in one thread's share of a pass, found a batch at a time.

use std::iter::FusedIterator;
use std::ops::Range;

use crate::debug::debug_by_name;
use crate::octree::columns::out_of_line;
use crate::octree::seams::Image;
use crate::octree::walk::batch::{Batch, Sides};
use crate::octree::walk::closest::Packets;
use crate::octree::walk::cursor::Cursor;
use crate::octree::walk::join::Join;
use crate::octree::{Hit, Octree};

pub(super) struct Lists {
    pub cursor: Cursor,
    pub batch: Batch,
    /// The subjects of the batch whose lists have not been taken, and where the next list starts.
    unread: Range<usize>,
    start: usize,
    searcher: Searcher,
}

#[expect(
    clippy::large_enum_variant,
    reason = "each thread has one, on its stack"
)]
enum Searcher {
    InRange(Join),
    Nearest(Packets),
}

impl Lists {
    pub fn new(cursor: Cursor, k: Option<usize>) -> Self {
        Self {
            cursor,
            batch: Batch::default(),
            unread: 0..0,
            start: 0,
            searcher: match k {
                Some(k) => Searcher::Nearest(Packets::new(k)),
                None => Searcher::InRange(Join::new()),
            },
        }
    }

    /// Finds the lists of the next few subjects, unless all have had theirs.
    #[inline]
    pub fn next_batch(
        &mut self,
        sides: Sides<'_>,
        accept: Option<impl Fn(u32, u32) -> bool>,
    ) -> bool {
        let batch = &mut self.batch;
        if batch.is_last() {
            return false;
        }
        match &mut self.searcher {
            Searcher::Nearest(packets) => {
                packets.fill(batch, sides, accept.as_ref().map(|accept| accept as _))
            }
            Searcher::InRange(join) => {
                join.fill(batch, sides);
                if let Some(accept) = accept {
                    batch.retain(accept);
                }
            }
        }
        batch.find_images(sides);
        (self.unread, self.start) = (batch.filled.clone(), 0);
        true
    }

    #[inline(always)]
    pub fn is_ready(&self) -> bool {
        !self.unread.is_empty()
    }

    /// The slot of the subject that is ready.
    #[inline(always)]
    pub fn peek(&self) -> u32 {
        self.batch.subjects.slots[self.unread.start]
    }

    /// That slot, and its neighbours in `tree`.
    #[inline(always)]
    pub fn take<'a, K, T>(&mut self, tree: &'a Octree<K, T>) -> (u32, Neighbors<'_, 'a, K, T>) {
        let (me, end) = (self.peek(), self.batch.ends[self.unread.start]);
        self.unread.start += 1;
        let list = std::mem::replace(&mut self.start, end)..end;
        let images = if self.batch.crossed.any() {
            &self.batch.images[list.clone()]
        } else {
            &[]
        };
        let slots = self.batch.others[list].iter();
        (
            me,
            Neighbors {
                tree,
                slots,
                images,
            },
        )
    }
}

/// One item's neighbours. Clone it to go through them twice.
pub struct Neighbors<'n, 'a, K, T = ()> {
    tree: &'a Octree<K, T>,
    slots: std::slice::Iter<'n, u32>,
    /// The image of each, or none if they are all at home.
    images: &'n [u32],
}

impl<'a, K, T> Iterator for Neighbors<'_, 'a, K, T> {
    type Item = Hit<'a, K, T>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let hit = Hit::new(self.tree, *self.slots.next()?);
        let Some(&bits) = self.images.split_off_first() else {
            return Some(hit);
        };
        out_of_line();
        Some(hit.at(Image(bits)))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.slots.size_hint()
    }

    #[inline]
    fn last(mut self) -> Option<Self::Item> {
        self.next_back()
    }

    #[inline]
    fn fold<B, G: FnMut(B, Self::Item) -> B>(self, total: B, mut add: G) -> B {
        self.slots.enumerate().fold(total, |total, (place, &slot)| {
            add(
                total,
                Hit::new(self.tree, slot).at(Image::at(self.images, place)),
            )
        })
    }
}

impl<K, T> DoubleEndedIterator for Neighbors<'_, '_, K, T> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        let hit = Hit::new(self.tree, *self.slots.next_back()?);
        Some(
            self.images
                .split_off_last()
                .map_or(hit, |&bits| hit.at(Image(bits))),
        )
    }
}

impl<K, T> ExactSizeIterator for Neighbors<'_, '_, K, T> {}

impl<K, T> FusedIterator for Neighbors<'_, '_, K, T> {}

impl<K, T> Clone for Neighbors<'_, '_, K, T> {
    fn clone(&self) -> Self {
        Self {
            slots: self.slots.clone(),
            ..*self
        }
    }
}

debug_by_name!(Neighbors<'n, 'a, K, T>);
