//! Small levels whose answers are known.

use hecs_spatial::glam::camera::rh::{proj::directx, view};
use hecs_spatial::glam::{DVec2, IVec3, Vec3, dvec2, vec3};
use hecs_spatial::hecs::World;
use hecs_spatial::portal::{Level, Light, Lighting, PortalId, SectorId, Visibility};
use hecs_spatial::{Aabb, Frustum, Hit, Item, Octree, WorldIndex};
use scenes::building::{Building, Door};

pub fn frustum(eye: Vec3, forward: Vec3) -> Frustum {
    Frustum::new(
        directx::perspective(1.5, 1.5, 0.1, 500.0)
            * view::look_to_mat4(eye, forward.normalize(), Vec3::Y),
    )
}

/// A point 1 m above the floor.
pub fn at(x: f32, z: f32) -> Vec3 {
    vec3(x, 1.0, z)
}

pub fn room(min: [f32; 2], max: [f32; 2]) -> Aabb {
    Aabb::new([min[0], 0.0, min[1]], [max[0], 3.0, max[1]])
}

/// A doorway 1 m wide in a wall across the x axis.
pub fn doorway(x: f32, z: f32) -> [Vec3; 4] {
    [(0.0, -0.5), (0.0, 0.5), (2.0, 0.5), (2.0, -0.5)].map(|(y, aside)| vec3(x, y, z + aside))
}

/// Two rooms of 8 m that meet at x = 8, with doorways there.
pub fn two_rooms(doorways: &[f32]) -> Level {
    let mut level = Level::new();
    let [a, b] = [0.0, 8.0].map(|x| level.add_sector([room([x, 0.0], [x + 8.0, 8.0])]).unwrap());
    for &z in doorways {
        level.add_portal(a, b, doorway(8.0, z)).unwrap();
    }
    level
}

pub fn points(points: &[Vec3]) -> Octree<usize> {
    points
        .iter()
        .map(|&at| Item::point(at))
        .enumerate()
        .collect()
}

pub fn sorted<'a>(hits: impl Iterator<Item = Hit<'a, usize>>) -> Vec<usize> {
    let mut ids: Vec<_> = hits.map(|hit| hit.id()).collect();
    ids.sort();
    ids
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub sectors: Vec<usize>,
    pub drawn: Vec<usize>,
    pub windows: usize,
    /// Each light's number, what it lights and what casts shadows.
    pub lights: Vec<(usize, Vec<usize>, Vec<usize>)>,
}

pub fn look_with(level: &mut Level, index: &Octree<usize>, eye: Vec3, frustum: Frustum) -> Outcome {
    let (mut visibility, mut lighting) = (Visibility::new(), Lighting::new());
    let scene = level.scene(index);
    scene.look(eye, &frustum, &mut visibility);
    scene.illuminate(&visibility, &mut lighting);
    let by_bits = index
        .iter()
        .filter(|hit| visibility.entity_bits()[hit.slot()]);
    assert_eq!(sorted(by_bits), sorted(visibility.entities(index)));
    assert_eq!(
        visibility.sector_bits().count_ones(),
        visibility.sectors().len()
    );
    Outcome {
        sectors: visibility.sector_bits().iter_ones().collect(),
        drawn: sorted(visibility.entities(index)),
        windows: visibility.windows().count(),
        lights: (lighting.lights())
            .map(|light| {
                (
                    light.index(),
                    sorted(light.lit(index)),
                    sorted(light.casters(index)),
                )
            })
            .collect(),
    }
}

pub fn look(level: &mut Level, index: &Octree<usize>, eye: Vec3, forward: Vec3) -> Outcome {
    look_with(level, index, eye, frustum(eye, forward))
}

#[test]
fn a_door_shows_what_lies_beyond_it_until_it_closes() {
    let (mut level, index) = (
        two_rooms(&[4.0]),
        points(&[at(6.0, 5.0), at(12.0, 4.0), at(12.0, 7.0), at(1.0, 4.0)]),
    );
    assert_eq!(
        look(&mut level, &index, at(2.0, 4.0), Vec3::X).drawn,
        [0, 1]
    );
    level.set_open(PortalId(0), false).unwrap();
    let closed = look(&mut level, &index, at(2.0, 4.0), Vec3::X);
    assert_eq!((closed.sectors, closed.drawn), (vec![0], vec![0]));
}

