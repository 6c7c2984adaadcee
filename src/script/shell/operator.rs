//! Calls of operators: scheduled in this process, unless they need one of their own.

use std::io::{Read, Seek};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::rc::Rc;

use super::{Shell, ShellResult, refusal};
use crate::script::Parsed;
use crate::script::schedule::{OperatorCall, Sight, StepStatus, TextSink};

impl Shell<'_> {
    pub(super) fn operator(&mut self, words: &[String]) -> ShellResult<StepStatus> {
        self.count_command()?;
        let exported = |name: &str| self.state.variables.exported_value(name).map(str::to_owned);
        let setting = exported(self.parser.setting());
        let mut environment = Vec::new();
        for &name in self.parser.environment(&words[0]) {
            let value = exported(name);
            if value != std::env::var(name).ok() {
                return match self.request.strict {
                    true => {
                        Err(refusal(format!("--strict does not allow a change of {name}")).into())
                    }
                    false => self.program(words, None),
                };
            }
            environment.extend(value.map(|value| (name, value)));
        }
        let mut input = None;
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
                return Ok(StepStatus::SUCCESS);
            }
            Ok(Parsed::Alone) => return self.program(words, None),
            Ok(Parsed::Operator(command)) => command,
            Err(error) => return self.reject(&words[0], error),
        };
        if command.asks
            && input.is_none()
            && self.request.fallback.is_allowed()
            && self.may_hold_answer()
        {
            for output in command.operator.writes() {
                if self.nature(&output.to_string_lossy(), Sight::Expected)?.is_some() {
                    return self.program(words, None);
                }
            }
        }
        let call = OperatorCall {
            line: self.line,
            inner_place: self.inner_place(),
            process: self.state.process.clone(),
            words: words.to_vec(),
            setting,
            environment,
            input,
            directory: self.state.directory.to_path_buf(),
            command,
        };
        let status = match self.schedule.submit(call, &self.streams.output, &self.streams.error) {
            Ok(status) => status,
            Err(error) => return self.reject(&words[0], error),
        };
        // A script that discards a command's errors expects that it may fail.
        if matches!(self.streams.error, TextSink::Null)
            && (self.state.tested || !self.state.options.errexit)
        {
            self.schedule.examine(status)?;
        }
        Ok(status)
    }

    /// Whether standard input may hold the letter with which a script answers an operator's
    /// question about its output. Only the operator's own process can take it.
    fn may_hold_answer(&self) -> bool {
        let mut input = &*self.streams.input;
        if let Ok(position) = input.stream_position() {
            let mut line = [b'\n'; 2];
            return input.read_at(&mut line, position).is_ok_and(|count| count > 0)
                && line[1] == b'\n';
        }
        // A stage of a pipeline may not have written yet.
        let is_pipe = input.metadata().is_ok_and(|file| file.file_type().is_fifo());
        is_pipe
            && (!Rc::ptr_eq(&self.streams.input, &self.own_input)
                || rustix::io::ioctl_fionread(input).is_ok_and(|count| count > 0))
    }

    /// Fails an operator that cannot even be scheduled.
    fn reject(&mut self, name: &str, error: anyhow::Error) -> ShellResult<StepStatus> {
        let status = self.recover(name, Err(error.into()))?;
        if !self.state.tested {
            self.schedule.note_rejection(self.line);
        }
        Ok(status)
    }
}
