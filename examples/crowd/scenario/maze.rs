//! A maze of 1 m passages with one way between any two places: the hardest floor for a crowd.

use fastrand::Rng;
use hecs_spatial::glam::Vec2;

use crate::sim::floor::Floor;

/// `side` junctions each way, joined by a random depth-first walk.
pub fn floor(side: usize, rng: &mut Rng) -> Floor {
    let mut floor = Floor::solid(Vec2::splat(2.0 * side as f32 - 1.0), 1.0);
    let mut trail = vec![floor.cell_at(Vec2::splat(0.5))];
    floor.open[trail[0]] = true;
    while let Some(&cell) = trail.last() {
        let mut walls = floor.beside(cell);
        rng.shuffle(&mut walls);
        let beyond = |wall: usize| 2 * wall - cell;
        let is_inside = |wall: usize| floor.bounds().contains(floor.cell(wall).center());
        if let Some(wall) =
            (walls.into_iter()).find(|&wall| is_inside(wall) && !floor.open[beyond(wall)])
        {
            (floor.open[wall], floor.open[beyond(wall)]) = (true, true);
            trail.push(beyond(wall));
        } else {
            trail.pop();
        }
    }
    floor
}
