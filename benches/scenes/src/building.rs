//! A grid of rooms with real walls, and an oracle that casts rays against those walls. It knows
//! nothing of sectors or beams.

use fastrand::Rng;
use hecs_spatial::glam::{DAffine3, DMat4, DVec2, DVec3, IVec3, Mat4, Vec3, dvec2};
use hecs_spatial::portal::{Level, Light, PortalId, SectorId};
use hecs_spatial::{Aabb, Frustum};

pub const ROOM: DVec3 = DVec3::new(8.0, 3.0, 8.0);

/// A convex hole, anticlockwise in the wall's own coordinates.
#[derive(Clone)]
pub struct Door {
    pub outline: Vec<DVec2>,
    pub open: bool,
}

impl Door {
    pub fn rectangle(min: DVec2, max: DVec2) -> Self {
        Self {
            outline: vec![min, dvec2(max.x, min.y), max, dvec2(min.x, max.y)],
            open: true,
        }
    }

    fn passes(&self, at: DVec2, margin: f64) -> bool {
        let next = self.outline.iter().cycle().skip(1);
        let inside = |(&a, &b): (&DVec2, &DVec2)| (b - a).normalize().perp_dot(at - a) >= margin;
        self.open && self.outline.iter().zip(next).all(inside)
    }
}

/// The two axes that lie in a wall across `axis`.
pub fn wall_axes(axis: usize) -> [usize; 2] {
    [[2, 1], [0, 2], [0, 1]][axis]
}

pub struct Building {
    pub rooms: IVec3,
    /// For each room, the holes in its wall on the upper side of each axis.
    pub walls: Vec<[Vec<Door>; 3]>,
    /// For each room, the number of its sector. Rooms that share one have no wall between them.
    pub sectors: Vec<usize>,
    pub to_world: DAffine3,
}

impl Building {
    pub fn new(rooms: IVec3, mut doors: impl FnMut(usize) -> Vec<Door>) -> Self {
        let count = rooms.element_product() as usize;
        let mut building = Self {
            rooms,
            walls: Vec::new(),
            sectors: (0..count).collect(),
            to_world: DAffine3::IDENTITY,
        };
        for room in 0..count {
            let inner = (building.cell(room) + 1).cmplt(rooms);
            building.walls.push([0, 1, 2].map(|axis| {
                if inner.test(axis) {
                    doors(axis)
                } else {
                    Vec::new()
                }
            }));
        }
        building
    }

    /// One storey, with a door 1 m wide and 2 m high in the middle of every wall.
    pub fn plain(side: i32) -> Self {
        Self::new(IVec3::new(side, 1, side), |_| {
            vec![Door::rectangle(dvec2(3.5, 0.0), dvec2(4.5, 2.0))]
        })
    }

    pub fn cell(&self, room: usize) -> IVec3 {
        let (room, size) = (room as i32, self.rooms);
        IVec3::new(
            room % size.x,
            room / size.x % size.y,
            room / size.x / size.y,
        )
    }

    pub fn room(&self, cell: IVec3) -> usize {
        (cell.x + self.rooms.x * (cell.y + self.rooms.y * cell.z)) as usize
    }

    pub fn world(&self, local: DVec3) -> Vec3 {
        self.to_world.transform_point3(local).as_vec3()
    }

    pub fn anywhere(&self, rng: &mut Rng) -> Vec3 {
        self.world(DVec3::new(rng.f64(), rng.f64(), rng.f64()) * ROOM * self.rooms.as_dvec3())
    }

    /// The level, and each portal's room, axis and place among that wall's doors.
    pub fn level(&self) -> (Level, Vec<(PortalId, [usize; 3])>) {
        let (mut level, mut portals) = (Level::new(), Vec::new());
        let mut boxes = vec![Vec::new(); self.sectors.iter().max().unwrap() + 1];
        for (room, &sector) in self.sectors.iter().enumerate() {
            let corners = (0..8).map(|i| self.cell(room) + IVec3::new(i & 1, i >> 1 & 1, i >> 2));
            let corners = corners.map(|cell| self.world(cell.as_dvec3() * ROOM));
            boxes[sector].push(Aabb::new(
                corners.clone().reduce(Vec3::min).unwrap(),
                corners.reduce(Vec3::max).unwrap(),
            ));
        }
        for boxes in boxes {
            level.add_sector(boxes).unwrap();
        }
        for (room, axis) in
            (0..self.walls.len()).flat_map(|room| [0, 1, 2].map(|axis| (room, axis)))
        {
            for (i, door) in self.walls[room][axis].iter().enumerate() {
                let next = self.cell(room) + IVec3::AXES[axis];
                let [a, b] = [room, self.room(next)].map(|room| SectorId(self.sectors[room]));
                let [u, v] = wall_axes(axis).map(|axis| DVec3::AXES[axis]);
                let corners = door
                    .outline
                    .iter()
                    .map(|at| self.world(next.as_dvec3() * ROOM + u * at.x + v * at.y));
                if a != b {
                    let portal = level.add_portal(a, b, corners).unwrap();
                    level.set_open(portal, door.open).unwrap();
                    portals.push((portal, [room, axis, i]));
                }
            }
        }
        (level, portals)
    }

