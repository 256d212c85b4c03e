//! The move that is nearest to a wanted one, among those that some planes allow.

use std::ops::Deref;

use glam::DVec3;

/// The most planes that bear on a body at once.
const CAPACITY: usize = 16;

/// The moves that go at least `least` along a unit `normal`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HalfSpace {
    pub normal: DVec3,
    pub least: f64,
}

impl HalfSpace {
    /// The moves whose dot product with `outwards`, of any length, is at least `least`.
    #[inline]
    pub fn new(outwards: DVec3, least: f64) -> Self {
        let length = outwards.length();
        Self {
            // Adding zero turns -0 into 0.
            normal: outwards / length + 0.0,
            least: least / length,
        }
    }

    /// The moves that do not go into a surface with this unit normal.
    pub fn outside(normal: DVec3) -> Self {
        Self { normal, least: 0.0 }
    }

    /// How far `step` falls short.
    #[inline]
    pub fn shortfall(&self, step: DVec3) -> f64 {
        self.least - self.normal.dot(step)
    }
}

/// A few half-spaces, which a move must all lie in.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Walls {
    list: [HalfSpace; CAPACITY],
    len: usize,
}

impl Walls {
    /// Returns whether there was room.
    pub fn push(&mut self, wall: HalfSpace) -> bool {
        let place = self.list.get_mut(self.len).map(|place| *place = wall);
        self.len += usize::from(place.is_some());
        place.is_some()
    }

    pub fn pop(&mut self) {
        self.len -= 1;
    }

    pub fn retain(&mut self, keep: impl Fn(&HalfSpace) -> bool) {
        for index in 0..std::mem::take(&mut self.len) {
            if keep(&self.list[index]) {
                self.push(self.list[index]);
            }
        }
    }

    /// The allowed move that is nearest to `wanted`, if any is allowed.
    ///
    /// A wall that rules out the best move so far must bear on the next best. So that one is sought
    /// in the wall's plane, then along its crease with an earlier wall, then in a corner.
    pub fn nearest(&self, wanted: DVec3) -> Option<DVec3> {
        let size = wanted.abs().max_element();
        let rules_out = |wall: &HalfSpace, step: DVec3| {
            wall.shortfall(step) > 1e-13 * (size + step.abs().max_element())
        };
        let mut best = wanted;
        for (i, first) in self.iter().enumerate() {
            if !rules_out(first, best) {
                continue;
            }
            let in_plane = wanted + first.normal * first.shortfall(wanted);
            best = in_plane;
            for (j, second) in self[..i].iter().enumerate() {
                if !rules_out(second, best) {
                    continue;
                }
                let crease = first.normal.cross(second.normal).try_normalize()?;
                let across = crease.cross(first.normal);
                best = in_plane + across * (second.shortfall(in_plane) / second.normal.dot(across));
                for third in &self[..j] {
                    if rules_out(third, best) {
                        best += crease * (third.shortfall(best) / third.normal.dot(crease));
                    }
                }
                if !best.is_finite() || self[..j].iter().any(|wall| rules_out(wall, best)) {
                    return None;
                }
            }
        }
        Some(best)
    }
}

impl Deref for Walls {
    type Target = [HalfSpace];

    fn deref(&self) -> &[HalfSpace] {
        &self.list[..self.len]
    }
}
