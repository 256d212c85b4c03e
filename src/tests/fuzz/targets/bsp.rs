//! Any polygons, viewpoints and rays.

#![no_main]
// The tests use the rest of this module.
#![allow(dead_code)]

#[path = "../../bsp/oracle.rs"]
mod oracle;

use fuzz::Input;
use scenes::polygons;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = &mut Input::new(bytes);
    let rng = &mut input.rng();
    if input.byte() < 128 {
        return oracle::check_extremes(rng, |_| input.point());
    }
    // Only convex polygons have an oracle.
    let triangle = |_| (0..3).map(|_| input.point()).collect();
    let triangles: polygons::Polygons = (0..rng.usize(..24)).map(triangle).collect();
    let tree = polygons::build(&triangles);
    oracle::check_areas(&tree, &triangles);
    if tree.skipped().is_empty() {
        oracle::check_view(rng, &tree, &triangles, 4);
    }
});
