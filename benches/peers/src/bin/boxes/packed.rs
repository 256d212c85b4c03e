//! packed_spatial_index, which is static, and so is built again each frame.

use std::ops::ControlFlow;

use hecs_spatial::Aabb;
use hecs_spatial::glam::{DVec3, Mat4, Vec3};
use hecs_spatial::hecs::World;
use packed_spatial_index::{
    Box3D, Index3D, Index3DBuilder, Overlaps3D, Point3D, Ray3D, SearchWorkspace, SimdIndex3D,
    SimdIndex3DF32,
};
use rayon::prelude::*;
use scenes::{HalfExtents, Position};

use crate::contestant::{Contestant, bounds, pair};
use crate::planes::Planes;

#[derive(Default)]
pub struct Packed {
    corners: Vec<(Vec3, Vec3)>,
    /// The rows in the index's order in the first frame, which is the fastest order to ask in.
    order: Vec<usize>,
    /// The fastest of its kinds of index for each query.
    for_boxes: Option<SimdIndex3DF32>,
    for_rays: Option<SimdIndex3D>,
    for_frusta: Option<Index3D>,
}

fn box_of((min, max): (Vec3, Vec3)) -> Box3D {
    let (min, max) = (min.as_dvec3(), max.as_dvec3());
    Box3D::new(min.x, min.y, min.z, max.x, max.y, max.z)
}

fn corners_of(b: Box3D) -> [[f32; 3]; 2] {
    [[b.min_x, b.min_y, b.min_z], [b.max_x, b.max_y, b.max_z]].map(|at| at.map(|x| x as f32))
}

impl Overlaps3D for Planes {
    #[inline]
    fn overlaps_box(&self, b: Box3D) -> bool {
        let [min, max] = corners_of(b);
        self.touch(min, max)
    }

    #[inline]
    fn contains_box(&self, b: Box3D) -> bool {
        let [min, max] = corners_of(b);
        self.enclose(min, max)
    }
}

impl Packed {
    fn builder(&self) -> Index3DBuilder {
        let mut builder = Index3DBuilder::new(self.corners.len()).parallel(true);
        self.corners.iter().for_each(|&b| builder.add(box_of(b)));
        builder
    }
}

const BUILT: &str = "every box was added, before any query";

impl Contestant for Packed {
    fn frame(&mut self, world: &World) -> u64 {
        peers::gather::<(&Position, &HalfExtents), _>(world, &mut self.corners, bounds);
        if self.order.is_empty() {
            self.order = self.builder().finish().expect(BUILT).leaf_order().to_vec();
        }
        // Its own `pairs` runs on one thread, and is slower.
        let index = self.builder().finish_simd_f32().expect(BUILT);
        let partners = |workspace: &mut _, &row: &usize| -> u64 {
            let found = index.search_with(box_of(self.corners[row]), workspace);
            let once = |&other: &usize| pair(row as u32, other as u32) * u64::from(row < other);
            found.iter().map(once).sum()
        };
        let rows = self.order.par_iter();
        rows.map_init(SearchWorkspace::default, partners).sum()
    }

    fn settle(&mut self, world: &World) {
        peers::gather::<(&Position, &HalfExtents), _>(world, &mut self.corners, bounds);
        self.for_boxes = self.builder().finish_simd_f32().ok();
        self.for_rays = self.builder().finish_simd().ok();
        self.for_frusta = self.builder().finish().ok();
    }

    fn rays(&self, rays: &[(Vec3, Vec3)]) -> f64 {
        let (index, mut workspace) = (self.for_rays.as_ref().expect(BUILT), Default::default());
        let first = |&(from, along): &(Vec3, Vec3)| {
            let (from, DVec3 { x, y, z }) = (from.as_dvec3(), along.as_dvec3());
            let ray = Ray3D::new(Point3D::new(from.x, from.y, from.z), x, y, z, 1e9);
            index.raycast_closest_with(ray, &mut workspace)
        };
        rays.iter().filter_map(first).map(|hit| hit.1).sum()
    }

    fn boxes(&self, boxes: &[Aabb]) -> u64 {
        let (index, mut workspace) = (self.for_boxes.as_ref().expect(BUILT), Default::default());
        let rows = |query: &Aabb| -> usize {
            let found = index.search_with(box_of((query.min, query.max)), &mut workspace);
            found.iter().sum()
        };
        boxes.iter().map(rows).sum::<usize>() as u64
    }

    fn frusta(&self, cameras: &[Mat4]) -> u64 {
        let mut total = 0;
        for planes in cameras.iter().map(Planes::new) {
            let add = |row| {
                total += row as u64;
                ControlFlow::<()>::Continue(())
            };
            let _ = self.for_frusta.as_ref().expect(BUILT).visit(&planes, add);
        }
        total
    }
}
