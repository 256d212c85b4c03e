//! The box that moves, and its tolerances.

use glam::{DVec3, Vec3};

use crate::Aabb;

/// At least the gap between two `f32`s, as a share of their size.
pub(crate) const ROUNDING: f64 = f32::EPSILON as f64;
/// Scales a skin so that it differs on each axis. A box that goes diagonally into a seam then
/// presses one face before the other.
pub(crate) const UNEVEN: DVec3 = DVec3::new(0.9713, 1.0, 0.9377);

/// A box with a thin skin. What goes no deeper than the skin does not stop it, so that it crosses
/// seams that rounding has left uneven.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Body {
    pub center: DVec3,
    pub half: DVec3,
    /// The half extents less the skin.
    pub core: DVec3,
    /// That of its edges and corners, which are cut from the box. Only a sweep's body has one.
    pub radius: f64,
    /// Whether it is in 2D, and so may not be pushed along z.
    pub planar: bool,
}

/// A straight move.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Motion {
    pub step: DVec3,
    /// How far rounding may have put the step off, on each axis.
    pub error: DVec3,
    /// A strike is of interest only within these times, which are in lengths of the step.
    pub touch_by: f64,
    pub press_before: f64,
}

impl Body {
    /// A body with a skin that suits its size and its place.
    pub fn new(center: DVec3, half: DVec3, planar: bool) -> Self {
        let size = Some(half.max_element()).filter(|&size| size > 0.0);
        let skin = (center.abs() * 1.3 + size.unwrap_or(1.0)) * ROUNDING + half / 16384.0;
        let mut body = Self {
            planar,
            ..Self::exact(center, half)
        };
        // A point or a sheet needs some thickness, or rounding could put it through a face.
        let skin = body.freedom(skin * UNEVEN);
        body.half = half.max(skin * 2.0);
        body.core = body.half - skin;
        body
    }

    /// A box in 3D with no skin.
    pub fn exact(center: DVec3, half: DVec3) -> Self {
        Self {
            center,
            half,
            core: half,
            radius: 0.0,
            planar: false,
        }
    }

    pub fn skin(&self) -> DVec3 {
        self.half - self.core
    }

    /// How far rounding to `f32` may move the centre, on each axis, twice over.
    pub fn rounding(&self) -> DVec3 {
        self.center.abs() * ROUNDING
    }

    /// The part of `direction` along which the body may move.
    #[inline(always)]
    pub fn freedom(&self, direction: DVec3) -> DVec3 {
        direction.with_z(if self.planar { 0.0 } else { direction.z })
    }

    pub fn moved(&self, by: DVec3) -> Self {
        let center = self.center + by;
        Self { center, ..*self }
    }

    /// The same place and skin, with other half extents.
    pub fn resized(&self, half: DVec3) -> Self {
        let core = (half - self.skin()).max(half * 0.5);
        Self {
            half,
            core,
            ..*self
        }
    }

    /// As small as the body is when it squeezes through a gap of its own width.
    pub fn thinned(&self) -> Self {
        self.resized(self.core)
    }

    /// Encloses the body, grown by `margin`.
    pub fn bounds(&self, margin: DVec3) -> Aabb {
        let reach = self.half + margin;
        let reach = reach + (self.center.abs() + reach) * ROUNDING;
        Aabb {
            min: (self.center - reach).as_vec3().max(Vec3::MIN),
            max: (self.center + reach).as_vec3().min(Vec3::MAX),
        }
    }
}

impl Motion {
    /// A move that was worked out in `f64` from one of `length`.
    pub fn precise(step: DVec3, length: f64) -> Self {
        Self {
            step,
            error: DVec3::splat(length * 1e-12),
            touch_by: 1.0,
            press_before: f64::INFINITY,
        }
    }
}
