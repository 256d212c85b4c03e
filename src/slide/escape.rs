//! Pushes a body out of what it overlaps.
//!
//! Each obstacle's own shortest exit may lead into the next tile of the same floor. So this searches
//! the choices of one exit for each, and keeps the shortest push that clears them all. No exit takes
//! the body's centre through a surface: a body with too little room is squeezed, and stays put.

use glam::DVec3;

use super::body::{Body, Motion};
use super::half_space::{HalfSpace, Walls};
use super::nearby::Nearby;
use super::obstacle::Obstacle;

/// The most places that one search tries.
const TRIES: u32 = 48;
/// The most obstacles that a buried centre passes, in all directions together.
const HOPS: u32 = 1024;
/// A triangle has the most: one for each of its axes, or two if the centre is on it.
const MAX_EXITS: usize = 26;

/// A body that overlaps nothing.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    /// It is smaller than the one given, if that had no room.
    pub body: Body,
    /// What pushed it by more than its skin.
    pub pushers: [Option<DVec3>; 3],
}

/// The body, moved clear. `None` if it is buried too deep.
pub(super) fn fit(nearby: &mut Nearby<'_>, body: &Body) -> Option<Fit> {
    if let Some(fit) = nudge(nearby, body) {
        return Some(fit);
    }
    let thin = body.thinned();
    let mut fit = shove(nearby, &thin)
        .or_else(|| dig_out(nearby, &thin))
        .or_else(|| squeeze(nearby, &thin))?;
    // A tight corridor is no reason to sink into its floor.
    for axis in 0..3 {
        let mut half = fit.body.half;
        half[axis] = body.half[axis];
        let grown = body.moved(fit.body.center - body.center).resized(half);
        if let Some(grown) = search(nearby, &grown, |depth| 1.1 * depth) {
            fit.body = grown.body;
        }
    }
    Some(fit)
}

/// A push that is in proportion to the overlap. Walls that rounding has left not quite parallel
/// would otherwise shoot the body along them.
fn nudge(nearby: &mut Nearby<'_>, body: &Body) -> Option<Fit> {
    search(nearby, body, |depth| {
        1.5 * depth + 0.6 * body.rounding().length()
    })
}

/// A push that may also be as long as the body.
fn shove(nearby: &mut Nearby<'_>, body: &Body) -> Option<Fit> {
    search(nearby, body, |depth| 2.0 * (depth + body.half.length()))
}

/// The largest copy of the body that has room.
fn squeeze(nearby: &mut Nearby<'_>, body: &Body) -> Option<Fit> {
    let (mut fits, mut share, mut best) = (0.0, 1.0, None);
    for _ in 0..12 {
        share *= 0.5;
        if let Some(fit) = nudge(nearby, &body.resized(body.half * (fits + share))) {
            (fits, best) = (fits + share, Some(fit));
        }
    }
    best
}

/// If the centre is inside an obstacle, takes it out along each axis, and keeps the best outcome.
fn dig_out(nearby: &mut Nearby<'_>, body: &Body) -> Option<Fit> {
    let point = body.resized(DVec3::ZERO);
    nearby.deepest(&point)?;
    let [x, y, z] = DVec3::AXES;
    let mut tunnels = [y, z, x, -x, -z, -y].map(|way| {
        let open = body.freedom(way) == way;
        (way, if open { 0.0 } else { f64::INFINITY })
    });
    let (mut best, mut shortest, mut cramped) = (None, f64::MAX, None);
    for _ in 0..HOPS {
        let (way, dug) = (tunnels.iter_mut()).min_by(|a, b| a.1.total_cmp(&b.1))?;
        if *dug >= shortest {
            break;
        }
        let (face, motion) = (point.moved(*way * *dug), Motion::precise(*way, 1.0));
        let rock = nearby
            .around(&face)
            .filter_map(|obstacle| obstacle.sweep(&face, &motion))
            .filter(|strike| strike.press <= 0.0)
            .map(|strike| strike.leave);
        if let Some(thickness) = rock.reduce(f64::max) {
            *dug += thickness + way.abs().dot(body.skin());
            continue;
        }
        let surfaced = body.moved(*way * std::mem::replace(dug, f64::INFINITY));
        cramped.get_or_insert((surfaced, *way));
        if let Some(fit) = shove(nearby, &surfaced) {
            let distance = fit.body.center.distance(body.center);
            if distance < shortest {
                (best, shortest) = (Some((fit, *way)), distance - body.skin().length());
            }
        }
    }
    let squeezed = || cramped.and_then(|(body, way)| Some((squeeze(nearby, &body)?, way)));
    let (mut fit, way) = best.or_else(squeezed)?;
    fit.pushers[0].get_or_insert(way + 0.0);
    Some(fit)
}

