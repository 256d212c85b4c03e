//! Every query as a brute-force loop.

mod passes;
pub mod space;
mod totals;

use std::collections::BTreeMap;

use fastrand::Rng;
use hecs_spatial::glam::{Vec3, camera};
use hecs_spatial::{
    Aabb, Cone, Filter, Frustum, Hit, Ray, Region, RotatedBox, Select, Selection, SimdLevel, Sphere,
};
use scenes::{Body, Tree};

use super::invariants;
pub use passes::check_passes_left_out;
use space::{Space, point};
pub use totals::check_kernel;

/// Checks the invariants and every query, at each SIMD level. A large scene gets one, by its size.
pub fn check(bodies: &[Body]) {
    let levels = SimdLevel::available();
    for (number, &level) in levels.iter().enumerate() {
        if bodies.len() < 4000 || number == bodies.len() % levels.len() {
            check_at(bodies, level, &mut Rng::with_seed(number as u64));
        }
    }
}

pub fn check_at(bodies: &[Body], level: SimdLevel, rng: &mut Rng) {
    check_wrapped(bodies, None, level, rng);
}

pub fn build(bodies: &[Body], wrap: Option<Aabb>, level: SimdLevel) -> Tree {
    let mut tree = Tree::new();
    tree.set_simd_level(level);
    tree.set_wrap(wrap);
    tree.rebuild_from(bodies.iter().map(|body| (body.id, body.item())));
    tree
}

pub fn check_wrapped(bodies: &[Body], wrap: Option<Aabb>, level: SimdLevel, rng: &mut Rng) {
    let tree = build(bodies, wrap, level);
    invariants::check_siblings_are_apart(&tree, bodies);
    check_tree(&tree, bodies, rng);
}

/// Checks the invariants and every query of a tree that should hold these bodies.
pub fn check_tree(tree: &Tree, bodies: &[Body], rng: &mut Rng) {
    invariants::check(tree, bodies);
    let (mask, modulus) = ([1, 2, 3, 0xffff_0000][rng.usize(..4)], rng.u32(2..6));
    let all = Oracle::new(tree, bodies, |_| true).apart(tree);
    let layered =
        Oracle::new(tree.layers(mask), bodies, |body| body.layers & mask != 0).apart(tree);
    let filtered = tree.filter(|hit| hit.id() % modulus != 0);
    let filtered = Oracle::new(filtered, bodies, |body| body.id % modulus != 0).apart(tree);
    all.check(rng);
    match rng.u8(..4) {
        0 => layered.check(rng),
        1 => filtered.check(rng),
        2 => filtered.check_against(&layered, rng),
        _ => layered.check_against(&filtered, rng),
    }
}

/// A selection, and the bodies that it should hold.
pub struct Oracle<'a, F> {
    selection: Selection<'a, u32, u32, F>,
    bodies: Vec<Body>,
    /// Bodies in two trees are different items, even with one id.
    space: Space<'a>,
}

/// A region with no vector test, and with no bounds unless `.1`, so that it starts at the root.
struct Plain<R>(R, bool);

impl<R: Region> Region for Plain<R> {
    fn intersects(&self, bounds: &Aabb) -> bool {
        self.0.intersects(bounds)
    }
    fn contains(&self, bounds: &Aabb) -> bool {
        self.0.contains(bounds)
    }
    fn bounds(&self) -> Option<Aabb> {
        self.0.bounds().filter(|_| self.1)
    }
}

pub fn sorted<E: Ord>(items: impl IntoIterator<Item = E>) -> Vec<E> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_unstable();
    items
}

/// The `k` least of `distances` that are at most `range`.
fn least(distances: impl Iterator<Item = f32>, k: usize, range: f32) -> Vec<f32> {
    let mut bits: Vec<_> = distances
        .filter(|&d| d <= range)
        .map(f32::to_bits)
        .collect();
    if k < bits.len() {
        bits.select_nth_unstable(k);
        bits.truncate(k);
    }
    sorted(bits).into_iter().map(f32::from_bits).collect()
}

