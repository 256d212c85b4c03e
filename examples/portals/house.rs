//! A generated building: its level, and the walls and doors to draw. The plan's y is the world's z.

use anyhow::Result;
use fastrand::Rng;
use hecs_spatial::Aabb;
use hecs_spatial::glam::{IVec2, Vec2, Vec3, ivec2, vec2, vec3};
use hecs_spatial::portal::{Level, PortalId, SectorId};

pub const ROOMS: IVec2 = ivec2(10, 7);
pub const ROOM: f32 = 8.0;
const HEIGHT: f32 = 3.0;

pub struct Door {
    pub portal: PortalId,
    pub rooms: [SectorId; 2],
    pub posts: [Vec2; 2],
}

pub struct House {
    pub level: Level,
    pub walls: Vec<[Vec2; 2]>,
    pub doors: Vec<Door>,
}

pub fn lift(at: Vec2, height: f32) -> Vec3 {
    vec3(at.x, height, at.y)
}

/// The lowest and highest corners of a room.
pub fn corners(SectorId(room): SectorId) -> [Vec2; 2] {
    let low = ivec2(room as i32 % ROOMS.x, room as i32 / ROOMS.x).as_vec2() * ROOM;
    [low, low + ROOM]
}

pub fn rooms() -> impl Iterator<Item = SectorId> {
    (0..ROOMS.element_product() as usize).map(SectorId)
}

/// A random spot in a room, clear of its walls.
pub fn spot_in(room: SectorId, rng: &mut Rng) -> Vec2 {
    corners(room)[0] + 0.5 + vec2(rng.f32(), rng.f32()) * (ROOM - 1.0)
}

impl House {
    /// A grid of rooms with a door of some width somewhere in each inner wall.
    pub fn generate(rng: &mut Rng) -> Result<Self> {
        let mut house = Self {
            level: Level::new(),
            walls: Vec::new(),
            doors: Vec::new(),
        };
        for [low, high] in rooms().map(corners) {
            house
                .level
                .add_sector([Aabb::new(lift(low, 0.0), lift(high, HEIGHT))])?;
        }
        let size = ROOMS.as_vec2() * ROOM;
        house.walls.extend([
            [Vec2::ZERO, size.with_x(0.0)],
            [Vec2::ZERO, size.with_y(0.0)],
        ]);
        for room in rooms() {
            let end = corners(room)[1];
            for (along, stride) in [(Vec2::Y, 1), (Vec2::X, ROOMS.x as usize)] {
                let start = end - along * ROOM;
                if start.cmpeq(size).any() {
                    house.walls.push([start, end]);
                    continue;
                }
                let (middle, half) = (2.5 + rng.f32() * 3.0, 0.7 + rng.f32() * 0.8);
                let posts @ [a, b] =
                    [middle - half, middle + half].map(|offset| start + along * offset);
                let opening = [lift(a, 0.0), lift(b, 0.0), lift(b, 2.4), lift(a, 2.4)];
                let rooms = [room, SectorId(room.0 + stride)];
                let portal = house.level.add_portal(rooms[0], rooms[1], opening)?;
                house.doors.push(Door {
                    portal,
                    rooms,
                    posts,
                });
                house.walls.extend([[start, a], [b, end]]);
            }
        }
        Ok(house)
    }
}

/// Strolls from room to room through the doors.
pub struct Walker {
    pub at: Vec2,
    pub heading: Vec2,
    room: SectorId,
    /// The door that it is making for, and the room behind that.
    next: Option<(usize, SectorId)>,
    goal: Vec2,
}

impl Walker {
    pub fn new(room: SectorId, rng: &mut Rng) -> Self {
        let (at, goal) = (spot_in(room, rng), spot_in(room, rng));
        Self {
            at,
            heading: (goal - at).normalize_or(Vec2::X),
            room,
            next: None,
            goal,
        }
    }

    pub fn walk(&mut self, distance: f32, house: &House, rng: &mut Rng) {
        if let Some(wanted) = (self.goal - self.at).try_normalize() {
            self.heading = self.heading.rotate_towards(wanted, distance * 0.6);
        }
        self.at = self.at.move_towards(self.goal, distance);
        if self.at != self.goal {
            return;
        }
        if let Some((door, beyond)) = self.next.take() {
            if house.level.is_open(house.doors[door].portal) {
                self.room = beyond;
            }
            self.goal = spot_in(self.room, rng);
            return;
        }
        let exits =
            (house.doors.iter().enumerate()).filter(|(_, door)| door.rooms.contains(&self.room));
        if let Some((number, door)) = rng.choice(exits.collect::<Vec<_>>()) {
            self.next = Some((number, door.rooms[usize::from(door.rooms[0] == self.room)]));
            self.goal = door.posts[0].midpoint(door.posts[1]);
        }
    }
}
