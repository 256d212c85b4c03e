//! Redraws the charts in docs/images from the latest results, and prints the figures behind them.

mod draw;
#[path = "../../cache/layouts/names.rs"]
mod names;
mod results;

use std::collections::BTreeMap;

use anyhow::Result;
use clap::Parser;
use draw::{Bar, Panel};
use names::{BUILDS, LAYOUTS, SIMULATED_SIZES, simulated_queries};

/// An entity's position, velocity and id.
const ENTITY_BYTES: f64 = 32.0;

/// Redraws the charts in docs/images. One whose benchmark has not been run is left as it is.
#[derive(Parser)]
struct Arguments {
    /// The sizes of L1, L2 and L3 on the machine that was timed, in KiB
    #[arg(long, value_delimiter = ',', default_value = "48,1024,32768", value_parser = clap::value_parser!(u32).range(1..))]
    caches: Vec<u32>,
}

fn main() -> Result<()> {
    let Arguments { caches } = Arguments::parse();
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
    times(&caches)?;
    misses()?;
    peers()
}

fn times(caches: &[u32]) -> Result<()> {
    let mut lines = Vec::new();
    for layout in LAYOUTS {
        let points = results::time_per_entity(layout)?;
        if !points.is_empty() {
            lines.push((layout, points));
        }
    }
    if lines.is_empty() {
        println!("No times: run `cargo bench --bench cache`.");
        return Ok(());
    }
    println!("Entities: nanoseconds per entity, for a whole frame");
    for (layout, points) in &lines {
        let cells: Vec<_> = points
            .iter()
            .map(|(count, time)| format!("{count}: {time:.1}"))
            .collect();
        println!("{layout:<20} {}", cells.join(" | "));
    }
    let marks: Vec<_> = (caches.iter().zip(1..))
        .map(|(&size, level)| (format!("L{level}"), f64::from(size) * 1024.0 / ENTITY_BYTES))
        .collect();
    draw::lines("docs/images/cache-time.svg", &lines, &marks)
}

fn misses() -> Result<()> {
    let mut panels = ["Instructions", "L1 data misses", "Last-level misses"].map(|title| Panel {
        title: title.into(),
        bars: Vec::new(),
    });
    println!("\nSimulated instructions, L1 data misses and last-level misses");
    for (case, count) in SIMULATED_SIZES.into_iter().enumerate() {
        let builds = BUILDS.map(|layout| ("rebuild", layout, count));
        let queries = LAYOUTS.map(|layout| ("query", layout, simulated_queries(layout, count)));
        for (work, layout, items) in builds.into_iter().chain(queries) {
            let Some(totals) = results::simulated(work, layout, case)? else {
                continue;
            };
            let each = totals.map(|total| total / items as f64);
            println!("{count:>8} {work:<8} {layout:<20} {each:>8.2?}");
            if work == "query" && Some(&count) == SIMULATED_SIZES.last() {
                for (panel, value) in panels.iter_mut().zip(each) {
                    panel.bars.push(Bar {
                        name: layout.into(),
                        value,
                    });
                }
            }
        }
    }
    if panels[0].bars.is_empty() {
        println!("No misses: run `cargo misses`.");
        return Ok(());
    }
    let title = "Per query, among 1,000,000 entities (simulated, with an 8 MB last level)";
    draw::bars("docs/images/cache-misses.svg", title, &panels)
}

/// One chart for each program, from its first scene at 100,000 entities.
fn peers() -> Result<()> {
    let races = results::races()?;
    for (name, scene) in [("points", "uniform"), ("boxes", "equal")] {
        // Rows are appended, and the latest counts.
        let mut works: BTreeMap<&str, Vec<Bar>> = BTreeMap::new();
        for (_, _, work, contestant, seconds) in races
            .iter()
            .filter(|row| row.0 == scene && row.1 == 100_000)
        {
            let bars = works.entry(work).or_default();
            if contestant == "ours" {
                bars.clear();
            }
            bars.push(Bar {
                name: contestant.clone(),
                value: *seconds,
            });
        }
        if works.is_empty() {
            println!("No races of {name}: run `cargo peers {name}`.");
            continue;
        }
        let panel = |(work, mut bars): (&str, Vec<Bar>)| {
            let ours = bars[0].value;
            bars.iter_mut().for_each(|bar| bar.value /= ours);
            Panel {
                title: work.into(),
                bars,
            }
        };
        let panels: Vec<_> = works.into_iter().map(panel).collect();
        let title =
            format!("Time as a multiple of ours: 100,000 {scene} {name} (shorter is faster)");
        draw::bars(&format!("docs/images/peers-{name}.svg"), &title, &panels)?;
    }
    Ok(())
}
