//! A job whose blocks are changed on their way to the output, or go to other variables.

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
        true => Box::new(ConvertingJob { job, conversions: conversions.clone(), first: 0 }),
        false => job,
    }
}

/// The job of a file whose variables begin at `first` among those of several.
pub(super) fn renumbered(job: Box<dyn Job>, first: VarId) -> Box<dyn Job> {
    Box::new(ConvertingJob { job, conversions: Conversions::default(), first })
}

fn shifted(to: &Destination, first: VarId) -> Destination {
    match to {
        Destination::Variable(var) => Destination::Variable(first + var),
        Destination::Scratch(_) => to.clone(),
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
    /// What is added to the numbers of its variables.
    first: VarId,
}

impl Job for ConvertingJob {
    fn label(&self) -> &str {
        self.job.label()
    }

    fn destinations(&self) -> Vec<Destination> {
        self.job.destinations().iter().map(|to| shifted(to, self.first)).collect()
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
        self.job.run(tile, part, &ConvertingSink { sink, job: self })
    }

    fn merge(&self, earlier: &mut Values, later: &Values) {
        self.job.merge(earlier, later);
    }

    fn finish(&self, tile: usize, merged: Values, sink: &dyn Sink) -> Result<()> {
        self.job.finish(tile, merged, &ConvertingSink { sink, job: self })
    }

    fn cost(&self, tile: usize, part: usize, work: &mut Work) {
        self.job.cost(tile, part, work);
        for to in self.job.destinations() {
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
    job: &'a ConvertingJob,
}

impl Sink for ConvertingSink<'_> {
    fn write(&self, to: &Destination, region: &Region, mut values: Values) -> Result<()> {
        if let Some(conversion) = conversion(&self.job.conversions, to) {
            values = conversion.apply(values, region)?;
        }
        self.sink.write(&shifted(to, self.job.first), region, values)
    }

    fn chunk_format(&self, var: VarId) -> Option<&ChunkFormat> {
        self.sink
            .chunk_format(self.job.first + var)
            .filter(|_| !self.job.conversions.contains_key(&var))
    }

    fn write_chunk(&self, var: VarId, region: &Region, chunk: Vec<u8>) -> Result<()> {
        self.sink.write_chunk(self.job.first + var, region, chunk)
    }
}
