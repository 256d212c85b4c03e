//! Ray casts, as probes for the closest-first walk.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};
use glam::Vec3;

use super::best::{Best, LeafDistances, One};
use super::distance::{Distance, Distances};
use super::{Probe, laps, search};
use crate::octree::blocks::{Block, Items};
use crate::octree::item::{COORDINATE_LIMIT, is_placeable};
use crate::octree::node::Node;
use crate::octree::walk::View;
use crate::octree::walk::lens::{ERROR, loosened};
use crate::octree::wrap::AT_HOME;
use crate::shape::{Boxes, Ray, Rounded};
use crate::simd::{LANES, Real, counting_from, dispatch};

/// An item that a ray hits.
#[derive(Clone, Copy)]
pub(in crate::octree) struct Meeting {
    pub slot: u32,
    pub distance: f32,
    /// Tells which image of the item it is.
    pub anchor: Vec3,
}

/// Given an item whose shape is hit, the distance to the thing inside that shape, if any.
pub(in crate::octree) type Exact<'a> = &'a mut dyn FnMut(Meeting) -> Option<f32>;

/// The first item along a ray. With no `exact` test, items are their shapes.
#[inline]
pub(in crate::octree) fn raycast(
    view: View<'_>,
    ray: &Ray,
    exact: Option<Exact<'_>>,
) -> Option<Meeting> {
    view.layout.root()?;
    match &view.layout.wrap {
        Some(wrap) => laps::raycast(view, wrap, ray, exact),
        None => Cast::new(ray, exact).at_home(view),
    }
}

#[inline(always)]
fn ray_distances<S: Simd>(ray: &Ray, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
    let (distances, hit) = ray.enters(boxes);
    Distances::of(distances).only(hit)
}

#[inline(always)]
fn along_leaf<S: Simd>(simd: S, ray: &Ray, view: View<'_>, slots: Range<u32>) -> LeafDistances<S> {
    let [low, high] = Items::<true>::new(view.layout, view.mask).leaf(simd, slots.clone());
    LeafDistances {
        first_slot: slots.start,
        halves: [
            ray_distances(ray, &low.boxes).only(low.live),
            ray_distances(ray, &high.boxes).only(high.live),
        ],
    }
}

/// The usual cast, which needs no look at single items.
struct FirstBox {
    ray: Ray,
    best: One,
}

impl<S: Simd> Probe<S> for FirstBox {
    #[inline(always)]
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
        ray_distances(&self.ray.without_sweep(), boxes)
    }

    #[inline(always)]
    fn bound(&self) -> Distance {
        self.best.bound()
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        self.best.add(
            simd,
            &along_leaf(simd, &self.ray.without_sweep(), view, node.slots(lane)),
        );
    }
}

/// Any cast. Of the items at the least distance, it finds the first by [`Ray::precedence`].
pub(super) struct Cast<'a, 'e> {
    ray: &'a Ray,
    exact: Option<Exact<'e>>,
    bound: Distance,
    first: Option<Rank>,
    /// Whether any box has been met at the very distance of the first item.
    has_ties: bool,
}

#[derive(Clone, Copy)]
struct Rank {
    meeting: Meeting,
    precedence: f32,
}

impl<'a, 'e> Cast<'a, 'e> {
    #[inline(always)]
    pub fn new(ray: &'a Ray, exact: Option<Exact<'e>>) -> Self {
        Self {
            ray,
            exact,
            bound: Distance::admitting(ray.max_distance),
            first: None,
            has_ties: false,
        }
    }

    #[inline(always)]
    pub fn first(&self) -> Option<Meeting> {
        self.first.map(|first| first.meeting)
    }

    /// How far along the ray anything can still matter.
    #[inline(always)]
    pub fn limit(&self) -> f32 {
        (self.first).map_or(self.ray.max_distance, |first| first.meeting.distance)
    }

    /// Starts with the items where they are stored. Returns the first of those.
    pub fn at_home(&mut self, view: View<'_>) -> Option<Meeting> {
        let ray = self.ray;
        if ray.radius > 0.0 || view.layout.columns.has_radii() {
            self.at_image(view, Vec3::ZERO);
            return self.first();
        }
        let start = start(view, ray.origin());
        if self.exact.is_none() && !ray.is_sweep() {
            let best = One::new(self.bound);
            let best = dispatch!(view.layout.level, simd => {
                let mut probe = FirstBox { ray: *ray, best };
                search(simd, view, start, &mut probe);
                probe.best
            });
            let (slot, distance) = best.found()?;
            // Exactly on an edge, another box may have a better claim.
            let bounds = view.layout.columns.core(slot).corners();
            if ray.without_sweep().precedence(&bounds) == 0.0 {
                let (distance, anchor) = (distance.get(), AT_HOME);
                self.take(
                    Meeting {
                        slot,
                        distance,
                        anchor,
                    },
                    0.0,
                );
                return self.first();
            }
        }
        let mut probe = CastAt {
            cast: self,
            items: StoredBoxes,
        };
        dispatch!(view.layout.level, simd => search(simd, view, start, &mut probe));
        self.first()
    }

