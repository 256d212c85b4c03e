//! Enter and leave events.

use std::collections::BTreeSet;

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::Entity;
use hecs_spatial::{Interest, Item, WorldIndex};

use super::world::{Position, index_of, world_of};

#[test]
fn events_match_a_model_under_movement_and_respawning() {
    let ((mut world, mut entities), mut rng) = (world_of(400), Rng::with_seed(0));
    let (mut interest, mut model) = (Interest::new(2.0, 3.0), BTreeSet::new());
    let mut events = 0;
    for _ in 0..100 {
        world
            .query_mut::<&mut Position>()
            .into_iter()
            .for_each(|at| at.0 += scenes::direction(&mut rng) * 0.3);
        for entity in entities.iter_mut().filter(|_| rng.u8(..20) == 0) {
            let at = world.remove_one::<Position>(*entity).unwrap();
            world.despawn(*entity).unwrap();
            *entity = world.spawn((at,));
        }
        let eye = Vec3::splat(3.5);
        interest.update(&index_of(&world), eye);

        let mut query = world.query::<(Entity, &Position)>();
        let near = query.iter().filter(|(entity, at)| {
            at.0.distance(eye) <= if model.contains(entity) { 3.0 } else { 2.0 }
        });
        let now: BTreeSet<_> = near.map(|(entity, _)| entity).collect();
        assert!(interest.current().iter().eq(&now));
        assert!(interest.entered().iter().eq(now.difference(&model)));
        assert!(interest.left().iter().eq(model.difference(&now)));
        events += interest.entered().len().min(interest.left().len());
        model = now;
    }
    assert!(events > 100);
}

#[test]
fn compound_bodies_layers_and_bad_radii() {
    let (_, entities) = world_of(2);
    let items = [(0, 2.5, 1), (0, 1.0, 1), (1, 1.0, 2)];
    let index: WorldIndex = items
        .into_iter()
        .map(|(i, x, layers)| (entities[i], Item::point([x, 0.0]).layers(layers)))
        .collect();
    for (enter, leave, found) in [
        (2.0, 3.0, 1),
        (2.0, 0.5, 1),
        (2.0, f32::NAN, 1),
        (f32::NAN, 3.0, 0),
    ] {
        let mut interest = Interest::new(enter, leave);
        interest.update(index.layers(1), [0.0, 0.0]);
        assert_eq!(interest.entered(), &entities[..found]);
        interest.update(&index, [f32::NAN, 0.0]);
        assert_eq!(
            (interest.left(), interest.current()),
            (&entities[..found], &[][..])
        );
    }
}
