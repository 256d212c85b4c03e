//! Any sectors, portals, entities, lights and cameras.

#![no_main]
// The tests use the rest of this module.
#![allow(dead_code)]

#[path = "../../portal/extremes.rs"]
mod extremes;

use fuzz::Input;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = &mut Input::new(bytes);
    extremes::check(&mut input.rng(), |_| input.point(), &mut Default::default());
});
