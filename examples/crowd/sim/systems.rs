//! The systems that move the crowd, in the order in which a step runs them.

use hecs_spatial::glam::{Vec2, Vec3Swizzles};
use hecs_spatial::hecs::{Batch, Entity, Or, Query, With, Without, World};
use hecs_spatial::lanes::Pair;
use hecs_spatial::{Item, PerItem, WorldIndex, kernel};
use rayon::prelude::*;

use super::components::{Destination, PasserBy, Position};
use super::floor::Floor;
use super::model::{self, Motion, TIME_STEP, Temper};
use super::paths::{Path, make_room};
use super::perception::{Surroundings, Totals, person, weigh};
use super::routes::Routes;
use super::walls::{NearestWall, Walls};

/// Agents in one parallel task.
pub const BATCH: u32 = 2048;
/// A passer-by looks at its flow field after about half a cell: this many steps, in cells of 1 m.
const STEPS_PER_METRE_CELL: f32 = 8.0;
/// With walls this near on both sides, two-way traffic goes in single files.
const NARROW: f32 = 1.01;
/// Steps between counts of the crowd.
const CENSUS_PERIOD: usize = 20;
/// Sets the work that a step spends on planning. In the city, a field is renewed every 40 s.
const AGENTS_PER_PLANNED_CELL: usize = 90;
/// A small crowd has few streets to choose from, and can afford to plan up to this many cells.
const SMALL_PLAN: usize = 1200;

/// Takes a snapshot of the crowd. Each agent's `Motion` goes with it, for its neighbours to read.
pub fn rebuild(world: &World, index: &mut WorldIndex<Motion>) {
    index.rebuild::<(&Position, &Motion)>(world, |(at, &motion)| Item::point(at.0).data(motion));
}

/// What each person makes of their neighbours.
pub struct Sightings {
    pub by_all: PerItem<Entity, Totals>,
    /// Those near a thin wall look again, and pay to check that each neighbour is on their side.
    pub by_thin_walls: Option<PerItem<Entity, Totals>>,
}

/// Has everyone look at their neighbours.
pub fn perceive(index: &WorldIndex<Motion>, sight: f32, floor: &Floor, walls: &Walls) -> Sightings {
    let look = kernel!(|pair: Pair<Motion>| weigh(
        person!(pair.me),
        person!(pair.other),
        pair.offset().xy()
    ));
    let look_again = || {
        index
            .filter(|me| walls.is_thin_near(floor, me.position().xy()))
            .neighbors(sight)
            .among(index)
            .filter(|me, other| {
                me.entity() != other.entity()
                    && floor.is_in_sight(me.position().xy(), other.position().xy())
            })
            .accumulate(look)
    };
    Sightings {
        by_all: index.neighbors(sight).accumulate(look),
        by_thin_walls: walls.any_are_thin().then(look_again),
    }
}

/// Moves everyone, by what they saw.
pub fn walk(world: &World, seen: &Sightings, floor: &Floor, walls: &Walls) {
    seen.by_all.apply::<Walker>(
        world,
        #[inline(always)]
        |walker, &totals| {
            if !walls.is_thin_near(floor, walker.0.0) {
                stride(walker, totals.into(), walls);
            }
        },
    );
    if let Some(seen) = &seen.by_thin_walls {
        seen.apply::<Walker>(world, |walker, &totals| {
            stride(walker, totals.into(), walls)
        });
    }
}

pub type Walker<'a> = (
    &'a mut Position,
    &'a mut Motion,
    &'a mut Temper,
    &'a mut NearestWall,
);

/// Moves one person, keeps them out of the walls, and turns them for the next step.
#[inline(always)]
pub fn stride(walker: Walker, seen: Surroundings, walls: &Walls) {
    let (Position(at), motion, temper, nearest) = walker;
    if temper.stands_fast || temper.free_speed == 0.0 {
        motion.set_way(Vec2::ZERO);
        motion.speed = 0.0;
        return;
    }
    let from_wall = nearest.within_reach(*at);
    let velocity = model::pace(motion, temper, &seen);
    walls.slide(at, motion.radius(), velocity * TIME_STEP, nearest);
    model::turn(motion, temper, &seen, from_wall);
    model::lose_patience(temper, motion.way(), velocity);
}

