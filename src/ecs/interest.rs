//! Who came into range, and who left.

use hecs::Entity;

use crate::octree::Select;
use crate::shape::{Region, Sphere, vec3};

/// The entities around a player or a trigger, with enter and leave events.
///
/// An entity enters within one radius and leaves beyond a larger one, so that one on the edge does
/// not flicker. A despawn is a leave; a reused id is a leave and an enter. After
/// `World::clear` or `spawn_at`, hecs may give a new entity an old handle: start a new `Interest`.
///
/// ```
/// use hecs_spatial::{Interest, Item, WorldIndex, hecs::World};
///
/// let mut world = World::new();
/// let wolf = world.spawn(([8.0f32, 0.0],));
/// let mut index = WorldIndex::new();
/// index.rebuild::<&[f32; 2]>(&world, |&at| Item::point(at));
///
/// let mut interest = Interest::new(10.0, 12.0);
/// interest.update(&index, [0.0, 0.0]);
/// assert_eq!(interest.entered(), [wolf]);
/// interest.update(&index, [-3.0, 0.0]);
/// assert_eq!(interest.current(), [wolf]);
/// interest.update(&index, [-5.0, 0.0]);
/// assert_eq!(interest.left(), [wolf]);
/// ```
#[derive(Clone, Debug)]
pub struct Interest {
    enter_radius: f32,
    leave_radius: f32,
    current: Vec<Entity>,
    entered: Vec<Entity>,
    left: Vec<Entity>,
    /// Buffers for `update`: what was current, and what is near, with whether it may enter.
    before: Vec<Entity>,
    near: Vec<(Entity, bool)>,
}

impl Interest {
    /// An empty set. A `leave_radius` below `enter_radius` is raised to it.
    pub fn new(enter_radius: f32, leave_radius: f32) -> Self {
        Self {
            enter_radius,
            leave_radius: leave_radius.max(enter_radius),
            current: Vec::new(),
            entered: Vec::new(),
            left: Vec::new(),
            before: Vec::new(),
            near: Vec::new(),
        }
    }

    /// Looks around `position` in an index or a selection, and records what changed.
    pub fn update<'a, T: 'a, const N: usize>(
        &mut self,
        other: impl Select<'a, Entity, T>,
        position: impl Into<[f32; N]>,
    ) {
        let position = vec3(position);
        let inner = Sphere::new(position, self.enter_radius);
        self.near.clear();
        other
            .within(Sphere::new(position, self.leave_radius))
            .for_each(|hit| {
                self.near
                    .push((hit.entity(), inner.intersects(&hit.bounds())));
            });
        self.compare();
    }

    /// Merges the sorted lists of what is near and what was current.
    fn compare(&mut self) {
        // One integer sorts without branches. hecs does not promise that the order is the same.
        self.near
            .sort_unstable_by_key(|near| near.0.to_bits().get().rotate_left(32));
        if !self.near.is_sorted_by_key(|near| near.0) {
            self.near.sort_unstable();
        }
        self.near.dedup_by(|later, first| {
            first.1 |= later.0 == first.0 && later.1;
            later.0 == first.0
        });
        std::mem::swap(&mut self.before, &mut self.current);
        self.current.clear();
        self.entered.clear();
        self.left.clear();

        let mut before = self.before.iter().copied().peekable();
        for &(entity, inner) in &self.near {
            self.left
                .extend(std::iter::from_fn(|| before.next_if(|&gone| gone < entity)));
            if before.next_if_eq(&entity).is_some() {
                self.current.push(entity);
            } else if inner {
                self.current.push(entity);
                self.entered.push(entity);
            }
        }
        self.left.extend(before);
    }

    /// The entities that the last update added, sorted.
    pub fn entered(&self) -> &[Entity] {
        &self.entered
    }

    /// The entities that the last update removed, sorted.
    pub fn left(&self) -> &[Entity] {
        &self.left
    }

    /// The entities in the set, sorted.
    pub fn current(&self) -> &[Entity] {
        &self.current
    }
}
