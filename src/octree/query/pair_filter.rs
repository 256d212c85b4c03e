//! Which pairs of items a pass leaves out.

use super::{And, Unfiltered};
use crate::debug::debug_by_name;
use crate::octree::Hit;

/// The filter of a pass, from [`filter`](crate::Neighborhoods::filter) and
/// [`against`](crate::Neighborhoods::against).
pub trait PairFilter<K, T, L, U>: Targets {
    /// Whether every pair passes, so that searches need not ask.
    #[doc(hidden)]
    const PASSES_ALL: bool = false;

    /// Whether `other` may be a neighbour of `me`.
    fn accepts(&self, me: Hit<'_, K, T>, other: Hit<'_, L, U>) -> bool;
}

impl<K, T, L, U> PairFilter<K, T, L, U> for Unfiltered {
    const PASSES_ALL: bool = true;

    #[inline(always)]
    fn accepts(&self, _: Hit<'_, K, T>, _: Hit<'_, L, U>) -> bool {
        true
    }
}

impl<K, T, L, U, P, G> PairFilter<K, T, L, U> for And<P, G>
where
    P: PairFilter<K, T, L, U>,
    G: Fn(Hit<'_, K, T>, Hit<'_, L, U>) -> bool + Sync,
{
    #[inline(always)]
    fn accepts(&self, me: Hit<'_, K, T>, other: Hit<'_, L, U>) -> bool {
        self.0.accepts(me, other) && self.1(me, other)
    }
}

impl<K, T, L, U, P, G> PairFilter<K, T, L, U> for Against<P, G>
where
    P: PairFilter<K, T, L, U>,
    G: Fn(u32) -> u32 + Sync,
{
    const PASSES_ALL: bool = P::PASSES_ALL;

    #[inline(always)]
    fn accepts(&self, me: Hit<'_, K, T>, other: Hit<'_, L, U>) -> bool {
        self.0.accepts(me, other)
    }
}

/// Which layers an item looks for, given its own.
pub trait Targets: Sync {
    /// Whether every item looks for everything, even for items on no layer.
    #[doc(hidden)]
    const ARE_ALL: bool;

    /// The layers that an item on `layers` looks for.
    fn of(&self, layers: u32) -> u32;
}

/// A filter, and a closure that gives the layers to look for. See
/// [`Neighborhoods::against`](crate::Neighborhoods::against).
#[derive(Clone, Copy)]
pub struct Against<P, G>(pub(super) P, pub(super) G);

impl Targets for Unfiltered {
    const ARE_ALL: bool = true;

    #[inline(always)]
    fn of(&self, _: u32) -> u32 {
        u32::MAX
    }
}

impl<P: Targets, G: Sync> Targets for And<P, G> {
    const ARE_ALL: bool = P::ARE_ALL;

    #[inline(always)]
    fn of(&self, layers: u32) -> u32 {
        self.0.of(layers)
    }
}

impl<P: Targets, G: Fn(u32) -> u32 + Sync> Targets for Against<P, G> {
    const ARE_ALL: bool = false;

    #[inline(always)]
    fn of(&self, layers: u32) -> u32 {
        self.0.of(layers) & self.1(layers)
    }
}

impl<P: Targets> Targets for &P {
    const ARE_ALL: bool = P::ARE_ALL;

    #[inline(always)]
    fn of(&self, layers: u32) -> u32 {
        P::of(self, layers)
    }
}

debug_by_name!(Against<P, G>);
