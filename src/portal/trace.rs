//! Where the rays from an eye or a light can go.

use std::ops::Range;

use fearless_simd::prelude::*;
use glam::{DVec3, Vec3};

use super::ROUNDING;
use super::block::Block;
use crate::Aabb;
use crate::shape::Plane;
use crate::simd::bits;

/// The rays that reach a sector by one chain of portals.
#[derive(Clone, Debug)]
pub(super) struct Beam {
    pub sector: u32,
    /// The sector's position in [`Trace::rooms`].
    pub room: u32,
    /// The beam that it was narrowed from.
    pub parent: Option<u32>,
    /// The planes around it, facing inwards.
    pub planes: Range<usize>,
    /// The part of the last portal that it passes, which is nothing in the apex's own sectors.
    pub window: Range<usize>,
    /// Around its part of the sector.
    pub bounds: Aabb,
}

/// A sector that some beams reach.
#[derive(Clone, Debug)]
pub(super) struct Room {
    pub sector: u32,
    /// Positions in [`Trace::by_room`].
    pub beams: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Trace {
    /// Parents come before their children. There are none if the apex is in no sector.
    pub beams: Vec<Beam>,
    /// In order of sector.
    pub rooms: Vec<Room>,
    pub by_room: Vec<u32>,
    pub planes: Vec<Plane>,
    pub windows: Vec<Vec3>,
    /// Whether some rays reach a beam by way of sectors other than its ancestors'.
    pub tangled: bool,
}

impl Trace {
    pub fn clear(&mut self) {
        self.beams.clear();
        self.rooms.clear();
        self.by_room.clear();
        self.planes.clear();
        self.windows.clear();
        self.tangled = false;
    }

    /// Whether the apex is in a sector.
    #[inline]
    pub fn is_enclosed(&self) -> bool {
        !self.beams.is_empty()
    }

    pub fn group_into_rooms(&mut self) {
        self.by_room.extend(0..self.beams.len() as u32);
        self.by_room
            .sort_unstable_by_key(|&i| (self.beams[i as usize].sector, i));
        for (position, &i) in self.by_room.iter().enumerate() {
            let beam = &mut self.beams[i as usize];
            match self.rooms.last_mut() {
                Some(room) if room.sector == beam.sector => room.beams.end += 1,
                _ => self.rooms.push(Room {
                    sector: beam.sector,
                    beams: position..position + 1,
                }),
            }
            beam.room = self.rooms.len() as u32 - 1;
        }
    }

    #[inline]
    pub fn room(&self, sector: u32) -> Option<&Room> {
        let position = self.rooms.binary_search_by_key(&sector, |room| room.sector);
        position.ok().map(|i| &self.rooms[i])
    }

    #[inline(always)]
    pub fn beams_in(&self, room: &Room) -> impl Iterator<Item = &Beam> {
        self.by_room[room.beams.clone()]
            .iter()
            .map(|&i| &self.beams[i as usize])
    }

    /// Around the part of a room that its beams cross.
    pub fn bounds(&self, room: &Room) -> Aabb {
        (self.beams_in(room).map(|beam| beam.bounds))
            .filter(Aabb::is_valid)
            .fold(Aabb::EMPTY, Aabb::union)
    }

    #[inline(always)]
    pub fn planes(&self, beam: &Beam) -> &[Plane] {
        &self.planes[beam.planes.clone()]
    }

    /// Those of the `candidates` in a block of `room` that some beam touches.
    #[inline(always)]
    pub fn touches<S: Simd>(&self, simd: S, room: &Room, block: &Block, candidates: u16) -> u16 {
        let mut missed = candidates;
        for beam in self.beams_in(room) {
            if missed == 0 {
                break;
            }
            missed &= !(bits(block.in_front(simd, self.planes(beam))) as u16);
        }
        candidates & !missed
    }
}

/// The plane through `point`, moved back by as much as rounding could move it forwards.
#[inline]
pub(super) fn widened(point: DVec3, normal: DVec3) -> Plane {
    let mut plane = Plane::through(point, normal);
    plane.offset += point.abs().element_sum() as f32 * ROUNDING + f32::MIN_POSITIVE;
    plane
}
