//! Kernels, and the passes that feed one another through the index.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use fastrand::Rng;
use hecs_spatial::glam::{Vec2, Vec3};
use hecs_spatial::lanes::{self, F32, Max, Min, Pair};
use hecs_spatial::{Cell, Item, Octree, PerCell, SimdLevel, kernel};

fn cloud(count: usize) -> Octree<usize, Vec3> {
    let mut rng = Rng::with_seed(0);
    let points = scenes::uniform(&mut rng, count).into_iter();
    let items = points.map(|at| Item::point(at).data(scenes::direction(&mut rng)));
    items.enumerate().collect()
}

#[test]
fn a_kernel_equals_map_within_the_rounding_of_a_sum() {
    let mut tree = cloud(3000);
    let push = |offset: Vec3, slip: Vec3| slip.cross(offset) * 0.5 - offset / offset.length();
    let expected = tree.neighbors(1.5).map(|me, others| {
        let each =
            others.map(|other| push(other.position() - me.position(), other.data() - me.data()));
        each.sum::<Vec3>()
    });
    for level in SimdLevel::available() {
        tree.set_simd_level(level);
        let found = tree.neighbors(1.5).accumulate(kernel!(|pair| {
            let slip = pair.other(|&velocity| velocity) - pair.me(|&velocity| velocity);
            // An item against itself gives a NaN here, in a lane that must be dropped.
            slip.cross(pair.offset()) * 0.5 - pair.offset() / pair.offset().length()
        }));
        assert_eq!(found.len(), 3000);
        for (found, expected) in found.iter().zip(&expected) {
            assert!(found.0 == expected.0 && found.1.abs_diff_eq(*expected.1, 1e-5));
        }
    }
}

#[test]
fn what_is_out_of_range_never_reaches_a_result() {
    let mut tree = cloud(2000);
    for level in SimdLevel::available() {
        tree.set_simd_level(level);
        let totals = tree.neighbors(1.0).accumulate(kernel!(|pair| {
            let in_range = pair.distance_squared().sqrt().cmple(1.0);
            let [nan, up] = [
                F32::select(in_range, 1.0, f32::NAN),
                F32::select(in_range, 1.0, f32::INFINITY),
            ];
            (nan, up, Min(-up), Max(up))
        }));
        for ((_, totals), (_, &count)) in totals
            .iter()
            .zip(&tree.neighbors(1.0).map(|_, all| all.len() as f32))
        {
            let most = if count > 0.0 { 1.0 } else { f32::NEG_INFINITY };
            assert_eq!(*totals, (count, count, -most, most));
        }
    }
}

/// What a kernel makes of each value, at every level. They must all agree to the bit.
fn evaluate<T: Copy + Send + Sync, O: lanes::Output<Total: std::fmt::Debug>>(
    values: &[T],
    kernel: lanes::Kernel<impl Fn(Pair<T, ()>) -> O + Sync + Copy>,
) -> Vec<O::Total> {
    let items = values
        .iter()
        .map(|&value| Item::point(Vec2::ZERO).data(value));
    let tree: Octree<usize, T> = items.enumerate().collect();
    let mut one: Octree<usize> = [(0, Item::point(Vec2::ZERO))].into_iter().collect();
    let mut results = SimdLevel::available().into_iter().map(|level| {
        one.set_simd_level(level);
        Vec::from_iter(
            tree.neighbors(0.0)
                .among(&one)
                .accumulate(kernel)
                .into_iter()
                .map(|item| item.1),
        )
    });
    let first = results.next().unwrap();
    assert!(results.all(|other| format!("{other:?}") == format!("{first:?}")));
    first
}

