//! Building, editing, reading back, and memory.

use hecs_spatial::Region;
use hecs_spatial::voxel::{MAX_CUT_CELLS, VoxelError};

use super::*;

#[test]
fn random_edits_match_a_dense_grid() {
    for mut rng in seeds(150) {
        let width = pick(&mut rng, &[6, 6, 20, 20, 20, 40, 40, 80]);
        let mut pair = Pair::new(&mut rng, width);
        for _ in 0..3 {
            (0..rng.usize(1..12)).for_each(|_| pair.edit(&mut rng));
            if rng.u8(..4) == 0 {
                pair.tree.shrink_to_fit();
            }
            let voxels = pair.voxels();
            check_queries(&mut rng, &mut pair, &voxels);

            // History leaves no trace: a new build has the same nodes in the same order.
            let built = Tree::from_voxels(voxels).unwrap();
            assert!(built.iter().eq(&pair.tree));
            assert_eq!(built.len(), pair.tree.len());
            assert_eq!(built.node_count(), pair.tree.node_count());
            if rng.bool() {
                pair.tree = built;
            }
        }
    }
}

fn check_queries(rng: &mut Rng, pair: &mut Pair, voxels: &[(IVec3, u8)]) {
    let positions = || voxels.iter().map(|voxel| voxel.0);
    assert_eq!(pair.tree.len(), voxels.len() as u64);
    assert_eq!(sorted(&pair.tree), voxels);
    let corners = positions()
        .reduce(IVec3::min)
        .zip(positions().reduce(IVec3::max));
    assert_eq!(
        pair.tree.bounds(),
        corners.map(|(min, max)| voxel_box(min, max))
    );
    for _ in 0..50 {
        let voxel = between(rng, pair.min, pair.max);
        assert_eq!(pair.tree.get(voxel), *pair.cell(voxel));
    }
    for _ in 0..3 {
        let [a, b] = [(); 2].map(|()| between(rng, pair.min - 5, pair.max + 5));
        let inside = voxels
            .iter()
            .filter(|v| v.0.clamp(a.min(b), a.max(b)) == v.0);
        assert!(sorted(pair.tree.within(a, b)).iter().eq(inside));

        let [a, b] = [(); 2].map(|()| point_near(rng, pair.min, pair.max));
        let bounds = Aabb::new(a, pick(rng, &[a, a + 1.0, b]));
        let expected = positions().any(|voxel| bounds.intersects(&voxel_box(voxel, voxel)));
        assert_eq!(pair.tree.touches(bounds), expected, "{bounds:?}");
    }
}

#[test]
fn vast_edits_match_a_list_of_boxes() {
    for mut rng in seeds(150) {
        let boxes: Vec<_> = (0..rng.u8(1..8))
            .map(|_| {
                (
                    vast_box(&mut rng),
                    pick(&mut rng, &[None, Some(1), Some(2)]),
                )
            })
            .collect();
        let paint = |tree: &mut Tree| {
            for &((min, max), value) in &boxes {
                match value {
                    Some(value) => tree.fill(min, max, value).unwrap(),
                    None => tree.erase(min, max).unwrap(),
                }
            }
        };
        let (mut tree, mut used) = (Tree::new(), Tree::new());
        paint(&mut tree);
        for _ in 0..200 {
            let ((min, max), _) = pick(&mut rng, &boxes);
            let ends = [min - 1, min, max, max + 1, between(&mut rng, min, max)];
            let voxel = IVec3::from(each_axis(|axis| pick(&mut rng, &ends)[axis]));
            let last = boxes
                .iter()
                .rfind(|((min, max), _)| voxel.clamp(*min, *max) == voxel);
            assert_eq!(tree.get(voxel), last.and_then(|painted| painted.1));
        }

        let (min, max) = vast_box(&mut rng);
        used.fill(min, max, 3).unwrap();
        paint(&mut used);
        used.erase(min, max).unwrap();
        paint(&mut used);
        assert_eq!(
            (used.len(), used.node_count()),
            (tree.len(), tree.node_count())
        );
        assert!(used.iter().take(100).eq(tree.iter().take(100)));
        tree.erase(IVec3::MIN, IVec3::MAX).unwrap();
        assert_eq!((tree.len(), tree.node_count()), (0, 1));
    }
}

#[test]
fn a_build_keeps_the_last_value_on_any_number_of_threads() {
    let mut rng = Rng::with_seed(1);
    let mut voxels: Vec<_> = lattice(IVec3::splat(-32), IVec3::splat(31))
        .map(|v| (v, 7))
        .collect();
    let scattered = |_| {
        (
            between(&mut rng, ivec3(0, -99, -99), IVec3::splat(99)),
            rng.u8(..),
        )
    };
    voxels.extend((0..20_000).map(scattered));
    let mut inserted = Tree::new();
    for &(voxel, value) in &voxels {
        inserted.insert(voxel, value).unwrap();
    }
    inserted.shrink_to_fit();
    for threads in [1, 2, 8] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let built = pool
            .unwrap()
            .install(|| Tree::from_voxels(voxels.clone()).unwrap());
        assert!(built.iter().eq(&inserted));
        assert_eq!(built.heap_size(), inserted.heap_size());
    }
}

