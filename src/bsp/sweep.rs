//! A swept box, which may have round edges, against the faces.
//!
//! Callers slide by taking the part along the normal out of their step, and sweeping again. On
//! slanted faces that alone would sink in by rounding, and bounce for ever in a sharp corner. So the
//! normal is chosen to leave a step that does neither.

use glam::{DVec3, Vec3};
use smallvec::SmallVec;

use super::faces::Faces;
use super::queries::padded;
use crate::slide::{Body, HalfSpace, Motion, ROUNDING, Strike, UNEVEN, Walls};
use crate::{Obstacle, Octree, Ray};

/// The most planes that one normal allows for.
const CORNER: usize = 8;

/// The faces that a sweep may hit.
#[derive(Clone, Copy)]
pub(super) struct Mesh<'a> {
    pub faces: &'a Faces,
    pub index: &'a Octree<u32>,
    pub keep: &'a dyn Fn(u32) -> bool,
}

/// A face's triangle, and how a body meets it.
#[derive(Clone, Copy)]
struct Contact {
    face: u32,
    triangle: Obstacle,
    strike: Strike,
}

impl Mesh<'_> {
    /// The first face that the sweep meets, the distance, and the direction to slide across.
    pub fn sweep(self, ray: &Ray) -> Option<(u32, f32, Vec3)> {
        let half = ray.half_extents.as_dvec3();
        let body = Body {
            radius: ray.radius.into(),
            ..Body::exact(ray.origin().as_dvec3(), half)
        };
        let mut sweep = Sweep {
            mesh: self,
            ray,
            body,
            direction: ray.direction().as_dvec3(),
            length: ray.max_distance.into(),
            around: SmallVec::new(),
        };
        // A box that has sunk in would catch on the edges of the faces around. It gets a skin as
        // thick as it needs. The last leaves room for a slight overlap to be rounded upwards.
        let (inner, mut sunk) = (ray.inner.as_dvec3(), [None; 2]);
        let cores = [
            ray.core.as_dvec3(),
            inner,
            (inner * 2.0 - half).max(inner * 0.5),
        ];
        let cores = cores.map(|core| half - (half - core) / UNEVEN);
        let deep = body.resized(cores[2]);
        for (level, core) in cores.into_iter().enumerate() {
            sweep.body.core = core;
            match sweep.first(&deep) {
                // From deep inside there is no sliding, so the normal takes the whole step.
                Err(face) => return Some((face, 0.0, Vec3::ZERO - ray.direction())),
                Ok(Some(first)) if first.strike.press < 0.0 && level < 2 => {
                    sunk[level] = Some(first)
                }
                Ok(Some(first)) => return Some(sweep.land(first)),
                Ok(None) => break,
            }
        }
        let sunk = sunk[1]?;
        sweep.gather();
        sweep.surface(sunk)
    }

    fn triangles(self, face: u32) -> impl Iterator<Item = (u32, Obstacle)> {
        let kept = (self.keep)(face).then(|| self.faces.triangles(face));
        kept.into_iter().flatten().map(move |it| (face, it))
    }
}

/// The box, and what is left of its way.
struct Sweep<'a> {
    mesh: Mesh<'a>,
    ray: &'a Ray,
    body: Body,
    direction: DVec3,
    length: f64,
    /// The faces' triangles near the box, once it has stopped.
    around: SmallVec<[(u32, Obstacle); 8]>,
}

