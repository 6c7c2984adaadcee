//! A job whose blocks are changed on their way to the output.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::job::{Destination, Job, Sink};
use crate::dataset::{ChunkFormat, FieldRef, Region, Values, VarId, Work};

/// What happens to the blocks of one variable.
pub trait Convert: Send + Sync {
    fn apply(&self, values: Values, region: &Region) -> Result<Values>;

    /// Adds the cost of one in `tasks` equal shares of the variable.
    fn cost(&self, tasks: usize, work: &mut Work);
}

pub type Conversions = Arc<BTreeMap<VarId, Box<dyn Convert>>>;

/// `job`, with the conversions of the variables that it writes.
pub fn converting(job: Box<dyn Job>, conversions: &Conversions) -> Box<dyn Job> {
    match job.destinations().iter().any(|to| conversion(conversions, to).is_some()) {
        true => Box::new(ConvertingJob { job, conversions: conversions.clone() }),
        false => job,
    }
}

fn conversion<'a>(conversions: &'a Conversions, to: &Destination) -> Option<&'a dyn Convert> {
    match to {
        Destination::Variable(var) => conversions.get(var).map(Box::as_ref),
        Destination::Scratch(_) => None,
    }
}

pub struct ConvertingJob {
    pub job: Box<dyn Job>,
    conversions: Conversions,
}

impl Job for ConvertingJob {
    fn label(&self) -> &str {
        self.job.label()
    }

    fn destinations(&self) -> Vec<Destination> {
        self.job.destinations()
    }

    fn tiles(&self) -> usize {
        self.job.tiles()
    }

    fn parts(&self) -> usize {
        self.job.parts()
    }

    fn abreast(&self) -> usize {
        self.job.abreast()
    }

    fn run(&self, tile: usize, part: usize, sink: &dyn Sink) -> Result<Option<Values>> {
        self.job.run(tile, part, &ConvertingSink { sink, conversions: &self.conversions })
    }

    fn merge(&self, earlier: &mut Values, later: &Values) {
        self.job.merge(earlier, later);
    }

    fn finish(&self, tile: usize, merged: Values, sink: &dyn Sink) -> Result<()> {
        self.job.finish(tile, merged, &ConvertingSink { sink, conversions: &self.conversions })
    }

    fn cost(&self, tile: usize, part: usize, work: &mut Work) {
        self.job.cost(tile, part, work);
        for to in self.destinations() {
            if let Some(conversion) = conversion(&self.conversions, &to) {
                conversion.cost((self.tiles() * self.parts()).max(1), work);
            }
        }
    }

    fn split_off(&mut self) -> Option<Box<dyn Job>> {
        self.job.split_off()
    }

    fn elements(&self) -> Option<usize> {
        self.job.elements()
    }

    fn inputs(&self) -> Vec<&FieldRef> {
        self.job.inputs()
    }

    fn memory(&self) -> usize {
        self.job.memory()
    }

    fn shrink(&mut self) -> bool {
        self.job.shrink()
    }
}

struct ConvertingSink<'a> {
    sink: &'a dyn Sink,
    conversions: &'a Conversions,
}

impl Sink for ConvertingSink<'_> {
    fn write(&self, to: &Destination, region: &Region, mut values: Values) -> Result<()> {
        if let Some(conversion) = conversion(self.conversions, to) {
            values = conversion.apply(values, region)?;
        }
        self.sink.write(to, region, values)
    }

    fn chunk_format(&self, var: VarId) -> Option<&ChunkFormat> {
        self.sink.chunk_format(var).filter(|_| !self.conversions.contains_key(&var))
    }

    fn write_chunk(&self, var: VarId, region: &Region, chunk: Vec<u8>) -> Result<()> {
        self.sink.write_chunk(var, region, chunk)
    }
}
