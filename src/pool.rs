//! Entering rayon's pool.

/// Makes all of `work` one trip into the pool. Entering it for each phase costs a wake-up each.
pub(crate) fn in_pool_if(parallel: bool, work: impl FnOnce() + Send) {
    if parallel {
        rayon::scope(|_| work());
    } else {
        work();
    }
}
