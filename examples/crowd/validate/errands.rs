//! Single people among a crowd: beside it, standing in it, and on errands of their own.

use hecs_spatial::glam::{Vec2, vec2};
use hecs_spatial::hecs::Entity;

use super::watch::Watch;
use crate::sim::Simulation;
use crate::sim::components::Position;
use crate::sim::floor::{Floor, Rect};
use crate::sim::model::RADIUS;
use crate::sim::orders::Order;

pub fn position(sim: &Simulation, person: Entity) -> Vec2 {
    sim.world
        .get::<&Position>(person)
        .expect("they are never despawned")
        .0
}

/// An open floor with some walls on it. Destination 0 is its east end, and 1 its west end.
pub fn hall(size: Vec2, walls: &[Rect], seed: u64) -> Simulation {
    let mut floor = Floor::solid(size, 0.1);
    floor.set(floor.bounds(), true);
    walls.iter().for_each(|&wall| floor.set(wall, false));
    let ends = [size.x - 1.0..size.x, 0.0..1.0].map(|x| vec![Rect::new(x, 0.0..size.y)]);
    Simulation::new(floor, &ends, seed)
}

/// Spawns someone at `at` with an order.
pub fn send(sim: &mut Simulation, at: Vec2, radius: f32, speed: f32, order: Order) -> Entity {
    let person = sim.spawn(at, radius, speed).expect("the spot is open");
    sim.order(person, order).expect("the order is valid");
    person
}

/// The percentage of their progress that a lone walker loses to a crowd beyond a 10 cm wall.
pub fn behind_a_wall(seed: u64, watch: &mut Watch) -> f32 {
    let [alone, beside] = [0, 200].map(|crowd| {
        let mut sim = hall(vec2(30.0, 6.0), &[Rect::new(0.0..30.0, 2.9..3.0)], seed);
        let walker = send(&mut sim, vec2(2.0, 2.7), RADIUS, 1.34, Order::Head(0));
        (sim.scatter(Rect::new(2.0..28.0, 3.0..6.0), crowd)).expect("there are 312 spots");
        watch.run_until(&mut sim, f32::INFINITY, |sim| sim.seconds() >= 15.0);
        position(&sim, walker).x - 2.0
    });
    100.0 * (1.0 - beside / alone).abs()
}

/// How far 150 people shove two who stand in their way: one by order, and one with no speed.
pub fn stand_in_a_stream(seed: u64, watch: &mut Watch) -> f32 {
    let mut sim = hall(vec2(30.0, 4.0), &[], seed);
    let posts = [
        (vec2(20.0, 2.0), 0.0, Order::Head(0)),
        (vec2(23.0, 1.0), 1.34, Order::StandFast),
    ];
    let posts = posts.map(|(at, speed, order)| (at, send(&mut sim, at, RADIUS, speed, order)));
    for number in 0..150 {
        let at = vec2(
            1.0 + (number / 6) as f32 * 0.7,
            0.5 + (number % 6) as f32 * 0.6,
        );
        sim.spawn_passer_by(at, 0, 1.34).expect("the spot is open");
    }
    watch.run_until(&mut sim, 120.0, |sim| sim.arrivals == 150);
    let shoves = posts.map(|(at, person)| position(&sim, person).distance(at));
    shoves[0].max(shoves[1])
}

/// The seconds until 40 people, of many sizes and speeds, have each been round two walls and back.
pub fn waypoints(seed: u64, watch: &mut Watch) -> f32 {
    let walls = [
        Rect::new(10.0..10.3, 0.0..15.0),
        Rect::new(18.0..20.0, 5.0..20.0),
    ];
    let mut sim = hall(vec2(30.0, 20.0), &walls, seed);
    for number in 0..40 {
        let home = vec2(
            1.5 + (number % 4) as f32 * 2.0,
            1.0 + (number / 4) as f32 * 2.0,
        );
        let (radius, speed) = (0.1 + 0.4 * sim.rng.f32(), 0.8 + 5.0 * sim.rng.f32());
        send(
            &mut sim,
            home,
            radius,
            speed,
            Order::Visit(vec![home + vec2(20.5, 0.0), home]),
        );
    }
    watch.run_until(&mut sim, 300.0, |sim| sim.arrivals == 40)
}
