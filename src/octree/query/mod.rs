//! The typed face of the walks: selections, hits and iterators.

mod nearest;
mod neighbors;
mod pairs;
mod per_item;
mod raycast;
mod select;
mod selection;
mod within;

pub use nearest::KNearest;
pub use neighbors::{Neighborhoods, Neighbors};
pub use pairs::{Pairs, ParPairs};
pub use per_item::PerItem;
pub use select::Select;
pub use selection::{Filter, Selection, Unfiltered};
pub use within::Within;

/// A pass over at most this many items stays on the calling thread.
pub(crate) const SERIAL_PASS: usize = 1024;
