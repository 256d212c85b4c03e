//! A quick look at the changed items, once the first part has given a search its bound.
//!
//! That bound is usually close to the final one, and few changed items are within it. Visiting
//! their leaves nearest first would then prune nothing, and mispredict a branch at each step.

use fearless_simd::mask32x16;
use fearless_simd::prelude::*;

use super::{Probe, measure, scan};
use crate::octree::node::FANOUT;
use crate::octree::walk::View;
use crate::shape::Aabb;
use crate::simd::{append, counting_from, load};

/// With more nodes or leaves than this in reach, the bound is loose, and order pays.
const MOST: usize = 16;

/// Scans the leaves in `reach` of all the parts but the first, in any order. If those are many, it
/// scans none and returns false.
#[inline(always)]
pub(super) fn skim<S: Simd, P: Probe<S>>(
    simd: S,
    view: View<'_>,
    reach: Aabb,
    probe: &mut P,
) -> bool {
    let (layout, bound) = (view.layout, probe.bound());
    // A search for several items reaches too far to be told no.
    if !P::LOOKS_AHEAD && !layout.changed.may_touch(reach) {
        return true;
    }
    let (mut nodes, mut leaves) = ([0; MOST + FANOUT], [0; MOST + FANOUT]);
    let classes = layout.keys.later_classes();
    for (entry, class) in nodes.iter_mut().zip(classes) {
        *entry = layout.keys.around(simd, class, reach);
    }
    let (mut next, mut queued, mut found) = (0, classes.len(), 0);
    while next < queued && queued.max(found) <= MOST {
        let node = &layout.nodes[nodes[next] as usize];
        let near = measure(simd, view, node, probe).below(bound);
        let is_leaf = mask32x16::from_bitmask(simd, node.leaves.into());
        // A leaf is named by its node and its lane.
        let names = counting_from(simd, nodes[next] * FANOUT as u32);
        found = append(&mut leaves, found, names, near & is_leaf);
        queued = append(
            &mut nodes,
            queued,
            load(simd, &node.children, 0),
            near & !is_leaf,
        );
        next += 1;
    }
    if queued.max(found) > MOST {
        return false;
    }
    for leaf in leaves[..found].iter().map(|&leaf| leaf as usize) {
        scan(
            simd,
            view,
            &layout.nodes[leaf / FANOUT],
            leaf % FANOUT,
            probe,
        );
    }
    true
}
