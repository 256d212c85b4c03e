//! Panics unless this platform gives the golden hashes. `.ci/platforms` runs it on each.

#[path = "../octree/golden.rs"]
mod golden;

fn main() {
    golden::check(hecs_spatial::SimdLevel::detect(), 0);
}
