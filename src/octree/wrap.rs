//! Worlds that wrap around.
//!
//! Each item is stored once, in the world's box, and has an *image* at every whole number of periods
//! from there. A search sees the image whose centre is nearest to an *anchor*: the centre of the
//! query. Most queries lie well clear of the seams, and run as if there were none.

use glam::{DVec3, Vec3, Vec3A};

use super::item::{COORDINATE_LIMIT, Item, is_placeable};
use super::layout::Layout;
use super::seams::{Axes, Image, Seams};
use super::{Hit, Octree};
use crate::shape::{Aabb, Ray, Region, vec3};

/// A ray that starts more periods than this from the box is brought into it, so that a hit
/// can count all that it goes.
const FARTHEST_ORIGIN: f32 = 400.0;

/// The box of a world that wraps on at least one axis.
#[derive(Clone, Copy)]
pub(super) struct Wrap {
    /// Endless on an axis that does not wrap.
    pub bounds: Aabb,
    pub seams: Seams,
    /// Holds every item.
    pub items: Aabb,
    /// No image touches this, other than the items as they are stored.
    clear: Aabb,
}

impl Wrap {
    fn new(bounds: Aabb) -> Option<Self> {
        let Aabb { min, max } = Aabb::new(bounds.min, bounds.max);
        let (min, max) = (Vec3A::from(min), Vec3A::from(max));
        let is_long = (max - min).cmpge(Vec3A::splat(1.0 / COORDINATE_LIMIT));
        let wraps = is_placeable(min) & is_placeable(max) & is_long;
        let bounds = Aabb {
            min: Vec3A::select(wraps, min, Vec3A::NEG_INFINITY).into(),
            max: Vec3A::select(wraps, max, Vec3A::INFINITY).into(),
        };
        wraps.any().then(|| Self {
            bounds,
            seams: Seams::new(min, max).only(wraps),
            items: Aabb::EMPTY,
            clear: bounds,
        })
    }

    /// Notes that all the items lie in `items`.
    #[inline]
    pub fn set_items(&mut self, items: Aabb) {
        let (min, max) = (Vec3A::from(items.min), Vec3A::from(items.max));
        let step =
            self.seams.period - (min.abs() + max.abs() + self.seams.period) * (8.0 * f32::EPSILON);
        let wraps = self.seams.period.cmpgt(Vec3A::ZERO);
        self.items = items;
        self.clear = Aabb {
            min: Vec3A::select(wraps, max - step, Vec3A::NEG_INFINITY).into(),
            max: Vec3A::select(wraps, min + step, Vec3A::INFINITY).into(),
        };
    }

    /// Whether a search that keeps to `reach` can ignore the seams.
    #[inline(always)]
    pub fn is_clear(&self, reach: Aabb) -> bool {
        self.clear.contains(&reach)
    }

    /// The seams that a search must allow for if it keeps to `reach`, or else goes anywhere.
    #[inline(always)]
    pub fn seams_in(&self, reach: Option<Aabb>) -> Option<Seams> {
        let Some(Aabb { min, max }) = reach else {
            return Some(self.seams);
        };
        let (min, max) = (Vec3A::from(min), Vec3A::from(max));
        let is_clear = min.cmpge(self.clear.min.into()) & max.cmple(self.clear.max.into());
        (!is_clear.all()).then(|| self.seams.only(!is_clear))
    }

    /// Whether a point is in the box, whose upper faces belong to the next image.
    #[inline(always)]
    pub fn holds(&self, point: Vec3A) -> bool {
        (point.cmpge(self.bounds.min.into()) & point.cmplt(self.bounds.max.into())).all()
    }

    /// The image of a point that is in the box. An infinity has none, and gives a NaN.
    #[inline(always)]
    pub fn bring_point(&self, point: Vec3) -> Vec3 {
        if self.holds(point.into()) {
            point
        } else {
            self.bring_outsider(point)
        }
    }

    fn bring_outsider(&self, mut point: Vec3) -> Vec3 {
        for axis in 0..3 {
            let (min, max) = (self.bounds.min[axis], self.bounds.max[axis]);
            if self.seams.period[axis] > 0.0 && !(min..max).contains(&point[axis]) {
                let (value, period) = (f64::from(point[axis]), f64::from(self.seams.period[axis]));
                let periods = (value - f64::from(min)) / period;
                // A remainder is exact however large the number, but slow.
                let offset = if periods.abs() < 1e6 {
                    value - f64::from(periods as i32) * period - f64::from(min)
                } else {
                    (value % period - f64::from(min)) % period
                };
                let offset = if offset < 0.0 {
                    offset + period
                } else {
                    offset
                };
                let inside = (f64::from(min) + offset) as f32;
                point[axis] = if inside >= max { min } else { inside };
            }
        }
        point
    }

