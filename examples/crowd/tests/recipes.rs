//! The recipes of `docs/crowd.md`.

use anyhow::Result;
use hecs_spatial::Sphere;
use hecs_spatial::glam::{Vec2, vec2};
use hecs_spatial::hecs::Entity;

use crate::scenario::Plan;
use crate::sim::Simulation;
use crate::sim::floor::{Floor, Rect};
use crate::sim::model::Temper;
use crate::sim::orders::Order;
use crate::validate::errands::position;

/// A platform, with a barrier and one gate between its entrance and the train.
fn station() -> Plan {
    let mut floor = Floor::solid(vec2(40.0, 12.0), 0.5);
    floor.set(floor.bounds(), true);
    let gate = Rect::new(20.0..20.5, 4.0..8.0);
    floor.set(Rect::new(20.0..20.5, 0.0..12.0), false);
    floor.set(gate, true);
    Plan {
        floor,
        destinations: vec![vec![Rect::new(39.0..40.0, 0.0..12.0)]],
        start: Rect::new(0.0..18.0, 0.0..12.0),
        entrances: vec![Rect::new(0.0..1.0, 0.0..12.0)],
        doors: vec![gate],
    }
}

/// A component: the round that a guard walks.
struct Patrol(Vec<Vec2>);

fn hire_guard(sim: &mut Simulation, round: Vec<Vec2>) -> Result<Entity> {
    let guard = sim.spawn(round[0], 0.25, 1.0)?;
    sim.order(guard, Order::Visit(round.clone()))?;
    sim.world.insert_one(guard, Patrol(round))?;
    Ok(guard)
}

/// A system: guards who have arrived set off again, and everyone near a guard hurries.
fn patrol(sim: &mut Simulation) -> Result<()> {
    for person in sim.arrived.clone() {
        if let Ok(Patrol(round)) = sim.world.query_one_mut::<&Patrol>(person) {
            let again = Order::Visit(round.clone());
            sim.order(person, again)?;
        }
    }
    let mut guards = sim.world.query::<(Entity, &Patrol)>();
    for guard in guards.iter().filter_map(|(guard, _)| sim.index.get(guard)) {
        for near in sim.index.within(Sphere::new(guard.position(), 2.0)) {
            if near.entity() != guard.entity()
                && let Ok(mut temper) = sim.world.get::<&mut Temper>(near.entity())
            {
                temper.free_speed = 2.0;
            }
        }
    }
    Ok(())
}

#[test]
fn a_guard_patrols_the_station() -> Result<()> {
    let mut sim = station().populate(100, 1)?;
    let guard = hire_guard(&mut sim, vec![vec2(30.0, 2.0), vec2(10.0, 2.0)])?;
    let (mut rounds, mut hurried) = (0, 0);
    for _ in 0..3000 {
        sim.step();
        patrol(&mut sim)?;
        if sim.arrived.contains(&guard) {
            assert!(position(&sim, guard).distance(vec2(10.0, 2.0)) < 0.5);
            rounds += 1;
        }
        let tempers = sim.world.query_mut::<&Temper>().into_iter();
        hurried = hurried.max(tempers.filter(|temper| temper.free_speed == 2.0).count());
    }
    assert!(
        rounds >= 2 && hurried > 5 && sim.arrivals > 300,
        "{rounds} {hurried} {}",
        sim.arrivals
    );
    Ok(())
}

#[test]
fn the_manual_shows_this_code() {
    let [manual, code] = [
        include_str!("../../../docs/crowd.md"),
        include_str!("recipes.rs"),
    ];
    let blocks = Vec::from_iter(manual.split("```rust").skip(1));
    assert_eq!(blocks.len(), 2);
    for block in blocks {
        assert!(code.contains(block.split("```").next().unwrap()), "{block}");
    }
}
