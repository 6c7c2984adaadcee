//! What a run does, as lines of JSON for a program to follow. No script can write to them.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::io::without_secrets;
use crate::resources::locked;

/// Of commands, and of inputs.
const MAX_LISTED: usize = 1000;
/// Of warnings, and of errors.
const MAX_MESSAGES: usize = 200;
const MAX_CHARACTERS: usize = 1000;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunEvent {
    /// A file that was there before the script.
    Input {
        name: String,
        bytes: u64,
    },
    Began {
        step: usize,
        line: usize,
        command: String,
    },
    /// Its results are on disk, unless the script deletes them again.
    Ended {
        step: usize,
        seconds: f64,
        failed: bool,
    },
    Warning(LineMessage),
    /// One of `--sandbox` was reached.
    Limit(SandboxLimit),
    Finished(RunEnding),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SandboxLimit {
    Memory,
    File,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LineMessage {
    pub line: usize,
    pub message: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct RunEnding {
    /// What ended a script that failed.
    pub cause: Option<String>,
    /// The failures that the script did not deal with, and how many there were.
    pub errors: Vec<LineMessage>,
    pub failed_commands: usize,
}

pub struct RunRecord {
    file: File,
    listed: Mutex<RecordedSoFar>,
}

#[derive(Default)]
struct RecordedSoFar {
    steps: HashSet<usize>,
    inputs: HashSet<String>,
    warnings: HashSet<LineMessage>,
}

impl LineMessage {
    pub fn new(line: usize, message: &str) -> Self {
        Self { line, message: shortened(message) }
    }
}

impl std::fmt::Display for LineMessage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "line {}: {}", self.line, self.message)
    }
}

impl RunEvent {
    pub fn line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).expect("it has only texts and numbers");
        line.push(b'\n');
        line
    }
}

impl RunRecord {
    /// Every rank appends to the same file.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options().append(true).create(true).open(path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { file, listed: Mutex::default() })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub(super) fn add(&self, mut event: RunEvent) {
        let RecordedSoFar { steps, inputs, warnings } = &mut *locked(&self.listed);
        let is_listed = match &mut event {
            RunEvent::Input { .. } if inputs.len() >= MAX_LISTED => false,
            RunEvent::Began { .. } if steps.len() >= MAX_LISTED => false,
            RunEvent::Input { name, .. } => {
                *name = shortened(name);
                inputs.insert(name.clone())
            }
            RunEvent::Began { step, command, .. } => {
                *command = shortened(command);
                steps.insert(*step)
            }
            RunEvent::Ended { step, .. } => steps.contains(step),
            RunEvent::Warning(it) => warnings.len() < MAX_MESSAGES && warnings.insert(it.clone()),
            RunEvent::Limit(_) => true,
            RunEvent::Finished(ending) => {
                ending.errors.truncate(MAX_MESSAGES);
                true
            }
        };
        if is_listed {
            // A run is worth more than its record.
            let _ = (&self.file).write_all(&event.line());
        }
    }
}

fn shortened(text: &str) -> String {
    let text = without_secrets(text);
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into_owned(),
    }
}
