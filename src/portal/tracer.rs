//! Narrowing beams from portal to portal.
//!
//! Each chain of portals keeps a beam of its own: merged beams would leak light through walls. The
//! work is in `f64` with the apex at the origin, so beams need no padding, hardly overlap, and grow
//! in number with the corners in sight rather than with the paths through the level. Only where
//! there are very many does one beam around them all take their place.

use std::ops::Range;

use glam::{DVec3, DVec4, Vec3};

use super::opening::Opening;
use super::reach::{in_front, widened};
use super::sector::{Exit, MAX_WINDOWS};
use super::set::Set;
use super::trace::{Beam, Trace};
use super::window::Window;
use super::{Level, SectorId};
use crate::Aabb;
use crate::shape::Plane;

/// After this many beams into a sector, a last one passes all its portals. That bounds the work on
/// any level.
const MAX_BEAMS: u32 = 64;

/// An eye or a light.
pub(super) struct Source<'a> {
    pub apex: Vec3,
    /// The sector that its rays start in, if not those around the apex.
    pub start: Option<SectorId>,
    /// Planes around all its rays.
    pub sides: &'a [Plane],
    /// Where its rays end: a plane, a squared distance, and a box around both.
    pub far: Option<Plane>,
    pub limit: f32,
    pub bounds: Aabb,
    /// A portal this close to the apex does not narrow its rays.
    pub near: f32,
}

/// What only tracing needs to know of a [`Beam`].
#[derive(Clone, Debug)]
struct Passage {
    entry: Option<Exit>,
    /// The last beam into the same sector, and how many there are with this one.
    previous: Option<u32>,
    count: u32,
}

/// Buffers for tracing.
#[derive(Clone, Debug, Default)]
pub(super) struct Tracer {
    passages: Vec<Passage>,
    /// The trace's planes, relative to the apex.
    planes: Vec<DVec4>,
    /// For each sector, the last beam into it.
    latest: Vec<Option<u32>>,
    /// The sectors in which one beam holds all the rays that could come.
    full: Set,
    window: Window,
}

impl Tracer {
    pub fn trace(&mut self, level: &Level, source: &Source, trace: &mut Trace) {
        trace.clear();
        trace.planes.extend(source.sides);
        self.full.clear();
        self.latest.resize(level.sectors.list.len(), None);
        self.planes.clear();
        (self.planes).extend(source.sides.iter().map(|side| source.relative(side)));

        let mut tracing = Tracing {
            level,
            source,
            apex: source.apex.as_dvec3(),
            far: source.far.map(|far| source.relative(&far)),
            buffers: self,
            trace,
        };
        tracing.start();
        let mut beam = 0;
        while beam < tracing.trace.beams.len() {
            tracing.leave_sector(beam);
            beam += 1;
        }
        tracing.trace.group_into_rooms();
        (0..tracing.trace.rooms.len()).for_each(|room| tracing.add_coarse_beam(room));

        self.passages.clear();
        for room in &trace.rooms {
            self.latest[room.sector as usize] = None;
        }
    }
}

/// One trace in the making.
struct Tracing<'a> {
    level: &'a Level,
    source: &'a Source<'a>,
    apex: DVec3,
    far: Option<DVec4>,
    buffers: &'a mut Tracer,
    trace: &'a mut Trace,
}

impl<'a> Tracing<'a> {
    fn start(&mut self) {
        let (level, apex) = (self.level, self.source.apex);
        if let Some(SectorId(sector)) = self.source.start {
            if sector < level.sectors.list.len() {
                self.start_in(sector as u32);
            }
            return;
        }
        level.sectors.at(apex, |sector| self.start_in(sector));
        if self.trace.is_enclosed() || level.sectors.widest_margin == 0.0 {
            return;
        }
        // In the doorway of a thick wall, rays start on both sides.
        let around = Aabb::point(apex).grown(Vec3::splat(level.sectors.widest_margin));
        level.sectors.within(around, |sector, _| {
            for &exit in &level.sectors.list[sector as usize].exits {
                if self.opening(exit).is_near(self.apex, 0.0) {
                    self.start_in(sector);
                    self.start_in(exit.to);
                }
            }
        });
    }

