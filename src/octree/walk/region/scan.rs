//! Turns a region walk into slots, one small batch at a time.

use std::ops::Range;

use fearless_simd::Simd;
use glam::Vec3;

use super::runs::{Run, Runs};
use super::shapes::Through;
use super::{Test, Walk};
use crate::octree::blocks::Items;
use crate::octree::node::LEAF;
use crate::octree::walk::closest::{Meetings, stays_clear};
use crate::octree::walk::lens::Lens;
use crate::octree::walk::{View, run_kernel};
use crate::octree::wrap::AT_HOME;
use crate::shape::{Aabb, Ray, Region, Rounded, Shape, Sphere};
use crate::simd::{LANES, append, counting_from};

/// The most runs that wait to be scanned.
const FOUND: usize = 48;
/// The most slots in a batch.
const BATCH: usize = 128;

/// A `within` query in progress.
#[derive(Clone)]
pub(in crate::octree) struct Scan {
    walk: Walk,
    started: bool,
    done: bool,
    runs: Runs<[u32; FOUND]>,
    unscanned: Range<usize>,
    slots: [u32; BATCH],
    /// The items of the last batch are at their images nearest to this.
    pub anchor: Vec3,
    /// A ray that crosses a seam finds all its items at once, so that none comes twice.
    meetings: Meetings,
}

impl Scan {
    #[inline]
    pub fn new() -> Self {
        Self {
            walk: Walk::new(),
            started: false,
            done: false,
            runs: Runs::new(),
            unscanned: 0..0,
            slots: [0; BATCH],
            anchor: AT_HOME,
            meetings: Meetings::default(),
        }
    }

    /// The slots of the last batch, and more after them.
    #[inline(always)]
    pub fn slots(&self) -> &[u32; BATCH] {
        &self.slots
    }

    /// Finds the next batch, and returns its length: 0 at the end.
    #[inline]
    pub fn next_batch(&mut self, view: View<'_>, region: &impl Region) -> usize {
        if self.done {
            return 0;
        }
        match region.shape() {
            Some(Shape::Sphere(sphere)) if sphere.limit < 0.0 => 0,
            Some(Shape::Aabb(aabb)) if !aabb.is_valid() => 0,
            Some(shape) => self.shape_batch(view, shape),
            None => self.custom_batch(view, region),
        }
    }

    fn shape_batch(&mut self, view: View<'_>, shape: Shape<'_>) -> usize {
        match shape {
            Shape::Sphere(sphere) => self.sphere_batch(view, *sphere),
            Shape::Aabb(aabb) => self.aabb_batch(view, *aabb),
            Shape::Frustum(frustum) => self.batch(view, frustum, || frustum.bounds()),
            Shape::Ray(ray) if stays_clear(view, ray) => self.ray_batch(view, ray),
            Shape::Ray(ray) => self.next_meeting(view, ray),
        }
    }

    #[inline(always)]
    fn sphere_batch(&mut self, view: View<'_>, mut sphere: Sphere) -> usize {
        let mut seams = None;
        if let Some(wrap) = &view.layout.wrap {
            sphere.center = wrap.bring_point(sphere.center);
            if sphere.center.is_nan() {
                return 0;
            }
            seams = wrap.seams_in(sphere.bounds());
            self.anchor = seams.map_or(AT_HOME, |_| sphere.center);
        }
        if seams.is_none() && !view.layout.columns.has_radii() {
            return self.batch(view, sphere, || sphere.bounds());
        }
        let lens = Lens::new(
            view.layout,
            seams,
            Rounded::sharp(Aabb::point(sphere.center)),
        );
        self.batch(view, Through(lens, sphere), || {
            sphere.bounds().filter(|_| seams.is_none())
        })
    }

