//! What this process has really used, as the kernel counts it.

use std::fs;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::io::Traffic;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub read_bytes: u64,
    pub write_bytes: u64,
    pub peak_memory_bytes: u64,
    pub fetch_requests: u64,
    pub fetch_bytes: u64,
}

impl Usage {
    /// Everything but `seconds` counts from the start of the process.
    pub fn since(start: Instant) -> Self {
        let [io, status] = ["io", "status"]
            .map(|name| fs::read_to_string(format!("/proc/self/{name}")).unwrap_or_default());
        let entry = |text: &str, name: &str| {
            let value = text
                .lines()
                .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
            value.unwrap_or(0u64)
        };
        let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        let running =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
        let cpu_nanoseconds: u64 = running.map(|line| entry(&line, "")).sum();
        let seconds = start.elapsed().as_secs_f64();
        Self {
            seconds,
            cpu_seconds: cpu_nanoseconds as f64 * 1e-9,
            read_bytes: entry(&io, "rchar:"),
            write_bytes: entry(&io, "wchar:"),
            peak_memory_bytes: entry(&status, "VmHWM:") << 10,
            fetch_requests: Traffic::so_far().requests,
            fetch_bytes: Traffic::so_far().bytes,
        }
    }

    /// The usage of two ranks that ran side by side. Memory is that of the larger.
    pub fn beside(self, other: Self) -> Self {
        Self {
            seconds: self.seconds.max(other.seconds),
            cpu_seconds: self.cpu_seconds + other.cpu_seconds,
            read_bytes: self.read_bytes + other.read_bytes,
            write_bytes: self.write_bytes + other.write_bytes,
            peak_memory_bytes: self.peak_memory_bytes.max(other.peak_memory_bytes),
            fetch_requests: self.fetch_requests + other.fetch_requests,
            fetch_bytes: self.fetch_bytes + other.fetch_bytes,
        }
    }
}
