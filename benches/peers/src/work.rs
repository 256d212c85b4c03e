//! What a pass works out for each pair of neighbours: once for one pair, and once as a kernel.

use std::iter;

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::{Entity, World};
use hecs_spatial::{Item, PerItem, WorldIndex, kernel};
use scenes::{Fluid, Position, Velocity};

/// An entity's data in an index, and the arithmetic on it, which sums to an `R`.
///
/// Each `pass` is `#[inline]`, so that only the races that run it compile it.
pub trait Work<R: iter::Sum + Send + Sync = Vec3>: Copy + Default + Send + Sync + 'static {
    fn new(velocity: &Velocity, fluid: &Fluid) -> Self;
    fn velocity(&self) -> Vec3;
    /// What a neighbour at `offset` adds to this entity's result.
    fn pair(&self, other: &Self, offset: Vec3, radius: f32) -> R;
    /// Our pass, which does the same arithmetic in a kernel.
    fn pass(index: &WorldIndex<Self>, radius: f32) -> PerItem<Entity, R>;

    fn pass_by_map(index: &WorldIndex<Self>, radius: f32) -> PerItem<Entity, R> {
        index.neighbors(radius).map(|me, others| {
            let (at, me) = (me.position(), me.data());
            let each = others.map(|other| me.pair(other.data(), other.position() - at, radius));
            each.sum()
        })
    }

    fn rebuild(index: &mut WorldIndex<Self>, world: &World) {
        index.rebuild::<(&Position, &Velocity, &Fluid)>(world, |(at, velocity, fluid)| {
            Item::point(at.0).data(Self::new(velocity, fluid))
        });
    }
}

/// Declares work whose data is a velocity and no more.
macro_rules! on_velocity {
    ($(#[$doc:meta])* $name:ident -> $total:ty { $($arithmetic:item)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        pub struct $name(Vec3);

        impl Work<$total> for $name {
            #[inline]
            fn new(velocity: &Velocity, _: &Fluid) -> Self {
                Self(velocity.0)
            }

            #[inline]
            fn velocity(&self) -> Vec3 {
                self.0
            }

            $(#[inline] $arithmetic)+
        }
    };
}

on_velocity! {
    /// The sum of the neighbours' velocities.
    Sum -> Vec3 {
        fn pair(&self, other: &Self, _: Vec3, _: f32) -> Vec3 {
            other.0
        }

        fn pass(index: &WorldIndex<Self>, radius: f32) -> PerItem<Entity, Vec3> {
            index.neighbors(radius).accumulate(kernel!(|pair| pair.other(|other| other.0)))
        }
    }
}

on_velocity! {
    /// A particle fluid's density.
    Density -> f32 {
        fn pair(&self, _: &Self, offset: Vec3, radius: f32) -> f32 {
            (radius * radius - offset.length_squared()).powi(3)
        }

        fn pass(index: &WorldIndex<Self>, radius: f32) -> PerItem<Entity, f32> {
            let neighbors = index.neighbors(radius);
            neighbors.accumulate(kernel!(|pair| (radius * radius - pair.distance_squared()).powi(3)))
        }
    }
}

on_velocity! {
    /// Alignment, cohesion and separation.
    Flocking -> Vec3 {
        fn pair(&self, other: &Self, offset: Vec3, _: f32) -> Vec3 {
            other.0 - self.0 + offset * (0.5 - 1.0 / offset.length_squared().max(0.01))
        }

        fn pass(index: &WorldIndex<Self>, radius: f32) -> PerItem<Entity, Vec3> {
            index.neighbors(radius).accumulate(kernel!(|pair| {
                let pull = 0.5 - 1.0 / pair.distance_squared().max(0.01);
                pair.other(|other| other.0) - pair.me(|me| me.0) + pair.offset() * pull
            }))
        }
    }
}

/// A particle fluid's pressure and viscosity, on data of 20 bytes and `UNUSED` more words.
#[derive(Clone, Copy)]
pub struct Forces<const UNUSED: usize = 0> {
    velocity: Vec3,
    pressure: f32,
    density: f32,
    _unused: [u32; UNUSED],
}

/// An array of any length has no default.
impl<const UNUSED: usize> Default for Forces<UNUSED> {
    fn default() -> Self {
        Self::new(&Velocity(Vec3::ZERO), &Fluid::default())
    }
}

impl<const UNUSED: usize> Work for Forces<UNUSED> {
    fn new(velocity: &Velocity, fluid: &Fluid) -> Self {
        Self {
            velocity: velocity.0,
            pressure: fluid.pressure,
            density: fluid.density,
            _unused: [0; UNUSED],
        }
    }

    fn velocity(&self) -> Vec3 {
        self.velocity
    }

    #[inline]
    fn pair(&self, other: &Self, offset: Vec3, radius: f32) -> Vec3 {
        let (slip, squared) = (other.velocity - self.velocity, offset.length_squared());
        let distance = squared.max(1e-6).sqrt();
        let depth = radius - distance;
        let push = (self.pressure + other.pressure) * depth * depth / (distance * other.density);
        offset * (push + slip.dot(offset) / (squared + 0.01)) + slip * (depth * 0.1)
    }

    #[inline]
    fn pass(index: &WorldIndex<Self>, radius: f32) -> PerItem<Entity, Vec3> {
        index.neighbors(radius).accumulate(kernel!(|pair| {
            let slip = pair.other(|drop| drop.velocity) - pair.me(|drop| drop.velocity);
            let (offset, squared) = (pair.offset(), pair.distance_squared());
            let distance = squared.max(1e-6).sqrt();
            let depth = radius - distance;
            let pressure = pair.me(|drop| drop.pressure) + pair.other(|drop| drop.pressure);
            let push = pressure * depth * depth / (distance * pair.other(|drop| drop.density));
            offset * (push + slip.dot(offset) / (squared + 0.01)) + slip * (depth * 0.1)
        }))
    }
}
