//! BSP trees against Servo's plane-split, and against sorting by depth.

mod meshes;

use std::hint::black_box;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use fastrand::Rng;
use hecs_spatial::bsp::{BspTree, Viewpoint};
use hecs_spatial::glam::camera::rh::{proj::directx, view};
use hecs_spatial::glam::{DVec3, Vec3};
use hecs_spatial::{Frustum, Item, Octree, Ray};
use peers::{Race, Rows};
use plane_split::{BspSplitter, Polygon};
use scenes::polygons::Polygons;

/// Enough different views that no branch predictor learns them.
const VIEWS: usize = 64;

/// Races on 1,000 random quads, on each OBJ file, and on convex meshes of two sizes.
#[derive(Parser)]
struct Args {
    /// OBJ files
    meshes: Vec<PathBuf>,
    #[command(flatten)]
    rows: Rows,
}

fn main() -> Result<()> {
    let args = Args::parse();
    args.rows.start();
    race("1,000 quads", &meshes::quads(1000));
    for path in &args.meshes {
        // plane-split takes neither bent nor concave faces.
        let triangles = scenes::obj::read_triangles(path)?;
        race(&path.display().to_string(), &triangles);
    }
    let (small, large) = (meshes::globe(2000), meshes::globe(20_000));
    println!("\nconvex: {} and {} faces", small.len(), large.len());
    println!(
        "fragments: {} and {}",
        build(&small).fragments().len(),
        build(&large).fragments().len()
    );
    Race::new("build")
        .enter("small", || drop(black_box(build(&small))))
        .enter("large", || drop(black_box(build(&large))))
        .run();
    Ok(())
}

fn build(polygons: &Polygons) -> BspTree {
    BspTree::new(polygons.iter().map(|corners| (corners.iter().copied(), ())))
        .expect("within the limit")
}

/// plane-split gets its polygons ready made and keeps its buffers.
fn refill(splitter: &mut BspSplitter<usize>, polygons: &[Polygon<usize>]) {
    splitter.reset();
    polygons
        .iter()
        .for_each(|polygon| splitter.add(polygon.clone()));
}

fn race(name: &str, polygons: &Polygons) {
    let prepared: Vec<_> = (polygons.iter().enumerate())
        .filter_map(|(source, corners)| {
            // A triangle is a quad with a corner repeated.
            let points =
                [0, 1, 2, corners.len() - 1].map(|i| corners[i].as_dvec3().to_array().into());
            Polygon::from_points(points, source)
        })
        .collect();
    let (tree, mut splitter) = (build(polygons), BspSplitter::new());
    refill(&mut splitter, &prepared);
    let theirs = splitter.sort([0.0, 0.0, 1.0].into());
    println!("\n{name}: {} polygons", polygons.len());
    println!(
        "fragments: hecs-spatial {} | plane-split {}",
        tree.fragments().len(),
        theirs.len()
    );

    // The two cut in different places, so what can be compared is the area that they cover.
    let our_area: f64 = (tree.fragments())
        .map(|part| area(part.vertices().iter().map(|at| at.as_dvec3())))
        .sum();
    let their_area: f64 = (theirs.iter())
        .map(|part| area(part.points.iter().map(|at| at.to_array().into())))
        .sum();
    assert!(
        (our_area / their_area - 1.0).abs() < 1e-3,
        "areas of {our_area} and {their_area}"
    );

    Race::new("build")
        .enter("hecs-spatial", || drop(black_box(build(polygons))))
        .enter("plane-split", || refill(&mut splitter, &prepared))
        .run();
    race_orders(&tree, &mut splitter);
    time_queries(&tree);
}

/// Each contestant hands over the source of every fragment, in order.
fn race_orders(tree: &BspTree, splitter: &mut BspSplitter<usize>) {
    let mut rng = Rng::with_seed(2);
    let views: Vec<Vec3> = (0..VIEWS).map(|_| meshes::direction(&mut rng)).collect();
    let centers: Vec<(Vec3, u32)> = (tree.fragments())
        .map(|part| {
            (
                part.vertices().iter().sum::<Vec3>() / part.vertices().len() as f32,
                part.source() as u32,
            )
        })
        .collect();
    let mut keys: Vec<(f32, u32)> = Vec::new();
    let draw = |source: usize| {
        black_box(source);
    };
    Race::new("order")
        .per(VIEWS)
        .enter("hecs-spatial", || {
            for &view in &views {
                for fragment in tree.back_to_front(Viewpoint::direction(view)) {
                    draw(fragment.source());
                }
            }
        })
        .enter("plane-split", || {
            for view in &views {
                for polygon in splitter.sort(view.as_dvec3().to_array().into()) {
                    draw(polygon.anchor);
                }
            }
        })
        .enter("radix sort", || {
            for &view in &views {
                keys.clear();
                keys.extend(
                    centers
                        .iter()
                        .map(|&(center, source)| (-center.dot(view), source)),
                );
                radsort::sort_by_key(&mut keys, |key| key.0);
                keys.iter().for_each(|key| draw(key.1 as usize));
            }
        })
        .run();
}

/// plane-split has none of these, so they are only timed.
fn time_queries(tree: &BspTree) {
    let Some(bounds) = tree.bounds() else { return };
    let mut rng = Rng::with_seed(3);
    let mut point =
        || bounds.min + (bounds.max - bounds.min) * Vec3::new(rng.f32(), rng.f32(), rng.f32());
    let pairs: Vec<_> = (0..2000).map(|_| (point(), point())).collect();
    let time = |work: &str, query: &dyn Fn(Vec3, Vec3) -> bool| {
        let run = || pairs.iter().filter(|(a, b)| query(*a, *b)).count();
        Race::new(work)
            .per(pairs.len())
            .enter("hecs-spatial", run)
            .run();
    };
    let ray = |a: Vec3, b: Vec3| Ray::new(a, b - a, f32::INFINITY);
    let half = Vec3::splat(bounds.min.distance(bounds.max) / 200.0);
    time("raycast", &|a, b| tree.raycast(ray(a, b)).is_some());
    time("sweep", &|a, b| {
        tree.raycast(ray(a, b).sweeping(half)).is_some()
    });
    time("line of sight", &|a, b| tree.line_of_sight(a, b));
    time("contains", &|a, _| tree.contains(a));

    let index: Octree<usize> = pairs
        .iter()
        .map(|pair| Item::point(pair.0))
        .enumerate()
        .collect();
    let views = &pairs[..VIEWS];
    let merged = |(eye, _): &(Vec3, Vec3)| {
        tree.back_to_front(Viewpoint::eye(*eye))
            .merge(index.iter())
            .count()
    };
    let culled = |&(eye, target): &(Vec3, Vec3)| {
        let projection = directx::perspective_infinite(1.0, 1.5, half.x);
        let frustum = Frustum::new(projection * view::look_at_mat4(eye, target, Vec3::Y));
        tree.back_to_front(Viewpoint::eye(eye))
            .within(&frustum)
            .count()
    };
    for (work, order) in [
        ("order, 2,000 entities", &merged as &dyn Fn(_) -> usize),
        ("order, in a frustum", &culled),
    ] {
        Race::new(work)
            .per(VIEWS)
            .enter("hecs-spatial", || views.iter().map(order).sum::<usize>())
            .run();
    }
}

fn area(corners: impl Iterator<Item = DVec3>) -> f64 {
    let corners: Vec<_> = corners.collect();
    let fan = corners
        .windows(2)
        .map(|edge| (edge[0] - corners[0]).cross(edge[1] - corners[0]));
    fan.sum::<DVec3>().length() / 2.0
}
