//! Balls bounce off each other and off static scenery, with round items, `separation` and
//! `Contacts`. With `--wrap`, what leaves on one side comes back on the other.

use clap::Parser;
use hecs_spatial::glam::{Vec2, vec2};
use hecs_spatial::hecs::World;
use hecs_spatial::{Aabb, Contacts, Item, Octree, WorldIndex};
use viewer::{Canvas, Color};

const ARENA: Vec2 = vec2(960.0, 540.0);
/// Short enough that no ball gets through a wall.
const STEP: f32 = 1.0 / 240.0;
const SCENERY: Color = [70, 78, 96];

/// Bounces balls off each other and off static scenery. Those that have just met another glow.
#[derive(Parser)]
struct Args {
    /// Join opposite sides of the arena, in place of its walls
    #[arg(long)]
    wrap: bool,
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
    }
}

struct Arena {
    world: World,
    balls: WorldIndex,
    contacts: Contacts,
    /// Indexed once. The data is each piece's box, before it is rounded.
    scenery: Octree<usize, Aabb>,
}

impl Arena {
    fn new(wraps: bool) -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let wrap = wraps.then(|| Aabb::new(Vec2::ZERO, ARENA));
        let corners = [Vec2::ZERO, ARENA.with_y(0.0), ARENA, ARENA.with_x(0.0)];
        let walls = (0..4).map(|side| (Aabb::new(corners[side], corners[(side + 1) % 4]), 10.0));
        // Balls, capsules and blocks with round corners. The first row and column lie on the edges.
        let blocks = (0..18).map(|block| {
            let center = vec2((block % 6) as f32, (block / 6) as f32) * ARENA / vec2(6.0, 3.0);
            let half = (vec2(rng.f32(), rng.f32()) * 60.0 - 20.0).max(Vec2::ZERO);
            (Aabb::from_center(center, half), 6.0 + rng.f32() * 24.0)
        });
        let pieces = walls.filter(|_| !wraps).chain(blocks);
        let item =
            |(core, radius): (Aabb, f32)| Item::aabb(core.min, core.max).rounded(radius).data(core);
        let (mut scenery, mut balls) = (Octree::new(), WorldIndex::new());
        scenery.set_wrap(wrap);
        scenery.rebuild_from(pieces.map(item).enumerate());
        balls.set_wrap(wrap);

        let mut world = World::new();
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
        let contacts = Contacts::new();
        Self {
            world,
            balls,
            contacts,
            scenery,
        }
    }

    fn step(&mut self) {
        for ball in self.world.query_mut::<&mut Ball>() {
            let moved = ball.position + ball.velocity * STEP;
            ball.position = self.balls.wrapped(moved).truncate();
            ball.glow *= 0.97;
        }
        (self.balls).rebuild::<&Ball>(&self.world, |ball| Item::sphere(ball.position, ball.radius));

        // The index holds no borrow, so the balls are free to change.
        let mut view = self.world.view_mut::<&mut Ball>();
        let touching = self.balls.pairs(0.0).inspect(|&(a, b)| {
            let (normal, gap) = a.separation(b);
            if let [Some(a), Some(b)] = view.get_disjoint_mut([a.entity(), b.entity()]) {
                let shared = (a.velocity + b.velocity) / 2.0;
                a.bounce(-normal.truncate(), -gap / 2.0, shared);
                b.bounce(normal.truncate(), -gap / 2.0, shared);
            }
        });
        self.contacts.update(touching);
        for entity in self.contacts.began().iter().flat_map(|&(a, b)| [a, b]) {
            if let Some(ball) = view.get_mut(entity) {
                ball.glow = 1.0;
            }
        }

        // Scenery is never tested against scenery.
        for (ball, piece) in self.balls.pairs_with(&self.scenery, 0.0) {
            let (normal, gap) = ball.separation(piece);
            if let Some(ball) = view.get_mut(ball.entity()) {
                ball.bounce(-normal.truncate(), -gap, Vec2::ZERO);
            }
        }
    }

    /// Draws everything moved by `shift`.
    fn draw(&mut self, canvas: &mut Canvas, shift: Vec2) {
        for piece in &self.scenery {
            let [min, max] = [piece.data().min, piece.data().max].map(|at| at.truncate() + shift);
            let radius = piece.radius();
            for reach in [Vec2::X * radius, Vec2::Y * radius] {
                canvas.fill_rect(min - reach, max + reach, SCENERY);
            }
            for corner in [min, max, min.with_x(max.x), min.with_y(max.y)] {
                canvas.disc(corner, radius, SCENERY);
            }
        }
        for ball in self.world.query_mut::<&Ball>() {
            let color = viewer::mix([80, 160, 230], [255, 200, 80], ball.glow);
            canvas.disc(ball.position + shift, ball.radius, color);
        }
    }
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let mut arena = Arena::new(args.wrap);
    // What lies across a seam shows on both sides.
    let laps: &[f32] = if args.wrap { &[-1.0, 0.0, 1.0] } else { &[0.0] };

    // The first frame shows them one second in.
    let mut due = 1.0;
    let mut canvas = Canvas::new(ARENA.x as usize, ARENA.y as usize);
    args.output.show("bounce", &mut canvas, |canvas, input| {
        due += input.seconds.min(0.05);
        while due > 0.0 {
            arena.step();
            due -= STEP;
        }
        canvas.clear([16, 18, 24]);
        for &x in laps {
            for &y in laps {
                arena.draw(canvas, vec2(x, y) * ARENA);
            }
        }
    })
}
