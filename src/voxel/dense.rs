//! Copying a box of voxels into a dense slice.

use glam::IVec3;

use super::grid::{BRICK, CHUNK, Span, child_corner, has, indices, rank};
use super::store::{Cell, Node};
use super::{VoxelError, VoxelOctree};
use crate::simd::dispatch;

impl<V: Copy + Eq> VoxelOctree<V> {
    /// Copies the box between two opposite corners, both included, into `out`, as a mesher wants
    /// it: x runs fastest, then y, then z. Where there is no voxel, it writes `empty`.
    ///
    /// `out` may hold values, options of them, or anything else that a value converts into.
    ///
    /// # Errors
    /// [`VoxelError::WrongLength`], unless `out` has one element for each voxel of the box.
    pub fn copy_to_slice<D: Copy + From<V>>(
        &self,
        a: impl Into<[i32; 3]>,
        b: impl Into<[i32; 3]>,
        empty: D,
        out: &mut [D],
    ) -> Result<(), VoxelError> {
        let whole = Span::between(a.into(), b.into());
        let size = (whole.max.as_i64vec3() - whole.min.as_i64vec3() + 1).as_u64vec3();
        let voxels = size.x.saturating_mul(size.y).saturating_mul(size.z);
        if voxels != out.len() as u64 {
            let len = out.len();
            return Err(VoxelError::WrongLength { voxels, len });
        }
        out.fill(empty);
        let Some(span) = whole.intersection(self.span()) else {
            return Ok(());
        };
        let mut copier = Copier {
            tree: self,
            out,
            origin: whole.min,
            span,
            strides: [size.x as usize, (size.x * size.y) as usize],
            in_brick: [0; 64],
        };
        copier.in_brick = std::array::from_fn(|voxel| {
            copier.offset(IVec3::ZERO, child_corner(IVec3::ZERO, BRICK, voxel as u32))
        });
        copier.node(&self.root, self.corner, self.level);
        Ok(())
    }
}

struct Copier<'a, V, D> {
    tree: &'a VoxelOctree<V>,
    out: &'a mut [D],
    /// The voxel at the start of `out`.
    origin: IVec3,
    /// The part of the box that lies under the root.
    span: Span,
    /// The length of a row and of a layer.
    strides: [usize; 2],
    /// The offset of each voxel of a brick from its first.
    in_brick: [usize; 64],
}

impl<V: Copy + Eq, D: Copy + From<V>> Copier<'_, V, D> {
    /// How far apart two voxels lie in `out`. It wraps, since a brick may start outside the box.
    #[inline(always)]
    fn offset(&self, from: IVec3, to: IVec3) -> usize {
        let [x, y, z] = (to.as_i64vec3() - from.as_i64vec3()).to_array();
        let [row, layer] = self.strides.map(|stride| stride as i64);
        (x + y * row + z * layer) as usize
    }

    fn node(&mut self, node: &Node, corner: IVec3, level: u32) {
        if level == CHUNK {
            return dispatch!(self.tree.simd, _ => self.chunk(node, corner));
        }
        for index in indices(node.occupied() & self.span.touched(corner, level)) {
            let corner = child_corner(corner, level, index);
            match self.tree.store.child(node, index) {
                Cell::Mixed(child) => self.node(&child, corner, level - 1),
                Cell::Uniform(Some(value)) => self.fill(Span::cell(corner, level), value.into()),
                Cell::Uniform(None) => {}
            }
        }
    }

    fn fill(&mut self, cell: Span, value: D) {
        let Some(Span { min, max }) = cell.intersection(self.span) else {
            return;
        };
        let [row, layer] = self.strides;
        let [width, rows, layers] = (max - min + 1).to_array().map(|count| count as usize);
        let first = self.offset(self.origin, min);
        for z in 0..layers {
            for y in 0..rows {
                self.out[first + y * row + z * layer..][..width].fill(value);
            }
        }
    }

    #[inline(always)]
    fn chunk(&mut self, chunk: &Node, corner: IVec3) {
        let store = &self.tree.store;
        let (touched, covered) = (
            self.span.touched(corner, CHUNK),
            self.span.covered(corner, CHUNK),
        );
        let mut unread = &store.values.items[chunk.values.start()..];
        for index in indices(chunk.occupied()) {
            let (brick, is_solid) = (store.brick(chunk, index), has(chunk.solid, index));
            let count = if is_solid { 1 } else { brick.count_ones() };
            let values;
            (values, unread) = unread.split_at(count as usize);
            if !has(touched, index) {
                continue;
            }
            let corner = child_corner(corner, CHUNK, index);
            let first = self.offset(self.origin, corner);
            let (out, in_brick) = (&mut *self.out, &self.in_brick);
            if !has(covered, index) {
                for voxel in indices(brick & self.span.touched(corner, BRICK)) {
                    let value = values[if is_solid { 0 } else { rank(brick, voxel) }];
                    out[first.wrapping_add(in_brick[voxel as usize])] = value.into();
                }
            } else if is_solid {
                let [row, layer] = self.strides;
                for line in 0..16 {
                    out[first + line % 4 * row + line / 4 * layer..][..4].fill(values[0].into());
                }
            } else {
                let out = &mut out[first..];
                for (voxel, &value) in indices(brick).zip(values) {
                    out[in_brick[voxel as usize]] = value.into();
                }
            }
        }
    }
}
