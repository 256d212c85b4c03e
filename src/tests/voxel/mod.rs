//! The voxel octree against a dense grid.

mod copies;
mod edits;
mod rays;
#[cfg(feature = "vox")]
mod vox;

use fastrand::Rng;
use hecs_spatial::Aabb;
use hecs_spatial::glam::{IVec3, Vec3, ivec3};
use hecs_spatial::voxel::{MAX_COORDINATE, MIN_COORDINATE, VoxelOctree};

type Tree = VoxelOctree<u8>;

const LOWEST: IVec3 = IVec3::splat(MIN_COORDINATE);
const HIGHEST: IVec3 = IVec3::splat(MAX_COORDINATE);

/// One generator for each case. A failing test prints its seed last.
fn seeds(default: u64) -> impl Iterator<Item = Rng> {
    crate::stress::seeds(default).map(|seed| {
        println!("seed {seed}");
        Rng::with_seed(seed)
    })
}

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

fn each_axis<T>(mut along: impl FnMut(usize) -> T) -> [T; 3] {
    [along(0), along(1), along(2)]
}

fn between(rng: &mut Rng, min: IVec3, max: IVec3) -> IVec3 {
    each_axis(|axis| rng.i32(min[axis]..=max[axis])).into()
}

fn lattice(min: IVec3, max: IVec3) -> impl Iterator<Item = IVec3> {
    let row = move |y, z| (min.x..=max.x).map(move |x| ivec3(x, y, z));
    (min.z..=max.z).flat_map(move |z| (min.y..=max.y).flat_map(move |y| row(y, z)))
}

fn voxel_box(min: IVec3, max: IVec3) -> Aabb {
    Aabb::new(min.as_vec3(), (max + 1).as_vec3())
}

fn sorted(voxels: impl IntoIterator<Item = (IVec3, u8)>) -> Vec<(IVec3, u8)> {
    let mut voxels: Vec<_> = voxels.into_iter().collect();
    voxels.sort_by_key(|(voxel, _)| (voxel.z, voxel.y, voxel.x));
    voxels
}

/// A point near the box: often on a voxel's face or one ulp from it, and sometimes absurd.
fn point_near(rng: &mut Rng, min: IVec3, max: IVec3) -> Vec3 {
    let voxel = between(rng, min - 3, max + 3).as_vec3();
    let along = |axis: usize| match rng.u8(..40) {
        0 => extreme(rng),
        1..10 => voxel[axis],
        10..12 => voxel[axis].next_up(),
        12..14 => voxel[axis].next_down(),
        14..20 => voxel[axis] + 0.5,
        _ => voxel[axis] + rng.f32(),
    };
    each_axis(along).into()
}

fn extreme(rng: &mut Rng) -> f32 {
    let any = f32::from_bits(rng.u32(..));
    let small = [0.0, 1e-45, 1e-39, f32::MIN_POSITIVE, 1e-20, 1e-7];
    let large = [1e7, 3e9, 1e18, f32::MAX, f32::INFINITY, f32::NAN];
    pick(rng, [small, large, [any; 6]].as_flattened()) * pick(rng, &[1.0, -1.0])
}

/// A tree, and a dense grid that has had the same edits.
struct Pair {
    tree: Tree,
    min: IVec3,
    max: IVec3,
    cells: Vec<Option<u8>>,
}

impl Pair {
    /// An empty box, up to `width` wide, often across the borders of large cells.
    fn new(rng: &mut Rng, width: i32) -> Self {
        let size =
            between(rng, IVec3::ONE, IVec3::splat(width)).max(IVec3::splat(rng.i32(0..width)));
        let anywhere = between(rng, LOWEST, HIGHEST);
        let aligned = anywhere & (-1 << rng.u32(..20));
        let center = pick(rng, &[IVec3::ZERO, anywhere, aligned, LOWEST, HIGHEST]);
        let min = (center - size / 2).clamp(LOWEST, HIGHEST + 1 - size);
        Self {
            tree: Tree::new(),
            min,
            max: min + size - 1,
            cells: vec![None; size.element_product() as usize],
        }
    }

    fn cell(&mut self, voxel: IVec3) -> &mut Option<u8> {
        let (at, size) = (voxel - self.min, self.max - self.min + 1);
        &mut self.cells[(at.x + size.x * (at.y + size.y * at.z)) as usize]
    }

    fn voxels(&self) -> Vec<(IVec3, u8)> {
        let cells = lattice(self.min, self.max).zip(&self.cells);
        cells
            .filter_map(|(at, value)| Some((at, (*value)?)))
            .collect()
    }

    fn edit(&mut self, rng: &mut Rng) {
        let value = pick(rng, &[None, None, Some(1), Some(1), Some(2), Some(3)]);
        let (a, b) = (
            between(rng, self.min, self.max),
            between(rng, self.min, self.max),
        );
        if rng.bool() {
            for _ in 0..rng.usize(1..40) {
                let voxel = between(rng, a.min(b), a.max(b));
                let old = match value {
                    Some(value) => self.tree.insert(voxel, value).unwrap(),
                    None => self.tree.remove(voxel),
                };
                assert_eq!(old, std::mem::replace(self.cell(voxel), value));
            }
            return;
        }
        let low_bits = pick(rng, &[0, 0, 3, 15, 63]);
        let [a, b] = [a & !low_bits, b | low_bits].map(|end| end.clamp(self.min, self.max));
        match value {
            Some(value) => self.tree.fill(a, b, value).unwrap(),
            None => self.tree.erase(a, b).unwrap(),
        }
        lattice(a.min(b), a.max(b)).for_each(|voxel| *self.cell(voxel) = value);
    }
}

/// Boxes of any size, anywhere, that are cheap to fill: each is a few cells of one level.
fn vast_box(rng: &mut Rng) -> (IVec3, IVec3) {
    let (spread, cell) = (rng.u32(..20), 1 << rng.u32(..20));
    let min = (between(rng, LOWEST, HIGHEST) >> spread) & -cell;
    let size = between(rng, IVec3::ONE, IVec3::splat(5)) * cell;
    (min, (min + size - 1).min(HIGHEST))
}
