//! obvhs: its binary BVH, refitted each frame, and its compressed wide BVH for queries.

use std::array::from_fn;
use std::ops::Range;
use std::time::Duration;

use hecs_spatial::glam::{Mat4, UVec2, Vec3};
use hecs_spatial::hecs::World;
use obvhs::aabb::Aabb;
use obvhs::bvh2::Bvh2;
use obvhs::bvh2::builder::build_bvh2;
use obvhs::cwbvh::CwBvh;
use obvhs::cwbvh::builder::build_cwbvh;
use obvhs::cwbvh::node::CwBvhNode;
use obvhs::ray::{Ray, RayHit};
use obvhs::{BvhBuildParams, traverse};
use rayon::prelude::*;
use scenes::{HalfExtents, Position};
use wide::f32x8;

use crate::contestant::{Contestant, bounds, pair};
use crate::planes::Planes;

/// obvhs may use another version of glam.
fn aabb((min, max): (Vec3, Vec3)) -> Aabb {
    Aabb::new(min.to_array().into(), max.to_array().into())
}

fn gather(world: &World, boxes: &mut Vec<Aabb>) {
    peers::gather::<(&Position, &HalfExtents), _>(world, boxes, |components| {
        aabb(bounds(components))
    });
}

/// The rows in depth-first order, so that an enclosed subtree is one slice, as it is for us.
#[derive(Default)]
struct Subtrees {
    rows: Vec<u32>,
    spans: Vec<Range<u32>>,
}

impl Subtrees {
    /// `open` appends a node's own rows, and returns its children.
    fn new(nodes: usize, open: impl Fn(usize, &mut Vec<u32>) -> Vec<u32>) -> Self {
        let (rows, spans) = (Vec::new(), vec![0..0; nodes]);
        let mut subtrees = Self { rows, spans };
        subtrees.add(0, &open);
        subtrees
    }

    fn add(&mut self, node: usize, open: &impl Fn(usize, &mut Vec<u32>) -> Vec<u32>) {
        let start = self.rows.len() as u32;
        for child in open(node, &mut self.rows) {
            self.add(child as usize, open);
        }
        self.spans[node] = start..self.rows.len() as u32;
    }

    #[inline]
    fn total(&self, node: u32) -> u64 {
        let Range { start, end } = self.spans[node as usize];
        let rows = &self.rows[start as usize..end as usize];
        rows.iter().map(|&row| u64::from(row)).sum()
    }
}

