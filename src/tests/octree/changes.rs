//! An index that changes between rebuilds.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::{Entity, With};
use hecs_spatial::{Aabb, Item, Octree, Sphere};
use scenes::{Body, Tree};

use super::oracle::space::{self, Space};
use super::properties::{for_each_seed, round_or_wrapped};
use super::work::counted;
use super::world::{Position, index_of, world_of};
use super::{invariants, oracle};

fn bounds_in(tree: &Tree, body: &Body) -> Aabb {
    space::bounds(&Space::of(tree).inside(body))
}

/// Makes one random change to a tree and to its model, with bodies drawn from `pool`.
pub fn change(tree: &mut Tree, model: &mut BTreeMap<u32, Body>, pool: &[Body], rng: &mut Rng) {
    let any = |rng: &mut Rng| Body {
        id: rng.u32(..pool.len() as u32),
        ..pool[rng.usize(..pool.len())]
    };
    match rng.u8(..12) {
        0..4 => {
            for _ in 0..[1, 3, 45][rng.usize(..3)] {
                let body = any(rng);
                tree.insert(body.id, body.item());
                model.insert(body.id, body);
            }
        }
        4..7 => {
            for _ in 0..[1, 20][rng.usize(..2)] {
                let id = any(rng).id;
                assert_eq!(tree.remove(id), model.remove(&id).is_some());
            }
        }
        7..11 => {
            let count = [0, 2, pool.len() / 100, pool.len() / 20, pool.len() / 2][rng.usize(..5)];
            let given: BTreeMap<_, _> = (0..count)
                .map(|_| any(rng))
                .map(|body| (body.id, body))
                .collect();
            tree.update_from(given.values().map(|body| (body.id, body.item())));
            model.extend(given);
        }
        _ => {
            let (modulus, corner) = ([1, 2, 50, 50][rng.usize(..4)], any(rng).bounds.min);
            let keep = |id: u32, at: Vec3| !id.is_multiple_of(modulus) && !at.cmplt(corner).all();
            tree.retain(|hit| keep(hit.id(), hit.bounds().min));
            model.retain(|&id, body| keep(id, bounds_in(tree, body).min));
        }
    }
}

fn check_history(rng: &mut Rng, mut tree: Tree, size: usize, steps: usize) {
    // Later items may be the first with a size, a radius or layers.
    let mut scene = || match rng.bool() {
        true => (scenes::random(rng, size), None),
        false => round_or_wrapped(rng, size),
    };
    let ((first, wrap), other) = (scene(), scene().0);
    let pool = if rng.bool() { first.clone() } else { other };
    tree.set_wrap(wrap);
    tree.rebuild_from(first.iter().map(|body| (body.id, body.item())));
    let mut model = first.into_iter().map(|body| (body.id, body)).collect();
    for step in 0..steps {
        change(&mut tree, &mut model, &pool, rng);
        let bodies = Vec::from_iter(model.values().copied());
        if step % 8 == 7 {
            oracle::check_tree(&tree, &bodies, rng);
            tree = tree.clone();
        } else {
            invariants::check(&tree, &bodies);
        }
        for id in (0..20).map(|_| rng.u32(..size as u32)) {
            assert_eq!(
                tree.get(id).map(|hit| hit.bounds()),
                model.get(&id).map(|body| bounds_in(&tree, body))
            );
        }
        let counts = tree.aggregate(|_| 1, |a, b| a + b);
        assert_eq!(tree.root().map_or(0, |root| counts[root]), bodies.len());
    }
}

#[test]
fn random_changes_match_the_oracle() {
    for_each_seed(48, |rng, level| {
        let (mut tree, size) = (Tree::new(), [3, 60, 400, 400, 1500][rng.usize(..5)]);
        tree.set_simd_level(level);
        check_history(rng, tree, size, 32);
    });
}

#[test]
fn changes_to_a_large_index_match_the_oracle() {
    check_history(&mut Rng::with_seed(3), Tree::new(), 40_000, 8);
}

#[test]
fn nearest_finds_a_changed_item_at_any_place_and_scale() {
    for_each_seed(24, |rng, level| {
        let pool = scenes::random(rng, 3000);
        let mut tree = scenes::tree(&pool[..2000]);
        tree.set_simd_level(level);
        for (id, body) in (0..40).cycle().zip(&pool[2000..2400]) {
            match id % 2 {
                0 => tree.insert(id, body.item()),
                _ => tree.update_from([(id, body.item())]),
            }
            let (corner, other) = (body.bounds.max, pool[rng.usize(..3000)].bounds.min);
            let at = corner.lerp(other, [0.0, 0.001, 0.03][rng.usize(..3)]);
            let least = tree.iter().map(|hit| hit.distance(at)).reduce(f32::min);
            assert_eq!(tree.nearest(at, f32::INFINITY).map(|found| found.1), least);
        }
        tree.check_invariants();
    });
}

