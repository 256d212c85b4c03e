//! One frame of the window: read the controls, step in real time, and draw.

use std::fmt::Write;
use std::time::{Duration, Instant};

use hecs_spatial::SimdLevel;
use hecs_spatial::glam::vec2;
use viewer::{Canvas, Input, Key, text_width};

use super::View;
use crate::sim::floor::Rect;
use crate::sim::model::TIME_STEP;
use crate::sim::orders::Order;
use crate::sim::{PHASES, Simulation};

pub const CONTROLS: &str = "\
drag, arrows  pan
wheel         zoom
click door    open, shut
click person  show neighbours
G             send them to pointer
space         pause
F, S          faster, slower
C             change colours
O             octree cells
Esc           quit";

/// A frame stops stepping after this long, so that the controls stay alive.
const STEPPING_BUDGET: Duration = Duration::from_millis(25);
/// Pixels per second.
const PAN_SPEED: f32 = 700.0;
/// Pixels.
const CLICK_REACH: f32 = 20.0;
const DOOR_REACH: f32 = 5.0;

pub struct Player {
    view: View,
    last_step: usize,
    paused: bool,
    /// Simulated seconds per real one.
    rate: f32,
    /// Seconds per step in each phase, smoothed to be readable.
    times: [f32; PHASES.len()],
}

impl Player {
    pub fn new(view: View, last_step: Option<usize>) -> Self {
        Self {
            view,
            last_step: last_step.unwrap_or(usize::MAX),
            paused: false,
            rate: 1.0,
            times: Default::default(),
        }
    }

    pub fn frame(&mut self, sim: &mut Simulation, canvas: &mut Canvas, input: &Input) {
        self.control(sim, input);
        if !self.paused {
            self.advance(sim, input.seconds * self.rate);
        }
        self.view.draw(sim, canvas);
        canvas.label(vec2(12.0, 12.0), &self.status(sim));
        canvas.label(
            vec2(canvas.size().x - text_width(CONTROLS) - 28.0, 12.0),
            CONTROLS,
        );
    }

    fn control(&mut self, sim: &mut Simulation, input: &Input) {
        let view = &mut self.view;
        let arrows = vec2(
            input.axis(Key::Right, Key::Left),
            input.axis(Key::Down, Key::Up),
        );
        view.camera
            .pan(input.drag + arrows * PAN_SPEED * input.seconds);
        view.camera.zoom(1.25f32.powf(input.wheel), input.mouse);
        if input.clicked {
            let (point, reach) = (
                view.camera.point(input.mouse),
                CLICK_REACH / view.camera.scale,
            );
            let is_hit =
                |door: &&Rect| door.offset_to(point).length() < DOOR_REACH / view.camera.scale;
            if let Some(&door) = sim.doors.iter().find(is_hit) {
                sim.set_door(door, !sim.floor.is_open(door.center()));
            } else {
                view.selected = sim.index.nearest(point, reach).map(|(hit, _)| hit.entity());
            }
        }
        if let Some(person) = view.selected.filter(|_| input.pressed(Key::G)) {
            // They may have left, or the pointer may be off the floor.
            sim.order(person, Order::Visit(vec![view.camera.point(input.mouse)]))
                .ok();
        }
        if input.pressed(Key::C) {
            view.coloring = view.coloring.next();
        }
        view.cells ^= input.pressed(Key::O);
        self.paused ^= input.pressed(Key::Space);
        let doublings = i32::from(input.pressed(Key::F)) - i32::from(input.pressed(Key::S));
        self.rate = (self.rate * 2f32.powi(doublings)).clamp(0.125, 64.0);
    }

    fn advance(&mut self, sim: &mut Simulation, seconds: f32) {
        let start = Instant::now();
        let mut owed = self.view.lead + seconds;
        while owed >= TIME_STEP && sim.steps < self.last_step && start.elapsed() < STEPPING_BUDGET {
            let before = sim.times;
            sim.step();
            let weight = (1.0 / sim.steps as f32).max(0.05);
            for (phase, smoothed) in self.times.iter_mut().enumerate() {
                *smoothed +=
                    ((sim.times[phase] - before[phase]).as_secs_f32() - *smoothed) * weight;
            }
            owed -= TIME_STEP;
        }
        self.view.lead = owed.min(TIME_STEP);
    }

    fn status(&self, sim: &Simulation) -> String {
        let (threads, level) = (rayon::current_num_threads(), SimdLevel::detect());
        let mut text = format!("{threads} threads, {level}\n");
        let total = ("step", self.times.iter().sum());
        for (phase, time) in PHASES.into_iter().zip(self.times).chain([total]) {
            writeln!(text, "{phase:<13}{:>7.2} ms", time * 1e3).expect("a string has room");
        }
        if self.paused || sim.steps == self.last_step {
            text + "paused"
        } else {
            text + &format!("playing at {}x", self.rate)
        }
    }
}

#[test]
fn a_click_shuts_a_door_and_another_opens_it() {
    let plan = crate::scenario::Scenario::Bottleneck.plan(100, 1);
    let (mut sim, mut canvas) = (plan.populate(100, 1).unwrap(), Canvas::new(640, 360));
    let mut player = Player::new(View::new(sim.floor.bounds(), canvas.size(), 1.0), None);
    let (door, mut input) = (sim.doors[0].center(), Input::default());
    (input.mouse, input.clicked) = (player.view.camera.pixel(door), true);
    for open in [false, true] {
        player.frame(&mut sim, &mut canvas, &input);
        assert_eq!(sim.floor.is_open(door), open);
    }
}
