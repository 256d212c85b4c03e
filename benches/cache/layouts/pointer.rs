//! The classic octree: insert one by one, split at capacity, eight boxed children.

use hecs_spatial::Aabb;
use hecs_spatial::glam::Vec3;

use super::{Ball, Body};

/// The same as our leaves hold.
const CAPACITY: usize = 32;
const MAX_DEPTH: u32 = 20;

pub struct Node {
    bounds: Aabb,
    /// Copies, so that a query follows no pointer per item.
    bodies: Vec<Body>,
    children: Option<[Box<Node>; 8]>,
}

impl Node {
    fn new(bounds: Aabb) -> Self {
        Self {
            bounds,
            bodies: Vec::new(),
            children: None,
        }
    }

    pub fn build(bodies: &[Body]) -> Self {
        let positions = bodies.iter().map(|body| body.position);
        let (min, max) = positions.fold((Vec3::MAX, Vec3::MIN), |(min, max), at| {
            (min.min(at), max.max(at))
        });
        let mut root = Self::new(Aabb { min, max });
        bodies.iter().for_each(|&body| root.insert(body, 0));
        root
    }

    fn insert(&mut self, body: Body, depth: u32) {
        let (Aabb { min, max }, center) = (self.bounds, self.bounds.center());
        if let Some(children) = &mut self.children {
            let octant = body.position.cmpge(center).bitmask();
            return children[octant as usize].insert(body, depth + 1);
        }
        if self.bodies.len() < CAPACITY || depth == MAX_DEPTH {
            return self.bodies.push(body);
        }
        self.children = Some(std::array::from_fn(|octant| {
            let upper = [1, 2, 4].map(|axis| octant & axis != 0).into();
            Box::new(Self::new(Aabb {
                min: Vec3::select(upper, center, min),
                max: Vec3::select(upper, max, center),
            }))
        }));
        for body in std::mem::take(&mut self.bodies).into_iter().chain([body]) {
            self.insert(body, depth);
        }
    }

    /// The sum of the velocities in `ball`.
    pub fn sum(&self, ball: Ball) -> Vec3 {
        match &self.children {
            Some(children) => (children.iter())
                .filter(|child| ball.touches(&child.bounds))
                .map(|child| child.sum(ball))
                .sum(),
            None => ball.sum(self.bodies.iter()),
        }
    }

    /// Appends bodies, depth first, until there are `count` or more.
    pub fn list(&self, bodies: &mut Vec<Body>, count: usize) {
        if bodies.len() >= count {
            return;
        }
        bodies.extend(&self.bodies);
        self.children
            .iter()
            .flatten()
            .for_each(|child| child.list(bodies, count));
    }
}
