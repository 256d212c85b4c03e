//! A level's sectors, and what is worked out from them.

use glam::Vec3;

use super::finder::{Finder, Placed, tree_of};
use super::level::Portal;
use super::opening::Opening;
use super::space::{Piece, Space};
use crate::{Aabb, Octree, Region};

/// A beam that meets more portals to one sector than this passes one opening around them all.
pub(super) const MAX_WINDOWS: usize = 8;
/// In place of a sector's number, for a box that needs no sector's planes.
const PLAIN: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub(super) struct Sector {
    pub space: Space,
    /// Around its space, its margin and its portals.
    pub bounds: Aabb,
    /// How far beyond its space its walls may stand.
    pub margin: f32,
    /// In order of the sector that they lead to.
    pub exits: Vec<Exit>,
    /// For each sector that more than [`MAX_WINDOWS`] exits lead to.
    pub walls: Vec<Wall>,
    /// Its doorways that are longer than its margin.
    pub tunnels: Vec<Aabb>,
}

/// A portal, as seen from one of its sectors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Exit {
    pub portal: u32,
    pub to: u32,
}

/// Many portals to one sector.
#[derive(Clone, Debug)]
pub(super) struct Wall {
    pub to: u32,
    pub around: Opening,
    /// Whether they lie side by side, so that no ray passes two of them.
    pub is_flat: bool,
}

impl Sector {
    pub fn new(space: Space) -> Self {
        Self {
            space,
            bounds: Aabb::EMPTY,
            margin: 0.0,
            exits: Vec::new(),
            walls: Vec::new(),
            tunnels: Vec::new(),
        }
    }

    /// Works out the rest from its space and its exits. With none, it goes by the level's gaps.
    pub fn fit(&mut self, portals: &[Portal], widest_margin: f32) {
        self.exits.sort_by_key(|exit| exit.to);
        let portal = |exit: &Exit| &portals[exit.portal as usize];
        let (own, portals) = (self.space.bounds(), self.exits.iter().map(portal));

        // A gap as large as a room is a corridor, and says nothing of the other walls.
        let gap = portals.clone().map(|portal| portal.gap).reduce(f32::max);
        self.margin = (gap.unwrap_or(widest_margin)).min(own.size().min_element() / 2.0);
        let long = portals.clone().filter(|portal| portal.gap > self.margin);
        self.tunnels = long.map(|portal| portal.opening.bounds).collect();
        let doorways = portals.map(|portal| portal.opening.bounds);
        self.bounds = doorways.fold(own.grown(Vec3::splat(self.margin)), Aabb::union);

        let wall = |exits: &[Exit]| {
            let (first, to) = (&portal(&exits[0]).opening, exits[0].to);
            let around =
                first.box_around(exits.iter().flat_map(|it| portal(it).opening.vertices()));
            let is_flat = around.depth() <= first.depth() + around.tolerance;
            Wall {
                to,
                around,
                is_flat,
            }
        };
        let groups = self.exits.chunk_by(|a, b| a.to == b.to);
        self.walls = (groups.filter(|exits| exits.len() > MAX_WINDOWS).map(wall)).collect();
    }

    /// Whether it is one box, with no gap around it.
    #[inline]
    pub fn is_plain(&self) -> bool {
        let Space { boxes, planes, .. } = &self.space;
        boxes.len() == 1 && planes.is_empty() && self.margin == 0.0 && self.tunnels.is_empty()
    }

    /// How much of its margin the cover takes in, so that the walls between rooms are covered too.
    /// It keeps three bits, so that rooms whose margins differ by rounding still merge.
    pub fn growth(&self) -> f32 {
        match self.space.planes.is_empty() {
            true => f32::from_bits((0.9 * self.margin).to_bits() & u32::MAX << 21),
            false => 0.0,
        }
    }
}

impl Placed for Sector {
    fn boxes(&self) -> impl Iterator<Item = Aabb> {
        self.space.boxes.iter().copied()
    }
}

/// A piece of the space that the sectors and their walls fill.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cover {
    pub bounds: Aabb,
    /// The sector whose planes it has, or [`PLAIN`].
    sector: u32,
    /// Whether it may take in one of the [`Sectors::holes`].
    pub is_old: bool,
}

