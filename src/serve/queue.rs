//! The life of a job: it waits its turn, runs, and ends in one of three ways.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;

use super::Config;
use super::limits::ApiRefusal;
use super::process::{self, ProcessEnd};
use super::spec::CheckedJob;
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
    pub fn new(store: JobStore) -> Self {
        Self { store: Mutex::new(store), arrived: Condvar::new(), progress: Mutex::default() }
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
        let so_far = || locked(&self.progress).get(&job.id).copied().unwrap_or(0.0);
        Ok(JobStatus {
            progress: (job.state == JobState::Running).then(so_far),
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
                store.finish(id, JobState::Cancelled, None, &JobOutcome::default())?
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
        self.store().remove(id)?;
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
            let mut outcome = JobOutcome {
                version: Some(env!("CARGO_PKG_VERSION").into()),
                ..JobOutcome::default()
            };
            let (state, error) = match self.run(&job, config, &mut outcome) {
                Ok(state) => (state, None),
                Err(error) => (JobState::Failed, Some(format!("{error:#}"))),
            };
            let record = || self.store().finish(job.id, state, error.as_deref(), &outcome);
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

    fn run(&self, job: &JobSummary, config: &Config, outcome: &mut JobOutcome) -> Result<JobState> {
        let order = self.store().order(job.id)?;
        // Files left by an interrupted attempt only waste space, so failing to remove them is harmless.
        let _ = Workspace::remove_all(config, job.id);
        let workspace = Workspace::of(config, job);
        let end = process::run(config, &order, &workspace, &|progress| {
            locked(&self.progress).insert(job.id, progress);
            self.store().summary(job.id).is_ok_and(|job| job.cancelling)
        });
        let Ok(ProcessEnd::Exited(status)) = end else {
            workspace.discard()?;
            return end.map(|_| JobState::Cancelled);
        };
        outcome.status = Some(status);
        let results = workspace.collect()?;
        workspace.sync()?;
        outcome.results = results;
        match status {
            0 => Ok(JobState::Done),
            _ => bail!(workspace.complaint(status)),
        }
    }
}
