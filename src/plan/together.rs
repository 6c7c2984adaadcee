//! Outputs that are written in one step, so that one job can fill variables of them all.

use anyhow::Result;

use super::{Destination, Job, Output, Sink};
use crate::dataset::{
    ChunkFormat, FieldRef, Header, Mode, Region, Target, Values, VarId, Variable, Work,
};

impl Output {
    /// New files of one format as one output, whose variables are theirs, file after file.
    pub fn together(outputs: Vec<Self>) -> Self {
        let header = Header::new(outputs[0].header.format);
        let mut all = Self::new(&outputs[0].target.path, Mode::Create, header);
        for Self { target, header, jobs, .. } in outputs {
            let (first, first_dim) = (all.header.variables.len(), all.header.dimensions.len());
            all.header.dimensions.extend(header.dimensions.iter().cloned());
            all.header.variables.extend(header.variables.iter().enumerate().map(|(var, own)| {
                Variable {
                    group: Header::ROOT,
                    name: header.label(var),
                    ty: own.ty,
                    dims: own.dims.iter().map(|dim| first_dim + dim).collect(),
                    attributes: Default::default(),
                    storage: own.storage.clone(),
                }
            }));
            let renumbered = |job| Box::new(RenumberedJob { job, first }) as Box<dyn Job>;
            all.jobs.extend(jobs.into_iter().map(renumbered));
            all.parts.push((target, header));
        }
        all
    }

    /// The files that it becomes.
    pub fn files(&self) -> impl Iterator<Item = (&Target, &Header)> {
        let whole = self.parts.is_empty().then_some((&self.target, &self.header));
        whole.into_iter().chain(self.parts.iter().map(|(target, header)| (target, header)))
    }
}

/// A job of one file, whose variables begin at `first` among those of all.
struct RenumberedJob {
    job: Box<dyn Job>,
    first: VarId,
}

fn renumbered(to: &Destination, first: VarId) -> Destination {
    match to {
        Destination::Variable(var) => Destination::Variable(first + var),
        Destination::Scratch(_) => to.clone(),
    }
}

impl Job for RenumberedJob {
    fn label(&self) -> &str {
        self.job.label()
    }

    fn destinations(&self) -> Vec<Destination> {
        self.job.destinations().iter().map(|to| renumbered(to, self.first)).collect()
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
        self.job.run(tile, part, &RenumberedSink { sink, first: self.first })
    }

    fn merge(&self, earlier: &mut Values, later: &Values) {
        self.job.merge(earlier, later);
    }

    fn finish(&self, tile: usize, merged: Values, sink: &dyn Sink) -> Result<()> {
        self.job.finish(tile, merged, &RenumberedSink { sink, first: self.first })
    }

    fn cost(&self, tile: usize, part: usize, work: &mut Work) {
        self.job.cost(tile, part, work);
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

struct RenumberedSink<'a> {
    sink: &'a dyn Sink,
    first: VarId,
}

impl Sink for RenumberedSink<'_> {
    fn write(&self, to: &Destination, region: &Region, values: Values) -> Result<()> {
        self.sink.write(&renumbered(to, self.first), region, values)
    }

    fn chunk_format(&self, var: VarId) -> Option<&ChunkFormat> {
        self.sink.chunk_format(self.first + var)
    }

    fn write_chunk(&self, var: VarId, region: &Region, chunk: Vec<u8>) -> Result<()> {
        self.sink.write_chunk(self.first + var, region, chunk)
    }
}
