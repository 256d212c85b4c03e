//! Any items and any queries, against the brute-force oracle.

#![no_main]
// The tests use the rest of these modules.
#![allow(dead_code, unused_imports)]

#[path = "../../octree/invariants.rs"]
mod invariants;
#[path = "../../octree/oracle/mod.rs"]
mod oracle;

use fuzz::Input;
use hecs_spatial::glam::{Mat4, Vec3};
use hecs_spatial::{Aabb, Frustum, Item, Region, SimdLevel, Sphere};
use oracle::Oracle;
use scenes::{Body, Tree};

const LIMIT: Vec3 = Vec3::splat(1e18);
const MOST_ITEMS: usize = 700;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = &mut Input::new(bytes);
    let mut rng = input.rng();
    let level = rng.choice(SimdLevel::available()).unwrap();
    let (at, corner, range) = (input.point(), input.point(), input.float());
    let (ray, k) = (input.ray(), usize::from(input.byte()) + 1);
    let frustum = Frustum::new(Mat4::from_cols_array(&[(); 16].map(|()| input.float())));

    let (mut items, mut bodies, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
    for (id, (a, b, layers)) in (0..).zip(rows(input)) {
        let item = b.map_or(Item::point(a), |b| Item::aabb(a, b));
        items.push((id, item.layers(layers).data(id)));
        let bounds = match b {
            None if a.abs().cmple(LIMIT).all() => Aabb::new(a, a),
            Some(b) if !a.is_nan() && !b.is_nan() => {
                Aabb::new(a.clamp(-LIMIT, LIMIT), b.clamp(-LIMIT, LIMIT))
            }
            _ => {
                skipped.push(id);
                continue;
            }
        };
        let is_box = b.is_some();
        bodies.push(Body {
            id,
            bounds,
            is_box,
            layers,
        });
    }
    let mut tree = Tree::new();
    tree.set_simd_level(level);
    tree.rebuild_from(items);
    assert_eq!(tree.skipped(), skipped);
    invariants::check(&tree, &bodies);

    let oracle = Oracle::new(&tree, &bodies, |_| true);
    if at.is_nan() {
        oracle.check_region(Sphere::new(at, range), &[]);
        assert!(tree.nearest(at, range).is_none() && tree.k_nearest(at, k, range).len() == 0);
    } else {
        oracle.check_sphere(at, range);
        oracle.check_nearest(at, k, range);
    }
    oracle.check_box(Aabb::new(at, corner));
    oracle.check_ray(ray);
    let seen = bodies
        .iter()
        .filter(|body| frustum.intersects(&body.bounds));
    oracle.check_region(frustum, &seen.map(|body| body.id).collect::<Vec<_>>());
    oracle::check_at(&bodies, level, &mut rng);
});

/// A corner, the opposite one of a box, and layers. Items come in rows, so that a few bytes can
/// fill many leaves.
fn rows(input: &mut Input) -> Vec<(Vec3, Option<Vec3>, u32)> {
    let mut items = Vec::new();
    while !input.is_empty() && items.len() < MOST_ITEMS {
        let (kind, a) = (input.byte(), input.point());
        let b = (kind & 1 != 0).then(|| input.point());
        let layers = u32::from(kind >> 6) ^ 1;
        items.push((a, b, layers));
        if kind & 2 != 0 {
            let step = input.point();
            let shifts = (1..input.byte() / 2).map(|place| step * f32::from(place));
            items.extend(shifts.map(|shift| (a + shift, b.map(|b| b + shift), layers)));
        }
    }
    items
}
