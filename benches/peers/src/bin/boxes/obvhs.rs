//! obvhs: its binary BVH, refitted each frame, and its compressed wide BVH for queries.

use std::time::Duration;

use hecs_spatial::glam::UVec2;
use hecs_spatial::glam::{Mat4, Vec3};
use hecs_spatial::hecs::World;
use obvhs::aabb::Aabb;
use obvhs::bvh2::Bvh2;
use obvhs::bvh2::builder::build_bvh2;
use obvhs::cwbvh::CwBvh;
use obvhs::cwbvh::builder::build_cwbvh;
use obvhs::ray::{Ray, RayHit};
use obvhs::{BvhBuildParams, traverse};
use rayon::prelude::*;
use scenes::{HalfExtents, Position};

use crate::contestant::{Contestant, Planes, bounds, pair};

/// obvhs may use another version of glam.
fn aabb((min, max): (Vec3, Vec3)) -> Aabb {
    Aabb::new(min.to_array().into(), max.to_array().into())
}

fn gather(world: &World, boxes: &mut Vec<Aabb>) {
    peers::gather::<(&Position, &HalfExtents), _>(world, boxes, |components| {
        aabb(bounds(components))
    });
}

/// One box to a leaf, so that a refit is one sweep and leaves need no second test.
#[derive(Default)]
pub struct Binary {
    bvh: Bvh2,
    boxes: Vec<Aabb>,
    /// The boxes in the tree's order.
    sorted: Vec<Aabb>,
}

/// Totals the distances that `cast` finds.
fn first_hits(rays: &[(Vec3, Vec3)], cast: impl Fn(Ray, &mut RayHit) -> bool) -> f64 {
    let first = |&(from, along): &(Vec3, Vec3)| {
        let (ray, mut hit) = (
            Ray::new_inf(from.to_array().into(), along.to_array().into()),
            RayHit::none(),
        );
        cast(ray, &mut hit).then_some(f64::from(hit.t))
    };
    rays.iter().filter_map(first).sum()
}

fn ray_test(sorted: &[Aabb]) -> impl Fn(&Ray, usize) -> f32 {
    |ray, place| sorted[place].intersect_ray(ray).max(0.0)
}

impl Binary {
    #[inline]
    fn touching(&self, aabb: Aabb, mut visit: impl FnMut(u32)) {
        self.bvh.aabb_traverse(aabb, |bvh, node| {
            visit(bvh.primitive_indices[bvh.nodes[node as usize].first_index as usize]);
            true
        });
    }
}

impl Contestant for Binary {
    fn frame(&mut self, world: &World) -> u64 {
        gather(world, &mut self.boxes);
        if self.bvh.nodes.is_empty() {
            let params = BvhBuildParams {
                max_prims_per_leaf: 1,
                ..BvhBuildParams::medium_build()
            };
            self.bvh = build_bvh2(&self.boxes, params, &mut Duration::default());
            self.bvh.reorder_in_stack_traversal_order();
        }
        let Self { bvh, boxes, sorted } = self;
        bvh.primitive_indices
            .par_iter()
            .map(|&row| boxes[row as usize])
            .collect_into_vec(sorted);
        let leaves = bvh.nodes.par_iter_mut().filter(|node| node.is_leaf());
        leaves.for_each(|leaf| leaf.set_aabb(sorted[leaf.first_index as usize]));
        bvh.refit_all();

        let partners = |(&row, &aabb): (&u32, &Aabb)| {
            let mut total = 0;
            self.touching(aabb, |other| {
                total += if row < other { pair(row, other) } else { 0 }
            });
            total
        };
        self.bvh
            .primitive_indices
            .par_iter()
            .zip(&self.sorted)
            .map(partners)
            .sum()
    }

    fn rays(&self, rays: &[(Vec3, Vec3)]) -> f64 {
        first_hits(rays, |ray, hit| {
            self.bvh.ray_traverse(ray, hit, ray_test(&self.sorted))
        })
    }

    fn boxes(&self, boxes: &[hecs_spatial::Aabb]) -> u64 {
        let mut total = 0;
        for query in boxes {
            self.touching(aabb((query.min, query.max)), |row| total += u64::from(row));
        }
        total
    }

    fn frusta(&self, cameras: &[Mat4]) -> u64 {
        let (mut total, mut stack) = (0, Vec::new());
        for planes in cameras.iter().map(Planes::new) {
            stack.push(0);
            while let Some(index) = stack.pop() {
                let node = &self.bvh.nodes[index as usize];
                match planes.touch(node.aabb().min.to_array(), node.aabb().max.to_array()) {
                    true if node.is_leaf() => {
                        total += u64::from(self.bvh.primitive_indices[node.first_index as usize])
                    }
                    true => stack.extend([node.first_index + 1, node.first_index]),
                    false => (),
                }
            }
        }
        total
    }
}

/// Too slow to build each frame, so it races only in the queries.
#[derive(Default)]
pub struct Wide {
    bvh: CwBvh,
    sorted: Vec<Aabb>,
}

impl Wide {
    /// Totals the rows of the boxes that touch `around` and pass `test`.
    #[inline]
    fn rows(&self, around: &hecs_spatial::Aabb, test: impl Fn(&Aabb) -> bool) -> u64 {
        let (bvh, around) = (&self.bvh, aabb((around.min, around.max)));
        let mut state = bvh.new_traversal([0.0; 3].into());
        let mut total = 0;
        let mut node;
        traverse!(
            bvh,
            node,
            state,
            node.intersect_aabb(&around, state.oct_inv4),
            {
                let place = state.primitive_id as usize;
                if self.sorted[place].intersect_aabb(&around) && test(&self.sorted[place]) {
                    total += u64::from(bvh.primitive_indices[place]);
                }
            }
        );
        total
    }
}

impl Contestant for Wide {
    fn frame(&mut self, world: &World) -> u64 {
        let mut boxes = Vec::new();
        gather(world, &mut boxes);
        self.bvh = build_cwbvh(
            &boxes,
            BvhBuildParams::medium_build(),
            &mut Duration::default(),
        );
        self.sorted = self
            .bvh
            .primitive_indices
            .iter()
            .map(|&row| boxes[row as usize])
            .collect();
        0
    }

    fn rays(&self, rays: &[(Vec3, Vec3)]) -> f64 {
        first_hits(rays, |ray, hit| {
            self.bvh.ray_traverse(ray, hit, ray_test(&self.sorted))
        })
    }

    fn boxes(&self, boxes: &[hecs_spatial::Aabb]) -> u64 {
        boxes.iter().map(|query| self.rows(query, |_| true)).sum()
    }

    fn frusta(&self, cameras: &[Mat4]) -> u64 {
        let rows = |planes: Planes| {
            self.rows(&planes.hull, |aabb| {
                planes.touch(aabb.min.to_array(), aabb.max.to_array())
            })
        };
        cameras.iter().map(Planes::new).map(rows).sum()
    }
}
