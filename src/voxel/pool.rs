//! A flat array shared out in blocks, which are reused once they are freed.

use std::ops::Range;

/// Where a block starts. Its owner knows its length, from which its capacity follows.
///
/// A block is either packed, with no room to spare, or has a power of two as its capacity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Block(u32);

impl Block {
    const ROOMY: u32 = 1 << 31;
    /// The block of length zero.
    pub const NONE: Self = Self(0);

    fn packed(start: usize) -> Self {
        assert!(
            start < Self::ROOMY as usize,
            "a voxel octree stores at most 2^31 values"
        );
        Self(start as u32)
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        (self.0 & !Self::ROOMY) as usize
    }

    /// The same packed block, once its pool has been appended to another at `base`.
    pub fn moved_to(self, base: Self) -> Self {
        Self::packed(base.start() + self.start())
    }

    #[inline]
    fn capacity(self, len: usize) -> usize {
        if self.0 & Self::ROOMY == 0 {
            len
        } else {
            len.next_power_of_two()
        }
    }
}

#[derive(Clone)]
pub(super) struct Pool<T> {
    pub items: Vec<T>,
    /// `free[n]` lists the unused blocks of capacity `2^n`.
    free: Vec<Vec<Block>>,
}

impl<T: Copy> Pool<T> {
    pub const fn new() -> Self {
        Self {
            items: Vec::new(),
            free: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn slice(&self, block: Block, len: usize) -> &[T] {
        &self.items[block.start()..][..len]
    }

    /// The packed block that items pushed from now on will form.
    pub fn end(&self) -> Block {
        Block::packed(self.items.len())
    }

    /// Adds a packed block.
    pub fn pack(&mut self, items: &[T]) -> Block {
        let block = self.end();
        self.items.extend_from_slice(items);
        block
    }

    /// Adds a block with room to grow, in freed space if there is any.
    pub fn add(&mut self, items: &[T]) -> Block {
        let mut block = Block::NONE;
        self.splice(&mut block, 0, 0..0, items);
        block
    }

    /// Replaces `range` of a block of `len` items with `items`, moving the block if it must.
    pub fn splice(&mut self, block: &mut Block, len: usize, range: Range<usize>, items: &[T]) {
        let new_len = len - range.len() + items.len();
        let (old, from) = (*block, block.start());
        if new_len == 0 {
            *block = Block::NONE;
            return self.release(old, len);
        }
        if old.capacity(new_len) != old.capacity(len) {
            let filler = *items.first().unwrap_or_else(|| &self.items[from]);
            let capacity = new_len.next_power_of_two();
            let is_last = len != 0 && from + old.capacity(len) == self.items.len();
            let start = match self.reuse(capacity) {
                Some(start) => start,
                None if is_last && new_len > len => self.grow(from, capacity, filler),
                None => self.grow(self.items.len(), capacity, filler),
            };
            *block = Block(Block::packed(start).0 | Block::ROOMY);
            if start != from {
                self.items.copy_within(from..from + range.start, start);
                self.release(old, len);
            }
        }
        let at = block.start() + range.start;
        if new_len != len {
            self.items
                .copy_within(from + range.end..from + len, at + items.len());
        }
        self.items[at..][..items.len()].copy_from_slice(items);
    }

    /// Frees a block of `len` items, in pieces that are powers of two.
    pub fn release(&mut self, block: Block, len: usize) {
        let (mut start, mut left) = (block.start(), block.capacity(len));
        while left != 0 {
            let class = left.ilog2() as usize;
            if self.free.len() <= class {
                self.free.resize(class + 1, Vec::new());
            }
            self.free[class].push(Block::packed(start));
            start += 1 << class;
            left -= 1 << class;
        }
    }

    pub fn heap_size(&self) -> usize {
        let lists: usize = self.free.iter().map(Vec::capacity).sum();
        self.items.capacity() * size_of::<T>()
            + self.free.capacity() * size_of::<Vec<Block>>()
            + lists * size_of::<Block>()
    }

    fn reuse(&mut self, capacity: usize) -> Option<usize> {
        let list = self.free.get_mut(capacity.ilog2() as usize)?;
        list.pop().map(Block::start)
    }

    /// Makes the array end with a block at `start`.
    fn grow(&mut self, start: usize, capacity: usize, filler: T) -> usize {
        self.items.resize(start + capacity, filler);
        start
    }
}
