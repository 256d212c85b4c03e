//! Sharing work and buffers between threads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

/// How often the calling thread looks whether the others are done, before it sleeps.
const LOOKS: usize = 500;

/// Calls `work(thread, job)` for each job: if `parallel`, on as many threads as rayon's pool has.
///
/// Each thread has a number below that, and takes a run of neighbouring jobs in order, so that it
/// finds in its cache what it left there in the last phase. It then helps with the others' runs.
pub(crate) fn share<J: Send>(
    parallel: bool,
    jobs: impl ExactSizeIterator<Item = J>,
    work: impl Fn(usize, J) + Sync,
) {
    let (len, work) = (jobs.len(), &work as &(dyn Fn(usize, J) + Sync));
    let threads = match parallel && len > 1 {
        true => rayon::current_num_threads().min(len),
        false => 1,
    };
    if threads == 1 {
        return jobs.for_each(|job| work(0, job));
    }
    let jobs: Vec<_> = jobs.map(|job| Mutex::new(Some(job))).collect();
    share_numbers(threads, len, &|thread, number| {
        let job = lock(&jobs[number]).take();
        work(thread, job.expect("each number is given out once"))
    });
}

/// Merges what `measure` finds in each of `parts`, in their order. `measure` is [shared](share).
pub(crate) fn survey<P: Sync, R: Copy + Send>(
    parallel: bool,
    parts: &[P],
    measure: impl Fn(&P) -> R + Sync,
    (none, merge): (R, impl Fn(R, R) -> R),
) -> R {
    let measure = &measure as &(dyn Fn(&P) -> R + Sync);
    if !parallel {
        return parts.iter().map(measure).fold(none, merge);
    }
    let mut found = vec![none; parts.len()];
    let jobs = parts.iter().zip(&mut found);
    share(true, jobs, |_, (part, found)| *found = measure(part));
    found.into_iter().fold(none, merge)
}

/// The same as [`share`] for the numbers below `len`, in one copy for all kinds of job.
fn share_numbers(threads: usize, len: usize, work: &(dyn Fn(usize, usize) + Sync)) {
    let start = |thread: usize| (len * thread).div_ceil(threads);
    let runs: Vec<_> = (0..threads)
        .map(|thread| Mutex::new(start(thread)..start(thread + 1)))
        .collect();
    on_threads(threads, &|thread| {
        for owner in (thread..threads).chain(0..thread) {
            let take = || match owner == thread {
                true => lock(&runs[owner]).next(),
                false => lock(&runs[owner]).next_back(),
            };
            std::iter::from_fn(take).for_each(|number| work(thread, number));
        }
    });
}

/// The calling thread is number 0. If it handed all the work to the pool and slept, each call would
/// cost three wake-ups in a row, and often start with two threads on one core.
fn on_threads(count: usize, run: &(dyn Fn(usize) + Sync)) {
    let others = || (1..count).into_par_iter().with_max_len(1).for_each(run);
    if rayon::current_thread_index().is_some() {
        rayon::join(|| run(0), others);
        return;
    }
    let are_done = AtomicBool::new(false);
    rayon::in_place_scope(|scope| {
        scope.spawn(|_| {
            others();
            are_done.store(true, Relaxed);
        });
        // The pool has a thread to spare, and the first to wake may be the one on this core. With
        // two awake, a frame takes a fifth less time.
        scope.spawn(|_| ());
        run(0);
        for _ in 0..LOOKS {
            // The scope learns of the end a moment after the flag does.
            let is_last_look = are_done.load(Relaxed);
            std::thread::yield_now();
            if is_last_look {
                break;
            }
        }
    });
}

/// Locks buffers that are still fit to use after a panic, such as one in the user's `Ord`.
pub(crate) fn lock<B>(buffers: &Mutex<B>) -> MutexGuard<'_, B> {
    buffers.lock().unwrap_or_else(PoisonError::into_inner)
}
