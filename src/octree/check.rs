//! Tests each invariant that `layout.rs` states, by the same numbers.
//!
//! It is generic throughout, so a program that does not call it does not compile it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Octree;
use super::entry::Class;
use super::key_space::KeySpace;
use super::node::{FANOUT, LEAF, NONE, Node};
use crate::shape::Aabb;
use crate::simd::{LANES, dispatch};

impl<K: Ord, T> Octree<K, T> {
    /// Panics if the tree breaks one of its invariants. For this crate's tests and fuzzers.
    #[doc(hidden)]
    pub fn check_invariants(&self) {
        let layout = &self.layout;
        let is_whole = |len| len == 0 || len == layout.len + LEAF;
        assert!(layout.columns.lengths().all(is_whole), "1: columns");
        assert_eq!([self.ids.len(), self.data.len()], [layout.len; 2], "1: ids");
        assert_eq!(layout.keys.covers.len(), layout.nodes.len(), "5: covers");
        let Some(root) = layout.root() else { return };
        assert_eq!(self.slots_of(root), 0..layout.len as u32, "3: root");
        assert_eq!(self.check_node(root, NONE), layout.nodes.len(), "3: strays");
        if let Some(wrap) = &layout.wrap {
            let all = layout.nodes[root as usize].whole_bounds();
            assert_eq!(wrap.items.union(all), wrap.items, "8");
        }

        let (parts, classes) = (&self.parts.list, &layout.keys.classes);
        let (mut next, mut owners) = (0, BTreeMap::new());
        for (number, part) in parts.iter().enumerate() {
            assert_eq!(
                [self.slots_of(part.root), next..part.slots.end],
                [(); 2].map(|()| part.slots.clone()),
                "7: slots"
            );
            let parent = if parts.len() > 1 { root } else { NONE };
            assert_eq!(layout.nodes[part.root as usize].parent, parent, "7: root");
            assert_eq!(
                layout.dead.count_in(part.slots.clone()),
                part.dead,
                "7: dead"
            );
            assert!(!part.is_tail || number + 1 == parts.len(), "7: tail");
            for slot in
                (part.slots.clone()).filter(|&slot| parts.len() > 1 && !layout.dead.contains(slot))
            {
                assert_eq!(
                    *owners.entry(&self.ids[slot as usize]).or_insert(number),
                    number,
                    "7: ids"
                );
                let Aabb { min, max } = layout.columns.bounds(slot);
                let is_noted = |corner| layout.changed.may_touch(Aabb::point(corner));
                assert!(number == 0 || (is_noted(min) && is_noted(max)), "9");
            }
            let end = parts
                .get(number + 1)
                .map_or(classes.len(), |next| next.mark.classes);
            if part.is_tail {
                assert!(
                    classes[part.mark.classes..]
                        .iter()
                        .map(|class| class.root)
                        .eq([part.root]),
                    "7: tail"
                );
            } else {
                self.check_classes(&classes[part.mark.classes..end], part.slots.clone());
            }
            next = part.slots.end;
        }
        assert_eq!(next as usize, layout.len, "7: parts hold everything");
        assert_eq!(
            layout.dead.count_in(0..next),
            layout.dead.count(),
            "7: dead"
        );
        assert!(!self.is_empty(), "7: an empty tree has no parts");
    }

    fn check_classes(&self, classes: &[Class], part: Range<u32>) {
        let (layout, mut next, mut smaller) = (&self.layout, part.start, None);
        for (number, class) in classes.iter().enumerate() {
            // Classes of different shapes share a range of sizes.
            let before = classes[..number].last().map(|before| before.padding);
            assert!(before <= Some(class.padding), "2: sizes in order");
            if before != Some(class.padding) {
                smaller = before.map(|padding| 2.0 * padding);
            }
            let slots = self.slots_of(class.root);
            assert_eq!(slots.start, next, "2: classes in order");
            self.check_keyed_subtree(class.root);
            // Small parts too, though queries start at their roots.
            let class = &Class {
                is_deep: true,
                ..*class
            };
            for slot in slots.clone() {
                let bounds = layout.columns.bounds(slot);
                let longest = bounds.size().max_element();
                assert!(longest < 2.0 * class.padding, "6: padding");
                // A round item's size allows for rounding.
                let is_round = layout.columns.radius(slot) > 0.0;
                assert!(
                    is_round || smaller.is_none_or(|most| longest >= most),
                    "2: size"
                );
                let corner = Aabb::point(if slot % 2 == 0 {
                    bounds.min
                } else {
                    bounds.max
                });
                let entry =
                    dispatch!(layout.level, simd => layout.keys.around(simd, class, corner));
                assert!(self.slots_of(entry).contains(&slot), "5: search");
            }
            next = slots.end;
        }
        assert_eq!(next, part.end, "2: classes hold everything");
    }

    fn slots_of(&self, index: u32) -> Range<u32> {
        let starts = &self.layout.nodes[index as usize].starts;
        starts[0]..starts[FANOUT]
    }

