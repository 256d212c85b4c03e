//! What a game does between steps: it gives people orders, and opens and shuts doors.

use anyhow::{Context, Result, ensure};
use hecs_spatial::glam::Vec2;
use hecs_spatial::hecs::Entity;

use super::Simulation;
use super::components::{Destination, PasserBy};
use super::floor::Rect;
use super::model::{Motion, Temper};
use super::paths::Path;
use super::routes::Routes;
use super::walls::{NearestWall, Walls};

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    /// Walk to the nearest place of a shared destination, around any jams.
    Head(u8),
    /// Walk to each of these points in turn, around any walls. A target is a list of one.
    Visit(Vec<Vec2>),
    /// Stay, but make way for others.
    Wait,
    /// Stay, whoever pushes.
    StandFast,
}

impl Simulation {
    pub(super) fn check_destination(&self, destination: u8) -> Result<()> {
        let count = self.routes.destinations.len();
        ensure!(
            usize::from(destination) < count,
            "there is no destination {destination}: there are {count}"
        );
        Ok(())
    }

    /// Replaces a person's order. While no way leads to their goal, they wait for one.
    ///
    /// A passer-by who is given an order is no longer despawned on arrival.
    pub fn order(&mut self, person: Entity, order: Order) -> Result<()> {
        match &order {
            &Order::Head(destination) => self.check_destination(destination)?,
            Order::Visit(points) => {
                for &point in points {
                    ensure!(
                        self.floor.bounds().contains(point),
                        "{point} is off the floor"
                    );
                }
            }
            Order::Wait | Order::StandFast => {}
        }
        let found = (self.world).query_one_mut::<(&mut Motion, &mut Temper)>(person);
        let (motion, temper) = found.context("there is no such person")?;
        motion.set_way(Vec2::ZERO);
        (temper.stands_fast, temper.in_file) = (order == Order::StandFast, false);
        self.world.remove_one::<Destination>(person).ok();
        self.world.remove_one::<PasserBy>(person).ok();
        self.world.remove_one::<Path>(person).ok();
        match order {
            Order::Head(destination) => self.world.insert_one(person, Destination(destination))?,
            Order::Visit(points) => self.world.insert_one(person, Path::new(points))?,
            Order::Wait | Order::StandFast => {}
        }
        Ok(())
    }

    /// Opens or shuts a part of the floor, and plans all routes again. Whoever is in it walks out.
    pub fn set_door(&mut self, door: Rect, open: bool) {
        self.floor.set(door, open);
        self.walls = Walls::new(&self.floor);
        self.routes = Routes::new(&self.floor, &self.walls, &self.routes.destinations);
        for (nearest, path) in self
            .world
            .query_mut::<(&mut NearestWall, Option<&mut Path>)>()
        {
            *nearest = NearestWall::default();
            path.map(Path::forget_corners);
        }
    }
}
