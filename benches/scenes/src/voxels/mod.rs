//! A landscape of voxels, and a camera to look at it with.

mod camera;
mod terrain;

pub use camera::Camera;
pub use terrain::terrain;
