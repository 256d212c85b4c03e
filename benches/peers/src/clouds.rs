//! The points to race on: named scenes, or files.

use std::path::{Path, PathBuf};

use hecs_spatial::glam::Vec3;
use hecs_spatial::hecs::World;

// (A doc comment would replace the program's own in `--help`.)
#[derive(clap::Args)]
pub struct Clouds {
    /// Point clouds to race on in place of the scenes: little-endian f32 x, y, z, with no header
    files: Vec<PathBuf>,
    /// Numbers of entities
    #[arg(long, value_delimiter = ',', default_value = "100000", value_parser = clap::value_parser!(u32).range(2..))]
    sizes: Vec<u32>,
    #[arg(long, value_delimiter = ',', default_value = "uniform,clustered,flat", value_parser = ["uniform", "clustered", "flat", "outliers", "nested", "towns", "line", "shells", "strands", "sheets"])]
    scenes: Vec<String>,
}

impl Clouds {
    /// Calls `race` with each cloud, after printing its name.
    pub fn each(&self, mut race: impl FnMut(&Cloud)) -> Result<(), String> {
        for file in &self.files {
            let points = read(file).map_err(|error| format!("{}: {error}", file.display()))?;
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            race(&Cloud::new(&name, points));
        }
        for &size in self.sizes.iter().filter(|_| self.files.is_empty()) {
            for scene in &self.scenes {
                race(&Cloud::new(
                    scene,
                    scenes::point_scene(scene, size as usize),
                ));
            }
        }
        Ok(())
    }
}

/// In random order, as the scenes are.
fn read(file: &Path) -> Result<Vec<Vec3>, String> {
    let bytes = std::fs::read(file).map_err(|error| error.to_string())?;
    let words = bytes.as_chunks().0.iter();
    let floats: Vec<_> = words.map(|&word| f32::from_le_bytes(word)).collect();
    if bytes.len() % 12 != 0 || bytes.len() < 24 || !floats.iter().all(|x| x.abs() < 1e18) {
        return Err("not two or more finite x, y, z triples of f32".into());
    }
    let mut points: Vec<_> = floats.chunks(3).map(Vec3::from_slice).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut points);
    Ok(points)
}

pub struct Cloud {
    /// Where each entity starts. An entity's id is its row.
    pub points: Vec<Vec3>,
    pub world: World,
}

impl Cloud {
    fn new(name: &str, points: Vec<Vec3>) -> Self {
        println!("\n{name}, {} points", points.len());
        crate::record_as(name, points.len());
        let world = scenes::world_of_drops(&points);
        Self { points, world }
    }

    /// Whether it lies on the ground, so that peers can use their 2D forms.
    pub fn is_flat(&self) -> bool {
        self.points.iter().all(|at| at.y == 0.0)
    }

    pub fn extent(&self) -> Vec3 {
        let corner = |pick| self.points.iter().copied().fold(self.points[0], pick);
        let [min, max] = [Vec3::min as fn(_, _) -> _, Vec3::max].map(corner);
        max - min
    }
}
