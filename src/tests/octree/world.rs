//! The index over a hecs world.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::{Entity, EntityBuilder, Without, World};
use hecs_spatial::{Item, Sphere, WorldIndex};

pub struct Position(pub Vec3);
struct Count(usize);
struct Tag<const N: usize>;

pub fn world_of(count: usize) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let positions = scenes::uniform(&mut Rng::with_seed(0), count);
    let entities = world
        .spawn_batch(positions.into_iter().map(|at| (Position(at), Count(0))))
        .collect();
    (world, entities)
}

pub fn rebuild(index: &mut WorldIndex, world: &World) {
    index.rebuild::<&Position>(world, |at| Item::point(at.0));
}

pub fn index_of(world: &World) -> WorldIndex {
    let mut index = WorldIndex::new();
    rebuild(&mut index, world);
    index
}

/// Checks that the index holds exactly the world's positions, in the order that a fresh one has.
fn check(index: &WorldIndex, world: &World) {
    let mut items: Vec<_> = world
        .query::<(Entity, &Position)>()
        .iter()
        .map(|(entity, at)| (entity, at.0))
        .collect();
    Rng::with_seed(1).shuffle(&mut items);
    let fresh: WorldIndex = items
        .iter()
        .map(|&(entity, at)| (entity, Item::point(at)))
        .collect();
    assert_eq!(index.len(), items.len());
    assert!(
        index
            .iter()
            .map(|hit| hit.entity())
            .eq(fresh.iter().map(|hit| hit.entity()))
    );
    for (entity, at) in items {
        assert_eq!(
            index.get(entity).map(|hit| (hit.entity(), hit.position())),
            Some((entity, at))
        );
    }
}

#[test]
fn a_reused_id_keeps_its_old_generation() {
    let (mut world, entities) = world_of(50);
    let index = index_of(&world);
    let (old, at) = (entities[7], index.get(entities[7]).unwrap().position());
    world.despawn(old).unwrap();
    let new = world.spawn((Position(at), Count(0)));
    assert_eq!(new.id(), old.id());
    assert_eq!(index.nearest(at, 0.0).unwrap().0.entity(), old);
    assert!(
        index.get(old).is_some()
            && index.get(new).is_none()
            && index.get(Entity::DANGLING).is_none()
    );
}

#[test]
fn churn_equals_a_fresh_index() {
    for (count, frames) in [(300, 150), (16_500, 12)] {
        let ((mut world, mut entities), mut rng) = (world_of(count), Rng::with_seed(2));
        let mut index = WorldIndex::new();
        for _ in 0..frames {
            for _ in 0..count / 10 {
                let (chosen, at) = (
                    rng.usize(..entities.len()),
                    scenes::in_cube(&mut rng, 9.0).round(),
                );
                match rng.u8(..6) {
                    0 => entities.push(world.spawn((Position(at),))),
                    1 => world.despawn(entities.swap_remove(chosen)).unwrap(),
                    2 => world.insert_one(entities[chosen], Position(at)).unwrap(),
                    3 => world.insert_one(entities[chosen], Tag::<0>).unwrap(),
                    4 => drop(world.remove_one::<Count>(entities[chosen])),
                    _ => drop(world.remove_one::<Position>(entities[chosen])),
                }
            }
            rebuild(&mut index, &world);
            check(&index, &world);
        }
    }
}

#[test]
fn ten_thousand_archetypes_some_of_them_empty() {
    let (mut world, mut rng, mut builder) = (World::new(), Rng::with_seed(3), EntityBuilder::new());
    for archetype in 0..10_000 {
        for _ in 0..3 {
            macro_rules! tags {
                ($($bit:literal)*) => {$(if archetype >> $bit & 1 == 1 { builder.add(Tag::<$bit>); })*};
            }
            tags!(0 1 2 3 4 5 6 7 8 9 10 11 12 13);
            let entity = world.spawn(
                builder
                    .add(Position(scenes::in_cube(&mut rng, 30.0)))
                    .build(),
            );
            if archetype % 7 == 0 {
                world.despawn(entity).unwrap();
            }
        }
    }
    let mut index = index_of(&world);
    check(&index, &world);
    index.rebuild::<Without<&Position, &Tag<13>>>(&world, |at| Item::point(at.0));
    assert_eq!(
        index.len(),
        3 * (0..8192).filter(|archetype| archetype % 7 != 0).count()
    );
}

