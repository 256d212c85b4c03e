//! Times against frustum and radius culling. Criterion times one thing at a time and averages over
//! cameras; these ratios have both sides interleaved, and each camera timed on its own.

use std::hint::black_box;
use std::time::Instant;

use hecs_spatial::glam::{DAffine3, Vec3};
use scenes::building::Building;

use crate::stage::{Stage, Viewer, median};

/// What happens before each view.
#[derive(Clone, Copy, PartialEq)]
enum Frame {
    Still,
    Rebuild,
    /// These two rebuild as well. Telling the level counts towards the portals' time.
    Lift,
    Lights,
}

pub fn rooms() {
    let turn = |building: &mut Building| {
        (building.to_world, building.is_convex) = (DAffine3::from_rotation_y(0.5), true);
    };
    let stages: [(_, _, _, fn(&mut Building)); 6] = [
        ("points", 32, 0.0, |_| {}),
        ("boxes", 32, 0.5, |_| {}),
        ("points, 10x the rooms", 102, 0.0, |_| {}),
        ("boxes, 10x the rooms", 102, 0.5, |_| {}),
        ("boxes, thick walls", 32, 0.5, |it| it.thickness = 0.2),
        ("boxes, turned rooms", 32, 0.5, turn),
    ];
    header(&["no change", "rebuild", "and a lift", "and every light"]);
    for (name, side, size, shape) in stages {
        let frames = [Frame::Still, Frame::Rebuild, Frame::Lift, Frame::Lights];
        let count = if side == 32 { 4 } else { 3 };
        row(name, &mut Stage::rooms(side, size, shape), &frames[..count]);
    }
}

pub fn halls() {
    header(&["rebuild", "and every light"]);
    for radius in [12.0, 40.0, 200.0] {
        for windows @ [across, up] in [[1, 1], [2, 1], [4, 2], [20, 5]] {
            let name = format!("{} windows, radius {radius}", across * up);
            let frames = [Frame::Rebuild, Frame::Lights];
            row(&name, &mut Stage::halls(windows, radius), &frames);
        }
    }
}

fn header(columns: &[&str]) {
    print!("\n{:24}", "µs: portals, frustum");
    columns.iter().for_each(|column| print!("{column:>22}"));
    println!();
}

fn row(name: &str, stage: &mut Stage, frames: &[Frame]) {
    print!("{name:24}");
    for &frame in frames {
        let [portals, alone] = race(stage, frame);
        print!("{portals:8.1}{alone:7.1}{:6.2}x", alone / portals);
    }
    println!();
}

/// The median times of a view by portals, `Level::scene` included, and of one without them.
fn race(stage: &mut Stage, frame: Frame) -> [f64; 2] {
    let (mut viewer, mut cameras) = (Viewer::default(), stage.cameras.clone());
    for camera in &cameras {
        viewer.portals(stage, camera);
    }
    if frame != Frame::Still {
        cameras.truncate(if stage.index.len() > 200_000 { 50 } else { 200 });
    }
    let mut times = [Vec::new(), Vec::new()];
    for (round, camera) in cameras.iter().enumerate() {
        let shift = (1 + round % 2) as f32 * 0.01;
        // Different cameras, so that neither side warms the caches for the other.
        let other = &cameras[(round + cameras.len() / 2) % cameras.len()];
        for (side, times) in times.iter_mut().enumerate() {
            if frame != Frame::Still {
                stage.rebuild();
            }
            let start = Instant::now();
            match frame {
                Frame::Lift if side == 0 => stage.move_lift(shift),
                Frame::Lights if side == 0 => stage.move_lights(Vec3::X * shift),
                _ => {}
            }
            black_box(match side {
                0 => viewer.portals(stage, camera),
                _ => viewer.frustum_alone(stage, other),
            });
            times.push(start.elapsed().as_secs_f64() * 1e6);
        }
    }
    times.map(median)
}