    fn start_in(&mut self, sector: u32) {
        self.trace.tangled |= self.trace.is_enclosed();
        if self.buffers.full.insert(sector) {
            let beam = self.whole_beam(sector);
            self.add(beam, None);
        }
    }

    /// Continues a beam through the portals of its sector.
    fn leave_sector(&mut self, beam: usize) {
        let sector = &self.level.sectors.list[self.trace.beams[beam].sector as usize];
        let came_from = self.came_from(beam);
        for exits in sector.exits.chunk_by(|a, b| a.to == b.to) {
            let to = exits[0].to;
            if let Some(wall) = sector.walls.iter().find(|wall| wall.to == to) {
                if wall.is_flat && came_from == Some(to) {
                    continue;
                }
                let mut met = exits.iter().filter(|&&exit| self.may_pass(beam, exit));
                if met.nth(MAX_WINDOWS).is_some() {
                    self.trace.tangled |= !wall.is_flat;
                    self.trace.is_blurred = true;
                    let portal = u32::MAX;
                    self.pass(beam, Exit { portal, to }, &wall.around);
                    continue;
                }
            }
            for &exit in exits {
                if self.may_pass(beam, exit) {
                    self.pass(beam, exit, self.opening(exit));
                }
            }
        }
    }

    /// A quick test, which most portals fail.
    #[inline]
    fn may_pass(&self, beam: usize, exit: Exit) -> bool {
        let portal = &self.level.portals[exit.portal as usize];
        let (entry, bounds) = (self.buffers.passages[beam].entry, portal.opening.bounds);
        if !portal.open || entry.is_some_and(|entry| entry.portal == exit.portal) {
            return false;
        }
        let planes = self.trace.planes(&self.trace.beams[beam]);
        (self.source.reaches(bounds) && in_front(planes, &bounds.corners(), 0.0))
            || self.is_at(&portal.opening)
    }

    fn pass(&mut self, beam: usize, exit: Exit, opening: &Opening) {
        if self.is_at(opening) {
            return self.start_in(exit.to);
        }
        if !self.clip(opening, self.trace.beams[beam].planes.clone()) {
            return;
        }
        // Rays that come back to a sector are still in the beam that they left.
        let is_back = self.came_from(beam) == Some(exit.to);
        if is_back || self.buffers.full.contains(exit.to as usize) || self.is_covered(exit) {
            self.trace.tangled = true;
            return;
        }
        let latest = self.buffers.latest[exit.to as usize];
        if latest.is_some_and(|i| self.buffers.passages[i as usize].count == MAX_BEAMS) {
            return self.fill(beam, exit.to, opening);
        }
        self.add_window(beam, exit.to, Some(exit));
    }

    /// Adds a last beam to a sector, around all its portals.
    fn fill(&mut self, parent: usize, sector: u32, like: &Opening) {
        self.trace.tangled = true;
        let exits = self.level.sectors.list[sector as usize].exits.iter();
        let portals = exits.map(|exit| &self.level.portals[exit.portal as usize]);
        let open = portals.filter(|it| it.open && self.source.reaches(it.opening.bounds));
        let around = like.box_around(open.flat_map(|portal| portal.opening.vertices()));
        if self.is_at(&around) || !self.clip(&around, 0..self.source.sides.len()) {
            return self.start_in(sector);
        }
        self.buffers.full.insert(sector);
        self.add_window(parent, sector, None);
    }

    /// Gives a room of more than two beams one around them all, for when it is crowded.
    fn add_coarse_beam(&mut self, number: usize) {
        let (trace, room) = (&*self.trace, self.trace.rooms[number].clone());
        if room.beams.len() <= 2 {
            return;
        }
        let windows =
            (trace.beams_at(&room.beams)).flat_map(|it| &trace.windows[it.window.clone()]);
        let like = self.opening(self.level.sectors.list[room.sector as usize].exits[0]);
        let first = self.buffers.passages[trace.by_room[room.beams.start] as usize].entry;
        let entry = first.and_then(|exit| self.level.portals.get(exit.portal as usize));
        let like = entry.map_or(like, |portal| &portal.opening);
        let around = (!room.is_start).then(|| like.box_around(windows.map(|at| at.as_dvec3())));

        let mut beam = self.whole_beam(room.sector);
        if around.is_some_and(|it| !self.is_at(&it) && self.clip(&it, beam.planes.clone())) {
            beam.planes = self.add_planes();
        }
        (beam.room, beam.bounds, beam.is_merged) = (number as u32, room.bounds, true);
        let trace = &mut *self.trace;
        trace.rooms[number].coarse = trace.by_room.len()..trace.by_room.len() + 1;
        trace.is_blurred = true;
        trace.by_room.push(trace.beams.len() as u32);
        trace.beams.push(beam);
    }

