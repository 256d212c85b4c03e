//! Trees as lists of cubes, and boxes as dense slices.

use hecs_spatial::glam::{BVec3, Vec2, vec2};
use hecs_spatial::voxel::VoxelError;
use scenes::voxels::Camera;

use super::*;

fn edited(rng: &mut Rng) -> Pair {
    let width = pick(rng, &[6, 20, 40, 70]);
    let mut pair = Pair::new(rng, width);
    (0..rng.usize(1..12)).for_each(|_| pair.edit(rng));
    pair
}

fn assert_same(a: &Tree, b: &Tree) {
    assert_eq!((a.len(), a.node_count()), (b.len(), b.node_count()));
    assert!(a.cubes().eq(b.cubes()));
}

#[test]
fn cubes_hold_each_voxel_once_and_build_the_same_tree() {
    for mut rng in seeds(100) {
        let pair = edited(&mut rng);
        let mut cubes: Vec<_> = pair.tree.cubes().collect();
        let voxels = cubes.iter().flat_map(|&(corner, side, value)| {
            assert!(side.is_power_of_two() && corner % side as i32 == IVec3::ZERO);
            lattice(corner, corner + side as i32 - 1).map(move |voxel| (voxel, value))
        });
        assert_eq!(sorted(voxels), pair.voxels());

        assert_same(&Tree::from_cubes(pair.tree.cubes()).unwrap(), &pair.tree);
        rng.shuffle(&mut cubes);
        assert_same(&Tree::from_cubes(cubes).unwrap(), &pair.tree);
    }
}

#[test]
fn any_cubes_build_what_filling_them_in_turn_does() {
    for mut rng in seeds(200) {
        let Pair { min, max, .. } = Pair::new(&mut rng, 40);
        let (mut cubes, mut filled) = (Vec::new(), Tree::new());
        for _ in 0..rng.usize(..30) {
            let side = pick(&mut rng, &[0, 1, 1, 1, 2, 3, 4, 5, 8, 15, 16, 17, 64]);
            let corner = between(&mut rng, min, max) & pick(&mut rng, &[-1, -4, -16]);
            let (corner, value) = (corner.min(HIGHEST + 1 - side), rng.u8(..3));
            cubes.push((corner, side as u32, value));
            if side > 0 {
                filled.fill(corner, corner + side - 1, value).unwrap();
            }
        }
        assert_same(&Tree::from_cubes(cubes).unwrap(), &filled);
    }
}

#[test]
fn a_uniform_region_comes_whole() {
    let mut tree = Tree::new();
    tree.fill([-512, -64, -512], [511, -1, 511], 1).unwrap();
    assert!(tree.cubes().map(|cube| cube.1).eq([64; 256]));
    for side in (0..20).map(|power| 1 << power) {
        let cube = (IVec3::splat(-side), side as u32, 2);
        assert!(Tree::from_cubes([cube]).unwrap().cubes().eq([cube]));
    }
    tree.fill(LOWEST, HIGHEST, 3).unwrap();
    assert_same(&Tree::from_cubes(tree.cubes()).unwrap(), &tree);
}

#[test]
fn a_cube_past_a_limit_is_refused() {
    let error = |corner: IVec3, side| Tree::from_cubes([(corner, side, 1)]).unwrap_err();
    assert_eq!(error(HIGHEST, 2), VoxelError::OutOfRange(HIGHEST + 1));
    assert_eq!(error(IVec3::MIN, 1), VoxelError::OutOfRange(IVec3::MIN));
    assert_eq!(error(IVec3::ONE, !0), VoxelError::OutOfRange(IVec3::MAX));
    let unaligned = error(IVec3::ONE, 100_000);
    assert!(matches!(unaligned, VoxelError::TooMuchSurface(_)));
}

#[test]
fn a_copied_box_holds_what_get_finds() {
    for mut rng in seeds(100) {
        let Pair { tree, min, max, .. } = edited(&mut rng);
        let [a, b] = [(); 2].map(|()| between(&mut rng, min - 5, max + 5));
        let aligned = a & -16;
        for (a, b) in [(a, b), (aligned, aligned + 31), (min - 1, max + 1)] {
            let expected: Vec<_> = lattice(a.min(b), a.max(b)).map(|at| tree.get(at)).collect();
            let mut options = vec![Some(99); expected.len()];
            tree.copy_to_slice(a, b, None, &mut options).unwrap();
            assert_eq!(options, expected);
            let mut values = vec![99_u8; expected.len()];
            tree.copy_to_slice(a, b, 0, &mut values).unwrap();
            let expected = expected.iter().map(|value| value.unwrap_or(0));
            assert!(values.into_iter().eq(expected));
        }
    }
}

#[test]
fn a_slice_must_fit_its_box() {
    let (tree, mut out) = (Tree::from_voxels([([0; 3], 1)]).unwrap(), [9_u8; 8]);
    for (corner, voxels) in [(IVec3::splat(2), 27), (IVec3::MIN, u64::MAX)] {
        let error = VoxelError::WrongLength { voxels, len: 8 };
        assert_eq!(tree.copy_to_slice([0; 3], corner, 0, &mut out), Err(error));
    }
    assert_eq!(out, [9; 8]);
    (tree.copy_to_slice(IVec3::MAX - 1, IVec3::MAX, 0, &mut out)).unwrap();
    assert_eq!(out, [0; 8]);
}

#[test]
fn the_examples_camera_shows_the_whole_model() {
    let size = vec2(960.0, 600.0);
    for mut rng in seeds(200) {
        let bounds = voxel_box(IVec3::ZERO, between(&mut rng, IVec3::ZERO, [99; 3].into()));
        let mut camera = Camera::framing(bounds);
        camera.angles = vec2(rng.f32() * 6.0, rng.f32() * 3.0 - 1.5);
        let (eye, direction) = camera.view(size);
        let edges = [Vec2::ZERO, size.with_y(0.0), size, size.with_x(0.0)].map(direction);
        let upper = BVec3::new(rng.bool(), rng.bool(), rng.bool());
        let corner = Vec3::select(upper, bounds.max, bounds.min) - eye;
        assert!((0..4).all(|i| edges[i].cross(edges[(i + 1) % 4]).dot(corner) >= 0.0));
    }
}
