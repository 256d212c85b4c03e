//! Portals against rays cast at real walls.

mod cases;
mod extremes;
mod levels;
mod random;
mod sectors;
