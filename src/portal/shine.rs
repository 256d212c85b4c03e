//! Whether a light matters to a view, what it reaches, and which of those cast shadows in view.

use std::ops::Range;

use smallvec::SmallVec;

use super::occupants::{MAX_TESTS, Search};
use super::reach::Reach;
use super::shadow::Receiver;
use super::slots::{SlotLists, SlotSet};
use super::strays::Strays;
use super::trace::{Beam, Room, Trace};
use super::tracer::{Source, Tracer};
use super::{Level, Light, Visibility};
use crate::octree::Vectors;
use crate::shape::Plane;
use crate::{Aabb, Frustum, Sphere};

/// A room with more pairs of a light's and the camera's beams than this uses their coarse beams.
const MAX_PAIRS: usize = 32;

pub(super) struct View<'a> {
    pub level: &'a Level,
    pub entities: &'a Vectors<'a>,
    pub visibility: &'a Visibility,
    pub frustum: &'a Frustum,
}

/// A light that matters, and where its lists are.
#[derive(Clone)]
pub(super) struct Found {
    pub index: u32,
    pub lit: Range<usize>,
    pub casters: Range<usize>,
}

/// Some lights' results, and the buffers for finding them.
#[derive(Clone, Default)]
pub(super) struct Job {
    pub found: Vec<Found>,
    pub lit: SlotLists,
    pub casters: SlotLists,
    tracer: Tracer,
    trace: Trace,
    search: Search,
    receiver: Receiver,
    strays: Strays,
    /// The entities whose shadows may enter the view, and some that are not lit.
    casting: SlotSet,
    /// Of the lights that matter.
    spheres: Vec<Sphere>,
}

/// A convex region that may be both lit and seen: a box, cut by planes.
struct Overlap<'a> {
    bounds: Aabb,
    planes: [&'a [Plane]; 3],
    /// The light's beam, unless rays may come by way of any room.
    beam: Option<&'a Beam>,
}

impl Job {
    pub fn run(&mut self, view: &View, candidates: &[u32]) {
        self.found.clear();
        self.lit.clear();
        self.casters.clear();
        self.spheres.clear();
        let (level, mut bounds) = (view.level, Aabb::EMPTY);
        let path = |job: &mut Self, index: u32| {
            let (light, trace) = (
                &level.lights.list[index as usize],
                &level.lights.traces[index as usize],
            );
            (light, trace.get_or_init(|| job.trace(level, light)))
        };
        for &index in candidates {
            if let Some(trace) = level.lights.traces[index as usize].get() {
                trace.prefetch();
            }
        }
        for &index in candidates {
            let (light, trace) = path(self, index);
            if any_overlap(view, light, trace, |_| 0, |_| true) {
                let (lit, casters) = (0..0, 0..0);
                self.found.push(Found {
                    index,
                    lit,
                    casters,
                });
                if trace.is_enclosed() {
                    self.spheres.push(light.sphere);
                    bounds = bounds.union(light.bounds());
                }
            }
        }

        // The lights overlap, and most often one search shows that none has a stray in range.
        let reach = Reach::Lights(&bounds, &self.spheres);
        (self.strays).find(&level.sectors, view.entities, reach, true);
        let has_strays = !self.strays.found.is_empty();
        for number in 0..self.found.len() {
            let (light, trace) = path(self, self.found[number].index);
            self.strays.found.clear();
            if has_strays || !trace.is_enclosed() {
                let reach = Reach::Light(light);
                (self.strays).find(&level.sectors, view.entities, reach, trace.is_enclosed());
            }
            (self.found[number].lit, self.found[number].casters) = self.shine(view, light, trace);
        }
    }

    fn trace(&mut self, level: &Level, light: &Light) -> Trace {
        let sides: SmallVec<[_; 8]> = light.sides().collect();
        let source = Source {
            apex: light.position(),
            start: None,
            sides: &sides,
            far: None,
            limit: light.sphere.limit,
            bounds: light.bounds(),
            near: 0.0,
        };
        self.tracer.trace(level, &source, &mut self.trace);
        self.trace.clone()
    }

