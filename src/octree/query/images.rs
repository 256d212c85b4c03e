//! Every image that touches a box, in a world that may wrap. A body can touch several of one item.

use glam::Vec3;

use super::{Filter, Selection};
use crate::shape::{Aabb, Region, Rounded, Shape};

/// A box to search. With `ignores_seams` it is a user's region, and sees the items as they are stored.
struct Stored {
    bounds: Aabb,
    ignores_seams: bool,
}

impl Region for Stored {
    #[inline]
    fn intersects(&self, bounds: &Aabb) -> bool {
        self.bounds.intersects(bounds)
    }

    #[inline]
    fn bounds(&self) -> Option<Aabb> {
        Some(self.bounds)
    }

    #[inline]
    fn shape(&self) -> Option<Shape<'_>> {
        self.bounds.shape().filter(|_| !self.ignores_seams)
    }
}

impl<K, T, F: Filter<K, T> + Copy> Selection<'_, K, T, F> {
    /// The shape of each image that touches `bounds`, and perhaps of a few more.
    #[inline]
    pub(crate) fn images_in(self, bounds: Aabb) -> impl Iterator<Item = Rounded> {
        let seams = (self.tree.layout.wrap.as_ref())
            .filter(|wrap| !(wrap.holds(bounds.center().into()) && wrap.is_clear(bounds)));
        let mut shifts = seams.filter(|_| bounds.is_valid()).map(|wrap| {
            let corners = [bounds.min, bounds.max].map(Vec3::as_dvec3);
            let images = wrap.images_near(corners, Vec3::ZERO).each(Vec3::ONE);
            images.map(|periods| periods.as_vec3() * Vec3::from(wrap.seams.period))
        });
        let first = Stored {
            bounds: if seams.is_some() { Aabb::EMPTY } else { bounds },
            ignores_seams: false,
        };
        let (mut hits, mut shift) = (self.within(first), None);
        std::iter::from_fn(move || {
            loop {
                if let Some(hit) = hits.next() {
                    let mut shape = hit.shape();
                    shape.core = shift.map_or(shape.core, |shift| shape.core.moved(shift));
                    return Some(shape);
                }
                let next: Vec3 = *shift.insert(shifts.as_mut()?.next()?);
                let (min, max) = (bounds.min - next, bounds.max - next);
                let rounding = (min.abs() + max.abs() + next.abs()) * (2.0 * f32::EPSILON);
                hits = self.within(Stored {
                    bounds: Aabb { min, max }.grown(rounding),
                    ignores_seams: true,
                });
            }
        })
    }

    /// Infinite if the world does not wrap.
    #[inline]
    pub(crate) fn shortest_period(&self) -> f32 {
        (self.tree.wrap()).map_or(f32::INFINITY, |bounds| bounds.size().min_element())
    }
}
