//! One float or a vector of floats behind one trait, so that each test is written once.

#[cfg(target_feature = "simd128")]
use std::arch::wasm32;
use std::fmt;
use std::ops::{Add, BitAnd, BitOr, Mul, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, mask32x16, u32x16};
use glam::{BVec3A, Vec3A};

/// Lanes in a vector at every level, so that no order can depend on the register width.
pub(crate) const LANES: usize = 16;

/// Evaluates `$work` with `$simd` for the vector level `$level`, compiled for each level.
///
/// `fearless_simd` would compile two 128-bit levels, and those are the slowest to compile. A build
/// for any x86-64 must have SSE2, so it does without SSE4.2.
#[cfg(all(target_arch = "x86_64", not(target_feature = "sse4.2")))]
macro_rules! dispatch {
    (@with $token:ident, $simd:pat => $work:expr) => {
        fearless_simd::Simd::vectorize($token, #[inline(always)] || {
            let $simd = $token;
            $work
        })
    };
    ($level:expr, $simd:pat => $work:expr) => {
        match $level {
            fearless_simd::Level::Avx512(token) => $crate::simd::dispatch!(@with token, $simd => $work),
            fearless_simd::Level::Avx2(token) => $crate::simd::dispatch!(@with token, $simd => $work),
            level => {
                let token = level.as_sse2().expect("every x86-64 CPU has SSE2");
                $crate::simd::dispatch!(@with token, $simd => $work)
            }
        }
    };
}
#[cfg(all(target_arch = "x86_64", not(target_feature = "sse4.2")))]
pub(crate) use dispatch;
#[cfg(not(all(target_arch = "x86_64", not(target_feature = "sse4.2"))))]
pub(crate) use fearless_simd::dispatch;

/// `f32`, or a vector of them. Both give the same bits: nothing here fuses or approximates.
pub(crate) trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    /// The outcome of a comparison.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask>;

    /// `value` in every lane.
    fn like(self, value: f32) -> Self;
    /// The smaller of the two, neither of which may be NaN.
    fn lesser(self, other: Self) -> Self;
    /// The larger of the two, neither of which may be NaN.
    fn greater(self, other: Self) -> Self;
    /// The smaller of the two, or this one if `other` is NaN. Of two zeros, it may be either.
    #[inline(always)]
    fn lowered_to(self, other: Self) -> Self {
        Self::pick(other.lt(self), other, self)
    }
    /// The larger of the two, or this one if `other` is NaN. Of two zeros, it may be either.
    #[inline(always)]
    fn raised_to(self, other: Self) -> Self {
        Self::pick(self.lt(other), other, self)
    }
    /// The square root.
    fn root(self) -> Self;
    /// Without its sign.
    fn magnitude(self) -> Self;
    /// `self <= other`.
    fn le(self, other: Self) -> Self::Mask;
    /// `self < other`.
    fn lt(self, other: Self) -> Self::Mask;
    /// `yes` where `mask` holds and `no` elsewhere.
    fn pick(mask: Self::Mask, yes: Self, no: Self) -> Self;
}

impl Real for f32 {
    type Mask = bool;

    #[inline(always)]
    fn like(self, value: f32) -> f32 {
        value
    }
    #[inline(always)]
    fn lesser(self, other: f32) -> f32 {
        if self < other { self } else { other }
    }
    #[inline(always)]
    fn greater(self, other: f32) -> f32 {
        if self > other { self } else { other }
    }
    #[inline(always)]
    fn root(self) -> f32 {
        self.sqrt()
    }
    #[inline(always)]
    fn magnitude(self) -> f32 {
        self.abs()
    }
    #[inline(always)]
    fn le(self, other: f32) -> bool {
        self <= other
    }
    #[inline(always)]
    fn lt(self, other: f32) -> bool {
        self < other
    }
    #[inline(always)]
    fn pick(mask: bool, yes: f32, no: f32) -> f32 {
        if mask { yes } else { no }
    }
}

impl<S: Simd> Real for f32x16<S> {
    type Mask = mask32x16<S>;

