//! Portals against rays cast at real walls.

mod building;
mod cases;
mod levels;
mod random;
