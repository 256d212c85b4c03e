//! The queries as users call them: selections and iterators, which put types on the walks' slots.

mod accumulate;
mod images;
mod iter;
mod kept;
mod lazy;
mod lists;
mod map;
mod nearest;
mod neighbors;
mod pair_filter;
mod pairs;
mod per_item;
mod raycast;
mod select;
mod selection;
#[cfg(feature = "portal")]
mod vectors;
mod within;

pub use iter::Iter;
pub(super) use kept::KeptGroups;
pub use lazy::{Along, ByDistance};
pub use lists::Neighbors;
pub use nearest::KNearest;
pub use neighbors::{Each, Fixed, Neighborhoods, Radius};
pub use pair_filter::{Against, PairFilter, Targets};
pub use pairs::{Pairs, ParPairs};
pub use per_item::{PerItem, PerItemIter};
pub use select::Select;
pub use selection::{And, Filter, Selection, Unfiltered};
#[cfg(feature = "portal")]
pub(crate) use vectors::{Children, Vectors};
pub use within::Within;
