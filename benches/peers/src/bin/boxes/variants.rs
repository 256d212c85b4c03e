//! Our index against itself: what round items, a world that wraps and lazy queries each cost.
//!
//! The two sides of a row answer different questions, so their answers are not compared.

use std::cell::RefCell;
use std::hint::black_box;

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::World;
use hecs_spatial::{Aabb, Item, Ray, Sphere, WorldIndex, kernel};
use peers::Race;
use rayon::prelude::*;
use scenes::{HalfExtents, Position};

/// Among points, it takes in about 24.
const RADIUS: f32 = 1.8;
const ANY: f32 = f32::INFINITY;

#[derive(Clone, Copy)]
enum Kind {
    Points,
    Boxes,
    Balls,
}

struct Variant<'a> {
    kind: Kind,
    index: WorldIndex<Vec3>,
    world: &'a World,
    rays: &'a [(Vec3, Vec3)],
}

type Work = fn(&mut Variant<'_>);

const WORKS: [(&str, Work); 10] = [
    ("rebuild", |it| it.rebuild()),
    ("frame", |it| it.frame()),
    ("pairs", |it| it.pairs()),
    ("all 8-nearest", |it| {
        let nearest = it.index.k_neighbors(8, ANY);
        black_box(&nearest.map(|_, others| others.last().map(|other| other.position())));
    }),
    ("radius", |it| {
        it.each(|index, at, _| {
            index
                .within(Sphere::new(at, RADIUS))
                .map(|hit| hit.position().x)
                .sum()
        })
    }),
    ("box", |it| {
        it.each(|index, at, _| index.within(Aabb::new(at - 1.0, at + 1.0)).count() as f32)
    }),
    ("nearest", |it| {
        it.each(|index, at, _| total(index.nearest(at, ANY)))
    }),
    ("8-nearest", |it| {
        it.each(|index, at, _| total(index.k_nearest(at, 8, ANY)))
    }),
    ("ray", |it| {
        it.each(|index, at, along| total(index.raycast(Ray::new(at, along, 30.0))))
    }),
    ("sweep", |it| {
        let is_round = matches!(it.kind, Kind::Balls);
        it.each(|index, at, along| {
            let ray = Ray::new(at, along, 30.0);
            total(index.raycast(if is_round {
                ray.rounded(0.1)
            } else {
                ray.sweeping([0.1; 3])
            }))
        })
    }),
];

fn total<H>(found: impl IntoIterator<Item = (H, f32)>) -> f32 {
    found.into_iter().map(|found| found.1).sum()
}

impl Variant<'_> {
    fn rebuild(&mut self) {
        type Parts<'a> = (&'a Position, &'a HalfExtents);
        let (index, world) = (&mut self.index, self.world);
        match self.kind {
            Kind::Points => {
                index.rebuild::<Parts>(world, |(at, half)| Item::point(at.0).data(half.0))
            }
            Kind::Boxes => index.rebuild::<Parts>(world, |(at, half)| {
                Item::aabb(at.0 - half.0, at.0 + half.0).data(half.0)
            }),
            Kind::Balls => index.rebuild::<Parts>(world, |(at, half)| {
                Item::sphere(at.0, half.0.x).data(half.0)
            }),
        }
    }

    /// A rebuild, a kernel's pass, and its results handed to the entities.
    fn frame(&mut self) {
        self.rebuild();
        (self.index.neighbors(RADIUS))
            .accumulate(kernel!(|pair| pair.other(|&half| half) + pair.offset()))
            .apply::<&Position>(self.world, |_, total| _ = black_box(total));
    }

    fn pairs(&self) {
        let margin = if matches!(self.kind, Kind::Points) {
            RADIUS / 2.0
        } else {
            0.0
        };
        let pairs = self.index.pairs(margin).into_par_iter();
        black_box(pairs.map(|(a, b)| a.slot() ^ b.slot()).sum::<usize>());
    }

    fn each(&self, query: impl Fn(&WorldIndex<Vec3>, Vec3, Vec3) -> f32) {
        let answers = self
            .rays
            .iter()
            .map(|&(at, along)| query(&self.index, at, along));
        black_box(answers.sum::<f32>());
    }
}

/// The scene fills a cube at the origin with this side.
pub fn race(world: &World, side: f32, rays: &[(Vec3, Vec3)]) {
    let variant = |kind, wraps: bool| {
        let mut index = WorldIndex::new();
        index.set_wrap(wraps.then(|| Aabb::new(Vec3::ZERO, Vec3::splat(side))));
        let mut variant = Variant {
            kind,
            index,
            world,
            rays,
        };
        variant.rebuild();
        RefCell::new(variant)
    };
    let [points, boxes, balls] = [Kind::Points, Kind::Boxes, Kind::Balls]
        .map(|kind| [false, true].map(|wraps| variant(kind, wraps)));
    let compare = |work: String, sides: [(&'static str, &RefCell<Variant<'_>>, Work); 2]| {
        let race = sides
            .into_iter()
            .fold(Race::new(work), |race, (name, variant, work)| {
                race.enter(name, move || work(&mut variant.borrow_mut()))
            });
        race.run();
    };
    for (name, work) in WORKS {
        compare(
            format!("round: {name}"),
            [("boxes", &boxes[0], work), ("balls", &balls[0], work)],
        );
    }
    for (kind, [plain, wrapped]) in [("points", &points), ("balls", &balls)] {
        for (name, work) in WORKS {
            compare(
                format!("wrapped {kind}: {name}"),
                [("plain", plain, work), ("wrapped", wrapped, work)],
            );
        }
    }
    let lazy: [(&str, Work, Work); 4] = [
        ("first by distance", WORKS[6].1, |it| {
            it.each(|index, at, _| total(index.by_distance(at, ANY).next()))
        }),
        ("8 by distance", WORKS[7].1, |it| {
            it.each(|index, at, _| total(index.by_distance(at, ANY).take(8)))
        }),
        ("first along", WORKS[8].1, |it| {
            it.each(|index, at, along| total(index.along(Ray::new(at, along, 30.0)).next()))
        }),
        ("8 along", WORKS[7].1, |it| {
            it.each(|index, at, along| total(index.along(Ray::new(at, along, ANY)).take(8)))
        }),
    ];
    for (name, eager, lazy) in lazy {
        compare(
            format!("lazy: {name}"),
            [("at once", &boxes[0], eager), ("lazily", &boxes[0], lazy)],
        );
    }
}
