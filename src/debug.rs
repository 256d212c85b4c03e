//! `Debug` for types that have nothing worth printing.

/// Implements `Debug` as the type's name alone, whatever its parameters.
macro_rules! debug_by_name {
    ($name:ident<$($parameter:tt),+>) => {
        impl<$($parameter),+> std::fmt::Debug for $name<$($parameter),+> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use debug_by_name;
