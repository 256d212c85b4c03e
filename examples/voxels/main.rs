//! Casts one ray for each pixel at generated terrain or a MagicaVoxel file.

mod walker;

use std::f32::consts::PI;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use hecs_spatial::glam::{IVec3, Vec2, Vec3, vec2, vec3};
use hecs_spatial::voxel::{VoxScene, VoxelHit, VoxelOctree};
use hecs_spatial::{Aabb, Ray};
use rayon::prelude::*;
use scenes::voxels::{Camera, terrain};
use viewer::{Canvas, Color, Input, Key, mix};

use walker::Walker;

/// The terrain's sea. No voxel of a file has this value.
const WATER: u8 = 0;

/// Water, sand, grass, snow, soil, stone and slate.
const TERRAIN_COLORS: [Color; 7] = [
    [60, 120, 200],
    [220, 200, 140],
    [100, 165, 75],
    [245, 248, 255],
    [135, 100, 70],
    [150, 148, 145],
    [110, 112, 125],
];

/// Ray-casts generated terrain or a MagicaVoxel file.
///
/// Click to dig, drag to orbit, and scroll to zoom. Up and Down change the level of detail.
/// Tab sets you down under the pointer, to walk with W, A, S and D and jump with Space.
#[derive(Parser)]
struct Args {
    /// A .vox file to show instead of the terrain
    file: Option<PathBuf>,
    /// Stop this many octree levels above the voxels
    #[arg(long, default_value_t = 0)]
    coarse: u32,
    /// Start on foot, in the middle of the scene
    #[arg(long)]
    walk: bool,
    #[command(flatten)]
    output: viewer::Output,
}

struct World {
    voxels: VoxelOctree<u8>,
    colors: Vec<Color>,
    coarse: u32,
    /// Whether the eye is under water.
    submerged: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let (voxels, colors) = match &args.file {
        Some(path) => {
            let scene = VoxScene::load(path)?;
            (
                scene.voxels,
                scene.palette.map(|[r, g, b, _]| [r, g, b]).into(),
            )
        }
        None => (
            VoxelOctree::from_voxels(terrain(384))?,
            TERRAIN_COLORS.into(),
        ),
    };
    println!("{} voxels in {} bytes", voxels.len(), voxels.heap_size());
    let bounds = voxels.bounds().unwrap_or(Aabb::new(Vec3::ZERO, Vec3::ONE));
    let mut camera = Camera::framing(bounds);
    let mut world = World {
        voxels,
        colors,
        coarse: args.coarse,
        submerged: false,
    };

    let mut canvas = Canvas::new(960, 600);
    let size = canvas.size();
    // It faces the way that it came, where the view is open.
    let set_down = |world: &World, camera: &Camera, pixel: Option<Vec2>| {
        let (eye, direction) = camera.view(size);
        let ray = pixel.map(|pixel| Ray::new(eye, direction(pixel), f32::INFINITY));
        Walker::set_down(&world.voxels, ray, camera.angles.x + PI)
    };
    let mut walker = args.walk.then(|| set_down(&world, &camera, None));
    args.output.show("voxels", &mut canvas, |canvas, input| {
        if input.pressed(Key::Tab) {
            walker = (walker.is_none()).then(|| set_down(&world, &camera, Some(input.mouse)));
        }
        let change = i32::from(input.pressed(Key::Down)) - i32::from(input.pressed(Key::Up));
        world.coarse = world.coarse.saturating_add_signed(change);
        let camera = match &mut walker {
            Some(walker) => {
                walker.update(&world.voxels, input);
                &mut walker.camera
            }
            None => &mut camera,
        };
        steer(camera, input);
        let (eye, direction) = camera.view(size);
        let ray = |pixel| Ray::new(eye, direction(pixel), f32::INFINITY);
        world.submerged = world.voxels.get(eye.floor().as_ivec3()) == Some(WATER);
        if input.clicked {
            world.dig(ray(input.mouse));
        }

        let start = Instant::now();
        let rows = canvas.pixels.par_chunks_mut(canvas.width).enumerate();
        rows.for_each(|(y, row)| {
            for (x, pixel) in row.iter_mut().enumerate() {
                *pixel = world.shade(ray(vec2(x as f32, y as f32) + 0.5));
            }
        });
        if input.seconds > 0.0 {
            let (count, time) = (world.voxels.len(), start.elapsed());
            let help = match walker {
                Some(_) => "click: dig  drag: look  W, A, S, D: walk  space: jump  tab: orbit",
                None => "click: dig  drag: orbit  wheel: zoom  up, down: detail  tab: walk",
            };
            canvas.label(
                vec2(8.0, 8.0),
                &format!("{count} voxels  {time:.1?}\n{help}"),
            );
        }
    })
}

fn steer(camera: &mut Camera, input: &Input) {
    camera.angles += input.drag * vec2(-0.005, 0.005);
    camera.angles.y = camera.angles.y.clamp(-1.5, 1.5);
    camera.distance *= 0.9_f32.powf(input.wheel);
}

impl World {
    /// What the eye sees along a ray.
    fn look(&self, ray: Ray, coarse: u32) -> Option<VoxelHit<u8>> {
        if self.submerged {
            (self.voxels.filter(|value| value != WATER)).raycast_coarse(ray, coarse)
        } else {
            self.voxels.raycast_coarse(ray, coarse)
        }
    }

    /// Removes a ball that looks the same size from any distance.
    fn dig(&mut self, ray: Ray) {
        let Some(hit) = self.look(ray, 0) else {
            return;
        };
        let radius = (hit.distance / 30.0).min(32.0) as i32;
        let near = self.voxels.within(hit.voxel - radius, hit.voxel + radius);
        let mut ball: Vec<IVec3> = near.map(|(voxel, _)| voxel).collect();
        ball.retain(|voxel| voxel.distance_squared(hit.voxel) <= radius * radius);
        for voxel in ball {
            self.voxels.remove(voxel);
        }
    }

    fn shade(&self, ray: Ray) -> Color {
        let sky = mix([205, 222, 240], [70, 95, 140], -ray.direction().z);
        let Some(hit) = self.look(ray, self.coarse) else {
            return self.tint(sky);
        };
        let sunlight = 0.65 + 0.35 * hit.normal.dot(vec3(0.3, -0.35, 0.89));
        let light = sunlight * self.openness(ray, &hit);
        self.tint(mix([0; 3], self.colors[usize::from(hit.value)], light))
    }

    fn tint(&self, color: Color) -> Color {
        mix(
            color,
            TERRAIN_COLORS[usize::from(WATER)],
            0.5 * f32::from(self.submerged),
        )
    }

    /// Darkens a face towards the nearest edges that have a voxel standing over them.
    fn openness(&self, ray: Ray, hit: &VoxelHit<u8>) -> f32 {
        if self.coarse > 0 {
            return 1.0;
        }
        let above = hit.voxel + hit.normal.as_ivec3();
        let offset = ray.at(hit.distance) - hit.voxel.as_vec3() - 0.5;
        let shadow = |axis: usize| {
            let beside = above + IVec3::AXES[axis] * offset[axis].signum() as i32;
            let is_shaded = hit.normal[axis] == 0.0 && self.voxels.get(beside).is_some();
            1.0 - f32::from(is_shaded) * 0.5 * offset[axis].abs()
        };
        (0..3).map(shadow).product()
    }
}