    #[inline(always)]
    fn like(self, value: f32) -> Self {
        Self::splat(self.simd, value)
    }
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        #[cfg(target_feature = "simd128")]
        return by_register(self, other, |a, b| wasm32::f32x4_pmin(a, b));
        #[cfg(not(target_feature = "simd128"))]
        self.min(other)
    }
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        #[cfg(target_feature = "simd128")]
        return by_register(self, other, |a, b| wasm32::f32x4_pmax(a, b));
        #[cfg(not(target_feature = "simd128"))]
        self.max(other)
    }
    // These two are one instruction on AVX-512, and three on narrower CPUs.
    #[inline(always)]
    fn lowered_to(self, other: Self) -> Self {
        match S::f32s::LEN {
            LANES => self.min_precise(other),
            _ => other.simd_lt(self).select(other, self),
        }
    }
    #[inline(always)]
    fn raised_to(self, other: Self) -> Self {
        match S::f32s::LEN {
            LANES => self.max_precise(other),
            _ => self.simd_lt(other).select(other, self),
        }
    }
    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }
    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }
    #[inline(always)]
    fn le(self, other: Self) -> mask32x16<S> {
        self.simd_le(other)
    }
    #[inline(always)]
    fn lt(self, other: Self) -> mask32x16<S> {
        self.simd_lt(other)
    }
    #[inline(always)]
    fn pick(mask: mask32x16<S>, yes: Self, no: Self) -> Self {
        mask.select(yes, no)
    }
}

/// For wasm's plain `pmin` and `pmax`. Its `min` and `max` order zeros and NaNs, in many steps on x86.
#[cfg(target_feature = "simd128")]
#[inline(always)]
fn by_register<S: Simd>(
    a: f32x16<S>,
    b: f32x16<S>,
    pick: impl Fn(wasm32::v128, wasm32::v128) -> wasm32::v128,
) -> f32x16<S> {
    use fearless_simd::{f32x4, f32x8};
    let four = |a: f32x4<S>, b: f32x4<S>| f32x4::simd_from(a.simd, pick(a.into(), b.into()));
    let eight = |a: f32x8<S>, b: f32x8<S>| {
        let (a, b) = (a.split(), b.split());
        four(a.0, b.0).combine(four(a.1, b.1))
    };
    let (a, b) = (a.split(), b.split());
    eight(a.0, b.0).combine(eight(a.1, b.1))
}

/// One item's x, y and z, for work that treats the axes alike.
impl Real for Vec3A {
    type Mask = BVec3A;

    #[inline(always)]
    fn like(self, value: f32) -> Self {
        Self::splat(value)
    }
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        self.min(other)
    }
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        self.max(other)
    }
    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }
    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }
    #[inline(always)]
    fn le(self, other: Self) -> BVec3A {
        self.cmple(other)
    }
    #[inline(always)]
    fn lt(self, other: Self) -> BVec3A {
        self.cmplt(other)
    }
    #[inline(always)]
    fn pick(mask: BVec3A, yes: Self, no: Self) -> Self {
        Self::select(mask, yes, no)
    }
}

/// Runs `work` as a function of its own. Every kernel that comes here by way of one closure then
/// shares one copy of it, which saves build time and costs a call.
#[inline(never)]
pub(crate) fn apart<S: Simd, R>(simd: S, work: impl FnOnce() -> R) -> R {
    simd.vectorize(work)
}

/// Evaluates `$work` [`apart`] if a constant holds. As a function, it would compile both forms.
macro_rules! apart_if {
    ($is_apart:expr, $simd:expr, $work:expr) => {
        if const { $is_apart } {
            $crate::simd::apart(
                $simd,
                #[inline(always)]
                || $work,
            )
        } else {
            $work
        }
    };
}
pub(crate) use apart_if;

/// Whether this is the level of x86-64 CPUs without AVX2. Those are rare, and its kernels are the
/// slowest to compile.
pub(crate) const fn is_rare<S: Simd>() -> bool {
    cfg!(all(target_arch = "x86_64", not(target_feature = "sse4.2"))) && S::f32s::LEN == 4
}

/// How many floats one register holds at this level.
pub(crate) fn register_lanes(level: Level) -> usize {
    fn of<S: Simd>(_: S) -> usize {
        S::f32s::LEN
    }
    dispatch!(level, simd => of(simd))
}

