//! A window that shows a canvas and reports the keys and the mouse.

use std::sync::mpsc::{Sender, channel};
use std::time::Instant;

use anyhow::Result;
use glam::Vec2;
use minifb::{InputCallback, Key, MouseButton, MouseMode, WindowOptions};

use super::Canvas;

/// A press that travels fewer pixels than this is a click, not a drag.
const CLICK_TRAVEL: f32 = 4.0;
/// What minifb reports for one notch of a wheel. On X11 it counts both a press and a release.
const NOTCH: f32 = if cfg!(windows) {
    12.0
} else if cfg!(target_os = "macos") {
    1.0
} else {
    2.0
};

/// What the user did since the last frame. The default is nothing, in no time.
#[derive(Clone, Debug, Default)]
pub struct Input {
    /// The time since the last frame.
    pub seconds: f32,
    /// The pointer, in canvas pixels.
    pub mouse: Vec2,
    /// How far the pointer moved with the left button down.
    pub drag: Vec2,
    /// The left button came up where it went down.
    pub clicked: bool,
    /// Notches that the wheel turned away from the user. A trackpad gives fractions.
    pub wheel: f32,
    held: Vec<Key>,
    pressed: Vec<Key>,
    /// How far the pointer has moved since the left button went down, while it is down.
    travel: Option<f32>,
}

impl Input {
    /// Whether `key` is down.
    pub fn held(&self, key: Key) -> bool {
        self.held.contains(&key)
    }

    /// Whether `key` went down since the last frame.
    pub fn pressed(&self, key: Key) -> bool {
        self.pressed.contains(&key)
    }

    /// -1, 0 or 1, from a pair of held keys.
    pub fn axis(&self, negative: Key, positive: Key) -> f32 {
        f32::from(self.held(positive)) - f32::from(self.held(negative))
    }

    fn next(&self, window: &minifb::Window, seconds: f32, pressed: Vec<Key>) -> Self {
        let mouse = (window.get_mouse_pos(MouseMode::Pass)).map_or(self.mouse, Vec2::from);
        let drag = self.travel.map_or(Vec2::ZERO, |_| mouse - self.mouse);
        let down = window.get_mouse_down(MouseButton::Left);
        Self {
            seconds,
            mouse,
            drag,
            clicked: !down && self.travel.is_some_and(|travel| travel < CLICK_TRAVEL),
            wheel: (window.get_scroll_wheel()).map_or(0.0, |(_, turn)| turn / NOTCH),
            held: window.get_keys(),
            pressed: pressed.into_iter().filter(|&key| !self.held(key)).collect(),
            travel: down.then(|| self.travel.unwrap_or(0.0) + drag.length()),
        }
    }
}

/// Reports each key as it goes down. Polling would miss a tap that is shorter than a frame.
struct Taps(Sender<Key>);

impl InputCallback for Taps {
    fn add_char(&mut self, _: u32) {}

    fn set_key_state(&mut self, key: Key, down: bool) {
        if down {
            // The receiver is gone only once the window is closing.
            self.0.send(key).ok();
        }
    }
}

pub struct Window(minifb::Window);

impl Window {
    /// Opens a window the size of `canvas`. Fails where there is no display.
    pub fn open(title: &str, canvas: &Canvas) -> minifb::Result<Self> {
        minifb::Window::new(title, canvas.width, canvas.height, WindowOptions::default()).map(Self)
    }

    /// Draws and shows up to 60 frames a second, until Escape is pressed or the window is closed.
    pub fn run(self, canvas: &mut Canvas, mut draw: impl FnMut(&mut Canvas, &Input)) -> Result<()> {
        let Self(mut window) = self;
        window.set_target_fps(60);
        let (sender, taps) = channel();
        window.set_input_callback(Box::new(Taps(sender)));
        let (mut input, mut packed) = (Input::default(), Vec::new());
        while window.is_open() && !input.pressed(Key::Escape) {
            let start = Instant::now();
            draw(canvas, &input);
            packed.clear();
            packed
                .extend((canvas.pixels.iter()).map(|&[r, g, b]| u32::from_be_bytes([0, r, g, b])));
            window.update_with_buffer(&packed, canvas.width, canvas.height)?;
            input = input.next(
                &window,
                start.elapsed().as_secs_f32(),
                taps.try_iter().collect(),
            );
        }
        Ok(())
    }
}
