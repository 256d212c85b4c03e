//! Random buildings, cameras and lights against the oracle.

use std::collections::HashSet;
use std::f64::consts::TAU;

use fastrand::Rng;
use hecs_spatial::glam::camera::rh::{proj::directx, view};
use hecs_spatial::glam::{DAffine3, DQuat, DVec2, DVec3, IVec3, Vec3, dvec2, vec3};
use hecs_spatial::portal::{Level, Light, Lighting, SectorId, Visibility};
use hecs_spatial::{Aabb, Frustum, Hit, Item, Octree, Region, SimdLevel, Sphere};
use rayon::prelude::*;
use scenes::building::*;

use super::cases::look_with;
use super::extremes::{self, direction, ids};
use crate::stress::{extreme, seeds};

fn whole_wall(axis: usize) -> Door {
    Door::rectangle(DVec2::ZERO, wall_axes(axis).map(|i| ROOM[i]).into())
}

fn doors(rng: &mut Rng, axis: usize) -> Vec<Door> {
    if rng.u8(..6) == 0 {
        return vec![whole_wall(axis)];
    }
    let size = DVec2::from(wall_axes(axis).map(|i| ROOM[i]));
    let count = rng.usize(..4);
    let mut door = || {
        let half = (dvec2(rng.f64(), rng.f64()) * 0.35 + 0.05) * size;
        let center = half + dvec2(rng.f64(), rng.f64()) * (size - half * 2.0);
        let (corners, turn) = (rng.usize(3..8), rng.f64());
        let outline = (0..corners)
            .map(|i| center + DVec2::from_angle(turn + i as f64 * TAU / corners as f64) * half);
        let outline = if rng.bool() {
            outline.collect()
        } else {
            Door::rectangle(center - half, center + half).outline
        };
        Door {
            outline,
            open: rng.u8(..5) > 0,
        }
    };
    (0..count).map(|_| door()).collect()
}

/// A building with entities and lights.
struct Case {
    building: Building,
    scale: f32,
    /// Whether each sector is exactly one convex room, so that culling can be exact for points.
    is_tight: bool,
    index: Octree<usize>,
    lamps: Vec<Lamp>,
}

impl Case {
    fn new(rng: &mut Rng, is_rough: bool) -> Self {
        let rooms = IVec3::new(rng.i32(1..5), rng.i32(1..3), rng.i32(2..5));
        // Crowded sectors merge their beams.
        let (rooms, density) = if rng.u8(..60) == 0 {
            (IVec3::new(2, 1, 2), 950)
        } else {
            (rooms, 10)
        };
        let mut building = Building::new(rooms, |axis| doors(rng, axis));
        let (turned, merged) = (rng.u8(..3) == 0, rng.u8(..4) == 0 && !is_rough);
        building.is_convex = rng.u8(..3) > 0 || (turned && is_rough);
        if is_rough {
            let mut up_to = |most: f64| f64::from(rng.u8(..3) > 0) * rng.f64() * most;
            (building.thickness, building.gap) = (up_to(0.8), up_to(0.3));
            building.offset = up_to(0.3);
            // Only portals tell how wide the gaps are.
            building.gap *= f64::from(
                building
                    .walls
                    .as_flattened()
                    .iter()
                    .any(|it| !it.is_empty()),
            );
        }
        // Some walls have so many windows that beams are merged.
        let glazed = rng.u8(..8) == 0 && !merged;
        for walls in building.walls.iter_mut().filter(|_| glazed) {
            for (axis, wall) in walls.iter_mut().enumerate() {
                wall.extend((0..4 * wall.len()).flat_map(|_| doors(rng, axis)));
            }
        }
        let is_exact = building.is_convex || !turned;
        if merged {
            // The first room and its neighbours become one sector, shaped like an L.
            let joined: Vec<_> = (0..3).filter(|&axis| rooms[axis] > 1).collect();
            for &axis in &joined {
                building.walls[0][axis] = vec![whole_wall(axis)];
            }
            let joined: Vec<_> = joined
                .iter()
                .map(|&axis| building.room(IVec3::AXES[axis]))
                .collect();
            let number = |room| {
                if joined.contains(&room) {
                    0
                } else {
                    room - joined.iter().filter(|&&i| i < room).count()
                }
            };
            building.sectors = (0..building.walls.len()).map(number).collect();
        }
        let scale: f32 = rng.choice([1.0, 1.0, 1.0, 1e-3, 1e3, 1e-9, 1e12]).unwrap();
        let shift = direction(rng) * scale * rng.choice([0.0, 0.0, 50.0, 1000.0]).unwrap();
        let turn = DQuat::from_scaled_axis(direction(rng).as_dvec3() * f64::from(turned));
        building.to_world = DAffine3::from_scale_rotation_translation(
            DVec3::splat(scale.into()),
            turn,
            shift.as_dvec3(),
        );

        let is_round = building.walls.len().is_multiple_of(3);
        let mut item = |_| {
            let (at, size) = (
                building.anywhere(rng),
                rng.choice([0.0, 0.0, 0.5, 2.0]).unwrap(),
            );
            // A few lie outside the building.
            let at = at + direction(rng) * scale * if rng.u8(..30) == 0 { 10.0 } else { 0.0 };
            let item = Item::aabb(at, at + direction(rng) * size * scale);
            // Round items are seen by their bounds.
            if is_round && size < 1.0 {
                item.rounded(0.2 * scale)
            } else {
                item
            }
        };
        let index = (0..building.walls.len() * density)
            .map(&mut item)
            .enumerate()
            .collect();
        let mut case = Self {
            building,
            scale,
            is_tight: is_exact && !(merged || is_rough || glazed || density > 10),
            index,
            lamps: Vec::new(),
        };
        case.lamps = (0..4).map(|_| case.lamp(rng)).collect();
        case
    }