/// The shortest push that it finds, up to a limit that follows from the deepest overlap.
fn search(nearby: &mut Nearby<'_>, body: &Body, limit: impl Fn(f64) -> f64) -> Option<Fit> {
    let Some((obstacle, depth)) = nearby.deepest(body) else {
        let (body, pushers) = (*body, [None; 3]);
        return Some(Fit { body, pushers });
    };
    let mut search = Search {
        nearby,
        body,
        walls: Walls::default(),
        limit: limit(depth),
        tries: TRIES,
        best: None,
    };
    search.leave(&obstacle, DVec3::ZERO);
    search.best
}

struct Search<'s, 'a> {
    nearby: &'s mut Nearby<'a>,
    body: &'s Body,
    /// The exits chosen so far.
    walls: Walls,
    /// Only a shorter push is of interest.
    limit: f64,
    tries: u32,
    best: Option<Fit>,
}

impl Search<'_, '_> {
    /// Tries each exit from an obstacle that is in the way of `push`, the nearest first.
    fn leave(&mut self, obstacle: &Obstacle, push: DVec3) {
        let (mut exits, mut count) = ([HalfSpace::default(); MAX_EXITS], 0);
        obstacle.exits(self.body, |exit| {
            exits[count] = exit;
            count += usize::from(exit.least < self.limit);
        });
        exits[..count].sort_by(|a, b| a.shortfall(push).total_cmp(&b.shortfall(push)));
        for &exit in &exits[..count] {
            if exit.least < self.limit && self.tries > 0 && self.walls.push(exit) {
                self.try_walls();
                self.walls.pop();
            }
        }
    }

    fn try_walls(&mut self) {
        let push = self.walls.nearest(DVec3::ZERO);
        let Some(push) = push.filter(|push| push.length() < self.limit) else {
            return;
        };
        self.tries -= 1;
        let body = self.body.moved(push);
        let overlapped = self.nearby.deepest(&body).map(|deepest| deepest.0);
        if let Some(obstacle) = overlapped.or_else(|| self.jumped(push)) {
            return self.leave(&obstacle, push);
        }
        let mut pushers = self.walls.iter().filter(|wall| {
            let skin = wall.normal.abs().dot(body.skin());
            wall.least > skin && wall.shortfall(push) > -skin
        });
        let pushers = [(); 3].map(|()| pushers.next().map(|wall| wall.normal));
        self.best = Some(Fit { body, pushers });
        // The same push, by way of the next tile, is no better.
        self.limit = push.length() * (1.0 - 1e-6);
    }

    /// An obstacle that a long push would carry the centre right through.
    fn jumped(&mut self, push: DVec3) -> Option<Obstacle> {
        if push.abs().cmple(self.body.half).all() {
            return None;
        }
        let point = self.body.resized(DVec3::ZERO);
        let motion = Motion::precise(push, push.length());
        let (obstacle, strike) = self.nearby.first_strike(&point, &motion)?;
        (strike.leave > 0.0).then_some(obstacle)
    }
}
