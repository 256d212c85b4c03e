//! Boxes at any angle.

use glam::{DMat3, DVec3, Quat, Vec3};

use super::{Aabb, Region, vec3};

/// A box that is turned about its centre, as a region to search.
///
/// ```
/// use hecs_spatial::{Item, Octree, RotatedBox, glam::Quat};
///
/// let crates = [[3.0, 3.0], [3.0, -3.0]];
/// let tree: Octree<usize> = crates.into_iter().map(Item::point).enumerate().collect();
/// let blade = RotatedBox::new([0.0, 0.0], [5.0, 0.5], Quat::from_rotation_z(45f32.to_radians()));
/// assert!(tree.within(blade).map(|hit| hit.id()).eq([0]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RotatedBox {
    center: Vec3,
    /// The directions that could part it from an axis-aligned box, each with how far it reaches
    /// along that: its own axes, the world's, and their cross products.
    reaches: [(DVec3, f64); 15],
}

impl RotatedBox {
    /// `rotation` is a quaternion of any glam version, or `[x, y, z, w]`, and need not have length 1.
    ///
    /// With a NaN, a zero rotation or a negative half extent it matches nothing.
    pub fn new<const N: usize>(
        center: impl Into<[f32; N]>,
        half_extents: impl Into<[f32; N]>,
        rotation: impl Into<[f32; 4]>,
    ) -> Self {
        let (center, half) = (vec3(center), vec3(half_extents));
        let rotation = Quat::from_array(rotation.into()).as_dquat();
        let rotation = rotation / rotation.length();
        if !(center.is_finite() && half.cmpge(Vec3::ZERO).all() && rotation.is_finite()) {
            return Self {
                center: Vec3::ZERO,
                reaches: [(DVec3::ZERO, -1.0); 15],
            };
        }
        let (turn, half) = (DMat3::from_quat(rotation), half.min(Vec3::MAX).as_dvec3());
        let reaches = std::array::from_fn(|i| {
            let direction = match i {
                0..3 => return (turn.col(i), half[i]),
                3..6 => DVec3::AXES[i - 3],
                _ => turn.col(i % 3).cross(DVec3::AXES[i / 3 - 2]),
            };
            (direction, (turn.transpose() * direction).abs().dot(half))
        });
        Self { center, reaches }
    }
}

/// The least and the greatest of a box's corners, along a direction.
fn span([min, max]: [DVec3; 2], direction: DVec3) -> (f64, f64) {
    let (a, b) = (min * direction, max * direction);
    (a.min(b).element_sum(), a.max(b).element_sum())
}

impl Region for RotatedBox {
    fn intersects(&self, bounds: &Aabb) -> bool {
        let corners = bounds.offsets_from(self.center);
        bounds.is_valid()
            && self.reaches.iter().all(|&(direction, reach)| {
                let (least, greatest) = span(corners, direction);
                least <= reach && -reach <= greatest
            })
    }

    fn bounds(&self) -> Option<Aabb> {
        let reach = DVec3::new(self.reaches[3].1, self.reaches[4].1, self.reaches[5].1);
        let center = self.center.as_dvec3();
        Some(Aabb::rounded_outwards(center - reach, center + reach))
    }
}
