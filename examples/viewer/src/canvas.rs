//! An RGB image to draw on. Coordinates are pixels from the top left, and everything is clipped.

use std::ops::Range;

use glam::{Vec2, vec2};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

/// Red, green and blue.
pub type Color = [u8; 3];

/// The distance between lines of text.
pub const LINE_HEIGHT: f32 = 18.0;
const GLYPH_WIDTH: usize = get_raster_width(FontWeight::Regular, RasterHeight::Size16);

/// `from` at 0, `to` at 1.
#[inline]
pub fn mix(from: Color, to: Color, amount: f32) -> Color {
    let amount = amount.clamp(0.0, 1.0);
    [0, 1, 2].map(|i| (from[i] as f32 + (to[i] as f32 - from[i] as f32) * amount + 0.5) as u8)
}

/// The colour at `amount`, from 0 to 1, along evenly spaced `stops`.
pub fn gradient(stops: &[Color], amount: f32) -> Color {
    let last = stops.len() - 1;
    let along = amount.clamp(0.0, 1.0) * last as f32;
    let stop = along as usize;
    mix(stops[stop], stops[last.min(stop + 1)], along - stop as f32)
}

/// The width of the longest line of `text`.
pub fn text_width(text: &str) -> f32 {
    let longest = text.lines().map(|line| line.chars().count()).max();
    (longest.unwrap_or(0) * GLYPH_WIDTH) as f32
}

#[derive(Clone)]
pub struct Canvas {
    pub width: usize,
    pub height: usize,
    /// Row by row from the top; `par_chunks_mut(width)` shades rows in parallel.
    pub pixels: Vec<Color>,
}

impl Canvas {
    /// A black canvas.
    pub fn new(width: usize, height: usize) -> Self {
        Self {
            width,
            height,
            pixels: vec![[0; 3]; width * height],
        }
    }

    pub fn size(&self) -> Vec2 {
        vec2(self.width as f32, self.height as f32)
    }

    pub fn clear(&mut self, color: Color) {
        self.pixels.fill(color);
    }

    /// Sets the pixel that holds `at`.
    pub fn pixel(&mut self, at: Vec2, color: Color) {
        self.blend(at, color, 1.0);
    }

    /// Mixes `color` into the pixel that holds `at`.
    pub fn blend(&mut self, at: Vec2, color: Color, opacity: f32) {
        if at.cmpge(Vec2::ZERO).all() && at.cmplt(self.size()).all() {
            let pixel = &mut self.pixels[at.y as usize * self.width + at.x as usize];
            *pixel = mix(*pixel, color, opacity);
        }
    }

    /// A smooth line, one pixel wide.
    pub fn line(&mut self, from: Vec2, to: Vec2, color: Color) {
        let span = to - from;
        let (along, across, pixels) = if span.x.abs() >= span.y.abs() {
            (Vec2::X, Vec2::Y, self.width)
        } else {
            (Vec2::Y, Vec2::X, self.height)
        };
        let (start, end) = (from.dot(along), to.dot(along));
        for step in centers_between(start.min(end), start.max(end), pixels) {
            let center = step as f32 + 0.5;
            let offset = from.lerp(to, (center - start) / (end - start)).dot(across) - 0.5;
            let first = along * center + across * offset.floor();
            let share = offset - offset.floor();
            self.blend(first, color, 1.0 - share);
            self.blend(first + across, color, share);
        }
    }

    /// The outline of the rectangle between two opposite corners.
    pub fn rect(&mut self, a: Vec2, b: Vec2, color: Color) {
        let (a, b) = (a.floor() + 0.5, b.floor() + 0.5);
        self.outline(&[a, vec2(b.x, a.y), b, vec2(a.x, b.y)], color);
        self.pixel(a.max(b), color);
    }

    /// Fills the rectangle between two opposite corners.
    pub fn fill_rect(&mut self, a: Vec2, b: Vec2, color: Color) {
        self.shade(a.min(b), a.max(b), color, |_| 1.0);
    }

    /// A filled circle with a smooth edge.
    pub fn disc(&mut self, center: Vec2, radius: f32, color: Color) {
        let reach = radius + 0.5;
        self.shade(center - reach, center + reach, color, |at| {
            reach - at.distance(center)
        });
    }

