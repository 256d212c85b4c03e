//! Edits. Each one paints a box with a value or with emptiness.

use glam::IVec3;

use super::grid::{BRICK, CHUNK, LEVELS, Span, child_corner, child_index, has, indices, key, rank};
use super::store::{Cell, Node, Store, set_slot, sole};
use super::{MAX_CUT_CELLS, VoxelError, VoxelOctree};

impl<V: Copy + Eq> VoxelOctree<V> {
    /// Sets one voxel, and returns the value that it had.
    ///
    /// # Errors
    /// [`VoxelError::OutOfRange`].
    pub fn insert(
        &mut self,
        voxel: impl Into<[i32; 3]>,
        value: V,
    ) -> Result<Option<V>, VoxelError> {
        let voxel = voxel.into();
        let span = Span::between(voxel, voxel).checked()?;
        let old = self.get(voxel);
        if old != Some(value) {
            self.reach(span);
            self.paint(span, Some(value));
        }
        Ok(old)
    }

    /// Empties one voxel, and returns the value that it had.
    pub fn remove(&mut self, voxel: impl Into<[i32; 3]>) -> Option<V> {
        let voxel = voxel.into();
        let old = self.get(voxel)?;
        self.paint(Span::between(voxel, voxel), None);
        Some(old)
    }

    /// Sets every voxel of the box between two opposite corners, both included.
    ///
    /// The cost follows the cells that the box's faces cut through, and not its volume.
    ///
    /// # Errors
    /// [`VoxelError::OutOfRange`] or [`VoxelError::TooMuchSurface`]. The tree is then unchanged.
    pub fn fill(
        &mut self,
        a: impl Into<[i32; 3]>,
        b: impl Into<[i32; 3]>,
        value: V,
    ) -> Result<(), VoxelError> {
        let span = Span::between(a.into(), b.into()).checked()?;
        allow_cuts(span.cut_cells(LEVELS as u32 - 1))?;
        self.reach(span);
        self.paint(span, Some(value));
        Ok(())
    }

    /// Empties the box between two opposite corners, both included. They may be out of range.
    ///
    /// # Errors
    /// [`VoxelError::TooMuchSurface`], for which only cuts through solid regions count. The tree
    /// is then unchanged.
    pub fn erase(
        &mut self,
        a: impl Into<[i32; 3]>,
        b: impl Into<[i32; 3]>,
    ) -> Result<(), VoxelError> {
        let Some(span) = Span::between(a.into(), b.into()).intersection(self.span()) else {
            return Ok(());
        };
        if span.cut_cells(self.level) > MAX_CUT_CELLS {
            allow_cuts(self.solid_cuts(span, &self.root, self.corner, self.level))?;
        }
        self.paint(span, None);
        Ok(())
    }

    /// How many cells the faces of `span` cut through in the solid regions under `node`.
    fn solid_cuts(&self, span: Span, node: &Node, corner: IVec3, level: u32) -> u64 {
        let cut = span.touched(corner, level) & !span.covered(corner, level);
        let cuts = |index| {
            let corner = child_corner(corner, level, index);
            if has(node.solid, index) {
                let part = span.intersection(Span::cell(corner, level));
                part.map_or(0, |part| part.cut_cells(level))
            } else if level > CHUNK {
                self.solid_cuts(span, self.store.mixed_child(node, index), corner, level - 1)
            } else {
                0
            }
        };
        indices(cut & node.occupied()).map(cuts).sum()
    }

    /// Puts a chunk, which is already in the store, into an empty space.
    pub(super) fn add_chunk(&mut self, span: Span, chunk: Cell<V>) {
        self.reach(span);
        self.len += self.store.chunk_voxels(&chunk);
        let key = key(self.corner, span.min);
        (self.store).graft(&mut self.root, self.level, key, chunk);
        self.settle();
    }

    fn paint(&mut self, span: Span, value: Option<V>) {
        let mut painter = Painter {
            store: &mut self.store,
            len: &mut self.len,
            span,
            value,
            reshaped: BRICK,
        };
        painter.node(&mut self.root, self.corner, self.level);
        if painter.reshaped + 1 >= self.level {
            self.settle();
        }
    }
}

