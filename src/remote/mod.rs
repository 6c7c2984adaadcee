//! The client of `ncserve`: runs a script beside the data and fetches only its results.

mod client;
mod comparison;

use std::io::Write;
use std::path::{Component, Path};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
pub use client::Client;
pub use comparison::ServerComparison;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::exec::Progress;
use crate::io::Files;

/// Raised whenever an older client could misread the server.
pub const API_VERSION: u32 = 1;
pub const TOKEN_VARIABLE: &str = "NCSERVE_TOKEN";

const MAX_PAUSE: Duration = Duration::from_millis(500);
/// How long a server may be away, as when it restarts, before the client gives up.
const MAX_SERVER_ABSENCE: Duration = Duration::from_secs(60);

#[derive(Serialize)]
#[serde(tag = "kind", rename = "script")]
pub struct Submission {
    pub title: String,
    pub script: String,
    pub arguments: Vec<String>,
    pub errexit: bool,
}

#[derive(Deserialize)]
struct RemoteStatus {
    id: u64,
    state: String,
    progress: Option<f64>,
}

/// A job that has ended.
#[derive(Deserialize)]
pub struct EndedJob {
    pub id: u64,
    /// `None` if it was stopped.
    pub status: Option<u8>,
    pub error: Option<String>,
    pub stderr: String,
    results: Vec<RemoteFile>,
}

#[derive(Deserialize)]
struct RemoteFile {
    name: String,
}

impl Client {
    /// Queues a script, and gives the job's number.
    pub fn submit(&self, script: &Submission) -> Result<u64> {
        Ok(self.post::<RemoteStatus>("jobs", script)?.id)
    }

    pub fn wait(&self, id: u64, progress: Progress) -> Result<EndedJob> {
        const STEPS: usize = 1000;
        let meter = progress.start(STEPS);
        let (mut pause, mut heard) = (Duration::from_millis(20), Instant::now());
        loop {
            match self.get::<RemoteStatus>(&format!("jobs/{id}/status")) {
                Ok(status) if matches!(status.state.as_str(), "queued" | "running") => {
                    meter.advance((status.progress.unwrap_or(0.0) * STEPS as f64) as usize);
                    heard = Instant::now();
                }
                Ok(_) => return self.get(&format!("jobs/{id}")),
                Err(error) if error.is::<ureq::Error>() && heard.elapsed() < MAX_SERVER_ABSENCE => {
                }
                Err(error) => return Err(error.context(format!("lost sight of job {id}"))),
            }
            std::thread::sleep(pause);
            pause = MAX_PAUSE.min(pause * 3 / 2);
        }
    }

    /// Copies all that the job printed.
    pub fn copy_stdout(&self, job: &EndedJob, to: &mut dyn Write) -> Result<()> {
        std::io::copy(&mut self.stream(&format!("jobs/{}/stdout", job.id))?, to)?;
        Ok(())
    }

    /// Writes the results under the current directory, each whole or not at all.
    pub fn download(&self, job: &EndedJob, overwrite: bool) -> Result<()> {
        // The names are another machine's, and must not lead elsewhere on this one.
        let files = Files::default().confined(&[], Path::new("."))?;
        for RemoteFile { name } in &job.results {
            let plain =
                Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
            ensure!(plain, "the server names a result {name}, outside this directory");
            files.permit(name.as_ref(), true)?;
            ensure!(
                overwrite || !files.exists(name.as_ref()),
                "{name} exists here, so nothing was downloaded; give -O to replace it. The server keeps the results as job {}",
                job.id
            );
        }
        for RemoteFile { name } in &job.results {
            let address =
                format!("jobs/{}/files/{}", job.id, utf8_percent_encode(name, NON_ALPHANUMERIC));
            let fetch = || {
                Path::new(name).parent().map(std::fs::create_dir_all).transpose()?;
                let mut body = self.stream(&address)?;
                files.write_streamed(name.as_ref(), |file| {
                    Ok(std::io::copy(&mut body, file).map(drop)?)
                })
            };
            fetch().with_context(|| format!("cannot download {name}"))?;
        }
        Ok(())
    }
}
