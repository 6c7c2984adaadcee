//! What `--dry-run` says of a whole script.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::json;

use super::ScriptRequest;
use super::schedule::{Forecast, ForecastNode};
use crate::cost::{format_bytes, format_seconds};
use crate::io::Traffic;

/// The most commands of the critical path that the table lists.
const LISTED: usize = 12;
/// The most characters of a command that the table shows.
const SHOWN: usize = 72;

pub struct DryRunReport {
    pub(super) forecast: Forecast,
    pub(super) path: Vec<usize>,
    pub(super) script: String,
    threads: usize,
    /// The bytes that intermediates may take in memory.
    budget: u64,
    /// The ranks to predict for, each with as many threads.
    pub ranks: usize,
}

impl DryRunReport {
    pub(super) fn new(forecast: Forecast, request: &ScriptRequest) -> Self {
        let path = forecast.critical_path();
        let script = request.script.display().to_string();
        Self {
            forecast,
            path,
            script,
            threads: request.runtime.resources.threads(),
            budget: request.runtime.resources.budget.target() as u64 / 2,
            ranks: 1,
        }
    }

    /// The indices of the commands, by line and operator.
    pub(super) fn lines(&self) -> BTreeMap<(usize, &str), Vec<usize>> {
        let mut lines: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, node) in self.forecast.nodes.iter().enumerate() {
            lines.entry((node.line, node.operator())).or_default().push(index);
        }
        lines
    }

    fn total(&self, of: impl Fn(&ForecastNode) -> u64) -> u64 {
        self.forecast.nodes.iter().map(of).sum()
    }

    fn seconds(&self) -> f64 {
        self.forecast.seconds(self.threads * self.ranks)
    }

    fn path_seconds(&self) -> f64 {
        self.path.iter().fold(0.0, |sum, &index| sum + self.forecast.nodes[index].price.seconds)
    }

    fn intermediate_bytes(&self) -> u64 {
        self.total(|node| if node.intermediate { node.price.write_bytes } else { 0 })
    }

    /// What planning has asked of servers, which it will again, and what the commands will.
    fn traffic(&self) -> Traffic {
        let Traffic { requests, bytes } = Traffic::so_far();
        Traffic {
            requests: requests + self.total(|node| node.price.fetch_requests),
            bytes: bytes + self.total(|node| node.price.fetch_bytes),
        }
    }

    /// The whole size of the existing files that are read, each counted once.
    fn input_bytes(&self) -> u64 {
        let inputs = self.forecast.nodes.iter().flat_map(|node| node.price.inputs.iter().copied());
        inputs.collect::<BTreeMap<_, _>>().values().sum()
    }

    /// A bound for one rank: its hungriest commands all at once, beside the intermediates that fit.
    fn peak_memory(&self) -> u64 {
        let mut peaks: Vec<u64> =
            self.forecast.nodes.iter().map(|node| node.price.peak_memory_bytes).collect();
        peaks.sort_unstable();
        let held = if self.ranks > 1 { 0 } else { self.intermediate_bytes().min(self.budget) };
        peaks.iter().rev().take(self.threads).sum::<u64>() + held
    }

    pub fn json(&self) -> serde_json::Value {
        let gaps =
            self.forecast.gaps.iter().map(|(line, what)| json!({"line": line, "what": what}));
        json!({
            "seconds": self.seconds(),
            "critical_path_seconds": self.path_seconds(),
            "peak_memory_bytes": self.peak_memory(),
            "input_bytes": self.input_bytes(),
            "read_bytes": self.total(|node| node.price.read_bytes),
            "fetch_requests": self.traffic().requests,
            "fetch_bytes": self.traffic().bytes,
            "write_bytes": self.total(|node| node.price.write_bytes),
            "intermediate_bytes": self.intermediate_bytes(),
            "threads": self.threads,
            "ranks": self.ranks,
            "skipped": self.forecast.skipped,
            "commands": self.forecast.nodes,
            "critical_path": self.path,
            "uncounted": gaps.collect::<Vec<_>>(),
        })
    }

    pub fn table(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = self
            .write_lines(&mut text)
            .and_then(|()| self.write_path(&mut text))
            .and_then(|()| self.write_totals(&mut text));
        text
    }

    fn write_lines(&self, text: &mut String) -> std::fmt::Result {
        writeln!(
            text,
            "{:>5}  {:<9} {:>6} {:>10} {:>10} {:>10}",
            "line", "command", "calls", "read", "written", "time"
        )?;
        for ((line, name), members) in self.lines() {
            let nodes: Vec<_> = members.iter().map(|&index| &self.forecast.nodes[index]).collect();
            let read = format_bytes(nodes.iter().map(|node| node.price.read_bytes).sum());
            let written = format_bytes(nodes.iter().map(|node| node.price.write_bytes).sum());
            let time = format_seconds(nodes.iter().map(|node| node.price.seconds).sum());
            writeln!(
                text,
                "{line:>5}  {name:<9} {:>6} {read:>10} {written:>10} {time:>10}",
                nodes.len()
            )?;
        }
        Ok(())
    }

    fn write_path(&self, text: &mut String) -> std::fmt::Result {
        writeln!(text, "\nCritical path: {}", format_seconds(self.path_seconds()))?;
        for node in self.path.iter().take(LISTED).map(|&index| &self.forecast.nodes[index]) {
            let mut command: String = node
                .command
                .chars()
                .map(|c| if c.is_control() { ' ' } else { c })
                .take(SHOWN)
                .collect();
            if node.command.chars().nth(SHOWN).is_some() {
                command += "...";
            }
            writeln!(
                text,
                "{:>5}  {:>10}  {command}",
                node.line,
                format_seconds(node.price.seconds)
            )?;
        }
        match self.path.len().saturating_sub(LISTED) {
            0 => Ok(()),
            more => writeln!(text, "       and {more} more"),
        }
    }

    fn write_totals(&self, text: &mut String) -> std::fmt::Result {
        let skipped = match self.forecast.skipped {
            0 => String::new(),
            count => format!(", and {count} already done"),
        };
        let ranks = if self.ranks > 1 {
            format!(" on each of {} ranks", self.ranks)
        } else {
            String::new()
        };
        let threads = if self.threads == 1 { "thread" } else { "threads" };
        writeln!(text, "\nCommands  {}{skipped}", self.forecast.nodes.len())?;
        writeln!(text, "Read      {}", format_bytes(self.total(|node| node.price.read_bytes)))?;
        if let Traffic { requests: requests @ 1.., bytes } = self.traffic() {
            writeln!(text, "Fetched   {} in {requests} requests", format_bytes(bytes))?;
        }
        let written = format_bytes(self.total(|node| node.price.write_bytes));
        writeln!(
            text,
            "Written   {written}, of which the script deletes or replaces {}",
            format_bytes(self.intermediate_bytes())
        )?;
        writeln!(text, "Memory    at most {}", format_bytes(self.peak_memory()))?;
        writeln!(
            text,
            "Time      {} with {} {threads}{ranks}",
            format_seconds(self.seconds()),
            self.threads
        )?;
        if !self.forecast.gaps.is_empty() {
            writeln!(text, "\nNot counted:")?;
        }
        self.forecast.gaps.iter().try_for_each(|(line, what)| match line {
            0 => writeln!(text, "  {what}"),
            _ => writeln!(text, "  line {line}: {what}"),
        })
    }
}
