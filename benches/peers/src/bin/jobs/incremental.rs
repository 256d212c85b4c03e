//! Indexes of points that change one item at a time. An id is a row of the scene.

use hecs_spatial::glam::{UVec3, Vec3};
use hecs_spatial::{Aabb, Item, Octree, Sphere};
use parry3d::bounding_volume::{Aabb as ParryAabb, BoundingVolume};
use parry3d::math::Vector;
use parry3d::partitioning::{Bvh, BvhBuildStrategy};
use rstar::RTree;
use rstar::primitives::GeomWithData;

pub type Move = (u32, Vec3);

pub trait Incremental {
    /// Adds an id, or moves it.
    fn insert(&mut self, id: u32, to: Vec3);
    fn remove(&mut self, id: u32);
    /// The sum of the ids in range.
    fn within(&self, at: Vec3, radius: f32) -> u64;

    fn update(&mut self, moves: &[Move]) {
        moves.iter().for_each(|&(id, to)| self.insert(id, to));
    }
}

pub fn ours(points: &[Vec3]) -> Octree<u32> {
    (0..)
        .zip(points.iter().map(|&at| Item::point(at)))
        .collect()
}

impl Incremental for Octree<u32> {
    fn insert(&mut self, id: u32, to: Vec3) {
        Octree::insert(self, id, Item::point(to));
    }

    fn remove(&mut self, id: u32) {
        Octree::remove(self, id);
    }

    fn within(&self, at: Vec3, radius: f32) -> u64 {
        Octree::within(self, Sphere::new(at, radius))
            .map(|hit| u64::from(hit.id()))
            .sum()
    }

    fn update(&mut self, moves: &[Move]) {
        self.update_from(moves.iter().map(|&(id, to)| (id, Item::point(to))));
    }
}

/// The largest squared distance that our index counts as in range, so that all agree exactly.
pub fn squared(radius: f32) -> f32 {
    let near = [(radius * radius).next_up(), radius * radius];
    near.into_iter()
        .find(|limit| limit.sqrt() <= radius)
        .unwrap_or(radius * radius)
}

pub struct Rstar {
    tree: RTree<GeomWithData<[f32; 3], u32>>,
    points: Vec<Vec3>,
}

impl Rstar {
    pub fn new(points: &[Vec3]) -> Self {
        let items = (0..)
            .zip(points)
            .map(|(id, at)| GeomWithData::new(at.to_array(), id));
        Self {
            tree: RTree::bulk_load(items.collect()),
            points: points.to_vec(),
        }
    }
}

impl Incremental for Rstar {
    fn insert(&mut self, id: u32, to: Vec3) {
        self.remove(id);
        self.points[id as usize] = to;
        self.tree.insert(GeomWithData::new(to.to_array(), id));
    }

    fn remove(&mut self, id: u32) {
        let was = std::mem::replace(&mut self.points[id as usize], Vec3::NAN);
        if !was.is_nan() {
            self.tree.remove(&GeomWithData::new(was.to_array(), id));
        }
    }

    fn within(&self, at: Vec3, radius: f32) -> u64 {
        let found = self
            .tree
            .locate_within_distance(at.to_array(), squared(radius));
        found.map(|item| u64::from(item.data)).sum()
    }
}

/// Its leaves are too large by a margin, and change only when their point leaves them.
pub struct Parry {
    bvh: Bvh,
    points: Vec<Vec3>,
    margin: f32,
}

pub fn parry_box(center: Vec3, half: f32) -> ParryAabb {
    ParryAabb::from_half_extents(Vector::from_array(center.to_array()), Vector::splat(half))
}

impl Parry {
    pub fn new(points: &[Vec3], margin: f32) -> Self {
        let leaves = points.iter().map(|&at| parry_box(at, margin));
        Self {
            bvh: Bvh::from_iter(BvhBuildStrategy::Binned, leaves.enumerate()),
            points: points.to_vec(),
            margin,
        }
    }
}

impl Incremental for Parry {
    fn insert(&mut self, id: u32, to: Vec3) {
        self.points[id as usize] = to;
        self.bvh
            .reinsert_or_update_with_change_detection(parry_box(to, 0.0), id, self.margin);
    }

