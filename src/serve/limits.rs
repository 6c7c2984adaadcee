//! How much a request or a job may ask for, and the refusals that have a status of their own.

use std::fmt;

use serde::Serialize;

/// Bytes in the body of a request.
pub const REQUEST_BYTES: usize = 4 << 20;
/// Characters in a job's title.
pub const TITLE: usize = 200;
/// Files and directories that one job may leave.
pub const RESULT_FILES: usize = 20_000;
/// Entries in a directory of data that is listed, or shown to a script.
pub const DIRECTORY_ENTRIES: usize = 100_000;
/// Seconds for a prediction.
pub const ESTIMATE_SECONDS: u64 = 60;
/// Predictions in progress; others wait.
pub const ESTIMATES_AT_ONCE: usize = 2;
/// Threads that a prediction may be asked for.
pub const ESTIMATE_THREADS: usize = 256;
/// Bytes of yearly indices held in memory, all together.
pub const RESIDENT_BYTES: usize = 2 << 30;

/// The limits that flags set.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct JobLimits {
    /// Jobs that may wait.
    pub queue: usize,
    pub seconds: u64,
    /// For each process of a job.
    pub memory_bytes: u64,
    /// For all of a job's files and text together.
    pub output_bytes: u64,
}

impl Default for JobLimits {
    fn default() -> Self {
        Self { queue: 200, seconds: 6 * 3600, memory_bytes: 4 << 30, output_bytes: 20 << 30 }
    }
}

/// Any other error counts as a request that cannot be followed.
#[derive(Debug)]
pub enum ApiRefusal {
    NotFound(String),
    /// The job is not in a state that allows this.
    Conflict(String),
    QueueFull(usize),
}

impl fmt::Display for ApiRefusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotFound(what) => write!(f, "there is no {what}"),
            Self::Conflict(why) => f.write_str(why),
            Self::QueueFull(limit) => {
                write!(f, "the queue is at its limit of {limit} waiting jobs; try again later")
            }
        }
    }
}

impl std::error::Error for ApiRefusal {}

/// A limit as its flag would give it, in powers of 1024.
pub fn size(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(shift, _)| bytes.is_multiple_of(1 << shift)) {
        Some((shift, unit)) => format!("{} {unit}", bytes >> shift),
        None => format!("{bytes} bytes"),
    }
}
