//! Checks a pass's kernel against its lists, which the oracle checks in turn.

use hecs_spatial::lanes::{F32, Kernel, Max, Min, Pair};
use hecs_spatial::{Filter, Neighborhoods, PairFilter, Radius, Selection, kernel};

type Pass<'a, F, G, R, P> =
    Neighborhoods<Selection<'a, u32, u32, F>, Selection<'a, u32, u32, G>, R, P>;

/// Totals that are exact in any order.
fn totals() -> Kernel<impl Fn(Pair<u32>) -> (F32, F32, Min, Max) + Sync> {
    kernel!(|pair: Pair<u32>| {
        let mixed = pair.me(|id| (id % 3 + 1) as f32) * pair.other(|id| (id % 61) as f32);
        (
            F32::ONE,
            mixed,
            Min(pair.distance_squared()),
            Max(pair.offset().z),
        )
    })
}

pub fn check_kernel<F, G, R, P>(pass: &Pass<'_, F, G, R, P>)
where
    F: Filter<u32, u32>,
    G: Filter<u32, u32>,
    R: Radius<u32, u32>,
    P: PairFilter<u32, u32, u32, u32>,
{
    let expected = pass.map(|me, others| {
        others.fold(
            (0.0, 0.0, f32::INFINITY, f32::NEG_INFINITY),
            |total, other| {
                let mixed = (me.id() % 3 + 1) * (other.id() % 61);
                let offset = other.position() - me.position();
                (
                    total.0 + 1.0,
                    total.1 + mixed as f32,
                    total.2.min(offset.length_squared()),
                    total.3.max(offset.z),
                )
            },
        )
    });
    // The second run keeps what it finds, and the third reads that.
    for _ in 0..if expected.len() % 8 == 1 { 3 } else { 1 } {
        let found = pass.accumulate(totals());
        assert_eq!(found.len(), expected.len());
        found
            .iter()
            .zip(&expected)
            .for_each(|(found, expected)| assert_eq!(found, expected));
    }
}
