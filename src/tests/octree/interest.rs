//! Enter and leave events.

use std::collections::BTreeSet;

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::Entity;
use hecs_spatial::{Contacts, Hit, Interest, Item, Octree, WorldIndex};
use scenes::Tree;

use super::properties::{for_each_seed, round_or_wrapped};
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

/// Most steps leave the first part in place, so the set goes by slots, and now and then by ids.
#[test]
fn events_match_a_model_in_an_index_that_changes() {
    for_each_seed(40, |rng, level| {
        let size = [50, 2000][rng.usize(..2)];
        let (pool, wrap) = match rng.bool() {
            true => (scenes::random(rng, size), None),
            false => round_or_wrapped(rng, size),
        };
        let (mut tree, mut earlier) = (Tree::new(), Tree::new());
        tree.set_simd_level(level);
        tree.set_wrap(wrap);
        tree.rebuild_from(pool.iter().map(|body| (body.id, body.item())));
        let any = |rng: &mut Rng| pool[rng.usize(..size)];
        let (mut eye, mut goal) = (any(rng).bounds.min, any(rng).bounds.min);
        let (mut interest, mut model) = (Interest::with_radii(0.0, 0.0), BTreeSet::new());
        let (mut radius, mut mask, mut hidden) = (0.0, u32::MAX, 0);
        for step in 0..120 {
            match rng.u8(..60) * step.min(1) {
                0..2 => {
                    let rank = rng.usize(1..size / 4);
                    let last = tree.k_nearest(eye, rank, f32::INFINITY).next_back();
                    (radius, goal) = (last.map_or(1.0, |found| found.1), any(rng).bounds.min);
                    interest.set_radii(radius * 0.7, radius);
                }
                2 => tree.retain(|hit| hit.id() % 9 != hidden),
                3 => (mask, hidden) = ([u32::MAX, 1, 6][rng.usize(..3)], rng.u32(..7)),
                4 => earlier = tree.clone(),
                5 => std::mem::swap(&mut tree, &mut earlier),
                6 => {
                    model = BTreeSet::from_iter((0..size / 2).map(|_| any(rng).id));
                    interest.restore(model.iter().copied());
                }
                7 => {
                    interest.set_limit(3);
                    interest.update(&tree, eye);
                    interest.set_limit(usize::MAX);
                    model = BTreeSet::from_iter(interest.current().iter().copied());
                }
                // Some id that is near gets none, one or two items, near or far.
                8..40 => {
                    let near = Vec::from_iter(tree.k_nearest(eye, size / 8, f32::INFINITY));
                    let some = |rng: &mut Rng| rng.choice(&near).map_or(0, |found| found.0.id());
                    let (id, like) = (some(rng), [some(rng), any(rng).id]);
                    tree.remove(id);
                    let items = (0..rng.usize(..3)).map(|_| pool[like[rng.usize(..2)] as usize]);
                    tree.update_from(items.map(|body| (id, body.item())));
                }
                _ => (),
            }
            eye += (goal - eye).clamp_length_max(radius * 0.1);
            let is_shown = |hit: Hit<'_, u32, u32>| hit.id() % 7 != hidden;
            let selection = tree.layers(mask).filter(is_shown);
            interest.update(selection, eye);

            let reach = |id| {
                if model.contains(&id) {
                    radius
                } else {
                    radius * 0.7
                }
            };
            let near = selection
                .iter()
                .filter(|hit| hit.distance(eye) <= reach(hit.id()));
            let now: BTreeSet<_> = near.map(|hit| hit.id()).collect();
            assert!(interest.current().iter().eq(&now), "step {step}");
            assert!(interest.entered().iter().eq(now.difference(&model)));
            assert!(interest.left().iter().eq(model.difference(&now)));
            model = now;
        }
    });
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

#[test]
fn all_leave_an_index_that_is_emptied_and_shrunk() {
    let mut tree =
        Octree::<usize>::from_iter((0..99).map(|id| (id, Item::point([id as f32, 0.0]))));
    let mut interest = Interest::with_radii(2.0, 3.0);
    (0..5).for_each(|_| interest.update(&tree, [0.0, 0.0]));
    tree.retain(|_| false);
    tree.shrink_to_fit();
    interest.update(&tree, [0.0, 0.0]);
    assert_eq!(interest.left(), [0, 1, 2]);
}

#[test]
fn a_limit_keeps_the_nearest_and_members_yield_only_by_the_gap() {
    let line = |xs: &[(usize, f32)]| {
        Octree::<usize>::from_iter(xs.iter().map(|&(id, x)| (id, Item::point([x, 0.0]))))
    };
    let mut interest = Interest::with_radii(10.0, 12.0);
    interest.set_limit(2);
    let steps = [
        (
            &[(1, 7.0), (2, 5.0), (3, 6.0), (2, 1.0), (2, 2.0)][..],
            [2, 3],
        ),
        (&[(1, 4.0), (2, 5.0), (3, 6.0)], [2, 3]),
        (&[(1, 3.9), (2, 5.0), (3, 6.0)], [1, 2]),
        (&[(1, 11.0), (2, 13.0), (3, 10.5), (4, 10.0)], [1, 4]),
        (&[(7, 1.0), (6, -1.0), (5, 1.0)], [5, 6]),
    ];
    for (items, expected) in steps {
        interest.update(&line(items), [0.0, 0.0]);
        assert_eq!(interest.current(), expected);
    }

    interest.restore([9, 8, 9]);
    assert!(
        interest.current() == [8, 9] && interest.entered().is_empty() && interest.left().is_empty()
    );
    interest.set_radii(f32::INFINITY, f32::INFINITY);
    interest.update(&line(&[(7, 1.0), (8, 2.0), (9, 3.0)]), [0.0, 0.0]);
    assert_eq!((interest.entered(), interest.left()), (&[7][..], &[9][..]));
    interest.set_limit(0);
    interest.update(&line(&[(7, 1.0)]), [0.0, 0.0]);
    assert_eq!(interest.left(), [7, 8]);
}

#[test]
fn contacts_match_a_model_under_movement_and_despawning() {
    let (mut rng, mut tree) = (Rng::with_seed(0), Octree::<usize>::new());
    let (mut contacts, mut model, mut events) = (Contacts::new(), BTreeSet::new(), 0);
    for _ in 0..60 {
        // Some ids get several boxes.
        let boxes = (0..40).map(|_| (rng.usize(..200), scenes::in_cube(&mut rng, 8.0)));
        tree.update_from(boxes.map(|(id, at)| (id, Item::aabb(at, at + 1.0))));
        tree.remove(rng.usize(..200));
        contacts.update(tree.pairs(0.0));

        let all = tree.iter().flat_map(|a| tree.iter().map(move |b| (a, b)));
        let touching =
            all.filter(|(a, b)| a.id() < b.id() && a.bounds().distance(b.bounds()) == 0.0);
        let now: BTreeSet<_> = touching.map(|(a, b)| (a.id(), b.id())).collect();
        assert!(contacts.current().iter().eq(&now));
        assert!(contacts.began().iter().eq(now.difference(&model)));
        assert!(contacts.ended().iter().eq(model.difference(&now)));
        events += contacts.began().len().min(contacts.ended().len());
        model = now;
    }
    assert!(events > 1000);
    contacts.restore([(5, 2), (2, 5), (3, 3)]);
    assert_eq!(contacts.current(), [(2, 5)]);
}
