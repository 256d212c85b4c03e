//! The voxel octree against a dense grid and parry3d's `Voxels`.

mod dda;
mod inputs;

use std::hint::black_box;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use fastrand::Rng;
use hecs_spatial::glam::{IVec3, Vec3};
use hecs_spatial::voxel::VoxelOctree;
use hecs_spatial::{Aabb, Ray, SimdLevel};
use parry3d::math::{IVector, Vector};
use parry3d::query::RayCast;
use parry3d::shape::Voxels;
use peers::Race;
use scenes::voxels::terrain;

use dda::BitGrid;
use inputs::{Rays, Scene};

/// The voxel octree against a dense grid and parry3d's `Voxels`.
#[derive(Parser)]
struct Args {
    /// .vox files to race on, after the generated scenes
    files: Vec<PathBuf>,
    /// The work to time
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "rays,build,memory,edit,queries"
    )]
    work: Vec<Work>,
    /// Go this many instruction sets below the best; build without `target-cpu` for that
    #[arg(long, default_value_t = 0)]
    simd: usize,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Work {
    Rays,
    Build,
    Memory,
    Edit,
    Queries,
}

fn main() {
    let args = Args::parse();
    let wants = |work| args.work.contains(&work);
    let run = |name: &str, scene: Scene| {
        let (mut tree, simd) = (build(&scene), SimdLevel::available()[args.simd]);
        tree.set_simd_level(simd);
        println!("\n{name}: {} voxels, {simd}", tree.len());
        if wants(Work::Rays) {
            let peers = (BitGrid::new(&scene), parry_shape(&parry_keys(&scene)));
            race_rays("camera rays", &inputs::camera_rays(&tree), &tree, &peers);
            race_rays("random rays", &inputs::random_rays(&tree), &tree, &peers);
        }
        if wants(Work::Build) {
            race_builds(&scene);
        }
        if wants(Work::Memory) {
            report_memory(&scene, &tree);
        }
        if wants(Work::Queries) {
            time_queries(&tree);
        }
    };
    if args.work != [Work::Edit] {
        run("terrain", terrain(512));
        run("shells", inputs::shells(200, 1024));
        for path in &args.files {
            run(&path.display().to_string(), inputs::load(path));
        }
    }
    if wants(Work::Memory) {
        let mut cube = VoxelOctree::new();
        cube.fill([0; 3], [1023; 3], 1_u32).unwrap();
        println!(
            "\nsolid 1024³ cube: {} bytes",
            size_of_val(&cube) + cube.heap_size()
        );
    }
    if wants(Work::Edit) {
        println!();
        let terrains = [33, 345].map(terrain);
        let shells = [inputs::shells(3, 256), inputs::shells(3000, 2560)];
        for (name, scenes) in [("terrain", terrains), ("shells", shells)] {
            race_edits(&format!("edit {name}, nearby"), &scenes, 10_000);
            race_edits(&format!("edit {name}, anywhere"), &scenes, usize::MAX);
        }
        let fill = || VoxelOctree::new().fill([1; 3], [1022; 3], 1_u8);
        Race::new("fill 1022³, unaligned")
            .enter("octree", fill)
            .run();
    }
}

fn build<V: Copy + Eq + Send + Sync>(scene: &[(IVec3, V)]) -> VoxelOctree<V> {
    VoxelOctree::from_voxels(scene.iter().copied()).unwrap()
}

fn parry_keys(scene: &[(IVec3, u8)]) -> Vec<IVector> {
    scene
        .iter()
        .map(|voxel| voxel.0.to_array().into())
        .collect()
}

fn parry_shape(keys: &[IVector]) -> Voxels {
    Voxels::new(Vector::ONE, keys)
}

/// Everyone starts from an origin and a direction, and finds a distance and a face.
fn race_rays(work: &str, rays: &Rays, tree: &VoxelOctree<u8>, (grid, parry): &(BitGrid, Voxels)) {
    fn distances(rays: &Rays, cast: impl Fn(Vec3, Vec3) -> Option<f32>) -> Vec<f32> {
        rays.iter()
            .map(|ray| cast(ray.0, ray.1).unwrap_or(-1.0))
            .collect()
    }
    let octree = |origin, direction| {
        black_box(tree.raycast(Ray::new(origin, direction, f32::INFINITY))).map(|hit| hit.distance)
    };
    let dense = |origin, direction| black_box(grid.raycast(origin, direction)).map(|hit| hit.0);
    let parry = |origin: Vec3, direction: Vec3| {
        let ray = parry3d::query::Ray::new(origin.to_array().into(), direction.to_array().into());
        black_box(parry.cast_local_ray_and_get_normal(&ray, f32::MAX, true))
            .map(|hit| hit.time_of_impact)
    };
    let hits = distances(rays, octree)
        .iter()
        .filter(|&&d| d >= 0.0)
        .count();
    Race::<Vec<f32>>::new(format!("{work}, {}% hit", 100 * hits / rays.len()))
        .per(rays.len())
        // The peers round differently, so a ray that grazes an edge may pass it.
        .agreeing(|a, b| {
            let differing = a.iter().zip(b).filter(|(a, b)| (*a - *b).abs() > 0.05);
            differing.count() <= a.len() / 500
        })
        .enter("octree", || distances(rays, octree))
        .enter("dense", || distances(rays, dense))
        .enter("parry", || distances(rays, parry))
        .run();
}

