//! How long a new job would wait for those ahead of it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use super::queue::JobQueue;
use super::store::{JobId, JobState};
use super::{Config, process};
use crate::resources::locked;

/// For predicting one job ahead, and for all that one request finds unpredicted.
const JOB_SECONDS: u64 = 2;
const REQUEST_TIME: Duration = Duration::from_secs(3);
/// With less progress than this, the time so far says little.
const MIN_PROGRESS: f64 = 0.05;

/// The predicted seconds of the jobs that have not ended, where a prediction was tried.
#[derive(Default)]
pub struct WaitForecaster(Mutex<HashMap<JobId, Option<f64>>>);

#[derive(Default, Serialize)]
pub struct PredictedWait {
    waiting: usize,
    running: usize,
    wait_seconds: f64,
    /// The jobs ahead whose time is not known, and is not in `wait_seconds`.
    unpredicted: usize,
}

impl WaitForecaster {
    pub fn predict(&self, queue: &JobQueue, config: &Config) -> Result<PredictedWait> {
        let (jobs, start) = (queue.store().active()?, Instant::now());
        locked(&self.0).retain(|id, _| jobs.iter().any(|job| job.id == *id));
        let predicted = |id| {
            if !locked(&self.0).contains_key(&id) && start.elapsed() < REQUEST_TIME {
                let order = queue.order(id, config);
                let prediction =
                    order.and_then(|it| process::estimate(config, &it, None, JOB_SECONDS));
                locked(&self.0).insert(id, prediction.ok().and_then(|it| it["seconds"].as_f64()));
            }
            locked(&self.0).get(&id).copied().flatten()
        };
        let (mut wait, mut slots) = (PredictedWait::default(), vec![0.0_f64; config.jobs]);
        for job in jobs {
            let seconds = if job.state == JobState::Running {
                wait.running += 1;
                let (elapsed, progress) = (job.seconds_running(), queue.progress(job.id));
                match (MIN_PROGRESS..1.0).contains(&progress) {
                    true => Some(elapsed * (1.0 - progress) / progress),
                    false => predicted(job.id).map(|all| all - elapsed).filter(|left| *left > 0.0),
                }
            } else {
                wait.waiting += 1;
                predicted(job.id)
            };
            wait.unpredicted += usize::from(seconds.is_none());
            slots[0] += seconds.unwrap_or(0.0);
            slots.sort_by(f64::total_cmp);
        }
        // Until every slot is taken nothing waits, however long the jobs are.
        if wait.waiting + wait.running < config.jobs {
            wait.unpredicted = 0;
        }
        Ok(PredictedWait { wait_seconds: slots[0], ..wait })
    }
}