    #[inline(always)]
    fn aabb_batch(&mut self, view: View<'_>, mut aabb: Aabb) -> usize {
        let mut seams = None;
        if let Some(wrap) = &view.layout.wrap {
            let anchor;
            (aabb, anchor) = wrap.bring_query(aabb);
            seams = wrap.seams_in(Some(aabb));
            self.anchor = seams.map_or(AT_HOME, |_| anchor);
        }
        if seams.is_none() && !view.layout.columns.has_radii() {
            return self.batch(view, aabb, || Some(aabb));
        }
        let mut lens = Lens::new(view.layout, seams, Rounded::sharp(aabb));
        lens.anchor = self.anchor;
        self.batch(view, Through(lens, aabb), || {
            seams.is_none().then_some(aabb)
        })
    }

    /// The kernel finds the items whose bounds are hit.
    fn ray_batch(&mut self, view: View<'_>, ray: &Ray) -> usize {
        loop {
            let (found, columns) = (self.batch(view, *ray, || None), &view.layout.columns);
            if ray.radius == 0.0 && !columns.has_radii() {
                return found;
            }
            let mut len = 0;
            for at in 0..found {
                let Rounded { core, radius } = columns.shape(self.slots[at]);
                self.slots[len] = self.slots[at];
                len += usize::from(ray.hit_rounded(core, radius).is_some());
            }
            if len > 0 || self.done {
                return len;
            }
        }
    }

    fn next_meeting(&mut self, view: View<'_>, ray: &Ray) -> usize {
        if !std::mem::replace(&mut self.started, true) {
            self.meetings.find(view, ray, usize::MAX, None);
            self.unscanned = 0..self.meetings.len();
        }
        let Some(rank) = self.unscanned.next() else {
            return 0;
        };
        let (slot, distance) = self.meetings.get(rank);
        (self.slots[0], self.anchor) = (slot, ray.at(distance));
        1
    }

    fn custom_batch(&mut self, view: View<'_>, region: &dyn Region) -> usize {
        self.batch(view, region, || region.bounds())
    }

    /// `bounds` gives a box that every match touches, if there is one.
    #[inline(always)]
    fn batch<R: Test>(
        &mut self,
        view: View<'_>,
        region: R,
        bounds: impl Fn() -> Option<Aabb>,
    ) -> usize {
        run_kernel!([view.layout], points if R::CHEAPER_FOR_POINTS, |simd, BOXES| {
            self.batch_at::<_, _, BOXES>(simd, view, region, &bounds)
        })
    }

    #[inline(always)]
    fn batch_at<S: Simd, R: Test, const BOXES: bool>(
        &mut self,
        simd: S,
        view: View<'_>,
        region: R,
        bounds: &impl Fn() -> Option<Aabb>,
    ) -> usize {
        if !std::mem::replace(&mut self.started, true) {
            self.walk
                .enter(simd, view.layout, bounds().filter(Aabb::is_valid));
        }
        let items = Items::<BOXES>::new(view.layout, view.mask);
        let Range {
            start: mut next,
            end: mut found,
        } = self.unscanned;
        let mut len = 0;
        loop {
            while next < found && len + LEAF <= BATCH {
                match self.runs.get(next) {
                    Run::Leaf(slots) => {
                        for block in &mut items.leaf(simd, slots) {
                            if R::SEES_BOUNDS {
                                block.boxes = items.bounds_in(block);
                            }
                            let matches = region.matches::<S, BOXES>(block);
                            len = append(&mut self.slots, len, block.slots, matches);
                        }
                        next += 1;
                    }
                    Run::Enclosed(Range {
                        start: mut first,
                        end,
                    }) => {
                        while first < end && len + LANES <= BATCH {
                            let live = items.live(simd, first..end);
                            len = append(&mut self.slots, len, counting_from(simd, first), live);
                            first += LANES as u32;
                        }
                        self.runs.trim_enclosed(next, first);
                        next += usize::from(first >= end);
                    }
                }
            }
            self.done = next == found && self.walk.is_done();
            if self.done || next < found {
                self.unscanned = next..found;
                return len;
            }
            let runs = self.runs.room();
            (next, found) = (0, self.walk.advance(simd, view, (region, None), runs));
        }
    }
}