fn race_builds(scene: &Scene) {
    let race = |work, scene: &[(IVec3, u8)]| {
        let keys = parry_keys(scene);
        let probes = || {
            scene
                .iter()
                .step_by(scene.len() / 100 + 1)
                .map(|v| v.0 + IVec3::Z)
        };
        Race::<Vec<bool>>::new(work)
            .per(scene.len())
            .enter("octree", || {
                let tree = build(scene);
                probes().map(|voxel| tree.get(voxel).is_some()).collect()
            })
            .enter("parry", || {
                let shape = parry_shape(&keys);
                let state = |voxel: IVec3| shape.voxel_state(voxel.to_array().into());
                (probes().map(|voxel| state(voxel).is_some_and(|state| !state.is_empty())))
                    .collect()
            })
            .run();
    };
    race("build, a voxel", scene);
    let mut shuffled = scene[..scene.len().min(4_000_000)].to_vec();
    Rng::with_seed(3).shuffle(&mut shuffled);
    race("shuffled, up to 4M", &shuffled);
}

fn report_memory(scene: &Scene, tree: &VoxelOctree<u8>) {
    let whole = tree.heap_size() as f64 / tree.len() as f64;
    // Values that all differ keep anything from collapsing, so that each voxel stores one.
    let surface = inputs::surface(scene, tree)
        .into_iter()
        .map(|voxel| voxel.0);
    let surface = build(&surface.zip(0_u32..).collect::<Vec<_>>());
    let beyond = surface.heap_size() as f64 / surface.len() as f64 - size_of::<u32>() as f64;
    println!("bytes a voxel          {whole:.2} with values | surface alone {beyond:.2} without");
}

/// Digs out voxels from among the first `region` of each scene, and then puts them back.
fn race_edits(work: &str, scenes: &[Scene; 2], region: usize) {
    const VOXELS: usize = 2000;
    let names = scenes
        .each_ref()
        .map(|scene| format!("{} voxels", scene.len()));
    let mut race = Race::new(work).per(2 * VOXELS);
    for (name, scene) in names.iter().zip(scenes) {
        let (mut tree, mut rng) = (build(scene), Rng::with_seed(4));
        // New voxels in each round, so that a large region is not in the cache.
        let mut picks = (0..VOXELS * 256)
            .map(|_| scene[rng.usize(..scene.len().min(region))])
            .collect::<Vec<_>>();
        race = race.enter(name, move || {
            let (len, voxels) = (tree.len(), picks.split_off(picks.len() - VOXELS));
            for &(voxel, _) in &voxels {
                black_box(tree.remove(voxel));
            }
            for &(voxel, value) in &voxels {
                black_box(tree.insert(voxel, value)).unwrap();
            }
            tree.len() == len
        });
    }
    race.run();
}

/// The calls that have no peer here.
fn time_queries(tree: &VoxelOctree<u8>) {
    let rays = inputs::random_rays(tree);
    let time = |work: &str, query: &dyn Fn(Vec3, Vec3) -> bool| {
        let run = || rays.iter().filter(|ray| query(ray.0, ray.1)).count();
        Race::new(work).per(rays.len()).enter("octree", run).run();
    };
    let body = Vec3::new(0.4, 0.4, 0.9);
    time("get", &|at, _| tree.get((at - 8.0).as_ivec3()).is_some());
    time("touches", &|at, _| {
        tree.touches(Aabb::new(at - body, at + body))
    });
    for length in [2.0, f32::INFINITY] {
        time(&format!("sweep of {length}"), &|at, direction| {
            let sweep = Ray::new(at, direction, length).sweeping(body);
            tree.raycast(sweep).is_some()
        });
    }
    for levels in [0, 2, 4] {
        time(&format!("ray, {levels} levels up"), &|at, direction| {
            let ray = Ray::new(at, direction, f32::INFINITY);
            tree.raycast_coarse(ray, levels).is_some()
        });
    }
    Race::new("iterate, a voxel")
        .per(tree.len() as usize)
        .enter("octree", || tree.iter().map(black_box).count())
        .run();
}