#[test]
fn a_ring_of_rooms_ends() {
    let (mut level, _) = Building::plain(2).level();
    level.set_lights([Light::point(at(7.0, 7.0), f32::INFINITY)]);
    let outcome = look(
        &mut level,
        &points(&[at(8.5, 2.5), at(9.0, 9.0)]),
        at(1.0, 1.0),
        at(1.0, 1.0).with_y(0.0),
    );
    assert_eq!((outcome.sectors, outcome.lights.len()), (vec![0, 1, 2], 1));
}

#[test]
fn a_house_stands_inside_an_outdoor_sector() {
    let mut level = Level::new();
    let outdoors = level
        .add_sector([Aabb::new(Vec3::NEG_INFINITY, Vec3::INFINITY)])
        .unwrap();
    let house = level.add_sector([room([0.0, 0.0], [8.0, 8.0])]).unwrap();
    for x in [0.0, 8.0] {
        level.add_portal(outdoors, house, doorway(x, 4.0)).unwrap();
    }
    let index = points(&[at(4.0, 4.0), at(20.0, 4.0)]);
    let through = look(&mut level, &index, at(-5.0, 4.0), Vec3::X);
    assert_eq!((through.sectors, through.drawn), (vec![0, 1], vec![0, 1]));
    assert_eq!(
        look(&mut level, &index, at(-5.0, 4.0), Vec3::NEG_X).sectors,
        [0]
    );
}

#[test]
fn two_portals_in_one_doorway_pass_the_view_on() {
    let mut level = two_rooms(&[]);
    let shaft = level.add_sector([room([8.0, 0.0], [8.0, 8.0])]).unwrap();
    for side in [0, 1] {
        level
            .add_portal(SectorId(side), shaft, doorway(8.0, 4.0))
            .unwrap();
    }
    let outcome = look(
        &mut level,
        &points(&[at(12.0, 4.0), at(12.0, 7.0)]),
        at(2.0, 4.0),
        Vec3::X,
    );
    assert_eq!((outcome.drawn, outcome.windows), (vec![0], 2));
}

#[test]
fn an_open_grid_takes_polynomial_work() {
    let wall = Door::rectangle(DVec2::ZERO, dvec2(8.0, 3.0));
    let (mut level, _) = Building::new(IVec3::new(30, 1, 30), |_| vec![wall.clone()]).level();
    let index = points(
        &(0..900)
            .map(|i| at((i / 30 * 8 + 4) as f32, (i % 30 * 8 + 4) as f32))
            .collect::<Vec<_>>(),
    );
    // From the second and third eyes, lines of sight run exactly through the corners of rooms.
    for eye in [at(1.3, 2.1), at(4.0, 4.0), at(8.0, 8.0)] {
        level.set_lights([Light::point(eye, f32::INFINITY)]);
        let forward = vec3(1.0, 0.0, 1.0);
        let outcome = look(&mut level, &index, eye, forward);
        assert_eq!(outcome.drawn, sorted(index.within(frustum(eye, forward))));
        assert!(outcome.windows < 30 * 30 * 30, "{}", outcome.windows);
        assert_eq!(outcome.lights[0].1.len(), 900);
    }
}

#[test]
fn a_lattice_of_slats_takes_bounded_work() {
    // Each wall would multiply the beams.
    let slats = |axis| {
        (0..20)
            .map(|i| f64::from(i) * 0.4)
            .map(|low| Door::rectangle(dvec2(low, 0.0), dvec2(low + 0.39, 3.0)))
            .filter(|_| axis == 0)
            .collect()
    };
    let mut building = Building::new(IVec3::new(12, 1, 1), slats);
    for walls in building.walls[..11].iter_mut().skip(1).step_by(2) {
        walls[0] = (0..20)
            .map(|i| f64::from(i) * 0.15)
            .map(|low| Door::rectangle(dvec2(0.0, low), dvec2(8.0, low + 0.149)))
            .collect();
    }
    let (mut level, portals) = building.level();
    let outcome = look(&mut level, &points(&[at(95.0, 4.1)]), at(1.0, 4.1), Vec3::X);
    assert_eq!(outcome.drawn, [0]);
    assert!(outcome.windows <= portals.len());
}

#[test]
fn two_windows_each_show_their_own_and_nothing_between() {
    let mut index = vec![Item::point(at(12.0, 7.2)), Item::point(at(12.0, 4.0))];
    index.push(Item::aabb(at(15.0, 0.0), at(15.5, 8.0)));
    let index = index.into_iter().enumerate().collect();
    let mut level = two_rooms(&[2.0, 6.0]);
    level.set_lights([Light::point(at(2.0, 4.0), 20.0)]);
    let outcome = look(&mut level, &index, at(2.0, 4.0), Vec3::X);
    assert_eq!(
        (outcome.drawn, outcome.lights),
        (vec![0, 2], vec![(0, vec![0, 2], vec![0, 2])])
    );
}