    /// Goes on with the items moved by `shift`.
    pub fn at_image(&mut self, view: View<'_>, shift: Vec3) {
        let (ray, columns) = (self.ray, &view.layout.columns);
        let is_small = is_placeable(ray.origin().into()).all() && ray.radius <= COORDINATE_LIMIT;
        let items = Shapes {
            shift,
            is_round: columns.has_radii(),
            are_balls: !columns.has_boxes() && ray.carried == Vec3::ZERO && is_small,
        };
        let (start, mut probe) = (
            start(view, ray.origin() - shift),
            CastAt { cast: self, items },
        );
        dispatch!(view.layout.level, simd => search(simd, view, start, &mut probe));
    }

    /// Returns whether the item is the first so far.
    #[inline(always)]
    fn try_item(&mut self, mut meeting: Meeting, shape: Rounded) -> bool {
        if let Some(exact) = &mut self.exact {
            meeting.distance = exact(meeting).unwrap_or(f32::NAN);
        }
        let limit = self.limit();
        if !(0.0..=limit).contains(&meeting.distance) {
            return false;
        }
        let precedence = self.ray.precedence_of(&shape, meeting.distance);
        if (self.first)
            .is_some_and(|first| meeting.distance == limit && precedence >= first.precedence)
        {
            return false;
        }
        self.take(meeting, precedence);
        true
    }

    #[inline(always)]
    fn take(&mut self, meeting: Meeting, precedence: f32) {
        self.first = Some(Rank {
            meeting,
            precedence,
        });
        self.bound = Distance::of(meeting.distance);
        if precedence > 0.0 {
            self.bound = self.bound.next();
        }
    }
}

/// From outside, the nearest cell need not be the first along the ray.
#[inline(always)]
fn start(view: View<'_>, origin: Vec3) -> Option<Vec3> {
    view.layout.keys.surround(origin).then_some(origin)
}

/// How a cast sees the tree.
trait Targets: Copy {
    /// Boxes that hold the bounds of all the nodes' items.
    fn nodes<F: Real>(self, nodes: &Boxes<F>) -> Boxes<F>;
    fn bounds<S: Simd>(self, block: &Block<S>) -> Boxes<f32x16<S>>;
    /// At most the distance to each item.
    fn distances<S: Simd>(self, ray: &Ray, block: &Block<S>) -> Distances<S>;
    /// Offers an item that is no nearer than `least`. Returns whether it is the first so far.
    fn offer(self, cast: &mut Cast<'_, '_>, view: View<'_>, slot: u32, least: f32) -> bool;
}

/// Boxes where they are stored, for a ray with no radius.
#[derive(Clone, Copy)]
struct StoredBoxes;

impl Targets for StoredBoxes {
    #[inline(always)]
    fn nodes<F: Real>(self, nodes: &Boxes<F>) -> Boxes<F> {
        *nodes
    }

    #[inline(always)]
    fn bounds<S: Simd>(self, block: &Block<S>) -> Boxes<f32x16<S>> {
        block.boxes
    }

    #[inline(always)]
    fn distances<S: Simd>(self, ray: &Ray, block: &Block<S>) -> Distances<S> {
        ray_distances(ray, &block.boxes)
    }

    fn offer(self, cast: &mut Cast<'_, '_>, view: View<'_>, slot: u32, distance: f32) -> bool {
        let (anchor, shape) = (AT_HOME, Rounded::sharp(view.layout.columns.core(slot)));
        cast.try_item(
            Meeting {
                slot,
                distance,
                anchor,
            },
            shape,
        )
    }
}

/// Any items, moved by whole periods.
#[derive(Clone, Copy)]
struct Shapes {
    shift: Vec3,
    is_round: bool,
    /// Whether each item, with what the ray carries, is a ball.
    are_balls: bool,
}

impl Targets for Shapes {
    #[inline(always)]
    fn nodes<F: Real>(self, nodes: &Boxes<F>) -> Boxes<F> {
        if self.shift == Vec3::ZERO {
            return *nodes;
        }
        // A node is grown and then moved, but an item is moved and then grown.
        let moved = nodes.moved(self.shift);
        if self.is_round {
            loosened(&moved, nodes, self.shift.abs() * ERROR)
        } else {
            moved
        }
    }

