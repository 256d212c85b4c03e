//! Seeded walkers, none of which may sink in, pass through, stick, snag or tremble.

use fastrand::Rng;
use hecs_spatial::glam::{DVec3, Quat, Vec3, Vec3Swizzles, ivec3, vec3};
use rayon::prelude::*;
use scenes::polygons::{cuboid, point, rotation, transformed};

use super::HALF;
use super::judge::{Judge, rounding};
use super::levels::{KINDS, Level, Plan, lattice, sheet, yaw};
use crate::stress::seeds;

/// Steps in each level.
const STEPS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mover {
    Slide,
    /// The loop of sweeps from the guide to 0.1.0.
    Sweeps,
}

struct Walker<'a> {
    level: &'a Level,
    judge: &'a Judge,
    mover: Mover,
    rng: Rng,
    at: Vec3,
    /// What it touched in the last step.
    normals: Vec<Vec3>,
    touches: usize,
    /// The most leeway that any step has had.
    most_leeway: f64,
}

impl Walker<'_> {
    /// Keeps up one step for a while, as a player holds a key. Returns whether it touched anything.
    fn stride(&mut self, frames: usize) -> Result<bool, String> {
        let rng = &mut self.rng;
        let speed = rng.choice([0.02, 0.05, 0.1, 0.3]).unwrap();
        let heading = match rng.u8(..4) {
            0 => rng
                .choice([Vec3::X, Vec3::Z, -Vec3::X, vec3(1.0, 0.0, -1.0)])
                .unwrap(),
            _ => yaw(rng) * Vec3::X,
        };
        let gravity = Vec3::NEG_Y * rng.choice([0.003, 0.05, 0.05, 0.25]).unwrap();
        let step = match rng.u8(..12) {
            0 => Vec3::ZERO,
            1 | 2 => gravity,
            3 => point(rng) * speed,
            4 => heading * speed,
            _ => heading * speed + gravity,
        };
        let (mut trail, before) = (vec![self.at], self.touches);
        for _ in 0..frames {
            let from = self.at;
            self.step(step).map_err(|fault| {
                format!(
                    "{fault}: {from:?} by {step:?} to {:?}, {:?}",
                    self.at, self.normals
                )
            })?;
            let trembles = self.at != from && (step == Vec3::ZERO || trail.contains(&self.at));
            if trembles && self.mover == Mover::Slide {
                return Err(format!(
                    "trembles: {from:?} by {step:?} to {:?}, {:?}",
                    self.at, self.normals
                ));
            }
            trail.push(self.at);
        }
        Ok(self.touches > before || step.y >= 0.0)
    }

    fn step(&mut self, step: Vec3) -> Result<(), &'static str> {
        let (from, error) = (self.at, rounding(self.at));
        let (to, normals) = match self.mover {
            Mover::Slide => {
                let moved = self.level.slide(from, HALF, step);
                (moved.position, moved.normals().to_vec())
            }
            Mover::Sweeps => self.level.sweep_along(from, HALF, step),
        };
        let earlier = std::mem::replace(&mut self.normals, normals);
        self.at = to;
        self.touches += usize::from(!self.normals.is_empty());

        let (from, step, half) = (from.as_dvec3(), step.as_dvec3(), HALF.as_dvec3());
        let moved = to.as_dvec3() - from;
        let is_loop = self.mover == Mover::Sweeps;
        let (depth, slack) = match is_loop {
            true => (error * 13.0 + half / 32.0, (error * 6.0 + 3e-4).length()),
            false => (error * 2.0 + 1e-4, (error * 2.0 + 1e-4).length()),
        };
        // No step is as long as the body, so one that is clear at both ends has passed nothing.
        if self.judge.overlaps(to.as_dvec3(), half - depth) {
            return Err("sinks in");
        }
        // In a sharp crease, a little rounding across is a long way along.
        let recent = || self.normals.iter().chain(&earlier);
        let openings = recent().flat_map(|a| recent().map(move |b| (a + b).length()));
        let leeway = slack * 2.0 / f64::from(openings.fold(2.0, f32::min));
        self.most_leeway = self.most_leeway.max(leeway.min(0.3));
        if moved.length() > step.length() + self.most_leeway * 1.5 {
            return Err("leaps");
        }
        // With steps of a few ulps, the loop may stop where going on would sink it. And from its
        // second hit on, it does not claim to take the best way.
        let turns = self.normals.iter().filter(|&&it| it != Vec3::Y).count();
        if is_loop && (error.max_element() > 0.01 || turns > 1) {
            return Ok(());
        }

        let is_clear = |from, step| self.judge.is_clear(from, step, half - error * 0.5 - 1e-6);
        let gains = |other: DVec3| (other - moved).dot(step) > leeway * step.length();
        if gains(step) && is_clear(from, step) {
            return Err("is stopped by nothing");
        }
        // Rounding may have left it just off what it touches, and so able to slip past an edge.
        let mut snug = from;
        let normals = || self.normals.iter().map(|it| it.as_dvec3());
        for inwards in normals().map(|normal| normal * -slack / 8.0) {
            let blocked = (0..8).find(|&i| !is_clear(snug, inwards * f64::from(i + 1)));
            snug += inwards * f64::from(blocked.unwrap_or(0));
        }
        // To glide along a surface that it is on already is the best that it can do.
        let was_owed = |normal: DVec3| {
            let glide = step.reject_from(normal);
            let is_on = |share: f64| !is_clear(snug + glide * share, normal * -slack);
            let is_open = || is_clear(from, glide) && is_clear(snug, glide);
            gains(glide * 0.98) && is_open() && is_on(0.0) && is_on(0.5)
        };
        if normals().any(was_owed) {
            return Err("snags");
        }
        // At a stop, every way forwards must be shut.
        if moved == DVec3::ZERO && step.length() > 8.0 * leeway && earlier != self.normals {
            let ways = (0..12).map(|_| point(&mut self.rng).normalize().as_dvec3());
            let mut ways = ways.chain(DVec3::AXES).flat_map(|way| [way, -way]);
            if ways.any(|way| way.dot(step.normalize()) > 0.3 && is_clear(snug, way * 0.3)) {
                return Err("sticks");
            }
        }
        Ok(())
    }

    /// Finds a free place near a start.
    fn spawn(&mut self, plan: &Plan) {
        let start = *self.rng.choice(&plan.starts).unwrap();
        let places = (0..40).map(|i| start + point(&mut self.rng) * (0.5 + i as f32 * 0.1));
        let half = HALF.as_dvec3();
        let mut places = [start].into_iter().chain(places);
        let free = places.find(|&at| {
            !self
                .judge
                .overlaps(at.as_dvec3(), half - rounding(at) * 1.5 - 1e-6)
        });
        self.at = self
            .level
            .slide(free.unwrap_or(start), HALF, Vec3::ZERO)
            .position;
        self.normals.clear();
    }
}