#[test]
fn exp_is_within_two_ulps() {
    let mut rng = Rng::with_seed(0);
    let mut values: Vec<f32> = (0..crate::stress::cases(60_000))
        .map(|i| (rng.f32() * 2.0 - 1.0) * [110.0, 2.0, 1e-3][i as usize % 3])
        .collect();
    values.extend([
        0.0,
        88.72283,
        88.72284,
        -103.9,
        -104.0,
        f32::MAX,
        f32::INFINITY,
        f32::NEG_INFINITY,
    ]);
    let found = evaluate(&values, kernel!(|pair| pair.me(|&x| x).exp()));
    for (x, found) in values.into_iter().zip(found) {
        let exact = f64::from(x).exp() as f32;
        assert!(
            found.to_bits().abs_diff(exact.to_bits()) <= 1,
            "e^{x}: {found}, not {exact}"
        );
    }
    assert!(evaluate(&[f32::NAN], kernel!(|pair| pair.me(|&x| x).exp()))[0].is_nan());
}

#[test]
fn each_operation_gives_what_glam_does() {
    let mut rng = Rng::with_seed(0);
    let mut values: Vec<_> = (0..200)
        .map(|_| [(); 2].map(|()| scenes::direction(&mut rng)))
        .collect();
    values.extend([
        [Vec3::ZERO, Vec3::ONE],
        [Vec3::splat(1e30), Vec3::X],
        [Vec3::ONE; 2],
    ]);
    let found = evaluate(
        &values,
        kernel!(|pair| {
            let (a, b) = (pair.me(|both| both[0]), pair.me(|both| both[1].to_array()));
            let mut mixed = Vec3::Y - 2.0 * a / (b.abs() + 1.0) * Vec3::new(1.0, 2.0, 3.0);
            mixed += b.x * Vec3::Z;
            let chosen = lanes::Vec3::select(
                a.x.cmplt(b.x) | !a.y.cmpne(b.y),
                a.cross(b),
                -b.clamp(-0.5, 0.5),
            );
            let powers = (b.x.powi(3), b.x.powi(0), (b.y.abs() + 1.0).powi(-17));
            let flat = (
                a.xz().perp(),
                b.xy().perp_dot(Vec2::ONE),
                b.xy().extend(2.0).recip().z,
            );
            (a.normalize_or_zero(), a.dot(b), mixed, chosen, powers, flat)
        }),
    );
    for ([a, b], found) in values.into_iter().zip(found) {
        let mixed = Vec3::Y - 2.0 * a / (b.abs() + 1.0) * Vec3::new(1.0, 2.0, 3.0) + b.x * Vec3::Z;
        let chosen = if a.x < b.x || a.y == b.y {
            a.cross(b)
        } else {
            -b.clamp(Vec3::splat(-0.5), Vec3::splat(0.5))
        };
        assert_eq!(
            (found.0, found.1, found.2, found.3),
            (a.normalize_or_zero(), a.dot(b), mixed, chosen)
        );
        assert_eq!((found.4.0, found.4.1), (b.x * b.x * b.x, 1.0));
        assert!((found.4.2 * (b.y.abs() + 1.0).powf(17.0) - 1.0).abs() < 1e-5);
        assert_eq!(found.5, (Vec2::new(-a.z, a.x), b.x - b.y, 0.5));
    }
}

fn smoothed(tree: &Octree<usize, Vec3>, radius: f32) -> hecs_spatial::PerItem<usize, Vec3> {
    (tree.neighbors(radius)).accumulate(kernel!(
        |pair| pair.other(|&value| value) * 0.1 + pair.offset()
    ))
}

/// A clone remembers no pass, so it always searches.
#[test]
fn passes_that_repeat_give_the_bits_of_those_that_search() {
    let (mut rng, mut tree) = (Rng::with_seed(1), Octree::new());
    let levels = SimdLevel::available();
    for frame in 0..12 {
        let (count, half) = ([3000, 2500, 40][frame % 3], [0.0, 0.0, 0.0, 0.2][frame % 4]);
        let items = scenes::uniform(&mut rng, count).into_iter().map(|at| {
            // The clump has too many neighbours to keep.
            let at = if at.x < 6.0 { at * 0.01 } else { at };
            if half > 0.0 {
                Item::aabb(at - half, at + half)
            } else {
                Item::point(at)
            }
            .data(at)
        });
        tree.rebuild_from(items.enumerate());
        for pass in 0..[5, 5, 1][frame % 3] {
            if rng.u8(..6) == 0 {
                tree.set_simd_level(levels[rng.usize(..levels.len())]);
            }
            let radius = if pass == 3 { rng.f32() } else { 1.5 };
            let values = smoothed(&tree, radius);
            assert!(values.iter().eq(&smoothed(&tree.clone(), radius)));
            values.store(&mut tree, |data, value| *data = value.normalize_or_zero());
        }
        assert!(tree.heap_size() < 3000 * 1000);
    }
}

