//! The jobs on disk, in SQLite. Every change is committed before it is reported.

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::limits::ApiRefusal;
use super::spec::CheckedJob;
use crate::io::Lock;

/// Raised whenever an older server could misread the store.
const FORMAT_VERSION: i64 = 1;

const SCHEMA: &str = "
    CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        title TEXT NOT NULL,
        state TEXT NOT NULL DEFAULT 'queued'
            CHECK (state IN ('queued', 'running', 'done', 'failed', 'cancelled')),
        cancelling INTEGER NOT NULL DEFAULT 0,
        attempts INTEGER NOT NULL DEFAULT 0,
        submitted TEXT NOT NULL,
        started TEXT,
        finished TEXT,
        error TEXT,
        outcome TEXT NOT NULL DEFAULT '{}',
        job_order TEXT NOT NULL
    );
    CREATE INDEX jobs_by_state ON jobs (state, id);";

const SUMMARY: &str = "SELECT id, title, state, cancelling, attempts, submitted, started, finished,
    error, coalesce(outcome ->> 'failed_commands', 0) AS failed_commands FROM jobs";

#[derive(Serialize, Deserialize)]
pub struct ResultFile {
    pub name: String,
    pub bytes: u64,
}

pub type JobId = i64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Queued,
    Running,
    Done,
    Failed,
    Cancelled,
}

#[derive(Serialize)]
pub struct JobSummary {
    pub id: JobId,
    pub title: String,
    pub state: JobState,
    /// Whether it was told to stop, and has not yet.
    pub cancelling: bool,
    /// How often it was started.
    pub attempts: u32,
    pub submitted: String,
    pub started: Option<String>,
    pub finished: Option<String>,
    pub error: Option<String>,
    /// The failures that its script did not deal with.
    pub failed_commands: u32,
}

impl JobSummary {
    pub fn seconds_running(&self) -> f64 {
        let started = self.started.as_deref().map(chrono::DateTime::parse_from_rfc3339);
        let started = started.and_then(Result::ok);
        started.map_or(0.0, |it| chrono::Utc::now().signed_duration_since(it).as_seconds_f64())
    }
}

/// What a run left.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobOutcome {
    /// The script's exit status, unless it was stopped.
    pub status: Option<i32>,
    pub results: Vec<ResultFile>,
    /// Of ncops.
    pub version: Option<String>,
}

pub struct JobStore {
    connection: Connection,
    _lock: Lock,
}

