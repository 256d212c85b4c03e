//! Brute force in `f64`, sharing no code with the tree.

use fastrand::Rng;
use hecs_spatial::Ray;
use hecs_spatial::bsp::{BspTree, Viewpoint};
use hecs_spatial::glam::{DVec2, DVec3, Vec3};
use scenes::polygons::{Polygons, build, point};

fn fan(corners: &[Vec3]) -> impl Iterator<Item = [DVec3; 3]> {
    (2..corners.len()).map(|i| [0, i - 1, i].map(|i| corners[i].as_dvec3()))
}

pub fn area_vector(corners: &[Vec3]) -> DVec3 {
    fan(corners)
        .map(|[a, b, c]| (b - a).cross(c - a) / 2.0)
        .sum()
}

pub fn area(tree: &BspTree<usize>) -> f64 {
    tree.fragments()
        .map(|part| area_vector(part.vertices()).length())
        .sum()
}

/// One pixel's line of sight.
pub struct Sight {
    pub origin: DVec3,
    pub direction: DVec3,
    /// Distances below this are lost in rounding.
    pub blur: f64,
}

impl Sight {
    pub fn new(ray: Ray, blur: f64) -> Self {
        Self {
            origin: ray.origin().as_dvec3(),
            direction: ray.direction().as_dvec3(),
            blur,
        }
    }

    /// The distance to a convex polygon, and how far inside its outline the line passes.
    pub fn crossing(&self, corners: &[Vec3]) -> (f64, f64) {
        let normal = area_vector(corners).normalize();
        let facing = normal.dot(self.direction);
        let distance = normal.dot(corners[0].as_dvec3() - self.origin) / facing;
        let (right, up) = self.direction.normalize().any_orthonormal_pair();
        let on_screen = |i: usize| {
            let at = corners[i % corners.len()].as_dvec3() - self.origin;
            DVec2::new(at.dot(right), at.dot(up))
        };
        let (mut clearance, mut sign) = (f64::INFINITY, -1.0);
        for (a, b) in (0..corners.len()).map(|i| (on_screen(i), on_screen(i + 1))) {
            let nearest = a.lerp(b, (a.dot(a - b) / a.distance_squared(b)).clamp(0.0, 1.0));
            clearance = clearance.min(nearest.length());
            if (a.y > 0.0) != (b.y > 0.0) && a.lerp(b, a.y / (a.y - b.y)).x > 0.0 {
                sign = -sign;
            }
        }
        let inside = clearance * sign;
        // An edge-on polygon shows nothing, and one almost so has no clear depth.
        match facing.abs() {
            0.02.. => (distance, inside),
            1e-12.. => (distance, inside.min(0.0)),
            _ => (0.0, -f64::INFINITY),
        }
    }

    /// The polygons ahead, farthest first. None for an edge pixel.
    pub fn layers(&self, polygons: &Polygons) -> Option<Vec<(f64, usize)>> {
        let mut layers = Vec::new();
        for (source, corners) in polygons.iter().enumerate() {
            let (distance, inside) = self.crossing(corners);
            if inside > -self.blur {
                if inside < self.blur || distance.abs() < self.depth_blur() {
                    return None;
                }
                layers.extend((distance > 0.0).then_some((distance, source)));
            }
        }
        layers.sort_by(|a, b| b.0.total_cmp(&a.0));
        Some(layers)
    }

    pub fn depth_blur(&self) -> f64 {
        self.blur * 50.0
    }
}

