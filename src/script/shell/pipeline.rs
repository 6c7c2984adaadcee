//! Pipelines, redirections and command substitution: where commands' text comes from and goes.
//!
//! The stages of a pipeline are interpreted one after another. Other programs are joined by real
//! pipes and run side by side; what an operator or a built-in prints is collected first.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};

use super::unfollowed::{UnfollowedOrigin, not_text};
use super::{Shell, ShellResult, Stop, Streams, unfollowed};
use crate::script::bash::spool;
use crate::script::limits::TEXT_BYTES;
use crate::script::schedule::{Access, CapturedText, StepStatus, TextSink};
use crate::script::syntax::{
    List, Pipeline, Redirect, ShellCommand, ShellCommandKind, Stream, Word, writing,
};

/// A stage before the last, or a job. If it turns out to be another program, that is left running.
#[derive(Default)]
pub(super) struct PipelineStage {
    pub capture: CapturedText,
    pub running: Option<(Child, File)>,
}

impl Shell<'_> {
    /// Runs a pipeline to which `set -e` applies.
    pub(super) fn last_pipeline(&mut self, pipeline: &Pipeline) -> ShellResult<StepStatus> {
        let status = self.pipeline(pipeline)?;
        let checked_within = matches!(
            &pipeline.stages[..],
            [ShellCommand {
                kind: ShellCommandKind::Group(_)
                    | ShellCommandKind::If(_)
                    | ShellCommandKind::For { .. }
                    | ShellCommandKind::CountedFor { .. }
                    | ShellCommandKind::While { .. }
                    | ShellCommandKind::Case { .. },
                ..
            }]
        );
        if pipeline.negated || checked_within { Ok(status) } else { self.exit_if_failed(status) }
    }

    pub(super) fn pipeline(&mut self, pipeline: &Pipeline) -> ShellResult<StepStatus> {
        let started =
            pipeline.timed.then(|| self.schedule.drain().map(|()| Instant::now())).transpose()?;
        let run = |shell: &mut Self| match &pipeline.stages[..] {
            [command] => shell.command(command),
            stages => shell.stages(stages),
        };
        let mut outcome = if pipeline.negated { self.tested(run) } else { run(self) };
        if pipeline.negated || pipeline.timed {
            let modifiers = writing::modifiers(pipeline);
            outcome =
                self.surround(outcome, |_, rest| Ok(format!("{modifiers}{{ {}}}", rest.text)));
        }
        let status =
            if pipeline.negated { StepStatus::from(!self.succeeded(outcome?)?) } else { outcome? };
        if let Some(started) = started {
            self.schedule.drain()?;
            let seconds = started.elapsed().as_secs_f64();
            let text = format!("\nreal\t{}m{:.3}s\n", (seconds / 60.0).floor(), seconds % 60.0);
            self.schedule.print(self.line, &self.streams.error, text.as_bytes())?;
        }
        Ok(status)
    }

    fn stages(&mut self, stages: &[ShellCommand]) -> ShellResult<StepStatus> {
        let outer = self.streams.clone();
        let mut children = Vec::new();
        let mut statuses = Vec::new();
        let outcome = stages.iter().enumerate().try_for_each(|(index, command)| {
            if index + 1 == stages.len() {
                self.streams.output = outer.output.clone();
                statuses.push(self.subshell(false, |shell| shell.command(command))?);
                return ShellResult::Ok(());
            }
            let mut stage = PipelineStage::default();
            self.streams.output = TextSink::Capture(stage.capture.clone());
            statuses.push(self.subshell(false, |shell| shell.staged(command, Some(&mut stage)))?);
            self.streams.input = Rc::new(match stage.running {
                Some((child, pipe)) => {
                    children.push((index, child));
                    pipe
                }
                None => spool(|file| self.schedule.collect(self.line, &stage.capture, file))?,
            });
            Ok(())
        });
        // Closes the last pipe, so that a program that is still writing to it ends.
        self.streams = outer;
        for (index, mut child) in children {
            statuses[index] = super::status_of(child.wait())?;
        }
        outcome?;
        if self.state.options.pipefail {
            for &status in statuses.iter().rev() {
                if self.passes_on_failure(status)? {
                    return Ok(status);
                }
            }
        }
        Ok(statuses.pop().unwrap_or(StepStatus::SUCCESS))
    }

    pub(super) fn command(&mut self, command: &ShellCommand) -> ShellResult<StepStatus> {
        self.staged(command, None)
    }

    pub(super) fn staged(
        &mut self,
        command: &ShellCommand,
        stage: Option<&mut PipelineStage>,
    ) -> ShellResult<StepStatus> {
        self.set_line(command.line);
        self.effects += 1;
        self.or_hand_over(
            || writing::command(command),
            |shell| match (&command.fault, &command.kind) {
                (Some(fault), _) => Err(unfollowed(fault).into()),
                (None, ShellCommandKind::Simple(simple)) => {
                    shell.simple(simple, &command.redirects, stage)
                }
                _ => shell.redirected(&command.redirects, |shell| shell.compound(command)),
            },
        )
    }

    /// Runs `body` with the redirections in force, unless one of them fails.
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        body: impl FnOnce(&mut Self) -> ShellResult<StepStatus>,
    ) -> ShellResult<StepStatus> {
        if redirects.is_empty() {
            return body(self);
        }
        let outer = self.streams.clone();
        let outcome = match redirects.iter().try_for_each(|redirect| self.redirect(redirect)) {
            Ok(()) => body(self),
            Err(Stop::Error(error)) => {
                self.complain(format_args!("{error:#}"));
                self.exit_if_failed(StepStatus::FAILURE)
            }
            Err(stop) => Err(stop),
        };
        let outcome = self.surround(outcome, |shell, rest| shell.resumed_redirection(&outer, rest));
        self.streams = outer;
        outcome
    }

    pub(super) fn redirect(&mut self, redirect: &Redirect) -> ShellResult<()> {
        self.effects += 1;
        match redirect {
            Redirect::Line(word) | Redirect::Document { body: word, .. } => {
                let text = self.text(word)?
                    + if matches!(redirect, Redirect::Line(_)) { "\n" } else { "" };
                self.streams.input = Rc::new(spool(|file| Ok(file.write_all(text.as_bytes())?))?);
            }
            Redirect::Read(word) => {
                let name = self.file_name(word)?;
                self.streams.input = self.open_input(&name)?;
            }
            Redirect::Write { stream, target, append } => {
                let name = self.file_name(target)?;
                let sink = match name.as_str() {
                    "/dev/null" => TextSink::Null,
                    "/dev/stdout" => self.streams.output.clone(),
                    "/dev/stderr" => self.streams.error.clone(),
                    _ => self
                        .path(&name, Access::Write)
                        .and_then(|path| self.schedule.open_output(self.line, path, *append))
                        .context(name)?,
                };
                *self.streams.sink(*stream) = sink;
            }
            Redirect::Duplicate { stream, onto } => {
                *self.streams.sink(*stream) = self.streams.sink(*onto).clone()
            }
        }
        Ok(())
    }

    /// Opens a file as the commands so far leave it.
    pub(super) fn open_input(&mut self, name: &str) -> Result<Rc<File>> {
        let file = match name {
            "/dev/stdin" => return Ok(self.streams.input.clone()),
            "/dev/null" => spool(|_| Ok(())),
            _ => self
                .path(name, Access::Read)
                .and_then(|path| self.schedule.open_input(self.line, &path)),
        };
        Ok(Rc::new(file.with_context(|| name.to_owned())?))
    }

    fn file_name(&mut self, word: &Word) -> ShellResult<String> {
        let [name] = <[String; 1]>::try_from(self.fields(std::slice::from_ref(word))?)
            .map_err(|names| anyhow!("a redirection names {} files", names.len()))?;
        Ok(name)
    }

    /// `$(commands)`.
    pub(super) fn substitute(&mut self, commands: &List, written: &str) -> ShellResult<String> {
        let before = self.effects();
        let capture = CapturedText::default();
        let outer = (
            self.line,
            self.own_line,
            std::mem::replace(&mut self.streams.output, TextSink::Capture(capture.clone())),
        );
        let status = self.subshell(false, |shell| {
            shell.state.options.errexit = false;
            match only_input(commands) {
                Some(redirects) => shell.redirected(redirects, Self::print_input),
                None => shell.list(commands),
            }
        });
        (self.line, self.own_line, self.streams.output) = outer;
        let status = *self.substitution.insert(status?);
        let mut bytes = Bounded(Vec::new());
        self.schedule.collect(self.line, &capture, &mut bytes)?;
        bytes.0.retain(|&byte| byte != 0);
        let mut text = match String::from_utf8(bytes.0) {
            Ok(text) => text,
            Err(error) => {
                let (written, status) = (written.to_owned(), self.schedule.examine(status)?);
                let origin = UnfollowedOrigin::Substitution { written, status, before };
                return Err(not_text("a command's output", error.into_bytes(), origin).into());
            }
        };
        text.truncate(text.trim_end_matches('\n').len());
        Ok(text)
    }

    fn print_input(&mut self) -> ShellResult<StepStatus> {
        let mut bytes = Vec::new();
        (&*self.streams.input)
            .take(TEXT_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .context("cannot read")?;
        self.schedule.print(self.line, &self.streams.output, &bytes)?;
        Ok(StepStatus::SUCCESS)
    }
}

impl Streams {
    fn sink(&mut self, stream: Stream) -> &mut TextSink {
        match stream {
            Stream::Output => &mut self.output,
            Stream::Error => &mut self.error,
        }
    }
}

/// The redirection of `$(< file)`.
fn only_input(commands: &List) -> Option<&[Redirect]> {
    let [chain] = &commands[..] else { return None };
    let [ShellCommand { kind: ShellCommandKind::Simple(simple), redirects, .. }] =
        &chain.first.stages[..]
    else {
        return None;
    };
    (chain.rest.is_empty()
        && simple.words.is_empty()
        && matches!(redirects[..], [Redirect::Read(_)]))
    .then_some(redirects)
}

/// Takes no more than a variable may hold.
struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() + bytes.len() > TEXT_BYTES {
            let message = format!("a command substitution is longer than {} MiB", TEXT_BYTES >> 20);
            return Err(std::io::Error::other(message));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
