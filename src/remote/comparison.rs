//! Running a script beside the data, against downloading its inputs and running it here.

use std::fmt;
use std::io::Read;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Client, Submission};
use crate::cost::{format_bytes, format_seconds};

/// The longest that the link is timed for.
const PROBE: Duration = Duration::from_secs(2);
/// The most that a server predicts for.
const MAX_THREADS: usize = 256;

#[derive(Serialize)]
pub struct ServerComparison {
    bytes_per_second: f64,
    server: RouteCost,
    local: RouteCost,
    /// The jobs in the server's queue, and the time until a new one would start.
    waiting: usize,
    wait_seconds: f64,
    uncounted: Vec<Gap>,
}

#[derive(Serialize)]
struct RouteCost {
    download_bytes: u64,
    download_seconds: f64,
    threads: usize,
    run_seconds: f64,
    seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct Gap {
    line: usize,
    what: String,
}

#[derive(Deserialize)]
struct ServerPrediction {
    seconds: f64,
    threads: usize,
    input_bytes: u64,
    write_bytes: u64,
    intermediate_bytes: u64,
    waiting: usize,
    #[serde(default)]
    wait_seconds: f64,
    uncounted: Vec<Gap>,
}

impl Client {
    /// Only the server can see the headers, so it predicts for this machine's `threads` too.
    pub fn compare(&self, script: &Submission, threads: usize) -> Result<ServerComparison> {
        let there: ServerPrediction = self.post("estimate", script)?;
        let here: ServerPrediction =
            self.post(&format!("estimate?threads={}", threads.min(MAX_THREADS)), script)?;
        let bytes_per_second = self.speed()?;
        let way = |download_bytes: u64, run: &ServerPrediction| {
            let download_seconds = download_bytes as f64 / bytes_per_second;
            let (threads, run_seconds) = (run.threads, run.seconds);
            let seconds = download_seconds + run_seconds;
            RouteCost { download_bytes, download_seconds, threads, run_seconds, seconds }
        };
        Ok(ServerComparison {
            bytes_per_second,
            server: way(there.write_bytes.saturating_sub(there.intermediate_bytes), &there),
            local: way(there.input_bytes, &here),
            waiting: there.waiting,
            wait_seconds: there.wait_seconds,
            uncounted: there.uncounted,
        })
    }

    fn speed(&self) -> Result<f64> {
        let (mut body, mut block) = (self.stream("speed")?, vec![0; 64 << 10]);
        let (start, mut bytes) = (Instant::now(), 0);
        while start.elapsed() < PROBE {
            match body.read(&mut block)? {
                0 => break,
                read => bytes += read,
            }
        }
        ensure!(bytes > 0, "the server sent nothing to time the link with");
        Ok(bytes as f64 / start.elapsed().as_secs_f64())
    }
}

impl fmt::Display for ServerComparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut row = |name: &str, [bytes, transfer, run, total]: [&str; 4]| {
            writeln!(f, "{name:<26}{bytes:>10}{transfer:>10}{run:>10}{total:>10}")
        };
        row("", ["download", "transfer", "run", "total"])?;
        for (name, way) in
            [("Run on the server", &self.server), ("Download inputs, run here", &self.local)]
        {
            let [transfer, run, total] =
                [way.download_seconds, way.run_seconds, way.seconds].map(format_seconds);
            row(name, [&format_bytes(way.download_bytes), &transfer, &run, &total])?;
        }
        writeln!(
            f,
            "\nLink     {}/s, as just measured",
            format_bytes(self.bytes_per_second as u64)
        )?;
        let (there, here) = (self.server.threads, self.local.threads);
        writeln!(f, "Threads  {there} there and {here} here, taken to be equally fast")?;
        if self.waiting > 0 || self.wait_seconds > 0.0 {
            let wait = format_seconds(self.wait_seconds);
            writeln!(f, "Queue    {} waiting; the jobs ahead add at least {wait}", self.waiting)?;
        }
        if !self.uncounted.is_empty() {
            writeln!(f, "\nNot counted:")?;
        }
        self.uncounted
            .iter()
            .try_for_each(|Gap { line, what }| writeln!(f, "  line {line}: {what}"))
    }
}
