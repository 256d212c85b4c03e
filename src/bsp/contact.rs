//! A line against one convex face.

use std::cmp::Ordering;

use glam::{DVec2, DVec3, Vec3};

/// Space sheared so that a line becomes the z axis. Each corner then has one position whichever
/// face asks, so no line slips between two faces that share an edge.
pub(super) struct Line {
    origin: DVec3,
    /// The axis that the line moves along fastest comes last.
    axes: [usize; 3],
    shear: DVec2,
    speed: f64,
}

impl Line {
    pub fn new(origin: DVec3, direction: DVec3) -> Self {
        let z = direction.abs().max_position();
        let (x, y, speed) = ((z + 1) % 3, (z + 2) % 3, direction[z]);
        let shear = DVec2::new(direction[x], direction[y]) / speed;
        Self {
            origin,
            axes: [x, y, z],
            shear,
            speed,
        }
    }

    /// How many lengths of the direction ahead the line meets the face, edges included.
    pub fn meets(&self, corners: &[Vec3]) -> Option<f64> {
        self.fan(corners).find_map(|triangle| {
            let weights = weights(triangle);
            let inside = weights.min_element() >= 0.0 || weights.max_element() <= 0.0;
            (inside && weights != DVec3::ZERO).then(|| self.distance(triangle, weights))
        })
    }

    /// 1 or -1, by the way that it faces, if the face lies ahead. A shared edge counts once.
    pub fn winding(&self, corners: &[Vec3]) -> i32 {
        let crossings = self.fan(corners).map(|triangle @ [a, b, c]| {
            let weights = weights(triangle);
            // On an edge, go by where a tiny step sideways would put the line.
            let turn =
                |weight: f64, p: DVec3, q: DVec3| (weight, p.y, q.x).partial_cmp(&(0.0, q.y, p.x));
            let turns = [
                turn(weights.x, b, c),
                turn(weights.y, c, a),
                turn(weights.z, a, b),
            ];
            let inside = turns[0] == turns[1] && turns[1] == turns[2];
            let ahead = inside && self.distance(triangle, weights) > 0.0;
            turns[0].filter(|_| ahead).unwrap_or(Ordering::Equal) as i32
        });
        crossings.sum()
    }

    #[inline]
    fn fan(&self, corners: &[Vec3]) -> impl Iterator<Item = [DVec3; 3]> {
        let first = self.project(corners[0]);
        (corners.windows(2).skip(1))
            .map(move |edge| [first, self.project(edge[0]), self.project(edge[1])])
    }

    #[inline]
    fn project(&self, corner: Vec3) -> DVec3 {
        let relative = (corner.as_dvec3() - self.origin).to_array();
        let [x, y, z] = self.axes.map(|axis| relative[axis]);
        (DVec2::new(x, y) - self.shear * z).extend(z)
    }

    #[inline]
    fn distance(&self, [a, b, c]: [DVec3; 3], weights: DVec3) -> f64 {
        weights.dot(DVec3::new(a.z, b.z, c.z)) / (weights.element_sum() * self.speed)
    }
}

/// The z axis in a triangle's barycentric coordinates, not yet divided by their sum.
#[inline]
fn weights(triangle: [DVec3; 3]) -> DVec3 {
    let [a, b, c] = triangle.map(DVec3::truncate);
    DVec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b))
}
