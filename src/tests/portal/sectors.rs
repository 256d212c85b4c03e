//! Rooms as people build them: at any angle, with thick walls, mirrors and many windows.

use std::f32::consts::FRAC_PI_4;

use fastrand::Rng;
use hecs_spatial::glam::{DAffine3, IVec3, Quat, Vec2, Vec3, vec3};
use hecs_spatial::portal::{Level, Light, PortalId, SectorId, Visibility};
use hecs_spatial::{Aabb, Item};
use scenes::building::Building;

use super::cases::*;
use super::extremes::direction;
use crate::stress::seeds;

/// Two rooms that end and start at these x, and a doorway 2 m wide at `portal`.
fn rooms_apart([end, start]: [f32; 2], portal: f32) -> Level {
    let mut level = Level::new();
    let rooms = [
        room([0.0, 0.0], [end, 8.0]),
        room([start, 0.0], [16.0, 8.0]),
    ];
    let [a, b] = rooms.map(|room| level.add_sector([room]).unwrap());
    let corners = [(0.0, 3.0), (0.0, 5.0), (2.0, 5.0), (2.0, 3.0)];
    (level.add_portal(a, b, corners.map(|(y, z)| [portal, y, z]))).unwrap();
    level
}

#[test]
fn a_box_that_leans_through_a_thick_doorway_is_seen() {
    let leaning = Item::aabb([6.709, 0.1, 3.884], [8.082, 1.9, 4.484]);
    let items = [leaning, Item::point(at(7.0, 7.5))];
    let index = items.into_iter().enumerate().collect();
    let (eye, forward) = (vec3(10.56, 1.6, 2.167), vec3(-0.078, 0.0, 0.707));
    let mut level = rooms_apart([7.5, 8.5], 8.0);
    assert_eq!(look(&mut level, &index, eye, forward).drawn, [0]);
}

#[test]
fn an_eye_past_a_misplaced_portal_sees_the_next_room() {
    let index = points(&[at(12.0, 4.0), at(8.1, 7.5)]);
    let mut level = rooms_apart([8.0, 8.0], 7.85);
    assert_eq!(look(&mut level, &index, at(7.99, 4.0), Vec3::X).drawn, [0]);
    // From beside the doorway, the wall's real hole shows a sliver of the room.
    let beside = look(&mut level, &index, at(7.97, 2.5), Vec3::Z);
    assert_eq!(beside.drawn, [1]);
    assert_eq!(look(&mut level, &index, at(2.0, 4.0), Vec3::X).drawn, [0]);
}

#[test]
fn a_portal_a_few_centimetres_off_counts_far_from_the_origin() {
    let (mut level, x) = (Level::new(), 1e4);
    let rooms = [x - 8.0, x].map(|x| room([x, 0.0], [x + 8.0, 8.0]));
    let [a, b] = rooms.map(|room| level.add_sector([room]).unwrap());
    level.add_portal(a, b, doorway(x - 0.06, 4.0)).unwrap();
    // The line to this point passes the hole in the wall, and misses the portal by 25 cm.
    let (eye, index) = (at(x - 0.5, 1.0), points(&[at(x + 0.5, 6.1)]));
    assert_eq!(look(&mut level, &index, eye, Vec3::Z).drawn, [0]);
}

#[test]
fn an_eye_in_a_thick_doorway_still_culls() {
    let mut level = rooms_apart([7.5, 8.5], 8.0);
    level.add_sector([room([16.0, 0.0], [24.0, 8.0])]).unwrap();
    let index = points(&[at(12.0, 4.0), at(20.0, 4.0)]);
    assert_eq!(level.sector_at(at(7.7, 4.0)), None);
    assert_eq!(look(&mut level, &index, at(7.7, 4.0), Vec3::X).drawn, [0]);
}

#[test]
fn a_gap_takes_nothing_from_the_room_above() {
    let mut level = rooms_apart([7.5, 8.5], 8.0);
    (level.add_sector([Aabb::new([0.0, 3.0, 0.0], [16.0, 6.0, 8.0])])).unwrap();
    let index = points(&[vec3(6.0, 2.9, 4.0), vec3(6.0, 3.1, 4.0)]);
    assert_eq!(look(&mut level, &index, at(1.0, 4.0), Vec3::X).drawn, [0]);
}

