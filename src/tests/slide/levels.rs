//! Levels to walk in.

use std::f32::consts::TAU;

use fastrand::Rng;
use hecs_spatial::bsp::BspTree;
use hecs_spatial::glam::{IVec3, Quat, Vec3, ivec3, vec3};
use hecs_spatial::voxel::VoxelOctree;
use hecs_spatial::{Aabb, Item, Octree, Ray, Slide, slide};
use scenes::polygons::{Polygons, build, cuboid, globe, point, rotation, transformed};

use super::HALF;

/// A level as plain lists.
#[derive(Clone, Default)]
pub struct Plan {
    pub polygons: Polygons,
    pub boxes: Vec<Aabb>,
    pub voxels: Vec<IVec3>,
    /// Places near which walkers start.
    pub starts: Vec<Vec3>,
}

pub struct Level {
    pub mesh: BspTree<usize>,
    pub boxes: Octree<usize>,
    pub voxels: VoxelOctree<()>,
}

impl Plan {
    pub fn mesh(polygons: Polygons) -> Self {
        Self {
            polygons,
            ..Self::default()
        }
    }

    /// The same unit cubes as boxes, as voxels, and as polygons.
    pub fn cubes(cubes: impl IntoIterator<Item = IVec3>) -> [Self; 3] {
        let [mut boxes, mut voxels, mut mesh] = <[Self; 3]>::default();
        for cube in cubes {
            let min = cube.as_vec3();
            boxes.boxes.push(Aabb::new(min, min + 1.0));
            voxels.voxels.push(cube);
            mesh.polygons.extend(cuboid(min + 0.5, Vec3::splat(0.5)));
        }
        [boxes, voxels, mesh]
    }

    fn starting(self, starts: impl IntoIterator<Item = Vec3>) -> Self {
        let starts = starts.into_iter().collect();
        Self { starts, ..self }
    }

    /// Only polygons can be turned.
    pub fn turned(mut self, turn: Quat) -> Self {
        self.polygons = transformed(self.polygons, |at| turn * at);
        self.starts.iter_mut().for_each(|at| *at = turn * *at);
        self
    }

    pub fn moved(mut self, by: Vec3) -> Self {
        self.polygons = transformed(self.polygons, |at| at + by);
        (self.boxes.iter_mut()).for_each(|it| *it = Aabb::new(it.min + by, it.max + by));
        self.voxels.iter_mut().for_each(|at| *at += by.as_ivec3());
        self.starts.iter_mut().for_each(|at| *at += by);
        self
    }

    pub fn build(&self) -> Level {
        let boxes = self.boxes.iter().map(|it| Item::aabb(it.min, it.max));
        Level {
            mesh: build(&self.polygons),
            boxes: boxes.enumerate().collect(),
            voxels: VoxelOctree::from_voxels(self.voxels.iter().map(|&at| (at, ()))).unwrap(),
        }
    }
}

impl Level {
    pub fn slide(&self, at: Vec3, half: Vec3, step: Vec3) -> Slide {
        slide((&self.mesh, &self.boxes, &self.voxels), at, half, step)
    }

    /// The distance and the normal, in a level of one kind.
    pub fn raycast(&self, ray: Ray) -> Option<(f32, Vec3)> {
        (self
            .mesh
            .raycast(ray)
            .map(|(it, distance)| (distance, it.normal())))
        .or_else(|| self.voxels.raycast(ray).map(|it| (it.distance, it.normal)))
        .or_else(|| (self.boxes.raycast(ray)).map(|(it, to)| (to, ray.normal(it.bounds()))))
    }

    /// The loop that the guide to 0.1.0 gave, and that programs have copied.
    pub fn sweep_along(&self, mut at: Vec3, half: Vec3, mut step: Vec3) -> (Vec3, Vec<Vec3>) {
        let (mut normals, asked) = (Vec::new(), (at, step));
        loop {
            let sweep = Ray::new(at, step, step.length()).sweeping(half);
            let Some((distance, normal)) = self.raycast(sweep) else {
                return (at + step, normals);
            };
            at = sweep.at(distance);
            step = (step - sweep.direction() * distance).reject_from(normal);
            normals.push(normal);
            assert!(normals.len() < 32, "no end to {asked:?}: {normals:?}");
        }
    }
}

pub fn lattice(min: IVec3, max: IVec3) -> impl Iterator<Item = IVec3> {
    (min.x..=max.x).flat_map(move |x| {
        (min.y..=max.y).flat_map(move |y| (min.z..=max.z).map(move |z| ivec3(x, y, z)))
    })
}

