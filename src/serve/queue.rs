//! The life of a job: it waits its turn, runs, and ends in one of three ways.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;

use super::Config;
use super::limits::ApiRefusal;
use super::process::{self, ProcessEnd};
use super::spec::{CheckedJob, Spec};
use super::store::{JobId, JobOutcome, JobState, JobStore, JobSummary};
use super::workspace::Workspace;
use crate::resources::locked;

/// The wait before a worker tries a failing store again.
const RETRY: Duration = Duration::from_secs(5);

pub struct JobQueue {
    store: Mutex<JobStore>,
    arrived: Condvar,
    progress: Mutex<HashMap<JobId, f64>>,
}

#[derive(Serialize)]
pub struct JobStatus {
    #[serde(flatten)]
    pub job: JobSummary,
    /// From 0 to 1, while it runs.
    progress: Option<f64>,
    /// The queued jobs before it, while it waits.
    ahead: Option<usize>,
}

impl JobQueue {
    pub fn new(store: JobStore, config: &Config) -> Result<Self> {
        let stopped = store.active()?.into_iter().filter(|job| job.cancelling);
        let queue =
            Self { store: Mutex::new(store), arrived: Condvar::new(), progress: Mutex::default() };
        for job in stopped {
            queue.conclude(&job, config, Ok(ProcessEnd::Cancelled))()?;
        }
        Ok(queue)
    }

    /// From 0 to 1.
    pub fn progress(&self, id: JobId) -> f64 {
        locked(&self.progress).get(&id).copied().unwrap_or(0.0)
    }

    /// A stored job, ready to run.
    pub fn order(&self, id: JobId, config: &Config) -> Result<CheckedJob> {
        let mut order = self.store().order(id)?;
        order.earlier = self.earlier(&order.spec, config)?.map(|job| job.work());
        Ok(order)
    }

    /// The files of the job whose results `spec` reads, if it reads any.
    pub fn earlier(&self, spec: &Spec, config: &Config) -> Result<Option<Workspace>> {
        spec.earlier_job().map(|id| self.ended(id, config)).transpose()
    }

    pub fn store(&self) -> MutexGuard<'_, JobStore> {
        locked(&self.store)
    }

    pub fn submit(&self, order: &CheckedJob, limit: usize) -> Result<JobStatus> {
        let store = self.store();
        if store.waiting_before(JobId::MAX)? >= limit {
            bail!(ApiRefusal::QueueFull(limit));
        }
        let id = store.add(order)?;
        self.arrived.notify_one();
        self.status(&store, store.summary(id)?)
    }

    pub fn status(&self, store: &JobStore, job: JobSummary) -> Result<JobStatus> {
        Ok(JobStatus {
            progress: (job.state == JobState::Running).then(|| self.progress(job.id)),
            ahead: (job.state == JobState::Queued)
                .then(|| store.waiting_before(job.id))
                .transpose()?,
            job,
        })
    }

    pub fn cancel(&self, id: JobId) -> Result<JobStatus> {
        let store = self.store();
        match store.summary(id)?.state {
            JobState::Queued => {
                store.finish(id, JobState::Cancelled, None, &JobOutcome::default(), 0)?
            }
            JobState::Running => store.ask_to_stop(id)?,
            _ => bail!(ApiRefusal::Conflict(format!("job {id} has already ended"))),
        }
        self.status(&store, store.summary(id)?)
    }

    /// The files of a job that no process can change any more.
    pub fn ended(&self, id: JobId, config: &Config) -> Result<Workspace> {
        let job = self.store().summary(id)?;
        if matches!(job.state, JobState::Queued | JobState::Running) {
            bail!(ApiRefusal::Conflict(format!("job {id} has not ended")));
        }
        Ok(Workspace::of(config, &job))
    }

    pub fn delete(&self, id: JobId, config: &Config) -> Result<()> {
        self.ended(id, config)?;
        let store = self.store();
        if let Some(reader) = store.reader_of(id)? {
            bail!(ApiRefusal::Conflict(format!(
                "job {reader} has yet to read a result of job {id}"
            )));
        }
        store.remove(id)?;
        drop(store);
        Workspace::remove_all(config, id)
    }

    /// Runs one job after another, for ever.
    pub fn work(&self, config: &Config, complain: fn(&anyhow::Error)) {
        let persist = |error: anyhow::Error| {
            complain(&error.context("the store has failed"));
            std::thread::sleep(RETRY);
        };
        loop {
            let job = match self.next() {
                Ok(job) => job,
                Err(error) => {
                    persist(error);
                    continue;
                }
            };
            let record = self.conclude(&job, config, self.run(&job, config));
            while let Err(error) = record() {
                persist(error);
            }
            locked(&self.progress).remove(&job.id);
        }
    }

    fn next(&self) -> Result<JobSummary> {
        let mut store = self.store();
        loop {
            if let Some(job) = store.claim()? {
                return Ok(job);
            }
            store = self.arrived.wait(store).unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn run(&self, job: &JobSummary, config: &Config) -> Result<ProcessEnd> {
        let order = self.order(job.id, config)?;
        // Files left by an interrupted attempt only waste space, so failing to remove them is harmless.
        let _ = Workspace::remove_all(config, job.id);
        process::run(config, &order, &Workspace::of(config, job), &|progress| {
            locked(&self.progress).insert(job.id, progress);
            self.store().summary(job.id).is_ok_and(|job| job.cancelling)
        })
    }

    /// Secures what a run has finished, however it ended, and gives what puts that in the store.
    fn conclude(
        &self,
        job: &JobSummary,
        config: &Config,
        end: Result<ProcessEnd>,
    ) -> impl Fn() -> Result<()> + use<'_> {
        let (id, workspace) = (job.id, Workspace::of(config, job));
        let (account, kept) = (workspace.account(), workspace.keep(config.limits.output_bytes));
        let version = Some(env!("CARGO_PKG_VERSION").into());
        let status = if let Ok(ProcessEnd::Exited(status)) = end { Some(status) } else { None };
        let (results, lost) = kept.map_or_else(|error| (Vec::new(), Some(error)), |it| (it, None));
        let (state, error) = match (end, lost) {
            (Err(error), _) | (_, Some(error)) => (JobState::Failed, Some(format!("{error:#}"))),
            (Ok(ProcessEnd::Cancelled), _) => (JobState::Cancelled, None),
            (Ok(ProcessEnd::Exited(0)), _) => (JobState::Done, None),
            (Ok(ProcessEnd::Exited(status)), _) => (
                JobState::Failed,
                Some(account.cause.unwrap_or_else(|| workspace.last_words(status))),
            ),
        };
        let (outcome, failed) = (JobOutcome { status, results, version }, account.failed_commands);
        move || self.store().finish(id, state, error.as_deref(), &outcome, failed)
    }
}
