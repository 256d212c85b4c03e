//! Paints translucent polygons and hecs particles from back to front, with no depth buffer.

mod scene;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use hecs_spatial::bsp::{BspTree, Drawable, Viewpoint};
use hecs_spatial::glam::camera::rh::{proj::directx, view};
use hecs_spatial::glam::{Mat4, Quat, Vec2, Vec3, vec2, vec3};
use hecs_spatial::hecs::World;
use hecs_spatial::{Frustum, Item, WorldIndex};
use viewer::{Canvas, Color, Input};

/// Paints crossing translucent polygons with no depth buffer. Drag to turn, scroll to zoom.
#[derive(Parser)]
struct Args {
    /// An OBJ file to paint instead of the generated scene
    mesh: Option<PathBuf>,
    /// How much of what lies behind it a polygon hides, in percent
    #[arg(long, default_value_t = 65, value_parser = clap::value_parser!(u8).range(1..=100))]
    opacity: u8,
    #[command(flatten)]
    output: viewer::Output,
}

struct Position(Vec3);

/// Circles the scene, from outside its bounds.
struct Camera {
    center: Vec3,
    radius: f32,
    angles: Vec2,
    zoom: f32,
}

impl Camera {
    fn steer(&mut self, input: &Input) {
        self.angles -= input.drag * 0.008;
        self.angles.y = self.angles.y.clamp(-1.5, 1.5);
        self.zoom = (self.zoom * 1.1f32.powf(input.wheel)).clamp(0.5, 50.0);
    }

    fn eye(&self) -> Vec3 {
        let turn = Quat::from_rotation_y(self.angles.x) * Quat::from_rotation_x(self.angles.y);
        self.center + turn * Vec3::Z * self.radius * 2.5
    }

    fn view_projection(&self, size: Vec2) -> Mat4 {
        let projection = directx::perspective(
            0.85 / self.zoom,
            size.x / size.y,
            self.radius,
            self.radius * 4.0,
        );
        let forward = ((self.center - self.eye()) / self.radius).normalize();
        projection * view::look_to_mat4(self.eye(), forward, Vec3::Y)
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let polygons = match &args.mesh {
        Some(path) => scene::read_obj(path)?,
        None => scene::crossing_panes(),
    };
    let polygon_count = polygons.len();
    let tree = BspTree::new(polygons)?;
    for skipped in tree.skipped() {
        eprintln!("Left out: {skipped}");
    }
    let bounds = tree.bounds().context("no face can be drawn")?;
    let summary = format!(
        "{polygon_count} polygons in {} fragments",
        tree.fragments().len()
    );
    println!("{summary}, from {} to {}", bounds.min, bounds.max);

    let (center, half) = (bounds.center(), (bounds.max - bounds.min) / 2.0);
    let mut camera = Camera {
        center,
        radius: half.as_dvec3().length() as f32,
        angles: vec2(0.6, -0.5),
        zoom: if args.mesh.is_some() { 1.0 } else { 1.7 },
    };
    let (mut world, mut index) = (World::new(), WorldIndex::new());
    let mut rng = fastrand::Rng::with_seed(1);
    let mut scatter = || center + (vec3(rng.f32(), rng.f32(), rng.f32()) - 0.5) * half * 1.4;
    world.spawn_batch((0..80).map(|_| (Position(scatter()),)));

    args.output
        .show("painter", &mut Canvas::new(800, 500), |canvas, input| {
            camera.steer(input);
            for Position(at) in world.query_mut::<&mut Position>() {
                *at = center + Quat::from_rotation_y(input.seconds * 0.3) * (*at - center);
            }
            index.rebuild::<&Position>(&world, |at| Item::point(at.0));
            paint(
                canvas,
                &camera,
                &tree,
                &index,
                f32::from(args.opacity) / 100.0,
            );
            canvas.label(vec2(8.0, 8.0), &summary);
        })
}

fn paint(
    canvas: &mut Canvas,
    camera: &Camera,
    tree: &BspTree<Color>,
    index: &WorldIndex,
    opacity: f32,
) {
    let size = canvas.size();
    let matrix = camera.view_projection(size);
    let to_screen =
        |at: Vec3| (matrix.project_point3(at).truncate() * vec2(0.5, -0.5) + 0.5) * size;
    let frustum = Frustum::new(matrix);
    let order = tree.back_to_front(Viewpoint::eye(camera.eye()));

    canvas.clear([16, 18, 24]);
    let mut corners = Vec::new();
    for drawable in order.within(&frustum).merge(index.within(frustum)) {
        match drawable {
            Drawable::Entity(hit) => canvas.disc(to_screen(hit.position()), 3.0, [255; 3]),
            Drawable::Fragment(fragment) => {
                corners.clear();
                corners.extend(fragment.vertices().iter().map(|&at| to_screen(at)));
                let light = 0.45 + 0.55 * fragment.normal().dot(vec3(0.36, 0.8, 0.48)).abs();
                canvas.blend_polygon(
                    &corners,
                    viewer::mix([0; 3], *fragment.data(), light),
                    opacity,
                );
            }
        }
    }
}
