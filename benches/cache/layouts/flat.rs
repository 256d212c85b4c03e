//! Our tree's cells in a flat array, searched with the pointer octree's scalar tests. It shows
//! what the layout is worth without the vectors.

use std::ops::Range;

use hecs_spatial::glam::Vec3;
use hecs_spatial::{Aabb, Cell};

use super::Ball;

struct Node {
    bounds: Aabb,
    is_leaf: bool,
    /// Places in Z order for a leaf, and nodes otherwise.
    below: Range<u32>,
}

#[derive(Default)]
pub struct Cells(Vec<Node>);

impl Cells {
    pub fn copy<K, T>(&mut self, root: Option<Cell<'_, K, T>>) {
        self.0.clear();
        self.append(root.into_iter(), 0);
    }

    /// Stores siblings side by side, and returns where.
    fn append<'a, K: 'a, T: 'a>(
        &mut self,
        siblings: impl Iterator<Item = Cell<'a, K, T>> + Clone,
        mut place: u32,
    ) -> Range<u32> {
        let first = self.0.len();
        self.0.extend(siblings.clone().map(|cell| {
            let start = place;
            place += cell.items().len() as u32;
            Node {
                bounds: cell.bounds(),
                is_leaf: cell.is_leaf(),
                below: start..place,
            }
        }));
        let end = self.0.len();
        for (node, cell) in (first..).zip(siblings).filter(|(_, cell)| !cell.is_leaf()) {
            self.0[node].below = self.append(cell.children(), self.0[node].below.start);
        }
        first as u32..end as u32
    }

    /// The sum of `leaf(places)` over the leaves that `ball` touches.
    pub fn sum(&self, ball: Ball, leaf: &impl Fn(Range<usize>) -> Vec3) -> Vec3 {
        self.sum_below(&self.0[0], ball, leaf)
    }

    fn sum_below(&self, node: &Node, ball: Ball, leaf: &impl Fn(Range<usize>) -> Vec3) -> Vec3 {
        let below = node.below.start as usize..node.below.end as usize;
        if node.is_leaf {
            return leaf(below);
        }
        (self.0[below].iter())
            .filter(|child| ball.touches(&child.bounds))
            .map(|child| self.sum_below(child, ball, leaf))
            .sum()
    }
}
