//! Axis-aligned boxes.

use fearless_simd::{f32x16, mask32x16, prelude::*};
use glam::{DVec3, Mat4, Vec3, Vec3A};

use super::{Region, Shape, vec3};
use crate::simd::{LANES, Real, load};

/// A closed, axis-aligned box. It may be flat, a line or a point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aabb {
    /// The lowest corner.
    pub min: Vec3,
    /// The highest corner.
    pub max: Vec3,
}

impl Aabb {
    /// Holds nothing, and leaves any box unchanged in a [`union`](Self::union).
    pub(crate) const EMPTY: Self = Self {
        min: Vec3::INFINITY,
        max: Vec3::NEG_INFINITY,
    };

    /// The box between any two opposite corners. With a NaN in either, it matches nothing.
    #[inline]
    pub fn new<const N: usize>(a: impl Into<[f32; N]>, b: impl Into<[f32; N]>) -> Self {
        let (a, b) = (vec3(a), vec3(b));
        // A swap keeps a NaN, which `min` and `max` could drop.
        let swap = a.cmpgt(b);
        Self {
            min: Vec3::select(swap, b, a),
            max: Vec3::select(swap, a, b),
        }
    }

    /// The box that reaches `half_extents` from `center` on each side.
    #[inline]
    pub fn from_center<const N: usize>(
        center: impl Into<[f32; N]>,
        half_extents: impl Into<[f32; N]>,
    ) -> Self {
        let (center, half) = (vec3(center), vec3(half_extents));
        Self::new(center - half, center + half)
    }

    /// The lengths of the sides.
    #[inline]
    pub fn size(&self) -> Vec3 {
        self.max - self.min
    }

    /// The box around this one after an affine transform, rounded outwards.
    ///
    /// It takes the `Mat4` of any glam version. With a NaN, the result matches nothing.
    #[must_use]
    pub fn transformed(&self, matrix: impl AsRef<[f32; 16]>) -> Self {
        let matrix = Mat4::from_cols_array(matrix.as_ref()).as_dmat4();
        if !self.is_valid() || !matrix.is_finite() {
            return Self::point(Vec3::NAN);
        }
        let [mut min, mut max] = [matrix.w_axis.truncate(); 2];
        let corners = self.offsets_from(Vec3::ZERO);
        for axis in 0..3 {
            let [a, b] = corners.map(|corner| matrix.col(axis).truncate() * corner[axis]);
            (min, max) = (min + a.min(b), max + a.max(b));
        }
        Self::rounded_outwards(min, max)
    }

    pub(super) fn rounded_outwards(min: DVec3, max: DVec3) -> Self {
        let down = |corner: DVec3| {
            let nearest = corner.as_vec3();
            Vec3::select(
                nearest.as_dvec3().cmpgt(corner),
                nearest.map(f32::next_down),
                nearest,
            )
        };
        Self {
            min: down(min),
            max: -down(-max),
        }
    }

    /// The corners less `origin`. They are finite, so that they can be multiplied by 0.
    #[inline]
    pub(super) fn offsets_from(&self, origin: Vec3) -> [DVec3; 2] {
        [self.min, self.max]
            .map(|corner| corner.clamp(Vec3::MIN, Vec3::MAX).as_dvec3() - origin.as_dvec3())
    }

    /// The length of the gap between two boxes: 0 where they touch or overlap.
    ///
    /// NaN if either has a NaN, or corners in the wrong order.
    #[inline]
    pub fn distance(&self, other: Aabb) -> f32 {
        if self.is_valid() && other.is_valid() {
            self.corners().gap_squared(&other.corners()).sqrt()
        } else {
            f32::NAN
        }
    }

    /// The middle of the box.
    #[inline]
    pub fn center(&self) -> Vec3 {
        (self.min + self.max) * 0.5
    }

    #[inline]
    pub(crate) fn point(at: Vec3) -> Self {
        Self { min: at, max: at }
    }

