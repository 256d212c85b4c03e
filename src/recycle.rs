//! Buffers for results, whose memory goes back to the index when they are dropped.
//!
//! An allocator hands a large block back to the system, so the next frame would fault in each page
//! of it again. Results may have any type, and may borrow, so only their raw memory can be kept.

#![allow(unsafe_code)]

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, Weak};

use crate::memory::take_front;
use crate::pool::{lock, share};

/// Allocators reuse blocks smaller than this well enough.
const WORTH_KEEPING: usize = 32 << 10;
/// The most blocks kept: a few results of each frame.
const MOST_BLOCKS: usize = 6;

/// An allocation of the global allocator, of nonzero size.
struct Block {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a block owns its memory, and nothing reads that through a block alone.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// Makes a vector of the block's first `len` elements.
    ///
    /// # Safety
    /// The layout must be that of an array of `E`, and that many must be initialised.
    unsafe fn into_vec<E>(self, len: usize) -> Vec<E> {
        let block = ManuallyDrop::new(self);
        let capacity = block.layout.size() / size_of::<E>();
        // SAFETY: by this function's contract. The vector now owns the memory.
        unsafe { Vec::from_raw_parts(block.start.as_ptr().cast(), len, capacity) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and has no other owner.
        unsafe { std::alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

/// The blocks that wait to be used again, oldest first.
#[derive(Default)]
pub(crate) struct Recycler(std::sync::OnceLock<Arc<Mutex<Vec<Block>>>>);

impl Recycler {
    pub fn heap_size(&self) -> usize {
        let size = |blocks: &Arc<Mutex<Vec<Block>>>| {
            lock(blocks).iter().map(|block| block.layout.size()).sum()
        };
        self.0.get().map_or(0, size)
    }

    /// An empty vector with room for `len`.
    pub fn vector<E>(&self, len: usize) -> Vec<E> {
        let size = len.saturating_mul(size_of::<E>());
        if !is_kept::<E>(len) {
            return Vec::with_capacity(len);
        }
        let fits = |block: &Block| {
            block.layout.align() == align_of::<E>()
                && block.layout.size().is_multiple_of(size_of::<E>())
                && (size..size + size / 4).contains(&block.layout.size())
        };
        let mut blocks = lock(self.0.get_or_init(Arc::default));
        match blocks.iter().rposition(fits) {
            // SAFETY: `fits` has checked the layout.
            Some(found) => unsafe { blocks.remove(found).into_vec(0) },
            // With room to spare, for a population that grows.
            None => Vec::with_capacity(len + len / 8),
        }
    }

    /// Wraps a vector, so that its memory comes back here.
    pub fn buffer<E>(&self, vector: Vec<E>) -> Buffer<E> {
        let home = self.0.get().filter(|_| is_kept::<E>(vector.capacity()));
        let Some(home) = home else {
            return Buffer(Storage::Plain(vector));
        };
        let mut vector = ManuallyDrop::new(vector);
        let block = Block {
            start: NonNull::new(vector.as_mut_ptr().cast())
                .expect("a vector's pointer is not null"),
            layout: Layout::array::<E>(vector.capacity()).expect("the vector has this layout"),
        };
        let loan = Loan {
            block: Some(block),
            home: Arc::downgrade(home),
        };
        Buffer(Storage::Lent(loan, vector.len(), PhantomData))
    }
}

/// Elements that need dropping stay in a plain vector.
fn is_kept<E>(len: usize) -> bool {
    !std::mem::needs_drop::<E>() && len.saturating_mul(size_of::<E>()) >= WORTH_KEEPING
}

/// Sends a block home when dropped. It is not generic, so that, as with a `Vec`, what the elements
/// borrow need not outlive it.
struct Loan {
    block: Option<Block>,
    home: Weak<Mutex<Vec<Block>>>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade() {
            let mut blocks = lock(&home);
            blocks.extend(self.block.take());
            if blocks.len() > MOST_BLOCKS {
                blocks.remove(0);
            }
        }
    }
}

/// A fixed list of elements.
pub(crate) struct Buffer<E>(Storage<E>);

enum Storage<E> {
    Plain(Vec<E>),
    /// The block of a `Vec<E>`, and its length.
    Lent(Loan, usize, PhantomData<E>),
}

impl<E> Buffer<E> {
    /// Where its memory will go back to, if that is still there.
    pub fn recycler(&self) -> Recycler {
        let home = match &self.0 {
            Storage::Plain(_) => None,
            Storage::Lent(loan, ..) => loan.home.upgrade(),
        };
        home.map_or_else(Recycler::default, |home| Recycler(home.into()))
    }

    pub fn into_vec(self) -> Vec<E> {
        match self.0 {
            Storage::Plain(vector) => vector,
            Storage::Lent(mut loan, len, _) => {
                let block = loan.block.take().expect("it is taken only once");
                // SAFETY: it came from a `Vec<E>` of this length.
                unsafe { block.into_vec(len) }
            }
        }
    }
}

impl Loan {
    fn start<E>(&self) -> *const E {
        let block = self.block.as_ref().expect("it is taken only when dropped");
        block.start.as_ptr().cast()
    }
}

impl<E> Deref for Buffer<E> {
    type Target = [E];

    #[inline]
    fn deref(&self) -> &[E] {
        match &self.0 {
            Storage::Plain(vector) => vector,
            // SAFETY: these are the pointer and the length of a `Vec<E>`, which this owns.
            Storage::Lent(loan, len, _) => unsafe {
                std::slice::from_raw_parts(loan.start(), *len)
            },
        }
    }
}

impl<E: Clone> Clone for Buffer<E> {
    fn clone(&self) -> Self {
        Self(Storage::Plain(self.to_vec()))
    }
}

/// One thread's part of a vector, which it fills from the front.
pub(crate) struct Writer<'a, E> {
    room: &'a mut [MaybeUninit<E>],
    /// This many are initialised, and are the writer's to drop.
    len: usize,
}

impl<E> Writer<'_, E> {
    #[inline(always)]
    pub fn push(&mut self, element: E) {
        self.room[self.len].write(element);
        self.len += 1;
    }
}

impl<E> Drop for Writer<'_, E> {
    fn drop(&mut self) {
        for element in &mut self.room[..self.len] {
            // SAFETY: `push` wrote it, and `fill_in_parts` has not taken it over.
            unsafe { element.assume_init_drop() }
        }
    }
}

