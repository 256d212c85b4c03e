//! Balls bounce off each other and off static scenery: a broad phase with `pairs` and `pairs_with`.

use clap::Parser;
use hecs_spatial::glam::{Vec2, vec2};
use hecs_spatial::hecs::World;
use hecs_spatial::{Aabb, Item, Octree, WorldIndex};
use viewer::Canvas;

const ARENA: Vec2 = vec2(960.0, 540.0);
/// Short enough that no ball's centre gets inside a wall.
const STEP: f32 = 1.0 / 240.0;

/// Bounces balls off each other and off static scenery. Those that just hit something glow.
#[derive(Parser)]
struct Args {
    #[command(flatten)]
    output: viewer::Output,
}

#[derive(Clone, Copy)]
struct Ball {
    position: Vec2,
    velocity: Vec2,
    radius: f32,
    glow: f32,
}

impl Ball {
    /// Turns the ball back from a surface that it overlaps by `depth`.
    fn bounce(&mut self, normal: Vec2, depth: f32, surface_velocity: Vec2) {
        let closing = (surface_velocity - self.velocity).dot(normal).max(0.0);
        self.velocity += normal * closing * 2.0;
        self.position += normal * depth;
        self.glow = 1.0;
    }
}

fn step(world: &mut World, balls: &mut WorldIndex, scenery: &Octree<usize>) {
    for ball in world.query_mut::<&mut Ball>() {
        ball.position += ball.velocity * STEP;
        ball.glow *= 0.95;
    }
    balls.rebuild::<&Ball>(world, |ball| {
        Item::aabb(ball.position - ball.radius, ball.position + ball.radius)
    });

    // The index finds the boxes that touch. It holds no borrow, so the balls are free to change.
    let mut view = world.view_mut::<&mut Ball>();
    for (a, b) in balls.pairs(0.0) {
        let [Some(a), Some(b)] = view.get_disjoint_mut([a.entity(), b.entity()]) else {
            continue;
        };
        let (normal, distance) = (a.position - b.position).normalize_and_length();
        let depth = a.radius + b.radius - distance;
        if depth > 0.0 {
            let shared = (a.velocity + b.velocity) / 2.0;
            a.bounce(normal, depth / 2.0, shared);
            b.bounce(-normal, depth / 2.0, shared);
        }
    }

    // Scenery is never tested against scenery.
    for (ball, wall) in balls.pairs_with(scenery, 0.0) {
        let Some(ball) = view.get_mut(ball.entity()) else {
            continue;
        };
        let Aabb { min, max } = wall.bounds();
        let nearest = ball.position.clamp(min.truncate(), max.truncate());
        let (normal, distance) = (ball.position - nearest).normalize_and_length();
        if distance < ball.radius {
            ball.bounce(normal, ball.radius - distance, Vec2::ZERO);
        }
    }
}

/// Four walls and a field of blocks, indexed once.
fn scenery(rng: &mut fastrand::Rng) -> Octree<usize> {
    let corners = [Vec2::ZERO, ARENA.with_y(0.0), ARENA, ARENA.with_x(0.0)];
    let walls = (0..4).map(|side| {
        let (a, b) = (corners[side], corners[(side + 1) % 4]);
        Item::aabb(a.min(b) - 10.0, a.max(b) + 10.0)
    });
    let blocks = (0..18).map(|block| {
        let center = (vec2((block % 6) as f32, (block / 6) as f32) + 0.5) * ARENA / vec2(6.0, 3.0);
        let half = vec2(rng.f32(), rng.f32()) * 45.0 + 8.0;
        Item::aabb(center - half, center + half)
    });
    walls.chain(blocks).enumerate().collect()
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let mut rng = fastrand::Rng::with_seed(1);
    let scenery = scenery(&mut rng);
    let (mut world, mut balls) = (World::new(), WorldIndex::new());
    while world.len() < 1500 {
        let ball = Ball {
            position: vec2(rng.f32(), rng.f32()) * ARENA,
            velocity: Vec2::from_angle(rng.f32() * std::f32::consts::TAU) * 70.0,
            radius: 2.5 + 5.0 * rng.f32().powi(4),
            glow: 0.0,
        };
        if scenery.nearest(ball.position, ball.radius).is_none() {
            world.spawn((ball,));
        }
    }

    // The first frame shows them one second in.
    let mut due = 1.0;
    let mut canvas = Canvas::new(ARENA.x as usize, ARENA.y as usize);
    args.output.show("bounce", &mut canvas, |canvas, input| {
        due += input.seconds.min(0.05);
        while due > 0.0 {
            step(&mut world, &mut balls, &scenery);
            due -= STEP;
        }
        canvas.clear([16, 18, 24]);
        for Aabb { min, max } in scenery.iter().map(|wall| wall.bounds()) {
            canvas.fill_rect(min.truncate(), max.truncate(), [70, 78, 96]);
        }
        for ball in world.query_mut::<&Ball>() {
            let color = viewer::mix([80, 160, 230], [255, 200, 80], ball.glow);
            canvas.disc(ball.position, ball.radius, color);
        }
    })
}
