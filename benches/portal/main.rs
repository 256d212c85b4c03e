//! Portal culling against frustum culling alone, in a grid of rooms: counts first, then times.

mod counts;
mod stage;
mod times;

use std::time::Duration;

use criterion::Criterion;
use hecs_spatial::glam::Vec3;
use stage::{Stage, Viewer};

const SIZES: [(&str, f32); 2] = [("points", 0.0), ("boxes", 0.5)];

fn main() {
    // Not under `cargo test`, nor when arguments pick out some of criterion's benchmarks.
    if std::env::args().skip(1).eq(["--bench"]) {
        for (name, size) in SIZES {
            println!("\n{name}: medians over random cameras");
            counts::report(&mut Stage::rooms(32, size, |_| {}));
        }
        times::rooms();
        times::halls();
    }
    let mut criterion = (Criterion::default().sample_size(20))
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500))
        .configure_from_args();
    for (name, size) in SIZES {
        measure(&mut criterion, name, &mut Stage::rooms(32, size, |_| {}));
    }
    criterion.final_summary();
}

fn measure(criterion: &mut Criterion, name: &str, stage: &mut Stage) {
    let (mut group, mut viewer) = (criterion.benchmark_group(name), Viewer::default());
    let mut cameras = stage.cameras.clone().into_iter().cycle();
    group.bench_function("frustum and radius queries", |bencher| {
        bencher.iter(|| viewer.frustum_alone(stage, &cameras.next().unwrap()));
    });
    group.bench_function("camera, lights and shadows", |bencher| {
        bencher.iter(|| viewer.portals(stage, &cameras.next().unwrap()));
    });
    group.bench_function("camera", |bencher| {
        bencher.iter(|| viewer.look(stage, &cameras.next().unwrap()));
    });
    let mut heights = [0.5, 0.0].into_iter().cycle();
    group.bench_function("move a lift", |bencher| {
        bencher.iter(|| {
            stage.move_lift(heights.next().unwrap());
            stage.level.scene(&stage.index);
        });
    });
    let mut shifts = [Vec3::X * 1e-3, Vec3::ZERO].into_iter().cycle();
    group.bench_function("move every light", |bencher| {
        bencher.iter(|| {
            stage.move_lights(shifts.next().unwrap());
            stage.level.scene(&stage.index);
        });
    });
}
