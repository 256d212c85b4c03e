//! Passes over every point: neighbourhoods, pairs, and writing results back.

use std::cell::LazyCell;
use std::hint::black_box;

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::Entity;
use hecs_spatial::{PerItem, SimdLevel, kernel};
use rayon::prelude::*;

use crate::crowd::{AWKWARD, COUNT, Crowd, NEIGHBORS, RARE, SIZES, TURRETS, even, total};
use crate::suite::Suite;
use crate::timing::time;

pub fn all(suite: &mut Suite) {
    let (crowd, layered) = (
        &LazyCell::new(Crowd::usual as _),
        &LazyCell::new(Crowd::layered as _),
    );
    neighbors(suite, crowd, layered);
    pairs(suite, crowd, layered);
    kernels(suite, crowd);
    for count in SIZES {
        let name = format!("{count} entities");
        basics(suite, &name, || Crowd::of(count));
        let sums = &LazyCell::new(|| {
            let crowd = Crowd::of(count);
            (crowd.sums(), crowd)
        });
        suite.query(format!("apply/{name}"), sums, |(sums, c), _| c.apply(sums));
    }
    let turrets = &LazyCell::new(|| {
        let c = &**layered;
        (layer_among_all(c, TURRETS), c)
    });
    suite.query("apply/five turrets", turrets, |(sums, c), _| c.apply(sums));
    for scene in AWKWARD {
        // Everything in a pile is a neighbour of everything else.
        let (name, count) = match scene {
            "piles" => ("piles of 2000", 4000),
            _ => (scene, COUNT),
        };
        basics(suite, name, || Crowd::new(scene, count, NEIGHBORS));
    }
    for level in SimdLevel::available() {
        basics(suite, &level.to_string(), || Crowd::at_level(level));
    }
}

fn nearest_sums(crowd: &Crowd, k: usize) -> PerItem<Entity, Vec3> {
    (crowd.index.k_neighbors(k, f32::INFINITY)).map(|_, others| total(others))
}

fn layer_among_all(crowd: &Crowd, mask: u32) -> PerItem<Entity, Vec3> {
    let neighbors = crowd.index.layers(mask).neighbors(crowd.radius);
    neighbors.among(&crowd.index).map(|_, others| total(others))
}

fn basics(suite: &mut Suite, name: &str, build: impl FnOnce() -> Crowd) {
    let crowd = &LazyCell::new(build);
    suite.query(format!("neighbors/{name}"), crowd, |c, _| c.sums());
    suite.query(format!("k_neighbors/{name}"), crowd, |c, _| {
        nearest_sums(c, 8)
    });
}

