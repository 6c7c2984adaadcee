//! Collects the jobs and the printing that must precede the output, in stages.

use std::collections::VecDeque;
use std::fmt;

use anyhow::Result;

use crate::dataset::Work;
use crate::plan::{Job, Report, Step};

/// How a script is being interpreted.
pub enum Pass {
    /// From the headers alone. Most scripts need no other pass.
    Planning,
    /// With data at hand. The function has the steps so far run, and returns when they have.
    Running(Box<dyn Fn(Vec<Step>) -> Result<()>>),
}

/// Ends the planning pass at a point that depends on data.
#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the script was interrupted")
    }
}

impl std::error::Error for Interrupted {}

#[derive(Default)]
pub struct StageSchedule {
    /// The number of stages already taken.
    done: usize,
    /// The jobs of each later stage.
    stages: VecDeque<Vec<Box<dyn Job>>>,
    /// Each follows that many stages.
    reports: Vec<(usize, Report)>,
    /// Printed after the last of `reports`.
    text: Vec<u8>,
}

impl StageSchedule {
    pub fn is_done(&self, stage: usize) -> bool {
        stage <= self.done
    }

    /// The stages and reports that wait to be run, and the bytes of text that do.
    pub fn backlog(&self) -> (usize, usize) {
        (self.stages.len() + self.reports.len(), self.text.len())
    }

    /// Adds a job that may run once `after` stages have, and returns the same for its readers.
    pub fn add(&mut self, after: usize, job: Box<dyn Job>) -> usize {
        let index = after.saturating_sub(self.done);
        if self.stages.len() <= index {
            self.stages.resize_with(index + 1, Vec::new);
        }
        self.stages[index].push(job);
        self.done + index + 1
    }

    pub fn print(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
    }

    pub fn report(&mut self, after: usize, report: Report) {
        self.seal_text();
        self.push_report(after, report);
    }

    fn push_report(&mut self, after: usize, report: Report) {
        let previous = self.reports.last().map_or(0, |(after, _)| *after);
        self.reports.push((after.max(previous), report));
    }

    fn seal_text(&mut self) {
        let text = std::mem::take(&mut self.text);
        if !text.is_empty() {
            self.push_report(0, Report::new(Work::default(), move |out| Ok(out.write_all(&text)?)));
        }
    }

    /// Everything so far, which from here on counts as done.
    pub fn take(&mut self) -> Vec<Step> {
        self.seal_text();
        let mut reports = std::mem::take(&mut self.reports).into_iter().peekable();
        let mut steps = Vec::new();
        loop {
            while let Some((_, report)) = reports.next_if(|(after, _)| *after <= self.done) {
                steps.push(Step::Report(report));
            }
            let Some(jobs) = self.stages.pop_front() else { return steps };
            steps.push(Step::Compute(jobs));
            self.done += 1;
        }
    }
}
