//! Boxes: the broad phase, rays, sweeps and frusta.

use std::cell::LazyCell;

use hecs_spatial::glam::{Mat4, Vec3, camera};
use hecs_spatial::hecs::{Entity, World};
use hecs_spatial::{Aabb, Frustum, Item, Ray, Region, SimdLevel, Sphere, WorldIndex};
use rayon::prelude::*;
use scenes::{HalfExtents, Position};

use crate::crowd::{COUNT, RARE};
use crate::suite::{PROBES, Suite};
use crate::timing::time;

struct Boxes {
    homes: Vec<Vec3>,
    world: World,
    index: WorldIndex,
    rays: Vec<Ray>,
}

impl Boxes {
    fn new(scene: &str, level: SimdLevel) -> Self {
        let boxes = scenes::box_scene(scene, COUNT);
        let homes: Vec<_> = boxes.iter().map(Aabb::center).collect();
        let mut scene = Self {
            world: scenes::world_of_boxes(&boxes),
            index: WorldIndex::new(),
            rays: rays(&scenes::probes(&homes, PROBES, 3.0), 20.0),
            homes,
        };
        scene.index.set_simd_level(level);
        scene.rebuild();
        scene
    }

    fn rebuild(&mut self) {
        (self.index).rebuild::<(Entity, &Position, &HalfExtents)>(
            &self.world,
            |(entity, at, half)| {
                let rare = RARE * u32::from(entity.id().is_multiple_of(100));
                Item::aabb(at.0 - half.0, at.0 + half.0).layers(1 | rare)
            },
        );
    }

    fn ids(&self, region: impl Region) -> u64 {
        let hits = self.index.within(region);
        hits.map(|hit| u64::from(hit.entity().id())).sum()
    }
}

/// A ray from each origin, in a random direction.
pub fn rays(origins: &[Vec3], length: f32) -> Vec<Ray> {
    let rng = &mut fastrand::Rng::with_seed(12);
    let ray = |&from| Ray::new(from, scenes::gaussian(rng), length);
    origins.iter().map(ray).collect()
}

fn view_along(ray: Ray) -> Mat4 {
    camera::rh::proj::directx::perspective(1.0, 16.0 / 9.0, 0.1, 20.0)
        * camera::rh::view::look_to_mat4(ray.origin(), ray.direction(), Vec3::Y)
}

pub fn all(suite: &mut Suite) {
    let best = SimdLevel::detect();
    for scene in ["equal", "spread", "floor"] {
        basics(suite, scene, &|| Boxes::new(scene, best));
    }
    for level in SimdLevel::available()
        .into_iter()
        .filter(|level| level.to_string() != best.to_string())
    {
        basics(suite, &format!("equal, {level}"), &|| {
            Boxes::new("equal", level)
        });
    }

    let boxes = &LazyCell::new(|| Boxes::new("spread", best));
    suite.query("raycast/spread, exact test", boxes, |b, p| {
        let ray = b.rays[p];
        let core = |Aabb { min, max }| Aabb::new(min.lerp(max, 0.1), min.lerp(max, 0.9));
        let found = b.index.raycast_with(ray, |hit| ray.hit(core(hit.bounds())));
        found.map(|(hit, distance)| (ray.normal(hit.bounds()), ray.at(distance)))
    });
    suite.query("raycast/spread, layer of 1%", boxes, |b, p| {
        b.index.layers(RARE).raycast(b.rays[p]).map(|found| found.1)
    });
    suite.query("raycast/spread, every hit", boxes, |b, p| b.ids(b.rays[p]));
    suite.query("raycast/spread, any hit", boxes, |b, p| {
        b.index.within(b.rays[p]).next().is_some()
    });
    suite.query("within/spread boxes, sphere", boxes, |b, p| {
        b.ids(Sphere::new(b.rays[p].origin(), 1.5))
    });
    suite.query("nearest/spread boxes", boxes, |b, p| {
        b.index
            .nearest(b.rays[p].origin(), f32::INFINITY)
            .map(|found| found.1)
    });
    suite.query("frustum/spread, count", boxes, |b, p| {
        b.index.within(Frustum::new(view_along(b.rays[p]))).count()
    });
    suite.query("frustum/making one", boxes, |b, p| {
        Frustum::new(view_along(b.rays[p]))
    });
}

fn basics(suite: &mut Suite, name: &str, build: &dyn Fn() -> Boxes) {
    let mut frame = 0;
    suite.changing(format!("rebuild/boxes, {name}"), build, |b| {
        frame += 1;
        scenes::jiggle(&b.world, &b.homes, 0.05, frame);
        time(|| b.rebuild())
    });
    let boxes = &LazyCell::new(build);
    suite.query(format!("pairs/boxes, {name}"), boxes, |b, _| {
        let pairs = b.index.pairs(0.0).into_par_iter();
        pairs
            .map(|(a, b)| u64::from(a.entity().id() ^ b.entity().id()))
            .sum::<u64>()
    });
    suite.query(format!("within/boxes, {name}"), boxes, |b, p| {
        let center = b.rays[p].origin();
        b.ids(Aabb::new(center - 1.0, center + 1.0))
    });
    suite.query(format!("raycast/{name}"), boxes, |b, p| {
        b.index.raycast(b.rays[p]).map(|found| found.1)
    });
    suite.query(format!("sweep/{name}"), boxes, |b, p| {
        b.index
            .raycast(b.rays[p].sweeping([0.1; 3]))
            .map(|found| found.1)
    });
    suite.query(format!("frustum/{name}"), boxes, |b, p| {
        b.ids(Frustum::new(view_along(b.rays[p])))
    });
}
