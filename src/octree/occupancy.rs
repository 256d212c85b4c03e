//! A bit for each small cell of space that holds the centre of a changed item.
//!
//! Changed items are few and far apart, but their leaves' bounds cover everything between them. So
//! a search for the nearest item would enter every later [part](super::parts), mostly for nothing.
//! One look at these bits lets it skip them all. They never decide a result.

use glam::{UVec3, Vec3A};

use super::node::{FANOUT, NONE, Node};
use crate::memory::{bytes, resize};
use crate::shape::Aabb;

/// A *brick* is the bits of one word: this many cells along each axis.
const SIDE: u32 = 4;
/// A brick spans about this many items of the first part.
const ITEMS_PER_BRICK: usize = 8;
/// A smaller first part gets no bricks, as its searches never wait for memory.
const FEWEST_ITEMS: usize = 1024;
/// So many of its leaves are measured, to size the cells.
const SAMPLES: usize = 31;
/// The most cells on either side of the origin. A point beyond them counts as in the last.
const FARTHEST: f32 = (1 << 22) as f32;

/// For each axis, and each set of positions along it, the cells of a brick at those positions.
static SLICES: [[u64; 1 << SIDE]; 3] = [slices(1), slices(SIDE), slices(SIDE * SIDE)];

const fn slices(stride: u32) -> [u64; 1 << SIDE] {
    let (mut table, mut entry) = ([0; 1 << SIDE], 0);
    while entry < u64::BITS << SIDE {
        let (set, cell) = (entry / u64::BITS, entry % u64::BITS);
        table[set as usize] |= ((set >> (cell / stride % SIDE) & 1) as u64) << cell;
        entry += 1;
    }
    table
}

/// The cells of two neighbouring bricks at the positions `from..=to` along an axis.
#[inline(always)]
fn slices_in(axis: usize, from: u32, to: u32) -> [u64; 2] {
    let (run, table) = ((2usize << to).wrapping_sub(1 << from), &SLICES[axis]);
    [table[run % table.len()], table[(run >> SIDE) % table.len()]]
}

/// A grid that is wound round a table, so that empty space takes no memory.
#[derive(Clone, Default)]
pub(super) struct Occupancy {
    /// That of the first part, which the grid is fitted to.
    epoch: u64,
    origin: Vec3A,
    scale: f32,
    /// How far apart neighbouring bricks are in the table, along y and z.
    strides: [u32; 2],
    /// A power of two of them, or none if every search must go on.
    bricks: Vec<u64>,
    /// No item is larger than this.
    largest: Vec3A,
    /// How many items have been added. Their bits outlive them.
    added: usize,
}

impl Occupancy {
    /// Whether it is for another first part, or has far more bits than there are `live` items.
    #[inline]
    pub fn is_stale(&self, epoch: u64, live: usize) -> bool {
        self.epoch != epoch || self.added > 2 * live + self.bricks.len() / 8
    }

    /// Empties the grid, and fits it to the items below the node `root`.
    pub fn reset(&mut self, epoch: u64, nodes: &[Node], root: u32) {
        (self.epoch, self.added, self.largest) = (epoch, 0, Vec3A::ZERO);
        self.bricks.clear();
        let len = nodes[root as usize].starts[FANOUT];
        if (len as usize) < FEWEST_ITEMS {
            return;
        }
        let mut bounds = Aabb::EMPTY;
        let mut sides: [f32; SAMPLES] = std::array::from_fn(|sample| {
            // By the golden ratio: even steps would pick the same corner of each cell.
            let share = (sample as u32 + 1).wrapping_mul(0x9e37_79b9);
            let (leaf, items) = leaf_of(
                nodes,
                root,
                ((u64::from(share) * u64::from(len)) >> 32) as u32,
            );
            bounds = bounds.union(leaf);
            brick_side(leaf, items)
        });
        let side = *sides.select_nth_unstable_by(SAMPLES / 2, f32::total_cmp).1;
        (self.origin, self.scale) = (bounds.center().into(), SIDE as f32 / side);
        let rows = (bounds.size() / side + 1.0).as_uvec3() | 1;
        self.strides = [rows.x, rows.x.wrapping_mul(rows.y)];
        if self.scale.is_normal() && self.origin.is_finite() {
            let bricks = (len as usize / ITEMS_PER_BRICK).next_power_of_two();
            resize(&mut self.bricks, bricks, || 0);
        }
    }

