//! The declaration of one command.

use std::process::ExitCode;

use anyhow::Result;

use super::{Args, Flag, Section, about_flags};
use crate::ops::Operator;
use crate::ops::request::Request;

pub struct Command {
    /// Its name, then any other names of the same command.
    pub names: &'static [&'static str],
    /// One line.
    pub about: &'static str,
    pub description: &'static str,
    /// The operands, as the usage line shows them.
    pub usage: &'static str,
    /// The flags that `--help` shows: one spelling of each, separated by blanks.
    pub common: &'static str,
    /// What each example does, and its command line. `--help` shows the first two.
    pub examples: &'static [(&'static str, &'static str)],
    /// Its own sections first, then shared ones such as [`STANDARD`](super::flags::STANDARD).
    pub flags: &'static [&'static [Section]],
    pub kind: CommandKind,
}

#[derive(Clone, Copy)]
pub enum CommandKind {
    /// Plans, and so gets threads, MPI, progress and `--dry-run`. `build` opens no file.
    Operator { operands: Operands, build: fn(&Args, Request) -> Result<Box<dyn Operator>> },
    /// Does its own work.
    Tool {
        run: fn(&Args) -> Result<ExitCode>,
        /// Whether everything from the first operand on is an operand, as a script's arguments are.
        passes_arguments_on: bool,
    },
}

/// The files that an operator takes.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    pub inputs: InputCount,
    pub needs_output: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum InputCount {
    Exactly(usize),
    /// One or more.
    Any,
    /// The command sorts its operands itself, and gets them all as inputs. If there are none, it gets
    /// any list on standard input, where this function allows that.
    Own(fn(&Args) -> bool),
}

impl Operands {
    /// `in.nc out.nc`
    pub const ONE: Self = Self { inputs: InputCount::Exactly(1), needs_output: true };
    /// `in.nc [out.nc]`
    pub const ONE_AND_MAYBE_OUTPUT: Self = Self { needs_output: false, ..Self::ONE };
    /// `in1.nc in2.nc out.nc`
    pub const TWO: Self = Self { inputs: InputCount::Exactly(2), ..Self::ONE };
    /// `in.nc... out.nc`
    pub const MANY: Self = Self { inputs: InputCount::Any, ..Self::ONE };
}

impl Command {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn sections(&self) -> impl Iterator<Item = &'static Section> + use<> {
        let mut own = self.flags.iter().copied().flatten().flat_map(|section| section.flags);
        let about = match self.kind {
            CommandKind::Operator { .. } if own.any(|flag| flag.short() == Some('r')) => {
                &about_flags::WORKFLOW
            }
            CommandKind::Operator { .. } => &about_flags::OPERATOR,
            CommandKind::Tool { .. } => &about_flags::TOOL,
        };
        self.flags.iter().copied().flatten().chain([about])
    }

    pub fn flags(&self) -> impl Iterator<Item = &'static Flag> + use<> {
        self.sections().flat_map(|section| section.flags)
    }

    pub fn flag_spelt(&self, spelling: &str) -> Option<&'static Flag> {
        self.flags().find(|flag| flag.names.split(' ').any(|name| name == spelling))
    }
}
