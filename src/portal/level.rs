//! Sectors, portals and lights, and changes to them.

use std::fmt;

use super::light::Lights;
use super::opening::Opening;
use super::sector::{Exit, Sector, Sectors};
use super::set::Set;
use super::space::Space;
use super::{LevelError, Light, Scene, doorway};
use crate::shape::vec3;
use crate::{Aabb, Select};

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
pub(super) struct Portal {
    pub open: bool,
    pub opening: Opening,
    /// Between its two sectors.
    pub gap: f32,
    sectors: [u32; 2],
}

/// The sectors of an indoor level, the portals between them, and its lights.
#[derive(Clone, Default)]
pub struct Level {
    pub(super) sectors: Sectors,
    pub(super) portals: Vec<Portal>,
    pub(super) lights: Lights,
    /// What has changed since the last scene, or is next to something that has.
    changed_sectors: Set,
    changed_portals: Set,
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
        self.add_space(|id| Space::of_boxes(id, boxes.into_iter()))
    }

    /// Adds a sector that is the convex hull of its corners, so that a room may lie at any angle.
    ///
    /// The corners may come in any order, and with repeats or points inside.
    pub fn add_convex_sector<const N: usize>(
        &mut self,
        corners: impl IntoIterator<Item: Into<[f32; N]>>,
    ) -> Result<SectorId, LevelError> {
        self.add_space(|id| Space::of_corners(id, corners.into_iter().map(vec3).collect()))
    }

    /// Gives a sector new boxes. Its portals stay where they are.
    pub fn move_sector(
        &mut self,
        id: SectorId,
        boxes: impl IntoIterator<Item = Aabb>,
    ) -> Result<(), LevelError> {
        self.move_space(id, || Space::of_boxes(id, boxes.into_iter()))
    }

    /// Makes a sector the convex hull of new corners. Its portals stay where they are.
    pub fn move_convex_sector<const N: usize>(
        &mut self,
        id: SectorId,
        corners: impl IntoIterator<Item: Into<[f32; N]>>,
    ) -> Result<(), LevelError> {
        let corners = corners.into_iter().map(vec3);
        self.move_space(id, || Space::of_corners(id, corners.collect()))
    }

    /// The sector that holds a point, its sides included.
    ///
    /// Of several, it is the one with the smallest bounds, so a house wins over the street around
    /// it. Of equals, it is the first.
    pub fn sector_at<const N: usize>(&self, point: impl Into<[f32; N]>) -> Option<SectorId> {
        let (point, mut best) = (vec3(point), None);
        self.sectors.at(point, |id| {
            let space = &self.sectors.list[id as usize].space;
            let Aabb { min, max } = space.bounds();
            let rank = ((max - min).as_dvec3().element_product(), id);
            if best.is_none_or(|best| rank < best) && space.is_within_sides(point) {
                best = Some(rank);
            }
        });
        best.map(|(_, id)| SectorId(id as usize))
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
            .find(|sector| sector.0 >= self.sectors.list.len())
        {
            return Err(LevelError::LeadsNowhere(id, unknown));
        }
        if a == b {
            return Err(LevelError::LeadsToItself(id, a));
        }
        let opening = Opening::new(id, corners.into_iter().map(vec3))?;
        let (portal, sectors) = (id.0 as u32, [a.0 as u32, b.0 as u32]);
        for (from, to) in [(a, sectors[1]), (b, sectors[0])] {
            self.sectors.list[from.0].exits.push(Exit { portal, to });
        }
        self.portals.push(Portal {
            open: true,
            opening,
            gap: 0.0,
            sectors,
        });
        self.changed_portals.insert(portal);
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
            portal.opening = opening;
            self.changed_portals.insert(id.0 as u32);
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

    /// The level with entities in it, ready for any number of cameras. They are those of an
    /// `&index`, or of a [`Selection`](crate::Selection) such as `index.layers(mask)`.
    ///
    /// It costs what has changed in the level since the last call, and nothing for the entities.
    pub fn scene<'a, K: Send + Sync, T: Send + Sync, S: Select<'a, K, T>>(
        &'a mut self,
        entities: S,
    ) -> Scene<'a, K, T, S::Filter> {
        self.update();
        Scene {
            level: self,
            entities: entities.select(),
        }
    }

    fn add_space(
        &mut self,
        space: impl FnOnce(SectorId) -> Result<Space, LevelError>,
    ) -> Result<SectorId, LevelError> {
        let id = SectorId(self.sectors.list.len());
        self.sectors.list.push(Sector::new(space(id)?));
        self.change_space(id);
        Ok(id)
    }

    fn move_space(
        &mut self,
        id: SectorId,
        space: impl FnOnce() -> Result<Space, LevelError>,
    ) -> Result<(), LevelError> {
        let sector = (self.sectors.list.get_mut(id.0)).ok_or(LevelError::UnknownSector(id))?;
        let space = space()?;
        if space != sector.space {
            self.lights.disturb(sector.bounds);
            sector.space = space;
            self.change_space(id);
        }
        Ok(())
    }

    fn change_space(&mut self, SectorId(id): SectorId) {
        self.sectors.change(id, self.sectors.list[id].bounds);
        self.changed_sectors.insert(id as u32);
        for exit in &self.sectors.list[id].exits {
            self.changed_portals.insert(exit.portal);
        }
    }

    /// Works out again whatever follows from the changes.
    fn update(&mut self) {
        for &id in self.changed_portals.members() {
            let portal = &mut self.portals[id as usize];
            let spaces = (portal.sectors).map(|id| &self.sectors.list[id as usize].space);
            self.lights.disturb(portal.opening.bounds);
            portal.gap = doorway::fit(&mut portal.opening, spaces);
            self.lights.disturb(portal.opening.bounds);
            for sector in portal.sectors {
                self.changed_sectors.insert(sector);
            }
        }
        let (widest, mut may_differ) = (self.sectors.widest_margin, false);
        for i in 0..self.changed_sectors.members().len() {
            let [before, after] = self.fit(self.changed_sectors.members()[i] as usize);
            may_differ |= before != after && before.max(after) >= widest;
        }
        if may_differ {
            self.fit_sealed_sectors();
        }
        self.changed_portals.clear();
        self.changed_sectors.clear();
        self.sectors.update();
        self.lights.update(&self.sectors);
    }

    /// Sectors with no portal go by the widest margin of the others.
    fn fit_sealed_sectors(&mut self) {
        let others = (self.sectors.list.iter()).filter(|sector| !sector.exits.is_empty());
        self.sectors.widest_margin = others.map(|sector| sector.margin).fold(0.0, f32::max);
        for id in 0..self.sectors.list.len() {
            if self.sectors.list[id].exits.is_empty() {
                self.fit(id);
            }
        }
    }

    /// Returns the sector's margin, before and after.
    fn fit(&mut self, id: usize) -> [f32; 2] {
        let sector = &mut self.sectors.list[id];
        let (bounds, margin, growth) = (sector.bounds, sector.margin, sector.growth());
        sector.fit(&self.portals, self.sectors.widest_margin);
        if (bounds, margin) != (sector.bounds, sector.margin) || !sector.walls.is_empty() {
            self.lights.disturb(bounds);
            self.lights.disturb(sector.bounds);
        }
        if growth != sector.growth() {
            self.sectors.change(id, bounds);
        }
        [margin, self.sectors.list[id].margin]
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Level"))
            .field("sectors", &self.sectors.list.len())
            .field("portals", &self.portals.len())
            .field("lights", &self.lights.list.len())
            .finish()
    }
}
