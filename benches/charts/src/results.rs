//! Reads what criterion, callgrind and the races left in their target folders.

use std::collections::HashMap;
use std::fs::read_to_string;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

/// Entities and median nanoseconds per entity, by size.
pub fn time_per_entity(layout: &str) -> Result<Vec<(f64, f64)>> {
    let mut points = Vec::new();
    for folder in glob::glob(&format!("target/criterion/layouts/{layout}/[0-9]*"))? {
        let folder = folder?;
        let count: f64 = folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .parse()?;
        // An interrupted row has a folder and no estimates.
        let Ok(text) = read_to_string(folder.join("new/estimates.json")) else {
            continue;
        };
        let median = serde_json::from_str::<Value>(&text)?["median"]["point_estimate"].as_f64();
        points.push((count, median.context("criterion gave no median")? / count));
    }
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(points)
}

/// Instructions, L1 data misses and last-level misses, if that case has been run.
pub fn simulated(work: &str, layout: &str, case: usize) -> Result<Option<[f64; 3]>> {
    let id = format!("{work}.{layout}_{case}");
    let path =
        format!("benches/misses/target/gungraun/misses/misses/frame/{id}/callgrind.{id}.out");
    let Ok(text) = read_to_string(&path) else {
        return Ok(None);
    };
    let line = |key| {
        let line = text.lines().find_map(|line| line.strip_prefix(key));
        line.map(str::split_whitespace)
            .with_context(|| format!("{path} is unfinished"))
    };
    let totals = (line("events:")?.zip(line("totals:")?))
        .map(|(event, total)| Ok((event, total.parse()?)))
        .collect::<Result<HashMap<&str, f64>>>()?;
    // Callgrind leaves off trailing zeros.
    let sum = |events: &[&str]| events.iter().filter_map(|event| totals.get(event)).sum();
    Ok(Some([
        sum(&["Ir"]),
        sum(&["D1mr", "D1mw"]),
        sum(&["ILmr", "DLmr", "DLmw"]),
    ]))
}

/// Scene, entities, work, contestant and seconds.
pub type Row = (String, usize, String, String, f64);

pub fn races() -> Result<Vec<Row>> {
    let path = Path::new("benches/peers/target/races.csv");
    if !path.exists() {
        return Ok(Vec::new());
    }
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_path(path)?;
    let rows: csv::Result<_> = reader.deserialize().collect();
    rows.with_context(|| format!("cannot read {}", path.display()))
}