#[test]
fn an_id_of_any_type_loses_all_its_items_at_once() {
    let at = |x: i32| Item::point([x as f32, 0.0]).data(x);
    // These share their first number, which must not make them one chain.
    let mut tree: Octree<(u8, i32), i32> = (0..3000).map(|x| ((0, x / 3), at(x))).collect();
    assert_eq!(tree.get((0, 5)).map(|hit| *hit.data()), Some(15));
    tree.update_from([((0, 5), at(-2)), ((0, 6), at(-3)), ((0, 5), at(-1))]);
    assert_eq!((tree.len(), *tree.get((0, 5)).unwrap().data()), (2997, -2));
    tree.insert((0, 5), at(-7));
    assert!(tree.remove((0, 7)) && !tree.remove((0, 7)) && tree.len() == 2993);
    tree.retain(|hit| *hit.data() != 0);
    assert_eq!(tree.get((0, 0)).map(|hit| *hit.data()), Some(1));
    tree.check_invariants();

    let mut towns = Octree::new();
    towns.insert("Ash", at(1));
    towns.update_from([("Elm", at(2))]);
    assert!(towns.get("Ash").is_some() && towns.get("Oak").is_none() && towns.remove("Elm"));
}

#[test]
fn a_bad_item_is_listed_until_its_id_is_given_again() {
    let (good, bad) = (Item::point([1.0, 0.0]), Item::point([f32::NAN, 0.0]));
    let mut tree: Octree<usize> = [(0, good), (1, good), (2, bad), (3, bad), (4, good)]
        .into_iter()
        .collect();
    tree.update_from([(1, bad), (2, good)]);
    tree.insert(0, Item::point([1e19, 0.0]));
    assert_eq!((tree.skipped(), tree.len()), (&[0, 1, 3][..], 2));
    assert!(tree.get(0).is_none() && tree.get(1).is_none() && !tree.remove(3));
    tree.insert(1, good);
    tree.update_from([(0, bad)]);
    assert_eq!((tree.skipped(), tree.len()), (&[0][..], 3));
}

#[test]
fn a_panic_in_a_change_leaves_the_old_contents() {
    let (world, entities) = world_of(20_000);
    let mut index = index_of(&world);
    index.remove(entities[0]);
    let contents =
        |index: &Octree<Entity>| Vec::from_iter(index.iter().map(|hit| (hit.id(), hit.position())));
    let before = contents(&index);
    let trip = |entity: Entity| {
        if entity == entities[9000] {
            std::panic::resume_unwind(Box::new(()))
        }
        Item::point(Vec3::ZERO)
    };
    type Attempt<'a> = &'a dyn Fn(&mut Octree<Entity>);
    let attempts: [Attempt; 3] = [
        &|index| index.update::<Entity>(&world, trip),
        &|index| index.update_from(entities.iter().map(|&entity| (entity, trip(entity)))),
        &|index| index.retain(|hit| trip(hit.id()) != Item::point(Vec3::ZERO)),
    ];
    for attempt in attempts {
        assert!(catch_unwind(AssertUnwindSafe(|| attempt(&mut index))).is_err());
        assert!(contents(&index) == before);
    }
    index.insert(entities[0], Item::point(Vec3::ZERO));
    index.check_invariants();
}

#[test]
fn apply_serves_a_new_entity_beside_the_stale_item_of_its_old_id() {
    struct Moves;
    let (mut world, entities) = world_of(20_000);
    let mut index = index_of(&world);
    for stale in [false, true] {
        for &entity in &entities[usize::from(stale) * 500..][..500] {
            world.despawn(entity).unwrap();
            world.spawn((Position(Vec3::NEG_ONE), Moves));
            assert!(stale || index.remove(entity));
        }
        index.update::<With<&Position, &Moves>>(&world, |at| Item::point(at.0));
        let calls = AtomicUsize::new(0);
        index
            .map(|hit| hit.position())
            .apply::<&Position>(&world, |at, &indexed| {
                calls.fetch_add(usize::from(at.0 == indexed), Relaxed);
            });
        assert_eq!(calls.into_inner(), 20_000);
    }
}

#[test]
fn memory_and_query_work_stay_flat_over_a_million_changes() {
    const COUNT: usize = 20_000;
    let mut rng = Rng::with_seed(0);
    let anywhere = |rng: &mut Rng| scenes::in_cube(rng, 27.0);
    let mut tree: Octree<usize> = (0..COUNT)
        .map(|id| (id, Item::point(anywhere(&mut rng))))
        .collect();
    let tests = |tree: &Octree<usize>, rng: &mut Rng| -> usize {
        let regions = (0..100).map(|_| counted(anywhere(rng), 1.8, true));
        regions
            .map(|region| (tree.within(&region).count(), region.tests.get()).1)
            .sum()
    };
    let (fresh, mut warm) = (tests(&tree, &mut rng), 0);
    for round in 0..100 {
        for _ in 0..25 {
            tree.update_from(
                (0..200).map(|_| (rng.usize(..COUNT), Item::point(anywhere(&mut rng)))),
            );
            for _ in 0..100 {
                tree.remove(rng.usize(..COUNT));
                tree.insert(rng.usize(..COUNT), Item::point(anywhere(&mut rng)));
            }
        }
        warm = if round == 20 { tree.heap_size() } else { warm };
        assert!(tree.slots() < tree.len() * 3 / 2 && tests(&tree, &mut rng) < 2 * fresh);
    }
    assert!(
        tree.heap_size() <= warm + warm / 5,
        "{warm} and {}",
        tree.heap_size()
    );
}

#[test]
fn each_spawn_sees_the_ones_before_it() {
    let mut tree = Octree::<usize>::new();
    for id in 0..200 {
        let mut spots = (0..).map(|x| Vec3::X * x as f32);
        let free = spots.find(|&at| tree.within(Sphere::new(at, 0.5)).next().is_none());
        tree.insert(id, Item::point(free.unwrap()));
    }
    assert!(tree.len() == 200 && tree.iter().all(|hit| hit.position().x == hit.id() as f32));
}