impl Sweep<'_> {
    /// How the box would meet a face's triangle within `length`.
    fn contact(
        &self,
        (face, triangle): (u32, Obstacle),
        direction: DVec3,
        length: f64,
    ) -> Option<Contact> {
        let motion = Motion {
            step: direction,
            // A direction along a slope is only parallel to within its rounding.
            error: direction.abs() * (4.0 * ROUNDING),
            // A distance that was rounded to `f32` finds the same face again as a limit.
            touch_by: length * (1.0 + ROUNDING / 2.0),
            press_before: f64::INFINITY,
        };
        let strike = triangle.sweep(&self.body, &motion)?;
        Some(Contact {
            face,
            triangle,
            strike,
        })
    }

    /// The first contact; or as the error, a face that touches `deep`.
    fn first(&self, deep: &Body) -> Result<Option<Contact>, u32> {
        let rank = |contact: &Contact| (contact.strike.touch, contact.strike.press);
        let (mut first, mut buried) = (None::<Contact>, None);
        (self.mesh.index).raycast_with(padded(*self.ray), |hit| {
            if buried.is_some() {
                return None;
            }
            for triangle in self.mesh.triangles(hit.id()) {
                let length = first.map_or(self.length, |first| first.strike.touch);
                let Some(contact) = self.contact(triangle, self.direction, length) else {
                    continue;
                };
                if contact.strike.press < 0.0 && contact.triangle.touches(deep) {
                    buried = Some(contact.face);
                }
                if first.is_none_or(|first| rank(&contact) < rank(&first)) {
                    first = Some(contact);
                }
            }
            // Just past it, so that ties are offered too.
            buried
                .map(|_| 0.0)
                .or(Some((first?.strike.touch as f32).next_up()))
        });
        buried.map_or(Ok(first), Err)
    }

    /// The face that the core would press first may be a little way off, beside the one touched.
    fn gather(&mut self) {
        let reach = Body::exact(self.body.center, self.body.half * 1.125 + self.body.skin());
        let mesh = self.mesh;
        let faces = mesh.index.within(reach.bounds(DVec3::ZERO));
        let triangles = faces.flat_map(|hit| mesh.triangles(hit.id()));
        (self.around).extend(triangles.filter(|(_, triangle)| triangle.touches(&reach)));
    }

    /// The faces that `direction` leads into, and whose planes the box is on, give or take rounding.
    fn touching(&self, direction: DVec3) -> impl Iterator<Item = Contact> {
        let near = (self.ray.half_extents - self.ray.core).as_dvec3() * 0.5;
        (self.around.iter())
            .filter_map(move |&triangle| self.contact(triangle, direction, self.length))
            .filter(move |it| -self.depth(it, direction) <= it.strike.normal.abs().dot(near))
    }

    /// Of two tiles, the one underfoot.
    fn first_pressed(&self, direction: DVec3) -> Option<Contact> {
        (self.touching(direction)).min_by(|a, b| a.strike.press.total_cmp(&b.strike.press))
    }

    /// How far the box is past the plane of a contact.
    fn depth(&self, Contact { strike, .. }: &Contact, direction: DVec3) -> f64 {
        strike.normal.abs().dot(self.body.skin()) + strike.press * strike.normal.dot(direction)
    }

    /// Moves up to the first contact, and looks at all that the box touches there.
    fn land(mut self, mut first: Contact) -> (u32, f32, Vec3) {
        let distance = first.strike.touch;
        self.body = self.body.moved(self.direction * distance);
        self.length = (self.length - distance).max(distance * ROUNDING);
        first.strike.press -= distance;
        self.gather();
        let first = self.first_pressed(self.direction).unwrap_or(first);
        let distance = (distance as f32).min(self.ray.max_distance);
        (first.face, distance, self.normal(first).as_vec3())
    }

    fn normal(&self, first: Contact) -> DVec3 {
        let (mut walls, mut sunk) = (Walls::default(), Walls::default());
        let (mut next, mut along) = (Some(first), self.direction);
        while let Some(contact) = next.filter(|_| walls.len() < CORNER) {
            let (normal, least) = (contact.strike.normal, self.depth(&contact, along));
            walls.push(HalfSpace::outside(normal));
            sunk.push(HalfSpace { normal, least });
            along = walls.nearest(self.direction).unwrap_or(DVec3::ZERO);
            let stopped = along.length() <= 4.0 * ROUNDING;
            along = if stopped { DVec3::ZERO } else { along };
            next = (!stopped).then(|| self.first_pressed(along)).flatten();
        }
        // The caller's next sweeps will meet the faces that the step leads into by itself. Only those
        // that sliding would turn it into need to be allowed for now.
        let leads_into = |wall: &HalfSpace| wall.normal.dot(self.direction) < -16.0 * ROUNDING;
        if walls[1..].iter().all(leads_into) {
            let normal = first.strike.normal;
            let along = self.direction.reject_from_normalized(normal);
            return (self.corrected(along, &sunk[..1])).map_or(normal, |along| self.leaving(along));
        }
        self.leaving(self.corrected(along, &sunk).unwrap_or(along))
    }

    /// What to do in place of `along`, if rounding has sunk the box into these faces.
    fn corrected(&self, along: DVec3, sunk: &[HalfSpace]) -> Option<DVec3> {
        let rising = self.rising(along, sunk);
        // A step of only a few ulps may round inwards however it is tilted. Better to stop.
        let end =
            self.body.center + self.direction.project_onto(rising.unwrap_or(along)) * self.length;
        let rounded = end.as_vec3().as_dvec3() - self.body.center.as_vec3().as_dvec3();
        let skin = (self.ray.half_extents - self.ray.core).as_dvec3();
        let sinks_on = |wall: &HalfSpace| {
            let is_coarse = self.body.rounding().length() * 16.0 > rounded.length();
            is_coarse && wall.least > wall.normal.abs().dot(skin) && wall.normal.dot(rounded) < 0.0
        };
        sunk.iter().any(sinks_on).then_some(DVec3::ZERO).or(rising)
    }

    /// `along`, tilted so as to win back what rounding has sunk into these faces, if it has.
    fn rising(&self, along: DVec3, sunk: &[HalfSpace]) -> Option<DVec3> {
        let slight = (self.ray.half_extents - self.ray.inner).as_dvec3();
        let mut walls = Walls::default();
        for &HalfSpace { normal, least } in sunk {
            // Sliding along an axis is exact.
            let slanted = normal.abs().max_element() < 1.0;
            let depth = if slanted { least.max(0.0) } else { 0.0 };
            let lift = depth.min(2.0 * normal.abs().dot(self.body.rounding())) / self.length;
            let tilt = (2.0 * depth / normal.abs().dot(slight)).min(0.4);
            let least = lift.min(tilt * along.length());
            walls.push(HalfSpace { normal, least });
        }
        let rising = walls.nearest(along)?;
        let change = rising.distance(along) / along.length();
        let blocked =
            || (self.touching(rising)).any(|it| it.strike.normal.dot(rising - along) < 0.0);
        let goes_on = rising.dot(self.direction) > 0.5 * along.dot(self.direction);
        ((4.0 * ROUNDING..0.5).contains(&change) && goes_on && !blocked()).then_some(rising)
    }

    /// The normal that, taken out of the step, leaves a step in the direction of `along`.
    fn leaving(&self, along: DVec3) -> DVec3 {
        let kept = along.normalize_or_zero();
        (kept * kept.dot(self.direction) - self.direction).normalize_or(-self.direction) + 0.0
    }

    /// Steers a box out of a slope that it runs along, and that rounding has taken it well into.
    fn surface(&self, sunk: Contact) -> Option<(u32, f32, Vec3)> {
        let mut exits = Vec::new();
        sunk.triangle.exits(&self.body, |exit| exits.push(exit));
        let exit = (exits.into_iter()).min_by(|a, b| a.least.total_cmp(&b.least))?;
        let rising = self.corrected(self.direction, &[exit])?;
        let too_level =
            rising == DVec3::ZERO || exit.normal.dot(self.direction * 2.0 - rising) < 0.0;
        too_level.then(|| (sunk.face, 0.0, self.leaving(rising).as_vec3()))
    }
}
