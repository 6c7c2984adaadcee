//! Functions: those of the script and of the environment, and calls of them.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::{Shell, ShellResult, Stop, refusal, unfollowed};
use crate::script::bash;
use crate::script::limits::CALL_DEPTH;
use crate::script::schedule::StepStatus;
use crate::script::syntax::{self, ShellCommand, ShellCommandKind, writing};
use crate::script::variables::VariablePart;

#[derive(Clone)]
pub(super) enum ShellFunction {
    /// With the index of the file that defined it.
    Followed(Rc<ShellCommand>, usize),
    /// One of the environment's that only bash can run, and why.
    Unfollowed(String),
}

/// A function or a sourced file that is running.
pub(super) struct CallFrame {
    name: String,
    source: usize,
}

/// The environment variable in which bash passes a function on.
fn variable(function: &str) -> String {
    format!("BASH_FUNC_{function}%%")
}

impl Shell<'_> {
    /// Defines the exported functions, of which `module` is one on most clusters.
    pub(super) fn import_functions(&mut self) {
        let exported = self.state.variables.exported().filter_map(|(name, text)| {
            // Red Hat's bash 4 ends the name with brackets.
            let name = name.strip_prefix("BASH_FUNC_")?.trim_end_matches(['%', '(', ')']);
            Some((name.to_owned(), text.to_owned()))
        });
        let modules = bash::module_functions().into_iter();
        let all: Vec<_> = (modules
            .map(|(name, body)| (name.to_owned(), format!("() {{ {body}; }}"))))
        .chain(exported)
        .collect();
        // Red Hat's `which` only tells the program of aliases and functions.
        for (name, text) in all.into_iter().filter(|(name, _)| name != "which") {
            let function = match syntax::parse_later(&format!("f{text}"), 1, self.sources.len()) {
                Ok(list) => match list.first().and_then(|chain| chain.first.stages.first()) {
                    Some(ShellCommand {
                        kind: ShellCommandKind::Function { body, .. }, ..
                    }) => ShellFunction::Followed(body.clone(), self.sources.len()),
                    _ => continue,
                },
                Err((_, cause)) => ShellFunction::Unfollowed(format!("{name}: {cause}")),
            };
            self.sources.push(name.clone());
            Rc::make_mut(&mut self.state.functions).insert(name, function);
        }
    }

    pub(super) fn define(&mut self, name: &str, body: &Rc<ShellCommand>) -> Result<()> {
        let function = ShellFunction::Followed(body.clone(), self.source());
        Rc::make_mut(&mut self.state.functions).insert(name.to_owned(), function);
        match self.state.variables.find(&variable(name)) {
            Some(_) => self.export_function(name),
            None => Ok(()),
        }
    }

    pub(super) fn export_function(&mut self, name: &str) -> Result<()> {
        let function = self.state.functions.get(name);
        if let ShellFunction::Followed(body, _) =
            function.with_context(|| format!("{name} is not a function"))?
        {
            self.state.variables.set(&variable(name), writing::function("", body))?;
            self.state.variables.entry(&variable(name)).exported = true;
        }
        Ok(())
    }

    pub(super) fn undefine(&mut self, name: &str) -> Result<()> {
        Rc::make_mut(&mut self.state.functions).remove(name);
        self.state.variables.unset(&variable(name), &VariablePart::Whole)
    }

    pub(super) fn call(
        &mut self,
        function: ShellFunction,
        words: &[String],
    ) -> ShellResult<StepStatus> {
        let (body, source) = match function {
            ShellFunction::Followed(body, source) => (body, source),
            ShellFunction::Unfollowed(cause) => return Err(unfollowed(cause).into()),
        };
        self.calls += 1;
        let arguments = std::mem::replace(&mut self.state.arguments, words[1..].into());
        let loops = std::mem::take(&mut self.state.loops);
        self.state.variables.open_scope();
        let outcome = self.enter(&words[0], source, |shell| shell.command(&body));
        let outcome =
            self.surround(outcome, |shell, rest| Ok(shell.resumed_call(&words[0], &rest.text)));
        self.state.variables.close_scope();
        (self.state.arguments, self.state.loops) = (arguments, loops);
        self.calls -= 1;
        outcome
    }

    /// Runs the commands of a function or a file, up to a `return`.
    pub(super) fn enter(
        &mut self,
        name: &str,
        source: usize,
        body: impl FnOnce(&mut Self) -> ShellResult<StepStatus>,
    ) -> ShellResult<StepStatus> {
        self.frames.push(CallFrame { name: name.to_owned(), source });
        let outcome = self.deeper(body);
        self.frames.pop();
        match outcome {
            Err(Stop::Return(status)) => Ok(status),
            other => other,
        }
    }

    pub(super) fn deeper(
        &mut self,
        body: impl FnOnce(&mut Self) -> ShellResult<StepStatus>,
    ) -> ShellResult<StepStatus> {
        self.count_iteration()?;
        if self.depth == CALL_DEPTH {
            let message = format!("functions, eval and source nest more than {CALL_DEPTH} deep");
            return Err(refusal(message).into());
        }
        let line = self.own_line;
        self.depth += 1;
        let outcome = body(self);
        self.depth -= 1;
        self.own_line = line;
        outcome
    }

    /// The index of the file whose commands are running.
    pub(super) fn source(&self) -> usize {
        self.frames.last().map_or(0, |frame| frame.source)
    }

    /// Brings `BASH_SOURCE` or `FUNCNAME` up to date, if that is `name`.
    pub(super) fn refresh(&mut self, name: &str) -> Result<()> {
        let frames = self.frames.iter().rev();
        let elements: Vec<_> = match name {
            "BASH_SOURCE" => frames
                .map(|frame| frame.source)
                .chain([0])
                .map(|it| self.sources[it].clone())
                .collect(),
            "FUNCNAME" if self.calls == 0 => Vec::new(),
            "FUNCNAME" => {
                frames.map(|frame| frame.name.clone()).chain(["main".to_owned()]).collect()
            }
            _ => return Ok(()),
        };
        self.state.variables.set_array(name, elements)
    }
}
