//! A tree as a list of uniform cubes, and back.

use std::iter::FusedIterator;

use glam::IVec3;

use super::build::DenseChunk;
use super::grid::{Span, child_corner, key, rank, take_first, width};
use super::iter::{Content, Voxels};
use super::root::LOWEST_ROOT;
use super::store::sole;
use super::{VoxelError, VoxelOctree};
use crate::debug::debug_by_name;

/// The uniform cubes of a [`VoxelOctree`], in Z order: each one's lowest voxel, side and value.
#[derive(Clone)]
#[must_use = "iterators are lazy"]
pub struct Cubes<'a, V>(Voxels<'a, V>);

impl<V: Copy + Eq> VoxelOctree<V> {
    /// Every solid voxel, in cubes of one value: the lowest voxel, the side and the value.
    ///
    /// A uniform region comes whole, so the list follows the size of the tree and not its volume.
    /// Cubes do not overlap. Each side is a power of two, and each corner a multiple of it.
    pub fn cubes(&self) -> Cubes<'_, V> {
        Cubes(self.iter())
    }

    /// Builds a tree from cubes: the lowest voxel, the side and the value of each.
    ///
    /// They may have any size and place, and the last value given for a voxel wins. The order of
    /// [`cubes`](Self::cubes) is the fastest.
    ///
    /// # Errors
    /// As for [`fill`](Self::fill).
    pub fn from_cubes<P: Into<[i32; 3]>>(
        cubes: impl IntoIterator<Item = (P, u32, V)>,
    ) -> Result<Self, VoxelError> {
        let (mut tree, mut draft) = (Self::new(), None::<Draft<V>>);
        for (corner, side, value) in cubes.into_iter().filter(|cube| cube.1 > 0) {
            let min = IVec3::from(corner.into());
            let max = min.saturating_add_unsigned(glam::UVec3::splat(side - 1));
            let span = Span { min, max }.checked()?;
            let draft = draft.get_or_insert_with(|| Draft::new(value));
            if !draft.span.is_some_and(|chunk| chunk.encloses(span)) {
                draft.finish(&mut tree);
                let chunk = Span::cell(min & -width(LOWEST_ROOT), LOWEST_ROOT);
                let is_part = chunk.encloses(span) && chunk != span;
                if !is_part || tree.within(chunk.min, chunk.max).next().is_some() {
                    tree.fill(min, max, value)?;
                    continue;
                }
                draft.span = Some(chunk);
            }
            draft.add(min, side, value);
        }
        if let Some(mut draft) = draft {
            draft.finish(&mut tree);
        }
        tree.shrink_to_fit();
        Ok(tree)
    }
}

/// Collects the cubes that come in a row for one empty chunk, so that it is stored only once.
struct Draft<V> {
    span: Option<Span>,
    chunk: DenseChunk<V>,
}

impl<V: Copy + Eq> Draft<V> {
    fn new(filler: V) -> Self {
        let chunk = DenseChunk::new(filler);
        Self { span: None, chunk }
    }

    #[inline]
    fn add(&mut self, corner: IVec3, side: u32, value: V) {
        let (corner, side) = (corner & (width(LOWEST_ROOT) - 1), side as i32);
        if side.count_ones() == 1 && corner & (side - 1) == IVec3::ZERO {
            // An aligned cube is one run of keys.
            let first = key(IVec3::ZERO, corner) as usize;
            (first..first + side.pow(3) as usize).for_each(|key| self.chunk.set(key, value));
            return;
        }
        for number in 0..side.pow(3) {
            let offset = IVec3::new(number, number / side, number / side / side) % side;
            (self.chunk).set(key(IVec3::ZERO, corner + offset) as usize, value);
        }
    }

    fn finish(&mut self, tree: &mut VoxelOctree<V>) {
        if let Some(span) = self.span.take() {
            let chunk = self.chunk.pack(&mut tree.store);
            tree.add_chunk(span, chunk);
        }
    }
}

impl<V: Copy + Eq> Iterator for Cubes<'_, V> {
    type Item = (IVec3, u32, V);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let walk = &mut self.0;
        loop {
            let level = walk.level;
            let visit = walk.path.get_mut(level as usize)?;
            if visit.pending == 0 {
                walk.level += 1;
                continue;
            }
            let index = take_first(&mut visit.pending);
            let corner = child_corner(visit.corner, level, index);
            // The uniform children, and the values from this one on.
            let (solid, values) = match visit.content {
                Content::Brick(mask, values) => (mask, &values[rank(mask, index)..]),
                Content::Node(node) if node.solid >> index & 1 != 0 => {
                    (node.solid, walk.store.values_from(node, level, index))
                }
                _ => {
                    walk.descend(index, corner);
                    continue;
                }
            };
            // A node spans two levels of the octree: eight equal siblings are a cube between them.
            let side = width(level);
            let is_octant = index.is_multiple_of(8)
                && (solid >> index) as u8 == u8::MAX
                && corner & (2 * side - 1) == IVec3::ZERO
                && sole(&values[..8]).is_some();
            if is_octant {
                visit.pending &= !(0xff << index);
            }
            return Some((corner, (side as u32) << u32::from(is_octant), values[0]));
        }
    }
}

impl<V: Copy + Eq> FusedIterator for Cubes<'_, V> {}

debug_by_name!(Cubes<'a, V>);
