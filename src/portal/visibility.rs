//! What a camera sees.

use bitvec::slice::BitSlice;
use glam::Vec3;

use super::occupants::Search;
use super::reach::Reach;
use super::scene::{check_stamp, hits};
use super::set::Set;
use super::slots::SlotLists;
use super::strays::Strays;
use super::trace::Trace;
use super::tracer::{Source, Tracer};
use super::{Level, Scene, SectorId};
use crate::octree::Vectors;
use crate::shape::vec3;
use crate::{Aabb, Filter, Frustum, Hit, Octree};

/// The sectors and entities that one camera sees. Keep it from frame to frame, for its buffers.
#[derive(Clone, Debug, Default)]
pub struct Visibility {
    pub(super) sectors: Set,
    entities: SlotLists,
    pub(super) trace: Trace,
    /// None if the camera was bad, or there has been none.
    pub(super) frustum: Option<Frustum>,
    pub(super) stamp: Option<u64>,
    tracer: Tracer,
    pub(super) search: Search,
    strays: Strays,
}

impl Visibility {
    /// A result that holds nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The entities to draw, each once, in a fixed but unspecified order.
    ///
    /// # Panics
    /// If `index` is not the one that was looked at, or has been rebuilt since.
    #[track_caller]
    pub fn entities<'a, K, T>(
        &self,
        index: &'a Octree<K, T>,
    ) -> impl ExactSizeIterator<Item = Hit<'a, K, T>> + Clone {
        hits(index, self.stamp, self.entities.slots())
    }

    /// The sectors to draw, each once.
    pub fn sectors(&self) -> impl ExactSizeIterator<Item = SectorId> + Clone {
        self.sectors
            .members()
            .iter()
            .map(|&sector| SectorId(sector as usize))
    }

    /// Whether this hit, from the index that was looked at, is to be drawn.
    ///
    /// # Panics
    /// If the hit is from another index, or from a later rebuild.
    #[track_caller]
    pub fn sees<K, T>(&self, hit: Hit<'_, K, T>) -> bool {
        check_stamp(hit.tree(), self.stamp);
        self.entity_bits().get(hit.slot()).is_some_and(|bit| *bit)
    }

    /// Whether this sector is to be drawn.
    pub fn sees_sector(&self, sector: SectorId) -> bool {
        self.sectors.contains(sector.0)
    }

    /// A bit for each item, by its [`Hit::slot`].
    pub fn entity_bits(&self) -> &BitSlice {
        self.search.found.bits()
    }

    /// A bit for each sector, by its number.
    pub fn sector_bits(&self) -> &BitSlice {
        self.sectors.bits()
    }

    /// The visible part of each portal, with the sector seen through it. The narrowed frustum runs
    /// from the eye through these corners, so they also give a scissor rectangle.
    pub fn windows(&self) -> impl Iterator<Item = (SectorId, &[Vec3])> {
        let narrowed = self
            .trace
            .beams
            .iter()
            .filter(|beam| !beam.window.is_empty());
        narrowed.map(|beam| {
            (
                SectorId(beam.sector as usize),
                &self.trace.windows[beam.window.clone()],
            )
        })
    }

    fn look(
        &mut self,
        (level, entities): (&Level, &Vectors),
        start: Option<SectorId>,
        eye: Vec3,
        frustum: &Frustum,
    ) {
        self.sectors.reset(level.sectors.list.len());
        self.entities.clear();
        self.search.found.reset(entities.slots());
        self.trace.clear();
        self.frustum = (eye.is_finite() && frustum.hull.is_valid()).then_some(*frustum);
        if self.frustum.is_none() {
            return;
        }
        if let Some(mut source) = source(eye, frustum) {
            source.start = start;
            // A mirror's near plane is the mirror, and lets the eye see past no other wall.
            let sector = start.and_then(|id| level.sectors.list.get(id.0));
            if sector.is_some_and(|sector| sector.bounds.distance(Aabb::point(eye)) > 0.0) {
                source.near = 0.0;
            }
            self.tracer.trace(level, &source, &mut self.trace);
        }

        if !self.trace.is_enclosed() {
            (level.sectors).within(frustum, |sector, _| _ = self.sectors.insert(sector));
        }
        for room in &self.trace.rooms {
            self.sectors.insert(room.sector);
        }
        let (sectors, reach, trace) = (&level.sectors, Reach::Camera(frustum), &self.trace);
        self.search.run(sectors, entities, reach, trace);
        (self.strays).find(sectors, entities, reach, trace.is_enclosed());
        let found = &mut self.search.found;
        found.insert(&self.strays.found);
        self.entities.push(entities.level(), found, [found; 2]);
    }
}

impl<K, T, F: Filter<K, T>> Scene<'_, K, T, F> {
    /// Finds what a perspective camera at `eye` sees, and leaves it in `visibility`.
    ///
    /// If the eye is in no sector, or the frustum does not spread from it (an orthographic camera),
    /// the frustum alone decides. With a NaN or an infinity the camera sees nothing.
    pub fn look<const N: usize>(
        &self,
        eye: impl Into<[f32; N]>,
        frustum: &Frustum,
        visibility: &mut Visibility,
    ) {
        self.look_in(None, vec3(eye), frustum, visibility);
    }

    /// [`look`](Self::look), starting in `sector` wherever the eye is. It suits a mirror, whose
    /// reflected eye stands behind the wall, and a camera that trails its player into one.
    ///
    /// If the level has no such sector, the frustum alone decides.
    pub fn look_from<const N: usize>(
        &self,
        sector: SectorId,
        eye: impl Into<[f32; N]>,
        frustum: &Frustum,
        visibility: &mut Visibility,
    ) {
        self.look_in(Some(sector), vec3(eye), frustum, visibility);
    }

    fn look_in(&self, start: Option<SectorId>, eye: Vec3, frustum: &Frustum, out: &mut Visibility) {
        out.stamp = Some(self.entities.tree().stamp());
        (self.entities)
            .with_vectors(|entities| out.look((self.level, entities), start, eye, frustum));
    }
}

/// The camera as a source of rays, if they do spread from `eye`.
fn source(eye: Vec3, frustum: &Frustum) -> Option<Source<'_>> {
    let heights = frustum
        .planes
        .map(|plane| plane.precise_height(eye.as_dvec3()) as f32);
    // Depth may be reversed. The near plane is the one that the eye is behind.
    let (near, far) = if heights[4] < heights[5] {
        (4, 5)
    } else {
        (5, 4)
    };
    let tolerance = 1e-3 * heights[near].abs() + 1e-5 * eye.abs().element_sum();
    heights[..4]
        .iter()
        .all(|height| height.abs() <= tolerance)
        .then(|| Source {
            apex: eye,
            start: None,
            sides: &frustum.planes[..4],
            far: Some(frustum.planes[far]),
            limit: f32::INFINITY,
            bounds: frustum.hull,
            near: heights[near].abs(),
        })
}
