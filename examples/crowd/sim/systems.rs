//! The systems that move the crowd, in the order in which a step runs them.

use hecs_spatial::hecs::{Batch, Entity, Query, World};
use hecs_spatial::{Item, WorldIndex};
use rayon::prelude::*;

use super::components::{Destination, Position};
use super::floor::Floor;
use super::model::{self, Motion, TIME_STEP, Temper};
use super::perception::{self, Body, SIGHT, Surroundings};
use super::routes::Routes;
use super::walls::{NearestWall, Walls};

/// Agents in one parallel task.
const BATCH: u32 = 2048;
/// Steps between an agent's looks at its flow field. It walks about half a metre in that time.
const ROUTE_PERIOD: usize = 8;
/// Steps between counts of the crowd.
const CENSUS_PERIOD: usize = 10;
/// Sets the work that a step spends on planning. In the city, a field is renewed every 13 s.
const AGENTS_PER_PLANNED_CELL: usize = 30;

/// Takes a snapshot of the crowd. Each agent's `Body` goes with it, for its neighbours to read.
pub fn rebuild(world: &World, index: &mut WorldIndex<Body>) {
    index.rebuild::<(&Position, &Motion)>(world, |(&Position(position), &motion)| {
        Item::point(position).data(Body { position, motion })
    });
}

/// Has every agent look at its neighbours.
pub fn perceive(world: &World, index: &WorldIndex<Body>) {
    index
        .neighbors(SIGHT)
        .map(|me, others| perception::perceive(me.data(), others.map(|other| other.data())))
        .apply::<&mut Surroundings>(world, |surroundings, seen| *surroundings = *seen);
}

/// Counts the `crowd` now and then, and does this step's share of planning routes around it.
pub fn survey<'a>(
    crowd: impl Iterator<Item = &'a Body>,
    agents: usize,
    floor: &Floor,
    routes: &mut Routes,
    step: usize,
) {
    if step.is_multiple_of(CENSUS_PERIOD) {
        routes.traffic.update(crowd);
    }
    routes.replan(floor, agents.div_ceil(AGENTS_PER_PLANNED_CELL));
}

/// Moves every agent, keeps it out of the walls, and turns it for the next step.
pub fn walk(world: &mut World, walls: &Walls) {
    type Walker<'a> = (
        &'a mut Position,
        &'a mut Motion,
        &'a mut Temper,
        &'a mut NearestWall,
        &'a Surroundings,
    );
    batches::<Walker>(world, 1, 0)
        .into_par_iter()
        .for_each(|batch| {
            batch.for_each(|(position, motion, temper, nearest, seen)| {
                let velocity = model::pace(motion, temper, seen);
                let from_wall = walls.slide(&mut position.0, velocity * TIME_STEP, nearest);
                model::turn(motion, temper, seen, from_wall);
                model::lose_patience(motion, temper, velocity);
            });
        });
}

/// Points a share of the agents along their flow fields, and returns those that have arrived.
pub fn route(world: &mut World, floor: &Floor, routes: &Routes, step: usize) -> Vec<Entity> {
    batches::<(Entity, &Position, &Destination, &mut Motion)>(world, ROUTE_PERIOD, step)
        .into_par_iter()
        .flat_map_iter(|batch| {
            batch.filter_map(|(entity, &Position(at), destination, motion)| {
                let Some(way) = routes.direction(destination.0.into(), floor.cell_at(at)) else {
                    return Some(entity);
                };
                motion.way = routes.traffic.deflect(at, way);
                None
            })
        })
        .collect()
}

/// The batches whose turn it is at `step`, if each has a turn once in `period` steps.
fn batches<'w, Q: Query + 'w>(
    world: &'w mut World,
    period: usize,
    step: usize,
) -> Vec<Batch<'w, Q>> {
    let batches = world.query_mut::<Q>().into_iter_batched(BATCH);
    batches.skip(step % period).step_by(period).collect()
}
