//! What a search needs for round items, and near the seams of a world that wraps.
//!
//! Both measure an item in more steps than the node above it, so rounding is no longer monotone
//! between the two. Nodes are therefore taken to be slightly nearer than they are. Items are
//! measured exactly. Kernels that look through a lens are copies of their own, so that other worlds
//! pay nothing.

use glam::{Vec3, Vec3A};

use crate::octree::layout::Layout;
use crate::octree::seams::Seams;
use crate::shape::{Aabb, Boxes, Rounded, squared_beyond};
use crate::simd::Real;

/// More than all the roundings of one measure, as a share of the numbers in it.
pub(super) const ERROR: f32 = 6.0 * f32::EPSILON;

/// How one search sees nodes and items.
#[derive(Clone, Copy)]
pub(super) struct Lens {
    /// If the search crosses any, it sees the images nearest to the anchor.
    pub seams: Option<Seams>,
    pub anchor: Vec3,
    /// The query's share of the rounding of images.
    pub slack: Vec3,
    /// Whether the query or any item has a radius.
    pub is_round: bool,
    /// The query's share of the rounding of squared gaps between round shapes.
    spare: f32,
}

impl Lens {
    /// For a search from a shape, or from several inside it.
    #[inline(always)]
    pub fn new(layout: &Layout, seams: Option<Seams>, from: Rounded) -> Self {
        let slack = seams.map_or(Vec3A::ZERO, |seams| {
            let size = Vec3A::from(from.core.min).abs() + Vec3A::from(from.core.max).abs();
            seams.across((size + seams.size + from.radius) * ERROR)
        });
        Self {
            seams,
            anchor: from.core.center(),
            slack: slack.into(),
            is_round: layout.columns.has_radii() || from.radius > 0.0,
            spare: 2.0 * ERROR * from.radius * from.radius + 4.0 * f32::MIN_POSITIVE,
        }
    }

    /// Shows the compiler that it is for round items alone, so that it drops the work for seams.
    #[inline(always)]
    pub fn without_seams(self) -> Self {
        Self {
            seams: None,
            is_round: true,
            ..self
        }
    }

    /// Boxes that are no farther from the query than any image that it sees of the nodes' items.
    #[inline(always)]
    pub fn nodes<F: Real>(&self, nodes: &Boxes<F>) -> Boxes<F> {
        match &self.seams {
            Some(seams) => loosened(&seams.images(nodes, self.anchor), nodes, self.slack),
            None => *nodes,
        }
    }

    /// At most the squared gap to any item in these [`nodes`](Self::nodes), given the squared gap
    /// from the query's bounds to theirs.
    #[inline(always)]
    pub fn least_squared<F: Real>(&self, squared: F, nodes: &Boxes<F>) -> F {
        if !self.is_round {
            return squared;
        }
        // No item's radius is more than half of this.
        let width = nodes.max[0] - nodes.min[0];
        let spare = width * width.like(ERROR) * width + width.like(self.spare);
        (squared * width.like(1.0 - 3.0 * ERROR) - spare).greater(width.like(0.0))
    }

    /// Boxes that overlap whatever touches an item in these [`nodes`](Self::nodes), by its measure.
    #[inline(always)]
    pub fn around<F: Real>(&self, nodes: &Boxes<F>) -> Boxes<F> {
        if !self.is_round {
            return *nodes;
        }
        let width = nodes.max[0] - nodes.min[0];
        nodes.widened(width * width.like(ERROR) + width.like(1e-18))
    }

    /// The cores of some items, as the query sees them.
    #[inline(always)]
    pub fn cores<F: Real>(&self, cores: &Boxes<F>) -> Boxes<F> {
        match &self.seams {
            Some(seams) => seams.images(cores, self.anchor),
            None => *cores,
        }
    }

    /// The squared gap between shapes, from that between their cores and the sum of their radii.
    #[inline(always)]
    pub fn squared_gap<F: Real>(&self, squared: F, radii: F) -> F {
        if self.is_round {
            squared_beyond(squared.root(), radii)
        } else {
            squared
        }
    }

    /// Whether searches from around `bounds` could differ on which image of each item they see.
    #[inline(always)]
    pub fn is_ambiguous<F: Real>(&self, cores: &Boxes<F>, bounds: Aabb) -> Option<F::Mask> {
        let spread = bounds.size() * 0.5 + self.slack;
        Some(
            self.seams
                .as_ref()?
                .is_ambiguous(cores, self.anchor, spread),
        )
    }
}

/// The images of some `nodes`, grown by `slack` and by the rounding of the nodes' own coordinates.
/// An axis with no slack is one that they have not moved along.
#[inline(always)]
pub(super) fn loosened<F: Real>(images: &Boxes<F>, nodes: &Boxes<F>, slack: Vec3) -> Boxes<F> {
    let mut loose = *images;
    for axis in 0..3 {
        if slack[axis] == 0.0 {
            continue;
        }
        let (min, max) = (nodes.min[axis], nodes.max[axis]);
        let slack = (min.magnitude() + max.magnitude()) * min.like(ERROR) + min.like(slack[axis]);
        (loose.min[axis], loose.max[axis]) = (loose.min[axis] - slack, loose.max[axis] + slack);
    }
    loose
}
