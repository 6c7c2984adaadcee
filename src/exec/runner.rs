//! Goes through a plan's steps, and plans again when the data calls for it.

use std::io::Write;

use anyhow::{Result, bail};

use super::fit::fit;
use super::merge::Merges;
use super::progress::Progress;
use super::ranks::{self, Team, agreed};
use super::sink::{LocalSink, create};
use super::tasks::Tasks;
use crate::io::{Files, Finished, Writer};
use crate::plan::{Job, Notice, Notices, Output, Plan, Resume, Step};
use crate::resources::{budget, check_cancelled};

/// Takes what a run has to say.
pub trait Listener {
    /// Where reports are printed.
    fn stdout(&mut self) -> &mut dyn Write;

    /// Is given each warning once.
    fn warn(&mut self, warning: &str);

    /// Is shown the first plan, and the files that it was made from, before anything is written.
    fn planned(&mut self, _plan: &Plan, _files: &Files) -> Result<()> {
        Ok(())
    }
}

/// Runs on the current [`Resources`](crate::resources::Resources).
pub struct Runner<'a> {
    pub files: &'a Files,
    pub notices: &'a Notices,
    /// The ranks that share the work, which all make the same calls.
    pub team: Option<&'a Team>,
    pub progress: Progress,
    pub listener: &'a mut dyn Listener,
}

enum Verdict {
    Proceed,
    /// An output variable needs a wider type, or an input's valid range has proved stale.
    PlanAgain,
}

/// How a run of steps ended.
enum StepsEnd {
    Done,
    PlanAgain,
    Resume(Resume),
}

/// Reports are numbered, so that a second plan does not repeat those of the first.
#[derive(Default)]
struct Reports {
    met: usize,
    made: usize,
}

impl Runner<'_> {
    /// Calls `plan` once, and again whenever a result does not fit its variable.
    pub fn run(&mut self, plan: &mut dyn FnMut() -> Result<Plan>) -> Result<()> {
        let (team, mut reports) = (self.team, Reports::default());
        let mut next = agreed(team, plan())?;
        let mut need = fit(&mut next.steps, team)?;
        agreed(team, self.listener.planned(&next, self.files))?;
        loop {
            next = match budget().claim(need, || self.steps(next.steps, &mut reports))? {
                StepsEnd::Done => return Ok(()),
                StepsEnd::PlanAgain => {
                    reports.met = 0;
                    agreed(team, plan())?
                }
                StepsEnd::Resume(resume) => {
                    drop(resume.forecast);
                    agreed(team, (resume.next)())?
                }
            };
            need = fit(&mut next.steps, team)?;
        }
    }

    fn steps(&mut self, steps: Vec<Step>, reports: &mut Reports) -> Result<StepsEnd> {
        let leads = self.team.is_none_or(Team::leads);
        // Only the leader has the outputs, but every rank must know when they are committed.
        let (mut steps, mut outputs) = (steps.into_iter(), Vec::new());
        loop {
            // Planning reads values too.
            if let Verdict::PlanAgain = self.verdict()? {
                return Ok(StepsEnd::PlanAgain);
            }
            let step = steps.next();
            if !outputs.is_empty() && !matches!(step, Some(Step::Compute(_) | Step::Write(_))) {
                let mut outputs = outputs.drain(..).flatten();
                let commit = |()| outputs.try_for_each(Finished::commit);
                agreed(self.team, check_cancelled().and_then(commit))?;
            }
            for warning in self.notices.take_warnings().iter().filter(|_| leads) {
                self.listener.warn(warning);
            }
            match step {
                Some(Step::Compute(jobs)) => drop(self.work(&jobs, None)?),
                Some(Step::Write(output)) => {
                    let writer = self.work(&output.jobs, Some(&output))?;
                    if let Verdict::PlanAgain = self.verdict()? {
                        return Ok(StepsEnd::PlanAgain);
                    }
                    outputs.push(agreed(self.team, writer.map(Writer::finish).transpose())?);
                }
                Some(Step::Report(report)) => {
                    reports.met += 1;
                    let is_due = leads && reports.met > reports.made;
                    reports.made = reports.made.max(reports.met);
                    let stdout = self.listener.stdout();
                    let make = |()| if is_due { (report.run)(stdout) } else { Ok(()) };
                    agreed(self.team, check_cancelled().and_then(make))?;
                }
                Some(Step::Resume(resume)) => return Ok(StepsEnd::Resume(resume)),
                None => return Ok(StepsEnd::Done),
            }
        }
    }

    fn work(&self, jobs: &[Box<dyn Job>], output: Option<&Output>) -> Result<Option<Writer>> {
        if let Some(team) = self.team {
            return ranks::work(team, self.files, self.notices, self.progress, jobs, output);
        }
        let create = |output| create(output, self.files);
        let (writer, tasks) = (output.map(create).transpose()?, Tasks::new(jobs));
        let sink = LocalSink { writer: writer.as_ref() };
        tasks.run(&tasks.in_order(), &sink, &Merges::default(), self.progress)?;
        Ok(writer)
    }

    /// Judges valid ranges by what the leader has read or been told of, so that all ranks agree.
    fn has_stale_range(&self) -> Result<bool> {
        let own = self.notices.take_censuses();
        let censuses = match self.team {
            Some(team) => team.share(|| Ok(own))?,
            None => own,
        };
        let is_stale = self.notices.judge(censuses);
        self.notices.refusal().map(|()| is_stale)
    }

    fn verdict(&self) -> Result<Verdict> {
        let mut verdict =
            if self.has_stale_range()? { Verdict::PlanAgain } else { Verdict::Proceed };
        for notice in self.notices.raised() {
            match notice {
                Notice::Warning(_) | Notice::Refusal(_) | Notice::Reached(..) => {}
                Notice::Widen(variable) if self.notices.widen(&variable) => {
                    verdict = Verdict::PlanAgain
                }
                Notice::Widen(variable) => {
                    bail!(
                        "{variable}: a result does not fit the variable's type; convert it to double first"
                    )
                }
            }
        }
        Ok(verdict)
    }
}