    /// Anywhere, or close to a portal, where most can go wrong.
    fn spot(&self, rng: &mut Rng) -> Vec3 {
        let (room, axis) = (rng.usize(..self.building.walls.len()), rng.usize(..3));
        if self.is_tight || self.building.walls[room][axis].is_empty() || rng.bool() {
            return self.building.anywhere(rng);
        }
        let corners = self.building.portal_corners([room, axis, 0]);
        let inside = corners.reduce(|a, b| a.lerp(b, rng.f32())).unwrap();
        inside + direction(rng) * rng.f32() * self.scale
    }

    fn lamp(&self, rng: &mut Rng) -> Lamp {
        let cone = rng.bool().then(|| (direction(rng), rng.f32() * 3.0));
        let radius = if rng.u8(..8) == 0 {
            f32::INFINITY
        } else {
            rng.f32() * 25.0 * self.scale
        };
        Lamp {
            at: self.spot(rng),
            radius,
            cone,
        }
    }

    fn camera(&self, rng: &mut Rng) -> Camera {
        let (eye, angle, near) = (self.spot(rng), 0.3 + rng.f32() * 2.0, 0.1 * self.scale);
        let projection = match rng.u8(..3) {
            0 => directx::perspective(angle, 1.5, near, (2.0 + rng.f32() * 40.0) * self.scale),
            1 => directx::perspective_infinite(angle, 1.5, near),
            _ => directx::perspective_infinite_reverse(angle, 1.5, near),
        };
        Camera {
            eye,
            matrix: projection * view::look_to_mat4(eye, direction(rng), direction(rng)),
        }
    }
}

/// Checks one camera, and adds to the tally of seen entities, lit pairs and hidden casters.
fn check(
    case: &Case,
    level: &mut Level,
    rng: &mut Rng,
    (visibility, lighting): &mut (Visibility, Lighting),
    tally: &mut [usize; 3],
) {
    let (index, camera) = (&case.index, case.camera(rng));
    let (strict, lenient) = (case.building.oracle(2e-3), case.building.oracle(-2e-2));
    let scene = level.scene(index);
    scene.look(camera.eye, &camera.frustum(), visibility);
    scene.illuminate(visibility, lighting);

    let lit = lighting.lights().flat_map(|light| light.lit(index));
    assert!((visibility.entities(index).chain(lit)).all(|hit| index.get(hit.id()) == Some(hit)));

    let drawn = ids(visibility.entities(index));
    let air = strict.seen_points(&camera, rng, 60);
    for &at in &air {
        // From outside the sectors, one whose gap alone is in the frustum is not listed.
        let sector = SectorId(case.building.sectors[strict.room_at(at).unwrap()]);
        let is_in_gap = || [at.as_vec3(), camera.eye].map(|at| level.sector_at(at)) == [None; 2];
        assert!(
            visibility.sees_sector(sector) || is_in_gap(),
            "{at} is seen"
        );
    }
    for hit in index.iter() {
        let seen = samples(hit.bounds(), 3).any(|at| strict.sees(&camera, at));
        assert!(!seen || drawn.contains(&hit.id()), "{hit:?} is seen");
        assert_eq!(visibility.sees(hit), drawn.contains(&hit.id()));
        assert!(!visibility.sees(hit) || camera.frustum().intersects(&hit.bounds()));
        tally[0] += usize::from(seen);
    }

    for (number, lamp) in case.lamps.iter().enumerate() {
        let Some(light) = lighting.lights().find(|light| light.index() == number) else {
            let entities = index.iter().flat_map(|hit| samples(hit.bounds(), 2));
            let mut points = air
                .iter()
                .copied()
                .chain(entities.filter(|&at| strict.sees(&camera, at)));
            assert!(
                !points.any(|at| strict.lights(lamp, at)),
                "{lamp:?} shines in view"
            );
            continue;
        };
        let (lit, casters) = (ids(light.lit(index)), ids(light.casters(index)));
        assert!(casters.is_subset(&lit) && (&lit & &drawn).is_subset(&casters));
        for hit in index.iter() {
            let mut points = samples(hit.bounds(), 3)
                .filter(|&at| strict.lights(lamp, at))
                .peekable();
            let is_lit = points.peek().is_some();
            assert!(
                !is_lit || lit.contains(&hit.id()),
                "{lamp:?} lights {hit:?}"
            );
            tally[1] += usize::from(is_lit);
            if !drawn.contains(&hit.id())
                && points.any(|at| strict.sees_shadow(&camera, lamp, at, 12))
            {
                assert!(
                    casters.contains(&hit.id()),
                    "{lamp:?} casts a shadow of {hit:?}"
                );
                tally[2] += 1;
            }
            if lit.contains(&hit.id()) {
                assert!(Sphere::new(lamp.at, lamp.radius).intersects(&hit.bounds()));
                let (from, at) = (lamp.at.as_dvec3(), hit.position().as_dvec3());
                let is_clear_case = hit.bounds().min == hit.bounds().max
                    && lenient.room_at(from).and(lenient.room_at(at)).is_some();
                // Rounding lets a grazing ray miss a hole by more, so those are judged by a nearby ray.
                let nearby = Aabb::new(
                    hit.position() - 0.02 * case.scale,
                    hit.position() + 0.02 * case.scale,
                );
                assert!(
                    !(case.is_tight && is_clear_case)
                        || samples(nearby, 3).any(|at| lenient.lights(lamp, at)),
                    "{lamp:?} lights {hit:?} through a wall"
                );
            }
        }
    }
}

