//! Turns a region walk into slots, one small batch at a time.

use std::ops::Range;

use fearless_simd::Simd;
use glam::Vec3;

use super::runs::{Run, Runs};
use super::shapes::{Custom, Through};
use super::{Test, Walk};
use crate::octree::blocks::Items;
use crate::octree::node::LEAF;
use crate::octree::seams::{Axes, Image};
use crate::octree::walk::closest::{Meetings, stays_clear};
use crate::octree::walk::lens::Lens;
use crate::octree::walk::{View, run_kernel};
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
    /// At a seam, a batch has only the first half of `slots`, and its images have the rest.
    is_at_seam: bool,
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
            is_at_seam: false,
            meetings: Meetings::default(),
        }
    }

    /// The slots of the last batch, and more after them.
    #[inline(always)]
    pub fn slots(&self) -> &[u32; BATCH] {
        &self.slots
    }

    /// The bits of their images, or nothing if they are all at home.
    #[inline(always)]
    pub fn images(&self) -> &[u32] {
        if self.is_at_seam {
            &self.slots[BATCH / 2..]
        } else {
            &[]
        }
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
            Shape::Sphere(sphere) if view.layout.is_plain() => self.plain_sphere(view, sphere),
            Shape::Sphere(sphere) => self.any_sphere(view, *sphere),
            Shape::Aabb(aabb) if view.layout.is_plain() => self.plain_aabb(view, aabb),
            Shape::Aabb(aabb) => self.any_aabb(view, *aabb),
            Shape::Frustum(frustum) => self.batch(view, frustum, || frustum.bounds()),
            Shape::Ray(ray) if stays_clear(view, ray) => self.ray_batch(view, ray),
            Shape::Ray(ray) => self.next_meeting(view, ray),
        }
    }

    #[inline(never)]
    fn plain_sphere(&mut self, view: View<'_>, sphere: &Sphere) -> usize {
        self.batch(view, *sphere, || sphere.bounds())
    }

    #[inline(never)]
    fn plain_aabb(&mut self, view: View<'_>, aabb: &Aabb) -> usize {
        self.batch(view, *aabb, || Some(*aabb))
    }

    #[inline(never)]
    fn any_sphere(&mut self, view: View<'_>, mut sphere: Sphere) -> usize {
        let mut seams = None;
        if let Some(wrap) = &view.layout.wrap {
            sphere.center = wrap.bring_point(sphere.center);
            if sphere.center.is_nan() {
                return 0;
            }
            seams = wrap.seams_in(sphere.bounds());
        }
        if seams.is_none() && !view.layout.columns.has_radii() {
            return self.plain_sphere(view, &sphere);
        }
        let lens = Lens::new(
            view.layout,
            seams,
            Rounded::sharp(Aabb::point(sphere.center)),
        );
        self.batch_through(view, Through(lens, sphere), sphere.bounds())
    }

    #[inline(never)]
    fn any_aabb(&mut self, view: View<'_>, mut aabb: Aabb) -> usize {
        let (mut seams, mut anchor) = (None, Vec3::ZERO);
        if let Some(wrap) = &view.layout.wrap {
            (aabb, anchor) = wrap.bring_query(aabb);
            seams = wrap.seams_in(Some(aabb));
        }
        if seams.is_none() && !view.layout.columns.has_radii() {
            return self.plain_aabb(view, &aabb);
        }
        let mut lens = Lens::new(view.layout, seams, Rounded::sharp(aabb));
        lens.anchor = anchor;
        self.batch_through(view, Through(lens, aabb), Some(aabb))
    }

    #[inline(always)]
    fn batch_through<R>(
        &mut self,
        view: View<'_>,
        region: Through<R>,
        bounds: Option<Aabb>,
    ) -> usize
    where
        Through<R>: Test,
    {
        let (Lens { seams, anchor, .. }, bounds) =
            (region.0, bounds.filter(|_| region.0.seams.is_none()));
        self.is_at_seam = seams.is_some();
        let len = self.batch(view, region, || bounds);
        if self.is_at_seam {
            self.find_images(view, len, (anchor, Axes::of(seams)));
        }
        len
    }

    fn find_images(&mut self, view: View<'_>, len: usize, from: (Vec3, Axes)) {
        let (slots, images) = self.slots.split_at_mut(BATCH / 2);
        images.fill(Image::UNMOVED.0);
        view.layout.add_periods(&slots[..len], from, images);
    }

    /// The kernel finds the items whose bounds are hit.
    #[inline(never)]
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

    #[inline(never)]
    fn next_meeting(&mut self, view: View<'_>, ray: &Ray) -> usize {
        if !std::mem::replace(&mut self.started, true) {
            self.meetings.find(view, ray, usize::MAX, None);
            self.unscanned = 0..self.meetings.len();
        }
        let Some(rank) = self.unscanned.next() else {
            return 0;
        };
        let (slot, distance) = self.meetings.get(rank);
        (self.slots[0], self.is_at_seam) = (slot, true);
        let anchor = view.layout.bring_ray(ray).at(distance);
        self.find_images(view, 1, (anchor, view.layout.wrapping_axes()));
        1
    }

    fn custom_batch(&mut self, view: View<'_>, region: &dyn Region) -> usize {
        let bounds = region.bounds().filter(Aabb::is_valid);
        self.batch(view, Custom { region, bounds }, || bounds)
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
        let (mut len, room) = (
            0,
            if R::MAY_CROSS_SEAMS && self.is_at_seam {
                BATCH / 2
            } else {
                BATCH
            },
        );
        loop {
            while next < found && len + LEAF <= room {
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
                        while first < end && len + LANES <= room {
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
