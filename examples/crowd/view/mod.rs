//! Draws the simulation. The indexes find what is on screen, and who is under the pointer.

mod camera;
mod coloring;
mod player;

use hecs_spatial::glam::{Vec2, Vec3Swizzles, vec2};
use hecs_spatial::hecs::Entity;
use hecs_spatial::{Cell, Hit, Region, Sphere};
use viewer::{Canvas, Color, mix};

use crate::sim::Simulation;
use crate::sim::floor::Rect;
use crate::sim::model::Motion;
use crate::sim::perception::SIGHT;
use camera::Camera;
pub use coloring::Coloring;
pub use player::{CONTROLS, Player};

const OUTSIDE: Color = [6, 8, 14];
const GROUND: Color = [11, 14, 25];
const ROOF: Color = [27, 33, 52];
const EAVES: Color = [66, 78, 112];
const GOAL: Color = [62, 54, 52];
const OPEN_DOOR: Color = [70, 150, 110];
const SHUT_DOOR: Color = [215, 70, 70];
const CELL: Color = [120, 200, 150];
const WHITE: Color = [255; 3];

/// A person's tail shows this many seconds of walking.
const TAIL: f32 = 0.9;
/// Pixels per metre from which people have tails, and below which they are single pixels.
const TAIL_SCALE: f32 = 4.0;
const DOT_SCALE: f32 = 1.5;
/// Cells narrower than this many pixels are not opened.
const SMALLEST_CELL: f32 = 48.0;
/// The most pixels that the overview takes.
const OVERVIEW: Vec2 = vec2(340.0, 200.0);

pub struct View {
    pub coloring: Coloring,
    pub cells: bool,
    camera: Camera,
    selected: Option<Entity>,
    /// Seconds since the index's snapshot. People are drawn that much farther on, to move smoothly.
    lead: f32,
}

impl View {
    pub fn new(area: Rect, size: Vec2, zoom: f32) -> Self {
        let mut camera = Camera::fitting(area, size);
        camera.zoom(zoom, size / 2.0);
        Self {
            coloring: Coloring::Direction,
            cells: false,
            camera,
            selected: None,
            lead: 0.0,
        }
    }

    pub fn draw(&self, sim: &Simulation, canvas: &mut Canvas) {
        self.draw_scene(sim, canvas);
        if let Some(root) = sim.index.root().filter(|_| self.cells) {
            self.draw_cell(root, canvas);
        }
        self.draw_selected(sim, canvas);
        self.draw_overview(sim, canvas);
        let caption = format!("{} people at {:.0} s", sim.index.len(), sim.seconds());
        canvas.label(
            vec2(12.0, canvas.size().y - 90.0),
            &format!("{caption:<27}"),
        );
        (self.coloring).draw_legend(canvas, vec2(12.0, canvas.size().y - 60.0));
    }

    /// When zoomed in, the whole floor in a corner, with a frame around what is on screen.
    fn draw_overview(&self, sim: &Simulation, canvas: &mut Canvas) {
        let (floor, visible) = (sim.floor.bounds(), self.camera.visible(0.0));
        if (2.0 * (visible.max - visible.min).xy())
            .cmpgt(floor.size())
            .all()
        {
            return;
        }
        let size = (floor.size() * (OVERVIEW / floor.size()).min_element()).ceil();
        let mut inset = Canvas::new(size.x as usize, size.y as usize);
        let mut whole = Self::new(floor, size, 1.0);
        // Counting everyone's neighbours would take as long as a step.
        if self.coloring != Coloring::Density {
            whole.coloring = self.coloring;
        }
        whole.draw_scene(sim, &mut inset);
        let [min, max] = [visible.min, visible.max].map(|corner| whole.camera.pixel(corner.xy()));
        inset.rect(min, max, WHITE);

        let corner = canvas.size() - size - 12.0;
        canvas.fill_rect(corner - 3.0, corner + size + 3.0, OUTSIDE);
        for (y, row) in (corner.y as usize..).zip(inset.pixels.chunks(inset.width)) {
            canvas.pixels[y * canvas.width + corner.x as usize..][..row.len()].copy_from_slice(row);
        }
    }

    fn draw_scene(&self, sim: &Simulation, canvas: &mut Canvas) {
        canvas.clear(OUTSIDE);
        self.fill(canvas, sim.floor.bounds(), 0.0, GROUND);
        for &place in sim.routes.destinations.iter().flatten() {
            self.fill(canvas, place, 0.0, GOAL);
        }
        self.draw_people(sim, canvas);
        let walls = || sim.walls.index.within(self.camera.visible(0.0));
        let eaves = (self.camera.scale / 2.0).min(1.0);
        // Roofs cover the edges that the boxes of one building share.
        walls().for_each(|wall| self.fill(canvas, *wall.data(), eaves, EAVES));
        walls().for_each(|wall| self.fill(canvas, *wall.data(), 0.0, ROOF));
        for &door in &sim.doors {
            let [min, max] = [door.min, door.max].map(|corner| self.camera.pixel(corner));
            if sim.floor.is_open(door.center()) {
                canvas.rect(min, max, OPEN_DOOR);
            } else {
                canvas.fill_rect(min, max, SHUT_DOOR);
            }
        }
    }