    /// Checks a node and all below it, and returns how many they are.
    fn check_node(&self, index: u32, parent: u32) -> usize {
        let (node, columns) = (&self.layout.nodes[index as usize], &self.layout.columns);
        let cover = &self.layout.keys.covers[index as usize];
        assert_eq!([node.parent, cover.parent], [parent; 2], "3: parent");
        assert_ne!(node.occupied, 0, "3: no children");
        let mut count = 1;
        for lane in 0..FANOUT {
            let (slots, child) = (node.slots(lane), node.children[lane]);
            let bounds =
                (slots.clone()).fold(Aabb::EMPTY, |all, slot| all.union(columns.bounds(slot)));
            let layers = (slots.clone()).fold(0, |all, slot| all | columns.layers(slot));
            assert_eq!(
                (node.bounds(lane), node.layers[lane]),
                (bounds, layers),
                "4"
            );
            let used = lane < node.occupied.trailing_ones() as usize;
            assert_eq!(node.occupied >> lane & 1 != 0, used, "3: lanes in use");
            assert_eq!(slots.end.cmp(&slots.start), used.cmp(&false), "3: runs");
            assert_eq!(
                node.leaves >> lane & 1 != 0,
                used && child == NONE,
                "3: leaves"
            );
            if child == NONE {
                assert!(slots.len() <= LEAF, "3: leaf size");
            } else {
                assert!(child < index && self.slots_of(child) == slots, "3: child");
                count += self.check_node(child, index);
            }
        }
        count
    }

    /// Checks the order and the covers below a node that has a key space of its own, or is a pile.
    fn check_keyed_subtree(&self, top: u32) {
        let (slots, covers) = (self.slots_of(top), &self.layout.keys.covers);
        let number = covers[top as usize].inner;
        let Some(subtree) = self.layout.keys.subtrees.get(number as usize) else {
            return self.check_order_in_own_space(slots);
        };
        let mut keys = self.keys_of(slots.clone(), &subtree.space);
        let offset = |slot: u32| (slot - slots.start) as usize;
        let (mut pending, mut covered, mut apart) = (vec![top], Vec::new(), Vec::new());
        while let Some(parent) = pending.pop() {
            let Node { children, .. } = self.layout.nodes[parent as usize];
            for child in children.into_iter().filter(|&child| child != NONE) {
                let (cover, own) = (covers[child as usize], self.slots_of(child));
                let own_keys = &mut keys[offset(own.start)..offset(own.end)];
                if cover.subtree == number {
                    let range = cover.first_key..=cover.last_key;
                    assert!(
                        own_keys.iter().all(|key| range.contains(key)),
                        "5: own keys"
                    );
                    covered.push((range, own.clone()));
                }
                let is_pile = || {
                    self.own_space(own.clone()).is_none() && self.ids_in(own.clone()).is_sorted()
                };
                if cover.inner != NONE
                    || (cover.subtree == number && !own_keys.is_sorted() && is_pile())
                {
                    // Its items have an order of their own, so one key stands for them all here.
                    own_keys.fill(cover.first_key);
                    apart.push(own);
                    self.check_keyed_subtree(child);
                } else {
                    pending.push(child);
                }
            }
        }
        self.check_order(slots.start, &keys, &apart);
        for (range, own) in covered {
            let first = keys.partition_point(|key| key < range.start());
            let end = keys.partition_point(|key| key <= range.end());
            assert_eq!(
                first..end,
                offset(own.start)..offset(own.end),
                "5: others' keys"
            );
        }
    }

    /// Checks the slots from `first` on, which have these keys, but not inside the runs `apart`.
    fn check_order(&self, mut first: u32, keys: &[u32], apart: &[Range<u32>]) {
        assert!(keys.is_sorted(), "2: keys");
        for equal in keys.chunk_by(u32::eq) {
            let slots = first..first + equal.len() as u32;
            first = slots.end;
            if equal.len() <= LEAF {
                assert!(self.ids_in(slots).is_sorted(), "2: ids");
            } else if !apart.contains(&slots) {
                self.check_order_in_own_space(slots);
            }
        }
    }

    fn check_order_in_own_space(&self, slots: Range<u32>) {
        match self.own_space(slots.clone()) {
            Some(space) => self.check_order(slots.start, &self.keys_of(slots, &space), &[]),
            None => assert!(self.ids_in(slots).is_sorted(), "2: ids in a pile"),
        }
    }

    fn ids_in(&self, slots: Range<u32>) -> &[K] {
        &self.ids[slots.start as usize..slots.end as usize]
    }

    fn own_space(&self, slots: Range<u32>) -> Option<KeySpace> {
        KeySpace::fit(Aabb::around(
            slots.map(|slot| self.layout.columns.center(slot)),
        ))
    }

    fn keys_of(&self, slots: Range<u32>, space: &KeySpace) -> Vec<u32> {
        let padded = slots.len().next_multiple_of(LANES);
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let centers = (slots.clone()).map(|slot| self.layout.columns.center(slot)[axis]);
            centers.chain([0.0; LANES]).collect::<Vec<_>>()
        });
        let mut keys = vec![0; padded];
        space.keys(self.layout.level, [&x, &y, &z], &mut keys);
        keys.truncate(slots.len());
        keys
    }
}
