//! The two kinds of chart.

use anyhow::Result;
use plotters::prelude::*;

const FONT: &str = "sans-serif";
const WIDTH: u32 = 900;
const OURS: RGBColor = RGBColor(0, 114, 178);
const OTHERS: RGBColor = RGBColor(150, 150, 150);
const COLORS: [RGBColor; 7] = [
    RGBColor(213, 94, 0),
    RGBColor(230, 159, 0),
    RGBColor(204, 121, 167),
    RGBColor(110, 110, 110),
    RGBColor(0, 158, 115),
    RGBColor(86, 180, 233),
    OURS,
];

pub struct Bar {
    pub name: String,
    pub value: f64,
}

pub struct Panel {
    pub title: String,
    pub bars: Vec<Bar>,
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, 0.0), |(low, high), value| {
        (low.min(value), high.max(value))
    })
}

fn short(count: &f64) -> String {
    match *count {
        1e6.. => format!("{}M", count / 1e6),
        1e3.. => format!("{}k", count / 1e3),
        _ => count.to_string(),
    }
}

/// Time per entity against size, with upright `marks`.
pub fn lines(path: &str, lines: &[(&str, Vec<(f64, f64)>)], marks: &[(String, f64)]) -> Result<()> {
    let points = || lines.iter().flat_map(|line| &line.1);
    let (left, right) = extent(points().map(|point| point.0));
    let (low, high) = extent(points().map(|point| point.1));
    let (left, right, low, high) = (left / 1.2, right * 1.3, low / 1.4, high * 1.4);

    let ticks = (0..6).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
    let ticks = ticks.filter(|tick| (low..high).contains(tick)).collect();

    let root = SVGBackend::new(path, (WIDTH, 480)).into_drawing_area();
    root.fill(&WHITE)?;
    let (plot, legend) = root.split_horizontally(WIDTH - 190);
    let mut chart = ChartBuilder::on(&plot)
        .caption("A whole frame: rebuild, all neighbours, apply", (FONT, 22))
        .margin(12)
        .x_label_area_size(50)
        .y_label_area_size(60)
        .build_cartesian_2d(
            (left..right).log_scale(),
            (low..high).log_scale().with_key_points(ticks),
        )?;
    (chart.configure_mesh())
        .x_desc("Entities (upright lines: where 32 bytes each fill a cache)")
        .y_desc("Nanoseconds per entity")
        .x_label_formatter(&short)
        .y_label_formatter(&f64::to_string)
        .max_light_lines(0)
        .bold_line_style(RGBColor(225, 225, 225))
        .label_style((FONT, 16))
        .draw()?;
    for (name, at) in marks.iter().filter(|mark| (left..right).contains(&mark.1)) {
        chart.draw_series(LineSeries::new([(*at, low), (*at, high)], BLACK))?;
        chart.draw_series([Text::new(
            name.clone(),
            (at * 1.05, high / 1.05),
            (FONT, 17),
        )])?;
    }
    for (((name, points), color), y) in lines.iter().zip(COLORS).zip((60..).step_by(26)) {
        let style = color.filled().stroke_width(2);
        chart.draw_series(LineSeries::new(points.clone(), style).point_size(3))?;
        legend.draw(&Rectangle::new([(0, y), (14, y + 12)], style))?;
        legend.draw(&Text::new(name.replace('_', " "), (22, y), (FONT, 17)))?;
    }
    Ok(root.present()?)
}

/// Three panels to a row, each with a scale of its own.
pub fn bars(path: &str, title: &str, panels: &[Panel]) -> Result<()> {
    let most = panels
        .iter()
        .map(|panel| panel.bars.len())
        .max()
        .unwrap_or(0);
    let rows = panels.len().div_ceil(3);
    let height = 45 + rows * (50 + 24 * most);
    let root = SVGBackend::new(path, (WIDTH, height as u32)).into_drawing_area();
    root.fill(&WHITE)?;
    let areas = root.titled(title, (FONT, 22))?.split_evenly((rows, 3));
    for (area, Panel { title, bars }) in areas.iter().zip(panels) {
        let (_, longest) = extent(bars.iter().map(|bar| bar.value));
        let mut chart = ChartBuilder::on(area)
            .caption(title, (FONT, 18))
            .margin(10)
            .build_cartesian_2d(-1.2..1.4, most as f64..0.0)?;
        for (row, Bar { name, value }) in bars.iter().enumerate() {
            let (y, end) = (row as f64, value / longest);
            let color = if name.starts_with("ours") {
                OURS
            } else {
                OTHERS
            };
            let decimals = usize::from(*value < 100.0) + usize::from(*value < 10.0);
            chart.draw_series([Rectangle::new(
                [(0.0, y + 0.1), (end, y + 0.9)],
                color.filled(),
            )])?;
            chart.draw_series([
                Text::new(name.replace('_', " "), (-1.2, y + 0.25), (FONT, 15)),
                Text::new(
                    format!("{value:.decimals$}"),
                    (end + 0.04, y + 0.25),
                    (FONT, 15),
                ),
            ])?;
        }
    }
    Ok(root.present()?)
}