#[test]
fn an_eye_in_a_doorway_sees_both_sides() {
    let (mut level, index) = (two_rooms(&[4.0]), points(&[at(7.0, 7.5), at(9.0, 7.5)]));
    let edge = at(8.0, 4.5);
    for eye in [
        at(8.0, 4.0),
        edge,
        edge.with_y(2.0),
        at(8.0f32.next_down(), 4.0),
        at(7.95, 4.0),
        at(8.05, 4.0),
    ] {
        let outcome = look(&mut level, &index, eye, Vec3::Z);
        assert_eq!(
            (outcome.sectors, outcome.drawn),
            (vec![0, 1], vec![0, 1]),
            "{eye}"
        );
    }
}

#[test]
fn an_eye_starts_in_all_its_sectors_or_falls_back_to_the_frustum() {
    let mut level = two_rooms(&[]);
    level
        .move_sector(SectorId(1), [room([6.0, 0.0], [16.0, 8.0])])
        .unwrap();
    let index = points(&[at(5.5, 7.0), at(8.5, 7.0), at(12.0, 4.0)]);
    assert_eq!(
        look(&mut level, &index, at(7.0, 1.0), Vec3::Z).drawn,
        [0, 1]
    );
    assert_eq!(look(&mut level, &index, at(5.0, 1.0), Vec3::Z).drawn, [0]);

    level.set_lights([
        Light::point(at(13.0, 4.0), 2.0),
        Light::point(at(-9.0, 4.0), 2.0),
    ]);
    let outside = look(&mut level, &index, at(-1.0, 4.0), Vec3::X);
    assert_eq!(
        (outside.sectors, outside.drawn),
        (vec![0, 1], vec![0, 1, 2])
    );
    assert_eq!(outside.lights, [(0, vec![2], vec![2])]);

    let flat = directx::orthographic(-9.0, 9.0, -9.0, 9.0, 0.0, 50.0)
        * view::look_to_mat4(at(1.0, 4.0), Vec3::X, Vec3::Y);
    assert_eq!(
        look_with(&mut level, &index, at(1.0, 4.0), Frustum::new(flat)).drawn,
        [0, 1, 2]
    );
    let bad = look_with(&mut level, &index, Vec3::NAN, Frustum::new(flat));
    assert!(bad.drawn.is_empty() && bad.sectors.is_empty() && bad.lights.is_empty());
}

#[test]
fn an_entity_is_in_each_sector_that_it_touches_or_in_none() {
    let items = [
        Item::aabb(at(7.5, 3.9), at(8.5, 4.1)),
        Item::point(at(30.0, 4.0)),
        Item::point(at(-9.0, 4.0)),
    ];
    let (mut level, index) = (two_rooms(&[]), items.into_iter().enumerate().collect());
    assert_eq!(
        look(&mut level, &index, at(2.0, 4.0), Vec3::X).drawn,
        [0, 1]
    );
    assert_eq!(
        look(&mut level, &index, at(14.0, 4.0), Vec3::NEG_X).drawn,
        [0, 2]
    );

    level.set_lights([
        Light::point(at(31.0, 4.0), 2.0),
        Light::point(at(1.0, 4.0), 11.0),
    ]);
    let lights = look(&mut level, &index, at(2.0, 4.0), Vec3::X).lights;
    assert_eq!((&lights[0].1, &lights[1].1), (&vec![1], &vec![0, 2]));
}

#[test]
fn a_walking_entity_is_always_current() {
    let (mut world, mut index, mut level) = (World::new(), WorldIndex::new(), two_rooms(&[]));
    let (walker, mut visibility) = (world.spawn((Vec3::ZERO,)), Visibility::new());
    for (x, is_seen) in [
        (5.0, true),
        (9.0, false),
        (17.0, true),
        (15.0, false),
        (8.0, true),
    ] {
        *world.get::<&mut Vec3>(walker).unwrap() = at(x, 4.0);
        index.rebuild::<&Vec3>(&world, |&at| Item::point(at));
        level.scene(&index).look(
            at(2.0, 4.0),
            &frustum(at(2.0, 4.0), Vec3::X),
            &mut visibility,
        );
        assert_eq!(
            visibility.entities(&index).map(|hit| hit.entity()).next(),
            is_seen.then_some(walker)
        );
    }
}

