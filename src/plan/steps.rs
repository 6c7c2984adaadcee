//! A plan: a short sequence of steps, each of which may read what earlier ones computed.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::staged::take_jobs;
use super::{Destination, Job, Transfer};
use crate::dataset::{FieldRef, Header, Mode, Target, VarId, Work};

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
}

pub enum Step {
    /// Jobs that fill scratch arrays, and so cannot read each other's.
    Compute(Vec<Box<dyn Job>>),
    /// The output appears, with those of the steps beside it, before the next report or at the end.
    Write(Output),
    Report(Report),
    /// The rest of the plan, where that depends on values computed so far. Always the last step.
    Resume(Resume),
}

/// A dataset to write. An edit of metadata is one that amends its target and has no jobs.
pub struct Output {
    pub target: Target,
    pub header: Header,
    /// They may fill scratch arrays as well as variables.
    pub jobs: Vec<Box<dyn Job>>,
    /// The files that it stands for, if it is made by [`Output::together`].
    pub parts: Vec<(Target, Header)>,
}

/// Serial work that only the first rank does: printing, or drawing a picture.
pub struct Report {
    pub work: Work,
    /// Is given standard output.
    pub run: Reporter,
}

pub type Reporter = Box<dyn FnOnce(&mut dyn Write) -> Result<()> + Send>;

pub struct Resume {
    /// What `next` is expected to return, for predictions. It is never run.
    pub forecast: Plan,
    /// What the forecast leaves out, in words for the user.
    pub uncounted: Option<String>,
    /// Every rank calls it, and sees the same scratch arrays.
    pub next: Box<dyn FnOnce() -> Result<Plan> + Send>,
}

impl Plan {
    /// Adds the steps that compute the reductions and scans that `fields` are made of.
    pub fn compute<'a>(&mut self, fields: impl IntoIterator<Item = &'a FieldRef>) {
        self.steps.extend(take_jobs(fields).into_iter().map(Step::Compute));
    }

    /// Adds the steps that write `outputs`. What several of them read is computed once, and none
    /// appears until all are whole.
    pub fn write(&mut self, mut outputs: Vec<Output>) {
        self.compute(outputs.iter().flat_map(|output| &output.jobs).flat_map(|job| job.inputs()));
        let jobs = outputs.iter_mut().flat_map(|output| &mut output.jobs);
        let earlier: Vec<_> = jobs.filter_map(|job| job.split_off()).collect();
        self.steps.extend((!earlier.is_empty()).then_some(Step::Compute(earlier)));
        self.steps.extend(outputs.into_iter().map(Step::Write));
    }
}

impl From<Output> for Plan {
    fn from(output: Output) -> Self {
        let mut plan = Self::default();
        plan.write(vec![output]);
        plan
    }
}

impl From<Report> for Plan {
    fn from(report: Report) -> Self {
        Self { steps: vec![Step::Report(report)] }
    }
}

impl Report {
    pub fn new(
        work: Work,
        run: impl FnOnce(&mut dyn Write) -> Result<()> + Send + 'static,
    ) -> Self {
        Self { work, run: Box::new(run) }
    }
}

impl Output {
    pub fn new(path: impl Into<PathBuf>, mode: Mode, header: Header) -> Self {
        Self {
            target: Target { path: path.into(), mode },
            header,
            jobs: Vec::new(),
            parts: Vec::new(),
        }
    }

    /// Fills `var`, whose storage is settled, with a field of its type and shape.
    pub fn transfer(&mut self, var: VarId, field: FieldRef) {
        self.jobs.push(Box::new(Transfer::to_variable(&self.header, var, field)));
    }

    /// The variables that the jobs write.
    pub fn written(&self) -> Vec<VarId> {
        let destinations = self.jobs.iter().flat_map(|job| job.destinations());
        destinations
            .filter_map(|destination| match destination {
                Destination::Variable(var) => Some(var),
                Destination::Scratch(_) => None,
            })
            .collect()
    }
}