impl<'a, F: Filter<u32, u32> + Copy + Send> Oracle<'a, F> {
    pub fn new(
        selection: impl Select<'a, u32, u32, Filter = F>,
        bodies: &[Body],
        keep: impl Fn(&Body) -> bool,
    ) -> Self {
        Self {
            selection: selection.select(),
            bodies: bodies.iter().copied().filter(keep).collect(),
            space: Space::default(),
        }
    }

    /// Names the selection's tree, which may wrap, or be one of several.
    pub fn apart(self, tree: &'a Tree) -> Self {
        let space = Space::of(tree);
        let bodies = self.bodies.iter().map(|body| space.inside(body)).collect();
        Self {
            space,
            bodies,
            ..self
        }
    }

    fn ids(&self, keep: impl Fn(&Body) -> bool) -> Vec<u32> {
        sorted(
            self.bodies
                .iter()
                .filter(|body| keep(body))
                .map(|body| body.id),
        )
    }

    /// A point on, near or far from the bodies.
    fn point(&self, rng: &mut Rng) -> Vec3 {
        let mut corner = || {
            rng.choice(&self.bodies)
                .map_or(Vec3::ZERO, |body| body.bounds.max)
        };
        let (a, b) = (corner(), corner());
        match rng.u8(..6) {
            0 | 1 => a,
            2 => a.lerp(b, rng.f32()),
            3 => a + (a - b) * 3.0,
            4 => Vec3::new(a.x, b.y, scenes::extreme(rng)),
            _ => a + scenes::direction(rng),
        }
    }

    /// Usually the exact distance to one of the nearer bodies, to try the boundary.
    fn radius(&self, from: &Body, rng: &mut Rng) -> f32 {
        let distances = self.bodies.iter().map(|body| self.space.gap(from, body));
        let nth = least(distances, rng.usize(1..40), f32::INFINITY)
            .pop()
            .unwrap_or(1.0);
        [
            nth,
            nth,
            nth,
            nth.next_down(),
            nth * 4.0,
            0.0,
            f32::INFINITY,
        ][rng.usize(..7)]
    }

    pub fn check(&self, rng: &mut Rng) {
        assert_eq!(
            sorted(self.selection.into_iter().map(|hit| hit.id())),
            self.ids(|_| true)
        );
        for _ in 0..4 {
            let (at, towards) = (self.point(rng), self.point(rng));
            let radius = self.radius(&self.space.inside(&point(at)), rng);
            self.check_sphere(at, radius);
            self.check_box(Aabb::new(at, towards));
            let k = [1, 2, 8, 16, 17, 32, 33, 200, usize::MAX][rng.usize(..9)];
            self.check_nearest(at, k, if rng.bool() { radius } else { f32::INFINITY });

            let along = [towards - at, Vec3::AXES[rng.usize(..3)], -Vec3::Y][rng.usize(..3)];
            let mut ray = Ray::new(at, along, if rng.bool() { radius } else { f32::INFINITY });
            if self.space.wraps() && !self.space.can_follow(ray) {
                let periods = self
                    .space
                    .period
                    .map(|period| if period > 0.0 { period } else { f32::MAX });
                ray = Ray::new(at, along, periods.min_element() * 1.4);
            }
            let sweep = ray.sweeping(scenes::in_cube(rng, 3.0).floor() * 0.25);
            let ball = [0.25, radius.min(1e9) * 0.3][rng.usize(..2)];
            self.check_ray(ray);
            self.check_ray([sweep, sweep, ray.rounded(ball), sweep.rounded(ball)][rng.usize(..4)]);
            self.check_frustum(at, rng);
            let cone = Cone::new(at, along, rng.f32() * 3.3, radius);
            let turned = RotatedBox::new(
                at,
                scenes::in_cube(rng, 1.0) * radius,
                scenes::direction(rng).extend(0.5),
            );
            let region: &dyn Region = if rng.bool() { &cone } else { &turned };
            self.check_region(
                region,
                &self.ids(|body| region.intersects(&space::bounds(body))),
            );
        }
        self.check_passes(rng);
    }

