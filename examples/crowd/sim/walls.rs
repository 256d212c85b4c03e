//! The walls: boxes in an index that is built once.

use hecs_spatial::glam::Vec2;
use hecs_spatial::{Item, Octree};

use super::floor::{Floor, Rect};
use super::model::{RADIUS, WALL_REACH};

/// How far an agent looks for walls. Farther means fewer searches, but longer ones.
const LOOKOUT: f32 = 8.0;

/// A component: what an agent remembers of the walls, which spares it a search on most steps.
#[derive(Clone, Copy, Default)]
pub struct NearestWall {
    wall: Rect,
    /// Every other wall is at least this far away.
    clearance: f32,
}

pub struct Walls {
    pub index: Octree<u32, Rect>,
}

impl Walls {
    pub fn new(floor: &Floor) -> Self {
        let items = floor.solid_rects().into_iter();
        let items = items.map(|wall| Item::aabb(wall.min, wall.max).data(wall));
        Self {
            index: (0..).zip(items).collect(),
        }
    }

    /// The distance to the nearest wall, up to `limit`.
    pub fn distance(&self, point: Vec2, limit: f32) -> f32 {
        let nearest = self.index.nearest(point, limit);
        nearest.map_or(limit, |(_, distance)| distance)
    }

    /// Moves a body by `step`, sliding it along walls. Returns its offset from the nearest.
    ///
    /// A step is shorter than the body's radius, so the centre never gets inside a wall.
    #[inline]
    pub fn slide(&self, position: &mut Vec2, step: Vec2, nearest: &mut NearestWall) -> Vec2 {
        *position += step;
        // This test leaves out the step so as not to wait for it: `WALL_REACH` has room for one.
        if nearest.clearance < WALL_REACH {
            self.search(position, nearest);
        } else {
            nearest.clearance -= step.length();
        }
        keep_out(position, &nearest.wall)
    }

    #[cold]
    fn search(&self, position: &mut Vec2, nearest: &mut NearestWall) {
        let mut found = self.index.k_nearest(*position, 2, LOOKOUT);
        if let Some((first, _)) = found.next() {
            nearest.wall = *first.data();
        }
        nearest.clearance = LOOKOUT;
        if let Some((second, distance)) = found.next() {
            nearest.clearance = distance;
            keep_out(position, &nearest.wall);
            keep_out(position, second.data());
        }
    }
}

#[inline]
fn keep_out(position: &mut Vec2, wall: &Rect) -> Vec2 {
    let offset = wall.offset_to(*position);
    if offset.length_squared() < RADIUS * RADIUS {
        *position += offset * (RADIUS / offset.length().max(f32::EPSILON) - 1.0);
    }
    offset
}
