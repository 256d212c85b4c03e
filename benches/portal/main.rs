//! Portal culling against frustum culling alone, in a grid of rooms: counts first, then times.

mod counts;
mod stage;

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use hecs_spatial::glam::Vec3;
use stage::{Stage, Viewer, median};

fn main() {
    let mut criterion = (Criterion::default().sample_size(20))
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500))
        .configure_from_args();
    for (name, size) in [("points", 0.0), ("boxes", 0.5)] {
        let mut stage = Stage::new(32, size);
        // Not under `cargo test`, nor when arguments pick out some of criterion's benchmarks.
        if std::env::args().skip(1).eq(["--bench"]) {
            println!("\n{name}: medians over random cameras");
            counts::report(&mut stage);
            compare(&mut stage, &mut Stage::new(102, size));
        }
        measure(&mut criterion, name, &mut stage);
    }
    criterion.final_summary();
}

fn microseconds(work: impl FnOnce() -> usize) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64() * 1e6
}

/// Criterion times one thing at a time and averages over cameras. The ratios need both sides
/// interleaved, and each camera timed on its own.
fn compare(stage: &mut Stage, large: &mut Stage) {
    let (mut viewer, mut large_viewer) = (Viewer::default(), Viewer::default());
    let cameras = stage.cameras.clone();
    let mut times = [const { Vec::new() }; 6];
    for round in 0..6 {
        let mut time = |contestant: usize, work: &mut dyn FnMut(usize) -> usize| {
            let all: Vec<_> = (0..cameras.len())
                .map(|i| microseconds(|| work(i)))
                .collect();
            times[contestant].extend(all.into_iter().filter(|_| round > 0));
        };
        time(0, &mut |i| viewer.frustum_alone(stage, &cameras[i]));
        time(1, &mut |i| viewer.portals(stage, &cameras[i]));
        time(2, &mut |i| large_viewer.portals(large, &cameras[i]));
        for camera in cameras.iter().step_by(4) {
            stage.move_lights(Vec3::X * 1e-3);
            stage.move_lights(Vec3::ZERO);
            stage.level.scene(&stage.index);
            times[3].push(microseconds(|| viewer.portals(stage, camera)));
        }
        cameras
            .iter()
            .for_each(|camera| _ = viewer.portals(stage, camera));
        for camera in cameras.iter().skip(round).step_by(20) {
            stage.rebuild();
            times[4].push(microseconds(|| viewer.frustum_alone(stage, camera)));
            stage.rebuild();
            stage.level.scene(&stage.index);
            times[5].push(microseconds(|| viewer.portals(stage, camera)));
        }
        cameras
            .iter()
            .for_each(|camera| _ = viewer.portals(stage, camera));
    }
    let [alone, portals, larger, moving, first_alone, first] = times.map(median);
    println!("time, frustum and radius queries  {alone:8.1} µs");
    println!(
        "time, portals                     {portals:8.1} µs, {:.1}x faster",
        alone / portals
    );
    println!(
        "time, every light having moved    {moving:8.1} µs, {:.1}x faster",
        alone / moving
    );
    println!(
        "time, first view after a rebuild  {first:8.1} µs, {:.1}x faster",
        first_alone / first
    );
    println!(
        "time, a building 10x larger       {larger:8.1} µs, {:.2}x as long\n",
        larger / portals
    );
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
    group.bench_function("rebuild the index", |bencher| {
        bencher.iter(|| stage.rebuild())
    });
    group.bench_function("find strays after a rebuild", |bencher| {
        bencher.iter_custom(|rounds| {
            let round = |_| {
                stage.rebuild();
                let start = Instant::now();
                stage.level.scene(&stage.index);
                start.elapsed()
            };
            (0..rounds).map(round).sum()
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
