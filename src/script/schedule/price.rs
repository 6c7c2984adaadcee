//! What a dry run expects one command to take.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use serde::Serialize;

use crate::cost::Profile;
use crate::plan::Plan;
use crate::{Runtime, cost};

#[derive(Clone, Default, Serialize)]
pub struct Price {
    /// With all threads to itself.
    pub seconds: f64,
    /// On one thread.
    pub serial_seconds: f64,
    pub peak_memory_bytes: u64,
    pub read_bytes: u64,
    pub write_bytes: u64,
    /// What it asks of servers once it is planned.
    pub fetch_requests: u64,
    pub fetch_bytes: u64,
    /// The size of each input that is on disk, by its device and inode.
    #[serde(skip)]
    pub inputs: Vec<((u64, u64), u64)>,
    /// What the prediction leaves out.
    #[serde(skip)]
    pub uncounted: Vec<String>,
}

impl Price {
    pub fn of(plan: &Plan, runtime: &Runtime, profile: &Profile) -> Result<Self> {
        let prediction = cost::predict(plan, &runtime.files, profile, &runtime.setting())?;
        Ok(Self {
            seconds: prediction.seconds - prediction.startup_seconds,
            serial_seconds: prediction.cpu_seconds,
            peak_memory_bytes: prediction.working_memory_bytes,
            read_bytes: prediction.read_bytes,
            write_bytes: prediction.write_bytes,
            fetch_requests: prediction.running_traffic.requests,
            fetch_bytes: prediction.running_traffic.bytes,
            uncounted: prediction.uncounted,
            inputs: Vec::new(),
        })
    }

    pub fn reading(self, inputs: impl Iterator<Item = Metadata>) -> Self {
        Self { inputs: inputs.map(|file| ((file.dev(), file.ino()), file.len())).collect(), ..self }
    }

    /// A rough price, for what has no plan or is not worth planning twice.
    pub fn by_size(bytes: u64) -> Self {
        const COMMAND_SECONDS: f64 = 2e-4;
        const BYTES_PER_SECOND: f64 = 2e9;
        let seconds = COMMAND_SECONDS + bytes as f64 / BYTES_PER_SECOND;
        Self {
            seconds,
            serial_seconds: seconds,
            read_bytes: bytes,
            write_bytes: bytes,
            ..Self::default()
        }
    }
}
