//! Narrowing beams from portal to portal.
//!
//! Each chain of portals keeps a beam of its own: merged beams would leak light through walls. The
//! work is in `f64` with the apex at the origin, so beams need no padding, hardly overlap, and grow
//! in number with the corners in sight rather than with the paths through the level.

use std::ops::Range;

use glam::{DVec3, DVec4, Vec3};

use super::ROUNDING;
use super::level::{Exit, Level};
use super::opening::Opening;
use super::set::Set;
use super::trace::{Beam, Trace, widened};
use crate::Aabb;
use crate::shape::polygon::{self, Side, area_vector, edges};
use crate::shape::{Plane, magnitude};

/// After this many beams one way through a portal, a last one takes the whole portal. That bounds
/// the work on any level.
const MAX_BEAMS: u32 = 128;
/// Lengths below this share of the coordinates are noise.
const NOISE: f64 = 1e-11;

/// An eye or a light.
pub(super) struct Source<'a> {
    pub apex: Vec3,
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
    /// Positions in [`Tracer::planes`].
    planes: Range<usize>,
    /// The last beam that took the same way, and how many have, with this one.
    previous: Option<u32>,
    count: u32,
}

/// Buffers for tracing.
#[derive(Clone, Debug, Default)]
pub(super) struct Tracer {
    passages: Vec<Passage>,
    /// Relative to the apex.
    planes: Vec<DVec4>,
    /// For each way through a portal, the last beam that took it.
    latest: Vec<Option<u32>>,
    /// The sectors that all the source's rays start in.
    roots: Set,
    window: Vec<DVec3>,
    spare: Vec<DVec3>,
}

impl Tracer {
    pub fn trace(&mut self, level: &Level, source: &Source, trace: &mut Trace) {
        trace.clear();
        self.roots.reset(level.sectors.len());
        self.latest.resize(2 * level.portals.len(), None);
        self.planes.clear();
        self.planes
            .extend(source.sides.iter().map(|side| relative(side, source.apex)));
        trace.planes.extend(source.sides);
        for hit in level.boxes.within(Aabb::point(source.apex)) {
            self.add_root(level, source, hit.id(), trace);
        }
        let mut beam = 0;
        while beam < trace.beams.len() {
            let entry = self.passages[beam].entry.map(Exit::portal);
            for &exit in &level.sectors[trace.beams[beam].sector as usize].exits {
                if level.portals[exit.portal()].open && entry != Some(exit.portal()) {
                    self.pass(level, source, beam, exit, trace);
                }
            }
            beam += 1;
        }
        for exit in self.passages.drain(..).filter_map(|passage| passage.entry) {
            self.latest[exit.way as usize] = None;
        }
        trace.group_into_rooms();
    }

    fn add_root(&mut self, level: &Level, source: &Source, sector: u32, trace: &mut Trace) {
        if !self.roots.insert(sector) {
            return;
        }
        let planes = 0..source.sides.len();
        let bounds = level.sectors[sector as usize]
            .bounds
            .intersection(source.bounds);
        trace.tangled |= trace.is_enclosed();
        trace.beams.push(Beam {
            sector,
            room: 0,
            parent: None,
            planes: planes.clone(),
            window: 0..0,
            bounds,
        });
        self.passages.push(Passage {
            entry: None,
            planes,
            previous: None,
            count: 0,
        });
    }

    /// Continues a beam through a portal.
    fn pass(&mut self, level: &Level, source: &Source, beam: usize, exit: Exit, trace: &mut Trace) {
        let (opening, apex) = (
            &level.portals[exit.portal()].opening,
            source.apex.as_dvec3(),
        );
        if opening.is_near(apex, source.near.into()) {
            trace.tangled = true;
            return self.add_root(level, source, exit.to, trace);
        }
        if !source.reaches(opening.bounds) {
            return;
        }
        self.load(opening, apex);
        let noise = magnitude(&self.window) * NOISE;
        let far = source.far.map(|far| relative(&far, source.apex));
        for plane in self.planes[self.passages[beam].planes.clone()]
            .iter()
            .chain(&far)
        {
            clip(&mut self.window, &mut self.spare, *plane, noise);
            if self.window.is_empty() {
                return;
            }
        }
        let edge_on = opening.normal.dot(self.window[0]).abs() <= noise;
        let bounds = Aabb::around(self.window.iter().map(|at| (at + apex).as_vec3()));
        let length: f64 = edges(&self.window)
            .map(|(from, to)| (to - from).abs().max_element())
            .sum();
        let too_thin = area_vector(&self.window).dot(opening.normal) <= length * noise;
        if edge_on
            || too_thin
            || !source.reaches(bounds.grown(Vec3::splat(opening.thickness as f32)))
        {
            return;
        }

        let previous = self.latest[exit.way as usize];
        let count = 1 + previous.map_or(0, |i| self.passages[i as usize].count);
        if count > MAX_BEAMS
            || self.roots.contains(exit.to as usize)
            || self.is_covered(previous, noise)
        {
            trace.tangled = true;
            return;
        }
        if count == MAX_BEAMS {
            trace.tangled = true;
            self.load(opening, apex);
        }
        self.latest[exit.way as usize] = Some(trace.beams.len() as u32);
        let planes = self.add_planes(opening, apex, noise, trace);
        self.passages.push(Passage {
            entry: Some(exit),
            planes: planes.clone(),
            previous,
            count,
        });
        let space = level.sectors[exit.to as usize]
            .bounds
            .intersection(source.bounds);
        let first = trace.windows.len();
        trace
            .windows
            .extend(self.window.iter().map(|at| (at + apex).as_vec3()));
        trace.beams.push(Beam {
            sector: exit.to,
            room: 0,
            parent: Some(beam as u32),
            planes,
            window: first..trace.windows.len(),
            bounds: self.bounds_within(space, opening, apex),
        });
    }

