//! The crowd with kiddo finding the neighbours. The model, walls and routes are the example's own.

use hecs_spatial::glam::Vec2;
use hecs_spatial::lanes::{self, F32, Field, Output};
use hecs_spatial::{Item, Octree};
use kiddo::leaf_strategy::VecOfArenas;
use kiddo::{Eytzinger, KdTree, SquaredEuclidean};
use rayon::prelude::*;

use crate::sim::Simulation;
use crate::sim::components::Position;
use crate::sim::model::{Motion, RADIUS};
use crate::sim::perception::{Person, SIGHT, Surroundings, weigh};
use crate::sim::population::ELBOW_ROOM;
use crate::sim::systems::survey;

/// kiddo's `ImmutableKdTree` with larger leaves, which suit a build and radius queries.
pub type Tree = KdTree<f32, u32, Eytzinger, VecOfArenas<f32, u32, 2, 128>, 2, 128>;

#[derive(Clone, Copy)]
struct Body {
    position: Vec2,
    motion: Motion,
}

#[derive(Default)]
pub struct OnKiddo {
    /// The world's rows in Z order, and each row's place in that order.
    order: Vec<u32>,
    places: Vec<u32>,
    rows: Vec<Body>,
    /// These three are in Z order.
    bodies: Vec<Body>,
    points: Vec<[f32; 2]>,
    seen: Vec<Surroundings>,
}

impl OnKiddo {
    /// Not timed: kiddo is much faster on sorted queries, and is given their order for free.
    pub fn find_z_order(&mut self, sim: &mut Simulation) {
        let positions = sim.world.query_mut::<&Position>().into_iter();
        let sorted: Octree<u32> = (0..).zip(positions.map(|at| Item::point(at.0))).collect();
        self.order = sorted.iter().map(|hit| hit.id()).collect();
    }

    /// Fits the order to a world of `len` rows. Few agents come and go, so it stays nearly sorted.
    fn resize_order(&mut self, len: usize) {
        if self.order.len() > len {
            self.order.retain(|&row| (row as usize) < len);
        }
        self.order.extend(self.order.len() as u32..len as u32);
        self.places.resize(len, 0);
        for (place, &row) in (0..).zip(&self.order) {
            self.places[row as usize] = place;
        }
    }

    /// Writes everyone's `Surroundings`.
    pub fn perceive(&mut self, sim: &mut Simulation) -> Tree {
        self.resize_order(sim.world.len() as usize);
        let agents = sim.world.query_mut::<(&Position, &Motion)>().into_iter();
        self.rows.clear();
        (self.rows).extend(agents.map(|(&Position(position), &motion)| Body { position, motion }));
        (self.order.par_iter())
            .map(|&row| self.rows[row as usize])
            .map(|body| (body, body.position.to_array()))
            .unzip_into_vecs(&mut self.bodies, &mut self.points);
        let tree = Tree::new_from_slice_parallel(&self.points)
            .expect("an immutable tree takes any points");

        let look_around = |found: &mut Vec<u32>, (place, at): (usize, &[f32; 2])| {
            found.clear();
            let near = tree
                .query(at)
                .within::<SquaredEuclidean<f32>>(SIGHT * SIGHT);
            near.unsorted().visit(|other| {
                if other.item as usize != place {
                    found.push(other.item);
                }
            });
            let me = &self.bodies[place];
            if sim.walls.is_thin_near(&sim.floor, me.position) {
                found.retain(|&other| {
                    sim.floor
                        .is_in_sight(me.position, self.bodies[other as usize].position)
                });
            }
            sum_up(me, found, &self.bodies)
        };
        (self.points.par_iter().enumerate())
            .map_init(Vec::new, look_around)
            .collect_into_vec(&mut self.seen);
        let surroundings = sim.world.query_mut::<&mut Surroundings>().into_iter();
        for (surroundings, &place) in surroundings.zip(&self.places) {
            *surroundings = self.seen[place as usize];
        }
        tree
    }

    pub fn step(&mut self, sim: &mut Simulation) {
        let tree = self.perceive(sim);
        let crowd = self
            .bodies
            .iter()
            .map(|body| (body.position, body.motion.way));
        survey(
            crowd,
            self.bodies.len(),
            &sim.floor,
            &mut sim.routes,
            sim.steps,
        );
        sim.act(|_, spot: Vec2| {
            let at = spot.to_array();
            let nearest = tree
                .query(&at)
                .nearest_one::<SquaredEuclidean<f32>>()
                .execute();
            nearest.distance.sqrt() > ELBOW_ROOM + RADIUS
        });
    }
}

/// The example's own formulas, with one of my neighbours in each lane.
#[inline]
fn sum_up(me: &Body, found: &[u32], bodies: &[Body]) -> Surroundings {
    let mut seen = Surroundings::from((f32::INFINITY, f32::INFINITY, 0.0, Vec2::ZERO));
    for chunk in found.chunks(16) {
        // Only the lanes in use are written, each field to an array of its own.
        let mut fields = [[0.0; 16]; 8];
        for (lane, &other) in (0..16).zip(chunk) {
            let Body { position, motion } = &bodies[other as usize];
            let (heading, way) = (motion.heading, motion.way);
            let row = [
                position.x,
                position.y,
                heading.x,
                heading.y,
                way.x,
                way.y,
                motion.speed,
                motion.radius,
            ];
            (0..8).for_each(|field| fields[field][lane] = row[field]);
        }
        let vector =
            |x: usize| lanes::Vec2::new(f32::gather(fields[x]), f32::gather(fields[x + 1]));
        let others = Person {
            heading: vector(2),
            way: vector(4),
            speed: f32::gather(fields[6]),
            space: F32::ZERO,
            radius: f32::gather(fields[7]),
        };
        let mine = Person {
            heading: me.motion.heading.into(),
            way: me.motion.way.into(),
            speed: me.motion.speed.into(),
            space: me.motion.space.into(),
            radius: me.motion.radius.into(),
        };
        let parts = weigh(mine, others, vector(0) - me.position);
        for lane in 0..chunk.len() {
            let (headway, nearest, swerve, pressure) = parts.lane(lane);
            seen.headway = if headway < seen.headway {
                headway
            } else {
                seen.headway
            };
            seen.nearest = if nearest < seen.nearest {
                nearest
            } else {
                seen.nearest
            };
            seen.swerve += swerve;
            seen.pressure += pressure;
        }
    }
    seen
}
