//! Runs a plan, on threads or on MPI ranks.

mod merge;
mod preview;
mod progress;
mod ranks;
mod sink;
mod tasks;

use std::io::Write;

use anyhow::{Result, bail};

pub use preview::preview;
pub use progress::{Meter, Progress};
pub use ranks::{Launch, Team};

use self::merge::Merges;
use self::sink::LocalSink;
use self::tasks::Tasks;
use crate::io::{Files, Writer};
use crate::plan::{Job, Notice, Notices, Output, Plan, Step};

/// What a plan runs with.
pub struct Runner<'a> {
    pub files: &'a Files,
    pub notices: &'a Notices,
    /// The most threads to use, from the current rayon pool.
    pub threads: usize,
    /// Fewer threads work at once if their tasks would hold more bytes than this.
    pub memory: usize,
    pub progress: &'a Progress,
    pub stdout: &'a mut dyn Write,
    /// Is given each warning once.
    pub warn: &'a mut dyn FnMut(&str),
}

enum Outcome {
    Done,
    /// An output variable needs a wider type, or an input's valid range has proved stale.
    PlanAgain,
}

impl Runner<'_> {
    /// Runs `plan`. Calls `replan` for another whenever a result does not fit its variable.
    pub fn run(&mut self, plan: Plan, replan: &dyn Fn() -> Result<Plan>) -> Result<()> {
        self.run_with(None, plan, replan)
    }

    /// Like `run`, but shares the work with the other ranks of a team, which all make this call.
    pub fn run_with(
        &mut self,
        team: Option<&Team>,
        mut plan: Plan,
        replan: &dyn Fn() -> Result<Plan>,
    ) -> Result<()> {
        let mut reported = 0;
        while let Outcome::PlanAgain = self.attempt(team, plan, &mut reported)? {
            plan = agreed(team, replan())?;
        }
        Ok(())
    }

    /// `reported` counts the reports of earlier attempts, which are not made twice.
    fn attempt(
        &mut self,
        team: Option<&Team>,
        plan: Plan,
        reported: &mut usize,
    ) -> Result<Outcome> {
        let leads = team.is_none_or(Team::leads);
        let (mut steps, mut reports) = (plan.steps.into_iter(), 0);
        let mut outcome = Outcome::Done;
        while let Outcome::Done = outcome {
            // Planning reads values too.
            if let Outcome::PlanAgain = self.verdict(team)? {
                return Ok(Outcome::PlanAgain);
            }
            for warning in self.notices.take_warnings().iter().filter(|_| leads) {
                (self.warn)(warning);
            }
            match steps.next() {
                Some(Step::Compute(jobs)) => outcome = self.work(team, &jobs, None)?,
                Some(Step::Write(output)) => {
                    outcome = self.work(team, &output.jobs, Some(&output))?
                }
                Some(Step::Report(report)) => {
                    reports += 1;
                    let due = leads && reports > *reported;
                    *reported = reports.max(*reported);
                    agreed(team, if due { (report.run)(self.stdout) } else { Ok(()) })?;
                }
                Some(Step::Resume(resume)) => {
                    drop(resume.forecast);
                    steps = agreed(team, (resume.next)())?.steps.into_iter();
                }
                None => break,
            }
        }
        Ok(outcome)
    }

    fn work(
        &self,
        team: Option<&Team>,
        jobs: &[Box<dyn Job>],
        output: Option<&Output>,
    ) -> Result<Outcome> {
        let writer = match team {
            Some(team) => ranks::work(self, team, jobs, output)?,
            None => self.work_alone(jobs, output)?,
        };
        let outcome = self.verdict(team)?;
        if let Outcome::Done = outcome {
            agreed(team, writer.map_or(Ok(()), Writer::commit))?;
        }
        Ok(outcome)
    }

    fn work_alone(&self, jobs: &[Box<dyn Job>], output: Option<&Output>) -> Result<Option<Writer>> {
        let create =
            |output: &Output| self.files.create(&output.target, &output.header, &output.written());
        let (writer, tasks) = (output.map(create).transpose()?, Tasks::new(jobs));
        let threads = tasks.threads_worth_using(self.threads, self.memory);
        let sink = LocalSink { writer: writer.as_ref() };
        tasks.run(&tasks.in_order(), threads, &sink, &Merges::default(), self.progress)?;
        Ok(writer)
    }

    /// Judges valid ranges by what the leader has read or been told of, so that all ranks agree.
    fn has_stale_range(&self, team: Option<&Team>) -> Result<bool> {
        let own = self.notices.take_censuses();
        let censuses = match team {
            Some(team) => team.share(|| Ok(own))?,
            None => own,
        };
        let is_stale = self.notices.judge(censuses);
        self.notices.refusal().map(|()| is_stale)
    }

    fn verdict(&self, team: Option<&Team>) -> Result<Outcome> {
        let mut outcome =
            if self.has_stale_range(team)? { Outcome::PlanAgain } else { Outcome::Done };
        for notice in self.notices.raised() {
            match notice {
                Notice::Warning(_) | Notice::Refusal(_) => {}
                Notice::Widen(variable) if self.notices.widen(&variable) => {
                    outcome = Outcome::PlanAgain
                }
                Notice::Widen(variable) => {
                    bail!(
                        "{variable}: a result does not fit the variable's type; convert it to double first"
                    )
                }
            }
        }
        Ok(outcome)
    }
}

/// `result`, unless another rank's failed.
pub fn agreed<T>(team: Option<&Team>, result: Result<T>) -> Result<T> {
    match team {
        Some(team) => team.agree(result),
        None => result,
    }
}
