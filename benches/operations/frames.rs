//! Rebuilds and whole frames. Every entity moves, untimed, before each one.

use std::time::Duration;

use hecs_spatial::glam::{Vec3, Vec3A};
use hecs_spatial::hecs::{Entity, EntityBuilder, World};
use hecs_spatial::{Item, SimdLevel, WorldIndex};
use scenes::{Position, Steering, Velocity};

use crate::crowd::{AWKWARD, COUNT, Crowd, NEIGHBORS, SIZES};
use crate::suite::Suite;
use crate::timing::{pool, time};

pub fn all(suite: &mut Suite) {
    for count in SIZES {
        basics(suite, &format!("{count} entities"), &|| Crowd::of(count));
    }
    for level in SimdLevel::available() {
        basics(suite, &level.to_string(), &|| Crowd::at_level(level));
    }
    basics(suite, "1000 archetypes", &many_archetypes);
    for scene in AWKWARD {
        let crowd = || Crowd::new(scene, COUNT, NEIGHBORS);
        suite.changing(format!("rebuild/{scene}"), crowd, moved(Crowd::rebuild));
    }
    rebuilds(suite);
    payload(suite, |_| ());
    payload(suite, |velocity| velocity);
    payload(suite, |velocity| [velocity.x; 16]);
    respawning(suite, "rebuild", Crowd::rebuild);
    respawning(suite, "frame", Crowd::whole_frame);
    pools(suite);
    crossover(suite);
}

fn moved<R>(mut work: impl FnMut(&mut Crowd) -> R) -> impl FnMut(&mut Crowd) -> Duration {
    move |crowd| {
        crowd.step();
        time(|| work(crowd))
    }
}

fn basics(suite: &mut Suite, name: &str, build: &dyn Fn() -> Crowd) {
    suite.changing(format!("rebuild/{name}"), build, moved(Crowd::rebuild));
    suite.changing(format!("frame/{name}"), build, moved(Crowd::whole_frame));
}

fn rebuilds(suite: &mut Suite) {
    suite.changing(
        "rebuild/with layers",
        Crowd::usual,
        moved(Crowd::rebuild_with_layers),
    );
    let from_iterator = |crowd: &mut Crowd| {
        let rows = crowd
            .world
            .query_mut::<(Entity, &Position, &Velocity)>()
            .into_iter();
        (crowd.index)
            .rebuild_from(rows.map(|(entity, at, v)| (entity, Item::point(at.0).data(v.0))));
    };
    suite.changing(
        "rebuild/from an iterator",
        Crowd::usual,
        moved(from_iterator),
    );
    suite.changing("rebuild/cold", Crowd::usual, |crowd| {
        crowd.index = WorldIndex::new();
        time(|| crowd.rebuild())
    });
    suite.changing("rebuild/clone instead", Crowd::usual, |crowd| {
        time(|| crowd.index.clone())
    });
    suite.changing("get/first after a rebuild", Crowd::usual, |crowd| {
        crowd.rebuild();
        time(|| crowd.index.get(Entity::DANGLING).is_some())
    });
}

/// A rebuild, then a pass that reads every neighbour's data.
fn payload<T: Copy + Send + Sync>(suite: &mut Suite, data: impl Fn(Vec3) -> T + Sync) {
    let mut index = WorldIndex::new();
    let rebuild = |index: &mut WorldIndex<T>, world: &World| {
        index.rebuild::<(&Position, &Velocity)>(world, |(at, v)| Item::point(at.0).data(data(v.0)));
    };
    let name = |group| format!("{group}/data of {} bytes", size_of::<T>());
    suite.changing(
        name("rebuild"),
        Crowd::usual,
        moved(|crowd| rebuild(&mut index, &crowd.world)),
    );
    suite.changing(name("neighbors"), Crowd::usual, |crowd| {
        rebuild(&mut index, &crowd.world);
        time(|| {
            index.neighbors(crowd.radius).for_each(|_, others| {
                others.for_each(|other| _ = std::hint::black_box(*other.data()));
            });
        })
    });
}

