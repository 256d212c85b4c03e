//! Golden hashes of every query's results, in order. Other platforms check them too, so nothing
//! here uses threads of its own, a random `usize`, or a function such as `sin`.

use fastrand::Rng;
use hecs_spatial::glam::{Mat4, Quat, Vec3, Vec4};
use hecs_spatial::lanes::Max;
use hecs_spatial::{
    Aabb, Cone, Contacts, Frustum, Hit, Interest, Octree, Ray, RotatedBox, SimdLevel, Sphere,
    kernel, slide,
};
use rayon::prelude::*;
use scenes::{Body, Tree};

/// Hashes some results at a level, from items that come in the order that a seed gives.
type Case = fn(SimdLevel, u64) -> [u64; 2];

/// Each case and its hashes. They change only with a deliberate change to the order of results,
/// to the order in which a kernel's terms are added, or to when parts are merged.
const CASES: [(&str, Case, [u64; 2]); 4] = [
    ("rebuilt", rebuilt, REBUILT),
    (
        "changed",
        changed,
        [11_211_101_530_782_577_770, 5_675_687_528_630_262_158],
    ),
    (
        "round and wrapped",
        round_and_wrapped,
        [17_078_157_071_929_673_752, 9_595_300_409_705_963_704],
    ),
    (
        "tools",
        tools,
        [2_322_457_501_799_124_287, 11_242_396_945_522_058_825],
    ),
];

pub const REBUILT: [u64; 2] = [13_442_506_855_320_879_654, 6_567_681_569_739_375_210];

pub fn check(level: SimdLevel, seed: u64) {
    assert_eq!(
        CASES.map(|(name, case, _)| (name, case(level, seed))),
        CASES.map(|(name, _, golden)| (name, golden)),
        "{} threads at {level}",
        rayon::current_num_threads()
    );
}

fn build(mut bodies: Vec<Body>, wrap: Option<Aabb>, level: SimdLevel, seed: u64) -> Tree {
    Rng::with_seed(seed).shuffle(&mut bodies);
    let mut tree = Tree::new();
    tree.set_simd_level(level);
    tree.set_wrap(wrap);
    tree.rebuild_from(bodies.iter().map(|body| (body.id, body.item())));
    tree
}

fn rebuilt(level: SimdLevel, seed: u64) -> [u64; 2] {
    let trees = [false, true].map(|with_boxes| build(scene(with_boxes), None, level, seed));
    trees.iter().fold([0; 2], both_hashes)
}

fn changed(level: SimdLevel, seed: u64) -> [u64; 2] {
    let (bodies, mut rng) = (scene(true), Rng::with_seed(5));
    let mut tree = build(bodies.clone(), None, level, seed);
    let mut moved = || {
        let (id, place) = (rng.u32(..18_000), rng.u32(..18_000));
        (
            id,
            Body {
                id,
                ..bodies[place as usize]
            }
            .item(),
        )
    };
    [900, 40, 5000].into_iter().fold([0; 2], |so_far, count| {
        for _ in 0..3 {
            tree.update_from((0..count).map(|_| moved()));
            tree.retain(|hit| hit.id() % 97 != count % 97);
            for _ in 0..45 {
                let (id, item) = moved();
                tree.insert(id, item);
                tree.remove(moved().0);
            }
        }
        both_hashes(so_far, &tree)
    })
}

fn round_and_wrapped(level: SimdLevel, seed: u64) -> [u64; 2] {
    let wrap = Some(Aabb::new(Vec3::ZERO, Vec3::splat(25.0)));
    let worlds = [(false, 0.0, wrap), (false, 0.1, None), (true, 0.1, wrap)];
    (worlds.into_iter()).fold([0; 2], |so_far, (with_boxes, radius, wrap)| {
        let mut bodies = scene(with_boxes);
        (bodies.iter_mut()).for_each(|body| body.radius = radius * (body.id % 4) as f32);
        let tree = build(bodies, wrap, level, seed);
        both_hashes([mix(so_far[0], hash_contacts(&tree)), so_far[1]], &tree)
    })
}

/// What is built on the queries, as ids and as floats.
fn tools(level: SimdLevel, seed: u64) -> [u64; 2] {
    let [points, boxes] = [false, true].map(|boxes| build(scene(boxes), None, level, seed));
    let (mut rng, mut found, mut floats) = (Rng::with_seed(3), Vec::new(), Vec::new());
    let (mut interest, mut contacts) = (Interest::with_radii(2.0, 2.5), Contacts::new());
    interest.set_limit(20);
    for margin in [0.0, 0.25] {
        contacts.update(points.layers(1).pairs_with(&boxes, margin));
        found.extend((contacts.began().iter()).map(|&(a, b)| mix(a.into(), b.into())));
    }
    found.extend((points.layers(1).pairs_with(&boxes, 0.1)).map(|(a, b)| ids([a, b].into_iter())));
    let enemies = boxes.k_neighbors(2, 9.0).against(|mine| !mine);
    found.extend(
        enemies
            .map(|_, others| ids(others))
            .iter()
            .map(|item| item.1),
    );
    let mut at = Vec3::splat(13.1);
    for _ in 0..60 {
        let step = scenes::direction(&mut rng);
        at = slide(&boxes, at, Vec3::splat(0.05), step).position;
        floats.extend(at.to_array());
        interest.update(&points, at);
        found.extend(interest.entered().iter().map(|&id| u64::from(id)));
        found.extend([
            distances(boxes.by_distance(at, 9.0).take(40)),
            distances(boxes.nearest_with(at, 9.0, |hit| Some(hit.position().distance(at) + 0.5))),
            ids(boxes.within(&Cone::new(at, step, 0.4, 5.0))),
            ids(boxes.within(&RotatedBox::new(
                at,
                step.abs(),
                Quat::from_xyzw(0.6, 0.0, 0.0, 0.8),
            ))),
        ]);
    }
    let sums = boxes.aggregate(|hit| hit.position().x / 3.0, |a, b| a + b);
    floats.extend(boxes.root().map(|root| sums[root]));
    let floats = floats.into_iter().map(|value| value.to_bits().into());
    [found.into_iter().fold(0, mix), floats.fold(0, mix)]
}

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
pub fn scene(with_boxes: bool) -> Vec<Body> {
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

pub fn both_hashes<K: Copy + Send + Sync>(so_far: [u64; 2], tree: &Octree<K, u32>) -> [u64; 2] {
    [
        mix(so_far[0], hash(tree)),
        mix(so_far[1], hash_kernels(tree)),
    ]
}

/// What only round shapes have: rounded casts, and normals.
fn hash_contacts(tree: &Tree) -> u64 {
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
