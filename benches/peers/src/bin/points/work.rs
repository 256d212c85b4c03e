//! What a pass works out for each pair of neighbours.

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::Entity;
use hecs_spatial::{PerItem, WorldIndex};
use scenes::{Fluid, Velocity};

/// An entity's data in an index, and the arithmetic on it.
pub trait Work: Copy + Default + Send + Sync + 'static {
    fn new(velocity: &Velocity, fluid: &Fluid) -> Self;
    fn velocity(&self) -> Vec3;
    /// What a neighbour at `offset` adds to this entity's result.
    fn pair(&self, other: &Self, offset: Vec3, radius: f32) -> Vec3;

    /// Our pass, which does the same arithmetic.
    fn pass(index: &WorldIndex<Self>, radius: f32) -> PerItem<Entity, Vec3> {
        index.neighbors(radius).map(|me, others| {
            let (at, me) = (me.position(), me.data());
            let each = others.map(|other| me.pair(other.data(), other.position() - at, radius));
            each.sum()
        })
    }
}

/// The sum of the neighbours' velocities.
#[derive(Clone, Copy, Default)]
pub struct Sum(Vec3);

impl Work for Sum {
    fn new(velocity: &Velocity, _: &Fluid) -> Self {
        Self(velocity.0)
    }

    fn velocity(&self) -> Vec3 {
        self.0
    }

    #[inline]
    fn pair(&self, other: &Self, _: Vec3, _: f32) -> Vec3 {
        other.0
    }
}

/// A particle fluid's pressure and viscosity.
#[derive(Clone, Copy, Default)]
pub struct Forces {
    velocity: Vec3,
    pressure: f32,
    density: f32,
}

impl Work for Forces {
    fn new(velocity: &Velocity, fluid: &Fluid) -> Self {
        Self {
            velocity: velocity.0,
            pressure: fluid.pressure,
            density: fluid.density,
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
}
