//! Interprets a script ahead of its commands.
//!
//! Operators, output and changes to files go to the [`Schedule`] and return at once, with a status
//! that may not be known yet. The interpreter waits only when the script looks at a result.

mod builtins;
mod collation;
mod command;
mod condition;
mod control;
mod expand;
mod functions;
mod glob;
mod handover;
mod jobs;
mod operator;
mod options;
mod parameter;
mod pattern;
mod pipeline;
mod unfollowed;

use std::collections::{HashMap, VecDeque};
use std::fmt::{self, Display};
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
pub use builtins::check_calls;
use functions::{CallFrame, ShellFunction};
use handover::Rest;
use jobs::BackgroundJob;
use options::ShellOptions;
use pattern::Patterns;
use unfollowed::{Unfollowed, unfollowed};

use super::bash::Bash;
use super::schedule::{Halted, ProcessSettings, Schedule, StepId, StepStatus, TextSink};
use super::syntax::List;
use super::variables::Variables;
use super::{OperatorParser, ScriptRequest};

/// The status of a script that was refused, as of a syntax error in bash.
pub const REFUSED: i32 = 2;

pub(super) fn status_of(outcome: std::io::Result<ExitStatus>) -> Result<StepStatus> {
    let status = outcome.context("cannot wait for a program")?;
    Ok(StepStatus::Known(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))))
}

pub struct Shell<'a> {
    schedule: &'a mut Schedule,
    parser: &'a dyn OperatorParser,
    request: &'a ScriptRequest,
    /// The names of the script, which is `$0`, and of whatever else has held commands.
    sources: Vec<String>,
    frames: Vec<CallFrame>,
    state: ShellState,
    streams: Streams,
    /// The standard input of `ncrun` itself.
    own_input: Rc<File>,
    /// The line of the script, and that of the file whose commands are running.
    line: usize,
    own_line: usize,
    /// The status of the last command substitution in the current command.
    substitution: Option<StepStatus>,
    jobs: Vec<BackgroundJob>,
    /// While a trap is set, the state at each unfinished step whose failure ends the script.
    checkpoints: VecDeque<(StepId, ShellState)>,
    patterns: Patterns,
    iterations: u64,
    commands: u64,
    /// The functions that are running; and those with the `eval`s and the sourced files.
    calls: usize,
    depth: usize,
    /// Grows with each command and redirection that is begun.
    effects: u64,
    /// Whether the user has been told that bash runs something.
    announced: bool,
}

/// What a subshell gets a copy of.
#[derive(Clone)]
struct ShellState {
    variables: Variables,
    functions: Rc<HashMap<String, ShellFunction>>,
    arguments: Rc<[String]>,
    /// Without symbolic links; `$PWD` is the name by which the script reached it.
    directory: Rc<PathBuf>,
    /// The stack of `pushd`, from the top.
    earlier_directories: Rc<[String]>,
    process: Arc<ProcessSettings>,
    /// Earlier jobs belong to outer shells.
    first_job: usize,
    options: ShellOptions,
    trap: Option<Rc<List>>,
    status: StepStatus,
    /// Whether the script is examining the current command's status, which suspends `set -e`.
    tested: bool,
    /// Whether this shell's failure would end the whole script.
    vital: bool,
    /// Whether this is a subshell.
    nested: bool,
    loops: usize,
}

/// How a script ends.
pub enum ScriptEnd {
    Status(i32),
    /// What is left of it needs bash.
    Bash(Box<Bash>),
}

#[derive(Clone)]
struct Streams {
    input: Rc<File>,
    output: TextSink,
    error: TextSink,
}

/// Why commands stop being run in sequence.
enum Stop {
    Break(usize),
    Continue(usize),
    Return(StepStatus),
    /// Ends the current shell or subshell.
    Exit(StepStatus),
    /// Ends the current shell or subshell with a message.
    Error(anyhow::Error),
    /// Leaves the current shell or subshell to bash.
    HandOver(Box<Rest>),
    /// Ends the whole script: a [`ScriptRefusal`], something [`Unfollowed`], or the schedule has [`Halted`].
    Abort(anyhow::Error),
}

type ShellResult<T> = Result<T, Stop>;

/// Something that `ncrun` will not do, and that the script may not carry on after.
#[derive(Debug)]
struct ScriptRefusal(String);

