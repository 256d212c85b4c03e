//! Where the rays from an eye or a light can go.

use std::ops::Range;

use glam::Vec3;

use crate::Aabb;
use crate::prefetch::prefetch_run;
use crate::shape::Plane;

/// The rays that reach a sector by one chain of portals.
#[derive(Clone, Debug)]
pub(super) struct Beam {
    pub sector: u32,
    /// The sector's position in [`Trace::rooms`].
    pub room: u32,
    /// The beam that it was narrowed from.
    pub parent: Option<u32>,
    /// Whether some of its rays come by way of sectors other than its ancestors'.
    pub is_merged: bool,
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
    /// Whether rays start in it.
    pub is_start: bool,
    /// Around its beams.
    pub bounds: Aabb,
    /// Positions in [`Trace::by_room`].
    pub beams: Range<usize>,
    /// Likewise, of one or two beams that hold all the others.
    pub coarse: Range<usize>,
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
    /// Whether any beam may have rays that come by way of sectors other than its ancestors'.
    pub tangled: bool,
    /// Whether it has so many beams somewhere that one stands in for them, or may have to.
    pub is_blurred: bool,
}

impl Trace {
    pub fn clear(&mut self) {
        self.beams.clear();
        self.rooms.clear();
        self.by_room.clear();
        self.planes.clear();
        self.windows.clear();
        (self.tangled, self.is_blurred) = (false, false);
    }

    /// Starts to load what a search reads, which the last rebuild has pushed out of the cache.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_run(&self.rooms, 0, self.rooms.len().min(8));
        prefetch_run(&self.beams, 0, self.beams.len().min(8));
        prefetch_run(&self.planes, 0, self.planes.len().min(40));
        prefetch_run(&self.by_room, 0, 1);
    }

    /// Whether the apex is in a sector.
    #[inline]
    pub fn is_enclosed(&self) -> bool {
        !self.beams.is_empty()
    }

    pub fn group_into_rooms(&mut self) {
        self.by_room.extend(0..self.beams.len() as u32);
        (self.by_room).sort_unstable_by_key(|&i| (self.beams[i as usize].sector, i));
        for (position, &i) in self.by_room.iter().enumerate() {
            let beam = &mut self.beams[i as usize];
            if (self.rooms.last()).is_none_or(|room| room.sector != beam.sector) {
                self.rooms.push(Room {
                    sector: beam.sector,
                    is_start: false,
                    bounds: Aabb::EMPTY,
                    beams: position..position,
                    coarse: 0..0,
                });
            }
            beam.room = self.rooms.len() as u32 - 1;
            let room = &mut self.rooms[beam.room as usize];
            room.is_start |= beam.parent.is_none();
            if beam.bounds.is_valid() {
                room.bounds = room.bounds.union(beam.bounds);
            }
            room.beams.end += 1;
            room.coarse = room.beams.clone();
        }
    }

    #[inline]
    pub fn room(&self, sector: u32) -> Option<&Room> {
        let position = self.rooms.binary_search_by_key(&sector, |room| room.sector);
        position.ok().map(|i| &self.rooms[i])
    }

    /// The beams at these positions in [`by_room`](Self::by_room).
    #[inline(always)]
    pub fn beams_at(&self, positions: &Range<usize>) -> impl Iterator<Item = &Beam> + use<'_> {
        (self.by_room[positions.clone()].iter()).map(|&i| &self.beams[i as usize])
    }

    #[inline(always)]
    pub fn planes(&self, beam: &Beam) -> &[Plane] {
        &self.planes[beam.planes.clone()]
    }
}
