//! The dense peer: Amanatides and Woo's grid traversal over a bit array fitted to the scene.

use hecs_spatial::glam::{IVec3, Vec3};

pub struct BitGrid {
    min: IVec3,
    size: IVec3,
    strides: IVec3,
    words: Vec<u64>,
}

impl BitGrid {
    pub fn new(voxels: &[(IVec3, u8)]) -> Self {
        let positions = || voxels.iter().map(|voxel| voxel.0);
        let min = positions().fold(IVec3::MAX, IVec3::min);
        let size = positions().fold(IVec3::MIN, IVec3::max) - min + 1;
        // Odd strides keep the rows of a power-of-two grid out of each other's cache sets.
        let strides = IVec3::new(1, size.x | 1, (size.x | 1) * (size.y | 1));
        let bits = strides.z.checked_mul(size.z);
        let mut words = vec![0; bits.expect("the scene is too wide for a grid") as usize / 64 + 1];
        for voxel in positions() {
            let bit = (voxel - min).dot(strides) as usize;
            words[bit / 64] |= 1 << (bit % 64);
        }
        Self {
            min,
            size,
            strides,
            words,
        }
    }

    /// The distance to the first voxel along a unit `direction`, and the axis of its face.
    #[inline]
    pub fn raycast(&self, origin: Vec3, direction: Vec3) -> Option<(f32, usize)> {
        let (origin, inverse) = (origin - self.min.as_vec3(), direction.recip());
        let (to_min, to_max) = (-origin * inverse, (self.size.as_vec3() - origin) * inverse);
        let entries = to_min.min(to_max);
        let mut distance = entries.max_element().max(0.0);
        if distance > to_min.max(to_max).min_element() {
            return None;
        }
        let cell = (origin + direction * distance).as_ivec3();
        let cell = cell.clamp(IVec3::ZERO, self.size - 1);
        let forwards = inverse.cmpgt(Vec3::ZERO);
        let planes = IVec3::select(forwards, cell + 1, cell).as_vec3();
        let (mut next, delta) = ((planes - origin) * inverse, inverse.abs());
        let mut left = IVec3::select(forwards, self.size - 1 - cell, cell);
        let steps = IVec3::select(forwards, self.strides, -self.strides);
        let (mut bit, mut face) = (cell.dot(self.strides), entries.max_position());

        macro_rules! step {
            ($axis:ident, $face:literal) => {{
                if left.$axis == 0 {
                    return None;
                }
                left.$axis -= 1;
                (distance, face) = (next.$axis, $face);
                next.$axis += delta.$axis;
                bit += steps.$axis;
            }};
        }
        while self.words[bit as usize / 64] >> (bit & 63) & 1 == 0 {
            if next.x < next.y && next.x < next.z {
                step!(x, 0)
            } else if next.y < next.z {
                step!(y, 1)
            } else {
                step!(z, 2)
            }
        }
        Some((distance, face))
    }
}
