//! Items as the tests' oracle sees them, and random scenes of them.

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::{Aabb, Item, Octree};

use crate::{KINDS, in_cube, positions};

/// The item's data is a copy of its id, to show that the two stay together.
pub type Tree = Octree<u32, u32>;

/// An item as the oracle sees it.
#[derive(Clone, Copy, Debug)]
pub struct Body {
    pub id: u32,
    pub bounds: Aabb,
    pub is_box: bool,
    pub layers: u32,
}

impl Body {
    pub fn item(&self) -> Item<u32> {
        let Aabb { min, max } = self.bounds;
        let item = if self.is_box {
            Item::aabb(max, min)
        } else {
            Item::point(min)
        };
        item.layers(self.layers).data(self.id)
    }
}

#[inline]
pub fn tree(bodies: &[Body]) -> Tree {
    bodies.iter().map(|body| (body.id, body.item())).collect()
}

pub fn points(positions: impl IntoIterator<Item = Vec3>) -> Vec<Body> {
    boxes(positions.into_iter().map(|at| Aabb::new(at, at)))
}

/// Those with no size become points.
pub fn boxes(boxes: impl IntoIterator<Item = Aabb>) -> Vec<Body> {
    let body = |(id, bounds): (u32, Aabb)| Body {
        id,
        bounds,
        is_box: bounds.min != bounds.max,
        layers: 1,
    };
    (0..).zip(boxes).map(body).collect()
}

/// A scene of any kind: points, boxes or both, perhaps turned, moved, scaled and on layers.
pub fn random(rng: &mut Rng, count: usize) -> Vec<Body> {
    let (kind, turns) = (KINDS[rng.usize(..KINDS.len())], rng.usize(..3));
    let scale = [1.0, 1.0, 1e-3, 1e3][rng.usize(..4)];
    let shift = [0.0, 0.0, -3.0, 1e5, 1e7][rng.usize(..5)];
    let sizes = rng.usize(..8);
    let positions = positions(rng, kind, count);
    let limit = Vec3::splat(1e18);
    let mut bodies = boxes(positions.into_iter().map(|at| {
        let at = Vec3::from([0, 1, 2].map(|axis| at[(axis + turns) % 3]));
        let size = match sizes {
            0 => Vec3::ONE,
            1 => in_cube(rng, 1.0) * 10f32.powi(rng.i32(-4..=1)),
            2 if rng.u8(..10) == 0 => in_cube(rng, 2.0).floor() * 10f32.powi(rng.i32(0..19)),
            3 if rng.bool() => in_cube(rng, 2.0).floor(),
            _ => Vec3::ZERO,
        };
        let [a, b] = [at, at + size].map(|corner| (corner * scale + shift).clamp(-limit, limit));
        Aabb::new(a, b)
    }));
    if rng.bool() {
        for body in &mut bodies {
            body.layers = [1, 1, 2, 3, 0, 1 << rng.u32(..32)][rng.usize(..6)];
        }
    }
    rng.shuffle(&mut bodies);
    bodies
}
