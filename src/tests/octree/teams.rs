//! `against`, which must find what a filter on layers does, with less work.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::{Hit, Neighbors};
use rayon::prelude::*;

use super::oracle::{check_kernel, sorted};

type Found<'a> = Hit<'a, u32, u32>;

#[test]
fn against_finds_what_a_filter_does() {
    super::properties::for_each_seed(80, |rng, level| {
        let count = rng.usize(..500);
        let mut bodies = scenes::random(rng, count);
        let (border, mingled) = (
            bodies.first().map_or(0.0, |body| body.bounds.min.x),
            rng.bool(),
        );
        for body in &mut bodies {
            body.layers = if mingled {
                rng.u32(..8)
            } else {
                1 + u32::from(body.bounds.min.x < border)
            };
        }
        let mut tree = scenes::tree(&bodies);
        tree.set_simd_level(level);
        let matrix = [(); 8].map(|()| rng.u32(..8));
        let any_but_mine = rng.bool();
        let targets = |mine: u32| {
            if any_but_mine {
                !mine
            } else {
                matrix[mine as usize]
            }
        };
        let mask = [7, 7, 6][rng.usize(..3)];
        let wants = |me: Found, other: Found| targets(me.layers()) & other.layers() & mask != 0;
        let radius = [0.0, 1.5, 1e3, f32::INFINITY][rng.usize(..4)];

        let gaps = |me: Found, others: Neighbors<u32, u32>| {
            assert!(others.clone().all(|other| wants(me, other)));
            sorted(others.map(|other| me.bounds().distance(other.bounds()).to_bits()))
        };
        for pass in [tree.neighbors(radius), tree.k_neighbors(3, radius)] {
            let pruned = pass.among(tree.layers(mask)).against(targets);
            assert!(pruned.map(gaps).iter().eq(&pass.filter(wants).map(gaps)));
            check_kernel(&pruned);
        }

        let (all, mutual) = (tree.layers(mask), |&(a, b): &(Found, Found)| {
            wants(a, b) && wants(b, a)
        });
        let ids = |(a, b): (Found, Found)| (a.id().min(b.id()), a.id().max(b.id()));
        let pairs: Vec<_> = all
            .pairs(radius)
            .against(targets)
            .into_par_iter()
            .map(ids)
            .collect();
        assert_eq!(
            sorted(pairs.into_iter()),
            sorted(all.pairs(radius).filter(mutual).map(ids))
        );
        let few = scenes::tree(&bodies[..count / 3]);
        let across = || all.pairs_with(few.layers(mask), radius);
        assert_eq!(
            sorted(across().against(targets).map(ids)),
            sorted(across().filter(mutual).map(ids))
        );
    });
}

#[test]
fn armies_that_stand_apart_never_look_at_their_own() {
    let ranks = scenes::uniform(&mut Rng::with_seed(0), 4000)
        .into_iter()
        .enumerate();
    let mut bodies = scenes::points(ranks.map(|(i, at)| at + Vec3::X * (i % 2 * 500) as f32));
    bodies
        .iter_mut()
        .for_each(|body| body.layers = 1 << (body.id % 2));
    let (tree, own) = (scenes::tree(&bodies), AtomicUsize::new(0));
    let nearest = tree.k_neighbors(1, f32::INFINITY).against(|mine| !mine);
    assert!(
        nearest
            .map(|_, found| found.len())
            .iter()
            .all(|found| *found.1 == 1)
    );

    // The closure is asked once for each item, and again for each pair that the search lets through.
    let counted = |mine: u32| (own.fetch_add(1, Relaxed), !mine).1;
    assert_eq!(tree.pairs(40.0).against(counted).count(), 0);
    assert_eq!(own.load(Relaxed), 4000);
}
