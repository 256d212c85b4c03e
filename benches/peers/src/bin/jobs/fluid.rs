//! A step of a position-based fluid, in ten passes. Neighbours are found once, at the predicted
//! positions. Then five times over, a pass turns each drop's density into a multiplier, and another
//! moves the drops by those.

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::World;
use hecs_spatial::{Item, WorldIndex, kernel, lanes};
use peers::{Arrays, Cloud, Grid};
use rayon::prelude::*;
use scenes::{Position, Velocity};

use crate::Step;
use crate::by_hand::{self, Lists, Real, State, Style, Terms, Vector, to_vec3};

const NEIGHBORS: usize = 30;
const ITERATIONS: usize = 5;
const SECONDS: f32 = 0.05;
/// Keeps a multiplier finite where the slopes are all near zero.
const SOFTNESS: f32 = 1.0;
/// Keeps a slope finite between drops at one place.
const CLOSEST_SQUARED: f32 = 1e-12;

#[derive(Clone, Copy)]
struct Water {
    radius: f32,
    per_radius: f32,
    rest_density: f32,
}

impl Water {
    /// From a drop's density, the sum of its slopes, and the sum of their squares.
    #[inline]
    fn multiplier(self, density: f32, slope: Vec3, squares: f32) -> f32 {
        let excess = (density / self.rest_density - 1.0).max(0.0);
        -0.25 * self.radius * excess / (slope.length_squared() + squares + SOFTNESS)
    }
}

pub fn race(name: &str, cloud: &Cloud) {
    let radius = scenes::radius_for(&cloud.points, NEIGHBORS);
    // A neighbour's mean weight, over a disc or a ball.
    let weight = if cloud.is_flat() { 0.25 } else { 16.0 / 105.0 };
    let water = Water {
        radius,
        per_radius: radius.recip(),
        rest_density: 1.0 + NEIGHBORS as f32 * weight,
    };
    let rivals = if cloud.is_flat() {
        by_hand::steps(cloud, radius, |grid, style| {
            on_grid::<2>(grid, style, water)
        })
    } else {
        by_hand::steps(cloud, radius, |grid, style| {
            on_grid::<3>(grid, style, water)
        })
    };
    let mut index = WorldIndex::new();
    let ours: Step = (
        "ours",
        Box::new(move |world| step(world, &mut index, water)),
    );
    crate::race_steps(name, cloud, radius, [ours].into_iter().chain(rivals));
}

#[inline]
fn predict((at, velocity): (&Position, &Velocity)) -> Vec3 {
    at.0 + velocity.0 * SECONDS
}

#[inline]
fn arrive((at, velocity): (&mut Position, &mut Velocity), to: Vec3) {
    (at.0, velocity.0) = (to, (to - at.0) / SECONDS);
}

#[derive(Clone, Copy)]
struct Particle {
    at: Vec3,
    multiplier: f32,
}

fn step(world: &World, index: &mut WorldIndex<Particle>, water: Water) {
    index.rebuild::<(&Position, &Velocity)>(world, |drop| {
        let (at, multiplier) = (predict(drop), 0.0);
        Item::point(at).data(Particle { at, multiplier })
    });
    let Water {
        radius, per_radius, ..
    } = water;
    for _ in 0..ITERATIONS {
        index
            .neighbors(radius)
            .accumulate(kernel!(|pair| {
                let offset = pair.other(|drop| drop.at) - pair.me(|drop| drop.at);
                let near = (1.0 - offset.length_squared() * (per_radius * per_radius)).max(0.0);
                let slope = slope(offset, per_radius);
                (near * near * near, slope, slope.length_squared())
            }))
            // A drop weighs 1 in its own density.
            .store(index, |drop, &(density, slopes, squares)| {
                drop.multiplier = water.multiplier(1.0 + density, slopes, squares);
            });
        index
            .neighbors(radius)
            .accumulate(kernel!(|pair| {
                let offset = pair.other(|drop| drop.at) - pair.me(|drop| drop.at);
                let both = pair.me(|drop| drop.multiplier) + pair.other(|drop| drop.multiplier);
                slope(offset, per_radius) * both
            }))
            .store(index, |drop, &push| drop.at += push);
    }
    index
        .map(|hit| hit.data().at)
        .apply::<(&mut Position, &mut Velocity)>(world, |drop, &to| arrive(drop, to));
}

/// [`Water::slope`], in lanes.
#[inline(always)]
fn slope(offset: lanes::Vec3, per_radius: f32) -> lanes::Vec3 {
    let distance = offset.length_squared().max(CLOSEST_SQUARED).sqrt();
    let depth = (1.0 - distance * per_radius).max(0.0);
    offset * (depth * depth / distance)
}

impl Water {
    /// How a neighbour's weight changes as the drop moves.
    #[inline(always)]
    fn slope<T: Real, const D: usize>(self, offset: Vector<T, D>) -> Vector<T, D> {
        let distance = offset.length_squared().at_least(CLOSEST_SQUARED).root();
        let depth = (distance * -self.per_radius + 1.0).at_least(0.0);
        offset * (depth * depth / distance)
    }
}

#[derive(Clone, Copy)]
struct Density(Water);

impl<const D: usize> Terms<D, 1, 2> for Density {
    #[inline(always)]
    fn of<T: Real>(
        self,
        offset: Vector<T, D>,
        _: Vector<T, 1>,
        _: Vector<T, 1>,
    ) -> (Vector<T, D>, Vector<T, 2>) {
        let Self(water) = self;
        let slope = water.slope(offset);
        let near =
            (offset.length_squared() * -(water.per_radius * water.per_radius) + 1.0).at_least(0.0);
        (slope, Vector([near * near * near, slope.length_squared()]))
    }
}

#[derive(Clone, Copy)]
struct Push(Water);

impl<const D: usize> Terms<D, 1, 0> for Push {
    #[inline(always)]
    fn of<T: Real>(
        self,
        offset: Vector<T, D>,
        me: Vector<T, 1>,
        other: Vector<T, 1>,
    ) -> (Vector<T, D>, Vector<T, 0>) {
        (self.0.slope(offset) * (me.0[0] + other.0[0]), Vector([]))
    }
}

fn on_grid<const D: usize>(mut grid: Grid<D>, style: Style, water: Water) -> impl FnMut(&World) {
    let (mut arrays, mut lists) = (Arrays::<D, ()>::default(), Lists::new(style));
    let (mut moved, mut weighed) = (Vec::new(), Vec::new());
    move |world| {
        rayon::scope(|_| {
            let rows = &mut arrays.rows;
            peers::gather::<(&Position, &Velocity), _>(world, rows, |drop| (predict(drop), ()));
            grid.rebuild(&mut arrays);
            lists.find(&grid, &arrays.points);
            let states = arrays
                .points
                .par_iter()
                .map(|&at| State::new(Vector(at), 0.0));
            states.collect_into_vec(&mut moved);
            weighed.resize(moved.len(), State::default());
            for _ in 0..ITERATIONS {
                lists.pass(&moved, Density(water), &mut weighed, |me, slope, sums| {
                    let Vector([density, squares]) = sums;
                    let multiplier = water.multiplier(density, to_vec3(slope.0), squares);
                    State::new(me.position::<D>(), multiplier)
                });
                lists.pass(&weighed, Push(water), &mut moved, |me, push, _| {
                    State::new(me.position() + push, 0.0)
                });
            }
            arrays.apply::<(&mut Position, &mut Velocity), _>(world, &moved, |drop, state| {
                arrive(drop, to_vec3(state.position::<D>().0));
            });
        });
    }
}
