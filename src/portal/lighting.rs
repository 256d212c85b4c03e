//! Which lights matter to a view, what each reaches, and what casts shadows that can be seen.

use super::scene::{check_stamp, hits};
use super::shine::{Job, View};
use super::{Level, Scene, Visibility};
use crate::pool::share;
use crate::{Filter, Frustum, Hit, Octree, Region};

/// Fewer lights than this are not worth a job in the thread pool.
const LIGHTS_PER_JOB: usize = 32;

/// The lights that matter to one camera. Keep it from frame to frame, for its buffers.
#[derive(Clone, Default)]
pub struct Lighting {
    candidates: Vec<u32>,
    /// Only the first `used` hold results.
    jobs: Vec<Job>,
    used: usize,
    stamp: Option<u64>,
}

/// A light that may shine on something that the camera sees.
#[derive(Clone, Copy, Debug)]
pub struct ActiveLight<'a> {
    index: u32,
    lit: &'a [u32],
    casters: &'a [u32],
    stamp: Option<u64>,
}

impl Lighting {
    /// A result that holds nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The lights that matter, in the order given to [`Level::set_lights`](super::Level::set_lights).
    pub fn lights(&self) -> impl Iterator<Item = ActiveLight<'_>> + Clone {
        self.jobs[..self.used].iter().flat_map(move |job| {
            job.found.iter().map(move |found| ActiveLight {
                index: found.index,
                lit: &job.lit.slots()[found.lit.clone()],
                casters: &job.casters.slots()[found.casters.clone()],
                stamp: self.stamp,
            })
        })
    }
}

impl std::fmt::Debug for Lighting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.lights()).finish()
    }
}

impl<'l> ActiveLight<'l> {
    /// Its position among the level's lights.
    pub fn index(&self) -> usize {
        self.index as usize
    }

    /// The entities that it reaches, whether or not the camera sees them. Each comes once.
    ///
    /// # Panics
    /// If `index` is not the one that was looked at, or has been rebuilt since.
    #[track_caller]
    pub fn lit<'a, K, T>(
        &self,
        index: &'a Octree<K, T>,
    ) -> impl ExactSizeIterator<Item = Hit<'a, K, T>> + Clone + use<'a, 'l, K, T> {
        hits(index, self.stamp, self.lit)
    }

    /// Those of the [`lit`](Self::lit) entities that are visible, or whose shadows may be.
    ///
    /// # Panics
    /// As for [`lit`](Self::lit).
    #[track_caller]
    pub fn casters<'a, K, T>(
        &self,
        index: &'a Octree<K, T>,
    ) -> impl ExactSizeIterator<Item = Hit<'a, K, T>> + Clone + use<'a, 'l, K, T> {
        hits(index, self.stamp, self.casters)
    }
}

impl<K: Send + Sync, T: Send + Sync, F: Filter<K, T>> Scene<'_, K, T, F> {
    /// Finds the lights and shadow casters for a view, and leaves them in `lighting`.
    ///
    /// Many lights are shared among the threads of the current rayon pool.
    ///
    /// # Panics
    /// If `visibility` was found in another index, or before a rebuild.
    #[track_caller]
    pub fn illuminate(&self, visibility: &Visibility, lighting: &mut Lighting) {
        check_stamp(self.entities.tree(), visibility.stamp);
        (lighting.stamp, lighting.used) = (visibility.stamp, 0);
        let Some(frustum) = &visibility.frustum else {
            return;
        };
        let Lighting {
            candidates,
            jobs,
            used,
            ..
        } = lighting;
        find_candidates(self.level, visibility, frustum, candidates);

        *used = match candidates.len() / LIGHTS_PER_JOB {
            0 | 1 => 1,
            many => many.min(2 * rayon::current_num_threads()),
        };
        jobs.resize_with(jobs.len().max(*used), Job::default);
        let part = |i: usize| {
            &candidates[candidates.len() * i / *used..candidates.len() * (i + 1) / *used]
        };
        let run = |_, (i, job): (usize, &mut Job)| {
            self.entities.with_vectors(|entities| {
                let view = View {
                    level: self.level,
                    entities,
                    visibility,
                    frustum,
                };
                job.run(&view, part(i));
            });
        };
        share(true, jobs[..*used].iter_mut().enumerate(), run);
    }
}

/// The lights that might matter, by their bounds alone.
fn find_candidates(
    level: &Level,
    visibility: &Visibility,
    frustum: &Frustum,
    found: &mut Vec<u32>,
) {
    let (lights, trace) = (&level.lights, &visibility.trace);
    found.clear();
    for room in &trace.rooms {
        lights.within(room.bounds, |id| {
            if lights.list[id as usize].sphere.intersects(&room.bounds) {
                found.push(id);
            }
        });
    }
    // Where the eye or a light is in no sector, no wall comes between them.
    if !trace.is_enclosed() || lights.outside.any() {
        lights.within(frustum, |id| {
            if !trace.is_enclosed() || lights.outside[id as usize] {
                found.push(id);
            }
        });
    }
    found.sort_unstable();
    found.dedup();
}
