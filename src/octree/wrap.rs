//! Worlds that wrap around.
//!
//! Each item is stored once, in the world's box, and has an *image* at every whole number of periods
//! from there. A search sees the image whose centre is nearest to an *anchor*: the centre of the
//! query. Most queries lie well clear of the seams, and run as if there were none.

use glam::{Vec3, Vec3A};

use super::Octree;
use super::item::{COORDINATE_LIMIT, Item, is_placeable};
use crate::shape::{Aabb, Boxes, Region, vec3};
use crate::simd::Real;

/// In place of an anchor: an item is seen where it is stored.
pub(crate) const AT_HOME: Vec3 = Vec3::NAN;

/// The box of a world that wraps on at least one axis.
#[derive(Clone, Copy)]
pub(super) struct Wrap {
    /// Endless on an axis that does not wrap.
    pub bounds: Aabb,
    /// Zero on such an axis, as is its inverse.
    pub period: Vec3A,
    inverse: Vec3A,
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
            period: Vec3A::select(wraps, max - min, Vec3A::ZERO),
            inverse: Vec3A::select(wraps, (max - min).recip(), Vec3A::ZERO),
            items: Aabb::EMPTY,
            clear: bounds,
        })
    }

    /// Whether the two have the same box.
    #[inline]
    #[expect(dead_code)]
    pub fn is_like(&self, other: &Self) -> bool {
        self.bounds == other.bounds
    }

    /// Notes that all the items lie in `items`.
    #[inline]
    pub fn set_items(&mut self, items: Aabb) {
        let (min, max) = (Vec3A::from(items.min), Vec3A::from(items.max));
        let step = self.period - (min.abs() + max.abs() + self.period) * (8.0 * f32::EPSILON);
        let wraps = self.period.cmpgt(Vec3A::ZERO);
        self.items = items;
        self.clear = Aabb {
            min: Vec3A::select(wraps, max - step, Vec3A::NEG_INFINITY).into(),
            max: Vec3A::select(wraps, min + step, Vec3A::INFINITY).into(),
        };
    }

    /// Whether a search that keeps to `reach` can ignore the seams.
    #[inline(always)]
    #[expect(dead_code)]
    pub fn is_clear(&self, reach: Aabb) -> bool {
        self.clear.contains(&reach)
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
            if self.period[axis] > 0.0 && !(min..max).contains(&point[axis]) {
                let (value, period) = (f64::from(point[axis]), f64::from(self.period[axis]));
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
        let stays = inside.cmpeq(center) | Vec3::from(self.period).cmpeq(Vec3::ZERO);
        let [min, max] = [aabb.min, aabb.max].map(|corner| {
            let moved = corner.as_dvec3() - center.as_dvec3() + inside.as_dvec3();
            Vec3::select(stays, corner, moved.as_vec3())
        });
        Aabb { min, max }
    }

    /// The same for an item's corners. A bad item stays bad.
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

    /// What takes `center` to its image that is nearest to `anchor`.
    #[inline(always)]
    pub fn shift(&self, center: Vec3A, anchor: Vec3A) -> Vec3A {
        whole_periods(anchor - center, self.period, self.inverse)
    }

    /// The image of a box that is nearest to `anchor`.
    #[inline(always)]
    pub fn image(&self, aabb: Aabb, anchor: Vec3) -> Aabb {
        let (min, max) = (Vec3A::from(aabb.min), Vec3A::from(aabb.max));
        let shift = self.shift((min + max) * 0.5, anchor.into());
        let (min, max) = ((min + shift).into(), (max + shift).into());
        Aabb { min, max }
    }

    /// The same bits, for a vector of boxes.
    #[inline(always)]
    #[expect(dead_code)]
    pub fn images<F: Real>(&self, boxes: &Boxes<F>, anchor: Vec3) -> Boxes<F> {
        let mut images = *boxes;
        for axis in 0..3 {
            let (min, max) = (boxes.min[axis], boxes.max[axis]);
            let shift = whole_periods(
                min.like(anchor[axis]) - (min + max) * min.like(0.5),
                min.like(self.period[axis]),
                min.like(self.inverse[axis]),
            );
            (images.min[axis], images.max[axis]) = (min + shift, max + shift);
        }
        images
    }
}

/// The whole number of periods that is nearest to `offset`, as a length.
#[inline(always)]
fn whole_periods<F: Real>(offset: F, period: F, inverse: F) -> F {
    // A sum this large has no fraction, and not every CPU has an instruction that rounds.
    let large = offset.like(1.5 * (1 << 23) as f32);
    (offset * inverse + large - large) * period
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
    /// | Rays and sweeps | Each item once, where they first meet it. They end after 64 seams |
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
            self.layout.wrap = self.next_wrap;
        }
    }

    /// Where a point is once it has been brought into the box of [`set_wrap`](Self::set_wrap).
    #[inline]
    pub fn wrapped<const N: usize>(&self, point: impl Into<[f32; N]>) -> Vec3 {
        let point = vec3(point);
        (self.layout.wrap.as_ref()).map_or(point, |wrap| wrap.bring_point(point))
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
