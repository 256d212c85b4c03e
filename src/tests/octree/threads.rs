//! How work is shared between the calling thread and a pool.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use hecs_spatial::{Hit, Item};
use rayon::prelude::*;
use scenes::Tree;

/// Enough for a pass to have more than 64 parts on 8 threads: rayon's `find_first` ranks only so many.
const ITEMS: usize = 20_000;

pub fn pool(threads: usize) -> rayon::ThreadPool {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
    builder.build().unwrap()
}

/// Runs `case` outside any pool, and then inside pools of several sizes.
fn in_each_pool(case: &(dyn Fn() + Sync)) {
    case();
    for threads in [1, 3, 8] {
        pool(threads).install(case);
    }
}

fn scene() -> Tree {
    let positions = scenes::uniform(&mut Rng::with_seed(1), ITEMS);
    scenes::tree(&scenes::points(positions))
}

/// Calls `visit` with each slot, in a parallel pass, and checks the order of the results.
fn pass(tree: &Tree, visit: &(dyn Fn(usize) + Sync)) {
    let slots = tree.map(|hit| {
        visit(hit.slot());
        hit.slot()
    });
    assert!(slots.iter().map(|(_, &slot)| slot).eq(0..ITEMS));
}

fn wait_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(600), "nobody helps");
        thread::sleep(Duration::from_micros(100));
    }
}

#[test]
fn each_item_is_visited_once_on_no_more_threads_than_the_pool_has() {
    let tree = scene();
    in_each_pool(&|| {
        let (visits, threads) = (AtomicUsize::new(0), Mutex::new(HashSet::new()));
        pass(&tree, &|slot| {
            visits.fetch_add(1, Relaxed);
            if slot % 64 == 0 {
                threads.lock().unwrap().insert(thread::current().id());
            }
        });
        assert_eq!(visits.into_inner(), ITEMS);
        assert!(threads.into_inner().unwrap().len() <= rayon::current_num_threads());
    });
}

#[test]
fn the_others_take_over_from_a_thread_that_is_held_up() {
    let tree = scene();
    in_each_pool(&|| {
        for slow in [0, ITEMS - 1] {
            let visits = AtomicUsize::new(0);
            pass(&tree, &|slot| {
                if slot == slow && rayon::current_num_threads() > 1 {
                    wait_until(|| visits.load(Relaxed) > ITEMS * 15 / 16);
                }
                visits.fetch_add(1, Relaxed);
            });
        }
    });
}

#[test]
fn a_panic_on_any_thread_reaches_the_caller() {
    let tree = scene();
    in_each_pool(&|| {
        for doomed in [0..1, ITEMS - 1..ITEMS, 0..ITEMS] {
            // Unlike `panic!`, this prints nothing.
            let trip = |slot| {
                if doomed.contains(&slot) {
                    resume_unwind(Box::new(7u8))
                }
            };
            let payload = catch_unwind(AssertUnwindSafe(|| pass(&tree, &trip))).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&7u8));
        }
        pass(&tree, &|_| ());
    });
}

#[test]
fn passes_nest_and_several_threads_start_them_at_once() {
    let tree = scene();
    let nested = || {
        pass(&tree, &|slot| {
            if slot % 4000 == 0 {
                pass(&tree, &|_| ());
            }
        })
    };
    thread::scope(|scope| {
        scope.spawn(nested);
        scope.spawn(nested);
        in_each_pool(&nested);
    });
}

#[test]
fn parallel_pairs_reach_every_consumer_in_the_serial_order() {
    let mut tree = scene();
    // Changed items get parts of their own.
    let moved = tree.iter().step_by(20);
    let moved = moved.map(|hit| (hit.id(), Item::point(hit.position() + 0.1).data(0)));
    tree.update_from(Vec::from_iter(moved));
    let ids = |(a, b): (Hit<'_, u32, u32>, Hit<'_, u32, u32>)| (a.id(), b.id());
    let serial = Vec::from_iter(tree.pairs(0.5).map(ids));
    assert!(serial.len() > 4000);
    in_each_pool(&|| {
        let pairs = || tree.pairs(0.5).into_par_iter().map(ids);
        assert!(pairs().collect::<Vec<_>>() == serial);
        for unwanted in [&serial[..0], &serial[..serial.len() * 9 / 10], &serial[..]] {
            let unwanted: HashSet<_> = unwanted.iter().collect();
            let is_wanted = |pair: &(u32, u32)| !unwanted.contains(pair);
            let mut wanted = serial.iter().copied().filter(is_wanted);
            assert_eq!(pairs().find_first(is_wanted), wanted.next());
            assert_eq!(pairs().find_last(is_wanted), wanted.next_back());
        }
    });
}
