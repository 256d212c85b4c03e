//! The obstacles around a body. One query of the level usually serves a whole slide.

use std::cell::Cell;

use glam::DVec3;

use super::body::{Body, Motion, ROUNDING};
use super::obstacle::{Obstacle, Strike};
use crate::{Aabb, Region};

/// A path that passes more obstacles than this is taken in parts.
const FEW: usize = 384;
/// The most obstacles that may lie around a body at once.
const LIMIT: usize = 1 << 18;

thread_local! {
    /// Kept between slides, so that they do not allocate.
    static SPARE: Cell<Vec<Obstacle>> = const { Cell::new(Vec::new()) };
}

/// Fills an empty list with the obstacles in some bounds, or returns false if they pass a limit.
pub(super) type Source<'a> = &'a dyn Fn(Aabb, usize, &mut Vec<Obstacle>) -> bool;

pub(super) struct Nearby<'a> {
    source: Source<'a>,
    obstacles: Vec<Obstacle>,
    /// No obstacle that touches this is missing from the list.
    covered: Aabb,
    /// Whether [`LIMIT`] was passed, so that no answer can be trusted.
    pub overwhelmed: bool,
}

impl<'a> Nearby<'a> {
    /// Fetches all that the body could meet on `step`, unless that is a lot.
    pub fn new(source: Source<'a>, body: &Body, step: DVec3) -> Self {
        let mut nearby = Self {
            source,
            obstacles: SPARE.try_with(Cell::take).unwrap_or_default(),
            covered: Aabb::EMPTY,
            overwhelmed: false,
        };
        // However it is deflected, it stays in the ball that has the step as a diameter.
        let margin = body.freedom(DVec3::splat(step.length() * 0.5)) + body.skin() * 4.0;
        nearby.fetch(body.moved(step * 0.5).bounds(margin), FEW);
        nearby
    }

    /// The obstacles whose bounds touch the body.
    pub fn around(&mut self, body: &Body) -> impl Iterator<Item = &Obstacle> + use<'_> {
        let bounds = body.bounds(DVec3::ZERO);
        self.cover(bounds);
        self.listed(bounds)
    }

    fn listed(&self, bounds: Aabb) -> impl Iterator<Item = &Obstacle> {
        (self.obstacles.iter())
            .filter(move |obstacle| bounds.corners().overlaps(&obstacle.bounds().corners()))
    }

    /// The obstacle that the body is deepest in, and how deep. A fraction of the skin does not count,
    /// which spares most slides a push.
    pub fn deepest(&mut self, body: &Body) -> Option<(Obstacle, f64)> {
        let inner = body.resized(body.half - body.half / 65536.0);
        (self.around(body))
            .filter(|obstacle| obstacle.touches(&inner))
            .map(|obstacle| (*obstacle, obstacle.depth(body)))
            .reduce(|deepest, next| if next.1 > deepest.1 { next } else { deepest })
    }

    /// Of the obstacles that the body touches during `motion`, the one that it presses first.
    pub fn first_strike(&mut self, body: &Body, motion: &Motion) -> Option<(Obstacle, Strike)> {
        let (mut from, mut share, mut allowed) = (0.0f64, 1.0f64, FEW);
        let short = body.half.max_element() / motion.step.abs().max_element();
        while from < 1.0 {
            let to = (from + share).min(1.0);
            let middle = body.moved(motion.step * (from + to) * 0.5);
            let bounds = middle.bounds(motion.step.abs() * (to - from) * 0.5);
            if share <= short.max(from * ROUNDING) {
                self.cover(bounds);
                // A large body, or one in a pile, has this many around it however short its path.
                allowed = FEW + 2 * self.obstacles.len();
            } else if !self.fetch(bounds, allowed) {
                share *= 0.5;
                continue;
            }
            let (mut first, mut motion) = (None, *motion);
            motion.touch_by = to;
            for obstacle in self.listed(bounds) {
                if let Some(strike) = obstacle.sweep(body, &motion) {
                    // The next tile of the same floor is no sooner, but for noise.
                    motion.press_before = strike.press - strike.press.abs() * 1e-9;
                    first = Some((*obstacle, strike));
                }
            }
            if first.is_some() || self.overwhelmed {
                return first;
            }
            (from, share) = (to, share * 2.0);
        }
        None
    }

    fn cover(&mut self, bounds: Aabb) {
        self.overwhelmed = self.overwhelmed || !self.fetch(bounds, LIMIT);
    }

    /// Makes the list hold all that touches `bounds`, unless that is over `limit`.
    fn fetch(&mut self, bounds: Aabb, limit: usize) -> bool {
        if self.covered.contains(&bounds) {
            return true;
        }
        self.obstacles.clear();
        let complete = (self.source)(bounds, limit, &mut self.obstacles);
        let (min, max) = (bounds.min.as_dvec3(), bounds.max.as_dvec3());
        let region = Body::exact((min + max) * 0.5, (max - min) * 0.5);
        (self.obstacles).retain(|it| complete && it.is_valid() && it.touches(&region));
        self.covered = if complete { bounds } else { Aabb::EMPTY };
        complete
    }
}

impl Drop for Nearby<'_> {
    fn drop(&mut self) {
        self.obstacles.clear();
        self.obstacles.shrink_to(4 * FEW);
        // A thread that is ending has no further use for it.
        let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.obstacles)));
    }
}