/// A parallelogram in `tiles` by `tiles` parts, each a quad or two triangles.
pub fn sheet(corner: Vec3, sides: [Vec3; 2], tiles: i32, triangles: bool) -> Polygons {
    let at =
        |cell: IVec3| corner + (sides[0] * cell.x as f32 + sides[1] * cell.z as f32) / tiles as f32;
    let cells = lattice(IVec3::ZERO, ivec3(tiles - 1, 0, tiles - 1));
    let quads =
        cells.map(|cell| [(0, 0), (0, 1), (1, 1), (1, 0)].map(|(x, z)| at(cell + ivec3(x, 0, z))));
    let parts = |[a, b, c, d]: [Vec3; 4]| match triangles {
        true => vec![vec![a, b, c], vec![a, c, d]],
        false => vec![vec![a, b, c, d]],
    };
    quads.flat_map(parts).collect()
}

fn any_sheet(rng: &mut Rng, corner: Vec3, sides: [Vec3; 2]) -> Polygons {
    sheet(corner, sides, rng.choice([1, 3, 16]).unwrap(), rng.bool())
}

/// The square of side 24 around the origin, at y = 0.
pub fn floor(rng: &mut Rng) -> Polygons {
    any_sheet(
        rng,
        vec3(-12.0, 0.0, -12.0),
        [Vec3::X * 24.0, Vec3::Z * 24.0],
    )
}

/// A wide sheet through `shift`, whose up is `turn * Vec3::Y`.
pub fn slope(rng: &mut Rng, turn: Quat, shift: Vec3) -> Level {
    let (sides, tiles) = (
        [Vec3::X * 160.0, Vec3::Z * 160.0],
        rng.choice([1, 20]).unwrap(),
    );
    let polygons = sheet(vec3(-80.0, 0.0, -80.0), sides, tiles, rng.bool());
    Plan::mesh(polygons).turned(turn).moved(shift).build()
}

pub fn yaw(rng: &mut Rng) -> Quat {
    Quat::from_rotation_y(rng.f32() * TAU)
}

/// Two walls along `turn * Vec3::X`, exactly as far apart as the body is wide, and a floor.
pub fn corridor(rng: &mut Rng, turn: Quat) -> Plan {
    let reach = (turn * Vec3::Z).abs().dot(HALF);
    let mut polygons = floor(rng);
    for z in [-reach, reach] {
        polygons.extend(any_sheet(
            rng,
            vec3(-12.0, 0.0, z),
            [Vec3::X * 24.0, Vec3::Y * 4.0],
        ));
    }
    Plan::mesh(polygons).starting([Vec3::Y]).turned(turn)
}

/// Makes a level around the origin.
pub type Kind = fn(&mut Rng) -> Plan;

pub const KINDS: [(&str, Kind); 10] = [
    ("tiles", tiles),
    ("caves", caves),
    ("ramps", ramps),
    ("walls", walls),
    ("corners", corners),
    ("creases", creases),
    ("pits", pits),
    ("gaps", gaps),
    ("clutter", clutter),
    ("mixed", mixed),
];

/// A floor of cubes, with pillars and gaps between them.
fn tiles(rng: &mut Rng) -> Plan {
    let cubes =
        lattice(ivec3(-7, -1, -7), ivec3(6, 0, 6)).filter(|at| at.y < 0 || rng.u8(..8) == 0);
    let plans = Plan::cubes(cubes);
    rng.choice(plans).unwrap().starting([Vec3::Y * 2.0])
}

fn caves(rng: &mut Rng) -> Plan {
    let hollows: Vec<_> = (0..14).map(|_| point(rng) * vec3(7.0, 3.0, 7.0)).collect();
    let is_rock = |at: &IVec3| hollows.iter().all(|it| it.distance(at.as_vec3()) > 3.2);
    let voxels = lattice(ivec3(-11, -7, -11), ivec3(11, 7, 11))
        .filter(is_rock)
        .collect();
    Plan {
        voxels,
        ..Plan::default()
    }
    .starting(hollows)
}

fn ramps(rng: &mut Rng) -> Plan {
    let slope = Quat::from_rotation_z(rng.f32().powi(2) * 1.55) * Vec3::X;
    let mut polygons = floor(rng);
    polygons.extend(any_sheet(
        rng,
        Vec3::Z * -12.0,
        [slope * 8.0, Vec3::Z * 24.0],
    ));
    let top = slope * 8.0 - Vec3::Z * 12.0;
    polygons.extend(any_sheet(rng, top, [Vec3::X * 8.0, Vec3::Z * 24.0]));
    let starts = [Vec3::Y, slope * 4.0 + Vec3::Y, slope * 8.0 + Vec3::Y];
    Plan::mesh(polygons).starting(starts).turned(yaw(rng))
}

