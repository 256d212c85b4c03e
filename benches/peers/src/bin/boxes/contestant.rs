//! The work that every contestant does, and our way of doing it.

use hecs_spatial::glam::{Mat4, Vec3, Vec3A, Vec4};
use hecs_spatial::hecs::World;
use hecs_spatial::{Aabb, Frustum, Item, Ray, Region, WorldIndex};
use rayon::prelude::*;
use scenes::{HalfExtents, Position};

/// Each method returns a total that all contestants must agree on. An entity's id is its row.
pub trait Contestant {
    /// Takes in the boxes as they now are, and totals [`pair`] over those that touch.
    fn frame(&mut self, world: &World) -> u64;
    /// The distance to the first box along each ray, or 0.
    fn rays(&self, rays: &[(Vec3, Vec3)]) -> f64;
    /// The ids that touch each box.
    fn boxes(&self, boxes: &[Aabb]) -> u64;
    /// The ids that each camera sees.
    fn frusta(&self, cameras: &[Mat4]) -> u64;
}

pub fn pair(a: u32, b: u32) -> u64 {
    u64::from(a) * u64::from(b) + 1
}

pub fn bounds((at, half): (&Position, &HalfExtents)) -> (Vec3, Vec3) {
    (at.0 - half.0, at.0 + half.0)
}

/// The peers have no frustum, so they get the usual one: six planes, in vectors, and the
/// view's own bounds.
pub struct Planes {
    /// x, y, z and offset, of planes 0 to 3 and of planes 2 to 5.
    planes: [[Vec4; 4]; 2],
    pub hull: Aabb,
}

impl Planes {
    pub fn new(camera: &Mat4) -> Self {
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| camera.row(row));
        let lanes = |a, b, c, d| [0, 1, 2, 3].map(|row| Mat4::from_cols(a, b, c, d).row(row));
        Self {
            planes: [
                lanes(w + x, w - x, w + y, w - y),
                lanes(w + y, w - y, z, w - z),
            ],
            hull: Frustum::new(camera)
                .bounds()
                .expect("the cameras have far planes"),
        }
    }

    #[inline]
    pub fn touch(&self, min: [f32; 3], max: [f32; 3]) -> bool {
        let in_front = |[x, y, z, offset]: [Vec4; 4]| {
            let along = |normal: Vec4, axis: usize| (normal * min[axis]).max(normal * max[axis]);
            (along(x, 0) + along(y, 1) + along(z, 2) + offset)
                .cmpge(Vec4::ZERO)
                .all()
        };
        let in_hull = Vec3A::from(min).cmple(self.hull.max.into())
            & Vec3A::from(max).cmpge(self.hull.min.into());
        in_hull.all() & in_front(self.planes[0]) & in_front(self.planes[1])
    }
}

#[derive(Default)]
pub struct Ours(WorldIndex);

impl Ours {
    fn ids(&self, region: impl Region) -> u64 {
        self.0
            .within(region)
            .map(|hit| u64::from(hit.entity().id()))
            .sum()
    }
}

impl Contestant for Ours {
    fn frame(&mut self, world: &World) -> u64 {
        self.0
            .rebuild::<(&Position, &HalfExtents)>(world, |components| {
                let (min, max) = bounds(components);
                Item::aabb(min, max)
            });
        self.0
            .pairs(0.0)
            .into_par_iter()
            .map(|(a, b)| pair(a.entity().id(), b.entity().id()))
            .sum()
    }

    fn rays(&self, rays: &[(Vec3, Vec3)]) -> f64 {
        let first = |&(from, along)| self.0.raycast(Ray::new(from, along, f32::INFINITY));
        rays.iter()
            .filter_map(first)
            .map(|(_, distance)| f64::from(distance))
            .sum()
    }

    fn boxes(&self, boxes: &[Aabb]) -> u64 {
        boxes.iter().map(|&aabb| self.ids(aabb)).sum()
    }

    fn frusta(&self, cameras: &[Mat4]) -> u64 {
        cameras
            .iter()
            .map(|camera| self.ids(Frustum::new(camera)))
            .sum()
    }
}