    /// Adds items, each given as its centre and its size.
    #[inline]
    pub fn add(&mut self, items: impl Iterator<Item = (Vec3A, Vec3A)>) {
        let Some(last) = self.bricks.len().checked_sub(1) else {
            return;
        };
        for (center, size) in items {
            let cell = self.cell(center);
            let brick = self.offsets(cell).into_iter().sum::<u64>() as usize & last;
            self.bricks[brick] |= 1 << (cell % SIDE).dot(UVec3::new(1, SIDE, SIDE * SIDE));
            (self.added, self.largest) = (self.added + 1, self.largest.max(size));
        }
    }

    /// False only if no item touches `bounds`.
    #[inline(always)]
    pub fn may_touch(&self, bounds: Aabb) -> bool {
        // Rather more than half, for rounding.
        let padding = self.largest * 0.51 + f32::MIN_POSITIVE;
        let low = self.cell(Vec3A::from(bounds.min) - padding);
        let high = self.cell(Vec3A::from(bounds.max) + padding);
        let (from, to) = (low % SIDE, high.wrapping_sub(low / SIDE * SIDE));
        // It looks at two bricks along each axis. A larger box is likely to hold something.
        if self.bricks.is_empty() || to.x | to.y | to.z >= 2 * SIDE {
            return true;
        }
        let (x, y, z) = (
            slices_in(0, from.x, to.x),
            slices_in(1, from.y, to.y),
            slices_in(2, from.z, to.z),
        );
        let ([x0, y0, z0], [x1, y1, z1]) = (self.offsets(low), self.offsets(high));
        let brick = |at: u64| self.bricks[at as usize & (self.bricks.len() - 1)];
        let row = |at: u64| brick(at + x0) & x[0] | brick(at + x1) & x[1];
        let layer = |at: u64| row(at + y0) & y[0] | row(at + y1) & y[1];
        layer(z0) & z[0] | layer(z1) & z[1] != 0
    }

    /// Cells are monotone on each axis, as keys are.
    #[inline(always)]
    fn cell(&self, point: Vec3A) -> UVec3 {
        let farthest = Vec3A::splat(FARTHEST);
        let cell = ((point - self.origin) * self.scale)
            .max(-farthest)
            .min(farthest);
        // Floats of this size are whole numbers, and their bits count up with them.
        let [x, y, z] = (cell + 3.0 * FARTHEST).to_array();
        UVec3::new(x.to_bits(), y.to_bits(), z.to_bits())
    }

    /// What each axis adds to the number of a cell's brick.
    #[inline(always)]
    fn offsets(&self, cell: UVec3) -> [u64; 3] {
        let [y, z] = self.strides;
        let [x, y, z] = (cell / SIDE).wrapping_mul(UVec3::new(1, y, z)).to_array();
        [x.into(), y.into(), z.into()]
    }

    pub fn heap_size(&self) -> usize {
        bytes(&self.bricks)
    }
}

/// The bounds of the leaf that holds a slot, and its number of slots.
fn leaf_of(nodes: &[Node], mut index: u32, slot: u32) -> (Aabb, usize) {
    loop {
        let node = &nodes[index as usize];
        let lane = node.starts[1..].partition_point(|&end| end <= slot);
        index = node.children[lane];
        if index == NONE {
            return (node.bounds(lane), node.slots(lane).len());
        }
    }
}

/// The side of a cube that holds a brick's share of a leaf's items, be they in a line, on a plane
/// or in a volume.
fn brick_side(leaf: Aabb, items: usize) -> f32 {
    let mut sides = leaf.size().as_dvec3().to_array();
    sides.sort_unstable_by(f64::total_cmp);
    let [thickness, width, length] = sides;
    // Bounds are tighter than the space that their items stand for.
    let line = 1.3 * length * ITEMS_PER_BRICK as f64 / items as f64;
    (line.max((line * width).sqrt())).max((line * width * thickness).cbrt()) as f32
}