/// Upright and leaning, at any angle to each other.
fn walls(rng: &mut Rng) -> Plan {
    let mut polygons = floor(rng);
    for _ in 0..6 {
        let (corner, along) = (point(rng).with_y(0.0) * 6.0, yaw(rng) * Vec3::X * 12.0);
        let up = Vec3::Y * 4.0 + point(rng) * f32::from(rng.u8(..2) * 3);
        polygons.extend(any_sheet(rng, corner - along / 2.0, [along, up]));
    }
    Plan::mesh(polygons).starting([Vec3::Y])
}

/// Two faces that meet along the y axis, at 2° to 90°, and a place just inside their mouth.
fn wedge(rng: &mut Rng) -> Plan {
    let angle = (1.0 + rng.f32().powi(2) * 44.0).to_radians();
    let depth = 1.1 / angle.sin();
    let mut side = |angle| {
        let out = Quat::from_rotation_y(angle) * Vec3::X * (depth + 6.0);
        any_sheet(rng, Vec3::Y * -8.0, [out, Vec3::Y * 16.0])
    };
    let plan = Plan::mesh([side(angle), side(-angle)].concat());
    plan.moved(Vec3::X * -depth * 0.6)
        .starting([Vec3::X * depth * 0.4 + Vec3::Y])
}

fn corners(rng: &mut Rng) -> Plan {
    let mut plan = wedge(rng);
    plan.polygons.extend(transformed(floor(rng), |at| at * 3.0));
    plan.turned(yaw(rng))
}

fn creases(rng: &mut Rng) -> Plan {
    let tilt = rng.f32() * f32::from(rng.u8(..2)) * 0.5;
    wedge(rng).turned(yaw(rng) * Quat::from_rotation_z(TAU / 4.0 + tilt))
}

/// A funnel of three to eight faces, or the inside of a ball.
fn pits(rng: &mut Rng) -> Plan {
    let (sides, height) = (rng.u8(3..9), 0.5 + rng.f32() * 20.0);
    let rim = |i: u8| {
        Quat::from_rotation_y(TAU * f32::from(i % sides) / f32::from(sides))
            * vec3(7.0, height, 0.0)
    };
    let polygons = match rng.u8(..3) {
        0 => transformed(globe(rng.usize(3..24)), |at| (at + Vec3::Y) * 5.0),
        _ => (0..sides)
            .map(|i| vec![Vec3::ZERO, rim(i), rim(i + 1)])
            .collect(),
    };
    Plan::mesh(polygons)
        .starting([Vec3::Y * (height * 0.3 + 2.0)])
        .turned(yaw(rng))
}

/// A corridor or a tunnel with no room to spare.
fn gaps(rng: &mut Rng) -> Plan {
    if rng.bool() {
        let turn = yaw(rng);
        return corridor(rng, turn);
    }
    let sides = [
        ivec3(0, -1, 0),
        ivec3(0, 0, -1),
        ivec3(0, 0, 1),
        ivec3(0, 1, 0),
    ];
    let cells = (-9..9).flat_map(|x| sides.map(|side| side + IVec3::X * x));
    let boxes = cells.map(|cell| {
        let center = cell.as_vec3() * HALF * 2.0;
        Aabb::new(center - HALF, center + HALF)
    });
    Plan {
        boxes: boxes.collect(),
        ..Plan::default()
    }
    .starting([Vec3::ZERO])
}

/// Crates at any angle, through each other and the floor.
fn clutter(rng: &mut Rng) -> Plan {
    let mut polygons = floor(rng);
    for _ in 0..25 {
        let (center, turn) = (point(rng) * vec3(7.0, 2.0, 7.0), rotation(rng));
        let block = cuboid(Vec3::ZERO, point(rng).abs() + 0.05);
        polygons.extend(transformed(block, |at| center + turn * at));
    }
    Plan::mesh(polygons).starting([Vec3::Y * 3.0])
}

/// Voxel ground that goes on as a floor of boxes, with crates of both other kinds on it.
fn mixed(rng: &mut Rng) -> Plan {
    let mut plan = clutter(rng);
    plan.polygons
        .retain(|corners| corners.iter().any(|at| at.y != 0.0));
    plan.voxels = lattice(ivec3(-9, -1, -9), ivec3(-1, -1, 9)).collect();
    for cell in lattice(ivec3(0, 0, -9), ivec3(9, 0, 9)) {
        // Their tops differ by rounding.
        let (center, half) = (cell.as_vec3() + 0.5, vec3(0.5, 0.1 + rng.f32(), 0.5));
        let center = center.with_y(if rng.u8(..12) == 0 {
            rng.f32()
        } else {
            -half.y
        });
        plan.boxes.push(Aabb::new(center - half, center + half));
    }
    plan
}
