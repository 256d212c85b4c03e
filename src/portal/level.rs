//! Sectors, portals and lights, and changes to them.

use std::fmt;

use glam::Vec3;

use super::light::Lights;
use super::occupancy::Occupants;
use super::opening::Opening;
use super::strays::Strays;
use super::{LevelError, Light, Scene};
use crate::octree::COORDINATE_LIMIT;
use crate::shape::vec3;
use crate::{Aabb, Item, Octree};

/// A sector's number. A level counts its sectors from 0, as they are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectorId(pub usize);

/// A portal's number. A level counts its portals from 0, as they are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PortalId(pub usize);

impl fmt::Display for SectorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sector {}", self.0)
    }
}

impl fmt::Display for PortalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "portal {}", self.0)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Sector {
    pub boxes: Vec<Aabb>,
    /// Around its boxes and its portals, so that it reaches into the doorways of thick walls.
    pub bounds: Aabb,
    pub exits: Vec<Exit>,
    pub occupants: Occupants,
}

impl Sector {
    fn resize(&mut self, bounds: Aabb, lights: &mut Lights) {
        if bounds != self.bounds {
            lights.disturb(std::mem::replace(&mut self.bounds, bounds));
            lights.disturb(bounds);
        }
    }
}

/// A portal, as seen from one of its sectors.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exit {
    /// Twice the portal's number, plus one for its second sector.
    pub way: u32,
    pub to: u32,
}

impl Exit {
    #[inline]
    pub fn portal(self) -> usize {
        self.way as usize / 2
    }
}

#[derive(Clone, Debug)]
pub(super) struct Portal {
    pub opening: Opening,
    pub open: bool,
    sectors: [SectorId; 2],
}

/// The sectors of an indoor level, the portals between them, and its lights.
#[derive(Clone, Default)]
pub struct Level {
    pub(super) sectors: Vec<Sector>,
    pub(super) portals: Vec<Portal>,
    pub(super) lights: Lights,
    /// Each box, by its sector's number.
    pub(super) boxes: Octree<u32>,
    pub(super) strays: Strays,
    /// Of the index that the strays and occupants came from.
    stamp: Option<u64>,
    /// Whether `boxes`, and all that was derived from it, is out of date.
    sectors_changed: bool,
}

impl Level {
    /// A level with no sectors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a sector: a space with no walls inside it, covered by one or more boxes.
    ///
    /// Boxes may overlap each other and those of other sectors. Corners are clamped to ±1e18.
    pub fn add_sector(
        &mut self,
        boxes: impl IntoIterator<Item = Aabb>,
    ) -> Result<SectorId, LevelError> {
        let id = SectorId(self.sectors.len());
        let boxes = checked_boxes(id, boxes)?;
        self.sectors.push(Sector {
            boxes,
            bounds: Aabb::EMPTY,
            exits: Vec::new(),
            occupants: Occupants::default(),
        });
        self.refit(id, true);
        Ok(id)
    }

    /// Gives a sector new boxes. Its portals stay where they are.
    pub fn move_sector(
        &mut self,
        id: SectorId,
        boxes: impl IntoIterator<Item = Aabb>,
    ) -> Result<(), LevelError> {
        let sector = (self.sectors.get_mut(id.0)).ok_or(LevelError::UnknownSector(id))?;
        let boxes = checked_boxes(id, boxes)?;
        if boxes != sector.boxes {
            sector.boxes = boxes;
            self.refit(id, true);
        }
        Ok(())
    }

    /// Joins two sectors by an open portal: a flat, convex polygon, wound either way.
    pub fn add_portal<const N: usize>(
        &mut self,
        a: SectorId,
        b: SectorId,
        corners: impl IntoIterator<Item: Into<[f32; N]>>,
    ) -> Result<PortalId, LevelError> {
        let id = PortalId(self.portals.len());
        if let Some(unknown) = [a, b]
            .into_iter()
            .find(|sector| sector.0 >= self.sectors.len())
        {
            return Err(LevelError::LeadsNowhere(id, unknown));
        }
        if a == b {
            return Err(LevelError::LeadsToItself(id, a));
        }
        let opening = Opening::new(id, corners.into_iter().map(vec3))?;
        self.lights.disturb(opening.bounds);
        for (way, (from, to)) in (2 * id.0 as u32..).zip([(a, b), (b, a)]) {
            let sector = &mut self.sectors[from.0];
            sector.exits.push(Exit {
                way,
                to: to.0 as u32,
            });
            sector.resize(sector.bounds.union(opening.bounds), &mut self.lights);
        }
        self.portals.push(Portal {
            opening,
            open: true,
            sectors: [a, b],
        });
        Ok(id)
    }

