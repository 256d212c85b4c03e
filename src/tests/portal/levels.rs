//! Bad levels.

use hecs_spatial::Aabb;
use hecs_spatial::glam::{Vec2, Vec3, vec3};
use hecs_spatial::portal::{Level, LevelError, PortalId, SectorId};

#[test]
fn errors_name_the_part_and_change_nothing() {
    let mut level = Level::new();
    let room = Aabb::new(Vec3::ZERO, Vec3::ONE);
    let [a, b] = [(); 2].map(|()| level.add_sector([room]).unwrap());
    let door = vec![Vec3::ZERO, Vec3::X, vec3(1.0, 1.0, 0.0), Vec3::Y];
    let (first, next, unknown) = (
        level.add_portal(a, b, door.clone()).unwrap(),
        PortalId(1),
        SectorId(2),
    );

    assert_eq!(level.add_sector([]), Err(LevelError::EmptySector(unknown)));
    assert_eq!(
        level.add_sector([room, Aabb::new(Vec3::NAN, Vec3::ONE)]),
        Err(LevelError::BadBox(unknown, 1))
    );
    for (corners, error) in [
        (vec![], LevelError::DegenerateSector(unknown)),
        (vec![Vec3::ONE; 4], LevelError::DegenerateSector(unknown)),
        (
            vec![Vec3::ZERO, Vec3::ONE, -Vec3::ONE],
            LevelError::DegenerateSector(unknown),
        ),
        (vec![Vec3::X, Vec3::NAN], LevelError::BadCorner(unknown, 1)),
        (vec![Vec3::INFINITY], LevelError::BadCorner(unknown, 0)),
    ] {
        assert_eq!(level.add_convex_sector(corners), Err(error));
        assert!(error.to_string().contains("sector 2 "));
    }
    assert_eq!(
        level.move_sector(unknown, [room]),
        Err(LevelError::UnknownSector(unknown))
    );
    assert_eq!(
        level.set_open(next, true),
        Err(LevelError::UnknownPortal(next))
    );
    assert_eq!(
        level.move_portal(next, door.clone()),
        Err(LevelError::UnknownPortal(next))
    );
    assert_eq!(
        level.add_portal(a, a, door.clone()),
        Err(LevelError::LeadsToItself(next, a))
    );
    let error = level.add_portal(a, unknown, door.clone()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "portal 1 leads to sector 2, which does not exist"
    );

    let with = |corner| vec![door[0], door[1], corner, door[3]];
    let round = (0..65).map(|i| Vec2::from_angle(i as f32 * 0.09).extend(0.0));
    let bad: [(_, fn(_) -> _); 7] = [
        (Vec::new(), LevelError::Degenerate),
        (
            vec![Vec3::ZERO, Vec3::X, Vec3::X * 2.0],
            LevelError::Degenerate,
        ),
        (with(Vec3::NAN), LevelError::NotFinite),
        (with(Vec3::INFINITY), LevelError::NotFinite),
        (with(Vec3::ONE), LevelError::NotFlat),
        (with(vec3(0.2, 0.2, 0.0)), LevelError::NotConvex),
        (round.collect(), LevelError::TooManyCorners),
    ];
    for (corners, error) in bad {
        assert_eq!(level.add_portal(a, b, corners.clone()), Err(error(next)));
        assert_eq!(level.move_portal(first, corners), Err(error(first)));
        assert!(error(next).to_string().starts_with("portal 1 "));
    }
    assert!(level.is_open(first) && !level.is_open(next));
    assert_eq!(level.add_portal(a, b, door), Ok(next));
    assert_eq!(level.add_sector([room]), Ok(unknown));
}