    fn load(&mut self, opening: &Opening, apex: DVec3) {
        self.window.clear();
        self.window
            .extend(opening.corners.iter().map(|at| at - apex));
    }

    /// Whether one of the earlier beams through this portal holds the whole window.
    fn is_covered(&self, latest: Option<u32>, noise: f64) -> bool {
        let passage = |i: u32| &self.passages[i as usize];
        let mut earlier = std::iter::successors(latest.map(passage), |it| it.previous.map(passage));
        let holds = |plane: &DVec4| self.window.iter().all(|&at| height(*plane, at) >= -noise);
        earlier.any(|passage| self.planes[passage.planes.clone()].iter().all(holds))
    }

    /// Adds the planes around the rays beyond the window, here and to `trace` alike.
    fn add_planes(
        &mut self,
        opening: &Opening,
        apex: DVec3,
        noise: f64,
        trace: &mut Trace,
    ) -> Range<usize> {
        let (first, depth) = (self.planes.len(), opening.normal.dot(self.window[0]));
        for (from, to) in edges(&self.window) {
            // A very short edge has no reliable direction, and the beam is only wider without it.
            if (to - from).abs().max_element() > 1e3 * noise {
                let normal = from.cross(to - from).normalize_or_zero() * depth.signum();
                self.planes.push(normal.extend(0.0));
                trace.planes.push(widened(apex, normal));
            }
        }
        // Set back a little, so that a second portal in the same doorway lies beyond it.
        let (onwards, depth) = (
            opening.normal * depth.signum(),
            depth.abs() - 2.0 * opening.thickness,
        );
        self.planes.push(onwards.extend(-depth));
        trace.planes.push(widened(apex + onwards * depth, onwards));
        first..self.planes.len()
    }

    /// A box around the part of `space` that the rays beyond the window cross.
    fn bounds_within(&self, space: Aabb, opening: &Opening, apex: DVec3) -> Aabb {
        let onwards = opening.normal / opening.normal.dot(self.window[0]);
        let depths = [space.min, space.max].map(|corner| (corner.as_dvec3() - apex) * onwards);
        let stretch = depths[0].max(depths[1]).element_sum().max(1.0);
        let corners = (self.window.iter()).flat_map(|&at| [at, at * stretch]);
        let slack = Vec3::splat(
            2.0 * opening.thickness as f32 + apex.abs().element_sum() as f32 * ROUNDING,
        );
        Aabb::around(corners.map(|at| (at + apex).as_vec3()))
            .grown(slack)
            .intersection(space)
    }
}

impl Source<'_> {
    #[inline]
    fn reaches(&self, bounds: Aabb) -> bool {
        Aabb::point(self.apex)
            .corners()
            .gap_squared(&bounds.corners())
            <= self.limit
    }
}

#[inline]
fn relative(plane: &Plane, apex: Vec3) -> DVec4 {
    plane
        .normal
        .as_dvec3()
        .extend(plane.precise_height(apex.as_dvec3()))
}

#[inline(always)]
fn height(plane: DVec4, at: DVec3) -> f64 {
    plane.truncate().dot(at) + plane.w
}

/// Keeps the part of `window` in front of `plane`.
#[inline(always)]
fn clip(window: &mut Vec<DVec3>, spare: &mut Vec<DVec3>, plane: DVec4, noise: f64) {
    let (mut ahead, mut behind) = (false, false);
    for &at in window.iter() {
        ahead |= height(plane, at) > noise;
        behind |= height(plane, at) < -noise;
    }
    if !behind {
        return;
    }
    spare.clear();
    if ahead {
        let locate = |i: usize| match height(plane, window[i]) {
            height if height > noise => (Side::Front, height),
            height if height < -noise => (Side::Back, height),
            height => (Side::On, height),
        };
        polygon::split(window, locate, |side, at| {
            spare.extend((side != Side::Back).then_some(at))
        });
    }
    std::mem::swap(window, spare);
}
