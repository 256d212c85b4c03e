//! One golden hash of every query's results, in order, however the index was reached.

use fastrand::Rng;
use hecs_spatial::glam::{Mat4, Vec3, Vec4};
use hecs_spatial::hecs::World;
use hecs_spatial::lanes::Max;
use hecs_spatial::{Aabb, Frustum, Hit, Octree, Ray, SimdLevel, Sphere, WorldIndex, kernel};
use rayon::prelude::*;
use scenes::Body;

/// Changes only with a deliberate change to the order of results.
const GOLDEN: u64 = 13_442_506_855_320_879_654;

/// The same for kernels. It also changes with the order in which their terms are added.
const GOLDEN_KERNELS: u64 = 6_567_681_569_739_375_210;

/// Both, after changes. They also depend on when parts are merged.
const GOLDEN_CHANGES: [u64; 2] = [3_604_370_037_277_978_205, 608_250_191_017_885_933];

/// Both, for round items and in worlds that wrap.
const GOLDEN_ROUND: [u64; 2] = [8_381_579_988_959_325_195, 9_720_215_324_297_451_822];

fn mix(hash: u64, value: u64) -> u64 {
    (hash ^ value)
        .wrapping_mul(0x0100_0000_01b3)
        .rotate_left(23)
}

fn ids<'a, K: 'a>(hits: impl Iterator<Item = Hit<'a, K, u32>>) -> u64 {
    hits.map(|hit| u64::from(*hit.data())).fold(1, mix)
}

