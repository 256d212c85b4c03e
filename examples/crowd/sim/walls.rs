//! The walls: boxes in an index that is built again only when a door moves.

use std::sync::OnceLock;

use hecs_spatial::glam::Vec2;
use hecs_spatial::{Item, Octree, Ray};

use super::floor::{Floor, Rect};
use super::model::WALL_REACH;
use super::perception::sight;
use super::population::RADII;

/// How far an agent looks for walls. Farther means fewer searches, but longer ones.
const LOOKOUT: f32 = 8.0;
/// Behind a thicker wall than this, people are too far away to matter.
pub const THIN: f32 = 1.25;
/// How much farther than their own step a wall can push someone, as when a door shuts on them.
const NUDGE: f32 = 0.02;

/// A component: what an agent remembers of the walls, which spares it a search on most steps.
#[derive(Clone, Copy, Default)]
pub struct NearestWall {
    wall: Rect,
    /// How far the body can go before any wall is within reach.
    leeway: f32,
    /// How much farther than that, before any other wall is.
    margin: f32,
}

impl NearestWall {
    /// From the wall to `point`, if that may be within reach.
    #[inline(always)]
    pub fn within_reach(&self, point: Vec2) -> Option<Vec2> {
        (self.leeway < 0.0).then(|| self.offset_to(point))
    }

    /// From the wall to `point`.
    pub fn offset_to(&self, point: Vec2) -> Vec2 {
        self.wall.offset_to(point)
    }
}

pub struct Walls {
    pub index: Octree<u32, Rect>,
    /// For each cell of the floor, whether a thin wall is in sight. Empty if there are none.
    thin_near: Vec<bool>,
    regions: OnceLock<Vec<u32>>,
}

impl Walls {
    pub fn new(floor: &Floor) -> Self {
        let items = floor.solid_rects().into_iter();
        let items = items.map(|wall| Item::aabb(wall.min, wall.max).data(wall));
        let mut thin_near = Vec::new();
        for (a, b, _) in floor.facing_cells(THIN).filter(|&(_, _, adjoin)| !adjoin) {
            thin_near.resize(floor.open.len(), false);
            let middle = floor.cell(a).center().midpoint(floor.cell(b).center());
            for cell in floor.cells_in(Rect::around(
                middle,
                Vec2::splat(sight(*RADII.end()) + floor.cell_size / 2.0),
            )) {
                thin_near[cell] = true;
            }
        }
        Self {
            index: (0..).zip(items).collect(),
            thin_near,
            regions: OnceLock::new(),
        }
    }

    pub fn any_are_thin(&self) -> bool {
        !self.thin_near.is_empty()
    }

    #[inline]
    pub fn is_thin_near(&self, floor: &Floor, point: Vec2) -> bool {
        self.any_are_thin() && self.thin_near[floor.cell_at(point)]
    }

    /// Whether no wall is within `margin` of the line between two points.
    pub fn is_clear(&self, from: Vec2, to: Vec2, margin: f32) -> bool {
        let ray = Ray::new(from, to - from, from.distance(to)).sweeping([margin; 2]);
        self.index.raycast(ray).is_none()
    }

    /// Whether one can walk between two cells of the floor.
    pub fn connect(&self, floor: &Floor, from: usize, to: usize) -> bool {
        let regions = self.regions.get_or_init(|| floor.regions());
        floor.open[from] && regions[from] == regions[to]
    }

    /// The distance to the nearest wall, up to `limit`.
    pub fn distance(&self, point: Vec2, limit: f32) -> f32 {
        let nearest = self.index.nearest(point, limit);
        nearest.map_or(limit, |(_, distance)| distance)
    }

    /// Moves a body by `step`, sliding it along walls.
    #[inline(always)]
    pub fn slide(&self, at: &mut Vec2, radius: f32, step: Vec2, nearest: &mut NearestWall) {
        // This is no less than the true length, and needs no root.
        let length = step.abs().element_sum();
        if length < nearest.leeway {
            *at += step;
            nearest.leeway -= length;
        } else {
            self.slide_near_wall(at, radius, step, nearest);
        }
    }

    #[cold]
    #[inline(never)]
    fn slide_near_wall(&self, at: &mut Vec2, radius: f32, step: Vec2, nearest: &mut NearestWall) {
        let length = step.abs().element_sum();
        // With steps shorter than the radius, the centre never gets inside a wall.
        if length > 0.9 * radius {
            self.slide(at, radius, step / 2.0, nearest);
            return self.slide(at, radius, step / 2.0, nearest);
        }
        *at += step;
        let mut to_others = nearest.leeway + nearest.margin - length;
        if to_others <= 0.0 {
            let mut found = self.index.k_nearest(*at, 2, LOOKOUT);
            if let Some((first, _)) = found.next() {
                nearest.wall = *first.data();
            }
            let second = found.next();
            to_others = second.map_or(LOOKOUT, |(_, distance)| distance) - radius - WALL_REACH;
            if let Some((second, _)) = second {
                keep_out(at, radius, length, &nearest.wall);
                keep_out(at, radius, length, second.data());
            }
        }
        let to_wall = keep_out(at, radius, length, &nearest.wall) - radius - WALL_REACH;
        nearest.leeway = to_wall.min(to_others);
        nearest.margin = to_others - nearest.leeway;
    }
}

/// Pushes a body out of a wall. Returns how far its centre was from it.
#[inline]
fn keep_out(at: &mut Vec2, radius: f32, step: f32, wall: &Rect) -> f32 {
    let offset = wall.offset_to(*at);
    let distance = offset.length();
    if distance < radius {
        *at += offset.normalize_or_zero() * (radius - distance).min(step + NUDGE);
    }
    distance
}
