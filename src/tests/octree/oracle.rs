//! Every query as a brute-force loop.

use std::cell::Cell;

use fastrand::Rng;
use hecs_spatial::glam::{Vec3, camera};
use hecs_spatial::{
    Aabb, Cone, Filter, Frustum, Hit, Ray, Region, RotatedBox, Select, Selection, SimdLevel, Sphere,
};
use rayon::prelude::*;
use scenes::{Body, Tree};

use super::invariants;
use super::totals::check_kernel;

/// Whole-world passes are checked on about this many of their items.
const SAMPLE: usize = 24;
/// Passes whose results would outnumber this are left out.
const AFFORDABLE: usize = 300_000;

thread_local! {
    /// How many passes this thread has checked, and how many it has left out.
    static PASSES: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
}

/// Fails if this thread's test has left out more than this percentage of its passes.
pub fn check_passes_left_out(percent: usize) {
    let [checked, left_out] = PASSES.take();
    assert!(
        left_out * 100 <= percent * (checked + left_out),
        "{left_out} passes left out, {checked} checked"
    );
}

/// Checks the invariants and every query, at each SIMD level.
pub fn check(bodies: &[Body]) {
    for (seed, level) in (0..).zip(SimdLevel::available()) {
        check_at(bodies, level, &mut Rng::with_seed(seed));
    }
}

pub fn check_at(bodies: &[Body], level: SimdLevel, rng: &mut Rng) {
    let mut tree = Tree::new();
    tree.set_simd_level(level);
    tree.rebuild_from(bodies.iter().map(|body| (body.id, body.item())));
    invariants::check_siblings_are_apart(&tree, bodies);
    check_tree(&tree, bodies, rng);
}

/// Checks the invariants and every query of a tree that should hold these bodies.
pub fn check_tree(tree: &Tree, bodies: &[Body], rng: &mut Rng) {
    invariants::check(tree, bodies);
    let (mask, modulus) = ([1, 2, 3, 0xffff_0000][rng.usize(..4)], rng.u32(2..6));
    let all = Oracle::new(tree, bodies, |_| true);
    let layered = Oracle::new(tree.layers(mask), bodies, |body| body.layers & mask != 0);
    let filtered = tree.filter(|hit| hit.id() % modulus != 0);
    let filtered = Oracle::new(filtered, bodies, |body| body.id % modulus != 0);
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
    tree: *const Tree,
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

fn distance(a: Aabb, b: Aabb) -> f32 {
    (a.min - b.max)
        .max(b.min - a.max)
        .max(Vec3::ZERO)
        .distance(Vec3::ZERO)
}

fn sorted<E: Ord>(items: impl IntoIterator<Item = E>) -> Vec<E> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_unstable();
    items
}