impl<V: Copy + Eq> Store<V> {
    /// Makes `chunk` the cell that `key` leads to from `node`.
    fn graft(&mut self, node: &mut Node, level: u32, key: u64, mut chunk: Cell<V>) {
        let index = child_index(key, level);
        if level > CHUNK + 1 {
            let mut child = self.split(self.child(node, index));
            self.graft(&mut child, level - 1, key, chunk);
            chunk = self.collapse(child);
        }
        self.set_child(node, index, chunk);
    }
}

fn allow_cuts(cells: u64) -> Result<(), VoxelError> {
    if cells > MAX_CUT_CELLS {
        return Err(VoxelError::TooMuchSurface(cells));
    }
    Ok(())
}

struct Painter<'a, V> {
    store: &'a mut Store<V>,
    len: &'a mut u64,
    span: Span,
    value: Option<V>,
    /// The highest level above the chunks at which a node's masks have changed.
    reshaped: u32,
}

impl<V: Copy + Eq> Painter<'_, V> {
    fn node(&mut self, node: &mut Node, corner: IVec3, level: u32) {
        let mut touched = self.span.touched(corner, level);
        if self.value.is_none() {
            touched &= node.occupied();
        }
        if level == CHUNK {
            for index in indices(touched) {
                let brush = self.span.touched(child_corner(corner, level, index), BRICK);
                self.brick(node, index, brush);
            }
            return;
        }
        let (masks, painted) = ((node.mixed, node.solid), Cell::Uniform(self.value));
        for index in indices(touched) {
            let old = self.store.child(node, index);
            if old == painted {
                continue;
            }
            let corner = child_corner(corner, level, index);
            let new = if self.span.encloses(Span::cell(corner, level)) {
                let volume = |value: Option<V>| u64::from(value.is_some()) << (6 * level);
                *self.len -= match old {
                    Cell::Mixed(child) => self.store.release_all(&child, level - 1),
                    Cell::Uniform(value) => volume(value),
                };
                *self.len += volume(self.value);
                painted
            } else {
                let mut child = self.store.split(old);
                self.node(&mut child, corner, level - 1);
                self.store.collapse(child)
            };
            self.store.set_child(node, index, new);
        }
        if masks != (node.mixed, node.solid) {
            self.reshaped = self.reshaped.max(level);
        }
    }

    /// Paints the voxels in `brush` of child `index` of a chunk.
    fn brick(&mut self, chunk: &mut Node, index: u32, brush: u64) {
        let store = &mut *self.store;
        let (old, was_solid) = (store.brick(chunk, index), has(chunk.solid, index));
        let new = match self.value {
            Some(_) => old | brush,
            None => old & !brush,
        };
        *self.len = *self.len + u64::from(new.count_ones()) - u64::from(old.count_ones());

        // Only the values from the brush's first voxel to its last are rewritten, unless the
        // brick is splitting or may collapse.
        let (first, window) = if was_solid || new == u64::MAX {
            (0, u64::MAX)
        } else {
            let first = brush.trailing_zeros();
            (first, u64::MAX << first & u64::MAX >> brush.leading_zeros())
        };
        let before = store.values_before(chunk, index);
        let old_value = |voxel| {
            let at = if was_solid { 0 } else { rank(old, voxel) };
            store.values.items[chunk.values.start() + before + at]
        };
        let mut values = [self.value.unwrap_or_else(|| old_value(0)); 64];
        for voxel in indices(new & window & !brush) {
            values[rank(new & window, voxel)] = old_value(voxel);
        }
        let is_solid = new == u64::MAX && sole(&values).is_some();

        let stored = |solid, mask: u64| if solid { 1 } else { mask.count_ones() as usize };
        let start = before + rank(old, first);
        let replaced = start..start + stored(was_solid, old & window);
        let values = &values[..stored(is_solid, new & window)];
        let len = store.value_count(chunk, CHUNK);
        store
            .values
            .splice(&mut chunk.values, len, replaced, values);
        chunk.solid ^= u64::from(was_solid != is_solid) << index;
        let brick = (new != 0 && !is_solid).then_some(new);
        set_slot(
            &mut store.bricks,
            &mut chunk.children,
            &mut chunk.mixed,
            index,
            brick,
        );
    }
}
