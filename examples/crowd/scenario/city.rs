//! A city of chamfered blocks, with squares among them. Every building is a destination.

use fastrand::Rng;
use hecs_spatial::glam::{Vec2, vec2};

use super::Plan;
use crate::sim::floor::{Floor, Rect};

/// Kinds of building. An agent walks to the nearest building of the kind that it wants.
const KINDS: usize = 8;
/// The mean open ground that a block and its streets add, in square metres.
const GROUND_PER_BLOCK: f32 = 1720.0;
const DOOR_WIDTH: f32 = 16.0;
const CHAMFER: f32 = 5.0;

/// Streets for about one person per square metre.
pub fn plan(agents: usize, rng: &mut Rng) -> Plan {
    // In fewer than six blocks, every trip crosses the same street, which few people can share.
    let least = if agents > 1000 { 6.0 } else { 0.0 };
    let blocks = (agents as f32 / GROUND_PER_BLOCK).max(least);
    let rows = (blocks * 9.0 / 16.0).sqrt().round().max(1.0);
    let columns = (blocks / rows).round().max(2.0);
    let ((xs, width), (ys, height)) = (lots(columns as usize, rng), lots(rows as usize, rng));
    let mut floor = Floor::solid(vec2(width, height), 1.0);
    floor.set(floor.bounds(), true);

    let mut destinations = vec![Vec::new(); KINDS];
    for (row, y) in ys.iter().enumerate() {
        for (column, x) in xs.iter().enumerate() {
            let lot = Rect::new(x.clone(), y.clone());
            // Both patterns are lattices, which keeps like things far apart.
            if (column + 2 * row) % 7 == 4 {
                fountain(&mut floor, lot.center().round());
            } else {
                building(&mut floor, lot);
                destinations[(column + 3 * row) % KINDS].extend(doors(lot));
            }
        }
    }
    destinations.retain(|doors| !doors.is_empty());
    Plan {
        start: floor.bounds(),
        entrances: destinations.concat(),
        destinations,
        doors: Vec::new(),
        floor,
    }
}

/// Where `count` blocks lie along one axis, and the length of them with their streets.
fn lots(count: usize, rng: &mut Rng) -> (Vec<std::ops::Range<f32>>, f32) {
    let mut end = 0.0;
    let lots = (0..count).map(|lot| {
        let street = if lot == 0 { 10 } else { rng.u8(16..=20) };
        let start = end + f32::from(street);
        end = start + f32::from(2 * rng.u8(13..=20));
        start..end
    });
    (lots.collect(), end + 10.0)
}

fn building(floor: &mut Floor, lot: Rect) {
    for cell in floor.cells_in(lot) {
        let inset = lot.size() / 2.0 - (floor.cell(cell).center() - lot.center()).abs();
        floor.open[cell] = inset.element_sum() <= CHAMFER;
    }
}

fn fountain(floor: &mut Floor, center: Vec2) {
    const RADIUS: f32 = 5.0;
    for cell in floor.cells_in(Rect::around(center, Vec2::splat(RADIUS))) {
        floor.open[cell] = floor.cell(cell).center().distance(center) > RADIUS;
    }
}

/// A strip of pavement in the middle of each side.
fn doors(lot: Rect) -> [Rect; 4] {
    [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y].map(|out| {
        let center = lot.center() + out * (lot.size() + 1.0) / 2.0;
        Rect::around(center, (out + out.perp() * DOOR_WIDTH).abs() / 2.0)
    })
}