    /// The bounds of some points.
    #[inline(always)]
    pub(crate) fn around(points: impl Iterator<Item = impl Into<Vec3A>>) -> Self {
        let empty = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        let (min, max) = points
            .map(Into::into)
            .fold(empty, |(min, max), point| (min.min(point), max.max(point)));
        let (min, max) = (min.into(), max.into());
        Self { min, max }
    }

    /// False for a NaN or for corners in the wrong order.
    #[inline]
    pub(crate) fn is_valid(&self) -> bool {
        self.min.cmple(self.max).all()
    }

    /// The smallest box around both.
    #[inline]
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    /// Not [valid](Self::is_valid) if the boxes do not touch.
    #[cfg(feature = "portal")]
    #[inline]
    pub(crate) fn intersection(self, other: Self) -> Self {
        Self {
            min: self.min.max(other.min),
            max: self.max.min(other.max),
        }
    }

    #[inline]
    pub(crate) fn grown(self, by: Vec3) -> Self {
        Self {
            min: self.min - by,
            max: self.max + by,
        }
    }

    #[inline(always)]
    pub(crate) fn moved(self, by: Vec3) -> Self {
        Self {
            min: self.min + by,
            max: self.max + by,
        }
    }

    #[inline(always)]
    pub(crate) fn corners(&self) -> Boxes<f32> {
        Boxes {
            min: self.min.to_array(),
            max: self.max.to_array(),
        }
    }
}

impl Region for Aabb {
    #[inline]
    fn intersects(&self, bounds: &Aabb) -> bool {
        self.is_valid() && self.corners().overlaps(&bounds.corners())
    }

    #[inline]
    fn contains(&self, bounds: &Aabb) -> bool {
        self.corners().encloses(&bounds.corners())
    }

    #[inline]
    fn bounds(&self) -> Option<Aabb> {
        Some(*self)
    }

    #[inline]
    fn shape(&self) -> Option<Shape<'_>> {
        Some(Shape::Aabb(self))
    }
}

/// One box, or one in each lane of a vector.
///
/// Rounding is monotone, so whatever a test finds for a box it also finds for any box around it.
/// That is why pruning by true bounds is exact.
#[derive(Clone, Copy)]
pub(crate) struct Boxes<F> {
    pub min: [F; 3],
    pub max: [F; 3],
}

impl Boxes<f32> {
    /// The box that another overlaps exactly when `gap_squared` is 0, which takes in gaps whose
    /// squares underflow. There is none if a coordinate is so small that such a gap could round.
    #[inline(always)]
    pub fn zero_gap_zone(&self) -> Option<Self> {
        /// 2^-75, the largest float whose square is 0.
        const VANISHING: f32 = f32::from_bits((127 - 75) << 23);
        let (min, max) = (Vec3A::from(self.min), Vec3A::from(self.max));
        let plain =
            |corner: Vec3A| corner.cmpeq(Vec3A::ZERO) | corner.abs().cmpgt(Vec3A::splat(1e-14));
        (plain(min) & plain(max)).all().then(|| Self {
            min: (min - VANISHING).into(),
            max: (max + VANISHING).into(),
        })
    }

    /// This box in every lane.
    #[inline(always)]
    pub fn splat<F: Real>(&self, like: F) -> Boxes<F> {
        let ([x0, y0, z0], [x1, y1, z1]) = (self.min, self.max);
        Boxes {
            min: [like.like(x0), like.like(y0), like.like(z0)],
            max: [like.like(x1), like.like(y1), like.like(z1)],
        }
    }
}

impl<S: Simd> Boxes<f32x16<S>> {
    /// Sixteen boxes, from an array for each coordinate of each corner.
    #[inline(always)]
    pub fn load(simd: S, min: &[[f32; LANES]; 3], max: &[[f32; LANES]; 3]) -> Self {
        let ([x0, y0, z0], [x1, y1, z1]) = (min, max);
        Self {
            min: [load(simd, x0, 0), load(simd, y0, 0), load(simd, z0, 0)],
            max: [load(simd, x1, 0), load(simd, y1, 0), load(simd, z1, 0)],
        }
    }
}

