//! A person's own waypoints, and the way round the walls to the next one.

use hecs_spatial::glam::Vec2;
use pathfinding::prelude::astar;

use super::floor::Floor;
use super::walls::Walls;

/// A waypoint is reached when it is this near the body.
const REACH: f32 = 0.25;
/// A straight line is walked if this share of the radius clears the walls. Sliding does the rest.
const MARGIN: f32 = 0.5;
/// With a wall this near on the left, people lean this much to the right.
const PASSING_ROOM: f32 = 0.8;
const LEAN: f32 = 0.6;

/// A component. In both lists the next point comes last.
pub struct Path {
    waypoints: Vec<Vec2>,
    /// The points that lead to the next waypoint, which is the first of them.
    corners: Vec<Vec2>,
}

impl Path {
    pub fn new(mut waypoints: Vec<Vec2>) -> Self {
        waypoints.reverse();
        Self {
            waypoints,
            corners: Vec::new(),
        }
    }

    pub fn forget_corners(&mut self) {
        self.corners.clear();
    }

    /// The unit direction to walk in: zero with no route, `None` at the last waypoint.
    pub fn direction(
        &mut self,
        at: Vec2,
        radius: f32,
        floor: &Floor,
        walls: &Walls,
    ) -> Option<Vec2> {
        let is_reached =
            |point: Vec2| at.distance(point) < radius + REACH && walls.is_clear(at, point, 0.0);
        while is_reached(*self.waypoints.last()?) {
            self.waypoints.pop();
            self.corners.clear();
        }
        if !floor.is_open(at) {
            return Some(floor.way_out(at));
        }
        // The crowd may have carried them round a corner.
        if !(self.corners.last()).is_some_and(|&next| walls.is_clear(at, next, 0.0)) {
            self.corners =
                plan(at, *self.waypoints.last()?, radius, floor, walls).unwrap_or_default();
        }
        while let [.., after, next] = self.corners[..]
            && (at.distance(next) < radius || walls.is_clear(at, after, MARGIN * radius))
        {
            self.corners.pop();
        }
        Some(
            self.corners
                .last()
                .map_or(Vec2::ZERO, |&next| (next - at).normalize_or_zero()),
        )
    }
}

/// Paths in both directions graze the same corners. This leaves the inside to those coming back.
pub fn make_room(way: Vec2, from_wall: Vec2, radius: f32) -> Vec2 {
    if from_wall.length() < radius + PASSING_ROOM && way.perp_dot(from_wall) > 0.0 {
        (way + way.perp() * LEAN).normalize_or_zero()
    } else {
        way
    }
}

/// The points of a short way, from `to` back to `from`.
fn plan(from: Vec2, to: Vec2, radius: f32, floor: &Floor, walls: &Walls) -> Option<Vec<Vec2>> {
    let (start, goal) = (floor.cell_at(from), floor.cell_at(to));
    if !walls.connect(floor, start, goal) {
        return None;
    }
    if walls.is_clear(from, to, MARGIN * radius) {
        return Some(vec![to]);
    }
    let center = |cell| floor.cell(cell).center();
    // Ground where the body would not fit is a last resort.
    let cost = |cell| {
        if walls.distance(center(cell), radius) < radius {
            10_000
        } else {
            100
        }
    };
    let steps = |&cell: &usize| {
        let open = floor
            .beside(cell)
            .into_iter()
            .filter(|&next| floor.open[next]);
        open.map(|next| (next, cost(next)))
    };
    // Of the many staircases that are equally long, the second term picks the straightest.
    let estimate = |&cell: &usize| {
        let left = (center(goal) - center(cell)).abs() / floor.cell_size;
        (100.0 * left.element_sum() + 10.0 * left.length()) as u64
    };
    let (cells, _) = astar(&start, steps, estimate, |&cell| cell == goal)?;
    Some(
        [to].into_iter()
            .chain(cells.into_iter().rev().map(center))
            .collect(),
    )
}
