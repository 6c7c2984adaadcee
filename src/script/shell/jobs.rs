//! Commands started with `&`.
//!
//! Operators overlap without being asked, so for them `&` only has to keep the status for `wait`.
//! A job that runs another program needs a process of its own.

use std::collections::HashSet;
use std::process::Child;

use anyhow::{Context, Result};

use super::functions::ShellFunction;
use super::pipeline::PipelineStage;
use super::{Shell, ShellResult, builtins, status_of};
use crate::script::schedule::{StepStatus, TextSink};
use crate::script::syntax::{Chain, ShellCommand, ShellCommandKind, Word, writing};

/// The first `$!` of a job without a process. It lies above any process id, so `kill $!` can hit nothing.
const FIRST_JOB: usize = 1 << 23;

pub(super) struct BackgroundJob {
    /// Its `$!`.
    pub id: usize,
    status: StepStatus,
    process: Option<Child>,
}

impl Shell<'_> {
    pub(super) fn background(&mut self, chain: &Chain) -> ShellResult<StepStatus> {
        // What is captured is read when the commands return, so they must have ended by then.
        let detaches = [&self.streams.output, &self.streams.error]
            .iter()
            .all(|sink| !matches!(sink, TextSink::Capture(_)));
        let lone = chain.lone_command().filter(|command| match &command.kind {
            ShellCommandKind::Simple(simple) => (simple.words.first().and_then(Word::literal))
                .is_none_or(|name| {
                    !self.state.functions.contains_key(&name)
                        && !builtins::LOADERS.contains(&name.as_str())
                }),
            _ => false,
        });
        let needs_bash = detaches
            && lone.is_none()
            && self.request.fallback.is_allowed()
            && self.runs_programs(std::slice::from_ref(chain), &mut HashSet::new());
        let mut stage = PipelineStage::default();
        let mut process = None;
        let status = self.subshell(false, |shell| match lone {
            Some(command) => {
                // A job of one command has no later command for `set -e` to stop, so it need not be awaited.
                shell.state.tested |= shell.is_operator_call(command);
                shell.streams.input = shell.open_input("/dev/null")?;
                shell.staged(command, Some(&mut stage).filter(|_| detaches))
            }
            None if needs_bash => {
                shell.streams.input = shell.open_input("/dev/null")?;
                let cause = "a job with & runs other programs";
                let rest = shell.rest(cause, "such jobs", writing::chain(chain))?;
                process = Some(shell.bash(rest)?.spawn()?);
                Ok(StepStatus::SUCCESS)
            }
            None => shell.chain(chain),
        })?;
        let process = process.or(stage.running.map(|(child, _)| child));
        let id = process.as_ref().map_or(FIRST_JOB + self.jobs.len(), |child| child.id() as usize);
        self.jobs.push(BackgroundJob { id, status, process });
        Ok(StepStatus::SUCCESS)
    }

    /// Whether the commands may run another program, outside `$(...)`. `seen` holds the functions
    /// that have been looked into.
    fn runs_programs(&self, chains: &[Chain], seen: &mut HashSet<String>) -> bool {
        let pipelines = chains.iter().flat_map(|chain| {
            std::iter::once(&chain.first).chain(chain.rest.iter().map(|(_, pipeline)| pipeline))
        });
        pipelines
            .flat_map(|pipeline| &pipeline.stages)
            .any(|command| self.runs_program(command, seen))
    }

    fn runs_program(&self, command: &ShellCommand, seen: &mut HashSet<String>) -> bool {
        let ShellCommandKind::Simple(simple) = &command.kind else {
            return command.kind.lists().into_iter().any(|list| self.runs_programs(list, seen));
        };
        let Some(name) = simple.words.first() else { return false };
        let Some(name) = name.literal() else { return true };
        match self.state.functions.get(&name) {
            Some(ShellFunction::Followed(body, _)) => {
                seen.insert(name) && self.runs_program(body, seen)
            }
            Some(ShellFunction::Unfollowed(_)) => true,
            None => !self.parser.knows(&name) && builtins::may_run_program(&name),
        }
    }

    /// Collects the processes that have ended, which `kill -0` would otherwise still find.
    pub(super) fn reap_jobs(&mut self) -> Result<()> {
        for child in self.jobs.iter_mut().filter_map(|job| job.process.as_mut()) {
            // The child keeps its status for `wait`.
            child.try_wait().context("cannot wait for a program")?;
        }
        Ok(())
    }

    /// The index of this shell's job whose `$!` was `word`.
    pub(super) fn job(&self, word: &str) -> Result<usize> {
        let mut own = (self.state.first_job..self.jobs.len()).rev();
        let found =
            word.parse::<usize>().ok().and_then(|id| own.find(|&job| self.jobs[job].id == id));
        found.with_context(|| format!("{word} is not a job of this script"))
    }

    /// Later commands already wait for the files of a job without a process.
    pub(super) fn wait_for(&mut self, job: usize) -> Result<StepStatus> {
        let job = &mut self.jobs[job];
        if let Some(mut child) = job.process.take() {
            // This also has the schedule forget what it saw of the disk while the process ran.
            self.schedule.barrier()?;
            job.status = status_of(child.wait())?;
        }
        Ok(job.status)
    }
}
