//! A plan's outputs before it runs, so that the next command of a script can be planned.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};

use super::Progress;
use super::merge::Merges;
use super::tasks::Tasks;
use crate::dataset::{
    ChunkFormat, Cut, DataType, Effort, Field, FieldRef, Header, Mode, Region, Storage, Target,
    Values, VarId, Work,
};
use crate::io::{Dataset, Files};
use crate::plan::{Destination, Job, Output, Plan, Scratch, Sink, Step};
use crate::resources::Resources;

/// The datasets that `plan` would write. A variable is priced as if it were on disk, and computed
/// only if somebody reads it, as a planner does a coordinate.
pub fn preview(plan: Plan, files: &Files) -> Result<Vec<Dataset>> {
    let mut datasets = Vec::new();
    for step in plan.steps {
        match step {
            Step::Write(output) => datasets.extend(outcome(output, files)?),
            Step::Resume(resume) => datasets.extend(preview(resume.forecast, files)?),
            Step::Compute(_) | Step::Report(_) => {}
        }
    }
    Ok(datasets)
}

fn outcome(output: Output, files: &Files) -> Result<Vec<Dataset>> {
    let Output { target, header, jobs, mut parts } = output;
    let existing = (target.mode != Mode::Create).then(|| files.open(&target.path)).transpose()?;
    let mut writers = vec![Vec::new(); header.variables.len()];
    for (index, job) in jobs.iter().enumerate() {
        for destination in job.destinations() {
            if let Destination::Variable(var) = destination {
                writers[var].push(index);
            }
        }
    }
    let jobs: Arc<[Box<dyn Job>]> = jobs.into();
    let mut fields: Vec<FieldRef> = Vec::new();
    for (var, (variable, writers)) in header.variables.iter().zip(writers).enumerate() {
        let old = existing
            .as_ref()
            .filter(|old| var < old.header.variables.len())
            .map(|old| old.field(var))
            .transpose()?;
        let shape = header.shape(var);
        fields.push(match old {
            Some(old) if writers.is_empty() && old.shape() == shape => old,
            old => {
                let storage = if header.format.is_hdf5() {
                    variable.storage.clone()
                } else {
                    Storage::default()
                };
                Arc::new(PreviewField {
                    var,
                    ty: variable.ty,
                    shape,
                    storage,
                    old,
                    jobs: jobs.clone(),
                    writers,
                    values: OnceLock::new(),
                })
            }
        });
    }
    parts.extend(parts.is_empty().then_some((target, header)));
    let mut fields = fields.into_iter();
    let dataset = |(target, header): (Target, Header)| {
        let own = fields.by_ref().take(header.variables.len()).collect();
        Dataset::in_memory(&target.path, header, own)
    };
    Ok(parts.into_iter().map(dataset).collect())
}

struct PreviewField {
    var: VarId,
    ty: DataType,
    shape: Vec<usize>,
    storage: Storage,
    /// What an amended file already holds.
    old: Option<FieldRef>,
    jobs: Arc<[Box<dyn Job>]>,
    /// Those of `jobs` that write this variable.
    writers: Vec<usize>,
    values: OnceLock<Result<Arc<Scratch>>>,
}

impl PreviewField {
    fn compute(&self) -> Result<Arc<Scratch>> {
        let sink = CapturingSink { var: self.var, array: Scratch::new(self.ty, &self.shape) };
        if let Some(old) = &self.old {
            sink.array.write(&Region::whole(old.shape()), old.read_all()?)?;
        }
        for &job in &self.writers {
            let tasks = Tasks::new(&self.jobs[job..=job]);
            let run = || tasks.run(&tasks.in_order(), &sink, &Merges::default(), Progress::Hidden);
            Resources::current().on_one_thread().enter(run)?;
        }
        Ok(sink.array)
    }
}

impl Field for PreviewField {
    fn ty(&self) -> DataType {
        self.ty
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn read(&self, region: &Region) -> Result<Values> {
        self.values
            .get_or_init(|| self.compute())
            .as_ref()
            .map_err(|error| anyhow!("{error:#}"))?
            .read(region)
    }

    fn cost(&self, region: &Region, work: &mut Work) {
        let bytes = region.elements() * self.ty.nominal_size();
        work.add(Effort::ReadCalls, 1);
        work.add(Effort::ReadBytes, bytes);
        self.storage.filters.iter().for_each(|filter| filter.add_expanding(bytes, work));
    }

    fn grain(&self) -> Vec<Cut> {
        match &self.storage.chunks {
            Some(chunks) => chunks.iter().map(|&size| Cut::every(size)).collect(),
            None => vec![Cut::ANYWHERE; self.shape.len()],
        }
    }
}

/// Keeps one variable of whatever a job writes.
struct CapturingSink {
    var: VarId,
    array: Arc<Scratch>,
}

impl Sink for CapturingSink {
    fn write(&self, to: &Destination, region: &Region, values: Values) -> Result<()> {
        match to {
            Destination::Variable(var) if *var == self.var => self.array.write(region, values),
            _ => Ok(()),
        }
    }

    fn chunk_format(&self, _var: VarId) -> Option<&ChunkFormat> {
        None
    }

    fn write_chunk(&self, _var: VarId, _region: &Region, _chunk: Vec<u8>) -> Result<()> {
        unreachable!("no chunk format is offered")
    }
}
