//! Simple commands: assignments, and calls of functions, built-ins, operators and other programs.

use std::io::{ErrorKind, PipeWriter};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Stdio};

use anyhow::{Context, Result};

use super::pipeline::PipelineStage;
use super::{Shell, ShellResult, builtins, refusal, status_of, unfollowed};
use crate::script::limits::COMMANDS;
use crate::script::schedule::{Access, Sight, StepStatus, TextSink};
use crate::script::syntax::writing::shown_words;
use crate::script::syntax::{
    AssignedValue, Assignment, Redirect, ShellCommand, ShellCommandKind, Simple, Word, writing,
};
use crate::script::variables::VariablePart;
use crate::script::{arithmetic, bash};

/// What bash returns for a program that it cannot find, and for one that it cannot start.
const NOT_FOUND: i32 = 127;
const NOT_STARTED: i32 = 126;

impl Shell<'_> {
    pub(super) fn simple(
        &mut self,
        simple: &Simple,
        redirects: &[Redirect],
        stage: Option<&mut PipelineStage>,
    ) -> ShellResult<StepStatus> {
        self.substitution = None;
        let words = self.command_line(&simple.words)?;
        if words.is_empty() {
            for assignment in &simple.assignments {
                self.assign(assignment)?;
            }
            let status = self.substitution.unwrap_or(StepStatus::SUCCESS);
            return self.redirected(redirects, |_| Ok(status));
        }
        self.schedule.begin_command();
        if self.state.options.xtrace {
            let text = format!("+ {}\n", shown_words(&words));
            self.schedule.print(self.line, &self.streams.error, text.as_bytes())?;
        }
        if words == ["exec"] {
            return redirects
                .iter()
                .try_for_each(|redirect| self.redirect(redirect))
                .map(|()| StepStatus::SUCCESS);
        }
        self.redirected(redirects, |shell| {
            if simple.assignments.is_empty() {
                return shell.dispatch(&words, &simple.declarations, stage);
            }
            let values: Vec<_> = simple
                .assignments
                .iter()
                .map(|assignment| shell.prefix_value(assignment))
                .collect::<ShellResult<_>>()?;
            shell.state.variables.open_scope();
            let outcome = (|| {
                for (assignment, value) in simple.assignments.iter().zip(values) {
                    shell.state.variables.make_local(&assignment.name);
                    shell.state.variables.entry(&assignment.name).exported = true;
                    shell.state.variables.set(&assignment.name, value)?;
                }
                shell.dispatch(&words, &simple.declarations, stage)
            })();
            let outcome =
                shell.surround(outcome, |shell, rest| Ok(shell.resumed_assignments(rest)));
            shell.state.variables.close_scope();
            outcome
        })
    }

    /// Expands a command's words. A glob given to an operator or to `rm` need not wait to learn
    /// whether its files come to be: the command depends on them anyway.
    fn command_line(&mut self, words: &[Word]) -> ShellResult<Vec<String>> {
        let (name, arguments) = words.split_at(words.len().min(1));
        let mut line = self.fields(name)?;
        let scheduled = line.first().is_some_and(|name| {
            self.is_operator(name)
                || (matches!(name.as_str(), "rm" | "mv" | "cp")
                    && !self.state.functions.contains_key(name))
        });
        self.append_fields(
            arguments,
            if scheduled { Sight::Expected } else { Sight::Certain },
            &mut line,
        )?;
        Ok(line)
    }

    fn is_operator(&self, name: &str) -> bool {
        self.parser.knows(name) && !self.state.functions.contains_key(name)
    }

    pub(super) fn is_operator_call(&self, command: &ShellCommand) -> bool {
        let ShellCommandKind::Simple(simple) = &command.kind else { return false };
        simple.words.first().and_then(Word::literal).is_some_and(|name| self.is_operator(&name))
    }

    fn dispatch(
        &mut self,
        words: &[String],
        declarations: &[Assignment],
        stage: Option<&mut PipelineStage>,
    ) -> ShellResult<StepStatus> {
        // The words are expanded, and the declarations are not.
        let text = || match declarations {
            [] => writing::quoted_words(words),
            _ => {
                let declarations: Vec<_> = declarations.iter().map(writing::assignment).collect();
                format!(
                    "{} {} {}",
                    words[0],
                    writing::quoted_words(&words[1..]),
                    declarations.join(" ")
                )
            }
        };
        self.or_hand_over(text, |shell| {
            if let Some(function) = shell.state.functions.get(&words[0]) {
                return shell.call(function.clone(), words);
            }
            let words = builtins::without_prefix(words);
            if shell.parser.knows(&words[0]) {
                return shell.operator(words);
            }
            builtins::run(shell, words, declarations).unwrap_or_else(|| shell.program(words, stage))
        })
    }

    pub(super) fn count_command(&mut self) -> Result<()> {
        self.commands += 1;
        match self.commands > COMMANDS {
            true => Err(refusal(format!("the script runs more than {COMMANDS} commands"))),
            false => self.schedule.keep_pace(),
        }
    }

    /// Runs another program. It may touch any file, so everything before it finishes first.
    pub(super) fn program(
        &mut self,
        words: &[String],
        stage: Option<&mut PipelineStage>,
    ) -> ShellResult<StepStatus> {
        if self.request.strict {
            return Err(refusal(builtins::not_allowed(words)).into());
        }
        self.count_command()?;
        if !self.schedule.admit_program(self.line, words)? {
            return Ok(StepStatus::SUCCESS);
        }
        self.reap_jobs()?;
        let pipe =
            stage.as_ref().map(|_| std::io::pipe()).transpose().context("cannot make a pipe")?;
        let (reader, writer) = pipe.unzip();
        let mut child = match self.start(words, stage.as_deref().zip(writer)) {
            Ok(child) => child,
            Err(error) => {
                let missing = error.kind() == ErrorKind::NotFound;
                let cause =
                    if missing { "command not found".to_owned() } else { error.to_string() };
                self.complain(format_args!("{}: {cause}", words[0]));
                return Ok(StepStatus::Known(if missing { NOT_FOUND } else { NOT_STARTED }));
            }
        };
        if let Some((stage, reader)) = stage.zip(reader) {
            stage.running = Some((child, OwnedFd::from(reader).into()));
            return Ok(StepStatus::SUCCESS);
        }
        Ok(status_of(child.wait())?)
    }

    fn start(
        &self,
        words: &[String],
        pipe: Option<(&PipelineStage, PipeWriter)>,
    ) -> std::io::Result<process::Child> {
        let name = &words[0];
        let program = if self.parser.knows(name) {
            bash::installed(name).map_err(std::io::Error::other)?
        } else if name.contains('/') {
            self.state.directory.join(name)
        } else {
            PathBuf::from(name)
        };
        let spawn = |command: &mut process::Command| {
            self.prepare(command.args(&words[1..]), pipe.as_ref())?;
            command.spawn()
        };
        match spawn(process::Command::new(program).arg0(name)) {
            // A script without a `#!` line.
            Err(error) if error.raw_os_error() == Some(libc::ENOEXEC) => {
                spawn(bash::program().args(["--", name]))
            }
            started => started,
        }
    }

    /// Gives a program the shell's directory, environment, limits and streams.
    pub(super) fn prepare(
        &self,
        command: &mut process::Command,
        pipe: Option<&(&PipelineStage, PipeWriter)>,
    ) -> std::io::Result<()> {
        let stdio = |sink: &TextSink| match (sink, pipe) {
            (TextSink::Capture(capture), Some((stage, writer))) if *capture == stage.capture => {
                writer.try_clone().map(Stdio::from)
            }
            _ => sink.for_program().map(Stdio::from),
        };
        command.current_dir(&*self.state.directory);
        self.state.process.impose(command);
        // What is not UTF-8 never became a variable, and passes through untouched.
        for (name, _) in std::env::vars_os().filter(|(_, value)| value.to_str().is_some()) {
            command.env_remove(name);
        }
        command.envs(self.state.variables.exported());
        command.stdin(self.streams.input.try_clone()?);
        command.stdout(stdio(&self.streams.output)?).stderr(stdio(&self.streams.error)?);
        Ok(())
    }

    /// The place that `name` stands for, if the script may use it so.
    pub(super) fn path(&mut self, name: &str, access: Access) -> Result<PathBuf> {
        self.schedule.resolve(&self.state.directory, name.as_ref(), access)
    }

    /// The value in `name=value command`.
    fn prefix_value(&mut self, assignment: &Assignment) -> ShellResult<String> {
        match (&assignment.value, &assignment.index, assignment.append) {
            (AssignedValue::Scalar(word), None, false) => self.text(word),
            _ => Err(unfollowed("only name=value can stand before a command").into()),
        }
    }

    pub(super) fn assign(&mut self, assignment: &Assignment) -> ShellResult<()> {
        self.assign_after(assignment, |_| Ok(()))
    }

    /// Expands the value, calls `declare`, and assigns: `local x=$x` reads the outer `x`.
    pub(super) fn assign_after(
        &mut self,
        assignment: &Assignment,
        declare: impl FnOnce(&mut Self) -> ShellResult<()>,
    ) -> ShellResult<()> {
        let name = &assignment.name;
        match &assignment.value {
            AssignedValue::Scalar(word) => {
                let text = self.text(word)?;
                declare(self)?;
                let key = match &assignment.index {
                    Some(index) => self.text(index).and_then(|index| Ok(self.key(name, index)?))?,
                    None => VariablePart::Whole,
                };
                let variables = &mut self.state.variables;
                let old = if assignment.append {
                    variables.element(name, &key).unwrap_or_default().into_owned()
                } else {
                    String::new()
                };
                let text = if variables.find(name).is_some_and(|variable| variable.integer) {
                    arithmetic::evaluate(&old, variables)?
                        .wrapping_add(arithmetic::evaluate(&text, variables)?)
                        .to_string()
                } else {
                    old + &text
                };
                Ok(variables.set_element(name, key, text)?)
            }
            AssignedValue::Array(elements) => {
                let mut entries = Vec::new();
                for (key, word) in elements {
                    match key {
                        Some(key) => entries.push((Some(self.text(key)?), self.text(word)?)),
                        None => entries.extend(
                            self.fields(std::slice::from_ref(word))?
                                .into_iter()
                                .map(|text| (None, text)),
                        ),
                    }
                }
                declare(self)?;
                Ok(self.fill(name, entries, assignment.append)?)
            }
        }
    }

    fn fill(
        &mut self,
        name: &str,
        entries: Vec<(Option<String>, String)>,
        append: bool,
    ) -> Result<()> {
        if !append {
            self.state.variables.clear(name)?;
        }
        let mut next = self.state.variables.end(name);
        let mut entries = entries.into_iter();
        while let Some((key, mut text)) = entries.next() {
            let key = match key {
                Some(key) => self.key(name, key)?,
                // Keys and values by turns.
                None if self.state.variables.is_associative(name) => VariablePart::Name(
                    std::mem::replace(&mut text, entries.next().unwrap_or_default().1),
                ),
                None => VariablePart::Index(next),
            };
            if let VariablePart::Index(index) = key {
                next = index.saturating_add(1);
            }
            self.state.variables.set_element(name, key, text)?;
        }
        Ok(())
    }

    /// What the expanded subscript `index` means for the array `name`.
    pub(super) fn key(&mut self, name: &str, index: String) -> Result<VariablePart> {
        Ok(match self.state.variables.is_associative(name) {
            true => VariablePart::Name(index),
            false => VariablePart::Index(arithmetic::evaluate(&index, &mut self.state.variables)?),
        })
    }
}
