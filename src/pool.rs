//! Entering rayon's pool, and sharing buffers between its threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Makes all of `work` one trip into the pool. Entering it for each phase costs a wake-up each.
pub(crate) fn in_pool_if(parallel: bool, work: impl FnOnce() + Send) {
    if parallel {
        rayon::scope(|_| work());
    } else {
        work();
    }
}

/// Locks buffers that are still fit to use after a panic, such as one in the user's `Ord`.
pub(crate) fn lock<B>(buffers: &Mutex<B>) -> MutexGuard<'_, B> {
    buffers.lock().unwrap_or_else(PoisonError::into_inner)
}
