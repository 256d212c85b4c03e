//! Keeps the root as small as the voxels allow, wherever they lie.
//!
//! Every other node is aligned to its own width, but the root only to its children's. Otherwise a
//! scene around the origin would hang from ten levels. The root's place depends on the voxels
//! alone, never on earlier edits.

use glam::IVec3;

use super::VoxelOctree;
use super::grid::{CHUNK, Span, child_corner, child_index, indices, key, width};
use super::store::{Cell, Node, Store, sole};

/// The root's children are never bricks.
pub(super) const LOWEST_ROOT: u32 = CHUNK + 1;

/// A cell that is not empty, and its lowest voxel.
pub(super) type Placed<V> = (IVec3, Cell<V>);

/// Whether new nodes go in packed blocks, or in blocks that edits can reuse.
#[derive(Clone, Copy)]
pub(super) enum Fit {
    Packed,
    Roomy,
}

impl<V: Copy + Eq> VoxelOctree<V> {
    /// The space under the root.
    #[inline(always)]
    pub(super) fn span(&self) -> Span {
        Span::cell(self.corner, self.level + 1)
    }

    /// Moves or raises the root until it holds `span`, which is about to be filled.
    #[inline]
    pub(super) fn reach(&mut self, span: Span) {
        if self.is_empty() || !self.span().encloses(span) {
            let cells = self.uproot();
            self.plant(cells, Some(span), Fit::Roomy);
        }
    }

    /// Fits the root to the voxels again after an edit.
    pub(super) fn settle(&mut self) {
        if self.is_empty() {
            self.level = LOWEST_ROOT;
            return;
        }
        while self.can_lower() {
            let mut cells = Vec::new();
            for (corner, cell) in self.uproot() {
                let node = self.store.split(cell);
                self.store
                    .dissolve(&node, corner, self.level - 1, &mut cells);
            }
            self.level -= 1;
            self.plant(cells, None, Fit::Roomy);
        }
        let has_margin = self.occupied_span().min != self.corner;
        if has_margin || self.is_one_cell() {
            let cells = self.uproot();
            self.plant(cells, None, Fit::Roomy);
        }
    }

    /// Groups `cells`, which are children at the tree's level, until one root holds them and `extra`.
    pub(super) fn plant(&mut self, mut cells: Vec<Placed<V>>, extra: Option<Span>, fit: Fit) {
        let spans = cells.iter().map(|cell| Span::cell(cell.0, self.level));
        let Some(span) = spans.chain(extra).reduce(Span::union) else {
            return;
        };
        // `extra` is about to be filled, so it is as good as uniform.
        let is_one_cell = |cells: &[Placed<V>], level| {
            span == Span::cell(span.min & -width(level + 1), level + 1)
                && (extra == Some(span) || filling(cells).is_some())
        };
        while !span.fits(self.level) || is_one_cell(&cells, self.level) {
            cells = self.store.group(cells, self.level, fit);
            self.level += 1;
        }
        self.corner = span.min & -width(self.level);
        cells.sort_by_cached_key(|cell| key(self.corner, cell.0));
        self.root = self.store.join(&cells, self.corner, self.level, fit);
    }

    fn uproot(&mut self) -> Vec<Placed<V>> {
        let mut cells = Vec::new();
        let root = std::mem::replace(&mut self.root, Node::EMPTY);
        self.store
            .dissolve(&root, self.corner, self.level, &mut cells);
        cells
    }

    fn occupied_span(&self) -> Span {
        Span::around(self.root.occupied(), self.corner, self.level)
    }

    /// Whether the root is a uniform cell of the level above.
    fn is_one_cell(&self) -> bool {
        self.store.filling(&self.root).is_some()
            && self.corner & -width(self.level + 1) == self.corner
    }

    fn can_lower(&self) -> bool {
        if self.level == LOWEST_ROOT || self.root.solid != 0 || self.root.mixed_count() > 8 {
            return false;
        }
        let spans = indices(self.root.mixed).map(|index| {
            let corner = child_corner(self.corner, self.level, index);
            let child = self.store.mixed_child(&self.root, index);
            Span::around(child.occupied(), corner, self.level - 1)
        });
        (spans.reduce(Span::union)).is_some_and(|span| span.fits(self.level - 1))
    }
}

impl<V: Copy + Eq> Store<V> {
    /// Frees a node, and adds its children to `cells`.
    fn dissolve(&mut self, node: &Node, corner: IVec3, level: u32, cells: &mut Vec<Placed<V>>) {
        let place = |index| (child_corner(corner, level, index), self.child(node, index));
        cells.extend(indices(node.occupied()).map(place));
        self.release(node, level);
    }

    /// The parents of `cells`.
    fn group(&mut self, mut cells: Vec<Placed<V>>, level: u32, fit: Fit) -> Vec<Placed<V>> {
        cells.sort_by_cached_key(|cell| key(Span::WORLD.min, cell.0));
        let parent = |cell: &Placed<V>| cell.0 & -width(level + 1);
        let families = cells.chunk_by(|a, b| parent(a) == parent(b));
        families
            .map(|family| {
                let corner = parent(&family[0]);
                match filling(family) {
                    Some(cell) => (corner, cell),
                    None => (corner, Cell::Mixed(self.join(family, corner, level, fit))),
                }
            })
            .collect()
    }

    /// The node at `corner` whose children are `cells`, given in Z order.
    fn join(&mut self, cells: &[Placed<V>], corner: IVec3, level: u32, fit: Fit) -> Node {
        let mut node = Node::EMPTY;
        let (mut children, mut values) = (Vec::new(), Vec::new());
        for &(at, cell) in cells {
            let bit = 1 << child_index(key(corner, at), level);
            match cell {
                Cell::Mixed(child) => {
                    node.mixed |= bit;
                    children.push(child);
                }
                Cell::Uniform(value) => {
                    node.solid |= bit;
                    values.extend(value);
                }
            }
        }
        (node.children, node.values) = match fit {
            Fit::Packed => (self.nodes.pack(&children), self.values.pack(&values)),
            Fit::Roomy => (self.nodes.add(&children), self.values.add(&values)),
        };
        node
    }
}

/// The cell that a full set of equal, solid siblings collapses to.
fn filling<V: Copy + Eq>(siblings: &[Placed<V>]) -> Option<Cell<V>> {
    let siblings: &[Placed<V>; 64] = siblings.try_into().ok()?;
    let values = siblings.map(|(_, cell)| match cell {
        Cell::Uniform(value) => value,
        Cell::Mixed(_) => None,
    });
    sole(&values)?.map(|value| Cell::Uniform(Some(value)))
}