#[test]
fn the_ends_of_the_range_work_and_beyond_is_an_error() {
    let ends = [(LOWEST, 1), (HIGHEST, 2)];
    let mut tree = Tree::from_voxels(ends).unwrap();
    for beyond in [
        LOWEST - IVec3::X,
        HIGHEST + IVec3::Z,
        IVec3::MIN,
        IVec3::MAX,
    ] {
        let error = VoxelError::OutOfRange(beyond);
        assert!(error.to_string().contains("-524288..=524287"));
        assert_eq!(tree.insert(beyond, 3), Err(error));
        assert_eq!(tree.fill(IVec3::ZERO, beyond, 3), Err(error));
        assert_eq!(Tree::from_voxels([ends[0], (beyond, 3)]).err(), Some(error));
        assert_eq!((tree.get(beyond), tree.remove(beyond)), (None, None));
    }
    assert!(tree.within(IVec3::MIN, IVec3::MAX).eq(ends));
    tree.fill(LOWEST, HIGHEST, 5).unwrap();
    assert_eq!((tree.len(), tree.node_count()), (1 << 60, 1));
}

#[test]
fn a_uniform_region_is_one_node_again_after_edits() {
    for corner in [0, -512, 4096] {
        let mut tree = VoxelOctree::new();
        tree.fill([corner; 3], [corner + 1023; 3], [1_u32, 2])
            .unwrap();
        assert!(size_of_val(&tree) + tree.heap_size() < 1024);
        assert_eq!((tree.len(), tree.node_count()), (1 << 30, 1));

        let inside = [corner + 77; 3];
        assert_eq!(tree.remove(inside), Some([1, 2]));
        assert_eq!(tree.insert(inside, [3, 4]), Ok(None));
        assert_eq!(tree.node_count(), 5);
        tree.insert(inside, [1, 2]).unwrap();
        tree.insert(HIGHEST, [1, 2]).unwrap();
        tree.remove(HIGHEST);
        assert_eq!((tree.len(), tree.node_count()), (1 << 30, 1));
    }
}

#[test]
fn too_much_surface_is_refused_and_changes_nothing() {
    let mut tree = Tree::from_voxels([([5, 5, 5], 1)]).unwrap();
    let (before, vast) = (tree.heap_size(), IVec3::splat(100_001));
    let error = tree.fill(-vast, vast, 2).unwrap_err();
    assert!(error.to_string().contains(&MAX_CUT_CELLS.to_string()));
    assert!(tree.iter().eq([(IVec3::splat(5), 1)]));
    assert_eq!(tree.heap_size(), before);

    // Cutting through empty space is free, and through solid space is not.
    tree.insert(LOWEST, 1).unwrap();
    tree.insert(HIGHEST, 1).unwrap();
    tree.erase(-vast, vast).unwrap();
    assert_eq!(tree.len(), 2);
    tree.fill(LOWEST, HIGHEST, 1).unwrap();
    assert!(matches!(
        tree.erase(-vast, vast),
        Err(VoxelError::TooMuchSurface(_))
    ));
    assert_eq!(tree.len(), 1 << 60);
}

#[test]
fn a_floor_of_ten_thousand_square_fills() {
    let mut floor = Tree::new();
    floor.fill([-5000, 1, -5000], [4999, 1, 4999], 7).unwrap();
    assert_eq!(floor.len(), 100_000_000);
    let column = [0, 1, 2].map(|y| floor.get([4999, y, -5000]));
    assert_eq!(column, [None, Some(7), None]);
}

#[test]
fn edits_reuse_freed_space() {
    let mut tree = Tree::new();
    let mut churn = |round: i32| {
        let (mut rng, corner) = (Rng::with_seed(1), IVec3::splat(round % 4 * 4096));
        tree.fill(corner + 1, corner + 50, 1).unwrap();
        for _ in 0..500 {
            let voxel = between(&mut rng, corner, corner + 300);
            tree.insert(voxel, rng.u8(..)).unwrap();
        }
        tree.erase(corner, corner + 300).unwrap();
        tree.heap_size()
    };
    let sizes: Vec<_> = (0..40).map(&mut churn).collect();
    assert_eq!(sizes[3], sizes[39]);
    tree.shrink_to_fit();
    assert_eq!(tree.heap_size(), 0);
}

#[test]
fn a_surface_costs_under_a_byte_a_voxel_beyond_its_values() {
    let ball = lattice(IVec3::splat(-41), IVec3::splat(41));
    let shell = ball.filter(|voxel| voxel.as_vec3().length().round() == 40.0);
    let tree = VoxelOctree::from_voxels(shell.zip(0_u32..)).unwrap();
    assert!((tree.heap_size() as u64) < tree.len() * (4 + 1));
}