#[test]
fn map_and_store_reach_exactly_the_selected_items() {
    for count in [0, 100, 40_000] {
        let items = scenes::uniform(&mut Rng::with_seed(0), count)
            .into_iter()
            .enumerate();
        let mut tree: Octree<usize, usize> = items
            .map(|(id, at)| (id, Item::point(at).layers(1 << (id % 3)).data(0)))
            .collect();
        let some = tree
            .layers(3)
            .filter(|hit| hit.id() % 5 != 0)
            .map(|hit| hit.id());
        let all = tree.map(|hit| hit.slot());
        some.store(&mut tree, |data, id| *data += id);
        all.store(&mut tree, |data, slot| *data += slot);
        let mut seen = vec![false; tree.slots()];
        for hit in &tree {
            let id = hit.id() * usize::from(hit.id() % 3 != 2 && hit.id() % 5 != 0);
            assert_eq!(*hit.data(), id + hit.slot());
            assert!(!std::mem::replace(&mut seen[hit.slot()], true));
        }
    }
}

#[test]
#[should_panic(expected = "the index has changed since the pass")]
fn store_refuses_an_index_that_has_changed() {
    let mut tree = cloud(10);
    let values = tree.map(|hit| hit.position());
    tree.rebuild_from((0..10).map(|id| (id, Item::point(Vec3::ZERO).data(Vec3::ZERO))));
    values.store(&mut tree, |data, value| *data = *value);
}

#[test]
fn results_are_dropped_once_and_their_memory_is_used_again() {
    let (mut tree, shared) = (cloud(9000), Arc::new(()));
    let owners = tree.filter(|hit| hit.id() % 3 != 0).map(|_| shared.clone());
    assert_eq!(Arc::strong_count(&shared), 6001);
    drop(owners);
    let tripped = || {
        tree.map(|hit| match hit.slot() {
            7000 => std::panic::resume_unwind(Box::new(())),
            _ => shared.clone(),
        })
    };
    assert!(catch_unwind(AssertUnwindSafe(tripped)).is_err());
    assert_eq!(Arc::strong_count(&shared), 1);

    drop(tree.map(|hit| hit.position()));
    let warm =
        allocation_counter::measure(|| assert_eq!(tree.map(|hit| hit.position()).len(), 9000));
    assert!(warm.bytes_total < 9000, "{warm:?}");
    let (ids, hits) = (tree.map(|hit| hit.id()), tree.map(|hit| hit));
    assert!(hits.clone().into_iter().all(|(id, hit)| id == hit.id()));
    // Results that borrow need not be dropped before the index changes, and others outlive it.
    tree.shrink_to_fit();
    drop(tree);
    assert!(ids.into_iter().all(|(id, value)| id == value));
}

#[test]
fn aggregate_gives_each_cell_its_items_in_order() {
    fn check(cell: Cell<'_, u32, u32>, ids: &PerCell<Vec<u32>>) {
        assert!(
            cell.items()
                .map(|hit| hit.id())
                .eq(ids[cell].iter().copied())
        );
        cell.children().for_each(|child| check(child, ids));
    }
    let mut rng = Rng::with_seed(0);
    for count in [0, 1, 32, 33, 500, 500, 500, 30_000] {
        let tree = scenes::tree(&scenes::random(&mut rng, count));
        let ids = tree.aggregate(|hit| vec![hit.id()], |a, b| [a, b].concat());
        tree.root().into_iter().for_each(|root| check(root, &ids));
        let other = cloud(1);
        assert!(catch_unwind(AssertUnwindSafe(|| ids[other.root().unwrap()].len())).is_err());
    }
}
