//! Which lights matter to a view, what each reaches, and what casts shadows that can be seen.

use std::ops::Range;

use fearless_simd::{Simd, dispatch, mask32x16, prelude::*, u32x16};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::block::Block;
use super::light::OUTSIDE;
use super::scene::{check_stamp, hits};
use super::set::Set;
use super::shadow::Receiver;
use super::trace::{Beam, Trace};
use super::tracer::{Source, Tracer};
use super::{Light, Scene, Visibility};
use crate::simd::{LANES, append, bits, ones};
use crate::{Frustum, Hit, Octree};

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
                lit: &job.lit.slots[found.lit.clone()],
                casters: &job.casters.slots[found.casters.clone()],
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

impl<K: Send + Sync, T: Send + Sync> Scene<'_, K, T> {
    /// Finds the lights and shadow casters for a view, and leaves them in `lighting`.
    ///
    /// Many lights are shared among the threads of the current rayon pool.
    ///
    /// # Panics
    /// If `visibility` was found in another index, or before a rebuild.
    #[track_caller]
    pub fn illuminate(&self, visibility: &Visibility, lighting: &mut Lighting) {
        check_stamp(self.index, visibility.stamp);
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
        self.find_candidates(visibility, frustum, candidates);

        *used = match candidates.len() / LIGHTS_PER_JOB {
            0 | 1 => 1,
            many => many.min(2 * rayon::current_num_threads()),
        };
        jobs.resize_with(jobs.len().max(*used), Job::default);
        let view = View {
            scene: *self,
            visibility,
            frustum,
        };
        let share = |i: usize| {
            &candidates[candidates.len() * i / *used..candidates.len() * (i + 1) / *used]
        };
        let run = |(i, job): (usize, &mut Job)| dispatch!(self.index.simd_level(), simd => job.run(simd, &view, share(i)));
        match &mut jobs[..*used] {
            [only] => run((0, only)),
            jobs => jobs.par_iter_mut().enumerate().for_each(run),
        }
    }

    fn find_candidates(
        &self,
        visibility: &Visibility,
        frustum: &Frustum,
        candidates: &mut Vec<u32>,
    ) {
        let (lights, trace) = (&self.level.lights.index, &visibility.trace);
        candidates.clear();
        for room in &trace.rooms {
            lights
                .within(trace.bounds(room))
                .for_each(|hit| candidates.push(hit.id()));
        }
        let layers = if trace.is_enclosed() {
            OUTSIDE
        } else {
            u32::MAX
        };
        lights
            .layers(layers)
            .within(frustum)
            .for_each(|hit| candidates.push(hit.id()));
        candidates.sort_unstable();
        candidates.dedup();
    }
}

struct View<'a, K, T> {
    scene: Scene<'a, K, T>,
    visibility: &'a Visibility,
    frustum: &'a Frustum,
}

#[derive(Clone)]
struct Found {
    index: u32,
    lit: Range<usize>,
    casters: Range<usize>,
}

/// Some lights' results, and the buffers for finding them.
#[derive(Clone, Default)]
struct Job {
    found: Vec<Found>,
    lit: Lists,
    casters: Lists,
    tracer: Tracer,
    receiver: Receiver,
    trace: Trace,
    /// The current light's rooms, and last the entities that no sector accounts for.
    groups: Vec<Group>,
    /// Its entities that come from no sector's list.
    searched: Vec<Block>,
    /// For each of its blocks, group by group.
    marks: Vec<Marks>,
}

#[derive(Clone)]
struct Group {
    /// The sector whose list it is, or else where it lies among the searched blocks.
    sector: Option<u32>,
    searched: Range<usize>,
    first_mark: usize,
}

impl Group {
    #[inline(always)]
    fn blocks<'a, K, T>(&self, scene: &Scene<'a, K, T>, searched: &'a [Block]) -> &'a [Block] {
        let listed = self.sector.and_then(|sector| scene.occupants(sector));
        listed.unwrap_or(&searched[self.searched.clone()])
    }
}

#[derive(Clone, Copy)]
struct Marks {
    lit: u16,
    casting: u16,
}

/// Lists of slots, end to end.
#[derive(Clone, Default)]
struct Lists {
    /// Longer than `len`, to take whole vectors.
    slots: Vec<u32>,
    len: usize,
    /// The entities in the last list that could come again from another sector.
    shared: Set,
}

impl Lists {
    #[inline(always)]
    fn start(&mut self, blocks: usize, entities: usize) -> usize {
        self.slots
            .resize(self.slots.len().max(self.len + blocks * LANES), 0);
        self.shared.reset(entities);
        self.len
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, block: &Block, mut lanes: u16) {
        for lane in ones((lanes & block.shared).into()) {
            lanes ^= u16::from(!self.shared.insert(block.slots[lane])) << lane;
        }
        let slots = u32x16::load_array_ref(simd, &block.slots);
        self.len = append(
            &mut self.slots,
            self.len,
            slots,
            mask32x16::from_bitmask(simd, lanes.into()),
        );
    }
}

impl Job {
    #[inline(always)]
    fn run<S: Simd, K, T>(&mut self, simd: S, view: &View<K, T>, candidates: &[u32]) {
        self.found.clear();
        (self.lit.len, self.casters.len) = (0, 0);
        let level = view.scene.level;
        for &index in candidates {
            let light = &level.lights.list[index as usize];
            let trace = level.lights.traces[index as usize].get_or_init(|| {
                let sides: SmallVec<[_; 8]> = light.sides().collect();
                let source = Source {
                    apex: light.position(),
                    sides: &sides,
                    far: None,
                    limit: light.sphere.limit,
                    bounds: light.bounds(),
                    near: 0.0,
                };
                self.tracer.trace(level, &source, &mut self.trace);
                self.trace.clone()
            });
            if self.shine(simd, view, light, trace) {
                self.list(simd, view, index);
            }
        }
    }

