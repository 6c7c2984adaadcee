//! A step: one thing that the script does, with the versions that it reads and makes.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use super::execute::Price;
use super::journal::Key;
use super::process::Process;
use super::sink::{Redirection, Sink, Spool};
use super::version::{Content, State, Version};
use crate::script::Command;

/// Steps are numbered in the order of the script.
pub type StepId = usize;

/// An operator as the script called it.
pub struct Call {
    pub line: usize,
    /// The start of its messages, if it stands in another file than the script.
    pub inner_place: String,
    pub process: Arc<Process>,
    pub words: Vec<String>,
    /// The value of [`crate::script::Parser::setting`] that the script exported to it.
    pub setting: Option<String>,
    /// Those of [`crate::script::Parser::environment`] that are set, with their values.
    pub environment: Vec<(&'static str, String)>,
    /// The list of files that it took from standard input.
    pub input: Option<String>,
    pub directory: PathBuf,
    pub command: Command,
}

pub enum Action {
    Operator(Arc<Call>),
    /// Each input to the output at the same index.
    Copy,
    /// Likewise; the outputs after those are the emptied sources.
    Move,
    /// The inputs are the files that must have existed.
    Remove,
    Open(Arc<Redirection>),
    /// A directory that was made ahead of its turn, and goes again if that never comes.
    MadeDirectory(PathBuf),
    Print,
}

/// A version under the name that the command knows it by.
#[derive(Clone)]
pub struct Named {
    pub name: PathBuf,
    pub version: Arc<Version>,
}

#[derive(Clone)]
pub struct Printed {
    pub sink: Sink,
    pub text: Spool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Consequence {
    /// Only what reads the step's files is stopped.
    Local,
    /// The script ends, with this status or else the step's own.
    Fatal(Option<i32>),
}

pub struct Step {
    pub id: StepId,
    pub line: usize,
    pub action: Action,
    pub inputs: Vec<Named>,
    pub outputs: Vec<Named>,
    pub output: Option<Printed>,
    pub error: Option<Printed>,
    pub on_failure: Consequence,
    /// Identifies the command with its inputs, for `--resume`.
    pub key: Option<Key>,
    /// If an earlier run did the same: for each output, the file that it left, if it is still there.
    pub precedent: Option<Vec<Option<Content>>>,
    /// The predicted seconds from its start to the end of the longest path that follows.
    pub path_seconds: f64,
    /// The steps that make its inputs.
    pub makers: Vec<StepId>,
    pub unfinished_inputs: usize,
    pub dependents: Vec<StepId>,
    pub status: Option<i32>,
    /// The bytes of its doomed results.
    pub backlog: u64,
    /// What a dry run found.
    pub price: Option<Price>,
}

impl Step {
    pub fn new(id: StepId, line: usize, action: Action) -> Self {
        let at_once = matches!(action, Action::Open(_) | Action::MadeDirectory(_) | Action::Print);
        Self {
            id,
            line,
            action,
            inputs: Vec::new(),
            outputs: Vec::new(),
            output: None,
            error: None,
            on_failure: Consequence::Local,
            key: None,
            precedent: None,
            path_seconds: 0.0,
            makers: Vec::new(),
            unfinished_inputs: 0,
            dependents: Vec::new(),
            status: at_once.then_some(0),
            backlog: 0,
            price: None,
        }
    }

    pub fn name(&self) -> &str {
        match &self.action {
            Action::Operator(call) => &call.words[0],
            Action::Copy => "cp",
            Action::Move => "mv",
            Action::Remove => "rm",
            Action::MadeDirectory(_) => "mkdir",
            Action::Open(_) | Action::Print => "output",
        }
    }

    /// Adds a line to the step's standard error.
    pub fn say(&self, script: &str, message: impl Display) {
        let inner = if let Action::Operator(call) = &self.action { &*call.inner_place } else { "" };
        if let Some(error) = &self.error {
            // A message that cannot be kept has nowhere else to go.
            let _ = writeln!(
                error.text.clone(),
                "{script}: line {}: {inner}{}: {message}",
                self.line,
                self.name()
            );
        }
    }

    /// The contents of the inputs, once their makers have finished; or why the step must not run.
    pub fn contents(&self) -> Result<Vec<Content>, String> {
        let content = |Named { name, version }: &Named| match version.state() {
            _ if version.lost => Err(format!(
                "cannot resume: this needs {} as it was before an earlier run changed it",
                name.display()
            )),
            State::Ready(content) => Ok(content),
            State::Failed { line, .. } => {
                Err(format!("not run, because line {line} did not make {}", name.display()))
            }
            State::Pending { .. } => Err(format!("{} is both read and written", name.display())),
        };
        self.inputs.iter().map(content).collect()
    }

    /// Does a `mv` or an `rm`, which only relabel versions, and gives the reasons if it fails.
    pub fn relabel(&self) -> Result<(), Vec<String>> {
        if matches!(self.action, Action::Remove) {
            let missing =
                self.inputs.iter().filter(|input| input.version.standing(true).nature.is_none());
            let reasons: Vec<_> =
                missing.map(|input| format!("{}: no such file", input.name.display())).collect();
            return if reasons.is_empty() { Ok(()) } else { Err(reasons) };
        }
        let contents = self.contents().map_err(|reason| vec![reason])?;
        for (output, content) in
            self.outputs.iter().zip(contents.into_iter().chain(std::iter::repeat(Content::Absent)))
        {
            output.version.fill(content);
        }
        Ok(())
    }

    /// The index of the input that is the file which `output` replaces.
    pub fn edited(&self, output: &Named) -> Option<usize> {
        self.inputs.iter().position(|input| input.version.path == output.version.path)
    }
}
