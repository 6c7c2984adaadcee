//! A step: one thing that the script does, with the versions that it reads and makes.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use super::StepId;
use super::journal::Fingerprint;
use super::price::Price;
use super::process::ProcessSettings;
use super::sink::{Redirection, Spool, TextSink};
use super::version::{Version, VersionContent, VersionState};
use crate::script::OperatorCommand;
use crate::script::record::LineMessage;

/// An operator as the script called it.
pub struct OperatorCall {
    pub line: usize,
    /// The start of its messages, if it stands in another file than the script.
    pub inner_place: String,
    pub process: Arc<ProcessSettings>,
    pub words: Vec<String>,
    /// The value of [`crate::script::OperatorParser::setting`] that the script exported to it.
    pub setting: Option<String>,
    /// Those of [`crate::script::OperatorParser::environment`] that are set, with their values.
    pub environment: Vec<(&'static str, String)>,
    /// The list of files that it took from standard input.
    pub input: Option<String>,
    pub directory: PathBuf,
    pub command: OperatorCommand,
}

pub enum StepAction {
    Operator(Arc<OperatorCall>),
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
pub struct NamedVersion {
    pub name: PathBuf,
    pub version: Arc<Version>,
}

#[derive(Clone)]
pub struct Printed {
    pub sink: TextSink,
    pub text: Spool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Consequence {
    /// Only what reads the step's files is stopped.
    Local,
    /// The script ends, with this status or else the step's own.
    Fatal(Option<i32>),
}

pub struct ScriptStep {
    pub id: StepId,
    pub line: usize,
    pub action: StepAction,
    pub inputs: Vec<NamedVersion>,
    pub outputs: Vec<NamedVersion>,
    pub output: Option<Printed>,
    pub error: Option<Printed>,
    pub on_failure: Consequence,
    /// Identifies the command with its inputs, for `--resume`.
    pub key: Option<Fingerprint>,
    /// If an earlier run did the same: for each output, the file that it left, if it is still there.
    pub precedent: Option<Vec<Option<VersionContent>>>,
    /// The predicted seconds from its start to the end of the longest path that follows.
    pub path_seconds: f64,
    /// The steps that make its inputs.
    pub makers: Vec<StepId>,
    pub unfinished_inputs: usize,
    /// Among several ranks, the one whose memory has the largest of its inputs.
    pub home: Option<usize>,
    pub dependents: Vec<StepId>,
    pub status: Option<i32>,
    /// The bytes of its doomed results.
    pub backlog: u64,
    pub warnings: Vec<String>,
    /// How long it ran.
    pub seconds: f64,
    /// What a dry run found.
    pub price: Option<Price>,
}

impl ScriptStep {
    pub fn new(id: StepId, line: usize, action: StepAction) -> Self {
        let at_once = matches!(
            action,
            StepAction::Open(_) | StepAction::MadeDirectory(_) | StepAction::Print
        );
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
            home: None,
            dependents: Vec::new(),
            status: at_once.then_some(0),
            backlog: 0,
            warnings: Vec::new(),
            seconds: 0.0,
            price: None,
        }
    }

    pub fn name(&self) -> &str {
        match &self.action {
            StepAction::Operator(call) => &call.words[0],
            StepAction::Copy => "cp",
            StepAction::Move => "mv",
            StepAction::Remove => "rm",
            StepAction::MadeDirectory(_) => "mkdir",
            StepAction::Open(_) | StepAction::Print => "output",
        }
    }

    /// The start of its messages, after the line.
    fn speaker(&self) -> String {
        let inner =
            if let StepAction::Operator(call) = &self.action { &*call.inner_place } else { "" };
        format!("{inner}{}", self.name())
    }

    pub fn message(&self, text: &str) -> LineMessage {
        LineMessage::new(self.line, &format!("{}: {text}", self.speaker()))
    }

    /// Adds a line to the step's standard error.
    pub fn say(&self, script: &str, message: impl Display) {
        if let Some(error) = &self.error {
            let (line, speaker) = (self.line, self.speaker());
            // A message that cannot be kept has nowhere else to go.
            let _ = writeln!(error.text.clone(), "{script}: line {line}: {speaker}: {message}");
        }
    }

    /// The contents of the inputs, once their makers have finished; or why the step must not run.
    pub fn contents(&self) -> Result<Vec<VersionContent>, String> {
        let content = |NamedVersion { name, version }: &NamedVersion| match version.state() {
            _ if version.lost => Err(format!(
                "cannot resume: this needs {} as it was before an earlier run changed it",
                name.display()
            )),
            VersionState::Ready(content) => Ok(content),
            VersionState::Failed { line, .. } => {
                Err(format!("not run, because line {line} did not make {}", name.display()))
            }
            VersionState::Pending { .. } => {
                Err(format!("{} is both read and written", name.display()))
            }
        };
        self.inputs.iter().map(content).collect()
    }

    /// Does a `mv` or an `rm`, which only relabel versions, and gives the reasons if it fails.
    pub fn relabel(&self) -> Result<(), Vec<String>> {
        if matches!(self.action, StepAction::Remove) {
            let missing =
                self.inputs.iter().filter(|input| input.version.standing(true).nature.is_none());
            let reasons: Vec<_> =
                missing.map(|input| format!("{}: no such file", input.name.display())).collect();
            return if reasons.is_empty() { Ok(()) } else { Err(reasons) };
        }
        let contents = self.contents().map_err(|reason| vec![reason])?;
        for (output, content) in self
            .outputs
            .iter()
            .zip(contents.into_iter().chain(std::iter::repeat(VersionContent::Absent)))
        {
            output.version.fill(content);
        }
        Ok(())
    }

    /// The index of the input that is the file which `output` replaces.
    pub fn edited(&self, output: &NamedVersion) -> Option<usize> {
        self.inputs.iter().position(|input| input.version.path == output.version.path)
    }
}
