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
    /// The point or the box, before it is grown by the radius.
    pub bounds: Aabb,
    pub radius: f32,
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
        let item = if self.radius > 0.0 {
            item.rounded(self.radius)
        } else {
            item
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
        radius: 0.0,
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

/// Gives some or all of the bodies a radius: from far less than the gaps between them to more than
/// the whole scene.
pub fn round(rng: &mut Rng, bodies: &mut [Body]) {
    let across = middle(rng, bodies).size().max_element();
    let gap = across / (bodies.len() as f32).cbrt() * [1e-3, 0.1, 0.3, 0.3][rng.usize(..4)];
    let kind = rng.u8(..5);
    for body in bodies {
        let radius = match kind {
            0 => gap,
            1 => gap * rng.f32(),
            2 if rng.u8(..40) == 0 => across * 10f32.powi(rng.i32(-1..8)),
            _ => [0.0, 0.0, 0.25, gap][rng.usize(..4)],
        };
        body.radius = radius.min(1e18);
    }
}

/// A box for a world of these bodies to wrap around. Some lie outside it or on its faces, and on
/// some axes it may be thin, flat or endless.
pub fn wrap(rng: &mut Rng, bodies: &[Body]) -> Aabb {
    let mut wrap = middle(rng, bodies);
    for axis in 0..3 {
        let (min, size) = (wrap.min[axis], wrap.size()[axis]);
        let most = [
            size,
            size,
            size,
            size * 1.5,
            size * 0.1,
            1.0,
            0.0,
            f32::INFINITY,
        ];
        wrap.max[axis] = min + most[rng.usize(..most.len())];
    }
    wrap
}

/// The box around a sample, which seldom holds a stray.
fn middle(rng: &mut Rng, bodies: &[Body]) -> Aabb {
    let sample = (0..12).filter_map(|_| rng.choice(bodies));
    let points = sample.map(|body| Aabb::new(body.bounds.min, body.bounds.min));
    points
        .reduce(Aabb::union)
        .unwrap_or(Aabb::new(Vec3::ZERO, Vec3::ONE))
}
