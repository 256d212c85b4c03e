//! Whether a crowd keeps flowing, long after it has started.

use std::array::from_fn;
use std::collections::HashMap;

use hecs_spatial::glam::Vec2;
use hecs_spatial::hecs::Entity;

use super::Check;
use super::experiments::mean;
use crate::sim::Simulation;
use crate::sim::components::Position;
use crate::sim::model::TIME_STEP;

/// Someone who moves less than a metre in this many seconds is held up.
const SPELL: usize = 10;

/// What happened in each fifth of a run.
#[derive(Debug)]
pub struct LongRun {
    pub arrivals: [f32; 5],
    /// The mean share of people who were held up.
    pub held_up: [f32; 5],
}

impl LongRun {
    pub fn new(sim: &mut Simulation, seconds: usize) -> Self {
        let fifths = [(); 5].map(|()| {
            let before = sim.arrivals;
            let held_up = mean((0..seconds / SPELL / 5).map(|_| held_up_in_a_spell(sim)));
            ((sim.arrivals - before) as f32, held_up)
        });
        Self {
            arrivals: fifths.map(|fifth| fifth.0),
            held_up: fifths.map(|fifth| fifth.1),
        }
    }

    /// The arrivals of both runs, and the worse of their shares held up.
    pub fn pooled(self, other: Self) -> Self {
        Self {
            arrivals: from_fn(|fifth| self.arrivals[fifth] + other.arrivals[fifth]),
            held_up: from_fn(|fifth| self.held_up[fifth].max(other.held_up[fifth])),
        }
    }

    pub fn checks(&self, name: &str) -> [Check; 2] {
        let [best, worst] =
            [self.arrivals, self.held_up].map(|all| all.into_iter().fold(0.0, f32::max));
        [
            Check::new(
                format!("{name}: last fifth's arrivals, % of the best"),
                100.0 * self.arrivals[4] / best,
                90.0..=100.0,
            ),
            Check::new(
                format!("{name}: held up in the worst fifth, %"),
                100.0 * worst,
                0.0..=1.0,
            ),
        ]
    }
}

fn held_up_in_a_spell(sim: &mut Simulation) -> f32 {
    let people = sim.world.query_mut::<(Entity, &Position)>().into_iter();
    let before: HashMap<Entity, Vec2> = people.map(|(person, at)| (person, at.0)).collect();
    (0..(SPELL as f32 / TIME_STEP).round() as usize).for_each(|_| sim.step());
    let people = sim.world.query_mut::<(Entity, &Position)>().into_iter();
    let held_up = people.filter(|(person, at)| {
        before
            .get(person)
            .is_some_and(|was| was.distance(at.0) < 1.0)
    });
    held_up.count() as f32 / before.len() as f32
}