    /// Fills `marks`, unless the light reaches nothing in view.
    #[inline(always)]
    fn shine<S: Simd, K, T>(
        &mut self,
        simd: S,
        view: &View<K, T>,
        light: &Light,
        trace: &Trace,
    ) -> bool {
        let seen = &view.visibility.trace;
        if !(seen.is_enclosed() && trace.is_enclosed()) {
            let (bounds, planes) = (
                light.bounds().intersection(view.frustum.hull),
                [&view.frustum.planes[..], &[], &[]],
            );
            let matters = Receiver::exists(light, bounds, planes);
            if matters {
                self.mark_lit(simd, view, light, trace);
                self.receiver.set(light, bounds, planes);
                self.mark_casters(simd, view, light, trace, None);
            }
            return matters;
        }
        let mut matters = false;
        for beam in &trace.beams {
            if !view.visibility.sectors.contains(beam.sector as usize) {
                continue;
            }
            for sight in seen
                .room(beam.sector)
                .into_iter()
                .flat_map(|room| seen.beams_in(room))
            {
                let bounds = beam.bounds.intersection(sight.bounds);
                let planes = [
                    trace.planes(beam),
                    seen.planes(sight),
                    &view.frustum.planes[4..],
                ];
                if Receiver::exists(light, bounds, planes) {
                    if !std::mem::replace(&mut matters, true) {
                        self.mark_lit(simd, view, light, trace);
                    }
                    self.receiver.set(light, bounds, planes);
                    self.mark_casters(simd, view, light, trace, (!trace.tangled).then_some(beam));
                }
            }
        }
        matters
    }

    #[inline(always)]
    fn mark_lit<S: Simd, K, T>(
        &mut self,
        simd: S,
        view: &View<K, T>,
        light: &Light,
        trace: &Trace,
    ) {
        let Scene { level, index } = view.scene;
        self.groups.clear();
        self.searched.clear();
        self.marks.clear();
        for room in trace.rooms.iter().map(Some).chain([None]) {
            let first = self.searched.len();
            let sector = room
                .map(|room| room.sector)
                .filter(|&sector| view.scene.occupants(sector).is_some());
            match room {
                Some(_) if sector.is_some() => {}
                Some(room) => view
                    .scene
                    .search_room(trace, room, light.sphere, &mut self.searched),
                None if !trace.is_enclosed() => Block::collect(
                    &mut self.searched,
                    index,
                    index.within(light.sphere).map(|hit| hit.slot() as u32),
                ),
                None if level.strays.is_empty() => {}
                None => {
                    Block::collect(&mut self.searched, index, level.strays.within(light.sphere))
                }
            }
            let group = Group {
                sector,
                searched: first..self.searched.len(),
                first_mark: self.marks.len(),
            };
            for block in group.blocks(&view.scene, &self.searched) {
                let mut lit = block.live & bits(light.reaches(simd, block)) as u16;
                if let Some(room) = room {
                    lit = trace.touches(simd, room, block, lit);
                }
                self.marks.push(Marks { lit, casting: 0 });
            }
            self.groups.push(group);
        }
    }

    /// Marks what shadows `receiver`: among the rooms on the way to `beam`, or else in all rooms.
    #[inline(always)]
    fn mark_casters<S: Simd, K, T>(
        &mut self,
        simd: S,
        view: &View<K, T>,
        light: &Light,
        trace: &Trace,
        beam: Option<&Beam>,
    ) {
        let on_the_way =
            std::iter::successors(beam, |beam| beam.parent.map(|i| &trace.beams[i as usize]));
        let others = if beam.is_some() { trace.rooms.len() } else { 0 }..=trace.rooms.len();
        for room in on_the_way.map(|beam| beam.room as usize).chain(others) {
            let group = &self.groups[room];
            let blocks = group.blocks(&view.scene, &self.searched);
            for (block, marks) in blocks.iter().zip(&mut self.marks[group.first_mark..]) {
                if marks.lit != marks.casting {
                    marks.casting |= marks.lit & self.receiver.shadowed_by(simd, light, block);
                }
            }
        }
    }

    #[inline(always)]
    fn list<S: Simd, K, T>(&mut self, simd: S, view: &View<K, T>, index: u32) {
        let Visibility {
            sectors,
            entities,
            trace: seen,
            ..
        } = view.visibility;
        let lit = self.lit.start(self.marks.len(), view.scene.index.len());
        let casters = self.casters.start(self.marks.len(), view.scene.index.len());
        for group in &self.groups {
            let hidden = seen.is_enclosed()
                && group
                    .sector
                    .is_some_and(|sector| !sectors.contains(sector as usize));
            for (block, marks) in group
                .blocks(&view.scene, &self.searched)
                .iter()
                .zip(&self.marks[group.first_mark..])
            {
                // A box may be seen in one part and lit in another.
                let mut casting = marks.casting;
                let may_be_seen = if hidden { block.shared } else { u16::MAX };
                for lane in ones((marks.lit & !casting & may_be_seen).into()) {
                    casting |= u16::from(entities.contains(block.slots[lane] as usize)) << lane;
                }
                self.lit.add(simd, block, marks.lit);
                self.casters.add(simd, block, casting);
            }
        }
        self.found.push(Found {
            index,
            lit: lit..self.lit.len,
            casters: casters..self.casters.len,
        });
    }
}
