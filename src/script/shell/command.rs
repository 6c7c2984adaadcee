//! Simple commands: assignments, and calls of functions, built-ins, operators and other programs.

use std::io::{ErrorKind, PipeWriter, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{self, ExitStatus, Stdio};

use anyhow::{Context, Result};

use super::pipeline::Stage;
use super::{Flow, Shell, Stop, builtins, refusal};
use crate::script::limits::{CALL_DEPTH, COMMANDS};
use crate::script::schedule::{Access, Call, Sight, Sink, Status};
use crate::script::syntax::{
    Assigned, Assignment, Command, Kind, Pipeline, Redirect, Simple, Word,
};
use crate::script::variables::Key;
use crate::script::{Parsed, arithmetic};

/// What bash returns for a program that it cannot find, and for one that it cannot start.
const NOT_FOUND: i32 = 127;
const NOT_STARTED: i32 = 126;

impl Shell<'_> {
    pub(super) fn simple(
        &mut self,
        simple: &Simple,
        redirects: &[Redirect],
        stage: Option<&mut Stage>,
    ) -> Flow<Status> {
        self.substitution = None;
        let words = self.command_line(&simple.words)?;
        if words.is_empty() {
            for assignment in &simple.assignments {
                self.assign(assignment)?;
            }
            let status = self.substitution.unwrap_or(Status::SUCCESS);
            return self.redirected(redirects, |_| Ok(status));
        }
        if self.state.options.xtrace {
            let text = format!("+ {}\n", quote(&words));
            self.schedule.print(self.line, &self.streams.error, text.as_bytes())?;
        }
        if words == ["exec"] {
            return redirects
                .iter()
                .try_for_each(|redirect| self.redirect(redirect))
                .map(|()| Status::SUCCESS);
        }
        self.redirected(redirects, |shell| {
            if simple.assignments.is_empty() {
                return shell.dispatch(&words, &simple.declarations, stage);
            }
            let values: Vec<_> = simple
                .assignments
                .iter()
                .map(|assignment| shell.prefix_value(assignment))
                .collect::<Flow<_>>()?;
            shell.state.variables.open_scope();
            let outcome = (|| {
                for (assignment, value) in simple.assignments.iter().zip(values) {
                    shell.state.variables.make_local(&assignment.name);
                    shell.state.variables.entry(&assignment.name).exported = true;
                    shell.state.variables.set(&assignment.name, value)?;
                }
                shell.dispatch(&words, &simple.declarations, stage)
            })();
            shell.state.variables.close_scope();
            outcome
        })
    }

    /// Expands a command's words. A glob given to an operator or to `rm` need not wait to learn
    /// whether its files come to be: the command depends on them anyway.
    fn command_line(&mut self, words: &[Word]) -> Flow<Vec<String>> {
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

    pub(super) fn is_lone_operator(&self, pipeline: &Pipeline) -> bool {
        let [Command { kind: Kind::Simple(simple), .. }] = &pipeline.stages[..] else {
            return false;
        };
        simple.words.first().and_then(Word::literal).is_some_and(|name| self.is_operator(&name))
    }

    fn dispatch(
        &mut self,
        words: &[String],
        declarations: &[Assignment],
        stage: Option<&mut Stage>,
    ) -> Flow<Status> {
        let words = match (self.state.functions.get(&words[0]), words) {
            (Some(body), _) => return self.call(&body.clone(), &words[1..]),
            (None, [command, name, ..]) if command == "command" && !name.starts_with('-') => {
                &words[1..]
            }
            _ => words,
        };
        if self.parser.knows(&words[0]) {
            return self.operator(words);
        }
        match builtins::run(self, words, declarations) {
            Some(outcome) => outcome,
            None => self.program(words, stage),
        }
    }

    fn call(&mut self, body: &Command, arguments: &[String]) -> Flow<Status> {
        self.count_iteration()?;
        if self.calls == CALL_DEPTH {
            return Err(
                refusal(format!("functions call each other more than {CALL_DEPTH} deep")).into()
            );
        }
        self.calls += 1;
        let arguments = std::mem::replace(&mut self.state.arguments, arguments.into());
        let loops = std::mem::take(&mut self.state.loops);
        self.state.variables.open_scope();
        let outcome = self.command(body);
        self.state.variables.close_scope();
        (self.state.arguments, self.state.loops) = (arguments, loops);
        self.calls -= 1;
        match outcome {
            Err(Stop::Return(status)) => Ok(status),
            other => other,
        }
    }

    fn count_command(&mut self) -> Result<()> {
        self.commands += 1;
        match self.commands > COMMANDS {
            true => Err(refusal(format!("the script runs more than {COMMANDS} commands"))),
            false => self.schedule.keep_pace(),
        }
    }

    fn operator(&mut self, words: &[String]) -> Flow<Status> {
        self.count_command()?;
        let mut input = None;
        let setting = self.state.variables.exported().find(|it| it.0 == self.parser.setting());
        let setting = setting.map(|(_, value)| value.to_owned());
        let parsed = self.parser.parse(words, setting.as_deref(), &mut || {
            let mut text = String::new();
            if !std::io::IsTerminal::is_terminal(&*self.streams.input) {
                (&*self.streams.input).read_to_string(&mut text)?;
            }
            Ok(input.insert(text).clone())
        });
        let command = match parsed {
            Ok(Parsed::Message { stderr, stdout }) => {
                self.schedule.print(self.line, &self.streams.error, stderr.as_bytes())?;
                self.schedule.print(self.line, &self.streams.output, stdout.as_bytes())?;
                return Ok(Status::SUCCESS);
            }
            Ok(Parsed::Text(text)) => {
                self.schedule.print(self.line, &self.streams.output, text.as_bytes())?;
                return Ok(Status::SUCCESS);
            }
            Ok(Parsed::Alone) => return self.program(words, None),
            Ok(Parsed::Operator(command)) => command,
            Err(error) => return self.reject(&words[0], error),
        };
        let call = Call {
            line: self.line,
            words: words.to_vec(),
            setting,
            input,
            directory: self.state.directory.to_path_buf(),
            command,
        };
        let status = match self.schedule.submit(call, &self.streams.output, &self.streams.error) {
            Ok(status) => status,
            Err(error) => return self.reject(&words[0], error),
        };
        // To hide a command's messages is to say that it may fail.
        if matches!(self.streams.error, Sink::Null)
            && (self.state.tested || !self.state.options.errexit)
        {
            self.schedule.examine(status)?;
        }
        Ok(status)
    }

    /// Fails an operator that cannot even be scheduled.
    fn reject(&mut self, name: &str, error: anyhow::Error) -> Flow<Status> {
        let status = self.recover(name, Err(error.into()))?;
        if !self.state.tested {
            self.schedule.note_rejection(self.line);
        }
        Ok(status)
    }

    /// Runs another program. It may touch any file, so everything before it finishes first.
    pub(super) fn program(&mut self, words: &[String], stage: Option<&mut Stage>) -> Flow<Status> {
        if self.strict {
            return Err(refusal(builtins::not_allowed(words)).into());
        }
        self.count_command()?;
        if !self.schedule.admit_program(self.line, words)? {
            return Ok(Status::SUCCESS);
        }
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
                return Ok(Status::Known(if missing { NOT_FOUND } else { NOT_STARTED }));
            }
        };
        if let Some((stage, reader)) = stage.zip(reader) {
            stage.running = Some((child, OwnedFd::from(reader).into()));
            return Ok(Status::SUCCESS);
        }
        Ok(status_of(child.wait())?)
    }

    fn start(
        &self,
        words: &[String],
        pipe: Option<(&Stage, PipeWriter)>,
    ) -> std::io::Result<process::Child> {
        let stdio = |sink: &Sink| match (sink, &pipe) {
            (Sink::Capture(capture), Some((stage, writer))) if *capture == stage.capture => {
                writer.try_clone().map(Stdio::from)
            }
            _ => sink.for_program(),
        };
        let name = &words[0];
        let program =
            if name.contains('/') { self.state.directory.join(name) } else { PathBuf::from(name) };
        let mut command = process::Command::new(program);
        command.arg0(name).args(&words[1..]).current_dir(&*self.state.directory);
        // What is not UTF-8 never became a variable, and passes through untouched.
        for (name, _) in std::env::vars_os().filter(|(_, value)| value.to_str().is_some()) {
            command.env_remove(name);
        }
        command.envs(self.state.variables.exported());
        command.stdin(self.streams.input.try_clone()?);
        command.stdout(stdio(&self.streams.output)?).stderr(stdio(&self.streams.error)?);
        command.spawn()
    }

    /// The place that `name` stands for, if the script may use it so.
    pub(super) fn path(&mut self, name: &str, access: Access) -> Result<PathBuf> {
        self.schedule.resolve(&self.state.directory, name.as_ref(), access)
    }

    /// The value in `name=value command`.
    fn prefix_value(&mut self, assignment: &Assignment) -> Flow<String> {
        match (&assignment.value, &assignment.index, assignment.append) {
            (Assigned::Scalar(word), None, false) => self.text(word),
            _ => Err(refusal("only name=value can stand before a command").into()),
        }
    }

    pub(super) fn assign(&mut self, assignment: &Assignment) -> Flow<()> {
        self.assign_after(assignment, |_| Ok(()))
    }

    /// Expands the value, calls `declare`, and assigns: `local x=$x` reads the outer `x`.
    pub(super) fn assign_after(
        &mut self,
        assignment: &Assignment,
        declare: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let name = &assignment.name;
        match &assignment.value {
            Assigned::Scalar(word) => {
                let text = self.text(word)?;
                declare(self)?;
                let key = match &assignment.index {
                    Some(index) => self.text(index).and_then(|index| Ok(self.key(name, index)?))?,
                    None => Key::Whole,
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
            Assigned::Array(elements) => {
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
        for (key, text) in entries {
            let key = match key {
                Some(key) => self.key(name, key)?,
                None if self.state.variables.is_associative(name) => {
                    return Err(refusal(format!("write each element of {name} as [key]=value")));
                }
                None => Key::Index(next),
            };
            if let Key::Index(index) = key {
                next = index.saturating_add(1);
            }
            self.state.variables.set_element(name, key, text)?;
        }
        Ok(())
    }

    /// What the expanded subscript `index` means for the array `name`.
    pub(super) fn key(&mut self, name: &str, index: String) -> Result<Key> {
        Ok(match self.state.variables.is_associative(name) {
            true => Key::Name(index),
            false => Key::Index(arithmetic::evaluate(&index, &mut self.state.variables)?),
        })
    }
}

pub(super) fn status_of(outcome: std::io::Result<ExitStatus>) -> Result<Status> {
    let status = outcome.context("cannot wait for a program")?;
    Ok(Status::Known(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))))
}

fn quote(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}