#[derive(Clone, Default)]
pub(super) struct Sectors {
    pub list: Vec<Sector>,
    /// Around each place that a sector has left since the cover was merged.
    pub holes: Vec<Aabb>,
    /// Of any sector.
    pub widest_margin: f32,
    finder: Finder,
    /// The sectors that were not loose then, in as few pieces as merging found.
    cover: Octree<u32>,
    is_merged: bool,
}

impl Sectors {
    /// Notes that a sector is new, or has a new space or growth, and used to lie within `before`.
    pub fn change(&mut self, sector: usize, before: Aabb) {
        if !self.finder.is_loose(sector) {
            self.finder.change(sector);
            self.is_merged &= self.finder.is_loose(sector);
            (self.holes).extend((self.is_merged && before.is_valid()).then_some(before));
        }
    }

    /// Brings the cover up to date.
    pub fn update(&mut self) {
        if std::mem::replace(&mut self.is_merged, true) {
            return;
        }
        self.holes.clear();
        let tree = self.finder.tree(&self.list);
        let settled = (tree.iter().map(|hit| (hit.id(), hit.bounds())))
            .filter(|&(id, _)| !self.finder.is_loose(id as usize));
        let (plain, convex): (Vec<_>, Vec<_>) =
            settled.partition(|&(id, _)| self.list[id as usize].space.planes.is_empty());
        let plain = merge(
            plain
                .into_iter()
                .map(|(id, bounds)| self.grown(id, bounds))
                .collect(),
        );
        self.cover = tree_of((plain.into_iter().map(|bounds| (PLAIN, bounds))).chain(convex));
    }

    /// Visits each box that touches `region`, with its sector's number.
    #[inline]
    pub fn within(&self, region: impl Region, visit: impl FnMut(u32, Aabb)) {
        self.finder.within(&self.list, region, visit);
    }

    /// Visits the sectors that may hold `point`, once for each box that does.
    pub fn at(&self, point: Vec3, mut visit: impl FnMut(u32)) {
        self.within(Aabb::point(point), |id, bounds| {
            if self.list[id as usize].space.piece(bounds).holds(point) {
                visit(id);
            }
        });
    }

    /// Replaces `pieces` with those whose boxes touch `region`.
    pub fn cover(&self, region: &dyn Region, pieces: &mut Vec<Cover>) {
        pieces.clear();
        let mut add = |sector, bounds, is_old| {
            pieces.push(Cover {
                bounds,
                sector,
                is_old,
            })
        };
        (self.cover.within(region)).for_each(|hit| add(hit.id(), hit.bounds(), true));
        for &id in self.finder.loose() {
            let grown = (self.list[id as usize].boxes()).map(|bounds| self.grown(id, bounds));
            (grown.filter(|bounds| region.intersects(bounds)))
                .for_each(|bounds| add(id, bounds, false));
        }
    }

    /// One of a sector's boxes, as the cover has it.
    #[inline]
    pub fn grown(&self, sector: u32, bounds: Aabb) -> Aabb {
        bounds.grown(Vec3::splat(self.list[sector as usize].growth()))
    }

    #[inline(always)]
    pub fn piece(&self, Cover { bounds, sector, .. }: Cover) -> Piece<'_> {
        match self.list.get(sector as usize) {
            Some(sector) => sector.space.piece(bounds),
            None => Piece {
                bounds,
                planes: &[],
            },
        }
    }
}

/// Joins the boxes that continue one another, along each axis in turn.
fn merge(mut boxes: Vec<Aabb>) -> Vec<Aabb> {
    for axis in 0..3 {
        let [u, v] = [(axis + 1) % 3, (axis + 2) % 3];
        let section = |it: &Aabb| [it.min[u], it.max[u], it.min[v], it.max[v]].map(f32::to_bits);
        boxes.sort_unstable_by(|a, b| {
            (section(a).cmp(&section(b))).then(a.min[axis].total_cmp(&b.min[axis]))
        });
        boxes.dedup_by(|next, kept| {
            let continues = section(next) == section(kept) && next.min[axis] <= kept.max[axis];
            if continues {
                *kept = kept.union(*next);
            }
            continues
        });
    }
    boxes
}
