//! Steps a simulation while checking, on every step, what must never happen.

use crate::sim::Simulation;
use crate::sim::model::RADIUS;

/// The worst seen so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Watch {
    /// Of two bodies, as a share of a diameter.
    pub overlap: f32,
    /// Of a body in a wall, as a share of a diameter. The centre is inside from 0.5.
    pub wall_depth: f32,
    /// Agents still there when their time ran out.
    pub stuck: u32,
}

impl Watch {
    pub fn step(&mut self, sim: &mut Simulation) {
        sim.step();
        self.overlap = self.overlap.max(overlap(sim));
        for (agent, wall) in sim.index.pairs_with(&sim.walls.index, RADIUS) {
            let depth = RADIUS - agent.bounds().distance(wall.bounds());
            self.wall_depth = self.wall_depth.max(depth / (2.0 * RADIUS));
        }
    }

    pub fn worst(self, other: Self) -> Self {
        Self {
            overlap: self.overlap.max(other.overlap),
            wall_depth: self.wall_depth.max(other.wall_depth),
            stuck: self.stuck + other.stuck,
        }
    }

    /// Steps until `done`, and returns the time then: infinite if `limit` seconds came first.
    pub fn run_until(
        &mut self,
        sim: &mut Simulation,
        limit: f32,
        done: impl Fn(&Simulation) -> bool,
    ) -> f32 {
        while !done(sim) {
            if sim.seconds() >= limit {
                self.stuck += sim.world.len();
                return f32::INFINITY;
            }
            self.step(sim);
        }
        sim.seconds()
    }
}

/// The deepest overlap of two bodies at the start of the last step, as a share of a diameter.
pub fn overlap(sim: &Simulation) -> f32 {
    let touching = sim.index.pairs(2.0 * RADIUS);
    let distances = touching.map(|(a, b)| a.position().distance(b.position()));
    1.0 - distances.fold(2.0 * RADIUS, f32::min) / (2.0 * RADIUS)
}
