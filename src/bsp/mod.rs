#![doc = include_str!("../../docs/bsp.md")]

mod anchor;
mod build;
mod contact;
mod error;
mod faces;
mod fragment;
mod layout;
mod merge;
mod order;
mod piece;
mod queries;
mod slab;
mod splitter;
mod sweep;
mod tree;

pub use error::{Flaw, Skipped, TooManyFragments};
pub use fragment::Fragment;
pub use merge::{Drawable, Merged};
pub use order::{Ordered, Viewpoint};
pub use queries::{Filtered, Impact};
pub use tree::BspTree;
