//! Everyone's position at every step, in the text format that PedPy loads.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use hecs_spatial::hecs::Entity;

use crate::sim::Simulation;
use crate::sim::components::Position;
use crate::sim::model::TIME_STEP;

const FAILURE: &str = "cannot write the trajectories";

pub struct Trajectories {
    file: BufWriter<File>,
    /// For each of hecs's ids, who has it now and their number. hecs uses an id again; a file may not.
    numbers: Vec<Option<(Entity, u64)>>,
    people: u64,
}

impl Trajectories {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create(path).with_context(|| format!("{FAILURE} to {}", path.display()));
        let mut file = BufWriter::new(file?);
        writeln!(
            file,
            "# framerate: {}\n# id frame x/m y/m z/m",
            1.0 / TIME_STEP
        )?;
        Ok(Self {
            file,
            numbers: Vec::new(),
            people: 0,
        })
    }

    pub fn push(&mut self, sim: &Simulation) -> Result<()> {
        for (entity, Position(at)) in &mut sim.world.query::<(Entity, &Position)>() {
            let number = self.number(entity);
            writeln!(
                self.file,
                "{number} {} {:.4} {:.4} 0",
                sim.steps, at.x, at.y
            )
            .context(FAILURE)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.file.flush().context(FAILURE)
    }

    fn number(&mut self, entity: Entity) -> u64 {
        let id = entity.id() as usize;
        self.numbers.resize(self.numbers.len().max(id + 1), None);
        match self.numbers[id] {
            Some((owner, number)) if owner == entity => number,
            _ => {
                self.people += 1;
                self.numbers[id] = Some((entity, self.people));
                self.people
            }
        }
    }
}
