//! Keeps the neighbours that one kernel's pass found, for the next pass over the same items.
//!
//! A solver makes many passes between rebuilds, and the search is most of a light one. Keeping
//! costs memory and some time, so it starts only when a pass is seen to repeat. It never changes
//! a result.

use std::sync::{Arc, Mutex};

use crate::octree::walk::join::Groups;
use crate::pool::lock;

/// How many different passes are remembered.
const PASSES: usize = 4;
/// A part is searched again each time, if its groups take more than this for each item.
pub(super) const MOST_BYTES_PER_ITEM: usize = 256;

/// All that decides a pass's groups, besides the contents of its two trees.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct PassKey {
    pub radius: f32,
    pub k: Option<usize>,
    pub masks: [Option<u32>; 2],
    pub one_tree: bool,
    pub parts: u32,
    pub lanes: usize,
}

/// The groups of one part of a pass.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Part {
    pub groups: Groups,
    /// Whether they are all there.
    pub is_whole: bool,
}

/// What a pass should do about its groups.
pub(super) enum Keeping {
    /// Search, and keep nothing.
    No,
    /// Search into these buffers, and hand them to [`KeptGroups::keep`].
    Write(Vec<Part>),
    Read(Arc<Vec<Part>>),
}

struct Remembered {
    key: PassKey,
    /// Those of the two trees when it last ran.
    stamps: [u64; 2],
    /// Whether it has run more than once on those contents.
    repeated: bool,
    /// Whether `parts` hold the groups of those contents, and not only memory.
    is_current: bool,
    parts: Option<Arc<Vec<Part>>>,
}

/// The latest passes, oldest first.
#[derive(Default)]
pub(in crate::octree) struct KeptGroups(Mutex<Vec<Remembered>>);

impl KeptGroups {
    pub fn heap_size(&self) -> usize {
        let passes = lock(&self.0);
        let parts = passes
            .iter()
            .flat_map(|pass| pass.parts.as_deref())
            .flatten();
        parts.map(|part| part.groups.heap_size()).sum()
    }

    /// Notes that a pass is starting.
    pub(super) fn begin(&self, key: PassKey, stamps: [u64; 2]) -> Keeping {
        let mut passes = lock(&self.0);
        let Some(pass) = passes.iter_mut().find(|pass| pass.key == key) else {
            if passes.len() == PASSES {
                // One that repeats outlasts those that do not.
                let unused = passes.iter().position(|pass| !pass.repeated);
                passes.remove(unused.unwrap_or(0));
            }
            passes.push(Remembered {
                key,
                stamps,
                repeated: false,
                is_current: false,
                parts: None,
            });
            return Keeping::No;
        };
        let repeats = std::mem::replace(&mut pass.stamps, stamps) == stamps;
        // A pass that repeated in the last frame is likely to in this one.
        let keeps = std::mem::replace(&mut pass.repeated, repeats) || repeats;
        pass.is_current &= repeats;
        if let Some(parts) = pass.parts.as_ref().filter(|_| pass.is_current) {
            return Keeping::Read(parts.clone());
        }
        let spare = pass.parts.take().and_then(Arc::into_inner);
        if !keeps {
            return Keeping::No;
        }
        let mut parts = spare.unwrap_or_default();
        parts.resize_with(key.parts as usize, Part::default);
        Keeping::Write(parts)
    }

    pub(super) fn keep(&self, key: PassKey, stamps: [u64; 2], parts: Vec<Part>) {
        let mut passes = lock(&self.0);
        if let Some(pass) = passes
            .iter_mut()
            .find(|pass| pass.key == key && pass.stamps == stamps)
        {
            (pass.parts, pass.is_current) = (Some(Arc::new(parts)), true);
        }
    }
}