#[test]
fn a_panic_reaches_the_caller_and_the_next_rebuild_works() {
    for count in [100, 20_000] {
        let (world, entities) = world_of(count);
        let mut index = index_of(&world);
        // Unlike `panic!`, this prints nothing.
        let trip = |entity: Entity| {
            if entity == entities[count / 2] {
                std::panic::resume_unwind(Box::new(()))
            }
        };
        let attempts: [&mut dyn FnMut(&mut WorldIndex); 3] = [
            &mut |index| {
                index.rebuild::<(Entity, &Position)>(&world, |(entity, at)| {
                    trip(entity);
                    Item::aabb(at.0, at.0 + 1.0).layers(2)
                })
            },
            &mut |index| index.neighbors(1.0).for_each(|me, _| trip(me.entity())),
            &mut |index| {
                index
                    .neighbors(1.0)
                    .map(|me, _| me.entity())
                    .apply::<&mut Position>(&world, |_, &entity| trip(entity))
            },
        ];
        for attempt in attempts {
            assert!(catch_unwind(AssertUnwindSafe(|| attempt(&mut index))).is_err());
            check(&index, &world);
            rebuild(&mut index, &world);
            check(&index, &world);
        }
    }
}

#[test]
fn apply_skips_the_dead_and_those_without_the_query() {
    for (count, survivors) in [(200, 1), (40_000, 1), (40_000, 2), (60_000, 3)] {
        let (mut world, mut entities) = world_of(count);
        // Leaves the ids sparse.
        entities.retain(|&entity| entity.id() % survivors == 0 || world.despawn(entity).is_err());
        let index = index_of(&world);
        let counts = index.neighbors(1.0).map(|_, others| others.len() + 1);
        world.despawn(entities[0]).unwrap();
        let newcomer = world.spawn((Count(0),));
        world.remove_one::<Count>(entities[1]).unwrap();

        let calls = AtomicUsize::new(0);
        counts.apply::<&mut Count>(&world, |count, found| {
            calls.fetch_add(1, Relaxed);
            count.0 += found;
        });
        assert_eq!(calls.into_inner(), entities.len() - 2);
        assert_eq!(world.get::<&Count>(newcomer).unwrap().0, 0);
        for (at, count) in &mut world.query::<(&Position, &Count)>() {
            assert_eq!(count.0, index.within(Sphere::new(at.0, 1.0)).count());
        }
    }
}

#[test]
fn apply_skips_ids_that_a_restored_world_left_unused() {
    for (count, reserve) in [(2, false), (2, true), (20_000, false), (20_000, true)] {
        let (old_world, entities) = world_of(count);
        let ids = index_of(&old_world).neighbors(0.0).map(|me, _| me.entity());
        let (mut world, last) = (World::new(), entities[count - 1]);
        world.spawn_at(last, (Count(0),));
        if reserve {
            assert!(entities.contains(&world.reserve_entity()));
        }
        let calls = AtomicUsize::new(0);
        ids.apply::<Option<&mut Count>>(&world, |count, &entity| {
            assert!(count.is_some() && entity == last);
            calls.fetch_add(1, Relaxed);
        });
        assert_eq!(calls.into_inner(), 1);
    }
}

#[test]
fn a_cleared_world_repeats_its_handles_as_the_guide_says() {
    let (mut world, entities) = world_of(1);
    let mut index = index_of(&world);
    world.clear();
    assert_eq!(world.spawn((Position(Vec3::NEG_X),)), entities[0]);
    rebuild(&mut index, &world);
    check(&index, &world);
}

#[test]
fn a_compound_body_has_several_items() {
    for count in [10, 10_000] {
        let (world, entities) = world_of(count);
        let parts = entities.iter().flat_map(|&entity| {
            [3, 1, 2].map(|part| (entity, Item::point([part as f32, 0.0]).data(part)))
        });
        let index: WorldIndex<usize> = parts
            .chain([(Entity::DANGLING, Item::point([0.0, 0.0]).data(9))])
            .collect();
        let parts = index.k_neighbors(0, 0.0).map(|me, _| *me.data());
        parts.apply::<&mut Count>(&world, |count, part| count.0 = count.0 * 10 + part);
        assert!(world.query::<&Count>().iter().all(|count| count.0 == 123));
        assert_eq!(index.get(entities[5]).unwrap().data(), &1);
        assert_eq!(index.clone().get(Entity::DANGLING).unwrap().data(), &9);
    }
}

#[test]
fn work_stays_on_the_calling_thread_or_in_its_pool() {
    let thread = std::thread::current().id();
    let pool = super::threads::pool(3);
    let frame = |count, check: &(dyn Fn() + Sync)| {
        let ((world, _), mut index) = (world_of(count), WorldIndex::new());
        index.rebuild::<&Position>(&world, |at| {
            check();
            Item::point(at.0)
        });
        index
            .neighbors(1.0)
            .map(|_, _| check())
            .apply::<&mut Count>(&world, |_, ()| check());
    };
    frame(1000, &|| assert_eq!(std::thread::current().id(), thread));
    pool.install(|| frame(20_000, &|| assert!(pool.current_thread_index().is_some())));
}