fn distances<'a, K: 'a>(hits: impl IntoIterator<Item = (Hit<'a, K, u32>, f32)>) -> u64 {
    hits.into_iter()
        .map(|(hit, d)| u64::from(*hit.data()) << 32 | u64::from(d.to_bits()))
        .fold(1, mix)
}

fn hash<K: Copy + Send + Sync>(tree: &Octree<K, u32>) -> u64 {
    let (mut rng, mut parts) = (Rng::with_seed(0), vec![ids(tree.iter())]);
    for _ in 0..40 {
        let at = scenes::in_cube(&mut rng, 26.0).round();
        let ray = Ray::new(at, scenes::direction(&mut rng), f32::INFINITY);
        // Written out, because a sine can differ between platforms.
        let lens = Mat4::from_cols(
            Vec4::X,
            Vec4::Y,
            Vec4::new(0.0, 0.0, 1.125, 1.0),
            Vec4::Z * -1.125,
        );
        parts.extend([
            ids(tree.within(Sphere::new(at, 4.0))),
            ids(tree.layers(2).within(Aabb::new(at, at * 0.5))),
            ids(tree.within(Frustum::new(lens * Mat4::from_translation(-at)))),
            ids(tree.within(ray)),
            distances(tree.nearest(at + 0.5, 9.0)),
            distances(
                [5, 20, 90]
                    .into_iter()
                    .flat_map(|k| tree.k_nearest(at, k, 9.0)),
            ),
            distances(
                [ray, ray.sweeping(Vec3::ONE)]
                    .into_iter()
                    .filter_map(|ray| tree.raycast(ray)),
            ),
        ]);
    }
    for pass in [
        tree.neighbors(1.0),
        tree.k_neighbors(6, 9.0),
        tree.layers(2).neighbors(2.0),
    ] {
        parts.extend(
            pass.map(|_, others| ids(others))
                .into_iter()
                .map(|item| item.1),
        );
    }
    parts.par_extend(
        tree.pairs(0.5)
            .into_par_iter()
            .map(|(a, b)| ids([a, b].into_iter())),
    );
    parts.into_iter().fold(0, mix)
}

fn hash_kernels<K: Copy + Send + Sync>(tree: &Octree<K, u32>) -> u64 {
    let mut hash = 0;
    // The repeated pass keeps its neighbours, and then reads them back.
    let plain = tree.neighbors(1.0);
    for pass in [
        plain,
        plain,
        plain,
        tree.k_neighbors(3, 9.0),
        tree.layers(2).neighbors(1.5),
    ] {
        let totals = pass.accumulate(kernel!(|pair| {
            let weight = pair.other(|&id| id as f32) / (1.0 + pair.me(|&id| id as f32));
            let push = pair.offset().normalize_or_zero() * (-pair.distance_squared()).exp();
            (
                push * weight,
                Max(weight),
                pair.distance_squared().recip() * 0.0,
            )
        }));
        for (_, (push, most, nan_in_a_pile)) in totals {
            let values = [push.x, push.y, push.z, most, nan_in_a_pile];
            hash = values
                .map(|value| value.to_bits().into())
                .into_iter()
                .fold(hash, mix);
        }
    }
    hash
}

/// Many ties, a pile, an outlier, and in the second scene boxes of several size classes.
fn scene(with_boxes: bool) -> Vec<Body> {
    let mut rng = Rng::with_seed(1);
    let mut bodies = scenes::boxes((0..18_000).map(|i| {
        let at = match i {
            0 => Vec3::splat(-1e9),
            1..100 => Vec3::splat(5.0),
            _ => (scenes::in_cube(&mut rng, 52.0)).round() * 0.5,
        };
        let size = [0.0, 0.25, 0.5][i % 3] * if i % 1000 == 1 { 40.0 } else { 1.0 };
        Aabb::new(at, at + if with_boxes { size } else { 0.0 })
    }));
    bodies
        .iter_mut()
        .for_each(|body| body.layers = 1 << (body.id % 3));
    bodies
}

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

fn both_hashes<K: Copy + Send + Sync>(so_far: [u64; 2], tree: &Octree<K, u32>) -> [u64; 2] {
    [
        mix(so_far[0], hash(tree)),
        mix(so_far[1], hash_kernels(tree)),
    ]
}

#[test]
fn every_history_thread_count_and_level_gives_the_golden_hash() {
    let (scenes, mut rng) = ([scene(false), scene(true)], Rng::with_seed(2));
    let golden = [GOLDEN, GOLDEN_KERNELS];
    let trees = scenes.iter().map(|bodies| scenes::tree(bodies));
    assert_eq!(
        trees.fold([0; 2], |so_far, tree| both_hashes(so_far, &tree)),
        golden
    );
    let mut index = WorldIndex::new();
    for threads in [1, 2, 8] {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        for level in SimdLevel::available() {
            index.set_simd_level(level);
            let hashes = scenes.iter().fold([0; 2], |so_far, bodies| {
                let world = shuffled_world(bodies, &mut rng);
                pool.install(|| {
                    index.rebuild::<&Body>(&world, |body| body.item());
                    both_hashes(so_far, &index)
                })
            });
            assert_eq!(hashes, golden, "{threads} threads at {level}");
        }
    }
}

#[test]
fn a_history_of_changes_gives_one_hash_on_any_threads_and_level() {
    let bodies = scene(true);
    for (threads, level) in [1, 8, 2]
        .into_iter()
        .zip(SimdLevel::available().into_iter().cycle())
    {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let hashes = pool.install(|| {
            let (mut tree, mut rng) = (scenes::tree(&bodies), Rng::with_seed(5));
            tree.set_simd_level(level);
            let mut model = bodies.iter().map(|&body| (body.id, body)).collect();
            (0..3).fold([0; 2], |so_far, _| {
                (0..7)
                    .for_each(|_| super::changes::change(&mut tree, &mut model, &bodies, &mut rng));
                both_hashes(so_far, &tree)
            })
        });
        assert_eq!(hashes, GOLDEN_CHANGES, "{threads} threads at {level}");
    }
}

/// What only round shapes have: rounded casts, and normals.
fn hash_contacts(tree: &scenes::Tree) -> u64 {
    let floats = |(normal, length): (Vec3, f32)| normal.extend(length).to_array();
    let (rng, mut values) = (&mut Rng::with_seed(0), Vec::new());
    values.extend(tree.pairs(0.0).flat_map(|(a, b)| floats(a.separation(b))));
    for half_height in [0.0, 0.5].repeat(40) {
        let ray = Ray::new(scenes::in_cube(rng, 26.0), scenes::direction(rng), 40.0);
        let ray = ray.sweeping(Vec3::Y * half_height).rounded(0.125);
        let hits = tree.along(ray).take(12);
        values.extend(hits.flat_map(|(hit, distance)| floats((hit.normal(ray), distance))));
    }
    (values.into_iter().map(|value| value.to_bits().into())).fold(0, mix)
}

#[test]
fn round_items_and_wrapping_give_one_hash_on_any_threads_and_level() {
    let wrap = Some(Aabb::new(Vec3::ZERO, Vec3::splat(25.0)));
    let worlds = [(false, 0.0, wrap), (false, 0.1, None), (true, 0.1, wrap)];
    let levels = SimdLevel::available().into_iter().cycle();
    for (threads, level) in [1, 8, 2].into_iter().zip(levels) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let hashes = pool.unwrap().install(|| {
            worlds
                .iter()
                .fold([0; 2], |so_far, &(with_boxes, radius, wrap)| {
                    let mut bodies = scene(with_boxes);
                    (bodies.iter_mut())
                        .for_each(|body| body.radius = radius * (body.id % 4) as f32);
                    Rng::with_seed(threads as u64).shuffle(&mut bodies);
                    let tree = super::oracle::build(&bodies, wrap, level);
                    both_hashes([mix(so_far[0], hash_contacts(&tree)), so_far[1]], &tree)
                })
        });
        assert_eq!(hashes, GOLDEN_ROUND, "{threads} threads at {level}");
    }
}
