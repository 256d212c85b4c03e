//! What can be wrong with the input.

use std::fmt;

use super::faces::MAX_CORNERS;

/// Why a polygon was left out of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flaw {
    /// A coordinate is NaN, or lies beyond ±1e18.
    NotFinite,
    /// It has fewer than three corners, or is too thin to tell from a line.
    Degenerate,
    /// It is flat and its outline crosses itself.
    SelfCrossing,
    /// It has more than 1,024 corners.
    TooManyCorners,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFinite => write!(f, "has a coordinate that is NaN or beyond ±1e18"),
            Self::Degenerate => write!(f, "has no area"),
            Self::SelfCrossing => write!(f, "crosses itself"),
            Self::TooManyCorners => write!(f, "has more than {MAX_CORNERS} corners"),
        }
    }
}

/// A polygon that was left out of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Skipped {
    /// Its position in the input.
    pub source: usize,
    /// What is wrong with it.
    pub flaw: Flaw,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "polygon {} {}", self.source, self.flaw)
    }
}

/// The polygons cross so often that the tree would pass its limit of fragments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooManyFragments {
    /// The limit for this input: 500,000, and 16 more for each convex face.
    pub limit: usize,
}

impl fmt::Display for TooManyFragments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = self.limit;
        write!(
            f,
            "the polygons cross so often that they would split into over {limit} fragments"
        )
    }
}

impl std::error::Error for TooManyFragments {}