#[test]
fn nothing_seen_lit_or_shadowing_is_culled() {
    check_buildings(false);
}

#[test]
fn nothing_is_culled_with_thick_walls_gaps_and_misplaced_portals() {
    check_buildings(true);
}

/// Removes a few entities, and puts a few in the places of others.
fn change(index: &mut Octree<usize>, rng: &mut Rng) {
    let item = |hit: Hit<usize>| (hit.id(), Item::aabb(hit.bounds().min, hit.bounds().max));
    let before = Vec::from_iter(index.iter().map(item));
    if before.is_empty() {
        return;
    }
    let mut any = || before[rng.usize(..before.len())];
    for _ in 0..before.len() / 50 {
        index.remove(any().0);
        index.insert(any().0, any().1);
    }
    index.update_from(
        [(any().0, any().1)]
            .into_iter()
            .filter(|_| before.len() % 2 == 0),
    );
}

fn check_buildings(is_rough: bool) {
    const CAMERAS: usize = 10;
    let (mut results, mut tally) = (Default::default(), [0; 3]);
    for seed in seeds(2500).step_by(CAMERAS) {
        let rng = &mut Rng::with_seed(seed);
        println!("seed {seed}");
        let mut case = Case::new(rng, is_rough);
        let (mut level, portals) = case.building.level();
        for _ in 0..CAMERAS {
            // A door swings and a light moves, while the other lights may keep their paths.
            if let Some(&(portal, [room, axis, i])) = rng.choice(&portals) {
                let door = &mut case.building.walls[room][axis][i];
                door.open ^= true;
                level.set_open(portal, door.open).unwrap();
            }
            case.lamps[0] = case.lamp(rng);
            level.set_lights(case.lamps.iter().map(Lamp::light));
            check(&case, &mut level, rng, &mut results, &mut tally);
            if seed % 20 == 0 {
                change(&mut case.index, rng);
            }
        }
    }
    println!("seen, lit and shadowing from hiding: {tally:?}");
    assert!(tally.iter().all(|&count| count > 1000), "{tally:?}");
}

#[test]
fn a_level_that_was_moved_into_place_gives_what_a_new_one_does() {
    for seed in seeds(60) {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let is_rough = rng.bool();
        let mut case = Case::new(rng, is_rough);
        let (mut level, portals) = case.building.level();
        let (mut fresh, camera) = (level.clone(), case.camera(rng));
        let outcome = |level: &mut Level, lamps: &[Lamp]| {
            level.set_lights(lamps.iter().map(Lamp::light));
            look_with(level, &case.index, camera.eye, camera.frustum())
        };
        // Sectors of one room, and their portals, take turns to go away and come back.
        let rooms = &case.building.sectors;
        let is_alone = |&room: &usize| rooms.iter().filter(|&&it| it == rooms[room]).count() == 1;
        let rooms: Vec<_> = (0..rooms.len()).filter(is_alone).collect();
        for room in rng.choose_multiple(rooms, 4) {
            for shift in [Vec3::Y * 50.0 * case.scale, Vec3::ZERO] {
                let sector = SectorId(case.building.sectors[room]);
                let corners = case.building.room_corners(room).map(|at| at + shift);
                match case.building.is_convex {
                    true => level.move_convex_sector(sector, corners).unwrap(),
                    false => level.move_sector(sector, [bounds(corners)]).unwrap(),
                }
                for &(portal, door) in portals.iter().filter(|it| it.1[0] == room) {
                    let corners = case.building.portal_corners(door).map(|at| at + shift);
                    level.move_portal(portal, corners).unwrap();
                }
                case.lamps.truncate(rng.usize(2..5));
                case.lamps.push(case.lamp(rng));
                outcome(&mut level, &case.lamps);
            }
        }
        assert_eq!(
            outcome(&mut level, &case.lamps),
            outcome(&mut fresh, &case.lamps)
        );
    }
}