/// The `k` least of `distances` that are at most `range`.
fn least(distances: impl Iterator<Item = f32>, k: usize, range: f32) -> Vec<f32> {
    let bits = sorted(distances.filter(|&d| d <= range).map(f32::to_bits));
    bits.into_iter().take(k).map(f32::from_bits).collect()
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
            tree: std::ptr::null(),
        }
    }

    /// Marks this as a selection of a tree of its own.
    pub fn apart(self, tree: &Tree) -> Self {
        Self { tree, ..self }
    }

    fn ids(&self, keep: impl Fn(Aabb) -> bool) -> Vec<u32> {
        sorted(
            self.bodies
                .iter()
                .filter(|body| keep(body.bounds))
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
    fn radius(&self, from: Aabb, rng: &mut Rng) -> f32 {
        let distances = self.bodies.iter().map(|body| distance(from, body.bounds));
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
            let radius = self.radius(Aabb::new(at, at), rng);
            self.check_sphere(at, radius);
            self.check_box(Aabb::new(at, towards));
            let k = [1, 2, 8, 16, 17, 32, 33, 200, usize::MAX][rng.usize(..9)];
            self.check_nearest(at, k, if rng.bool() { radius } else { f32::INFINITY });

            let along = [towards - at, Vec3::AXES[rng.usize(..3)], -Vec3::Y][rng.usize(..3)];
            let ray = Ray::new(at, along, if rng.bool() { radius } else { f32::INFINITY });
            self.check_ray(ray);
            self.check_ray(ray.sweeping(scenes::in_cube(rng, 3.0).floor() * 0.25));
            self.check_frustum(at, rng);
            let cone = Cone::new(at, along, rng.f32() * 3.3, radius);
            let turned = RotatedBox::new(
                at,
                scenes::in_cube(rng, 1.0) * radius,
                scenes::direction(rng).extend(0.5),
            );
            let region: &dyn Region = if rng.bool() { &cone } else { &turned };
            self.check_region(region, &self.ids(|bounds| region.intersects(&bounds)));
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
        for by_key in [false, true] {
            let hits = self.selection.within(Plain(&region, by_key));
            assert_eq!(sorted(hits.map(|hit| hit.id())), expected);
        }
    }

    pub fn check_sphere(&self, at: Vec3, radius: f32) {
        let expected = self.ids(|bounds| distance(bounds, Aabb::new(at, at)) <= radius);
        self.check_region(Sphere::new(at, radius), &expected);
    }

    pub fn check_box(&self, aabb: Aabb) {
        let expected = self.ids(|b| b.min.cmple(aabb.max).all() && aabb.min.cmple(b.max).all());
        self.check_region(aabb, &expected);
    }

    fn check_frustum(&self, eye: Vec3, rng: &mut Rng) {
        let view = camera::rh::view::look_to_mat4(eye, scenes::direction(rng).normalize(), Vec3::Y);
        let lens = camera::rh::proj::directx::perspective(1.0 + rng.f32(), 1.5, 0.1, 9.0);
        let frustum = Frustum::new(lens * view);
        self.check_region(frustum, &self.ids(|bounds| frustum.intersects(&bounds)));
    }

    pub fn check_nearest(&self, at: Vec3, k: usize, range: f32) {
        let from = Aabb::new(at, at);
        let expected = least(
            self.bodies.iter().map(|body| distance(from, body.bounds)),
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
            .filter_map(|body| longer(body.id, distance(from, body.bounds)));
        let own = self
            .selection
            .nearest_with(at, range, |hit| longer(hit.id(), hit.distance(at)));
        assert_eq!(own.map(|own| own.1), least(all, 1, range).pop());

        let nearest = self.selection.nearest(at, range);
        assert_eq!(nearest.map(|found| found.1), expected.first().copied());
        for (hit, reported) in found.iter().chain(&nearest) {
            assert_eq!(distance(from, hit.bounds()), *reported);
            assert_eq!(from.distance(hit.bounds()), *reported);
        }
        self.check_members(found.iter().map(|found| found.0));
        self.check_members(nearest.into_iter().map(|found| found.0));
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
        self.check_region(ray, &self.ids(|bounds| ray.hit(bounds).is_some()));
        let hits = || {
            self.bodies
                .iter()
                .filter_map(|body| Some((body.id, ray.hit(body.bounds)?)))
        };
        let first = self.selection.raycast(ray);
        assert_eq!(
            first.map(|first| first.1),
            hits().map(|hit| hit.1).reduce(f32::min)
        );
        assert!(first.is_none_or(|(hit, distance)| hits().any(|it| it == (hit.id(), distance))));

        let pierced: Vec<_> = self.selection.along(ray).take(150).collect();
        let expected = least(hits().map(|hit| hit.1.abs()), 150, f32::INFINITY);
        assert!(
            pierced.iter().map(|found| found.1).eq(expected) && pierced.first() == first.as_ref()
        );
        assert!(
            pierced
                .iter()
                .all(|&(hit, distance)| ray.hit(hit.bounds()) == Some(distance))
        );
        self.check_members(pierced.iter().map(|found| found.0));

        let solid = self.selection.raycast_with(ray, |hit| {
            ray.hit(hit.bounds()).filter(|_| hit.id() % 3 == 0)
        });
        let expected = hits()
            .filter(|hit| hit.0 % 3 == 0)
            .map(|hit| hit.1)
            .reduce(f32::min);
        assert_eq!(solid.map(|solid| solid.1), expected);
    }

    fn pass_radius(&self, rng: &mut Rng) -> f32 {
        let from = rng
            .choice(&self.bodies)
            .map_or(Aabb::new(Vec3::ZERO, Vec3::ZERO), |body| body.bounds);
        self.radius(from, rng)
    }

    fn sample(&self) -> Vec<Body> {
        self.bodies
            .iter()
            .copied()
            .step_by(self.bodies.len().div_ceil(SAMPLE).max(1))
            .collect()
    }

    /// The bodies of `self` that could be the neighbours of `me`, with their distances.
    fn around<G>(&self, me: &Body, side: &Oracle<'_, G>) -> impl Iterator<Item = (u32, f32)> {
        let itself = (self.tree == side.tree).then_some(me.id);
        let (others, from) = (
            self.bodies
                .iter()
                .filter(move |body| Some(body.id) != itself),
            me.bounds,
        );
        others.map(move |body| (body.id, distance(from, body.bounds)))
    }

    fn in_range<G>(&self, me: &Body, side: &Oracle<'_, G>, radius: f32) -> Vec<u32> {
        sorted(
            self.around(me, side)
                .filter(|other| other.1 <= radius)
                .map(|other| other.0),
        )
    }

    /// `radius`, or a smaller one, at which a pass is affordable. In a pile there is none.
    fn affordable<G: Filter<u32, u32> + Copy + Send>(
        &self,
        others: &Oracle<'a, G>,
        radius: f32,
    ) -> Option<f32> {
        let radius = [radius, radius / 2.0, radius / 8.0, 0.0]
            .into_iter()
            .find(|&radius| {
                let lists = self
                    .sample()
                    .into_iter()
                    .map(|me| others.in_range(&me, self, radius).len());
                lists.sum::<usize>() * self.bodies.len().div_ceil(SAMPLE) <= AFFORDABLE
            });
        let mut passes = PASSES.get();
        passes[usize::from(radius.is_none())] += 1;
        PASSES.set(passes);
        radius
    }

    /// Compares the sample's lists in a pass with what `expected` gives.
    fn check_lists<E: PartialEq + std::fmt::Debug>(
        &self,
        lists: impl IntoIterator<Item = (u32, E)>,
        expected: impl Fn(&Body) -> E,
    ) {
        let lists: Vec<_> = lists.into_iter().collect();
        assert!(
            lists
                .iter()
                .map(|list| list.0)
                .eq(self.selection.iter().map(|hit| hit.id()))
        );
        for me in self.sample() {
            let list = lists.iter().find(|list| list.0 == me.id);
            assert_eq!(
                list.map(|list| &list.1),
                Some(&expected(&me)),
                "around {me:?}"
            );
        }
    }

    fn check_passes(&self, rng: &mut Rng) {
        let (radius, selection) = (self.pass_radius(rng), self.selection);
        let k = [0, 1, 8, 8, 33, 70][rng.usize(..6)];
        let range = if rng.bool() { radius } else { f32::INFINITY };
        check_kernel(&selection.k_neighbors(k, range));
        let nearest = selection
            .k_neighbors(k, range)
            .map(|me, others| distances(me, others));
        self.check_lists(nearest, |me| {
            least(self.around(me, self).map(|other| other.1), k, range)
        });
        let Some(radius) = self.affordable(self, radius) else {
            return;
        };

        check_kernel(&selection.neighbors(radius));
        let neighbors = selection
            .neighbors(radius)
            .map(|_, others| sorted(others.map(|hit| hit.id())));
        let ordered = neighbors
            .iter()
            .flat_map(|(me, others)| others.iter().map(move |&other| (me, other)));
        let expected = sorted(ordered.filter(|(me, other)| me < other));
        let pairs = both_ways(|| selection.pairs(radius));
        assert_eq!(
            sorted(pairs.iter().map(|&(a, b)| (a.min(b), a.max(b)))),
            expected
        );
        self.check_lists(neighbors, |me| self.in_range(me, self, radius));

        let own = |id: u32| [radius, 0.0, radius * 0.5, -1.0, f32::NAN][id as usize % 5];
        let neighbors = selection.neighbors_by(|me| own(me.id()));
        check_kernel(&neighbors);
        let neighbors = neighbors.map(|_, others| sorted(others.map(|hit| hit.id())));
        self.check_lists(neighbors, |me| self.in_range(me, self, own(me.id)));
    }

    /// Checks the passes that search `others` around these bodies.
    pub fn check_against<G: Filter<u32, u32> + Copy + Send>(
        &self,
        others: &Oracle<'a, G>,
        rng: &mut Rng,
    ) {
        let (radius, selection) = (others.pass_radius(rng), self.selection);
        let rivals = |me: u32, other: u32| me % 3 != other % 3;
        let k = [1, 5, 70][rng.usize(..3)];
        let nearest = selection
            .k_neighbors(k, f32::INFINITY)
            .among(others.selection);
        let nearest = nearest.filter(|me, other| rivals(me.id(), other.id()));
        check_kernel(&nearest);
        self.check_lists(nearest.map(|me, others| distances(me, others)), |me| {
            let rivals = others
                .around(me, self)
                .filter(|other| rivals(me.id, other.0));
            least(rivals.map(|other| other.1), k, f32::INFINITY)
        });
        let Some(radius) = self.affordable(others, radius) else {
            return;
        };

        let pass = selection.neighbors(radius).among(others.selection);
        check_kernel(&pass);
        let neighbors = pass.map(|_, others| sorted(others.map(|hit| hit.id())));
        let ordered = neighbors
            .iter()
            .flat_map(|(me, others)| others.iter().map(move |&other| (me, other)));
        assert_eq!(
            sorted(both_ways(|| selection.pairs_with(others.selection, radius))),
            sorted(ordered)
        );
        self.check_lists(neighbors, |me| others.in_range(me, self, radius));

        let pass = pass.filter(|me, other| rivals(me.id(), other.id()));
        check_kernel(&pass);
        self.check_lists(
            pass.map(|_, others| sorted(others.map(|hit| hit.id()))),
            |me| {
                others
                    .in_range(me, self, radius)
                    .into_iter()
                    .filter(|&other| rivals(me.id, other))
                    .collect()
            },
        );
    }
}

/// The distances to neighbours, which must all be different items, and not `me`.
fn distances<'a>(
    me: Hit<'a, u32, u32>,
    others: impl Iterator<Item = Hit<'a, u32, u32>> + Clone,
) -> Vec<f32> {
    let ids = sorted(others.clone().map(|other| other.id()));
    assert!(
        ids.windows(2).all(|pair| pair[0] != pair[1]) && others.clone().all(|other| other != me)
    );
    others
        .map(|other| distance(me.bounds(), other.bounds()))
        .collect()
}

/// The ids of some pairs, which must come in one order by `next`, by `fold` and in parallel.
fn both_ways<'a, P>(pairs: impl Fn() -> P) -> Vec<(u32, u32)>
where
    P: Iterator<Item = (Hit<'a, u32, u32>, Hit<'a, u32, u32>)>,
    P: IntoParallelIterator<Item = (Hit<'a, u32, u32>, Hit<'a, u32, u32>)>,
{
    let ids = |(a, b): (Hit<'a, u32, u32>, Hit<'a, u32, u32>)| (a.id(), b.id());
    let stepped: Vec<_> = pairs().map(ids).collect();
    let mut folded = Vec::new();
    pairs().for_each(|pair| folded.push(ids(pair)));
    let mut started = pairs();
    let mut parallel: Vec<_> = started.by_ref().take(stepped.len() % 3).map(ids).collect();
    parallel.par_extend(started.into_par_iter().map(ids));
    assert!(stepped == folded && stepped == parallel);
    stepped
}
