//! What a run has done so far, from the record that `ncrun` keeps.

use std::path::Path;

use serde::Serialize;

use crate::script::{LineMessage, RunEnding, RunEvent, SandboxLimit};

#[derive(Default, Serialize)]
pub struct RunAccount {
    /// The files that it has read, of those that were there before it.
    read: Vec<ReadFile>,
    steps: Vec<AccountedStep>,
    pub warnings: Vec<LineMessage>,
    pub errors: Vec<LineMessage>,
    #[serde(skip)]
    pub failed_commands: usize,
    #[serde(skip)]
    pub cause: Option<String>,
    #[serde(skip)]
    pub limit: Option<SandboxLimit>,
}

#[derive(Serialize)]
struct ReadFile {
    name: String,
    bytes: u64,
}

#[derive(Serialize)]
struct AccountedStep {
    #[serde(skip)]
    step: usize,
    line: usize,
    command: String,
    /// Once it has ended.
    seconds: Option<f64>,
    failed: bool,
}

impl RunAccount {
    /// The record need not exist, and its last line need not be whole.
    pub fn read(path: &Path) -> Self {
        let (bytes, mut account) = (std::fs::read(path).unwrap_or_default(), Self::default());
        let lines = bytes.split(|&byte| byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).for_each(|it| account.add(it));
        account.steps.sort_by_key(|step| step.step);
        account
    }

    fn add(&mut self, event: RunEvent) {
        match event {
            RunEvent::Input { name, bytes } => self.read.push(ReadFile { name, bytes }),
            RunEvent::Began { step, line, command } => {
                self.steps.push(AccountedStep { step, line, command, seconds: None, failed: false })
            }
            RunEvent::Ended { step, seconds, failed } => {
                if let Some(step) = self.steps.iter_mut().rfind(|it| it.step == step) {
                    (step.seconds, step.failed) = (Some(seconds), failed);
                }
            }
            RunEvent::Warning(warning) => self.warnings.push(warning),
            RunEvent::Limit(limit) => self.limit = Some(limit),
            RunEvent::Finished(RunEnding { cause, errors, failed_commands }) => {
                (self.cause, self.errors, self.failed_commands) = (cause, errors, failed_commands)
            }
        }
    }
}