fn many_archetypes() -> Crowd {
    struct Tag<const BIT: u32>;
    fn tag<const BIT: u32>(builder: &mut EntityBuilder, kind: usize) {
        if kind >> BIT & 1 == 1 {
            builder.add(Tag::<BIT>);
        }
    }
    let tags = [
        tag::<0>, tag::<1>, tag::<2>, tag::<3>, tag::<4>, tag::<5>, tag::<6>, tag::<7>, tag::<8>,
        tag::<9>,
    ];
    let (mut crowd, mut builder) = (Crowd::usual(), EntityBuilder::new());
    let rng = &mut fastrand::Rng::with_seed(13);
    crowd.world = World::new();
    for (number, &home) in crowd.homes.iter().enumerate() {
        builder.add_bundle((Position(home), scenes::velocity(rng), Steering(Vec3::ZERO)));
        tags.iter().for_each(|tag| tag(&mut builder, number % 1000));
        crowd.world.spawn(builder.build());
    }
    crowd
}

/// One entity in twenty is replaced each frame, by one that lives at another's home.
fn respawning(suite: &mut Suite, group: &str, work: fn(&mut Crowd)) {
    let (rng, mut round) = (&mut fastrand::Rng::with_seed(14), moved(work));
    suite.changing(format!("{group}/5% respawned"), Crowd::usual, |crowd| {
        let mut entities: Vec<_> = crowd.world.query_mut::<Entity>().into_iter().collect();
        let mut vacant: Vec<_> = (0..COUNT / 20)
            .map(|_| {
                // hecs fills the hole with its last row, and so must the lists beside it.
                let row = rng.usize(..entities.len());
                crowd
                    .world
                    .despawn(entities.swap_remove(row))
                    .expect("it is alive");
                crowd.homes.swap_remove(row)
            })
            .collect();
        rng.shuffle(&mut vacant);
        for home in vacant {
            crowd.homes.push(home);
            crowd
                .world
                .spawn((Position(home), scenes::velocity(rng), Steering(Vec3::ZERO)));
        }
        round(crowd)
    });
}

fn pools(suite: &mut Suite) {
    let works: [(_, fn(&mut Crowd)); 2] =
        [("rebuild", Crowd::rebuild), ("frame", Crowd::whole_frame)];
    for (group, work) in works {
        for count in [10_000, COUNT, 1_000_000] {
            for threads in [1, 2] {
                suite.changing(
                    format!("{group}/{count} inside a pool of {threads}"),
                    || (Crowd::of(count), pool(threads)),
                    |(crowd, pool)| pool.install(|| moved(work)(crowd)),
                );
            }
        }
    }
}

/// What a user would write with no index: each pair once, over a copy of the components.
#[derive(Default)]
struct DoubleLoop {
    rows: Vec<(Vec3A, Vec3A)>,
    sums: Vec<Vec3A>,
}

impl DoubleLoop {
    fn run(&mut self, crowd: &mut Crowd) -> &[Vec3A] {
        let rows = crowd
            .world
            .query_mut::<(&Position, &Velocity)>()
            .into_iter();
        self.rows.clear();
        self.rows
            .extend(rows.map(|(at, v)| (at.0.into(), v.0.into())));
        self.sums.clear();
        let limit = crowd.radius * crowd.radius;
        for &(here, velocity) in &self.rows {
            let mut mine = Vec3A::ZERO;
            for (&(there, other), theirs) in self.rows.iter().zip(&mut self.sums) {
                if here.distance_squared(there) <= limit {
                    mine += other;
                    *theirs += velocity;
                }
            }
            self.sums.push(mine);
        }
        &self.sums
    }
}

/// A rebuild and all neighbours, against the double loop.
fn crossover(suite: &mut Suite) {
    for count in [10, 20, 30, 50, 70, 100, 200, 1000] {
        let build = || {
            let mut crowd = Crowd::new("uniform", count, NEIGHBORS.min(count / 4));
            let expected = DoubleLoop::default().run(&mut crowd).to_vec();
            for (entity, &sum) in crowd.sums().iter() {
                assert_eq!(Vec3A::from(sum), expected[entity.id() as usize]);
            }
            crowd
        };
        let indexed = |crowd: &mut Crowd| {
            crowd.rebuild();
            crowd.sums()
        };
        suite.changing(format!("crossover/{count}, index"), build, moved(indexed));
        let mut plain = DoubleLoop::default();
        let looped = |crowd: &mut Crowd| std::hint::black_box(plain.run(crowd)).len();
        suite.changing(
            format!("crossover/{count}, double loop"),
            build,
            moved(looped),
        );
    }
}
