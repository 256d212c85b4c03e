//! Single queries on points.

use std::cell::LazyCell;

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::Entity;
use hecs_spatial::{Aabb, Cell, Interest, Region, SimdLevel};

use crate::crowd::{AWKWARD, COUNT, Crowd, NEIGHBORS, RARE, SIZES, even, total};
use crate::suite::Suite;

const ANY: f32 = f32::INFINITY;

pub fn all(suite: &mut Suite) {
    let (crowd, layered) = (
        &LazyCell::new(Crowd::usual as _),
        &LazyCell::new(Crowd::layered as _),
    );
    within(suite, crowd, layered);
    nearest(suite, crowd, layered);
    lookups(suite, crowd, layered);
    for count in SIZES {
        basics(suite, &format!("{count} entities"), || Crowd::of(count));
    }
    for scene in AWKWARD {
        basics(suite, scene, || Crowd::new(scene, COUNT, NEIGHBORS));
    }
    for level in SimdLevel::available() {
        basics(suite, &level.to_string(), || Crowd::at_level(level));
    }
}

fn sum_within(crowd: &Crowd, probe: usize) -> Vec3 {
    total(crowd.index.within(crowd.sphere(probe)))
}

fn kth_nearest(crowd: &Crowd, probe: usize, k: usize) -> Option<f32> {
    let mut nearest = crowd.index.k_nearest(crowd.probes[probe], k, ANY);
    Some(nearest.next_back()?.1)
}

fn basics(suite: &mut Suite, name: &str, build: impl FnOnce() -> Crowd) {
    let crowd = &LazyCell::new(build);
    suite.query(format!("within/{name}"), crowd, sum_within);
    suite.query(format!("nearest/{name}"), crowd, |c, p| {
        c.index.nearest(c.probes[p], ANY).map(|found| found.1)
    });
    suite.query(format!("k_nearest/{name}"), crowd, |c, p| {
        kth_nearest(c, p, 8)
    });
}

/// A region that a user wrote, with no vector code of its own.
struct Column(Vec3, f32);

impl Region for Column {
    fn intersects(&self, bounds: &Aabb) -> bool {
        let gap = self.0.clamp(bounds.min, bounds.max) - self.0;
        gap.x * gap.x + gap.z * gap.z <= self.1 * self.1
    }
}

fn within(suite: &mut Suite, crowd: &LazyCell<Crowd>, layered: &LazyCell<Crowd>) {
    for neighbors in [2, NEIGHBORS, 1000] {
        let crowd = &LazyCell::new(|| Crowd::new("uniform", COUNT, neighbors));
        let name = |way| format!("within/{neighbors} found, {way}");
        suite.query(name("for"), crowd, |c, p| {
            let mut sum = Vec3::ZERO;
            for hit in c.index.within(c.sphere(p)) {
                sum += *hit.data();
            }
            sum
        });
        suite.query(name("for_each"), crowd, |c, p| {
            let mut sum = Vec3::ZERO;
            (c.index.within(c.sphere(p))).for_each(|hit| sum += *hit.data());
            sum
        });
        suite.query(name("count"), crowd, |c, p| {
            c.index.within(c.sphere(p)).count()
        });
        suite.query(name("early exit"), crowd, |c, p| {
            c.index.within(c.sphere(p)).any(even)
        });
    }
    suite.query("within/filter of half", crowd, |c, p| {
        total(c.index.filter(even).within(c.sphere(p)))
    });
    suite.query("within/layers, unfiltered", layered, sum_within);
    for (name, mask) in [("all", 1), ("1%", RARE)] {
        suite.query(format!("within/layer of {name}"), layered, |c, p| {
            total(c.index.layers(mask).within(c.sphere(p)))
        });
    }
    suite.query("within/box", crowd, |c, p| {
        let half = c.radius * 0.8;
        total(
            c.index
                .within(Aabb::new(c.probes[p] - half, c.probes[p] + half)),
        )
    });
    suite.query("within/own region", crowd, |c, p| {
        total(c.index.within(Column(c.probes[p], 0.4)))
    });
}

fn nearest(suite: &mut Suite, crowd: &LazyCell<Crowd>, layered: &LazyCell<Crowd>) {
    for (name, shift, range) in [("short range", 0.0, 0.5), ("from outside", 200.0, ANY)] {
        suite.query(format!("nearest/{name}"), crowd, |c, p| {
            let from = c.probes[p] + Vec3::X * shift;
            c.index.nearest(from, range).map(|found| found.1)
        });
    }
    suite.query("nearest/filter of half", crowd, |c, p| {
        c.index
            .filter(even)
            .nearest(c.probes[p], ANY)
            .map(|found| found.1)
    });
    suite.query("nearest/layers, unfiltered", layered, |c, p| {
        c.index.nearest(c.probes[p], ANY).map(|found| found.1)
    });
    for (name, mask) in [("all", 1), ("1%", RARE)] {
        suite.query(format!("nearest/layer of {name}"), layered, |c, p| {
            c.index
                .layers(mask)
                .nearest(c.probes[p], ANY)
                .map(|found| found.1)
        });
    }
    for k in [1, 8, 32, 200] {
        suite.query(format!("k_nearest/k = {k}"), crowd, |c, p| {
            kth_nearest(c, p, k)
        });
    }
    suite.query("k_nearest/filter of half", crowd, |c, p| {
        total(
            c.index
                .filter(even)
                .k_nearest(c.probes[p], 8, ANY)
                .map(|found| found.0),
        )
    });
    suite.query("k_nearest/layer of 1%", layered, |c, p| {
        total(
            c.index
                .layers(RARE)
                .k_nearest(c.probes[p], 8, ANY)
                .map(|found| found.0),
        )
    });
}

fn leaves(cell: Cell<'_, Entity, Vec3>) -> usize {
    usize::from(cell.is_leaf()) + cell.children().map(leaves).sum::<usize>()
}

fn lookups(suite: &mut Suite, crowd: &LazyCell<Crowd>, layered: &LazyCell<Crowd>) {
    let entities = &LazyCell::new(|| {
        let entities: Vec<_> = crowd.world.iter().map(|entity| entity.entity()).collect();
        (entities, &crowd.index)
    });
    suite.query("get/warm", entities, |(entities, index), p| {
        index.get(entities[p]).map(|hit| hit.position())
    });
    suite.query("iter/all", crowd, |c, _| total(c.index.iter()));
    suite.query("iter/layer of 1%", layered, |c, _| {
        total(c.index.layers(RARE).iter())
    });
    suite.query("iter/cells", crowd, |c, _| c.index.root().map(leaves));
    for (name, radius) in [(24, 1.8), (1000, 6.2)] {
        let mut interest = Interest::new(radius, radius * 1.1);
        suite.query(format!("interest/{name} in range"), crowd, |c, p| {
            // A walk round a circle, so that a few enter and leave at each step.
            let (sin, cos) = (p as f32 * 0.01).sin_cos();
            interest.update(&c.index, Vec3::new(sin, 0.0, cos) * 12.0 + 23.0);
            interest.entered().len() + interest.left().len() + interest.current().len()
        });
    }
}
