//! The view from above.

use hecs_spatial::glam::{Vec2, Vec3, Vec3Swizzles, vec2};
use hecs_spatial::{Frustum, Region, Sphere};
use viewer::{Canvas, Color, LINE_HEIGHT};

use crate::house::{self, House};
use crate::{FAR, Game};

const SCALE: f32 = 10.0;
const MARGIN: f32 = 10.0;

const CULLED: Color = [48, 52, 64];
const IN_FRUSTUM: Color = [95, 102, 122];
const LIT: Color = [235, 195, 80];
const CASTING: Color = [245, 90, 70];
const DRAWN: Color = [255, 255, 255];
const BEAM: Color = [50, 120, 200];
const SHUT: Color = [190, 110, 240];
const TEXT: Color = [220, 224, 232];

fn pixel(at: Vec2) -> Vec2 {
    at * SCALE + MARGIN
}

pub fn nearest_door(house: &House, mouse: Vec2) -> usize {
    let distance = |&door: &usize| pixel(house.doors[door].posts[0]).distance(mouse) as u32;
    (0..house.doors.len()).min_by_key(distance).unwrap_or(0)
}

pub fn draw(canvas: &mut Canvas, game: &Game, frustum: &Frustum) {
    canvas.clear([16, 18, 24]);
    draw_beams(canvas, game);
    for &[from, to] in &game.house.walls {
        canvas.fill_rect(pixel(from) - 1.0, pixel(to) + 1.0, [130, 136, 152]);
    }
    for door in (game.house.doors.iter()).filter(|door| !game.house.level.is_open(door.portal)) {
        canvas.fill_rect(pixel(door.posts[0]) - 2.0, pixel(door.posts[1]) + 2.0, SHUT);
    }

    let (index, lights) = (&game.index, game.lighting.lights());
    let mut dot = |at: Vec3, radius, color| canvas.disc(pixel(at.xz()), radius, color);
    index
        .iter()
        .for_each(|hit| dot(hit.position(), 1.3, CULLED));
    index
        .within(frustum)
        .for_each(|hit| dot(hit.position(), 1.5, IN_FRUSTUM));
    (lights.clone().flat_map(|light| light.lit(index)))
        .for_each(|hit| dot(hit.position(), 2.0, LIT));
    (lights.clone().flat_map(|light| light.casters(index)))
        .for_each(|hit| dot(hit.position(), 3.3, CASTING));
    (game.visibility.entities(index)).for_each(|hit| dot(hit.position(), 2.0, DRAWN));
    dot(house::lift(game.camera.at, 0.0), 5.0, [120, 200, 255]);
    for (number, light) in game.lights.iter().enumerate() {
        let matters = lights.clone().any(|light| light.index() == number);
        canvas.circle(
            pixel(light.position().xz()),
            6.0,
            if matters { LIT } else { IN_FRUSTUM },
        );
    }
    draw_counts(canvas, game, frustum);
}

fn draw_beams(canvas: &mut Canvas, game: &Game) {
    let (eye, heading) = (game.camera.at, game.camera.heading);
    let edges = [heading - heading.perp(), heading + heading.perp()];
    let mut wedge = |room, [right, left]: [Vec2; 2]| {
        let [low, high] = house::corners(room).map(pixel);
        canvas.shade(low, high, BEAM, |at| {
            let ray = at - pixel(eye);
            0.55 * f32::from(right.perp_dot(ray) >= 0.0 && left.perp_dot(ray) <= 0.0)
        });
    };
    for room in game.visibility.sectors() {
        let [low, high] = house::corners(room);
        if eye.clamp(low, high) == eye {
            wedge(room, edges);
        }
    }
    for (room, window) in game.visibility.windows() {
        let mut rays: Vec<_> = window.iter().map(|corner| corner.xz() - eye).collect();
        rays.sort_by(|a, b| heading.angle_to(*a).total_cmp(&heading.angle_to(*b)));
        wedge(room, [rays[0], rays[rays.len() - 1]]);
    }
    canvas.outline(
        &[eye, eye + edges[0] * FAR, eye + edges[1] * FAR].map(pixel),
        BEAM,
    );
}

fn draw_counts(canvas: &mut Canvas, game: &Game, frustum: &Frustum) {
    let (index, lights) = (&game.index, game.lighting.lights());
    let spheres = game
        .lights
        .iter()
        .map(|light| Sphere::new(light.position(), light.radius()));
    let in_view: Vec<_> = spheres
        .filter(|sphere| {
            sphere
                .bounds()
                .is_some_and(|bounds| frustum.intersects(&bounds))
        })
        .collect();
    let pairs = in_view
        .iter()
        .map(|sphere| index.within(sphere).count())
        .sum();
    let rows = [
        (
            "drawn",
            game.visibility.entities(index).len(),
            index.within(frustum).count(),
        ),
        ("lights", lights.clone().count(), in_view.len()),
        (
            "lit pairs",
            lights.clone().map(|light| light.lit(index).len()).sum(),
            pairs,
        ),
        (
            "casters",
            lights.map(|light| light.casters(index).len()).sum(),
            pairs,
        ),
    ];
    let mut table = format!("{:9}{:>8}{:>9}\n", "", "portals", "frustum");
    for (name, portals, alone) in rows {
        table += &format!("{name:9}{portals:8}{alone:9}\n");
    }

    let left = pixel(house::ROOMS.as_vec2() * house::ROOM).x + 4.0;
    canvas.fill_rect(vec2(left, 0.0), canvas.size(), [8, 10, 16]);
    canvas.text(vec2(left + 14.0, 14.0), &table, TEXT);
    let legend = [
        (DRAWN, "drawn"),
        (LIT, "lit (rings are lights)"),
        (CASTING, "casts a shadow in view"),
        (IN_FRUSTUM, "in the frustum, hidden"),
        (BEAM, "narrowed frusta"),
        (SHUT, "closed door"),
    ];
    for (row, (color, meaning)) in (8u8..).zip(legend) {
        let at = vec2(left + 34.0, f32::from(row) * LINE_HEIGHT);
        canvas.disc(at + vec2(-14.0, 8.0), 4.0, color);
        canvas.text(at, meaning, TEXT);
    }
}
