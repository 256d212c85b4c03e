//! The convex hull of a sector's corners.

use glam::DVec3;

use crate::shape::magnitude;
use crate::shape::polygon::{area_vector, edges, is_degenerate};

/// A hull stops growing at this many faces. Its planes then move out to take in the other points.
const MAX_FACES: usize = 256;

/// A triangle, anticlockwise from outside.
#[derive(Clone, Copy)]
struct Face {
    corners: [DVec3; 3],
    normal: DVec3,
}

impl Face {
    fn new(corners: [DVec3; 3]) -> Self {
        let normal = area_vector(&corners).normalize_or_zero();
        Self { corners, normal }
    }

    fn height(&self, point: DVec3) -> f64 {
        self.normal.dot(point - self.corners[0])
    }
}

/// The outward normal of each flat side of the hull, unless the points lie on a line.
///
/// Rounding may tilt a normal. It still bounds the points if its plane is put at the outermost.
pub(super) fn normals(points: &[DVec3]) -> Option<Vec<DVec3>> {
    let tolerance = 2.0 * f64::from(f32::EPSILON) * magnitude(points);
    let a = farthest(points, |at| at.distance_squared(points[0]))?;
    let b = farthest(points, |at| at.distance_squared(a))?;
    let c = farthest(points, |at| area_vector(&[a, b, at]).length_squared())?;
    if is_degenerate(&[a, b, c], area_vector(&[a, b, c])) {
        return None;
    }
    // One triangle, facing both ways, is a hull to start from.
    let mut faces = vec![Face::new([a, b, c]), Face::new([c, b, a])];
    let (base, size) = (faces[0], a.distance(b));
    let mut outside = points.to_vec();
    if points.iter().all(|&at| base.height(at).abs() <= tolerance) {
        // A flat hull has the sides of the prism on it.
        outside.extend(points.iter().map(|&at| at + base.normal * size));
    }
    while faces.len() < MAX_FACES {
        let height = |at| (faces.iter()).fold(0.0, |most, face| face.height(at).max(most));
        let Some(point) = farthest(&outside, height).filter(|&at| height(at) > tolerance) else {
            break;
        };
        grow(&mut faces, point, size * 1e-10);
        outside.retain(|&at| faces.iter().any(|face| face.height(at) > tolerance));
    }
    Some(merge_flat(faces, 2.0 * tolerance))
}

fn farthest(points: &[DVec3], distance: impl Fn(DVec3) -> f64) -> Option<DVec3> {
    let measured = points.iter().map(|&at| (distance(at), at));
    Some(measured.max_by(|a, b| a.0.total_cmp(&b.0))?.1)
}

/// Replaces the faces that `point` is in front of with a cone from their rim to it.
fn grow(faces: &mut Vec<Face>, point: DVec3, noise: f64) {
    let facing: Vec<_> = (faces.extract_if(.., |face| face.height(point) > noise)).collect();
    let all: Vec<_> = facing
        .iter()
        .flat_map(|face| edges(&face.corners))
        .collect();
    let rim = all.iter().filter(|&&(from, to)| !all.contains(&(to, from)));
    faces.extend(rim.map(|&(from, to)| Face::new([from, to, point])));
}

/// One normal for the triangles that share a plane: the largest one's, which is known best.
fn merge_flat(mut faces: Vec<Face>, tolerance: f64) -> Vec<DVec3> {
    let area = |face: &Face| area_vector(&face.corners).length_squared();
    faces.sort_by(|a, b| area(b).total_cmp(&area(a)));
    let mut sides: Vec<Face> = Vec::new();
    for face in faces {
        let holds = |side: &Face| {
            let is_on = |&at: &DVec3| side.height(at).abs() <= tolerance;
            side.normal.dot(face.normal) >= 0.0 && face.corners.iter().all(is_on)
        };
        if face.normal != DVec3::ZERO && !sides.iter().any(holds) {
            sides.push(face);
        }
    }
    sides.iter().map(|side| side.normal).collect()
}
