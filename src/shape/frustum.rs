//! Camera view volumes.

use glam::{DMat4, DVec3, DVec4, Mat4, Vec3};

use super::{Aabb, Boxes, Plane, Region, Shape, magnitude};
use crate::simd::Real;

/// The relative error of a plane test in `f32`, with room to spare.
const ROUNDING: f64 = 8.0 * f32::EPSILON as f64;

/// What a camera sees: perspective or orthographic, with any depth convention.
///
/// A query may add boxes just outside an edge, and never drops one that is inside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frustum {
    /// Facing inwards, with unit normals, and widened for rounding. The four sides come first.
    /// A plane at infinity has a zero normal.
    pub(crate) planes: [Plane; 6],
    /// Stops large boxes that pass every plane and still miss. Empty for a bad matrix.
    pub(crate) hull: Aabb,
}

impl Frustum {
    /// From a column-major view-projection matrix with depth 0 to 1 (wgpu, Vulkan, Direct3D,
    /// Metal). Reversed depth and an infinite far plane work. With a NaN it matches nothing.
    ///
    /// It takes the `Mat4` of any glam version. Wrap a plain array in `Mat4::from_cols_array`.
    pub fn new(view_projection: impl AsRef<[f32; 16]>) -> Self {
        Self::from_clip(view_projection.as_ref(), 0.0)
    }

    /// The same as [`new`](Self::new), for depth -1 to 1 (OpenGL).
    pub fn new_gl(view_projection: impl AsRef<[f32; 16]>) -> Self {
        Self::from_clip(view_projection.as_ref(), -1.0)
    }

    fn from_clip(matrix: &[f32; 16], lowest_depth: f64) -> Self {
        let matrix = Mat4::from_cols_array(matrix).as_dmat4();
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| matrix.row(row));
        let ends = [lowest_depth, 1.0].map(|depth| cross_section(&matrix, depth));

        // Rounding grows with the coordinates. In perspective, opening the sides a little covers
        // the part that grows with distance; the rest depends on where the camera is.
        let magnitudes = ends.map(|end| end.map_or(f64::NAN, |(min, max)| magnitude(&[min, max])));
        let magnitude = if w.truncate() == DVec3::ZERO {
            magnitudes[0].max(magnitudes[1])
        } else {
            magnitudes[0].min(magnitudes[1])
        };
        let wide = w * (1.0 + 2.0 * ROUNDING);
        let sides = [wide + x, wide - x, wide + y, wide - y];
        let [left, right, bottom, top] = sides;
        let planes = [left, right, bottom, top, z - w * lowest_depth, w - z];

        let hull = match ends {
            _ if !matrix.is_finite() || w == DVec4::ZERO => Aabb::EMPTY,
            [Some(a), Some(b)] => {
                let (min, max) = (a.0.min(b.0), a.1.max(b.1));
                let slack = 4.0 * ROUNDING * self::magnitude(&[min, max]);
                Aabb::new((min - slack).as_vec3(), (max + slack).as_vec3())
            }
            _ => Aabb::new(Vec3::NEG_INFINITY, Vec3::INFINITY),
        };
        Self {
            planes: planes.map(|plane| widened(plane, magnitude.max(0.0))),
            hull,
        }
    }

    #[inline(always)]
    pub(crate) fn touches<F: Real>(&self, boxes: &Boxes<F>) -> F::Mask {
        let zero = boxes.min[0].like(0.0);
        let mut inside = self.hull.corners().splat(zero).overlaps(boxes);
        for plane in &self.planes {
            inside = inside & zero.le(plane.highest(boxes));
        }
        inside
    }

    #[inline(always)]
    pub(crate) fn encloses<F: Real>(&self, boxes: &Boxes<F>) -> F::Mask {
        let zero = boxes.min[0].like(0.0);
        let mut inside = self.hull.corners().splat(zero).encloses(boxes);
        for plane in &self.planes {
            inside = inside & zero.le(plane.lowest(boxes));
        }
        inside
    }
}

/// The bounds of the view's four corners at one depth, unless they lie at infinity.
fn cross_section(matrix: &DMat4, depth: f64) -> Option<(DVec3, DVec3)> {
    let inverse = matrix.try_inverse()?;
    let (mut min, mut max) = (DVec3::INFINITY, DVec3::NEG_INFINITY);
    for (x, y) in [(-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0), (1.0, 1.0)] {
        let corner = inverse * DVec4::new(x, y, depth, 1.0);
        let point = corner.truncate() / corner.w;
        if corner.w <= 0.0 || !point.is_finite() {
            return None;
        }
        (min, max) = (min.min(point), max.max(point));
    }
    Some((min, max))
}

fn widened(plane: DVec4, magnitude: f64) -> Plane {
    let length = plane.truncate().length();
    if length == 0.0 {
        return Plane {
            normal: Vec3::ZERO,
            offset: plane.w as f32,
        };
    }
    let plane = plane / length;
    Plane {
        normal: plane.truncate().as_vec3(),
        offset: (plane.w + ROUNDING * (plane.w.abs() + magnitude)) as f32,
    }
}

impl Region for Frustum {
    #[inline]
    fn intersects(&self, bounds: &Aabb) -> bool {
        // Finite corners keep 0 x infinity out of the plane tests.
        let finite = Aabb {
            min: bounds.min.max(Vec3::splat(-1e37)),
            max: bounds.max.min(Vec3::splat(1e37)),
        };
        bounds.is_valid() && self.touches(&finite.corners())
    }

    #[inline]
    fn contains(&self, bounds: &Aabb) -> bool {
        self.encloses(&bounds.corners())
    }

    #[inline]
    fn bounds(&self) -> Option<Aabb> {
        self.hull.max.is_finite().then_some(self.hull)
    }

    #[inline]
    fn shape(&self) -> Option<Shape<'_>> {
        Some(Shape::Frustum(self))
    }
}