/// One box to a leaf, so that a refit is one sweep and leaves need no second test.
#[derive(Default)]
pub struct Binary {
    bvh: Bvh2,
    boxes: Vec<Aabb>,
    /// The boxes in the tree's order.
    sorted: Vec<Aabb>,
    subtrees: Subtrees,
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
            self.subtrees = Subtrees::new(self.bvh.nodes.len(), |node, rows| {
                let node = &self.bvh.nodes[node];
                if !node.is_leaf() {
                    return vec![node.first_index, node.first_index + 1];
                }
                rows.push(self.bvh.primitive_indices[node.first_index as usize]);
                Vec::new()
            });
        }
        let Self {
            bvh, boxes, sorted, ..
        } = self;
        bvh.primitive_indices
            .par_iter()
            .map(|&row| boxes[row as usize])
            .collect_into_vec(sorted);
        let leaves = bvh.nodes.par_iter_mut().filter(|node| node.is_leaf());
        leaves.for_each(|leaf| leaf.set_aabb(sorted[leaf.first_index as usize]));
        bvh.refit_all();

        let partners = |&row: &u32| {
            let mut total = 0;
            self.touching(self.boxes[row as usize], |other| {
                total += if row < other { pair(row, other) } else { 0 }
            });
            total
        };
        self.subtrees.rows.par_iter().map(partners).sum()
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
            stack.push(self.bvh.nodes[0].first_index);
            while let Some(left) = stack.pop() {
                for index in [left, left + 1] {
                    let node = &self.bvh.nodes[index as usize];
                    let (min, max) = (node.aabb().min.to_array(), node.aabb().max.to_array());
                    let touches = planes.touch(min, max);
                    if node.is_leaf() {
                        let row = self.bvh.primitive_indices[node.first_index as usize];
                        total += u64::from(row) * u64::from(touches);
                    } else if touches && planes.enclose(min, max) {
                        total += self.subtrees.total(index);
                    } else if touches {
                        stack.push(node.first_index);
                    }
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
    subtrees: Subtrees,
}

/// A bit for each of a node's eight children: those that touch the view, and those inside it.
#[inline]
fn test_children(node: &CwBvhNode, planes: &Planes) -> (u8, u8) {
    let lows = [node.child_min_x, node.child_min_y, node.child_min_z];
    let highs = [node.child_max_x, node.child_max_y, node.child_max_z];
    let (origin, scale) = (node.p.to_array(), node.compute_extent().to_array());
    let unpack = |steps: [[u8; 8]; 3]| -> [f32x8; 3] {
        from_fn(|axis| f32x8::from_array(steps[axis].map(f32::from)) * scale[axis] + origin[axis])
    };
    let (min, max) = (unpack(lows), unpack(highs));
    // The least height above any plane, of each child's highest corner and of its lowest.
    let (mut highest, mut lowest) = (f32x8::ZERO, f32x8::ZERO);
    for plane in planes.each {
        let (mut high, mut low) = (f32x8::splat(plane.w), f32x8::splat(plane.w));
        for axis in 0..3 {
            let (a, b) = (min[axis] * plane[axis], max[axis] * plane[axis]);
            (high, low) = (high + a.fast_max(b), low + a.fast_min(b));
        }
        (highest, lowest) = (highest.fast_min(high), lowest.fast_min(low));
    }
    for axis in 0..3 {
        let overlap =
            (max[axis] - planes.hull.min[axis]).fast_min(planes.hull.max[axis] - min[axis]);
        highest = highest.fast_min(overlap);
    }
    let used = (0..8).fold(0, |bits, child| {
        bits | u8::from(!node.is_child_empty(child)) << child
    });
    let in_front = |height: f32x8| height.simd_ge(f32x8::ZERO).to_bitmask() as u8;
    (in_front(highest) & used, in_front(lowest))
}

fn places(node: &CwBvhNode, leaf: usize) -> Range<usize> {
    let (first, count) = node.child_primitives(leaf);
    first as usize..(first + count) as usize
}

impl Contestant for Wide {
    fn frame(&mut self, _: &World) -> u64 {
        unreachable!("it is not entered for frames")
    }

    fn settle(&mut self, world: &World) {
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
        self.subtrees = Subtrees::new(self.bvh.nodes.len(), |node, rows| {
            let node = &self.bvh.nodes[node];
            let children = (0..8).filter(|&child| !node.is_child_empty(child));
            let (leaves, inner): (Vec<_>, _) = children.partition(|&child| node.is_leaf(child));
            for leaf in leaves {
                rows.extend(&self.bvh.primitive_indices[places(node, leaf)]);
            }
            let number = |child| node.child_node_index(child);
            inner.into_iter().map(number).collect()
        });
    }

    fn rays(&self, rays: &[(Vec3, Vec3)]) -> f64 {
        first_hits(rays, |ray, hit| {
            self.bvh.ray_traverse(ray, hit, ray_test(&self.sorted))
        })
    }

    fn boxes(&self, boxes: &[hecs_spatial::Aabb]) -> u64 {
        let (bvh, mut total) = (&self.bvh, 0);
        for query in boxes.iter().map(|query| aabb((query.min, query.max))) {
            let mut state = bvh.new_traversal([0.0; 3].into());
            let mut node;
            traverse!(
                bvh,
                node,
                state,
                node.intersect_aabb(&query, state.oct_inv4),
                {
                    let place = state.primitive_id as usize;
                    if self.sorted[place].intersect_aabb(&query) {
                        total += u64::from(bvh.primitive_indices[place]);
                    }
                }
            );
        }
        total
    }

    fn frusta(&self, cameras: &[Mat4]) -> u64 {
        let (mut total, mut stack) = (0, Vec::new());
        for planes in cameras.iter().map(Planes::new) {
            stack.push(0);
            while let Some(index) = stack.pop() {
                let node = &self.bvh.nodes[index as usize];
                let (mut touched, enclosed) = test_children(node, &planes);
                while touched != 0 {
                    let child = touched.trailing_zeros() as usize;
                    touched &= touched - 1;
                    let is_enclosed = enclosed >> child & 1 == 1;
                    if node.is_leaf(child) {
                        for place in places(node, child) {
                            let Aabb { min, max } = self.sorted[place];
                            let seen = is_enclosed || planes.touch(min.into(), max.into());
                            total += u64::from(self.bvh.primitive_indices[place]) * u64::from(seen);
                        }
                    } else if is_enclosed {
                        total += self.subtrees.total(node.child_node_index(child));
                    } else {
                        stack.push(node.child_node_index(child));
                    }
                }
            }
        }
        total
    }
}
