//! The parallel top of the radix sort: one pass on the keys' first bits cuts a run into buckets
//! that fit the cache, and each bucket becomes a task.

use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::nodes::{Child, Prefix};
use super::run::{Build, ITEMS_PER_COUNTER, Run, pack};
use super::sort::Sorter;
use crate::octree::frame::{Frame, KEY_BITS};
use crate::octree::layout::{FANOUT, NONE};
use crate::shape::Aabb;

/// Neighbouring buckets share a task up to this size.
const TASK: usize = 4096;
/// The pass aims for buckets of this size, within these numbers of bits.
const BUCKET: usize = 1024;
const DIGIT_BITS: (u32, u32) = (8, 11);
/// The least that one thread counts and scatters.
pub(super) const PIECE: usize = ITEMS_PER_COUNTER << DIGIT_BITS.1;

/// The open children of one task.
#[derive(Default)]
struct Open {
    children: [Child; FANOUT],
    len: usize,
}

impl Open {
    fn new(children: &[Child]) -> Self {
        let mut open = Self::default();
        open.children[..children.len()].copy_from_slice(children);
        open.len = children.len();
        open
    }

    fn as_slice(&self) -> &[Child] {
        &self.children[..self.len]
    }
}

impl<K: Copy + Ord + Send + Sync, T: Copy + Send + Sync> Build<'_, K, T> {
    /// Keys a run inside `bounds`, sorts it, and returns its node. `list_rows` writes the rows
    /// from a given position in the run, unless they are in place already.
    pub fn subtree(
        &self,
        mut run: Run<'_, K, T>,
        bounds: Aabb,
        prefix: Prefix,
        list_rows: &(dyn Fn(usize, &mut [u32]) + Sync),
    ) -> Child {
        let len = run.len();
        let (open, inner) = match Frame::fit(bounds) {
            Some(frame) if len > self.serial_limit => {
                let inner = self.nodes.add_frame(frame);
                let bucket_bits = self.scatter(&mut run, &frame, list_rows);
                (
                    self.share_out(run, Prefix::whole(inner), bucket_bits),
                    inner,
                )
            }
            frame => {
                list_rows(0, run.rows);
                let inner = frame.map_or(NONE, |frame| self.nodes.add_frame(frame));
                (
                    self.serially(run, |sorter| sorter.key_and_sort(0..len, frame, inner)),
                    inner,
                )
            }
        };
        self.nodes.close(open.as_slice(), prefix, inner)
    }

    /// Fills `run.entries`, in buckets. Returns how many key bits are still unsorted.
    fn scatter(
        &self,
        run: &mut Run<'_, K, T>,
        frame: &Frame,
        list_rows: &(dyn Fn(usize, &mut [u32]) + Sync),
    ) -> u32 {
        let digit_bits = (run.len() / BUCKET)
            .ilog2()
            .clamp(DIGIT_BITS.0, DIGIT_BITS.1);
        let (buckets, shift) = (1 << digit_bits, KEY_BITS - digit_bits);
        let pieces = (run.len() / PIECE).min(4 * rayon::current_num_threads());
        let piece = run.len().div_ceil(pieces);
        let counters = &mut run.counters[..pieces * buckets];

        (
            run.keys.par_chunks_mut(piece),
            run.rows.par_chunks_mut(piece),
            counters.par_chunks_mut(buckets),
        )
            .into_par_iter()
            .enumerate()
            .for_each(|(number, (keys, rows, counts))| {
                list_rows(number * piece, rows);
                self.key(frame, rows, keys);
                counts.fill(0);
                keys.iter()
                    .for_each(|key| counts[(key >> shift) as usize] += 1);
            });

        let mut total = 0;
        for bucket in 0..buckets {
            for count in counters[bucket..].iter_mut().step_by(buckets) {
                total += std::mem::replace(count, total);
            }
        }

        let entries = &*run.entries;
        (
            run.keys.par_chunks(piece),
            run.rows.par_chunks(piece),
            counters.par_chunks_mut(buckets),
        )
            .into_par_iter()
            .for_each(|(keys, rows, cursors)| {
                for (&key, &row) in keys.iter().zip(rows) {
                    let cursor = &mut cursors[(key >> shift) as usize];
                    entries[*cursor as usize].store(pack(key, row), Relaxed);
                    *cursor += 1;
                }
            });
        shift
    }

    /// Halves a bucketed run until each part is one task's worth.
    fn share_out(&self, mut run: Run<'_, K, T>, prefix: Prefix, bucket_bits: u32) -> Open {
        let len = run.len();
        if len == 0 {
            return Open::default();
        }
        let one_bucket = prefix.free_bits == bucket_bits;
        if len <= TASK || (one_bucket && len <= self.serial_limit) {
            return self.serially(run, |sorter| sorter.sort(0..len, prefix));
        }
        if one_bucket {
            let bounds = (run
                .entries
                .par_chunks_mut(PIECE)
                .zip(run.rows.par_chunks_mut(PIECE)))
            .map(|(entries, rows)| self.measure(entries, rows))
            .reduce(|| Aabb::EMPTY, Aabb::union);
            return Open::new(&[self.subtree(run, bounds, prefix, &|_, _| ())]);
        }

        let halves = prefix.halves();
        let middle = pack(halves[1].first_key, 0);
        let front = run.take_front(
            run.entries
                .partition_point(|entry| entry.load(Relaxed) < middle),
        );
        let (left, right) = rayon::join(
            || self.share_out(front, halves[0], bucket_bits),
            || self.share_out(run, halves[1], bucket_bits),
        );
        self.join(&left, &right, halves)
    }

    // Not inlined, to keep its buffer out of every frame of the recursion.
    #[inline(never)]
    fn join(&self, left: &Open, right: &Open, halves: [Prefix; 2]) -> Open {
        let mut both = [Child::default(); 2 * FANOUT];
        let both = &mut both[..left.len + right.len];
        both[..left.len].copy_from_slice(left.as_slice());
        both[left.len..].copy_from_slice(right.as_slice());
        let len = self.nodes.join(both, left.len, halves);
        Open::new(&both[..len])
    }

    fn serially(
        &self,
        run: Run<'_, K, T>,
        work: impl FnOnce(&mut Sorter<'_, '_, '_, K, T>),
    ) -> Open {
        let thread = rayon::current_thread_index().unwrap_or(0) % self.workers.len();
        // Only a panic in the user's `Ord` poisons this, and it leaves nothing half done.
        let mut worker = self.workers[thread]
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner());
        worker.open.clear();
        work(&mut Sorter {
            build: self,
            run,
            worker: &mut worker,
        });
        Open::new(&worker.open)
    }
}