impl JobStore {
    /// Jobs that were running when the last server ended return to the queue, unless they were told to stop.
    pub fn open(directory: &Path) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        let lock = Lock::take(&directory.join("lock"), &mut |holder| {
            bail!(
                "another ncserve is using it ({holder}); if that was killed, try again in a minute"
            )
        })?;
        // The token is kept there, and SQLite gives its other files this one's mode.
        let path = directory.join("jobs.sqlite");
        OpenOptions::new().append(true).create(true).mode(0o600).open(&path)?;
        // With the lock held there are no other readers. So SQLite needs neither locks of its own nor,
        // if it is told before the first read, shared memory. Network file systems may lack both.
        let connection =
            Connection::open_with_flags_and_vfs(path, OpenFlags::default(), "unix-none")?;
        connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE;")?;
        match connection.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))? {
            0 => connection.execute_batch(&format!(
                "BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            ))?,
            version => ensure!(
                version == FORMAT_VERSION,
                "it has format version {version}, and this ncserve reads version {FORMAT_VERSION}; \
                 use the ncserve that wrote it, or another --store"
            ),
        }
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             UPDATE jobs SET state = 'queued', started = NULL
             WHERE state = 'running' AND NOT cancelling;",
        )?;
        Ok(Self { connection, _lock: lock })
    }

    /// A random text that stays the same for the life of the store.
    pub fn secret(&self, name: &str) -> Result<String> {
        let insert = "INSERT OR IGNORE INTO secrets VALUES (?, ?)";
        self.connection.execute(insert, [name, &random_secret()?])?;
        let select = "SELECT value FROM secrets WHERE name = ?";
        Ok(self.connection.query_row(select, [name], |row| row.get(0))?)
    }

    pub fn add(&self, order: &CheckedJob) -> Result<JobId> {
        self.connection.execute(
            "INSERT INTO jobs (title, submitted, job_order) VALUES (?, ?, ?)",
            params![order.title, now(), serde_json::to_string(order)?],
        )?;
        Ok(self.connection.last_insert_rowid())
    }

    /// The queued jobs with a number below `id`.
    pub fn waiting_before(&self, id: JobId) -> Result<usize> {
        let count = "SELECT count(*) FROM jobs WHERE state = 'queued' AND id < ?";
        Ok(self.connection.query_row(count, [id], |row| row.get::<_, u32>(0))? as usize)
    }

    /// Marks the oldest queued job as running.
    pub fn claim(&self) -> Result<Option<JobSummary>> {
        let oldest = "SELECT min(id) FROM jobs WHERE state = 'queued'";
        let Some(id) = self.connection.query_row(oldest, [], |row| row.get(0))? else {
            return Ok(None);
        };
        self.connection.execute(
            "UPDATE jobs SET state = 'running', attempts = attempts + 1, started = ? WHERE id = ?",
            params![now(), id],
        )?;
        self.summary(id).map(Some)
    }

    pub fn finish(
        &self,
        id: JobId,
        state: JobState,
        error: Option<&str>,
        outcome: &JobOutcome,
        failed_commands: usize,
    ) -> Result<()> {
        let mut outcome = serde_json::to_value(outcome)?;
        outcome["failed_commands"] = failed_commands.into();
        self.connection.execute(
            "UPDATE jobs SET state = ?, cancelling = 0, finished = ?, error = ?, outcome = ? WHERE id = ?",
            params![serde_json::to_value(state)?.as_str(), now(), error, outcome.to_string(), id],
        )?;
        Ok(())
    }

    pub fn ask_to_stop(&self, id: JobId) -> Result<()> {
        self.connection.execute("UPDATE jobs SET cancelling = 1 WHERE id = ?", [id])?;
        Ok(())
    }

    pub fn remove(&self, id: JobId) -> Result<()> {
        self.connection.execute("DELETE FROM jobs WHERE id = ?", [id])?;
        Ok(())
    }

    pub fn summary(&self, id: JobId) -> Result<JobSummary> {
        let select = format!("{SUMMARY} WHERE id = ?");
        let mut statement = self.connection.prepare_cached(&select)?;
        let found = statement.query_and_then([id], summary)?.next();
        found.ok_or_else(|| missing(id))?
    }

    /// Up to `most` jobs with numbers below `before`, the latest first.
    pub fn list(&self, before: JobId, most: u32) -> Result<Vec<JobSummary>> {
        let select = format!("{SUMMARY} WHERE id < ? ORDER BY id DESC LIMIT ?");
        let mut statement = self.connection.prepare_cached(&select)?;
        statement.query_and_then(params![before, most], summary)?.collect()
    }

    /// The running jobs, and then the queued ones in their order.
    pub fn active(&self) -> Result<Vec<JobSummary>> {
        let select =
            format!("{SUMMARY} WHERE state IN ('queued', 'running') ORDER BY state DESC, id");
        self.connection.prepare_cached(&select)?.query_and_then([], summary)?.collect()
    }

    /// A job that has yet to read a result of `id`.
    pub fn reader_of(&self, id: JobId) -> Result<Option<JobId>> {
        let select = "SELECT min(id) FROM jobs
            WHERE state IN ('queued', 'running') AND job_order ->> '$.spec.job' = ?";
        Ok(self.connection.query_row(select, [id], |row| row.get(0))?)
    }

    pub fn order(&self, id: JobId) -> Result<CheckedJob> {
        self.json(id, "SELECT job_order FROM jobs WHERE id = ?")
    }

    pub fn outcome(&self, id: JobId) -> Result<JobOutcome> {
        self.json(id, "SELECT outcome FROM jobs WHERE id = ?")
    }

    fn json<T: DeserializeOwned>(&self, id: JobId, select: &str) -> Result<T> {
        let text = self.connection.query_row(select, [id], |row| row.get::<_, String>(0));
        let text = text.optional()?.ok_or_else(|| missing(id))?;
        serde_json::from_str(&text).with_context(|| format!("the record of job {id} is damaged"))
    }
}

fn summary(row: &Row) -> Result<JobSummary> {
    Ok(JobSummary {
        id: row.get("id")?,
        title: row.get("title")?,
        state: serde_json::from_value(row.get::<_, String>("state")?.into())?,
        cancelling: row.get("cancelling")?,
        attempts: row.get("attempts")?,
        submitted: row.get("submitted")?,
        started: row.get("started")?,
        finished: row.get("finished")?,
        error: row.get("error")?,
        failed_commands: row.get("failed_commands")?,
    })
}

fn missing(id: JobId) -> ApiRefusal {
    ApiRefusal::NotFound(format!("job {id}"))
}

fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}

/// A secret of 192 random bits.
fn random_secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random numbers: {error}"))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}
