//! A server's interest management: each client hears only of the entities near its player.

use std::collections::HashSet;

use anstream::println;
use fastrand::Rng;
use hecs_spatial::glam::{Vec2, vec2};
use hecs_spatial::hecs::{Entity, World};
use hecs_spatial::{Interest, Item, WorldIndex};
use rayon::prelude::*;

const MAP_SIZE: f32 = 4000.0;
const MONSTERS: usize = 50_000;
const PLAYERS: usize = 200;
const TICKS_PER_SECOND: usize = 20;

struct Body {
    position: Vec2,
    velocity: Vec2,
}

/// Stands in for a connection, and for the client at its other end.
#[derive(Default)]
struct Client {
    known: HashSet<Entity>,
}

impl Client {
    fn send(&mut self, interest: &Interest) {
        for entity in interest.left() {
            self.known.remove(entity);
        }
        self.known.extend(interest.entered());
        // The events alone keep a client in step, through deaths and reused ids.
        assert_eq!(self.known.len(), interest.current().len());
    }
}

fn body(rng: &mut Rng) -> Body {
    Body {
        position: vec2(rng.f32(), rng.f32()) * MAP_SIZE,
        velocity: Vec2::from_angle(rng.f32() * std::f32::consts::TAU) * 6.0,
    }
}

/// Everything walks, and one monster dies and respawns elsewhere.
fn simulate(world: &mut World, monsters: &mut [Entity], rng: &mut Rng) {
    for body in world.query_mut::<&mut Body>() {
        body.position += body.velocity / TICKS_PER_SECOND as f32;
    }
    let monster = &mut monsters[rng.usize(..MONSTERS)];
    world.despawn(*monster).expect("it was alive");
    *monster = world.spawn((body(rng),));
}

fn replicate(world: &mut World, index: &mut WorldIndex) {
    index.rebuild::<&Body>(world, |body| Item::point(body.position));
    let players = world.query_mut::<(Entity, &Body, &mut Interest, &mut Client)>();
    let players: Vec<_> = players.into_iter().collect();
    players
        .into_par_iter()
        .for_each(|(me, body, interest, client)| {
            interest.update(index.filter(|hit| hit.entity() != me), body.position);
            client.send(interest);
        });
}

fn main() {
    let mut rng = Rng::with_seed(1);
    let (mut world, mut index) = (World::new(), WorldIndex::new());
    let mut monsters: Vec<_> =
        (world.spawn_batch((0..MONSTERS).map(|_| (body(&mut rng),)))).collect();
    for _ in 0..PLAYERS {
        // Entities appear at 100 m and vanish at 110 m, so those on the edge do not flicker.
        world.spawn((
            body(&mut rng),
            Interest::new(100.0, 110.0),
            Client::default(),
        ));
    }

    println!("{PLAYERS} players among {MONSTERS} monsters. For each player, on average:");
    println!("second  entered  left  in view");
    for second in 1..=5 {
        let (mut entered, mut left) = (0, 0);
        for _ in 0..TICKS_PER_SECOND {
            simulate(&mut world, &mut monsters, &mut rng);
            replicate(&mut world, &mut index);
            for interest in world.query_mut::<&Interest>() {
                entered += interest.entered().len();
                left += interest.left().len();
            }
        }
        let clients = world.query_mut::<&Client>().into_iter();
        let in_view = clients.map(|client| client.known.len()).sum();
        let [entered, left, in_view] =
            [entered, left, in_view].map(|sum| sum as f32 / PLAYERS as f32);
        println!("{second:6}  {entered:7.1}  {left:4.1}  {in_view:7.1}");
    }
}
