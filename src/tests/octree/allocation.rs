//! Memory: how much there is, and when it is allocated.

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::{Aabb, Item, Ray, Sphere, WorldIndex};

use super::world::{Position, index_of, rebuild, world_of};
use crate::stress::setting;

/// The allocations that this thread makes in `work`.
fn allocations(work: impl FnOnce()) -> u64 {
    allocation_counter::measure(work).count_total
}

#[test]
fn single_queries_allocate_nothing() {
    let index = index_of(&world_of(100_000).0);
    let at = Vec3::splat(20.0);
    let queries = || {
        assert!(index.within(Sphere::new(at, 20.0)).count() > 30_000);
        assert!(index.within(Aabb::new(at, at * 9.0)).count() > 10_000);
        assert!(index.nearest(at, 9.0).is_some() && index.k_nearest(at, 32, 9.0).len() == 32);
        assert!(
            index
                .raycast(Ray::new(at, at, 99.0).sweeping(Vec3::ONE))
                .is_some()
        );
    };
    assert_eq!(allocations(queries), 0);
    let unbounded =
        allocation_counter::measure(|| assert_eq!(index.k_nearest(at, usize::MAX, 0.0).len(), 0));
    assert!(unbounded.bytes_max < 16_384);
}

#[test]
fn a_warm_rebuild_allocates_only_its_list_of_batches() {
    // In a pool of one, all of the work is on the thread that counts.
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    for (count, expected) in [(1000, 0), (50_000, 1)] {
        let ((world, entities), mut index) = (world_of(count), WorldIndex::new());
        let mut frame = || {
            rebuild(&mut index, &world);
            assert!(index.get(entities[3]).is_some());
        };
        pool.install(|| {
            frame();
            assert_eq!(allocations(frame), expected);
        });
    }
}

#[test]
fn memory_is_within_budget_and_is_given_back() {
    let (world, entities) = world_of(100_000);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(2)
        .build()
        .unwrap();
    let mut index = pool.install(|| index_of(&world));
    assert!(index.get(entities[0]).is_some() && index.heap_size() <= 80 * 100_000);
    index.shrink_to_fit();
    assert!(index.get(entities[0]).is_some() && index.heap_size() <= 32 * 100_000);

    index.rebuild::<&Position>(&world, |at| Item::aabb(at.0, at.0 + 1.0).layers(2));
    index.shrink_to_fit();
    assert!(index.heap_size() <= 48 * 100_000);

    rebuild(&mut index, &world_of(100).0);
    index.shrink_to_fit();
    assert!(index.heap_size() < 8000 && index.within(Sphere::new(Vec3::ZERO, 99.0)).count() == 100);
}

#[test]
fn scratch_follows_the_items_and_not_the_threads() {
    let (world, mut index) = (world_of(20_000).0, WorldIndex::new());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(64);
    pool.build()
        .unwrap()
        .install(|| rebuild(&mut index, &world));
    assert!(index.len() == 20_000 && index.heap_size() <= 240 * 20_000);
}

#[test]
fn heap_size_is_what_the_allocator_sees() {
    let (bodies, mut tree) = (scenes::random(&mut Rng::with_seed(0), 5000), None);
    let seen = allocation_counter::measure(|| {
        let items = bodies.iter().map(|body| (body.id, body.item()));
        tree.insert(scenes::Tree::new()).rebuild_from(items)
    });
    assert_eq!(seen.bytes_current as usize, tree.unwrap().heap_size());
}

/// Set `FRAMES` and `ENTITIES` for a longer run.
#[test]
fn memory_stays_flat_under_churn() {
    let (frames, count) = (setting("FRAMES", 600), setting("ENTITIES", 2000) as usize);
    let ((mut world, mut entities), mut rng) = (world_of(count), Rng::with_seed(1));
    let (mut index, mut warm) = (WorldIndex::new(), 0);
    for frame in 0..frames {
        for _ in 0..count / 20 {
            let chosen = rng.usize(..count);
            world.despawn(entities[chosen]).unwrap();
            entities[chosen] =
                world.spawn((Position(scenes::in_cube(&mut rng, (count as f32).cbrt())),));
        }
        rebuild(&mut index, &world);
        assert!(index.len() == count && index.get(entities[0]).is_some());
        if frame == frames / 10 {
            warm = index.heap_size();
        }
    }
    println!(
        "{count} entities: {warm} bytes when warm, {} after {frames} frames",
        index.heap_size()
    );
    assert!(index.heap_size() <= warm + warm / 10);
}
