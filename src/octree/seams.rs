//! The one rule for which image of an item a search sees: that whose centre is nearest to the anchor.

use glam::{BVec3A, Vec3, Vec3A};

use crate::shape::{Aabb, Boxes};
use crate::simd::Real;

/// The axes on which a world wraps, or those of them that one search crosses. All is zero on the rest.
#[derive(Clone, Copy)]
pub(super) struct Seams {
    pub period: Vec3A,
    pub inverse: Vec3A,
    /// No coordinate in the world's box is larger, nor is the period.
    pub size: Vec3A,
}

impl Seams {
    pub const NONE: Self = Self {
        period: Vec3A::ZERO,
        inverse: Vec3A::ZERO,
        size: Vec3A::ZERO,
    };

    /// On every axis of the box between two corners.
    pub fn new(min: Vec3A, max: Vec3A) -> Self {
        Self {
            period: max - min,
            inverse: (max - min).recip(),
            size: min.abs() + max.abs(),
        }
    }

    #[inline(always)]
    pub fn only(self, axes: BVec3A) -> Self {
        let only = |values| Vec3A::select(axes, values, Vec3A::ZERO);
        Self {
            period: only(self.period),
            inverse: only(self.inverse),
            size: only(self.size),
        }
    }

    /// Whether `others` has every one of these axes.
    #[inline(always)]
    pub fn is_among(&self, others: Option<Self>) -> bool {
        others.is_some_and(|others| self.period.cmple(others.period).all())
    }

    /// These values on the axes that wrap, and zero on the rest.
    #[inline(always)]
    pub fn across(&self, values: Vec3A) -> Vec3A {
        Vec3A::select(self.period.cmpgt(Vec3A::ZERO), values, Vec3A::ZERO)
    }

    /// What takes `center` to its image that is nearest to `anchor`.
    #[inline(always)]
    pub fn shift(&self, center: Vec3, anchor: Vec3) -> Vec3 {
        // On an axis that does not wrap, the anchor may be infinite.
        let offset = self.across(Vec3A::from(anchor) - Vec3A::from(center));
        whole_periods(offset, self.period, self.inverse).into()
    }

    /// The image of a box that is nearest to `anchor`.
    #[inline(always)]
    pub fn image(&self, aabb: Aabb, anchor: Vec3) -> Aabb {
        aabb.moved(self.shift(aabb.center(), anchor))
    }

    /// The same bits, for a vector of boxes.
    #[inline(always)]
    pub fn images<F: Real>(&self, boxes: &Boxes<F>, anchor: Vec3) -> Boxes<F> {
        let mut images = *boxes;
        for axis in 0..3 {
            if self.period[axis] > 0.0 {
                let shift = self.shift_on(axis, offset(boxes, anchor, axis));
                images.min[axis] = boxes.min[axis] + shift;
                images.max[axis] = boxes.max[axis] + shift;
            }
        }
        images
    }

    /// The same again, for a list of points with a column for each axis.
    #[inline(always)]
    pub fn move_points(&self, columns: [&mut [f32]; 3], anchor: Vec3) {
        for (axis, column) in columns.into_iter().enumerate() {
            if self.period[axis] > 0.0 {
                for value in column {
                    *value += self.shift_on(axis, anchor[axis] - *value);
                }
            }
        }
    }

    /// Whether each box could have another nearest image for an anchor up to `spread` from this one.
    #[inline(always)]
    pub fn is_ambiguous<F: Real>(&self, boxes: &Boxes<F>, anchor: Vec3, spread: Vec3) -> F::Mask {
        let zero = boxes.min[0].like(0.0);
        let mut any = zero.lt(zero);
        for axis in 0..3 {
            if self.period[axis] > 0.0 {
                let offset = offset(boxes, anchor, axis);
                let safe = zero.like(self.period[axis] * 0.5 - spread[axis]);
                any = any | safe.le((offset - self.shift_on(axis, offset)).magnitude());
            }
        }
        any
    }

    #[inline(always)]
    fn shift_on<F: Real>(&self, axis: usize, offset: F) -> F {
        whole_periods(
            offset,
            offset.like(self.period[axis]),
            offset.like(self.inverse[axis]),
        )
    }
}

/// From the boxes' centres to the anchor.
#[inline(always)]
fn offset<F: Real>(boxes: &Boxes<F>, anchor: Vec3, axis: usize) -> F {
    let (min, max) = (boxes.min[axis], boxes.max[axis]);
    min.like(anchor[axis]) - (min + max) * min.like(0.5)
}

/// The whole number of periods that is nearest to `offset`, as a length.
#[inline(always)]
fn whole_periods<F: Real>(offset: F, period: F, inverse: F) -> F {
    // A sum this large has no fraction, and not every CPU has an instruction that rounds.
    let large = offset.like(1.5 * (1 << 23) as f32);
    (offset * inverse + large - large) * period
}
