//! What can be wrong with a level.

use std::fmt;

use super::opening::MAX_CORNERS;
use super::{PortalId, SectorId};

/// Why a change to a [`Level`](super::Level) was refused. The level stays as it was.
///
/// A part that was being added is named by the id that it would have had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LevelError {
    /// The level has no such sector.
    UnknownSector(SectorId),
    /// The level has no such portal.
    UnknownPortal(PortalId),
    /// The sector has no boxes.
    EmptySector(SectorId),
    /// The sector's box at this position has a NaN, or its corners in the wrong order.
    BadBox(SectorId, usize),
    /// The convex sector's corner at this position has a coordinate that is NaN or beyond ±1e18.
    BadCorner(SectorId, usize),
    /// The convex sector has fewer than three corners, or they lie on a line.
    DegenerateSector(SectorId),
    /// The portal leads to a sector that the level does not have.
    LeadsNowhere(PortalId, SectorId),
    /// The portal has this sector on both sides.
    LeadsToItself(PortalId, SectorId),
    /// The portal has a coordinate that is NaN or beyond ±1e18.
    NotFinite(PortalId),
    /// The portal has fewer than three corners, or is too thin to tell from a line.
    Degenerate(PortalId),
    /// The portal's corners do not lie in one plane.
    NotFlat(PortalId),
    /// The portal is concave, or its corners are out of order.
    NotConvex(PortalId),
    /// The portal has more than 64 corners.
    TooManyCorners(PortalId),
}

impl fmt::Display for LevelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownSector(sector) => write!(f, "there is no {sector}"),
            Self::UnknownPortal(portal) => write!(f, "there is no {portal}"),
            Self::EmptySector(sector) => write!(f, "{sector} has no boxes"),
            Self::BadBox(sector, i) => {
                write!(f, "box {i} of {sector} has a NaN or swapped corners")
            }
            Self::BadCorner(sector, i) => {
                write!(f, "corner {i} of {sector} has a NaN or lies beyond ±1e18")
            }
            Self::DegenerateSector(sector) => {
                write!(f, "{sector} needs three corners that are not on one line")
            }
            Self::LeadsNowhere(portal, to) => {
                write!(f, "{portal} leads to {to}, which does not exist")
            }
            Self::LeadsToItself(portal, to) => write!(f, "{portal} has {to} on both sides"),
            Self::NotFinite(portal) => write!(f, "{portal} has a NaN or lies beyond ±1e18"),
            Self::Degenerate(portal) => write!(f, "{portal} has no area, or corners out of order"),
            Self::NotFlat(portal) => write!(f, "{portal} is not flat"),
            Self::NotConvex(portal) => {
                write!(f, "{portal} is concave, or has corners out of order")
            }
            Self::TooManyCorners(portal) => write!(f, "{portal} has over {MAX_CORNERS} corners"),
        }
    }
}

impl std::error::Error for LevelError {}