/// Calls `read` with a result from before the index's last rebuild.
fn stale_result(read: impl FnOnce(&Visibility, &Octree<usize>)) {
    let (mut index, mut visibility) = (points(&[at(4.0, 4.0)]), Visibility::new());
    two_rooms(&[]).scene(&index).look(
        at(2.0, 4.0),
        &frustum(at(2.0, 4.0), Vec3::X),
        &mut visibility,
    );
    index.rebuild_from([(0, Item::point(at(5.0, 4.0)))]);
    read(&visibility, &index);
}

#[test]
#[should_panic(expected = "before a rebuild")]
fn a_result_cannot_be_read_after_a_rebuild() {
    stale_result(|visibility, index| _ = visibility.entities(index));
}

#[test]
#[should_panic(expected = "before a rebuild")]
fn a_result_cannot_be_asked_about_a_later_hit() {
    stale_result(|visibility, index| _ = index.iter().any(|hit| visibility.sees(hit)));
}

#[test]
fn a_carriage_takes_its_door_and_its_light_along() {
    let (mut level, index) = (two_rooms(&[4.0]), points(&[at(12.0, 4.0), at(12.0, 7.0)]));
    level.set_lights([Light::point(at(2.0, 4.0), 20.0)]);
    assert_eq!(
        look(&mut level, &index, at(2.0, 4.0), Vec3::X).lights[0].1,
        [0]
    );
    level
        .move_sector(SectorId(1), [room([8.0, 2.0], [16.0, 10.0])])
        .unwrap();
    level.move_portal(PortalId(0), doorway(8.0, 6.0)).unwrap();
    let moved = look(&mut level, &index, at(2.0, 4.0), Vec3::X);
    assert_eq!((&moved.drawn, &moved.lights[0].1), (&vec![1], &vec![1]));
}

#[test]
fn a_shadow_falls_through_a_door_from_a_hidden_room() {
    let mut level = two_rooms(&[4.0]);
    // In line with the door, off to its side, and behind the light.
    let index = points(&[at(10.0, 4.0), at(10.0, 7.0), at(14.0, 4.0)]);
    level.set_lights([
        Light::point(at(12.0, 4.0), 10.0),
        Light::point(at(12.0, 4.0), 3.0),
        Light::spot(at(12.0, 4.0), Vec3::X, 0.5, 10.0),
        Light::point(Vec3::NAN, 10.0),
    ]);
    let outcome = look(&mut level, &index, at(4.0, 3.0), Vec3::Z);
    assert_eq!((outcome.sectors, outcome.drawn), (vec![0], vec![]));
    assert_eq!(outcome.lights, [(0, vec![0, 1, 2], vec![0])]);

    level.set_open(PortalId(0), false).unwrap();
    assert_eq!(look(&mut level, &index, at(4.0, 3.0), Vec3::Z).lights, []);
}

#[test]
fn a_shadow_in_the_doorway_of_a_thick_wall_counts() {
    let mut level = two_rooms(&[4.0]);
    for (sector, x) in [(0, -0.5), (1, 8.5)] {
        level
            .move_sector(SectorId(sector), [room([x, 0.0], [x + 8.0, 8.0])])
            .unwrap();
    }
    // The light ends before it reaches the eye's room.
    level.set_lights([Light::point(at(11.0, 4.0), 3.4)]);
    let (eye, index) = (at(7.4, 3.0), points(&[at(10.0, 4.0), at(7.8, 4.0)]));
    let outcome = look(&mut level, &index, eye, Vec3::Z);
    assert_eq!(
        (outcome.drawn, outcome.lights),
        (vec![1], vec![(0, vec![0, 1], vec![0, 1])])
    );
}

/// Seen from the lamp, all the corners of the hole round to one point.
#[test]
fn a_lamp_shines_on_a_pinhole_in_a_wall() {
    let mut level = Level::new();
    let rooms = [
        room([-8.0, -4.0], [0.0, 4.0]),
        room([1e-30, -4.0], [8.0, 4.0]),
    ];
    let [a, b] = rooms.map(|room| level.add_sector([room]).unwrap());
    let hole = doorway(0.0, 0.0).map(|corner| corner * 1e-30);
    level.add_portal(a, b, hole).unwrap();
    let (eye, index) = (at(-4.0, 1.0), points(&[at(-2.0, 1.0)]));
    level.set_lights([Light::point(eye, 20.0)]);
    let (scene, (mut visibility, mut lighting)) = (level.scene(&index), Default::default());
    scene.look(eye, &frustum(eye, Vec3::X), &mut visibility);
    scene.illuminate(&visibility, &mut lighting);
    assert_eq!(lighting.lights().next().unwrap().lit(&index).len(), 1);
}
