//! Finding sectors or lights by place, when a few of them move each frame.

use std::sync::OnceLock;

use super::set::Set;
use crate::{Aabb, Item, Octree, Region};

/// When more than this many have changed, the tree is built again.
const MAX_LOOSE: usize = 64;

/// A sector or a light.
pub(super) trait Placed {
    fn boxes(&self) -> impl Iterator<Item = Aabb>;
}

/// An index of a list that is kept elsewhere.
#[derive(Clone, Default)]
pub(super) struct Finder {
    /// Each box, by its owner's place in the list.
    tree: OnceLock<Octree<u32>>,
    /// The owners that have changed since the tree was built. They are tested one by one.
    loose: Set,
}

impl Finder {
    /// Notes that an owner is new, has moved or is gone.
    pub fn change(&mut self, owner: usize) {
        if self.tree.get().is_some() {
            self.loose.insert(owner as u32);
        }
        if self.loose.members().len() > MAX_LOOSE {
            *self = Self::default();
        }
    }

    pub fn loose(&self) -> &[u32] {
        self.loose.members()
    }

    pub fn is_loose(&self, owner: usize) -> bool {
        self.loose.contains(owner)
    }

    /// The tree, in which loose owners are out of date.
    #[inline]
    pub fn tree(&self, owners: &[impl Placed]) -> &Octree<u32> {
        self.tree.get().unwrap_or_else(|| {
            // Not inside `get_or_init`: a pool thread waiting there could steal a job that asks.
            let boxes = (0..).zip(owners);
            let boxes = boxes.flat_map(|(id, owner)| owner.boxes().map(move |it| (id, it)));
            let tree = tree_of(boxes);
            self.tree.get_or_init(|| tree)
        })
    }

    /// Visits each box that touches `region`, with its owner's number.
    #[inline]
    pub fn within(
        &self,
        owners: &[impl Placed],
        region: impl Region,
        mut visit: impl FnMut(u32, Aabb),
    ) {
        for hit in self.tree(owners).within(&region) {
            if !self.is_loose(hit.id() as usize) {
                visit(hit.id(), hit.bounds());
            }
        }
        for &id in self.loose.members() {
            let boxes = owners.get(id as usize).into_iter().flat_map(Placed::boxes);
            (boxes.filter(|bounds| region.intersects(bounds))).for_each(|bounds| visit(id, bounds));
        }
    }
}

pub(super) fn tree_of(boxes: impl Iterator<Item = (u32, Aabb)>) -> Octree<u32> {
    let mut tree = Octree::new();
    tree.rebuild_from(boxes.map(|(id, bounds)| (id, Item::aabb(bounds.min, bounds.max))));
    tree
}
