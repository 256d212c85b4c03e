//! A step of flocking: each bird matches its neighbours' speed, closes on them, and keeps clear.

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::World;
use hecs_spatial::{Item, WorldIndex, kernel, lanes::F32};
use peers::{Arrays, Cloud, Grid, coordinates};
use scenes::{Position, Velocity};

use crate::Step;
use crate::by_hand::{self, Real, Style, Sweep, Terms, Vector, to_vec3};

const NEIGHBORS: usize = 24;
const SECONDS: f32 = 0.1;
const COHESION: f32 = 0.5;
/// Birds closer than the root of this push no harder.
const CLOSEST_SQUARED: f32 = 0.01;

pub fn race(name: &str, cloud: &Cloud) {
    let radius = scenes::radius_for(&cloud.points, NEIGHBORS);
    let rivals = if cloud.is_flat() {
        by_hand::steps(cloud, radius, on_grid::<2>)
    } else {
        by_hand::steps(cloud, radius, on_grid::<3>)
    };
    let mut index = WorldIndex::new();
    let ours: Step = (
        "ours",
        Box::new(move |world| step(world, &mut index, radius)),
    );
    crate::race_steps(name, cloud, radius, [ours].into_iter().chain(rivals));
}

/// `flock` counts the bird itself.
#[inline]
fn fly((at, velocity): (&mut Position, &mut Velocity), urge: Vec3, flock: f32) {
    velocity.0 += urge * (SECONDS / flock);
    at.0 += velocity.0 * SECONDS;
}

fn step(world: &World, index: &mut WorldIndex<Vec3>, radius: f32) {
    index.rebuild::<(&Position, &Velocity)>(world, |(at, v)| Item::point(at.0).data(v.0));
    index
        .neighbors(radius)
        .accumulate(kernel!(|pair| {
            let pull = COHESION - 1.0 / pair.distance_squared().max(CLOSEST_SQUARED);
            let urge = pair.other(|&v| v) - pair.me(|&v| v) + pair.offset() * pull;
            (urge, F32::ONE)
        }))
        .apply::<(&mut Position, &mut Velocity)>(world, |bird, &(urge, count)| {
            fly(bird, urge, count + 1.0);
        });
}

#[derive(Clone, Copy)]
struct Urge;

impl<const D: usize> Terms<D, D, 1> for Urge {
    #[inline(always)]
    fn of<T: Real>(
        self,
        offset: Vector<T, D>,
        me: Vector<T, D>,
        other: Vector<T, D>,
    ) -> (Vector<T, D>, Vector<T, 1>) {
        let squared = offset.length_squared().at_least(CLOSEST_SQUARED);
        let pull = squared.constant(-1.0) / squared + COHESION;
        (other - me + offset * pull, Vector([pull.constant(1.0)]))
    }
}

/// An array of any length has no default.
#[derive(Clone, Copy)]
struct Heading<const D: usize>([f32; D]);

impl<const D: usize> Default for Heading<D> {
    fn default() -> Self {
        Self([0.0; D])
    }
}

impl<const D: usize> From<Heading<D>> for [f32; D] {
    #[inline]
    fn from(heading: Heading<D>) -> Self {
        heading.0
    }
}

fn on_grid<const D: usize>(mut grid: Grid<D>, style: Style) -> impl FnMut(&World) {
    let (mut arrays, mut sweep, mut urges) = (Arrays::default(), Sweep::new(style), Vec::new());
    move |world| {
        rayon::scope(|_| {
            peers::gather::<(&Position, &Velocity), _>(world, &mut arrays.rows, |(at, v)| {
                (at.0, Heading(coordinates(v.0)))
            });
            grid.rebuild(&mut arrays);
            urges.resize(arrays.rows.len(), (Vec3::ZERO, 0.0));
            sweep.pass((&grid, &arrays), Urge, &mut urges, |urge, flock| {
                (to_vec3(urge.0), flock.0[0])
            });
            arrays.apply::<(&mut Position, &mut Velocity), _>(
                world,
                &urges,
                |bird, &(urge, flock)| fly(bird, urge, flock),
            );
        });
    }
}