    /// The image of a box whose centre is in the world's.
    #[inline]
    pub fn bring_box(&self, aabb: Aabb) -> Aabb {
        let center = aabb.center();
        if self.holds(center.into()) {
            return aabb;
        }
        let inside = self.bring_outsider(center);
        let stays = inside.cmpeq(center) | Vec3::from(self.seams.period).cmpeq(Vec3::ZERO);
        let (min, max, period) = (
            aabb.min.as_dvec3(),
            aabb.max.as_dvec3(),
            self.seams.period.as_dvec3(),
        );
        // Rounding could leave the centre of a far wider box many periods away, so that is cut
        // short, and centred anew.
        let half = ((max - min) * 0.5).min(period * 1e6);
        let [min, max] = [(min, -half), (max, half)].map(|(corner, half)| {
            let offset = DVec3::select(half.abs().cmpgt(period), half, corner - center.as_dvec3());
            Vec3::select(
                stays,
                corner.as_vec3(),
                (inside.as_dvec3() + offset).as_vec3(),
            )
        });
        Aabb { min, max }
    }

    /// The same for a query, with its anchor. On an axis where it is endless, it sees everything.
    #[inline]
    pub fn bring_query(&self, mut aabb: Aabb) -> (Aabb, Vec3) {
        let endless =
            !aabb.center().is_finite_mask() & Vec3::from(self.seams.period).cmpgt(Vec3::ZERO);
        let middle = self.bounds.center();
        aabb.min = Vec3::select(endless, middle, aabb.min);
        aabb.max = Vec3::select(endless, middle, aabb.max);
        let inside = self.bring_box(aabb);
        let min = Vec3::select(endless, Vec3::NEG_INFINITY, inside.min);
        let max = Vec3::select(endless, Vec3::INFINITY, inside.max);
        (Aabb { min, max }, inside.center())
    }

    /// [`bring_box`](Self::bring_box) for an item's corners. A bad item stays bad.
    #[inline]
    pub fn bring_corners(&self, lower: &mut Vec3, upper: Option<&mut Vec3>) {
        let (min, max) = (*lower, *upper.as_deref().unwrap_or(lower));
        let core = Aabb { min, max };
        if !self.holds(core.center().into()) && is_placeable(core.center().into()).all() {
            let Aabb { min, max } = self.bring_box(core);
            *lower = min;
            if let Some(upper) = upper {
                *upper = max;
            }
        }
    }

    /// The images of the whole tree that can hold, for some point between two corners, the nearest
    /// image of an item that is within `reach` of it.
    pub fn images_near(&self, [min, max]: [DVec3; 2], reach: Vec3) -> Images {
        let mut images = Images::default();
        for axis in (0..3).filter(|&axis| self.seams.period[axis] > 0.0) {
            let period = f64::from(self.seams.period[axis]);
            let (min, max, reach) = (min[axis], max[axis], f64::from(reach[axis]));
            let ends = |aabb: Aabb| [aabb.min[axis], aabb.max[axis]].map(f64::from);
            let ([low, high], [start, end]) = (ends(self.items), ends(self.bounds));
            let size = min.abs() + max.abs() + low.abs() + high.abs() + reach;
            let reach = reach + size * f64::from(8.0 * f32::EPSILON);
            // A nearest image has its centre at most half a period away. The other half is to spare.
            let first = (min - reach - high).max(min - period - end) / period;
            let last = (max + reach - low).min(max + period - start) / period;
            let floor = |value: f64| value as i64 as f64 - f64::from(value < value as i64 as f64);
            (images.first[axis], images.last[axis]) = (-floor(-first), floor(last));
        }
        images
    }
}

/// A block of images of the whole tree, by their numbers of periods from the stored one.
#[derive(Clone, Copy, Default)]
pub(super) struct Images {
    first: DVec3,
    last: DVec3,
}

impl Images {
    /// The most on each axis. No ray and no slide that is allowed spans this many periods.
    const WIDEST: f64 = 256.0;

    pub fn holds(&self, periods: DVec3) -> bool {
        (periods.cmpge(self.first) & periods.cmple(self.last)).all()
    }

    /// Each one, roughly in the order of `direction`.
    pub fn each(self, direction: Vec3) -> impl Iterator<Item = DVec3> {
        let counts = (self.last - self.first + 1.0)
            .min(DVec3::splat(Self::WIDEST))
            .as_uvec3();
        let backwards = direction.cmplt(Vec3::ZERO);
        let rows = (0..counts.z).flat_map(move |z| (0..counts.y).map(move |y| (y, z)));
        rows.flat_map(move |(y, z)| {
            (0..counts.x).map(move |x| {
                let steps = DVec3::new(x.into(), y.into(), z.into());
                DVec3::select(backwards, self.last - steps, self.first + steps)
            })
        })
    }
}

