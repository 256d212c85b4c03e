//! `slide` on a mesh, against the same move made with parry's shape casts on a `TriMesh`.

use std::collections::HashMap;
use std::f32::consts::TAU;
use std::fmt;
use std::iter::once;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use fastrand::Rng;
use hecs_spatial::bsp::BspTree;
use hecs_spatial::glam::{Vec3, vec3};
use hecs_spatial::slide;
use parry3d::math::{Pose, Vector};
use parry3d::query::details::cast_shapes_support_map_support_map;
use parry3d::query::{
    DefaultQueryDispatcher, Ray, RayCast, ShapeCastHit, ShapeCastOptions, intersection_test,
};
use parry3d::shape::{CompositeShapeRef, Cuboid, TriMesh};
use peers::Race;
use scenes::polygons::{self, Polygons};

const HALF_EXTENTS: Vec3 = vec3(0.4, 0.9, 0.4);
/// How far parry's body stays off surfaces. It is smaller by as much, to end at the same place.
const MARGIN: f32 = 1e-3;
const MOVES: usize = 20_000;

/// Races on each OBJ file, or with none in a field of boxes.
#[derive(Parser)]
struct Args {
    /// OBJ files, in metres and with y up
    meshes: Vec<PathBuf>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if args.meshes.is_empty() {
        let blocks = polygons::blocks(&mut Rng::with_seed(1), 60);
        let fans = blocks
            .iter()
            .flat_map(|it| [[0, 1, 2], [0, 2, 3]].map(|fan| fan.map(|i| it[i] * 20.0).to_vec()));
        race("boxes", &fans.collect())?;
    }
    for path in &args.meshes {
        race(
            &path.display().to_string(),
            &scenes::obj::read_triangles(path)?,
        )?;
    }
    Ok(())
}

fn race(name: &str, triangles: &Polygons) -> Result<()> {
    let (tree, mesh) = (polygons::build(triangles), tri_mesh(triangles)?);
    println!("\n{name}: {} triangles", triangles.len());
    for (work, speed) in [("walking", 0.05), ("running", 0.3)] {
        let moves = record(&tree, &mesh, triangles, speed)?;
        let all = |mover: &dyn Fn(Vec3, Vec3) -> Vec3| {
            Ends(moves.iter().map(|&(at, step)| mover(at, step)).collect())
        };
        let ours = || all(&|at, step| slide(&tree, at, HALF_EXTENTS, step).position);
        let parry = || all(&|at, step| cast_along(at, step, |pose, step| cast(&mesh, pose, step)));
        let direct =
            || all(&|at, step| cast_along(at, step, |pose, step| cast_directly(&mesh, pose, step)));
        println!(
            "{:.2}% of moves end within 1 cm",
            100.0 * ours().share_near(&parry())
        );
        Race::new(work)
            .per(MOVES)
            .enter("slide", ours)
            .enter("parry", parry)
            .enter("parry, own walk", direct)
            .run();
    }
    Ok(())
}

/// The starts and steps of people who walk about under gravity, one frame of each in turn.
fn record(
    tree: &BspTree<usize>,
    mesh: &TriMesh,
    triangles: &Polygons,
    speed: f32,
) -> Result<Vec<(Vec3, Vec3)>> {
    let mut rng = Rng::with_seed(1);
    let is_level = |it: &&Vec<Vec3>| (it[1] - it[0]).cross(it[2] - it[0]).normalize().y > 0.7;
    let floors = triangles.iter().filter(is_level);
    // Only where the body has room: parry's loop has no answer for one that has not.
    let body = Cuboid::new(vector(HALF_EXTENTS));
    let has_room = |&at: &Vec3| {
        let overlap = intersection_test(
            &Pose::IDENTITY,
            mesh,
            &Pose::from_translation(vector(at)),
            &body,
        );
        overlap.is_ok_and(|overlap| !overlap.intersecting)
    };
    let places = floors.map(|it| it.iter().sum::<Vec3>() / 3.0 + Vec3::Y * 1.2);
    let places: Vec<_> = places.filter(has_room).collect();
    ensure!(
        !places.is_empty(),
        "the mesh has no floor with room to stand"
    );
    let spawn = |rng: &mut Rng| (places[rng.usize(..places.len())], Vec3::ZERO, 0);
    let mut walkers: Vec<_> = (0..100).map(|_| spawn(&mut rng)).collect();
    let mut moves = Vec::new();
    for turn in 0..2 * MOVES {
        let walker = &mut walkers[turn % 100];
        if walker.2 > 30 {
            *walker = spawn(&mut rng);
        }
        let (at, step, frames_in_air) = walker;
        if *step == Vec3::ZERO || rng.u8(..60) == 0 {
            *step = vec3(speed, -0.05, 0.0).rotate_y(rng.f32() * TAU);
        }
        moves.push((*at, *step));
        let moved = slide(tree, *at, HALF_EXTENTS, *step);
        *at = moved.position;
        *frames_in_air = if moved.normals().is_empty() {
            *frames_in_air + 1
        } else {
            0
        };
    }
    // By the second half they have spread out and met walls.
    Ok(moves.split_off(MOVES))
}

