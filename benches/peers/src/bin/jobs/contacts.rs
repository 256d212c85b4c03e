//! A broad phase with events: one box in 41 moves, among props that do not.

use fastrand::Rng;
use hecs_spatial::glam::Vec3;
use hecs_spatial::{Contacts, Item, Octree};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhLeafUpdateStatus, BvhWorkspace};
use peers::Cloud;
use rayon::prelude::*;

use crate::incremental::{Move, advance, parry_box};
use crate::lockstep::Lockstep;

const PROPS: u32 = 1 << 0;
const MOVERS: u32 = 1 << 1;

/// The first ids are the movers. Each travels in a straight line, as in the box race.
pub fn race(work: &str, cloud: &Cloud) {
    if cloud.is_flat() {
        return;
    }
    let (mut points, rng) = (cloud.points.clone(), &mut Rng::with_seed(1));
    let (movers, half) = (
        points.len().div_ceil(41) as u32,
        scenes::radius_for(&points, 2) / 2.0,
    );
    let steps = Vec::from_iter((0..movers).map(|_| scenes::direction(rng) * half / 8.0));
    let item = |id: u32, at: Vec3| {
        (
            id,
            Item::aabb(at - half, at + half).layers(if id < movers { MOVERS } else { PROPS }),
        )
    };

    let mut index: Octree<u32> = (0..).zip(&points).map(|(id, &at)| item(id, at)).collect();
    let mut contacts = Contacts::new();
    let mut parries = [half / 4.0, half].map(|margin| Parry::new(&points, movers, half, margin));
    let mut times = Lockstep::new(["ours", "parry, narrow margin", "parry, wide margin"]);
    for _ in 0..10 {
        let frames = [(); 20].map(|()| advance(&mut points, &steps));
        times.run(&frames, |number, moves| match number {
            0 => {
                index.update_from(moves.iter().map(|&(id, at)| item(id, at)));
                let pairs: Vec<_> = index
                    .layers(MOVERS)
                    .pairs_with(&index, 0.0)
                    .into_par_iter()
                    .collect();
                contacts.update(pairs);
                (checksum(contacts.began()), checksum(contacts.ended()))
            }
            _ => parries[number - 1].frame(moves),
        });
    }
    times.report(work, 1);
}

fn checksum(pairs: &[(u32, u32)]) -> u64 {
    pairs
        .iter()
        .map(|&(a, b)| u64::from(a + 1) * u64::from(b))
        .sum()
}

/// As rapier does it: the pairs of loose leaves are kept, each with whether it touches, and only
/// those of changed leaves are looked for again.
struct Parry {
    bvh: Bvh,
    workspace: BvhWorkspace,
    boxes: Vec<Aabb>,
    half: f32,
    updates: Vec<(Aabb, u32, f32)>,
    statuses: Vec<BvhLeafUpdateStatus>,
    /// Sorted, each with a mover first.
    kept: Vec<((u32, u32), bool)>,
}

impl Parry {
    fn new(points: &[Vec3], movers: u32, half: f32, margin: f32) -> Self {
        let boxes = Vec::from_iter(points.iter().map(|&at| parry_box(at, half)));
        let loose = |(id, aabb): (usize, &Aabb)| {
            (id, aabb.loosened(margin * f32::from(id < movers as usize)))
        };
        let mut parry = Self {
            bvh: Bvh::from_iter(
                BvhBuildStrategy::Binned,
                boxes.iter().enumerate().map(loose),
            ),
            workspace: BvhWorkspace::default(),
            updates: (0..movers)
                .map(|id| (boxes[id as usize], id, margin))
                .collect(),
            boxes,
            half,
            statuses: Vec::new(),
            kept: Vec::new(),
        };
        parry.bvh.refit_parallel(&mut parry.workspace);
        parry.add(parry.bvh.traverse_bvtt_single_tree_parallel::<false>());
        parry
    }

    fn add(&mut self, pairs: Vec<(u32, u32)>) {
        let pairs = pairs.into_iter().map(|(a, b)| (a.min(b), a.max(b)));
        let mut pairs = Vec::from_iter(pairs.filter(|pair| (pair.0 as usize) < self.updates.len()));
        pairs.sort_unstable();
        self.kept
            .extend(pairs.into_iter().map(|pair| (pair, false)));
        // This merges two sorted runs, and leaves a known pair before its repeat.
        self.kept.sort_by_key(|kept| kept.0);
        self.kept.dedup_by_key(|kept| kept.0);
    }

    fn frame(&mut self, moves: &[Move]) -> (u64, u64) {
        for (update, &(id, at)) in self.updates.iter_mut().zip(moves) {
            update.0 = parry_box(at, self.half);
            self.boxes[id as usize] = update.0;
        }
        self.bvh
            .insert_or_update_batch_partially_parallel(&self.updates, &mut self.statuses);
        self.bvh.refit_parallel(&mut self.workspace);
        self.add(self.bvh.traverse_bvtt_single_tree_parallel::<true>());

        let (mut began, mut ended) = (Vec::new(), Vec::new());
        let has_changed = |id: u32| {
            self.statuses
                .get(id as usize)
                .is_some_and(|status| !matches!(status, BvhLeafUpdateStatus::Unchanged))
        };
        let leaf = |id| self.bvh.leaf_node(id).expect("every id has a leaf").aabb();
        self.kept.retain_mut(|((a, b), touched)| {
            let touches = self.boxes[*a as usize].intersects(&self.boxes[*b as usize]);
            if std::mem::replace(touched, touches) != touches {
                if touches { &mut began } else { &mut ended }.push((*a, *b));
            }
            touches || !(has_changed(*a) || has_changed(*b)) || leaf(*a).intersects(&leaf(*b))
        });
        (checksum(&began), checksum(&ended))
    }
}