    fn opening(&self, exit: Exit) -> &'a Opening {
        &self.level.portals[exit.portal as usize].opening
    }

    /// The sector that all of a beam's rays come from, if there is one.
    fn came_from(&self, beam: usize) -> Option<u32> {
        let (beams, entry) = (&self.trace.beams, self.buffers.passages[beam].entry);
        (entry.and(beams[beam].parent)).map(|parent| beams[parent as usize].sector)
    }

    /// Whether the apex is so near an opening that it does not narrow the rays.
    #[inline]
    fn is_at(&self, opening: &Opening) -> bool {
        opening.is_near(self.apex, self.source.near.into())
    }

    /// Makes the window the part of `opening` within some planes. Returns whether rays reach any.
    fn clip(&mut self, opening: &Opening, planes: Range<usize>) -> bool {
        let (window, planes) = (&mut self.buffers.window, &self.buffers.planes[planes]);
        window.load(opening, self.apex);
        window.clip(planes.iter().chain(&self.far)) && self.source.reaches(window.bounds(self.apex))
    }

    /// Whether one of the earlier beams through this exit holds the whole window.
    fn is_covered(&self, exit: Exit) -> bool {
        let buffers = &*self.buffers;
        let passage = |i: u32| &buffers.passages[i as usize];
        let planes = |i: u32| &buffers.planes[self.trace.beams[i as usize].planes.clone()];
        std::iter::successors(buffers.latest[exit.to as usize], |&i| passage(i).previous)
            .any(|i| passage(i).entry == Some(exit) && buffers.window.is_in_front(planes(i)))
    }

    /// All the source's rays, within one sector.
    fn whole_beam(&self, sector: u32) -> Beam {
        let bounds = self.level.sectors.list[sector as usize].bounds;
        Beam {
            sector,
            room: 0,
            parent: None,
            is_merged: false,
            planes: 0..self.source.sides.len(),
            window: 0..0,
            bounds: bounds.intersection(self.source.bounds),
        }
    }

    /// Adds the beam beyond the window.
    fn add_window(&mut self, parent: usize, sector: u32, entry: Option<Exit>) {
        let (whole, planes) = (self.whole_beam(sector), self.add_planes());
        let (window, windows) = (&self.buffers.window, &mut self.trace.windows);
        let first = windows.len();
        windows.extend(window.corners.iter().map(|at| (at + self.apex).as_vec3()));
        let beam = Beam {
            parent: Some(parent as u32),
            planes,
            window: first..windows.len(),
            bounds: window.bounds_within(whole.bounds, self.apex),
            ..whole
        };
        self.add(beam, entry);
    }

    /// Adds the window's planes, here and to the trace alike.
    fn add_planes(&mut self) -> Range<usize> {
        let (planes, first) = (&mut self.buffers.planes, self.trace.planes.len());
        self.buffers.window.planes().for_each(|plane| {
            planes.push(plane);
            let normal = plane.truncate();
            (self.trace.planes).push(widened(self.apex - normal * plane.w, normal));
        });
        first..planes.len()
    }

    fn add(&mut self, beam: Beam, entry: Option<Exit>) {
        let (passages, number) = (&mut self.buffers.passages, self.trace.beams.len() as u32);
        let previous = self.buffers.latest[beam.sector as usize].replace(number);
        let count = 1 + previous.map_or(0, |i| passages[i as usize].count);
        passages.push(Passage {
            entry,
            previous,
            count,
        });
        self.trace.beams.push(beam);
    }
}

impl Source<'_> {
    #[inline]
    fn reaches(&self, bounds: Aabb) -> bool {
        bounds.corners().gap_squared_to(self.apex.to_array()) <= self.limit
    }

    #[inline]
    fn relative(&self, plane: &Plane) -> DVec4 {
        (plane.normal.as_dvec3()).extend(plane.precise_height(self.apex.as_dvec3()))
    }
}