#[test]
fn turned_rooms_hide_what_is_behind_a_shut_door() {
    for shift in [0.0, 1e4] {
        let door = Building::plain(2).walls[0][0].clone();
        let mut building = Building::new(IVec3::new(2, 1, 1), |_| door.clone());
        building.is_convex = true;
        building.to_world = DAffine3::from_translation([shift, 0.0, -shift].into())
            * DAffine3::from_rotation_y(FRAC_PI_4.into());
        let (mut level, _) = building.level();
        let place = |x: f32, z: f32| building.world(at(x, z).as_dvec3());
        let rng = &mut Rng::with_seed(1);
        let hidden = (0..500).map(|_| place(8.1 + 7.8 * rng.f32(), 8.0 * rng.f32()));
        let index = points(&hidden.chain([place(7.9, 4.0)]).collect::<Vec<_>>());
        let (eye, forward) = (place(1.0, 4.0), place(2.0, 4.0) - place(1.0, 4.0));

        let through = look(&mut level, &index, eye, forward).drawn.len();
        assert!((50..200).contains(&through), "{through}");
        level.set_open(PortalId(0), false).unwrap();
        assert_eq!(look(&mut level, &index, eye, forward).drawn, [500]);
    }
}

#[test]
fn a_convex_sector_holds_its_hull_and_no_more() {
    let mut outside = 0;
    for seed in seeds(300) {
        let rng = &mut Rng::with_seed(seed);
        let shift = direction(rng) * rng.choice([0.0, 1000.0]).unwrap();
        let turn = Quat::from_scaled_axis(direction(rng) * f32::from(rng.bool()));
        // Points of a lattice repeat, and share lines and planes.
        let mut corner = || match seed % 2 {
            0 => direction(rng),
            _ => (direction(rng) * 1.5).round(),
        };
        let corners = (0..6 + seed % 12).map(|_| turn * corner() + shift);
        let corners: Vec<_> = corners.collect();
        let mut level = Level::new();
        let sector = level.add_convex_sector(corners.iter().copied()).ok();
        assert!(sector.is_some() && corners.iter().all(|&at| level.sector_at(at) == sector));

        // Each plane through three corners, with all the others behind it, bounds the hull.
        let corners: Vec<_> = corners.iter().map(|at| at.as_dvec3()).collect();
        let count = corners.len();
        let triples = (0..count.pow(3)).map(|i| [i % count, i / count % count, i / count / count]);
        let side = |triple: [usize; 3]| {
            let [a, b, c] = triple.map(|i| corners[i]);
            let normal = Some((b - a).cross(c - a))
                .filter(|it| it.length() > 1e-2)?
                .normalize();
            (corners.iter().all(|&at| normal.dot(at - a) < 1e-4)).then_some((a, normal))
        };
        let sides: Vec<_> = triples.filter_map(side).collect();
        for _ in 0..50 {
            let point = direction(rng) * rng.f32() * 2.0 + shift;
            let heights = (sides.iter()).map(|(a, normal)| normal.dot(point.as_dvec3() - a));
            if heights.fold(0.0, f64::max) > 0.02 {
                assert_eq!(level.sector_at(point), None, "seed {seed}");
                outside += 1;
            }
        }
    }
    assert!(outside > 5000, "{outside}");
}

#[test]
fn sector_at_tells_turned_rooms_apart_far_from_the_origin() {
    for seed in seeds(300) {
        let rng = &mut Rng::with_seed(seed);
        let far = rng.choice([0.0, 1e3, 1e4, 1e5]).unwrap();
        let to_world = DAffine3::from_translation((direction(rng) * far).into())
            * DAffine3::from_axis_angle(direction(rng).as_dvec3().normalize(), rng.f64() * 3.0);
        let place = |at: Vec3| to_world.transform_point3(at.into()).as_vec3();
        let mut level = Level::new();
        let [west, east] = [-8.0, 8.0].map(|x| {
            let plan = [(0.0, 0.0), (x, 0.0), (x, 8.0), (0.0, 8.0)];
            let corners = plan.map(|(x, z)| [0.0, 3.0].map(|y| place(vec3(x, y, z))));
            level.add_convex_sector(corners.concat()).ok()
        });
        let off = 4.0 * f32::EPSILON * (far + 16.0);
        for _ in 0..20 {
            let (y, z) = (0.5 + 2.0 * rng.f32(), 0.5 + 7.0 * rng.f32());
            let room_at = |x| level.sector_at(place(vec3(x, y, z)));
            let rooms = [-off, off, 8.0, 8.0 + off].map(room_at);
            assert_eq!(rooms, [west, east, east, None], "seed {seed}");
            assert!(room_at(0.0).is_some(), "a crack, with seed {seed}");
        }
    }
}

