//! Grid maps in the format of the Moving AI benchmarks.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hecs_spatial::glam::vec2;

use crate::sim::floor::Floor;

const MAX_CELLS: usize = 2048 * 2048;
/// The largest map, even as one column with CRLF line ends.
const MAX_BYTES: usize = 4 * MAX_CELLS;

/// Reads a map whose cells are one metre wide.
pub fn load(path: &Path) -> Result<Floor> {
    let read = || {
        let mut bytes = Vec::new();
        (File::open(path)?.take(MAX_BYTES as u64 + 1)).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() <= MAX_BYTES,
            "the file is too large: over {} MB",
            MAX_BYTES >> 20
        );
        parse(str::from_utf8(&bytes).context("it is not ASCII or UTF-8 text")?)
    };
    read().with_context(|| format!("cannot load the map {}", path.display()))
}

pub fn parse(text: &str) -> Result<Floor> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let lines = text.split(['\n', '\r']).map(str::trim);
    let mut lines = (1..).zip(lines).filter(|(_, line)| !line.is_empty());
    let (width, height) = header(&mut lines)?;
    let mut floor = Floor::solid(vec2(width as f32, height as f32), 1.0);
    let mut cells = floor.cells_in(floor.bounds());
    for row in 0..height {
        let Some((number, line)) = lines.next() else {
            bail!("the height is {height}, but the file ends after {row} rows");
        };
        let length = line.chars().count();
        ensure!(
            length == width,
            "line {number} has {length} cells, but the width is {width}"
        );
        for (terrain, cell) in line.chars().zip(&mut cells) {
            floor.open[cell] = match terrain.to_ascii_uppercase() {
                '.' | 'G' | 'S' => true,
                '@' | 'O' | 'T' | 'W' => false,
                _ => bail!("line {number} has {terrain:?}, which is none of . G S @ O T W"),
            };
        }
    }
    if let Some((number, _)) = lines.next() {
        bail!("line {number} is a row too many: the height is {height}");
    }
    floor.keep_largest_region();
    ensure!(floor.open.contains(&true), "it has no open ground");
    Ok(floor)
}

/// Reads as far as the line `map`, and returns the width and height.
fn header<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> Result<(usize, usize)> {
    let (mut width, mut height) = (None, None);
    for (number, line) in lines {
        let line = line.to_ascii_lowercase();
        let (key, value) = line.split_once(char::is_whitespace).unwrap_or((&line, ""));
        let size = || {
            let size = value.trim().parse().ok().filter(|&size: &usize| size > 0);
            size.with_context(|| {
                format!("line {number}: the {key} {value:?} is not a count of cells")
            })
        };
        match key {
            "type" => {}
            "width" => width = Some(size()?),
            "height" => height = Some(size()?),
            "map" => {
                let width = width.context("the header gives no width")?;
                let height = height.context("the header gives no height")?;
                ensure!(
                    width.saturating_mul(height) <= MAX_CELLS,
                    "{width} x {height} is too large: the limit is {MAX_CELLS} cells"
                );
                return Ok((width, height));
            }
            _ => bail!("line {number} should begin with `type`, `height`, `width` or `map`"),
        }
    }
    bail!("the file ends before the line `map`")
}