/// Walks in a level, moved by 0, 1e3 or 1e5. Returns how many steps touched it.
fn walk(plan: Plan, mover: Mover, mut rng: Rng) -> Result<usize, String> {
    let far = rng.choice([0.0, 1e3, 1e5]).unwrap();
    let ways = [Vec3::ONE, vec3(1.0, 0.0, -1.0), Vec3::NEG_X];
    let plan = plan.moved(rng.choice(ways).unwrap() * far);
    let (level, judge) = (&plan.build(), &Judge::new(&plan));
    let mut walker = Walker {
        level,
        judge,
        mover,
        rng,
        at: Vec3::ZERO,
        normals: Vec::new(),
        touches: 0,
        most_leeway: 0.0,
    };
    let (mut left, mut airborne) = (STEPS * plan.starts.len().div_ceil(20), usize::MAX);
    while left > 0 {
        if airborne > 60 {
            walker.spawn(&plan);
            airborne = 0;
        }
        let frames = walker.rng.usize(1..80).min(left);
        airborne = if walker.stride(frames)? {
            0
        } else {
            airborne + frames
        };
        left -= frames;
    }
    Ok(walker.touches)
}

fn check(name: &str, mover: Mover, cases: u64, plan: impl Fn(&mut Rng) -> Plan + Sync) {
    let seeds: Vec<_> = seeds(cases).collect();
    let walks = seeds.par_iter().map(|&seed| {
        let mut rng = Rng::with_seed(seed);
        let plan = plan(&mut rng);
        let steps = STEPS * plan.starts.len().div_ceil(20);
        let touches = walk(plan, mover, rng).map_err(|fault| format!("seed {seed} {fault}"))?;
        Ok([steps, touches])
    });
    let walks: Vec<Result<_, String>> = walks.collect();
    let faults: Vec<_> = walks.iter().filter_map(|it| it.as_ref().err()).collect();
    let [steps, touches] = [0, 1].map(|i| walks.iter().flatten().map(|it| it[i]).sum::<usize>());
    println!(
        "{mover:?} in {name}: {steps} steps, {touches} in contact, {} faults",
        faults.len()
    );
    assert!(faults.is_empty(), "{name}: {faults:#?}");
    assert!(touches * 5 > steps, "{name}");
}