/// The vector that starts at `column[at]`.
#[inline(always)]
pub(crate) fn load<S: Simd, V: SimdBase<S>>(simd: S, column: &[V::Element], at: usize) -> V {
    V::from_slice(simd, &column[at..at + V::LEN])
}

/// `first`, `first + 1`, and so on.
#[inline(always)]
pub(crate) fn counting_from<S: Simd>(simd: S, first: u32) -> u32x16<S> {
    u32x16::simd_from(simd, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]) + first
}

/// One bit for each lane.
#[inline(always)]
pub(crate) fn bits<S: Simd>(mask: mask32x16<S>) -> u32 {
    mask.to_bitmask() as u32
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(crate) fn ones(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Writes the lanes that `keep` marks to `out[at..]`, without a branch, and returns where they
/// end. It may overwrite a whole vector's worth.
#[inline(always)]
pub(crate) fn append<S: Simd>(
    out: &mut [u32],
    at: usize,
    values: u32x16<S>,
    keep: mask32x16<S>,
) -> usize {
    let simd = values.simd;
    // No buffer is that long, and the cast spares an overflow check.
    let out = &mut out[at as u32 as usize..at as u32 as usize + LANES];
    // One store for each register is faster than joining the registers first.
    match S::u32s::LEN {
        16 => append_register(out, 0, values, keep) + at,
        8 => {
            let ((a, b), (keep_a, keep_b)) = (values.split(), simd.split_mask32x16(keep));
            let len = append_register(out, 0, a, keep_a);
            append_register(out, len, b, keep_b) + at
        }
        _ if !shuffles_bytes(simd) => at + append_lanes(out, &values, bits(keep)),
        _ => {
            let ((a, b), (keep_a, keep_b)) = (values.split(), simd.split_mask32x16(keep));
            let mut len = 0;
            for (half, keep) in [(a, keep_a), (b, keep_b)] {
                let ((a, b), (keep_a, keep_b)) = (half.split(), simd.split_mask32x8(keep));
                len = append_register(out, len, a, keep_a);
                len = append_register(out, len, b, keep_b);
            }
            len + at
        }
    }
}

/// Without a byte shuffle, `compress` is emulated, and far slower than a loop.
#[inline(always)]
fn shuffles_bytes<S: Simd>(simd: S) -> bool {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    return simd.level().as_sse4_2().is_some();
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    return !simd.level().is_fallback();
}

#[inline(never)]
fn append_lanes(out: &mut [u32], values: &[u32; LANES], keep: u32) -> usize {
    let mut len = 0;
    for lane in ones(keep) {
        out[len % LANES] = values[lane % LANES];
        len += 1;
    }
    len
}

#[inline(always)]
fn append_register<S: Simd, V: SimdBase<S, Element = u32>>(
    out: &mut [u32],
    at: usize,
    values: V,
    keep: V::Mask,
) -> usize {
    values.compress(keep).store_slice(&mut out[at..at + V::LEN]);
    at + keep.to_bitmask().count_ones() as usize
}

/// A vector instruction set that this CPU has. Every level gives the same results.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel(pub(crate) Level);

impl SimdLevel {
    /// The best level, which every new index uses.
    pub fn detect() -> Self {
        // This leaves out any level that the build was told to do without.
        Self(fearless_simd::dispatch!(Level::new(), simd => simd.level()))
    }

    /// Every level that this CPU has, best first.
    pub fn available() -> Vec<Self> {
        let best = Self::detect().0;
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let lower = [
            best.as_avx2().map(Level::Avx2),
            best.as_sse4_2().map(Level::Sse4_2),
            best.as_sse2().map(Level::Sse2),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let lower: [Option<Level>; 0] = [];
        let levels = std::iter::once(best).chain(lower.into_iter().flatten());
        let mut levels: Vec<_> = levels.map(Self).collect();
        levels.dedup_by_key(|level| level.name());
        levels
    }

    /// Compiler flags can raise the level that really runs, so this asks the dispatcher.
    fn name(self) -> &'static str {
        match dispatch!(self.0, simd => simd.level()) {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(_) => "AVX-512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(_) => "AVX2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse4_2(_) => "SSE4.2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse2(_) => "SSE2",
            level if level.is_fallback() => "scalar",
            _ if cfg!(target_arch = "aarch64") => "NEON",
            _ => "SIMD128",
        }
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
