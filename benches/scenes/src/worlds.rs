//! The benchmarks' scenes, as hecs worlds that move a little each frame.

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::World;
use hecs_spatial::{Aabb, Item, Octree, Sphere};

use crate::{direction, in_cube, positions};

pub struct Position(pub Vec3);
/// Small whole numbers, so that sums are exact in any order.
pub struct Velocity(pub Vec3);
pub struct HalfExtents(pub Vec3);
#[derive(Clone, Copy, Default)]
pub struct Fluid {
    pub pressure: f32,
    pub density: f32,
}
/// Where a frame writes its result.
pub struct Steering(pub Vec3);

/// The largest sum of one velocity's components.
pub const FASTEST: f64 = 24.0;

/// Points of a named kind, the same on every call.
pub fn point_scene(kind: &str, count: usize) -> Vec<Vec3> {
    positions(&mut Rng::with_seed(7), kind, count)
}

/// The radius within which a point has `neighbors` others, on average. Repeats do not count.
#[inline]
pub fn radius_for(points: &[Vec3], neighbors: usize) -> f32 {
    let tree: Octree<usize> = points
        .iter()
        .map(|&at| Item::point(at))
        .enumerate()
        .collect();
    let sample = || points.iter().step_by(points.len().div_ceil(997));
    let found = |radius| -> usize {
        sample()
            .map(|&at| tree.within(Sphere::new(at, radius)).count())
            .sum()
    };
    let wanted = found(0.0) + neighbors.min(points.len() - 1) * sample().count();
    let mut radius = 1e-6;
    for step in [2.0, 1.1, 1.005] {
        while radius < 1e18 && found(radius * step) < wanted {
            radius *= step;
        }
    }
    radius
}

/// Boxes of a named scene. Equal ones make about two pairs a box.
pub fn box_scene(scene: &str, count: usize) -> Vec<Aabb> {
    let rng = &mut Rng::with_seed(8);
    let side = (count as f32).cbrt();
    let around = |(number, center): (usize, Vec3)| {
        let size = match (scene, number) {
            ("floor", 0) => return Aabb::new([-1e4, -1.0, -1e4], [1e4, 0.5, 1e4]),
            ("floor", 1..=10) => side / 4.0,
            ("equal" | "floor", _) => 0.8,
            // Evenly over the logarithm, from 0.025 to 2.5.
            ("spread", _) => 0.025 * 100f32.powf(rng.f32()),
            _ => panic!("there is no scene named {scene}"),
        };
        Aabb::new(center - size / 2.0, center + size / 2.0)
    };
    let mut boxes: Vec<_> = point_scene("uniform", count)
        .into_iter()
        .enumerate()
        .map(around)
        .collect();
    Rng::with_seed(9).shuffle(&mut boxes);
    boxes
}

pub fn velocity(rng: &mut Rng) -> Velocity {
    Velocity(in_cube(rng, 8.0).floor() + 1.0)
}

pub fn world_of_points(points: &[Vec3]) -> World {
    let (mut world, mut rng) = (World::new(), Rng::with_seed(10));
    world.extend(
        points
            .iter()
            .map(|&at| (Position(at), velocity(&mut rng), Steering(Vec3::ZERO))),
    );
    world
}

/// A world of points that are also drops of a fluid.
pub fn world_of_drops(points: &[Vec3]) -> World {
    let (mut world, mut rng) = (World::new(), Rng::with_seed(10));
    world.extend(points.iter().map(|&at| {
        let (pressure, density) = (rng.f32(), 1.0 + rng.f32());
        let fluid = Fluid { pressure, density };
        (
            Position(at),
            velocity(&mut rng),
            fluid,
            Steering(Vec3::ZERO),
        )
    }));
    world
}

pub fn world_of_boxes(boxes: &[Aabb]) -> World {
    let mut world = World::new();
    world.extend(
        boxes
            .iter()
            .map(|b| (Position(b.center()), HalfExtents((b.max - b.min) / 2.0))),
    );
    world
}

/// Puts every entity up to `step` from where it started. Those that started together stay so.
pub fn jiggle(world: &World, homes: &[Vec3], step: f32, frame: u64) {
    for (position, home) in world.query::<&mut Position>().iter().zip(homes) {
        let [x, y, z] = home.to_array().map(|value| u64::from(value.to_bits()));
        let offset = direction(&mut Rng::with_seed(x << 32 ^ y << 16 ^ z ^ frame << 7));
        // Ground stays flat.
        position.0 = *home + Vec3::select(home.cmpeq(Vec3::ZERO), Vec3::ZERO, offset * step);
    }
}

/// Puts every entity where it is after `frame` frames in a straight line, at up to `step` a frame
/// along each axis.
pub fn travel(world: &World, homes: &[Vec3], step: f32, frame: u64) {
    let rng = &mut Rng::with_seed(12);
    for (position, home) in world.query::<&mut Position>().iter().zip(homes) {
        position.0 = *home + direction(rng) * step * frame as f32;
    }
}

/// Points near randomly chosen ones of `points`.
pub fn probes(points: &[Vec3], count: usize, spread: f32) -> Vec<Vec3> {
    let rng = &mut Rng::with_seed(11);
    (0..count)
        .map(|_| points[rng.usize(..points.len())] + (in_cube(rng, 1.0) - 0.5) * spread)
        .collect()
}
