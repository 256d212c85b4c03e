//! Any items, changes and queries, in a world that may wrap, against the brute-force oracle.

#![no_main]
// The tests use the rest of these modules.
#![allow(dead_code, unused_imports)]

#[path = "../../octree/invariants.rs"]
mod invariants;
#[path = "../../octree/oracle/mod.rs"]
mod oracle;

use std::collections::BTreeMap;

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

    let wrap = (input.byte() >= 128).then(|| Aabb::new(input.point(), input.point()));
    let changes = input.byte() % 8;

    let mut tree = Tree::new();
    tree.set_simd_level(level);
    tree.set_wrap(wrap);
    let rows = rows(input);
    let first = &rows[..rows.len() / (1 + usize::from(changes % 2))];
    tree.rebuild_from((0..).zip(first).map(|(id, row)| (id, row.item(id))));
    let mut model: BTreeMap<u32, Row> = (0..).zip(first.iter().copied()).collect();
    for _ in 0..if rows.is_empty() { 0 } else { changes } {
        change(&mut tree, &mut model, &rows, &mut rng);
    }
    let bodies = Vec::from_iter(model.iter().filter_map(|(&id, row)| row.body(id)));
    let skipped = model.iter().filter(|(_, row)| row.body(0).is_none());
    assert!(tree.skipped().iter().eq(skipped.map(|(id, _)| id)));
    invariants::check(&tree, &bodies);

    let oracle = Oracle::new(&tree, &bodies, |_| true).apart(&tree);
    if tree.wrapped(at).is_nan() {
        oracle.check_region(Sphere::new(at, range), &[]);
        assert!(tree.nearest(at, range).is_none() && tree.k_nearest(at, k, range).len() == 0);
    } else {
        oracle.check_sphere(at, range);
        oracle.check_nearest(at, k, range);
    }
    oracle.check_box(Aabb::new(at, corner));
    oracle.check_ray(ray);
    let seen = tree.iter().filter(|hit| frustum.intersects(&hit.bounds()));
    oracle.check_region(frustum, &oracle::sorted(seen.map(|hit| hit.id())));
    oracle::check_tree(&tree, &bodies, &mut rng);
});

/// What an item is made from.
#[derive(Clone, Copy)]
struct Row {
    corner: Vec3,
    opposite: Option<Vec3>,
    radius: Option<f32>,
    layers: u32,
}

impl Row {
    fn item(&self, id: u32) -> Item<u32> {
        let item = (self.opposite).map_or(Item::point(self.corner), |b| Item::aabb(self.corner, b));
        let item = self.radius.map_or(item, |radius| item.rounded(radius));
        item.layers(self.layers).data(id)
    }

    /// What the contract makes of it, unless it is skipped.
    fn body(&self, id: u32) -> Option<Body> {
        let (a, radius) = (self.corner, self.radius.unwrap_or(0.0));
        let bounds = match self.opposite {
            None if a.abs().cmple(LIMIT).all() => Aabb::new(a, a),
            Some(b) if !a.is_nan() && !b.is_nan() => {
                Aabb::new(a.clamp(-LIMIT, LIMIT), b.clamp(-LIMIT, LIMIT))
            }
            _ => return None,
        };
        (radius >= 0.0).then(|| Body {
            id,
            bounds,
            radius: radius.min(LIMIT.x),
            is_box: self.opposite.is_some(),
            layers: self.layers,
        })
    }
}

/// Items come in runs, so that a few bytes can fill many leaves.
fn rows(input: &mut Input) -> Vec<Row> {
    let mut rows = Vec::new();
    while !input.is_empty() && rows.len() < MOST_ITEMS {
        let kind = input.byte();
        let row = Row {
            corner: input.point(),
            opposite: (kind & 1 != 0).then(|| input.point()),
            radius: (kind & 12 == 12).then(|| input.float()),
            layers: u32::from(kind >> 6) ^ 1,
        };
        rows.push(row);
        if kind & 2 != 0 {
            let step = input.point();
            let shifts = (1..input.byte() / 2).map(|place| step * f32::from(place));
            rows.extend(shifts.map(|shift| Row {
                corner: row.corner + shift,
                opposite: row.opposite.map(|corner| corner + shift),
                ..row
            }));
        }
    }
    rows
}

/// Makes one kind of change to a tree and to its model, for a few ids or for many.
fn change(tree: &mut Tree, model: &mut BTreeMap<u32, Row>, rows: &[Row], rng: &mut fastrand::Rng) {
    let count = [1, 3, 40, rows.len()][rng.usize(..4)];
    let any = |_| (rng.u32(..rows.len() as u32), rows[rng.usize(..rows.len())]);
    let given: BTreeMap<_, _> = (0..count).map(any).collect();
    let is_placed = |row: &Row| row.body(0).is_some();
    match rng.u8(..4) {
        0 => given
            .iter()
            .for_each(|(&id, row)| tree.insert(id, row.item(id))),
        1 => tree.update_from(given.iter().map(|(&id, row)| (id, row.item(id)))),
        2 => {
            for id in given.keys() {
                assert_eq!(
                    tree.remove(*id),
                    model.remove(id).as_ref().is_some_and(is_placed)
                );
            }
            return;
        }
        _ => {
            tree.retain(|hit| !given.contains_key(&hit.id()));
            return model.retain(|id, row| !given.contains_key(id) || !is_placed(row));
        }
    }
    model.extend(given);
}