    pub fn check_region(&self, region: impl Region, expected: &[u32]) {
        let stepped: Vec<_> = self.selection.within(&region).map(|hit| hit.id()).collect();
        let mut folded = Vec::new();
        self.selection
            .within(&region)
            .for_each(|hit| folded.push(hit.id()));
        assert_eq!(stepped, folded);
        assert_eq!(sorted(stepped), expected);
        // As a user's region, it sees only the bounds of the items inside the box.
        let is_plain = !self.space.wraps() && self.bodies.iter().all(|body| body.radius == 0.0);
        let by_bounds = self.ids(|body| region.intersects(&space::bounds(body)));
        assert!(!is_plain || by_bounds == expected);
        for by_key in [false, true] {
            let hits = self.selection.within(Plain(&region, by_key));
            assert_eq!(sorted(hits.map(|hit| hit.id())), by_bounds);
        }
    }

    pub fn check_sphere(&self, at: Vec3, radius: f32) {
        let from = self.space.inside(&point(at));
        let expected = self.ids(|body| self.space.gap(&from, body) <= radius);
        self.check_images(
            self.selection.within(Sphere::new(at, radius)),
            from.bounds.min,
        );
        self.check_region(Sphere::new(at, radius), &expected);
    }

    pub fn check_box(&self, aabb: Aabb) {
        let expected = self
            .ids(|body| !aabb.min.is_nan() && !aabb.max.is_nan() && self.space.touches(aabb, body));
        self.check_region(aabb, &expected);
    }

    fn check_frustum(&self, eye: Vec3, rng: &mut Rng) {
        let view = camera::rh::view::look_to_mat4(eye, scenes::direction(rng).normalize(), Vec3::Y);
        let lens = camera::rh::proj::directx::perspective(1.0 + rng.f32(), 1.5, 0.1, 9.0);
        let frustum = Frustum::new(lens * view);
        self.check_region(
            frustum,
            &self.ids(|body| frustum.intersects(&space::bounds(body))),
        );
    }

    pub fn check_nearest(&self, at: Vec3, k: usize, range: f32) {
        let from = &self.space.inside(&point(at));
        let expected = least(
            self.bodies.iter().map(|body| self.space.gap(from, body)),
            k,
            range,
        );
        let found: Vec<_> = self.selection.k_nearest(at, k, range).collect();
        assert_eq!(
            found.iter().map(|found| found.1).collect::<Vec<_>>(),
            expected
        );
        let lazy: Vec<_> = self.selection.by_distance(at, range).take(k).collect();
        assert!(
            lazy.iter()
                .map(|found| found.1)
                .eq(expected.iter().copied())
        );
        assert!(
            lazy.iter()
                .all(|&(hit, distance)| hit.distance(at) == distance)
        );
        self.check_members(lazy.iter().map(|found| found.0));
        let longer =
            |id: u32, distance: f32| (!id.is_multiple_of(4)).then_some(distance * (id % 4) as f32);
        let all = self
            .bodies
            .iter()
            .filter_map(|body| longer(body.id, self.space.gap(from, body)));
        let own = self
            .selection
            .nearest_with(at, range, |hit| longer(hit.id(), hit.distance(at)));
        assert_eq!(own.map(|own| own.1), least(all, 1, range).pop());

        let nearest = self.selection.nearest(at, range);
        assert_eq!(nearest.map(|found| found.1), expected.first().copied());
        for (hit, reported) in found.iter().chain(&nearest) {
            assert_eq!(hit.distance(at), *reported);
            assert!(hit.radius() > 0.0 || from.bounds.distance(hit.bounds()) == *reported);
        }
        let all = found.iter().chain(&nearest).chain(&lazy);
        self.check_images(all.map(|found| found.0), from.bounds.min);
        self.check_members(found.iter().map(|found| found.0));
        self.check_members(nearest.into_iter().map(|found| found.0));
    }

