//! How much is left to draw, beside frustum culling and beside the oracle.

use fastrand::Rng;
use scenes::building::samples;

use crate::stage::{Stage, Viewer, median};

/// The oracle is slow, so it gets fewer cameras.
const ORACLE_CAMERAS: usize = 61;

pub fn report(stage: &mut Stage) {
    let mut viewer = Viewer::default();
    let (mut ours, mut alone, mut coarse, mut fine) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (i, camera) in stage.cameras.clone().iter().enumerate() {
        viewer.portals(stage, camera);
        let (index, lights) = (&stage.index, viewer.lighting.lights());
        ours.push([
            viewer.visibility.entities(index).len(),
            lights.clone().map(|light| light.lit(index).len()).sum(),
            lights.map(|light| light.casters(index).len()).sum(),
        ]);
        let pairs = stage
            .lights_in(&camera.1)
            .map(|sphere| index.within(sphere).count())
            .sum();
        alone.push([index.within(camera.1).count(), pairs, pairs]);
        if i < ORACLE_CAMERAS {
            coarse.push(oracle(stage, &viewer, i, 1));
            fine.push(oracle(stage, &viewer, i, 2));
        }
    }
    println!(
        "{:16}{:>8}{:>15}{:>8}{:>14}{:>24}",
        "", "portals", "frustum alone", "fewer", "over oracle", "with half the samples"
    );
    for (kind, name) in ["drawn", "lit pairs", "shadow casters"]
        .into_iter()
        .enumerate()
    {
        let count =
            |counts: &[[usize; 3]]| median(counts.iter().map(|it| it[kind] as f64).collect());
        let ratio = |a: &[[usize; 3]], b: &[[usize; 3]]| {
            median(
                a.iter()
                    .zip(b)
                    .map(|(a, b)| a[kind].max(1) as f64 / b[kind].max(1) as f64)
                    .collect(),
            )
        };
        println!(
            "{name:16}{:8}{:15}{:7.1}x{:13.2}x{:23.2}x",
            count(&ours),
            count(&alone),
            ratio(&alone, &ours),
            ratio(&ours, &fine),
            ratio(&ours, &coarse)
        );
    }
}

/// How many of the viewer's results sample rays confirm. The tests show that they find no others.
///
/// A light counts if it shines on a point in view, and a shadow if a point inside it is in view.
fn oracle(stage: &Stage, viewer: &Viewer, camera: usize, effort: usize) -> [usize; 3] {
    let (oracle, camera, index) = (
        stage.building.oracle(0.0),
        &stage.cameras[camera].0,
        &stage.index,
    );
    let points = |hit: hecs_spatial::Hit<_>| samples(hit.bounds(), 1 + 2 * effort);
    let is_seen = |hit| points(hit).any(|at| oracle.sees(camera, at));
    let mut counts = [
        viewer
            .visibility
            .entities(index)
            .filter(|&hit| is_seen(hit))
            .count(),
        0,
        0,
    ];
    let air = oracle.seen_points(camera, &mut Rng::with_seed(1), 10_000 * effort);
    for light in viewer.lighting.lights() {
        let lamp = &stage.lamps[light.index()];
        if air.iter().any(|&at| oracle.lights(lamp, at)) {
            let lit_points = |hit| points(hit).filter(|&at| oracle.lights(lamp, at));
            let casts = |hit| {
                lit_points(hit)
                    .any(|at| is_seen(hit) || oracle.sees_shadow(camera, lamp, at, 50 * effort))
            };
            counts[1] += light
                .lit(index)
                .filter(|&hit| lit_points(hit).next().is_some())
                .count();
            counts[2] += light.casters(index).filter(|&hit| casts(hit)).count();
        }
    }
    counts
}