    /// The outline of a circle.
    pub fn circle(&mut self, center: Vec2, radius: f32, color: Color) {
        let reach = radius + 1.0;
        self.shade(center - reach, center + reach, color, |at| {
            1.0 - (at.distance(center) - radius).abs()
        });
    }

    /// Mixes `color` into each pixel from `min` to `max`, by the `opacity` at its centre.
    pub fn shade(&mut self, min: Vec2, max: Vec2, color: Color, opacity: impl Fn(Vec2) -> f32) {
        let columns = centers_between(min.x, max.x, self.width);
        for y in centers_between(min.y, max.y, self.height) {
            for x in columns.clone() {
                let pixel = &mut self.pixels[y * self.width + x];
                *pixel = mix(*pixel, color, opacity(vec2(x as f32, y as f32) + 0.5));
            }
        }
    }

    /// The outline of a closed polygon.
    pub fn outline(&mut self, corners: &[Vec2], color: Color) {
        for (from, to) in edges(corners) {
            self.line(from, to, color);
        }
    }

    /// Fills any polygon by the even-odd rule. Polygons that share an edge leave no gap.
    pub fn fill_polygon(&mut self, corners: &[Vec2], color: Color) {
        self.spans(corners, |span| span.fill(color));
    }

    /// Mixes `color` into the pixels that [`fill_polygon`](Self::fill_polygon) would fill.
    pub fn blend_polygon(&mut self, corners: &[Vec2], color: Color, opacity: f32) {
        self.spans(corners, |span| {
            for pixel in span {
                *pixel = mix(*pixel, color, opacity);
            }
        });
    }

    fn spans(&mut self, corners: &[Vec2], paint: impl Fn(&mut [Color])) {
        let heights = corners.iter().map(|corner| corner.y);
        let top = heights.clone().fold(f32::INFINITY, f32::min);
        let bottom = heights.fold(f32::NEG_INFINITY, f32::max);
        let mut crossings = Vec::new();
        for row in centers_between(top, bottom, self.height) {
            let y = row as f32 + 0.5;
            crossings.clear();
            for (a, b) in edges(corners) {
                let (upper, lower) = if a.y < b.y { (a, b) } else { (b, a) };
                if upper.y <= y && y < lower.y {
                    crossings.push(upper.lerp(lower, (y - upper.y) / (lower.y - upper.y)).x);
                }
            }
            crossings.sort_by(f32::total_cmp);
            for span in crossings.chunks_exact(2) {
                let columns = centers_between(span[0], span[1], self.width);
                paint(&mut self.pixels[row * self.width..][columns]);
            }
        }
    }

    /// Lines of Latin-1 text, with their top left corner at `at`.
    pub fn text(&mut self, at: Vec2, text: &str, color: Color) {
        for (row, line) in text.lines().enumerate() {
            for (column, letter) in line.chars().enumerate() {
                let corner = at + vec2((column * GLYPH_WIDTH) as f32, row as f32 * LINE_HEIGHT);
                let glyph = get_raster(letter, FontWeight::Regular, RasterHeight::Size16);
                for (y, inks) in glyph.iter().flat_map(|glyph| glyph.rows()).enumerate() {
                    for (x, &ink) in inks.iter().enumerate() {
                        self.blend(corner + vec2(x as f32, y as f32), color, ink as f32 / 255.0);
                    }
                }
            }
        }
    }

    /// Light text on a dark panel, readable over any picture.
    pub fn label(&mut self, at: Vec2, text: &str) {
        let padding = vec2(8.0, 6.0);
        let size = vec2(text_width(text), text.lines().count() as f32 * LINE_HEIGHT);
        self.shade(at, at + size + 2.0 * padding, [8, 10, 16], |_| 0.85);
        self.text(at + padding, text, [235, 238, 245]);
    }
}

/// Those of `count` pixels whose centres lie in `from..to`.
fn centers_between(from: f32, to: f32, count: usize) -> Range<usize> {
    let [from, to] = [from, to].map(|edge| ((edge - 0.5).ceil() as usize).min(count));
    from.min(to)..to
}

fn edges(corners: &[Vec2]) -> impl Iterator<Item = (Vec2, Vec2)> {
    let next = corners.iter().cycle().skip(1);
    corners.iter().copied().zip(next.copied())
}
