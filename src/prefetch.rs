//! Hints that memory will soon be used.

/// The bytes in a cache line.
pub(crate) const LINE: usize = 64;

/// Starts loading `slice[index]` into the cache. Any index will do.
#[inline(always)]
pub(crate) fn prefetch<T>(slice: &[T], index: usize) {
    hint::<false>(slice.as_ptr().wrapping_add(index).cast());
}

/// Starts loading `count` elements from `slice[index]` on. Any index will do.
#[inline(always)]
pub(crate) fn prefetch_run<T>(slice: &[T], index: usize, count: usize) {
    hint_run::<T, false>(slice, index, count);
}

/// [`prefetch_run`], for writing. Stores to a line that another core has read wait for it to give
/// the line up, and only a few can wait at once.
#[inline(always)]
pub(crate) fn claim_run<T>(slice: &[T], index: usize, count: usize) {
    hint_run::<T, true>(slice, index, count);
}

#[inline(always)]
fn hint_run<T, const WRITE: bool>(slice: &[T], index: usize, count: usize) {
    let first = slice.as_ptr().wrapping_add(index).cast::<u8>();
    for line in 0..(count * size_of::<T>()).div_ceil(LINE) {
        hint::<WRITE>(first.wrapping_add(line * LINE));
    }
}

#[inline(always)]
#[allow(unsafe_code)]
fn hint<const WRITE: bool>(address: *const u8) {
    // SAFETY: a prefetch changes no register, flag or memory, and never faults, whatever the
    // address. The x86-64 CPUs that lack `prefetchw`, since the Core 2, run it as a no-op.
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    unsafe {
        if WRITE {
            std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, preserves_flags, readonly));
        } else {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
        }
    }
    let _ = address;
}
