//! Portals against rays cast at real walls.

mod building;
mod cases;
mod extremes;
mod levels;
mod random;