    /// The first few hits are each at the image that is nearest to `anchor`.
    fn check_images(&self, hits: impl Iterator<Item = Hit<'a, u32, u32>>, anchor: Vec3) {
        for hit in hits.take(if self.space.wraps() { 12 } else { 1 }) {
            let body = self.bodies.iter().find(|body| body.id == hit.id());
            assert_eq!(
                hit.bounds(),
                space::bounds(&self.space.image(body.unwrap(), anchor))
            );
        }
    }

    /// Each hit is one of the bodies, and none comes twice.
    fn check_members(&self, hits: impl Iterator<Item = Hit<'a, u32, u32>>) {
        let ids = sorted(hits.map(|hit| hit.id()));
        let members = self
            .bodies
            .iter()
            .filter(|body| ids.binary_search(&body.id).is_ok());
        assert_eq!(members.count(), ids.len());
    }

    pub fn check_ray(&self, ray: Ray) {
        if !self.space.can_follow(ray) && self.space.wraps() {
            let pierced = self.selection.along(ray).take(9);
            return self.check_members(pierced.map(|found| found.0));
        }
        let hits = self
            .bodies
            .iter()
            .filter_map(|body| Some((body.id, self.space.hit(ray, body, 0.6)?)));
        let mut hits: BTreeMap<_, _> = hits.collect();
        // A sweep that passes along a body wider than the world may meet the end of a farther image.
        for (hit, distance) in
            self.selection
                .along(ray)
                .take(if self.space.wraps() { 2000 } else { 0 })
        {
            if hits.get(&hit.id()).is_none_or(|&known| distance < known) {
                let body = self.bodies.iter().find(|body| body.id == hit.id()).unwrap();
                // The stored one is always tried, however far off its centre is.
                let stored = ray.hit_rounded(body.bounds, body.radius);
                let near = self.space.hit(ray, body, 3.0);
                assert!(
                    stored == Some(distance) || near.is_some_and(|least| least <= distance),
                    "{ray:?}"
                );
                hits.insert(hit.id(), distance);
            }
        }
        let is_hit =
            |&(hit, distance): &(Hit<'a, u32, u32>, f32)| hits.get(&hit.id()) == Some(&distance);
        let crossed = self.selection.within(ray).map(|hit| hit.id());
        assert_eq!(
            sorted(crossed),
            Vec::from_iter(hits.keys().copied()),
            "{ray:?}"
        );

        let first = self.selection.raycast(ray);
        assert_eq!(
            first.map(|first| first.1),
            hits.values().copied().reduce(f32::min),
            "{ray:?}"
        );
        if let Some((hit, distance)) = first {
            assert!(is_hit(&(hit, distance)) && hit.normal(ray).is_normalized());
            assert!(hit.radius() > 0.0 || ray.hit(hit.bounds()) == Some(distance));
        }

        let pierced: Vec<_> = self.selection.along(ray).take(150).collect();
        let expected = least(hits.iter().map(|hit| hit.1.abs()), 150, f32::INFINITY);
        assert_eq!(
            Vec::from_iter(pierced.iter().map(|found| found.1)),
            expected,
            "{ray:?}"
        );
        assert!(pierced.first() == first.as_ref() && pierced.iter().all(is_hit));
        self.check_members(pierced.iter().map(|found| found.0));

        let solid = hits.iter().filter(|hit| hit.0 % 3 == 0);
        let found = self.selection.raycast_with(ray, |hit| {
            assert!(hit.radius() > 0.0 || ray.hit(hit.bounds()).is_some());
            hits.get(&hit.id()).copied().filter(|_| hit.id() % 3 == 0)
        });
        assert_eq!(
            found.map(|found| found.1),
            solid.map(|hit| *hit.1).reduce(f32::min)
        );
    }
}