#[test]
fn walkers_slide_through_every_kind_of_level() {
    for (name, kind) in KINDS {
        check(name, Mover::Slide, 12, kind);
    }
}

#[test]
fn walkers_that_loop_over_sweeps_keep_going() {
    // Such a loop serves one kind of level at a time.
    for (name, kind) in KINDS.into_iter().filter(|kind| kind.0 != "mixed") {
        check(name, Mover::Sweeps, 6, kind);
    }
}

#[test]
#[ignore = "needs MESHES, the path of a folder of OBJ files"]
fn walkers_cross_real_meshes() {
    for file in std::fs::read_dir(std::env::var("MESHES").unwrap()).unwrap() {
        let path = file.unwrap().path();
        let mesh = scenes::obj::read_triangles(&path).unwrap();
        // A small model is made large enough to walk in.
        let size = mesh
            .iter()
            .flatten()
            .fold(0.0, |size, at| at.distance(mesh[0][0]).max(size));
        let mesh = transformed(mesh, |at| at * (20.0 / size).max(1.0));
        let plan = |rng: &mut Rng| {
            let starts = (0..200).map(|_| rng.choice(&mesh).unwrap().iter().sum::<Vec3>() / 3.0);
            let mut plan = Plan::mesh(mesh.clone());
            plan.starts = starts.collect();
            plan.turned(if rng.bool() { yaw(rng) } else { rotation(rng) })
        };
        for mover in [Mover::Slide, Mover::Sweeps] {
            check(&path.display().to_string(), mover, 20, plan);
        }
    }
}

/// The platform is built anew each frame, level or tilted, and goes up and down in a shaft.
#[test]
fn walkers_ride_lifts() {
    let rides = seeds(6).collect::<Vec<_>>().into_par_iter().map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let [boxes, _, cubes] = Plan::cubes(lattice(ivec3(-2, -1, -2), ivec3(1, -1, 1)));
        let tilt = yaw(&mut rng) * Quat::from_rotation_x(rng.f32() * 0.6);
        let ramp = sheet(
            vec3(-4.0, 0.0, -4.0),
            [Vec3::X * 8.0, Vec3::Z * 8.0],
            3,
            rng.bool(),
        );
        let lifts = [
            (boxes, Vec3::Y),
            (cubes, Vec3::Y),
            (Plan::mesh(ramp).turned(tilt), tilt * Vec3::Y),
        ];
        let (lift, up) = rng.choice(lifts).unwrap();
        let shift = Vec3::splat(rng.choice([0.0, 1e3, 1e5]).unwrap());
        let shaft = cuboid(shift, vec3(2.0, 12.0, 2.0));
        let (mut at, mut height, mut rise, mut step) =
            (shift + Vec3::Y * 1.5, 0.0f32, 0.0, Vec3::ZERO);
        for frame in 0..STEPS / 4 {
            if frame % 20 == 0 {
                rise = rng.choice([0.01, 0.01, 0.002, 0.2, -0.02]).unwrap()
                    * if height > 4.0 { -0.2 } else { 1.0 };
                step = yaw(&mut rng) * vec3(0.1, -0.05, 0.0);
            }
            height += rise;
            let floor = shift + Vec3::Y * height;
            let mut plan = lift.clone().moved(floor);
            plan.polygons.extend(shaft.clone());
            let (from, error) = (at, rounding(at) * 2.0 + 1e-4);
            at = plan.build().slide(from, HALF, step).position;
            let fault = format!("seed {seed}: {from:?} by {step:?} to {at:?}");
            assert!(
                !Judge::new(&plan).overlaps(at.as_dvec3(), HALF.as_dvec3() - error),
                "{fault}"
            );
            assert!(
                (at - floor).dot(up) > 0.0 && (at - shift).xz().abs().max_element() < 2.0,
                "{fault}"
            );
            let free = (from + step - shift).clamp(Vec3::splat(-1.6), Vec3::splat(1.6)) + shift;
            assert!(
                up != Vec3::Y || f64::from((at - free).xz().length()) < error.length(),
                "{fault}"
            );
        }
        STEPS / 4
    });
    println!("Slide on lifts: {} steps", rides.sum::<usize>());
}
