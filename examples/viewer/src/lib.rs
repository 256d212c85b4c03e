//! What the examples draw with: a canvas, image files and a window.
//!
//! ```no_run
//! use clap::Parser;
//!
//! #[derive(Parser)]
//! struct Args {
//!     #[command(flatten)]
//!     output: viewer::Output,
//! }
//!
//! let mut canvas = viewer::Canvas::new(960, 540);
//! Args::parse().output.show("demo", &mut canvas, |canvas, input| {
//!     canvas.clear([16, 18, 24]);
//!     canvas.disc(input.mouse, 20.0, [255, 200, 80]);
//! })?;
//! # anyhow::Ok(())
//! ```

mod canvas;
mod files;
mod window;

use std::path::PathBuf;

use anstream::println;
use anyhow::Result;

pub use canvas::{Canvas, Color, LINE_HEIGHT, gradient, mix, text_width};
pub use files::Gif;
pub use minifb::Key;
pub use window::{Input, Window};

// Where an example's picture goes. (A doc comment would replace the example's own in `--help`.)
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Output {
    /// Write a picture to FILE instead of opening a window
    #[arg(long, value_name = "FILE")]
    pub png: Option<PathBuf>,
    /// Open no window, and write no picture unless asked to
    #[arg(long)]
    pub headless: bool,
}

impl Output {
    /// Calls `draw` for each frame of a window, or just once for a picture.
    pub fn show(
        &self,
        name: &str,
        canvas: &mut Canvas,
        mut draw: impl FnMut(&mut Canvas, &Input),
    ) -> Result<()> {
        match self.window(name, canvas) {
            Some(window) => window.run(canvas, draw),
            None => {
                draw(canvas, &Input::default());
                self.save(name, canvas)
            }
        }
    }

    /// A window the size of `canvas`, unless the arguments rule one out or there is no display.
    pub fn window(&self, name: &str, canvas: &Canvas) -> Option<Window> {
        if self.headless || self.png.is_some() {
            return None;
        }
        Window::open(name, canvas)
            .inspect_err(|error| eprintln!("Running without a window. {error}"))
            .ok()
    }

    /// Whether [`save`](Self::save) would write anything.
    pub fn wants_picture(&self) -> bool {
        self.png.is_some() || !self.headless
    }

    /// Ends a run that had no window: writes `--png FILE`, or else `<name>.png`, and says where.
    pub fn save(&self, name: &str, canvas: &Canvas) -> Result<()> {
        if self.wants_picture() {
            let path = (self.png.clone()).unwrap_or_else(|| format!("{name}.png").into());
            canvas.save_png(&path)?;
            println!("Wrote {}", std::path::absolute(path)?.display());
        }
        Ok(())
    }
}