    fn fill(&self, canvas: &mut Canvas, rect: Rect, grow: f32, color: Color) {
        let [min, max] = [rect.min, rect.max].map(|corner| self.camera.pixel(corner));
        canvas.fill_rect(min - grow, max + grow, color);
    }

    fn pixel_of(&self, person: Hit<Entity, Motion>) -> Vec2 {
        let velocity = person.data().heading * person.data().speed;
        (self.camera).pixel(person.position().xy() + velocity * self.lead)
    }

    fn draw_people(&self, sim: &Simulation, canvas: &mut Canvas) {
        let visible = self.camera.visible(SIGHT);
        let paint = |person: Hit<Entity, Motion>, neighbors| {
            let color = self.coloring.color(person.data(), neighbors);
            (self.pixel_of(person), *person.data(), color)
        };
        let people: Vec<_> = if self.coloring == Coloring::Density {
            let on_screen = sim.index.filter(|hit| visible.intersects(&hit.bounds()));
            let around = on_screen.neighbors(SIGHT).among(&sim.index);
            let painted = around.map(|me, others| paint(me, others.len()));
            painted.into_iter().map(|(_, person)| person).collect()
        } else {
            // Far out, a few people to a pixel look the same as all of them.
            let on_screen = sim.index.within(visible);
            on_screen
                .step_by((0.5 / self.camera.scale.powi(2)).clamp(1.0, 64.0) as usize)
                .map(|hit| paint(hit, 0))
                .collect()
        };

        let scale = self.camera.scale;
        if scale >= TAIL_SCALE {
            for &(pixel, motion, color) in &people {
                let tail = motion.heading * (-motion.speed * TAIL * scale);
                draw_tail(canvas, pixel, tail, motion.radius() * scale, color);
            }
        }
        for &(pixel, motion, color) in &people {
            if scale < DOT_SCALE {
                canvas.blend(pixel, color, 0.25 + 0.4 * scale);
            } else {
                canvas.disc(
                    pixel,
                    (motion.radius() * scale).max(0.6),
                    mix(color, WHITE, 0.1),
                );
            }
        }
    }

    fn draw_cell(&self, cell: Cell<Entity, Motion>, canvas: &mut Canvas) {
        let bounds = cell.bounds();
        if !self.camera.visible(0.0).intersects(&bounds) {
            return;
        }
        let [min, max] = [bounds.min, bounds.max].map(|corner| self.camera.pixel(corner.xy()));
        if cell.is_leaf() || (max - min).max_element() < SMALLEST_CELL {
            canvas.rect(min, max, mix(GROUND, CELL, 0.5));
        } else {
            cell.children()
                .for_each(|child| self.draw_cell(child, canvas));
            canvas.rect(min, max, CELL);
        }
    }

    fn draw_selected(&self, sim: &Simulation, canvas: &mut Canvas) {
        let Some(me) = self.selected.and_then(|entity| sim.index.get(entity)) else {
            return;
        };
        let (center, scale) = (self.pixel_of(me), self.camera.scale);
        let others = sim.index.filter(|other| other.entity() != me.entity());
        let mut neighbors = 0;
        for other in others.within(Sphere::new(me.position(), sim.sight)) {
            canvas.line(center, self.pixel_of(other), mix(GROUND, WHITE, 0.7));
            neighbors += 1;
        }
        canvas.circle(center, sim.sight * scale, WHITE);
        canvas.disc(center, me.data().radius() * scale + 1.0, WHITE);
        let facts = format!("{:.2} m/s\n{neighbors} neighbours", me.data().speed);
        canvas.label(center + vec2(sim.sight * scale + 8.0, -24.0), &facts);
    }
}

/// A streak from `head` that narrows and fades along `tail`.
fn draw_tail(canvas: &mut Canvas, head: Vec2, tail: Vec2, radius: f32, color: Color) {
    let (end, reach) = (head + tail, radius + 0.5);
    let per_length = tail / tail.length_squared().max(1.0);
    canvas.shade(
        head.min(end) - reach,
        head.max(end) + reach,
        color,
        |pixel| {
            let along = (pixel - head).dot(per_length).clamp(0.0, 1.0);
            let cover = reach - 0.6 * radius * along - pixel.distance(head + tail * along);
            cover.min(1.0) * 0.6 * (1.0 - along)
        },
    );
}