    #[inline(always)]
    fn bounds<S: Simd>(self, block: &Block<S>) -> Boxes<f32x16<S>> {
        let cores = block.boxes.moved(self.shift);
        if self.is_round {
            cores.rounded(block.radii)
        } else {
            cores
        }
    }

    #[inline(always)]
    fn distances<S: Simd>(self, ray: &Ray, block: &Block<S>) -> Distances<S> {
        if self.are_balls {
            let (distances, hit) = ray.nears_balls(block.boxes.moved(self.shift).min, block.radii);
            Distances::of(distances).only(hit)
        } else {
            ray_distances(ray, &self.bounds(block))
        }
    }

    fn offer(self, cast: &mut Cast<'_, '_>, view: View<'_>, slot: u32, _: f32) -> bool {
        let Rounded { core, radius } = view.layout.columns.shape(slot);
        let anchor = if self.shift == Vec3::ZERO {
            AT_HOME
        } else {
            core.center() + self.shift
        };
        let (core, limit) = (core.moved(self.shift), cast.limit());
        let hit = cast
            .ray
            .hit_rounded(core, radius)
            .filter(|&distance| distance <= limit);
        hit.is_some_and(|distance| {
            cast.try_item(
                Meeting {
                    slot,
                    distance,
                    anchor,
                },
                Rounded { core, radius },
            )
        })
    }
}

struct CastAt<'c, 'a, 'e, T> {
    cast: &'c mut Cast<'a, 'e>,
    items: T,
}

/// The boxes that could hold a better item than `first`. Without this, a pile of equal boxes would
/// be searched to the last. It is seldom needed, so its callers share one copy.
#[inline(never)]
fn outranking<S: Simd>(ray: &Ray, boxes: &Boxes<f32x16<S>>, first: Rank) -> mask32x16<S> {
    boxes.min[0].simd.vectorize(
        #[inline(always)]
        || {
            ray.enters(boxes).0.simd_lt(first.meeting.distance)
                | ray.precedence(boxes).simd_lt(first.precedence)
        },
    )
}

impl<S: Simd, T: Targets> Probe<S> for CastAt<'_, '_, '_, T> {
    #[inline(always)]
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
        ray_distances(self.cast.ray, &self.items.nodes(boxes))
    }

    #[inline(always)]
    fn bound(&self) -> Distance {
        self.cast.bound
    }

    #[inline(always)]
    fn narrow(&self, node: &Node, lanes: mask32x16<S>) -> Option<mask32x16<S>> {
        let first = self
            .cast
            .first
            .filter(|_| self.cast.has_ties && lanes.any_true())?;
        Some(outranking(
            self.cast.ray,
            &self.items.nodes(&node.boxes(lanes.token())),
            first,
        ))
    }

    #[inline(always)]
    fn scan(&mut self, simd: S, view: View<'_>, node: &Node, lane: usize) {
        let slots = node.slots(lane);
        let [low, high] = Items::<true>::new(view.layout, view.mask).leaf(simd, slots.clone());
        let mut halves = [
            self.items.distances(self.cast.ray, &low).only(low.live),
            self.items.distances(self.cast.ray, &high).only(high.live),
        ];
        let mut is_new_first = true;
        loop {
            if let Some(first) = self.cast.first.filter(|_| is_new_first) {
                let ([low, high], least) = (halves, Distance::of(first.meeting.distance));
                let tied = low
                    .except(low.below(least))
                    .min(high.except(high.below(least)));
                if tied.below(self.cast.bound).any_true() {
                    self.cast.has_ties = true;
                    let blocks =
                        Items::<true>::new(view.layout, view.mask).leaf(simd, slots.clone());
                    for (half, block) in halves.iter_mut().zip(&blocks) {
                        *half =
                            half.only(outranking(self.cast.ray, &self.items.bounds(block), first));
                    }
                }
            }
            // The nearer of each lane's two items stands for the lane.
            let [low, high] = halves;
            let Some(lane) = low.min(high).take_first(self.cast.bound) else {
                break;
            };
            let both = [low.store().get(lane), high.store().get(lane)];
            let half = usize::from(both[1] < both[0]);
            halves[half] = halves[half].except(counting_from(simd, 0).simd_eq(lane as u32));
            let slot = slots.start + (half * LANES + lane) as u32;
            is_new_first = self.items.offer(self.cast, view, slot, both[half].get());
        }
    }
}