impl Display for ScriptRefusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for ScriptRefusal {}

fn refusal(message: impl Into<String>) -> anyhow::Error {
    ScriptRefusal(message.into()).into()
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        if error.is::<Halted>() || error.is::<ScriptRefusal>() || error.is::<Unfollowed>() {
            Stop::Abort(error)
        } else {
            Stop::Error(error)
        }
    }
}

impl<'a> Shell<'a> {
    pub fn new(
        schedule: &'a mut Schedule,
        parser: &'a dyn OperatorParser,
        request: &'a ScriptRequest,
    ) -> Result<Self> {
        let directory = std::env::current_dir()?;
        let mut variables = Variables::from_environment();
        let known = variables.get("PWD").and_then(|name| std::fs::canonicalize(&*name).ok());
        if known.as_ref() != Some(&directory) {
            variables.set("PWD", directory.to_string_lossy().into_owned())?;
        }
        variables.set("IFS", " \t\n".to_owned())?;
        variables.set("OPTIND", "1".to_owned())?;
        variables.set("OPTERR", "1".to_owned())?;
        // The version of the language, by which files that are sourced choose their dialect.
        variables.set("BASH_VERSION", "5.2.0(1)-release".to_owned())?;
        variables.set_array("BASH_VERSINFO", ["5", "2", "0", "1", "release"].map(String::from))?;
        if variables.get("HOSTNAME").is_none() {
            variables.set(
                "HOSTNAME",
                rustix::system::uname().nodename().to_string_lossy().into_owned(),
            )?;
        }
        variables.set("UID", rustix::process::getuid().as_raw().to_string())?;
        let state = ShellState {
            variables,
            functions: Rc::default(),
            arguments: request.arguments.clone().into(),
            directory: Rc::new(directory),
            earlier_directories: Rc::default(),
            process: Arc::new(ProcessSettings::unchanged()),
            first_job: 0,
            options: ShellOptions {
                errexit: request.errexit,
                xtrace: request.xtrace,
                ..ShellOptions::default()
            },
            trap: None,
            status: StepStatus::SUCCESS,
            tested: false,
            vital: true,
            nested: false,
            loops: 0,
        };
        let input: Rc<File> = Rc::new(std::io::stdin().as_fd().try_clone_to_owned()?.into());
        let mut shell = Self {
            schedule,
            parser,
            request,
            sources: vec![request.script.to_string_lossy().into_owned()],
            frames: Vec::new(),
            state,
            own_input: input.clone(),
            streams: Streams { input, output: TextSink::Output, error: TextSink::Error },
            line: 0,
            own_line: 0,
            substitution: None,
            jobs: Vec::new(),
            checkpoints: VecDeque::new(),
            patterns: Patterns::default(),
            iterations: 0,
            commands: 0,
            calls: 0,
            depth: 0,
            effects: 0,
            announced: false,
        };
        if !request.strict {
            shell.import_functions();
        }
        Ok(shell)
    }

    /// Runs the script and its trap, and waits for all their commands.
    pub fn run(&mut self, body: &List) -> Result<ScriptEnd> {
        let outcome = self.list(body);
        let end = self.end(outcome)?;
        let ScriptEnd::Status(status) = end else { return Ok(end) };
        match self.run_trap(StepStatus::Known(status)) {
            Some(outcome) => self.end(outcome),
            None => Ok(end),
        }
    }

    /// Runs the trap, if there is one, of a shell that is ending with `status`.
    fn run_trap(&mut self, status: StepStatus) -> Option<ShellResult<StepStatus>> {
        let trap = self.state.trap.take()?;
        self.state.status = status;
        let outcome = self.list(&trap).map(|_| status);
        Some(self.surround(outcome, |shell, rest| {
            Ok(format!("{}exit {}", rest.text, shell.schedule.examine(status)?))
        }))
    }

    fn end(&mut self, outcome: ShellResult<StepStatus>) -> Result<ScriptEnd> {
        match outcome {
            Err(Stop::HandOver(rest)) => Ok(ScriptEnd::Bash(Box::new(self.bash(*rest)?))),
            outcome => {
                let status = self.conclude(outcome);
                // A subshell that was cut short has not put back its mask and limits.
                self.schedule.adopt(&self.state.process)?;
                Ok(ScriptEnd::Status(status))
            }
        }
    }

