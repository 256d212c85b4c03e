//! What a person is made of, besides `Motion`, `Temper`, `NearestWall` and `Path`.

use hecs_spatial::glam::Vec2;

#[derive(Clone, Copy)]
pub struct Position(pub Vec2);

/// Which flow field the person follows.
#[derive(Clone, Copy)]
pub struct Destination(pub u8);

/// Someone who is despawned on arrival, and replaced at an entrance.
#[derive(Clone, Copy)]
pub struct PasserBy {
    /// Where the next one appears: from 0 for the first entrance in Z order, to 1 for the last.
    pub home: f32,
}
