//! Scenes that the tests share.

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::{Aabb, Item, Octree};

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

pub fn in_cube(rng: &mut Rng, side: f32) -> Vec3 {
    Vec3::new(rng.f32(), rng.f32(), rng.f32()) * side
}

pub fn direction(rng: &mut Rng) -> Vec3 {
    in_cube(rng, 2.0) - 1.0
}

/// About one point in each unit of volume.
pub fn uniform(rng: &mut Rng, count: usize) -> Vec<Vec3> {
    (0..count)
        .map(|_| in_cube(rng, (count as f32).cbrt()))
        .collect()
}

/// A float from the edges of the type.
pub fn extreme(rng: &mut Rng) -> f32 {
    let sizes = [
        0.0,
        1e-45,
        f32::MIN_POSITIVE,
        1e-30,
        1e-22,
        1e-19,
        1.0,
        16_777_216.0,
        1e10,
        1e18,
    ];
    let size = sizes[rng.usize(..sizes.len())];
    let size = [size, size.next_down().abs(), size * rng.f32()][rng.usize(..3)];
    if rng.bool() { size } else { -size }
}

pub const KINDS: usize = 10;

/// Positions of one of `KINDS` kinds.
pub fn positions(rng: &mut Rng, kind: usize, count: usize) -> Vec<Vec3> {
    let mut positions = uniform(rng, count);
    let towns = uniform(rng, 6);
    let (axis, side) = (Vec3::AXES[rng.usize(..3)], (count as f32).cbrt());
    for at in &mut positions {
        let town = rng.usize(..towns.len());
        *at = match kind {
            0 => *at,
            1 => *at * (Vec3::ONE - axis),
            2 => *at * axis,
            3 => at.round(),
            4 => towns[town] * side + *at * 0.1f32.powi(town as i32),
            5 => towns[town] * 6e6 + *at,
            6 if rng.u8(..50) == 0 => direction(rng) * 10f32.powi(rng.i32(3..=18)),
            6 => *at,
            7 => towns[town],
            8 => direction(rng) * 0.5f32.powi(rng.i32(0..150)),
            _ => Vec3::new(extreme(rng), extreme(rng), extreme(rng)),
        };
    }
    positions
}

/// A scene of any kind: points, boxes or both, perhaps moved, scaled and on layers.
pub fn random(rng: &mut Rng, count: usize) -> Vec<Body> {
    let kind = rng.usize(..KINDS);
    let scale = [1.0, 1.0, 1e-3, 1e3][rng.usize(..4)];
    let shift = [0.0, 0.0, -3.0, 1e5, 1e7][rng.usize(..5)];
    let sizes = rng.usize(..8);
    let positions = positions(rng, kind, count);
    let limit = Vec3::splat(1e18);
    let mut bodies = boxes(positions.into_iter().map(|at| {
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
