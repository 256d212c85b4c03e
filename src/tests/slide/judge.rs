//! Tells whether a box overlaps a level, in `f64` and by clipping, with none of the crate's code.

use std::collections::HashMap;

use hecs_spatial::glam::{DVec3, I64Vec3, Vec3};
use scenes::polygons::{cuboid, transformed};

use super::levels::Plan;

const CELL: f64 = 2.0;

struct Piece {
    min: DVec3,
    max: DVec3,
    /// Whether it is all of the box between those corners.
    solid: bool,
    triangles: Vec<[DVec3; 3]>,
}

impl Piece {
    fn new(polygons: &[Vec<Vec3>], solid: bool) -> Self {
        let fans = polygons.iter().flat_map(|corners| {
            (2..corners.len()).map(|i| [0, i - 1, i].map(|i| corners[i].as_dvec3()))
        });
        let triangles: Vec<_> = fans.collect();
        let corners = || triangles.iter().flatten().copied();
        Self {
            min: corners().fold(DVec3::MAX, DVec3::min),
            max: corners().fold(DVec3::MIN, DVec3::max),
            solid,
            triangles,
        }
    }

    fn block(min: Vec3, max: Vec3) -> Self {
        let corner = |at: Vec3| Vec3::select(at.cmplt(Vec3::ZERO), min, max);
        Self::new(&transformed(cuboid(Vec3::ZERO, Vec3::ONE), corner), true)
    }
}

pub struct Judge {
    pieces: Vec<Piece>,
    cells: HashMap<I64Vec3, Vec<usize>>,
}

impl Judge {
    pub fn new(plan: &Plan) -> Self {
        let polygons = plan.polygons.chunks(1).map(|it| Piece::new(it, false));
        let boxes = plan.boxes.iter().map(|it| Piece::block(it.min, it.max));
        let voxels = (plan.voxels.iter()).map(|&at| Piece::block(at.as_vec3(), (at + 1).as_vec3()));
        let pieces: Vec<_> = polygons.chain(boxes).chain(voxels).collect();
        let mut cells = HashMap::<_, Vec<_>>::new();
        for (index, piece) in pieces.iter().enumerate() {
            for cell in cells_between(piece.min, piece.max) {
                cells.entry(cell).or_default().push(index);
            }
        }
        Self { pieces, cells }
    }

    pub fn overlaps(&self, center: DVec3, half: DVec3) -> bool {
        !self.is_clear(center, DVec3::ZERO, half)
    }

    /// Whether a box can take a straight step.
    pub fn is_clear(&self, from: DVec3, step: DVec3, half: DVec3) -> bool {
        // The space that it sweeps lies between six pairs of planes.
        let across = DVec3::AXES.map(|axis| axis.cross(step));
        let normals = (DVec3::AXES.into_iter().chain(across)).filter(|&it| it != DVec3::ZERO);
        let slabs: Vec<_> = normals
            .map(|it| (it, it.abs().dot(half) + it.dot(step).abs() / 2.0))
            .collect();
        let (middle, reach) = (from + step / 2.0, half + step.abs() / 2.0);
        let near =
            cells_between(middle - reach, middle + reach).filter_map(|cell| self.cells.get(&cell));
        !near.flatten().any(|&index| {
            let Piece {
                min,
                max,
                solid,
                triangles,
            } = &self.pieces[index];
            let meets = |center: DVec3, half| {
                min.cmplt(center + half).all() && max.cmpgt(center - half).all()
            };
            let cuts =
                |corners: &[DVec3; 3]| survives_clipping(corners.map(|at| at - middle), &slabs);
            meets(middle, reach) && ((*solid && meets(from, half)) || triangles.iter().any(cuts))
        })
    }
}

/// At least the gap between two `f32`s at this place, on each axis.
pub fn rounding(at: Vec3) -> DVec3 {
    at.abs().as_dvec3() * f64::from(f32::EPSILON)
}

fn cells_between(min: DVec3, max: DVec3) -> impl Iterator<Item = I64Vec3> {
    let [min, max] = [min, max].map(|at| (at / CELL).floor().as_i64vec3());
    (min.x..=max.x).flat_map(move |x| {
        (min.y..=max.y).flat_map(move |y| (min.z..=max.z).map(move |z| I64Vec3::new(x, y, z)))
    })
}

/// Whether any of a triangle lies in all the slabs, each a normal and a reach from the origin.
fn survives_clipping(triangle: [DVec3; 3], slabs: &[(DVec3, f64)]) -> bool {
    let (mut corners, mut count) = ([DVec3::ZERO; 18], 3);
    corners[..3].copy_from_slice(&triangle);
    for (normal, reach) in slabs
        .iter()
        .flat_map(|&(it, reach)| [(it, reach), (-it, reach)])
    {
        let (whole, len) = (corners, std::mem::take(&mut count));
        for i in 0..len {
            let (a, b) = (whole[i], whole[(i + 1) % len]);
            let [inside_a, inside_b] = [a, b].map(|at| reach - at.dot(normal));
            let cut = (inside_a > 0.0) != (inside_b > 0.0);
            let cut = cut.then(|| a.lerp(b, inside_a / (inside_a - inside_b)));
            for corner in (inside_a > 0.0).then_some(a).into_iter().chain(cut) {
                corners[count] = corner;
                count += 1;
            }
        }
    }
    count > 0
}
