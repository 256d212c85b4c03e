//! The typed face of the walks: selections and iterators.

mod iter;
mod nearest;
mod neighbors;
mod pairs;
mod pass;
mod per_item;
mod raycast;
mod select;
mod selection;
mod within;

pub use iter::Iter;
pub use nearest::KNearest;
pub use neighbors::Neighborhoods;
pub use pairs::{Pairs, ParPairs};
pub use pass::Neighbors;
pub use per_item::PerItem;
pub use select::Select;
pub use selection::{Filter, Selection, Unfiltered};
pub use within::Within;