fn vector(v: Vec3) -> Vector {
    Vector::from_array(v.to_array())
}

fn tri_mesh(triangles: &Polygons) -> Result<TriMesh> {
    let (mut vertices, mut numbers) = (Vec::new(), HashMap::new());
    let mut number = |at: Vec3| {
        *numbers
            .entry(at.to_array().map(f32::to_bits))
            .or_insert_with(|| {
                vertices.push(vector(at));
                vertices.len() as u32 - 1
            })
    };
    let indices = triangles
        .iter()
        .map(|it| [0, 1, 2].map(|i| number(it[i])))
        .collect();
    Ok(TriMesh::new(vertices, indices)?)
}

/// The cheapest options: no contact geometry, and no margin for parry itself to keep.
fn options() -> ShapeCastOptions {
    ShapeCastOptions {
        max_time_of_impact: 1.0,
        target_distance: 0.0,
        stop_at_penetration: true,
        compute_impact_geometry_on_penetration: false,
    }
}

fn cast(mesh: &TriMesh, pose: &Pose, step: Vector) -> Option<ShapeCastHit> {
    let body = Cuboid::new(vector(HALF_EXTENTS - MARGIN));
    let hit =
        CompositeShapeRef(mesh).cast_shape(&DefaultQueryDispatcher, pose, step, &body, options());
    Some(hit?.1)
}

/// The same with no dynamic dispatch.
fn cast_directly(mesh: &TriMesh, pose: &Pose, step: Vector) -> Option<ShapeCastHit> {
    let body = Cuboid::new(vector(HALF_EXTENTS - MARGIN));
    let ray = Ray::new(pose.translation, step);
    let hit = mesh.bvh().find_best(
        1.0,
        |node, best| {
            let grown = node.aabb().add_half_extents(body.half_extents);
            grown.cast_local_ray(&ray, best, true).unwrap_or(f32::MAX)
        },
        |index, _| {
            cast_shapes_support_map_support_map(pose, step, &mesh.triangle(index), &body, options())
        },
    );
    Some(hit?.1)
}

/// Fits the step to the surfaces that it meets, as `slide` does, but with at most four casts, and
/// spending nothing on pushing the body out.
fn cast_along(at: Vec3, step: Vec3, cast: impl Fn(&Pose, Vector) -> Option<ShapeCastHit>) -> Vec3 {
    let (mut at, step, mut normals) = (vector(at), vector(step), [Vector::ZERO; 4]);
    let (mut velocity, mut time) = (step, 1.0);
    for count in 0..normals.len() {
        let Some(hit) = cast(&Pose::from_translation(at), velocity * time) else {
            at += velocity * time;
            break;
        };
        let normal = hit.normal1.normalize_or_zero();
        at += velocity * time * hit.time_of_impact + normal * MARGIN;
        time *= 1.0 - hit.time_of_impact;
        normals[count] = normal;

        let creases = normals[..count]
            .iter()
            .filter_map(|it| it.cross(normal).try_normalize());
        let ways =
            once(step.reject_from_normalized(normal)).chain(creases.map(|it| it * it.dot(step)));
        let mut open = ways.filter(|way| normals.iter().all(|it| it.dot(*way) > -1e-5));
        velocity = open.next().unwrap_or(Vector::ZERO);
        if (velocity * time).length_squared() < 1e-10 {
            break;
        }
    }
    Vec3::from_array(at.to_array())
}

/// Where each move ended.
struct Ends(Vec<Vec3>);

impl Ends {
    fn share_near(&self, other: &Self) -> f32 {
        let pairs = self.0.iter().zip(&other.0);
        pairs.filter(|(a, b)| a.distance(**b) < 0.01).count() as f32 / self.0.len() as f32
    }
}

/// parry's normals are approximate, and the margin takes its body another way round some edges.
impl PartialEq for Ends {
    fn eq(&self, other: &Self) -> bool {
        self.share_near(other) > 0.97
    }
}

impl fmt::Debug for Ends {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ends that sum to {}", self.0.iter().sum::<Vec3>())
    }
}
