//! Geometry. Each test is written once, for one box or for a vector of boxes.

mod aabb;
mod cone;
mod frustum;
pub(crate) mod plane;
#[cfg(any(feature = "bsp", feature = "portal"))]
pub(crate) mod polygon;
mod ray;
mod region;
mod rotated_box;
mod round;
mod round_cast;
mod sphere;

use glam::{DVec3, Vec3};

pub use aabb::Aabb;
pub(crate) use aabb::{Boxes, bounds_of, distance_squared, squared_between};
pub use cone::Cone;
pub use frustum::Frustum;
pub(crate) use plane::Plane;
pub use ray::Ray;
pub use region::Region;
pub(crate) use region::Shape;
pub use rotated_box::RotatedBox;
pub(crate) use round::{Rounded, grow, squared_beyond};
pub use sphere::Sphere;
pub(crate) use sphere::{padded_radius, squared_limit};

/// Widens any 2D or 3D input to a `Vec3`, with z = 0 for 2D.
#[inline(always)]
pub(crate) fn vec3<const N: usize>(point: impl Into<[f32; N]>) -> Vec3 {
    const { assert!(N == 2 || N == 3, "a point has 2 or 3 coordinates") };
    let point = point.into();
    Vec3::new(point[0], point[1], point.get(2).copied().unwrap_or(0.0))
}

/// The largest coordinate, sign aside.
#[inline(always)]
pub(crate) fn magnitude(points: &[DVec3]) -> f64 {
    let largest = (points.iter()).fold(DVec3::ZERO, |most, at| most.max(at.abs()));
    largest.max_element()
}
