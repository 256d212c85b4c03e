//! A spatial index for the [hecs] ECS: what is near this, for every entity, every frame.
//!
//! ```
//! use hecs_spatial::{Item, Sphere, WorldIndex, glam::Vec3, hecs::World, kernel};
//!
//! struct Position(Vec3);
//! struct Velocity(Vec3);
//!
//! let mut world = World::new();
//! let bird = world.spawn((Position(Vec3::ZERO), Velocity(Vec3::X)));
//! world.spawn((Position(Vec3::ONE), Velocity(Vec3::Y)));
//!
//! // Each frame: take a snapshot, with whatever the queries will read.
//! let mut index = WorldIndex::new();
//! index.rebuild::<(&Position, &Velocity)>(&world, |(at, v)| Item::point(at.0).data(v.0));
//!
//! // Ask about one place,
//! assert_eq!(index.within(Sphere::new(Vec3::ZERO, 2.0)).count(), 2);
//!
//! // or about every entity at once, in parallel.
//! index
//!     .neighbors(3.0)
//!     .accumulate(kernel!(|pair| pair.other(|&v| v) - pair.me(|&v| v)))
//!     .apply::<&mut Velocity>(&world, |v, pull| v.0 += *pull * 0.5);
//! assert_eq!(world.get::<&Velocity>(bird).unwrap().0, Vec3::new(0.5, 0.5, 0.0));
//! ```
//!
//! Start at [`WorldIndex`], or at [`Octree`] without hecs. [`Selection`] describes each query.
//!
//! - **Exact.** Every query returns what a brute-force loop would. Distances are plain, never
//!   squared, and every limit is inclusive. `f32::INFINITY` means no limit.
//! - **Any point type.** A point is anything that converts into `[f32; 2]` or `[f32; 3]`: arrays,
//!   tuples, and the vectors of any glam version.
//! - **No bad input panics.** An item with a NaN is [skipped](Octree::skipped), and a query with a
//!   NaN or a negative radius finds nothing.
//! - **Deterministic.** The same items, with distinct ids, give the same results in the same order,
//!   whatever the threads, the CPU or the order of spawning. After [changes](Octree::update), the
//!   order also depends on the calls since the last rebuild.
//!
//! The cargo features `voxel`, `bsp` and `portal` each add a module of that name, and `vox` adds
//! MagicaVoxel loading to the first.

#[cfg(feature = "bsp")]
pub mod bsp;
mod debug;
mod ecs;
pub mod lanes;
mod memory;
mod morton;
mod octree;
mod pool;
#[cfg(feature = "portal")]
pub mod portal;
mod prefetch;
mod recycle;
mod shape;
mod simd;
mod slide;
#[cfg(feature = "voxel")]
pub mod voxel;

pub use {glam, hecs};

pub use ecs::{Contacts, Interest, WorldIndex};
pub use octree::{
    Against, Along, And, ByDistance, Cell, Each, Filter, Fixed, Hit, Item, Iter, KNearest,
    Neighborhoods, Neighbors, Octree, PairFilter, Pairs, ParPairs, PerCell, PerItem, PerItemIter,
    Radius, Select, Selection, Targets, Unfiltered, Within,
};
pub use shape::{Aabb, Cone, Frustum, Ray, Region, RotatedBox, Sphere};
pub use simd::SimdLevel;
pub use slide::{Obstacle, Slide, Solid, slide};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../docs/neighbours.md")]
struct Neighbours;

#[cfg(doctest)]
#[doc = include_str!("../docs/collisions.md")]
struct Collisions;

#[cfg(doctest)]
#[doc = include_str!("../docs/contract.md")]
struct Contract;

#[cfg(doctest)]
#[doc = include_str!("../docs/kernels.md")]
struct Kernels;

#[cfg(doctest)]
#[doc = include_str!("../docs/changes.md")]
struct Changes;

#[cfg(doctest)]
#[doc = include_str!("../docs/shapes.md")]
struct Shapes;
