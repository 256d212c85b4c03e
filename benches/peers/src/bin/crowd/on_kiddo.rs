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
use crate::sim::perception::{Person, Surroundings, weigh};
use crate::sim::population::ELBOW_ROOM;
use crate::sim::systems::{BATCH, Walker, batches, stride};

/// kiddo's `ImmutableKdTree` with larger leaves, which suit a build and radius queries.
pub type Tree = KdTree<f32, u32, Eytzinger, VecOfArenas<f32, u32, 2, 128>, 2, 128>;

#[derive(Clone, Copy, Default)]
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
        self.places.resize(self.order.len(), 0);
        for (place, &row) in (0..).zip(&self.order) {
            self.places[row as usize] = place;
        }
    }

    /// Fits the order to a world of `len` rows. Few agents come and go, so it stays nearly sorted.
    fn resize_order(&mut self, len: usize) {
        while self.order.len() > len {
            let place = self.places.pop().expect("there is one for each row") as usize;
            self.order.swap_remove(place);
            if let Some(&moved) = self.order.get(place) {
                self.places[moved as usize] = place as u32;
            }
        }
        let newcomers = self.order.len() as u32..len as u32;
        self.order.extend(newcomers.clone());
        self.places.extend(newcomers);
    }

    /// What each row of the world saw in the last `perceive`.
    pub fn seen(&self) -> impl Iterator<Item = Surroundings> {
        self.places.iter().map(|&place| self.seen[place as usize])
    }

    /// Has everyone look at their neighbours. All the scenarios' people are of one archetype.
    pub fn perceive(&mut self, sim: &mut Simulation) -> Tree {
        self.resize_order(sim.world.len() as usize);
        self.rows.resize(self.order.len(), Body::default());
        batches::<(&Position, &Motion)>(&mut sim.world)
            .into_par_iter()
            .zip(self.rows.par_chunks_mut(BATCH as usize))
            .for_each(|(agents, rows)| {
                for ((&Position(position), &motion), row) in agents.zip(rows) {
                    *row = Body { position, motion };
                }
            });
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
                .within::<SquaredEuclidean<f32>>(sim.sight * sim.sight);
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
        tree
    }

    pub fn step(&mut self, sim: &mut Simulation) {
        let tree = self.perceive(sim);
        batches::<Walker>(&mut sim.world)
            .into_par_iter()
            .zip(self.places.par_chunks(BATCH as usize))
            .for_each(|(walkers, places)| {
                // In a loop of their own, the cache misses overlap.
                let seen = Vec::from_iter(places.iter().map(|&place| self.seen[place as usize]));
                (walkers.zip(seen)).for_each(|(walker, seen)| stride(walker, seen, &sim.walls));
            });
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
        let mut fields = [[0.0; 16]; 6];
        for (lane, &other) in (0..16).zip(chunk) {
            let Body { position, motion } = &bodies[other as usize];
            let (heading, speed, radius) = (motion.heading, motion.speed, motion.radius());
            let row = [position.x, position.y, heading.x, heading.y, speed, radius];
            (0..6).for_each(|field| fields[field][lane] = row[field]);
        }
        let vector =
            |x: usize| lanes::Vec2::new(f32::gather(fields[x]), f32::gather(fields[x + 1]));
        let others = Person {
            heading: vector(2),
            // The model does not read these of a neighbour.
            way: lanes::Vec2::ZERO,
            is_by_wall: F32::ZERO.cmpgt(0.0),
            speed: f32::gather(fields[4]),
            radius: f32::gather(fields[5]),
        };
        let mine = Person {
            heading: me.motion.heading.into(),
            way: me.motion.way().into(),
            is_by_wall: F32::splat(me.motion.is_by_wall.into()).cmpgt(0.0),
            speed: me.motion.speed.into(),
            radius: me.motion.radius().into(),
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
