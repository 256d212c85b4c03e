//! Turns a fuzzer's bytes into numbers. Past their end, everything is zero.

use fastrand::Rng;
use hecs_spatial::Ray;
use hecs_spatial::glam::Vec3;

pub struct Input<'a> {
    bytes: &'a [u8],
    /// The last floats read, latest first.
    recent: [f32; 8],
}

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let recent = [0.0; 8];
        Self { bytes, recent }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn byte(&mut self) -> u8 {
        self.bytes.split_off_first().copied().unwrap_or(0)
    }

    pub fn word(&mut self) -> u32 {
        u32::from_le_bytes([(); 4].map(|()| self.byte()))
    }

    pub fn rng(&mut self) -> Rng {
        Rng::with_seed(self.word().into())
    }

    /// Any bits at all. Those alone seldom tie or touch, so some floats are on a lattice, and some
    /// are at or beside an earlier one.
    pub fn float(&mut self) -> f32 {
        let choice = self.byte();
        let earlier = self.recent[usize::from(choice / 32)];
        self.recent.rotate_right(1);
        self.recent[0] = match choice % 8 {
            0 | 1 => f32::from(self.byte() as i8) / 4.0,
            2 => earlier,
            3 => earlier.next_up(),
            4 => earlier + f32::from(self.byte() as i8) / 4.0,
            _ => f32::from_bits(self.word()),
        };
        self.recent[0]
    }

    pub fn point(&mut self) -> Vec3 {
        Vec3::from([(); 3].map(|()| self.float()))
    }

    /// A ray, or a sweep of a box, a ball or both.
    pub fn ray(&mut self) -> Ray {
        let (mut ray, kind) = (
            Ray::new(self.point(), self.point(), self.float()),
            self.byte(),
        );
        if kind & 128 != 0 {
            ray = ray.sweeping(self.point().abs());
        }
        if kind & 64 != 0 {
            ray = ray.rounded(self.float().abs());
        }
        ray
    }
}
