//! Steps a simulation while checking, on every step, what must never happen.

use crate::sim::Simulation;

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
        for (agent, wall) in sim.index.pairs_with(&sim.walls.index, largest_radius(sim)) {
            let radius = agent.data().radius();
            let depth = radius - agent.bounds().distance(wall.bounds());
            self.wall_depth = self.wall_depth.max(depth / (2.0 * radius));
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
    let near = sim.index.pairs(2.0 * largest_radius(sim));
    let depths = near.map(|(a, b)| {
        1.0 - a.position().distance(b.position()) / (a.data().radius() + b.data().radius())
    });
    depths.fold(0.0, f32::max)
}

fn largest_radius(sim: &Simulation) -> f32 {
    sim.index
        .iter()
        .map(|hit| hit.data().radius())
        .fold(0.0, f32::max)
}
