//! Balls, against parry's tree with its own tests for them. Each is the ball inside a cube.

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::World;
use hecs_spatial::{Item, Ray, WorldIndex};
use peers::Race;
use rayon::prelude::*;
use scenes::{HalfExtents, Position};

use crate::contestant::Contestant;
use crate::parry::{Parry, Upkeep};

/// That of the ball in a sphere cast.
const CAST_RADIUS: f32 = 0.1;

/// A number that depends on a contact's whole normal and its depth, but not on the pair's order.
pub fn push(normal: Vec3, gap: f32) -> f64 {
    f64::from(normal.abs().element_sum() * -gap)
}

fn rebuild(index: &mut WorldIndex, world: &World) {
    index.rebuild::<(&Position, &HalfExtents)>(world, |(at, half)| Item::sphere(at.0, half.0.x));
}

fn agree(a: &f64, b: &f64) -> bool {
    (a - b).abs() <= a * 2e-3
}

/// A frame takes in the balls where `place` has put them, and finds each contact's normal and depth.
pub fn contacts(work: &str, world: &World, margin: f32, place: impl Fn(u64)) {
    if !peers::is_chosen(work) {
        return;
    }
    let mut index = WorldIndex::new();
    let mut race = Race::new(work).agreeing(agree).enter("ours", move || {
        rebuild(&mut index, world);
        let contacts = index
            .pairs(0.0)
            .into_par_iter()
            .map(|(a, b)| a.separation(b));
        contacts.map(|(normal, gap)| push(normal, gap)).sum()
    });
    for (name, upkeep) in [
        ("parry refit", Upkeep::Refit),
        ("parry margin", Upkeep::Margin(margin)),
        ("parry rebuild", Upkeep::Rebuild),
    ] {
        let mut parry = Parry::new(upkeep);
        for frame in 0..crate::WARM_FRAMES {
            place(frame);
            parry.frame(world);
        }
        race = race.enter(name, move || parry.ball_contacts(world));
    }
    race.before_run(|frame| place(crate::WARM_FRAMES + frame))
        .run();
}

pub fn queries(world: &World, rays: &[(Vec3, Vec3)]) {
    let (mut index, mut parry) = (WorldIndex::new(), Parry::default());
    rebuild(&mut index, world);
    parry.settle(world);
    fn total(rays: &[(Vec3, Vec3)], distance: impl Fn((Vec3, Vec3)) -> Option<f32>) -> f64 {
        rays.iter()
            .filter_map(|&ray| distance(ray))
            .map(f64::from)
            .sum()
    }
    (Race::new("nearest ball").agreeing(agree).per(rays.len()))
        .enter("ours", || {
            total(rays, |(at, _)| Some(index.nearest(at, f32::INFINITY)?.1))
        })
        .enter("parry", || total(rays, |(at, _)| parry.nearest_ball(at)))
        .run();
    for (work, radius) in [("ray at balls", 0.0), ("sphere cast at balls", CAST_RADIUS)] {
        // A sweep passes a ball that it starts slightly inside and is leaving. parry's does not.
        let is_clear = |ray: &(Vec3, Vec3)| index.nearest(ray.0, radius).is_none();
        let rays = Vec::from_iter(rays.iter().copied().filter(is_clear));
        let ours = |(from, along)| Ray::new(from, along, f32::INFINITY).rounded(radius);
        (Race::new(work).agreeing(agree).per(rays.len()))
            .enter("ours", || {
                total(&rays, |ray| Some(index.raycast(ours(ray))?.1))
            })
            .enter("parry", || {
                total(&rays, |ray| parry.cast_at_balls(ray, radius))
            })
            .run();
    }
}
