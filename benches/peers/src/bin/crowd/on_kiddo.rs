//! The crowd with kiddo finding the neighbours. The model, walls and routes are the example's own.

use hecs_spatial::glam::Vec2;
use hecs_spatial::{Item, Octree};
use kiddo::leaf_strategy::VecOfArenas;
use kiddo::{Eytzinger, KdTree, SquaredEuclidean};
use rayon::prelude::*;

use crate::sim::Simulation;
use crate::sim::components::Position;
use crate::sim::model::Motion;
use crate::sim::perception::{Body, SIGHT, Surroundings, perceive};
use crate::sim::population::ELBOW_ROOM;
use crate::sim::systems::survey;

/// kiddo's `ImmutableKdTree` with larger leaves, which suit a build and radius queries.
type Tree = KdTree<f32, u32, Eytzinger, VecOfArenas<f32, u32, 2, 128>, 2, 128>;

pub struct OnKiddo {
    pub sim: Simulation,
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
    pub fn new(sim: Simulation) -> Self {
        Self {
            sim,
            order: Vec::new(),
            places: Vec::new(),
            rows: Vec::new(),
            bodies: Vec::new(),
            points: Vec::new(),
            seen: Vec::new(),
        }
    }

    /// Not timed: kiddo is much faster on sorted queries, and is given their order for free.
    pub fn find_z_order(&mut self) {
        let positions = self.sim.world.query_mut::<&Position>().into_iter();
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

    pub fn step(&mut self) {
        self.resize_order(self.sim.world.len() as usize);
        let agents = self
            .sim
            .world
            .query_mut::<(&Position, &Motion)>()
            .into_iter();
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
            let others = found.iter().map(|&other| &self.bodies[other as usize]);
            perceive(&self.bodies[place], others)
        };
        (self.points.par_iter().enumerate())
            .map_init(Vec::new, look_around)
            .collect_into_vec(&mut self.seen);
        let surroundings = self.sim.world.query_mut::<&mut Surroundings>().into_iter();
        for (surroundings, &place) in surroundings.zip(&self.places) {
            *surroundings = self.seen[place as usize];
        }

        let (sim, crowd) = (&mut self.sim, self.bodies.iter());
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
            nearest.distance.sqrt() > ELBOW_ROOM
        });
    }
}