/// Compares every layer of `pixels` random pixels, and a ray through each, from a random view.
/// Returns how many layers were compared.
pub fn check_view(
    rng: &mut Rng,
    tree: &BspTree<usize>,
    polygons: &Polygons,
    pixels: usize,
) -> usize {
    let Some(bounds) = tree.bounds() else {
        return 0;
    };
    let (center, half) = (bounds.center(), (bounds.max - bounds.min) / 2.0);
    let radius = half.as_dvec3().length() as f32;
    let blur = 4e-6 * f64::from(center.abs().max_element() + radius) + 1e-44;
    let (eye, forward) = (center + point(rng) * radius, point(rng).normalize());
    let orthographic = rng.bool();
    let viewpoint = if orthographic {
        Viewpoint::direction(forward)
    } else {
        Viewpoint::eye(eye)
    };
    let order: Vec<_> = tree.back_to_front(viewpoint).collect();
    assert_eq!(order.len(), tree.fragments().len());

    let mut compared = 0;
    for _ in 0..pixels {
        let target = center + point(rng) * half;
        let (origin, direction) = if orthographic {
            (target - forward * radius * 3.0, forward)
        } else {
            (eye, target - eye)
        };
        let ray = Ray::new(origin, direction, f32::INFINITY);
        let sight = Sight::new(ray, blur);
        let Some(layers) = sight.layers(polygons) else {
            continue;
        };

        match (tree.raycast(ray), layers.last()) {
            (Some((impact, distance)), Some(&(nearest, _))) => {
                let own = sight.crossing(&polygons[impact.source()]).0;
                let error = (f64::from(distance) - nearest)
                    .abs()
                    .max((own - nearest).abs());
                assert!(error <= sight.depth_blur(), "{distance} is not {nearest}");
            }
            (found, expected) => assert!(
                found.is_none() && expected.is_none(),
                "{found:?}, {expected:?}"
            ),
        }

        let depth_of = |source| {
            layers
                .iter()
                .find(|layer| layer.1 == source)
                .map(|layer| layer.0)
        };
        let crossings = (order.iter())
            .filter_map(|part| Some((depth_of(part.source())?, sight.crossing(part.vertices()).1)));
        let painted: Vec<_> = crossings.filter(|&(_, inside)| inside > -blur).collect();
        // On a cut, or on a sliver of a fragment.
        if painted.iter().any(|&(_, inside)| inside < blur) {
            continue;
        }
        assert_eq!(
            painted.len(),
            layers.len(),
            "each of {layers:?} paints a pixel once"
        );
        for ((depth, _), (expected, _)) in painted.iter().zip(&layers) {
            assert!(
                (depth - expected).abs() <= sight.depth_blur(),
                "painted {painted:?}, not {layers:?}"
            );
        }
        compared += layers.len();
    }
    compared
}

/// Each polygon's fragments have its area and its winding.
pub fn check_areas(tree: &BspTree<usize>, polygons: &Polygons) {
    let mut areas = vec![DVec3::ZERO; polygons.len()];
    for part in tree.fragments() {
        assert!((3..=8).contains(&part.vertices().len()));
        assert_eq!(*part.data(), part.source());
        areas[part.source()] += area_vector(part.vertices());
    }
    for (source, (corners, area)) in polygons.iter().zip(areas).enumerate() {
        if tree
            .skipped()
            .iter()
            .all(|skipped| skipped.source != source)
        {
            let most = |size: &dyn Fn(DVec3) -> f64| {
                corners
                    .iter()
                    .map(|at| size(at.as_dvec3()))
                    .fold(0.0, f64::max)
            };
            let rounding =
                4e-6 * most(&|at| at.length()) * most(&|at| at.distance(corners[0].as_dvec3()));
            let expected = area_vector(corners);
            assert!(
                area.distance(expected) <= rounding + 1e-44 * most(&|at| at.length()),
                "{corners:?}: {area} is not {expected}"
            );
        }
    }
}

/// Builds and queries a tree from any floats at all. No polygon may be lost.
pub fn check_extremes(rng: &mut Rng, mut extreme: impl FnMut(&mut Rng) -> Vec3) {
    let scene: Polygons = (0..rng.usize(..12))
        .map(|_| (0..rng.usize(2..6)).map(|_| extreme(rng)).collect())
        .collect();
    let tree = build(&scene);
    let mut accounted = vec![false; scene.len()];
    tree.fragments()
        .for_each(|part| accounted[part.source()] = true);
    tree.skipped()
        .iter()
        .for_each(|skipped| accounted[skipped.source] ^= true);
    assert!(accounted.iter().all(|&once| once));
    for part in tree.fragments() {
        assert!(part.vertices().iter().all(|at| at.is_finite()) && part.normal().is_normalized());
        assert!(
            part.interpolate(|i| i as f32)
                .all(|blend| (0.0..4.001).contains(&blend))
        );
    }

    let (a, b) = (extreme(rng), extreme(rng));
    let expected = if a.is_finite() {
        tree.fragments().len()
    } else {
        0
    };
    assert_eq!(tree.back_to_front(Viewpoint::eye(a)).count(), expected);
    assert!(tree.front_to_back(Viewpoint::direction(a)).count() <= expected);
    let ray = Ray::new(a, b, extreme(rng).x.abs());
    for (impact, distance) in [ray, ray.sweeping(extreme(rng).abs())]
        .into_iter()
        .filter_map(|ray| tree.raycast(ray))
    {
        assert!(distance >= 0.0 && distance.is_finite() && impact.normal().is_normalized());
    }
    assert!(a.is_finite() || !(tree.line_of_sight(a, b) || tree.contains(a)));
}
