//! One frame on each layout: rebuild, sum everyone's neighbours' velocities, write the sums back.

mod flat;
pub mod names;
mod pointer;

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::{Entity, World};
use hecs_spatial::{Aabb, Item, SimdLevel, Sphere, WorldIndex};
use rayon::prelude::*;
use scenes::{Position, Steering, Velocity};

/// About 24 neighbours, at one entity to a unit cube.
const RADIUS: f32 = 1.8;

#[derive(Clone, Copy)]
pub struct Body {
    pub position: Vec3,
    velocity: Vec3,
    /// Its place in spawn order, which is also its entity's id.
    row: u32,
}

/// The scalar tests that the baselines share.
#[derive(Clone, Copy)]
pub struct Ball {
    center: Vec3,
    limit: f32,
}

impl Ball {
    #[inline]
    pub fn touches(self, bounds: &Aabb) -> bool {
        let closest = self.center.max(bounds.min).min(bounds.max);
        closest.distance_squared(self.center) <= self.limit
    }

    #[inline]
    pub fn sum<'a>(self, bodies: impl Iterator<Item = &'a Body>) -> Vec3 {
        let inside =
            bodies.filter(|body| body.position.distance_squared(self.center) <= self.limit);
        inside.map(|body| body.velocity).sum()
    }
}

enum Layout {
    Pointer { tree_order: bool },
    Scalar { sorted: bool },
    Ours { z_order: bool },
    Pass,
}

/// A world, and whichever of these buffers its layout uses. All but the pointer octree are reused.
pub struct Stage {
    layout: Layout,
    pub world: World,
    homes: Vec<Vec3>,
    frame: u64,
    root: Option<pointer::Node>,
    index: WorldIndex<Vec3>,
    /// The same tree with no data, for the scalar layouts.
    bare: WorldIndex,
    cells: flat::Cells,
    rows: Vec<u32>,
    spawned: Vec<Body>,
    sorted: Vec<Body>,
    sums: Vec<(u32, Vec3)>,
    by_row: Vec<Vec3>,
}

impl Stage {
    pub fn new(layout: &str, count: usize, level: SimdLevel) -> Self {
        let layout = match layout {
            "pointer_spawn_order" => Layout::Pointer { tree_order: false },
            "pointer_tree_order" => Layout::Pointer { tree_order: true },
            "scalar_indexed" => Layout::Scalar { sorted: false },
            "scalar_sorted" => Layout::Scalar { sorted: true },
            "ours_random_order" => Layout::Ours { z_order: false },
            "ours_z_order" => Layout::Ours { z_order: true },
            "ours_pass" => Layout::Pass,
            _ => panic!("there is no layout named {layout}"),
        };
        let homes = scenes::point_scene("uniform", count);
        let mut index = WorldIndex::new();
        index.set_simd_level(level);
        Self {
            layout,
            world: scenes::world_of_points(&homes),
            homes,
            frame: 0,
            root: None,
            index,
            bare: WorldIndex::new(),
            cells: flat::Cells::default(),
            rows: Vec::new(),
            spawned: Vec::new(),
            sorted: Vec::new(),
            sums: Vec::new(),
            by_row: vec![Vec3::ZERO; count],
        }
    }

    /// Moves everyone a little.
    pub fn step(&mut self) {
        self.frame += 1;
        scenes::jiggle(&self.world, &self.homes, RADIUS / 20.0, self.frame);
    }

