//! Rays in a world that wraps. The ray stays as it is, and is cast at each image of the tree that
//! lies in its way.

use glam::{DVec3, Vec3, Vec3A};

use super::cast::{Cast, Exact, Meeting};
use crate::octree::seams::Image;
use crate::octree::walk::View;
use crate::octree::wrap::{Images, Wrap};
use crate::shape::Ray;

/// The most periods that a ray goes, adding up the axes.
const LAPS: u32 = 64;

/// Whether a ray can meet items only where they are stored.
#[inline]
pub(in crate::octree) fn stays_clear(view: View<'_>, ray: &Ray) -> bool {
    (view.layout.wrap.as_ref()).is_none_or(|wrap| wrap.is_clear(ray.reach(ray.max_distance)))
}

pub(super) fn raycast(
    view: View<'_>,
    wrap: &Wrap,
    ray: &Ray,
    exact: Option<Exact<'_>>,
) -> Option<Meeting> {
    if ray.max_distance < 0.0 {
        return None;
    }
    let lap = Vec3A::from(ray.direction())
        .abs()
        .dot(wrap.seams.inverse)
        .recip()
        .min(f32::MAX);
    let mut ray = view.layout.bring_ray(ray);
    ray.max_distance = ray.max_distance.min(lap * LAPS as f32);
    let mut cast = Cast::new(&ray, exact);
    cast.at_home(view);
    if wrap.is_clear(ray.reach(cast.limit())) {
        return cast.first();
    }

    // The images that a stretch of the ray could touch move forwards with it, so the only ones that
    // it shares with any earlier stretch are those of the last.
    let mut done: Option<Images> = None;
    for number in 0..LAPS {
        let [from, to] = [number, number + 1].map(|laps| lap * laps as f32);
        if from > cast.limit() {
            break;
        }
        let images = wrap.images_near(
            stretch(&ray, [from, to.min(cast.limit())]),
            ray.half_extents,
        );
        for periods in images.each(ray.direction()) {
            if periods != DVec3::ZERO && !done.is_some_and(|done| done.holds(periods)) {
                let shift = periods.as_vec3() * Vec3::from(wrap.seams.period);
                let margin = (wrap.items.size() + shift.abs()) * 1e-3 + wrap.items.max.abs() * 1e-6;
                let hit = ray.hit_box(wrap.items.grown(margin).moved(shift));
                if hit.is_some_and(|distance| distance <= cast.limit()) {
                    cast.at_image(view, Image::new(periods.as_vec3().into()), shift);
                }
            }
        }
        done = Some(images);
    }
    cast.first()
}

/// The corners of the box around a stretch of the ray's line.
fn stretch(ray: &Ray, distances: [f32; 2]) -> [DVec3; 2] {
    let (origin, direction) = (ray.origin().as_dvec3(), ray.direction().as_dvec3());
    let [a, b] = distances.map(|distance| origin + direction * f64::from(distance));
    [a.min(b), a.max(b)]
}
