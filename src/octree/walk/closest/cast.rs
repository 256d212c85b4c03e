//! Ray casts, as probes for the closest-first walk.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};
use glam::Vec3;

use super::best::One;
use super::distance::{Distance, Distances};
use super::first_boxes::first_boxes;
use super::targets::{Shapes, StoredBoxes, Targets};
use super::{Probe, Size, laps, search};
use crate::octree::blocks::Items;
use crate::octree::item::{COORDINATE_LIMIT, is_placeable};
use crate::octree::node::Node;
use crate::octree::seams::Image;
use crate::octree::walk::View;
use crate::shape::{Boxes, Ray};
use crate::simd::{LANES, counting_from, dispatch};

/// An item that a ray hits.
#[derive(Clone, Copy)]
pub(in crate::octree) struct Meeting {
    pub slot: u32,
    pub distance: f32,
    pub image: Image,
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
    if view.layout.is_plain() {
        return at_boxes(view, ray, exact);
    }
    match &view.layout.wrap {
        Some(wrap) => laps::raycast(view, wrap, ray, exact),
        None => Cast::new(ray, exact).at_home(view),
    }
}

/// [`Cast::at_home`] for a plain tree. Making no `Cast` until one is needed saves a ray 3%.
fn at_boxes(view: View<'_>, ray: &Ray, exact: Option<Exact<'_>>) -> Option<Meeting> {
    if exact.is_none() && !ray.is_sweep() {
        let (meeting, is_sure) = first_box(view, ray)?;
        if is_sure {
            return Some(meeting);
        }
    }
    let mut cast = Cast::new(ray, exact);
    cast.at_home_by_items(view);
    cast.first()
}

/// The first box along a plain ray, and whether it is sure to be. Exactly on an edge, another box
/// may have a better claim.
#[inline(always)]
fn first_box(view: View<'_>, ray: &Ray) -> Option<(Meeting, bool)> {
    let best = first_boxes(view, ray, One::new(Distance::admitting(ray.max_distance)));
    let (slot, distance) = best.found()?;
    let (distance, image) = (distance.get(), Image::HOME);
    let columns = &view.layout.columns;
    // Every point is hit on its corner, so among points none has.
    let is_sure = !columns.has_boxes()
        || ray
            .without_sweep()
            .precedence(&columns.core(slot).corners())
            == 0.0;
    Some((
        Meeting {
            slot,
            distance,
            image,
        },
        is_sure,
    ))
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
        if self.exact.is_none() && !self.ray.is_sweep() && !view.layout.columns.has_radii() {
            let (meeting, is_sure) = first_box(view, self.ray)?;
            if is_sure {
                self.take(meeting, 0.0);
                return Some(meeting);
            }
        }
        self.at_home_by_items(view);
        self.first()
    }

    #[inline(always)]
    fn at_home_by_items(&mut self, view: View<'_>) {
        if self.ray.radius > 0.0 || view.layout.columns.has_radii() {
            self.at_image(view, Image::HOME, Vec3::ZERO);
        } else {
            self.search(view, self.ray.origin(), StoredBoxes);
        }
    }

    /// Goes on with the items at one image, which moves them by `shift`.
    pub fn at_image(&mut self, view: View<'_>, image: Image, shift: Vec3) {
        let (ray, columns) = (self.ray, &view.layout.columns);
        let is_small = is_placeable(ray.origin().into()).all() && ray.radius <= COORDINATE_LIMIT;
        let (from, is_round) = (ray.origin() - shift, columns.has_radii());
        let are_balls = is_round && !columns.has_boxes() && ray.carried == Vec3::ZERO;
        if are_balls && is_small && image == Image::HOME {
            self.search(
                view,
                from,
                Shapes::<true> {
                    shift,
                    image,
                    is_round,
                },
            );
        } else {
            self.search(
                view,
                from,
                Shapes::<false> {
                    shift,
                    image,
                    is_round,
                },
            );
        }
    }

    /// `origin` is that of the ray among the items as they are stored.
    #[inline(never)]
    fn search(&mut self, view: View<'_>, origin: Vec3, items: impl Targets) {
        let (start, mut probe) = (start(view, origin), CastAt { cast: self, items });
        dispatch!(view.layout.level, simd => search(simd, view, start, &mut probe));
    }

    /// Returns whether an item that is no nearer than `least` is the first so far.
    fn try_item(&mut self, view: View<'_>, items: impl Targets, slot: u32, least: f32) -> bool {
        let ((shape, image), limit) = (items.item(&view.layout.columns, slot), self.limit());
        let Some(distance) = items.hit(self.ray, &shape, least).filter(|&it| it <= limit) else {
            return false;
        };
        let mut meeting = Meeting {
            slot,
            distance,
            image,
        };
        if let Some(exact) = &mut self.exact {
            meeting.distance = exact(meeting).unwrap_or(f32::NAN);
        }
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
pub(super) fn start(view: View<'_>, origin: Vec3) -> Option<Vec3> {
    view.layout.keys.surround(origin).then_some(origin)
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
    const SIZE: Size = T::SIZE;

    #[inline(always)]
    fn distances(&self, boxes: &Boxes<f32x16<S>>) -> Distances<S> {
        self.items.node_distances(self.cast.ray, boxes)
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
        if self.items.misses(self.cast.ray, &low, &high) {
            return;
        }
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
            is_new_first = self.cast.try_item(view, self.items, slot, both[half].get());
        }
    }
}
