//! Entities among the fragments.

use std::hint::select_unpredictable;
use std::iter::FusedIterator;
use std::vec;

use glam::Vec3;

use super::order::Walk;
use super::slab::height_error;
use super::{Fragment, Ordered};
use crate::Hit;

/// One thing to draw.
#[derive(Clone, Copy, Debug)]
pub enum Drawable<F, H> {
    /// A [`Fragment`] of a polygon.
    Fragment(F),
    /// A [`Hit`] from the index.
    Entity(H),
}

/// Fragments and entities in drawing order, from [`Ordered::merge`].
#[derive(Clone, Debug)]
#[must_use = "iterators are lazy"]
pub struct Merged<'a, T, H> {
    fragments: Ordered<'a, T>,
    entities: vec::IntoIter<Placed<H>>,
}

#[derive(Clone, Debug)]
struct Placed<H> {
    /// The high half is its rank: how many fragments of the whole order come before it. The low
    /// half orders the entities of one rank by depth.
    key: u64,
    hit: H,
}

impl<'a, T> Ordered<'a, T> {
    /// Puts entities into the order by their positions: each after the polygons behind it and
    /// before those in front. An entity that lies in a polygon's plane is drawn over it.
    pub fn merge<'h, K: 'h, U: 'h>(
        self,
        hits: impl IntoIterator<Item = Hit<'h, K, U>>,
    ) -> Merged<'a, T, Hit<'h, K, U>> {
        let walk = &self.walk;
        let (mut entities, mut descents) = (Vec::new(), Vec::new());
        if walk.viewpoint.is_valid() {
            entities.extend(hits.into_iter().map(|hit| {
                let position = hit.position() - walk.layout.anchor.origin;
                descents.push(Descent {
                    entity: descents.len(),
                    position,
                    node: 0,
                });
                let depth = sortable(walk.viewpoint.depth(position));
                let depth = if walk.nearest_first { depth } else { !depth };
                Placed {
                    key: depth.into(),
                    hit,
                }
            }));
        }
        descend(walk, descents, |entity, ranks| {
            entities[entity].key += u64::from(ranks) << 32
        });
        entities.sort_unstable_by_key(|placed| placed.key);
        Merged {
            fragments: self,
            entities: entities.into_iter(),
        }
    }
}

/// Bits that compare as the floats do.
#[inline]
fn sortable(value: f32) -> u32 {
    value.to_bits()
        ^ if value.is_sign_negative() {
            u32::MAX
        } else {
            1 << 31
        }
}

/// An entity on its way down to the empty cell that holds it.
#[derive(Clone, Copy)]
struct Descent {
    entity: usize,
    position: Vec3,
    node: u32,
}

/// Tells `overtake` how many fragments each step puts before an entity. All go down one level at a
/// time, so that no step waits for the one before.
fn descend(walk: &Walk, mut descents: Vec<Descent>, mut overtake: impl FnMut(usize, u32)) {
    while !descents.is_empty() && !walk.layout.nodes.is_empty() {
        let mut going_on = 0;
        for i in 0..descents.len() {
            let descent = descents[i];
            let node = &walk.layout.nodes[descent.node as usize];
            let height = node.plane.height(descent.position.to_array());
            let blur = walk.layout.anchor.blur(node.plane.normal);
            let is_clear = height.abs() > height_error(&node.plane, descent.position) + blur;
            let in_front = if is_clear {
                height > 0.0
            } else {
                walk.viewpoint.is_in_front(&node.plane)
            };
            let pick = |front, back| select_unpredictable(in_front, front, back);
            let [back, _, front] = walk.ranks(node);
            overtake(descent.entity, pick(front, back));
            descents[going_on] = Descent {
                node: descent.node + 1 + pick(node.back.nodes, 0),
                ..descent
            };
            going_on += usize::from(pick(node.front.nodes, node.back.nodes) > 0);
        }
        descents.truncate(going_on);
    }
}

impl<'a, T, H> Iterator for Merged<'a, T, H> {
    type Item = Drawable<Fragment<'a, T>, H>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let rank = self.fragments.walk.peek_rank().unwrap_or(u32::MAX);
        if (self.entities.as_slice().first()).is_some_and(|next| next.key >> 32 <= rank.into()) {
            return self
                .entities
                .next()
                .map(|placed| Drawable::Entity(placed.hit));
        }
        self.fragments.next().map(Drawable::Fragment)
    }
}

impl<T, H> FusedIterator for Merged<'_, T, H> {}