    fn conclude(&mut self, outcome: ShellResult<StepStatus>) -> i32 {
        let status = match self.shell_status(outcome) {
            Ok(status) => status,
            Err(error) if error.is::<Halted>() => StepStatus::FAILURE,
            Err(error) => {
                self.streams.error = TextSink::Error;
                self.complain(format_args!("{error:#}"));
                StepStatus::Known(REFUSED)
            }
        };
        let ending = self.schedule.finish(status, self.line);
        // The interpreter ran on past the failure, so its state goes back to that moment.
        let mut checkpoints = std::mem::take(&mut self.checkpoints).into_iter();
        if let Some(step) = ending.failed_step {
            self.state.trap = None;
            if let Some((_, state)) = checkpoints.find(|(at, _)| *at == step) {
                self.state = state;
            }
        }
        ending.status
    }

    /// The status with which a shell or subshell ends.
    fn shell_status(&mut self, outcome: ShellResult<StepStatus>) -> Result<StepStatus> {
        match outcome {
            Ok(status) | Err(Stop::Exit(status) | Stop::Return(status)) => Ok(status),
            Err(Stop::Break(_) | Stop::Continue(_)) => Ok(StepStatus::SUCCESS),
            Err(Stop::Error(error)) => {
                self.complain(format_args!("{error:#}"));
                Ok(StepStatus::FAILURE)
            }
            Err(Stop::HandOver(rest)) => {
                let bash = self.bash(*rest);
                // Bash runs the trap.
                self.state.trap = None;
                status_of(bash?.spawn()?.wait())
            }
            Err(Stop::Abort(error)) => Err(error),
        }
    }

    /// Runs `body` on a copy of the state. `vital` says that its failure ends this shell.
    fn subshell(
        &mut self,
        vital: bool,
        body: impl FnOnce(&mut Self) -> ShellResult<StepStatus>,
    ) -> ShellResult<StepStatus> {
        let outer = (self.state.clone(), self.streams.clone());
        // A checkpoint would hold the subshell's state, not the one that the trap must see.
        self.state.vital &= vital && self.state.trap.is_none();
        self.state.trap = None;
        self.state.nested = true;
        self.state.loops = 0;
        self.state.first_job = self.jobs.len();
        let outcome = body(self);
        let mut status = self.shell_status(outcome);
        if let Some(outcome) = status.as_ref().ok().and_then(|&ending| self.run_trap(ending)) {
            status = self.shell_status(outcome);
        }
        self.jobs.truncate(self.state.first_job);
        (self.state, self.streams) = outer;
        let status = status?;
        self.schedule.adopt(&self.state.process)?;
        Ok(status)
    }

    fn set_line(&mut self, line: usize) {
        self.own_line = line;
        if self.source() == 0 {
            self.line = line;
        }
    }

    /// The file and the line of the current command, if that is not in the script itself.
    fn inner_place(&self) -> String {
        match self.source() {
            0 => String::new(),
            source => format!("{}: line {}: ", self.sources[source], self.own_line),
        }
    }

    /// The start of a message about the current command.
    fn place(&self) -> String {
        format!("{}: line {}: {}", self.sources[0], self.line, self.inner_place())
    }

    /// Writes a message about the current line to standard error.
    fn complain(&mut self, message: impl Display) {
        let is_expected = self.state.tested || matches!(self.streams.error, TextSink::Null);
        let complaint = format!("{}{message}", self.inner_place());
        self.schedule.note_complaint(self.line, &complaint, is_expected);
        self.warn(message);
    }

    /// The same for what is no failure.
    fn warn(&mut self, message: impl Display) {
        let text = format!("{}{message}\n", self.place());
        // A message that cannot be kept has nowhere else to go.
        let _ = self.schedule.print(self.line, &self.streams.error, text.as_bytes());
    }

    /// Reports an error that fails only the current command.
    fn recover(&mut self, name: &str, outcome: ShellResult<StepStatus>) -> ShellResult<StepStatus> {
        match outcome {
            Err(Stop::Error(error)) => {
                self.complain(format_args!("{name}: {error:#}"));
                Ok(StepStatus::FAILURE)
            }
            other => other,
        }
    }
}