#[test]
fn a_selection_gives_its_part_of_what_the_whole_index_does() {
    for seed in seeds(100) {
        let rng = &mut Rng::with_seed(seed);
        let case = Case::new(rng, seed % 2 == 0);
        let on_layers = |hit: Hit<usize>| {
            let item = Item::aabb(hit.bounds().min, hit.bounds().max);
            (hit.id(), item.layers(1 << (hit.id() % 3)))
        };
        let index: Octree<usize> = case.index.iter().map(on_layers).collect();
        let (mut level, camera) = (case.building.level().0, case.camera(rng));
        level.set_lights(case.lamps.iter().map(Lamp::light));
        let whole = look_with(&mut level, &index, camera.eye, camera.frustum());

        let (mut visibility, mut lighting) = (Visibility::new(), Lighting::new());
        let scene = level.scene(index.layers(0b011).filter(|hit| hit.id() % 2 == 0));
        scene.look(camera.eye, &camera.frustum(), &mut visibility);
        scene.illuminate(&visibility, &mut lighting);
        let part = |ids: &[usize]| -> HashSet<_> {
            (ids.iter().copied().filter(|id| id % 3 < 2 && id % 2 == 0)).collect()
        };
        assert_eq!(ids(visibility.entities(&index)), part(&whole.drawn));
        assert_eq!(lighting.lights().count(), whole.lights.len());
        for (light, (_, lit, _)) in lighting.lights().zip(&whole.lights) {
            assert_eq!(ids(light.lit(&index)), part(lit));
            let casters = ids(light.casters(&index));
            assert!(casters.is_subset(&part(lit)));
            assert!(casters.is_superset(&(&part(lit) & &part(&whole.drawn))));
        }
    }
}

#[test]
fn results_are_the_same_on_any_threads_and_vectors() {
    let rng = &mut Rng::with_seed(1);
    let building = Building::plain(5);
    let mut index: Octree<usize> = (0..10_000)
        .map(|_| Item::point(building.anywhere(rng)))
        .enumerate()
        .collect();
    let lights: Vec<_> = (0..600)
        .map(|_| Light::point(building.anywhere(rng), 12.0))
        .collect();
    let eyes: Vec<_> = (0..4).map(|_| building.anywhere(rng)).collect();
    let mut outcomes = Vec::new();
    for (simd, threads) in SimdLevel::available()
        .into_iter()
        .chain([SimdLevel::detect()])
        .zip([1, 8, 2].into_iter().cycle())
    {
        index.set_simd_level(simd);
        let (mut level, _) = building.level();
        level.set_lights(lights.iter().copied());
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        outcomes.push(pool.install(|| {
            let scene = level.scene(&index);
            let outcome = |&eye: &Vec3| {
                let (mut visibility, mut lighting) = (Visibility::new(), Lighting::new());
                let matrix = directx::perspective(1.5, 1.5, 0.1, 99.0)
                    * view::look_at_mat4(eye, vec3(20.0, 1.0, 20.0), Vec3::Y);
                scene.look(eye, &Frustum::new(matrix), &mut visibility);
                scene.illuminate(&visibility, &mut lighting);
                let lights = lighting.lights().flat_map(|light| {
                    light
                        .lit(&index)
                        .chain(light.casters(&index))
                        .map(move |hit| (light.index(), hit.id()))
                });
                (
                    visibility
                        .entities(&index)
                        .map(|hit| hit.id())
                        .collect::<Vec<_>>(),
                    lights.collect::<Vec<_>>(),
                    lighting.lights().count(),
                )
            };
            eyes.par_iter().map(outcome).collect::<Vec<_>>()
        }));
    }
    assert!(outcomes[0].iter().any(|outcome| outcome.2 > 64));
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
}

#[test]
fn extreme_floats_cause_no_panic_and_hide_nothing_in_the_eyes_sector() {
    let mut results = Default::default();
    for seed in seeds(3000) {
        println!("seed {seed}");
        extremes::check(&mut Rng::with_seed(seed), extreme, &mut results);
    }
}
