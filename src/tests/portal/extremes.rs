//! What must hold in a level made of any floats at all.

use std::collections::HashSet;

use fastrand::Rng;
use hecs_spatial::glam::camera::rh::{proj::directx, view};
use hecs_spatial::glam::{Mat4, Vec3, vec3};
use hecs_spatial::portal::{Level, Lighting, SectorId, Visibility};
use hecs_spatial::{Aabb, Frustum, Hit, Item, Octree, Region, Sphere};
use scenes::building::Lamp;

pub fn direction(rng: &mut Rng) -> Vec3 {
    (vec3(rng.f32(), rng.f32(), rng.f32()) - 0.5).normalize()
}

pub fn ids<'a>(hits: impl ExactSizeIterator<Item = Hit<'a, usize>>) -> HashSet<usize> {
    let count = hits.len();
    let ids: HashSet<_> = hits.map(|hit| hit.id()).collect();
    assert_eq!(ids.len(), count, "each entity comes once");
    ids
}

/// Nothing that shares a sector with the eye or a light may be hidden from it.
pub fn check(
    rng: &mut Rng,
    mut extreme: impl FnMut(&mut Rng) -> Vec3,
    (visibility, lighting): &mut (Visibility, Lighting),
) {
    let (mut level, mut boxes) = (Level::new(), Vec::new());
    for _ in 0..rng.usize(..6) {
        let bounds = Aabb::new(extreme(rng), extreme(rng));
        boxes.extend(level.add_sector([bounds]).is_ok().then_some(bounds));
    }
    if rng.bool() {
        let corners: Vec<_> = (0..rng.usize(..9)).map(|_| extreme(rng)).collect();
        if level.add_convex_sector(corners.iter().copied()).is_ok() {
            assert!(corners.iter().all(|&at| level.sector_at(at).is_some()));
        }
    }
    for _ in 0..rng.usize(..20) {
        let [a, b] = [(); 2].map(|()| SectorId(rng.usize(..4)));
        _ = level.add_portal(a, b, [(); 3].map(|()| extreme(rng)));
    }
    let index: Octree<usize> = (0..20)
        .map(|_| Item::aabb(extreme(rng), extreme(rng)))
        .enumerate()
        .collect();
    let lamps = [(); 4].map(|()| Lamp {
        at: extreme(rng),
        radius: extreme(rng).x,
        cone: rng.bool().then(|| (extreme(rng), extreme(rng).x)),
    });
    level.set_lights(lamps.iter().map(Lamp::light));
    let eye = extreme(rng);
    let frustum = Frustum::new(if rng.bool() {
        directx::perspective_infinite(2.0, 1.0, 0.1)
            * view::look_to_mat4(eye, direction(rng), Vec3::Y)
    } else {
        Mat4::from_cols_array(&[(); 16].map(|()| extreme(rng).x))
    });
    let scene = level.scene(&index);
    scene.look(eye, &frustum, visibility);
    scene.illuminate(visibility, lighting);

    let share_a_sector = |at: Vec3, hit: Hit<usize>| {
        boxes
            .iter()
            .any(|bounds| bounds.intersects(&Aabb::new(at, at)) && bounds.intersects(&hit.bounds()))
    };
    let drawn = ids(visibility.entities(&index));
    for hit in index.iter() {
        let in_view = frustum.intersects(&hit.bounds()) && eye.is_finite();
        let is_drawn = drawn.contains(&hit.id());
        assert!(is_drawn == in_view || (in_view && !share_a_sector(eye, hit)));
    }
    for light in lighting.lights() {
        let (lamp, lit) = (lamps[light.index()], ids(light.lit(&index)));
        assert!((&lit & &drawn).is_subset(&ids(light.casters(&index))));
        for hit in index.within(Sphere::new(lamp.at, lamp.radius)) {
            assert!(
                lit.contains(&hit.id()) || lamp.cone.is_some() || !share_a_sector(lamp.at, hit)
            );
        }
    }
}
