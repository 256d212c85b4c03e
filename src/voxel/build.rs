//! The bulk build: deal the voxels into chunks, pack those in parallel, and group them.

use foldhash::HashMap;
use glam::IVec3;
use rayon::prelude::*;

use super::grid::{CHUNK_VOXELS, Span, indices, key, take_first, width};
use super::root::{Fit, LOWEST_ROOT, Placed};
use super::store::{Cell, Node, Store, sole};
use super::{VoxelError, VoxelOctree};

/// Chunks in one parallel task. A smaller scene never wakes the thread pool.
const TASK_CHUNKS: usize = 64;

/// The voxels that fell in one chunk, in the order given, each with its key in the chunk.
struct Pile<V> {
    corner: IVec3,
    voxels: Vec<(u16, V)>,
}

impl<V: Copy + Eq + Send + Sync> VoxelOctree<V> {
    /// Builds a tree from voxels in any order, in parallel. The last value given for a voxel wins.
    ///
    /// # Errors
    /// [`VoxelError::OutOfRange`].
    pub fn from_voxels<P: Into<[i32; 3]>>(
        voxels: impl IntoIterator<Item = (P, V)>,
    ) -> Result<Self, VoxelError> {
        let mut piles = deal(voxels.into_iter().map(|(at, value)| (at.into(), value)))?;
        piles.sort_by_cached_key(|pile| key(Span::WORLD.min, pile.corner));
        let parts: Vec<_> = if piles.len() <= TASK_CHUNKS {
            vec![pack(&piles)]
        } else {
            piles.par_chunks(TASK_CHUNKS).map(pack).collect()
        };
        let mut cells = Vec::with_capacity(piles.len());
        drop(piles);

        let mut tree = Self::new();
        for (part, chunks) in parts {
            let bricks = tree.store.bricks.pack(&part.bricks.items);
            let values = tree.store.values.pack(&part.values.items);
            for (corner, mut cell) in chunks {
                if let Cell::Mixed(chunk) = &mut cell {
                    chunk.children = chunk.children.moved_to(bricks);
                    chunk.values = chunk.values.moved_to(values);
                }
                tree.len += tree.store.chunk_voxels(&cell);
                cells.push((corner, cell));
            }
        }
        tree.plant(cells, None, Fit::Packed);
        tree.store.trim();
        Ok(tree)
    }
}

fn deal<V>(mut voxels: impl Iterator<Item = ([i32; 3], V)>) -> Result<Vec<Pile<V>>, VoxelError> {
    let spread: [u16; 16] = std::array::from_fn(|x| key(IVec3::ZERO, IVec3::X * x as i32) as u16);
    let mut piles: Vec<Pile<V>> = Vec::new();
    let mut numbers = HashMap::default();
    // Most input is coherent, so the last chunk is tried before the map. No corner is odd.
    let (mut last_corner, mut number) = (IVec3::ONE, 0);
    voxels.try_for_each(|(voxel, value)| {
        let corner = IVec3::from(voxel) & -width(LOWEST_ROOT);
        if corner != last_corner {
            Span::between(voxel, voxel).checked()?;
            let name = (corner - Span::WORLD.min).as_u64vec3();
            let name = name.x | name.y << 20 | name.z << 40;
            number = *numbers.entry(name).or_insert_with(|| {
                let voxels = Vec::with_capacity(16);
                piles.push(Pile { corner, voxels });
                piles.len() - 1
            });
            last_corner = corner;
        }
        let [x, y, z] = voxel.map(|along| spread[along as usize & 15]);
        piles[number].voxels.push((x | y << 1 | z << 2, value));
        Ok(())
    })?;
    Ok(piles)
}

/// Sorts each pile by scattering it into a dense chunk, which fits the first-level cache.
fn pack<V: Copy + Eq>(piles: &[Pile<V>]) -> (Store<V>, Vec<Placed<V>>) {
    let (mut store, mut dense) = (Store::new(), None);
    let pack_pile = |pile: &Pile<V>| {
        let dense = dense.get_or_insert_with(|| DenseChunk::new(pile.voxels[0].1));
        for &(key, value) in &pile.voxels {
            dense.set(key.into(), value);
        }
        (pile.corner, dense.pack(&mut store))
    };
    let chunks = piles.iter().map(pack_pile).collect();
    (store, chunks)
}

/// A chunk with room for every voxel, in Z order.
pub(super) struct DenseChunk<V> {
    occupied: u64,
    bricks: [u64; 64],
    /// Stale where a voxel is absent.
    values: Vec<V>,
}

impl<V: Copy + Eq> DenseChunk<V> {
    /// An empty chunk. `filler` is any value.
    pub fn new(filler: V) -> Self {
        Self {
            occupied: 0,
            bricks: [0; 64],
            values: vec![filler; CHUNK_VOXELS],
        }
    }

    #[inline(always)]
    pub fn set(&mut self, key: usize, value: V) {
        let key = key % CHUNK_VOXELS;
        self.values[key] = value;
        self.occupied |= 1 << (key / 64);
        self.bricks[key / 64] |= 1 << (key % 64);
    }

    /// Moves the voxels, of which there must be some, to the end of `store`.
    pub fn pack(&mut self, store: &mut Store<V>) -> Cell<V> {
        let mut chunk = Node {
            children: store.bricks.end(),
            values: store.values.end(),
            ..Node::EMPTY
        };
        for index in indices(std::mem::take(&mut self.occupied)) {
            let mut brick = std::mem::take(&mut self.bricks[index as usize]);
            let values = &self.values[index as usize * 64..][..64];
            if brick == u64::MAX && sole(values).is_some() {
                chunk.solid |= 1 << index;
                store.values.items.push(values[0]);
            } else {
                chunk.mixed |= 1 << index;
                store.bricks.items.push(brick);
                let present = (0..brick.count_ones()).map(|_| take_first(&mut brick));
                (store.values.items).extend(present.map(|voxel| values[voxel as usize]));
            }
        }
        let Some(value) = store.filling(&chunk) else {
            return Cell::Mixed(chunk);
        };
        store.values.items.truncate(chunk.values.start());
        Cell::Uniform(Some(value))
    }
}
