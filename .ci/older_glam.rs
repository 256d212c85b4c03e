//! A user whose glam is older than ours passes its vectors and matrices straight in.

use glam::{Mat4, Vec3};
use hecs_spatial::{Frustum, Item, WorldIndex, hecs::World};

fn main() {
    let mut world = World::new();
    let ahead = world.spawn((Vec3::NEG_Z * 5.0,));
    world.spawn((Vec3::Z,));
    let mut index = WorldIndex::new();
    index.rebuild::<&Vec3>(&world, |&at| Item::point(at));

    let frustum = Frustum::new(Mat4::perspective_rh(1.0, 1.5, 0.1, 100.0));
    assert!(index.within(frustum).map(|hit| hit.entity()).eq([ahead]));
    let (hit, _) = index.nearest(Vec3::ZERO, 9.0).unwrap();
    assert_eq!(Vec3::from(hit.position().to_array()), Vec3::Z);
}
