//! Whether a shadow can fall where the camera sees it.
//!
//! A point `p` shadows the points `light + (p - light) / u`, for `u` from 1 down to where the light
//! ends. Each plane around a receiving region bounds `u` from one side, and the shadow enters the
//! region if some `u` is left. That is exact for a point. For a box, each plane takes its best corner.

use fearless_simd::{f32x16, prelude::*};
use glam::Vec3;

use super::occupants::Leaves;
use super::reach::{in_front, slack};
use super::slots::{Block, SlotSet, narrow};
use super::{Light, ROUNDING};
use crate::octree::Vectors;
use crate::shape::{Boxes, Plane};
use crate::simd::{bits, dispatch};
use crate::{Aabb, Region};

/// A convex region that is both lit and seen.
#[derive(Clone, Debug, Default)]
pub(super) struct Receiver {
    /// The planes that a shadow enters by and leaves by, each with the inverse of the light's
    /// height above it.
    entries: Vec<(Plane, f32)>,
    exits: Vec<(Plane, f32)>,
    /// Around the region and the light, and so around whatever shadows the region.
    between: Option<Aabb>,
    blocks: Vec<Block>,
}

impl Receiver {
    /// Whether the part of `bounds` in front of all the planes may hold anything that is in range.
    #[inline(always)]
    pub fn exists(light: &Light, bounds: Aabb, planes: [&[Plane]; 3]) -> bool {
        if !light.sphere.intersects(&bounds) {
            return false;
        }
        let (corners, apex) = (bounds.corners(), Aabb::point(light.position()).corners());
        let reach = light.radius() * (1.0 + ROUNDING);
        (planes.into_iter()).all(|it| in_front(it, &corners, 0.0) && in_front(it, &apex, reach))
    }

    #[inline(always)]
    pub fn set(&mut self, light: &Light, bounds: Aabb, planes: [&[Plane]; 3]) {
        self.entries.clear();
        self.exits.clear();
        let between = bounds.union(Aabb::point(light.position()));
        self.between = Some(between.grown(Vec3::splat(slack(&between.corners()))));
        let corners = bounds.corners();
        for plane in planes.into_iter().flatten() {
            if plane.lowest(&corners) < 0.0 {
                self.add(light, *plane);
            }
        }
        for (axis, normal) in Vec3::AXES.into_iter().enumerate() {
            self.add(
                light,
                Plane {
                    normal,
                    offset: -bounds.min[axis],
                },
            );
            self.add(
                light,
                Plane {
                    normal: -normal,
                    offset: bounds.max[axis],
                },
            );
        }
    }

    #[inline(always)]
    fn add(&mut self, light: &Light, mut plane: Plane) {
        // Keeps the inverse finite.
        const LEAST: f32 = 1e-18;
        plane.offset += plane.offset.abs() * ROUNDING + LEAST;
        match plane.precise_height(light.position().as_dvec3()) as f32 {
            height if height < -LEAST => self.entries.push((plane, height.recip())),
            height if height < light.radius() => {
                self.exits.push((plane, height.max(LEAST).recip()))
            }
            _ => {}
        }
    }

    /// Adds to `casters` those of `blocks` whose shadows may enter the region. Returns how many
    /// tests that took.
    pub fn cast_entities(
        &mut self,
        (entities, light): (&Vectors, &Light),
        blocks: &[Block],
        casters: &mut SlotSet,
    ) -> usize {
        let mut left = std::mem::take(&mut self.blocks);
        left.clear();
        left.extend_from_slice(blocks);
        if let Some(between) = self.between.filter(|_| !left.is_empty()) {
            dispatch!(entities.level(), simd => {
                narrow!(simd, entities, left, |boxes| {
                    bits(between.corners().splat(boxes.min[0]).overlaps(&boxes))
                });
                narrow!(simd, entities, left, |boxes| self.shadowed_by(simd, light, &boxes));
            });
            casters.insert(&left);
        }
        self.blocks = left;
        blocks.len()
    }

    /// The same for a crowd, whose leaves are taken whole.
    pub fn cast_leaves(
        &self,
        (entities, light): (&Vectors, &Light),
        leaves: &mut [Leaves],
        casters: &mut SlotSet,
    ) -> usize {
        dispatch!(entities.level(), simd => for Leaves { node, lanes } in leaves.iter_mut() {
            let children = entities.children(simd, *node);
            let casting = *lanes & self.shadowed_by(simd, light, &children.boxes);
            for run in children.runs(casting) {
                casters.insert_run(run);
            }
            *lanes &= !casting;
        });
        leaves.len()
    }

    #[inline(always)]
    fn shadowed_by<S: Simd>(&self, simd: S, light: &Light, boxes: &Boxes<f32x16<S>>) -> u32 {
        let slack = slack(boxes);
        let apex = Aabb::point(light.position()).corners().splat(slack);
        // These hold 1 - u, which is a plane's height at the entity over its height at the light.
        let mut first = f32x16::splat(simd, 0.0);
        let mut last =
            -(boxes.gap_squared_to(apex.min).sqrt() * light.radius().recip().min(f32::MAX)) + 1.0;
        for (plane, inverse) in &self.entries {
            first = first.max((plane.highest(boxes) + slack) * *inverse);
        }
        for (plane, inverse) in &self.exits {
            last = last.min((plane.highest(boxes) + slack) * *inverse);
        }
        bits(first.simd_le(last + ROUNDING))
    }
}
