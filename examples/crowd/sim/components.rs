//! What an agent is made of, besides `Motion`, `Temper`, `Surroundings` and `NearestWall`.

use hecs_spatial::glam::Vec2;

#[derive(Clone, Copy)]
pub struct Position(pub Vec2);

/// Which flow field the agent follows.
#[derive(Clone, Copy)]
pub struct Destination(pub u8);
