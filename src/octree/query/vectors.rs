//! A selection's nodes and items, a vector at a time, for searches that carry state down the tree.

use std::ops::Range;

use fearless_simd::{Level, f32x16, prelude::*, u32x16};

use super::{Filter, Selection};
use crate::octree::blocks::Items;
use crate::octree::node::Node;
use crate::octree::walk::{Accept, View};
use crate::prefetch::prefetch;
use crate::shape::Boxes;
use crate::simd::{LANES, bits, load, ones};

/// A selection without its ids and data, so that a search is compiled once.
#[derive(Clone, Copy)]
pub(crate) struct Vectors<'a> {
    view: View<'a>,
    items: Items<'a, true>,
    accept: Accept<'a>,
}

/// Up to 16 children of a node, with a bit for each in the masks.
pub(crate) struct Children<'a, S: Simd> {
    node: &'a Node,
    pub boxes: Boxes<f32x16<S>>,
    /// Those that may hold something of the selection.
    pub live: u32,
    pub leaves: u32,
}

impl<'a, K, T, F: Filter<K, T>> Selection<'a, K, T, F> {
    pub(crate) fn with_vectors<R>(&self, work: impl FnOnce(&Vectors<'_>) -> R) -> R {
        let (view, accept) = (self.view(), |slot| self.accepts(slot));
        work(&Vectors {
            view,
            items: Items::new(view.layout, view.mask),
            accept: (!F::PASSES_ALL).then_some(&accept),
        })
    }
}

impl<'a> Vectors<'a> {
    #[inline(always)]
    pub fn level(&self) -> Level {
        self.view.layout.level
    }

    /// More than any item's slot.
    #[inline(always)]
    pub fn slots(&self) -> usize {
        self.view.layout.len
    }

    #[inline(always)]
    pub fn root(&self) -> Option<u32> {
        self.view.layout.root()
    }

    #[inline(always)]
    pub fn children<S: Simd>(&self, simd: S, node: u32) -> Children<'a, S> {
        let node = &self.view.layout.nodes[node as usize];
        Children {
            node,
            boxes: node.boxes(simd),
            live: bits(node.on_layers(simd, self.view.mask)),
            leaves: node.leaves.into(),
        }
    }

    /// The bounds of 16 slots from `first` on.
    #[inline(always)]
    pub fn boxes<S: Simd>(&self, simd: S, first: u32) -> Boxes<f32x16<S>> {
        self.items
            .bounds_in(&self.items.leaf(simd, first..first)[0])
    }

    /// The same, with the columns in locals that share one bounds check. It suits a loop.
    #[inline(always)]
    pub fn hoisted(&self) -> Self {
        let items = Items::new(self.view.layout, self.view.mask);
        Self { items, ..*self }
    }

    /// The least and the greatest coordinates on one axis, by slot, and a vector of padding. A round
    /// item reaches farther.
    #[inline(always)]
    pub fn columns(&self, axis: usize) -> [&'a [f32]; 2] {
        let [lower, upper] = self.items.corners();
        [lower[axis], upper[axis]]
    }

    /// Starts to load the bounds of the 16 slots from `first` on.
    #[inline(always)]
    pub fn prefetch(&self, first: u32) {
        for column in self.items.corners().as_flattened() {
            prefetch(column, first as usize);
            prefetch(column, first as usize + LANES - 1);
        }
    }

    /// Whether every slot of a leaf is in the selection, so that `selected` need not be asked.
    #[inline(always)]
    pub fn takes_all(&self) -> bool {
        self.accept.is_none()
            && self.view.layout.dead.count() == 0
            && (self.view.mask.is_none() || self.view.layout.columns.layers.is_empty())
    }

    /// Those of `lanes`, counted from the slot `first`, that are in the selection.
    #[inline(always)]
    pub fn selected<S: Simd>(&self, simd: S, first: u32, lanes: u32) -> u32 {
        let lanes = lanes & bits(self.items.live(simd, first..first + LANES as u32));
        self.accept.map_or(lanes, |accept| {
            let passed = ones(lanes).filter(|&lane| accept(first + lane as u32));
            passed.fold(0, |passed, lane| passed | 1 << lane)
        })
    }
}

impl<S: Simd> Children<'_, S> {
    /// The node that a child is, unless it is a leaf.
    #[inline(always)]
    pub fn node(&self, lane: usize) -> u32 {
        self.node.children[lane]
    }

    /// Where each child's slots start and end.
    #[inline(always)]
    pub fn spans(&self, simd: S) -> [u32x16<S>; 2] {
        [
            load(simd, &self.node.starts, 0),
            load(simd, &self.node.starts, 1),
        ]
    }

    /// The slots of the children in `lanes`. Neighbours make one run, which fills its vectors.
    #[inline(always)]
    pub fn runs(&self, lanes: u32) -> impl Iterator<Item = Range<u32>> {
        let (firsts, lasts) = (ones(lanes & !(lanes << 1)), ones(lanes & !(lanes >> 1)));
        (firsts.zip(lasts)).map(|(first, last)| self.slots(first).start..self.slots(last).end)
    }

    #[inline(always)]
    pub fn slots(&self, lane: usize) -> Range<u32> {
        self.node.slots(lane)
    }
}
