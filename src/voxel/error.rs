//! Why a build, an edit or a copy was refused.

use std::fmt;

use glam::IVec3;

use super::{MAX_COORDINATE, MAX_CUT_CELLS, MIN_COORDINATE};

/// Why a build, an edit or a copy was refused. A refused edit changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VoxelError {
    /// This voxel lies outside [`MIN_COORDINATE`]`..=`[`MAX_COORDINATE`].
    OutOfRange(IVec3),
    /// The box's faces cut through this many cells, which is more than [`MAX_CUT_CELLS`].
    TooMuchSurface(u64),
    /// A box cannot be copied into a slice of another size.
    WrongLength {
        /// The voxels in the box, or `u64::MAX` if there are more.
        voxels: u64,
        /// The length of the slice.
        len: usize,
    },
}

impl fmt::Display for VoxelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfRange(voxel) => write!(
                f,
                "voxel {voxel} is outside the coordinate range {MIN_COORDINATE}..={MAX_COORDINATE}"
            ),
            Self::TooMuchSurface(cells) => write!(
                f,
                "the box's faces cut through {cells} cells, and the limit is {MAX_CUT_CELLS}: \
                 use a smaller box, or align its faces to a higher power of four"
            ),
            Self::WrongLength { voxels, len } => write!(
                f,
                "the box has {voxels} voxels, with both corners included, and the slice holds {len}"
            ),
        }
    }
}

impl std::error::Error for VoxelError {}