impl<F: Real> Boxes<F> {
    #[inline(always)]
    pub fn overlaps(&self, other: &Self) -> F::Mask {
        all_le(self.min, other.max) & all_le(other.min, self.max)
    }

    #[inline(always)]
    pub fn encloses(&self, other: &Self) -> F::Mask {
        all_le(self.min, other.min) & all_le(other.max, self.max)
    }

    /// Between two points, the same bits as [`distance_squared`].
    #[inline(always)]
    pub fn gap_squared(&self, other: &Self) -> F {
        length_squared([self.gap(other, 0), self.gap(other, 1), self.gap(other, 2)])
    }

    /// The same bits as `gap_squared` to a box with no size, in fewer steps.
    #[inline(always)]
    pub fn gap_squared_to(&self, point: [F; 3]) -> F {
        distance_squared(
            point,
            [
                point[0].greater(self.min[0]).lesser(self.max[0]),
                point[1].greater(self.min[1]).lesser(self.max[1]),
                point[2].greater(self.min[2]).lesser(self.max[2]),
            ],
        )
    }

    /// The squared distance from `point` to the farthest corner.
    #[inline(always)]
    pub fn reach_squared(&self, point: [F; 3]) -> F {
        length_squared([
            (point[0] - self.min[0]).greater(self.max[0] - point[0]),
            (point[1] - self.min[1]).greater(self.max[1] - point[1]),
            (point[2] - self.min[2]).greater(self.max[2] - point[2]),
        ])
    }

    #[inline(always)]
    fn gap(&self, other: &Self, axis: usize) -> F {
        let (below, above) = (
            self.min[axis] - other.max[axis],
            other.min[axis] - self.max[axis],
        );
        below.greater(above).greater(below.like(0.0))
    }
}

/// The box around the boxes in some lanes of each vector.
#[inline(always)]
pub(crate) fn bounds_of<S: Simd, const N: usize>(
    vectors: [(Boxes<f32x16<S>>, mask32x16<S>); N],
) -> Aabb {
    let mut all = Aabb::EMPTY.corners().splat(vectors[0].0.min[0]);
    for (boxes, lanes) in vectors {
        for axis in 0..3 {
            all.min[axis] = lanes.select(all.min[axis].lesser(boxes.min[axis]), all.min[axis]);
            all.max[axis] = lanes.select(all.max[axis].greater(boxes.max[axis]), all.max[axis]);
        }
    }
    let ([x0, y0, z0], [x1, y1, z1]) = (all.min, all.max);
    Aabb {
        min: Vec3::new(x0.reduce_min(), y0.reduce_min(), z0.reduce_min()),
        max: Vec3::new(x1.reduce_max(), y1.reduce_max(), z1.reduce_max()),
    }
}

/// The squared gap between boxes, which without `BOXES` are known to be points.
#[inline(always)]
pub(crate) fn squared_between<F: Real, const BOXES: bool>(a: &Boxes<F>, b: &Boxes<F>) -> F {
    if BOXES {
        a.gap_squared(b)
    } else {
        distance_squared(a.min, b.min)
    }
}

/// The same bits as glam's `distance_squared`.
#[inline(always)]
pub(crate) fn distance_squared<F: Real>(a: [F; 3], b: [F; 3]) -> F {
    length_squared([a[0] - b[0], a[1] - b[1], a[2] - b[2]])
}

#[inline(always)]
fn length_squared<F: Real>([x, y, z]: [F; 3]) -> F {
    x * x + y * y + z * z
}

#[inline(always)]
fn all_le<F: Real>(a: [F; 3], b: [F; 3]) -> F::Mask {
    a[0].le(b[0]) & a[1].le(b[1]) & a[2].le(b[2])
}
