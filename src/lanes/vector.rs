//! A vector in each lane. Each operation takes the same steps as glam's, and so gives its bits.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{F32, Mask, assigning_operators, converting_operators};

macro_rules! vector {
    ($type:ident { $first:ident $(, $axis:ident)+ }) => {
        vector!(@all $type, $first $(, $axis)+);

        impl $type {
            /// The dot product.
            #[inline(always)]
            pub fn dot(self, other: impl Into<Self>) -> F32 {
                let product = self * other.into();
                product.$first $(+ product.$axis)+
            }
        }
    };
    (@all $type:ident, $($axis:ident),+) => {
        #[doc = concat!("A [`glam::", stringify!($type), "`] in each lane. Wherever a method takes another, glam's will do.")]
        #[derive(Clone, Copy, Debug)]
        pub struct $type {$(
            #[doc = concat!("The ", stringify!($axis), " coordinate.")]
            pub $axis: F32,
        )+}

        impl $type {
            /// The zero vector in every lane.
            pub const ZERO: Self = Self { $($axis: F32::ZERO),+ };

            /// A vector from its coordinates.
            #[inline(always)]
            pub fn new($($axis: impl Into<F32>),+) -> Self {
                Self { $($axis: $axis.into()),+ }
            }

            /// A vector with `value` as each coordinate.
            #[inline(always)]
            pub fn splat(value: impl Into<F32>) -> Self {
                let value = value.into();
                Self { $($axis: value),+ }
            }

            /// `if_true` where `mask` holds, and `if_false` elsewhere. The other one may be a NaN.
            #[inline(always)]
            pub fn select(mask: Mask, if_true: impl Into<Self>, if_false: impl Into<Self>) -> Self {
                let (yes, no) = (if_true.into(), if_false.into());
                Self { $($axis: F32::select(mask, yes.$axis, no.$axis)),+ }
            }

            /// The smaller of each coordinate.
            #[inline(always)]
            pub fn min(self, other: impl Into<Self>) -> Self {
                let other = other.into();
                Self { $($axis: self.$axis.min(other.$axis)),+ }
            }

            /// The larger of each coordinate.
            #[inline(always)]
            pub fn max(self, other: impl Into<Self>) -> Self {
                let other = other.into();
                Self { $($axis: self.$axis.max(other.$axis)),+ }
            }

            /// `self.max(min).min(max)`.
            #[inline(always)]
            pub fn clamp(self, min: impl Into<Self>, max: impl Into<Self>) -> Self {
                self.max(min).min(max)
            }

            /// The absolute value of each coordinate.
            #[inline(always)]
            pub fn abs(self) -> Self {
                Self { $($axis: self.$axis.abs()),+ }
            }

            /// 1 over each coordinate.
            #[inline(always)]
            pub fn recip(self) -> Self {
                Self { $($axis: self.$axis.recip()),+ }
            }

            /// The squared length.
            #[inline(always)]
            pub fn length_squared(self) -> F32 {
                self.dot(self)
            }

            /// The length.
            #[inline(always)]
            pub fn length(self) -> F32 {
                self.length_squared().sqrt()
            }

            /// The vector at length 1, or zero where it is too short or too long for that.
            #[inline(always)]
            pub fn normalize_or_zero(self) -> Self {
                let scale = self.length().recip();
                // Not `< INFINITY`: the compiler makes that a test of class, done lane by lane.
                Self::select(scale.cmpgt(0.0) & scale.cmple(f32::MAX), self * scale, Self::ZERO)
            }
        }

        impl From<glam::$type> for $type {
            #[inline(always)]
            fn from(vector: glam::$type) -> Self {
                Self::new($(vector.$axis),+)
            }
        }

        impl From<F32> for $type {
            #[inline(always)]
            fn from(value: F32) -> Self {
                Self::splat(value)
            }
        }

        impl From<f32> for $type {
            #[inline(always)]
            fn from(value: f32) -> Self {
                Self::splat(value)
            }
        }

        impl Neg for $type {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self { $($axis: -self.$axis),+ }
            }
        }

        vector!(@operator $type, Add add, $($axis),+);
        vector!(@operator $type, Sub sub, $($axis),+);
        vector!(@operator $type, Mul mul, $($axis),+);
        vector!(@operator $type, Div div, $($axis),+);
        converting_operators!($type:
            ($type, F32), (F32, $type), ($type, f32), (f32, $type),
            ($type, glam::$type), (glam::$type, $type), (F32, glam::$type), (glam::$type, F32)
        );
        assigning_operators!($type);
    };
    (@operator $type:ident, $name:ident $method:ident, $($axis:ident),+) => {
        impl $name for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self { $($axis: self.$axis.$method(other.$axis)),+ }
            }
        }
    };
}

vector!(Vec2 { x, y });
vector!(Vec3 { x, y, z });

impl Vec2 {
    /// The vector turned a quarter turn anticlockwise.
    #[inline(always)]
    pub fn perp(self) -> Self {
        Self::new(-self.y, self.x)
    }

    /// The cross product in the plane: positive where `other` lies anticlockwise.
    #[inline(always)]
    pub fn perp_dot(self, other: impl Into<Self>) -> F32 {
        let other = other.into();
        self.x * other.y - self.y * other.x
    }

    /// The vector with a third coordinate.
    #[inline(always)]
    pub fn extend(self, z: impl Into<F32>) -> Vec3 {
        Vec3::new(self.x, self.y, z)
    }
}

impl Vec3 {
    /// The cross product.
    #[inline(always)]
    pub fn cross(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::new(
            self.y * other.z - other.y * self.z,
            self.z * other.x - other.z * self.x,
            self.x * other.y - other.x * self.y,
        )
    }

    /// The x and y coordinates, for a 2D world.
    #[inline(always)]
    pub fn xy(self) -> Vec2 {
        Vec2::new(self.x, self.y)
    }

    /// The x and z coordinates, for the ground of a 3D world.
    #[inline(always)]
    pub fn xz(self) -> Vec2 {
        Vec2::new(self.x, self.z)
    }
}