    pub fn rebuild(&mut self) {
        match self.layout {
            Layout::Pointer { .. } => {
                self.gather(usize::MAX);
                self.root = None;
                self.root = Some(pointer::Node::build(&self.spawned));
            }
            Layout::Scalar { sorted } => {
                self.gather(usize::MAX);
                (self.bare).rebuild::<&Position>(&self.world, |at| Item::point(at.0));
                self.cells.copy(self.bare.root());
                self.rows.clear();
                self.rows
                    .extend(self.bare.iter().map(|hit| hit.entity().id()));
                if sorted {
                    let bodies = self.rows.par_iter().map(|&row| self.spawned[row as usize]);
                    bodies.collect_into_vec(&mut self.sorted);
                }
            }
            Layout::Ours { .. } | Layout::Pass => {
                let item = |(at, v): (&Position, &Velocity)| Item::point(at.0).data(v.0);
                (self.index).rebuild::<(&Position, &Velocity)>(&self.world, item);
            }
        }
    }

    fn gather(&mut self, count: usize) {
        let rows = self.world.query_mut::<(Entity, &Position, &Velocity)>();
        self.spawned.clear();
        (self.spawned).extend(rows.into_iter().take(count).map(|(entity, at, v)| Body {
            position: at.0,
            velocity: v.0,
            row: entity.id(),
        }));
    }

    /// Steers the first `count` entities in the layout's order. A pass steers them all.
    pub fn steer(&mut self, count: usize) {
        let count = count.min(self.homes.len());
        // The largest square whose root is in range, which makes the baselines exact too.
        let mut limit = RADIUS * RADIUS;
        while limit.next_up().sqrt() <= RADIUS {
            limit = limit.next_up();
        }
        let ball = |center| Ball { center, limit };
        match self.layout {
            Layout::Pointer { tree_order } => {
                let root = self.root.as_ref().expect("a rebuild comes first");
                let mut askers = &self.spawned;
                if tree_order {
                    self.sorted.clear();
                    root.list(&mut self.sorted, count);
                    askers = &self.sorted;
                }
                ask(askers[..count].par_iter(), &mut self.sums, |at| {
                    root.sum(ball(at))
                });
            }
            Layout::Scalar { sorted: false } => {
                let body = |&row: &u32| &self.spawned[row as usize];
                ask(
                    self.rows[..count].par_iter().map(body),
                    &mut self.sums,
                    |at| {
                        (self.cells).sum(ball(at), &|leaf| {
                            ball(at).sum(self.rows[leaf].iter().map(body))
                        })
                    },
                );
            }
            Layout::Scalar { sorted: true } => {
                ask(self.sorted[..count].par_iter(), &mut self.sums, |at| {
                    (self.cells).sum(ball(at), &|leaf| ball(at).sum(self.sorted[leaf].iter()))
                });
            }
            Layout::Ours { z_order } => {
                if z_order {
                    self.spawned.clear();
                    self.spawned
                        .extend(self.index.iter().take(count).map(|hit| Body {
                            position: hit.position(),
                            velocity: *hit.data(),
                            row: hit.entity().id(),
                        }));
                } else {
                    self.gather(count);
                }
                ask(self.spawned.par_iter(), &mut self.sums, |at| {
                    self.index
                        .within(Sphere::new(at, RADIUS))
                        .map(|hit| *hit.data())
                        .sum()
                });
            }
            Layout::Pass => {
                return (self.index.neighbors(RADIUS))
                    .map(|_, others| others.map(|other| *other.data()).sum::<Vec3>())
                    .apply::<&mut Steering>(&self.world, |steering, sum| steering.0 = *sum);
            }
        }
        for &(row, sum) in &self.sums {
            self.by_row[row as usize] = sum;
        }
        let steerings = self.world.query_mut::<&mut Steering>().into_iter();
        (steerings.zip(&self.by_row[..count])).for_each(|(steering, sum)| steering.0 = *sum);
    }
}

/// One query for each body, in parallel. Velocities are whole, so taking off its own is exact.
fn ask<'a>(
    bodies: impl IndexedParallelIterator<Item = &'a Body>,
    sums: &mut Vec<(u32, Vec3)>,
    sum_around: impl Fn(Vec3) -> Vec3 + Sync,
) {
    let answers = bodies.map(|body| (body.row, sum_around(body.position) - body.velocity));
    answers.collect_into_vec(sums);
}
