//! The golden hashes hold on any threads and level, however the index was reached.

use fastrand::Rng;
use hecs_spatial::hecs::World;
use hecs_spatial::{SimdLevel, WorldIndex};
use scenes::Body;

use super::golden::{REBUILT, both_hashes, check, scene};
use super::threads::pool;

/// A world with the same entities, spawned in another order into other archetypes.
fn shuffled_world(bodies: &[Body], rng: &mut Rng) -> World {
    let mut source = World::new();
    let mut entities: Vec<_> = bodies
        .iter()
        .map(|&body| (source.spawn(()), body))
        .collect();
    rng.shuffle(&mut entities);
    for (entity, body) in entities {
        match rng.u8(..3) {
            0 => source.insert(entity, (body,)),
            1 => source.insert(entity, (body, 0u8)),
            _ => source.insert(entity, (body, 0u16)),
        }
        .unwrap();
    }
    source
}

#[test]
fn every_history_of_a_world_gives_the_golden_hash() {
    let (scenes, mut rng) = ([scene(false), scene(true)], Rng::with_seed(2));
    let mut index = WorldIndex::new();
    for threads in [1, 2, 8] {
        let pool = pool(threads);
        for level in SimdLevel::available() {
            index.set_simd_level(level);
            let hashes = scenes.iter().fold([0; 2], |so_far, bodies| {
                let world = shuffled_world(bodies, &mut rng);
                pool.install(|| {
                    index.rebuild::<&Body>(&world, |body| body.item());
                    both_hashes(so_far, &index)
                })
            });
            assert_eq!(hashes, REBUILT, "{threads} threads at {level}");
        }
    }
}

#[test]
fn every_case_gives_its_golden_hash_on_any_threads_and_level() {
    let levels = SimdLevel::available().into_iter().cycle();
    for (threads, level) in [1, 8, 2].into_iter().zip(levels) {
        pool(threads).install(|| check(level, threads as u64));
    }
}