/// Counts the crowd now and then, and does this step's share of planning routes around it.
pub fn survey(world: &mut World, floor: &Floor, routes: &mut Routes, step: usize) {
    if step.is_multiple_of(CENSUS_PERIOD) {
        let crowd = world.query_mut::<(&Position, &Motion)>().into_iter();
        (routes.traffic).update(crowd.map(|(at, motion)| (at.0, motion.way())));
    }
    let agents = world.len() as usize;
    let cells = agents.div_ceil(AGENTS_PER_PLANNED_CELL);
    routes.replan(floor, cells.max(SMALL_PLAN.min(agents / 8)));
}

/// Points a share of the agents along their flow fields, and returns those that have arrived.
pub fn route(world: &mut World, floor: &Floor, routes: &Routes, step: usize) -> Vec<Entity> {
    let period = (STEPS_PER_METRE_CELL * floor.cell_size).clamp(1.0, STEPS_PER_METRE_CELL) as usize;
    let mut passers_by = batches::<With<Follower, &PasserBy>>(world);
    // Batches that follow each other are near in space, and read the same parts of the grids.
    let [first, end] = [0, 1].map(|next| passers_by.len() * (step % period + next) / period);
    let mut arrived: Vec<_> = (passers_by.par_drain(first..end))
        .flat_map_iter(|batch| steer(batch, floor, routes))
        .collect();
    // The others may be runners, and look on every step.
    let others = batches::<Without<Follower, &PasserBy>>(world).into_par_iter();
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
    let mut people = Vec::with_capacity(BATCH as usize);
    let mut places = Vec::with_capacity(BATCH as usize);
    followers.for_each(|(entity, &Position(at), to, wall, motion, temper)| {
        people.push((entity, at, wall, motion, temper));
        places.push((to.0, floor.cell_at(at) as u32));
    });
    // Reading the fields in a loop of its own lets the cache misses overlap.
    let read = |(to, cell): (u8, u32)| routes.sign(to.into(), cell as usize);
    let signs = Vec::from_iter(places.into_iter().map(read));
    let mut arrived = Vec::new();
    for ((entity, at, wall, motion, temper), sign) in people.into_iter().zip(signs) {
        match sign.direction() {
            None => arrived.push(entity),
            Some(Vec2::ZERO) if !floor.is_open(at) => motion.set_way(floor.way_out(at)),
            Some(way) => {
                let from_wall = wall.offset_to(at);
                temper.in_file = from_wall.length_squared() < (NARROW / 2.0).powi(2)
                    && [NARROW, -NARROW]
                        .iter()
                        .all(|&side| !floor.is_open(at + way.perp() * side))
                    && routes.oppose(floor.cell_at(at), way);
                motion.set_way(if temper.in_file {
                    way
                } else {
                    routes.traffic.deflect(at, way, from_wall)
                });
            }
        }
    }
    arrived
}

/// Points those with waypoints of their own along their paths, and returns those that have arrived.
pub fn follow_paths(world: &mut World, floor: &Floor, walls: &Walls) -> Vec<Entity> {
    batches::<(Entity, &Position, &NearestWall, &mut Motion, &mut Path)>(world)
        .into_par_iter()
        .flat_map_iter(|batch| {
            batch.filter_map(|(entity, at, wall, motion, path)| {
                let Some(way) = path.direction(at.0, motion.radius(), floor, walls) else {
                    return Some(entity);
                };
                motion.set_way(make_room(way, wall.offset_to(at.0), motion.radius()));
                None
            })
        })
        .collect()
}

/// Has those with nowhere to go walk out of a door that has shut on them, and then wait again.
pub fn leave_doors(world: &mut World, floor: &Floor) {
    let people = world
        .query_mut::<(&Position, &mut Motion)>()
        .with::<&Temper>();
    for (&Position(at), motion) in people.without::<Or<&Destination, &Path>>() {
        motion.set_way(if floor.is_open(at) {
            Vec2::ZERO
        } else {
            floor.way_out(at)
        });
    }
}

/// The entities that match `Q`, in parts for several threads.
pub fn batches<'w, Q: Query + 'w>(world: &'w mut World) -> Vec<Batch<'w, Q>> {
    world.query_mut::<Q>().into_iter_batched(BATCH).collect()
}
