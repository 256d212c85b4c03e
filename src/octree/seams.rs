//! The one rule for which image of an item a search sees: that whose centre is nearest to the anchor.

use glam::{BVec3A, IVec3, Vec3, Vec3A};

use super::columns::out_of_line;
use crate::shape::{Aabb, Boxes};
use crate::simd::{Real, ones};

/// Which image of an item a hit is: ten bits for the number of periods along each axis.
///
/// The top bit is set for every hit of a search at a seam, so that a branch on it is predicted.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Image(pub u32);

impl Image {
    /// The item as it is stored.
    pub const HOME: Self = Self(0);
    /// The same, for a search at a seam.
    pub const UNMOVED: Self = Self(Self::AT_SEAM | 512 << 20 | 512 << 10 | 512);
    const AT_SEAM: u32 = 1 << 31;
    /// The most periods that it can count, either way.
    const MOST: f32 = 511.0;

    #[inline(always)]
    pub fn new(periods: Vec3A) -> Self {
        let [x, y, z] = Self::biased(periods)
            .to_array()
            .map(|sum| sum.to_bits() % 1024);
        Self(Self::AT_SEAM | z << 20 | y << 10 | x)
    }

    /// A float whose last ten bits are those for the nearest whole number of periods.
    #[inline(always)]
    fn biased<F: Real>(periods: F) -> F {
        let (least, most) = (periods.like(-Self::MOST), periods.like(Self::MOST));
        periods.greater(least).lesser(most) + periods.like(LARGE + 512.0)
    }

    /// The one at a place in a list, which is empty if all are at home.
    #[inline(always)]
    pub fn at(list: &[u32], place: usize) -> Self {
        let Some(&bits) = list.get(place) else {
            return Self::HOME;
        };
        out_of_line();
        Self(bits)
    }

    #[inline(always)]
    pub fn periods(self) -> Vec3 {
        let count = |first: u32| ((self.0 >> first) % 1024) as i32 - 512;
        IVec3::new(count(0), count(10), count(20)).as_vec3()
    }
}

/// A sum this large has no fraction. Not every CPU has an instruction that rounds.
const LARGE: f32 = 1.5 * (1 << 23) as f32;

/// Some of the three axes, with a bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct Axes(u8);

impl Axes {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn of(seams: Option<Seams>) -> Self {
        Self(seams.map_or(0, |seams| seams.period.cmpgt(Vec3A::ZERO).bitmask() as u8))
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub fn each(self) -> impl Iterator<Item = usize> {
        ones(self.0.into())
    }
}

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
    fn shift(&self, center: Vec3, anchor: Vec3) -> Vec3 {
        // On an axis that does not wrap, the anchor may be infinite.
        let offset = self.across(Vec3A::from(anchor) - Vec3A::from(center));
        whole_periods(offset, self.period, self.inverse).into()
    }

    /// Which image that is.
    #[inline(always)]
    pub fn nearest(&self, center: Vec3, anchor: Vec3) -> Image {
        let offset = self.across(Vec3A::from(anchor) - Vec3A::from(center));
        Image::new(whole_periods(offset, Vec3A::ONE, self.inverse))
    }

    /// The same for one axis, on which `image` has not moved, given the anchor less the centre.
    #[inline(always)]
    pub fn nearest_on(&self, axis: usize, image: Image, offset: f32) -> Image {
        let bits = Image::biased(offset * self.inverse[axis]).to_bits() % 1024;
        Image(image.0 ^ (bits ^ 512) << (10 * axis))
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
    (offset * inverse + offset.like(LARGE) - offset.like(LARGE)) * period
}
