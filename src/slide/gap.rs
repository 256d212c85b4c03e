//! The shortest way from a convex piece to a box at the origin. It is zero if they touch.
//!
//! Round shapes have no short list of axes that could separate them. This is the one that does best.

use glam::DVec3;

/// From the box between two corners.
#[inline]
pub(super) fn from_box(min: DVec3, max: DVec3, half: DVec3) -> DVec3 {
    -DVec3::ZERO.max(min - half).min(max + half)
}

pub(super) fn from_triangle(corners @ [a, b, c]: [DVec3; 3], half: DVec3) -> DVec3 {
    let (normal, edges) = ((b - a).cross(c - a), [b - a, c - b, a - c]);
    if normal != DVec3::ZERO {
        // If the box's nearest point to the plane is not over the triangle, an edge is as near.
        let (height, reach) = (normal.dot(a), normal.abs().dot(half));
        let share = if height.abs() < reach {
            height / reach
        } else {
            height.signum()
        };
        let nearest = half * normal.signum() * share;
        if (0..3).all(|i| edges[i].cross(nearest - corners[i]).dot(normal) >= 0.0) {
            let clearance = (height.abs() - reach).max(0.0);
            return normal * (-clearance.copysign(height) / normal.length_squared());
        }
    }
    let gaps = [0, 1, 2].map(|i| from_segment(corners[i], edges[i], half));
    let shorter = |a: DVec3, b: DVec3| {
        if b.length_squared() < a.length_squared() {
            b
        } else {
            a
        }
    };
    shorter(shorter(gaps[0], gaps[1]), gaps[2])
}

/// The slope of the squared gap rises along the segment, and bends only at the box's planes.
fn from_segment(start: DVec3, along: DVec3, half: DVec3) -> DVec3 {
    let gap = |share: f64| from_box(start + along * share, start + along * share, half);
    let with_slope = |share: f64| (share, -gap(share).dot(along));
    let (mut low, mut high) = (with_slope(0.0), with_slope(1.0));
    if low.1 >= 0.0 || high.1 <= 0.0 {
        return gap(if low.1 >= 0.0 { 0.0 } else { 1.0 });
    }
    for &share in [-half, half]
        .map(|corner| ((corner - start) / along).to_array())
        .as_flattened()
    {
        if low.0 < share && share < high.0 {
            let bend = with_slope(share);
            *(if bend.1 < 0.0 { &mut low } else { &mut high }) = bend;
        }
    }
    gap(low.0 + (high.0 - low.0) * low.1 / (low.1 - high.1))
}