    /// An oracle that must pass `margin` inside each hole. Below zero it forgives as much.
    pub fn oracle(&self, margin: f64) -> Oracle<'_> {
        Oracle {
            building: self,
            to_local: self.to_world.inverse(),
            margin,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Camera {
    pub eye: Vec3,
    pub matrix: Mat4,
}

impl Camera {
    pub fn frustum(&self) -> Frustum {
        Frustum::new(self.matrix)
    }

    fn frames(&self, at: DVec3) -> bool {
        let clip = self.matrix.as_dmat4() * at.extend(1.0);
        clip.x.abs() < clip.w && clip.y.abs() < clip.w && clip.z > 0.0 && clip.z < clip.w
    }

    /// The direction through a random pixel.
    pub fn pixel(&self, inverse: &DMat4, rng: &mut Rng) -> DVec3 {
        let pixel = dvec2(rng.f64(), rng.f64()) * 2.0 - 1.0;
        let [a, b] = [0.25, 0.75]
            .map(|depth| inverse.project_point3(pixel.extend(depth)) - self.eye.as_dvec3());
        (b - a).normalize() * (b - a).dot(a).signum()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Lamp {
    pub at: Vec3,
    pub radius: f32,
    /// The direction and half angle of a spot light.
    pub cone: Option<(Vec3, f32)>,
}

impl Lamp {
    pub fn light(&self) -> Light {
        match self.cone {
            Some((axis, angle)) => Light::spot(self.at, axis, angle, self.radius),
            None => Light::point(self.at, self.radius),
        }
    }
}

pub struct Oracle<'a> {
    building: &'a Building,
    to_local: DAffine3,
    margin: f64,
}

impl Oracle<'_> {
    /// The room that holds a point, unless it is outside or within the margin of a wall.
    pub fn room_at(&self, at: DVec3) -> Option<usize> {
        let at = self.to_local.transform_point3(at);
        let [low, high] =
            [-1.0, 1.0].map(|side| ((at + side * self.margin.abs()) / ROOM).floor().as_ivec3());
        let inside = low == high && low.min_element() >= 0 && low.cmplt(self.building.rooms).all();
        inside.then(|| self.building.room(low))
    }

    /// How many lengths of `direction` a ray goes before it meets a wall, up to `limit`.
    pub fn free_length(&self, from: DVec3, direction: DVec3, limit: f64) -> f64 {
        let Some(room) = self.room_at(from) else {
            return 0.0;
        };
        let (from, direction) = (
            self.to_local.transform_point3(from),
            self.to_local.transform_vector3(direction),
        );
        let mut cell = self.building.cell(room);
        loop {
            let ahead = IVec3::from(direction.cmpgt(DVec3::ZERO));
            let lengths = (((cell + ahead).as_dvec3() * ROOM - from) / direction).abs();
            let axis = lengths.min_position();
            if lengths[axis] >= limit {
                return limit;
            }
            let at = from + direction * lengths[axis] - cell.as_dvec3() * ROOM;
            let mut lower = cell;
            lower[axis] += ahead[axis] - 1;
            cell[axis] += ahead[axis] * 2 - 1;
            let passes =
                |door: &Door| door.passes(wall_axes(axis).map(|i| at[i]).into(), self.margin);
            if lower[axis] < 0
                || !self.building.walls[self.building.room(lower)][axis]
                    .iter()
                    .any(passes)
            {
                return lengths[axis];
            }
        }
    }

    fn is_clear(&self, from: Vec3, to: DVec3) -> bool {
        self.room_at(to).is_some()
            && self.free_length(from.as_dvec3(), to - from.as_dvec3(), 1.0) == 1.0
    }

    pub fn sees(&self, camera: &Camera, at: DVec3) -> bool {
        camera.frames(at) && self.is_clear(camera.eye, at)
    }

    pub fn lights(&self, lamp: &Lamp, at: DVec3) -> bool {
        let (offset, strictness) = (at - lamp.at.as_dvec3(), self.margin.signum() * 1e-4);
        let in_cone = |(axis, angle): (Vec3, f32)| {
            let cosine = offset.normalize().dot(axis.as_dvec3().normalize());
            cosine - strictness >= f64::from(angle).cos()
        };
        offset.length() * (1.0 + strictness) <= lamp.radius.into()
            && lamp.cone.is_none_or(in_cone)
            && self.is_clear(lamp.at, at)
    }

    /// Whether the camera sees any of `steps` points along the shadow of a lit point.
    pub fn sees_shadow(&self, camera: &Camera, lamp: &Lamp, at: DVec3, steps: usize) -> bool {
        let offset = at - lamp.at.as_dvec3();
        let direction = offset.normalize();
        let length = self.free_length(at, direction, f64::from(lamp.radius) - offset.length());
        (0..steps).any(|step| {
            self.sees(
                camera,
                at + direction * length * (step as f64 + 0.5) / steps as f64,
            )
        })
    }

    /// Random points in the air that the camera sees.
    pub fn seen_points(&self, camera: &Camera, rng: &mut Rng, count: usize) -> Vec<DVec3> {
        let (eye, inverse) = (camera.eye.as_dvec3(), camera.matrix.as_dmat4().inverse());
        let mut sample = |_| {
            let direction = camera.pixel(&inverse, rng);
            eye + direction * self.free_length(eye, direction, f64::MAX) * rng.f64().sqrt()
        };
        (0..count)
            .map(&mut sample)
            .filter(|&at| self.sees(camera, at))
            .collect()
    }
}

/// A lattice of `side` cubed points that spans a box, or just the point.
pub fn samples(bounds: Aabb, side: usize) -> impl Iterator<Item = DVec3> + Clone {
    let (min, size) = (
        bounds.min.as_dvec3(),
        bounds.max.as_dvec3() - bounds.min.as_dvec3(),
    );
    let count = if size == DVec3::ZERO { 1 } else { side.pow(3) };
    (0..count).map(move |i| {
        let steps = [i % side, i / side % side, i / side / side].map(|step| step as f64);
        min + size * DVec3::from(steps) / (side - 1) as f64
    })
}
