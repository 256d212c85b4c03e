//! Part of phase 2: sets long, thin boxes apart by the axes that they are long on.
//!
//! A leaf that mixed rods along x with rods along y would be as large as both. In a class of one
//! shape, the key space can cut across the boxes more often than along them.

use glam::{Vec3, Vec3A};

use super::classes::{Class, Classes};
use super::gather::{Chunk, Edges};
use crate::octree::entry::CLASSES;
use crate::octree::key_space::cells_in;
use crate::octree::node::LEAF;
use crate::pool;
use crate::shape::Aabb;

/// A *shape* has a bit for each axis on which a box is long.
const SHAPES: usize = 8;
/// A side is long if it is this share of the class's typical longest side.
const LONG: f32 = 1.0 / 8.0;
/// A class is looked at when its boxes are this many times as long as they are apart.
const CROWDING: f32 = 4.0;
/// A shape with fewer boxes than this stays with the rest of its class.
const WORTH_A_CLASS: usize = 4 * LEAF;

/// The shape of a box, in a class whose longest sides are about `typical`.
#[inline]
pub(super) fn shape(extent: Vec3A, typical: f32) -> usize {
    extent.cmpge(Vec3A::splat(typical * LONG)).bitmask() as usize
}

/// How many boxes have each shape, and their largest extents.
type Survey = [(usize, Vec3A); SHAPES];

/// Gives the common shapes of each crowded class a class of their own. `bounds` are those of each
/// class's centres. Returns whether there are now more classes.
pub(super) fn split<K: Sync, T: Sync>(
    classes: &mut Classes,
    chunks: &[Chunk<K, T>],
    bounds: &[Aabb],
    parallel: bool,
) -> bool {
    let (before, mut after) = (classes.as_slice(), Classes::default());
    for (number, (&class, bounds)) in before.iter().zip(bounds).enumerate() {
        let cell = Vec3::splat(class.typical / CROWDING);
        if class.len < WORTH_A_CLASS || cells_in(bounds.size(), cell) >= class.len as f32 {
            after.push(class);
            continue;
        }
        let one = |chunk: &Chunk<K, T>| survey(chunk, number, class.typical);
        let found = pool::survey(parallel, chunks, one, (Survey::default(), merge));
        let mut shapes: [usize; SHAPES] = std::array::from_fn(|shape| shape);
        shapes.sort_by_key(|&shape| std::cmp::Reverse(found[shape].0));

        let mut rest = class;
        for shape in shapes {
            let (len, widths) = (found[shape].0, found[shape].1.into());
            let classes_to_come = before.len() - number + usize::from(len < rest.len);
            if len < WORTH_A_CLASS || after.as_slice().len() + classes_to_come > CLASSES {
                break;
            }
            after.push(Class {
                shapes: 1 << shape,
                len,
                widths,
                ..class
            });
            rest.len -= len;
        }
        if rest.len > 0 {
            after.push(rest);
        }
    }
    let has_more = after.as_slice().len() > before.len();
    *classes = after;
    has_more
}

fn survey<K, T>(chunk: &Chunk<K, T>, class: usize, typical: f32) -> Survey {
    let mut found = Survey::default();
    for row in chunk.rows(Edges::of_class(class)) {
        let extent = chunk.items.extent(row);
        let (len, largest) = &mut found[shape(extent, typical)];
        (*len, *largest) = (*len + 1, largest.max(extent));
    }
    found
}

fn merge(a: Survey, b: Survey) -> Survey {
    std::array::from_fn(|shape| (a[shape].0 + b[shape].0, a[shape].1.max(b[shape].1)))
}