#[test]
fn a_convex_sector_may_be_flat_or_have_many_corners() {
    let mut level = Level::new();
    let diamond = level
        .add_convex_sector([Vec2::X, Vec2::Y, -Vec2::X, -Vec2::Y])
        .ok();
    assert_eq!(level.sector_at([0.45, 0.45]), diamond);
    assert_eq!(level.sector_at([0.55, 0.55]), None);

    let (rng, center) = (&mut Rng::with_seed(1), Vec3::X * 10.0);
    let corners: Vec<_> = (0..1000).map(|_| center + direction(rng)).collect();
    let ball = level.add_convex_sector(corners.iter().copied()).ok();
    assert!(corners.iter().all(|&at| level.sector_at(at) == ball));
    assert!((corners.iter()).all(|&at| level.sector_at(center.lerp(at, 1.1)).is_none()));
}

#[test]
fn sector_at_finds_the_innermost_and_follows_every_move() {
    let (mut level, _) = Building::plain(10).level();
    let street = level.add_sector([room([-1e3; 2], [1e3; 2])]).ok();
    assert_eq!(level.sector_at(at(12.0, 4.0)), Some(SectorId(1)));
    assert_eq!(level.sector_at(at(8.0, 4.0)), Some(SectorId(0)));
    assert_eq!(level.sector_at(Vec3::NAN), None);
    for sector in 0..100 {
        let (x, z) = ((sector % 10 * 8) as f32, (sector / 10 * 8) as f32);
        (level.move_sector(SectorId(sector), [room([x, -z], [x + 8.0, -z - 8.0])])).unwrap();
        assert_eq!(level.sector_at(at(x + 4.0, z + 4.0)), street);
        assert_eq!(
            level.sector_at(at(x + 4.0, -z - 4.0)),
            Some(SectorId(sector))
        );
    }
}

#[test]
fn a_mirror_shows_its_own_room() {
    // The mirror hangs at x = 8 and faces the first room, so the reflected eye is in the second.
    let mut level = two_rooms(&[]);
    let beyond = level.add_sector([room([-8.0, 0.0], [0.0, 8.0])]).unwrap();
    (level.add_portal(SectorId(0), beyond, doorway(0.0, 4.0))).unwrap();
    let index = points(&[at(4.0, 4.0), at(-4.0, 4.0), at(-4.0, 7.0), at(9.0, 4.0)]);
    let (eye, mut visibility) = (at(11.0, 4.0), Visibility::new());
    let mut drawn_from = |sector| {
        let frustum = frustum(eye, Vec3::NEG_X);
        (level.scene(&index)).look_from(SectorId(sector), eye, &frustum, &mut visibility);
        sorted(visibility.entities(&index))
    };
    assert_eq!(drawn_from(0), [0, 1]);
    assert_eq!(drawn_from(1), [3]);
    assert_eq!(drawn_from(99), [0, 1, 2, 3]);
}

#[test]
fn a_wall_of_windows_takes_one_beam() {
    let (mut level, _) = Building::halls(20, 5).level();
    level.set_lights([Light::point(at(23.0, 4.1), 50.0)]);
    let index = points(&[vec3(20.0, 1.5, 4.2), at(20.0, 4.0).with_y(9.0)]);
    let outcome = look(&mut level, &index, vec3(1.0, 1.5, 4.2), Vec3::X);
    assert_eq!((outcome.windows, outcome.sectors), (2, vec![0, 1, 2]));
    assert_eq!(outcome.lights, [(0, vec![0, 1], vec![0, 1])]);
}

#[test]
fn a_lift_hides_what_is_in_it_from_two_indexes_in_turn() {
    let indexes = [1.0, 5.0].map(|y| points(&[at(4.0, 7.0).with_y(y), at(12.0, 4.0)]));
    let mut level = two_rooms(&[]);
    for floor in [0, 1, 1, 0, 1] {
        let y = 4.0 * floor as f32;
        let lift = Aabb::new([0.0, y, 0.0], [8.0, y + 3.0, 8.0]);
        level.move_sector(SectorId(0), [lift]).unwrap();
        for (own_floor, index) in indexes.iter().enumerate() {
            // What the lift has left behind is in no sector.
            let drawn = look(&mut level, index, at(15.0, 4.0), Vec3::NEG_X).drawn;
            assert_eq!(drawn.contains(&0), own_floor != floor);
        }
    }
}