    fn remove(&mut self, id: u32) {
        self.bvh.remove(id);
    }

    fn within(&self, at: Vec3, radius: f32) -> u64 {
        let (around, limit) = (parry_box(at, radius).loosened(1e-4), squared(radius));
        let is_near = |id: u32| self.points[id as usize].distance_squared(at) <= limit;
        self.bvh
            .intersect_aabb(&around)
            .map(|id| u64::from(id) * u64::from(is_near(id)))
            .sum()
    }
}

/// A dense grid with a list in each cell, where each id remembers its place.
pub struct Grid {
    origin: Vec3,
    per_unit: f32,
    size: UVec3,
    cells: Vec<Vec<(Vec3, u32)>>,
    /// Each id's cell, and its position in that.
    places: Vec<Option<(u32, u32)>>,
}

impl Grid {
    /// `None` if it would not fit in memory. A point beyond its edge goes in the nearest cell.
    pub fn new(points: &[Vec3], cell: f32) -> Option<Self> {
        let Aabb { min, max } = ours(points).bounds()?;
        let size = ((max - min) / cell).floor() + 1.0;
        let mut grid = (size.element_product() < 3e7).then(|| Self {
            origin: min,
            per_unit: cell.recip(),
            size: size.as_uvec3(),
            cells: vec![Vec::new(); size.as_uvec3().element_product() as usize],
            places: vec![None; points.len()],
        })?;
        (0..).zip(points).for_each(|(id, &at)| grid.insert(id, at));
        // Copying lays the lists out in the order of their cells.
        let roomy = |list: &Vec<_>| {
            let mut copy = Vec::with_capacity(list.len() + list.len() / 4);
            copy.extend_from_slice(list);
            copy
        };
        grid.cells = grid.cells.iter().map(roomy).collect();
        Some(grid)
    }

    #[inline]
    fn cell(&self, at: Vec3) -> UVec3 {
        ((at - self.origin) * self.per_unit)
            .as_uvec3()
            .min(self.size - 1)
    }

    #[inline]
    fn number(&self, cell: UVec3) -> usize {
        ((cell.z * self.size.y + cell.y) * self.size.x + cell.x) as usize
    }

    /// Visits the list of each cell that a sphere's box touches.
    #[inline]
    pub fn around(&self, at: Vec3, radius: f32, mut visit: impl FnMut(&[(Vec3, u32)])) {
        let (low, high) = (
            self.cell(at - radius * 1.001),
            self.cell(at + radius * 1.001),
        );
        for z in low.z..high.z + 1 {
            for y in low.y..high.y + 1 {
                let row = [low.x, high.x].map(|x| self.number(UVec3::new(x, y, z)));
                self.cells[row[0]..=row[1]]
                    .iter()
                    .for_each(|list| visit(list));
            }
        }
    }
}

impl Incremental for Grid {
    #[inline]
    fn insert(&mut self, id: u32, to: Vec3) {
        let cell = self.number(self.cell(to));
        match self.places[id as usize] {
            Some((was, at)) if was as usize == cell => self.cells[cell][at as usize].0 = to,
            _ => {
                self.remove(id);
                self.places[id as usize] = Some((cell as u32, self.cells[cell].len() as u32));
                self.cells[cell].push((to, id));
            }
        }
    }

    fn remove(&mut self, id: u32) {
        if let Some((cell, at)) = self.places[id as usize].take() {
            let list = &mut self.cells[cell as usize];
            list.swap_remove(at as usize);
            if let Some(&(_, moved)) = list.get(at as usize) {
                self.places[moved as usize] = Some((cell, at));
            }
        }
    }

    fn within(&self, at: Vec3, radius: f32) -> u64 {
        let (mut total, limit) = (0, squared(radius));
        self.around(at, radius, |list| {
            for &(point, id) in list {
                total += u64::from(id) * u64::from(point.distance_squared(at) <= limit);
            }
        });
        total
    }
}

/// Moves the first points by a step each, and returns their moves.
pub fn advance(points: &mut [Vec3], steps: &[Vec3]) -> Vec<Move> {
    let mut moves = Vec::with_capacity(steps.len());
    for ((id, at), step) in (0..).zip(points).zip(steps) {
        *at += step;
        moves.push((id, *at));
    }
    moves
}
