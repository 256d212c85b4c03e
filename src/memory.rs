//! Helpers for buffers that are kept from frame to frame.

/// The memory that a vector has reserved.
pub(crate) fn bytes<T>(vector: &Vec<T>) -> usize {
    vector.capacity() * size_of::<T>()
}

/// Sets the length. The memory grows by an eighth at a time, where `Vec` would double it.
pub(crate) fn resize<E>(buffer: &mut Vec<E>, len: usize, value: impl FnMut() -> E) {
    if len > buffer.capacity() {
        buffer.reserve_exact(len.max(buffer.capacity() + buffer.capacity() / 8) - buffer.len());
    }
    buffer.resize_with(len, value);
}

/// Makes a buffer at least this long.
#[inline(always)]
pub(crate) fn grow<E: Clone + Default>(buffer: &mut Vec<E>, len: usize) {
    #[cold]
    #[inline(never)]
    fn lengthen<E: Clone + Default>(buffer: &mut Vec<E>, len: usize) {
        buffer.resize(len, E::default());
    }
    if buffer.len() < len {
        lengthen(buffer, len);
    }
}

/// Takes up to `len` elements off the front of a slice.
pub(crate) fn take_front<'a, E>(slice: &mut &'a mut [E], len: usize) -> &'a mut [E] {
    let whole = std::mem::take(slice);
    let (front, back) = whole.split_at_mut(len.min(whole.len()));
    *slice = back;
    front
}
