//! The frustum test that the peers get, which does what ours does.

use hecs_spatial::glam::{Mat4, Vec3A, Vec4};
use hecs_spatial::{Aabb, Frustum, Region};

/// Six planes, in vectors, and the view's own bounds.
pub struct Planes {
    /// Normals point inwards.
    pub each: [Vec4; 6],
    /// x, y, z and offset, of planes 0 to 3 and of planes 2 to 5.
    lanes: [[Vec4; 4]; 2],
    pub hull: Aabb,
}

impl Planes {
    pub fn new(camera: &Mat4) -> Self {
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| camera.row(row));
        let each = [w + x, w - x, w + y, w - y, z, w - z];
        let four = |i: usize| Mat4::from_cols(each[i], each[i + 1], each[i + 2], each[i + 3]);
        let hull = Frustum::new(camera).bounds();
        Self {
            each,
            lanes: [0, 2].map(|first| [0, 1, 2, 3].map(|row| four(first).row(row))),
            hull: hull.expect("the cameras have far planes"),
        }
    }

    /// Whether the corner that `pick` prefers for each plane is in front of it.
    #[inline(always)]
    fn in_front(&self, min: [f32; 3], max: [f32; 3], pick: impl Fn(Vec4, Vec4) -> Vec4) -> bool {
        let height = |[x, y, z, offset]: [Vec4; 4]| {
            let along = |normal: Vec4, axis: usize| pick(normal * min[axis], normal * max[axis]);
            along(x, 0) + along(y, 1) + along(z, 2) + offset
        };
        let least = height(self.lanes[0]).min(height(self.lanes[1]));
        least.cmpge(Vec4::ZERO).all()
    }

    #[inline(always)]
    pub fn touch(&self, min: [f32; 3], max: [f32; 3]) -> bool {
        let in_hull = Vec3A::from(min).cmple(self.hull.max.into())
            & Vec3A::from(max).cmpge(self.hull.min.into());
        in_hull.all() & self.in_front(min, max, Vec4::max)
    }

    #[inline(always)]
    pub fn enclose(&self, min: [f32; 3], max: [f32; 3]) -> bool {
        self.in_front(min, max, Vec4::min)
    }
}
