//! The BSP tree, on 200 overlapping blocks.

use std::cell::LazyCell;

use hecs_spatial::bsp::{BspTree, Viewpoint};
use scenes::polygons;

use crate::boxes;
use crate::suite::{PROBES, Suite};

pub fn all(suite: &mut Suite) {
    let blocks = &LazyCell::new(|| polygons::blocks(&mut fastrand::Rng::with_seed(16), 200));
    let scene = &LazyCell::new(|| {
        let origins = scenes::probes(&blocks.concat(), PROBES, 2.0);
        (polygons::build(blocks), boxes::rays(&origins, 100.0))
    });
    suite.query("bsp/build", blocks, |blocks, _| polygons::build(blocks));
    suite.query("bsp/back_to_front", scene, |(tree, rays), p| {
        let order = tree.back_to_front(Viewpoint::eye(rays[p].origin()));
        order.map(|fragment| fragment.source()).sum::<usize>()
    });
    let cast = |tree: &BspTree<usize>, ray| tree.raycast(ray).map(|found| found.1);
    suite.query("bsp/raycast", scene, |(tree, rays), p| cast(tree, rays[p]));
    suite.query("bsp/sweep", scene, |(tree, rays), p| {
        cast(tree, rays[p].sweeping([0.05; 3]))
    });
    suite.query("bsp/line_of_sight", scene, |(tree, rays), p| {
        tree.line_of_sight(rays[p].origin(), rays[p].at(2.0))
    });
    suite.query("bsp/contains", scene, |(tree, rays), p| {
        tree.contains(rays[p].origin())
    });
}