fn neighbors(suite: &mut Suite, crowd: &LazyCell<Crowd>, layered: &LazyCell<Crowd>) {
    for neighbors in [2, NEIGHBORS, 1000] {
        let crowd = &LazyCell::new(|| Crowd::new("uniform", COUNT, neighbors));
        suite.query(format!("neighbors/{neighbors} each, map"), crowd, |c, _| {
            c.sums()
        });
        suite.query(
            format!("neighbors/{neighbors} each, count"),
            crowd,
            |c, _| c.index.neighbors(c.radius).map(|_, others| others.count()),
        );
    }
    suite.query("neighbors/for_each and for", crowd, |c, _| {
        c.index.neighbors(c.radius).for_each(|_, others| {
            let mut sum = Vec3::ZERO;
            for other in others {
                sum += *other.data();
            }
            black_box(sum);
        });
    });
    suite.query("neighbors/early exit", crowd, |c, _| {
        c.index
            .neighbors(c.radius)
            .map(|_, mut others| others.any(even))
    });
    suite.query("neighbors/positions", crowd, |c, _| {
        (c.index.neighbors(c.radius)).map(|me, others| {
            others
                .map(|other| other.position() - me.position())
                .sum::<Vec3>()
        })
    });
    suite.query("neighbors/own radii", crowd, |c, _| {
        let radius = c.radius;
        (c.index
            .neighbors_by(|me| radius * (0.55 + me.data().x * 0.1)))
        .map(|_, others| total(others))
    });
    suite.query("neighbors/filter of half the items", crowd, |c, _| {
        c.index
            .filter(even)
            .neighbors(c.radius)
            .map(|_, others| total(others))
    });
    suite.query("neighbors/filter of half the pairs", crowd, |c, _| {
        let rivals = c
            .index
            .neighbors(c.radius)
            .filter(|me, other| even(me) != even(other));
        rivals.map(|_, others| total(others))
    });
    suite.query("neighbors/1% among all", layered, |c, _| {
        layer_among_all(c, RARE)
    });
    suite.query("neighbors/five turrets among all", layered, |c, _| {
        layer_among_all(c, TURRETS)
    });
    suite.query("neighbors/all among 1%", layered, |c, _| {
        (c.index.neighbors(c.radius).among(c.index.layers(RARE))).map(|_, others| total(others))
    });
    for k in [1, 8, 32, 200] {
        suite.query(format!("k_neighbors/k = {k}"), crowd, |c, _| {
            nearest_sums(c, k)
        });
    }
    suite.query("k_neighbors/filter of half the pairs", crowd, |c, _| {
        let rivals = c
            .index
            .k_neighbors(8, f32::INFINITY)
            .filter(|me, other| even(me) != even(other));
        rivals.map(|_, others| total(others))
    });
    suite.query("k_neighbors/all among 1%, k = 1", layered, |c, _| {
        (c.index
            .k_neighbors(1, f32::INFINITY)
            .among(c.index.layers(RARE)))
        .map(|_, others| total(others))
    });
}

fn kernels(suite: &mut Suite, crowd: &LazyCell<Crowd>) {
    let sums = |c: &Crowd| {
        (c.index.neighbors(c.radius)).accumulate(kernel!(|pair| pair.other(|&velocity| velocity)))
    };
    suite.changing("accumulate/after a rebuild", Crowd::usual, |c| {
        c.rebuild();
        time(|| sums(c))
    });
    suite.query("accumulate/repeated", crowd, |c, _| sums(c));
    suite.changing("store/all", Crowd::usual, |c| {
        let turned = c.index.map(|hit| -*hit.data());
        time(|| turned.store(&mut c.index, |data, value| *data = *value))
    });
    suite.query("map/all", crowd, |c, _| c.index.map(|hit| *hit.data()));
    suite.query("map/filter of half the items", crowd, |c, _| {
        c.index.filter(even).map(|hit| *hit.data())
    });
    suite.query("aggregate/sum", crowd, |c, _| {
        c.index.aggregate(|hit| *hit.data(), |a, b| a + b)
    });
}

fn pairs(suite: &mut Suite, crowd: &LazyCell<Crowd>, layered: &LazyCell<Crowd>) {
    suite.query("pairs/for", crowd, |c, _| {
        let mut sum = 0.0;
        for (a, b) in c.index.pairs(c.radius) {
            sum += a.data().x * b.data().x;
        }
        sum
    });
    suite.query("pairs/for_each", crowd, |c, _| {
        let mut sum = 0.0;
        (c.index.pairs(c.radius)).for_each(|(a, b)| sum += a.data().x * b.data().x);
        sum
    });
    suite.query("pairs/count", crowd, |c, _| c.index.pairs(c.radius).count());
    suite.query("pairs/early exit", crowd, |c, _| {
        c.index.pairs(c.radius).any(|(a, _)| even(a))
    });
    suite.query("pairs/parallel", crowd, |c, _| {
        let pairs = c.index.pairs(c.radius).into_par_iter();
        pairs.map(|(a, b)| a.data().x * b.data().x).sum::<f32>()
    });
    for (name, first, second) in [("1% with all", RARE, 1), ("all with 1%", 1, RARE)] {
        suite.query(format!("pairs_with/{name}"), layered, |c, _| {
            c.index
                .layers(first)
                .pairs_with(c.index.layers(second), c.radius)
                .count()
        });
    }
    let two = &LazyCell::new(|| (&**crowd, crowd.index.clone()));
    suite.query("pairs_with/another index", two, |(c, other), _| {
        c.index.pairs_with(other, c.radius).count()
    });
}