    /// Lists what a light reaches, and which of those cast shadows in view.
    fn shine(&mut self, view: &View, light: &Light, trace: &Trace) -> (Range<usize>, Range<usize>) {
        let (search, seen) = (&mut self.search, &view.visibility.search.found);
        search.run(
            &view.level.sectors,
            view.entities,
            Reach::Light(light),
            trace,
        );
        search.found.insert(&self.strays.found);
        // What is lit and seen needs no test.
        for block in search.blocks.iter_mut().chain(&mut self.strays.found) {
            block.lanes &= !seen.lanes(block.first);
        }
        let is_decided = self.find_hidden_casters(view, light, trace);

        let (simd, lit) = (view.entities.level(), &self.search.found);
        let casting = if is_decided { &self.casting } else { lit };
        (
            self.lit.push(simd, lit, [lit; 2]),
            self.casters.push(simd, lit, [seen, casting]),
        )
    }

    /// Fills `casting`. Returns false if that takes too long.
    fn find_hidden_casters(&mut self, view: &View, light: &Light, trace: &Trace) -> bool {
        let Search {
            rooms,
            leaves,
            blocks,
            ..
        } = &mut self.search;
        let (receiver, casting, strays) = (
            &mut self.receiver,
            &mut self.casting,
            &mut self.strays.found,
        );
        casting.reset(view.entities.slots());
        let size = blocks.len() + leaves.len() + strays.len();
        let (scene, mut tests) = ((view.entities, light), 0);
        let room_size = |room: usize| rooms[room].size;
        !any_overlap(view, light, trace, room_size, |overlap| {
            receiver.set(light, overlap.bounds, overlap.planes);
            // Only the rooms on the way to the beam can shadow it, and what is in no room.
            let parent = |beam: &&Beam| beam.parent.map(|i| &trace.beams[i as usize]);
            let on_the_way = std::iter::successors(overlap.beam, parent);
            let all = 0..overlap.beam.map_or(rooms.len(), |_| 0);
            for room in on_the_way.map(|beam| beam.room as usize).chain(all) {
                let room = &rooms[room];
                tests += match room.blocks.clone() {
                    Some(own) => receiver.cast_entities(scene, &blocks[own], casting),
                    None => receiver.cast_leaves(scene, &mut leaves[room.leaves.clone()], casting),
                };
            }
            tests += receiver.cast_entities(scene, strays, casting);
            tests > MAX_TESTS + 4 * size
        })
    }
}

/// Whether `test` holds for a region that the light reaches and the camera sees. `crowding` gives
/// the number of blocks in one of the light's rooms.
#[inline]
fn any_overlap(
    view: &View,
    light: &Light,
    trace: &Trace,
    crowding: impl Fn(usize) -> usize,
    mut test: impl FnMut(Overlap) -> bool,
) -> bool {
    let (seen, frustum) = (&view.visibility.trace, view.frustum);
    let mut test = |it: Overlap| Receiver::exists(light, it.bounds, it.planes) && test(it);
    if !(seen.is_enclosed() && trace.is_enclosed()) {
        return test(Overlap {
            bounds: light.bounds().intersection(frustum.hull),
            planes: [&frustum.planes, &[], &[]],
            beam: None,
        });
    }
    trace.rooms.iter().enumerate().any(|(number, lit)| {
        let is_seen = view.visibility.sectors.contains(lit.sector as usize);
        let Some(in_view) = is_seen.then(|| seen.room(lit.sector)).flatten() else {
            return false;
        };
        let pairs = lit.beams.len() * in_view.beams.len();
        let is_coarse = pairs > MAX_PAIRS || pairs * crowding(number) > MAX_TESTS;
        let beams = |room: &Room| if is_coarse { &room.coarse } else { &room.beams }.clone();
        trace.beams_at(&beams(lit)).any(|beam| {
            seen.beams_at(&beams(in_view)).any(|sight| {
                test(Overlap {
                    bounds: beam.bounds.intersection(sight.bounds),
                    planes: [trace.planes(beam), seen.planes(sight), &frustum.planes[4..]],
                    beam: (!trace.tangled && !beam.is_merged).then_some(beam),
                })
            })
        })
    })
}
