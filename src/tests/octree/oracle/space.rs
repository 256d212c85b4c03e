//! The measures of round bodies and of worlds that wrap, written out plainly.

use hecs_spatial::glam::{BVec3, DVec3, Vec3};
use hecs_spatial::{Aabb, Ray};
use scenes::{Body, Tree};

/// The space that a tree's items are in.
#[derive(Clone, Copy, Default)]
pub struct Space<'a> {
    pub tree: Option<&'a Tree>,
    /// Zero on an axis that does not wrap.
    pub period: Vec3,
}

pub fn point(at: Vec3) -> Body {
    let bounds = Aabb::new(at, at);
    Body {
        id: 0,
        bounds,
        radius: 0.0,
        is_box: false,
        layers: 1,
    }
}

/// The box around a body, with a step outwards wherever a sum has been rounded inwards.
pub fn bounds(body: &Body) -> Aabb {
    if body.radius == 0.0 {
        return body.bounds;
    }
    let outwards = |ends: Vec3| {
        ends.map(|end| {
            let sum = end + body.radius;
            let (large, small) = if end.abs() > body.radius {
                (end, body.radius)
            } else {
                (body.radius, end)
            };
            if sum - large < small {
                sum + sum.abs() * f32::EPSILON
            } else {
                sum
            }
        })
    };
    Aabb::new(-outwards(-body.bounds.min), outwards(body.bounds.max))
}

fn moved(body: &Body, by: Vec3) -> Body {
    let bounds = Aabb::new(body.bounds.min + by, body.bounds.max + by);
    Body { bounds, ..*body }
}

impl<'a> Space<'a> {
    pub fn of(tree: &'a Tree) -> Self {
        let size = tree.wrap().map_or(Vec3::ZERO, |wrap| wrap.size());
        let period = Vec3::select(size.is_finite_mask(), size, Vec3::ZERO);
        Self {
            tree: Some(tree),
            period,
        }
    }

    pub fn wraps(self) -> bool {
        self.period != Vec3::ZERO
    }

    fn axes(self) -> BVec3 {
        self.period.cmpgt(Vec3::ZERO)
    }

    /// The body, moved so that its centre is in the box.
    pub fn inside(self, body: &Body) -> Body {
        if !self.wraps() {
            return *body;
        }
        // The sum of a query point's two corners could overflow.
        let is_point = body.bounds.min == body.bounds.max;
        let center = if is_point {
            body.bounds.min
        } else {
            body.bounds.center()
        };
        let inside = self.tree.map_or(center, |tree| tree.wrapped(center));
        let (Aabb { min, max }, period) = (body.bounds, self.period.as_dvec3());
        let half = ((max.as_dvec3() - min.as_dvec3()) / 2.0).min(period * 1e6);
        let [min, max] = [(min, -half), (max, half)].map(|(corner, half)| {
            let own = corner.as_dvec3() - center.as_dvec3();
            let moved = inside.as_dvec3() + DVec3::select(half.abs().cmpgt(period), half, own);
            Vec3::select(inside.cmpeq(center) | !self.axes(), corner, moved.as_vec3())
        });
        let bounds = Aabb { min, max };
        Body { bounds, ..*body }
    }

    /// The image whose centre is nearest to `anchor`.
    pub fn image(self, body: &Body, anchor: Vec3) -> Body {
        if !self.wraps() {
            return *body;
        }
        let periods = (anchor - body.bounds.center()) * self.period.recip();
        let shift = periods.map(f32::round_ties_even) * self.period;
        moved(body, Vec3::select(self.axes(), shift, Vec3::ZERO))
    }

    /// From the surface of `from` to that of the nearest image of `to`.
    pub fn gap(self, from: &Body, to: &Body) -> f32 {
        let (a, b) = (from.bounds, self.image(to, from.bounds.center()).bounds);
        let cores = (a.min - b.max).max(b.min - a.max).max(Vec3::ZERO).length();
        let gap = (cores - (from.radius + to.radius)).max(0.0);
        (gap * gap).sqrt()
    }

    /// Whether a body touches a box, which sees all of any axis that wraps and that it has no end on.
    pub fn touches(self, mut aabb: Aabb, body: &Body) -> bool {
        let endless = !aabb.center().is_finite_mask() & self.axes();
        aabb.min = Vec3::select(endless, body.bounds.min, aabb.min);
        aabb.max = Vec3::select(endless, body.bounds.min, aabb.max);
        let bounds = aabb;
        let query = self.inside(&Body {
            bounds,
            ..point(Vec3::ZERO)
        });
        let (a, b) = (query.bounds, self.image(body, query.bounds.center()).bounds);
        let gap = Vec3::select(
            endless,
            Vec3::ZERO,
            (a.min - b.max).max(b.min - a.max).max(Vec3::ZERO),
        );
        let overlaps = (endless | (a.min.cmple(b.max) & b.min.cmple(a.max))).all();
        overlaps || (body.radius > 0.0 && gap.length() <= body.radius)
    }

    /// Whether a point is within the few hundred periods that a hit can count.
    pub fn is_near(self, point: Vec3) -> bool {
        let corner = self
            .tree
            .and_then(Tree::wrap)
            .map_or(point, |wrap| wrap.min);
        (!self.axes() | (point - corner).abs().cmplt(self.period * 390.0)).all()
    }

    /// Whether a ray is short enough, and near enough, for [`hit`](Self::hit) to try every image.
    pub fn can_follow(self, ray: Ray) -> bool {
        let laps =
            |lengths: Vec3| Vec3::select(self.axes(), lengths.abs() / self.period, Vec3::ZERO);
        laps(ray.direction() * ray.max_distance()).element_sum() <= 2.5
            && self.is_near(ray.origin())
    }

    /// Where a ray first meets any image of a body whose centre is within `spare` periods of it.
    pub fn hit(self, ray: Ray, body: &Body, spare: f32) -> Option<f32> {
        let hit = |image: Body| ray.hit_rounded(image.bounds, image.radius);
        if !self.wraps() {
            return hit(*body);
        }
        let ends =
            [0.0, ray.max_distance()].map(|distance| ray.origin() + ray.direction() * distance);
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let (period, center) = (self.period[axis], body.bounds.center()[axis]);
            let [a, b] = ends.map(|end| (end[axis] - center) / period);
            let range = (a.min(b) - spare).ceil() as i32..=(a.max(b) + spare).floor() as i32;
            (if period > 0.0 { range } else { 0..=0 }).map(move |count| count as f32 * period)
        });
        let rows = zs.flat_map(|z| ys.clone().map(move |y| (y, z)));
        let shifts = rows.flat_map(|(y, z)| xs.clone().map(move |x| Vec3::new(x, y, z)));
        shifts
            .filter_map(|shift| hit(moved(body, shift)))
            .reduce(f32::min)
    }
}
