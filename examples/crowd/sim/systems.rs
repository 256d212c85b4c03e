//! The systems that move the crowd, in the order in which a step runs them.

use hecs_spatial::glam::{Vec2, Vec3Swizzles};
use hecs_spatial::hecs::{Batch, Entity, Query, With, Without, World};
use hecs_spatial::lanes::Pair;
use hecs_spatial::{Item, WorldIndex, kernel};
use rayon::prelude::*;

use super::components::{Destination, PasserBy, Position};
use super::floor::Floor;
use super::model::{self, Motion, TIME_STEP, Temper};
use super::paths::Path;
use super::perception::{SIGHT, Surroundings, person, weigh};
use super::routes::Routes;
use super::walls::{NearestWall, Walls};

/// Agents in one parallel task.
const BATCH: u32 = 2048;
/// A passer-by looks at its flow field after about half a cell: this many steps, in cells of 1 m.
const STEPS_PER_METRE_CELL: f32 = 8.0;
/// With walls this near on both sides, two-way traffic goes in single files.
const NARROW: f32 = 1.01;
/// Steps between counts of the crowd.
const CENSUS_PERIOD: usize = 10;
/// Sets the work that a step spends on planning. In the city, a field is renewed every 13 s.
const AGENTS_PER_PLANNED_CELL: usize = 30;
/// A small crowd has few streets to choose from, and can afford to plan up to this many cells.
const SMALL_PLAN: usize = 1200;

/// Takes a snapshot of the crowd. Each agent's `Motion` goes with it, for its neighbours to read.
pub fn rebuild(world: &World, index: &mut WorldIndex<Motion>) {
    index.rebuild::<(&Position, &Motion)>(world, |(at, &motion)| Item::point(at.0).data(motion));
}

/// Has everyone look at their neighbours.
pub fn perceive(world: &World, index: &WorldIndex<Motion>, floor: &Floor, walls: &Walls) {
    let look = kernel!(|pair: Pair<Motion>| weigh(
        person!(pair.me),
        person!(pair.other),
        pair.offset().xy()
    ));
    let note = |seen: &mut Surroundings, &totals: &_| *seen = Surroundings::from(totals);
    (index.neighbors(SIGHT).accumulate(look)).apply::<&mut Surroundings>(world, note);

    // Those near a thin wall look again, and pay to check that each neighbour is on their side.
    if walls.any_are_thin() {
        index
            .filter(|me| walls.is_thin_near(floor, me.position().xy()))
            .neighbors(SIGHT)
            .among(index)
            .filter(|me, other| {
                me.entity() != other.entity()
                    && floor.is_in_sight(me.position().xy(), other.position().xy())
            })
            .accumulate(look)
            .apply::<&mut Surroundings>(world, note);
    }
}

/// Counts the `crowd` now and then, and does this step's share of planning routes around it.
pub fn survey(
    crowd: impl Iterator<Item = (Vec2, Vec2)>,
    agents: usize,
    floor: &Floor,
    routes: &mut Routes,
    step: usize,
) {
    if step.is_multiple_of(CENSUS_PERIOD) {
        routes.traffic.update(crowd);
    }
    routes.replan(
        floor,
        (agents.div_ceil(AGENTS_PER_PLANNED_CELL)).max(SMALL_PLAN.min(agents / 8)),
    );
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
            batch.for_each(|(at, motion, temper, nearest, seen)| {
                let velocity = model::pace(motion, temper, seen);
                let from_wall =
                    walls.slide(&mut at.0, motion.radius, velocity * TIME_STEP, nearest);
                model::turn(motion, temper, seen, from_wall);
                model::lose_patience(motion, temper, velocity);
            });
        });
}

/// Points a share of the agents along their flow fields, and returns those that have arrived.
pub fn route(world: &mut World, floor: &Floor, routes: &Routes, step: usize) -> Vec<Entity> {
    let period = (STEPS_PER_METRE_CELL * floor.cell_size).clamp(1.0, STEPS_PER_METRE_CELL) as usize;
    let passers_by = batches::<With<Follower, &PasserBy>>(world, period, step).into_par_iter();
    let mut arrived: Vec<_> = passers_by
        .flat_map_iter(|batch| steer(batch, floor, routes))
        .collect();
    // The others may be runners, and look on every step.
    let others = batches::<Without<Follower, &PasserBy>>(world, 1, 0).into_par_iter();
    arrived.par_extend(others.flat_map_iter(|batch| steer(batch, floor, routes)));
    arrived
}

type Follower<'a> = (
    Entity,
    &'a Position,
    &'a Destination,
    &'a NearestWall,
    &'a mut Motion,
    &'a mut Temper,
);

fn steer<'a>(
    followers: impl Iterator<Item = Follower<'a>>,
    floor: &Floor,
    routes: &Routes,
) -> Vec<Entity> {
    // Reading the fields in a loop of its own lets the cache misses overlap.
    let mut signs = Vec::with_capacity(BATCH as usize);
    signs.extend(followers.map(|follower @ (_, at, to, ..)| {
        (routes.sign(to.0.into(), floor.cell_at(at.0)), follower)
    }));
    let mut arrived = Vec::new();
    for (sign, (entity, &Position(at), _, wall, motion, temper)) in signs {
        match sign.direction() {
            None => arrived.push(entity),
            Some(Vec2::ZERO) if !floor.is_open(at) => motion.way = floor.way_out(at),
            Some(way) => {
                let from_wall = wall.offset_to(at);
                temper.in_file = from_wall.length_squared() < (NARROW / 2.0).powi(2)
                    && [NARROW, -NARROW]
                        .iter()
                        .all(|&side| !floor.is_open(at + way.perp() * side))
                    && routes.oppose(floor.cell_at(at), way);
                motion.way = if temper.in_file {
                    way
                } else {
                    routes.traffic.deflect(at, way, from_wall)
                };
            }
        }
    }
    arrived
}

/// Points those with waypoints of their own along their paths, and returns those that have arrived.
pub fn follow_paths(world: &mut World, floor: &Floor, walls: &Walls) -> Vec<Entity> {
    batches::<(Entity, &Position, &mut Path, &mut Motion)>(world, 1, 0)
        .into_par_iter()
        .flat_map_iter(|batch| {
            batch.filter_map(|(entity, at, path, motion)| {
                let Some(way) = path.direction(at.0, motion.radius, floor, walls) else {
                    return Some(entity);
                };
                motion.way = way;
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
