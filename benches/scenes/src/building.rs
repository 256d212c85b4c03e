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
    /// Of each wall, floor and ceiling, half of which lies in each room.
    pub thickness: f64,
    /// How far each sector stops short of its walls.
    pub gap: f64,
    /// The most that a portal lies off the middle of its wall.
    pub offset: f64,
    /// Whether each room is given by its corners, rather than by the box around them.
    pub is_convex: bool,
}

impl Building {
    pub fn new(rooms: IVec3, mut doors: impl FnMut(usize) -> Vec<Door>) -> Self {
        let count = rooms.element_product() as usize;
        let mut building = Self {
            rooms,
            walls: Vec::new(),
            sectors: (0..count).collect(),
            to_world: DAffine3::IDENTITY,
            thickness: 0.0,
            gap: 0.0,
            offset: 0.0,
            is_convex: false,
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

    /// Three rooms in a row, with `across` by `up` windows in each wall between them.
    pub fn halls(across: u8, up: u8) -> Self {
        let pitch = dvec2(ROOM.z, ROOM.y) / dvec2(across.into(), up.into());
        let window = |x: u8, y: u8| {
            let corner = dvec2(x.into(), y.into());
            Door::rectangle((corner + 0.2) * pitch, (corner + 0.8) * pitch)
        };
        let windows = (0..across).flat_map(|x| (0..up).map(move |y| window(x, y)));
        Self::new(IVec3::new(3, 1, 1), |_| windows.clone().collect())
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

    /// The corners of a room's sector.
    pub fn room_corners(&self, room: usize) -> [Vec3; 8] {
        let inset = self.thickness / 2.0 + self.gap;
        let (min, size) = (
            self.cell(room).as_dvec3() * ROOM + inset,
            ROOM - 2.0 * inset,
        );
        let corner = |i: i32| IVec3::new(i & 1, i >> 1 & 1, i >> 2).as_dvec3();
        std::array::from_fn(|i| self.world(min + size * corner(i as i32)))
    }

    /// The corners of the portal for door `i` in a room's wall across `axis`.
    pub fn portal_corners(&self, [room, axis, i]: [usize; 3]) -> impl Iterator<Item = Vec3> {
        let offset = self.offset * ((room * 7 + axis * 3 + i) as f64).cos();
        let [normal, u, v] = [axis, wall_axes(axis)[0], wall_axes(axis)[1]].map(|i| DVec3::AXES[i]);
        let origin = (self.cell(room).as_dvec3() + normal) * ROOM + normal * offset;
        let outline = self.walls[room][axis][i].outline.iter();
        outline.map(move |at| self.world(origin + u * at.x + v * at.y))
    }

    /// The level, and each portal's room, axis and place among that wall's doors.
    pub fn level(&self) -> (Level, Vec<(PortalId, [usize; 3])>) {
        let (mut level, mut portals) = (Level::new(), Vec::new());
        let mut sectors = vec![Vec::new(); self.sectors.iter().max().unwrap() + 1];
        for (room, &sector) in self.sectors.iter().enumerate() {
            sectors[sector].push(self.room_corners(room));
        }
        for rooms in sectors {
            match rooms[..] {
                [corners] if self.is_convex => level.add_convex_sector(corners).unwrap(),
                _ => level.add_sector(rooms.into_iter().map(bounds)).unwrap(),
            };
        }
        for (room, axis) in
            (0..self.walls.len()).flat_map(|room| [0, 1, 2].map(|axis| (room, axis)))
        {
            for (i, door) in self.walls[room][axis].iter().enumerate() {
                let next = self.cell(room) + IVec3::AXES[axis];
                let [a, b] = [room, self.room(next)].map(|room| SectorId(self.sectors[room]));
                if a != b {
                    let corners = self.portal_corners([room, axis, i]);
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

/// The box around a room.
pub fn bounds(corners: [Vec3; 8]) -> Aabb {
    let extreme = |pick: fn(_, _) -> _| corners.into_iter().fold(corners[0], pick);
    Aabb::new(extreme(Vec3::min), extreme(Vec3::max))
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
        let (mut cell, mut entered) = (self.building.cell(room), 0.0);
        loop {
            let (from, ahead) = (from - cell.as_dvec3() * ROOM, direction.cmpgt(DVec3::ZERO));
            let lengths = ((DVec3::from(ahead) * ROOM - from) / direction).abs();
            let axis = lengths.min_position();
            let length = lengths[axis].min(limit);
            if let Some(length) = self.enters_wall(cell, from, direction, [entered, length]) {
                return length;
            }
            let at = from + direction * length;
            if length == limit || !self.has_hole(cell, axis, ahead.test(axis), &[at]) {
                return length;
            }
            cell[axis] += if ahead.test(axis) { 1 } else { -1 };
            entered = length;
        }
    }

    /// Whether one hole in a room's wall holds all these points, which count from the room's corner.
    fn has_hole(&self, mut cell: IVec3, axis: usize, is_upper: bool, points: &[DVec3]) -> bool {
        cell[axis] -= i32::from(!is_upper);
        let in_wall = |at: &DVec3| wall_axes(axis).map(|i| at[i]).into();
        let holds = |door: &Door| (points.iter()).all(|at| door.passes(in_wall(at), self.margin));
        cell[axis] >= 0 && (self.building.walls[self.building.room(cell)][axis].iter()).any(holds)
    }

    /// Where a ray meets a room's half of a thick wall, between two lengths.
    fn enters_wall(&self, cell: IVec3, from: DVec3, ray: DVec3, ends: [f64; 2]) -> Option<f64> {
        if self.building.thickness == 0.0 {
            return None;
        }
        let half = self.building.thickness / 2.0 + self.margin;
        let meets = |(axis, is_upper): (usize, bool)| {
            let face = if is_upper { ROOM[axis] - half } else { half };
            let crossing = (face - from[axis]) / ray[axis];
            let (first, last) = match ray[axis].is_sign_positive() == is_upper {
                true => (crossing.max(ends[0]), ends[1]),
                false => (ends[0], crossing.min(ends[1])),
            };
            // A hole is convex, so a ray is in it between any two points that are.
            let at = |length: f64| from + ray * length;
            let is_free = |length| self.has_hole(cell, axis, is_upper, &[at(first), at(length)]);
            if first > last || is_free(last) {
                return None;
            }
            let steps = (1..8).map(|step| first + (last - first) * f64::from(step) / 8.0);
            Some(
                steps
                    .take_while(|&length| is_free(length))
                    .last()
                    .unwrap_or(first),
            )
        };
        let walls = (0..3).flat_map(|axis| [(axis, false), (axis, true)]);
        walls.filter_map(meets).reduce(f64::min)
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