    /// Gives a portal new corners.
    pub fn move_portal<const N: usize>(
        &mut self,
        id: PortalId,
        corners: impl IntoIterator<Item: Into<[f32; N]>>,
    ) -> Result<(), LevelError> {
        let portal = (self.portals.get_mut(id.0)).ok_or(LevelError::UnknownPortal(id))?;
        let opening = Opening::new(id, corners.into_iter().map(vec3))?;
        if opening.corners != portal.opening.corners {
            self.lights.disturb(portal.opening.bounds);
            self.lights.disturb(opening.bounds);
            portal.opening = opening;
            for sector in portal.sectors {
                self.refit(sector, false);
            }
        }
        Ok(())
    }

    /// Opens or closes a portal. A closed one is a wall.
    pub fn set_open(&mut self, id: PortalId, open: bool) -> Result<(), LevelError> {
        let portal = (self.portals.get_mut(id.0)).ok_or(LevelError::UnknownPortal(id))?;
        if std::mem::replace(&mut portal.open, open) != open {
            self.lights.disturb(portal.opening.bounds);
        }
        Ok(())
    }

    /// Whether the level has this portal and it is open.
    pub fn is_open(&self, id: PortalId) -> bool {
        self.portals.get(id.0).is_some_and(|portal| portal.open)
    }

    /// Replaces the lights. Results name each by its position here.
    ///
    /// Call it as often as you like: a light that is as it was keeps its path through the portals.
    pub fn set_lights(&mut self, lights: impl IntoIterator<Item = Light>) {
        self.lights.set(lights);
    }

    /// The level with the entities of `index` in it, ready for any number of cameras.
    ///
    /// The first call after a rebuild, or after a sector moves, finds the entities that are in no
    /// sector. The first after the lights change indexes them. Other calls cost next to nothing.
    pub fn scene<'a, K: Send + Sync, T: Send + Sync>(
        &'a mut self,
        index: &'a Octree<K, T>,
    ) -> Scene<'a, K, T> {
        let sectors_changed = std::mem::take(&mut self.sectors_changed);
        if sectors_changed {
            let boxes = (0..).zip(&self.sectors).flat_map(|(id, sector)| {
                (sector.boxes.iter()).map(move |bounds| (id, Item::aabb(bounds.min, bounds.max)))
            });
            self.boxes.rebuild_from(boxes);
            self.strays
                .set_sectors(self.boxes.iter().map(|hit| hit.bounds()));
        }
        self.lights.update(&self.boxes, sectors_changed);
        if self.stamp.replace(index.stamp()) != Some(index.stamp()) || sectors_changed {
            self.sectors
                .iter_mut()
                .for_each(|sector| sector.occupants.forget());
            self.strays.find(index);
        }
        Scene { level: self, index }
    }

    fn refit(&mut self, id: SectorId, boxes_changed: bool) {
        let sector = &mut self.sectors[id.0];
        if boxes_changed {
            self.lights.disturb(sector.bounds);
            self.sectors_changed = true;
        }
        let doorways = (sector.exits.iter()).map(|exit| self.portals[exit.portal()].opening.bounds);
        let parts = sector.boxes.iter().copied().chain(doorways);
        sector.resize(parts.fold(Aabb::EMPTY, Aabb::union), &mut self.lights);
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Level"))
            .field("sectors", &self.sectors.len())
            .field("portals", &self.portals.len())
            .field("lights", &self.lights.list.len())
            .finish()
    }
}

fn checked_boxes(
    id: SectorId,
    boxes: impl IntoIterator<Item = Aabb>,
) -> Result<Vec<Aabb>, LevelError> {
    let clamp = |at: Vec3| {
        at.clamp(
            Vec3::splat(-COORDINATE_LIMIT),
            Vec3::splat(COORDINATE_LIMIT),
        )
    };
    let check = |(i, bounds): (usize, Aabb)| {
        let clamped = || Aabb::new(clamp(bounds.min), clamp(bounds.max));
        bounds
            .is_valid()
            .then(clamped)
            .ok_or(LevelError::BadBox(id, i))
    };
    let boxes: Vec<_> = boxes
        .into_iter()
        .enumerate()
        .map(check)
        .collect::<Result<_, _>>()?;
    (!boxes.is_empty())
        .then_some(boxes)
        .ok_or(LevelError::EmptySector(id))
}
