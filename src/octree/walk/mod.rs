//! The three walks that serve every query. They deal in slots, and know no ids or data.

pub(super) mod batch;
mod best;
mod candidates;
pub(super) mod cast;
mod closest;
pub(super) mod join;
pub(super) mod leaves;
pub(super) mod nearest;
pub(super) mod packet;
mod region;
pub(super) mod scan;

use super::layout::Layout;

/// A tree, and the layers to see in it.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub layout: &'a Layout,
    pub mask: Option<u32>,
}

/// A user's filter, by slot.
pub(super) type Accept<'a> = Option<&'a dyn Fn(u32) -> bool>;
