//! Canvases saved as PNG pictures and GIF animations.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context, Result};

use super::Canvas;

impl Canvas {
    pub fn save_png(&self, path: &Path) -> Result<()> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        (encoder.write_header()?).write_image_data(self.pixels.as_flattened())?;
        fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// A looping animation, written frame by frame.
pub struct Gif(gif::Encoder<BufWriter<File>>);

impl Gif {
    /// Starts a file for frames the size of `canvas`.
    pub fn create(path: &Path, canvas: &Canvas) -> Result<Self> {
        let file =
            File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        let (width, height) = (canvas.width.try_into()?, canvas.height.try_into()?);
        let mut encoder = gif::Encoder::new(BufWriter::new(file), width, height, &[])?;
        encoder.set_repeat(gif::Repeat::Infinite)?;
        Ok(Self(encoder))
    }

    /// Adds a frame that shows for `seconds`.
    pub fn push(&mut self, canvas: &Canvas, seconds: f32) -> Result<()> {
        let (width, height) = (canvas.width.try_into()?, canvas.height.try_into()?);
        let mut frame = gif::Frame::from_rgb_speed(width, height, canvas.pixels.as_flattened(), 20);
        frame.delay = (seconds * 100.0).round() as u16;
        Ok(self.0.write_frame(&frame)?)
    }

    /// Ends the file. Dropping it would hide a failed write.
    pub fn finish(self) -> Result<()> {
        self.0.into_inner()?.into_inner()?;
        Ok(())
    }
}
