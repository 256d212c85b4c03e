//! Orders, arrivals and doors.

use hecs_spatial::glam::{Vec2, vec2};

use crate::sim::Simulation;
use crate::sim::components::Position;
use crate::sim::floor::Rect;
use crate::sim::model::RADIUS;
use crate::sim::orders::Order;
use crate::validate::errands::{hall, position, send};
use crate::validate::watch::Watch;

fn run(sim: &mut Simulation, seconds: usize) {
    let mut watch = Watch::default();
    (0..20 * seconds).for_each(|_| watch.step(sim));
}

/// A wall across the middle of a hall, with a door at each end of it.
fn two_doors() -> (Simulation, [Rect; 2]) {
    let sim = hall(vec2(20.0, 10.0), &[Rect::new(10.0..10.5, 2.0..8.0)], 1);
    (sim, [0.0..2.0, 8.0..10.0].map(|y| Rect::new(10.0..10.5, y)))
}

#[test]
fn those_who_are_sealed_off_wait_until_a_door_opens() {
    let (mut sim, doors) = two_doors();
    doors.iter().for_each(|&door| sim.set_door(door, false));
    for number in 0..100 {
        let at = vec2((number % 10) as f32, (number / 10) as f32) * 0.9 + 0.5;
        if number % 2 == 0 {
            sim.spawn_passer_by(at, 0, 1.34).unwrap();
        } else {
            send(
                &mut sim,
                at,
                RADIUS,
                1.34,
                Order::Visit(vec![at + vec2(10.5, 0.0)]),
            );
        }
    }
    run(&mut sim, 10);
    assert_eq!((sim.arrivals, sim.world.len()), (0, 100));
    sim.set_door(doors[1], true);
    run(&mut sim, 90);
    assert_eq!((sim.arrivals, sim.world.len()), (100, 50));
}

#[test]
fn a_door_that_shuts_on_a_stream_sends_it_the_other_way() {
    let (mut sim, doors) = two_doors();
    for number in 0..60 {
        sim.spawn_passer_by(
            vec2((number % 12) as f32, (number / 12) as f32) * 0.7 + 0.5,
            0,
            1.34,
        )
        .unwrap();
    }
    run(&mut sim, 6);
    let count_in = |sim: &mut Simulation, area: Rect| {
        let people = sim.world.query_mut::<&Position>().into_iter();
        people.filter(|at| area.contains(at.0)).count()
    };
    while count_in(&mut sim, doors[0]) == 0 {
        sim.step();
    }
    sim.set_door(doors[0], false);
    run(&mut sim, 3);
    for _ in 0..60 {
        assert_eq!(count_in(&mut sim, doors[0]), 0);
        run(&mut sim, 1);
    }
    assert_eq!(sim.arrivals, 60);
}

#[test]
fn someone_who_waits_in_a_door_that_shuts_walks_out_and_waits_again() {
    let (mut sim, doors) = two_doors();
    let waiter = send(&mut sim, doors[0].center(), RADIUS, 1.34, Order::Wait);
    sim.set_door(doors[0], false);
    run(&mut sim, 3);
    let outside = position(&sim, waiter);
    assert!(sim.walls.distance(outside, 1.0) > 0.9 * RADIUS, "{outside}");
    run(&mut sim, 3);
    assert_eq!((position(&sim, waiter), sim.arrivals), (outside, 0));
}

#[test]
fn a_floor_needs_no_shared_destination() {
    let mut sim = Simulation::new(two_doors().0.floor, &[], 1);
    let target = Order::Visit(vec![vec2(12.0, 1.0)]);
    send(&mut sim, vec2(8.0, 1.0), RADIUS, 1.34, target);
    run(&mut sim, 5);
    assert_eq!(sim.arrivals, 1);
}

#[test]
fn waypoints_are_visited_in_order_and_arrival_is_told_once() {
    for (radius, speed) in [(0.05, 8.0), (0.16, 1.34), (0.5, 8.0)] {
        let (mut sim, _) = two_doors();
        let points = [vec2(12.0, 5.0), vec2(3.0, 9.0), vec2(11.1, 4.0)];
        let person = send(
            &mut sim,
            vec2(9.0, 5.0),
            radius,
            speed,
            Order::Visit(points.into()),
        );
        let (mut visited, mut told) = (0, 0);
        for _ in 0..1200 {
            sim.step();
            let at = position(&sim, person);
            assert!(
                sim.walls.distance(at, 1.0) > 0.8 * radius,
                "{radius} at {at}"
            );
            visited += usize::from(visited < 3 && at.distance(points[visited]) < radius + 0.25);
            told += usize::from(sim.arrived == [person]);
        }
        assert_eq!((visited, told), (3, 1), "{radius}");
        assert!(position(&sim, person).distance(points[2]) < radius + 0.25);
    }
}

#[test]
fn someone_who_waits_makes_way_and_can_turn_right_round() {
    let mut sim = hall(vec2(20.0, 0.9), &[], 1);
    let waiter = send(&mut sim, vec2(10.0, 0.45), RADIUS, 1.34, Order::Wait);
    sim.spawn_passer_by(vec2(5.0, 0.45), 0, 1.34).unwrap();
    run(&mut sim, 30);
    assert_eq!(sim.arrivals, 1);
    sim.order(waiter, Order::Head(1)).unwrap();
    run(&mut sim, 15);
    assert!(sim.arrivals == 2 && position(&sim, waiter).x < 1.0);
}

#[test]
fn bad_people_and_orders_are_refused_with_their_cause() {
    let (mut sim, _) = two_doors();
    for (at, radius, speed, cause) in [
        (vec2(10.2, 5.0), RADIUS, 1.0, "not on open ground"),
        (vec2(25.0, 1.0), RADIUS, 1.0, "not on open ground"),
        (vec2(1.0, f32::INFINITY), RADIUS, 1.0, "not on open ground"),
        (Vec2::NAN, RADIUS, 1.0, "not on open ground"),
        (Vec2::ONE, 2.0, 1.0, "radius"),
        (Vec2::ONE, RADIUS, f32::NAN, "speed"),
    ] {
        assert!(
            sim.spawn(at, radius, speed)
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
    }
    for (at, destination, speed, cause) in [
        (vec2(9.0, 99.0), 0, 1.0, "not on open ground"),
        (Vec2::ONE, 7, 1.0, "no destination 7"),
        (Vec2::ONE, 0, -1.0, "speed"),
    ] {
        let error = sim.spawn_passer_by(at, destination, speed).unwrap_err();
        assert!(error.to_string().contains(cause));
    }
    let person = sim.spawn(Vec2::ONE, RADIUS, 1.0).unwrap();
    for (order, cause) in [
        (Order::Head(2), "no destination 2"),
        (Order::Visit(vec![-Vec2::ONE]), "off the floor"),
    ] {
        assert!(
            sim.order(person, order)
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
    }
    sim.world.despawn(person).unwrap();
    assert!(sim.order(person, Order::Wait).is_err());
}