/// Fills an empty vector in parallel: `fill(part, writer)` writes up to `room` elements for each
/// `(room, part)`. The parts end up in order, with no gaps.
pub(crate) fn fill_in_parts<E: Send, P: Send>(
    vector: &mut Vec<E>,
    parts: impl Iterator<Item = (usize, P)>,
    fill: impl Fn(P, &mut Writer<'_, E>) + Sync,
) {
    assert!(vector.is_empty());
    let mut spare = vector.spare_capacity_mut();
    let mut writers: Vec<_> = parts
        .map(|(room, part)| {
            (
                Some(part),
                Writer {
                    room: take_front(&mut spare, room),
                    len: 0,
                },
            )
        })
        .collect();
    share(true, writers.iter_mut(), |_, (part, shared)| {
        // On this thread's stack, since neighbours in the list share a cache line.
        let room = std::mem::take(&mut shared.room);
        let mut writer = Writer { room, len: 0 };
        fill(part.take().expect("each part is filled once"), &mut writer);
        *shared = writer;
    });
    let parts: Vec<_> = (writers.into_iter())
        .map(|(_, mut writer)| (writer.room.len(), std::mem::take(&mut writer.len)))
        .collect();
    let (start, mut from, mut len) = (vector.as_mut_ptr(), 0, 0);
    for (room, written) in parts {
        if from != len {
            // SAFETY: both runs lie in the capacity. The elements move, and their old places are
            // overwritten or left beyond the length.
            unsafe { std::ptr::copy(start.add(from), start.add(len), written) }
        }
        (from, len) = (from + room, len + written);
    }
    // SAFETY: the first `len` are now what the writers wrote, and gave up.
    unsafe { vector.set_len(len) }
}