impl Layout {
    pub fn set_wrap(&mut self, wrap: Option<Wrap>) {
        self.period = wrap.map_or(Vec3::ZERO, |wrap| wrap.seams.period.into());
        self.wrap = wrap;
    }

    #[inline]
    pub fn wrapping_axes(&self) -> Axes {
        Axes::of(self.wrap.as_ref().map(|wrap| wrap.seams))
    }

    /// Moves `images`, which start as [`Image::UNMOVED`], to those of `slots` that are nearest to
    /// an anchor. A search usually crosses one seam, so that is the only column to read.
    pub fn add_periods(&self, slots: &[u32], (anchor, crossed): (Vec3, Axes), images: &mut [u32]) {
        let Some(wrap) = &self.wrap else { return };
        for axis in crossed.each() {
            let (anchor, lower) = (anchor[axis], &self.columns.lower[axis][..]);
            let upper = self
                .columns
                .has_boxes()
                .then_some(&self.columns.upper[axis][..]);
            for (image, slot) in images.iter_mut().zip(slots.iter().map(|&it| it as usize)) {
                let center = upper.map_or(lower[slot], |upper| (lower[slot] + upper[slot]) * 0.5);
                *image = wrap
                    .seams
                    .nearest_on(axis, Image(*image), anchor - center)
                    .0;
            }
        }
    }

    /// The same ray, unless it starts very far from a world that wraps.
    #[inline(always)]
    pub fn bring_ray(&self, ray: &Ray) -> Ray {
        let Some(wrap) = &self.wrap else { return *ray };
        let offset = wrap.seams.across((ray.origin() - wrap.bounds.min).into());
        if (offset.abs() * wrap.seams.inverse).max_element() > FARTHEST_ORIGIN {
            return ray.starting_at(wrap.bring_point(ray.origin()));
        }
        *ray
    }
}

impl<K, T> Octree<K, T> {
    /// Makes the world wrap around at the faces of a box, or with `None` stops it. This holds from
    /// the next rebuild, or at once if the index is empty.
    ///
    /// An axis does not wrap if its length is zero, infinite or NaN. Items and query points outside
    /// the box are brought into it.
    ///
    /// | Query | What it sees |
    /// |---|---|
    /// | Spheres, boxes, nearest, pairs, passes, kernels, `Interest` | Each item once, at its nearest image |
    /// | Rays and sweeps | Each item once, where they first meet it. They end after 64 periods, adding up the axes |
    /// | [`slide`](crate::slide) | Every image that the body comes near |
    /// | Other regions, `iter`, `get`, `Cell`, a selection's filter | The items inside the box |
    ///
    /// ```
    /// use hecs_spatial::{Aabb, Item, Octree};
    ///
    /// let mut rocks = Octree::new();
    /// rocks.set_wrap(Some(Aabb::new([0.0, 0.0], [100.0, 100.0])));
    /// rocks.rebuild_from([("rock", Item::point([99.0, 50.0]))]);
    ///
    /// let (rock, distance) = rocks.nearest([2.0, 50.0], 10.0).unwrap();
    /// assert_eq!((rock.position().x, distance), (-1.0, 3.0));
    /// ```
    pub fn set_wrap(&mut self, bounds: Option<Aabb>) {
        self.next_wrap = bounds.and_then(Wrap::new);
        if self.is_empty() {
            self.layout.set_wrap(self.next_wrap);
        }
    }

    /// The box that the world wraps around now. It is endless on an axis that does not wrap.
    pub fn wrap(&self) -> Option<Aabb> {
        self.layout.wrap.as_ref().map(|wrap| wrap.bounds)
    }

    /// Where a point is once it has been brought into the box of [`set_wrap`](Self::set_wrap).
    #[inline]
    pub fn wrapped<const N: usize>(&self, point: impl Into<[f32; N]>) -> Vec3 {
        let point = vec3(point);
        (self.layout.wrap.as_ref()).map_or(point, |wrap| wrap.bring_point(point))
    }

    /// The image of the item in a slot that is nearest to `anchor`.
    #[inline(always)]
    pub(super) fn hit_near(&self, slot: u32, anchor: Vec3) -> Hit<'_, K, T> {
        let (hit, columns) = (Hit::new(self, slot), &self.layout.columns);
        match &self.layout.wrap {
            Some(wrap) => hit.at(wrap.seams.nearest(columns.center(slot), anchor)),
            None => hit,
        }
    }

    /// Readies a single item for the tail.
    #[inline]
    pub(super) fn bring_in(&mut self, mut item: Item<T>) -> Item<T> {
        if let Some(wrap) = &mut self.layout.wrap {
            wrap.bring_corners(&mut item.lower, item.upper.as_mut());
            wrap.set_items(wrap.items.union(item.bounds()));
        }
        item
    }
}
