//! What a camera sees.

use bitvec::slice::BitSlice;
use fearless_simd::{Simd, dispatch};
use glam::Vec3;

use super::block::Block;
use super::scene::{check_stamp, hits};
use super::set::Set;
use super::trace::Trace;
use super::tracer::{Source, Tracer};
use super::{Scene, SectorId};
use crate::shape::vec3;
use crate::simd::{bits, ones};
use crate::{Frustum, Hit, Octree};

/// The sectors and entities that one camera sees. Keep it from frame to frame, for its buffers.
#[derive(Clone, Debug, Default)]
pub struct Visibility {
    pub(super) sectors: Set,
    pub(super) entities: Set,
    pub(super) trace: Trace,
    /// None if the camera was bad, or there has been none.
    pub(super) frustum: Option<Frustum>,
    pub(super) stamp: Option<u64>,
    tracer: Tracer,
    crowd: Vec<Block>,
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
        hits(index, self.stamp, self.entities.members())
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
        self.entities.contains(hit.slot())
    }

    /// Whether this sector is to be drawn.
    pub fn sees_sector(&self, sector: SectorId) -> bool {
        self.sectors.contains(sector.0)
    }

    /// A bit for each item, in the order of [`Octree::iter`].
    pub fn entity_bits(&self) -> &BitSlice {
        self.entities.bits()
    }

    /// A bit for each sector, by its number.
    pub fn sector_bits(&self) -> &BitSlice {
        self.sectors.bits()
    }

    /// The visible part of each portal, with the sector seen through it. The narrowed frustum runs
    /// from the eye through these corners, so they also give a scissor rectangle.
    pub fn windows(&self) -> impl Iterator<Item = (SectorId, &[Vec3])> {
        let narrowed = self.trace.beams.iter().filter(|beam| beam.parent.is_some());
        narrowed.map(|beam| {
            (
                SectorId(beam.sector as usize),
                &self.trace.windows[beam.window.clone()],
            )
        })
    }

    #[inline(always)]
    fn collect<S: Simd, K, T>(&mut self, simd: S, scene: &Scene<K, T>, frustum: &Frustum) {
        for room in &self.trace.rooms {
            self.sectors.insert(room.sector);
            let blocks = scene.occupants(room.sector).unwrap_or_else(|| {
                self.crowd.clear();
                scene.search_room(&self.trace, room, frustum, &mut self.crowd);
                &self.crowd
            });
            for block in blocks {
                let mut seen = self.trace.touches(simd, room, block, block.live);
                if seen != 0 {
                    seen &= bits(frustum.touches(&block.boxes(simd))) as u16;
                }
                for lane in ones(seen.into()) {
                    self.entities.insert(block.slots[lane]);
                }
            }
        }
    }
}

impl<K, T> Scene<'_, K, T> {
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
        let (level, eye, out) = (self.level, vec3(eye), visibility);
        out.sectors.reset(level.sectors.len());
        out.entities.reset(self.index.len());
        out.trace.clear();
        out.stamp = Some(self.index.stamp());
        out.frustum = (eye.is_finite() && frustum.hull.is_valid()).then_some(*frustum);
        if out.frustum.is_none() {
            return;
        }
        if let Some(source) = source(eye, frustum) {
            out.tracer.trace(level, &source, &mut out.trace);
        }
        if out.trace.is_enclosed() {
            dispatch!(self.index.simd_level(), simd => out.collect(simd, self, frustum));
            for slot in level.strays.within(frustum) {
                out.entities.insert(slot);
            }
        } else {
            level
                .boxes
                .within(frustum)
                .for_each(|hit| _ = out.sectors.insert(hit.id()));
            self.index
                .within(frustum)
                .for_each(|hit| _ = out.entities.insert(hit.slot() as u32));
        }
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
            sides: &frustum.planes[..4],
            far: Some(frustum.planes[far]),
            limit: f32::INFINITY,
            bounds: frustum.hull,
            near: heights[near].abs(),
        })
}
