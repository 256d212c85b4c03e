//! Shorter forms of the long runs of `--validate`.

use fastrand::Rng;

use crate::scenario::{Scenario, gates, maze};
use crate::sim::Simulation;
use crate::sim::components::{Destination, Position};
use crate::sim::floor::{Floor, Rect};
use crate::sim::model::Motion;
use crate::validate::experiments::mean;
use crate::validate::long_run::LongRun;
use crate::validate::watch::Watch;

/// A short run has few arrivals in a fifth, so it gets more slack than a long one.
fn assert_keeps_flowing(sim: &mut Simulation, seconds: usize) {
    let run = LongRun::new(sim, seconds);
    assert!(
        run.arrivals[4] > 0.85 * mean(run.arrivals.into_iter()),
        "{run:?}"
    );
    assert!(run.held_up.iter().all(|&share| share < 0.01), "{run:?}");
}

#[test]
fn lanes_hold_in_a_wide_corridor() {
    let mut sim = Scenario::Corridor.plan(2500, 1).populate(2500, 1).unwrap();
    assert_keeps_flowing(&mut sim, 150);
    let people = sim.world.query_mut::<(&Motion, &Destination)>().into_iter();
    let progress =
        people.map(|(motion, to)| motion.speed * motion.heading.x * [-1.0, 1.0][to.0 as usize]);
    let progress = mean(progress);
    assert!(progress >= 1.1, "{progress}");
}

#[test]
fn a_city_does_not_clot() {
    assert_keeps_flowing(
        &mut Scenario::City.plan(10_000, 1).populate(10_000, 1).unwrap(),
        50,
    );
}

#[test]
fn a_maze_carries_its_default_crowd() {
    let mut sim = gates::populate(maze::floor(16, &mut Rng::with_seed(1)), None, 1).unwrap();
    assert!(sim.world.len() > 50 && sim.doors.is_empty());
    assert_keeps_flowing(&mut sim, 1200);
}

#[test]
fn rooms_with_narrow_doors_carry_their_default_crowd() {
    let mut floor = Floor::solid([31.0; 2].into(), 1.0);
    for (x, y) in (0..16).map(|room| ((room % 4 * 8) as f32, (room / 4 * 8) as f32)) {
        floor.set(Rect::new(x..x + 7.0, y..y + 7.0), true);
        floor.set(Rect::new(x + 7.0..x + 8.0, y + 2.0..y + 3.0), true);
        floor.set(Rect::new(x + 4.0..x + 5.0, y + 7.0..y + 8.0), true);
    }
    let mut sim = gates::populate(floor, None, 1).unwrap();
    assert!(sim.world.len() > 50);
    assert_eq!(sim.doors.len(), 24);
    assert_keeps_flowing(&mut sim, 600);
}

#[test]
fn two_crowds_that_fill_a_street_pass_through_each_other() {
    let mut floor = Floor::solid([50.0, 10.0].into(), 1.0);
    floor.set(floor.bounds(), true);
    let ends = [49.0..50.0, 0.0..1.0].map(|x| vec![Rect::new(x, 0.0..10.0)]);
    let mut sim = Simulation::new(floor, &ends, 1);
    sim.scatter(Rect::new(10.0..40.0, 0.0..10.0), 1000).unwrap();
    for (at, to) in sim.world.query_mut::<(&Position, &mut Destination)>() {
        to.0 = (at.0.x > 25.0).into();
    }
    let seconds = Watch::default().run_until(&mut sim, 160.0, |sim| sim.arrivals >= 700);
    assert!(seconds.is_finite(), "only {} arrived", sim.arrivals);
}
