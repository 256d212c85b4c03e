//! What the long random runs share.

#[cfg(any(feature = "bsp", feature = "portal"))]
use fastrand::Rng;
#[cfg(any(feature = "bsp", feature = "portal"))]
use hecs_spatial::glam::{Vec3, vec3};

/// `usual`, unless the environment variable `name` says otherwise.
pub fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().expect("a whole number"))
}

/// `usual`, unless the environment variable `CASES` asks for a longer run.
pub fn cases(usual: u64) -> u64 {
    setting("CASES", usual)
}

/// One for each case, from the environment variable `SEED` on.
pub fn seeds(usual: u64) -> impl Iterator<Item = u64> {
    let first = setting("SEED", 0);
    first..first + cases(usual)
}

/// Coordinates of every size. Half the points may hold an infinity or a NaN.
#[cfg(any(feature = "bsp", feature = "portal"))]
pub fn extreme(rng: &mut Rng) -> Vec3 {
    let tame = rng.bool();
    let mut value = || {
        let values = [
            0.0,
            1.0,
            1.0 + f32::EPSILON,
            1e-45,
            1e-38,
            1e-20,
            1e9,
            1e18,
            rng.f32(),
            f32::MAX,
            f32::INFINITY,
            f32::NAN,
        ];
        values[rng.usize(..if tame { 9 } else { 12 })] * if rng.bool() { 1.0 } else { -1.0 }
    };
    vec3(value(), value(), value())
}
