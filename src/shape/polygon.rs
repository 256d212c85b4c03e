//! Convex polygons: their planes, and cutting them. In `f64`, where `f32` input cannot overflow.

use glam::DVec3;

/// Where a corner lies relative to a plane.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Front,
    On,
    Back,
}

/// Each corner with the next one.
#[inline(always)]
pub(crate) fn edges<P: Copy>(corners: &[P]) -> impl Iterator<Item = (P, P)> {
    let next = |i: usize| if i + 1 == corners.len() { 0 } else { i + 1 };
    (0..corners.len()).map(move |i| (corners[i], corners[next(i)]))
}

/// Points to the side from which the corners run anticlockwise. Its length is twice the area.
#[inline(always)]
pub(crate) fn area_vector(corners: &[DVec3]) -> DVec3 {
    (corners.windows(2).skip(1))
        .map(|edge| (edge[0] - corners[0]).cross(edge[1] - corners[0]))
        .sum()
}

/// The mean of the corners.
#[inline(always)]
pub(crate) fn centroid(corners: &[DVec3]) -> DVec3 {
    corners.iter().sum::<DVec3>() / corners.len() as f64
}

/// Whether the polygon is too thin to tell from a line, given that its corners were `f32`s.
#[inline(always)]
pub(crate) fn is_degenerate(corners: &[DVec3], area: DVec3) -> bool {
    let everywhere = (DVec3::INFINITY, DVec3::NEG_INFINITY);
    let (min, max) =
        (corners.iter()).fold(everywhere, |(min, max), &at| (min.min(at), max.max(at)));
    let (size, error) = (
        max - min,
        min.abs().max(max.abs()) * f64::from(f32::EPSILON),
    );
    let rounding = |i: usize, j: usize| size[i] * error[j] + size[j] * error[i];
    let rounding = DVec3::new(rounding(1, 2), rounding(2, 0), rounding(0, 1));
    corners.len() < 3 || area.abs().cmple(rounding * 0.5).all()
}

/// Whether no corner lies outside an edge by more than the rounding of an `f32`. Quadratic.
#[inline(always)]
pub(crate) fn is_convex(corners: &[DVec3], normal: DVec3) -> bool {
    edges(corners).all(|(from, to)| {
        let inwards = normal.cross(to - from);
        let error = |at: DVec3| inwards.abs().dot(at.abs() + from.abs()) * f64::from(f32::EPSILON);
        corners
            .iter()
            .all(|&at| inwards.dot(at - from) >= -error(at))
    })
}

/// Cuts a polygon along a plane, and emits the corners in order, with the new ones as `On`.
///
/// `locate` gives the side and height of the corner at an index. A corner that is `On` the plane
/// belongs to both parts.
#[inline(always)]
pub(crate) fn split(
    corners: &[DVec3],
    locate: impl Fn(usize) -> (Side, f64),
    mut emit: impl FnMut(Side, DVec3),
) {
    let Some(&last) = corners.last() else { return };
    let mut previous = (last, locate(corners.len() - 1));
    for (i, &corner) in corners.iter().enumerate() {
        let (side, height) = locate(i);
        let (before, (side_before, height_before)) = previous;
        if side != side_before && side != Side::On && side_before != Side::On {
            // Symmetric in the two ends, so polygons that share an edge share the new corner.
            let (a, b) = (height.abs(), height_before.abs());
            emit(Side::On, (before * a + corner * b) / (a + b));
        }
        emit(side, corner);
        previous = (corner, (side, height));
    }
}
